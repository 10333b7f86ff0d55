// A first guess at the centre of a pattern's rings.
import type { Pair } from "../../core/geometry.ts";
import { twinned } from "../../core/loops.ts";
import { areaSums, type Pattern, quantile, valueAt } from "./pattern.ts";

/** Of the slopes, the share that is too gentle to vote. */
const GENTLE_SHARE = 0.75;
/** In cells. Nearer to a slope lies the middle of a spot, or of a stop's tip. */
const NEAREST = 3;

/** On a grid of half cells: each place's row and column in cells, and how the sum of a cell about it rises down and across. */
const slopesOfSquares = twinned(
  "slopesOfSquares",
  (slopes: Float64Array, sums: Float64Array, rows: number, cols: number, cellPx: number): void => {
    const shape: Pair = [rows + 1, cols + 1];
    const sumAt = (row: number, col: number): number => valueAt(sums, shape, row, col);
    function levelAt(row: number, col: number): number {
      const top = row + 0.5 - cellPx / 2;
      const left = col + 0.5 - cellPx / 2;
      return (
        sumAt(top + cellPx, left + cellPx) - sumAt(top + cellPx, left) - (sumAt(top, left + cellPx) - sumAt(top, left))
      );
    }
    for (let row = cellPx, at = 0; row < rows - cellPx; row += cellPx / 2) {
      for (let col = cellPx; col < cols - cellPx; col += cellPx / 2, at += 4) {
        slopes[at] = row / cellPx;
        slopes[at + 1] = col / cellPx;
        slopes[at + 2] = levelAt(row + 1, col) - levelAt(row - 1, col);
        slopes[at + 3] = levelAt(row, col + 1) - levelAt(row, col - 1);
      }
    }
  },
);

const voteAlongSlopes = twinned(
  "voteAlongSlopes",
  (
    votes: Float64Array,
    slopes: Float64Array,
    sizes: Float64Array,
    least: number,
    height: number,
    width: number,
    nearest: number,
  ): void => {
    const reach = Math.max(height, width);
    for (let i = 0; i < sizes.length; i++) {
      if (!(sizes[i] > least)) continue;
      const down = slopes[4 * i + 2] / sizes[i];
      const along = slopes[4 * i + 3] / sizes[i];
      for (let step = 1 - reach; step < reach; step++) {
        const row = slopes[4 * i] + step * down + 0.5;
        const col = slopes[4 * i + 1] + step * along + 0.5;
        if (Math.abs(step) >= nearest && row >= 0 && col >= 0 && row < height && col < width)
          votes[Math.floor(row) * width + Math.floor(col)]++;
      }
    }
  },
);

/** The point that most of the pattern's steepest slopes face, as those of rings do whatever lies under them. */
export function focusOfSlopes(pattern: Pattern): Pair {
  const [rows, cols] = pattern.shape;
  const cellPx = Math.max(2, Math.max(rows, cols) / 64);
  const [height, width] = [Math.ceil(rows / cellPx), Math.ceil(cols / cellPx)];
  const sizes = new Float64Array(4 * height * width);
  const slopes = new Float64Array(4 * sizes.length);
  slopesOfSquares(slopes, areaSums(pattern), rows, cols, cellPx);
  for (let i = 0; i < sizes.length; i++) sizes[i] = Math.sqrt(slopes[4 * i + 2] ** 2 + slopes[4 * i + 3] ** 2);
  const votes = new Float64Array(height * width);
  const least = quantile(
    sizes.filter((size) => size > 0),
    GENTLE_SHARE,
  );
  voteAlongSlopes(votes, slopes, sizes, least ?? 0, height, width, NEAREST);
  const best = votes.indexOf(Math.max(...votes));
  return [Math.floor(best / width) * cellPx, (best % width) * cellPx];
}
