// The edges and crossings of Kikuchi bands pass for faint disks, and no test of one alone tells it from a true one.
// Together they show what they are: they lie off the lattice of the clear disks, and many lie on edges, or are
// mere ripples of the glow without a Friedel partner.
import { forEachIndex } from "../../../core/garbage.ts";
import { distance, type Pair } from "../../../core/geometry.ts";
import { mean, median } from "../../../core/maths.ts";
import { percentile } from "../../../core/robust.ts";
import { type Pattern, valuesAround } from "../../../instrument/beam/pattern.ts";
import type { Search } from "../frame/rules.ts";
import type { Origins } from "../origins.ts";
import { keptOf, type Peaks } from "../peaks.ts";
import { latticeSteps, leadsTo, placesAt } from "./repeats.ts";

/** A clear disk has so many thresholds. At a high dose so has a band's edge, and it must also be in the surer half. */
const CLEAR_THRESHOLDS = 2.2;
/** A streak is never placed surely, so this share of the brightest is clear too. */
const BRIGHT_SHARE = 0.2;
/** With a smaller share of strays, their cause does not matter. */
const LEAST_STRAYS = 0.05;
/** Of the strays, the share on edges. Those of a superlattice or of another crystal are on none. */
const LEAST_ON_EDGES = 0.3;
const BESIDE_RADII = 1.8;
/** Bands change the glow by less than this share of it. Most of the strays are such ripples where bands cross. */
const RIPPLES = { contrast: 0.5, share: 0.6, darkestShare: 0.002 };

/** The faint disks of a pattern that no steps of its lattice lead to, by their numbers. */
function straysAt(peaks: Peaks, { rows, cols }: Origins, search: Search, position: number): Map<number, Pair> {
  const { radiusPx } = search;
  const first = peaks.offsets[position];
  const places = placesAt(peaks, position);
  const errorsPx = peaks.errorsPx.subarray(first, first + places.length);
  const counts = places.map((_, i) => peaks.values[3 * (first + i) + 2]);
  const clearPx = Math.min(search.unitErrorPx / (CLEAR_THRESHOLDS * search.coarseThreshold), median(errorsPx));
  const bright = percentile(counts, 1 - BRIGHT_SHARE);
  const clear = places.filter((_, i) => errorsPx[i] < clearPx || counts[i] >= bright);
  const beam: Pair = [rows[position], cols[position]];
  // Many strays hide the lattice among all the disks, and too few may be clear to show it.
  const steps = [places, clear].flatMap((some) => latticeSteps(some, beam, radiusPx));
  const strays = new Map<number, Pair>(steps.length > 0 ? places.map((place, i) => [first + i, place]) : []);
  steps.push([0, 0]);
  for (let reached = [beam, ...clear]; reached.length > 0; ) {
    const from = reached;
    const next = [...strays].filter(([, place]) => steps.some((step) => leadsTo(from, place, step, radiusPx)));
    for (const [peak] of next) strays.delete(peak);
    reached = next.map(([, place]) => place);
  }
  return strays;
}

/** Whether the pattern steps across a place, along its ring about the beam, by more than the place stands out. The glow does not. */
function isOnEdge(pattern: Pattern, [row, col]: Pair, beam: Pair, radiusPx: number): boolean {
  const levelAt = (down: number, across: number): number =>
    mean(valuesAround(pattern, { row: row + down, col: col + across, radiusPx, u: 0, v: 0 }, radiusPx / 2));
  const share = (BESIDE_RADII * radiusPx + 1) / distance([row, col], beam);
  const [down, across] = [share * (row - beam[0]), share * (col - beam[1])];
  const sides = [levelAt(across, -down), levelAt(-across, down)];
  return Math.abs(sides[0] - sides[1]) > levelAt(0, 0) - mean(sides);
}

/** Whether a place rises little above the glow around it. `dark` is the level without electrons. */
function isRipple(pattern: Pattern, [row, col]: Pair, dark: number, radiusPx: number): boolean {
  const levelAt = (radii: number): number =>
    mean(valuesAround(pattern, { row, col, radiusPx, u: 0, v: 0 }, radii * radiusPx)) - dark;
  return levelAt(0.5) < (1 + RIPPLES.contrast) * levelAt(BESIDE_RADII + 1 / radiusPx);
}

/** `samples` has a few patterns by their positions. The arrays of `peaks` are spoiled. */
export function offBands(
  peaks: Peaks,
  origins: Origins,
  search: Search,
  shape: Pair,
  samples: readonly (readonly [position: number, pattern: Float64Array])[],
): Peaks {
  const isCluttered = samples.some(([position, values]) => {
    const pattern = { values, shape, noiseAt: () => 0 };
    const beam: Pair = [origins.rows[position], origins.cols[position]];
    const strays = [...straysAt(peaks, origins, search, position).values()];
    const count = peaks.offsets[position + 1] - peaks.offsets[position];
    if (strays.length <= Math.max(2, LEAST_STRAYS * count)) return false;
    const { radiusPx } = search;
    const dark = percentile(values, RIPPLES.darkestShare);
    const onEdges = strays.filter((stray) => isOnEdge(pattern, stray, beam, radiusPx));
    const ripples = strays.filter(
      ([row, col]) =>
        isRipple(pattern, [row, col], dark, radiusPx) &&
        !leadsTo(strays, [2 * beam[0] - row, 2 * beam[1] - col], [0, 0], radiusPx),
    );
    return (
      onEdges.length >= Math.max(2, LEAST_ON_EDGES * strays.length) ||
      ripples.length >= Math.max(3, RIPPLES.share * strays.length)
    );
  });
  if (!isCluttered) return peaks;
  const isStray = new Uint8Array(peaks.errorsPx.length);
  forEachIndex(origins.rows.length, (position) => {
    for (const peak of straysAt(peaks, origins, search, position).keys()) isStray[peak] = 1;
  });
  return keptOf(peaks, (_, peak) => !isStray[peak]);
}
