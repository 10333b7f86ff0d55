// The few directions along which most of a matrix's rows lie.
import { EigenvalueDecomposition } from "ml-matrix";
import type { Random } from "../../core/random.ts";
import { type Multiply, picked, type Rows, rowAt, stacked, transposed } from "./rows.ts";

/** Below this share of the largest, an eigenvalue of a float32 product is rounding. */
const LEAST_EIGENVALUE = 1e-6;
const ROUNDS = 2;

/** Of a symmetric matrix, the largest first. Each vector's largest part is positive. */
export function eigenpairs(matrix: Rows): { value: number; vector: number[] }[] {
  const entries = Array.from({ length: matrix.count }, (_, row) => Array.from(rowAt(matrix, row)));
  const { realEigenvalues, eigenvectorMatrix } = new EigenvalueDecomposition(entries, { assumeSymmetric: true });
  return realEigenvalues
    .map((value, at) => {
      const vector = eigenvectorMatrix.getColumn(at);
      const sign = Math.max(...vector) >= -Math.min(...vector) ? 1 : -1;
      return { value, vector: vector.map((part) => sign * part) };
    })
    .sort((a, b) => b.value - a.value);
}

/** Unit rows at right angles that span the same. Rows of zeros give one of zeros. */
async function orthonormal(rows: Rows, multiply: Multiply): Promise<Rows> {
  const pairs = eigenpairs(await multiply(rows, rows));
  const mixing = pairs
    .filter(({ value }) => value > LEAST_EIGENVALUE * pairs[0].value)
    .map(({ value, vector }) => vector.map((part) => part / Math.sqrt(value)));
  return mixing.length > 0 ? await multiply(stacked(mixing, rows.count), transposed(rows)) : picked(rows, [0]);
}

/** By subspace iteration, from some of the rows themselves. */
export async function subspaceOf(sample: Rows, most: number, random: Random, multiply: Multiply): Promise<Rows> {
  const columns = transposed(sample);
  let basis = picked(sample, random.sample(sample.count, Math.min(most, sample.count)));
  for (let round = 0; round < ROUNDS; round++) {
    const scores = await orthonormal(transposed(await multiply(sample, basis)), multiply);
    basis = transposed(await multiply(columns, scores));
  }
  return await orthonormal(basis, multiply);
}
