// Electron waves through a specimen. Waves lie as [position][mode][row][column], with a thread for each value.
import { frequencyIndex } from "../../core/geometry.ts";
import { defineArrayKernel } from "./array-kernel.ts";

export function multiplyAt(values: Float64Array, index: number, re: number, im: number): void {
  const before = values[2 * index];
  values[2 * index] = before * re - values[2 * index + 1] * im;
  values[2 * index + 1] = before * im + values[2 * index + 1] * re;
}

/** The spectrum of each mode of a probe, moved by each position's (row, column) shift in pixels, and times `scale`. */
export const SHIFT_PROBE = defineArrayKernel({
  name: "shiftProbe",
  parameters: { rows: "u32", cols: "u32", modes: "u32", scale: "f32" },
  reads: { probe: "complex", shifts: "complex" },
  writes: { waves: "complex" },
  lengths({ threads, rows, cols, modes }) {
    const probe = modes * rows * cols;
    return { probe, shifts: Math.ceil(threads / probe), waves: threads };
  },
  reference({ threads, rows, cols, modes, scale }, { probe, shifts, waves }) {
    for (let i = 0; i < threads; i++) {
      const position = Math.floor(i / (modes * rows * cols));
      const down = frequencyIndex(Math.floor(i / cols) % rows, rows) / rows;
      const across = frequencyIndex(i % cols, cols) / cols;
      const angle = -2 * Math.PI * (down * shifts[2 * position] + across * shifts[2 * position + 1]);
      waves[2 * i] = probe[(2 * i) % (2 * modes * rows * cols)];
      waves[2 * i + 1] = probe[(2 * i + 1) % (2 * modes * rows * cols)];
      multiplyAt(waves, i, scale * Math.cos(angle), scale * Math.sin(angle));
    }
  },
});

/** Multiplies each wave by its window of one slice of the object, and keeps a copy. `corners` are the windows' first pixels. */
export const TRANSMIT = defineArrayKernel({
  name: "transmit",
  parameters: {
    rows: "u32",
    cols: "u32",
    modes: "u32",
    objectRows: "u32",
    objectCols: "u32",
    slice: "u32",
  },
  reads: { slices: "complex", corners: "u32" },
  writes: { waves: "complex", exits: "complex" },
  lengths: ({ threads, rows, cols, modes, objectRows, objectCols, slice }) => ({
    slices: (slice + 1) * objectRows * objectCols,
    corners: Math.ceil(threads / (modes * rows * cols)),
    waves: threads,
    exits: threads,
  }),
  reference({ threads, rows, cols, modes, objectRows, objectCols, slice }, { slices, corners, waves, exits }) {
    for (let i = 0; i < threads; i++) {
      const corner = slice * objectRows * objectCols + corners[Math.floor(i / (modes * rows * cols))];
      const pixel = corner + (Math.floor(i / cols) % rows) * objectCols + (i % cols);
      multiplyAt(waves, i, slices[2 * pixel], slices[2 * pixel + 1]);
    }
    exits.set(waves.subarray(0, 2 * threads));
  },
});

/** Multiplies by `scale` and by factors that repeat every `period` values, as a propagator does, or by their conjugates. */
export const MULTIPLY = defineArrayKernel({
  name: "multiply",
  parameters: { period: "u32", scale: "f32", conjugated: "bool" },
  reads: { factors: "complex" },
  writes: { waves: "complex" },
  lengths: ({ threads, period }) => ({ factors: period, waves: threads }),
  reference({ threads, period, scale, conjugated }, { factors, waves }) {
    for (let i = 0; i < threads; i++)
      multiplyAt(
        waves,
        i,
        scale * factors[2 * (i % period)],
        (conjugated ? -scale : scale) * factors[2 * (i % period) + 1],
      );
  },
});

/** The sum over modes of |wave|^2, with a thread for each pixel of each pattern. */
export const INTENSITY = defineArrayKernel({
  name: "intensity",
  parameters: { pixels: "u32", modes: "u32" },
  reads: { waves: "complex" },
  writes: { patterns: "f32" },
  lengths: ({ threads, pixels, modes }) => ({ waves: Math.ceil(threads / pixels) * modes * pixels, patterns: threads }),
  reference({ threads, pixels, modes }, { waves, patterns }) {
    for (let i = 0; i < threads; i++) {
      patterns[i] = 0;
      for (let mode = 0; mode < modes; mode++) {
        const index = (Math.floor(i / pixels) * modes + mode) * pixels + (i % pixels);
        patterns[i] += waves[2 * index] ** 2 + waves[2 * index + 1] ** 2;
      }
    }
  },
});
