// Rings in a profile, as peaks of one shape on a smooth background. Fitting neighbours together keeps a shoulder from
// pulling a peak, and the misfit gives each radius its error.
import type { Pair } from "../../core/geometry.ts";
import { invertPositive, LeastSquares } from "../../core/linear-algebra.ts";
import { clamp, dot, sum } from "../../core/maths.ts";
import { type Outline, roundLength } from "../../instrument/beam/outline.ts";

/** Pixels at nearly one radius. */
export interface ProfilePoint {
  readonly radiusPx: number;
  readonly level: number;
  readonly pixels: number;
  /** One more term of the background, if every point has it. */
  readonly film?: number;
  /** Whether a convergent probe spreads each reflection into a disk, if every point says so. */
  readonly hasProbe?: boolean;
}

export interface Peak {
  readonly radiusPx: number;
  readonly errorPx: number;
  readonly height: number;
}

export interface PeakFit {
  readonly peaks: readonly Peak[];
  /** The whole width at half height. */
  readonly widthPx: number;
  /** The part of it that merges neighbours. A probe's disk has a rim, and so merges them less than its width would. */
  readonly mergingPx: number;
  readonly misfit: number;
  /** What chance adds to the misfit for each unknown that is left out. */
  readonly variance: number;
  /** The height of the points' `film`, or else 0. */
  readonly film: number;
}

const POINTS_PER_PIXEL = 4;
const BACKGROUND_TERMS = 3;
/**
 * A beam that is swept round a circle has its level weighted by the radius to the power -1/2, and a ring that is widened
 * by a spread of spacings does not. Either is possible, so the fit takes the middle and `leanOf` is how far off it may be.
 */
export const LEAN = 0.25;
export const FWHM_PER_SIGMA = 2.355;
const MOST_ROUNDS = 30;
/** Of the exponent in a peak's shape: from the cusp of fine grains, past a Gaussian's 2, to the flat top of a wide beam. */
export const POWERS: Pair = [1, 6];
/** A disk that is swept round a ring leaves a half ellipse, which is so many of its radii wide at half height. */
export const WIDTH_PER_PROBE = Math.sqrt(3);
/** Under a probe's disk, a ring's own shape hardly shows, and is taken to have this power. */
export const PROBED_POWER = 1.6;
const SHAPE_STEPS = 96;
const CHORDS = 32;

/** As a share of the radius. It has one sign for all the rings, so it does not average out. */
export function leanOf(radiusPx: number, widthPx: number): number {
  return LEAN * (widthPx / FWHM_PER_SIGMA / radiusPx) ** 2;
}

/** Gives the function for the level, at one radius, of a ring that lies at another. `widthPx` is without the probe's part. */
export function ringShape(widthPx: number, power: number, probePx = 0): (ringPx: number, radiusPx: number) => number {
  const bare = (offPx: number): number => 2 ** -(Math.abs((2 * offPx) / widthPx) ** power);
  if (probePx === 0) return (ringPx, radiusPx) => (ringPx / radiusPx) ** LEAN * bare(radiusPx - ringPx);
  const stepPx = (probePx + 5 * widthPx) / SHAPE_STEPS;
  const table = new Float64Array(SHAPE_STEPS + 1);
  for (let chord = 0.5; chord < CHORDS; chord++) {
    const [place, weight] = [Math.cos((Math.PI * chord) / CHORDS), Math.sin((Math.PI * chord) / CHORDS) ** 2];
    for (let step = 0; step < SHAPE_STEPS; step++) table[step] += weight * bare(step * stepPx - probePx * place);
  }
  return (ringPx, radiusPx) => {
    const at = Math.abs(radiusPx - ringPx) / stepPx;
    const step = Math.floor(at);
    const level = step < SHAPE_STEPS ? table[step] + (at - step) * (table[step + 1] - table[step]) : 0;
    return (Math.sqrt(ringPx / radiusPx) * level) / table[0];
  };
}

/** What chance adds to the misfit for each unknown. A shape that is not quite right leaves runs of misses, which count as fewer. */
export function varianceOf(misses: readonly number[], freedom: number): number {
  const misfit = dot(misses, misses);
  const likeness = clamp(dot(misses.slice(1), misses) / misfit || 0, 0, 0.9);
  return ((misfit / freedom) * (1 + likeness)) / (1 - likeness);
}

export function fineProfile(pattern: Float64Array, cols: number, masked: Uint8Array, centre: Outline): ProfilePoint[] {
  const sums: { radiusPx: number; level: number; pixels: number }[] = [];
  for (let pixel = 0; pixel < pattern.length; pixel++) {
    if (masked[pixel] || !Number.isFinite(pattern[pixel])) continue;
    const radiusPx = roundLength(centre, Math.floor(pixel / cols) - centre.row, (pixel % cols) - centre.col);
    const at = Math.round(POINTS_PER_PIXEL * radiusPx);
    sums[at] ??= { radiusPx: 0, level: 0, pixels: 0 };
    sums[at].radiusPx += radiusPx;
    sums[at].level += pattern[pixel];
    sums[at].pixels++;
  }
  return sums.flatMap(({ radiusPx, level, pixels }) => ({
    radiusPx: radiusPx / pixels,
    level: level / pixels,
    pixels,
  }));
}

