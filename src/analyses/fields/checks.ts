// What the parts of the scan that have no field say of the descan and of the zero.

import type { Pair, Region } from "../../core/geometry.ts";
import { LeastSquares } from "../../core/linear-algebra.ts";
import { dot, mean } from "../../core/maths.ts";
import { percentile } from "../../core/robust.ts";
import { formatNumber } from "../../core/text.ts";
import type { VectorField } from "../../instrument/dpc/center-of-mass.ts";
import { bareAreaOf, SAME_BRIGHTNESS } from "../../instrument/geometry/bare-area.ts";
import { type Descan, type Sighting, STILL, termsAt } from "../../instrument/geometry/descan.ts";
import { CURVED, PLANE } from "../../instrument/geometry/plateau-search.ts";
import { blockMap, isSeen, lengthOf, MAP_SIDE, noisePx, residualsOf } from "../../instrument/geometry/shift-map.ts";

/** The root mean square of each of a surface's terms over the scan. */
const SIZES = [1 / 12, 1 / 12, 4 / 45, 4 / 45, 1 / 36].map(Math.sqrt);
/** Of the field. A smaller error in the zero does no harm. */
const MOST_OFFSET = 0.1;
/** Of the noise: how far it moves the ends of a range, which lie this share of the map from either extreme. */
const [OFFSET_BY_NOISE, EXTREME] = [0.3, 0.03];
/** Of the scan. A field that only passes through a level spends less of it there. */
const LEAST_RESTING = 0.15;
const SETTLING_ROUNDS = 6;

/** How far from 0 the surface through some sightings may be over the whole scan, term by term. */
function slackOf(sightings: readonly Sighting[], scanShape: Pair, count: number): number[] {
  const squares = [0, 1].map((axis) => {
    const fit = new LeastSquares(count + 1);
    const lines = sightings.map(({ position }) => [...termsAt(position, scanShape).slice(0, count), 1]);
    for (let term = 0; term < count; term++) fit.add([...new Array(term).fill(0), 1], 0, 1e-9);
    for (const [i, line] of lines.entries()) fit.add(line, sightings[i].centre[axis]);
    const [terms, variances] = [fit.solve(), fit.variances()];
    if (!terms || !variances || lines.length <= count + 1) return SIZES.map(() => Number.POSITIVE_INFINITY);
    const misses = lines.map((line, i) => sightings[i].centre[axis] - dot(line, terms));
    const noise = dot(misses, misses) / (lines.length - count - 1);
    return terms.map((term, i) => (scanShape[i % 2] > 1 ? Math.max(term ** 2, noise * variances[i]) : 0));
  });
  return SIZES.slice(0, count).map((size, i) => size * Math.sqrt(squares[0][i] + squares[1][i]));
}

/**
 * An area that looks even may hold a smooth field, so only the reference vouches for a descan. This is the root mean square of what it
 * cannot vouch for. `left` is the reference's part of the scan, less that descan.
 */
export function unprovenPx(descan: Descan, left: VectorField, { rows, cols }: Region, scanShape: Pair): number {
  const sightings = blockMap(left, [rows[1] - rows[0], cols[1] - cols[0]], MAP_SIDE)
    .sightings.filter(isSeen)
    .map(({ position, centre }): Sighting => ({ position: [position[0] + rows[0], position[1] + cols[0]], centre }));
  const ofPlane = slackOf(sightings, scanShape, PLANE);
  const bends = Object.values(descan.bendPx ?? {}).map((bend, i) => SIZES[PLANE + i] * Math.hypot(...bend));
  const ofBends = slackOf(sightings, scanShape, CURVED).slice(PLANE);
  return Math.hypot(...ofPlane, ...bends.map((bend, i) => Math.min(bend, ofBends[i])));
}

const centresOf = (field: VectorField, scanShape: Pair): Pair[] =>
  blockMap(field, scanShape, MAP_SIDE)
    .sightings.filter(isSeen)
    .map(({ centre }) => centre);

/** How far from the zero the disk lies in the scan's own vacuum. Undefined if there is none, or a fringing field fills it. */
function offsetInVacuum(
  shift: VectorField,
  scanShape: Pair,
  totals: Float64Array,
  vacuumTotal: number,
  mostPx: number,
): number | undefined {
  const bare = bareAreaOf(totals);
  if (!(bare && Math.abs(bare.total / vacuumTotal - 1) < SAME_BRIGHTNESS)) return undefined;
  const [row, col] = [shift.row, shift.col].map((part) => part.map((own, at) => (bare.isBare(at) ? own : Number.NaN)));
  const empty = centresOf({ row, col }, scanShape);
  const offset = [0, 1].map((axis) => mean(empty.map((centre) => centre[axis])));
  const spreadPx = lengthOf(empty.map(([down, across]) => [down - offset[0], across - offset[1]]));
  // A fringing field varies by as much as it is strong.
  const offsetPx = Math.hypot(...offset);
  return offsetPx > mostPx && offsetPx < spreadPx ? undefined : offsetPx;
}

/**
 * How far the zero lies from a level at which the field rests, or from the middle of its range, about which domains and vortices are
 * balanced. A beam that drifted would meet either only by chance. A level holds the places within `reachPx` of it.
 */
function offsetOfField(places: readonly Pair[], reachPx: number): number {
  const partsOf = (some: readonly Pair[]): number[][] => [0, 1].map((axis) => some.map((place) => place[axis]));
  const middle = partsOf(places).map((part) => (percentile(part, EXTREME) + percentile(part, 1 - EXTREME)) / 2);
  let level = [0, 0];
  let resting: Pair[] = [];
  for (let round = 0; round < SETTLING_ROUNDS; round++) {
    resting = places.filter(([row, col]) => Math.hypot(row - level[0], col - level[1]) <= reachPx);
    level = partsOf(resting).map(mean);
  }
  const isLevel = resting.length > LEAST_RESTING * places.length;
  return Math.min(Math.hypot(...middle), isLevel ? Math.hypot(...level) : Number.POSITIVE_INFINITY);
}

/** A beam that drifted between a scan and its vacuum scan adds a constant. So something in the scan itself must bear out the zero. */
export function driftDoubts(shift: VectorField, scanShape: Pair, totals: Float64Array, vacuumTotal?: number): string[] {
  const map = blockMap(shift, scanShape, MAP_SIDE);
  const places = centresOf(shift, scanShape);
  const scatterPx = noisePx(residualsOf(map, STILL), map.shape);
  const mostPx = MOST_OFFSET * lengthOf(places) + OFFSET_BY_NOISE * scatterPx;
  const inVacuum = vacuumTotal ? offsetInVacuum(shift, scanShape, totals, vacuumTotal, mostPx) : undefined;
  const offsetPx = inVacuum ?? offsetOfField(places, mostPx + scatterPx);
  if (offsetPx <= mostPx) return [];
  const offset = `${formatNumber(offsetPx, 2)} px`;
  return [
    inVacuum === undefined
      ? `The field neither rests at the vacuum scan's zero nor swings evenly about it, but lies ${offset} to one side. That may be real, or the beam drifted between the two scans. Add --reference with a region that has no field, or check that vacuum scans from before and after agree.`
      : `Where the scan passes through vacuum, the disk lies ${offset} from its place in the vacuum scan. Unless an even field fills that space, the beam drifted between the two. Add --reference with that region.`,
  ];
}
