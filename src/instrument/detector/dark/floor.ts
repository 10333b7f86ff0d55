// What the shape of the noise tells in the dimmest pixels. Read noise is symmetric, and electrons only add.
import { mean } from "../../../core/maths.ts";
import { percentile } from "../../../core/robust.ts";
import type { SoundSample } from "../sound-sample.ts";

export interface Estimate {
  readonly value: number;
  readonly error: number;
}

export interface Floor {
  /** Their mean, without stripes. */
  readonly level: number;
  /** The third moment about each pixel's own mean. Absent if the frames are too few. */
  readonly third?: Estimate;
  /** Likewise the fourth cumulant. */
  readonly fourth?: Estimate;
  /** The variance on the lower side of the commonest value. Where electrons are few, that is the read noise's. */
  readonly lowerVariance?: number;
  /** Present where most values hold no electron, and form a sharp peak of their own. */
  readonly bare?: { readonly readVariance: number; readonly signal: number };
}

const DIM_SHARE = 0.15;
/** Beyond the blur. */
const AROUND_PX = 3;
const MOST_VALUES = 2 ** 17;
const LEAST_FRAMES = 16;
/** Of a usual pixel's variance. The lower side of a heap of overlapping electrons holds a third or more. */
const MOST_BARE_VARIANCE = 0.12;

/** The middle of the densest part of some sorted values. */
function modeOf(sorted: Float32Array): number {
  let part = sorted;
  while (part.length > Math.max(3, sorted.length / 8)) {
    const half = part.length >> 1;
    let best = 0;
    for (let at = 1; at + half < part.length; at++)
      if (part[at + half] - part[at] < part[best + half] - part[best]) best = at;
    part = part.subarray(best, best + half + 1);
  }
  return part[part.length >> 1];
}

/** The pixels are chosen by the level around them, so that their own chance electrons do not choose them. */
function dimPixels(level: Float64Array, cols: number, most: number): number[] {
  const beside = (pixel: number, offset: number): number =>
    (level[pixel + offset] ?? level[pixel - offset]) + (level[pixel - offset] ?? level[pixel + offset]);
  const around = level.map((own, pixel) =>
    Number.isNaN(own) ? own : beside(pixel, AROUND_PX) + beside(pixel, AROUND_PX * cols),
  );
  const limit = percentile(around, DIM_SHARE);
  const pixels: number[] = [];
  for (let pixel = 0; pixel < level.length; pixel++) if (around[pixel] <= limit) pixels.push(pixel);
  const stride = Math.ceil(pixels.length / most);
  return pixels.filter((_, at) => at % stride === 0);
}

export function floorOf({ frames, shape, mean: own, variance }: SoundSample, level: Float64Array): Floor {
  const pixels = dimPixels(level, shape[1], MOST_VALUES / frames.length);
  const floor = { level: mean(pixels.map((pixel) => level[pixel])) };
  if (frames.length < LEAST_FRAMES || pixels.length === 0) return floor;

  const lifted = new Float32Array(pixels.length * frames.length);
  let count = 0;
  let [all, third, sixth, lift] = [0, 0, 0, 0];
  const fourths: number[] = [];
  for (const pixel of pixels) {
    const values = Float32Array.from(frames, (frame) => frame[pixel] - own[pixel])
      .filter(Number.isFinite)
      .sort();
    // Unlike its mean, a pixel's lower quartile does not move with the few electrons that hit it.
    const quartile = values[values.length >> 2];
    let [second, fourth] = [0, 0];
    for (const [at, value] of values.entries()) {
      // The quartile's own value would make a false peak.
      if (at !== values.length >> 2) lifted[count++] = value - quartile;
      lift -= quartile;
      all++;
      third += value * value * value;
      sixth += (value * value * value) ** 2;
      second += (value * value) / values.length;
      fourth += (value * value) ** 2 / values.length;
    }
    fourths.push(fourth - (3 * second ** 2 * (values.length - 1)) / (values.length + 1));
  }
  const fourth = mean(fourths);
  const scatter = Math.sqrt(mean(fourths.map((own) => (own - fourth) ** 2)) / fourths.length);
  const sorted = lifted.subarray(0, count).sort();
  const mode = modeOf(sorted);
  const below = sorted.filter((value) => value <= mode);
  const readVariance = mean(below.map((value) => (value - mode) ** 2));
  return {
    ...floor,
    third: { value: third / all, error: (2 * Math.sqrt(sixth)) / all },
    fourth: { value: fourth, error: 2 * scatter },
    lowerVariance: readVariance,
    bare:
      readVariance <
      MOST_BARE_VARIANCE *
        percentile(
          pixels.map((pixel) => variance[pixel]),
          0.5,
        )
        ? { readVariance, signal: lift / all - mode }
        : undefined,
  };
}
