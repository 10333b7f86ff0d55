// Rows and columns that count too much, as the wide pixels do where a detector's chips meet. Where two cross in the
// disk, they look like a small, bright disk of their own.
import { type Lines, valuesOf } from "./lines.ts";

const MOST_WIDTH_PX = 2;
/** Over the lines to either side. Medipix's wide pixels count up to three times as much. */
const LEAST_GAIN = 1.5;
/** A sharp spot stands out in the same way, but not for this long. */
const LEAST_LENGTH_PX = 8;
/** Of the brightest place beside the line: only there is the gain beyond noise. */
const LIT_SHARE = 0.2;

function standsOut(pattern: Float64Array, lines: Lines, first: number, last: number): boolean {
  const [before, firstLine, lastLine, after] = [first - 1, first, last, last + 1].map((line) =>
    valuesOf(pattern, lines, line),
  );
  const lit = LIT_SHARE * Math.max(...before, ...after);
  let run = 0;
  for (let along = 0; along < lines.length && run < LEAST_LENGTH_PX; along++) {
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

/** Their pixels, in raster order. */
export function findSeams(pattern: Float64Array, axes: readonly Lines[]): number[] {
  return [...new Set(axes.flatMap((lines) => seamsAmong(pattern, lines)))].sort((a, b) => a - b);
}
