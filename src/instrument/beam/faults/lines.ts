// A pattern's rows and columns, whose sums show a fault of a whole line.
import type { Pair } from "../../../core/geometry.ts";
import { quantile } from "../pattern.ts";

/** Of the lower quartile of the steps between lines: six standard deviations of the stripes in a dark level. */
const LEAST_STEP = 20;

export interface Lines {
  readonly axis: "rows" | "columns";
  readonly totals: Float64Array;
  readonly length: number;
  pixelAt(line: number, along: number): number;
}

export function valuesOf(pattern: Float64Array, { length, pixelAt }: Lines, line: number): number[] {
  return Array.from({ length }, (_, along) => pattern[pixelAt(line, along)]);
}

/** From one line's total to the next, for it to be more than a stripe. */
export function leastStepOf({ totals }: Lines): number {
  const steps = totals.subarray(1).map((total, line) => Math.abs(total - totals[line]));
  return LEAST_STEP * quantile(steps, 0.25);
}

function sumLines(ofRows: Float64Array, ofCols: Float64Array, pattern: Float64Array): void {
  for (let row = 0, at = 0; row < ofRows.length; row++) {
    let total = 0;
    for (let col = 0; col < ofCols.length; col++, at++) {
      total += pattern[at];
      ofCols[col] += pattern[at];
    }
    ofRows[row] = total;
  }
}

export function linesOf(pattern: Float64Array, [rows, cols]: Pair): Lines[] {
  const ofRows = new Float64Array(rows);
  const ofCols = new Float64Array(cols);
  sumLines(ofRows, ofCols, pattern);
  return [
    { axis: "rows", totals: ofRows, length: cols, pixelAt: (row, col) => row * cols + col },
    { axis: "columns", totals: ofCols, length: rows, pixelAt: (col, row) => row * cols + col },
  ];
}
