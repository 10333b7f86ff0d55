// Complex images on another grid, by Lanczos's window. It is wide, as a reconstruction has detail up to its last pixel.
import { type Fourier, toComplex } from "../../../core/fft.ts";
import { frequencyIndex, type Pair } from "../../../core/geometry.ts";
import type { Matrix } from "../../../core/linear-algebra.ts";

const REACH = 4;
const TAPS = 2 * REACH;
const PHASES = 256;

function sinc(x: number): number {
  return x === 0 ? 1 : Math.sin(Math.PI * x) / (Math.PI * x);
}

/** For each fraction of a pixel, the weights of the pixels round it. */
const WEIGHTS = new Float64Array((PHASES + 1) * TAPS);
for (let phase = 0; phase <= PHASES; phase++) {
  const weights = Array.from({ length: TAPS }, (_, tap) => tap + 1 - REACH - phase / PHASES).map(
    (x) => sinc(x) * sinc(x / REACH),
  );
  const total = weights.reduce((a, b) => a + b);
  WEIGHTS.set(
    weights.map((weight) => weight / total),
    phase * TAPS,
  );
}

/** Pixel p of the new grid lies at `matrix p + offset` in the old one. */
export interface Mapping {
  readonly matrix: Matrix;
  readonly offset: Pair;
}

/** Each of the images that follow one another in `source`. Beyond their edges they are 0. */
export function resample(
  source: ArrayLike<number>,
  [rows, cols]: Pair,
  shape: Pair,
  { matrix, offset }: Mapping,
): Float64Array {
  const images = source.length / (2 * rows * cols);
  const out = new Float64Array(2 * images * shape[0] * shape[1]);
  for (let image = 0, at = 0; image < images; image++) {
    for (let row = 0; row < shape[0]; row++) {
      for (let col = 0; col < shape[1]; col++, at += 2) {
        const down = matrix[0] * row + matrix[1] * col + offset[0];
        const across = matrix[2] * row + matrix[3] * col + offset[1];
        const top = Math.floor(down) + 1 - REACH;
        const left = Math.floor(across) + 1 - REACH;
        const ofRows = TAPS * Math.round(PHASES * (down - Math.floor(down))) - top;
        const ofCols = TAPS * Math.round(PHASES * (across - Math.floor(across))) - left;
        const right = Math.min(cols, left + TAPS);
        for (let r = Math.max(0, top); r < top + TAPS && r < rows; r++) {
          const first = 2 * (image * rows + r) * cols;
          let re = 0;
          let im = 0;
          for (let c = Math.max(0, left); c < right; c++) {
            re += WEIGHTS[ofCols + c] * source[first + 2 * c];
            im += WEIGHTS[ofCols + c] * source[first + 2 * c + 1];
          }
          out[at] += WEIGHTS[ofRows + r] * re;
          out[at + 1] += WEIGHTS[ofRows + r] * im;
        }
      }
    }
  }
  return out;
}

/** Of a real image: down and across, as pairs, for each pixel. */
export function slopesOf(image: Float64Array, shape: Pair, { fft2, ifft2 }: Fourier): Float64Array {
  const [rows, cols] = shape;
  const spectrum = fft2(toComplex(image), shape);
  for (let row = 0, at = 0; row < rows; row++) {
    const down = 2 * row === rows ? 0 : (2 * Math.PI * frequencyIndex(row, rows)) / rows;
    for (let col = 0; col < cols; col++, at += 2) {
      const across = 2 * col === cols ? 0 : (2 * Math.PI * frequencyIndex(col, cols)) / cols;
      const re = spectrum[at];
      spectrum[at] = -down * spectrum[at + 1] - across * re;
      spectrum[at + 1] = down * re - across * spectrum[at + 1];
    }
  }
  return ifft2(spectrum, shape);
}
