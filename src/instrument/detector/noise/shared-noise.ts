// The noise that neighbouring pixels share. It is the blurred shot noise, with none of the read noise.
import type { Backend } from "../../../compute/backend.ts";
import type { Control } from "../../../core/control.ts";
import { dot, mean } from "../../../core/maths.ts";
import { percentile } from "../../../core/robust.ts";
import type { View } from "../../../dataset/view.ts";
import { patchSideOf, readPatch } from "../frame-sample.ts";
import { STENCIL_GAIN, stencil } from "./curvature.ts";

/** The sides of the patch of the scan that is read. */
const MOST_SIDE = 48;
const LEAST_SIDE = 8;
/** A large detector has a longer rim, and so needs fewer frames. */
const ENOUGH_SIDE = 14;
/** A place in the scan with this many times the usual noise has a bad frame, a spike or another exposure. */
const MOST_POWER = 2;
const THIRDS = 3;

/**
 * The covariance of each pair of pixels. The scan's curvature leaves little of the specimen, and
 * what changes in step with the mean `signal` is the current. Undefined if the scan is too small.
 */
export async function sharedNoiseOf(
  view: View,
  backend: Backend,
  pairs: readonly (readonly number[])[],
  signal: Float64Array,
  control: Control,
): Promise<number[] | undefined> {
  const side = patchSideOf(view, ENOUGH_SIDE, MOST_SIDE);
  if (side < LEAST_SIDE) return undefined;
  const pixels = [...new Set(pairs.flat())].sort((a, b) => a - b);
  const images = await readPatch(view, backend, side, pixels, control);
  const levels = Float64Array.from(pixels, (pixel) => signal[pixel]);
  // Each pixel of a pair takes the current from another third of the disk, which shares none of their noise.
  const squares = dot(levels, levels) / THIRDS;
  let passed = 0;
  const thirds = Uint8Array.from(levels, (level) => {
    passed += level * level;
    return Math.min(THIRDS - 1, passed / squares);
  });
  const frames: { noise: Float32Array; currents: Float64Array; power: number }[] = [];
  for (let at = side; at < side * (side - 1); at++) {
    if ((at + 1) % side < 2) continue;
    const [noise, currents] = [new Float32Array(pixels.length), new Float64Array(THIRDS)];
    for (let i = 0; i < noise.length; i++) {
      noise[i] = stencil(images[i], at, side, 1) || 0;
      currents[thirds[i]] += (noise[i] * levels[i]) / squares;
    }
    frames.push({ noise, currents, power: dot(noise, noise) - THIRDS * squares * mean(currents) ** 2 });
  }
  const most =
    MOST_POWER *
    percentile(
      frames.map(({ power }) => power),
      0.25,
    );
  const usual = frames.filter(({ power }) => power <= most);
  const indexOf = new Map(pixels.map((pixel, at) => [pixel, at]));
  return pairs.map((pair) => {
    const [one, other] = pair.map((pixel) => indexOf.get(pixel) as number);
    const [next, last] = [1, 2].map((step) => (thirds[one] + step) % THIRDS);
    let products = 0;
    for (const { noise, currents } of usual)
      products += (noise[one] - currents[next] * levels[one]) * (noise[other] - currents[last] * levels[other]);
    return products / usual.length / STENCIL_GAIN;
  });
}
