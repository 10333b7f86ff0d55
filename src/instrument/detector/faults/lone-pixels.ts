// Hot and dead pixels, whose level has nothing to do with their noise. A few would decide a fit of the one to the other.

import { percentile } from "../../../core/robust.ts";
import { roughnessOf } from "../dark/fixed-pattern.ts";
import type { SoundSample } from "../sound-sample.ts";

/** A sound pixel may stand out by this share of its signal, through its gain, and by so many times the dark level's roughness. */
const MOST_GAIN_ERROR = 0.3;
const MOST_ROUGHNESS = 5;

/** The mean pattern `level`, with NaN where a pixel is far above or below all its neighbours. */
export function withoutLonePixels({ shape: [, cols], variance }: SoundSample, level: Float64Array): Float64Array {
  const floor = percentile(level, 0.1);
  const rough = MOST_ROUGHNESS * roughnessOf(level, cols);
  const offsets = [-cols, -1, 1, cols];
  return level.map((own, pixel) => {
    let [least, most] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
    for (const offset of offsets) {
      if (level[pixel + offset] < least) least = level[pixel + offset];
      if (level[pixel + offset] > most) most = level[pixel + offset];
    }
    const slack = Math.max(rough, Math.sqrt(variance[pixel]), MOST_GAIN_ERROR * (most - floor));
    return own > most + slack || own < least - slack ? Number.NaN : own;
  });
}
