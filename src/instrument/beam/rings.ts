// Powder rings and halos. Being large, they show the centre and the ellipse far better than the direct beam does, and
// they show them behind a beam stop. Only where each ring lies in each sector counts, and not how bright it is there,
// so neither a texture nor a lopsided glow is taken for an ellipse. The sectors' scatter is the noise.

import type { Pair } from "../../core/geometry.ts";
import { choleskyFactor, solveFactored } from "../../core/linear-algebra.ts";
import { clamp, dot, median } from "../../core/maths.ts";
import { type Outline, roundLength } from "./outline.ts";
import { valueAt } from "./pattern.ts";

export interface Ring {
  readonly radiusPx: number;
  /** About its whole width at half height. */
  readonly widthPx: number;
  /** Over its surroundings, in the pattern's units. */
  readonly height: number;
}

export interface RingFit {
  /** Its radius is that of the outline that the fit started from. */
  readonly outline: Outline;
  readonly rings: readonly Ring[];
  readonly centreErrorPx: number;
  /** The standard error of the stretch, whether or not one was found. */
  readonly stretchError: number;
}

/** Pixels that say nothing are NaN, and so is the direct beam out to `innerPx`. */
export interface RingPattern {
  readonly values: Float64Array;
  readonly shape: Pair;
  readonly innerPx: number;
}

interface Polar {
  readonly stepPx: number;
  readonly sectors: Float64Array[];
}

/** Where a ring crosses a sector. */
interface Crossing {
  readonly ring: number;
  readonly sector: number;
  readonly radiusPx: number;
}

const SECTORS = 32;
const MOST_STEPS = 300;
const MOST_RINGS = 8;
const ROUNDS = 6;
/** A quarter of a turn. */
const LEAST_SECTORS = 8;
/** Of the sectors, the share that a ring must light. A single crystal's spots leave more of them dark. */
const LEAST_LIT = 0.75;
/** In standard errors. A thousand places are searched for a ring, and two directions for an ellipse. */
const RING_SIGNIFICANCE = 6;
const ELLIPSE_SIGNIFICANCE = 4;
/** Of the level there. Interpolating between pixels leaves ripples of a few thousandths. */
const LEAST_CONTRAST = 0.01;
/** No projector lens stretches by more, beyond the shape that the disks have. */
const GREATEST_STRETCH = 1.25;
const LEAST_STRETCH = 1.001;
/** A median absolute deviation times this is a normal distribution's standard deviation. */
const MAD_TO_SIGMA = 1.4826;

const angleOf = (sector: number): number => (2 * Math.PI * sector) / SECTORS;

function polarOf({ values, shape, innerPx }: RingPattern, outline: Outline): Polar {
  const reachPx = Math.hypot(
    Math.max(outline.row, shape[0] - outline.row),
    Math.max(outline.col, shape[1] - outline.col),
  );
  const stepPx = Math.max(0.5, reachPx / MOST_STEPS);
  const rays = clamp(Math.round((Math.PI * reachPx) / SECTORS), 2, 24);
  const sectors = Array.from({ length: SECTORS }, (_, sector) => {
    const levels = new Float64Array(Math.ceil(reachPx / stepPx));
    for (let ray = 0; ray < rays; ray++) {
      const angle = angleOf(sector + (ray + 0.5) / rays - 0.5);
      const along = stepPx / roundLength(outline, Math.cos(angle), Math.sin(angle));
      const [down, across] = [along * Math.cos(angle), along * Math.sin(angle)];
      for (let step = 0; step < levels.length; step++)
        levels[step] += valueAt(values, shape, outline.row + step * down, outline.col + step * across) / rays;
    }
    return levels.fill(Number.NaN, 0, Math.ceil(innerPx / stepPx));
  });
  return { stepPx, sectors };
}

/** How far a ring of this width would stand over a straight background, at each step. */
function heightsOf(levels: Float64Array, width: number): Float64Array {
  const reach = Math.floor(1.5 * width);
  const wave = Array.from({ length: 2 * reach + 1 }, (_, tap) => (Math.PI * (tap - reach)) / (reach + 0.5));
  const weights = wave.map((phase) => (Math.cos(phase) + Math.cos(2 * phase)) / (0.4 * wave.length));
  const heights = new Float64Array(levels.length).fill(Number.NaN);
  for (let step = reach; step < levels.length - reach; step++) {
    let height = 0;
    for (let tap = 0; tap < weights.length; tap++) height += weights[tap] * levels[step - reach + tap];
    heights[step] = height;
  }
  return heights;
}

function across(sectors: readonly Float64Array[], step: number): number[] {
  return sectors.map((levels) => levels[step]).filter(Number.isFinite);
}

function spreadOf(values: readonly number[], middle = median(values)): number {
  return MAD_TO_SIGMA * median(values.map((value) => Math.abs(value - middle)));
}

