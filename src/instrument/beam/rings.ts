// Powder rings and halos. Being large, they show the centre and the ellipse far better than the direct beam does, and
// they show them behind a beam stop. Only where each ring lies in each sector counts, and not how bright it is there,
// so neither a texture nor a lopsided glow is taken for an ellipse. The sectors' scatter is the noise.

import type { Pair } from "../../core/geometry.ts";
import { LeastSquares } from "../../core/linear-algebra.ts";
import { twinned } from "../../core/loops.ts";
import { clamp, dot, mean, median } from "../../core/maths.ts";
import { deviationAboutZero, spreadOf } from "../../core/robust.ts";
import { filtered } from "../../core/smoothing.ts";
import { type Outline, roundLength } from "./outline.ts";
import { valueAt } from "./pattern.ts";

export interface Ring {
  readonly radiusPx: number;
  /** About its whole width at half height. */
  readonly widthPx: number;
  /** Over its surroundings, in the pattern's units. */
  readonly height: number;
  /** The scatter of its height from sector to sector, over that height. */
  readonly unevenness: number;
}

export interface RingFit {
  /** Its radius is that of the outline that the fit started from. */
  readonly outline: Outline;
  readonly rings: readonly Ring[];
  readonly centreErrorPx: number;
  /** The standard error of the stretch, whether or not one was found. */
  readonly stretchError: number;
  /** The stretch that was seen, less 1, if it was too unsure to be taken into `outline`. */
  readonly stretchLeft?: number;
}

/** Pixels that say nothing are NaN, and so is the direct beam out to `innerPx`. */
export interface RingPattern {
  readonly values: Float64Array;
  readonly shape: Pair;
  readonly innerPx: number;
}

interface Polar {
  readonly stepPx: number;
  /** Logarithms, in which a halo stands out of a steep glow, and a spot or a bright arc pulls less. */
  readonly sectors: Float64Array[];
  /** The median over the sectors. */
  readonly typical: Float64Array;
  /** The level, over the lowest, at which the scale turns from straight to logarithmic. */
  readonly knee: number;
}

/** Where a ring crosses a sector. */
interface Crossing {
  readonly ring: number;
  readonly sector: number;
  readonly radiusPx: number;
  /** What its error cannot be less than, however well the crossings agree. */
  readonly leastErrorPx: number;
}

const SECTORS = 32;
const MOST_STEPS = 300;
const MOST_RINGS = 8;
/** From each width of ring that is sought to the next. */
const WIDTH_RATIO = 1.5;
const ROUNDS = 6;
const REWEIGHINGS = 3;
/** Of a ring's width, the windows through which its place is sought. */
const WINDOWS = [1, 0.7, 0.5];
/** Of its width, how far a true ring's places scatter. The peaks of noise, or a lattice's spots, scatter by a half. */
const STEADY = 0.15;
/** A quarter of a turn. */
const LEAST_SECTORS = 8;
/** Of the sectors, the share that a ring must light. A single crystal's spots leave more of them dark. */
const LEAST_LIT = 0.75;
/** In standard errors. A thousand places are searched for a ring, and a real ring's errors have long tails. */
const SIGNIFICANT = 6;
/** Only one ellipse is tried, so less will do. */
const SIGNIFICANT_ELLIPSE = 5;
/** Of the level there, over the lowest. Interpolating between pixels leaves ripples of a few thousandths. */
const LEAST_CONTRAST = 0.01;
/** Of the highest level. Where most of the pattern is blank, its ordinary level says nothing. */
const LOWEST_KNEE = 0.003;
/** No projector lens stretches by more, beyond the shape that the disks have. */
const GREATEST_STRETCH = 1.25;
const LEAST_STRETCH = 1.001;
/** A lens stretches by a few percent, so a greater error than this leaves more than it removes. */
const LOOSEST_STRETCH = 0.012;

const angleOf = (sector: number): number => (2 * Math.PI * sector) / SECTORS;

/** `beamPx` is the direct beam's radius, or 0 if it is hidden. */
export function ringPatternOf(
  pattern: ArrayLike<number>,
  shape: Pair,
  masked: Uint8Array | undefined,
  beamPx: number,
): RingPattern {
  const values = new Float64Array(pattern);
  for (let at = 0; masked && at < values.length; at++) if (masked[at]) values[at] = Number.NaN;
  return { values, shape, innerPx: 1.2 * beamPx + 2 };
}

