// Whether the frames repeat, since only on a lattice can a line or a series of scans pass for one raster.
import { indices } from "../../core/arrays.ts";
import type { Pair } from "../../core/geometry.ts";
import { median } from "../../core/maths.ts";
import { type Grid, LIKELY, UNLIKE } from "./grid.ts";

/** In positions. A smaller cell is a lattice's, and fits a whole number of times into many a scan. */
const LEAST_CELL = 24;
/** About so many positions along each axis give the distance at an offset. */
const SAMPLES_ACROSS = 12;

function roughDistance(grid: Grid, down: number, across: number): number {
  const [rows, cols] = [grid.bottom - grid.top - down, grid.cols - Math.abs(across)];
  const [rowStep, colStep] = [rows, cols].map((length) => Math.ceil(length / SAMPLES_ACROSS));
  let [total, count] = [0, 0];
  for (let row = 0; row < rows; row += rowStep)
    for (let col = 0; col < cols; col += colStep, count++)
      total += grid.distance(grid.top + row, col + Math.max(0, -across), down, across);
  return total / count;
}

/** A lattice could have a cell that does not fit across it. */
export const isNarrow = ({ top, bottom, cols }: Grid): boolean => Math.min(bottom - top, cols) <= LEAST_CELL / 2;

/** At some short offset the frames are again as alike as neighbours, after being unlike halfway there. */
export function mayBeLattice(grid: Grid): boolean {
  const [mostDown, mostAcross] = [grid.bottom - grid.top, grid.cols].map((length) =>
    Math.min(LEAST_CELL - 1, length - 3),
  );
  const table = Array.from({ length: mostDown + 1 }, (_, down) =>
    Array.from({ length: 2 * mostAcross + 1 }, (_, at) => roughDistance(grid, down, at - mostAcross)),
  );
  const near = Math.max(table[1][mostAcross], table[0][mostAcross + 1]);
  const range = median(table.flat()) - near;
  return table.some((row, down) =>
    row.some(
      (distance, at) =>
        Math.hypot(down, at - mostAcross) < LEAST_CELL &&
        distance < near + range / 20 &&
        table[down >> 1][(at + mostAcross) >> 1] > near + (2 * range) / 3,
    ),
  );
}

/** The middle of the scan differs from its rim far more than the rim does from itself, as a particle does from the vacuum. */
export function hasEvenRim(grid: Grid): boolean {
  const [down, across] = [grid.bottom - grid.top, grid.cols].map((length) => Math.floor(length / 2));
  const from = (row: number, col: number): number => grid.distance(grid.top, 0, row - grid.top, col);
  const isOnRim = (row: number, col: number): boolean =>
    row === grid.top || col === 0 || row === grid.bottom - 1 || col === grid.cols - 1;
  const isInside = (row: number, col: number): boolean =>
    4 * Math.abs(row - grid.top - down) < down && 4 * Math.abs(col - across) < across;
  const [rim, inside] = [isOnRim, isInside].map((is) =>
    grid.average((row, col) => (is(row, col) ? from(row, col) : Number.NaN)),
  );
  return inside.value > UNLIKE * rim.value;
}

/** No frame so many rows or columns away, or fewer, is surely more like a frame than the one at `offset`. */
function isRepeat(grid: Grid, offset: Pair, reach: number): boolean {
  for (let away = 1; away <= reach; away++) {
    const rivals: Pair[] =
      2 * away <= grid.cols
        ? [
            [away, 0],
            [0, away],
          ]
        : [[away, 0]];
    if (rivals.some((rival) => grid.isFurther(offset, rival, LIKELY))) return false;
  }
  return true;
}

/**
 * Nothing excludes that the scan begins again after so many rows, as it may on a lattice without any jump. Only a large
 * cell that repeats along the rows too is taken for the specimen's own: a scan would have to be just that high.
 */
export function mayBeScannedAgain(grid: Grid, after: number): boolean {
  if (!isRepeat(grid, [after, 0], after)) return false;
  const cell = indices(after, 1).find((down) => down > 1 && !grid.isFurther([down, 0], [after, 0], LIKELY)) ?? after;
  return cell < LEAST_CELL || cell >= grid.cols || grid.isFurther([0, cell], [after, 0], LIKELY);
}
