// How the disk wanders with the scan. Its rim is followed: the centre of mass alone will not do, as it holds the specimen's signal.
import type { Pair } from "../../core/geometry.ts";
import { clamp, LeastSquares, mean, select } from "../../core/maths.ts";
import { apply, type Matrix } from "../../core/optics/shifts.ts";
import type { Disk } from "../beam/bands.ts";

/** How far the disk moves on the detector, as (row, column) in pixels, from one side of the scan to the other. */
export interface Descan {
  readonly downScanPx: Pair;
  readonly acrossScanPx: Pair;
}

/** Where the disk lay in one part of the scan. */
export interface Sighting {
  readonly position: Pair;
  readonly centre: Pair;
}

export interface Rim {
  readonly disk: Disk;
  /** Takes a circle to the disk's shape. */
  readonly distortion: Matrix;
  readonly shape: Pair;
  readonly bad: Uint8Array;
}

const RAYS = 48;
const SAMPLES_PER_RAY = 13;
/** Falls in chi squared. Chance gives the first once in 20,000 scans, and the second once in 16. */
const CERTAIN = 40;
const SUGGESTIVE = 9;
/** A plane that is worse than the best by more than this is ruled out. */
const COMPATIBLE = 16;

/** Bilinear; NaN off the detector and beside a bad pixel. */
function valueAt(pattern: ArrayLike<number>, { shape, bad }: Rim, row: number, col: number): number {
  const cols = shape[1];
  const top = Math.floor(row);
  const left = Math.floor(col);
  if (top < 0 || left < 0 || top + 1 >= shape[0] || left + 1 >= cols) return Number.NaN;
  const at = top * cols + left;
  if (bad[at] || bad[at + 1] || bad[at + cols] || bad[at + cols + 1]) return Number.NaN;
  const upper = pattern[at] + (col - left) * (pattern[at + 1] - pattern[at]);
  const lower = pattern[at + cols] + (col - left) * (pattern[at + cols + 1] - pattern[at + cols]);
  return upper + (row - top) * (lower - upper);
}

/** The move from `centre` that would centre the rim, seen at most `reach` pixels to either side. */
function rimOffset(pattern: ArrayLike<number>, rim: Rim, centre: Pair, reach: number): Pair | undefined {
  const rays: { direction: Pair; values: Float64Array }[] = [];
  for (let ray = 0; ray < RAYS; ray++) {
    const azimuth = (2 * Math.PI * (ray + 0.3)) / RAYS;
    const direction: Pair = [Math.cos(azimuth), Math.sin(azimuth)];
    const [down, across] = apply(rim.distortion, direction);
    const values = new Float64Array(SAMPLES_PER_RAY);
    let total = 0;
    for (let i = 0; i < SAMPLES_PER_RAY; i++) {
      const radius = rim.disk.radiusPx + reach * ((2 * i) / (SAMPLES_PER_RAY - 1) - 1);
      values[i] = valueAt(pattern, rim, centre[0] + radius * down, centre[1] + radius * across);
      total += values[i];
    }
    if (Number.isFinite(total)) rays.push({ direction, values });
  }
  if (rays.length < RAYS / 4) return undefined;
  const levelAt = (sample: number, share: number): number =>
    select(
      Float64Array.from(rays, ({ values }) => values[sample]),
      Math.floor(share * rays.length),
    );
  const outside = levelAt(SAMPLES_PER_RAY - 1, 0.25);
  const height = levelAt(0, 0.75) - outside;
  if (!(height > 0)) return undefined;

  const fit = new LeastSquares(3);
  for (const { direction, values } of rays) {
    // Clipping keeps the contrast inside and outside the disk from moving its edge.
    let inside = 0;
    for (let i = 0; i < SAMPLES_PER_RAY; i++) inside += clamp(((values[i] - outside) / height - 0.1) / 0.75, 0, 1);
    fit.add([direction[0], direction[1], 1], (2 * reach * inside) / (SAMPLES_PER_RAY - 1));
  }
  const solution = fit.solve();
  return solution && apply(rim.distortion, [solution[0], solution[1]]);
}