const addRay = twinned(
  "addRay",
  (
    levels: Float64Array,
    values: Float64Array,
    rows: number,
    cols: number,
    row: number,
    col: number,
    down: number,
    across: number,
    rays: number,
  ): void => {
    const shape: Pair = [rows, cols];
    for (let step = 0; step < levels.length; step++)
      levels[step] += valueAt(values, shape, row + step * down, col + step * across) / rays;
  },
);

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
      addRay(
        levels,
        values,
        ...shape,
        outline.row,
        outline.col,
        along * Math.cos(angle),
        along * Math.sin(angle),
        rays,
      );
    }
    return levels.fill(Number.NaN, 0, Math.ceil(innerPx / stepPx));
  });
  const middles = sectors[0].map((_, step) => {
    const levels = across(sectors, step);
    return levels.length < LEAST_SECTORS ? Number.NaN : median(levels);
  });
  const seen = middles.filter(Number.isFinite);
  const [least, most] = [Math.min(...seen), Math.max(...seen)];
  // Up to the ordinary level the scale stays straight, so that the noise of dark parts is not blown up.
  const knee = Math.max(2 * (median(seen) - least), LOWEST_KNEE * (most - least)) || 1;
  const logOf = (level: number): number => Math.asinh((level - least) / knee);
  return { stepPx, knee, sectors: sectors.map((levels) => levels.map(logOf)), typical: middles.map(logOf) };
}

/** How far a ring of this width would stand over a straight background, at each step of each line. */
function heightsOf(lines: readonly Float64Array[], width: number): Float64Array[] {
  const steps = lines[0].length;
  const image = new Float64Array(lines.length * steps);
  for (const [line, levels] of lines.entries()) image.set(levels, line * steps);
  const reach = Math.floor(1.5 * width);
  const wave = Array.from({ length: 2 * reach + 1 }, (_, tap) => (Math.PI * (tap - reach)) / (reach + 0.5));
  const weights = wave.map((phase) => (Math.cos(phase) + Math.cos(2 * phase)) / (0.4 * wave.length));
  const heights = filtered(image, [lines.length, steps], [1], weights);
  return lines.map((_, line) =>
    heights
      .subarray(line * steps, (line + 1) * steps)
      .fill(Number.NaN, 0, reach)
      .fill(Number.NaN, Math.max(0, steps - reach)),
  );
}

function across(sectors: readonly Float64Array[], step: number): number[] {
  return sectors.map((levels) => levels[step]).filter(Number.isFinite);
}

/** The step of the peak that lies uphill. NaN if there is none. */
function topNear(heights: Float64Array, start: number): number {
  let top = start;
  const uphill = heights[top + 1] > heights[top - 1] ? 1 : -1;
  while (heights[top + uphill] > heights[top]) top += uphill;
  const [before, height, after] = [heights[top - 1], heights[top], heights[top + 1]];
  const shift = (after - before) / (2 * (2 * height - before - after));
  return height > 0 && Math.abs(shift) <= 0.5 ? top + shift : Number.NaN;
}

/** The scatter of a ring's places about a smooth curve, whatever its centre and its ellipse. */
function roughnessOf(tops: readonly number[]): number {
  const bends = tops
    .map((top, sector) => Math.abs(tops[(sector + SECTORS - 1) % SECTORS] - 2 * top + tops[(sector + 1) % SECTORS]))
    .filter(Number.isFinite);
  // The mean of the lesser three quarters is steadier than a median. For normal scatter it is 1.3 deviations.
  const lesser = bends.sort((a, b) => a - b).slice(0, 0.75 * bends.length);
  return bends.length < LEAST_SECTORS ? Number.NaN : mean(lesser) / 1.3;
}

