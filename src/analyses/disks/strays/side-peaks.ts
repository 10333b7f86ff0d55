// A faint disk with a fringe across it shows only part of its rim, and may be placed by a side peak, some pixels off and
// with a small error. Nothing in the disk tells that, but the sure disks of its pattern say where its reflection lies.
import { distance, type Pair } from "../../../core/geometry.ts";
import { FIXED, type Search } from "../frame/rules.ts";
import { type Origins, peakNear } from "../origins.ts";
import { keptOf, type Peaks } from "../peaks.ts";

/** Noise seldom moves a rim's true peak further than this. */
const ASTRAY_PX = 1.5;
const SAMPLED_POSITIONS = 8;
/** With a smaller share of the disks astray, they are not worth a look at every pattern. */
const LEAST_ASTRAY = 0.02;
/** The time grows as the square of the sure disks, and so many point to all the reflections that matter. */
const MOST_SURE = 48;

/** The numbers of a pattern's faint disks that overlap the sum of two sure reflections, but do not lie on it. One with a Friedel partner is another crystal's. */
function astrayAt(peaks: Peaks, { rows, cols }: Origins, search: Search, position: number): number[] {
  const { values, errorsPx, offsets } = peaks;
  const { radiusPx, unitErrorPx, coarseThreshold, middleShading } = search;
  const surePx = unitErrorPx / (FIXED.clearThresholds * coarseThreshold);
  const sure: number[] = [];
  const faint: number[] = [];
  for (let peak = offsets[position]; peak < offsets[position + 1]; peak++) {
    if (errorsPx[peak] < surePx) sure.push(peak);
    // A disk that was placed by its middle has an error that says so.
    else if (errorsPx[peak] < middleShading * radiusPx) faint.push(peak);
  }
  if (sure.length > MOST_SURE) sure.sort((a, b) => errorsPx[a] - errorsPx[b]).length = MOST_SURE;
  return faint.filter((peak) => {
    const [row, col] = [values[3 * peak] + rows[position], values[3 * peak + 1] + cols[position]];
    let first: Pair | undefined;
    for (let i = 0; i < sure.length; i++) {
      for (let j = 0; j <= i; j++) {
        const down = row - values[3 * sure[i]] - values[3 * sure[j]];
        const across = col - values[3 * sure[i] + 1] - values[3 * sure[j] + 1];
        const square = down * down + across * across;
        if (square > (radiusPx + 1) ** 2) continue;
        first ??= [down, across];
        // Sums that disagree are of different crystals.
        if (square < ASTRAY_PX ** 2 || distance(first, [down, across]) > 2 * ASTRAY_PX) return false;
      }
    }
    const opposite: Pair = [2 * rows[position] - values[3 * peak], 2 * cols[position] - values[3 * peak + 1]];
    return first !== undefined && peakNear(peaks, position, opposite, ASTRAY_PX) < 0;
  });
}

/** The arrays of `peaks` are spoiled. */
export function offSidePeaks(peaks: Peaks, origins: Origins, search: Search): Peaks {
  const positions = origins.rows.length;
  const count = search.hasRim ? Math.min(SAMPLED_POSITIONS, positions) : 0;
  let [astray, all] = [0, 0];
  for (let i = 0; i < count; i++) {
    const position = Math.floor(((i + 0.5) * positions) / count);
    astray += astrayAt(peaks, origins, search, position).length;
    all += peaks.offsets[position + 1] - peaks.offsets[position];
  }
  if (!(astray > LEAST_ASTRAY * all)) return peaks;
  const isAstray = new Uint8Array(peaks.errorsPx.length);
  for (let position = 0; position < positions; position++)
    for (const peak of astrayAt(peaks, origins, search, position)) isAstray[peak] = 1;
  return keptOf(peaks, (_, peak) => !isAstray[peak]);
}
