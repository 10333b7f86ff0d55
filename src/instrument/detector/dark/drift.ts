// A dark level that moves from frame to frame. Unlike scattered electrons, it lifts the dim pixels without making them noisier.
import { mean, median, thinned } from "../../../core/maths.ts";
import { percentile, spreadOf } from "../../../core/robust.ts";
import type { Frame } from "../frame-sample.ts";
import { type DarkDrift, type Response, unsharedNoise } from "../model.ts";

const DIM_SHARE = 0.25;
const MOST_PIXELS = 256;
const LEAST_FRAMES = 24;
/** Of a frame's signal, summed over the detector. Less leaves the centre of mass and any phase as they are. */
const HARMLESS_SHARE = 0.03;
/** Of what chance gives a median. */
const OVER_CHANCE = 4;
/** Of the shot noise that as many electrons would add. */
const MOST_ADDED_NOISE = 0.25;

/** How far a frame's dark level lies above the usual one. Unlike the mean, the median hardly moves with a few electrons. */
export const offsetOf = (frame: Frame, { pixels, levels }: Omit<DarkDrift, "share">): number =>
  median(pixels.map((pixel, at) => frame[pixel] - levels[at] || 0));

/** `meanPattern` is NaN at bad pixels. Undefined if the dark level is steady enough. */
export function findDarkDrift(
  frames: readonly Frame[],
  meanPattern: Float64Array,
  response: Response,
): DarkDrift | undefined {
  if (frames.length < LEAST_FRAMES) return undefined;
  const signal = meanPattern.map((own, pixel) => own - (response.dark?.[pixel] ?? 0));
  const limit = percentile(signal, DIM_SHARE);
  const dim = [...signal.keys()].filter((pixel) => signal[pixel] <= limit);
  const pixels = thinned(dim, MOST_PIXELS);
  const floor = { pixels, levels: pixels.map((pixel) => meanPattern[pixel]) };
  const offsets = frames.map((frame) => offsetOf(frame, floor));
  const { middle, deviation } = spreadOf(offsets);
  const share = deviation / mean(signal.filter(Number.isFinite));
  if (!(share > HARMLESS_SHARE)) return undefined;
  const [low, high] = [-1, 1].map((side) => {
    const own = [...frames.keys()].filter((at) => side * (offsets[at] - middle) > deviation / 2);
    const varianceIn = (at: number): number =>
      mean(pixels.map((pixel, i) => (frames[at][pixel] - floor.levels[i] - offsets[at]) ** 2 || 0));
    return { offset: median(own.map((at) => offsets[at])), variance: median(own.map(varianceIn)) };
  });
  const ofElectrons = response.noiseUnits * unsharedNoise(response) * (high.offset - low.offset);
  const isDark =
    high.variance - low.variance < MOST_ADDED_NOISE * Math.min(ofElectrons, high.variance) &&
    deviation > OVER_CHANCE * Math.sqrt(high.variance / pixels.length);
  return isDark ? { share, pixels, levels: floor.levels.map((level) => level + mean(offsets)) } : undefined;
}
