// A few hundred frames, summed by part of the scan: enough for a first disk, and to see it wander.
import type { Backend, Reduced } from "../../compute/backend.ts";
import { intoFloat64, type SumDtype, type TypedArray, toFloat64 } from "../../core/arrays.ts";
import type { Control } from "../../core/control.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { withLoops } from "../../core/loops.ts";
import { clamp } from "../../core/maths.ts";
import { percentile } from "../../core/robust.ts";
import { sumInGroups } from "../../dataset/reduce-scan.ts";
import type { View } from "../../dataset/view.ts";
import type { Mended } from "../detector/faults/faults.ts";
import type { Faults } from "../detector/model.ts";

const CELLS_ACROSS = 4;
const FRAMES_PER_CELL = 32;
/** A cell's frames are one patch of the scan, because a chunk may hold many frames and is decoded whole. */
const PATCH_ROWS = 4;
/** Garbage that holds as much as so many sound frames moves the disk of its cell. */
const SPOILING_FRAMES = 8;

export interface ScanCell {
  /** The mean scan position of the frames that were summed. */
  readonly position: Pair;
  readonly frames: number;
  readonly pattern: ArrayLike<number>;
}

function spans(length: number, count: number): Pair[] {
  const parts = Math.min(length, count);
  return Array.from({ length: parts }, (_, i) => [
    Math.floor((i * length) / parts),
    Math.floor(((i + 1) * length) / parts),
  ]);
}

/**
 * Beside the middle of a span, since chunks tend to halve a scan again and again. The side is that towards the
 * middle of the scan, which keeps the sample symmetric.
 */
function patchIn([start, end]: Pair, most: number, scanLength: number): number[] {
  const length = Math.min(most, end - start);
  const middle = (start + end) >> 1;
  const first = clamp(start + end < scanLength ? middle : middle - length, start, end - length);
  return Array.from({ length }, (_, i) => first + i);
}

/** The same for every layout of a file, since results depend on it. */
export function positionsByCell([rows, cols]: Pair): number[][] {
  const rowSpans = spans(rows, cols === 1 ? CELLS_ACROSS ** 2 : CELLS_ACROSS);
  const colSpans = spans(cols, rows === 1 ? CELLS_ACROSS ** 2 : CELLS_ACROSS);
  return rowSpans.flatMap((rowSpan) =>
    colSpans.map((colSpan) => {
      const height = Math.min(PATCH_ROWS, rowSpan[1] - rowSpan[0]);
      const across = patchIn(colSpan, Math.ceil(FRAMES_PER_CELL / height), cols);
      const down = patchIn(rowSpan, Math.ceil(FRAMES_PER_CELL / across.length), rows);
      return down.flatMap((row) => across.map((col) => row * cols + col));
    }),
  );
}

/** It takes the place of the sum. */
export function meanPatternOf({ pattern }: Reduced, frames: number): Float64Array {
  const mean = intoFloat64(pattern as TypedArray<SumDtype>);
  for (let pixel = 0; pixel < mean.length; pixel++) mean[pixel] /= frames;
  return mean;
}

export function sampleScan(
  view: View,
  backend: Backend,
  control: Control,
  shunned?: Faults["badFrames"],
): Promise<{ cells: ScanCell[]; mean: Float64Array }> {
  const cells = positionsByCell(view.scanShape)
    .map((positions) => (shunned ? positions.filter((position) => !shunned.has(position)) : positions))
    .filter(({ length }) => length > 0);
  return sumCells(view, backend, cells, control);
}

/** Each cell is a list of positions. */
export async function sumCells(
  view: View,
  backend: Backend,
  cells: readonly number[][],
  control: Control,
): Promise<{ cells: ScanCell[]; mean: Float64Array }> {
  const cols = view.scanShape[1];
  const reduced = await sumInGroups(view, backend, cells, control);
  const { frames } = reduced;
  const sums = frames.BYTES_PER_ELEMENT === 8 ? toFloat64(frames) : frames;
  const pixels = area(view.detectorShape);
  const summed = cells.map(
    (positions, cell): ScanCell => ({
      position: [
        positions.reduce((sum, position) => sum + Math.floor(position / cols), 0) / positions.length,
        positions.reduce((sum, position) => sum + (position % cols), 0) / positions.length,
      ],
      frames: positions.length,
      pattern: sums.subarray(cell * pixels, (cell + 1) * pixels) as ArrayLike<number>,
    }),
  );
  const mean = withLoops(backend.loops, () => meanPatternOf(reduced, countFrames(summed)));
  return { cells: summed, mean };
}

/** Whether the sample met garbage enough to mislead. `recorded` holds each frame's sum. */
export function isSampleSpoiled({ scanShape }: View, { faults, moments }: Mended, recorded: TypedArray): boolean {
  if (faults.badFrames.size === 0) return false;
  const sums = toFloat64(recorded);
  const most = percentile(sums, 0.5) + SPOILING_FRAMES * percentile(moments.total, 0.5);
  return positionsByCell(scanShape).some((cell) => cell.some((at) => faults.badFrames.has(at) && sums[at] > most));
}

export function countFrames(cells: readonly ScanCell[]): number {
  return cells.reduce((sum, { frames }) => sum + frames, 0);
}
