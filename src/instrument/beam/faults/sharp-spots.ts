// Tells a parallel beam's sharp spots from hot pixels. A spot spills into its neighbours, or has partners.
import type { Pair } from "../../../core/geometry.ts";
import { mean } from "../../../core/maths.ts";
import type { Disk } from "../bands.ts";
import type { Pattern } from "../pattern.ts";

/** More spikes than this are a failing detector, and too many to pair up. */
const MOST_CLUSTERS = 600;
const LARGEST_CLUSTER = 16;

/** Spikes that touch, also at a corner. */
function clustersOf(cols: number, spikes: readonly number[]): number[][] {
  const left = new Set(spikes);
  const clusters: number[][] = [];
  for (const seed of spikes) {
    if (!left.delete(seed)) continue;
    const cluster = [seed];
    for (const pixel of cluster) {
      for (const across of [-1, 0, 1].filter((step) => (pixel % cols) + step >= 0 && (pixel % cols) + step < cols))
        for (const down of [-cols, 0, cols])
          if (left.delete(pixel + down + across)) cluster.push(pixel + down + across);
    }
    clusters.push(cluster);
  }
  return clusters;
}

/** Whether the pattern goes on falling past the cluster, on every side that the detector shows. */
function hasSkirt({ values, shape: [rows, cols], noiseAt }: Pattern, cluster: readonly number[]): boolean {
  const peak = cluster.reduce((a, b) => (values[b] > values[a] ? b : a));
  const row = Math.floor(peak / cols);
  const col = peak % cols;
  const sides = [
    { step: -cols, room: row },
    { step: cols, room: rows - 1 - row },
    { step: -1, room: col },
    { step: 1, room: cols - 1 - col },
  ].filter(({ room }) => room >= 2);
  // Past a hot pixel, or past a flat pair of them, the pattern does not fall at all.
  const falls = sides.map(({ step }) => {
    const next = values[peak + step];
    return next - values[peak + 2 * step] > Math.max(1e-3 * values[peak], 3 * noiseAt(next));
  });
  return sides.length >= 3 && falls.every(Boolean);
}

/**
 * The cluster with all that joins it at over half its height, if that is a few pixels that end abruptly.
 * Otherwise it is only the tip of something wider, such as a disk's rim against the dark.
 */
function wholeOf({ values, shape: [rows, cols] }: Pattern, cluster: readonly number[]): number[] | undefined {
  const members = new Set(cluster);
  const half = cluster.reduce((most, pixel) => Math.max(most, values[pixel]), 0) / 2;
  let around = -Infinity;
  for (const pixel of members) {
    const row = Math.floor(pixel / cols);
    const col = pixel % cols;
    for (let r = Math.max(0, row - 1); r <= Math.min(rows - 1, row + 1); r++) {
      for (let c = Math.max(0, col - 1); c <= Math.min(cols - 1, col + 1); c++) {
        if (values[r * cols + c] > half) members.add(r * cols + c);
        else if (!members.has(r * cols + c)) around = Math.max(around, values[r * cols + c]);
      }
    }
    if (members.size > Math.max(cluster.length, LARGEST_CLUSTER)) return undefined;
  }
  const whole = [...members];
  return whole.length === cluster.length || whole.every((pixel) => values[pixel] > 3 * around) ? whole : undefined;
}

/** The spikes that stand bare on their surroundings. */
export function bareSpikes(pattern: Pattern, spikes: readonly number[]): number[] {
  const bare = clustersOf(pattern.shape[1], spikes)
    .map((cluster) => wholeOf(pattern, cluster) ?? [])
    .filter((whole) => whole.length > 0 && !hasSkirt(pattern, whole));
  return [...new Set(bare.flat())].sort((a, b) => a - b);
}

