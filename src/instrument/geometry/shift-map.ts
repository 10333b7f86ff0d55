// Where the disk lies on a coarse grid over the scan, and what a smooth surface leaves of that.
import type { Pair } from "../../core/geometry.ts";
import { dot, mean, median } from "../../core/maths.ts";
import type { VectorField } from "../dpc/center-of-mass.ts";
import { bestSurface, type Descan, descanAt, type Sighting, type Surface } from "./descan.ts";

/** A sighting for each node of the grid, by rows. Its centre is NaN where none was made. */
export interface ShiftMap {
  readonly sightings: readonly Sighting[];
  readonly shape: Pair;
  readonly scanShape: Pair;
}

/** Nodes along each axis: enough to show a field beside descan. */
export const MAP_SIDE = 32;
/** In standard errors of a correlation. */
const BEYOND_CHANCE = 5;
/** The median length of the difference between two pairs of standard normal values. */
const MEDIAN_STEP = 1.665;

export const isSeen = ({ centre }: Sighting): boolean => Number.isFinite(centre[0] + centre[1]);

/** The root mean square, of those that were seen. */
export const lengthOf = (centres: readonly Pair[]): number =>
  Math.sqrt(mean(centres.map((centre) => dot(centre, centre)).filter(Number.isFinite)));

/** Evenly spread positions, `side` of them along each axis that is long enough. */
export function gridOver(scanShape: Pair, side: number): { positions: Int32Array; shape: Pair } {
  const [rows, cols] = scanShape.map((length) => {
    const count = Math.min(length, side);
    return Array.from({ length: count }, (_, i) => Math.floor(((i + 0.5) * length) / count));
  });
  const positions = Int32Array.from(rows.flatMap((row) => cols.map((col) => row * scanShape[1] + col)));
  return { positions, shape: [rows.length, cols.length] };
}

export function mapOn(
  { positions, shape }: ReturnType<typeof gridOver>,
  scanShape: Pair,
  centreAt: (position: number, node: number) => Pair,
): ShiftMap {
  const sightings = Array.from(positions, (position, node): Sighting => {
    return {
      position: [Math.floor(position / scanShape[1]), position % scanShape[1]],
      centre: centreAt(position, node),
    };
  });
  return { sightings, shape, scanShape };
}

/** The means of an image's finite values, in up to `side` blocks along each axis. */
export function blockMap({ row, col }: VectorField, scanShape: Pair, side: number): ShiftMap {
  const [rows, cols] = scanShape;
  const shape: Pair = [Math.min(rows, side), Math.min(cols, side)];
  const sums = new Float64Array(5 * shape[0] * shape[1]);
  for (let y = 0, at = 0; y < rows; y++) {
    const first = Math.floor((y * shape[0]) / rows) * shape[1];
    for (let x = 0; x < cols; x++, at++) {
      if (Number.isNaN(row[at])) continue;
      const to = 5 * (first + Math.floor((x * shape[1]) / cols));
      sums[to]++;
      sums[to + 1] += y;
      sums[to + 2] += x;
      sums[to + 3] += row[at];
      sums[to + 4] += col[at];
    }
  }
  const sightings = Array.from({ length: sums.length / 5 }, (_, node): Sighting => {
    const [, y, x, down, across] = sums.subarray(5 * node, 5 * node + 5).map((sum) => sum / sums[5 * node]);
    return { position: [y, x], centre: [down, across] };
  });
  return { sightings, shape, scanShape };
}

/** Each sighting less the descan, and less the mean of what that leaves. */
export function residualsOf({ sightings, scanShape }: ShiftMap, descan: Descan): Pair[] {
  let [rowSum, colSum, count] = [0, 0, 0];
  const left = sightings.map((sighting): Pair => {
    const offset = descanAt(descan, scanShape, sighting.position);
    const own: Pair = [sighting.centre[0] - offset[0], sighting.centre[1] - offset[1]];
    if (!isSeen(sighting)) return own;
    rowSum += own[0];
    colSum += own[1];
    count++;
    return own;
  });
  return left.map((own) => [own[0] - rowSum / count, own[1] - colSum / count]);
}

