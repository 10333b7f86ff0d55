// What one pattern's disks say of a lattice, without fitting one: the steps by which they repeat.
import { distance, type Pair } from "../../../core/geometry.ts";
import type { Peaks } from "../peaks.ts";

/** A step of the lattice leads from this share of the disks to others, even in two grains. */
const LEAST_REPEATED = 0.4;
/** Two steps that are closer in direction than this span no lattice. */
const LEAST_SINE = 0.5;
const NEIGHBOURS = 6;
const MOST_JUDGED = 48;
/** Fewer disks can repeat by chance. */
const LEAST_DISKS = 12;
/** A stop hides no more than so many orders about the beam. */
const ORDERS = [-3, -2, -1, 0, 1, 2, 3];
/** A few disks may be of another crystal, or cut from the glow. */
const HUBS = 4;

const missPxFor = (radiusPx: number): number => Math.max(1.5, 0.2 * radiusPx);

const nearestFirst = (places: readonly Pair[], to: Pair): Pair[] =>
  places.toSorted((a, b) => distance(a, to) - distance(b, to));

export function placesAt({ values, offsets }: Peaks, position: number): Pair[] {
  return Array.from({ length: offsets[position + 1] - offsets[position] }, (_, i) => {
    const at = 3 * (offsets[position] + i);
    return [values[at], values[at + 1]];
  });
}

export function richestPosition({ offsets }: Peaks): number {
  let richest = 0;
  for (let position = 1; position < offsets.length - 1; position++)
    if (offsets[position + 1] - offsets[position] > offsets[richest + 1] - offsets[richest]) richest = position;
  return richest;
}

function isAmong(disks: readonly Pair[], row: number, col: number, missPx: number): boolean {
  for (let i = 0; i < disks.length; i++) {
    const down = disks[i][0] - row;
    if (Math.abs(down) < missPx && down * down + (disks[i][1] - col) ** 2 < missPx * missPx) return true;
  }
  return false;
}

/** Whether a step, forward or back, leads from a place to one of some disks. */
export function leadsTo(disks: readonly Pair[], from: Pair, step: Pair, radiusPx: number): boolean {
  const missPx = missPxFor(radiusPx);
  return (
    isAmong(disks, from[0] + step[0], from[1] + step[1], missPx) ||
    isAmong(disks, from[0] - step[0], from[1] - step[1], missPx)
  );
}

/** Those of the steps from `hub` to its neighbours by which the disks repeat. None unless they do in two directions, as those on rings do not. */
export function latticeSteps(disks: readonly Pair[], hub: Pair, radiusPx: number): Pair[] {
  const missPx = missPxFor(radiusPx);
  const inner = nearestFirst(disks, hub)
    .filter((disk) => distance(disk, hub) > radiusPx)
    .slice(0, MOST_JUDGED);
  const isRepeated = ([down, across]: Pair): boolean =>
    inner.filter((disk) => isAmong(inner, disk[0] + down, disk[1] + across, missPx)).length >=
    LEAST_REPEATED * inner.length;
  const steps = inner
    .slice(0, NEIGHBOURS)
    .map(([row, col]): Pair => [row - hub[0], col - hub[1]])
    .filter(isRepeated);
  const spans = (a: Pair, b: Pair): boolean =>
    a[0] * b[1] - a[1] * b[0] > LEAST_SINE * Math.hypot(...a) * Math.hypot(...b);
  return steps.some((a) => steps.some((b) => spans(a, b))) ? steps : [];
}

/** The point of a pattern's lattice that is nearest to a place, and how far off it is in shortest steps. Undefined if it has no lattice. */
export function siteNear(
  disks: readonly Pair[],
  place: Pair,
  radiusPx: number,
): { site: Pair; steps: number } | undefined {
  if (disks.length < LEAST_DISKS) return undefined;
  const found = nearestFirst(disks, place)
    .slice(0, HUBS)
    .flatMap((hub) => {
      const steps = latticeSteps(disks, hub, radiusPx);
      const sites = steps.flatMap((a) =>
        steps.flatMap((b) =>
          ORDERS.flatMap((h) => [0, 1].map((k): Pair => [hub[0] + h * a[0] + k * b[0], hub[1] + h * a[1] + k * b[1]])),
        ),
      );
      const [site] = nearestFirst(sites, place);
      return site ? [{ site, steps: distance(site, place) / Math.hypot(...steps[0]) }] : [];
    });
  return found.sort((a, b) => a.steps - b.steps)[0];
}
