// The kernels of the gradient that model.ts defines. Waves lie as [pattern][mode][row][column].
import { defineArrayKernel } from "../../../compute/arrays/array-kernel.ts";
import { multiplyAt } from "../../../compute/arrays/wave-kernels.ts";
import { frequencyIndex } from "../../../core/geometry.ts";
import { TALLIES } from "./model.ts";

function turned(values: Float64Array, index: number, turns: number): [re: number, im: number] {
  const cos = Math.cos(2 * Math.PI * turns);
  const sin = Math.sin(2 * Math.PI * turns);
  return [values[2 * index] * cos - values[2 * index + 1] * sin, values[2 * index] * sin + values[2 * index + 1] * cos];
}

function frequenciesOf(pixel: number, side: number): [row: number, col: number] {
  return [frequencyIndex(Math.floor(pixel / side) % side, side), frequencyIndex(pixel % side, side)];
}

/** Tilts each wave about its window's middle, so that its pattern moves by `sign` times its descan. */
export const DESCAN_WAVES = defineArrayKernel({
  name: "descanWaves",
  parameters: { side: "u32", modes: "u32", sign: "f32" },
  reads: { descans: "complex" },
  writes: { waves: "complex" },
  lengths: ({ threads, side, modes }) => ({ descans: Math.ceil(threads / (modes * side * side)), waves: threads }),
  reference({ threads, side, modes, sign }, { descans, waves }) {
    for (let i = 0; i < threads; i++) {
      const pattern = Math.floor(i / (modes * side * side));
      const down = (Math.floor(i / side) % side) / side - 0.5;
      const across = (i % side) / side - 0.5;
      waves.set(turned(waves, i, sign * (descans[2 * pattern] * down + descans[2 * pattern + 1] * across)), 2 * i);
    }
  },
});

/**
 * A thread for each pixel of a box of one slice gathers from the windows over it, and takes their waves back through
 * that pixel. `windows` are their rows and columns, and the box covers them all.
 */
export const GATHER_OBJECT = defineArrayKernel({
  name: "gatherObject",
  parameters: {
    side: "u32",
    modes: "u32",
    patterns: "u32",
    objectRows: "u32",
    objectCols: "u32",
    slice: "u32",
    boxTop: "u32",
    boxLeft: "u32",
    boxCols: "u32",
  },
  reads: { windows: "u32", exits: "complex", slices: "complex" },
  writes: { waves: "complex", gradient: "complex", illumination: "f32" },
  lengths({ side, modes, patterns, objectRows, objectCols, slice }) {
    const waves = patterns * modes * side * side;
    const voxels = (slice + 1) * objectRows * objectCols;
    return { windows: 2 * patterns, exits: waves, slices: voxels, waves, gradient: voxels, illumination: voxels };
  },
  reference(
    { side, modes, patterns, objectRows, objectCols, slice },
    { windows, exits, slices, waves, gradient, illumination },
  ) {
    for (let i = 0; i < patterns * modes * side * side; i++) {
      const pattern = Math.floor(i / (modes * side * side));
      const row = windows[2 * pattern] + (Math.floor(i / side) % side);
      const voxel = (slice * objectRows + row) * objectCols + windows[2 * pattern + 1] + (i % side);
      gradient[2 * voxel] += exits[2 * i] * waves[2 * i] + exits[2 * i + 1] * waves[2 * i + 1];
      gradient[2 * voxel + 1] += exits[2 * i] * waves[2 * i + 1] - exits[2 * i + 1] * waves[2 * i];
      illumination[voxel] += exits[2 * i] ** 2 + exits[2 * i + 1] ** 2;
      multiplyAt(waves, i, slices[2 * voxel], -slices[2 * voxel + 1]);
    }
  },
});

/** A thread for each value of the probe undoes each pattern's shift, in place and over N², and sums within the reach. */
export const GATHER_PROBE = defineArrayKernel({
  name: "gatherProbe",
  parameters: { side: "u32", reach: "u32", patterns: "u32" },
  reads: { shifts: "complex" },
  writes: { waves: "complex", gradient: "complex" },
  lengths: ({ threads, patterns }) => ({ shifts: patterns, waves: patterns * threads, gradient: threads }),
  reference({ threads, side, reach, patterns }, { shifts, waves, gradient }) {
    for (let i = 0; i < threads; i++) {
      const [down, across] = frequenciesOf(i, side);
      const scale = Math.max(Math.abs(down), Math.abs(across)) <= reach ? 1 / side ** 2 : 0;
      for (let pattern = 0; pattern < patterns; pattern++) {
        const at = pattern * threads + i;
        const [re, im] = turned(waves, at, (down * shifts[2 * pattern] + across * shifts[2 * pattern + 1]) / side);
        waves[2 * at] = scale * re;
        waves[2 * at + 1] = scale * im;
        gradient[2 * i] += scale * re;
        gradient[2 * i + 1] += scale * im;
      }
    }
  },
});

/** A thread for each column of each pattern writes its share of the tallies, as [pattern][tally][column]. */
export const TALLY_COLUMNS = defineArrayKernel({
  name: "tallyColumns",
  parameters: { side: "u32", modes: "u32" },
  reads: { probe: "complex", waves: "complex", losses: "f32" },
  writes: { shares: "f32" },
  lengths({ threads, side, modes }) {
    const pixels = Math.ceil(threads / side) * side * side;
    return { probe: modes * side * side, waves: modes * pixels, losses: pixels, shares: (TALLIES * pixels) / side };
  },
  reference({ threads, side, modes }, { probe, waves, losses, shares }) {
    for (let i = 0; i < threads; i++) {
      const pattern = Math.floor(i / side);
      const tallies = [0, 0, 0];
      for (let row = 0; row < side; row++) tallies[0] += losses[(pattern * side + row) * side + (i % side)];
      for (let value = i % side; value < modes * side * side; value += side) {
        const at = pattern * modes * side * side + value;
        const byPhase = probe[2 * value + 1] * waves[2 * at] - probe[2 * value] * waves[2 * at + 1];
        const [down, across] = frequenciesOf(value, side);
        tallies[1] += (4 * Math.PI * down * byPhase) / side;
        tallies[2] += (4 * Math.PI * across * byPhase) / side;
      }
      for (const [tally, share] of tallies.entries()) shares[(TALLIES * pattern + tally) * side + (i % side)] = share;
    }
  },
});

/** A thread for each `span` values writes their sum, from `first` on. */
export const SUM_SPANS = defineArrayKernel({
  name: "sumSpans",
  parameters: { span: "u32", first: "u32" },
  reads: { values: "f32" },
  writes: { sums: "f32" },
  lengths: ({ threads, span, first }) => ({ values: threads * span, sums: first + threads }),
  reference({ threads, span, first }, { values, sums }) {
    sums.fill(0, first, first + threads);
    for (let i = 0; i < threads * span; i++) sums[first + Math.floor(i / span)] += values[i];
  },
});
