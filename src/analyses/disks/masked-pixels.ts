// The pixels that say nothing of the specimen: bad, hot, or in a beam stop's shadow. Their borders must not be taken
// for a disk's edge, so their neighbours stand in for them, and a disk that they cut too deeply is left out.
import { area, type Pair } from "../../core/geometry.ts";
import { fillPixels, findSpikes } from "../../instrument/beam/clean-pattern.ts";
import { quantile } from "../../instrument/beam/pattern.ts";
import { longRadiusPx, SPOT_RADIUS_PX, type Template } from "./filters.ts";
import { reachOf } from "./rules.ts";

/** A shadow is darker than this share of the pattern's dimmest quarter. */
const SHADOW_SHARE = 0.15;
/** With fewer counts in such a pixel, noise would pass for a shadow. */
const LEAST_COUNTS = 20;
/** Of the edge filter's squared weights, the share that may fall on masked pixels. */
const MOST_HIDDEN = 0.12;

/** `countStep` is what one count adds to a pixel's mean. Spots are as small as hot pixels, so those must be named. */
export function maskedPixels(
  mean: Float64Array,
  shape: Pair,
  bad: Uint8Array,
  countStep: number,
  radiusPx: number,
  hotPixels: readonly Pair[],
): Uint8Array {
  const masked = bad.slice();
  const filled = fillPixels(mean, shape, bad);
  const dim = quantile(filled, 0.25);
  if (dim > LEAST_COUNTS * countStep)
    for (let pixel = 0; pixel < masked.length; pixel++) if (filled[pixel] < SHADOW_SHARE * dim) masked[pixel] = 1;
  for (const [row, col] of hotPixels) masked[row * shape[1] + col] = 1;
  if (radiusPx >= SPOT_RADIUS_PX)
    for (const pixel of findSpikes(fillPixels(filled, shape, masked), shape, LEAST_COUNTS * countStep))
      masked[pixel] = 1;
  return masked;
}

/** Each masked pixel takes from the nearest sound one in each of four directions, the more the nearer. */
export function standInsFor(masked: Uint8Array, [rows, cols]: Pair): number[] {
  const nearest = [-1, 1, -cols, cols].map((step) => {
    const found = new Int32Array(masked.length);
    for (let i = 0; i < masked.length; i++) {
      const pixel = step < 0 ? i : masked.length - 1 - i;
      const next = pixel + step;
      const leaves = next < 0 || next >= rows * cols || (Math.abs(step) === 1 && Math.max(pixel, next) % cols === 0);
      found[pixel] = !masked[pixel] ? pixel : leaves ? -1 : found[next];
    }
    return { step, found };
  });
  const sound = Math.max(0, masked.indexOf(0));
  const standIns: number[] = [];
  for (let pixel = 0; pixel < masked.length; pixel++) {
    if (!masked[pixel]) continue;
    const weights = nearest.map(({ step, found }) => (found[pixel] < 0 ? 0 : step / (found[pixel] - pixel)));
    const total = weights.reduce((a, b) => a + b) || 1;
    const sources = nearest.map(({ found }) => (found[pixel] < 0 ? sound : found[pixel]));
    standIns.push(pixel, ...sources, ...weights.map((weight) => weight / total));
  }
  return standIns;
}

/** 1 where a disk would lie wholly on the detector, and mostly on sound pixels. */
export function usableCentres(
  masked: Uint8Array,
  shape: Pair,
  { outline }: Template,
  edge: ArrayLike<number>,
): Uint8Array {
  const [rows, cols] = shape;
  const reach = reachOf(edge);
  const side = 2 * reach + 1;
  // The sum of a run of squared weights is a difference of two of these.
  const running = new Float64Array(side * (side + 1));
  for (let tap = 0; tap < edge.length; tap++) {
    const at = tap + Math.floor(tap / side);
    running[at + 1] = running[at] + edge[tap] ** 2;
  }
  const hidden = new Float64Array(area(shape));
  function hide(row: number, start: number, end: number): void {
    for (let r = Math.max(0, row - reach); r <= Math.min(rows - 1, row + reach); r++) {
      const line = (row - r + reach) * (side + 1);
      for (let c = Math.max(0, start - reach); c < Math.min(cols, end + reach); c++)
        hidden[r * cols + c] +=
          running[line + Math.min(side, end - c + reach)] - running[line + Math.max(0, start - c + reach)];
    }
  }
  for (let row = 0; row < rows; row++) {
    const line = masked.subarray(row * cols, (row + 1) * cols);
    for (let start = line.indexOf(1); start >= 0; ) {
      const end = line.indexOf(0, start) < 0 ? cols : line.indexOf(0, start);
      hide(row, start, end);
      start = line.indexOf(1, end);
    }
  }
  const margin = Math.round(longRadiusPx(outline) + 0.5);
  const usable = new Uint8Array(hidden.length);
  for (let row = margin; row < rows - margin; row++)
    for (let at = row * cols + margin; at < (row + 1) * cols - margin; at++)
      usable[at] = Number(hidden[at] < MOST_HIDDEN);
  return usable;
}
