// The frames whose sums are unlike their neighbours'. A fault that does not show here does no harm either.
import type { Pair } from "../../core/geometry.ts";
import { spreadOf } from "./robust.ts";

export interface Suspect {
  readonly position: number;
  /** In standard deviations of the usual difference. */
  readonly oddness: number;
}

/** Normal noise goes so far once in two million frames. */
const LEAST_ODDNESS = 5;

/** Each value less the median of its four neighbours. At an edge, the neighbour opposite counts twice. */
function departuresInto(out: Float64Array, values: Float64Array, rows: number, cols: number): void {
  for (let row = 0, at = 0; row < rows; row++) {
    const up = rows === 1 ? 0 : row === 0 ? cols : -cols;
    const down = row === rows - 1 ? up : cols;
    for (let col = 0; col < cols; col++, at++) {
      const left = cols === 1 ? up : col === 0 ? 1 : -1;
      const right = cols === 1 ? down : col === cols - 1 ? -1 : 1;
      const a = values[at + left];
      const b = values[at + right];
      const c = values[at + (up || left)];
      const d = values[at + (down || right)];
      out[at] = values[at] - (a + b + c + d - Math.min(a, b, c, d) - Math.max(a, b, c, d)) / 2;
    }
  }
}

function divideInto(out: Float64Array, values: Float64Array, totals: Float64Array): Float64Array {
  for (let at = 0; at < out.length; at++) out[at] = totals[at] > 0 ? values[at] / totals[at] : 0;
  return out;
}

/** By the frames' totals, and by other sums as shares of those. The oddest come first. */
export function findSuspects(totals: Float64Array, sums: readonly Float64Array[], [rows, cols]: Pair): Suspect[] {
  if (rows * cols < 8) return [];
  const oddness = new Map<number, number>();
  const departures = new Float64Array(rows * cols);
  const shares = new Float64Array(rows * cols);
  for (const image of [totals, ...sums]) {
    departuresInto(departures, image === totals ? totals : divideInto(shares, image, totals), rows, cols);
    const { deviation } = spreadOf(departures);
    const limit = LEAST_ODDNESS * deviation;
    for (let at = 0; at < departures.length && limit > 0; at++) {
      const size = Math.abs(departures[at]);
      if (size > limit) oddness.set(at, Math.max(size / deviation, oddness.get(at) ?? 0));
    }
  }
  return Array.from(oddness, ([position, own]) => ({ position, oddness: own })).sort((a, b) => b.oddness - a.oddness);
}
