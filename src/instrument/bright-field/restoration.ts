// A frame as a perfect detector would have recorded it: without spikes or a dark level, unclipped, and sharp.

import { area, type Pair } from "../../core/geometry.ts";
import { mean, median } from "../../core/maths.ts";
import { filtered } from "../../core/smoothing.ts";
import type { DetectorModel, Spike } from "../detector/model.ts";
import { lostAbove, meanAbove, STEEPNESS, spreadOfClipped } from "./clipping.ts";
import { gaussianTaps, isBlurred, sharpeningTaps } from "./unblur.ts";

/** An empty array leaves its step out. native/cpu/works/restore_frame.h is the tuned version of what is done with it. */
export type Restoration = {
  /** For each in the order of the scan: its position, its pixel, and what to take off. */
  readonly spikes: Float64Array;
  readonly dark: Float64Array;
  /** For each position, its share of the dark level, which is under 1 for a partial bin of the scan. */
  readonly darkShares: Float64Array;
  /**
   * A value from the saturation on becomes the mean above it, of values that spread so much about the `unclipped` mean,
   * or about a higher one if its neighbours, weighed by `clippingTaps`, are clipped too.
   */
  readonly unclipped: Float64Array;
  readonly saturation: number;
  readonly spread: number;
  readonly clippingTaps: Float64Array;
  readonly mostNearby: number;
  readonly risePerLogOdds: number;
  readonly glowShare: number;
  /** All taps are applied along each axis. */
  readonly glowTaps: Float64Array;
  readonly sharpeningTaps: Float64Array;
};

/** Keeps the middle of a clipped patch within three standard deviations of the saturation. */
const MOST_CLIPPED_NEARBY = 0.995;
const NONE = new Float64Array();
export const NO_RESTORATION: Restoration = {
  spikes: NONE,
  dark: NONE,
  darkShares: NONE,
  unclipped: NONE,
  saturation: 0,
  spread: 0,
  clippingTaps: NONE,
  mostNearby: MOST_CLIPPED_NEARBY,
  risePerLogOdds: 0,
  glowShare: 0,
  glowTaps: NONE,
  sharpeningTaps: NONE,
};

/** A sum over the disk averages the read noise away, so a frame can be sharpened further than one pixel would bear. */
const NOISE_AVERAGED = 4;
/** Past this share, what is left of the distribution does not show its spread. */
const MOST_CLIPPED_SHARE = 0.9;
/** Beyond what flicker gives. Clipping hides most of a long exposure, so it may show no more than this. */
const LONG_EXPOSURE = 1.1;
const UNCLIPPING_STEPS = 12;
/** About half the width of the bright patches that a specimen makes in the disk. */
const NEARBY_PX = 1.7;

export function sharpened(image: Float64Array, shape: Pair, restoration: Restoration): Float64Array {
  const { glowShare, glowTaps, sharpeningTaps } = restoration;
  const glow = glowTaps.length > 0 ? filtered(image, shape, glowTaps) : undefined;
  const core = glow ? image.map((value, pixel) => (value - glowShare * glow[pixel]) / (1 - glowShare)) : image;
  return sharpeningTaps.length > 0 ? filtered(core, shape, sharpeningTaps) : core;
}

/** `weight` brings the frame to the usual exposure. It is not applied. */
export function restored(
  frame: Float64Array,
  shape: Pair,
  position: number,
  weight: number,
  restoration: Restoration,
): Float64Array {
  const { spikes, dark, darkShares, unclipped, saturation, spread, clippingTaps, mostNearby, risePerLogOdds } =
    restoration;
  const values = frame.slice();
  for (let at = 0; at < spikes.length; at += 3) if (spikes[at] === position) values[spikes[at + 1]] -= spikes[at + 2];
  const nearby =
    unclipped.length > 0 &&
    filtered(
      values.map((value) => Number(value >= saturation)),
      shape,
      clippingTaps,
    );
  const signal = values.map((value, pixel) => {
    const lit = value - (dark[pixel] ?? 0) * (darkShares[position] ?? 1);
    if (!nearby || !(value >= saturation)) return lit;
    const odds = 1 / Math.min(nearby[pixel], mostNearby) - 1;
    return meanAbove(Math.max(unclipped[pixel] / weight, lit - risePerLogOdds * Math.log(odds)), spread, lit);
  });
  return sharpened(signal, shape, restoration);
}

/** How far the light of one pixel reaches into others as a frame is restored. */
export function reachOf({ clippingTaps, glowTaps, sharpeningTaps }: Restoration): number {
  return (clippingTaps.length >> 1) + (glowTaps.length >> 1) + (sharpeningTaps.length >> 1);
}