/** The clearest first. */
function ringsOf({ stepPx, sectors }: Polar): Ring[] {
  const steps = sectors[0].length;
  const typical = sectors[0].map((_, step) => {
    const levels = across(sectors, step);
    return levels.length < LEAST_SECTORS ? Number.NaN : median(levels);
  });
  const candidates: (Ring & { clarity: number })[] = [];
  for (let width = Math.max(2, 2 / stepPx); width < steps / 5; width *= 1.5) {
    const rough = heightsOf(typical, width);
    const heights = sectors.map((levels) => heightsOf(levels, width));
    const side = Math.round(width);
    for (let step = 2 * side; step < steps; step++) {
      if (!(rough[step] > rough[step - 1] && rough[step] >= rough[step + 1])) continue;
      // An edge, or the glow's own curve, does not fall away on both sides.
      if (rough[step - side] > 0 || rough[step + side] > 0) continue;
      const seen = across(heights, step);
      const height = median(seen);
      const error = (1.25 * spreadOf(seen, height)) / Math.sqrt(seen.length);
      const lit = seen.filter((own) => own > 0.2 * height).length / seen.length;
      const isClear = height > Math.max(RING_SIGNIFICANCE * error, LEAST_CONTRAST * Math.abs(typical[step]));
      if (seen.length >= LEAST_SECTORS && lit >= LEAST_LIT && isClear)
        // Noise is averaged over the ring's width and its length.
        candidates.push({
          radiusPx: step * stepPx,
          widthPx: width * stepPx,
          height,
          clarity: height / width ** 0.25,
        });
    }
  }
  const rings: Ring[] = [];
  for (const { clarity, ...ring } of candidates.sort((a, b) => b.clarity - a.clarity))
    if (rings.every((other) => Math.abs(other.radiusPx - ring.radiusPx) > 0.7 * Math.max(other.widthPx, ring.widthPx)))
      rings.push(ring);
  return rings;
}

function crossingsOf({ stepPx, sectors }: Polar, rings: readonly Ring[]): Crossing[] {
  return rings.slice(0, MOST_RINGS).flatMap(({ radiusPx, widthPx }, ring) =>
    sectors.flatMap((levels, sector) => {
      const heights = heightsOf(levels, widthPx / stepPx);
      const start = Math.round(radiusPx / stepPx);
      let top = start;
      const uphill = heights[top + 1] > heights[top - 1] ? 1 : -1;
      while (heights[top + uphill] > heights[top]) top += uphill;
      const [before, height, after] = [heights[top - 1], heights[top], heights[top + 1]];
      const step = top + (after - before) / (2 * (2 * height - before - after));
      return height > 0 && Math.abs(step - top) <= 0.5 ? [{ ring, sector, radiusPx: step * stepPx }] : [];
    }),
  );
}

/** A crossing's distance from its ring, and how that follows the centre's row and column, u and v. */
interface Equation {
  readonly sector: number;
  readonly slopes: number[];
  readonly missPx: number;
  readonly weight: number;
}

interface Solution {
  readonly change: number[];
  readonly errors: number[];
}

function solve(equations: readonly Equation[], unknowns: number): Solution | undefined {
  const axes = Array.from({ length: unknowns }, (_, axis) => axis);
  const total = (term: (equation: Equation) => number): number =>
    equations.reduce((sum, equation) => sum + equation.weight * term(equation), 0);
  const factor = choleskyFactor(axes.map((a) => axes.map((b) => total(({ slopes }) => slopes[a] * slopes[b]))));
  if (!factor || equations.length < unknowns + 4) return undefined;
  const right = axes.map((axis) => total(({ slopes, missPx }) => slopes[axis] * missPx));
  const change = solveFactored(factor, right);
  const variance = misfitOf(equations, change) / (equations.length - unknowns - 1);
  const unit = (axis: number): number[] => axes.map((other) => Number(other === axis));
  return { change, errors: axes.map((axis) => Math.sqrt(variance * solveFactored(factor, unit(axis))[axis])) };
}

function misfitOf(equations: readonly Equation[], change: readonly number[]): number {
  return equations.reduce((sum, { slopes, missPx, weight }) => sum + weight * (missPx - dot(change, slopes)) ** 2, 0);
}

