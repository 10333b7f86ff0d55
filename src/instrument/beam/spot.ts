// Tells an aperture's rim from a soft or clipped spot, and measures such a spot at half its height.
import { clamp } from "../../core/maths.ts";
import type { Outline } from "./outline.ts";
import { type Pattern, radialProfile, valuesAround } from "./pattern.ts";

/** A smaller disk is mostly the pixels' own blur. */
const LEAST_SHARP_PX = 2;
/** In radii, the run over which the steepest slope would lose the whole height. A Gaussian's is 1.4. */
const WIDEST_EDGE = 0.95;
/** Of its height, how far a clipped spot goes on falling well outside its plateau, and a clipped disk does not. */
const SKIRT = 0.08;
const STEP_PX = 0.25;

export function hasSharpEdge(pattern: Pattern, outline: Outline): boolean {
  const { radiusPx } = outline;
  if (radiusPx < LEAST_SHARP_PX) return false;
  const stepPx = Math.max(STEP_PX, radiusPx / 16);
  const profile = radialProfile(pattern, outline, stepPx, (2.5 * radiusPx + 2) / stepPx);
  const rim = Math.round(radiusPx / stepPx);
  const floor = Math.min(...profile.slice(rim));
  const height = Math.max(...profile.slice(0, rim + 1)) - floor;
  const steepest = Math.max(0, ...profile.slice(1).map((level, step) => profile[step] - level)) / stepPx;
  const top = valuesAround(pattern, outline, 0.25 * radiusPx);
  const isClipped = Math.max(...top) - Math.min(...top) < 1e-4 * height;
  const skirt = profile[Math.round((1.4 * radiusPx + 1) / stepPx)] - floor;
  return !(height > WIDEST_EDGE * radiusPx * steepest || (isClipped && skirt > SKIRT * height));
}

/** The spot at a rough outline, over the glow that lies just outside it. Undefined if there is none. */
export function spotAt(pattern: Pattern, rough: Outline): Outline | undefined {
  const { values, shape, noiseAt } = pattern;
  let spot = rough;
  for (let round = 0; round < 6; round++) {
    const profile = radialProfile(pattern, spot, STEP_PX, (2 * spot.radiusPx + 2) / STEP_PX);
    const peak = Math.max(...profile.slice(0, 1 + spot.radiusPx / STEP_PX));
    const floor = Math.min(...profile.slice(profile.indexOf(peak)));
    if (!(peak - floor > noiseAt(floor))) return undefined;
    const half = (peak + floor) / 2;
    const past = profile.findIndex((level, step) => step > profile.indexOf(peak) && level < half);
    const radiusPx = STEP_PX * (past - (half - profile[past]) / (profile[past - 1] - profile[past]));
    const reach = 1.5 * radiusPx + 1;
    let [total, down, across] = [0, 0, 0];
    for (let row = Math.max(0, Math.ceil(spot.row - reach)); row <= Math.min(shape[0] - 1, spot.row + reach); row++) {
      for (let col = Math.max(0, Math.ceil(spot.col - reach)); col <= Math.min(shape[1] - 1, spot.col + reach); col++) {
        // The lowest quarter is left out, where a lopsided glow would pull.
        const weight = clamp((values[row * shape[1] + col] - floor) / (peak - floor) - 0.25, 0, 1);
        total += weight;
        down += weight * row;
        across += weight * col;
      }
    }
    if (!(total > 0 && radiusPx > 0)) return undefined;
    spot = { ...spot, row: down / total, col: across / total, radiusPx };
  }
  return spot;
}
