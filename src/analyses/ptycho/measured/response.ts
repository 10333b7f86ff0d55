// The detector's blur and noise, as the loss needs them.
import { frequencyIndex } from "../../../core/geometry.ts";
import { dot } from "../../../core/maths.ts";
import { gaussianTaps, isBlurred, sharpeningOf, transferOf } from "../../../instrument/bright-field/unblur.ts";
import { type DetectorModel, isKnown, unsharedNoise } from "../../../instrument/detector/model.ts";
import { lossOf, POISSON_FLOOR } from "../gradient/loss-kernels.ts";
import type { Blur, PixelNoise } from "../gradient/model.ts";

export interface Noise extends PixelNoise {
  /** Of the read noise, in electrons squared. */
  readonly readVariance: number;
  /** That over a typical pixel's shot noise. */
  readonly noiseShare: number;
  /** The share by which the noise may be larger than all this says. It is 0 for a perfect counter. */
  readonly error: number;
}

/** For each pixel. */
export interface PixelFacts {
  readonly gains: Float64Array;
  readonly means: Float64Array;
  readonly sharpMeans: Float64Array;
  readonly noise: Noise;
  /** From the disk's rim. */
  readonly distances: Float64Array;
}

/** Enough frequencies to average a transfer over. */
const COARSE_SIDE = 16;
/** Past this many electrons, a pixel's loss from noise alone no longer changes. */
const MANY_ELECTRONS = 12;
/** Equally likely values with the variance of a normal distribution, and nearly its tails. */
const NORMAL_SAMPLE = [0.16, 0.5, 0.92, 1.7].flatMap((value) => [-value, value]);
/** How much larger the noise's variance may be, if the units and the blur were measured, and if they are a guess. */
const NOISE_ERROR = { measured: 0.5, guessed: 3 };

/** The sigma of a detector's blur, and the share of the signal that is in its glow. */
export interface Spread {
  readonly blurPx: number;
  readonly glowShare: number;
}

/** Of a screen that a camera looks at. A thick crystal's speckle can hide that from the measurement of its noise. */
export const USUAL_SPREAD: Spread = { blurPx: 1.3, glowShare: 0.25 };
const USUAL_GLOW_PX = 6;

export function spreadOf({ blurPx, glow }: DetectorModel): Spread {
  return { blurPx: blurPx.value, glowShare: glow?.share ?? 0 };
}

/** For a grid of this side, with so many of its steps to a pixel. Undefined if the detector does not blur. */
export function blurOf(
  model: DetectorModel,
  noiseShare: number,
  side: number,
  subpixels: number,
  spread: Spread = spreadOf(model),
): Blur | undefined {
  if (!isBlurred(model) && !spread.glowShare) return undefined;
  const share = spread.glowShare;
  const [core, glow] = [spread.blurPx, model.glow?.blurPx ?? USUAL_GLOW_PX].map((blurPx) => {
    // The blur was measured between whole pixels, so its taps lie that far apart.
    const taps = gaussianTaps(blurPx);
    return Float64Array.from({ length: side }, (_, at) =>
      transferOf(taps, (subpixels * frequencyIndex(at, side)) / side),
    );
  });
  const spreading = new Float64Array(side * side).map((_, at) => {
    const row = Math.floor(at / side);
    const col = at % side;
    return (1 - share) * core[row] * core[col] + share * glow[row] * glow[col];
  });
  return { spreading, sharpening: spreading.map((transfer) => sharpeningOf(transfer, noiseShare)) };
}

/** `diskLevel` is the electrons in a pixel of the disk. */
export function noiseOf(model: DetectorModel, countsPerElectron: number, diskLevel: number): Noise {
  const readVariance = (model.readNoise.value / countsPerElectron) ** 2;
  // One sharpening serves the disk and the dark field, so it is for a level between theirs.
  const noiseShare = readVariance / Math.sqrt(POISSON_FLOOR * (diskLevel + POISSON_FLOOR));
  const blur = blurOf(model, noiseShare, COARSE_SIDE, 1);
  const amplified = blur ? dot(blur.sharpening, blur.sharpening) / dot(blur.sharpening, blur.spreading) : 1;
  const isPerfect = !(blur || model.kind === "integrating" || model.clipped);
  const error = isPerfect ? 0 : NOISE_ERROR[isKnown(model.unitsPerElectron) ? "measured" : "guessed"];
  return { readVariance, noiseShare, error, readFloor: readVariance * amplified, unsharedNoise: unsharedNoise(model) };
}

/** The mean loss of a pixel against its own mean. A blurred pixel holds more, smaller parts of electrons. */
export function lossFromNoise(electrons: number, poisson: boolean, noise: Noise): number {
  const { readVariance, readFloor, unsharedNoise: part } = noise;
  const parts = electrons / part;
  if (parts > MANY_ELECTRONS) return (part * electrons + readVariance) / (4 * (electrons + readFloor));
  const errors = readVariance > 0 ? NORMAL_SAMPLE.map((error) => error * Math.sqrt(readVariance)) : [0];
  let total = 0;
  for (let count = 0, chance = Math.exp(-parts); count < parts || chance > 1e-4; chance *= parts / ++count)
    for (const error of errors) total += chance * lossOf(electrons, count * part + error, poisson, noise).loss;
  return total / errors.length;
}
