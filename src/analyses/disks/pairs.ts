// How well disks are really placed. The middles of a pattern's Friedel pairs would all be one point, whatever the strain
// and the lenses, so their scatter shows what uneven light has done to the rims, which no disk's own error can.
import type { Pair } from "../../core/geometry.ts";
import { median } from "../../core/maths.ts";
import type { Origins } from "./origins.ts";
import type { Peaks } from "./peaks.ts";
import { apartPx, placesAt } from "./repeats.ts";

export interface Misplacement {
  /** By which the errors must grow. */
  readonly factor: number;
  /** How far the middle of a usual pair lies from the direct beam, if that is too far for the places to be used. */
  readonly offPx?: number;
}

const SAMPLED_POSITIONS = 32;
const MOST_DISKS = 200;
/** With fewer of its disks paired, a pattern's pairs may be by chance. */
const LEAST_PAIRED = 0.6;
const LEAST_PAIRS = { each: 4, all: 8 };
/** The median length of a step whose two parts each have a standard deviation of 1. */
const MEDIAN_LENGTH = Math.sqrt(2 * Math.LN2);
/** Errors that are right within this factor stay as they are. */
const TRUE_ENOUGH = 1.5;
/** Where a usual pair's middle is so far from the direct beam, many of the disks are off by more. */
const MOST_OFF = { px: 1, radii: 0.1 };

interface Miss {
  /** How far a pair's middle is from the other pairs', in its errors. */
  readonly errors: number;
  readonly fromBeamPx: number;
}

function missesAt(peaks: Peaks, { rows, cols }: Origins, position: number, radiusPx: number): Miss[] {
  const places = placesAt(peaks, position);
  if (places.length > MOST_DISKS) return [];
  const errorsPx = peaks.errorsPx.subarray(peaks.offsets[position]);
  const pairs = places.flatMap(([row, col], one) => {
    const opposite: Pair = [2 * rows[position] - row, 2 * cols[position] - col];
    const other = places.findIndex((place) => apartPx(place, opposite) < radiusPx);
    if (other <= one) return [];
    const sum: Pair = [row + places[other][0], col + places[other][1]];
    return [{ sum, errorPx: Math.hypot(errorsPx[one], errorsPx[other]) }];
  });
  if (pairs.length < LEAST_PAIRS.each || 2 * pairs.length + 1 < LEAST_PAIRED * places.length) return [];
  const usual: Pair = [median(pairs.map(({ sum }) => sum[0])), median(pairs.map(({ sum }) => sum[1]))];
  // That point is taken from the same pairs, and so lies a little too near them.
  const unbiased = Math.sqrt(pairs.length / (pairs.length - 1.5));
  return pairs.map(({ sum, errorPx }) => ({
    errors: (unbiased * apartPx(sum, usual)) / errorPx,
    fromBeamPx: apartPx(sum, [2 * rows[position], 2 * cols[position]]) / 2,
  }));
}

export function misplacementOf(peaks: Peaks, origins: Origins, radiusPx: number): Misplacement {
  const positions = origins.rows.length;
  const count = Math.min(SAMPLED_POSITIONS, positions);
  const misses = Array.from({ length: count }, (_, i) =>
    missesAt(peaks, origins, Math.floor(((i + 0.5) * positions) / count), radiusPx),
  ).flat();
  const factor = median(misses.map(({ errors }) => errors)) / MEDIAN_LENGTH;
  if (misses.length < LEAST_PAIRS.all || !(factor > TRUE_ENOUGH)) return { factor: 1 };
  const offPx = median(misses.map(({ fromBeamPx }) => fromBeamPx));
  return { factor, ...(offPx > Math.max(MOST_OFF.px, MOST_OFF.radii * radiusPx) && { offPx }) };
}