/** The centre of the disk in a pattern where it may have moved by up to its radius. */
export function followRim(pattern: ArrayLike<number>, rim: Rim): Pair | undefined {
  const { row, col, radiusPx } = rim.disk;
  const reach = Math.min(0.9 * radiusPx, Math.max(2.5, 0.06 * radiusPx));
  let centre: Pair = [row, col];
  for (let round = 0; round < 20; round++) {
    const move = rimOffset(pattern, rim, centre, reach);
    if (!move) return undefined;
    centre = [centre[0] + move[0], centre[1] + move[1]];
    if (Math.hypot(...move) < 0.1 * reach) return centre;
  }
  return undefined;
}

function fromMiddle([row, col]: Pair, [rows, cols]: Pair): Pair {
  return [(row + 0.5) / rows - 0.5, (col + 0.5) / cols - 0.5];
}

/** The disk's offset from its mean place, at a scan position. */
export function descanAt({ downScanPx, acrossScanPx }: Descan, scanShape: Pair, position: Pair): Pair {
  const [down, across] = fromMiddle(position, scanShape);
  return [down * downScanPx[0] + across * acrossScanPx[0], down * downScanPx[1] + across * acrossScanPx[1]];
}

/** The greater of the disk's moves along the scan's two diagonals. */
export function wanderPx({ downScanPx: down, acrossScanPx: across }: Descan): number {
  return Math.max(...[1, -1].map((sign) => Math.hypot(down[0] + sign * across[0], down[1] + sign * across[1])));
}

const STILL: Descan = { downScanPx: [0, 0], acrossScanPx: [0, 0] };

function bestPlane(sightings: readonly Sighting[], scanShape: Pair): Descan {
  const [ofRow, ofCol] = [0, 1].map((axis) => {
    const fit = new LeastSquares(3);
    // A line scan fixes one slope only: this holds the other at 0.
    fit.add([1, 0, 0], 0, 1e-9);
    fit.add([0, 1, 0], 0, 1e-9);
    for (const { position, centre } of sightings) fit.add([...fromMiddle(position, scanShape), 1], centre[axis]);
    return fit.solve() ?? [0, 0, 0];
  });
  return { downScanPx: [ofRow[0], ofCol[0]], acrossScanPx: [ofRow[1], ofCol[1]] };
}

/** The squared distances of the sightings from their mean, once a descan is undone. */
function scatterAbout(descan: Descan, sightings: readonly Sighting[], scanShape: Pair): number {
  let squares = 0;
  for (const axis of [0, 1]) {
    const undone = sightings.map(({ position, centre }) => centre[axis] - descanAt(descan, scanShape, position)[axis]);
    const middle = mean(undone);
    for (const value of undone) squares += (value - middle) ** 2;
  }
  return squares;
}

/**
 * The plane through some sightings, and whether it stands clear of their scatter. Heavy atoms shade the rim, and
 * then the centre of mass of all the frames gives the better plane: it is taken where the rim bears it out.
 */
export function fitDescan(
  sightings: readonly Sighting[],
  scanShape: Pair,
  byCenterOfMass: () => Descan,
): { descan: Descan; significant: boolean } | undefined {
  if (sightings.length < 8) return undefined;
  const byRim = bestPlane(sightings, scanShape);
  const least = scatterAbout(byRim, sightings, scanShape);
  const variance = Math.max(least / (2 * sightings.length - 6), 1e-12);
  const excess = (descan: Descan): number => (scatterAbout(descan, sightings, scanShape) - least) / variance;
  const still = excess(STILL);
  if (still < SUGGESTIVE) return { descan: byRim, significant: false };
  const other = byCenterOfMass();
  if (excess(other) < Math.min(COMPATIBLE, still - SUGGESTIVE)) return { descan: other, significant: true };
  return { descan: byRim, significant: still > CERTAIN };
}
