// Principal components and non-negative factors, both from each position's scores in one subspace.
import { addMultiple, dot } from "../../core/maths.ts";
import { type Multiply, picked, type Rows, rowAt, rowsOf, stacked, transposed } from "./rows.ts";
import { eigenpairs } from "./subspace.ts";

/** A position's cells are about its row of `scores` times `basis`. */
export interface Compressed {
  readonly scores: Rows;
  readonly basis: Rows;
  /** The positions that the patterns are fitted to. */
  readonly sample: Int32Array;
}

/** A position's cells are about its row of `weights` times `patterns`. */
export interface Parts {
  readonly weights: Rows;
  readonly patterns: Rows;
}

const FACTOR_ROUNDS = 100;
const WEIGHT_SWEEPS = 40;

/** About the mean. `shares` holds each one's part of the variance in the subspace. */
export async function principalComponents(
  { scores, basis, sample }: Compressed,
  count: number,
  multiply: Multiply,
): Promise<Parts & { shares: number[] }> {
  const means = Array.from({ length: scores.width }, (_, part) =>
    sample.reduce((sum, position) => sum + scores.values[position * scores.width + part] / sample.length, 0),
  );
  const centred = rowsOf(
    scores.values.map((value, at) => value - means[at % scores.width]),
    scores.width,
  );
  const columns = transposed(picked(centred, sample));
  const pairs = eigenpairs(await multiply(columns, columns));
  const total = pairs.reduce((sum, { value }) => sum + value, 0);
  const first = pairs.slice(0, count);
  const axes = stacked(
    first.map(({ vector }) => vector),
    scores.width,
  );
  return {
    weights: await multiply(centred, axes),
    patterns: await multiply(axes, transposed(basis)),
    shares: first.map(({ value }) => value / total || 0),
  };
}

/** Brings each row of `weights` towards the non-negative solution of `gram × weights = right`, a part at a time. */
function improve({ count, width, values }: Rows, gram: Rows, right: Rows, sweeps: number): void {
  for (let first = 0; first < count * width; first += width) {
    for (let step = 0; step < sweeps * width; step++) {
      const part = step % width;
      let miss = right.values[first + part];
      for (let other = 0; other < width; other++) miss -= gram.values[part * width + other] * values[first + other];
      values[first + part] = Math.max(0, values[first + part] + (miss / gram.values[part * width + part] || 0));
    }
  }
}

/** The rows that stand out most, each from those before it. They are the purest of a mixture. */
function purest(rows: Rows, count: number): number[] {
  const left = Array.from({ length: rows.count }, (_, row) => rowAt(rows, row).slice());
  return Array.from({ length: count }, () => {
    const squares = left.map((row) => dot(row, row));
    const best = squares.indexOf(Math.max(...squares));
    const axis = left[best].map((part) => part / Math.sqrt(squares[best]) || 0);
    for (const row of left) addMultiple(row, -dot(row, axis), axis);
    return best;
  });
}

/** By alternating least squares, with the sample's cells never spelled out. */
export async function nonNegativeFactors(
  { scores, basis, sample }: Compressed,
  count: number,
  multiply: Multiply,
): Promise<Parts> {
  const fitted = picked(scores, sample);
  const [fittedColumns, basisColumns] = [fitted, basis].map(transposed);
  const patternColumns = await multiply(basisColumns, picked(fitted, purest(fitted, Math.min(count, fitted.count))));
  patternColumns.values.set(patternColumns.values.map((value) => Math.max(0, value)));
  const zerosFor = (rows: Rows): Rows =>
    rowsOf(new Float32Array(rows.count * patternColumns.width), patternColumns.width);
  async function weigh(weights: Rows, own: Rows, sweeps: number): Promise<void> {
    const patterns = transposed(patternColumns);
    improve(weights, await multiply(patterns, patterns), await multiply(own, await multiply(patterns, basis)), sweeps);
  }

  const fittedWeights = zerosFor(fitted);
  for (let round = 0; round < FACTOR_ROUNDS; round++) {
    await weigh(fittedWeights, fitted, 2);
    const maps = transposed(fittedWeights);
    const right = await multiply(basisColumns, await multiply(maps, fittedColumns));
    improve(patternColumns, await multiply(maps, maps), right, 2);
  }
  const weights = zerosFor(scores);
  await weigh(weights, scores, WEIGHT_SWEEPS);
  return { weights, patterns: transposed(patternColumns) };
}
