// Inelastic and thermal scattering put a steady glow round the disk, which no object can imitate except by filling
// itself with speckle or the scan's grid. So the model has a background: one pattern, at each position's own strength.
import { mean, sum } from "../../../core/maths.ts";
import type { BrightField } from "../../../instrument/bright-field/field.ts";
import { isScintillator } from "../../../instrument/bright-field/rim.ts";
import { findHaze } from "./haze.ts";
import type { PixelFacts } from "./response.ts";

export interface Background {
  /** For each pixel: a first guess in electrons, and the inverse of the loss's curvature. */
  readonly pattern: Float64Array;
  readonly rates: Float64Array;
  /** For each position, how strong it is. */
  readonly glows: Float64Array;
  /** Of all the electrons. Present if it is the disk again, blurred. */
  readonly hazeShare?: number;
}

/** Coherent scattering is speckled: from one position to the next it varies by at least this share of its mean. */
const LEAST_CONTRAST = 0.3;
/** A background that is less than this share of the dark field is left to the object. */
const LEAST_SHARE = 0.15;
/** Nearer to the disk than this, the mean pattern does not tell a background from the probe, and it starts level. */
const RIM_PX = 1;
/** Noise that was measured a little too low would pass for speckle, and a missed background does more harm than a false one. */
const NOISE_MARGIN = 1.2;

/** For each pixel, by its ring: at most how much the frames vary, beyond their noise and their overall strength. */
function contrastsOf(
  frames: Float64Array,
  glows: ArrayLike<number>,
  { gains, means, sharpMeans, distances, noise }: PixelFacts,
): Float64Array {
  const { unsharedNoise, readVariance } = noise;
  const rings: { squares: number; excess: number; noise: number }[] = [];
  for (let pixel = 0; pixel < gains.length; pixel++) {
    if (distances[pixel] < RIM_PX || gains[pixel] === 0) continue;
    rings[Math.floor(distances[pixel])] ??= { squares: 0, excess: 0, noise: 0 };
    const ring = rings[Math.floor(distances[pixel])];
    for (let frame = 0; frame < glows.length; frame++) {
      const electrons = frames[frame * gains.length + pixel] * gains[pixel];
      const expected = means[pixel] + (glows[frame] - 1) * sharpMeans[pixel];
      const variance = (noise.error > 0 ? NOISE_MARGIN : 1) * (unsharedNoise * electrons + readVariance);
      ring.excess += ((electrons - expected) ** 2 - variance || 0) / glows.length;
    }
    ring.squares += unsharedNoise * sharpMeans[pixel] ** 2;
    ring.noise += (2 * (unsharedNoise * means[pixel] + readVariance) ** 2) / glows.length;
  }
  return means.map((_, pixel) => {
    const ring = distances[pixel] < RIM_PX ? undefined : rings[Math.floor(distances[pixel])];
    return ring?.squares ? Math.sqrt((Math.max(0, ring.excess) + 2 * Math.sqrt(ring.noise)) / ring.squares) : 1;
  });
}

/** From the frames at a few positions. Undefined if there is none to speak of. */
export function findBackground(
  field: BrightField,
  frames: Float64Array,
  positions: Int32Array,
  pixels: PixelFacts,
  diskVariance: number,
): Background | undefined {
  const [near, far] = field.darkFields;
  const darkField = near.map((counts, position) => Math.max(0, counts + far[position]) || 0);
  const usual = mean(darkField);
  if (!(usual > 0) || positions.length === 0) return undefined;
  const glows = darkField.map((counts) => counts / usual);
  const rates = pixels.means.map((mean) => 2 * (mean + pixels.noise.readFloor));
  const haze = findHaze(pixels, diskVariance);
  if (haze) return { pattern: haze, rates, glows: glows.fill(1), hazeShare: sum(haze) / sum(pixels.sharpMeans) };
  const contrasts = contrastsOf(
    frames,
    Array.from(positions, (position) => glows[position]),
    pixels,
  );
  const darkMeans = pixels.sharpMeans.map((mean, pixel) => (pixels.distances[pixel] < RIM_PX ? 0 : mean));
  const steadyPart = (ofSpeckle: number): Float64Array =>
    darkMeans.map((mean, pixel) => mean * Math.max(0, 1 - contrasts[pixel] / ofSpeckle));
  const isHazy = sum(steadyPart(LEAST_CONTRAST)) > LEAST_SHARE * sum(darkMeans);
  // A scintillator's glow is never quite as modelled, and its read noise hides the haze. What is left of both is steady.
  if (!isHazy && !isScintillator(field.detector)) return undefined;
  // Where there is one, it is better guessed too high, as the object would not give up its speckle again.
  const outside = steadyPart(1);
  const { distances, gains } = pixels;
  const atRim = mean(outside.filter((_, pixel) => Math.floor(distances[pixel]) === RIM_PX && gains[pixel] > 0)) || 0;
  const pattern = outside.map((steady, pixel) =>
    distances[pixel] < RIM_PX ? Math.min(atRim, pixels.means[pixel] / 2) : steady,
  );
  return {
    pattern,
    rates,
    glows: isHazy ? glows : glows.fill(1),
  };
}
