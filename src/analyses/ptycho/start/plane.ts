// Filters and correlations of real images on the object's pixels. They wrap round at the edges.
import { type Fourier, multiply, realPart, toComplex } from "../../../core/fft.ts";
import { collectIfTight } from "../../../core/garbage.ts";
import { frequencyIndex, type Pair } from "../../../core/geometry.ts";
import type { Layout } from "../solve/layout.ts";

/** In pixels. */
export interface Peak {
  readonly row: number;
  readonly col: number;
  readonly height: number;
}

/** For each frequency of an image, its length in radii of the aperture. */
export function frequenciesOf([rows, cols]: Pair, { aperture, pixelAngstrom }: Layout): Float64Array {
  return new Float64Array(rows * cols).map((_, at) => {
    const down = frequencyIndex(Math.floor(at / cols), rows) / rows;
    const across = frequencyIndex(at % cols, cols) / cols;
    return Math.sqrt(down * down + across * across) / (aperture.radius * pixelAngstrom);
  });
}

export class Plane {
  readonly shape: Pair;
  readonly pixelAngstrom: number;
  readonly #fourier: Fourier;

  constructor(shape: Pair, { pixelAngstrom }: Layout, fourier: Fourier) {
    this.shape = shape;
    this.pixelAngstrom = pixelAngstrom;
    this.#fourier = fourier;
  }

  indexOf({ row, col }: Peak): number {
    return Math.round(row) * this.shape[1] + Math.round(col);
  }

  #imageOf(spectrum: Float64Array): Float64Array {
    collectIfTight();
    return realPart(this.#fourier.ifft2(spectrum, this.shape));
  }

  blurred(image: ArrayLike<number>, sigmaAngstrom: number): Float64Array {
    const { shape } = this;
    const [down, across] = shape.map((length) =>
      new Float64Array(length).map((_, at) =>
        Math.exp(-2 * ((Math.PI * sigmaAngstrom * frequencyIndex(at, length)) / (length * this.pixelAngstrom)) ** 2),
      ),
    );
    const spectrum = this.#fourier.fft2(toComplex(image), shape);
    for (let at = 0; at < spectrum.length; at++)
      spectrum[at] *= down[Math.floor((at >> 1) / shape[1])] * across[(at >> 1) % shape[1]];
    return this.#imageOf(spectrum);
  }

  /** For each shift s, the sum over r of `moved`(r + s) `still`(r). */
  correlated(moved: Float64Array, still: Float64Array): Float64Array {
    const [product, other] = [moved, still].map((image) => this.#fourier.fft2(toComplex(image), this.shape));
    for (let at = 1; at < other.length; at += 2) other[at] = -other[at];
    multiply(product, product, other);
    return this.#imageOf(product);
  }

  /** Its local maxima above `least`. */
  peaksIn(image: Float64Array, least: number): Peak[] {
    const [, cols] = this.shape;
    const around = [1, cols - 1, cols, cols + 1];
    const valueAt = (at: number): number => image[(at + image.length) % image.length];
    const peaks: Peak[] = [];
    for (let at = 0; at < image.length; at++) {
      const height = image[at];
      if (!(height > least) || around.some((step) => valueAt(at + step) > height || valueAt(at - step) >= height))
        continue;
      const [down, across] = [cols, 1].map((step) => {
        const [before, after] = [valueAt(at - step), valueAt(at + step)];
        return (after - before) / (4 * height - 2 * after - 2 * before);
      });
      peaks.push({ row: Math.floor(at / cols) + down, col: (at % cols) + across, height });
    }
    return peaks;
  }

  /** Adds a Gaussian of each peak's height. */
  draw(image: Float64Array, peaks: readonly Peak[], sigmaPx: number, scale = 1): Float64Array {
    const [rows, cols] = this.shape;
    const reach = 3 * sigmaPx + 0.5;
    for (const { row, col, height } of peaks)
      for (let y = Math.ceil(row - reach); y < row + reach; y++)
        for (let x = Math.ceil(col - reach); x < col + reach; x++)
          image[((y + rows) % rows) * cols + ((x + cols) % cols)] +=
            scale * height * Math.exp(-((y - row) ** 2 + (x - col) ** 2) / (2 * sigmaPx * sigmaPx));
    return image;
  }
}
