// What a detector's blur does to a pattern, and how much of it can be undone.
import { sum } from "../../core/maths.ts";
import type { DetectorModel } from "../detector/model.ts";

/** A blur under this leaves over 98% of an electron's signal in its own pixel. */
const LEAST_BLUR_PX = 0.3;
/** Bounds the sharpening, to a gain of 3.5, since the blur's width and shape are only roughly known. */
const LEAST_NOISE_SHARE = 0.02;
const TAP_FREQUENCIES = 64;

export function isBlurred({ blurPx, glow }: DetectorModel): boolean {
  return blurPx.value >= LEAST_BLUR_PX || glow !== undefined;
}

function normalised(taps: Float64Array): Float64Array {
  const total = sum(taps);
  return taps.map((tap) => tap / total);
}

/** Weights that sum to 1, for an odd number of pixels. */
export function gaussianTaps(blurPx: number): Float64Array {
  const reach = Math.ceil(3 * blurPx);
  return normalised(
    Float64Array.from({ length: 2 * reach + 1 }, (_, at) =>
      reach ? Math.exp(-(((at - reach) / blurPx) ** 2) / 2) : 1,
    ),
  );
}

/** What symmetric taps leave of a fringe of so many cycles a pixel. */
export function transferOf(taps: Float64Array, frequency: number): number {
  return taps.reduce(
    (total, tap, at) => total + tap * Math.cos(2 * Math.PI * frequency * (at - (taps.length >> 1))),
    0,
  );
}

/** Wiener's inverse of a transfer, which keeps the total. `noiseShare` is the read noise's variance over the shot noise's. */
export function sharpeningOf(transfer: number, noiseShare: number): number {
  const share = Math.max(noiseShare, LEAST_NOISE_SHARE);
  return ((1 + share) * transfer) / (transfer * transfer + share);
}

/** The same for a Gaussian, along one axis. */
export function sharpeningTaps(blurPx: number, noiseShare: number): Float64Array {
  const blur = gaussianTaps(blurPx);
  const reach = 2 * (blur.length >> 1);
  const taps = new Float64Array(2 * reach + 1);
  for (let step = 0; step < TAP_FREQUENCIES; step++) {
    const frequency = step / TAP_FREQUENCIES;
    const gain = sharpeningOf(transferOf(blur, frequency), noiseShare);
    for (let at = 0; at < taps.length; at++) taps[at] += gain * Math.cos(2 * Math.PI * frequency * (at - reach));
  }
  return normalised(taps);
}
