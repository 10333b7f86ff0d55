// Where the detector stops being linear. That shows only in the values as they were stored: before any sum or correction.
import { area } from "../../../core/geometry.ts";
import { percentile } from "../../../core/robust.ts";
import type { View } from "../../../dataset/view.ts";
import type { FrameSample } from "../frame-sample.ts";
import { type DetectorModel, given, measured, UNCLIPPED } from "../model.ts";
import { fullScaleReached, isClipped, isThresholded, type Levels } from "./levels.ts";
import { holdsNegatives, wrapsAround } from "./wrapping.ts";

export type Limits = Pick<
  DetectorModel,
  "saturation" | "threshold" | "clipped" | "wrapsAfter" | "wrapsNegatives" | "stored"
>;

/** For each pixel of the view, the share of the stored values behind it that `holds`. */
function sharesOf(
  view: View,
  { frames, bad, shape: [, cols] }: FrameSample,
  holds: (value: number) => boolean,
): Float32Array {
  const counts = new Uint16Array(bad.length);
  for (const frame of frames)
    for (let pixel = 0; pixel < frame.length; pixel++) if (holds(frame[pixel])) counts[pixel]++;
  const shares = new Float32Array(area(view.detectorShape));
  for (let pixel = 0; pixel < counts.length; pixel++) {
    const target = Math.floor(pixel / cols / view.bin) * view.detectorShape[1] + Math.floor((pixel % cols) / view.bin);
    if (!bad[pixel]) shares[target] += counts[pixel] / frames.length / view.bin ** 2;
  }
  return shares;
}

/** A gain gives each pixel a level of its own. Nearly all reach this one. */
function levelInView(view: View, stored?: number): number {
  return percentile(view.clipLevels(stored) ?? [], 0.05) || Number.POSITIVE_INFINITY;
}

/** `zeroed` is, for each pixel, the share of its values that fell under a threshold. */
export function limitsOf(view: View, sample: FrameSample, levels: Levels): { limits: Limits; zeroed?: Float32Array } {
  const stated = view.given?.saturation;
  const full = fullScaleReached(levels);
  const wrapsNegatives = full !== undefined && holdsNegatives(sample, full);
  const wraps = wrapsNegatives || (full !== undefined && wrapsAround(sample, full));
  const saturation = stated ?? (!wraps && isClipped(sample, levels) ? levels.greatest : undefined);
  const threshold = isThresholded(sample, levels) ? levels.faintest : 0;
  const clipped = saturation === undefined ? undefined : sharesOf(view, sample, (value) => value >= saturation);
  const limits = {
    ...UNCLIPPED,
    ...(saturation !== undefined && {
      saturation: stated === undefined ? measured(levelInView(view, saturation)) : given(levelInView(view)),
    }),
    ...(clipped?.some((share) => share > 0) && { clipped }),
    ...(wraps && { wrapsAfter: full }),
    ...(wrapsNegatives && { wrapsNegatives }),
    threshold: measured(view.flatField ? 0 : threshold),
    stored: { saturation, threshold },
  };
  return { limits, zeroed: threshold > 0 ? sharesOf(view, sample, (value) => value === 0) : undefined };
}
