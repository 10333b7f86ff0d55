// The specimen and the current only add to the variance of the frames' sums, so that bounds the shot noise.
import { mean, sum } from "../../../core/maths.ts";
import { percentile, spreadOf } from "../../../core/robust.ts";
import type { SoundSample } from "../sound-sample.ts";

const LEAST_PAIRS = 16;
/** Of the variance of noise that is cut off at its mean. */
const KEPT_BY_CUT = 1 / 3;

/** The most that the shot noise's variance can be over the signal, given a pedestal and the read noise's variance. */
export type NoiseBound = (pedestal: number, readVariance: number) => number;

/** `uncut` is the mean pattern had no noise been cut off at zero, and `clipped` each pixel's share of clipped values. */
export function noiseBoundOf(
  { sums, mean: pattern }: SoundSample,
  uncut: Float64Array,
  clipped: Float32Array | undefined,
  isThresholded: boolean,
): NoiseBound {
  const changes = sums.flatMap((own, at) => (at % 2 ? [(own - sums[at - 1]) * Math.SQRT1_2] : []));
  const limit = 4 * spreadOf(changes).deviation;
  const usual = changes.filter((change) => Math.abs(change) <= limit);
  const variance = mean(usual.map((change) => change * change)) * (1 + 2 * Math.sqrt(2 / usual.length));
  const pixels = pattern.filter(Number.isFinite).length;
  const keptRead = isThresholded ? 0 : uncut === pattern ? 1 : KEPT_BY_CUT;
  return (pedestal, readVariance) => {
    // Neither what the cut adds nor what is clipped has shot noise.
    const noiseless = pattern.map((own, pixel) => own - uncut[pixel] + (clipped?.[pixel] ?? 0) * (own - pedestal) || 0);
    const signal = percentile(sums, 0.5) - pixels * pedestal - sum(noiseless);
    const most = (variance - pixels * keptRead * readVariance) / signal;
    return usual.length >= LEAST_PAIRS && signal > 0 && most > 0 ? most : Number.POSITIVE_INFINITY;
  };
}
