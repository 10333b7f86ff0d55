// Rows and columns that count nothing or too little, as between a detector's chips. They cut the disk into pieces.
// Unlike the shadow of a beam stop or the space between disks, a gap's edge is dark along the whole line.
import type { Pair } from "../../../core/geometry.ts";
import { type Lines, leastStepOf, valuesOf } from "./lines.ts";

/** The line outside a gap's edge over the line inside. */
const LEAST_CONTRAST = 1.5;
/** Of the detector's side. */
const WIDEST = 1 / 5;
/** An edge is judged in pieces so long, each of which is lit if it holds so many counts, and this share of the brightest. */
const PIECE_PX = 4;
const LIT_COUNTS = 40;
const LIT_SHARE = 1e-5;
/** Of the lit pieces. Another gap may cross the rest. */
const LEAST_DIM_SHARE = 0.85;
/** A small disk's rim is straight too, but not for this long. */
const LEAST_LENGTH_PX = 12;
/** Of the line beyond it. The last line of a disk holds 0.7 of that at most, and a cut through it about as much. */
const LEAST_FULLNESS = 0.8;
/** With so much of the line lit beside it, the dark field shows the edge. */
const MOSTLY = 0.75;
/** Over the line beyond it. The wide pixels at a chip's edge take the gap's electrons too. */
const WIDE_GAIN = 1.7;

export interface Gap {
  readonly axis: "rows" | "columns";
  readonly first: number;
  readonly last: number;
  /** Present if the lines count too much: by how many pixels they are wider than their place in the frame. */
  readonly lackingPx?: number;
}

function piecesOf(line: readonly number[]): Float64Array {
  const pieces = new Float64Array(Math.ceil(line.length / PIECE_PX));
  for (const [along, value] of line.entries()) pieces[Math.floor(along / PIECE_PX)] += value;
  return pieces;
}

/** Of the two longest runs together, for another gap may cut one in two. */
function lengthOf(holds: readonly boolean[]): number {
  const runs = [0, 0];
  for (const each of holds) runs.push(each ? (runs.pop() as number) + 1 : 0);
  const [longest, next] = runs.sort((a, b) => b - a);
  return longest + next;
}

function isEdge(pattern: Float64Array, lines: Lines, inner: number, outward: 1 | -1, countStep: number): boolean {
  const [innerLine, outerLine] = [inner, inner + outward].map((line) => valuesOf(pattern, lines, line));
  const [inside, outside] = [innerLine, outerLine].map(piecesOf);
  // What is left of a pedestal lies under both.
  const floor = Math.max(0, Math.min(...inside));
  const least = Math.max(LIT_COUNTS * countStep, LIT_SHARE * Math.max(...outside));
  const isDim = (own: number, other: number, under: number): boolean =>
    other - under > LEAST_CONTRAST * Math.max(0, own - under);
  const lit = [...outside.keys()].filter((piece) => outside[piece] > floor + least);
  const dim = lit.filter((piece) => isDim(inside[piece], outside[piece], floor));
  const dimPixels = outerLine.map((level, along) => isDim(innerLine[along], level, floor / PIECE_PX));
  const { totals } = lines;
  const [step, stepBeyond] = [1, 2].map((apart) => totals[inner + apart * outward] - totals[inner]);
  const isCut = step > LEAST_FULLNESS * stepBeyond && lengthOf(dimPixels) >= LEAST_LENGTH_PX;
  const isWhole = dimPixels.filter(Boolean).length > MOSTLY * lines.length && lit.length > MOSTLY * outside.length;
  return (isCut || isWhole) && dim.length > LEAST_DIM_SHARE * lit.length && step >= leastStepOf(lines);
}

/** `countStep` is what one count adds to a pixel's mean, or 0 for data that is not counts. */
export function gapsAmong(pattern: Float64Array, lines: Lines, countStep: number): Gap[] {
  const { axis, totals } = lines;
  const isStep = (inner: number, outward: 1 | -1): boolean =>
    totals[inner + outward] >
    Math.max(LEAST_CONTRAST * totals[inner], (LEAST_LENGTH_PX / PIECE_PX) * LIT_COUNTS * countStep);
  const endsGap = (last: number): boolean => isStep(last, 1) && isEdge(pattern, lines, last, 1, countStep);
  const gaps: Gap[] = [];
  for (let first = 1; first < totals.length; first++) {
    if (!isStep(first, -1)) continue;
    const end = Math.min(totals.length - 1, first + WIDEST * totals.length);
    let last = first;
    while (last < end && !isStep(last, 1)) last++;
    if (last >= end || !isEdge(pattern, lines, first, -1, countStep)) continue;
    while (last < end && !endsGap(last)) last++;
    if (last >= end) continue;
    // A bin can lie partly in the gap.
    while (last + 1 < end && endsGap(last + 1)) last++;
    const isWide = (line: number, outward: number): boolean => totals[line] > WIDE_GAIN * totals[line + outward];
    if (isWide(last + 1, 1)) last++;
    gaps.push({ axis, first: isWide(first - 1, -1) ? first - 1 : first, last });
    first = last;
  }
  return gaps;
}

/** In raster order. */
export function pixelsOfGaps(gaps: readonly Gap[], [rows, cols]: Pair): number[] {
  const pixels = new Set<number>();
  for (const { axis, first, last } of gaps) {
    for (let line = first; line <= last; line++) {
      if (axis === "rows") for (let col = 0; col < cols; col++) pixels.add(line * cols + col);
      else for (let row = 0; row < rows; row++) pixels.add(row * cols + line);
    }
  }
  return [...pixels].sort((a, b) => a - b);
}

/** Each gap takes the straight line between the pixels on its two sides. */
export function bridged(pattern: Float64Array, [rows, cols]: Pair, gaps: readonly Gap[]): Float64Array {
  if (gaps.length === 0) return pattern;
  const values = pattern.slice();
  for (const { axis, first, last } of gaps) {
    const [length, alongStep, lineStep] = axis === "rows" ? [cols, 1, cols] : [rows, cols, 1];
    for (let along = 0; along < length; along++) {
      const at = (line: number): number => line * lineStep + along * alongStep;
      const [before, after] = [values[at(first - 1)], values[at(last + 1)]];
      for (let line = first; line <= last; line++)
        values[at(line)] = before + ((after - before) * (line - first + 1)) / (last - first + 2);
    }
  }
  return values;
}
