// Whether a frame is a diffraction pattern like its neighbours', judged on a coarse grid so that shot noise matters little.

import { binnedShape, type Pair } from "../../../core/geometry.ts";
import { twinned } from "../../../core/loops.ts";
import { correlation, sum } from "../../../core/maths.ts";
import type { FrameFault } from "../model.ts";

const CELLS_ACROSS = 24;
/** A frame this like the mean pattern needs no second look. */
const PLAINLY_SOUND = 0.9;
/** Neighbours less alike than this are too noisy to judge by. */
const LEAST_REFERENCE = 0.5;
/** Of the neighbours' likeness. Another grain keeps the direct beam and the halo, and so more than this. */
const LEAST_LIKENESS = 0.5;
const MENDED_LIKENESS = 0.8;
/** A frame with less of its neighbours' signal may lie behind something thick. */
const LEAST_SIGNAL = 0.3;
/** A frame has lost rows or columns if those with next to nothing should have held this share of its signal. */
const LEAST_LOST = 0.1;

export interface Sketch {
  readonly cols: number;
  readonly cells: Float64Array;
  readonly total: number;
}

const sumCells = twinned(
  "sumCells",
  (cells: Float64Array, pattern: Float64Array, cols: number, sidePx: number): void => {
    for (let row = 0, at = 0; at < pattern.length; row++) {
      const first = Math.floor(row / sidePx) * Math.ceil(cols / sidePx);
      for (let col = 0; col < cols; col++, at++) cells[first + Math.floor(col / sidePx)] += pattern[at] || 0;
    }
  },
);

export function sketchOf(pattern: Float64Array, [rows, cols]: Pair): Sketch {
  const sidePx = Math.ceil(Math.max(rows, cols) / CELLS_ACROSS);
  const [down, across] = binnedShape([rows, cols], sidePx);
  const cells = new Float64Array(down * across);
  sumCells(cells, pattern, cols, sidePx);
  // Lost rows hold 0, which is far under the dark level.
  const ofRows = Array.from({ length: down }, (_, row) =>
    Math.max(0, sum(cells.subarray(row * across, (row + 1) * across))),
  );
  return { cols: across, cells: cells.map((value) => Math.max(0, value)), total: sum(ofRows) };
}

const likeness = (a: Float64Array, b: Float64Array): number => correlation(a.map(Math.sqrt), b.map(Math.sqrt));

/** The sums of the rows of cells, and of the columns. */
function linesOf(cells: Float64Array, cols: number): Float64Array[] {
  const [ofRows, ofCols] = [new Float64Array(cells.length / cols), new Float64Array(cols)];
  for (let at = 0; at < cells.length; at++) {
    ofRows[Math.floor(at / cols)] += cells[at];
    ofCols[at % cols] += cells[at];
  }
  return [ofRows, ofCols];
}

/** A packet holds some rows of a frame, and a sector some columns. */
function hasLostLines({ cols, cells }: Sketch, usual: Float64Array): boolean {
  const [own, whole] = [linesOf(cells, cols), sum(usual)];
  return linesOf(usual, cols).some((lines, axis) => {
    const nothing = (LEAST_LOST * whole) / lines.length;
    const lost = sum(lines.map((line, at) => (own[axis][at] <= nothing ? line - own[axis][at] : 0)));
    return lost > LEAST_LOST * whole && sum(cells) < whole - lost / 2;
  });
}

export function isPlainlySound(frame: Sketch, mean: Sketch): boolean {
  return likeness(frame.cells, mean.cells) > PLAINLY_SOUND && !hasLostLines(frame, mean.cells);
}

export function faultOf(frame: Sketch, [one, other]: readonly Sketch[]): FrameFault | undefined {
  const reference = likeness(one.cells, other.cells);
  if (reference < LEAST_REFERENCE) return undefined;
  const { cells, cols } = frame;
  const signal = (2 * frame.total) / (one.total + other.total);
  const usual = one.cells.map((value, at) => (value + other.cells[at]) / 2);
  if (
    signal > LEAST_SIGNAL / 2 &&
    hasLostLines(frame, usual) &&
    !hasLostLines(one, other.cells) &&
    !hasLostLines(other, one.cells)
  )
    return "torn";
  if (likeness(cells, usual) > LEAST_LIKENESS * reference) return undefined;
  if (signal < LEAST_SIGNAL) return signal < LEAST_SIGNAL / 2 ? "empty" : undefined;
  for (let shift = cols; shift < cells.length; shift += cols) {
    const rolled = cells.map((_, at) => cells[(at + shift) % cells.length]);
    if (likeness(rolled, usual) > MENDED_LIKENESS * reference) return "torn";
  }
  return "garbage";
}
