// From the picture of one disk to the filters that find its like.
import { clamp, dot, sum } from "../../core/maths.ts";
import { type Outline, roundLength } from "../../instrument/beam/outline.ts";
import { reachOf, type Search } from "./rules.ts";
import { type Summit, summitOf } from "./summit.ts";

/** A square picture of a disk, about 1 high on no background. The outline's centre is not used. */
export interface Template {
  readonly outline: Outline;
  readonly values: Float64Array;
}

export type Filters = Omit<Search, "gain" | "offset" | "standIns" | "usable" | "coarseThreshold" | "edgeThreshold">;

/** Disks are sought in a copy that is binned until they have about this radius. */
const BINNED_RADIUS_PX = 2.5;
/** Below this, a disk is a spot: it has no inside to be shaded, and no rim to be told from one. */
export const SPOT_RADIUS_PX = 3;
/** What is weaker than this share of the edge filter's peak is the template's noise, or contrast inside it. */
const FAINT_SHARE = 0.1;
/**
 * Dynamical contrast is fringes, which level off toward the rim and so pull less than a ramp would. The pull is
 * measured for a fringe that advances by this many radians from the centre to the rim.
 */
const FRINGE_RADIANS = 1.2;

/** A disk's score must fall away by this share of what a perfect one's does. */
const LEAST_FALL = 0.4;

export function squareOf(reach: number, valueAt: (down: number, across: number) => number): Float64Array {
  const side = 2 * reach + 1;
  const square = new Float64Array(side * side);
  for (let down = -reach, at = 0; down <= reach; down++)
    for (let across = -reach; across <= reach; across++) square[at++] = valueAt(down, across);
  return square;
}

/** The opposite of `squareOf`, with 0 outside. */
function lookUp(square: Float64Array): (down: number, across: number) => number {
  const reach = reachOf(square);
  return (down, across) =>
    Math.abs(down) > reach || Math.abs(across) > reach ? 0 : square[(down + reach) * (2 * reach + 1) + across + reach];
}

/** The share of a pixel that lies within `marginPx` of the outline, or inside it. */
export function coverOf(outline: Outline, marginPx: number): (down: number, across: number) => number {
  return (down, across) => clamp(outline.radiusPx + marginPx + 0.5 - roundLength(outline, down, across), 0, 1);
}

export function longRadiusPx({ radiusPx, u, v }: Outline): number {
  return radiusPx * ((1 + Math.hypot(u, v)) / (1 - Math.hypot(u, v))) ** 0.25;
}

function blurPxOf({ radiusPx }: Outline): number {
  return Math.max(0.75, radiusPx / 12);
}

export function templateReach(outline: Outline): number {
  return Math.ceil(longRadiusPx(outline) + 3 * blurPxOf(outline) + 1);
}

export function flatTemplate(outline: Outline): Template {
  return { outline, values: squareOf(templateReach(outline), coverOf(outline, 0)) };
}

export function binOf({ radiusPx }: Outline): number {
  return Math.max(1, Math.round(radiusPx / BINNED_RADIUS_PX));
}

/** Makes a filter blind to a level and to a slope, by changes in proportion to `where`. */
function blindToPlanes(filter: Float64Array, where: Float64Array): Float64Array {
  const reach = reachOf(filter);
  const planes = [squareOf(reach, () => 1), squareOf(reach, (down) => down), squareOf(reach, (_, across) => across)];
  const changes = planes.map((plane) => plane.map((value, at) => value * Math.abs(where[at])));
  const blind = filter.slice();
  // The three are nearly orthogonal, so taking each out in turn converges quickly.
  for (let round = 0; round < 8; round++) {
    for (const [i, plane] of planes.entries()) {
      const change = changes[i];
      const share = dot(blind, plane) / dot(change, plane);
      for (let at = 0; at < blind.length; at++) blind[at] -= share * change[at];
    }
  }
  return blind;
}

function normalised(filter: Float64Array): Float64Array {
  const length = Math.sqrt(dot(filter, filter));
  return filter.map((weight) => weight / length);
}

function coarseFilter({ outline, values }: Template): Float64Array {
  const bin = binOf(outline);
  const reach = Math.floor(longRadiusPx(outline) / bin + 1.9);
  const valueAt = lookUp(values);
  const overlap = (steps: number): number => clamp(bin / 2 + 0.5 - Math.abs(steps), 0, 1);
  const disk = squareOf(reach, (down, across) =>
    sum(squareOf(bin, (r, c) => overlap(r) * overlap(c) * valueAt(down * bin + r, across * bin + c))),
  );
  const support = squareOf(reach, coverOf({ ...outline, radiusPx: outline.radiusPx / bin }, 1.3));
  return normalised(
    blindToPlanes(
      disk.map((value, at) => value * support[at]),
      support,
    ),
  );
}

