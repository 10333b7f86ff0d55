// From F(Q) to G(r), and the places of its maxima.
import { dot } from "../../core/maths.ts";

/** Undoing the instrument's blur raises G(r) by at most the inverse root of this. */
const LEAST_TRANSFER = 0.1;
const FILL_STEP_Q = 0.05;

/** Lorch's, which leaves the smallest ripples. `share` is of the greatest Q. */
export const lorch = (share: number): number => (share < 1 ? Math.sin(Math.PI * share) / (Math.PI * share) : 0);

/** S(Q) is taken to keep its first value down to Q = 0. `blurQ` is the standard deviation with which the instrument blurs a ring. */
export function transformOf(
  q: Float64Array,
  r: Float64Array,
  window: (q: number) => number,
  blurQ: number,
): Float64Array[] {
  const last = q.length - 1;
  const weights = q.map((own, i) => (window(own) * (q[Math.min(last, i + 1)] - q[Math.max(0, i - 1)])) / Math.PI);
  const fills = Math.ceil(q[0] / FILL_STEP_Q);
  return Array.from(r, (distance) => {
    const row = weights.map((weight, i) => weight * Math.sin(q[i] * distance));
    for (let fill = 0.5; fill < fills; fill++) {
      const own = (q[0] * fill) / fills;
      row[0] += ((2 / Math.PI) * window(own) * own * Math.sin(own * distance)) / fills;
    }
    const transfer = Math.exp(-((blurQ * distance) ** 2));
    const gain = 1 / Math.sqrt(transfer + LEAST_TRANSFER * (1 - transfer) ** 2);
    return row.map((weight) => gain * weight);
  });
}

export function applied(rows: readonly Float64Array[], values: ArrayLike<number>): Float64Array {
  return Float64Array.from(rows, (row) => dot(row, values));
}

/** The maximum that is reached by going uphill from an index, in steps of the grid. NaN if that is an end. */
export function summitFrom(curve: ArrayLike<number>, start: number): number {
  let at = start;
  const way = curve[at + 1] > curve[at] ? 1 : -1;
  while (curve[at + way] > curve[at]) at += way;
  return at + (curve[at + 1] - curve[at - 1]) / (2 * (2 * curve[at] - curve[at - 1] - curve[at + 1]));
}

/** Each maximum's index, and how far it stands above the higher of the valleys that part it from any higher point. */
export function maximaOf(curve: ArrayLike<number>): { at: number; prominence: number }[] {
  const maxima: { at: number; prominence: number }[] = [];
  for (let at = 1; at + 1 < curve.length; at++) {
    if (!(curve[at] > curve[at - 1] && curve[at] >= curve[at + 1])) continue;
    const valleys = [-1, 1].map((way) => {
      let lowest = curve[at];
      for (let i = at + way; curve[i] <= curve[at]; i += way) lowest = Math.min(lowest, curve[i]);
      return lowest;
    });
    maxima.push({ at, prominence: curve[at] - Math.max(...valleys) });
  }
  return maxima;
}
