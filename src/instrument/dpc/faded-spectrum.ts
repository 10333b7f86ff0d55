// Spectra of images whose edges are faded. A real scan is not periodic, and the jump at its edges would swamp a faint signal.
import { release } from "../../core/arrays.ts";
import type { Fourier } from "../../core/fft.ts";
import { frequencyIndex, type Pair } from "../../core/geometry.ts";
import { twinned } from "../../core/loops.ts";
import { median } from "../../core/maths.ts";

/** The faded share of each side that makes Hann's window. */
export const HANN = 0.5;

/** A weight for each row, then for each column. `share` of each side is faded. */
export function taperOf(shape: Pair, share: number): Float64Array {
  const weights = shape.flatMap((length) =>
    Array.from({ length }, (_, at) => {
      const fromEdge = Math.min(at + 0.5, length - at - 0.5);
      return Math.sin((Math.PI / 2) * Math.min(1, fromEdge / (share * length))) ** 2;
    }),
  );
  return Float64Array.from(weights);
}

/** Writes every second value of `out`: the image less its best plane, faded. */
const fadeInto = twinned(
  "fadeInto",
  (out: Float64Array, image: Float64Array, taper: Float64Array, rows: number, cols: number): void => {
    const middleRow = (rows - 1) / 2;
    const middleCol = (cols - 1) / 2;
    let level = 0;
    let down = 0;
    let across = 0;
    for (let row = 0; row < rows; row++) {
      for (let col = 0, at = row * cols; col < cols; col++, at++) {
        level += image[at];
        down += image[at] * (row - middleRow);
        across += image[at] * (col - middleCol);
      }
    }
    level /= rows * cols;
    down *= rows > 1 ? 12 / (rows * cols * (rows * rows - 1)) : 0;
    across *= cols > 1 ? 12 / (rows * cols * (cols * cols - 1)) : 0;
    for (let row = 0; row < rows; row++) {
      const start = level + down * (row - middleRow) - across * middleCol;
      for (let col = 0, at = row * cols; col < cols; col++, at++)
        out[2 * at] = (image[at] - start - across * col) * taper[row] * taper[rows + col];
    }
  },
);

const listStrongCells = twinned(
  "listStrongCells",
  (
    cells: Int32Array,
    powers: Float64Array,
    packed: Float64Array,
    rows: number,
    cols: number,
    least: number,
  ): number => {
    let count = 0;
    for (let row = 0; row < rows; row++) {
      const rowIndex = frequencyIndex(row, rows);
      const mirrorRow = ((rows - row) % rows) * cols;
      if (2 * row === rows) continue;
      for (let col = Math.abs(rowIndex) <= 1 ? 2 : rowIndex > 0 ? 0 : 1; 2 * col < cols; col++) {
        const at = 2 * (row * cols + col);
        const mirror = 2 * (mirrorRow + (col === 0 ? 0 : cols - col));
        const own = packed[at] * packed[at] + packed[at + 1] * packed[at + 1];
        const power = (own + packed[mirror] * packed[mirror] + packed[mirror + 1] * packed[mirror + 1]) / 2;
        if (!(power > least)) continue;
        cells[count] = at / 2;
        powers[count++] = power;
      }
    }
    return count;
  },
);

/** The spectra of two real images, from one complex transform. */
export class FadedSpectra {
  readonly #shape: Pair;
  readonly #packed: Float64Array;

  constructor(images: readonly [Float64Array, Float64Array], shape: Pair, taper: Float64Array, { fft2 }: Fourier) {
    const packed = new Float64Array(2 * images[0].length);
    fadeInto(packed, images[0], taper, ...shape);
    fadeInto(packed.subarray(1), images[1], taper, ...shape);
    this.#shape = shape;
    this.#packed = fft2(packed, shape);
  }

  [Symbol.dispose](): void {
    release(this.#packed);
  }

  /** Writes both images' complex values at a cell of the transform. */
  read(cell: number, out: Float64Array): void {
    const [rows, cols] = this.#shape;
    const packed = this.#packed;
    const col = cell % cols;
    const row = (cell - col) / cols;
    const mirror = (row === 0 ? 0 : rows - row) * cols + (col === 0 ? 0 : cols - col);
    out[0] = (packed[2 * cell] + packed[2 * mirror]) / 2;
    out[1] = (packed[2 * cell + 1] - packed[2 * mirror + 1]) / 2;
    out[2] = (packed[2 * cell + 1] + packed[2 * mirror + 1]) / 2;
    out[3] = (packed[2 * mirror] - packed[2 * cell]) / 2;
  }

  /** The cells of half the plane where both images' power together is over `least`, but for those next to 0. */
  strongerThan(least: number): { cells: Int32Array; powers: Float64Array } {
    const cells = new Int32Array(Math.ceil(this.#packed.length / 4));
    const powers = new Float64Array(cells.length);
    const count = listStrongCells(cells, powers, this.#packed, ...this.#shape, least);
    return { cells: cells.subarray(0, count), powers: powers.subarray(0, count) };
  }

  /** For each image, the mean power of its noise at one frequency: most frequencies hold nothing else. */
  noise(): Pair {
    const cells = this.#packed.length / 2;
    const count = Math.min(cells, 1024);
    const powers = [new Float64Array(count), new Float64Array(count)];
    const values = new Float64Array(4);
    for (let i = 0; i < count; i++) {
      // Steps of the golden ratio cover the plane evenly, whatever its shape.
      this.read(count === cells ? i : Math.floor(((i * 0.6180339887) % 1) * cells), values);
      powers[0][i] = values[0] ** 2 + values[1] ** 2;
      powers[1][i] = values[2] ** 2 + values[3] ** 2;
    }
    return [median(powers[0]) / Math.LN2, median(powers[1]) / Math.LN2];
  }
}
