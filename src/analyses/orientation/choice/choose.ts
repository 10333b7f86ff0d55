// Which of its answers each position takes. Neighbours that show the same grain pool their evidence, by semi-global
// matching: along each row and column, both ways, an answer costs its own misfit and a price for each change of grain.

import type { Lattice } from "../../../core/crystal/crystal.ts";
import { DEGREE } from "../../../core/crystal/rotations.ts";
import { collectIfTight, forEachIndex } from "../../../core/garbage.ts";
import { area, type Pair } from "../../../core/geometry.ts";
import { type Answer, angleBetween } from "../matcher.ts";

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
/** It is over the price of a boundary, so that one neighbour's fluke makes no position sure. */
export const SURE_MARGIN = 6.5;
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

interface Field {
  readonly shape: Pair;
  readonly counts: Uint8Array;
  readonly prices: readonly Uint8Array[];
  readonly totals: Float32Array;
}

/** Those that lie off the scan are not positions. */
export function neighboursOf([, cols]: Pair, position: number): number[] {
  return [
    position - cols,
    position + cols,
    position % cols > 0 ? position - 1 : -1,
    (position + 1) % cols > 0 ? position + 1 : -1,
  ];
}

function priceOf({ shape, prices }: Field, one: number, own: number, other: number, theirs: number): number {
  const at = one > other ? (one * K + own) * K + theirs : (other * K + theirs) * K + own;
  return (BOUNDARY.price * prices[Math.abs(one - other) === shape[1] ? 0 : 1][at]) / PRICE_STEPS;
}

/**
 * Where two answers tie all over a grain, chance would cut it into twins. So each answer spreads through the unsure
 * positions that it fits, from the sure ones and then from the surest that are left.
 */
function unify(field: Field, chosen: Int8Array, margins: Float32Array): void {
  const { shape, counts, totals } = field;
  const isSettled = new Uint8Array(chosen.length);
  function spreadFrom(queue: number[]): void {
    for (const position of queue) isSettled[position] = 1;
    for (const position of queue)
      for (const next of neighboursOf(shape, position)) {
        if (isSettled[next] !== 0) continue;
        let least = totals[next * K + chosen[next]] + SURE_MARGIN;
        for (let own = 0; own < counts[next]; own++) {
          const price = priceOf(field, next, own, position, chosen[position]);
          if (price === BOUNDARY.price || totals[next * K + own] + price >= least) continue;
          least = totals[next * K + own] + price;
          chosen[next] = own;
          isSettled[next] = 1;
        }
        if (isSettled[next]) queue.push(next);
      }
  }
  const answered = Array.from(chosen.keys()).filter((position) => chosen[position] >= 0);
  spreadFrom(answered.filter((position) => margins[position] >= SURE_MARGIN));
  for (const position of answered.filter((each) => !isSettled[each]).sort((a, b) => margins[b] - margins[a]))
    if (!isSettled[position]) spreadFrom([position]);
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
  forEachIndex(counts.length, (position) => {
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
  });
  const totals = costs.slice();
  for (const [axis, [lines, between, step, length]] of [
    [cols, 1, cols, rows],
    [rows, cols, 1, cols],
  ].entries())
    for (let line = 0; isScan && line < lines; line++) {
      collectIfTight();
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
  const field = { shape, counts, prices, totals };
  if (isScan) unify(field, chosen, margins);
  const isShared = new Uint8Array(counts.length).map((_, position) =>
    Number(
      isScan &&
        neighboursOf(shape, position).some(
          (next) =>
            chosen[next] >= 0 &&
            chosen[position] >= 0 &&
            priceOf(field, position, chosen[position], next, chosen[next]) < BOUNDARY.price,
        ),
    ),
  );
  return { chosen, margins, isShared };
}
