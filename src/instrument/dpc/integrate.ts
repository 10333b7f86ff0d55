// Integrated DPC: the phase whose gradient is the centre-of-mass field.
import { release } from "../../core/arrays.ts";
import { type Fourier, PLAIN_FOURIER, realPart, toComplex } from "../../core/fft.ts";
import { frequencyIndex, type Pair } from "../../core/geometry.ts";
import { twinned } from "../../core/loops.ts";
import type { VectorField } from "./center-of-mass.ts";

const integrateSpectrum = twinned(
  "integrateSpectrum",
  (spectrum: Float64Array, packed: Float64Array, acrossAt: Float64Array, rows: number): void => {
    const cols = acrossAt.length;
    for (let row = 0; row < rows; row++) {
      const down = frequencyIndex(row, rows) / rows;
      const mirrorRow = ((rows - row) % rows) * cols;
      for (let col = row === 0 ? 1 : 0; col < cols; col++) {
        const across = acrossAt[col];
        const at = 2 * (row * cols + col);
        const mirror = 2 * (mirrorRow + (col === 0 ? 0 : cols - col));
        const re = down * (packed[at] + packed[mirror]) + across * (packed[at + 1] + packed[mirror + 1]);
        const im = down * (packed[at + 1] - packed[mirror + 1]) - across * (packed[at] - packed[mirror]);
        const divisor = 4 * Math.PI * (down * down + across * across);
        spectrum[at] = im / divisor;
        spectrum[at + 1] = -re / divisor;
      }
    }
  },
);

/** In detector pixels times scan rows, with zero mean. `aspect` is the column step over the row step. */
export function integrateGradient(
  gradient: VectorField,
  shape: Pair,
  aspect = 1,
  fourier: Fourier = PLAIN_FOURIER,
): Float64Array {
  const [rows, cols] = shape;
  // One transform carries both real components: Z = F[row] + i F[col].
  const packed = fourier.fft2(toComplex(gradient.row, gradient.col), shape);
  const acrossAt = Float64Array.from({ length: cols }, (_, col) => frequencyIndex(col, cols) / cols / aspect);
  const spectrum = new Float64Array(packed.length);
  integrateSpectrum(spectrum, packed, acrossAt, rows);
  release(packed);
  const phase = realPart(fourier.ifft2(spectrum, shape));
  release(spectrum);
  return phase;
}

export function mirrored(image: Float64Array, [rows, cols]: Pair, downSign: number, acrossSign: number): Float64Array {
  const out = new Float64Array(4 * image.length);
  for (let row = 0, at = 0; row < rows; row++) {
    const [upper, lower] = [2 * row * cols, 2 * (2 * rows - 1 - row) * cols];
    for (let col = 0, far = 2 * cols - 1; col < cols; col++, far--, at++) {
      out[upper + col] = image[at];
      out[upper + far] = acrossSign * image[at];
      out[lower + col] = downSign * image[at];
      out[lower + far] = downSign * acrossSign * image[at];
    }
  }
  return out;
}

/** The same without joining opposite sides of the scan, so that a step between them stays. It needs the gradient's true zero. */
export function integrateAcross(
  { row, col }: VectorField,
  shape: Pair,
  aspect: number,
  fourier: Fourier,
): Float64Array {
  const [rows, cols] = shape;
  const gradient = { row: mirrored(row, shape, -1, 1), col: mirrored(col, shape, 1, -1) };
  const whole = integrateGradient(gradient, [2 * rows, 2 * cols], aspect, fourier);
  const phase = new Float64Array(row.length);
  for (let y = 0; y < rows; y++) phase.set(whole.subarray(2 * y * cols, (2 * y + 1) * cols), y * cols);
  release(whole, gradient.row, gradient.col);
  return phase;
}
