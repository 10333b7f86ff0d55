// What each grain's strain is measured against.
import { forEachIndex } from "../../core/garbage.ts";
import type { Pair, Region } from "../../core/geometry.ts";
import { type Matrix, multiply } from "../../core/linear-algebra.ts";
import { mean, median } from "../../core/maths.ts";
import { greatestStrain, type Tensor, tensorOf, turnDeg } from "./deformation.ts";
import { dropFit, type Fits, GRAIN_TURN_DEG, matrixAt } from "./grains.ts";

export interface Grain {
  readonly positions: number;
  /** Its median vectors, and how they differ from the first grain's reference. */
  readonly basis: Matrix;
  readonly tensor: Tensor;
  /** Absent if the grain has no strain, as it is of another lattice. */
  readonly reference?: Matrix;
}

export interface Referring {
  readonly reference?: Region;
  readonly ownReference: boolean;
  readonly maxStrain: number;
  readonly maxRotationDeg?: number;
}

/** The share of a reference region's values that is left out at each end of their mean. */
const TRIMMED = 0.1;
/** Among all its turns, another zone axis often comes within 10% of the reference. No loose grain holds a strain above this. */
const MOST_TURNED_STRAIN = 0.04;

function trimmedMean(values: Float64Array): number {
  const left = Math.floor(TRIMMED * values.length);
  return mean(values.sort().subarray(left, values.length - left));
}

/** Turns are averaged apart, since vectors that point different ways average to a shorter one. */
function usualBasis({ bases }: Fits, positions: readonly number[], average: (values: Float64Array) => number): Matrix {
  const turnBy = (angle: number): Matrix => [Math.cos(angle), -Math.sin(angle), Math.sin(angle), Math.cos(angle)];
  const first = matrixAt(bases, positions[0]);
  const turns = new Float64Array(positions.length);
  const parts = [0, 1, 2, 3].map(() => new Float64Array(positions.length));
  forEachIndex(positions.length, (i) => {
    const basis = matrixAt(bases, positions[i]);
    turns[i] = tensorOf(basis, first).rotation;
    const unturned = multiply(turnBy(-turns[i]), basis);
    for (let part = 0; part < 4; part++) parts[part][i] = unturned[part];
  });
  return multiply(turnBy(average(turns)), matrixAt(parts.map(average), 0));
}

export function firstGrainIn({ grains }: Fits, [, scanCols]: Pair, { rows, cols }: Region): number[] {
  const positions: number[] = [];
  for (let row = rows[0]; row < rows[1]; row++)
    for (let at = row * scanCols + cols[0]; at < row * scanCols + cols[1]; at++)
      if (grains[at] === 0) positions.push(at);
  return positions;
}

/**
 * A region that is said to be unstrained gives its mean; a grain, its median. Fits that lie beyond the limits of
 * their reference are dropped. `rounding` undoes the detector's stretch.
 */
export function referGrains(
  fits: Fits,
  count: number,
  inReference: readonly number[],
  rounding: Matrix,
  { reference: region, ownReference, maxStrain, maxRotationDeg }: Referring,
): Grain[] {
  const members = Array.from({ length: count }, (): number[] => []);
  for (let position = 0; position < fits.grains.length; position++) members[fits.grains[position]]?.push(position);
  const common = usualBasis(fits, inReference, region ? trimmedMean : median);
  const against = (basis: Matrix, reference: Matrix): Tensor =>
    tensorOf(multiply(rounding, basis), multiply(rounding, reference));
  return members.map((positions, grain) => {
    const basis = grain === 0 && !region ? common : usualBasis(fits, positions, median);
    const tensor = against(basis, common);
    const isNear = turnDeg(tensor) <= (maxRotationDeg ?? GRAIN_TURN_DEG);
    const isAlike = greatestStrain(tensor) <= (isNear ? maxStrain : Math.min(maxStrain, MOST_TURNED_STRAIN));
    const reference = grain > 0 && ownReference ? basis : grain === 0 || isAlike ? common : undefined;
    let kept = 0;
    for (const position of positions) {
      const own = reference && against(matrixAt(fits.bases, position), reference);
      if (own && greatestStrain(own) <= maxStrain && turnDeg(own) <= (maxRotationDeg ?? 180)) kept++;
      else dropFit(fits, position);
    }
    return { positions: positions.length, basis, tensor, reference: kept > 0 || grain === 0 ? reference : undefined };
  });
}