/** The heights that suit these peaks best, and the misses that they leave. `shape` is the logarithms of the width, and of the power or the probe's radius. */
function project(
  points: readonly ProfilePoint[],
  radii: readonly number[],
  shape: readonly number[],
): { heights: number[]; misses: number[] } | undefined {
  const [widthPx, other] = shape.map(Math.exp);
  const [first, last] = [points[0].radiusPx, points[points.length - 1].radiusPx];
  const levelOf = points[0].hasProbe ? ringShape(widthPx, PROBED_POWER, other) : ringShape(widthPx, other);
  const terms = points.map(({ radiusPx, film }) => [
    ...radii.map((own) => levelOf(own, radiusPx)),
    // The glow falls about as the inverse square.
    (first / radiusPx) ** 2,
    (radiusPx - first) / (last - first),
    1,
    ...(film === undefined ? [] : [film]),
  ]);
  const fit = new LeastSquares(terms[0].length);
  for (const [i, { level, pixels }] of points.entries()) fit.add(terms[i], level, pixels);
  const heights = fit.solve();
  return (
    heights && {
      heights,
      misses: points.map(({ level, pixels }, i) => Math.sqrt(pixels) * (level - dot(heights, terms[i]))),
    }
  );
}

/** Of Gaussian peaks that are held at these radii. */
export function heightsAt(
  points: readonly ProfilePoint[],
  radii: readonly number[],
  widthPx: number,
): number[] | undefined {
  if (points.length <= radii.length + BACKGROUND_TERMS) return undefined;
  return project(points, radii, [Math.log(widthPx), Math.log(2)])?.heights;
}

/** Starts from rough radii and a rough width. With `areTied`, the radii keep their ratios. */
export function fitPeaks(
  points: readonly ProfilePoint[],
  radii: readonly number[],
  widthPx: number,
  areTied: boolean,
): PeakFit | undefined {
  const hasProbe = points[0]?.hasProbe;
  const shape = hasProbe ? [widthPx / 3, widthPx / WIDTH_PER_PROBE] : [widthPx, 2];
  let unknowns = [...shape.map(Math.log), ...(areTied ? [radii[0]] : radii)];
  const freedom = points.length - unknowns.length - radii.length - BACKGROUND_TERMS;
  if (freedom < 4) return undefined;
  const radiiOf = (at: readonly number[]): number[] =>
    areTied ? radii.map((own) => (own * at[2]) / radii[0]) : at.slice(2);
  const tried = (at: readonly number[]): ReturnType<typeof project> => project(points, radiiOf(at), at.slice(0, 2));
  let best = tried(unknowns);
  let variances: number[] = [];
  for (let round = 0, isBetter = true; best && isBetter && round < MOST_ROUNDS; round++) {
    const { misses } = best;
    const slopes = unknowns.map((_, axis) => {
      const nudged = tried(unknowns.with(axis, unknowns[axis] + 1e-4))?.misses ?? misses;
      return misses.map((miss, i) => (miss - nudged[i]) / 1e-4);
    });
    const inverse = invertPositive(slopes.map((one) => slopes.map((other) => dot(one, other))));
    if (!inverse) return undefined;
    // Noise grows with the level, so each point counts with its own miss.
    const pullOf = (row: number[], i: number): number =>
      row.reduce((total, part, axis) => total + part * slopes[axis][i], 0);
    variances = inverse.map(
      (row) => (sum(misses.map((miss, i) => (miss * pullOf(row, i)) ** 2)) / dot(misses, misses)) * misses.length,
    );
    const pulls = slopes.map((slope) => dot(slope, misses));
    isBetter = false;
    for (let share = 1; share > 0.01 && !isBetter; share /= 3) {
      const moved = unknowns.map((value, axis) => value + clamp(share * dot(inverse[axis], pulls), -0.5, 0.5));
      if (!hasProbe) moved[1] = clamp(moved[1], Math.log(POWERS[0]), Math.log(POWERS[1]));
      const next = tried(moved);
      isBetter = next !== undefined && dot(next.misses, next.misses) < 0.9999 * dot(misses, misses);
      if (isBetter) [unknowns, best] = [moved, next];
    }
  }
  if (!best) return undefined;
  const { misses, heights } = best;
  const misfit = dot(misses, misses);
  const variance = varianceOf(misses, freedom);
  const probePx = hasProbe ? Math.exp(unknowns[1]) : 0;
  const peaks = radiiOf(unknowns).map((radiusPx, i) => ({
    radiusPx,
    errorPx: Math.sqrt(variance * variances[areTied ? 2 : 2 + i]),
    height: heights[i],
  }));
  return {
    peaks,
    widthPx: Math.hypot(Math.exp(unknowns[0]), WIDTH_PER_PROBE * probePx),
    mergingPx: Math.hypot(Math.exp(unknowns[0]), probePx),
    misfit,
    variance,
    film: heights[radii.length + BACKGROUND_TERMS] ?? 0,
  };
}
