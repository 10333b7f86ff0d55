// How large the reflections are, and whether they have a rim. The direct beam may not tell: it is often clipped or hidden.
import type { Pair } from "../../core/geometry.ts";
import { clamp, median } from "../../core/maths.ts";
import { type Outline, roundLength } from "../../instrument/beam/outline.ts";
import { valueAt } from "../../instrument/beam/pattern.ts";
import { SPOT_RADIUS_PX } from "./filters.ts";

export interface Size {
  /** At half height. */
  readonly radiusPx: number;
  readonly isSpot: boolean;
}

export interface Reflection {
  readonly pattern: Float64Array;
  readonly place: Pair;
}

const RAYS = 12;
const STEPS = 24;
/** From three quarters of its height to one quarter, a Gaussian takes 0.77 of its radius. A blurred disk takes under this. */
const WIDEST_RIM = 0.55;
/** A spot that lies within one pixel reads so wide, between the pixels. */
const LEAST_RADIUS_PX = 0.6;

/**
 * The median of all sides, so that slopes drop out, from 0 at its lowest to 1 at its highest. Neighbours may lie on most
 * sides, so beyond `rimPx` a ray does not rise again.
 */
function profileOf(
  { pattern, place }: Reflection,
  shape: Pair,
  rays: readonly Pair[],
  stepPx: number,
  rimPx: number,
): number[] {
  const ring = new Float64Array(RAYS);
  const profile = Array.from({ length: STEPS }, (_, step) => {
    for (let ray = 0; ray < RAYS; ray++) {
      const row = clamp(place[0] + step * stepPx * rays[ray][0], 0, shape[0] - 1);
      const level = valueAt(pattern, shape, row, clamp(place[1] + step * stepPx * rays[ray][1], 0, shape[1] - 1));
      ring[ray] = step * stepPx > rimPx ? Math.min(ring[ray], level) : level;
    }
    return median(ring.slice());
  });
  const least = Math.min(...profile);
  const height = Math.max(...profile) - least || 1;
  return profile.map((value) => (value - least) / height);
}

/** `guess` may be too large, or a little too small. Undefined if they have no common size. */
export function sizeOf(reflections: readonly Reflection[], shape: Pair, guess: Outline): Size | undefined {
  const stepPx = (1.8 * guess.radiusPx + 2) / STEPS;
  const rays = Array.from({ length: RAYS }, (_, ray): Pair => {
    const [down, across] = [Math.cos((2 * Math.PI * ray) / RAYS), Math.sin((2 * Math.PI * ray) / RAYS)];
    const length = roundLength(guess, down, across);
    return [down / length, across / length];
  });
  const profiles = reflections.map((reflection) => profileOf(reflection, shape, rays, stepPx, guess.radiusPx));
  const usual = Array.from({ length: STEPS }, (_, step) => median(profiles.map((profile) => profile[step])));
  const [low, high] = [Math.min(...usual), Math.max(...usual)];
  // From the outside in, since an aperture may have a pattern inside it.
  const foot = usual.findLastIndex((value) => value < low + 0.1 * (high - low));
  const [outer, half, inner] = [0.25, 0.5, 0.75].map((share) => {
    const level = low + share * (high - low);
    const step = usual.findLastIndex((value, at) => at < foot && value > level);
    return step < 0 ? Number.NaN : stepPx * (step + (usual[step] - level) / (usual[step] - usual[step + 1]));
  });
  if (!(inner >= 0)) return undefined;
  return {
    radiusPx: Math.max(LEAST_RADIUS_PX, half),
    isSpot: half < SPOT_RADIUS_PX || outer - inner > WIDEST_RIM * half,
  };
}
