// Any HDF5 file: one dataset of frames, and whatever the convention around it says of them.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { StemkitError } from "../../base/errors.ts";
import { InputFile } from "../../base/files.ts";
import type { Access } from "../access.ts";
import { scanShapeOf } from "../axes.ts";
import { fallbackEngine, type Hdf5Engine, hdf5Engine, libHdf5 } from "../hdf5/engine.ts";
import { findSuperblock } from "../hdf5/layout.ts";
import { type Found, namedDataset, onlyDataset } from "../hdf5/search.ts";
import { Hdf5Files, type Hdf5Node } from "../hdf5/tree.ts";
import { readableFrames } from "../hdf5/virtual.ts";
import { NOTE_NAME, withNote } from "../note.ts";
import type { Source } from "../source.ts";
import { isArina, masterOfShard, readArina } from "./arina.ts";
import { emd, prismatic } from "./emd.ts";
import { hyperspy } from "./hyperspy.ts";
import { defaultSignal, nexus } from "./nexus.ts";

/** Undefined if the dataset does not follow this convention. */
export type Convention = (
  found: Found,
  root: Hdf5Node,
) => Pick<Source, "format" | "calibration" | "scanShape"> | undefined;

function conventionOf(found: Found, root: Hdf5Node): NonNullable<ReturnType<Convention>> {
  for (const convention of [prismatic, emd, hyperspy, nexus]) {
    const facts = convention(found, root);
    if (facts) return facts;
  }
  return { format: "hdf5", calibration: {} };
}

function warningsOf({ node }: Found, file: string): string[] {
  if (masterOfShard(file))
    return ["This is one shard of an ARINA acquisition, read without its master: bad pixels are not masked."];
  if (!node.textAttribute("MATLAB_class")) return [];
  return ["MATLAB stores axes in reverse: its first two were taken as the detector's columns and rows."];
}

function readDataset(root: Hdf5Node, dataset: string | undefined): Source {
  const file = root.filePath;
  const master = masterOfShard(file);
  if (master && dataset === undefined && existsSync(master)) {
    const nextStep = `Give its master, ${basename(master)}`;
    throw new StemkitError("ambiguous", "this is only one shard of an acquisition", { file, nextStep });
  }
  const found = dataset === undefined ? (defaultSignal(root) ?? onlyDataset(root)) : namedDataset(root, dataset);
  const scanShape = scanShapeOf(found.node.header.shape, file, found.path);
  const facts = conventionOf(found, root);
  return {
    ...facts,
    ...readableFrames(found.node),
    dataset: found.path,
    scanShape: scanShape ?? facts.scanShape,
    framesExpected: scanShape ? undefined : found.node.header.shape[0],
    warnings: warningsOf(found, file),
  };
}

function readWith(engine: Hdf5Engine, path: string, access: Access, dataset: string | undefined): Source {
  using files = new Hdf5Files(engine, access);
  const root = files.root(path);
  const arina = isArina(root) && (dataset === undefined || /^\/?entry\/data(\/data)?\/?$/.test(dataset));
  const source = withNote(arina ? readArina(root) : readDataset(root, dataset), root.textAttribute(NOTE_NAME));
  return { ...source, warnings: [...source.warnings, ...files.engine.warnings] };
}

function inRecentFormat(path: string): boolean {
  using file = new InputFile(path);
  return (findSuperblock(file)?.version ?? 0) >= 2;
}

/** To an old libhdf5, a file in a newer format looks damaged. h5wasm is recent, so it gets a second try at those. */
export async function readHdf5(path: string, access: Access, dataset: string | undefined): Promise<Source> {
  const attempt = (engine: Hdf5Engine): Source | StemkitError => {
    try {
      return readWith(engine, path, access, dataset);
    } catch (error) {
      if (error instanceof StemkitError) return error;
      throw error;
    }
  };
  const failureIn = (outcome: Source | StemkitError): StemkitError | undefined =>
    outcome instanceof StemkitError ? outcome : outcome.problem;
  let outcome = attempt(await hdf5Engine());
  const { code, file = path } = failureIn(outcome) ?? {};
  const version = libHdf5()?.version;
  if (code === "corrupt" && version?.startsWith("1.") && inRecentFormat(file)) {
    const warning = `libhdf5 ${version} cannot read this file, so h5wasm did, which is slower. Point STEMKIT_HDF5 at libhdf5 2.`;
    const second = attempt(await fallbackEngine(warning));
    if (!failureIn(second)) outcome = second;
  }
  if (outcome instanceof StemkitError) throw outcome;
  return outcome;
}
