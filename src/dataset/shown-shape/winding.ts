// A line across a lattice, wound up into rows, is like a scan of that lattice but for the seam between the rows' ends.
import { mean } from "../../core/maths.ts";
import type { Estimate, Grid } from "./grid.ts";

/** Frames on either side of the seam are compared up to so many rows and columns apart. */
const REACH = 3;

/** From each column to the frame so far down and across. Beyond a row's end lies its own start. */
function columnDistances(grid: Grid, down: number, across: number): number[] {
  const [top, bottom] = [grid.top + Math.max(0, -down), grid.bottom - Math.max(0, down)];
  return Array.from({ length: grid.cols }, (_, col) => {
    let total = 0;
    for (let row = top; row < bottom; row++) total += grid.distance(row, col, down, ((col + across) % grid.cols) - col);
    return total / (bottom - top);
  });
}

/**
 * 1 if each row runs on into the next, -1 if it runs on into its own start, as across whole cells of a lattice, and 0
 * if its ends have nothing to do with each other. The error is its scatter over seams that are imagined within the rows.
 */
export function winding(grid: Grid): Estimate {
  const { cols } = grid;
  const agreements = new Float64Array(cols + 1);
  let whole = 0;
  for (let across = 1; across <= REACH; across++) {
    const profile = Array.from({ length: 2 * REACH + 1 }, (_, at) => columnDistances(grid, at - REACH, across));
    const within = profile.map((columns) => mean(columns.slice(0, -across)));
    for (let at = 1; at < profile.length; at++) {
      const [ifWound, ifClosed] = [within[at - 1], within[at]];
      whole += (ifWound - ifClosed) ** 2;
      for (let seam = REACH; seam <= cols; seam++)
        agreements[seam] +=
          (2 * mean(profile[at].slice(seam - across, seam)) - ifWound - ifClosed) * (ifWound - ifClosed);
    }
  }
  const misses = agreements.slice(REACH, cols + 1 - REACH).map((agreement) => (agreement / whole + 1) ** 2);
  return { value: agreements[cols] / whole, error: Math.sqrt(mean(misses)) };
}
