// The two images, ever more blurred, and their values between pixels.
import { type Control, pause } from "../../core/control.ts";
import { percentileLimits } from "../../core/display/scale.ts";
import type { Pair } from "../../core/geometry.ts";
import { clamp, select } from "../../core/maths.ts";

export interface Image {
  readonly values: Float32Array;
  readonly shape: Pair;
  /** How many of the scan's pixels lie from one value to the next. */
  readonly stridePx: number;
}

/** Both images, blurred over about `blurPx`. */
export interface Level {
  readonly images: readonly [Image, Image];
  readonly blurPx: number;
}

/**
 * By a binomial whose taps are `blurPx` apart, which is enough for an image that is already blurred over half of that.
 * Two values for each such width hold all that is left.
 */
function blurred(image: Image, blurPx: number): Image {
  const { values } = image;
  const [rows, cols] = image.shape;
  const stridePx = Math.max(1, blurPx / 2);
  const gap = blurPx / image.stridePx;
  const step = stridePx / image.stridePx;
  const shape: Pair = [Math.ceil((rows - 1) / step) + 1, Math.ceil((cols - 1) / step) + 1];
  const out = new Float32Array(shape[0] * shape[1]);
  const line = new Float32Array(cols + 2 * gap + step);
  for (let row = 0; row < shape[0]; row++) {
    const [above, own, below] = [-gap, 0, gap].map((by) => clamp(row * step + by, 0, rows - 1) * cols);
    for (let col = 0; col < cols; col++)
      line[gap + col] = values[above + col] + 2 * values[own + col] + values[below + col];
    line.fill(line[gap], 0, gap).fill(line[gap + cols - 1], gap + cols);
    for (let col = 0, from = 0, at = row * shape[1]; col < shape[1]; col++, from += step)
      out[at++] = (line[from] + 2 * line[from + gap] + line[from + 2 * gap]) / 16;
  }
  return { values: out, shape, stridePx };
}

/** About zero, without values that are missing or far beyond the rest, such as a cosmic ray's. */
function tamed(image: Image): Image {
  const { values } = image;
  const out = new Float32Array(values.length);
  let finite = 0;
  for (let at = 0; at < values.length; at++) if (Number.isFinite(values[at])) out[finite++] = values[at];
  const middle = select(out.subarray(0, finite), finite >> 1);
  const [low, high] = percentileLimits(values, 0.5, 99.5);
  const room = (high - low) / 2;
  for (let at = 0; at < values.length; at++)
    out[at] = Number.isFinite(values[at]) ? clamp(values[at], low - room, high + room) - middle : 0;
  return { ...image, values: out };
}

/** Each is blurred twice as far as the one before. */
export async function levelsOf(given: Level["images"], count: number, control: Control): Promise<Level[]> {
  const levels: Level[] = [];
  for (let blurPx = 1; levels.length < count; blurPx *= 2) {
    const images: Image[] = [];
    for (const [which, image] of given.entries()) {
      images.push(blurred(levels.at(-1)?.images[which] ?? tamed(image), blurPx));
      await pause(control);
    }
    levels.push({ images: [images[0], images[1]], blurPx });
  }
  return levels;
}

export function isWithin(shape: Pair, point: Pair, marginPx: number): boolean {
  return Math.min(point[0], point[1], shape[0] - 1 - point[0], shape[1] - 1 - point[1]) >= marginPx;
}

/** The weights of four values in a row, for a point `past` the second. */
export type Cubic = (past: number, weights: Float64Array) => void;

/** It smooths a little, and by the same amount on a pixel and between two, so noise favours neither. */
export const B_SPLINE: Cubic = (past, weights) => {
  const left = 1 - past;
  weights[0] = (left * left * left) / 6;
  weights[1] = 2 / 3 - past * past * (1 - past / 2);
  weights[2] = 2 / 3 - left * left * (1 - left / 2);
  weights[3] = (past * past * past) / 6;
};

const B_SPLINE_SLOPE: Cubic = (past, weights) => {
  const left = 1 - past;
  weights[0] = (-left * left) / 2;
  weights[1] = past * (1.5 * past - 2);
  weights[2] = left * (2 - 1.5 * left);
  weights[3] = (past * past) / 2;
};

/** It passes through the values. */
export const CATMULL_ROM: Cubic = (past, weights) => {
  const left = 1 - past;
  weights[0] = (-past * left * left) / 2;
  weights[1] = 1 - past * past * (2.5 - 1.5 * past);
  weights[2] = 1 - left * left * (2.5 - 1.5 * left);
  weights[3] = (-left * past * past) / 2;
};

const down = new Float64Array(4);
const across = new Float64Array(4);
const slopeDown = new Float64Array(4);
const slopeAcross = new Float64Array(4);

/** The edge's values go on beyond it. `slopes`, if given, receives those of the B-spline, down and across. */
export function valueAt(
  { values, shape, stridePx }: Image,
  rowPx: number,
  colPx: number,
  cubic = B_SPLINE,
  slopes?: Float64Array,
): number {
  const row = rowPx / stridePx;
  const col = colPx / stridePx;
  const top = Math.floor(row) | 0;
  const left = Math.floor(col) | 0;
  cubic(row - top, down);
  cubic(col - left, across);
  if (slopes) {
    B_SPLINE_SLOPE(row - top, slopeDown);
    B_SPLINE_SLOPE(col - left, slopeAcross);
    slopes[0] = slopes[1] = 0;
  }
  const cols = shape[1] | 0;
  const first = clamp(left - 1, 0, cols - 1) | 0;
  const second = clamp(left, 0, cols - 1) | 0;
  const third = clamp(left + 1, 0, cols - 1) | 0;
  const fourth = clamp(left + 2, 0, cols - 1) | 0;
  let total = 0;
  for (let i = 0; i < 4; i++) {
    const start = (clamp(top + i - 1, 0, shape[0] - 1) | 0) * cols;
    const a = values[start + first];
    const b = values[start + second];
    const c = values[start + third];
    const d = values[start + fourth];
    const line = across[0] * a + across[1] * b + across[2] * c + across[3] * d;
    total += down[i] * line;
    if (!slopes) continue;
    slopes[0] += (slopeDown[i] * line) / stridePx;
    slopes[1] +=
      (down[i] * (slopeAcross[0] * a + slopeAcross[1] * b + slopeAcross[2] * c + slopeAcross[3] * d)) / stridePx;
  }
  return total;
}
