// The centre of mass of each frame, from its moments.
import type { Reduced } from "../../compute/backend.ts";
import { toFloat64 } from "../../core/arrays.ts";
import type { Pair } from "../../core/geometry.ts";
import { LeastSquares } from "../../core/linear-algebra.ts";
import { twinned } from "../../core/loops.ts";

/** Two components at each scan position. */
export interface VectorField {
  readonly row: Float64Array;
  readonly col: Float64Array;
}

/** Each frame's sum, and its centre of mass in detector pixels. That is less the mean, and 0 unless the sum is positive. */
export interface Masses {
  readonly totals: Float64Array;
  readonly centres: VectorField;
}

const isPositive = (total: number): boolean => total > 0 && total < Number.POSITIVE_INFINITY;

const centreInto = twinned("centreInto", (out: Float64Array, moment: Float64Array, totals: Float64Array): void => {
  let sum = 0;
  let frames = 0;
  for (let at = 0; at < out.length; at++) {
    if (!isPositive(totals[at])) continue;
    out[at] = moment[at] / totals[at];
    sum += out[at];
    frames++;
  }
  const mean = sum / frames;
  for (let at = 0; at < out.length; at++) if (isPositive(totals[at])) out[at] -= mean;
});

export function massesOf(moments: NonNullable<Reduced["moments"]>): Masses {
  const totals = toFloat64(moments.total);
  const centres = { row: new Float64Array(totals.length), col: new Float64Array(totals.length) };
  centreInto(centres.row, moments.row, totals);
  centreInto(centres.col, moments.col, totals);
  return { totals, centres };
}

const ROW_SUMS = 5;

const sumRows = twinned(
  "sumRows",
  (
    sums: Float64Array,
    values: Float64Array,
    totals: Float64Array,
    taper: Float64Array,
    rows: number,
    cols: number,
  ): void => {
    for (let row = 0; row < rows; row++) {
      let weights = 0;
      let places = 0;
      let squares = 0;
      let level = 0;
      let moment = 0;
      for (let col = 0, at = row * cols; col < cols; col++, at++) {
        if (!isPositive(totals[at])) continue;
        const weight = taper[row] * taper[rows + col];
        weights += weight;
        places += weight * col;
        squares += weight * col * col;
        level += weight * values[at];
        moment += weight * col * values[at];
      }
      sums.set([weights, places, squares, level, moment], ROW_SUMS * row);
    }
  },
);

/**
 * The best plane over the frames that count, as `[down, across, level]` with slopes from one side of the scan to the
 * other. A `taper` weighs the rows, then the columns. A line scan has one slope only.
 */
export function fitPlane(
  values: Float64Array,
  totals: Float64Array,
  [rows, cols]: Pair,
  taper: Float64Array = new Float64Array(rows + cols).fill(1),
): number[] {
  const sums = new Float64Array(ROW_SUMS * rows);
  sumRows(sums, values, totals, taper, rows, cols);
  const fit = new LeastSquares(3);
  if (rows === 1) fit.add([1, 0, 0], 0);
  if (cols === 1) fit.add([0, 1, 0], 0);
  for (let row = 0; row < rows; row++) {
    const [weights, places, squares, level, moment] = sums.subarray(ROW_SUMS * row);
    if (weights === 0) continue;
    // A row counts as its centroid, and its own slope about that.
    const middle = places / weights;
    const spread = squares - middle * places;
    fit.add([row / rows, middle / cols, 1], level / weights, weights);
    if (spread > 1e-12 * squares) fit.add([0, 1 / cols, 0], (moment - middle * level) / spread, spread);
  }
  return fit.solve() ?? [0, 0, 0];
}

export function centresLessPlane({ totals, centres }: Masses, shape: Pair, taper?: Float64Array): VectorField {
  const [rows, cols] = shape;
  const flattened = (values: Float64Array): Float64Array => {
    const [down, across, level] = fitPlane(values, totals, shape, taper);
    const out = new Float64Array(values.length);
    for (let row = 0, at = 0; row < rows; row++) {
      for (let col = 0; col < cols; col++, at++)
        if (isPositive(totals[at])) out[at] = values[at] - ((down * row) / rows + (across * col) / cols + level);
    }
    return out;
  };
  return { row: flattened(centres.row), col: flattened(centres.col) };
}