/** Along one axis of the grid, each pair of neighbours that were both seen. */
export function neighboursIn(values: readonly Pair[], [, cols]: Pair, axis: number): [Pair, Pair][] {
  const pairs: [Pair, Pair][] = [];
  for (let node = 0, step = axis ? 1 : cols; node + step < values.length; node++) {
    const isPair = (axis === 0 || (node + 1) % cols > 0) && Number.isFinite(values[node][0] + values[node + step][0]);
    if (isPair) pairs.push([values[node], values[node + step]]);
  }
  return pairs;
}

/** With no more nodes than this, not even a perfect correlation of neighbours is beyond chance. */
export const TOO_FEW_NODES: number = BEYOND_CHANCE ** 2;

/** The root mean square of what neighbours have in common, or 0 if chance could give that. */
export function structurePx(residuals: readonly Pair[], shape: Pair): number {
  const along = (axis: number): number => {
    const pairs = neighboursIn(residuals, shape, axis);
    let [shared, squares] = [0, 0];
    for (const [a, b] of pairs) {
      const product = a[0] * b[0] + a[1] * b[1];
      shared += product;
      squares += product * product;
    }
    return shared > BEYOND_CHANCE * Math.sqrt(squares) ? Math.sqrt(shared / pairs.length) : 0;
  };
  return Math.max(along(0), along(1));
}

/** The standard deviation of each component, from the steps between neighbours along the quieter axis. */
export function noisePx(residuals: readonly Pair[], shape: Pair): number {
  const steps = [0, 1].map((axis) =>
    neighboursIn(residuals, shape, axis).map(([a, b]) => Math.hypot(a[0] - b[0], a[1] - b[1])),
  );
  return Math.min(...steps.filter(({ length }) => length > 0).map(median)) / MEDIAN_STEP;
}

/** The means of its nodes, two by two along each axis that is long enough. */
export function coarser({ sightings, shape: [rows, cols], scanShape }: ShiftMap, leastSide: number): ShiftMap {
  const [down, across] = [rows, cols].map((length) => (length >= 2 * leastSide ? 2 : 1));
  const shape: Pair = [Math.ceil(rows / down), Math.ceil(cols / across)];
  const groups = Map.groupBy(
    sightings,
    (_, node) => Math.floor(node / cols / down) * shape[1] + Math.floor((node % cols) / across),
  );
  const means = [...groups.values()].map((group): Sighting => {
    const seen = group.filter(isSeen);
    const meanOf = (name: keyof Sighting): Pair => [
      mean(seen.map((own) => own[name][0])),
      mean(seen.map((own) => own[name][1])),
    ];
    return { position: meanOf("position"), centre: meanOf("centre") };
  });
  return { sightings: means, shape, scanShape };
}

/** The best plane, or curved surface. */
export function surfaceOf({ sightings, scanShape }: ShiftMap, isCurved = true): Surface {
  return bestSurface(sightings.filter(isSeen), scanShape, isCurved);
}

/** How the centre of mass moves with the edge, beyond any smooth surface. A field moves both alike, and shading does not. */
export interface Following {
  readonly slope: number;
  readonly error: number;
  readonly correlation: number;
  /** The root mean square of the edge's moves, and of the part that neighbours share. */
  readonly edgePx: number;
  readonly sharedPx: number;
}

/** Both maps are on one grid. */
export function followingOf(edges: ShiftMap, masses: ShiftMap): Following {
  const residuals = [edges, masses].map((map) => residualsOf(map, surfaceOf(map).descan));
  const [allOfEdge, allOfMass] = residuals.map((each) => each.flat());
  const isUsable = (_: number, i: number): boolean => Number.isFinite(allOfEdge[i] + allOfMass[i]);
  const [edge, mass] = [allOfEdge.filter(isUsable), allOfMass.filter(isUsable)];
  const [ofEdge, ofBoth, ofMass] = [dot(edge, edge), dot(edge, mass), dot(mass, mass)];
  return {
    slope: ofBoth / ofEdge,
    error: Math.sqrt(ofMass / ofEdge / edge.length),
    correlation: ofBoth / Math.sqrt(ofEdge * ofMass),
    edgePx: Math.sqrt((2 * ofEdge) / edge.length),
    sharedPx: structurePx(residuals[0], edges.shape),
  };
}
