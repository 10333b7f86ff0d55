// The size of a pixel, from rings whose spacings are known.
import { median, sum } from "../../../core/maths.ts";
import type { RingFit } from "../../../instrument/beam/rings.ts";
import { leanOf, type ProfilePoint } from "../fit-peaks.ts";

export interface CalibratingRing {
  readonly spacingAngstrom: number;
  readonly radiusPx: number;
  readonly errorPx: number;
}

export interface Scale {
  readonly pixelPerAngstrom: number;
  /** Its standard error, in the same unit. */
  readonly pixelError: number;
  readonly calibratingRings: readonly CalibratingRing[];
}

/** In widths of a ring: how far its fit reaches, and within how much two rings are not told apart. */
export const REACH = 2;
export const RESOLVED = 0.55;
/** In standard errors, how clear another peak must be. One that only mends the shape leaves runs of misses, and is less. */
export const SIGNIFICANT = 4;
/** The same for a peak that is expected there. */
export const NEEDED = 2;
/** Of the highest ring. A fainter one may be an impurity's. */
export const FAINT = 0.025;
/** As a share of the radius. A ring that is placed no better is not seen, and a lens distorts by no more. */
export const LOOSEST = 0.01;
/** Amorphous carbon's halos: their places and standard deviations in 1/Å, and their heights. */
const CARBON_HALOS = [
  [0.48, 0.06, 1],
  [0.85, 0.1, 0.4],
];

export function carbonHalos(perAngstrom: number): number[] {
  return CARBON_HALOS.map(([at, sigma, height]) => height * Math.exp(-0.5 * ((perAngstrom - at) / sigma) ** 2));
}

export const highestOf = <Item extends { height: number }>(items: readonly Item[]): Item =>
  items.reduce((a, b) => (b.height > a.height ? b : a));

export function about(profile: readonly ProfilePoint[], radiusPx: number, reachPx: number): ProfilePoint[] {
  return profile.filter((point) => Math.abs(point.radiusPx - radiusPx) < Math.min(reachPx, 0.6 * radiusPx));
}

/** As a share, how far the scale at the axis lies from the mean one, where a lens makes it drift as the radius squared. */
function distortionOf(
  rings: readonly CalibratingRing[],
  misses: readonly number[],
  weights: readonly number[],
): number {
  if (rings.length < 3) return 0;
  const total = (term: (i: number) => number): number => sum(weights.map((weight, i) => weight * term(i)));
  const meanSquare = total((i) => rings[i].radiusPx ** 2) / sum(weights);
  const levers = rings.map(({ radiusPx }) => radiusPx ** 2 - meanSquare);
  const leverage = total((i) => levers[i] ** 2);
  const slope = total((i) => levers[i] * misses[i]) / leverage;
  const scatter = Math.max(1, total((i) => (misses[i] - slope * levers[i]) ** 2) / (rings.length - 2));
  return slope ** 2 * leverage > SIGNIFICANT ** 2 * scatter ? Math.abs(slope) * meanSquare : 0;
}

/** As a share, how far an ellipse that is left moves the rings. It does not average out where a stop hides part of them, or a texture lights only arcs. */
function ovalityOf({ rings, stretchError, stretchLeft = 0 }: RingFit): number {
  const texture = Math.min(1, median(rings.map(({ unevenness }) => unevenness)));
  return Math.hypot(stretchError / 8, (texture * Math.hypot(stretchError, stretchLeft)) / 4);
}

export function scaleOf(rings: readonly CalibratingRing[], widthPx: number, found: RingFit): Scale {
  const sizes = rings.map(({ spacingAngstrom, radiusPx }) => 1 / (spacingAngstrom * radiusPx));
  const weights = rings.map(({ radiusPx, errorPx }) => (radiusPx / errorPx) ** 2);
  const pixelPerAngstrom = sum(sizes.map((size, i) => size * weights[i])) / sum(weights);
  const misses = sizes.map((size) => size / pixelPerAngstrom - 1);
  const squares = sum(misses.map((miss, i) => weights[i] * miss ** 2));
  const lean = sum(rings.map(({ radiusPx }, i) => weights[i] * leanOf(radiusPx, widthPx))) / sum(weights);
  // Rings that disagree by more than their errors show the true error.
  const share = Math.sqrt(Math.max(1, squares / Math.max(1, rings.length - 1)) / sum(weights));
  return {
    pixelPerAngstrom,
    pixelError: pixelPerAngstrom * Math.hypot(share, lean, ovalityOf(found), distortionOf(rings, misses, weights)),
    calibratingRings: rings,
  };
}
