// The size of a pixel from a standard's whole profile. Where a convergent probe merges the rings, or the detector clips
// the first, the profile's peaks are not the rings' radii, but a model of all the rings together still fits it.
import { LeastSquares } from "../../../core/linear-algebra.ts";
import { clamp, dot, median, sum } from "../../../core/maths.ts";
import type { RingFit } from "../../../instrument/beam/rings.ts";
import { POWERS, PROBED_POWER, type ProfilePoint, ringShape, varianceOf, WIDTH_PER_PROBE } from "../fit-peaks.ts";
import { FIRST_RINGS, type Match, objectionTo } from "./by-standard.ts";
import { type CalibratingRing, carbonHalos, FAINT, highestOf, LOOSEST, scaleOf } from "./calibrate.ts";
import type { StandardRings } from "./standards.ts";

/** The logarithms of the first ring's radius, of a ring's own width, of its shape's power, and of the probe's radius. */
type Guess = readonly number[];

interface Model {
  readonly guess: Guess;
  /** Of each point: the level of each ring, and then the background's terms. */
  readonly terms: number[][];
  readonly heights: number[];
  readonly misses: number[];
  readonly misfit: number;
}

/** The glow is a sum of these powers of the radius. */
const GLOW_POWERS = [-4, -3, -2, -1, 0, 1];
/** Of the first ring's radius. Further in, the direct beam's tail outweighs the rings. */
const INNERMOST = 0.65;
const MOST_POINTS = 240;
/** To each side of the highest peak, how many places are tried for the ring that makes it. */
const PLACES = 6;
const HALVINGS = 7;
/** Of what the background leaves. Another material's rings leave more than this, and noise is allowed for apart. */
const MOST_UNEXPLAINED = 0.003;
/** Of the roughly measured widths of the profile's peaks. */
const WIDEST = 1.5;
/** Of the highest peak, how far noise and tails may put the rings above the profile itself. */
const OVERSHOOT = 0.25;
/** A strong ring has more than this share of the highest. */
const ABSENT = 0.06;

/** The stretch that a standard's rings cover. Each point's `pixels` becomes its weight, as noise grows with the level. */
function stretchOf(profile: readonly ProfilePoint[], fromPx: number, toPx: number): ProfilePoint[] {
  const inside = profile.filter(({ radiusPx }) => radiusPx > fromPx && radiusPx < toPx);
  const least = median(inside.map(({ level }) => Math.abs(level)));
  const groups = Map.groupBy(inside, ({ radiusPx }) => Math.floor((MOST_POINTS * radiusPx) / toPx));
  return [...groups.values()].map((group) => {
    const pixels = sum(group.map((point) => point.pixels));
    const meanOf = (key: "radiusPx" | "level"): number => sum(group.map((point) => point[key] * point.pixels)) / pixels;
    return { radiusPx: meanOf("radiusPx"), level: meanOf("level"), pixels: pixels / Math.max(least, meanOf("level")) };
  });
}

/** The first `positive` terms cannot be negative. A term that is held at 0 has an infinite variance. */
function solve(
  points: readonly ProfilePoint[],
  terms: number[][],
  positive: number,
): { heights: number[]; variances(): number[] } {
  const fit = new LeastSquares(terms[0].length);
  for (const [i, { level, pixels }] of points.entries()) fit.add(terms[i], level, pixels);
  const total = sum(points.map(({ pixels }) => pixels));
  const hold = (term: number, weight: number): void =>
    fit.add(
      terms[0].map((_, i) => Number(i === term)),
      0,
      weight * total,
    );
  // A ring that lies off the profile has no equation of its own.
  for (let term = 0; term < terms[0].length; term++) hold(term, 1e-12);
  const held = new Set<number>();
  for (;;) {
    const heights = fit.solve() ?? terms[0].map(() => 0);
    const lowest = heights.indexOf(Math.min(...heights.slice(0, positive).filter((_, i) => !held.has(i))));
    if (!(heights[lowest] < 0)) return { heights, variances: () => fit.variances() ?? [] };
    held.add(lowest);
    hold(lowest, 1e9);
  }
}

function radiiOf([first]: Guess, spacings: readonly number[]): number[] {
  return spacings.map((spacing) => (Math.exp(first) * spacings[0]) / spacing);
}

function widthOf([, own, , probe]: Guess): number {
  return Math.hypot(Math.exp(own), WIDTH_PER_PROBE * Math.exp(probe));
}

function modelOf(points: readonly ProfilePoint[], spacings: readonly number[], guess: Guess, hasRings = true): Model {
  const [firstPx, widthPx, power, probePx] = guess.map(Math.exp);
  const levelOf = ringShape(Math.max(widthPx, probePx / 8), clamp(power, ...POWERS), probePx);
  const radii = hasRings ? radiiOf(guess, spacings) : [];
  const terms = points.map(({ radiusPx }) => [
    ...radii.map((ringPx) => levelOf(ringPx, radiusPx)),
    ...(hasRings ? carbonHalos(radiusPx / (firstPx * spacings[0])) : []),
    ...GLOW_POWERS.map((own) => (radiusPx / firstPx) ** own),
  ]);
  const { heights } = solve(points, terms, terms[0].length - GLOW_POWERS.length);
  const misses = points.map(({ level, pixels }, i) => Math.sqrt(pixels) * (level - dot(heights, terms[i])));
  return { guess, terms, heights, misses, misfit: dot(misses, misses) };
}

const bestOf = (models: readonly Model[]): Model => models.reduce((a, b) => (b.misfit < a.misfit ? b : a));

