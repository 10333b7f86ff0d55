// The pixels that say nothing of the specimen: bad, hot, or in a beam stop's shadow. Their borders must not be taken
// for a disk's edge, so their neighbours stand in for them, and a disk that they cut too deeply is left out.

import { placesOf } from "../../core/arrays.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { twinned } from "../../core/loops.ts";
import { clamp, median, sum } from "../../core/maths.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import { type DiskSearch, unusablePixels } from "../../instrument/beam/find-disk.ts";
import { outlineOf } from "../../instrument/beam/outline.ts";
import { quantile, valuesAround } from "../../instrument/beam/pattern.ts";
import { grown } from "../../instrument/beam/stop/shadow.ts";
import type { DetectorModel } from "../../instrument/detector/model.ts";
import { longRadiusPx, type Template } from "./filters.ts";
import { reachOf } from "./frame/rules.ts";

/** A shadow is outlined at half its depth, and an integrating detector spreads it over about so many pixels more. */
const PENUMBRA_PX = 1;
/** What leaks past a stop this near to the beam is its glow, cut into blobs. */
const GLOW = { radii: 3.2, leastPx: 10 };
/** A beam with less than this share of the glow around it is behind a stop. */
const DARK_BEAM = 0.7;
/** So many radii outward from a top that a stop has cut from the glow, this share of it is left. A spot leaves less. */
const CUT_GLOW = { radii: 2, share: 0.25 };
/** A spot has no rim to show that it is whole. One within so many radii of a shadow may be what is left of another. */
const CUT_SPOT_RADII = 1.7;
/** Of the edge filter's squared weights, the share that may fall on masked pixels. */
const MOST_HIDDEN = 0.12;
/** Stand-ins bridge a thin line well enough to find a disk by, but they move its rim by about `errorPx`. */
const GAP = { halfWidthPx: 2, mostHidden: 0.55, errorPx: 0.4, mark: 2 };

/** The diffuse light about a direct beam that is hidden. */
export interface Glow {
  readonly centre: Pair;
  /** A mean pattern, less the dark level. */
  readonly mean: Float64Array;
}

/** What a beam stop leaves in the patterns. */
export interface Stop {
  readonly glow?: Glow;
  readonly shadow?: Uint8Array;
}

/** Undefined if the beam shows. A small or shallow stop may have cast no shadow that was found, but it leaves the beam dark. */
export function glowAboutStop(
  { disk, hidden, edge }: DiskSearch & { disk: Disk },
  mean: Float64Array,
  shape: Pair,
): Glow | undefined {
  const around = (radiusPx: number): number[] =>
    valuesAround({ values: mean, shape, noiseAt: () => 0 }, outlineOf(disk, undefined), radiusPx);
  // An aperture may be hollow, and its neighbours may hide most of the glow.
  const isDark =
    edge === "sharp"
      ? Math.max(...[0, 0.5, 0.85].map((share) => median(around(share * disk.radiusPx)))) <
        DARK_BEAM * quantile(around(glowPxFor(disk.radiusPx)), 0.25)
      : median(around(1)) < DARK_BEAM * median(around(glowPxFor(disk.radiusPx)));
  return hidden || isDark ? { centre: [disk.row, disk.col], mean } : undefined;
}

const glowPxFor = (radiusPx: number): number => Math.max(GLOW.leastPx, GLOW.radii * radiusPx);

export function maskedPixels(seen: DiskSearch, bad: Uint8Array, shape: Pair, { kind }: DetectorModel): Uint8Array {
  const shadow = seen.shadow && kind !== "counting" ? grown(seen.shadow, shape, PENUMBRA_PX) : seen.shadow;
  return unusablePixels({ ...seen, shadow }, bad, shape);
}

/** Each masked pixel takes from the nearest sound one in each of four directions, the more the nearer. */
export function standInsFor(masked: Uint8Array, [rows, cols]: Pair): number[] {
  const pixels = placesOf(masked, 1);
  const nearest = [-1, 1, -cols, cols].map((step) => {
    const found = new Int32Array(masked.length);
    for (let i = 0; i < pixels.length; i++) {
      const pixel = pixels[step < 0 ? i : pixels.length - 1 - i];
      const next = pixel + step;
      const leaves = next < 0 || next >= rows * cols || (Math.abs(step) === 1 && Math.max(pixel, next) % cols === 0);
      found[pixel] = leaves ? -1 : masked[next] ? found[next] : next;
    }
    return { step, found };
  });
  const sound = Math.max(0, masked.indexOf(0));
  const standIns: number[] = [];
  for (const pixel of pixels) {
    const weights = nearest.map(({ step, found }) => (found[pixel] < 0 ? 0 : step / (found[pixel] - pixel)));
    const total = sum(weights) || 1;
    standIns.push(pixel);
    for (const { found } of nearest) standIns.push(found[pixel] < 0 ? sound : found[pixel]);
    for (const weight of weights) standIns.push(weight / total);
  }
  return standIns;
}

