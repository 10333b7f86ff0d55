// Stores of plain frames, and stores made of other stores.
import { bytesOf, type Dtype, indices, isRun, isSorted, sizeOf, type TypedArray } from "../core/arrays.ts";
import {
  type ChunkOrder,
  type Filter,
  type FrameBlock,
  rawBlock,
  shelfBytesPerFrame,
  tilesOver,
} from "../core/blocks.ts";
import { StemkitError } from "../core/errors.ts";
import { area, formatShape, type Pair, type Region, sameShape, wholeRegion } from "../core/geometry.ts";
import { checkLimit, LIMITS } from "../core/limits.ts";
import { clamp } from "../core/maths.ts";
import type { Blocks, Chunking, FrameRequest, FrameStore, ImmediateStore } from "./source.ts";

/** Chunks in a block that lies in a file: enough to keep many threads busy. */
export const BLOCK_CHUNKS = 4096;
/** Bytes in a block that lies in memory. */
export const BLOCK_BYTES = 4 * 2 ** 20;
/** Small chunks are fetched together, up to about this much. */
export const FETCH_BYTES = 400 * 2 ** 10;
/** Where each pixel is a run over the frames, runs are cut so that at most this much is held, and none is tiny. */
const STACK_BYTES = 64 * 2 ** 20;
const LEAST_RUN_BYTES = 512;
/** Asking the system for a run costs about as much as copying this much. */
const AMPLE_RUN_BYTES = 8 * 2 ** 10;

export function chunkingOf(store: Omit<FrameStore, "blocks">): Chunking {
  const chunkBytes = area(store.detectorShape) * sizeOf(store.dtype);
  const plain = { chunkBytes, spanFrames: 1, stackBytes: 0, decoderBytes: FETCH_BYTES + 2 * chunkBytes, heldBytes: 0 };
  return store.chunking?.() ?? plain;
}

/** The chunking of a store that is made of others. */
export function costliestChunking(stores: readonly FrameStore[]): () => Chunking {
  let found: Chunking | undefined;
  const both = (a: Chunking, b: Chunking): Chunking => ({
    chunkBytes: Math.max(a.chunkBytes, b.chunkBytes),
    spanFrames: Math.max(a.spanFrames, b.spanFrames),
    stackBytes: Math.max(a.stackBytes, b.stackBytes),
    decoderBytes: Math.max(a.decoderBytes, b.decoderBytes),
    heldBytes: a.heldBytes + b.heldBytes,
  });
  const none = { chunkBytes: 0, spanFrames: 1, stackBytes: 0, decoderBytes: 0, heldBytes: 0 };
  return () => {
    found ??= stores.map(chunkingOf).reduce(both, none);
    return found;
  };
}

export function checkFrameLimits(file: string, frameCount: number, detectorShape: Pair, dtype: Dtype): void {
  if (!(area(detectorShape) > 0)) {
    const nextStep = "Check that the file is not damaged";
    throw new StemkitError("corrupt", `its frames are ${formatShape(detectorShape)} pixels`, { file, nextStep });
  }
  checkLimit("the number of frames", frameCount, LIMITS.frames, file);
  checkLimit("the detector's longer side", Math.max(...detectorShape), LIMITS.detectorSide, file);
  checkLimit("the number of detector pixels", area(detectorShape), LIMITS.detectorPixels, file);
  checkLimit("the size of a frame in bytes", area(detectorShape) * sizeOf(dtype), LIMITS.chunkBytes, file);
}

export function cutShort(file: string): StemkitError {
  return new StemkitError("incomplete", "the file is cut short", {
    file,
    nextStep: "Wait until it has been written, or copy it again. While it grows, stemkit live can follow it",
  });
}

export function damagedFile(file: string, reason: string): StemkitError {
  return new StemkitError("corrupt", reason, { file, nextStep: "Copy the file again from the microscope" });
}

