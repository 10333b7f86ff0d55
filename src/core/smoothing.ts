// Filters that act along an image's rows and its columns in turn.

import type { Pair } from "./geometry.ts";
import { twinned } from "./loops.ts";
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

const filterInto = twinned(
  "filterInto",
  (result: Float64Array, image: Float64Array, cols: number, downTaps: Float64Array, acrossTaps: Float64Array): void => {
    const [rows, reachDown, reach] = [image.length / cols, downTaps.length >> 1, acrossTaps.length >> 1];
    const line = new Float64Array(cols + 2 * reach);
    for (let row = 0; row < rows; row++) {
      line.fill(0);
      for (let tap = 0; tap < downTaps.length; tap++)
        addWeighted(line, reach, image, clamp(row + tap - reachDown, 0, rows - 1) * cols, cols, downTaps[tap]);
      line.fill(line[reach], 0, reach).fill(line[reach + cols - 1], reach + cols);
      for (let tap = 0; tap < acrossTaps.length; tap++)
        addWeighted(result, row * cols, line, tap, cols, acrossTaps[tap]);
    }
  },
);

/** The taps are odd in number, and the image's edges repeat outward. */
export function filtered(
  image: Float64Array,
  [, cols]: Pair,
  downTaps: ArrayLike<number>,
  acrossTaps = downTaps,
): Float64Array {
  const result = new Float64Array(image.length);
  filterInto(result, image, cols, new Float64Array(downTaps), new Float64Array(acrossTaps));
  return result;
}
