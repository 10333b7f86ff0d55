// From the picture of one disk to the filters that find its like.
import type { Pair } from "../../core/geometry.ts";
import { addMultiple, clamp, dot, sum } from "../../core/maths.ts";
import { filtered } from "../../core/smoothing.ts";
import { type Outline, roundLength } from "../../instrument/beam/outline.ts";
import type { Readying } from "./frame/pixels.ts";
import { reachOf, type Search } from "./frame/rules.ts";
import { type Summit, summitOf } from "./frame/summit.ts";
import type { Noise } from "./noise.ts";
import type { Spreads } from "./spreads.ts";

/** A square picture of a disk, about 1 high on no background. The outline's centre is not used. */
export interface Template {
  readonly outline: Outline;
  readonly values: Float64Array;
  /** A spot has no rim. Its outline is at half its height. */
  readonly isSpot: boolean;
}

export type Filters = Omit<
  Search,
  keyof Readying | keyof Noise | keyof Spreads | "usable" | "coarseThreshold" | "edgeThreshold"
>;

/** Disks are sought in a copy that is binned until they have about this radius. */
const BINNED_RADIUS_PX = 2.5;
/** Spots are binned until they have at least this one. */
const BINNED_SPOT_PX = 1.2;
/** At so many of its radii, a Gaussian spot has fallen to 3%. */
const SPOT_FOOT = 2.25;
/** A streak may reach so many radii from its top. What reaches further is part of a ring. */
const STREAK_RADII = 4.5;
/** Pixels' gains and a glow's texture make blobs of up to this share of their background, at any dose. */
const LEAST_CONTRAST = 0.06;
/** A spot of this radius leaves a fifth of its height in the next pixel, and an X-ray under half of that. */
const SPIKE = { radiusPx: 0.9, neighbour: 0.1 };
/** A streak is about evenly lit. A disk whose rim does not fit may be lit on one half, whose middle is this far off. */
const MIDDLE_SHADING = { spot: 0.12, disk: 0.42 };
/** A difference across two pixels understates an edge filter's slope by about this factor. */
const SLOPE_LOSS = 1.25;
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

export function blurPxOf(radiusPx: number, isSpot: boolean): number {
  return Math.max(0.75, radiusPx / (isSpot ? 2 : 12));
}

export function templateReach(outline: Outline): number {
  return Math.ceil(longRadiusPx(outline) + 3 * blurPxOf(outline.radiusPx, false) + 1);
}

export function flatTemplate(outline: Outline): Template {
  return { outline, values: squareOf(templateReach(outline), coverOf(outline, 0)), isSpot: false };
}

export function spotTemplate(outline: Outline): Template {
  const reach = Math.ceil((SPOT_FOOT + 0.75) * longRadiusPx(outline) + 2);
  const values = squareOf(
    reach,
    (down, across) => 2 ** -((roundLength(outline, down, across) / outline.radiusPx) ** 2),
  );
  return { outline, values, isSpot: true };
}

function binOf({ outline: { radiusPx }, isSpot }: Template): number {
  return Math.max(1, isSpot ? Math.floor(radiusPx / BINNED_SPOT_PX) : Math.round(radiusPx / BINNED_RADIUS_PX));
}

/** How far beyond the outline the light reaches. */
function skirtPxOf({ outline, isSpot }: Template): number {
  return isSpot ? (SPOT_FOOT - 1) * outline.radiusPx : 0;
}

/** Makes a filter blind to a level and to a slope, by changes in proportion to `where`. */
function blindToPlanes(filter: Float64Array, where: Float64Array): Float64Array {
  const reach = reachOf(filter);
  const planes = [squareOf(reach, () => 1), squareOf(reach, (down) => down), squareOf(reach, (_, across) => across)];
  const changes = planes.map((plane) => plane.map((value, at) => value * Math.abs(where[at])));
  const blind = filter.slice();
  // The three are nearly orthogonal, so taking each out in turn converges quickly.
  for (let round = 0; round < 4; round++) {
    for (const [i, plane] of planes.entries())
      addMultiple(blind, -dot(blind, plane) / dot(changes[i], plane), changes[i]);
  }
  return blind;
}

function normalised(filter: Float64Array): Float64Array {
  const length = Math.sqrt(dot(filter, filter));
  return filter.map((weight) => weight / length);
}

/** With the binned picture that it was made from. */
function coarseFilter(template: Template): { coarse: Float64Array; binned: Float64Array } {
  const { outline, values } = template;
  const bin = binOf(template);
  const marginBins = Math.max(1.3, skirtPxOf(template) / bin + 0.5);
  const reach = Math.floor(longRadiusPx(outline) / bin + marginBins + 0.6);
  const overlaps = Array.from({ length: 2 * bin + 1 }, (_, at) => clamp(bin / 2 + 0.5 - Math.abs(at - bin), 0, 1));
  const sumAt = lookUp(filtered(values, shapeOf(values), overlaps));
  const disk = squareOf(reach, (down, across) => sumAt(down * bin, across * bin));
  const support = squareOf(reach, coverOf({ ...outline, radiusPx: outline.radiusPx / bin }, marginBins));
  const binned = disk.map((value, at) => value * support[at]);
  return { coarse: normalised(blindToPlanes(binned, support)), binned };
}

function shapeOf(square: Float64Array): Pair {
  return [Math.sqrt(square.length), Math.sqrt(square.length)];
}

