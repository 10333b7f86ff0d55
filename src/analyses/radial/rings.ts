// Sums a frame in rings about its own centre. Each pixel goes whole to one ring, so no count is lost or shared out.
// native/cpu/works/rings.cpp is the tuned version.
import { defineWork, type FrameFunction, type FrameWork } from "../../compute/frame-work.ts";
import type { Pair } from "../../core/geometry.ts";

export type Rings = {
  /** The row and column of the centre, for each position or once for all. */
  readonly centres: ArrayLike<number>;
  /** From pixels to widths of a ring, on axes that make the rings round. A `Matrix`. */
  readonly toRings: ArrayLike<number>;
  /** Ring n lies about the radius n, and the last takes whatever is beyond it. */
  readonly rings: number;
  /** Each ring is cut into these. Sector n lies about n of their widths from the rows axis, toward the columns axis. */
  readonly sectors: number;
  /** 1 for a pixel whose counts are kept, but which is left out of means. */
  readonly masked: ArrayLike<number>;
};

/** What each ring gives, sector after sector. The first three are of the sound pixels. */
export const CELL = { sum: 0, squares: 1, pixels: 2, maskedSum: 3 } as const;
export const CELL_VALUES = 4;

export function ringSums({ centres, toRings, rings, sectors, masked }: Rings, [rows, cols]: Pair): FrameFunction {
  const cells = new Float64Array(rings * sectors * CELL_VALUES);
  return (frame, position) => {
    const [centreRow, centreCol] = [0, 1].map((axis) => centres[(2 * position + axis) % centres.length]);
    cells.fill(0);
    for (let row = 0, pixel = 0; row < rows; row++) {
      for (let col = 0; col < cols; col++, pixel++) {
        const down = toRings[0] * (row - centreRow) + toRings[1] * (col - centreCol);
        const across = toRings[2] * (row - centreRow) + toRings[3] * (col - centreCol);
        const ring = Math.min(rings - 1, Math.floor(Math.sqrt(down * down + across * across) + 0.5));
        const turns = sectors > 1 ? Math.atan2(across, down) / (2 * Math.PI) + 1 : 0;
        // A pixel on a diagonal can lie on a border exactly, where the last bit of an arc tangent must not decide.
        const at = CELL_VALUES * ((Math.floor(turns * sectors + 0.500001) % sectors) * rings + ring);
        if (masked[pixel]) {
          cells[at + CELL.maskedSum] += frame[pixel];
          continue;
        }
        cells[at + CELL.sum] += frame[pixel];
        cells[at + CELL.squares] += frame[pixel] * frame[pixel];
        cells[at + CELL.pixels]++;
      }
    }
    return cells;
  };
}

type RingStatistics = Rings & {
  /** Means are summed as their excess over this, so that a small variance is not the difference of two large sums. */
  readonly typical: ArrayLike<number>;
  /** 1 if each position's cells are wanted too. */
  readonly keepsCells: number;
};

/** What is summed over the scan for each ring. All but the counts are of the positions where it has a sound pixel. */
export const TOTAL = { counts: 0, positions: 1, excess: 2, squaredExcess: 3, variance: 4 } as const;
export const TOTAL_VALUES = 5;

/** A ring's sectors together. The mean and the variance are NaN if it has no sound pixel. */
export function wholeRing(
  cells: ArrayLike<number>,
  ring: number,
  rings: number,
): Record<"counts" | "pixels" | "mean" | "variance", number> {
  let sum = 0;
  let squares = 0;
  let pixels = 0;
  let maskedSum = 0;
  for (let at = CELL_VALUES * ring; at < cells.length; at += CELL_VALUES * rings) {
    sum += cells[at + CELL.sum];
    squares += cells[at + CELL.squares];
    pixels += cells[at + CELL.pixels];
    maskedSum += cells[at + CELL.maskedSum];
  }
  const mean = pixels > 0 ? sum / pixels : Number.NaN;
  const variance = pixels > 0 ? Math.max(0, squares / pixels - mean * mean) : Number.NaN;
  return { counts: sum + maskedSum, pixels, mean, variance };
}

/** What one position adds to a ring's totals. */
export function totalsOf(cells: ArrayLike<number>, ring: number, typical: ArrayLike<number>): number[] {
  const { counts, pixels, mean, variance } = wholeRing(cells, ring, typical.length);
  const excess = mean - typical[ring];
  return pixels > 0 ? [counts, 1, excess, excess * excess, variance] : [counts, 0, 0, 0, 0];
}

/** In rings: a spike is narrower than this. */
const APART = 3;

/** The most by which a ring's variance exceeds that of the rings to either side. It is a position's last result. */
function standingOut(totals: Float64Array, rings: number): number {
  const varianceOf = (ring: number): number => totals[TOTAL_VALUES * ring + TOTAL.variance];
  let most = 0;
  for (let ring = APART; ring + APART < rings; ring++) {
    const beside = Math.max(varianceOf(ring - APART), varianceOf(ring + APART));
    if (beside > 0 && varianceOf(ring) > most * beside) most = varianceOf(ring) / beside;
  }
  return most;
}

const statistics = defineWork("rings", "float64", (parameters: RingStatistics, shape) => {
  const { rings, sectors, typical, keepsCells } = parameters;
  const cellsOf = ringSums(parameters, shape);
  const results = new Float64Array(rings * (TOTAL_VALUES + keepsCells * sectors * CELL_VALUES) + 1);
  return (frame, position) => {
    const cells = cellsOf(frame, position);
    for (let ring = 0; ring < rings; ring++) results.set(totalsOf(cells, ring, typical), TOTAL_VALUES * ring);
    if (keepsCells) results.set(cells, TOTAL_VALUES * rings);
    results[results.length - 1] = standingOut(results, rings);
    return results;
  };
});

export function ringStatistics(parameters: RingStatistics): FrameWork {
  return statistics(parameters, TOTAL_VALUES * parameters.rings);
}
