// Rows and columns that count too much, as the wide pixels do where a detector's chips meet. Where two cross in the
// disk, they look like a small, bright disk of their own.
import type { Pair } from "../../../core/geometry.ts";
import { median } from "../../../core/maths.ts";
import type { Gap } from "./gaps.ts";
import { type Lines, leastStepOf, linesOf, valuesOf } from "./lines.ts";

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
/** A line is tried at so many places. Noise raises under a quarter of them, and spots or a stop spoil some. */
const [PLACES, MOST_MISSES] = [32, 10];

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

/** Whether a test holds at all but so many of the places along a line. */
function holdsAlong({ length }: Lines, mostMisses: number, holds: (along: number) => boolean): boolean {
  if (length < PLACES) return false;
  for (let place = 0, misses = 0; place < PLACES; place++)
    if (!holds(Math.floor(((place + 0.5) * length) / PLACES)) && ++misses > mostMisses) return false;
  return true;
}

/** Whether a line mostly outshines its neighbour. That shows a seam in the dark field, beside a beam that outweighs the totals. */
function isRaised(pattern: Float64Array, lines: Lines, line: number, beside: number): boolean {
  const outshines = (along: number): boolean =>
    pattern[lines.pixelAt(line, along)] > LEAST_GAIN * pattern[lines.pixelAt(beside, along)];
  return beside < lines.totals.length && holdsAlong(lines, PLACES / 2, outshines);
}

/** Against both sides at once, so that the flank of a spot cancels. */
function hasWideGain(pattern: Float64Array, lines: Lines, first: number, last: number): boolean {
  return holdsAlong(lines, MOST_MISSES, (along) => {
    const at = (line: number): number => Math.max(0, pattern[lines.pixelAt(line, along)]);
    const gain = Math.sqrt((at(first) * at(last)) / (at(first - 1) * at(last + 1)));
    return gain > LEAST_GAIN && gain < MOST_WIDE_GAIN;
  });
}

/** How many times too much a line of a seam counts, going by the lines to either side of the seam. */
function gainOf(pattern: Float64Array, lines: Lines, { first, last }: Gap, line: number): number {
  const [before, own, after] = [first - 1, line, last + 1].map((each) => valuesOf(pattern, lines, each));
  const share = (line - first + 1) / (last - first + 2);
  const gains = own.map((value, along) => value / (before[along] + share * (after[along] - before[along])));
  return median(gains.filter(Number.isFinite));
}

export function seamsAmong(pattern: Float64Array, lines: Lines): Gap[] {
  const { axis, totals } = lines;
  const seams: Gap[] = [];
  for (let first = 1; first < totals.length; first++) {
    const risesInAll = totals[first] > LEAST_GAIN * totals[first - 1];
    const risesAlong = isRaised(pattern, lines, first, first - 1);
    for (let last = first; (risesInAll || risesAlong) && last < first + MOST_WIDTH_PX; last++) {
      const isLong = risesAlong && isRaised(pattern, lines, last, last + 1) && hasWideGain(pattern, lines, first, last);
      const isLit = risesInAll && totals[last] > LEAST_GAIN * totals[last + 1];
      if (!(isLong || (isLit && standsOut(pattern, lines, first, last)))) continue;
      // The offsets of whole rows make stripes everywhere, and a seam stands far above those.
      if (Math.max(totals[first] - totals[first - 1], totals[last] - totals[last + 1]) < leastStepOf(lines)) continue;
      const seam = { axis, first, last };
      const gain = isLong
        ? gainOf(pattern, lines, seam, first)
        : (totals[first] + totals[last]) / (totals[first - 1] + totals[last + 1]);
      const isWide = last === first + 1 && gain < MOST_WIDE_GAIN;
      seams.push({ ...seam, lackingPx: isWide ? 2 * (Math.round(gain) - 1) : 0 });
      first = last;
      break;
    }
  }
  return seams;
}

/** What to multiply each pixel by so that seams count as the rest do. It is 1 elsewhere, and 0 in a line that is dead or hot. */
export function eveningOf(pattern: Float64Array, shape: Pair, gaps: readonly Gap[]): Float64Array {
  const factors = new Float64Array(pattern.length).fill(1);
  for (const lines of gaps.length > 0 ? linesOf(pattern, shape) : [])
    for (const gap of gaps.filter(({ axis }) => axis === lines.axis))
      for (let line = gap.first; line <= gap.last; line++) {
        const gain = gainOf(pattern, lines, gap, line);
        const factor = Math.max(gain, 1 / gain) < MOST_WIDE_GAIN && gain > 0 ? 1 / gain : 0;
        for (let along = 0; along < lines.length; along++) factors[lines.pixelAt(line, along)] *= factor;
      }
  return factors;
}
