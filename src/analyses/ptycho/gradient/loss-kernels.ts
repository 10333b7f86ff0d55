// The loss, and the kernels that set the model against the counts.
import { defineArrayKernel } from "../../../compute/arrays/array-kernel.ts";
import { modulo } from "../../../core/geometry.ts";
import { meanAbove, TAIL } from "../../../instrument/bright-field/clipping.ts";
import type { PixelNoise } from "./model.ts";

/**
 * Electrons that are added to the model and the counts alike. That biases nothing in the Poisson loss, and bounds the
 * weight of a lone electron where the model expects none.
 */
export const POISSON_FLOOR = 0.2;
const AMPLITUDE_FLOOR = 1e-4;
/** Where the counts exceed the model more than this many times, the Poisson loss goes on as a straight line. */
const MOST_RATIO = 5;

/** Read noise can make a count negative. Past this many times the floor, it is something else. */
const LEAST_FLOORS = -2;
/** A count of n stands for those from n - 1/2 on, and Poisson's long tail takes back a little of that. */
const WHOLE_COUNT = 0.4;

/** A pixel's loss, and its derivative by the model. A clipped pixel counts as what the model expects above its value. */
export function lossOf(
  model: number,
  electrons: number,
  poisson: boolean,
  { readFloor, unsharedNoise }: PixelNoise,
  isClipped = false,
): { loss: number; slope: number } {
  const floor = (poisson ? POISSON_FLOOR : AMPLITUDE_FLOOR) + readFloor;
  const expected = model + floor;
  const seen = Math.max(electrons + floor, poisson ? LEAST_FLOORS * floor : AMPLITUDE_FLOOR);
  const measured = isClipped
    ? Math.max(seen, meanAbove(expected, Math.sqrt(unsharedNoise * expected), seen - WHOLE_COUNT * unsharedNoise))
    : seen;
  if (!poisson) {
    const slope = 1 - Math.sqrt(measured / expected);
    return { loss: expected * slope * slope, slope };
  }
  const ratio = Math.min(measured / expected, MOST_RATIO);
  return { loss: (expected * (1 - ratio) + measured * Math.log(Math.abs(ratio) || 1)) / 2, slope: (1 - ratio) / 2 };
}

/**
 * A thread for each frequency of each pattern writes its share of its pixel's loss, and that loss's slope. The
 * intensities are N⁴ times too large. `firstCount` is that of the first pattern in `counts`, and `scales` are each one's
 * exposure and glow. `responses` are each frequency's gain and dark level.
 */
export const COMPARE_COUNTS = defineArrayKernel({
  name: "compareCounts",
  parameters: {
    side: "u32",
    subpixels: "u32",
    rows: "u32",
    cols: "u32",
    originRow: "u32",
    originCol: "u32",
    countBytes: "u32",
    isFloat: "bool",
    firstCount: "u32",
    poisson: "bool",
    saturation: "f32",
    readFloor: "f32",
    unsharedNoise: "f32",
  },
  constants: { f32: { POISSON_FLOOR, AMPLITUDE_FLOOR, MOST_RATIO, LEAST_FLOORS, WHOLE_COUNT, ...TAIL } },
  reads: { counts: "u32", responses: "complex", scales: "complex", background: "f32", intensities: "f32" },
  writes: { losses: "f32", slopes: "f32" },
  lengths({ threads, side, rows, cols, countBytes, firstCount }) {
    const pixels = side * side;
    const patterns = Math.ceil(threads / pixels);
    const counts = Math.ceil(((firstCount + patterns * rows * cols) * countBytes) / 4);
    const perThread = { intensities: patterns * pixels, losses: threads, slopes: threads };
    return { counts, responses: pixels, scales: patterns, background: pixels, ...perThread };
  },
  reference(p, { counts, responses, scales, background, intensities, losses, slopes }) {
    const { side, subpixels, rows, cols } = p;
    const pixels = side * side;
    const Type = p.isFloat ? Float32Array : [Uint8Array, Uint16Array, Uint32Array][Math.log2(p.countBytes)];
    const values = new Type(counts.buffer as ArrayBuffer).subarray(p.firstCount);
    losses.fill(0, 0, p.threads);
    slopes.fill(0, 0, p.threads);
    for (let i = 0; i < p.threads; i++) {
      const pattern = Math.floor(i / pixels);
      const row = Math.floor(((Math.floor(i / side) + p.originRow) % side) / subpixels);
      const col = Math.floor(((i + p.originCol) % side) / subpixels);
      const count = values[(pattern * rows + row) * cols + col];
      const gain = responses[2 * (i % pixels)];
      if (row >= rows || col >= cols || !(gain > 0) || !Number.isFinite(count)) continue;
      let model = scales[2 * pattern + 1] * background[i % pixels];
      for (let part = 0; part < subpixels ** 2; part++) {
        const down = modulo(row * subpixels + Math.floor(part / subpixels) - p.originRow, side);
        const across = modulo(col * subpixels + (part % subpixels) - p.originCol, side);
        model += Math.max(0, intensities[(pattern * side + down) * side + across]) / pixels ** 2;
      }
      const electrons = (count - responses[2 * (i % pixels) + 1]) * scales[2 * pattern] * gain;
      const { loss, slope } = lossOf(model, electrons, p.poisson, p, count >= p.saturation);
      losses[i] = loss / subpixels ** 2;
      slopes[i] = slope;
    }
  },
});

/** A thread for each frequency of each pattern turns the waves, which are N² times too large, into the loss's derivatives by them.
 * `factors` are the slopes, taken back through the detector's blur. */
export const APPLY_SLOPES = defineArrayKernel({
  name: "applySlopes",
  parameters: { modes: "u32", pixels: "u32" },
  reads: { slopes: "f32", factors: "f32", scales: "complex" },
  writes: { waves: "complex", backgroundGradient: "f32" },
  lengths: ({ threads, modes, pixels }) => ({
    slopes: threads,
    factors: threads,
    scales: threads / pixels,
    waves: modes * threads,
    backgroundGradient: pixels,
  }),
  reference({ threads, modes, pixels }, { slopes, factors, scales, waves, backgroundGradient }) {
    for (let i = 0; i < threads; i++)
      backgroundGradient[i % pixels] += slopes[i] * scales[2 * Math.floor(i / pixels) + 1];
    for (let at = 0; at < 2 * modes * threads; at++)
      waves[at] *= factors[Math.floor(at / (2 * modes * pixels)) * pixels + ((at >> 1) % pixels)] / pixels;
  },
});

export const TO_COMPLEX = defineArrayKernel({
  name: "toComplex",
  parameters: {},
  reads: { reals: "f32" },
  writes: { values: "complex" },
  lengths: ({ threads }) => ({ reals: threads, values: threads }),
  reference({ threads }, { reals, values }) {
    for (let i = 0; i < threads; i++) values.set([reals[i], 0], 2 * i);
  },
});

export const REAL_PARTS = defineArrayKernel({
  name: "realParts",
  parameters: {},
  reads: { values: "complex" },
  writes: { reals: "f32" },
  lengths: ({ threads }) => ({ values: threads, reals: threads }),
  reference({ threads }, { values, reals }) {
    for (let i = 0; i < threads; i++) reals[i] = values[2 * i];
  },
});
