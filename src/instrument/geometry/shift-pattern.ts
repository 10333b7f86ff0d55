// Moves patterns by fractions of a pixel. Cubic interpolation keeps the fine fringes of a defocused disk.
import type { Pair } from "../../core/geometry.ts";
import { clamp } from "../../core/maths.ts";

/** Catmull-Rom's weights for the pixels at -1, 0, 1 and 2. */
function cubicWeights(part: number): [number, number, number, number] {
  const rest = 1 - part;
  return [
    -0.5 * part * rest * rest,
    1 + part * part * (1.5 * part - 2.5),
    1 + rest * rest * (1.5 * rest - 2.5),
    -0.5 * rest * part * part,
  ];
}

export class PatternShifter {
  readonly #shape: Pair;
  readonly #line: Float32Array;

  constructor(shape: Pair) {
    this.#shape = shape;
    this.#line = new Float32Array(3 * shape[1] + 4);
  }

  /** `out[r, c] = scale * source[r + offset row, c + offset column]`. The source's edges repeat outward. */
  shift(source: ArrayLike<number>, [down, across]: Pair, scale: number, out: Float32Array): void {
    const [rows, cols] = this.#shape;
    const line = this.#line;
    const wholeRows = Math.floor(down);
    const wholeCols = clamp(Math.floor(across), -cols, cols);
    const [a, b, c, d] = cubicWeights(down - wholeRows).map((weight) => scale * weight);
    const [e, f, g, h] = cubicWeights(across - Math.floor(across));
    const margin = cols + 1;
    for (let row = 0; row < rows; row++) {
      const first = clamp(row + wholeRows - 1, 0, rows - 1) * cols;
      const second = clamp(row + wholeRows, 0, rows - 1) * cols;
      const third = clamp(row + wholeRows + 1, 0, rows - 1) * cols;
      const fourth = clamp(row + wholeRows + 2, 0, rows - 1) * cols;
      for (let col = 0; col < cols; col++) {
        line[margin + col] =
          a * source[first + col] + b * source[second + col] + c * source[third + col] + d * source[fourth + col];
      }
      for (let col = wholeCols - 1; col < 0; col++) line[margin + col] = line[margin];
      for (let col = cols; col < cols + wholeCols + 2; col++) line[margin + col] = line[margin + cols - 1];
      for (let col = 0, from = margin + wholeCols, to = row * cols; col < cols; col++, from++, to++)
        out[to] = e * line[from - 1] + f * line[from] + g * line[from + 1] + h * line[from + 2];
    }
  }
}
