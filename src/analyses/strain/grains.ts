// Gives each pattern to the lattice that explains it best, finding one lattice after another.
import { QUICK_LOOPS } from "../../compute/cpu/loops.ts";
import { indices } from "../../core/arrays.ts";
import { type Control, pause } from "../../core/control.ts";
import { inverse, type Matrix, multiply } from "../../core/linear-algebra.ts";
import { withLoops } from "../../core/loops.ts";
import { median } from "../../core/maths.ts";
import { greatestStrain, indexedLike, tensorOf, turnDeg } from "./deformation.ts";
import { type Fit, fitsAt, type Lattice, type Patterns } from "./fit.ts";
import { commonestLattice, SAMPLED_POSITIONS } from "./lattice.ts";
import { withBends } from "./misses.ts";

/** For each position; NaN where there is no fit. */
export interface Fits {
  /** Four values each, as the rows of a `Matrix`. */
  readonly bases: Float64Array;
  readonly covariances: Float32Array;
  readonly residualsPx: Float32Array;
  readonly disks: Float32Array;
  /** Of the pattern's disks, the share that lies on the lattice. */
  readonly shares: Float32Array;
  readonly originRows: Float32Array;
  readonly originCols: Float32Array;
  /** 0 for the reference's grain, and -1 for none. */
  readonly grains: Int32Array;
}

/** Lattices that are turned against each other by more are of different grains. */
export const GRAIN_TURN_DEG = 5;
/** Each costs a fit of all the patterns that are left. */
const MOST_GRAINS = 100;
/** A pattern with less than this share of its grain's usual share on the lattice may be of another. */
const EXPLAINED = 0.8;
/** Another lattice takes a pattern if it holds this much more of its disks. */
const BETTER_SHARE = 0.1;
const BEND_POSITIONS = 96;
/** Disks that lie this close to their lattice have no bends worth measuring. */
const STRAIGHT_PX = 0.12;
const POSITIONS_PER_STEP = 2048;

export function matrixAt(values: ArrayLike<number>, position: number): Matrix {
  return [values[4 * position], values[4 * position + 1], values[4 * position + 2], values[4 * position + 3]];
}

function emptyFits({ originRows, originCols }: Patterns): Fits {
  const { length } = originRows;
  return {
    bases: new Float64Array(4 * length).fill(Number.NaN),
    covariances: new Float32Array(4 * length).fill(Number.NaN),
    residualsPx: new Float32Array(length).fill(Number.NaN),
    disks: new Float32Array(length),
    shares: new Float32Array(length),
    originRows: originRows.slice(),
    originCols: originCols.slice(),
    grains: new Int32Array(length).fill(-1),
  };
}

/** The position keeps its grain's number. */
export function dropFit(fits: Fits, position: number): void {
  fits.bases.fill(Number.NaN, 4 * position, 4 * position + 4);
  fits.residualsPx[position] = Number.NaN;
  fits.disks[position] = 0;
}

