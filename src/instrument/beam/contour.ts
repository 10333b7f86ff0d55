// Levels of a pattern, and the contour of its brightest patch at one.
import { release } from "../../core/arrays.ts";
import type { Pair } from "../../core/geometry.ts";

export function extremesOf(pattern: Float64Array): Pair {
  let least = pattern[0];
  let greatest = pattern[0];
  for (let i = 1; i < pattern.length; i++) {
    if (pattern[i] < least) least = pattern[i];
    if (pattern[i] > greatest) greatest = pattern[i];
  }
  return [least, greatest];
}

function countLevels(counts: Int32Array, pattern: Float64Array, least: number, scale: number): void {
  for (let i = 0; i < pattern.length; i++) counts[((pattern[i] - least) * scale) | 0]++;
}

/** The level that splits the pattern into the two most distinct classes (Otsu's method). */
export function splittingLevel(pattern: Float64Array, least: number, greatest: number): number {
  const counts = new Int32Array(256);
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

/** Connected pixels above a level. */
interface Patch {
  /** Its intensity above the level. */
  weight: number;
  /** Each of its pixels that has a neighbour at or below the level, and then that neighbour. */
  readonly edges: number[];
}

function markAbove(pattern: Float64Array, level: number): Uint8Array {
  const marks = new Uint8Array(pattern.length);
  for (let pixel = 0; pixel < pattern.length; pixel++) marks[pixel] = Number(pattern[pixel] > level);
  return marks;
}

/** The patch of `queue[0]`, which it takes out of `unseen`. */
function flood(queue: Int32Array, unseen: Uint8Array, pattern: Float64Array, cols: number, level: number): Patch {
  const patch: Patch = { weight: 0, edges: [] };
  unseen[queue[0]] = 0;
  for (let next = 0, end = 1; next < end; next++) {
    const pixel = queue[next];
    const col = pixel % cols;
    patch.weight += pattern[pixel] - level;
    for (let side = 0; side < 4; side++) {
      const step = (side < 2 ? cols : 1) * (2 * (side & 1) - 1);
      const other = pixel + step;
      if (side < 2 ? other < 0 || other >= pattern.length : col + step < 0 || col + step >= cols) continue;
      if (unseen[other]) {
        unseen[other] = 0;
        queue[end++] = other;
      } else if (pattern[other] <= level) patch.edges.push(pixel, other);
    }
  }
  return patch;
}

/** Where the pattern falls through `level` on the way out of its brightest patch. The detector's border is no rim. */
export function brightestContour(pattern: Float64Array, [, cols]: Pair, level: number): Pair[] {
  const unseen = markAbove(pattern, level);
  const queue = new Int32Array(pattern.length);
  let brightest: Patch = { weight: 0, edges: [] };
  for (let seed = unseen.indexOf(1); seed >= 0; seed = unseen.indexOf(1, seed)) {
    queue[0] = seed;
    const patch = flood(queue, unseen, pattern, cols, level);
    if (patch.weight > brightest.weight) brightest = patch;
  }
  release(unseen, queue);
  const points: Pair[] = [];
  for (let at = 0; at < brightest.edges.length; at += 2) {
    const inside = brightest.edges[at];
    const outside = brightest.edges[at + 1];
    const part = (pattern[inside] - level) / (pattern[inside] - pattern[outside]);
    const row = Math.floor(inside / cols);
    const col = inside % cols;
    points.push([row + (Math.floor(outside / cols) - row) * part, col + ((outside % cols) - col) * part]);
  }
  return points;
}