/** Puts frames and their targets in the order of storage. */
export function inStoredOrder(frames: Int32Array, targets: Int32Array, window: Region): FrameRequest {
  if (isSorted(frames)) return { frames, targets, window };
  // Both numbers are below 2^26, so one float holds the pair exactly.
  const keys = Float64Array.from(frames, (frame, i) => frame * LIMITS.frames + targets[i]).sort();
  return {
    frames: Int32Array.from(keys, (key) => key / LIMITS.frames),
    targets: Int32Array.from(keys, (key) => key % LIMITS.frames),
    window,
  };
}

export function* inPieces({ frames, targets, window }: FrameRequest, length: number): Generator<FrameRequest> {
  for (let at = 0; at < frames.length; at += length) {
    yield { frames: frames.subarray(at, at + length), targets: targets.subarray(at, at + length), window };
  }
}

export function framesPerBlock(frameBytes: number): number {
  return Math.max(1, Math.floor(BLOCK_BYTES / frameBytes));
}

export interface RawLayout {
  readonly file: string;
  readonly frameCount: number;
  readonly detectorShape: Pair;
  readonly dtype: Dtype;
  readonly bigEndian: boolean;
  readonly offset: number;
  /** Bytes from one frame to the next, where they are not packed. */
  readonly stride?: number;
  /** Where each frame is packed in a fixed number of bytes. */
  readonly packed?: { readonly filters: readonly Filter[]; readonly storedBytes: number };
  /** Default: frames come first. Otherwise each pixel is a run over all the frames. */
  readonly order?: ChunkOrder;
}

/** A piece of each pixel's run is a chunk, whose tile is that pixel. */
function pixelRunStore(layout: RawLayout): ImmediateStore {
  const { file, frameCount, detectorShape, dtype, bigEndian, offset, order } = layout;
  const size = sizeOf(dtype);
  const pixels = area(detectorShape);
  const spanFrames = Math.min(
    frameCount,
    Math.ceil(clamp(STACK_BYTES / pixels, LEAST_RUN_BYTES, AMPLE_RUN_BYTES) / size),
  );
  function* blocks({ frames, targets, window }: FrameRequest): Generator<FrameBlock> {
    const tiling = tilesOver(window, [1, 1], detectorShape, "rows");
    const offsets = new Float64Array(area(tiling.count));
    const sizes = new Uint32Array(offsets.length);
    const skipped = new Uint32Array(offsets.length);
    for (let start = 0, end = 1; start < frames.length; start = end++) {
      const first = frames[start];
      while (frames[end] > frames[end - 1] && frames[end] < first + spanFrames) end++;
      const framesPerChunk = frames[end - 1] - first + 1;
      const places = new Int32Array(framesPerChunk).fill(-1);
      for (let i = start; i < end; i++) places[frames[i] - first] = targets[i];
      for (let row = window.rows[0], at = 0; row < window.rows[1]; row++) {
        for (let col = window.cols[0]; col < window.cols[1]; col++) {
          const run = order === "columns" ? col * detectorShape[0] + row : row * detectorShape[1] + col;
          offsets[at++] = offset + (run * frameCount + first) * size;
        }
      }
      sizes.fill(framesPerChunk * size);
      const encoding = { dtype, bigEndian, filters: [], framesPerChunk };
      yield { file, encoding, tiling, offsets, sizes, skipped, frames: Int32Array.of(first), targets: places };
    }
  }
  const whole = tilesOver(wholeRegion(detectorShape), [1, 1], detectorShape, "rows");
  const chunking: Chunking = {
    chunkBytes: spanFrames * size,
    spanFrames,
    stackBytes: Math.ceil(spanFrames * shelfBytesPerFrame(whole, dtype)),
    decoderBytes: FETCH_BYTES + 2 * spanFrames * size,
    // The places of the runs: here, and in the few blocks that are queued.
    heldBytes: 96 * pixels,
  };
  return { frameCount, detectorShape, dtype, chunking: () => chunking, blocks };
}

