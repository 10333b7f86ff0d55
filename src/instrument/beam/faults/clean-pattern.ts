// Rids a mean pattern of pixels that would mislead the disk finder.

import { release } from "../../../core/arrays.ts";
import type { Pair } from "../../../core/geometry.ts";
import { twinned } from "../../../core/loops.ts";
import { median } from "../../../core/maths.ts";

function neighbours(pattern: Float64Array, [rows, cols]: Pair, pixel: number, skip: Uint8Array): number[] {
  const row = Math.floor(pixel / cols);
  const col = pixel % cols;
  const values: number[] = [];
  for (let r = Math.max(0, row - 1); r <= Math.min(rows - 1, row + 1); r++) {
    for (let c = Math.max(0, col - 1); c <= Math.min(cols - 1, col + 1); c++) {
      const other = r * cols + c;
      if (other !== pixel && !skip[other] && Number.isFinite(pattern[other])) values.push(pattern[other]);
    }
  }
  return values;
}

/** Half the width of the widest gap between chips that is bridged. */
const BRIDGE_PX = 4;

/** The nearest sound pixels to either side, along each of the four directions that has both within reach. */
function bridgeEnds(pattern: Float64Array, [rows, cols]: Pair, pixel: number, skip: Uint8Array): number[] {
  const endTowards = (down: number, across: number): number => {
    for (let step = 1; step <= BRIDGE_PX; step++) {
      const [row, col] = [Math.floor(pixel / cols) + step * down, (pixel % cols) + step * across];
      if (row < 0 || row >= rows || col < 0 || col >= cols) break;
      if (!skip[row * cols + col]) return pattern[row * cols + col];
    }
    return Number.NaN;
  };
  return [
    [0, 1],
    [1, 0],
    [1, 1],
    [1, -1],
  ].flatMap(([down, across]) => {
    const ends = [endTowards(down, across), endTowards(-down, -across)];
    return ends.every(Number.isFinite) ? ends : [];
  });
}

const listUnsound = twinned("listUnsound", (pixels: Int32Array, pattern: Float64Array, marked: Uint8Array): number => {
  let count = 0;
  for (let pixel = 0; pixel < pattern.length; pixel++)
    if (marked[pixel] || !Number.isFinite(pattern[pixel])) pixels[count++] = pixel;
  return count;
});

/** Marked and non-finite pixels take the median of their sound neighbours or, in the middle of a gap, of its sides. With none, it gives `pattern` itself. */
export function fillPixels(pattern: Float64Array, shape: Pair, marked: Uint8Array): Float64Array {
  const pixels = new Int32Array(pattern.length);
  const count = listUnsound(pixels, pattern, marked);
  const filled = count > 0 ? pattern.slice() : pattern;
  for (const pixel of pixels.subarray(0, count)) {
    const near = neighbours(pattern, shape, pixel, marked);
    filled[pixel] = median(near.length > 0 ? near : bridgeEnds(pattern, shape, pixel, marked));
  }
  release(pixels);
  return filled;
}

/** With their neighbours' level in their place. */
export function withoutPixels(pattern: Float64Array, shape: Pair, pixels: readonly number[]): Float64Array {
  if (pixels.length === 0) return pattern;
  const marked = new Uint8Array(pattern.length);
  for (const pixel of pixels) marked[pixel] = 1;
  return fillPixels(pattern, shape, marked);
}

/** Nearly every pixel is cleared by its four nearest neighbours. */
const listUncleared = twinned(
  "listUncleared",
  (pixels: Int32Array, pattern: Float64Array, cols: number, floor: number): number => {
    let count = 0;
    for (let pixel = 0; pixel < pattern.length; pixel++) {
      const limit = (pattern[pixel] - floor) / 3;
      if (limit <= 0) continue;
      const inside = pixel >= cols && pixel < pattern.length - cols;
      const cleared =
        inside &&
        pattern[pixel - 1] >= limit &&
        pattern[pixel + 1] >= limit &&
        pattern[pixel - cols] >= limit &&
        pattern[pixel + cols] >= limit;
      if (!cleared) pixels[count++] = pixel;
    }
    return count;
  },
);

function isSpike(pattern: Float64Array, rows: number, cols: number, pixel: number, limit: number): boolean {
  const row = Math.floor(pixel / cols);
  const col = pixel % cols;
  // Neither count includes the pixel itself.
  let around = -1;
  let bright = pattern[pixel] >= limit ? -1 : 0;
  for (let r = Math.max(0, row - 1); r <= row + 1 && r < rows; r++) {
    for (let c = Math.max(0, col - 1); c <= col + 1 && c < cols; c++) {
      around++;
      if (pattern[r * cols + c] >= limit) bright++;
    }
  }
  return around >= 3 && bright <= Math.min(3, around >> 1);
}

/**
 * Pixels more than three times as bright as all but three of their neighbours, and brighter than those by
 * `floor`. That catches clusters up to 2 × 2, and spares the rim of any disk more than 3 pixels across.
 */
export function findSpikes(pattern: Float64Array, shape: Pair, floor: number): number[] {
  const [rows, cols] = shape;
  const pixels = new Int32Array(pattern.length);
  const uncleared = pixels.subarray(0, listUncleared(pixels, pattern, cols, floor));
  const spikes = [...uncleared.filter((pixel) => isSpike(pattern, rows, cols, pixel, (pattern[pixel] - floor) / 3))];
  release(pixels);
  return spikes;
}
