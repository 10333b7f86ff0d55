// Frames made ready for the search.
import { indices } from "../../../core/arrays.ts";
import type { Pair } from "../../../core/geometry.ts";
import { twinned } from "../../../core/loops.ts";
import { clamp } from "../../../core/maths.ts";
import { type BlobRules, reachOf, STAND_IN_VALUES } from "./rules.ts";

/** The responses at a rectangle of pixels, whose first is at `from` in the image and at `to` in `out`. */
const respondOver = twinned(
  "respondOver",
  (
    out: Float64Array,
    values: Float64Array,
    steps: Int32Array,
    weights: Float64Array,
    to: number,
    outStride: number,
    from: number,
    stride: number,
    rows: number,
    cols: number,
  ): void => {
    for (let row = 0; row < rows; row++) {
      for (let col = 0, middle = from + row * stride; col < cols; col++, middle++) {
        let total = 0;
        for (let tap = 0; tap < steps.length; tap++) total += weights[tap] * values[middle + steps[tap]];
        out[to + row * outStride + col] = total;
      }
    }
  },
);

const sumBins = twinned(
  "sumBins",
  (sums: Float64Array, frame: Float64Array, rows: number, cols: number, bin: number): void => {
    const binnedCols = Math.floor(cols / bin);
    for (let row = 0; row < rows - (rows % bin); row++) {
      const first = Math.floor(row / bin) * binnedCols;
      for (let col = 0, pixel = row * cols; col < binnedCols; col++)
        for (let i = 0; i < bin; i++) sums[first + col] += frame[pixel++];
    }
  },
);

/** An image with a margin, in which its edge is repeated. */
export class Padded {
  readonly stride: number;
  readonly values: Float64Array;
  readonly #shape: Pair;
  readonly #margin: number;

  constructor(shape: Pair, margin: number) {
    this.#shape = shape;
    this.#margin = margin;
    this.stride = shape[1] + 2 * margin;
    this.values = new Float64Array((shape[0] + 2 * margin) * this.stride);
  }

  at(row: number, col: number): number {
    return (row + this.#margin) * this.stride + col + this.#margin;
  }

  set(image: Float64Array): void {
    const [rows, cols] = this.#shape;
    for (let row = -this.#margin; row < rows + this.#margin; row++) {
      const from = clamp(row, 0, rows - 1) * cols;
      const to = this.at(row, 0);
      this.values.fill(image[from], to - this.#margin, to);
      this.values.set(image.subarray(from, from + cols), to);
      this.values.fill(image[from + cols - 1], to + cols, to + cols + this.#margin);
    }
  }

  tapsOf(filter: ArrayLike<number>): Taps {
    const reach = reachOf(filter);
    const side = 2 * reach + 1;
    const used = indices(filter.length).filter((tap) => filter[tap] !== 0);
    return {
      steps: used.map((tap) => (Math.floor(tap / side) - reach) * this.stride + (tap % side) - reach),
      weights: new Float64Array(used).map((tap) => filter[tap]),
    };
  }

  /** At a rectangle of pixels. `to` is where its first goes in `out`. */
  respond({ steps, weights }: Taps, corner: Pair, size: Pair, out: Float64Array, to: number, outStride: number): void {
    respondOver(out, this.values, steps, weights, to, outStride, this.at(...corner), this.stride, ...size);
  }

  response({ steps, weights }: Taps, row: number, col: number): number {
    const { values } = this;
    const middle = this.at(row, col);
    let total = 0;
    for (let tap = 0; tap < steps.length; tap++) total += weights[tap] * values[middle + steps[tap]];
    return total;
  }
}

export interface Taps {
  readonly steps: Int32Array;
  readonly weights: Float64Array;
}

export const NO_FLOOR: number = -Number.MAX_SAFE_INTEGER;

export type Readying = Pick<BlobRules, "floor" | "dark" | "standIns">;

/** It may give the frame itself. */
export function madeReady(frame: Float64Array, { floor, dark, standIns }: Readying): Float64Array {
  if (floor === NO_FLOOR && dark.length + standIns.length === 0) return frame;
  const ready = frame.slice();
  for (let pixel = 0; pixel < ready.length; pixel++) if (ready[pixel] < floor) ready[pixel] = floor;
  for (let pixel = 0; pixel < dark.length; pixel++) ready[pixel] -= dark[pixel];
  for (let at = 0; at < standIns.length; at += STAND_IN_VALUES) {
    let value = 0;
    for (let i = 1; i <= 4; i++) value += standIns[at + 4 + i] * ready[standIns[at + i]];
    ready[standIns[at]] = value;
  }
  return ready;
}

/** Whole bins only. */
export function binned(frame: Float64Array, [rows, cols]: Pair, bin: number): Float64Array {
  const sums = new Float64Array(Math.floor(rows / bin) * Math.floor(cols / bin));
  sumBins(sums, frame, rows, cols, bin);
  return sums;
}
