// Levels of a pattern, and the contour of its brightest patch at one.
import type { Pair } from "../../core/geometry.ts";
import { twinned } from "../../core/loops.ts";

const findExtremes = twinned("findExtremes", (extremes: Float64Array, values: Float64Array): void => {
  let least = values[0];
  let greatest = values[0];
  for (let i = 1; i < values.length; i++) {
    if (values[i] < least) least = values[i];
    if (values[i] > greatest) greatest = values[i];
  }
  extremes.set([least, greatest]);
});

export function extremesOf(pattern: Float64Array): Pair {
  const extremes = new Float64Array(2);
  findExtremes(extremes, pattern);
  return [extremes[0], extremes[1]];
}

const countLevels = twinned(
  "countLevels",
  (counts: Float64Array, pattern: Float64Array, least: number, scale: number): void => {
    for (let i = 0; i < pattern.length; i++) counts[Math.floor((pattern[i] - least) * scale)]++;
  },
);

/** The level that splits the pattern into the two most distinct classes (Otsu's method). */
export function splittingLevel(pattern: Float64Array, least: number, greatest: number): number {
  const counts = new Float64Array(256);
  const scale = 255.999 / (greatest - least);
  countLevels(counts, pattern, least, scale);
  const total = counts.reduce((sum, count, bin) => sum + count * bin, 0);
  let below = 0;
  let belowTotal = 0;
  let best = 0;
  let level = 128;
  for (let bin = 0; bin < 255; bin++) {
    below += counts[bin];
    belowTotal += counts[bin] * bin;
    const dark = belowTotal / below;
    const bright = (total - belowTotal) / (pattern.length - below);
    const distinctness = below * (pattern.length - below) * (bright - dark) ** 2;
    if (distinctness > best) [best, level] = [distinctness, (dark + bright + 1) / 2];
  }
  return least + level / scale;
}

/** Starts `queue` with the connected patch above `level` that holds the most intensity, and returns its size. */
const floodPatches = twinned(
  "floodPatches",
  (queue: Int32Array, seen: Uint8Array, pattern: Float64Array, cols: number, level: number): number => {
    let [bestStart, bestEnd, bestWeight] = [0, 0, 0];
    let end = 0;
    const visit = (pixel: number): void => {
      if (seen[pixel] || !(pattern[pixel] > level)) return;
      seen[pixel] = 1;
      queue[end++] = pixel;
    };
    for (let seed = 0; seed < pattern.length; seed++) {
      const start = end;
      let weight = 0;
      visit(seed);
      for (let next = start; next < end; next++) {
        const pixel = queue[next];
        weight += pattern[pixel] - level;
        if (pixel >= cols) visit(pixel - cols);
        if (pixel + cols < pattern.length) visit(pixel + cols);
        if (pixel % cols > 0) visit(pixel - 1);
        if (pixel % cols < cols - 1) visit(pixel + 1);
      }
      if (weight > bestWeight) [bestStart, bestEnd, bestWeight] = [start, end, weight];
    }
    queue.copyWithin(0, bestStart, bestEnd);
    return bestEnd - bestStart;
  },
);

/** Starts `patch` with those of its pixels that lie beside one outside it, and returns how many. */
const keepBorder = twinned(
  "keepBorder",
  (patch: Int32Array, pattern: Float64Array, cols: number, level: number): number => {
    const isDark = (pixel: number): boolean => pixel >= 0 && pixel < pattern.length && pattern[pixel] <= level;
    let count = 0;
    for (const pixel of patch)
      if (isDark(pixel - cols) || isDark(pixel + cols) || isDark(pixel - 1) || isDark(pixel + 1))
        patch[count++] = pixel;
    return count;
  },
);

/** Where the pattern falls through `level` on the way out of its brightest patch. The detector's border is no rim. */
export function brightestContour(pattern: Float64Array, [rows, cols]: Pair, level: number): Pair[] {
  const queue = new Int32Array(pattern.length);
  const patch = queue.subarray(0, floodPatches(queue, new Uint8Array(pattern.length), pattern, cols, level));
  const points: Pair[] = [];
  const cross = (pixel: number, down: number, across: number): void => {
    const row = Math.floor(pixel / cols);
    const col = pixel % cols;
    if (row + down < 0 || row + down >= rows || col + across < 0 || col + across >= cols) return;
    const outside = pattern[pixel + down * cols + across];
    const part = (pattern[pixel] - level) / (pattern[pixel] - outside);
    if (outside <= level) points.push([row + down * part, col + across * part]);
  };
  for (const pixel of patch.subarray(0, keepBorder(patch, pattern, cols, level))) {
    cross(pixel, -1, 0);
    cross(pixel, 1, 0);
    cross(pixel, 0, -1);
    cross(pixel, 0, 1);
  }
  return points;
}