/** Minus the Laplacian of the blurred template. Correlating with it matches the frame's gradient to the template's. */
function edgeFilter({ outline, values, isSpot }: Template): Float64Array {
  const blurPx = blurPxOf(outline.radiusPx, isSpot);
  const span = Math.ceil(3.5 * blurPx);
  const steps = Array.from({ length: 2 * span + 1 }, (_, at) => at - span);
  const bell = steps.map((step) => Math.exp(-0.5 * (step / blurPx) ** 2));
  const variance = sum(bell.map((weight, at) => weight * steps[at] ** 2)) / sum(bell);
  const bend = bell.map((weight, at) => weight * (variance - steps[at] ** 2));
  const bentAcross = filtered(values, shapeOf(values), bell, bend);
  const edges = filtered(values, shapeOf(values), bend, bell).map((bentDown, at) => bentDown + bentAcross[at]);
  const faint = FAINT_SHARE * edges.reduce((a, b) => Math.max(a, Math.abs(b)), 0);
  // A spot's filter is all one peak and its skirt.
  const least = isSpot ? faint / 10 : faint;
  const clear = edges.map(
    (weight) => Math.sign(weight) * clamp(2 * (Math.abs(weight) - least / 2), 0, Math.abs(weight)),
  );
  return normalised(blindToPlanes(clear, clear));
}

function countsFilter(template: Template, reach: number): Float64Array {
  const marginPx = Math.max(1.5, skirtPxOf(template));
  const inside = squareOf(reach, coverOf(template.outline, marginPx));
  const ring = squareOf(reach, coverOf(template.outline, marginPx + 1.5)).map((cover, at) => cover - inside[at]);
  const share = sum(inside) / sum(ring);
  return inside.map((cover, at) => cover - share * ring[at]);
}

/** The response of a filter that lies some whole pixels beside a picture of its size. */
function responseBeside(filter: Float64Array, picture: Float64Array, down: number, across: number): number {
  const side = 2 * reachOf(filter) + 1;
  let total = 0;
  for (let row = Math.max(0, -down); row < Math.min(side, side - down); row++)
    for (let col = Math.max(0, -across); col < Math.min(side, side - across); col++)
      total += filter[row * side + col] * picture[(row + down) * side + col + across];
  return total;
}

function summitFor(edge: Float64Array, picture: Float64Array): Summit | undefined {
  return summitOf((down, across) => responseBeside(edge, picture, down, across));
}

/** How a value grows as a disk moves by a third of a pixel, which is a usual step, from what it is at whole pixels. */
function gainPerPx(valueAt: (stepPx: number) => number): number {
  const [near, far] = [1, 2].map((step) => (valueAt(step) - valueAt(-step)) / 2);
  return (8 * near - far) / 6 + (far - 2 * near) / 6 / 9;
}

/** Undefined if the template does not match itself in one place, as a disk would. */
export function filtersOf(template: Template): Filters | undefined {
  const { outline, values, isSpot } = template;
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
  const pulled = isSpot ? plain : summitFor(edge, fringed);
  if (!plain || !pulled) return undefined;
  const shade = dot(shadeDown, fringed) / pulled.height - dot(shadeDown, values) / plain.height;
  const slopes = squareOf(reach, (r, c) => (edgeAt(r + 1, c) - edgeAt(r - 1, c)) / 2);
  const { coarse, binned } = coarseFilter(template);
  // The root widens a bright disk whose rim is blurred, and so flattens the top of its score.
  const roots = binned.map((value) => Math.sqrt(Math.max(0, value)));
  const shoulder =
    Math.max(responseBeside(coarse, roots, 0, 1), responseBeside(coarse, roots, 1, 0)) / dot(coarse, roots);
  const bin = binOf(template);
  const responseAt = (filter: Float64Array, down: number): number =>
    responseBeside(filter, values, down, 0) / plain.height;
  const shadePerPx = isSpot ? 0 : gainPerPx((step) => responseAt(shadeDown, -step));
  const slopePerPx = gainPerPx((step) => (responseAt(edge, 1 - step) - responseAt(edge, -1 - step)) / 2);
  const pullPx = pulled.down - plain.down;
  const shadePullPx = isSpot ? 0 : pullPx / (shade - shadePerPx * pullPx);
  // How far each pixel's noise moves the place, through the summit and through the shade.
  const bySummit = (SLOPE_LOSS * (1 + shadePullPx * shadePerPx) * plain.height) / plain.curvature;
  const moves = slopes.map((slope, at) => bySummit * slope + shadePullPx * shadeDown[at]);
  // The roots of a faint spot are half as high, for their level, as the spot itself.
  const unitScore = sum(coarse.map((weight) => Math.max(0, weight))) / 2;
  return {
    bin,
    coarse,
    leastContrast: LEAST_CONTRAST * unitScore,
    mostReach: (STREAK_RADII * longRadiusPx(outline)) / bin + 1,
    hasRim: Number(!isSpot),
    mostShoulder: 1 - LEAST_FALL * (1 - shoulder),
    edge,
    shadeDown,
    shadeAcross,
    counts: countsFilter(template, reach),
    leastCounts: (0.5 * sum(values)) / plain.height,
    mostSteps: Math.ceil(0.6 * radiusPx) + 1,
    scanStep: Math.ceil(blurPxOf(radiusPx, isSpot)),
    leastCurvature: ((isSpot ? 0.4 : 0.2) * plain.curvature) / plain.height,
    mostShade: isSpot ? 10 : 0.8,
    shadePerSlope: shadePerPx / slopePerPx,
    shadePullPx,
    unitErrorPx: Math.sqrt(dot(moves, moves)),
    middleShading: isSpot ? MIDDLE_SHADING.spot : MIDDLE_SHADING.disk,
    leastNeighbour: radiusPx < SPIKE.radiusPx ? 0 : SPIKE.neighbour,
    radiusPx,
  };
}
