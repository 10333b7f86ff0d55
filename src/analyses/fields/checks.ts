// What the parts of the scan that have no field say of the descan and of the zero.

import type { Pair, Region } from "../../core/geometry.ts";
import { LeastSquares } from "../../core/linear-algebra.ts";
import { dot, mean } from "../../core/maths.ts";
import { formatNumber } from "../../core/text.ts";
import type { VectorField } from "../../instrument/dpc/center-of-mass.ts";
import { bareAreaOf, SAME_BRIGHTNESS } from "../../instrument/geometry/bare-area.ts";
import { type Descan, type Sighting, termsAt } from "../../instrument/geometry/descan.ts";
import { CURVED, PLANE } from "../../instrument/geometry/plateau-search.ts";
import { blockMap, isSeen, lengthOf, MAP_SIDE } from "../../instrument/geometry/shift-map.ts";

/** The root mean square of each of a surface's terms over the scan. */
const SIZES = [1 / 12, 1 / 12, 4 / 45, 4 / 45, 1 / 36].map(Math.sqrt);
/** Of the field. A smaller error in the zero does no harm. */
const MOST_OFFSET = 0.1;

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

/** Undefined if the scan has no vacuum of its own in which the disk keeps still. Else whether it rests at the zero there, and a doubt if not. */
export function checkDrift(
  shift: VectorField,
  scanShape: Pair,
  totals: Float64Array,
  vacuumTotal: number,
): { doubts: string[] } | undefined {
  const bare = bareAreaOf(totals);
  if (!(bare && Math.abs(bare.total / vacuumTotal - 1) < SAME_BRIGHTNESS)) return undefined;
  const [row, col] = [shift.row, shift.col].map((part) => part.map((own, at) => (bare.isBare(at) ? own : Number.NaN)));
  const centresOf = (field: VectorField): Pair[] =>
    blockMap(field, scanShape, MAP_SIDE)
      .sightings.filter(isSeen)
      .map(({ centre }) => centre);
  const empty = centresOf({ row, col });
  const offset = [0, 1].map((axis) => mean(empty.map((centre) => centre[axis])));
  const offsetPx = Math.hypot(...offset);
  const spreadPx = lengthOf(empty.map(([down, across]) => [down - offset[0], across - offset[1]]));
  const mostPx = MOST_OFFSET * lengthOf(centresOf(shift));
  // A fringing field varies by as much as it is strong.
  if (offsetPx < Math.max(mostPx, spreadPx)) return offsetPx < mostPx ? { doubts: [] } : undefined;
  return {
    doubts: [
      `Where the scan passes through vacuum, the disk lies ${formatNumber(offsetPx, 2)} px from its place in the vacuum scan. Unless an even field fills that space, the beam drifted between the two. Add --reference with that region.`,
    ],
  };
}
