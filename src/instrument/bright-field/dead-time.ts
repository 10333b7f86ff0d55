// A counter that is still busy with one electron misses the next. That evens out its counts, so the disk is less noisy
// than Poisson's law allows, which no specimen can bring about.
import type { Backend } from "../../compute/backend.ts";
import type { Control } from "../../core/control.ts";
import type { View } from "../../dataset/view.ts";
import { type FrameSample, sampleFrames } from "../detector/frame-sample.ts";
import type { DetectorModel } from "../detector/model.ts";

const SAMPLED_VALUES = 2 ** 17;
const MOST_PIXELS = 2048;
/** A second difference each way, which leaves next to nothing of the specimen. */
const WEIGHTS = [1, -2, 1, -2, 4, -2, 1, -2, 1];
/** Those overlap, so that the variance of so many of them is known to one part in the root of their number over this. */
const SCATTER = 7.6;
const SIGNIFICANT = 4;

/** The variance over Poisson's, by differences of pixels `reachPx` apart. It is 1 unless it is clearly less. */
function varianceRatio({ frames, shape }: FrameSample, pixels: Uint32Array, reachPx: number, step: number): number {
  const offsets = WEIGHTS.map((_, at) => reachPx * ((Math.floor(at / 3) - 1) * shape[1] + (at % 3) - 1));
  const isGood = new Uint8Array(frames[0].length);
  for (const pixel of pixels) isGood[pixel] = 1;
  const stride = Math.ceil(pixels.length / MOST_PIXELS);
  const inner = pixels.filter((pixel, at) => at % stride === 0 && offsets.every((offset) => isGood[pixel + offset]));
  let [seen, expected] = [0, 0];
  for (let second = 1; second < frames.length; second += 2) {
    const [before, after] = [frames[second - 1], frames[second]];
    for (const pixel of inner) {
      let change = 0;
      for (let at = 0; at < offsets.length; at++) {
        const near = pixel + offsets[at];
        change += WEIGHTS[at] * (after[near] - before[near]);
        expected += WEIGHTS[at] ** 2 * (after[near] + before[near]) * step;
      }
      seen += change * change;
    }
  }
  const error = Math.sqrt(SCATTER / (inner.length * (frames.length >> 1)));
  return seen / expected < 1 - SIGNIFICANT * error ? seen / expected : 1;
}

/** The least share of the electrons in the disk's `pixels` that a counter misses. It is 0 if none shows. */
export async function missedShare(
  view: View,
  backend: Backend,
  { kind, blurPx, clipped, noiseUnits }: DetectorModel,
  pixels: Uint32Array,
  control: Control,
): Promise<number> {
  // Blur, clipping and a gain reference can even out the counts too.
  if (kind !== "counting" || blurPx.value > 0 || clipped || view.flatField) return 0;
  const sample = await sampleFrames(view, backend, SAMPLED_VALUES, control);
  const fine = varianceRatio(sample, pixels, 1, noiseUnits);
  // An electron that counts in two pixels evens out only neighbours.
  const ratio = fine < 1 ? Math.max(fine, varianceRatio(sample, pixels, 2, noiseUnits)) : 1;
  // The ratio is the square of the share that is counted.
  return 1 - Math.sqrt(ratio);
}
