// Read noise far from the beam has a long lever and no signal. Where it would swamp the centre of mass, the moments
// are taken inside a window. The dark field, which tells the sign of the phase, is weighted for the same reason.
import type { Pair } from "../../core/geometry.ts";
import { dot, sum } from "../../core/maths.ts";
import { percentile } from "../../core/robust.ts";
import { bandMask, type Disk } from "../beam/bands.ts";
import type { DetectorModel, Spike } from "../detector/model.ts";

export interface Window {
  readonly radiusPx: number;
  /** Each pixel's offset from the disk's centre, down and across; 0 outside the window. */
  readonly levers: readonly Float64Array[];
}

/** In radii of the disk, which leaves it room to wander. */
const LEAST_RADII = 1.4;
const LEAST_SIGNAL = 0.75;
/** The window must take off at least this many times the variance that it leaves, to be worth the signal that it loses. */
const LEAST_GAIN = 1;
/** The power of the angle by which scattering falls: Rutherford's 4, and more for the atoms' vibration. */
const FALLOFF = 6;
/** Of the disk's level. A brighter ring may hold the disk's glow, or its wandering rim. */
const MOST_RIM_LEVEL = 0.04;

/** Undefined where the whole detector does as well. `signal` is a mean pattern less the dark level. */
export function windowFor(signal: Float64Array, shape: Pair, disk: Disk, detector: DetectorModel): Window | undefined {
  const { readNoise, blurPx, noiseUnits } = detector;
  if (readNoise.value === 0) return undefined;
  const whole = sum(signal);
  let radiusPx = LEAST_RADII * disk.radiusPx + 2 * blurPx.value + 1;
  while (radiusPx < Math.max(...shape) && dot(signal, bandMask(shape, disk, 0, radiusPx)) < LEAST_SIGNAL * whole)
    radiusPx *= 1.2;
  const inside = bandMask(shape, disk, 0, radiusPx);
  const levers = [new Float64Array(signal.length), new Float64Array(signal.length)];
  let left = 0;
  let spared = 0;
  for (let pixel = 0; pixel < signal.length; pixel++) {
    const down = Math.floor(pixel / shape[1]) - disk.row;
    const across = (pixel % shape[1]) - disk.col;
    const squared = down * down + across * across;
    left += squared * (noiseUnits * signal[pixel] + inside[pixel] * readNoise.value ** 2);
    spared += squared * (1 - inside[pixel]) * readNoise.value ** 2;
    levers[0][pixel] = inside[pixel] * down;
    levers[1][pixel] = inside[pixel] * across;
  }
  return left > 0 && (detector.hasLineOffsets || spared > LEAST_GAIN * left) ? { radiusPx, levers } : undefined;
}

/**
 * Weights for the dark field, from as near the disk as its own contrast cannot reach, falling as the electrons do.
 * Undefined unless read noise drowns the plain sum beyond twice the disk's radius, as it does for a thin specimen.
 */
export function farWeightsFor(
  signal: Float64Array,
  shape: Pair,
  disk: Disk,
  { readNoise, noiseUnits, blurPx, hasLineOffsets }: DetectorModel,
): Float64Array | undefined {
  if (readNoise.value === 0) return undefined;
  const beyond = (radiusPx: number): Uint8Array => bandMask(shape, disk, radiusPx, Math.hypot(...shape));
  const outer = beyond(2 * disk.radiusPx);
  const outerLevel = percentile(
    signal.filter((_, pixel) => outer[pixel]),
    0.75,
  );
  if (!hasLineOffsets && readNoise.value ** 2 <= noiseUnits * outerLevel) return undefined;
  const levelIn = (from: number, to: number): number => {
    const band = bandMask(shape, disk, from, to);
    return dot(signal, band) / sum(band);
  };
  const most = MOST_RIM_LEVEL * levelIn(0, disk.radiusPx);
  let innerPx = Math.max(LEAST_RADII * disk.radiusPx, disk.radiusPx + 3 * blurPx.value + 1);
  while (innerPx < 2 * disk.radiusPx && levelIn(innerPx, innerPx + 1) > most) innerPx++;
  const far = beyond(innerPx);
  const weights = signal.map((_, pixel) => {
    const distance = Math.hypot(Math.floor(pixel / shape[1]) - disk.row, (pixel % shape[1]) - disk.col);
    return far[pixel] && (innerPx / distance) ** FALLOFF;
  });
  // Weights that sum to 0 pass none of a frame's offset.
  const usual = hasLineOffsets ? sum(weights) / sum(far) : 0;
  return weights.map((weight, pixel) => weight - usual * far[pixel]);
}

/** A frame's sums by one lever, less the spikes and the patterns that are `fixed` in every frame. */
export function windowedMoment(
  sums: Float64Array,
  lever: Float64Array,
  fixed: readonly Float64Array[],
  spikes: readonly Spike[],
): Float64Array {
  const offset = sum(fixed.map((pattern) => dot(pattern, lever)));
  const moment = sums.map((own) => own - offset);
  for (const { position, pixel, excess } of spikes) moment[position] -= excess * lever[pixel];
  return moment;
}
