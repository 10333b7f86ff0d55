// NanoMEGAS Topspin's .app5: HDF5 in which each frame is a numbered group, with its `Data` and its `Metadata` as XML.
import { parseXml, type XmlElement } from "@rgrove/parse-xml";
import type { FrameBlock } from "../../core/blocks.ts";
import type { Calibration } from "../../core/calibration.ts";
import { StemkitError } from "../../core/errors.ts";
import { formatShape, type Pair, sameShape } from "../../core/geometry.ts";
import { Access, NotAnAcquisition } from "../access.ts";
import { calibrationOfAxes } from "../axes.ts";
import { bestCandidate, type Candidate, noSuchDataset } from "../candidates.ts";
import { storedDtype } from "../hdf5/chunks.ts";
import { datasetStore } from "../hdf5/frames.ts";
import { withHdf5Root } from "../hdf5/open.ts";
import { Hdf5Files, Hdf5Node } from "../hdf5/tree.ts";
import { type FrameRequest, type FrameStore, known, knownShape, type Source } from "../source.ts";
import { checkFrameLimits, checkSameFrames, chunkingOf, damagedFile, inPieces, joinStores } from "../stores.ts";
import { decimalIn } from "./decimal.ts";
import { elementAt, elements, numberAt } from "./xml.ts";

export const choosesDataset = true;

const ORIGIN = "Topspin's metadata";
const FRAMES_PER_BLOCK = 1024;
/** The parsed headers of a block's groups, until they are collected. */
const HEADER_BYTES_HELD = 64 * 2 ** 20;

type Series = Candidate & { readonly group: Hdf5Node; readonly experiment: Hdf5Node };

/** A file holds one experiment, or a group for each of several. */
function seriesIn(experiment: Hdf5Node, nested = false): Series[] {
  return experiment.children().flatMap((name) => {
    const group = experiment.get(name);
    if (!group || group.isDataset) return [];
    const first = group.get("0/Data");
    if (!first?.isDataset) return nested ? [] : seriesIn(group, true);
    return { group, experiment, path: group.path, shape: [group.children().length, ...first.header.shape] };
  });
}

function metadataOf(group: Hdf5Node | undefined): XmlElement | undefined {
  const text = group?.text("Metadata");
  try {
    return text ? (parseXml(text).root ?? undefined) : undefined;
  } catch {
    throw damagedFile(group?.filePath ?? "", `the XML in ${group?.path} is damaged`);
  }
}

/** Settings are items with a name and a value, at any depth. */
function settingOf(parent: XmlElement | undefined, name: string): XmlElement | undefined {
  if (elementAt(parent, "Name")?.text === name) return elementAt(parent, "Value");
  for (const child of elements(parent)) {
    const value = settingOf(child, name);
    if (value) return value;
  }
  return undefined;
}

/** In metres. */
function positionOf(group: Hdf5Node, frame: number): Pair {
  const position = settingOf(metadataOf(group.get(String(frame))), "RequestedBeamPosition");
  return [numberAt(position, "Y"), numberAt(position, "X")];
}

/** The file lists positions and no shape. A row ends where the beam does not take the same step again. */
function rasterOf(group: Hdf5Node, frameCount: number): Pick<Source, "scanShape" | "serpentine"> & { stepM?: Pair } {
  const start = positionOf(group, 0);
  const moved = (frame: number): Pair => {
    const [y, x] = positionOf(group, frame);
    return [y - start[0], x - start[1]];
  };
  const across = moved(1);
  const stepM = Math.hypot(...across);
  if (!(stepM > 0)) return {};
  const isAt = (frame: number, [y, x]: Pair): boolean => {
    const found = moved(frame);
    return Math.hypot(found[0] - y, found[1] - x) < stepM / 4;
  };
  let cols = 2;
  while (cols < frameCount && isAt(cols, [cols * across[0], cols * across[1]])) cols++;
  if (cols === frameCount) return { scanShape: knownShape(1, cols, ORIGIN), stepM: [stepM, stepM] };

  const turn = moved(cols);
  const serpentine = (turn[0] * across[0] + turn[1] * across[1]) / stepM ** 2 > (cols - 1) / 2;
  const back = serpentine ? cols - 1 : 0;
  const down: Pair = [turn[0] - back * across[0], turn[1] - back * across[1]];
  const lastRow = Math.floor((frameCount - 1) / cols);
  const inRow = (frameCount - 1) % cols;
  const lastCol = serpentine && lastRow % 2 === 1 ? cols - 1 - inRow : inRow;
  const last: Pair = [lastRow * down[0] + lastCol * across[0], lastRow * down[1] + lastCol * across[1]];
  if (!isAt(frameCount - 1, last)) return {};
  return { scanShape: knownShape(lastRow + 1, cols, ORIGIN), serpentine, stepM: [Math.hypot(...down), stepM] };
}

