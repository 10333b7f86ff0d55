// Dectris ARINA: a master that links to shards, holds the frames itself, or maps them as a virtual dataset.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { indices, product, sizeOf } from "../../../core/arrays.ts";
import { StemkitError } from "../../../core/errors.ts";
import { spelled } from "../../../core/files.ts";
import { area, formatShape, type Pair, sameShape, wholeRegion } from "../../../core/geometry.ts";
import { checkLimit, LIMITS } from "../../../core/limits.ts";
import { decodeBlock } from "../../codecs/block.ts";
import { datasetStore } from "../../hdf5/frames.ts";
import { type Hdf5Node, locateLinked, missingFile } from "../../hdf5/tree.ts";
import { type Readable, readableFrames } from "../../hdf5/virtual.ts";
import { type FrameStore, known, type Source } from "../../source.ts";
import { checkSameFrames, joinStores, sliceStore } from "../../stores.ts";
import { KILOVOLTS } from "../../units.ts";
import { measured } from "../conventions/measured.ts";
import { readSidecars } from "./arina-sidecars.ts";

export const MASTER_SUFFIX: RegExp = /_master\.(h5|hdf5)$/i;
export const SHARD_SUFFIX: RegExp = /_data_\d{6,}\.(h5|hdf5)$/i;
export const DETECTOR_SETTING = "the detector's photon_energy setting";
const SHARD_LINK = /^data_\d{6,}$/;
const CHANNEL_GROUP = /^threshold_\d+_channel$/;

/** Where the master of a shard is, or belongs. Undefined for a file that is not named as a shard. */
export function masterOfShard(path: string): string | undefined {
  const extension = SHARD_SUFFIX.exec(path)?.[1].toLowerCase();
  if (!extension) return undefined;
  const [usual, plain, sidecar] = [`_master.${extension}`, `.${extension}`, "_em_metadata.h5"].map((ending) =>
    spelled(path.replace(SHARD_SUFFIX, ""), ending),
  );
  // `save` takes any name for a master, and marks such a one by giving it the fuller sidecar alone.
  return !existsSync(usual) && existsSync(plain) && existsSync(sidecar) ? plain : usual;
}

export function isArina(root: Hdf5Node): boolean {
  const data = root.get("entry/data");
  if (data?.link("data_000001")) return true;
  if (!data?.link("data")) return false;
  const detector = root.get("entry/instrument/detector");
  if (detector?.link("detectorSpecific")) return true;
  if (SHARD_SUFFIX.test(root.filePath)) return false;
  // Newer firmware has no such group, and any of these marks may be the only one.
  if (detector?.children().some((name) => CHANNEL_GROUP.test(name))) return true;
  if (data.attribute("axes")?.[1] === "channel" || root.text("entry/definition") === "NXmx") return true;
  const frames = data.get("data");
  return Boolean(frames?.isDataset && frames.header.virtual && MASTER_SUFFIX.test(root.filePath) && isStack(frames));
}

/** With more than one channel, only a mark tells frames and channels from the rows and columns of a scan. */
function isStack({ header: { shape } }: Hdf5Node): boolean {
  return shape.length === 3 || (shape.length === 4 && shape[1] === 1);
}

/** The old name may belong to a later acquisition by now, so shards with the master's own stem come first. */
function wasRenamed(group: Hdf5Node, stem: string, warnings: Set<string>): boolean {
  const link = group.link("data_000001");
  const linked = link?.kind === "external" ? basename(link.file) : "";
  const suffix = SHARD_SUFFIX.exec(linked)?.[0];
  if (!suffix || linked === basename(stem) + suffix || !existsSync(spelled(stem, suffix))) return false;
  const old = linked.slice(0, -suffix.length);
  warnings.add(`The master links to ${old}_data_*, but was renamed: ${basename(stem)}_data_* were read instead.`);
  return true;
}

function findShard(group: Hdf5Node, name: string, newStem: string | undefined): Hdf5Node {
  const link = group.link(name);
  let path = group.filePath;
  if (link?.kind === "external") {
    const suffix = SHARD_SUFFIX.exec(link.file)?.[0];
    path = newStem && suffix ? spelled(newStem, suffix) : locateLinked(group.filePath, link.file);
    if (!existsSync(path)) throw missingFile(path, group.filePath);
  }
  const shard = link?.kind === "external" ? group.files.root(path).get(link.target) : group.get(name);
  if (shard?.isDataset && shard.header.shape.length >= 3) return shard;
  throw new StemkitError("incomplete", "it holds no frames", {
    file: path,
    nextStep: "Wait until it has been written, or copy it again",
  });
}

/** A fourth axis is the detector's thresholds, not the scan. */
function firstChannel(node: Hdf5Node, store: FrameStore, warnings: Set<string>): FrameStore {
  const channels = node.header.shape.length === 4 ? node.header.shape[1] : 1;
  if (channels === 1) return store;
  warnings.add(`The detector recorded ${channels} threshold channels; the first was read.`);
  return sliceStore(store, Math.ceil(store.frameCount / channels), 0, channels);
}

