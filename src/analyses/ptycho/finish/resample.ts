// Complex images on another grid, by Lanczos's window. It is wide, as a reconstruction has detail up to its last pixel.
import { QUICK_LOOPS } from "../../../compute/cpu/loops.ts";
import { type Fourier, toComplex } from "../../../core/fft.ts";
import { area, frequencyIndex, type Pair } from "../../../core/geometry.ts";
import type { Matrix } from "../../../core/linear-algebra.ts";
import { type LoopRunner, twinned, withLoops } from "../../../core/loops.ts";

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

/** `mapping` is the matrix and then the offset. */
const resampleInto = twinned(
  "resampleInto",
  (
    out: Float64Array,
    source: Float64Array,
    weights: Float64Array,
    mapping: Float64Array,
    rows: number,
    cols: number,
    outCols: number,
  ): void => {
    for (let at = 0, row = 0; at < out.length; row++) {
      for (let col = 0; col < outCols; col++, at += 2) {
        const down = mapping[0] * row + mapping[1] * col + mapping[4];
        const across = mapping[2] * row + mapping[3] * col + mapping[5];
        const top = Math.floor(down) + 1 - REACH;
        const left = Math.floor(across) + 1 - REACH;
        const ofRows = TAPS * Math.floor(PHASES * (down - Math.floor(down)) + 0.5) - top;
        const ofCols = TAPS * Math.floor(PHASES * (across - Math.floor(across)) + 0.5) - left;
        const right = Math.min(cols, left + TAPS);
        for (let r = Math.max(0, top); r < top + TAPS && r < rows; r++) {
          let re = 0;
          let im = 0;
          for (let c = Math.max(0, left); c < right; c++) {
            re += weights[ofCols + c] * source[2 * (r * cols + c)];
            im += weights[ofCols + c] * source[2 * (r * cols + c) + 1];
          }
          out[at] += weights[ofRows + r] * re;
          out[at + 1] += weights[ofRows + r] * im;
        }
      }
    }
  },
);

/** Each of the images that follow one another in `source`. Beyond their edges they are 0. */
export function resample(
  source: Float32Array | Float64Array,
  [rows, cols]: Pair,
  shape: Pair,
  { matrix, offset }: Mapping,
  loops: LoopRunner = QUICK_LOOPS,
): Float64Array {
  const [image, length] = [new Float64Array(2 * rows * cols), 2 * area(shape)];
  const mapping = Float64Array.of(...matrix, ...offset);
  const out = new Float64Array((source.length / image.length) * length);
  for (let first = 0, at = 0; at < out.length; first += image.length, at += length) {
    image.set(source.subarray(first, first + image.length));
    withLoops(loops, () => resampleInto(out.subarray(at, at + length), image, WEIGHTS, mapping, rows, cols, shape[1]));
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
