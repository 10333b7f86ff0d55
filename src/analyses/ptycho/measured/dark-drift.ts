// A dark level that moves from frame to frame. In the dark field it outweighs the electrons, and passes for scattering.
import { correlation, dot, mean, median, thinned } from "../../../core/maths.ts";
import { percentile } from "../../../core/robust.ts";
import type { BrightField } from "../../../instrument/bright-field/field.ts";

/** How far a frame's dark level lies above the usual one. */
export type DarkOffset = (frame: ArrayLike<number>) => number;

const DIM_SHARE = 0.25;
const MOST_PIXELS = 512;
/** An offset adds to a frame's sum in every pixel, so the slope between them is 1. Scattering gives 0 or less, and flicker far more. */
const SLOPES = [0.6, 1.6];
/** In standard errors. */
const SIGNIFICANT = 4;

/** `frames` are those at `positions`, as they were recorded but for their spikes. Undefined if the dark level is steady. */
export function findDarkDrift(
  { detector, signalPattern, survey, view }: BrightField,
  frames: Float64Array,
  positions: Int32Array,
): DarkOffset | undefined {
  const pixels = signalPattern.length;
  const bad = view.badInView();
  const limit = percentile(signalPattern, DIM_SHARE);
  const allDim = [...signalPattern.keys()].filter((pixel) => signalPattern[pixel] <= limit && !bad[pixel]);
  const dim = thinned(allDim, MOST_PIXELS);
  // Unlike the mean, the median hardly moves with a few electrons.
  const levelOf: DarkOffset = (frame) => median(dim.map((pixel) => frame[pixel] - (detector.dark?.[pixel] ?? 0) || 0));
  const levels = Array.from(positions, (_, at) => levelOf(frames.subarray(at * pixels, (at + 1) * pixels)));
  const usual = mean(levels);
  const added = levels.map((level) => pixels * (level - usual));
  const totals = Array.from(positions, (position) => survey.totals[position]);
  const slope = dot(added, totals) / dot(added, added);
  const link = correlation(added, totals);
  const isSignificant = link ** 2 * (positions.length - 2) > SIGNIFICANT ** 2 * (1 - link ** 2);
  if (!(isSignificant && slope > SLOPES[0] && slope < SLOPES[1])) return undefined;
  // The sample's own mean offset. A fiftieth of an electron matters, and the whole frames' shot noise would hide that.
  const ofSample = allDim.map(
    (pixel) =>
      mean(Array.from(positions, (_, at) => frames[at * pixels + pixel])) -
      survey.signalPattern[pixel] -
      (survey.detector.dark?.[pixel] ?? 0),
  );
  const base = usual - mean(ofSample.filter(Number.isFinite));
  return (frame) => levelOf(frame) - base;
}
