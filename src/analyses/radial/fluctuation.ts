// How much of each ring's variance is the specimen's: what is left once the detector's share is taken off.
import type { Pair } from "../../core/geometry.ts";
import { type DetectorModel, pixelVariance } from "../../instrument/detector/model.ts";
import type { Profiles } from "./profiles.ts";
import { type Rings, ringSums, wholeRing } from "./rings.ts";

export interface Fluctuations {
  /** What each ring reads without electrons. */
  readonly dark: Float64Array;
  /** Variances over the square of the signal. NaN where there is no signal. */
  readonly aroundRing: Float64Array;
  readonly betweenPositions: Float64Array;
  /** The share of each ring's values that are clipped. */
  readonly clipped: readonly number[];
}

/** `layout` is of whole rings about the mean centre. */
export function fluctuationsOf(profiles: Profiles, detector: DetectorModel, layout: Rings, shape: Pair): Fluctuations {
  const inRings = (
    pattern: ArrayLike<number> = new Float64Array(shape[0] * shape[1]),
  ): ReturnType<typeof wholeRing>[] => {
    const cells = ringSums(layout, shape)(Float64Array.from(pattern), 0);
    return Array.from(profiles.mean, (_, ring) => wholeRing(cells, ring, layout.rings));
  };
  const darks = inRings(detector.dark);
  const signal = profiles.mean.map((mean, ring) => mean - darks[ring].mean);
  const relative = (of: (ring: number, level: number) => number): Float64Array =>
    signal.map((level, ring) => {
      const value = of(ring, level);
      return level > 0 && Number.isFinite(value) ? value : Number.NaN;
    });
  const betweenOf = (ring: number, level: number): number =>
    profiles.betweenPositions[ring] -
    (detector.readNoise.value ** 2 + detector.noiseUnits * level) / darks[ring].pixels;
  return {
    dark: Float64Array.from(darks, ({ mean }) => mean),
    clipped: detector.clipped ? inRings(detector.clipped).map(({ mean }) => mean) : [],
    betweenPositions: relative((ring, level) => betweenOf(ring, level) / level ** 2),
    aroundRing: relative((ring, level) => {
      const { pixels, variance } = darks[ring];
      // The profile's own slope across the ring's width is no fluctuation either.
      const slope = (signal[ring + 1] - signal[ring - 1]) / 2 || 0;
      const own = ((profiles.aroundRing[ring] - variance) * pixels) / (pixels - 1) - pixelVariance(detector, level);
      return (own - slope ** 2 / 12) / (level ** 2 + Math.max(0, betweenOf(ring, level)));
    }),
  };
}
