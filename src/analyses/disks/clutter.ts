// The edges and crossings of Kikuchi bands pass for faint disks, and no test of one alone tells it from a true one.
// Together they show what they are: they lie off the lattice of the clear disks, and many lie on ridges.
import { forEachIndex } from "../../core/garbage.ts";
import type { Pair } from "../../core/geometry.ts";
import { Blobs } from "./blobs.ts";
import type { Origins } from "./origins.ts";
import { keptOf, type Peaks } from "./peaks.ts";
import { madeReady } from "./pixels.ts";
import { apartPx, latticeSteps, leadsTo, nearestFirst, placesAt } from "./repeats.ts";
import type { Search } from "./rules.ts";

/** No band's edge gives a disk of so many thresholds. */
const CLEAR_THRESHOLDS = 2.2;
/** With a smaller share of strays, their cause does not matter. */
const LEAST_STRAYS = 0.05;
/** Of the strays, the share on ridges. Those of a superlattice or of another crystal are on none. */
const LEAST_ON_RIDGES = 0.15;

/** The faint disks of a pattern that no steps of its lattice lead to, by their numbers. */
function straysAt(peaks: Peaks, { rows, cols }: Origins, search: Search, position: number): Map<number, Pair> {
  const clearPx = search.unitErrorPx / (CLEAR_THRESHOLDS * search.coarseThreshold);
  const beam: Pair = [rows[position], cols[position]];
  const numbers = new Map(placesAt(peaks, position).map((place, i) => [place, peaks.offsets[position] + i]));
  const isClear = (place: Pair): boolean => peaks.errorsPx[numbers.get(place) as number] < clearPx;
  const { clear = [], faint = [] } = Object.groupBy(numbers.keys(), (place) => (isClear(place) ? "clear" : "faint"));
  const strays = new Map<number, Pair>();
  if (faint.length === 0) return strays;
  // Uneven light makes a clear disk's place as unsure as a faint one's.
  const steps = latticeSteps([...numbers.keys()], beam, search.radiusPx).concat(
    latticeSteps(clear, beam, search.radiusPx),
  );
  if (steps.length === 0) return strays;
  const known = [beam, ...clear];
  for (const place of nearestFirst(faint, beam)) {
    if ([[0, 0] as Pair, ...steps].some((step) => leadsTo(known, place, step, search.radiusPx))) known.push(place);
    else strays.set(numbers.get(place) as number, place);
  }
  return strays;
}

function countOnRidges(strays: readonly Pair[], pattern: Float64Array, search: Search, shape: Pair): number {
  const { bin, radiusPx } = search;
  const blobs = new Blobs(search, shape).score(madeReady(pattern, search));
  const ridges = blobs
    .tops(search)
    .filter((top) => !blobs.middleOf(top))
    .map(({ row, col }): Pair => [(row + 0.5) * bin - 0.5, (col + 0.5) * bin - 0.5]);
  return strays.filter((stray) => ridges.some((top) => apartPx(top, stray) < radiusPx)).length;
}

/** `samples` has a few patterns by their positions. The arrays of `peaks` are spoiled. */
export function offBands(
  peaks: Peaks,
  origins: Origins,
  search: Search,
  shape: Pair,
  samples: readonly (readonly [position: number, pattern: Float64Array])[],
): Peaks {
  const isCluttered = samples.some(([position, pattern]) => {
    const strays = [...straysAt(peaks, origins, search, position).values()];
    const count = peaks.offsets[position + 1] - peaks.offsets[position];
    return (
      strays.length > Math.max(2, LEAST_STRAYS * count) &&
      countOnRidges(strays, pattern, search, shape) > Math.max(1, LEAST_ON_RIDGES * strays.length)
    );
  });
  if (!isCluttered) return peaks;
  const isStray = new Uint8Array(peaks.errorsPx.length);
  forEachIndex(origins.rows.length, (position) => {
    for (const peak of straysAt(peaks, origins, search, position).keys()) isStray[peak] = 1;
  });
  return keptOf(peaks, (_, peak) => !isStray[peak]);
}
