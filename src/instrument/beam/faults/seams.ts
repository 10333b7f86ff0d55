// Rows and columns that count too much, as the wide pixels do where a detector's chips meet. Where two cross in the
// disk, they look like a small, bright disk of their own.
import type { Gap } from "./gaps.ts";
import { type Lines, valuesOf } from "./lines.ts";

/** Two wide pixels, and a masked gap between them that was filled from them. */
const MOST_WIDTH_PX = 6;
/** A pair of lines that count more than this many times too much are hot, and not wide. */
const MOST_WIDE_GAIN = 4;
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

export function seamsAmong(pattern: Float64Array, lines: Lines): Gap[] {
  const { axis, totals } = lines;
  const seams: Gap[] = [];
  for (let first = 1; first < totals.length; first++) {
    if (!(totals[first] > LEAST_GAIN * totals[first - 1])) continue;
    for (let last = first; last < first + MOST_WIDTH_PX; last++) {
      if (!(totals[last] > LEAST_GAIN * totals[last + 1] && standsOut(pattern, lines, first, last))) continue;
      const gain = (totals[first] + totals[last]) / (totals[first - 1] + totals[last + 1]);
      const isWide = last === first + 1 && gain < MOST_WIDE_GAIN;
      seams.push({ axis, first, last, lackingPx: isWide ? 2 * (Math.round(gain) - 1) : 0 });
      first = last;
      break;
    }
  }
  return seams;
}
