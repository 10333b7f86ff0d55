// Virtual datasets. The library fills a missing source with zeros, so their mappings are followed here.
import { existsSync } from "node:fs";
import { product } from "../../base/arrays.ts";
import type { FrameBlock } from "../../base/blocks.ts";
import { StemkitError } from "../../base/errors.ts";
import { sameShape } from "../../base/geometry.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import { scanAxesOf } from "../axes.ts";
import type { FrameRequest, FrameStore } from "../source.ts";
import { checkSameFrames, inStoredOrder, sliceStore } from "../stores.ts";
import { coordinatesOf } from "./chunks.ts";
import type { Slab, VirtualMapping } from "./engine.ts";
import { datasetStore } from "./frames.ts";
import { type Hdf5Node, locateLinked, missingFile } from "./tree.ts";

/** The frames that can be read, from the first up to any gap, and the cause of that gap. */
export interface Readable {
  readonly store: FrameStore;
  readonly problem?: StemkitError;
}

function sourceOf(node: Hdf5Node, { file, dataset }: VirtualMapping): Hdf5Node {
  const path = file === "." ? node.filePath : locateLinked(node.filePath, file);
  if (!existsSync(path)) throw missingFile(path, node.filePath);
  const source = node.files.root(path).get(dataset);
  if (source?.isDataset) return source;
  throw new StemkitError("incomplete", `it has no dataset ${dataset}`, { file: path, nextStep: "Copy the file again" });
}

/** The frame numbers in a box of whole frames, in C order. */
function framesIn({ start, count }: Slab, shape: readonly number[]): Int32Array {
  const box = count.slice(0, -2);
  return Int32Array.from({ length: product(box) }, (_, place) =>
    coordinatesOf(place, box).reduce((frame, at, axis) => frame * shape[axis] + start[axis] + at, 0),
  );
}

function routed(
  whole: FrameStore,
  stores: readonly FrameStore[],
  owners: Int32Array,
  sourceFrames: Int32Array,
): FrameStore {
  function* blocks({ frames, targets, window }: FrameRequest): Generator<FrameBlock> {
    for (const [owner, places] of Map.groupBy(frames.keys(), (place) => owners[frames[place]])) {
      const wanted = Int32Array.from(places, (place) => sourceFrames[frames[place]]);
      yield* stores[owner].blocks(
        inStoredOrder(
          wanted,
          Int32Array.from(places, (place) => targets[place]),
          window,
        ),
      );
    }
  }
  return { ...whole, blocks };
}

function virtualFrames(node: Hdf5Node, mappings: readonly VirtualMapping[], depth: number): Readable {
  checkLimit("the number of source files", mappings.length, LIMITS.shards, node.filePath);
  const whole = datasetStore(node);
  const ofWholeFrames = ({ boxes }: VirtualMapping): boolean =>
    sameShape(boxes?.virtual.count.slice(-2) ?? [], whole.detectorShape);
  if (!mappings.every(ofWholeFrames)) {
    // The library puts such frames together; we can still see that every source is there and whole.
    for (const mapping of mappings) {
      const source = sourceOf(node, mapping);
      const { store, problem } = readableFrames(source, depth + 1);
      if (problem || store.frameCount === 0) throw problem ?? missingFile(source.filePath, node.filePath);
    }
    return { store: whole };
  }

  const owners = new Int32Array(whole.frameCount).fill(-1);
  const sourceFrames = new Int32Array(whole.frameCount);
  const stores: FrameStore[] = [];
  let problem: StemkitError | undefined;
  for (const mapping of mappings) {
    const { virtual, source: box } = mapping.boxes as NonNullable<VirtualMapping["boxes"]>;
    try {
      const source = sourceOf(node, mapping);
      const { shape } = source.header;
      const readable = readableFrames(source, depth + 1);
      checkSameFrames(whole, readable.store, source.filePath);
      problem ??= readable.problem;
      const from = framesIn(box === "all" ? { start: shape.map(() => 0), count: shape } : box, shape);
      for (const [place, frame] of framesIn(virtual, node.header.shape).entries()) {
        if (from[place] < readable.store.frameCount)
          [owners[frame], sourceFrames[frame]] = [stores.length, from[place]];
      }
      stores.push(readable.store);
    } catch (error) {
      if (!(error instanceof StemkitError) || error.code === "limit") throw error;
      problem ??= error;
    }
  }
  const gap = owners.indexOf(-1);
  return { store: sliceStore(routed(whole, stores, owners, sourceFrames), gap < 0 ? whole.frameCount : gap), problem };
}

/** The frames of any dataset, virtual or not. */
export function readableFrames(node: Hdf5Node, depth = 0): Readable {
  checkLimit("the depth of virtual datasets", depth, LIMITS.linkDepth, node.filePath);
  if (node.header.virtual) return virtualFrames(node, node.header.virtual, depth);
  const store = datasetStore(node);
  const written = store.countWritten();
  if (written === product(scanAxesOf(node.header.shape))) return { store };
  const details = { file: node.filePath, nextStep: "Wait for the acquisition to finish" };
  return {
    store: sliceStore(store, written),
    problem: new StemkitError("incomplete", "its last frames were never written", details),
  };
}
