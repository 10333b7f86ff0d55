// Each frame's exposure, from its sum. Only what a specimen cannot do is taken for the instrument's: a whole edge
// column that stands out, and flicker from one row or frame to the next. A slow decay looks like a wedge, and stays.
import type { Pair } from "../../../core/geometry.ts";
import { clamp, correlation, mean, median } from "../../../core/maths.ts";
import { deviationAboutZero, spreadOf } from "../../../core/robust.ts";

/** For each position. NaN marks a frame that is to be left out. */
export interface FrameSums {
  readonly shape: Pair;
  readonly totals: Float64Array;
  /** The part of each total that lies in the bright field. */
  readonly bright: Float64Array;
}

/** A smaller change of exposure matters to nothing. */
const LEAST_CHANGE = 0.004;
/** A flyback lengthens a frame by more than this. */
const LEAST_EDGE_CHANGE = 0.03;
/** In standard errors. */
const SIGNIFICANT = 6;
/** A patch this large, in the middle of the scan, shows whether there is flicker. */
const PATCH_SIDE = 48;
const LEAST_SIDE = 8;
const GLANCED_STEPS = 400;
/** Flicker that adds less than a fifth to the shot noise's variance is not worth evening out. */
const STEADY = 1.2;
/** A row is compared with so many to either side. */
const NEAR_ROWS = 4;
/** Flicker changes as much from one frame to the next as between any two. A specimen's contrast changes less. */
const LEAST_WHITENESS = 0.7;
/** Rows must differ this many times as much as columns do. */
const ROWS_OVER_COLUMNS = 4;

/** The exposure of the first column and of the last, over that of the others. */
export function edgeExposures({ shape: [rows, cols], totals }: FrameSums): Pair {
  const ratioOf = (col: number, inward: number): number => {
    if (rows < 4 || cols < 4) return 1;
    const stepAt = (from: number): number[] =>
      Array.from({ length: rows }, (_, row) => totals[row * cols + from] / totals[row * cols + from + inward]);
    const [edge, next] = [spreadOf(stepAt(col)), spreadOf(stepAt(col + inward))];
    const least = Math.max(
      LEAST_EDGE_CHANGE,
      3 * Math.abs(next.middle - 1),
      (SIGNIFICANT * edge.deviation) / Math.sqrt(rows),
    );
    return edge.middle > 0 && Math.abs(edge.middle - 1) > least ? edge.middle : 1;
  };
  return [ratioOf(0, 1), ratioOf(cols - 1, -1)];
}

const varianceOf = (values: readonly number[]): number => spreadOf(values).deviation ** 2;
const stepsOf = (values: readonly number[], apart: number): number[] =>
  values.slice(apart).map((value, at) => (value - values[at]) * Math.SQRT1_2);
const middleOf = (values: ArrayLike<number>): number => spreadOf(values).middle;

function meanOfFinite(values: readonly number[]): number {
  return mean(values.filter(Number.isFinite));
}

interface Flicker {
  /** The usual total and share of the bright field, and how the specimen moves the one with the other. */
  readonly total: number;
  readonly share: number;
  readonly slope: number;
  /** The shares of a row's and of a frame's departure that are the current's. */
  readonly ofRows: number;
  readonly ofFrames: number;
}