/** `running` has the sums of a filter's first 0, 1, 2 and more weights in each of its rows, so that a run's is a difference of two. */
const addOverRuns = twinned(
  "addOverRuns",
  (hidden: Float64Array, masked: Uint8Array, running: Float64Array, cols: number, reach: number): void => {
    const [rows, side] = [masked.length / cols, 2 * reach + 1];
    for (let row = 0; row < rows; row++) {
      for (let start = 0, end = 0; start < cols; start = ++end) {
        while (end < cols && masked[row * cols + end]) end++;
        for (let r = Math.max(0, row - reach); end > start && r <= Math.min(rows - 1, row + reach); r++) {
          const line = (row - r + reach) * (side + 1);
          for (let c = Math.max(0, start - reach); c < Math.min(cols, end + reach); c++)
            hidden[r * cols + c] +=
              running[line + Math.min(side, end - c + reach)] - running[line + Math.max(0, start - c + reach)];
        }
      }
    }
  },
);

/** For a disk at each pixel, the share of the edge filter's squared weights that falls on masked ones. */
function hiddenShares(masked: Uint8Array, shape: Pair, edge: ArrayLike<number>): Float64Array {
  const reach = reachOf(edge);
  const side = 2 * reach + 1;
  const running = new Float64Array(side * (side + 1));
  for (let tap = 0; tap < edge.length; tap++) {
    const at = tap + Math.floor(tap / side);
    running[at + 1] = running[at] + edge[tap] ** 2;
  }
  const hidden = new Float64Array(area(shape));
  addOverRuns(hidden, masked, running, shape[1], reach);
  return hidden;
}

/** The masked pixels that are not of a thin line, such as the gap between two chips. */
function broadAmong(masked: Uint8Array, shape: Pair): Uint8Array {
  const inverted = (mask: Uint8Array): Uint8Array => mask.map((own) => Number(!own));
  return grown(inverted(grown(inverted(masked), shape, GAP.halfWidthPx)), shape, GAP.halfWidthPx);
}

/** 1 where a disk would lie wholly on the detector, and mostly on sound pixels. `GAP.mark` where only a thin line cuts it. */
export function usableCentres(
  masked: Uint8Array,
  shape: Pair,
  { outline, isSpot }: Template,
  edge: ArrayLike<number>,
  { glow, shadow }: Stop,
): Uint8Array {
  const [rows, cols] = shape;
  const hidden = hiddenShares(masked, shape, edge);
  const hasLines = !isSpot && placesOf(masked, 1).filter((at) => !shadow?.[at]).length >= Math.min(rows, cols) / 2;
  const broad = hasLines ? hiddenShares(broadAmong(masked, shape), shape, edge) : hidden;
  const margin = Math.round(longRadiusPx(outline) + 0.5);
  const usable = new Uint8Array(hidden.length);
  for (let row = margin; row < rows - margin; row++)
    for (let at = row * cols + margin; at < (row + 1) * cols - margin; at++)
      usable[at] = hidden[at] < MOST_HIDDEN ? 1 : broad[at] < MOST_HIDDEN && hidden[at] < GAP.mostHidden ? GAP.mark : 0;
  if (isSpot && shadow)
    for (const at of placesOf(grown(shadow, shape, Math.round(CUT_SPOT_RADII * outline.radiusPx)), 1)) usable[at] = 0;
  if (glow) leaveOutGlow(usable, shape, glow, outline.radiusPx, isSpot);
  return usable;
}

/** A glow rises toward the beam, so where it is darker on that side, a stop has made a top of it. */
function leaveOutGlow(
  usable: Uint8Array,
  [rows, cols]: Pair,
  { centre, mean }: Glow,
  radiusPx: number,
  isSpot: boolean,
): void {
  const glowPx = glowPxFor(radiusPx);
  const stepPx = CUT_GLOW.radii * radiusPx;
  const [top, bottom] = [-2, 2].map((side) => clamp(Math.round(centre[0] + side * glowPx), 0, rows));
  for (let at = top * cols; at < bottom * cols; at++) {
    const down = centre[0] - Math.floor(at / cols);
    const across = centre[1] - (at % cols);
    const awayPx = Math.sqrt(down * down + across * across);
    if (awayPx < glowPx) usable[at] = 0;
    if (!isSpot || awayPx < stepPx || awayPx > 2 * glowPx) continue;
    const inward = cols * Math.round((stepPx * down) / awayPx) + Math.round((stepPx * across) / awayPx);
    if (mean[at - inward] > Math.max(mean[at + inward], CUT_GLOW.share * mean[at])) usable[at] = 0;
  }
}

/** Raises the errors of the disks that a thin line cuts. */
export function allowForGaps(
  { values, errorsPx }: Record<"values" | "errorsPx", Float32Array>,
  usable: Uint8Array,
  cols: number,
): void {
  if (!usable.includes(GAP.mark)) return;
  for (let peak = 0; peak < errorsPx.length; peak++)
    if (usable[Math.round(values[3 * peak]) * cols + Math.round(values[3 * peak + 1])] === GAP.mark)
      errorsPx[peak] = Math.hypot(errorsPx[peak], GAP.errorPx);
}
