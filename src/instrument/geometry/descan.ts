// How the disk wanders with the scan. Its rim is followed: the centre of mass alone will not do, as it holds the specimen's signal.
import type { Pair } from "../../core/geometry.ts";
import { apply, LeastSquares, type Matrix } from "../../core/linear-algebra.ts";
import { clamp, mean, select } from "../../core/maths.ts";
import type { Disk } from "../beam/bands.ts";
import type { VectorField } from "../dpc/center-of-mass.ts";

/** How far the disk moves on the detector, as (row, column) in pixels, from one side of the scan to the other. */
export interface Descan {
  readonly downScanPx: Pair;
  readonly acrossScanPx: Pair;
  /** Absent for a plane. How far the scan's ends lie from its middle along each axis, and one diagonal's from the other's. */
  readonly bendPx?: { readonly downScan: Pair; readonly acrossScan: Pair; readonly twist: Pair };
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
/** Another model replaces the plane if it leaves under this share of the squared misses. Chance leaves over half. */
const FAR_BETTER = 0.25;
/** A specimen that shades the rim can bend its path by less than this. */
const LEAST_BEND_PX = 0.15;
/** Twice the terms of a curved surface. */
const LEAST_FOR_BEND = 12;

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

/** A curved surface's terms at a scan position. The first two make a plane, and each is 0 on average. */
export function termsAt([row, col]: Pair, [rows, cols]: Pair): number[] {
  const down = (row + 0.5) / rows - 0.5;
  const across = (col + 0.5) / cols - 0.5;
  const bowl = (part: number, length: number): number => 4 * part * part - (1 - 1 / length ** 2) / 3;
  return [down, across, bowl(down, rows), bowl(across, cols), 2 * down * across];
}

/** The disk's offset from its mean place, at a scan position. */
export function descanAt({ downScanPx, acrossScanPx, bendPx }: Descan, scanShape: Pair, position: Pair): Pair {
  const [down, across, downBowl, acrossBowl, twist] = termsAt(position, scanShape);
  const along = (axis: 0 | 1): number =>
    down * downScanPx[axis] +
    across * acrossScanPx[axis] +
    (bendPx ? downBowl * bendPx.downScan[axis] + acrossBowl * bendPx.acrossScan[axis] + twist * bendPx.twist[axis] : 0);
  return [along(0), along(1)];
}

/** From what multiplies each of a surface's terms: two of them, or all. */
export function descanOfTerms([downScanPx, acrossScanPx, downScan, acrossScan, twist]: readonly Pair[]): Descan {
  return { downScanPx, acrossScanPx, ...(twist && { bendPx: { downScan, acrossScan, twist } }) };
}

/** The disk's offset at every position. */
export function descanImages(descan: Descan, scanShape: Pair): VectorField {
  const [rows, cols] = scanShape;
  const images = [new Float64Array(rows * cols), new Float64Array(rows * cols)];
  for (let row = 0; row < rows; row++) {
    // Along a row, the surface is a parabola.
    const [before, first, after] = [-1, 0, 1].map((col) => descanAt(descan, scanShape, [row, col]));
    for (const [axis, image] of images.entries()) {
      const slope = (after[axis] - before[axis]) / 2;
      const bend = (after[axis] + before[axis]) / 2 - first[axis];
      for (let col = 0; col < cols; col++) image[row * cols + col] = first[axis] + col * (slope + col * bend);
    }
  }
  return { row: images[0], col: images[1] };
}

/** Twice the disk's greatest offset from its mean place: for a plane, its move along the worse of the scan's diagonals. */
export function wanderPx(descan: Descan): number {
  const side = 2 ** 20;
  const places = [0, side / 2, side].map((place) => place - 0.5);
  return (
    2 *
    Math.max(...places.flatMap((row) => places.map((col) => Math.hypot(...descanAt(descan, [side, side], [row, col])))))
  );
}

export const STILL: Descan = { downScanPx: [0, 0], acrossScanPx: [0, 0] };

/** A descan, and the disk's mean place. */
export interface Surface {
  readonly descan: Descan;
  readonly centre: Pair;
}

export function bestSurface(sightings: readonly Sighting[], scanShape: Pair, isCurved: boolean): Surface {
  const terms = isCurved ? 5 : 2;
  const [ofRow, ofCol] = [0, 1].map((axis) => {
    const fit = new LeastSquares(terms + 1);
    // A line scan leaves some terms free: this holds them at 0.
    for (let term = 1; term <= terms; term++) fit.add([...new Array(term).fill(0), 1], 0, 1e-9);
    for (const { position, centre } of sightings)
      fit.add([1, ...termsAt(position, scanShape).slice(0, terms)], centre[axis]);
    return fit.solve() ?? new Array(terms + 1).fill(0);
  });
  const [centre, ...rest] = ofRow.map((part, i): Pair => [part, ofCol[i]]);
  return { centre, descan: descanOfTerms(rest) };
}

/** The squared misses of sightings that the surface was not fitted to. */
function missesLeftOut(sightings: readonly Sighting[], scanShape: Pair, isCurved: boolean): number {
  // A prime, so that no fold is a row or a column of the scan's parts.
  const folds = 7;
  let squares = 0;
  for (let fold = 0; fold < folds; fold++) {
    const others = sightings.filter((_, i) => i % folds !== fold);
    const { centre, descan } = bestSurface(others, scanShape, isCurved);
    for (let i = fold; i < sightings.length; i += folds) {
      const offset = descanAt(descan, scanShape, sightings[i].position);
      for (const axis of [0, 1]) squares += (sightings[i].centre[axis] - centre[axis] - offset[axis]) ** 2;
    }
  }
  return squares;
}

/** A plane through the sightings, or a curved surface if that foretells those left out better. */
export function fitSurface(sightings: readonly Sighting[], scanShape: Pair): Surface & { scatterPx: number } {
  const curved = bestSurface(sightings, scanShape, true);
  // With many sightings, a small gain is beyond chance.
  const gain = Math.max(FAR_BETTER, 1 - CERTAIN / sightings.length);
  const isCurved =
    sightings.length >= LEAST_FOR_BEND &&
    wanderPx({ ...curved.descan, ...STILL }) > LEAST_BEND_PX &&
    missesLeftOut(sightings, scanShape, true) < gain * missesLeftOut(sightings, scanShape, false);
  const surface = isCurved ? curved : bestSurface(sightings, scanShape, false);
  return { ...surface, scatterPx: Math.sqrt(scatterAbout(surface.descan, sightings, scanShape) / sightings.length) };
}

/** The squared distances of the sightings from the nearer of the two places that suit them best. */
function scatterAboutTwo(sightings: readonly Sighting[], scanShape: Pair): number {
  const apart = (a: Sighting, b: Sighting): number => Math.hypot(a.centre[0] - b.centre[0], a.centre[1] - b.centre[1]);
  const furthest = (from: Sighting): Sighting => sightings.reduce((a, b) => (apart(from, b) > apart(from, a) ? b : a));
  const one = furthest(sightings[0]);
  const other = furthest(one);
  const groups = Map.groupBy(sightings, (sighting) => apart(sighting, one) < apart(sighting, other));
  return [...groups.values()].reduce((squares, group) => squares + scatterAbout(STILL, group, scanShape), 0);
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
 * The surface through some sightings, and whether it stands clear of their scatter. Heavy atoms shade the rim, and
 * then the centre of mass of all the frames gives the better plane: it is taken where the rim bears it out.
 */
export function fitDescan(
  sightings: readonly Sighting[],
  scanShape: Pair,
  byCenterOfMass: () => Descan,
): { descan: Descan; significant: boolean; scatterPx: number } | undefined {
  if (sightings.length < 8) return undefined;
  const { descan: byRim, scatterPx } = fitSurface(sightings, scanShape);
  const least = scatterAbout(byRim, sightings, scanShape);
  // Descan is smooth. A disk that steps from one place to another is deflected by a field, as of magnetic domains.
  if (scatterAboutTwo(sightings, scanShape) < FAR_BETTER * least)
    return { descan: byRim, significant: false, scatterPx };
  if (byRim.bendPx) return { descan: byRim, significant: true, scatterPx };
  const variance = Math.max(least / (2 * sightings.length - 6), 1e-12);
  const excess = (descan: Descan): number => (scatterAbout(descan, sightings, scanShape) - least) / variance;
  const still = excess(STILL);
  if (still < SUGGESTIVE) return { descan: byRim, significant: false, scatterPx };
  const other = byCenterOfMass();
  if (excess(other) < Math.min(COMPATIBLE, still - SUGGESTIVE)) return { descan: other, significant: true, scatterPx };
  return { descan: byRim, significant: still > CERTAIN, scatterPx };
}