/** The clearest first. */
function ringsOf({ stepPx, sectors, typical, knee }: Polar): Ring[] {
  const steps = sectors[0].length;
  const candidates: (Ring & { clarity: number })[] = [];
  for (let width = Math.max(2, 2 / stepPx); width < steps / 5; width *= WIDTH_RATIO) {
    const [rough, ...heights] = heightsOf([typical, ...sectors], width);
    const side = Math.round(width);
    for (let step = 2 * side; step < steps; step++) {
      if (!(rough[step] > rough[step - 1] && rough[step] >= rough[step + 1])) continue;
      // An edge, or the glow's own curve, does not fall away on both sides.
      const fallsAt = (beside: number): boolean =>
        Number.isNaN(rough[beside])
          ? typical[beside] < typical[step] - 0.3 * rough[step]
          : rough[beside] < -0.1 * rough[step];
      // Close to a stop no wider window has room, so this one must serve for a wider ring.
      const isCramped = Number.isNaN(typical[step - Math.floor(1.5 * WIDTH_RATIO * width)]);
      const fallsWithin = (steps: number): boolean => fallsAt(step - steps) && fallsAt(step + steps);
      if (!(fallsWithin(side) || (isCramped && fallsWithin(Math.round(WIDTH_RATIO * width))))) continue;
      const seen = across(heights, step);
      const height = median(seen);
      // Spots and a texture's arcs only add to a ring, so its dimmer half shows the noise.
      const dimmer = seen.filter((own) => own <= height);
      const error = (1.25 * deviationAboutZero(dimmer.map((own) => height - own))) / Math.sqrt(seen.length);
      const lit = seen.filter((own) => own > 0.2 * height).length / seen.length;
      if (seen.length < LEAST_SECTORS || !(height > LEAST_CONTRAST * Math.tanh(typical[step]))) continue;
      const isEven = lit >= LEAST_LIT && height > SIGNIFICANT * error;
      // A ring of spots or arcs is far from even, but it keeps its radius. Short sectors would share their noise.
      const isSteady = (): boolean =>
        seen.length > SECTORS / 2 &&
        lit > 0.5 &&
        height > 0.4 * SIGNIFICANT * error &&
        angleOf(step) > Math.max(width, 3 / stepPx) &&
        roughnessOf(heights.map((own) => topNear(own, step))) < STEADY * width;
      if (isEven || isSteady())
        // Noise is averaged over the ring's width and its length.
        candidates.push({
          radiusPx: step * stepPx,
          widthPx: width * stepPx,
          height: knee * (Math.sinh(typical[step]) - Math.sinh(typical[step] - height)),
          unevenness: spreadOf(seen).deviation / height,
          clarity: height / width ** 0.25,
        });
    }
  }
  // Two rings side by side also pass for one wide ring.
  const isBlend = (wide: Ring): boolean => {
    const parts = candidates.filter(
      (part) => part.widthPx < wide.widthPx / 2 && Math.abs(part.radiusPx - wide.radiusPx) < wide.widthPx / 2,
    );
    return parts.some((part) => parts.some((other) => other.radiusPx - part.radiusPx > 1.2 * part.widthPx));
  };
  const rings: Ring[] = [];
  for (const { clarity, ...ring } of candidates.filter((ring) => !isBlend(ring)).sort((a, b) => b.clarity - a.clarity))
    if (rings.every((other) => Math.abs(other.radiusPx - ring.radiusPx) > 0.7 * Math.max(other.widthPx, ring.widthPx)))
      rings.push(ring);
  return rings;
}

