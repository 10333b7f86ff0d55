// Matrices of float32, and their products on every core. bench/analyses/cluster.ts shows why a library does not multiply them.
import { type Backend, preparedStream } from "../../compute/backend.ts";
import { defineWork, type FrameResults } from "../../compute/frame-work.ts";
import { bytesOf, indices } from "../../core/arrays.ts";
import { rawBlock } from "../../core/blocks.ts";
import type { Control } from "../../core/control.ts";
import { dot } from "../../core/maths.ts";

export interface Rows {
  readonly count: number;
  readonly width: number;
  readonly values: Float32Array;
}

export const rowsOf = (values: Float32Array, width: number): Rows => ({ count: values.length / width, width, values });

export function rowAt({ width, values }: Rows, row: number): Float32Array {
  return values.subarray(row * width, (row + 1) * width);
}

export function stacked(rows: readonly ArrayLike<number>[], width: number): Rows {
  const values = new Float32Array(rows.length * width);
  for (const [at, row] of rows.entries()) values.set(row, at * width);
  return rowsOf(values, width);
}

export function picked(rows: Rows, wanted: ArrayLike<number>): Rows {
  return stacked(
    Array.from(wanted, (row) => rowAt(rows, row)),
    rows.width,
  );
}

/** So many rows at a time stay in the cache. */
const BAND = 16;

export function transposed({ count, width, values }: Rows): Rows {
  const out = new Float32Array(values.length);
  for (let first = 0; first < count; first += BAND) {
    const end = Math.min(count, first + BAND);
    for (let col = 0; col < width; col++)
      for (let row = first; row < end; row++) out[col * count + row] = values[row * width + col];
  }
  return rowsOf(out, count);
}

/** Scales each row to a length of 1, unless it is all zeros. */
export function normalise({ width, values }: Rows): void {
  for (let first = 0; first < values.length; first += width) {
    let squares = 0;
    for (let at = first; at < first + width; at++) squares += values[at] * values[at];
    const scale = squares > 0 ? 1 / Math.sqrt(squares) : 0;
    for (let at = first; at < first + width; at++) values[at] *= scale;
  }
}

/** The pass takes this many rows as one frame, so that each row of the other matrix is loaded once for all of them. */
const ROWS_AT_ONCE = 4;

const products = defineWork("products", "float32", ({ other }: { other: Float32Array }, [rows, width]) => (frame) => {
  const count = other.length / width;
  return Array.from({ length: rows * count }, (_, at) => {
    const row = Math.floor(at / count);
    return dot(frame.subarray(row * width, (row + 1) * width), other.subarray((at % count) * width));
  });
});

/** The product of each row of `a` with each row of `b`. */
export type Multiply = (a: Rows, b: Rows) => Promise<Rows>;

export function multiplierOn(backend: Backend, { signal }: Control): Multiply {
  return async (a, b) => {
    const positions = Math.ceil(a.count / ROWS_AT_ONCE);
    const whole = a.count % ROWS_AT_ONCE === 0 ? a.values : new Float32Array(positions * ROWS_AT_ONCE * a.width);
    if (whole !== a.values) whole.set(a.values);
    const stream = {
      ...preparedStream("float32", [ROWS_AT_ONCE, a.width]),
      positions,
      frameCount: positions,
      blocks: () => [rawBlock("a matrix", "float32", bytesOf(whole), indices(positions), indices(positions))],
    };
    const { work } = await backend.reduce(stream, { work: [products({ other: b.values })] }, { signal });
    return rowsOf((work as FrameResults[])[0].values.subarray(0, a.count * b.count) as Float32Array, b.count);
  };
}
