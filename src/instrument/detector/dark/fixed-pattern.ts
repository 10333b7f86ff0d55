// Each pixel's own dark level, which shows as roughness in the dim parts of the mean pattern.
import { percentile, spreadOf } from "../../../core/robust.ts";
import type { SoundSample } from "../sound-sample.ts";

/** Of the stripes, this share cannot be told from the pattern. Of random offsets, it is their mean over nine lines. */
const STRIPE_ERROR = 0.2;
const OFFSET_ERROR = 1 / 3;
/** The least side of a tile, by which its mean is smoother than its pixels. */
const TILE_PX = 4;
/** Of its signal: how much the pattern itself may differ from one pixel to the next. */
const OWN_ROUGHNESS = 0.2;
const LEAST_FRAMES = 16;

/** The standard deviation of a dim pixel about its neighbours. */
export function roughnessOf(level: Float64Array, cols: number): number {
  const dim = percentile(level, 0.25);
  const twists = level.map((own, pixel) =>
    level[pixel + 3] <= dim ? (own - level[pixel + 1] - level[pixel + cols] + level[pixel + cols + 1]) / 2 : Number.NaN,
  );
  return spreadOf(twists).deviation;
}

/** How much a tile's dark level differs from the next one's. `level` is the mean pattern without the stripes. */
export function darkErrorOf(
  { shape: [, cols], hasLineOffsets }: SoundSample,
  level: Float64Array,
  stripes: Float64Array | undefined,
): number {
  const share = hasLineOffsets ? OFFSET_ERROR : STRIPE_ERROR;
  return Math.hypot(roughnessOf(level, cols) / TILE_PX, stripes ? share * spreadOf(stripes).deviation : 0);
}

/** The variance of the pixels' own dark levels. It is 0 if chance explains their roughness. */
export function fixedVarianceOf({ shape: [, cols], variance, frames }: SoundSample, level: Float64Array): number {
  const byChance = percentile(variance, 0.25) / frames.length;
  const fixed = roughnessOf(level, cols) ** 2 - byChance;
  return frames.length >= LEAST_FRAMES && fixed > 2 * byChance ? fixed : 0;
}

/** What each pixel adds to the pedestal. It is 0 under a bright pattern, which hides it, and undefined if chance explains it. */
export function fixedPatternOf(sample: SoundSample, level: Float64Array, pedestal: number): Float64Array | undefined {
  const {
    shape: [, cols],
    variance,
    frames,
  } = sample;
  const fixed = fixedVarianceOf(sample, level);
  if (fixed === 0) return undefined;
  const offsets = [-cols - 1, -cols, 1 - cols, -1, 1, cols - 1, cols, cols + 1];
  return level.map((own, pixel) => {
    let [around, count] = [0, 0];
    for (const offset of offsets) {
      if (!Number.isFinite(level[pixel + offset])) continue;
      around += level[pixel + offset];
      count++;
    }
    around /= count;
    const other = variance[pixel] / frames.length + (OWN_ROUGHNESS * (Math.max(own, around) - pedestal)) ** 2;
    return ((own - around) * fixed) / (fixed + other) || 0;
  });
}
