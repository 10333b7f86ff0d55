// Spectra and the overlap function, written as the equations are.
import { type Control, pause } from "../../core/control.ts";
import { fft2, ifft2, toComplex } from "../../core/fft.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { clamp } from "../../core/maths.ts";
import type { PixelImages } from "../backend.ts";
import {
  type Aperture,
  LEAST_GAMMA,
  OVERLAP_SUMS,
  type OverlapRequest,
  type PhaseGrid,
  type Probe,
  type QPoints,
  type Spectra,
} from "../spectral.ts";

type Complex = readonly [re: number, im: number];

function timesConjugate([a, b]: Complex, [c, d]: Complex): Complex {
  return [a * c + b * d, b * c - a * d];
}

/** P(u) = A(u) exp(-i chi(u)) */
function probeAt(
  { wavelengthAngstrom: wavelength, radius, pixel }: Aperture,
  probe: Probe,
  row: number,
  col: number,
): Complex {
  const u = Math.sqrt(row * row + col * col);
  const amplitude = clamp((radius - u) / pixel + 0.5, 0, 1);
  if (amplitude === 0) return [0, 0];
  let chi = 0;
  for (const { order, fold, sizeAngstrom, angle } of probe.aberrations) {
    chi +=
      ((sizeAngstrom * (wavelength * u) ** (order + 1)) / (order + 1)) *
      Math.cos(fold * (Math.atan2(col, row) - angle));
  }
  chi *= (2 * Math.PI) / wavelength;
  return [amplitude * Math.cos(chi), -amplitude * Math.sin(chi)];
}

function gammaAt(
  { aperture, pixels, qPoints }: OverlapRequest,
  probe: Probe,
  pixelImage: number,
  qPoint: number,
  normalise: boolean,
): Complex {
  const [a, b, c, d] = probe.orientation;
  const k = [
    a * pixels[2 * pixelImage] + b * pixels[2 * pixelImage + 1],
    c * pixels[2 * pixelImage] + d * pixels[2 * pixelImage + 1],
  ];
  const q = [qPoints.q[2 * qPoint], qPoints.q[2 * qPoint + 1]];
  const weight = (sign: number): number => {
    const spread = (k[0] + sign * q[0]) ** 2 + (k[1] + sign * q[1]) ** 2 - k[0] ** 2 - k[1] ** 2;
    const lean = q[0] * probe.tilt[0] + q[1] * probe.tilt[1];
    const x = (probe.depthAngstrom / 2) * (sign * Math.PI * aperture.wavelengthAngstrom * spread - 2 * Math.PI * lean);
    return x === 0 ? 1 : Math.sin(x) / x;
  };
  const centre = probeAt(aperture, probe, k[0], k[1]);
  const minus = timesConjugate(probeAt(aperture, probe, k[0] - q[0], k[1] - q[1]), centre);
  const plus = timesConjugate(centre, probeAt(aperture, probe, k[0] + q[0], k[1] + q[1]));
  const re = weight(-1) * minus[0] - weight(1) * plus[0];
  const im = weight(-1) * minus[1] - weight(1) * plus[1];
  const divisor = normalise ? Math.max(Math.hypot(re, im), LEAST_GAMMA) : 1;
  return [re / divisor, im / divisor];
}

export class ReferenceSpectra implements Spectra {
  readonly #shape: Pair;
  readonly #frequencies: Uint32Array;
  #values: Float64Array[] = [];

  constructor(shape: Pair, frequencies: Uint32Array) {
    this.#shape = shape;
    this.#frequencies = frequencies;
  }

  get count(): number {
    return this.#values.length;
  }

  #at(pixelImage: number, source: number): Complex {
    const entry = source < 0 ? ~source : source;
    return [this.#values[pixelImage][2 * entry], (source < 0 ? -1 : 1) * this.#values[pixelImage][2 * entry + 1]];
  }

