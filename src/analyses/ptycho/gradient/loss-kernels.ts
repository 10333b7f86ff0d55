// The loss, and the kernels that set the model against the counts.
import { defineArrayKernel } from "../../../compute/arrays/array-kernel.ts";
import { modulo } from "../../../core/geometry.ts";

/**
 * Electrons that are added to the model and the counts alike. That biases nothing in the Poisson loss, and bounds the
 * weight of a lone electron where the model expects none.
 */
const POISSON_FLOOR = 0.2;
const AMPLITUDE_FLOOR = 1e-4;
/** Where the counts exceed the model more than this many times, the Poisson loss goes on as a straight line. */
const MOST_RATIO = 5;

/** A pixel's loss, and its derivative by the model. */
export function lossOf(model: number, electrons: number, poisson: boolean): { loss: number; slope: number } {
  const floor = poisson ? POISSON_FLOOR : AMPLITUDE_FLOOR;
  const expected = model + floor;
  const measured = Math.max(electrons, 0) + floor;
  if (!poisson) {
    const slope = 1 - Math.sqrt(measured / expected);
    return { loss: expected * slope * slope, slope };
  }
  const ratio = Math.min(measured / expected, MOST_RATIO);
  return { loss: (expected * (1 - ratio) + measured * Math.log(ratio)) / 2, slope: (1 - ratio) / 2 };
}

/**
 * A thread for each frequency of each pattern writes its share of its pixel's loss, and that loss's slope. The
 * intensities are N⁴ times too large. `firstCount` is that of the first pattern in `counts`, and `scales` are each one's
 * exposure and glow.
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
  },
  constants: { f32: { POISSON_FLOOR, AMPLITUDE_FLOOR, MOST_RATIO } },
  reads: { counts: "u32", gains: "f32", scales: "complex", background: "f32", intensities: "f32" },
  writes: { losses: "f32", slopes: "f32" },
  lengths({ threads, side, rows, cols, countBytes, firstCount }) {
    const pixels = side * side;
    const patterns = Math.ceil(threads / pixels);
    const counts = Math.ceil(((firstCount + patterns * rows * cols) * countBytes) / 4);
    const perThread = { intensities: patterns * pixels, losses: threads, slopes: threads };
    return { counts, gains: pixels, scales: patterns, background: pixels, ...perThread };
  },
  reference(p, { counts, gains, scales, background, intensities, losses, slopes }) {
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
      if (row >= rows || col >= cols || !(gains[i % pixels] > 0) || !Number.isFinite(count)) continue;
      let model = scales[2 * pattern + 1] * background[i % pixels];
      for (let part = 0; part < subpixels ** 2; part++) {
        const down = modulo(row * subpixels + Math.floor(part / subpixels) - p.originRow, side);
        const across = modulo(col * subpixels + (part % subpixels) - p.originCol, side);
        model += intensities[(pattern * side + down) * side + across] / pixels ** 2;
      }
      const { loss, slope } = lossOf(model, count * scales[2 * pattern] * gains[i % pixels], p.poisson);
      losses[i] = loss / subpixels ** 2;
      slopes[i] = slope;
    }
  },
});

/** A thread for each frequency of each pattern turns the waves, which are N² times too large, into the loss's derivatives by them. */
export const APPLY_SLOPES = defineArrayKernel({
  name: "applySlopes",
  parameters: { modes: "u32", pixels: "u32" },
  reads: { slopes: "f32", scales: "complex" },
  writes: { waves: "complex", backgroundGradient: "f32" },
  lengths: ({ threads, modes, pixels }) => ({
    slopes: threads,
    scales: threads / pixels,
    waves: modes * threads,
    backgroundGradient: pixels,
  }),
  reference({ threads, modes, pixels }, { slopes, scales, waves, backgroundGradient }) {
    for (let i = 0; i < threads; i++)
      backgroundGradient[i % pixels] += slopes[i] * scales[2 * Math.floor(i / pixels) + 1];
    for (let at = 0; at < 2 * modes * threads; at++)
      waves[at] *= slopes[Math.floor(at / (2 * modes * pixels)) * pixels + ((at >> 1) % pixels)] / pixels;
  },
});
