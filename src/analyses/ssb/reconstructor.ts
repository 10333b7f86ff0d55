// Single-sideband reconstruction from the bright-field spectra, and its variance loss.

import { isOnDevice, OVERLAP_SUMS, type OverlapRequest, type Probe } from "../../compute/spectral.ts";
import type { Control } from "../../core/control.ts";
import { invalidOption } from "../../core/errors.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { dot, mean } from "../../core/maths.ts";
import type { BrightField } from "../../instrument/bright-field/field.ts";
import {
  frequenciesInBand,
  type GridQPoints,
  gridQPoints,
  spectrumOnGrid,
} from "../../instrument/bright-field/half-plane.ts";
import { planMemory } from "../../instrument/bright-field/memory-plan.ts";
import { PixelImageSource } from "../../instrument/bright-field/pixel-image-source.ts";
import { type Batch, SpectraSet } from "../../instrument/bright-field/spectra-set.ts";
import type { Spectrum } from "../../instrument/bright-field/wiener.ts";
import { contrastGain } from "../../instrument/detector/model.ts";
import { MOST_FIT_FREQUENCIES } from "../../instrument/probe/band.ts";
import { probeOf, type Setting } from "../../instrument/probe/setting.ts";
import { regularisedSums } from "./regularised.ts";
import { WaveGrid } from "./wave-grid.ts";

export interface Wave {
  readonly shape: Pair;
  readonly complex: Float32Array;
  readonly phase: Float32Array;
  /** Products of a pixel and a frequency, over the whole grid. The rest have both apertures shut. */
  readonly termsEvaluated: number;
  readonly termsSkipped: number;
}

/** What is planned for. `reuse` keeps spectra for later reconstructions. */
export interface Use {
  readonly reuse: boolean;
  readonly loss: boolean;
  readonly upsample: number;
}

function tooLarge(): Error {
  return invalidOption("the aberrations, depth or tilt are too large to compute with");
}

export class Reconstructor {
  readonly field: BrightField;
  readonly pixelImages: PixelImageSource;
  readonly spectra: SpectraSet;
  /** Beyond this |q|, both apertures are shut for every pixel. */
  readonly #reach: number;
  /** The wave's mean, which is real. */
  readonly #level: number;
  readonly #fitting = new Set<string>();
  #grid: WaveGrid | undefined;
  #qPoints: { upsample: number; qPoints: GridQPoints } | undefined;

  constructor(field: BrightField, { reuse, loss, upsample }: Use) {
    const { aperture, geometry, view, step } = field;
    this.field = field;
    this.#level = mean(field.means);
    this.#reach = aperture.radius + (geometry.disk.radiusPx + 0.5) * aperture.pixel;
    const frequencies = frequenciesInBand({ shape: view.scanShape, step }, 0, this.#reach);
    const bandFrequencies = Math.min(frequencies.length, MOST_FIT_FREQUENCIES);
    const plan = planMemory(field, {
      cachedFrequencies: reuse ? frequencies.length : 0,
      bandFrequencies,
      upsample,
      loss,
    });
    this.pixelImages = new PixelImageSource(field, plan);
    this.spectra = new SpectraSet(this.pixelImages, frequencies, plan.cacheBytes);
  }

  /** Refuses a grid that the budget could not hold even with nothing cached. */
  checkRoomFor(upsample: number, loss: boolean): void {
    const key = `${upsample} ${loss}`;
    if (!this.#fitting.has(key)) planMemory(this.field, { cachedFrequencies: 0, bandFrequencies: 0, upsample, loss });
    this.#fitting.add(key);
  }

  #qPointsFor(upsample: number): GridQPoints {
    const { view, step } = this.field;
    if (this.#qPoints?.upsample !== upsample) {
      this.#freeGrid();
      this.#qPoints = {
        upsample,
        qPoints: gridQPoints({ shape: view.scanShape, step }, this.spectra.frequencies, this.#reach, upsample),
      };
    }
    return this.#qPoints.qPoints;
  }

  /** Makes the grid's tables and arrays, unless they are there from an earlier reconstruction. */
  gridFor(upsample: number): WaveGrid {
    const qPoints = this.#qPointsFor(upsample);
    this.#grid ??= new WaveGrid(this.field.backend.arrays, qPoints);
    return this.#grid;
  }

  #freeGrid(): void {
    this.#grid?.[Symbol.dispose]();
    this.#grid = undefined;
  }

