// Single frames to measure the detector from, in short runs along the scan's rows.
import type { Backend } from "../../compute/backend.ts";
import { sizeOf, type TypedArray, toFloat64 } from "../../core/arrays.ts";
import type { Control } from "../../core/control.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { clamp } from "../../core/maths.ts";
import { readPositions } from "../../dataset/stream.ts";
import type { View } from "../../dataset/view.ts";

export type Frame = Exclude<TypedArray, BigInt64Array | BigUint64Array>;

export interface FrameSample {
  readonly shape: Pair;
  /** Nonzero where a pixel is masked. */
  readonly bad: Uint8Array;
  readonly frames: readonly Frame[];
  readonly positions: Int32Array;
}

/** A chunk may hold many frames and is decoded whole, so the runs are few. */
const MOST_RUNS = 16;
const MOST_FRAMES = 512;
const GOLDEN_RATIO = 0.618034;
/** In the largest sample. */
export const MOST_VALUES: number = 2 ** 22;

/** The largest sample, as it is read and as floats. Whether a detector needs it is not known when a budget is planned. */
export function sampleBytes({ scanShape, detectorShape, dtype }: View): number {
  const frames = Math.min(area(scanShape), MOST_FRAMES);
  return Math.min(frames * area(detectorShape), MOST_VALUES) * (sizeOf(dtype) + sizeOf("float32"));
}

export async function readFrames(
  view: View,
  backend: Backend,
  positions: Int32Array,
  control: Control,
): Promise<Frame[]> {
  const read = await readPositions(view, backend, positions, control);
  const values = (view.dtype.endsWith("int64") ? toFloat64(read) : read) as Frame;
  const pixels = area(view.detectorShape);
  return Array.from(positions, (_, at) => values.subarray(at * pixels, (at + 1) * pixels));
}

function positionsInRuns([rows, cols]: Pair, count: number): Int32Array {
  const total = rows * cols;
  if (count >= total) return Int32Array.from({ length: total }, (_, at) => at);
  const runs = clamp(count >> 2, 1, MOST_RUNS);
  const length = 2 * Math.floor(count / runs / 2);
  const starts = Array.from({ length: runs }, (_, run) => {
    const [first, end] = [run, run + 1].map((part) => Math.floor((part * total) / runs));
    return first + Math.floor((((run + 1) * GOLDEN_RATIO) % 1) * (end - first - length));
  });
  return Int32Array.from(starts.flatMap((start) => Array.from({ length }, (_, at) => start + at)));
}

/** About `values` values in all, but two frames at least. They are the same for every layout of a file. */
export async function sampleFrames(
  view: View,
  backend: Backend,
  values: number,
  control: Control,
): Promise<FrameSample> {
  const count = clamp(Math.floor(values / area(view.detectorShape)), 2, MOST_FRAMES);
  const positions = positionsInRuns(view.scanShape, count);
  const frames = await readFrames(view, backend, positions, control);
  return { shape: view.detectorShape, bad: view.badInView(), frames, positions };
}

/** Of the square that `readPatch` reads: between these, as the frames' size allows, and within the scan. */
export function patchSideOf({ scanShape, detectorShape }: View, least: number, most: number): number {
  return Math.min(clamp(Math.floor(Math.sqrt((2 * MOST_VALUES) / area(detectorShape))), least, most), ...scanShape);
}

/** For each of the `pixels`, an image of what `read` takes from the frames in a square in the middle of the scan. */
export async function readPatch(
  view: View,
  backend: Backend,
  side: number,
  pixels: readonly number[],
  control: Control,
  read = (frame: Frame, pixel: number): number => frame[pixel],
): Promise<Float32Array[]> {
  const [rows, cols] = view.scanShape;
  const corner = ((rows - side) >> 1) * cols + ((cols - side) >> 1);
  const positions = Int32Array.from(
    { length: side * side },
    (_, at) => corner + Math.floor(at / side) * cols + (at % side),
  );
  const images = pixels.map(() => new Float32Array(positions.length));
  const atOnce = Math.ceil(MOST_VALUES / 4 / area(view.detectorShape));
  for (let first = 0; first < positions.length; first += atOnce) {
    const frames = await readFrames(view, backend, positions.subarray(first, first + atOnce), control);
    for (const [at, frame] of frames.entries())
      for (let i = 0; i < pixels.length; i++) images[i][first + at] = read(frame, pixels[i]);
  }
  return images;
}
