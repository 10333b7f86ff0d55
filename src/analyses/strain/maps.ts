// From the lattice of each pattern to strain and rotation against a reference.
import { forEachIndex } from "../../core/garbage.ts";
import type { Pair } from "../../core/geometry.ts";
import { apply, inverse, type Matrix, multiply } from "../../core/linear-algebra.ts";
import { peakNear } from "../disks/origins.ts";
import { type Tensor, tensorOf } from "./deformation.ts";
import { type Patterns, shortestPx } from "./fit.ts";
import { type Fits, matrixAt } from "./grains.ts";
import { matchErrors, type Witnesses } from "./shells.ts";

/** Each grain's, if it has one. */
type References = readonly (Matrix | undefined)[];

export type Maps = Record<keyof Tensor, Float32Array>;

function emptyMaps(length: number): Maps {
  const map = (): Float32Array => new Float32Array(length).fill(Number.NaN);
  return { along: map(), across: map(), shear: map(), rotation: map() };
}

/** `toFrame` takes the detector's pixels to the frame that is wanted. */
function strainMaps(fits: Fits, references: References, toFrame: Matrix): { values: Maps; errors: Maps } {
  const { length } = fits.disks;
  const values = emptyMaps(length);
  const errors = emptyMaps(length);
  const unstrained = references.map((reference) => reference && multiply(toFrame, reference));
  forEachIndex(length, (position) => {
    if (fits.disks[position] === 0) return;
    const basis = multiply(toFrame, matrixAt(fits.bases, position));
    const tensor = tensorOf(basis, unstrained[fits.grains[position]] as Matrix);
    const { 0: a, 1: b, 2: c, 3: d } = inverse(basis);
    values.along[position] = tensor.along;
    values.across[position] = tensor.across;
    values.shear[position] = tensor.shear;
    values.rotation[position] = tensor.rotation;
    const { 0: hh, 1: hk, 3: kk } = matrixAt(fits.covariances, position);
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
  references: References,
  witnesses: Witnesses,
  toFrame: Matrix,
  names: readonly string[],
): Record<string, Float32Array> {
  const { values, errors } = strainMaps(fits, references, toFrame);
  const parts = ["along", "across", "shear", "rotation"] as const;
  matchErrors(
    parts.map((part) => errors[part]),
    witnesses,
    toFrame,
  );
  return Object.fromEntries(
    names.flatMap((name, i) => [
      [name, values[parts[i]]],
      [`${name}_error`, errors[parts[i]]],
    ]),
  );
}
