// Stores of plain frames, and stores made of other stores.
import { bytesOf, type Dtype, sizeOf, type TypedArray } from "../base/arrays.ts";
import { type FrameBlock, rawBlock } from "../base/blocks.ts";
import { StemkitError } from "../base/errors.ts";
import { area, formatShape, type Pair, type Region, sameShape } from "../base/geometry.ts";
import { checkLimit, LIMITS } from "../base/limits.ts";
import type { FrameRequest, FrameStore } from "./source.ts";

/** Chunks in a block that lies in a file: enough to keep many threads busy. */
export const BLOCK_CHUNKS = 4096;
/** Bytes in a block that lies in memory. */
export const BLOCK_BYTES = 8 * 2 ** 20;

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
    nextStep: "Wait until it has been written, or copy it again",
  });
}

/** Puts frames and their targets in the order of storage. */
export function inStoredOrder(frames: Int32Array, targets: Int32Array, window: Region): FrameRequest {
  let sorted = true;
  for (let i = 1; i < frames.length && sorted; i++) sorted = frames[i - 1] <= frames[i];
  if (sorted) return { frames, targets, window };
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
}

/** Uncompressed frames at regular places in a file. */
export function rawStore({ file, frameCount, detectorShape, dtype, bigEndian, offset, stride }: RawLayout): FrameStore {
  checkFrameLimits(file, frameCount, detectorShape, dtype);
  const frameBytes = area(detectorShape) * sizeOf(dtype);
  function* blocks(request: FrameRequest): Generator<FrameBlock> {
    for (const { frames, targets } of inPieces(request, BLOCK_CHUNKS)) {
      yield {
        file,
        encoding: { dtype, bigEndian, filters: [], framesPerChunk: 1 },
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
      const oneRun = frames.every((frame, i) => frame === frames[0] + i);
      const bytes = oneRun
        ? slice(frames[0], frames.length)
        : Buffer.concat(Array.from(frames, (frame) => slice(frame, 1)));
      yield rawBlock(name, dtype, bytes, frames, targets);
    }
  }
  return { frameCount, detectorShape, dtype, blocks };
}

/** `count` frames of a store, taking one in `step` from `first` on. */
export function sliceStore(store: FrameStore, count: number, first = 0, step = 1): FrameStore {
  const blocks = (request: FrameRequest): Iterable<FrameBlock> =>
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

export function joinStores(stores: readonly FrameStore[]): FrameStore {
  function* blocks({ frames, targets, window }: FrameRequest): Generator<FrameBlock> {
    let first = 0;
    let start = 0;
    for (const store of stores) {
      let end = start;
      while (end < frames.length && frames[end] < first + store.frameCount) end++;
      const local = frames.slice(start, end);
      for (let i = 0; i < local.length; i++) local[i] -= first;
      if (end > start) yield* store.blocks({ frames: local, targets: targets.subarray(start, end), window });
      first += store.frameCount;
      start = end;
    }
  }
  return { ...stores[0], frameCount: stores.reduce((total, store) => total + store.frameCount, 0), blocks };
}
