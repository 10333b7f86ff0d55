// Each frame as a coarse grid of cells that follows the beam. native/cpu/works/cluster.cpp is the tuned version.
import { defineWork } from "../../compute/frame-work.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { dot } from "../../core/maths.ts";
import type { Disk } from "../../instrument/beam/bands.ts";

/** Enough to tell two lattices that are turned by a few degrees. */
const MOST_CELLS_ACROSS = 40;
/** Cells of whole pixels come about as near to that from either side. They are two wide if they can be, or a shift would blur a spot. */
export const MOST_WHOLE_CELLS = 48;
/** The beam's own glow and its wander reach this far past its rim, in radii. */
const BEAM_REACH = 1.3;
/** A beam that leaves less than this share of the cells is itself what there is to compare. */
const LEAST_SHARE_OUTSIDE = 0.25;

export type CellGrid = {
  /** The distance between cells, in pixels. A pixel is shared between the two nearest along each axis. */
  readonly side: number;
  readonly shape: Pair;
  /** 1 for a cell that is compared, and otherwise 0. */
  readonly used: Float64Array;
};

export type CellSetting = CellGrid & {
  /** For each position, how far the pattern has wandered. */
  readonly offsets: Float64Array;
  /** A pixel's electrons are `(value - dark) * gain`. A pixel that is left out has a gain of 0. */
  readonly dark: Float64Array;
  readonly gain: Float64Array;
  /**
   * Each cell's root is divided by the mean of those around it, so that which spots are there counts for more than how
   * bright they are. This is added first, and keeps the noise of the faintest down. 0 leaves the cells in electrons.
   */
  readonly floor: number;
  /** The share of its surroundings that is taken off each cell, and how many cells away those reach. */
  readonly flattening: number;
  readonly reach: number;
  /** Rows of the grid's size. If there are any, a frame gives its products with them in place of its cells. */
  readonly basis: Float32Array;
};

/**
 * The pattern wanders by up to `wanderPx` either way. What stays on the detector would then seem to move: its sides, and the
 * moiré of cells that are no whole number of pixels.
 */
export function gridOf(detectorShape: Pair, beam: Disk | undefined, wanderPx: Pair = [0, 0]): CellGrid {
  const longest = Math.max(...detectorShape);
  const side =
    Math.max(...wanderPx) > 0
      ? Math.ceil(Math.max(longest / MOST_WHOLE_CELLS, Math.min(2, longest / MOST_CELLS_ACROSS)))
      : Math.max(1, longest / MOST_CELLS_ACROSS);
  const [rows, cols] = detectorShape.map((length) => Math.ceil(length / side - 1e-9));
  const middleOf = (cell: number): number => (cell + 0.5) * side - 0.5;
  const staysOn = (place: number, axis: number): boolean =>
    !wanderPx[axis] || Math.min(place + 1, detectorShape[axis] - place) >= side + wanderPx[axis];
  const used = Float64Array.from({ length: rows * cols }, (_, cell) => {
    const [row, col] = [middleOf(Math.floor(cell / cols)), middleOf(cell % cols)];
    const isClear = !beam || Math.hypot(row - beam.row, col - beam.col) > BEAM_REACH * beam.radiusPx + side + 1;
    return Number(isClear && staysOn(row, 0) && staysOn(col, 1));
  });
  return { side, shape: [rows, cols], used: dot(used, used) < LEAST_SHARE_OUTSIDE * used.length ? used.fill(1) : used };
}

/** The two cells that share a pixel along one axis, each with its share. */
function sharesOf(pixel: number, offset: number, side: number, cells: number): Pair[] {
  const place = (pixel - offset + 0.5) / side - 0.5;
  const first = Math.floor(place);
  const shares: Pair[] = [
    [first, 1 - (place - first)],
    [first + 1, place - first],
  ];
  return shares.filter(([cell]) => cell >= 0 && cell < cells);
}

function flattened(
  cells: Float64Array,
  { shape: [rows, cols], used, flattening, reach, floor }: CellSetting,
): Float64Array {
  // Empty corners, measured against themselves, would drown the rest in their noise.
  const least = Math.max(0, dot(cells, used) / dot(used, used));
  return cells.map((value, cell) => {
    if (!used[cell]) return 0;
    const [row, col] = [Math.floor(cell / cols), cell % cols];
    let total = 0;
    let count = 0;
    for (let r = Math.max(0, row - reach); r <= Math.min(rows - 1, row + reach); r++) {
      for (let c = Math.max(0, col - reach); c <= Math.min(cols - 1, col + reach); c++) {
        total += used[r * cols + c] * cells[r * cols + c];
        count += used[r * cols + c];
      }
    }
    const around = total / count;
    return (value - flattening * around) / (floor > 0 ? Math.max(least, around) + 2 * Math.sqrt(floor) : 1);
  });
}

export const cellsOfFrames = defineWork(
  "cells",
  "float32",
  (setting: CellSetting, [rows, cols]) =>
    (frame, position) => {
      const { side, shape, offsets, dark, gain, floor, basis } = setting;
      const across = Array.from({ length: cols }, (_, col) => sharesOf(col, offsets[2 * position + 1], side, shape[1]));
      const sums = new Float64Array(area(shape));
      for (let row = 0; row < rows; row++) {
        for (const [cellRow, rowShare] of sharesOf(row, offsets[2 * position], side, shape[0])) {
          for (let col = 0, pixel = row * cols; col < cols; col++, pixel++) {
            const electrons = (frame[pixel] - dark[pixel]) * gain[pixel];
            if (!Number.isFinite(electrons)) continue;
            for (const [cellCol, share] of across[col])
              sums[cellRow * shape[1] + cellCol] += rowShare * share * electrons;
          }
        }
      }
      const steady = floor > 0 ? sums.map((sum) => Math.sqrt(Math.max(0, sum + floor)) - Math.sqrt(floor)) : sums;
      const cells = flattened(steady, setting);
      if (basis.length === 0) return cells;
      return Array.from({ length: basis.length / cells.length }, (_, row) =>
        dot(cells, basis.subarray(row * cells.length)),
      );
    },
);
