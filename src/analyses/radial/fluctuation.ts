// How much of each ring's variance is the specimen's: what is left once the detector's share is taken off.
import { isFloat } from "../../core/arrays.ts";
import { area } from "../../core/geometry.ts";
import type { View } from "../../dataset/view.ts";
import { blurCovariance, blurWeights, lessDark } from "../../instrument/detector/model.ts";
import type { Survey } from "../../instrument/survey/survey.ts";
import type { Profiles } from "./profiles.ts";
import { ringNoiseOf } from "./ring-noise.ts";
import { type Rings, ringSums, wholeRing } from "./rings.ts";

export interface Fluctuations {
  /** What each ring reads without electrons. */
  readonly dark: Float64Array;
  /** Variances over the square of the signal. NaN where there is too little signal. */
  readonly aroundRing: Float64Array;
  readonly aroundRingError: Float64Array;
  readonly betweenPositions: Float64Array;
  /** The share of each ring's values that are clipped. */
  readonly clipped: readonly number[];
}

/** A ring with fewer says little about the noise. */
const FEWEST_PIXELS = 40;
/** A variance from n values has a relative variance of this over n: it is 2 for normal ones, and more for sparse or blurred electrons. */
const VARIANCE_SCATTER = 10;
/** As shares: how well a ring's variance can be known at best, and how well that of its dark level. */
const LEAST_ERROR = 0.01;
const DARK_ERROR = 0.2;
/** A value says nothing if its error is more than the strongest speckle, unless it is so many errors high. */
const [FULL_SPECKLE, CLEAR_ERRORS] = [1, 3];

/** `layout` is of whole rings about the mean centre. */
export function fluctuationsOf(
  profiles: Profiles,
  { detector, meanPattern }: Survey,
  layout: Rings,
  view: View,
): Fluctuations {
  const shape = view.detectorShape;
  const inRings = (
    pattern: ArrayLike<number> = new Float64Array(shape[0] * shape[1]),
  ): ReturnType<typeof wholeRing>[] => {
    const cells = ringSums(layout, shape)(Float64Array.from(pattern), 0);
    return Array.from(profiles.mean, (_, ring) => wholeRing(cells, ring, layout.rings));
  };
  const darks = inRings(detector.dark);
  // What the dark level adds to a ring's variance. Taken from the mean pattern, it is little changed by an error in that level.
  const [recorded, lit] = [meanPattern, lessDark(meanPattern, detector)].map((pattern) => inRings(pattern));
  const levels = profiles.mean.map((mean, ring) => mean - darks[ring].mean);
  const variances = levels.map((_, ring) => {
    const { pixels } = darks[ring];
    const variance = recorded[ring].variance - lit[ring].variance;
    // The profile's own slope across the ring's width is no fluctuation either.
    const slope = (levels[ring + 1] - levels[ring - 1]) / 2 || 0;
    return ((profiles.aroundRing[ring] - variance) * pixels) / (pixels - 1) - slope ** 2 / 12;
  });
  const clipped = detector.clipped ? inRings(detector.clipped).map(({ mean }) => mean) : [];
  const errors = variances.map((variance, ring) => {
    const scatter = Math.sqrt(VARIANCE_SCATTER / darks[ring].pixels / area(view.scanShape));
    return Math.hypot(LEAST_ERROR * variance, scatter * variance, DARK_ERROR * darks[ring].variance);
  });
  const telling = Array.from(levels, (level, ring) => ({
    level,
    variance: variances[ring],
    error: errors[ring],
  })).filter(({ variance }, ring) => variance > 0 && darks[ring].pixels >= FEWEST_PIXELS && !clipped[ring]);
  const { read, shot, pedestal, readError, shotError } = ringNoiseOf(telling, detector, !isFloat(view.dtype));
  const relative = (of: (ring: number, level: number) => number): Float64Array =>
    levels.map((own, ring) => {
      const value = of(ring, own - pedestal);
      return own > pedestal && Number.isFinite(value) ? value : Number.NaN;
    });
  // A blur shares an electron's noise among pixels, and a ring gathers those that lie along it.
  const alongRing = 1 / blurCovariance(blurWeights(detector.blurPx.value), 0);
  const inMean = (ring: number, level: number): number => (read + shot * level * alongRing) / darks[ring].pixels;
  const betweenOf = (ring: number, level: number): number => profiles.betweenPositions[ring] - inMean(ring, level);
  // An error in the dark level changes the signal, whose square the specimen's variance is measured against.
  const darkError = detector.pedestal.uncertainty ?? pedestal;
  const error = relative((ring, level) => {
    const ofDark = (2 * darkError * (variances[ring] - read - shot * level)) / level;
    return Math.hypot(errors[ring], readError, shotError * level, ofDark) / level ** 2;
  });
  return {
    dark: Float64Array.from(darks, ({ mean }) => mean),
    clipped,
    betweenPositions: relative((ring, level) => betweenOf(ring, level) / level ** 2),
    aroundRingError: error,
    aroundRing: relative((ring, level) => {
      // The noise that neighbours share goes partly into the ring's mean.
      const noise = read + shot * level * (1 - (alongRing - 1) / darks[ring].pixels);
      const value = (variances[ring] - noise) / (level ** 2 + Math.max(0, betweenOf(ring, level)));
      return error[ring] > Math.max(FULL_SPECKLE, value / CLEAR_ERRORS) ? Number.NaN : value;
    }),
  };
}
