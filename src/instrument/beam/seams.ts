// Rows and columns that count too much, as the wide pixels do where a detector's chips meet. Where two cross in the
// disk, they look like a small, bright disk of their own.
import type { Pair } from "../../core/geometry.ts";

const MOST_WIDTH_PX = 2;
/** Over the lines to either side. Medipix's wide pixels count up to three times as much. */
const LEAST_GAIN = 1.5;
/** A sharp spot stands out in the same way, but not for this long. */
const LEAST_LENGTH_PX = 8;
/** Of the brightest place beside the line: only there is the gain beyond noise. */
const LIT_SHARE = 0.2;

interface Lines {
  readonly totals: Float64Array;
  readonly length: number;
  pixelAt(line: number, along: number): number;
}

function standsOut(pattern: Float64Array, { length, pixelAt }: Lines, first: number, last: number): boolean {
  const valuesOf = (line: number): number[] => Array.from({ length }, (_, along) => pattern[pixelAt(line, along)]);
  const [before, firstLine, lastLine, after] = [first - 1, first, last, last + 1].map(valuesOf);
  const lit = LIT_SHARE * Math.max(...before, ...after);
  let run = 0;
  for (let along = 0; along < length && run < LEAST_LENGTH_PX; along++) {
    const isLit = Math.min(before[along], after[along]) > lit;
    const least = Math.min(firstLine[along], lastLine[along]);
    run = isLit && least > LEAST_GAIN * Math.max(before[along], after[along]) ? run + 1 : 0;
  }
  return run === LEAST_LENGTH_PX;
}

function seamsAmong(pattern: Float64Array, lines: Lines): number[] {
  const { totals, length, pixelAt } = lines;
  const pixels: number[] = [];
  for (let first = 1; first < totals.length; first++) {
    if (!(totals[first] > LEAST_GAIN * totals[first - 1])) continue;
    for (let last = first; last < first + MOST_WIDTH_PX; last++) {
      if (!(totals[last] > LEAST_GAIN * totals[last + 1] && standsOut(pattern, lines, first, last))) continue;
      for (let line = first; line <= last; line++)
        for (let along = 0; along < length; along++) pixels.push(pixelAt(line, along));
    }
  }
  return pixels;
}

function sumLines(ofRows: Float64Array, ofCols: Float64Array, pattern: Float64Array): void {
  for (let row = 0, at = 0; row < ofRows.length; row++) {
    for (let col = 0; col < ofCols.length; col++, at++) {
      ofRows[row] += pattern[at];
      ofCols[col] += pattern[at];
    }
  }
}

/** Their pixels, in raster order. */
export function findSeams(pattern: Float64Array, [rows, cols]: Pair): number[] {
  const ofRows = new Float64Array(rows);
  const ofCols = new Float64Array(cols);
  sumLines(ofRows, ofCols, pattern);
  const pixels = new Set([
    ...seamsAmong(pattern, { totals: ofRows, length: cols, pixelAt: (row, col) => row * cols + col }),
    ...seamsAmong(pattern, { totals: ofCols, length: rows, pixelAt: (col, row) => row * cols + col }),
  ]);
  return [...pixels].sort((a, b) => a - b);
}
