// Small matrices and systems of equations, in float64. Screening needs them, and would pay for a library's loading.
import type { Pair } from "./geometry.ts";

/** 2 × 2, by rows. */
export type Matrix = readonly [number, number, number, number];

/** As a share of its diagonal entry. A smaller pivot is rounding error, and its unknown is not fixed. */
const LEAST_PIVOT = 1e-12;

// These run for every position, and taking arrays apart would cost more than their arithmetic.
export function apply(m: Matrix, pair: Pair): Pair {
  return [m[0] * pair[0] + m[1] * pair[1], m[2] * pair[0] + m[3] * pair[1]];
}

export function multiply(m: Matrix, n: Matrix): Matrix {
  return [m[0] * n[0] + m[1] * n[2], m[0] * n[1] + m[1] * n[3], m[2] * n[0] + m[3] * n[2], m[2] * n[1] + m[3] * n[3]];
}

export function determinant(m: Matrix): number {
  return m[0] * m[3] - m[1] * m[2];
}

export function inverse(matrix: Matrix): Matrix {
  const scale = 1 / determinant(matrix);
  return [matrix[3] * scale, -matrix[1] * scale, -matrix[2] * scale, matrix[0] * scale];
}

/** Of a matrix whose eigenvalues are real, as a symmetric one's are. */
export function eigenvalues([a, b, c, d]: Matrix): [least: number, most: number] {
  const spread = Math.sqrt(Math.max(0, ((a - d) / 2) ** 2 + b * c));
  return [(a + d) / 2 - spread, (a + d) / 2 + spread];
}

/** From a symmetric matrix's lower half; undefined unless it is positive definite. */
export function choleskyFactor(matrix: readonly ArrayLike<number>[]): Float64Array[] | undefined {
  const size = matrix.length;
  const factor: Float64Array[] = [];
  // The zeros with which a row begins stay zeros, and in a banded matrix they are most of it.
  const starts = new Int32Array(size);
  for (let row = 0; row < size; row++) {
    const given = matrix[row];
    const own = new Float64Array(size);
    factor.push(own);
    while (starts[row] < row && given[starts[row]] === 0) starts[row]++;
    for (let col = starts[row]; col <= row; col++) {
      const other = factor[col];
      let known = 0;
      for (let k = Math.max(starts[row], starts[col]); k < col; k++) known += own[k] * other[k];
      const rest = given[col] - known;
      if (row === col && !(rest > LEAST_PIVOT * Math.abs(given[row]))) return undefined;
      own[col] = row === col ? Math.sqrt(rest) : rest / other[col];
    }
  }
  return factor;
}

export function solveFactored(factor: readonly Float64Array[], right: ArrayLike<number>): number[] {
  const size = right.length;
  const solution = Array.from(right);
  for (let row = 0; row < size; row++) {
    const own = factor[row];
    let known = 0;
    for (let k = 0; k < row; k++) known += own[k] * solution[k];
    solution[row] = (solution[row] - known) / own[row];
  }
  for (let row = size - 1; row >= 0; row--) {
    for (let later = row + 1; later < size; later++) solution[row] -= factor[later][row] * solution[later];
    solution[row] /= factor[row][row];
  }
  return solution;
}

/** Solves a symmetric positive-definite system by Cholesky's method; undefined if it is not one. */
export function solvePositive(matrix: readonly ArrayLike<number>[], right: ArrayLike<number>): number[] | undefined {
  const factor = choleskyFactor(matrix);
  return factor && solveFactored(factor, right);
}

/** Undefined unless the symmetric matrix is positive definite. */
export function invertPositive(matrix: readonly ArrayLike<number>[]): number[][] | undefined {
  const factor = choleskyFactor(matrix);
  return factor?.map((_, axis) =>
    solveFactored(
      factor,
      factor.map((_, other) => Number(other === axis)),
    ),
  );
}

/** Linear least squares, gathered one equation at a time. */
export class LeastSquares {
  readonly #normal: Float64Array[];
  readonly #right: Float64Array;

  constructor(unknowns: number) {
    this.#normal = Array.from({ length: unknowns }, () => new Float64Array(unknowns));
    this.#right = new Float64Array(unknowns);
  }

  add(coefficients: readonly number[], value: number, weight = 1): void {
    for (let row = 0; row < coefficients.length; row++) {
      this.#right[row] += weight * coefficients[row] * value;
      for (let col = 0; col <= row; col++) this.#normal[row][col] += weight * coefficients[row] * coefficients[col];
    }
  }

  /** Undefined if the equations do not fix every unknown. */
  solve(): number[] | undefined {
    return solvePositive(this.#normal, this.#right);
  }

  /** Of the unknowns, if each weight is one over its equation's variance. */
  variances(): number[] | undefined {
    return invertPositive(this.#normal)?.map((row, axis) => row[axis]);
  }
}