/** Uncompressed frames at regular places in a file. */
export function rawStore(layout: RawLayout): ImmediateStore {
  const { file, frameCount, detectorShape, dtype, bigEndian, offset, stride, packed } = layout;
  checkFrameLimits(file, frameCount, detectorShape, dtype);
  if (layout.order && layout.order !== "frames") return pixelRunStore(layout);
  const frameBytes = packed?.storedBytes ?? area(detectorShape) * sizeOf(dtype);
  function* blocks(request: FrameRequest): Generator<FrameBlock> {
    for (const { frames, targets } of inPieces(request, BLOCK_CHUNKS)) {
      yield {
        file,
        encoding: { dtype, bigEndian, filters: packed?.filters ?? [], framesPerChunk: 1 },
        offsets: new Float64Array(frames).map((frame) => offset + frame * (stride ?? frameBytes)),
        sizes: new Uint32Array(frames.length).fill(frameBytes),
        skipped: new Uint32Array(frames.length),
        frames,
        targets,
      };
    }
  }
  return { frameCount, detectorShape, dtype, blocks };
}

export function memoryStore(name: string, data: TypedArray, dtype: Dtype, detectorShape: Pair): FrameStore {
  const frameCount = data.length / area(detectorShape);
  checkFrameLimits(name, frameCount, detectorShape, dtype);
  const frameBytes = area(detectorShape) * sizeOf(dtype);
  function* blocks(request: FrameRequest): Generator<FrameBlock> {
    const all = bytesOf(data);
    for (const { frames, targets } of inPieces(request, framesPerBlock(frameBytes))) {
      const slice = (frame: number, count: number): Uint8Array =>
        all.subarray(frame * frameBytes, (frame + count) * frameBytes);
      const bytes = isRun(frames)
        ? slice(frames[0], frames.length)
        : Buffer.concat(Array.from(frames, (frame) => slice(frame, 1)));
      yield rawBlock(name, dtype, bytes, frames, targets);
    }
  }
  return { frameCount, detectorShape, dtype, blocks };
}

/** `count` frames of a store, taking one in `step` from `first` on. */
export function sliceStore(store: FrameStore, count: number, first = 0, step = 1): FrameStore {
  const blocks = (request: FrameRequest): Blocks =>
    store.blocks({ ...request, frames: request.frames.map((frame) => first + frame * step) });
  return { ...store, frameCount: count, blocks };
}

/** Throws unless `store`, from `file`, holds the same kind of frame as `first`. */
export function checkSameFrames(
  first: Omit<FrameStore, "blocks" | "frameCount">,
  store: FrameStore,
  file: string,
): void {
  if (store.dtype === first.dtype && sameShape(store.detectorShape, first.detectorShape)) return;
  const [here, before] = [store, first].map(({ detectorShape, dtype }) => `${formatShape(detectorShape)} ${dtype}`);
  const nextStep = "Check that all the files come from one acquisition";
  throw new StemkitError("corrupt", `its frames are ${here}, but the acquisition's are ${before}`, { file, nextStep });
}

function countBelow(sorted: Int32Array, limit: number): number {
  let low = 0;
  for (let high = sorted.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function joinStores(stores: readonly FrameStore[]): FrameStore {
  if (stores.length === 1) return stores[0];
  async function* blocks(request: FrameRequest): AsyncGenerator<FrameBlock> {
    const { frames, targets } = request;
    let first = 0;
    let start = 0;
    for (const store of stores) {
      const end = countBelow(frames, first + store.frameCount);
      const own = frames.subarray(start, end);
      const local = isRun(own) ? indices(own.length, own[0] - first) : own.map((frame) => frame - first);
      if (end > start) yield* store.blocks({ ...request, frames: local, targets: targets.subarray(start, end) });
      first += store.frameCount;
      start = end;
    }
  }
  const frameCount = stores.reduce((total, store) => total + store.frameCount, 0);
  return { ...stores[0], frameCount, chunking: costliestChunking(stores), blocks };
}

/** At most `most` frames, evenly from the first to the last. */
export function spreadFrames(frameCount: number, most: number): Int32Array {
  const length = Math.min(frameCount, most);
  return Int32Array.from({ length }, (_, at) => Math.round((at * (frameCount - 1)) / Math.max(1, length - 1)));
}
