// A mean pattern with its noise, and the levels read from it.
import type { Pair } from "../../core/geometry.ts";
import { mean, median, select } from "../../core/maths.ts";
import { filtered } from "../../core/smoothing.ts";
import { extremesOf } from "./contour.ts";
import { type Outline, roundLength } from "./outline.ts";

const SPARSE_SHARE = 0.005;

export interface Pattern {
  readonly values: Float64Array;
  readonly shape: Pair;
  /** The standard deviation of a pixel at this level. */
  noiseAt(level: number): number;
}

const strideOf = (values: Float64Array): number => 1 + 2 * Math.floor(values.length / 4000);

/** `countStep` is what one count adds to a pixel's mean, or 0 for data that is not counts. */
export function patternOf(values: Float64Array, shape: Pair, countStep: number): Pattern {
  const bends: number[] = [];
  const levels: number[] = [];
  const lone: number[] = [];
  const [least] = extremesOf(values);
  const stride = strideOf(values);
  for (let at = 1; at < values.length - 1; at += stride) {
    bends.push(Math.abs(values[at - 1] - 2 * values[at] + values[at + 1]));
    levels.push(values[at] - Math.min(0, least));
    if (values[at] > least && values[at - 1] === least && values[at + 1] === least) lone.push(values[at] - least);
  }
  // For normal noise, a quarter of those second differences are under 0.78 standard deviations.
  const typicalVariance = (bends.length > 0 ? quantile(bends, 0.25) / 0.78 : 0) ** 2;
  const typicalLevel = median(levels);
  // Data that is not counts still has shot noise, of a gain that the typical pixel bounds.
  const bound = typicalLevel > 0 ? Math.min(typicalVariance / typicalLevel, typicalLevel / 4) : 0;
  // Where electrons are sparse, many a pixel holds one between two that hold none.
  const step = Math.max(countStep, lone.length > SPARSE_SHARE * bends.length ? median(lone) : 0);
  const gain = step || bound;
  return {
    values,
    shape,
    noiseAt: (level) => Math.sqrt(Math.max(typicalVariance, gain * level, step * step)),
  };
}

export function quantile(values: ArrayLike<number>, share: number): number {
  return select(new Float64Array(values), Math.floor(share * (values.length - 1)));
}

/** A few thousand pixels from all over an image, which is enough for a quantile. Those that are `covered` are left out. */
export function sampleOf(values: Float64Array, covered?: Uint8Array): number[] {
  const sample: number[] = [];
  for (let at = 0; at < values.length; at += strideOf(values)) if (!covered?.[at]) sample.push(values[at]);
  return sample;
}

/** Bilinear; NaN off the detector. */
export function valueAt(values: Float64Array, shape: Pair, row: number, col: number): number {
  const cols = shape[1];
  if (!(row >= 0 && col >= 0 && row <= shape[0] - 1 && col <= cols - 1)) return Number.NaN;
  const top = Math.min(Math.floor(row), shape[0] - 2);
  const left = Math.min(Math.floor(col), cols - 2);
  const at = top * cols + left;
  const upper = values[at] + (col - left) * (values[at + 1] - values[at]);
  const lower = values[at + cols] + (col - left) * (values[at + cols + 1] - values[at + cols]);
  return upper + (row - top) * (lower - upper);
}

/** The values around the outline's centre at another radius, where that is on the detector. */
export function valuesAround({ values, shape }: Pattern, outline: Outline, radiusPx: number): number[] {
  const found: number[] = [];
  for (let turn = 0; turn < 48; turn++) {
    const down = Math.cos((turn * Math.PI) / 24);
    const across = Math.sin((turn * Math.PI) / 24);
    const along = radiusPx / roundLength(outline, down, across);
    const value = valueAt(values, shape, outline.row + along * down, outline.col + along * across);
    if (!Number.isNaN(value)) found.push(value);
  }
  return found;
}

/** The mean at each of `count` radii, `stepPx` apart from 0; it ends early where a ring leaves the detector. */
export function radialProfile(pattern: Pattern, outline: Outline, stepPx: number, count: number): number[] {
  const profile: number[] = [];
  while (profile.length < count) {
    const ring = valuesAround(pattern, outline, profile.length * stepPx);
    if (ring.length === 0) break;
    profile.push(mean(ring));
  }
  return profile;
}

/** Each pixel becomes the mean of a square about it, whose side is odd. */
export function smoothed({ values, shape }: Pattern, sidePx: number): Float64Array {
  return filtered(values, shape, new Float64Array(sidePx).fill(1 / sidePx));
}

/** For each corner of the pixels, the sum of those above it and to its left. */
export function areaSums({ values, shape: [rows, cols] }: Pattern): Float64Array {
  const width = cols + 1;
  const sums = new Float64Array((rows + 1) * width);
  for (let row = 0; row < rows; row++) {
    let running = 0;
    for (let col = 0; col < cols; col++) {
      running += values[row * cols + col];
      sums[(row + 1) * width + col + 1] = sums[row * width + col + 1] + running;
    }
  }
  return sums;
}

/** Returns the function that gives the mean of a square about a point; NaN for a point off the detector. */
export function squareMeans(pattern: Pattern, halfSidePx: number): (place: Pair) => number {
  const [rows, cols] = pattern.shape;
  const sums = areaSums(pattern);
  const shape: Pair = [rows + 1, cols + 1];
  return ([row, col]) => {
    if (!(row >= 0 && col >= 0 && row <= rows - 1 && col <= cols - 1)) return Number.NaN;
    const top = Math.max(0, row + 0.5 - halfSidePx);
    const bottom = Math.min(rows, row + 0.5 + halfSidePx);
    const left = Math.max(0, col + 0.5 - halfSidePx);
    const right = Math.min(cols, col + 0.5 + halfSidePx);
    const upper = valueAt(sums, shape, top, right) - valueAt(sums, shape, top, left);
    const lower = valueAt(sums, shape, bottom, right) - valueAt(sums, shape, bottom, left);
    return (lower - upper) / ((bottom - top) * (right - left));
  };
}