/** Each grain is indexed as nearly like the first as it can be. `rounding` undoes the detector's stretch. */
export async function fitGrains(
  patterns: Patterns,
  first: Lattice,
  rounding: Matrix,
  maxStrain: number,
  scanCols: number,
  control: Control,
): Promise<{ fits: Fits; count: number }> {
  const fits = emptyFits(patterns);
  const { offsets } = patterns.peaks;
  const bases: Matrix[] = [];
  const isAlike = (basis: Matrix, other: Matrix): boolean => {
    const tensor = tensorOf(basis, other);
    return greatestStrain(tensor) <= maxStrain && turnDeg(tensor) <= GRAIN_TURN_DEG;
  };

  /** Whether the pattern is now explained. */
  function offer(position: number, fit: Fit | undefined, lattice: Lattice, grain: number): boolean {
    const held = fits.grains[position] < 0 ? 0 : fits.shares[position] + BETTER_SHARE;
    if (!fit || fit.share < held || !isAlike(fit.basis, lattice.basis)) return false;
    for (let part = 0; part < 4; part++) {
      fits.bases[4 * position + part] = fit.basis[part];
      fits.covariances[4 * position + part] = fit.covariance[part];
    }
    fits.residualsPx[position] = fit.residualPx;
    fits.disks[position] = fit.disks;
    fits.shares[position] = fit.share;
    fits.originRows[position] = fit.originRow;
    fits.originCols[position] = fit.originCol;
    fits.grains[position] = grain;
    return fit.share > EXPLAINED * lattice.usualShare;
  }

  /** A few of the patterns that are well explained by a lattice, if they miss it by enough to matter. */
  function sampleOf(positions: Int32Array, lattice: Lattice): number[] {
    const sample: number[] = [];
    const residuals: number[] = [];
    const stride = Math.ceil(positions.length / BEND_POSITIONS);
    const tried = Array.from({ length: Math.ceil(positions.length / stride) }, (_, i) => positions[i * stride]);
    for (const [i, fit] of fitsAt(patterns, tried, lattice).entries()) {
      if (!fit || fit.share <= EXPLAINED * lattice.usualShare || !isAlike(fit.basis, lattice.basis)) continue;
      sample.push(tried[i]);
      residuals.push(fit.residualPx);
    }
    return median(residuals) > STRAIGHT_PX ? sample : [];
  }

  const bentAmong = (positions: Int32Array, lattice: Lattice): Lattice =>
    withLoops(QUICK_LOOPS, () => withBends(patterns, sampleOf(positions, lattice), lattice));

  let left = indices(fits.disks.length).filter((position) => offsets[position + 1] - offsets[position] >= 3);
  let lattice: Lattice | undefined = first;
  for (let round = 0; lattice && round < MOST_GRAINS; round++) {
    const { basis } = lattice;
    const known = bases.findIndex((other) => isAlike(basis, other));
    const grain = known < 0 ? bases.length : known;
    const before = left.length;
    const bent = bentAmong(left, lattice);
    let kept = 0;
    for (let done = 0; done < before; ) {
      const some = left.subarray(done, done + POSITIONS_PER_STEP);
      for (const fit of withLoops(QUICK_LOOPS, () => fitsAt(patterns, some, bent))) {
        if (!offer(left[done], fit, bent, grain)) left[kept++] = left[done];
        done++;
      }
      control.advance?.((fits.disks.length - before + done - kept) / fits.disks.length);
      await pause(control);
    }
    left = left.subarray(0, kept);
    if (known < 0 && fits.grains.includes(grain)) bases.push(basis);
    if (round > 0 && kept === before) break;
    const stride = Math.ceil(kept / SAMPLED_POSITIONS);
    const next = withLoops(QUICK_LOOPS, () =>
      commonestLattice(patterns, Array.from(left.filter((_, i) => i % stride === 0))),
    );
    const rounded = next && indexedLike(multiply(rounding, next.basis), multiply(rounding, first.basis));
    lattice = rounded && { ...next, basis: multiply(inverse(rounding), rounded) };
  }
  return { fits, count: joinSeamless(fits, scanCols, isAlike) };
}

/** A crystal that turns smoothly has been cut into grains with no step between them. Joins those, and counts what is left. */
function joinSeamless(fits: Fits, scanCols: number, isAlike: (basis: Matrix, other: Matrix) => boolean): number {
  const { grains, bases } = fits;
  /** For each pair of grains that meet, by how many of their neighbouring patterns the alike outnumber the unlike. */
  const borders = new Map<number, number>();
  let count = 0;
  for (let at = 0; at < grains.length; at++) {
    count = Math.max(count, grains[at] + 1);
    for (
      let next = (at + 1) % scanCols > 0 ? at + 1 : at + scanCols;
      next <= at + scanCols;
      next += scanCols - 1 || 1
    ) {
      if (grains[at] === grains[next] || !(grains[at] >= 0 && grains[next] >= 0)) continue;
      const pair = MOST_GRAINS * Math.min(grains[at], grains[next]) + Math.max(grains[at], grains[next]);
      borders.set(pair, (borders.get(pair) ?? 0) + (isAlike(matrixAt(bases, at), matrixAt(bases, next)) ? 1 : -1));
    }
  }
  let joined = Array.from({ length: count }, (_, grain) => grain);
  for (const [pair, lead] of borders) {
    const ends = [joined[Math.floor(pair / MOST_GRAINS)], joined[pair % MOST_GRAINS]];
    if (lead > 0) joined = joined.map((grain) => (ends.includes(grain) ? Math.min(...ends) : grain));
  }
  const left = [...new Set(joined)];
  if (left.length < count) grains.set(grains.map((grain) => left.indexOf(joined[grain])));
  return left.length;
}
