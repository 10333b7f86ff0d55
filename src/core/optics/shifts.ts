// How far aberrations shift the image seen along each ray, and back from such shifts.
import { StemkitError } from "../errors.ts";
import { type Pair, wrapDegrees } from "../geometry.ts";
import { apply, LeastSquares, type Matrix } from "../linear-algebra.ts";
import { type Aberrations, aberrationTerms, checkAberrations, toPolar } from "./aberrations.ts";

export interface FirstOrder {
  readonly aberrations: Required<Pick<Aberrations, "C10" | "C12" | "phi12">>;
  readonly rotationDeg: number;
  readonly transposed: boolean;
}

/** From the detector's frame to the scan's. */
export function orientationMatrix(rotationDeg: number, transposed: boolean): Matrix {
  const cos = Math.cos((rotationDeg * Math.PI) / 180);
  const sin = Math.sin((rotationDeg * Math.PI) / 180);
  return transposed ? [-sin, cos, cos, sin] : [cos, -sin, sin, cos];
}

/** `grad chi / 2 pi` in angstrom, for a ray at `angleMrad` in the scan's frame: that ray sees the specimen at probe + shift. */
export function imageShift(aberrations: Aberrations, angleMrad: Pair): Pair {
  const tilt = 1e-3 * Math.hypot(...angleMrad);
  const azimuth = Math.atan2(angleMrad[1], angleMrad[0]);
  let outward = 0;
  let around = 0;
  for (const { order, fold, sizeAngstrom, angle } of aberrationTerms(checkAberrations(aberrations))) {
    outward += sizeAngstrom * tilt ** order * Math.cos(fold * (azimuth - angle));
    around -= ((sizeAngstrom * tilt ** order * fold) / (order + 1)) * Math.sin(fold * (azimuth - angle));
  }
  return apply(orientationMatrix((azimuth * 180) / Math.PI, false), [outward, around]);
}

/** At the right orientation the matrix is symmetric. With no rotation to try, the smaller astigmatism decides. */
function looksTransposed([a, b, c, d]: Matrix, rotationDeg: number | undefined): boolean {
  if (rotationDeg === undefined) return a * d < b * c;
  const [cos, , sin] = orientationMatrix(rotationDeg, false);
  return Math.abs(sin * (b + c) + cos * (a - d)) < Math.abs(sin * (a + d) + cos * (b - c));
}

/**
 * The aberrations and orientation behind `shift = matrix * angle`, in angstrom and detector-frame mrad.
 * Shifts cannot tell (t, chi) from (t + 180, -chi), nor a transpose from astigmatism larger than the
 * defocus: unless told, this takes C10 <= 0 and the smaller astigmatism.
 */
export function explainShifts(matrix: Matrix, known: { rotationDeg?: number; transposed?: boolean } = {}): FirstOrder {
  const transposed = known.transposed ?? looksTransposed(matrix, known.rotationDeg);
  const [a, b, c, d] = transposed ? [matrix[1], matrix[0], matrix[3], matrix[2]] : matrix;
  const rotationDeg = known.rotationDeg ?? wrapDegrees((Math.atan2(b - c, -a - d) * 180) / Math.PI);
  const turn = orientationMatrix(rotationDeg, false);
  const top = apply(turn, [a, b]);
  const bottom = apply(turn, [c, d]);
  // Angstrom per mrad is 100 nm per radian, and each coefficient is the mean of two entries.
  const cartesian = {
    C10: 50 * (top[0] + bottom[1]),
    C12a: 50 * (top[0] - bottom[1]),
    C12b: 50 * (top[1] + bottom[0]),
  };
  return { aberrations: toPolar(cartesian) as FirstOrder["aberrations"], rotationDeg, transposed };
}

export interface MeasuredShift {
  /** In the detector's frame. */
  readonly angleMrad: Pair;
  readonly shiftAngstrom: Pair;
  readonly weight?: number;
}

/** The best `shift = matrix * angle + offset`, or undefined if the rays lie on one line. */
export function fitShiftMatrix(shifts: readonly MeasuredShift[]): { matrix: Matrix; offset: Pair } | undefined {
  const [row, col] = [0, 1].map((axis) => {
    const fit = new LeastSquares(3);
    for (const { angleMrad, shiftAngstrom, weight } of shifts) fit.add([...angleMrad, 1], shiftAngstrom[axis], weight);
    return fit.solve();
  });
  return row && col && { matrix: [row[0], row[1], col[0], col[1]], offset: [row[2], col[2]] };
}

/** C10, C12, phi12 and the orientation from measured shifts. Of two equal answers it takes C10 <= 0. */
export function aberrationsFromShifts(
  shifts: readonly MeasuredShift[],
  known: { rotationDeg?: number; transposed?: boolean } = {},
): FirstOrder {
  const fit = fitShiftMatrix(shifts);
  if (!fit)
    throw new StemkitError("invalid-option", "shifts are needed for at least three rays that are not in one line");
  return explainShifts(fit.matrix, known);
}