/** The share of the values in these pixels that is clipped. */
export function clippedShare({ clipped }: DetectorModel, pixels: Uint32Array): number {
  return clipped ? mean(Float64Array.from(pixels, (pixel) => clipped[pixel])) : 0;
}

function unclippingOf(
  detector: DetectorModel,
  signal: Float64Array,
  pixels: Uint32Array,
): Partial<Restoration> | undefined {
  const { clipped, dark, saturation } = detector;
  if (!clipped) return undefined;
  const cutAt = (pixel: number): number => saturation.value - (dark?.[pixel] ?? 0);
  // The rim's pixels are darker, and would pass for a wider spread.
  const level = median(Float64Array.from(pixels, (pixel) => signal[pixel]));
  const bright = pixels.filter((pixel) => signal[pixel] >= level);
  const share = Math.min(clippedShare(detector, bright), MOST_CLIPPED_SHARE);
  const gap = mean(Float64Array.from(bright, (pixel) => cutAt(pixel) - signal[pixel]));
  const spread = spreadOfClipped(share, gap);
  if (!(spread > 0)) return undefined;
  const unclipped = signal.map((seen, pixel) => {
    let whole = seen;
    for (let step = 0; step < UNCLIPPING_STEPS; step++) whole = seen + lostAbove(whole, spread, cutAt(pixel));
    return whole;
  });
  return {
    unclipped,
    saturation: saturation.value,
    spread,
    risePerLogOdds: spread / STEEPNESS,
    clippingTaps: gaussianTaps(NEARBY_PX),
  };
}

/** `signal` is the mean pattern less the dark level, and `pixels` are the disk's. Undefined if frames serve as they are. */
export function restorationOf(
  detector: DetectorModel,
  spikes: readonly Spike[],
  signal: Float64Array,
  pixels: Uint32Array,
  binWeights: Float64Array | undefined,
): Restoration | undefined {
  const { dark, glow, blurPx, readNoise, noiseUnits } = detector;
  const unclipping = unclippingOf(detector, signal, pixels);
  if (!(dark || unclipping || spikes.length > 0 || isBlurred(detector))) return undefined;
  const shotVariance = noiseUnits * mean(Float64Array.from(pixels, (pixel) => signal[pixel]));
  const noiseShare = readNoise.value ** 2 / (NOISE_AVERAGED * shotVariance) || 0;
  return {
    ...NO_RESTORATION,
    ...unclipping,
    ...(dark && { dark, darkShares: binWeights?.map((weight) => 1 / weight) ?? NONE }),
    // The glow is taken from a frame that has it already, which a narrower one makes up for.
    ...(glow && { glowShare: glow.share, glowTaps: gaussianTaps(glow.blurPx * Math.sqrt(1 - glow.share)) }),
    ...(isBlurred(detector) && { sharpeningTaps: sharpeningTaps(blurPx.value, Math.min(1, noiseShare)) }),
    spikes: Float64Array.from(spikes.flatMap(({ position, pixel, excess }) => [position, pixel, excess])),
  };
}

/** A long frame whose disk is mostly clipped shows neither the specimen nor its own exposure, so its weight becomes 0. */
export function withoutOverexposed(
  weights: Float64Array,
  { unclipped, dark, saturation, spread }: Restoration,
  pixels: Uint32Array,
): Float64Array {
  if (unclipped.length === 0) return weights;
  const level = median(Float64Array.from(pixels, (pixel) => unclipped[pixel]));
  const cut = saturation - (dark.length > 0 ? mean(dark) : 0);
  return weights.map((weight) => (weight * LONG_EXPOSURE < 1 && level / weight + spread > cut ? 0 : weight));
}

/** A bad pixel takes the median of its good neighbours, so that sharpening does not spread its hole. */
export function withHolesFilled(pattern: Float64Array, shape: Pair, bad: Uint8Array): Float64Array {
  const [rows, cols] = shape;
  return Float64Array.from({ length: area(shape) }, (_, pixel) => {
    if (!bad[pixel]) return pattern[pixel];
    const good: number[] = [];
    for (let near = 0; near < 9; near++) {
      const row = Math.floor(pixel / cols) + Math.floor(near / 3) - 1;
      const col = (pixel % cols) + (near % 3) - 1;
      if (row >= 0 && row < rows && col >= 0 && col < cols && !bad[row * cols + col])
        good.push(pattern[row * cols + col]);
    }
    return good.length > 0 ? median(good) : 0;
  });
}