function calibrationOf({ group, experiment }: Series, stepM: readonly number[] = [0, 0]): Calibration {
  const pixels = ["Y", "X"].map((axis) => {
    const scale = elementAt(metadataOf(group.get("0")), `Calibration.${axis}`);
    return {
      step: numberAt(scale, "Scale"),
      unit: elementAt(scale, "Type.Text")?.text === "Angle" ? "rad" : undefined,
    };
  });
  // A step is a difference of positions, whose last digits are rounding.
  const steps = stepM.map((step) => ({ step: Number(step.toPrecision(9)), unit: "m" }));
  const volts = decimalIn(settingOf(metadataOf(experiment), "GunHighVoltage")?.text);
  return { ...calibrationOfAxes([...steps, ...pixels], ORIGIN), voltageKv: known(volts / 1000, ORIGIN) };
}

function dataOf(frame: Hdf5Node | undefined, file: string): Hdf5Node {
  const data = frame?.get("Data");
  if (data?.isDataset && data.header.shape.length === 2) return data;
  throw damagedFile(file, `${frame?.path} holds no frame`);
}

/** A frame's header is read when the frame is first wanted: a scan has tens of thousands. */
function plainFrames(group: Hdf5Node, addresses: readonly number[], first: Hdf5Node): FrameStore {
  const file = group.filePath;
  const { shape, bigEndian, count, size } = first.header;
  const facts = {
    frameCount: addresses.length,
    detectorShape: [shape[0], shape[1]],
    dtype: storedDtype(first),
  } as const;
  checkFrameLimits(file, facts.frameCount, facts.detectorShape, facts.dtype);
  const known = new Float64Array(addresses.length);
  const { confineTo } = group.files.access;

  function offsetsOf(frames: Int32Array): Float64Array {
    using files = new Hdf5Files(new Access(confineTo));
    return Float64Array.from(frames, (frame) => {
      if (known[frame] > 0) return known[frame];
      const { header, filePath } = dataOf(new Hdf5Node(files, file, `${group.path}/${frame}`, addresses[frame]), file);
      const isAlike = sameShape(header.shape, shape) && header.dtype === facts.dtype && header.bigEndian === bigEndian;
      const { kind, offset = Number.NaN } = header.placement ?? {};
      if (!isAlike || kind !== "contiguous" || !Number.isFinite(offset) || filePath !== file)
        throw damagedFile(file, `frame ${frame} is not stored as the first is: ${formatShape(shape)} ${facts.dtype}`);
      known[frame] = offset;
      return offset;
    });
  }
  function* blocks(request: FrameRequest): Generator<FrameBlock> {
    const encoding = { dtype: facts.dtype, bigEndian, filters: [], framesPerChunk: 1 };
    for (const { frames, targets } of inPieces(request, FRAMES_PER_BLOCK)) {
      const sizes = new Uint32Array(frames.length).fill(count * size);
      yield {
        file,
        encoding,
        offsets: offsetsOf(frames),
        sizes,
        skipped: new Uint32Array(frames.length),
        frames,
        targets,
      };
    }
  }
  return { ...facts, blocks, chunking: () => ({ ...chunkingOf(facts), heldBytes: HEADER_BYTES_HELD }) };
}

/** Frames are plain as Topspin writes them, but a file may have been repacked. */
function framesOf(group: Hdf5Node): Required<Pick<Source, "store">> & Pick<Source, "problem"> {
  const file = group.filePath;
  const addresses: number[] = [];
  for (let link = group.link("0"); link?.kind === "hard"; link = group.link(String(addresses.length)))
    addresses.push(link.address);
  const details = { file, nextStep: "Export it again from Topspin" };
  const missing = new StemkitError("incomplete", `frame ${addresses.length} is missing`, details);
  if (addresses.length === 0) throw missing;
  const problem = addresses.length < group.children().filter((name) => /^\d+$/.test(name)).length ? missing : undefined;
  const first = dataOf(group.get("0"), file);
  if (first.header.placement?.kind === "contiguous") return { store: plainFrames(group, addresses, first), problem };
  const stores = addresses.map((_, frame) => datasetStore(dataOf(group.get(String(frame)), file)));
  for (const store of stores) checkSameFrames(stores[0], store, file);
  return { store: joinStores(stores), problem };
}

export function openFormat(file: string, access: Access, dataset: string | undefined): Promise<Source> {
  return withHdf5Root(file, access, (root) => {
    const all = seriesIn(root);
    const series = bestCandidate(file, dataset === undefined ? all : all.filter(({ path }) => path.includes(dataset)));
    if (!series && dataset !== undefined) throw noSuchDataset(file, dataset, all);
    if (!series) throw new NotAnAcquisition(file, "it holds no series of patterns");
    const frames = framesOf(series.group);
    const { stepM, ...raster } = rasterOf(series.group, frames.store.frameCount);
    const calibration = calibrationOf(series, stepM);
    return { format: "topspin", dataset: series.path, ...frames, ...raster, calibration, warnings: [] };
  });
}
