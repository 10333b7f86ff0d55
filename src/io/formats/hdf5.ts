// Any HDF5 file: one dataset of frames, and whatever the convention around it says of them.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import type { ChunkOrder } from "../../core/blocks.ts";
import { StemkitError } from "../../core/errors.ts";
import { InputFile, spelled } from "../../core/files.ts";
import { type Access, NotAnAcquisition } from "../access.ts";
import { scanOfShape, withoutPadding } from "../axes.ts";
import { withHdf5Root } from "../hdf5/open.ts";
import { type Found, namedDataset, onlyDataset } from "../hdf5/search.ts";
import { findSuperblock } from "../hdf5/structure/signature.ts";
import type { Hdf5Node } from "../hdf5/tree.ts";
import { type Readable, readableFrames, writtenFrames } from "../hdf5/virtual.ts";
import { NOTE_NAME, RESULT_NAME, refuseResult, withNote } from "../note.ts";
import { isReordered, orderedStore } from "../ordered.ts";
import type { FrameStore, Source } from "../source.ts";
import { isArina, MASTER_SUFFIX, masterOfShard, readArina, SHARD_SUFFIX } from "./arina/arina.ts";
import { abtemHdf5 } from "./conventions/abtem.ts";
import type { Facts } from "./conventions/convention.ts";
import { emd, prismatic } from "./conventions/emd.ts";
import { hyperspy } from "./conventions/hyperspy.ts";
import { defaultSignal, nexus } from "./conventions/nexus.ts";
import { veloxEmd, veloxFrames } from "./conventions/velox-emd.ts";
import { isStempy, readStempy } from "./stempy.ts";
import { refuseUnread } from "./unread.ts";

export const choosesDataset = true;

function conventionOf(found: Found, root: Hdf5Node): Facts {
  for (const convention of [veloxEmd, prismatic, emd, hyperspy, abtemHdf5, nexus]) {
    const facts = convention(found, root);
    if (facts) return facts;
  }
  return { format: "hdf5", calibration: {} };
}

function warningsOf({ node }: Found, file: string): string[] {
  if (masterOfShard(file)) return ["This is one shard of an ARINA acquisition, read without its master."];
  if (!node.textAttribute("MATLAB_class")) return [];
  return ["MATLAB stores axes in reverse: its first two were taken as the detector's columns and rows."];
}

function framesInOrder(node: Hdf5Node, order: readonly number[]): Readable {
  if (!isReordered(order)) return readableFrames(node);
  const { shape, chunkShape, virtual } = node.header;
  function storeOf(chunkOrder: ChunkOrder): FrameStore | undefined {
    if (virtual && chunkOrder !== "frames") return undefined;
    const { store, problem } = chunkOrder === "frames" ? readableFrames(node) : writtenFrames(node, chunkOrder);
    // What is missing may be a part of every frame.
    if (problem) throw problem;
    return store;
  }
  return { store: orderedStore({ file: node.filePath, shape: withoutPadding(shape), chunkShape, storeOf }, order) };
}

function readDataset(root: Hdf5Node, dataset: string | undefined): Source {
  const file = root.filePath;
  const master = masterOfShard(file);
  if (master && dataset === undefined && existsSync(master)) {
    const nextStep = `Give its master, ${basename(master)}`;
    throw new StemkitError("ambiguous", "this is only one shard of an acquisition", { file, nextStep });
  }
  const found =
    dataset === undefined
      ? (defaultSignal(root) ?? veloxFrames(root) ?? onlyDataset(root))
      : namedDataset(root, dataset);
  const stored = withoutPadding(found.node.header.shape);
  const { order = [...stored.keys()], ...facts } = conventionOf(found, root);
  const shape = order.map((axis) => stored[axis]);
  const scan = scanOfShape(shape, file, found.path);
  return {
    ...facts,
    ...framesInOrder(found.node, order),
    dataset: found.path,
    ...scan,
    scanShape: scan.scanShape ?? facts.scanShape,
    warnings: warningsOf(found, file),
  };
}

/** MATLAB's files are HDF5 only from version 7.3 on. */
function refuseOlderMatlab(path: string): void {
  using file = new InputFile(path);
  if (findSuperblock(file)) return;
  refuseUnread(path);
  throw new NotAnAcquisition(path, "this is not a MATLAB 7.3 file, the only kind that is read", "Save it with -v7.3");
}

export function mainFileOf(path: string, siblings: ReadonlySet<string>): string {
  const isSibling = (each: string): boolean => siblings.has(basename(each));
  const masterOfSidecar = spelled(path.replace(/(_em_metadata)?\.h5$/i, ""), "_master.h5", isSibling);
  return isSibling(masterOfSidecar) ? masterOfSidecar : (masterOfShard(path) ?? path);
}

export function isNamedAsAcquisition(path: string): boolean {
  return MASTER_SUFFIX.test(path);
}

export async function openFormat(path: string, access: Access, dataset: string | undefined): Promise<Source> {
  if (/\.mat$/i.test(path)) refuseOlderMatlab(path);
  const source = await withHdf5Root(path, access, (root) => {
    if (dataset === undefined) refuseResult(path, root.textAttribute(RESULT_NAME));
    if (dataset === undefined && isStempy(root)) return readStempy(root);
    const arina = isArina(root) && (dataset === undefined || /^\/?entry\/data(\/data)?\/?$/.test(dataset));
    return withNote(arina ? readArina(root) : readDataset(root, dataset), root.textAttribute(NOTE_NAME));
  });
  if (!source.store || source.pixelMask || !SHARD_SUFFIX.test(path)) return source;
  return { ...source, pixelMask: await (await import("./arina/arina-marks.ts")).markedPixels(source.store) };
}
