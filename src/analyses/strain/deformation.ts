// How one lattice is stretched and turned against another.
import { determinant, inverse, type Matrix, multiply } from "../../core/linear-algebra.ts";

export interface Tensor {
  /** Along the first axis, along the second, and the shear between them. */
  readonly along: number;
  readonly across: number;
  readonly shear: number;
  readonly rotation: number;
}

/** Two ways to index a lattice are equally good if their strains are this close, as they are under a symmetry. */
const EQUAL_STRAINS = 0.01;

/**
 * Both bases are of reciprocal space, in the frame that is wanted. The deformation of real space is split as V R,
 * a turn and then a stretch, and the strain is V - 1.
 */
export function tensorOf(basis: Matrix, reference: Matrix): Tensor {
  const { 0: first, 1: lower, 2: upper, 3: second } = multiply(reference, inverse(basis));
  const length = Math.sqrt((first + second) ** 2 + (lower - upper) ** 2);
  const cos = (first + second) / length;
  const sin = (lower - upper) / length;
  return {
    along: first * cos - upper * sin - 1,
    across: lower * sin + second * cos - 1,
    shear: first * sin + upper * cos,
    rotation: Math.atan2(sin, cos),
  };
}

/** Half the difference of the two principal strains. */
export function distortionOf({ along, across, shear }: Tensor): number {
  return Math.sqrt(((along - across) / 2) ** 2 + shear ** 2);
}

export function greatestStrain(tensor: Tensor): number {
  return Math.abs(tensor.along + tensor.across) / 2 + distortionOf(tensor);
}

export function turnDeg({ rotation }: Tensor): number {
  return (Math.abs(rotation) * 180) / Math.PI;
}

/** The vectors of a lattice that answer to the reference's: those with the least strain, and then the least turn. */
export function indexedLike(basis: Matrix, reference: Matrix): Matrix {
  const steps = [-2, -1, 0, 1, 2];
  const hand = Math.sign(determinant(basis) * determinant(reference));
  const choices = steps
    .flatMap((a) => steps.flatMap((b) => steps.flatMap((c) => steps.map((d): Matrix => [a, b, c, d]))))
    .filter((change) => determinant(change) === hand)
    .map((change) => multiply(basis, change))
    .map((vectors) => ({ vectors, tensor: tensorOf(vectors, reference) }));
  const least = Math.min(...choices.map(({ tensor }) => greatestStrain(tensor)));
  return choices
    .filter(({ tensor }) => greatestStrain(tensor) < least + EQUAL_STRAINS)
    .reduce((a, b) => (turnDeg(b.tensor) < turnDeg(a.tensor) ? b : a)).vectors;
}