  #request(qPoints: GridQPoints, { part }: Batch): OverlapRequest {
    return { aperture: this.field.aperture, pixels: part(this.field.frequencies), qPoints };
  }

  async #sumOverlap(qPoints: GridQPoints, probe: Probe, { arrays, sums }: WaveGrid, control: Control): Promise<void> {
    const onHost = await this.spectra.sum(async (batch, first) => {
      const request = this.#request(qPoints, batch);
      if (!isOnDevice(batch.spectra) || arrays !== this.field.backend.arrays)
        return batch.spectra.overlap(request, [probe], true, control);
      batch.spectra.overlapInto(request, probe, sums, first > 0);
      return new Float64Array();
    }, control);
    sums.write(onHost);
  }

  async wave(setting: Setting, upsample: number, control: Control, regularised = false): Promise<Wave> {
    if (regularised) return this.regularisedWave(setting, upsample, "level", control);
    const qPoints = this.#qPointsFor(upsample);
    const count = this.field.pixels.length;
    const grid = this.gridFor(upsample);
    await this.#sumOverlap(qPoints, probeOf(setting), grid, control);
    const solved = await grid.solve((contrastGain(this.field.detector) * upsample ** 2) / count, this.#level, control);
    if (!Number.isFinite(solved.complex[0])) throw tooLarge();
    const termsSkipped = count * (area(qPoints.shape) - upsample ** 2) - solved.termsEvaluated;
    return { ...solved, shape: qPoints.shape, termsSkipped };
  }

  /** The phase at scale 1, and the wave that a specimen of that phase and no absorption would give. */
  async regularisedWave(setting: Setting, upsample: number, assumed: Spectrum, control: Control): Promise<Wave> {
    const qPoints = this.#qPointsFor(upsample);
    const sums = await regularisedSums(this.field, this.spectra, qPoints, setting, assumed, control);
    const spectrum = spectrumOnGrid(qPoints, sums, OVERLAP_SUMS, contrastGain(this.field.detector) * upsample ** 2, -1);
    const turned = this.field.backend.fourier.ifft2(spectrum, qPoints.shape);
    if (!Number.isFinite(turned[0])) throw tooLarge();
    const phase = new Float32Array(area(qPoints.shape));
    const complex = new Float32Array(turned.length);
    for (let pixel = 0; pixel < phase.length; pixel++) {
      phase[pixel] = turned[2 * pixel + 1];
      complex[2 * pixel] = this.#level * Math.cos(phase[pixel]);
      complex[2 * pixel + 1] = this.#level * Math.sin(phase[pixel]);
    }
    let termsEvaluated = 0;
    for (let qPoint = 0; qPoint < qPoints.sources.length; qPoint++)
      termsEvaluated += sums[OVERLAP_SUMS * qPoint + 3] * (qPoints.cells[2 * qPoint + 1] < 0 ? 1 : 2);
    const termsSkipped = this.field.pixels.length * (phase.length - upsample ** 2) - termsEvaluated;
    return { shape: qPoints.shape, complex, phase, termsEvaluated, termsSkipped };
  }

  /** The variance over pixels of each one's own phase image, averaged over the scan. */
  async loss(setting: Setting, upsample: number, control: Control): Promise<number> {
    const qPoints = this.#qPointsFor(upsample);
    const { view, means } = this.field;
    const grid = { shape: qPoints.shape, cells: qPoints.cells, level: area(view.scanShape) * this.#level };
    const moments = await this.spectra.sum(
      (batch) => batch.spectra.phaseMoments(this.#request(qPoints, batch), probeOf(setting), grid, control),
      control,
    );
    const sums = moments.subarray(0, -1);
    return (moments[sums.length] / means.length - dot(sums, sums) / means.length ** 2) / sums.length;
  }

  [Symbol.dispose](): void {
    this.#freeGrid();
    this.spectra[Symbol.dispose]();
    this.pixelImages[Symbol.dispose]();
  }
}