function refined(start: Model, steps: readonly number[], modelAt: (guess: Guess) => Model): Model {
  let best = start;
  for (let halvings = 0, rounds = 0; halvings < HALVINGS && rounds < 4 * HALVINGS; rounds++) {
    const before = best;
    for (const [axis, step] of steps.entries()) {
      const { guess } = best;
      best = bestOf([
        best,
        ...[-1, 1].map((sign) => modelAt(guess.with(axis, guess[axis] + (sign * step) / 2 ** halvings))),
      ]);
    }
    if (best.misfit > 0.99 * before.misfit) halvings++;
  }
  return best;
}

/** Each group of rings that merge is one measurement, named by its highest. They come highest first. */
function placeGroups(
  points: readonly ProfilePoint[],
  spacings: readonly number[],
  model: Model,
  widthPx: number,
): CalibratingRing[] {
  const radii = radiiOf(model.guess, spacings);
  const groups: { ring: number; height: number }[][] = [];
  const least = FAINT * Math.max(...model.heights.slice(0, radii.length));
  for (const [ring, radiusPx] of radii.entries()) {
    const height = model.heights[ring];
    if (!(height > least)) continue;
    const last = groups.at(-1);
    if (last && radiusPx - radii[last[0].ring] < widthPx) last.push({ ring, height });
    else groups.push([{ ring, height }]);
  }
  const nudge = 1e-4;
  const moved = modelOf(points, spacings, model.guess.with(0, model.guess[0] + nudge)).terms;
  const terms = model.terms.map((own, i) => [
    ...own,
    ...groups.map((group) => sum(group.map(({ ring, height }) => (height * (moved[i][ring] - own[ring])) / nudge))),
  ]);
  const first = model.heights.length;
  const fit = solve(points, terms, first - GLOW_POWERS.length);
  const variances = fit.variances();
  const variance = varianceOf(model.misses, points.length - terms[0].length);
  return groups
    .map((group, i) => ({
      ...highestOf(group),
      shift: fit.heights[first + i],
      error: Math.sqrt(variance * variances[first + i]),
    }))
    .filter(({ error }) => error < LOOSEST)
    .sort((a, b) => b.height - a.height)
    .map(({ ring, shift, error }) => ({
      spacingAngstrom: spacings[ring],
      radiusPx: radii[ring] * (1 + shift),
      errorPx: radii[ring] * error,
    }));
}

/** The profile leaves out what is clipped. Undefined unless the standard's rings explain it, and two groups of them agree. */
export function scaleByProfile(
  profile: readonly ProfilePoint[],
  found: RingFit,
  standard: StandardRings,
): Match | undefined {
  const { spacings } = standard;
  const highest = highestOf(found.rings);
  const roughPx = Math.min(highest.widthPx, median(found.rings.map(({ widthPx }) => widthPx)));
  const shapes = [
    [0.8 * roughPx, PROBED_POWER, roughPx / 4],
    [roughPx / 3, PROBED_POWER, (0.8 * roughPx) / WIDTH_PER_PROBE],
  ];
  const fits = spacings.slice(0, FIRST_RINGS).flatMap((own) => {
    const firstPx = (highest.radiusPx * own) / spacings[0];
    const toPx = (highest.radiusPx * own) / spacings[spacings.length - 1] + (spacings.length < 8 ? roughPx : 0);
    const points = stretchOf(profile, Math.min(INNERMOST * firstPx, firstPx - roughPx), toPx);
    if (points.length < 3 * (spacings.length + GLOW_POWERS.length)) return [];
    const modelAt = (guess: Guess): Model => modelOf(points, spacings, guess);
    const step = Math.max(highest.widthPx / highest.radiusPx, 0.15) / (1.5 * PLACES);
    const models = shapes.map((shape) => {
      const places = Array.from({ length: 2 * PLACES + 1 }, (_, place) => Math.log(firstPx) + (place - PLACES) * step);
      const start = bestOf(places.map((place) => modelAt([place, ...shape.map(Math.log)])));
      return refined(start, [step / 2, 0.4, 0.3, 0.2], modelAt);
    });
    const model = bestOf(models);
    // Noise differs from each point to the next, and a wrong ring does not.
    const left = dot(model.misses.slice(1), model.misses) / modelOf(points, spacings, model.guess, false).misfit;
    // Rings that are far wider than those seen, on a background under zero, add up to any profile.
    const ringLevels = model.terms.map((terms) => dot(terms.slice(0, spacings.length), model.heights));
    const isSound =
      widthOf(model.guess) < WIDEST * highest.widthPx &&
      points.every(({ level }, i) => ringLevels[i] < level + OVERSHOOT * highest.height);
    return isSound ? [{ points, model, left }] : [];
  });
  const [best] = fits.sort((a, b) => a.left - b.left);
  if (!(best?.left < MOST_UNEXPLAINED)) return undefined;
  const { points, model } = best;
  const rings = placeGroups(points, spacings, model, widthOf(model.guess));
  const sizes = rings.map(({ spacingAngstrom, radiusPx }) => spacingAngstrom * radiusPx);
  if (!(Math.abs(sizes[0] / sizes[1] - 1) < 2 * LOOSEST)) return undefined;
  const scale = scaleOf(rings, Math.exp(model.guess[1]), found);
  const radii = radiiOf(model.guess, spacings);
  const heightOf = (spacing: number): number => {
    const ring = spacings.indexOf(spacing);
    return points.some(({ radiusPx }) => Math.abs(radiusPx - radii[ring]) < 1) ? model.heights[ring] : Number.NaN;
  };
  const least = ABSENT * Math.max(...spacings.map(heightOf).filter(Number.isFinite));
  // Without one of its strong rings, a standard's others can be made to suit another material.
  if (standard.strong.some((spacing) => heightOf(spacing) < least)) return undefined;
  return { scale, objection: objectionTo(standard, scale, heightOf, () => false) };
}