/** Each ring weighs by its own scatter about `change`, and loses the crossings that a spot has pulled away. */
function equationsOf(crossings: readonly Crossing[], outline: Outline, change: readonly number[]): Equation[] {
  return [...Map.groupBy(crossings, ({ ring }) => ring).values()].flatMap((own) => {
    const radiusPx = median(own.map((crossing) => crossing.radiusPx));
    const all = own.map(({ sector, radiusPx: missPx }) => {
      const [cos, sin] = [Math.cos(angleOf(sector)), Math.sin(angleOf(sector))];
      const { u, v } = outline;
      const length = roundLength(outline, cos, sin);
      const scale = 1 / (length * Math.sqrt(1 - u * u - v * v));
      const lever = (radiusPx * scale) / length;
      const slopes = [
        scale * ((1 - u) * cos - v * sin),
        scale * ((1 + u) * sin - v * cos),
        (lever * (cos * cos - sin * sin)) / 2,
        lever * cos * sin,
      ];
      return { sector, slopes, missPx, left: missPx - dot(change, slopes) };
    });
    const middle = median(all.map(({ left }) => left));
    // Pixels alone scatter a crossing by a hundredth of one.
    const spread = Math.max(0.01, spreadOf(all.map(({ left }) => left)));
    const kept = all.filter(({ left }) => Math.abs(left - middle) < 3.5 * spread);
    if (kept.length < LEAST_SECTORS) return [];
    // Taking off the means leaves the ring's radius out of the fit.
    const meanOf = (term: (one: (typeof all)[number]) => number): number =>
      kept.reduce((sum, one) => sum + term(one), 0) / kept.length;
    const [meanMiss, meanLeft] = [meanOf(({ missPx }) => missPx), meanOf(({ left }) => left)];
    const meanSlopes = [0, 1, 2, 3].map((axis) => meanOf(({ slopes }) => slopes[axis]));
    const weight =
      1 /
      Math.max(
        1e-4,
        meanOf(({ left }) => (left - meanLeft) ** 2),
      );
    return kept.map(({ sector, slopes, missPx }) => ({
      sector,
      slopes: slopes.map((slope, axis) => slope - meanSlopes[axis]),
      missPx: missPx - meanMiss,
      weight,
    }));
  });
}

function stepFrom(
  polar: Polar,
  rings: readonly Ring[],
  outline: Outline,
  unknowns: number,
): (Solution & { outline: Outline; equations: Equation[] }) | undefined {
  const crossings = crossingsOf(polar, rings);
  const first = solve(equationsOf(crossings, outline, []), unknowns);
  const equations = equationsOf(crossings, outline, first?.change ?? []);
  const solution = solve(equations, unknowns);
  if (!solution) return undefined;
  const [down, across, u = 0, v = 0] = solution.change;
  const moved = { ...outline, row: outline.row + down, col: outline.col + across, u: outline.u + u, v: outline.v + v };
  return Math.hypot(moved.u, moved.v) < 0.8 ? { ...solution, equations, outline: moved } : undefined;
}

/** Whether the ellipse of each half of the sectors suits the other half better than a circle does. */
function holdsOnOtherSectors(equations: readonly Equation[], { u, v }: Outline): boolean {
  const fromCircle = equations.map((one) => ({ ...one, missPx: one.missPx + dot([0, 0, u, v], one.slopes) }));
  const halves = [0, 1].map((half) => fromCircle.filter(({ sector }) => sector % 2 === half));
  return halves.every((half, index) => {
    const [round, oval] = [2, 4].map((unknowns) => solve(half, unknowns));
    return round && oval && misfitOf(halves[1 - index], oval.change) < misfitOf(halves[1 - index], round.change);
  });
}

/** Starts from a rough centre, and keeps its shape unless `withEllipse`. Undefined if the pattern has no rings. */
export function fitRings(pattern: RingPattern, start: Outline, withEllipse: boolean): RingFit | undefined {
  let outline = start;
  for (let round = 1; ; round++) {
    const polar = polarOf(pattern, outline);
    const rings = ringsOf(polar);
    const step = stepFrom(polar, rings, outline, withEllipse ? 4 : 2);
    if (!step) return undefined;
    const { change, errors, equations } = step;
    const isSettled = change.every((part, axis) => Math.abs(part) < errors[axis] + (axis < 2 ? 0.02 : 5e-4));
    if (round < ROUNDS && !isSettled) {
      outline = step.outline;
      continue;
    }
    const stretchError = withEllipse ? Math.hypot(errors[2], errors[3]) / Math.SQRT2 : 0;
    const fit = { outline: step.outline, rings, centreErrorPx: Math.hypot(errors[0], errors[1]), stretchError };
    if (!withEllipse) return fit;
    const { u, v } = step.outline;
    const isMeasured =
      Math.hypot(u, v) > Math.max(LEAST_STRETCH - 1, ELLIPSE_SIGNIFICANCE * stretchError) &&
      Math.hypot(u - start.u, v - start.v) < GREATEST_STRETCH - 1 &&
      holdsOnOtherSectors(equations, outline);
    const circle = isMeasured ? undefined : fitRings(pattern, { ...step.outline, u: 0, v: 0 }, false);
    return isMeasured ? fit : circle && { ...circle, stretchError };
  }
}

/** The centre of the same rings in part of the scan. */
export function followRings(pattern: RingPattern, { outline: start, rings }: RingFit): Pair | undefined {
  let outline = start;
  for (let round = 0; round < ROUNDS; round++) {
    // Wider at first, to catch rings that have moved far.
    const wide = rings.map((ring) => ({
      ...ring,
      widthPx: Math.max(ring.widthPx, round === 0 ? ring.radiusPx / 5 : 0),
    }));
    const step = stepFrom(polarOf(pattern, outline), wide, outline, 2);
    if (!step) return undefined;
    outline = step.outline;
    if (round > 0 && Math.hypot(...step.change) < 0.1 + Math.hypot(...step.errors)) return [outline.row, outline.col];
  }
  return undefined;
}
