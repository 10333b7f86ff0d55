// The kernels of a pass over frames, in the order in which a frame meets them.
import { BAD_PIXEL_POLICIES } from "../backend.ts";
import { defineKernel, defineStruct } from "../kernels/kernel.ts";
import { FRAMES } from "./gpu.ts";

/** An LZ4 block, or bytes that are stored as they are if `sourceSize` is 0. `start` is a multiple of 8. */
const LZ4_BLOCK = defineStruct("Lz4Block", { source: "u32", sourceSize: "u32", start: "u32", size: "u32" });
/** Where a frame starts among the stored bytes, its target, and the end of the bunch of the same number. */
const SLOT = defineStruct("Slot", { start: "u32", position: "u32", bunchEnd: "u32", unused: "u32" });

/** The fault buffer holds a count of non-finite values and a flag for overflow, then a flag for each frame and block. */
export const FAULTS = { NON_FINITE: 0, OVERFLOW: 1, FIRST_FRAME: 2 } as const;
/** `BAD_ZERO` and the others, which the CPU's pass takes too. */
const POLICIES = Object.fromEntries(BAD_PIXEL_POLICIES.map((name, code) => [`BAD_${name.toUpperCase()}`, code]));

export const LZ4 = defineKernel({
  name: "lz4",
  parameters: { lz4Blocks: "u32", firstFault: "u32" },
  reads: { lz4Blocks: LZ4_BLOCK, input: "u8" },
  writes: { planes: "u8", faults: "u32" },
});

export const UNSHUFFLE = defineKernel({
  name: "unshuffle",
  parameters: { lz4Blocks: "u32", elementSize: "u32" },
  reads: { lz4Blocks: LZ4_BLOCK, input: "u8", planes: "u8" },
  writes: { stored: "u8" },
});

export const CLEAN = defineKernel({
  name: "clean",
  parameters: { frames: FRAMES, cols: "u32", bigEndian: "bool", policy: "u32", limitLow: "u32", limitHigh: "u32" },
  constants: { u32: { ...FAULTS, ...POLICIES } },
  reads: { bytes: "u8", slots: SLOT, bad: "u8" },
  writes: { cleaned: "u64", faults: "counter" },
});

export const BIN = defineKernel({
  name: "bin",
  parameters: {
    frames: FRAMES,
    cols: "u32",
    top: "u32",
    left: "u32",
    bottom: "u32",
    right: "u32",
    bin: "u32",
    binnedCols: "u32",
    binnedPixels: "u32",
  },
  reads: { bytes: "u8" },
  writes: { binned: "u64" },
});

/** Rows of `length` values of this `size` and `kind`. Gathering takes the pixels listed from `firstListed` on. */
export const PACK = defineKernel({
  name: "pack",
  parameters: {
    frames: FRAMES,
    bunches: "u32",
    size: "u32",
    kind: "u32",
    length: "u32",
    gathering: "bool",
    firstListed: "u32",
  },
  constants: { u32: FAULTS },
  reads: { bytes: "u8", slots: SLOT, listed: "u32" },
  writes: { rows: "u64", faults: "u32" },
});

export const COLUMN = defineKernel({
  name: "column",
  parameters: { rows: FRAMES, column: "u32" },
  reads: { bytes: "u8" },
  writes: { values: "u64" },
});

/** A launch of `SUMS` takes this many masked sums, and then those of I, row * I and column * I. */
export const MASKS_AT_ONCE = 4;
export const SUMS_AT_ONCE = MASKS_AT_ONCE + 3;
/** A pixel's entry holds a bit for each mask, then its row and its column in this many bits each. */
export const PLACE_BITS = 14;

/** A frame's sums go to its row of `width` results, from `column` on. */
export const SUMS = defineKernel({
  name: "sums",
  parameters: { frames: FRAMES, width: "u32", column: "u32" },
  constants: { u32: { MASKS_AT_ONCE, SUMS_AT_ONCE, PLACE_BITS } },
  reads: { bytes: "u8", entries: "u32" },
  writes: { results: "u64" },
});

export const WEIGHTED = defineKernel({
  name: "weighted",
  parameters: { ...SUMS.parameters, skipZeros: "bool" },
  reads: { bytes: "u8", weights: "u64" },
  writes: { results: "u64" },
});

export const PATTERN = defineKernel({
  name: "pattern",
  parameters: { frames: FRAMES },
  reads: { bytes: "u8" },
  writes: { state: "u64" },
});
