// How well disks are really placed. The middles of a pattern's Friedel pairs would all be one point, whatever the strain
// and the lenses, so their scatter shows what uneven light has done to the rims, which no disk's own error can.
import { distance, type Pair } from "../../core/geometry.ts";
import { clamp, median } from "../../core/maths.ts";
import type { Origins } from "./origins.ts";
import type { Peaks } from "./peaks.ts";
import { placesAt } from "./strays/repeats.ts";

export interface Misplacement {
  /** Each error must grow by the factor, and then by the length in quadrature. */
  readonly errorFactor?: number;
  readonly shadingPx?: number;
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
const TRUE_ENOUGH = 1.3;
/** Where a usual pair's middle is so far from the direct beam, many of the disks are off by more. */
const MOST_OFF = { px: 1, radii: 0.1 };

interface Miss {
  /** How far the sum of a pair's places is from the other pairs', and the error of each of its parts. */
  readonly missPx: number;
  readonly errorPx: number;
  readonly fromBeamPx: number;
}

function missesAt(peaks: Peaks, { rows, cols }: Origins, position: number, radiusPx: number): Miss[] {
  const places = placesAt(peaks, position);
  if (places.length > MOST_DISKS) return [];
  const errorsPx = peaks.errorsPx.subarray(peaks.offsets[position]);
  const pairs = places.flatMap(([row, col], one) => {
    const opposite: Pair = [2 * rows[position] - row, 2 * cols[position] - col];
    const other = places.findIndex((place) => distance(place, opposite) < radiusPx);
    if (other <= one) return [];
    const sum: Pair = [row + places[other][0], col + places[other][1]];
    return [{ sum, errorPx: Math.hypot(errorsPx[one], errorsPx[other]) }];
  });
  if (pairs.length < LEAST_PAIRS.each || 2 * pairs.length + 1 < LEAST_PAIRED * places.length) return [];
  const usual: Pair = [median(pairs.map(({ sum }) => sum[0])), median(pairs.map(({ sum }) => sum[1]))];
  // That point is taken from the same pairs, and so lies a little too near them.
  const unbiased = Math.sqrt(pairs.length / (pairs.length - 1.5));
  return pairs.map(({ sum, errorPx }) => ({
    missPx: unbiased * distance(sum, usual),
    errorPx,
    fromBeamPx: distance(sum, [2 * rows[position], 2 * cols[position]]) / 2,
  }));
}

export function misplacementOf(peaks: Peaks, origins: Origins, radiusPx: number): Misplacement {
  const positions = origins.rows.length;
  const count = Math.min(SAMPLED_POSITIONS, positions);
  const misses = Array.from({ length: count }, (_, i) =>
    missesAt(peaks, origins, Math.floor(((i + 0.5) * positions) / count), radiusPx),
  ).flat();
  if (misses.length < LEAST_PAIRS.all) return {};
  misses.sort((a, b) => a.errorPx - b.errorPx);
  const half = Math.max(LEAST_PAIRS.all, misses.length / 2);
  const [sure, faint] = [misses.slice(0, half), misses.slice(-half)].map((some) => ({
    seen: (median(some.map(({ missPx }) => missPx)) / MEDIAN_LENGTH) ** 2,
    stated: median(some.map(({ errorPx }) => errorPx)) ** 2,
  }));
  if ([sure, faint].every(({ seen, stated }) => seen < TRUE_ENOUGH ** 2 * stated)) return {};
  // Shading moves a bright disk as far as a faint one. It also leaves less of a rim, which matters more to the faint.
  const growth = clamp(
    (faint.seen - sure.seen) / (faint.stated - sure.stated) || 1,
    1,
    Math.max(1, faint.seen / faint.stated),
  );
  const shadingPx = Math.sqrt(Math.max(0, sure.seen - growth * sure.stated) / 2);
  const offPx = median(misses.map(({ fromBeamPx }) => fromBeamPx));
  const isFarOff = offPx > Math.max(MOST_OFF.px, MOST_OFF.radii * radiusPx);
  return { errorFactor: Math.sqrt(growth), shadingPx, ...(isFarOff && { offPx }) };
}
