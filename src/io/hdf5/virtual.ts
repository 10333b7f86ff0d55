// Virtual datasets. The library fills a missing source with zeros, so their mappings are followed here.
import { existsSync } from "node:fs";
import { product } from "../../core/arrays.ts";
import type { ChunkOrder, FrameBlock } from "../../core/blocks.ts";
import { StemkitError } from "../../core/errors.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { checkLimit, LIMITS } from "../../core/limits.ts";
import { withoutPadding } from "../axes.ts";
import type { FrameRequest, FrameStore } from "../source.ts";
import { checkFrameLimits, checkSameFrames, costliestChunking, inStoredOrder, sliceStore } from "../stores.ts";
import { storedDtype } from "./chunks.ts";
import { datasetStore } from "./frames.ts";
import type { Selection, Span, VirtualMapping } from "./structure/mappings.ts";
import { type Hdf5Node, missingFile } from "./tree.ts";

/** The frames that can be read, from the first up to any gap, and the cause of that gap. */
export interface Readable {
  readonly store: FrameStore;
  readonly problem?: StemkitError;
}

function sourceOf(node: Hdf5Node, { file, dataset }: VirtualMapping): Hdf5Node {
  const path = node.locateSource(file);
  if (!existsSync(path)) throw missingFile(path, node.filePath);
  const source = node.files.root(path).get(dataset);
  if (source?.isDataset) return source;
  throw new StemkitError("incomplete", `it has no dataset ${dataset}`, { file: path, nextStep: "Copy the file again" });
}

function ofWholeFrames(selection: Selection, shape: readonly number[]): boolean {
  const axes = withoutPadding(shape).length;
  const covers = ({ start, stride, count, block }: Span, length: number): boolean =>
    start === 0 && count * block === length && (count === 1 || stride === block);
  return (
    selection === "all" ||
    selection.every(
      (spans) =>
        spans.length === shape.length && spans.every((span, axis) => axis < axes - 2 || covers(span, shape[axis])),
    )
  );
}

/** The frame numbers in a selection of whole frames, in C order. A frame past the dataset's end is Infinity. */
function framesIn(selection: Selection, { header, filePath }: Hdf5Node): Float64Array {
  const scan = withoutPadding(header.shape).slice(0, -2);
  const hyperslabs =
    selection === "all" ? [scan.map((block) => ({ start: 0, stride: 1, count: 1, block }))] : selection;
  const countIn = (spans: readonly Span[]): number =>
    product(scan.map((_, axis) => spans[axis].count * spans[axis].block));
  const total = hyperslabs.reduce((sum, spans) => sum + countIn(spans), 0);
  checkLimit("the number of frames", total, LIMITS.frames, filePath);
  const frames = new Float64Array(total);
  let filled = 0;
  function add(spans: readonly Span[], axis: number, outer: number): void {
    if (axis === scan.length) {
      frames[filled++] = outer;
      return;
    }
    const { start, stride, count, block } = spans[axis];
    for (let i = 0; i < count * block; i++) {
      const at = start + Math.floor(i / block) * stride + (i % block);
      add(spans, axis + 1, at < scan[axis] ? outer * scan[axis] + at : Number.POSITIVE_INFINITY);
    }
  }
  for (const spans of hyperslabs) if (countIn(spans) > 0) add(spans, 0, 0);
  return hyperslabs.length > 1 ? frames.sort() : frames;
}

type FrameFacts = Omit<FrameStore, "blocks">;

function factsOf(node: Hdf5Node): FrameFacts {
  const shape = withoutPadding(node.header.shape);
  const detectorShape: Pair = [shape.at(-2) ?? 0, shape.at(-1) ?? 0];
  const facts = { frameCount: product(shape.slice(0, -2)), detectorShape, dtype: storedDtype(node) };
  checkFrameLimits(node.filePath, facts.frameCount, detectorShape, facts.dtype);
  return facts;
}

function routed(
  whole: FrameFacts,
  stores: readonly FrameStore[],
  owners: Int32Array,
  sourceFrames: Int32Array,
): FrameStore {
  async function* blocks({ frames, targets, window }: FrameRequest): AsyncGenerator<FrameBlock> {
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
  return { ...whole, chunking: costliestChunking(stores), blocks };
}

/** The library puts frames together from parts; we can still see that every source is there, whole, and opens. */
function piecedFrames(node: Hdf5Node, mappings: readonly VirtualMapping[], depth: number): Readable {
  const { library } = node.files;
  for (const mapping of mappings) {
    const source = sourceOf(node, mapping);
    const { store, problem } = readableFrames(source, depth + 1);
    if (problem || store.frameCount === 0) throw problem ?? missingFile(source.filePath, node.filePath);
    library(source.filePath, source.path, source.header)[Symbol.dispose]();
  }
  return { store: datasetStore(node) };
}

function virtualFrames(node: Hdf5Node, mappings: readonly VirtualMapping[], depth: number): Readable {
  const whole = factsOf(node);
  if (!mappings.every(({ virtual }) => ofWholeFrames(virtual, node.header.shape)))
    return piecedFrames(node, mappings, depth);
  const owners = new Int32Array(whole.frameCount).fill(-1);
  const sourceFrames = new Int32Array(whole.frameCount);
  const stores: FrameStore[] = [];
  let problem: StemkitError | undefined;
  for (const mapping of mappings) {
    try {
      const source = sourceOf(node, mapping);
      if (!ofWholeFrames(mapping.source, source.header.shape)) return piecedFrames(node, mappings, depth);
      const readable = readableFrames(source, depth + 1);
      checkSameFrames(whole, readable.store, source.filePath);
      problem ??= readable.problem;
      const from = framesIn(mapping.source, source);
      for (const [place, frame] of framesIn(mapping.virtual, node).entries()) {
        if (!(from[place] < readable.store.frameCount)) continue;
        owners[frame] = stores.length;
        sourceFrames[frame] = from[place];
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
  return writtenFrames(node, "frames");
}

/** Those of a dataset that is not virtual. */
export function writtenFrames(node: Hdf5Node, order: ChunkOrder): Readable {
  const store = datasetStore(node, order);
  const written = store.countWritten();
  if (node.header.count === written * area(store.detectorShape)) return { store };
  const details = { file: node.filePath, nextStep: "Wait for the acquisition to finish" };
  return {
    store: sliceStore(store, written),
    problem: new StemkitError("incomplete", "its last frames were never written", details),
  };
}
