// A pattern with one row of spots fixes no orientation. If a neighbour's explains it, it is taken to be of that grain.
import { forEachIndex } from "../../../core/garbage.ts";
import { area, type Pair } from "../../../core/geometry.ts";
import type { Matcher } from "../matcher.ts";
import type { Optics } from "../spots.ts";
import { neighboursOf } from "./choose.ts";
import type { Verdict, Verdicts } from "./verdicts.ts";

/** The share of a pattern's light that the neighbour's orientation must explain. */
const LEAST_EXPLAINED = 0.75;

/** Such a position is never reliable. */
export function withGapsFilled(verdictAt: Verdicts, shape: Pair, matcher: Matcher, optics: Optics): Verdicts {
  function borrowed(position: number, lender: number): Verdict | undefined {
    const spots = matcher.spots.at(position, optics);
    const verdict = spots.some((spot) => matcher.spots.isClear(spot)) && verdictAt(lender);
    if (!verdict) return undefined;
    const fit = matcher.fitOf(spots, verdict, optics);
    return fit.explained >= LEAST_EXPLAINED
      ? { ...verdict, ...fit, margin: 0, isReliable: false, second: undefined }
      : undefined;
  }

  const lenders = new Int32Array(area(shape));
  forEachIndex(lenders.length, (position) => {
    lenders[position] = verdictAt(position) ? position : -1;
  });
  const queue = Array.from(lenders.filter((lender) => lender >= 0));
  for (const at of queue)
    for (const next of neighboursOf(shape, at)) {
      if (lenders[next] !== -1 || !borrowed(next, lenders[at])) continue;
      lenders[next] = lenders[at];
      queue.push(next);
    }
  return (position) =>
    lenders[position] < 0 || lenders[position] === position
      ? verdictAt(position)
      : borrowed(position, lenders[position]);
}
