// Where in a frame there may be disks. A binned copy tells that for a few operations a pixel.
import type { Pair } from "../../core/geometry.ts";
import { binned, Padded } from "./pixels.ts";
import { reachOf, type Search } from "./rules.ts";

/** Counts that are added before the root, so that it is not infinitely steep where a bin is empty. */
export const ROOT_OFFSET = 0.125;

/** The root gives every pixel a noise of 1, and tempers the contrast within disks and between them. */
export function rootOf(counts: number): number {
  return 2 * Math.sqrt(Math.max(0, counts) + ROOT_OFFSET);
}

/** Of two equal neighbours, the first is the top. */
export function isTop(scores: ArrayLike<number>, at: number, cols: number, mostShoulder: number): boolean {
  const before = Math.max(scores[at - cols - 1], scores[at - cols], scores[at - cols + 1], scores[at - 1]);
  const after = Math.max(scores[at + 1], scores[at + cols - 1], scores[at + cols], scores[at + cols + 1]);
  if (!(scores[at] > before && scores[at] >= after)) return false;
  return [1, cols - 1, cols, cols + 1].every(
    (step) => scores[at - step] + scores[at + step] < 2 * mostShoulder * scores[at],
  );
}

export function middleOfBin(index: number, bin: number): number {
  return index * bin + (bin >> 1);
}

/** Gives the function that lists a frame's places, row by row. */
export function coarseSearch(search: Search, shape: Pair): (frame: Float64Array) => Pair[] {
  const { bin, gain, offset, coarseThreshold } = search;
  const rows = Math.floor(shape[0] / bin);
  const cols = Math.floor(shape[1] / bin);
  const roots = new Padded([rows, cols], reachOf(search.coarse));
  const taps = roots.tapsOf(search.coarse);
  const scores = new Float64Array(rows * cols);
  return (frame) => {
    roots.set(binned(frame, shape, bin).map((sum) => rootOf((sum + bin * bin * offset) / gain)));
    for (let row = 0; row < rows; row++)
      for (let col = 0; col < cols; col++) scores[row * cols + col] = roots.response(taps, row, col);
    const places: Pair[] = [];
    for (let row = 1; row < rows - 1; row++) {
      for (let col = 1; col < cols - 1; col++) {
        const at = row * cols + col;
        if (scores[at] > coarseThreshold && isTop(scores, at, cols, search.mostShoulder))
          places.push([middleOfBin(row, bin), middleOfBin(col, bin)]);
      }
    }
    return places;
  };
}
