// Which of its answers each position takes. Neighbours that show the same grain pool their evidence, by semi-global
// matching: along each row and column, both ways, an answer costs its own misfit and a price for each change of grain.
import type { Lattice } from "../../core/crystal/crystal.ts";
import { DEGREE } from "../../core/crystal/rotations.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { type Answer, angleBetween } from "./matcher.ts";

export interface Choices {
  /** The number of each position's answer, or -1 if it has none. */
  readonly chosen: Int8Array;
  /** How much more the next one costs. */
  readonly margins: Float32Array;
  /** 1 where a neighbour chose the same. */
  readonly isShared: Uint8Array;
}

export const MOST_CANDIDATES = 6;
/** Costs are in the scores' units. Neighbours this far apart are of different grains, which costs so much. */
const BOUNDARY = { angle: 5 * DEGREE, price: 6 };
/**
 * The model's own errors move a score by about this much, alike all over a grain, so such a lead must not add up
 * to a certainty. It counts by this share, which is enough to break a tie.
 */
const MODEL_ERROR = { lead: 2.5, share: 0.05 };
const PRICE_STEPS = 255;
const K = MOST_CANDIDATES;

export function costOf(deficit: number): number {
  return Math.max(0, deficit - MODEL_ERROR.lead) + MODEL_ERROR.share * Math.min(deficit, MODEL_ERROR.lead);
}

/** Adds to `totals` what the positions before each one on a line say of its answers. */
function sweep(
  line: { first: number; step: number; length: number },
  counts: Uint8Array,
  costs: Float32Array,
  prices: Uint8Array,
  totals: Float32Array,
): void {
  const { first, step, length } = line;
  let before = new Float64Array(K);
  let here = new Float64Array(K);
  for (let i = 0, position = first; i < length; i++, position += step) {
    const earlier = i > 0 ? counts[position - step] : 0;
    let least = Number.POSITIVE_INFINITY;
    for (let own = 0; own < counts[position]; own++) {
      let message = earlier > 0 ? BOUNDARY.price : 0;
      for (let other = 0; other < earlier; other++) {
        const at = step > 0 ? (position * K + own) * K + other : ((position - step) * K + other) * K + own;
        message = Math.min(message, before[other] + (BOUNDARY.price * prices[at]) / PRICE_STEPS);
      }
      totals[position * K + own] += message;
      here[own] = costs[position * K + own] + message;
      least = Math.min(least, here[own]);
    }
    for (let own = 0; own < counts[position]; own++) here[own] -= least;
    [before, here] = [here, before];
  }
}

/** `candidatesAt` is asked once for each position. Without `isScan` no position has neighbours. */
export function choose(
  shape: Pair,
  isScan: boolean,
  crystals: readonly Lattice[],
  candidatesAt: (position: number) => readonly Answer[],
): Choices {
  const [rows, cols] = shape;
  const counts = new Uint8Array(area(shape));
  const costs = new Float32Array(K * counts.length);
  // Between a position's answers and those of the one above it, and of the one to its left.
  const prices = [0, 1].map(() => new Uint8Array(K * costs.length));
  const lastRow: (readonly Answer[])[] = [];
  for (let position = 0; position < counts.length; position++) {
    const candidates = candidatesAt(position);
    const col = position % cols;
    const best = Math.max(...candidates.map(({ score }) => score));
    counts[position] = candidates.length;
    for (const [own, candidate] of candidates.entries()) {
      costs[position * K + own] = costOf(best - candidate.score);
      for (const [axis, neighbours = []] of [lastRow[col], lastRow[col - 1]].entries())
        for (const [other, neighbour] of neighbours.entries())
          prices[axis][(position * K + own) * K + other] =
            PRICE_STEPS * Math.min(1, (angleBetween(candidate, neighbour, crystals) / BOUNDARY.angle) ** 2);
    }
    lastRow[col] = candidates;
  }
  const totals = costs.slice();
  for (const [axis, [lines, between, step, length]] of [
    [cols, 1, cols, rows],
    [rows, cols, 1, cols],
  ].entries())
    for (let line = 0; isScan && line < lines; line++) {
      sweep({ first: line * between, step, length }, counts, costs, prices[axis], totals);
      sweep({ first: line * between + (length - 1) * step, step: -step, length }, counts, costs, prices[axis], totals);
    }
  const chosen = new Int8Array(counts.length).fill(-1);
  const margins = new Float32Array(counts.length);
  for (let position = 0; position < counts.length; position++) {
    let [least, next] = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY];
    for (let own = 0; own < counts[position]; own++) {
      const total = totals[position * K + own];
      next = Math.min(next, Math.max(least, total));
      if (total < least) [least, chosen[position]] = [total, own];
    }
    margins[position] = counts[position] > 0 ? next - least : 0;
  }
  const isShared = new Uint8Array(counts.length);
  for (let position = 0; isScan && position < counts.length; position++)
    for (const [axis, other] of [position - cols, position % cols > 0 ? position - 1 : -1].entries())
      if (
        chosen[position] >= 0 &&
        chosen[other] >= 0 &&
        prices[axis][(position * K + chosen[position]) * K + chosen[other]] < PRICE_STEPS
      )
        isShared[position] = isShared[other] = 1;
  return { chosen, margins, isShared };
}
