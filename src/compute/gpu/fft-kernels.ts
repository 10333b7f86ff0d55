// Transforms along lines of `length` values that lie `stride` apart. `roots` holds exp(-2 pi i k / length).
import { defineKernel } from "../kernels/kernel.ts";

/** How many values a group of `FFT_LINES` holds. Twice this many fill the 16 KiB that every GPU gives a group. */
export const HELD_VALUES = 1024;

export const FFT_LINES = defineKernel({
  name: "fftLines",
  parameters: { lines: "u32", linesPerGroup: "u32", length: "u32", stride: "u32", inverse: "bool" },
  constants: { u32: { HELD_VALUES } },
  reads: { roots: "complex" },
  writes: { values: "complex" },
});

/** One step: transforms of length `done` become ones `radix` times as long. */
export const FFT_STEP = defineKernel({
  name: "fft",
  parameters: { values: "u32", length: "u32", stride: "u32", done: "u32", radix: "u32", inverse: "bool" },
  reads: { roots: "complex", before: "complex" },
  writes: { after: "complex" },
});