function readShards(group: Hdf5Node, stem: string, warnings: Set<string>): Partial<Readable> {
  const numbered = group.children().filter((name) => SHARD_LINK.test(name));
  checkLimit("the number of shards", numbered.length, LIMITS.shards, group.filePath);
  const names =
    numbered.length > 0 ? numbered.map((_, index) => `data_${String(index + 1).padStart(6, "0")}`) : ["data"];
  const stores: FrameStore[] = [];
  const newStem = wasRenamed(group, stem, warnings) ? stem : undefined;
  let problem: StemkitError | undefined;
  let unchecked: Hdf5Node | undefined;
  for (const name of names) {
    try {
      const shard = findShard(group, name, newStem);
      // Only the last shard that is there can have been left unfinished; a hole elsewhere is found when it is read.
      const isChecked = name === names.at(-1) || shard.header.virtual;
      const readable: Readable = isChecked ? readableFrames(shard) : { store: datasetStore(shard) };
      checkSameFrames(stores[0] ?? readable.store, readable.store, shard.filePath);
      stores.push(firstChannel(shard, readable.store, warnings));
      unchecked = isChecked ? undefined : shard;
      problem = readable.problem ?? shortShard(shard, stores, name !== names.at(-1));
    } catch (error) {
      if (!(error instanceof StemkitError) || error.code === "limit") throw error;
      problem = error;
    }
    if (problem) break;
  }
  if (unchecked) stores[stores.length - 1] = firstChannel(unchecked, readableFrames(unchecked).store, warnings);
  return { store: stores.length > 0 ? joinStores(stores) : undefined, problem };
}

/** Frames after a short shard would land at the wrong scan positions. */
function shortShard(shard: Hdf5Node, stores: readonly FrameStore[], moreFollow: boolean): StemkitError | undefined {
  const frames = stores[stores.length - 1].frameCount;
  if (!moreFollow || (frames > 0 && frames >= stores[0].frameCount)) return undefined;
  const reason =
    frames === 0
      ? "it holds no frames"
      : `it holds ${frames} frames where the first shard holds ${stores[0].frameCount}`;
  return new StemkitError("incomplete", reason, { file: shard.filePath, nextStep: "Copy it again" });
}

function readMask(root: Hdf5Node, shape: Pair, warnings: Set<string>): Uint8Array | undefined {
  const detector = root.get("entry/instrument/detector");
  const channel = root.text("entry/data/channel") ?? "threshold_1";
  const others = detector?.children().filter((name) => CHANNEL_GROUP.test(name)) ?? [];
  const places = [`${channel}_channel`, "detectorSpecific", ".", ...others.sort()].map(
    (group) => `${group}/pixel_mask`,
  );
  const node = places.map((path) => detector?.get(path)).find((found) => found?.isDataset);
  if (!node) return undefined;
  if (!sameShape(node.header.shape.slice(-2), shape) || product(node.header.shape) !== area(shape)) {
    warnings.add(
      `The pixel mask is ${formatShape(node.header.shape)} but the frames are ${formatShape(shape)}, so it was not applied.`,
    );
    return undefined;
  }
  const store = datasetStore(node);
  const mask = new Uint8Array(area(shape));
  const size = sizeOf(store.dtype);
  const clearRow = Buffer.alloc(shape[1] * size);
  for (const block of store.blocks({
    frames: indices(store.countWritten()),
    targets: indices(1),
    window: wholeRegion(shape),
  })) {
    for (const { bytes } of decodeBlock(block, mask.length)) {
      for (let start = 0; start < bytes.length; start += clearRow.length) {
        const end = start + clearRow.length;
        if (clearRow.equals(bytes.subarray(start, end))) continue;
        for (let at = start; at < end; at++) if (bytes[at] !== 0) mask[Math.floor(at / size)] = 1;
      }
    }
  }
  return mask;
}

export function readArina(root: Hdf5Node): Source {
  const named = MASTER_SUFFIX.test(root.filePath);
  const stem = root.filePath.replace(named ? MASTER_SUFFIX : /\.[^./]*$/, "");
  const warnings = new Set<string>();
  const { store, problem } = readShards(root.get("entry/data") as Hdf5Node, stem, warnings);
  const detector = root.get("entry/instrument/detector");
  const setting = (name: string): number | undefined =>
    detector?.number(`detectorSpecific/${name}`) ?? detector?.number(name);
  const pixelMask = store && readMask(root, store.detectorShape, warnings);
  const { scanShape, serpentine, repeats, uncalibratedStepAngstrom, ...calibration } = readSidecars(
    root,
    stem,
    warnings,
  );
  const energyKv = ["detectorSpecific/photon_energy", "photon_energy"]
    .map((path) => measured(detector, path, KILOVOLTS, "eV"))
    .find((value) => value > 0);
  const expected = (setting("ntrigger") ?? 1) * (setting("nimages") ?? 1);
  const counted = setting("ntrigger") !== undefined && Number.isInteger(expected) && expected > 0;
  return {
    format: "arina",
    store,
    problem,
    framesExpected: counted ? expected : undefined,
    scanShape,
    serpentine,
    repeats,
    uncalibratedStepAngstrom,
    pixelMask,
    calibration: {
      ...calibration,
      voltageKv: calibration.voltageKv ?? known(energyKv, DETECTOR_SETTING),
    },
    warnings: [...warnings],
  };
}
