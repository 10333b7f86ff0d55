// Two-dimensional transforms of any size on a GPU: one launch for each axis, or a few for one longer than 1,024.
import { area, type Pair } from "../../core/geometry.ts";
import { GROUP } from "../kernels/kernel.ts";
import { FFT_LINES, FFT_STEP, HELD_VALUES } from "./fft-kernels.ts";
import type { GpuBuffer, Queue } from "./gpu.ts";
import { GrowingBuffer } from "./kept.ts";

function radicesOf(length: number): number[] {
  if (length === 1) return [];
  let radix = [8, 4].find((power) => length % power === 0) ?? 2;
  while (length % radix !== 0) radix++;
  return [radix, ...radicesOf(length / radix)];
}

function rootsOf(length: number): Float32Array {
  const roots = new Float32Array(2 * length);
  for (let k = 0; k < length; k++) {
    roots[2 * k] = Math.cos((-2 * Math.PI * k) / length);
    roots[2 * k + 1] = Math.sin((-2 * Math.PI * k) / length);
  }
  return roots;
}

export class GpuFft {
  readonly shape: Pair;
  readonly #queue: Queue;
  readonly #roots: GpuBuffer[];
  readonly #spare: GrowingBuffer;
  readonly #held: DisposableStack;

  constructor(queue: Queue, shape: Pair) {
    using held = new DisposableStack();
    this.shape = shape;
    this.#queue = queue;
    this.#roots = shape.map((length) => held.use(queue.upload(rootsOf(length))));
    this.#spare = held.use(new GrowingBuffer(queue));
    this.#held = held.move();
  }

  /** In place and unscaled, on values that lie as [outer][row][column][inner]. */
  transform(grid: GpuBuffer, outer: number, inner: number, inverse: boolean): void {
    const values = outer * area(this.shape) * inner;
    for (const [axis, length] of this.shape.entries()) {
      const along = { length, stride: axis === 0 ? this.shape[1] * inner : inner, inverse };
      const roots = this.#roots[axis];
      if (length > HELD_VALUES) {
        const radices = radicesOf(length);
        // A step of radix 1 copies, which brings the result home.
        if (radices.length % 2 === 1) radices.unshift(1);
        let before = grid;
        let after = this.#spare.holding(8 * values);
        let done = 1;
        for (const radix of radices) {
          this.#queue.launch(FFT_STEP, values, { ...along, values, done, radix }, { roots, before, after });
          [before, after] = [after, before];
          done *= radix;
        }
      } else if (length > 1) {
        const lines = values / length;
        const linesPerGroup = Math.floor(HELD_VALUES / length);
        const threads = GROUP * Math.ceil(lines / linesPerGroup);
        this.#queue.launch(FFT_LINES, threads, { ...along, lines, linesPerGroup }, { roots, values: grid });
      }
    }
  }

  [Symbol.dispose](): void {
    this.#held.dispose();
  }
}
