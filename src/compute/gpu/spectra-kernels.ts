// The kernels that make spectra and take sums of them. A bank is one buffer of spectra, as [pixelImage][entry], so that
// neighbouring threads read neighbouring values. Grids lie as [row][column][pixelImage], `width` pixel images deep.
import { PROBE_LAYOUT } from "../cpu/probe.ts";
import { defineKernel, defineStruct } from "../kernels/kernel.ts";
import { LEAST_GAMMA } from "../spectral.ts";
import { FRAMES } from "./gpu.ts";

/** `pixelImages.pixels` pixel images from `first` on. `factors` holds the taper's rows and columns, then the pixel images' offsets. */
export const LOAD = defineKernel({
  name: "load",
  parameters: {
    pixelImages: FRAMES,
    cols: "u32",
    rows: "u32",
    first: "u32",
    width: "u32",
    firstInGrid: "u32",
    firstOffset: "u32",
  },
  reads: { pixelImages: "u8", factors: "f32" },
  writes: { grid: "complex" },
});

/** Into a bank, after its first `skipped` pixel images. */
export const PICK = defineKernel({
  name: "pick",
  parameters: { entries: "u32", width: "u32", skipped: "u32" },
  reads: { frequencies: "u32", grid: "complex" },
  writes: { bank: "complex" },
});

export const Q_POINT = defineStruct("QPoint", { qRow: "f32", qCol: "f32", source: "i32" });

/**
 * A sum over `pixelImages` pixel images, which are those from `first` on of all the spectra. A thread takes one of `results` and
 * one slice of the pixel images, and has a partial sum of its own, which it `adds` to or replaces. `FOLD` then adds the
 * slices in order, so no sum depends on the scheduling.
 */
export const SUMMING = defineStruct("Summing", {
  entries: "u32",
  pixelImages: "u32",
  first: "u32",
  results: "u32",
  slices: "u32",
  adds: "bool",
});

export const POWER = defineKernel({
  name: "power",
  parameters: { sum: SUMMING },
  reads: { bank: "complex" },
  writes: { partials: "f32" },
});

export const SHIFTED = defineKernel({
  name: "shifted",
  parameters: { sum: SUMMING },
  reads: { qPoints: Q_POINT, bank: "complex", shifts: "complex" },
  writes: { partials: "complex" },
});

/** `general` is set for aberrations beyond C12. */
const GAMMA = defineStruct("Gamma", { general: "bool", normalise: "bool" });
/** The sinc that weighs a depth is taken no nearer to 0 than this many turns, where it would divide by 0. */
const LEAST_TURNS = 1e-6;
const GAMMA_CONSTANTS = { u32: PROBE_LAYOUT, f32: { LEAST_GAMMA, LEAST_TURNS } };
const OVERLAP_SUMS = defineStruct("OverlapSums", { re: "f32", im: "f32", norm: "f32", evaluated: "f32" });

/** A result for each probe and q point. It reads three banks, so that the spectra of a large scan need few launches. */
export const OVERLAP = defineKernel({
  name: "overlap",
  parameters: { sum: SUMMING, gamma: GAMMA, qPoints: "u32", imagesPerBank: "u32" },
  constants: GAMMA_CONSTANTS,
  reads: { qPoints: Q_POINT, bank0: "complex", bank1: "complex", bank2: "complex", pixels: "complex", probes: "f32" },
  writes: { partials: OVERLAP_SUMS },
});

export const FOLD = defineKernel({
  name: "fold",
  parameters: { length: "u32", slices: "u32", adds: "bool" },
  reads: { partials: "f32" },
  writes: { totals: "f32" },
});

/** The products of `width` pixel images, after a bank's first `skipped`, onto an empty grid. `first` is as in `SUMMING`. */
export const FILL = defineKernel({
  name: "fill",
  parameters: { gamma: GAMMA, entries: "u32", first: "u32", qPoints: "u32", skipped: "u32", width: "u32" },
  constants: GAMMA_CONSTANTS,
  reads: { qPoints: Q_POINT, cells: "i32", bank: "complex", pixels: "complex", probes: "f32" },
  writes: { grid: "complex" },
});

export const PHASE = defineKernel({
  name: "phase",
  parameters: { cells: "u32", width: "u32", level: "f32" },
  reads: { grid: "complex" },
  writes: { moments: "complex" },
});
