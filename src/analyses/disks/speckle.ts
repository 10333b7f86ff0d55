// Tells the lumps on a glass's halo from Bragg disks. They are real, and stand far above the noise of a long exposure.
import type { Pair } from "../../core/geometry.ts";
import { median } from "../../core/maths.ts";
import { quantile, valueAt, valuesAround } from "../../instrument/beam/pattern.ts";
import { type Origins, peakNear } from "./origins.ts";
import type { Peaks } from "./peaks.ts";

/** A crystal's best disks fall away by at least this share of their level, at so many radii. */
const LEAST_FALL = { share: 0.5, radii: 2, bestShare: 0.1 };
/** One that is fainter than that, as in thick ice, still has this share of its disks in Friedel pairs. */
const LEAST_PAIRED = 0.3;
const PAIRED_PX = 1.5;
/** Only dead pixels are darker than this share of a pattern, so it stands for no signal. */
const DARKEST_SHARE = 0.002;

/** Judges by the pattern with the most disks. */
export async function isSpeckle(
  peaks: Peaks,
  origins: Origins,
  radiusPx: number,
  shape: Pair,
  patternAt: (position: number) => Promise<Float64Array>,
): Promise<boolean> {
  const { values, offsets } = peaks;
  const countAt = (position: number): number => offsets[position + 1] - offsets[position];
  let richest = 0;
  for (let position = 0; position < origins.rows.length; position++)
    if (countAt(position) > countAt(richest)) richest = position;
  const [beamRow, beamCol] = [origins.rows[richest], origins.cols[richest]];
  const places = Array.from({ length: countAt(richest) }, (_, i) => 3 * (offsets[richest] + i))
    .map((at): Pair => [values[at], values[at + 1]])
    .filter(([row, col]) => Math.hypot(row - beamRow, col - beamCol) > radiusPx);
  const paired = places.filter(
    ([row, col]) => peakNear(peaks, richest, [2 * beamRow - row, 2 * beamCol - col], PAIRED_PX) >= 0,
  );
  if (paired.length >= LEAST_PAIRED * places.length) return false;
  const pattern = { values: await patternAt(richest), shape, noiseAt: () => 0 };
  const darkest = quantile(pattern.values, DARKEST_SHARE);
  const falls = places.map(([row, col]) => {
    const level = valueAt(pattern.values, shape, row, col);
    const around = median(valuesAround(pattern, { row, col, radiusPx, u: 0, v: 0 }, LEAST_FALL.radii * radiusPx));
    return (level - around) / (level - darkest);
  });
  return quantile(falls, 1 - LEAST_FALL.bestShare) < LEAST_FALL.share;
}