function findFlicker(
  { shape, totals, bright }: FrameSums,
  shotVariance: (total: number) => number,
  margin: number,
): Flicker {
  const [rows, cols] = shape.map((length) => Math.min(length, PATCH_SIDE));
  const first = ((shape[0] - rows) >> 1) * shape[1] + ((shape[1] - cols) >> 1);
  const positionOf = (at: number): number => first + Math.floor(at / cols) * shape[1] + (at % cols);
  // Most scans are steady, which a few steps from one row to the next show.
  const stride = Math.floor((rows * cols) / GLANCED_STEPS) | 1;
  const glanced = Array.from({ length: Math.floor(((rows - 1) * cols) / stride) }, (_, at) => positionOf(at * stride));
  const total = middleOf(glanced.map((at) => totals[at]));
  const shot = shotVariance(total) / total ** 2;
  const steps = glanced.map((at) => ((totals[at + shape[1]] - totals[at]) / total) * Math.SQRT1_2);
  if (!(total > 0 && varianceOf(steps) > STEADY * margin * shot + LEAST_CHANGE ** 2))
    return { total, share: 0, slope: 0, ofRows: 0, ofFrames: 0 };

  const positions = Array.from({ length: rows * cols }, (_, at) => positionOf(at));
  const sums = positions.map((at) => totals[at] / total - 1);
  // What the specimen scatters past the detector goes with what it scatters out of the bright field.
  const shares = positions.map((at) => bright[at] / totals[at]);
  const [share, limit] = [middleOf(shares), SIGNIFICANT * Math.sqrt(varianceOf(sums))];
  const isUsual = (_: number, at: number): boolean => Math.abs(sums[at]) <= limit && Number.isFinite(shares[at]);
  const [x, y] = [shares.filter(isUsual), sums.filter(isUsual)];
  const link = correlation(x, y);
  const slope =
    Math.abs(link) * Math.sqrt(x.length) > SIGNIFICANT / 2 ? link * Math.sqrt(varianceOf(y) / varianceOf(x)) || 0 : 0;
  const rest = sums.map((sum, at) => (isUsual(sum, at) ? sum - slope * (shares[at] - share) : Number.NaN));
  const isSpecimens = (excess: number): boolean =>
    !(excess > Math.max(LEAST_CHANGE ** 2, (slope ** 2 * varianceOf(x)) / 2));

  const ofRow = Array.from({ length: rows }, (_, row) => meanOfFinite(rest.slice(row * cols, (row + 1) * cols)));
  const ofCol = Array.from({ length: cols }, (_, col) =>
    meanOfFinite(ofRow.map((own, row) => rest[row * cols + col] - own)),
  );
  const within = rest.map((value, at) => value - ofRow[Math.floor(at / cols)]);
  const near = Math.min(
    varianceOf(stepsOf(within, 1)),
    varianceOf(stepsOf(within, cols)),
    varianceOf(stepsOf(sums, 1)),
  );
  const isWhite = near - shot > LEAST_WHITENESS * (varianceOf(within) - shot);
  const flickers =
    isWhite && near > margin * shot * (1 + (2 * SIGNIFICANT) / Math.sqrt(within.length)) && !isSpecimens(near - shot);

  const [nextRow, rowAfter] = [1, 2].map((apart) => meanOfFinite(stepsOf(ofRow, apart).map((step) => step * step)));
  // A few large steps are layers.
  const usualStep = deviationAboutZero(stepsOf(ofRow, 1)) ** 2;
  const byChance = Math.max(near / cols, (varianceOf(stepsOf(ofCol, 1)) * rows) / cols);
  const rowsFlicker =
    usualStep > ROWS_OVER_COLUMNS * byChance &&
    usualStep > nextRow / ROWS_OVER_COLUMNS &&
    nextRow > (LEAST_WHITENESS * rowAfter) / 2 &&
    !isSpecimens(nextRow - byChance);
  return {
    total,
    share,
    slope,
    ofRows: rowsFlicker ? 1 - byChance / nextRow : 0,
    ofFrames: flickers ? 1 - shot / near : 0,
  };
}

/**
 * Each frame's exposure by flicker alone, or undefined if there is none. `shotVariance` is that of a frame's sum, whose
 * true noise may be `margin` times as much.
 */
export function flickerOf(
  sums: FrameSums,
  shotVariance: (total: number) => number,
  margin: number,
): Float64Array | undefined {
  const { shape, totals, bright } = sums;
  const [rows, cols] = shape;
  if (Math.min(rows, cols) < LEAST_SIDE) return undefined;
  const { total, share, slope, ofRows, ofFrames } = findFlicker(sums, shotVariance, margin);
  if (ofRows === 0 && ofFrames === 0) return undefined;

  const rest = totals.map((own, at) => own / total - slope * (bright[at] / own - share));
  const ofRow = Array.from({ length: rows }, (_, row) => middleOf(rest.subarray(row * cols, (row + 1) * cols)));
  const usual = ofRow.map((_, row) => median(ofRow.slice(Math.max(0, row - NEAR_ROWS), row + NEAR_ROWS + 1)));
  const departures = rest.map((own, at) => own / ofRow[Math.floor(at / cols)] - 1);
  // Whatever lies far outside the flicker, such as a particle beyond the patch, is the specimen.
  const limit = SIGNIFICANT * spreadOf(departures).deviation;
  // Frames that are all alike but for flicker show the current from row to row too.
  const isEven = ofFrames > 0 && varianceOf(ofRow) < 2 * varianceOf(stepsOf(ofRow, 1));
  const level = isEven ? meanOfFinite(ofRow) : undefined;
  return departures.map((departure, at) => {
    const row = Math.floor(at / cols);
    const ofThisRow = 1 + ofRows * (ofRow[row] / (level ?? usual[row]) - 1);
    return clamp(ofThisRow * (Math.abs(departure) <= limit ? 1 + ofFrames * departure : 1) || 1, 0.1, 10);
  });
}
