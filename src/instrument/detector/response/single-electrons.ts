// The noise tells how many equal electrons would be as noisy. A thick sensor stops each electron, so they are equal. A thin
// one takes far more charge from one than from another, and its electrons are then more, and each smaller, than they seem.
import { mean, median, sum } from "../../../core/maths.ts";
import { percentile } from "../../../core/robust.ts";
import type { Floor } from "../dark/floor.ts";
import type { FrameSample } from "../frame-sample.ts";
import { blurWeights, type Response } from "../model.ts";
import { stencil } from "../noise/curvature.ts";
import { likeScintillator } from "../noise/noise-fit.ts";

/** Electrons for each pixel and frame, under which most lie alone. */
const SPARSE = 0.025;
const GLANCED_PIXELS = 256;
const LEAST_ELECTRONS = 50;
const ENOUGH_ELECTRONS = 2000;
/** Of the noise's units. Less is read noise, or the edge of another electron. */
const FAINTEST = 0.4;
/** A Landau spread leaves about 0.4 of its electrons within this share of their median. */
const NEAR = 0.25;
const LEAST_NEAR = 0.55;
/** In electrons. With more read noise than this, no electron stands out. */
const DROWNING = 0.1;
/** The noise's units over an electron's mean signal, where electrons are plainly unequal, and where they may be. */
const UNEQUAL = { value: 1.5, error: 0.4 };
const UNSEEN = { value: 1.35, error: 0.4 };
/** In electrons. Only a thick sensor has so little read noise. */
const QUIET = 0.035;
/** The floor's fourth cumulant over its third gives an electron's signal too: with a Landau spread, this many times the units. */
const LEAST_LANDAU_RATIO = 1.7;

/** What the floor's noise alone says of the spread. `read` is in electrons. */
export function spreadByFloor(
  { third, fourth }: Floor,
  noiseUnits: number,
  blurPx: number,
  read: number,
): Response["spread"] {
  if (read < QUIET || likeScintillator(blurPx, read) > 0.5) return undefined;
  if (!third || !fourth) return UNSEEN;
  const [cubes, fourths] = [3, 4].map((power) => sum(blurWeights(blurPx).map((weight) => weight ** power)) ** 2);
  const most = (fourth.value + fourth.error) / fourths / ((third.value - third.error) / cubes);
  return most > 0 && most < LEAST_LANDAU_RATIO * noiseUnits ? undefined : UNSEEN;
}

/** The sum of the 3 by 3 pixels about each peak, where few electrons fall. */
function loneSignals(
  { frames, shape: [, cols] }: FrameSample,
  meanPattern: Float64Array,
  { dark, noiseUnits }: Response,
): number[] {
  const around = (values: ArrayLike<number>, pixel: number): number => stencil(values, pixel, cols, 1, 1);
  const darkAround = (pixel: number): number => (dark ? around(dark, pixel) : 0);
  const sparse = [...meanPattern.keys()].filter(
    (pixel) => (pixel + 1) % cols > 1 && around(meanPattern, pixel) - darkAround(pixel) < 9 * SPARSE * noiseUnits,
  );
  const steps = [-cols - 1, -cols, 1 - cols, -1, 1, cols - 1, cols, cols + 1];
  const signals: number[] = [];
  for (const frame of frames) {
    const lit = (pixel: number): number => frame[pixel] - meanPattern[pixel];
    // What a pixel of this frame holds without an electron.
    const offset = percentile(sparse.map(lit), 0.5, GLANCED_PIXELS);
    for (const pixel of sparse) {
      const own = lit(pixel);
      if (own - offset > (FAINTEST / 4) * noiseUnits && steps.every((step) => own > lit(pixel + step)))
        signals.push(around(frame, pixel) - around(meanPattern, pixel) - 9 * offset);
    }
    if (signals.length > ENOUGH_ELECTRONS) break;
  }
  return signals.filter((signal) => signal > FAINTEST * noiseUnits);
}

/** A direct detector's response, with what single electrons show of their signal. `meanPattern` is NaN at bad pixels. */
export function withSpread<Own extends Response>(response: Own, sample: FrameSample, meanPattern: Float64Array): Own {
  const { noiseUnits, blurPx, readNoise, unitsPerElectron: units } = response;
  const read = readNoise.value / noiseUnits;
  if (units.uncertainty === undefined || likeScintillator(blurPx.value, read) > 0.5) return response;
  const signals = read < DROWNING ? loneSignals(sample, meanPattern, response) : [];
  if (signals.length < LEAST_ELECTRONS) return response;
  const usual = median(signals);
  const near = signals.filter((signal) => Math.abs(signal / usual - 1) < NEAR);
  if (near.length < LEAST_NEAR * signals.length) return { ...response, spread: UNEQUAL };
  // Such a peak is the surer measure, within what the noise allows.
  const weights = blurWeights(blurPx.value);
  const caught = sum(weights.filter((_, at) => Math.abs(at - (weights.length >> 1)) <= 1)) ** 2;
  const value = mean(near) / caught;
  // What is left of the specimen only adds to the noise, so the peak may lie further under its units than over them.
  const excess = value - units.value;
  const agrees = Math.abs(excess) < 3 * units.uncertainty || (excess < 0 && value * UNSEEN.value > units.value);
  return agrees ? { ...response, spread: undefined, unitsPerElectron: { ...units, value } } : response;
}