function crossingsOf({ stepPx, sectors }: Polar, rings: readonly Ring[]): Crossing[] {
  return rings.slice(0, MOST_RINGS).flatMap(({ radiusPx, widthPx, unevenness }, ring) => {
    // A narrower window keeps clear of a crystal's spots beside the ring, and of the detector's edge.
    const { tops, width } = WINDOWS.map((share) => {
      const width = Math.max(share * widthPx, Math.min(2, widthPx)) / stepPx;
      const tops = heightsOf(sectors, width).map((heights) => topNear(heights, Math.round(radiusPx / stepPx)));
      const seen = tops.filter(Number.isFinite).length;
      return { tops, width, cost: (roughnessOf(tops) + 0.02 * width) / Math.sqrt(share) / seen ** 3 };
    }).reduce((a, b) => (b.cost < a.cost || Number.isNaN(a.cost) ? b : a));
    // Whatever makes the height uneven moves the ring too. Pixels alone do, by a hundredth of one.
    const leastErrorPx = 0.01 + 0.2 * width * stepPx * Math.min(0.5, unevenness);
    return tops.flatMap((step, sector) => (step > 0 ? [{ ring, sector, radiusPx: step * stepPx, leastErrorPx }] : []));
  });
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

/** How many neighbouring sectors share one error, as they do under a spot or a distortion of another kind. */
function sharing(equations: readonly Equation[], change: readonly number[]): number {
  const left = equations.map(({ slopes, missPx, weight }) => Math.sqrt(weight) * (missPx - dot(change, slopes)));
  const likeness = clamp(dot(left.slice(1), left) / dot(left, left) || 0, 0, 0.9);
  return (1 + likeness) / (1 - likeness);
}

function solve(equations: readonly Equation[], unknowns: number): Solution | undefined {
  const fit = new LeastSquares(unknowns);
  for (const { slopes, missPx, weight } of equations) fit.add(slopes.slice(0, unknowns), missPx, weight);
  const [change, variances] = [fit.solve(), fit.variances()];
  if (!change || !variances || equations.length < unknowns + 2) return undefined;
  const scatter = (sharing(equations, change) * misfitOf(equations, change)) / (equations.length - unknowns - 1);
  return { change, errors: variances.map((variance) => Math.sqrt(scatter * variance)) };
}

function misfitOf(equations: readonly Equation[], change: readonly number[]): number {
  return equations.reduce((sum, { slopes, missPx, weight }) => sum + weight * (missPx - dot(change, slopes)) ** 2, 0);
}

/** Each ring weighs by its own scatter about `change`, and loses the crossings that a spot has pulled away. */
function equationsOf(crossings: readonly Crossing[], outline: Outline, change: readonly number[]): Equation[] {
  const rings = [...Map.groupBy(crossings, ({ ring }) => ring).values()];
  const most = Math.max(...rings.map((own) => own.length));
  // A few sectors can agree by chance, and would then weigh too much.
  return rings
    .filter((own) => own.length > 0.6 * most)
    .flatMap((own) => {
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
      const spread = Math.max(own[0].leastErrorPx / 2, spreadOf(all.map(({ left }) => left)).deviation);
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
          own[0].leastErrorPx ** 2,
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
  let equations = equationsOf(crossings, outline, []);
  for (let round = 0; round < REWEIGHINGS; round++)
    equations = equationsOf(crossings, outline, solve(equations, unknowns)?.change ?? []);
  const solution = solve(equations, unknowns);
  if (!solution) return undefined;
  const [down, across, u = 0, v = 0] = solution.change;
  const moved = { ...outline, row: outline.row + down, col: outline.col + across, u: outline.u + u, v: outline.v + v };
  return Math.hypot(moved.u, moved.v) < 0.8 ? { ...solution, equations, outline: moved } : undefined;
}

/** Whether an ellipse is beyond chance, and that of each half of the sectors suits the other better than a circle does. */
function showsEllipse(equations: readonly Equation[], { u, v }: Outline): boolean {
  // Over less of a turn, a shift of the centre looks the same.
  if (new Set(equations.map(({ sector }) => sector)).size < SECTORS / 2) return false;
  const all = equations.map((one) => ({ ...one, missPx: one.missPx + dot([0, 0, u, v], one.slopes) }));
  const [even, odd] = [0, 1].map((half) => all.filter(({ sector }) => sector % 2 === half));
  const gainOf = (fitted: readonly Equation[], tested: readonly Equation[]): number => {
    const [round, oval] = [2, 4].map((unknowns) => solve(fitted, unknowns));
    return round && oval ? misfitOf(tested, round.change) / misfitOf(tested, oval.change) - 1 : 0;
  };
  const independent = (all.length - 5) / sharing(all, solve(all, 4)?.change ?? []);
  return gainOf(all, all) * independent > SIGNIFICANT_ELLIPSE ** 2 && gainOf(even, odd) > 0 && gainOf(odd, even) > 0;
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
      stretchError < LOOSEST_STRETCH &&
      Math.hypot(u, v) > LEAST_STRETCH - 1 &&
      Math.hypot(u - start.u, v - start.v) < GREATEST_STRETCH - 1 &&
      showsEllipse(equations, outline);
    const circle = isMeasured ? undefined : fitRings(pattern, { ...step.outline, u: 0, v: 0 }, false);
    if (!circle) return isMeasured ? fit : undefined;
    // On part of a turn, an ellipse that could not be measured still moves the centre.
    const apartPx = Math.hypot(circle.outline.row - step.outline.row, circle.outline.col - step.outline.col);
    const centreErrorPx = Math.max(circle.centreErrorPx, fit.centreErrorPx, apartPx);
    return { ...circle, stretchError, stretchLeft: Math.hypot(u, v), centreErrorPx };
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