  async transform(
    pixelImages: PixelImages,
    first: number,
    offsets: Float64Array,
    taper: Float64Array,
    control: Control,
  ): Promise<void> {
    const [rows, cols] = this.#shape;
    this.#values = [];
    for (const [pixelImage, offset] of offsets.entries()) {
      const image = (await pixelImages.read(first + pixelImage)).map(
        (value, at) => (value - offset) * taper[Math.floor(at / cols)] * taper[rows + (at % cols)],
      );
      const spectrum = fft2(toComplex(image), this.#shape);
      this.#values.push(
        new Float64Array(2 * this.#frequencies.length).map(
          (_, at) => spectrum[2 * this.#frequencies[at >> 1] + (at & 1)],
        ),
      );
      await pause(control);
    }
  }

  async read(entry: number): Promise<Float32Array> {
    return Float32Array.from(this.#values.flatMap((_, pixelImage) => this.#at(pixelImage, entry)));
  }

  async power(): Promise<Float64Array> {
    return Float64Array.from(this.#frequencies, (_, entry) =>
      this.#values.reduce((sum, g) => sum + g[2 * entry] ** 2 + g[2 * entry + 1] ** 2, 0),
    );
  }

  async shiftedSum({ sources, q }: QPoints, shifts: Float64Array): Promise<Float64Array> {
    const sums = new Float64Array(q.length);
    for (const [qPoint, source] of sources.entries()) {
      for (let pixelImage = 0; pixelImage < this.count; pixelImage++) {
        const angle =
          2 * Math.PI * (q[2 * qPoint] * shifts[2 * pixelImage] + q[2 * qPoint + 1] * shifts[2 * pixelImage + 1]);
        const [re, im] = timesConjugate(this.#at(pixelImage, source), [Math.cos(angle), Math.sin(angle)]);
        sums[2 * qPoint] += re;
        sums[2 * qPoint + 1] += im;
      }
    }
    return sums;
  }

  async overlap(
    request: OverlapRequest,
    probes: readonly Probe[],
    normalise: boolean,
    control: Control,
  ): Promise<Float64Array> {
    const { sources } = request.qPoints;
    const sums = new Float64Array(OVERLAP_SUMS * sources.length * probes.length);
    for (const [index, probe] of probes.entries()) {
      for (const [qPoint, source] of sources.entries()) {
        const at = OVERLAP_SUMS * (index * sources.length + qPoint);
        for (let pixelImage = 0; pixelImage < this.count; pixelImage++) {
          const gamma = gammaAt(request, probe, pixelImage, qPoint, normalise);
          const [re, im] = timesConjugate(this.#at(pixelImage, source), gamma);
          sums[at] += re;
          sums[at + 1] += im;
          sums[at + 2] += gamma[0] ** 2 + gamma[1] ** 2;
          sums[at + 3]++;
        }
        await pause(control);
      }
    }
    return sums;
  }

  async phaseMoments(
    request: OverlapRequest,
    probe: Probe,
    { shape, cells, level }: PhaseGrid,
    control: Control,
  ): Promise<Float64Array> {
    const moments = new Float64Array(area(shape) + 1);
    for (let pixelImage = 0; pixelImage < this.count; pixelImage++) {
      const grid = new Float64Array(2 * area(shape));
      grid[0] = level;
      for (const [qPoint, source] of request.qPoints.sources.entries()) {
        const [re, im] = timesConjugate(
          this.#at(pixelImage, source),
          gammaAt(request, probe, pixelImage, qPoint, true),
        );
        grid.set([re, im], 2 * cells[2 * qPoint]);
        if (cells[2 * qPoint + 1] >= 0) grid.set([-re, im], 2 * cells[2 * qPoint + 1]);
      }
      const wave = ifft2(grid, shape);
      for (let cell = 0; cell < area(shape); cell++) {
        const phase = Math.atan2(wave[2 * cell + 1], wave[2 * cell]);
        moments[cell] += phase;
        moments[area(shape)] += phase * phase;
      }
      await pause(control);
    }
    return moments;
  }

  [Symbol.dispose](): void {}
}
