// Filters that act along an image's rows and its columns in turn.
import type { Pair } from "./geometry.ts";
import { clamp } from "./maths.ts";

/** Small, so that it is compiled early. */
function addWeighted(
  to: Float64Array,
  at: number,
  from: Float64Array,
  start: number,
  count: number,
  weight: number,
): void {
  for (let i = 0; i < count; i++) to[at + i] += weight * from[start + i];
}

/** The taps are odd in number, and the image's edges repeat outward. */
export function filtered(
  image: Float64Array,
  [rows, cols]: Pair,
  downTaps: ArrayLike<number>,
  acrossTaps = downTaps,
): Float64Array {
  const [reachDown, reach] = [downTaps.length >> 1, acrossTaps.length >> 1];
  const line = new Float64Array(cols + 2 * reach);
  const result = new Float64Array(image.length);
  for (let row = 0; row < rows; row++) {
    line.fill(0);
    for (let tap = 0; tap < downTaps.length; tap++)
      addWeighted(line, reach, image, clamp(row + tap - reachDown, 0, rows - 1) * cols, cols, downTaps[tap]);
    line.fill(line[reach], 0, reach).fill(line[reach + cols - 1], reach + cols);
    for (let tap = 0; tap < acrossTaps.length; tap++) addWeighted(result, row * cols, line, tap, cols, acrossTaps[tap]);
  }
  return result;
}