/** Whether one cluster outshines all the other spikes. */
export function hasLoneSpot(values: Float64Array, [, cols]: Pair, spikes: readonly number[]): boolean {
  const brightest = spikes.reduce((most, pixel) => Math.max(most, values[pixel]), 0);
  return (
    clustersOf(
      cols,
      spikes.filter((pixel) => values[pixel] > brightest / 3),
    ).length === 1
  );
}

/** The spikes that could be what the detector's border or a beam stop leaves of a disk, or a thin ring. */
export function possibleSlivers([rows, cols]: Pair, spikes: readonly number[]): Set<number> {
  const couldBeCut = (points: readonly number[], side: number): boolean =>
    points.some((point) => point === 0 || point === side - 1) || new Set(points).size > 2;
  const slivers = clustersOf(cols, spikes).filter(
    (cluster) =>
      couldBeCut(
        cluster.map((pixel) => Math.floor(pixel / cols)),
        rows,
      ) ||
      couldBeCut(
        cluster.map((pixel) => pixel % cols),
        cols,
      ),
  );
  return new Set(slivers.flat());
}

/** Whether a spot of like brightness lies opposite the pixel, across the direct beam. */
export function hasPartner(values: Float64Array, [rows, cols]: Pair, pixel: number, beam: Disk): boolean {
  const row = Math.round(2 * beam.row - Math.floor(pixel / cols));
  const col = Math.round(2 * beam.col - (pixel % cols));
  for (let r = Math.max(0, row - 1); r <= Math.min(rows - 1, row + 1); r++)
    for (let c = Math.max(0, col - 1); c <= Math.min(cols - 1, col + 1); c++)
      if (values[r * cols + c] > values[pixel] / 3) return true;
  return false;
}

/** The point that the most pairs lie opposite about. */
function commonMiddle(points: readonly Pair[], cols: number): Pair | undefined {
  const width = 2 * cols + 2;
  const votes = new Map<number, number>();
  for (const [i, [row, col]] of points.entries()) {
    for (const other of points.slice(i + 1)) {
      const cell = Math.round(row + other[0]) * width + Math.round(col + other[1]);
      // Each point is known to half a pixel, so the sum of two may fall in either of two cells.
      for (const near of [cell, cell + 1, cell + width, cell + width + 1]) votes.set(near, (votes.get(near) ?? 0) + 1);
    }
  }
  const [cell, pairs] = [...votes].reduce((a, b) => (b[1] > a[1] ? b : a), [0, 0]);
  if (pairs < Math.max(2, 0.2 * points.length)) return undefined;
  return [(Math.floor(cell / width) - 0.5) / 2, ((cell % width) - 0.5) / 2];
}

/** The spikes that belong to a diffraction pattern: those with a partner opposite, or in a row of the lattice. */
export function latticeSpikes([, cols]: Pair, spikes: readonly number[]): Set<number> {
  const clusters = clustersOf(cols, spikes);
  if (clusters.length > MOST_CLUSTERS) return new Set();
  const points = clusters.map(
    (cluster): Pair => [
      mean(cluster.map((pixel) => Math.floor(pixel / cols))),
      mean(cluster.map((pixel) => pixel % cols)),
    ],
  );
  const middle = commonMiddle(points, cols);
  if (!middle) return new Set();
  const hasOpposite = ([row, col]: Pair, about: Pair): boolean =>
    points.some(
      (other) => Math.abs(row + other[0] - 2 * about[0]) <= 1.5 && Math.abs(col + other[1] - 2 * about[1]) <= 1.5,
    );
  const inRow = (point: Pair): boolean => {
    const distance = (other: Pair): number => (other[0] - point[0]) ** 2 + (other[1] - point[1]) ** 2;
    const nearest = points.toSorted((a, b) => distance(a) - distance(b)).slice(1, 5);
    return nearest.some((neighbour) => hasOpposite(point, neighbour));
  };
  return new Set(clusters.filter((_, i) => hasOpposite(points[i], middle) || inRow(points[i])).flat());
}
