// Tells the lumps on a glass's halo or a powder's ring from Bragg disks. They can stand far above the noise.
import { distance, type Pair } from "../../../core/geometry.ts";
import { mean, median, thinned } from "../../../core/maths.ts";
import { type Pattern, quantile, valueAt, valuesAround } from "../../../instrument/beam/pattern.ts";
import { type Origins, peakNear } from "../origins.ts";
import type { Peaks } from "../peaks.ts";
import { latticeSteps, placesAt, richestPosition } from "./repeats.ts";

/** A crystal's best disks fall away by at least this share of their level, at so many radii. */
const LEAST_FALL = { share: 0.5, radii: 2, bestShare: 0.1 };
/** One that is fainter than that, as in thick ice, still has this share of its disks in Friedel pairs. */
const LEAST_PAIRED = 0.3;
/** At so many radii along its ring, a disk has fallen about as far as across it. Most of a ring's lumps fall by under this share of that. */
const ON_RING = { radii: 2.5, share: 0.7, lumpShare: 0.7 };
const MOST_JUDGED = 24;
const PAIRED_PX = 1.5;
/** Only dead pixels are darker than this share of a pattern, so it stands for no signal. */
const DARKEST_SHARE = 0.002;

/** How far a place falls along its ring about the beam, as a share of how far it falls across it. */
function fallAlongRing(pattern: Pattern, beam: Pair, [row, col]: Pair, radiusPx: number): number {
  const awayPx = Math.hypot(row - beam[0], col - beam[1]);
  const angle = Math.atan2(col - beam[1], row - beam[0]);
  const levelAt = (outPx: number, aroundPx: number): number => {
    const turned = angle + aroundPx / awayPx;
    const [down, across] = [Math.cos(turned), Math.sin(turned)].map((part) => part * (awayPx + outPx));
    const place = { row: beam[0] + down, col: beam[1] + across, radiusPx, u: 0, v: 0 };
    return mean(valuesAround(pattern, place, radiusPx / 2));
  };
  const stepPx = ON_RING.radii * radiusPx;
  const level = levelAt(0, 0);
  // Where a stop cuts a ring, its end falls on that side alone.
  const along = level - Math.max(levelAt(0, -stepPx), levelAt(0, stepPx));
  const across = level - (levelAt(-stepPx, 0) + levelAt(stepPx, 0)) / 2;
  return along / Math.abs(across);
}

/** The pattern whose disks, but for the direct beam, hold the most light. */
function brightestPosition({ values, offsets }: Peaks, { rows, cols }: Origins, radiusPx: number): number {
  let [brightest, most] = [0, 0];
  for (let position = 0; position < rows.length; position++) {
    let light = 0;
    for (let at = 3 * offsets[position]; at < 3 * offsets[position + 1]; at += 3)
      if ((values[at] - rows[position]) ** 2 + (values[at + 1] - cols[position]) ** 2 > radiusPx ** 2)
        light += values[at + 2];
    if (light > most) [brightest, most] = [position, light];
  }
  return brightest;
}

async function showsLumps(
  position: number,
  peaks: Peaks,
  origins: Origins,
  radiusPx: number,
  shape: Pair,
  patternAt: (position: number) => Promise<Float64Array>,
): Promise<boolean> {
  const [beamRow, beamCol] = [origins.rows[position], origins.cols[position]];
  const places = placesAt(peaks, position).filter((place) => distance(place, [beamRow, beamCol]) > radiusPx);
  const paired = places.filter(
    ([row, col]) => peakNear(peaks, position, [2 * beamRow - row, 2 * beamCol - col], PAIRED_PX) >= 0,
  );
  // Large disks have neighbours where a ring would run on, so a lattice is not judged by that.
  if (places.length === 0 || latticeSteps(places, [beamRow, beamCol], radiusPx).length > 0) return false;
  const pattern = { values: await patternAt(position), shape, noiseAt: () => 0 };
  const alongRings = thinned(places, MOST_JUDGED)
    .map((place) => fallAlongRing(pattern, [beamRow, beamCol], place, radiusPx))
    .filter(Number.isFinite);
  if (alongRings.length > 0 && quantile(alongRings, ON_RING.lumpShare) < ON_RING.share) return true;
  if (paired.length >= LEAST_PAIRED * places.length) return false;
  const darkest = quantile(pattern.values, DARKEST_SHARE);
  const falls = places.map(([row, col]) => {
    const level = valueAt(pattern.values, shape, row, col);
    const around = median(valuesAround(pattern, { row, col, radiusPx, u: 0, v: 0 }, LEAST_FALL.radii * radiusPx));
    return (level - around) / (level - darkest);
  });
  return quantile(falls, 1 - LEAST_FALL.bestShare) < LEAST_FALL.share;
}

/** Judges by the pattern with the most disks. That may be a glass beside a crystal with few, so the brightest must agree. */
export async function isSpeckle(
  peaks: Peaks,
  origins: Origins,
  radiusPx: number,
  shape: Pair,
  patternAt: (position: number) => Promise<Float64Array>,
): Promise<boolean> {
  const isLumpy = (position: number) => showsLumps(position, peaks, origins, radiusPx, shape, patternAt);
  return (await isLumpy(richestPosition(peaks))) && (await isLumpy(brightestPosition(peaks, origins, radiusPx)));
}