/** Filters each row of a square, and transposes it. */
function filteredAndTurned(square: Float64Array, weights: readonly number[]): Float64Array {
  const side = 2 * reachOf(square) + 1;
  const span = weights.length >> 1;
  const turned = new Float64Array(square.length);
  for (let row = 0; row < side; row++)
    for (let col = 0; col < side; col++)
      for (let from = Math.max(0, col - span); from < Math.min(side, col + span + 1); from++)
        turned[col * side + row] += weights[from - col + span] * square[row * side + from];
  return turned;
}

/** Minus the Laplacian of the blurred template. Correlating with it matches the frame's gradient to the template's. */
function edgeFilter({ outline, values }: Template): Float64Array {
  const blurPx = blurPxOf(outline);
  const span = Math.ceil(3.5 * blurPx);
  const steps = Array.from({ length: 2 * span + 1 }, (_, at) => at - span);
  const bell = steps.map((step) => Math.exp(-0.5 * (step / blurPx) ** 2));
  const variance = sum(bell.map((weight, at) => weight * steps[at] ** 2)) / sum(bell);
  const bend = bell.map((weight, at) => weight * (variance - steps[at] ** 2));
  const bentAcross = filteredAndTurned(filteredAndTurned(values, bend), bell);
  const edges = filteredAndTurned(filteredAndTurned(values, bell), bend).map(
    (bentDown, at) => bentDown + bentAcross[at],
  );
  const faint = FAINT_SHARE * edges.reduce((a, b) => Math.max(a, Math.abs(b)), 0);
  // A spot's filter is all one peak and its skirt.
  const least = outline.radiusPx < SPOT_RADIUS_PX ? faint / 10 : faint;
  const clear = edges.map(
    (weight) => Math.sign(weight) * clamp(2 * (Math.abs(weight) - least / 2), 0, Math.abs(weight)),
  );
  return normalised(blindToPlanes(clear, clear));
}

function countsFilter(outline: Outline, reach: number): Float64Array {
  const inside = squareOf(reach, coverOf(outline, 1.5));
  const ring = squareOf(reach, coverOf(outline, 3)).map((cover, at) => cover - inside[at]);
  const share = sum(inside) / sum(ring);
  return inside.map((cover, at) => cover - share * ring[at]);
}

function summitFor(edge: Float64Array, picture: Float64Array): Summit | undefined {
  const valueAt = lookUp(picture);
  const reach = reachOf(edge);
  return summitOf((down, across) =>
    dot(
      edge,
      squareOf(reach, (r, c) => valueAt(r + down, c + across)),
    ),
  );
}

/** Undefined if the template does not match itself in one place, as a disk would. */
export function filtersOf(template: Template): Filters | undefined {
  const { outline, values } = template;
  const { radiusPx } = outline;
  const reach = reachOf(values);
  const edge = edgeFilter(template);
  const edgeAt = lookUp(edge);
  const [shadeDown, shadeAcross] = [0, 1].map((axis) =>
    blindToPlanes(
      squareOf(reach, (...step) => (edgeAt(...step) * step[axis]) / (Math.hypot(...step) || 1)),
      edge,
    ),
  );
  const valueAt = lookUp(values);
  const fringed = squareOf(reach, (r, c) => valueAt(r, c) * (1 + 0.3 * Math.sin((FRINGE_RADIANS * r) / radiusPx)));
  const plain = summitFor(edge, values);
  const pulled = summitFor(edge, fringed);
  if (!plain || !pulled) return undefined;
  const shade = dot(shadeDown, fringed) / pulled.height - dot(shadeDown, values) / plain.height;
  const slopes = squareOf(reach, (r, c) => (edgeAt(r + 1, c) - edgeAt(r - 1, c)) / 2);
  const coarse = coarseFilter(template);
  const coarseAt = lookUp(coarse);
  const shoulder = Math.max(
    ...[0, 1].map((down) =>
      dot(
        coarse,
        squareOf(reachOf(coarse), (r, c) => coarseAt(r + down, c + 1 - down)),
      ),
    ),
  );
  const isSpot = radiusPx < SPOT_RADIUS_PX;
  return {
    bin: binOf(outline),
    coarse,
    mostShoulder: 1 - LEAST_FALL * (1 - shoulder),
    edge,
    shadeDown,
    shadeAcross,
    counts: countsFilter(outline, reach),
    leastCounts: (0.5 * sum(values)) / plain.height,
    mostSteps: Math.ceil(0.6 * radiusPx) + 1,
    leastCurvature: ((isSpot ? 0.4 : 0.2) * plain.curvature) / plain.height,
    mostShade: isSpot ? 10 : 0.8,
    shadePullPx: isSpot ? 0 : (pulled.down - plain.down) / shade,
    unitErrorPx: (1.25 * Math.sqrt(dot(slopes, slopes)) * plain.height) / plain.curvature,
    apartPx: Math.max(2, radiusPx),
  };
}
