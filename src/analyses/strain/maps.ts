// From the lattice of each pattern to strain and rotation against a reference.
import { forEachIndex } from "../../core/garbage.ts";
import type { Pair, Region } from "../../core/geometry.ts";
import { apply, inverse, type Matrix, multiply } from "../../core/linear-algebra.ts";
import { mean, median } from "../../core/maths.ts";
import { peakNear } from "../disks/origins.ts";
import { type Lattice, shortestPx } from "./fit.ts";
import { fitAt, type Patterns } from "./lattice.ts";

/** For each position; NaN where there is no fit. */
export interface Fits {
  /** Four values each, as the rows of a `Matrix`. */
  readonly bases: Float64Array;
  readonly covariances: Float32Array;
  readonly residualsPx: Float32Array;
  readonly disks: Float32Array;
  readonly originRows: Float32Array;
  readonly originCols: Float32Array;
}

/** Beyond these a pattern is of another grain or phase, although its disks could be indexed. */
export interface Limits {
  readonly maxStrain: number;
  readonly maxRotationDeg: number;
}

export interface Tensor {
  /** Along the first axis, along the second, and the shear between them. */
  readonly along: number;
  readonly across: number;
  readonly shear: number;
  readonly rotation: number;
}

/** The share of a reference region's values that is left out at each end of their mean. */
const TRIMMED = 0.1;

export function matrixAt(values: ArrayLike<number>, position: number): Matrix {
  return [values[4 * position], values[4 * position + 1], values[4 * position + 2], values[4 * position + 3]];
}

/** Both bases are of reciprocal space, in the frame that is wanted. The strain is of real space. */
export function tensorOf(basis: Matrix, reference: Matrix): Tensor {
  const [first, lower, upper, second] = multiply(reference, inverse(basis));
  return { along: first - 1, across: second - 1, shear: (upper + lower) / 2, rotation: (lower - upper) / 2 };
}

/** By the exact stretches and angle, since a large rotation alone would read as a strain. */
function isWithin({ along, across, shear, rotation }: Tensor, { maxStrain, maxRotationDeg }: Limits): boolean {
  const level = 1 + (along + across) / 2;
  const greatest =
    Math.abs(Math.sqrt(level ** 2 + rotation ** 2) - 1) + Math.sqrt(((along - across) / 2) ** 2 + shear ** 2);
  return greatest <= maxStrain && Math.abs(Math.atan2(rotation, level)) <= (maxRotationDeg * Math.PI) / 180;
}

export function emptyFits({ originRows, originCols }: Patterns): Fits {
  const { length } = originRows;
  return {
    bases: new Float64Array(4 * length).fill(Number.NaN),
    covariances: new Float32Array(4 * length).fill(Number.NaN),
    residualsPx: new Float32Array(length).fill(Number.NaN),
    disks: new Float32Array(length),
    originRows: originRows.slice(),
    originCols: originCols.slice(),
  };
}

export function fitRange(
  patterns: Patterns,
  lattice: Lattice,
  limits: Limits,
  first: number,
  end: number,
  fits: Fits,
): void {
  for (let position = first; position < end; position++) {
    const fit = fitAt(patterns, position, lattice);
    if (!fit || !isWithin(tensorOf(fit.basis, lattice.basis), limits)) continue;
    for (let part = 0; part < 4; part++) {
      fits.bases[4 * position + part] = fit.basis[part];
      fits.covariances[4 * position + part] = fit.covariance[part];
    }
    fits.residualsPx[position] = fit.residualPx;
    fits.disks[position] = fit.disks;
    fits.originRows[position] = fit.originRow;
    fits.originCols[position] = fit.originCol;
  }
}

export function fittedIn({ disks }: Fits, [, scanCols]: Pair, { rows, cols }: Region): number[] {
  const positions: number[] = [];
  for (let row = rows[0]; row < rows[1]; row++)
    for (let at = row * scanCols + cols[0]; at < row * scanCols + cols[1]; at++) if (disks[at] > 0) positions.push(at);
  return positions;
}

function trimmedMean(values: Float64Array): number {
  const left = Math.floor(TRIMMED * values.length);
  return mean(values.sort().subarray(left, values.length - left));
}

/** A region that is said to be unstrained gives its mean; a whole scan, its median. */
export function referenceBasis({ bases }: Fits, positions: readonly number[], isUnstrained: boolean): Matrix {
  const parts = [0, 1, 2, 3].map((part) => {
    const values = new Float64Array(positions.length);
    for (let i = 0; i < values.length; i++) values[i] = bases[4 * positions[i] + part];
    return isUnstrained ? trimmedMean(values) : median(values);
  });
  return matrixAt(parts, 0);
}

export type Maps = Record<keyof Tensor, Float32Array>;

function emptyMaps(length: number): Maps {
  const map = (): Float32Array => new Float32Array(length).fill(Number.NaN);
  return { along: map(), across: map(), shear: map(), rotation: map() };
}

/** `toFrame` takes the detector's pixels to the frame that is wanted. */
function strainMaps(fits: Fits, reference: Matrix, toFrame: Matrix): { values: Maps; errors: Maps } {
  const { length } = fits.disks;
  const values = emptyMaps(length);
  const errors = emptyMaps(length);
  const unstrained = multiply(toFrame, reference);
  const [a, b, c, d] = inverse(unstrained);
  forEachIndex(length, (position) => {
    if (fits.disks[position] === 0) return;
    const tensor = tensorOf(multiply(toFrame, matrixAt(fits.bases, position)), unstrained);
    values.along[position] = tensor.along;
    values.across[position] = tensor.across;
    values.shear[position] = tensor.shear;
    values.rotation[position] = tensor.rotation;
    const [hh, hk, , kk] = matrixAt(fits.covariances, position);
    const along = hh * a * a + 2 * hk * a * c + kk * c * c;
    const across = hh * b * b + 2 * hk * b * d + kk * d * d;
    errors.along[position] = Math.sqrt(along);
    errors.across[position] = Math.sqrt(across);
    errors.shear[position] = errors.rotation[position] = Math.sqrt(along + across) / 2;
  });
  return { values, errors };
}

/** Where there is no fit, the disk is sought where the reference has it. */
export function reflectionImage({ peaks }: Patterns, fits: Fits, reference: Matrix, indices: Pair): Float32Array {
  const reachPx = 0.15 * shortestPx(reference);
  const image = new Float32Array(fits.disks.length);
  forEachIndex(image.length, (position) => {
    const [down, across] = apply(fits.disks[position] > 0 ? matrixAt(fits.bases, position) : reference, indices);
    const peak = peakNear(
      peaks,
      position,
      [fits.originRows[position] + down, fits.originCols[position] + across],
      reachPx,
    );
    if (peak >= 0) image[position] = peaks.values[3 * peak + 2];
  });
  return image;
}

/** The maps of a `Tensor`'s parts under these names, each with its error. */
export function mapsIn(
  fits: Fits,
  reference: Matrix,
  toFrame: Matrix,
  names: readonly string[],
): Record<string, Float32Array> {
  const { values, errors } = strainMaps(fits, reference, toFrame);
  const parts = ["along", "across", "shear", "rotation"] as const;
  return Object.fromEntries(
    names.flatMap((name, i) => [
      [name, values[parts[i]]],
      [`${name}_error`, errors[parts[i]]],
    ]),
  );
}
