// The search for disks as kernels, for many frames at once. Frames lie `stride` values apart.
// A filter is a list of taps: a step down, a step across, and then its weight or weights.
import { defineArrayKernel } from "../../compute/arrays/array-kernel.ts";
import type { Pair } from "../../core/geometry.ts";
import { clamp } from "../../core/maths.ts";
import { isTop, ROOT_OFFSET, rootOf } from "./coarse.ts";
import { diskNear, LEAST_LEVEL, UNSURE_PULL } from "./refine.ts";
import { FOUND_VALUES } from "./rules.ts";
import { NEWTON_STEPS } from "./summit.ts";

/** After its two steps, a tap of `REFINE_DISKS` has weights for the edge, the level, the two shades and the counts. */
const FINE_TAP_VALUES = 7;

function responseOf(
  image: Float64Array,
  [rows, cols]: Pair,
  taps: Float64Array,
  width: number,
  filter: number,
  [row, col]: Pair,
): number {
  let total = 0;
  for (let tap = 0; tap < taps.length; tap += width)
    total +=
      taps[tap + 2 + filter] *
      image[clamp(row + taps[tap], 0, rows - 1) * cols + clamp(col + taps[tap + 1], 0, cols - 1)];
  return total;
}

/** A thread for each masked pixel of each frame. `pixels` has it and the four that stand in for it. */
export const FILL_MASKED = defineArrayKernel({
  name: "fillMasked",
  parameters: { masked: "u32", stride: "u32" },
  reads: { pixels: "u32", weights: "f32" },
  writes: { frames: "f32" },
  lengths: ({ threads, masked, stride }) => ({
    pixels: 5 * masked,
    weights: 4 * masked,
    frames: (threads / masked) * stride,
  }),
  reference({ threads, masked, stride }, { pixels, weights, frames }) {
    for (let thread = 0; thread < threads; thread++) {
      const frame = frames.subarray(Math.floor(thread / masked) * stride);
      const own = thread % masked;
      frame[pixels[5 * own]] = [0, 1, 2, 3].reduce(
        (sum, i) => sum + weights[4 * own + i] * frame[pixels[5 * own + 1 + i]],
        0,
      );
    }
  },
});

/** A thread for each bin of each frame. */
export const BIN_ROOTS = defineArrayKernel({
  name: "binRoots",
  parameters: {
    stride: "u32",
    cols: "u32",
    bin: "u32",
    binnedRows: "u32",
    binnedCols: "u32",
    gain: "f32",
    offset: "f32",
  },
  constants: { f32: { ROOT_OFFSET } },
  reads: { frames: "f32" },
  writes: { roots: "f32" },
  lengths: ({ threads, stride, binnedRows, binnedCols }) => ({
    frames: (threads / (binnedRows * binnedCols)) * stride,
    roots: threads,
  }),
  reference({ threads, stride, cols, bin, binnedRows, binnedCols, gain, offset }, { frames, roots }) {
    const bins = binnedRows * binnedCols;
    for (let thread = 0; thread < threads; thread++) {
      const first =
        Math.floor(thread / bins) * stride +
        (Math.floor((thread % bins) / binnedCols) * cols + (thread % binnedCols)) * bin;
      let sum = 0;
      for (let i = 0; i < bin * bin; i++) sum += frames[first + Math.floor(i / bin) * cols + (i % bin)] + offset;
      roots[thread] = rootOf(sum / gain);
    }
  },
});

/** Likewise. */
export const SCORE_BINS = defineArrayKernel({
  name: "scoreBins",
  parameters: { rows: "u32", cols: "u32", tapCount: "u32" },
  reads: { roots: "f32", taps: "f32" },
  writes: { scores: "f32" },
  lengths: ({ threads, tapCount }) => ({ roots: threads, taps: 3 * tapCount, scores: threads }),
  reference({ threads, rows, cols, tapCount }, { roots, taps, scores }) {
    for (let thread = 0; thread < threads; thread++) {
      const own = thread % (rows * cols);
      scores[thread] = responseOf(roots.subarray(thread - own), [rows, cols], taps.subarray(0, 3 * tapCount), 3, 0, [
        Math.floor(own / cols),
        own % cols,
      ]);
    }
  },
});

/** A thread for each 32 bins of each frame sets a bit for those near which there may be a disk. */
export const MARK_TOPS = defineArrayKernel({
  name: "markTops",
  parameters: { rows: "u32", cols: "u32", threshold: "f32", mostShoulder: "f32" },
  reads: { scores: "f32" },
  writes: { tops: "u32" },
  lengths: ({ threads, rows, cols }) => ({
    scores: (threads / Math.ceil((rows * cols) / 32)) * rows * cols,
    tops: threads,
  }),
  reference({ threads, rows, cols, threshold, mostShoulder }, { scores, tops }) {
    const words = Math.ceil((rows * cols) / 32);
    tops.fill(0, 0, threads);
    for (let frame = 0; frame < threads / words; frame++) {
      for (let row = 1; row < rows - 1; row++) {
        for (let own = row * cols + 1; own < (row + 1) * cols - 1; own++) {
          const at = frame * rows * cols + own;
          if (scores[at] > threshold && isTop(scores, at, cols, mostShoulder))
            tops[frame * words + (own >> 5)] |= 1 << (own & 31);
        }
      }
    }
  },
});

/** A thread for each place, which is a frame and a pixel. Where there is no disk, its four values are -1. */
export const REFINE_DISKS = defineArrayKernel({
  name: "refineDisks",
  parameters: {
    stride: "u32",
    rows: "u32",
    cols: "u32",
    tapCount: "u32",
    mostSteps: "u32",
    gain: "f32",
    offset: "f32",
    edgeThreshold: "f32",
    leastCurvature: "f32",
    mostShade: "f32",
    shadePullPx: "f32",
    unitErrorPx: "f32",
    leastCounts: "f32",
  },
  constants: { u32: { FINE_TAP_VALUES, FOUND_VALUES, NEWTON_STEPS }, f32: { LEAST_LEVEL, UNSURE_PULL } },
  reads: { frames: "f32", places: "u32", taps: "f32", usable: "u32" },
  writes: { found: "f32" },
  lengths: ({ threads, rows, cols, tapCount }) => ({
    frames: rows * cols,
    places: 2 * threads,
    taps: FINE_TAP_VALUES * tapCount,
    usable: rows * cols,
    found: FOUND_VALUES * threads,
  }),
  reference({ threads, stride, rows, cols, tapCount, ...rules }, { frames, places, taps, usable, found }) {
    for (let thread = 0; thread < threads; thread++) {
      const frame = frames.subarray(places[2 * thread] * stride);
      const pixel = places[2 * thread + 1];
      const [edge, level, shadeDown, shadeAcross, counts] = [0, 1, 2, 3, 4].map(
        (filter) => (row: number, col: number) =>
          responseOf(frame, [rows, cols], taps.subarray(0, FINE_TAP_VALUES * tapCount), FINE_TAP_VALUES, filter, [
            row,
            col,
          ]),
      );
      const responses = { edge, level, shadeDown, shadeAcross, counts };
      const disk = diskNear([Math.floor(pixel / cols), pixel % cols], responses, { ...rules, usable }, [rows, cols]);
      found.set(disk.length > 0 ? disk : [-1, -1, -1, -1], FOUND_VALUES * thread);
    }
  },
});
