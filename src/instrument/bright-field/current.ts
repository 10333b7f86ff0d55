// A current that decays or hums cannot be told from a specimen that only absorbs, so the exposure leaves it in. But a
// direct method would take either for a phase. What a specimen removes from a frame's sum goes with what it scatters out
// of the disk, and the rest is divided out.
import { area } from "../../core/geometry.ts";
import { LeastSquares } from "../../core/linear-algebra.ts";
import { mean, sum } from "../../core/maths.ts";
import { spreadOf } from "../../core/robust.ts";
import type { View } from "../../dataset/view.ts";
import { varianceOfSum } from "../detector/faults/faults.ts";
import type { DarkFields } from "../dpc/polarity.ts";
import type { Survey } from "../survey/survey.ts";

const SAMPLED = 1024;
/** A standard deviation. Less does a phase no harm. */
const LEAST_CHANGE = 0.005;
/** The variance of the sums must be this many times what shot noise gives, and what the specimen explains. */
const OVER_NOISE = 1.5;
const OVER_SPECIMEN = 0.5;
/** Of the disk's area. A smaller detector has too little dark field to show the specimen's part. */
const LEAST_AREA = 3;
/** No current changes by more. Such a frame is the specimen's. */
const MOST_FACTOR = 2;

/** Whether enough good pixels lie outside the disk to show how much the specimen scatters. */
export function recordsDarkField(view: View, { disk }: Survey): boolean {
  const masked = sum(view.badInView());
  return area(view.detectorShape) - masked > LEAST_AREA * Math.PI * disk.radiusPx ** 2;
}

/** For each position, what evens out the current that `exposure` has left. Undefined if it is steady. */
export function currentWeights(
  view: View,
  survey: Survey,
  [near, far]: DarkFields,
  exposure: Float64Array | undefined,
): Float64Array | undefined {
  const { totals, detector, detectorShape } = survey;
  const totalAt = (at: number): number => totals[at] * (exposure?.[at] ?? 1);
  const stride = Math.floor(totals.length / SAMPLED) | 1;
  const sampled = Array.from({ length: Math.ceil(totals.length / stride) }, (_, at) => at * stride).filter(
    (at) => totalAt(at) > 0,
  );
  const { middle: usual, deviation } = spreadOf(sampled.map(totalAt));
  const noise = varianceOfSum(detector, area(detectorShape), usual) / usual ** 2;
  const least = Math.max(LEAST_CHANGE ** 2, (OVER_NOISE - 1) * noise) + noise;
  if (!((deviation / usual) ** 2 > least)) return undefined;

  // Without a dark field, only what changes steadily with time is taken for the current.
  const hasDarkField = recordsDarkField(view, survey);
  const termsAt = (at: number): number[] =>
    hasDarkField ? [1, near[at] / totalAt(at), far[at] / totalAt(at)] : [1, at / totals.length];
  const fit = new LeastSquares(termsAt(0).length);
  // An empty dark field then has no slope, in place of no solution.
  for (const term of termsAt(0).keys())
    fit.add(
      termsAt(0).map((_, other) => Number(other === term)),
      0,
      1e-12,
    );
  for (const at of sampled) fit.add(termsAt(at), totalAt(at) / usual, 1);
  const slopes = fit.solve();
  if (!slopes) return undefined;
  const fitted = (at: number): number => termsAt(at).reduce((total, term, i) => total + term * slopes[i], 0);
  const currentAt = (at: number): number => (hasDarkField ? totalAt(at) / usual / fitted(at) : fitted(at));

  const variance = spreadOf(sampled.map(currentAt)).deviation ** 2;
  const explained = hasDarkField ? mean(sampled.map((at) => (fitted(at) - 1) ** 2)) : 0;
  if (!(variance > Math.max(least, OVER_SPECIMEN * explained))) return undefined;
  const share = hasDarkField ? 1 - noise / variance : 1;
  const middle = mean(sampled.map(totalAt)) / usual;
  return totals.map((_, at) => {
    const current = 1 + share * (currentAt(at) - 1);
    return current > 1 / MOST_FACTOR && current < MOST_FACTOR ? (hasDarkField ? 1 : middle) / current : 1;
  });
}
