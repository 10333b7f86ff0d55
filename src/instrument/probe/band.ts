// The spectra that fits work on: the strongest frequencies of the scan, each at the frequency that it really holds.
// The scan's edges are faded, which spreads a reflection over its neighbours. Taken at their own cells on the
// grid, those would pull the defocus towards zero.
import type { QPoints } from "../../compute/spectral.ts";
import { indices } from "../../core/arrays.ts";
import { type Control, partOf } from "../../core/control.ts";
import { area, frequencyIndex, modulo, type Pair } from "../../core/geometry.ts";
import { clamp, select } from "../../core/maths.ts";
import type { BrightField } from "../bright-field/field.ts";
import { frequenciesInBand, qPointsAt } from "../bright-field/half-plane.ts";
import { spectrumBytes } from "../bright-field/memory-plan.ts";
import type { PixelImageSource } from "../bright-field/pixel-image-source.ts";
import { SpectraSet } from "../bright-field/spectra-set.ts";
import { HANN, taperOf } from "../dpc/faded-spectrum.ts";

/** More frequencies than this would slow a fit and barely sharpen it. */
export const MOST_FIT_FREQUENCIES = 1024;
/** Enough for the blind search, and within what a memory plan allows for each bright-field pixel. */
const FEWEST_FREQUENCIES = 64;
/** In standard deviations of the noise's power. */
const SIGNIFICANT = 4;
/** A frequency that lies further than this from its cell is only the skirt of its neighbour. */
const FURTHEST_PLACES = 0.75;

export type BandLimits = readonly [above: number, upTo: number];

/** 0.15 to 1.95 of the aperture's radius, or what the scan resolves of that. A crystal may have nothing below 1. */
export function bandLimits({ aperture, step }: BrightField): BandLimits {
  const nyquist = 1 / (2 * Math.max(...step));
  return [Math.min(0.15 * aperture.radius, 0.15 * nyquist), Math.min(1.95 * aperture.radius, 0.95 * nyquist)];
}

interface Frequency {
  /** In the scan's transform. */
  readonly cell: number;
  readonly q: Pair;
  /** Summed over the pixels, less what they all share. */
  readonly power: number;
  readonly significant: boolean;
  readonly isPeak: boolean;
}

/** On the whole grid. What every pixel shares is left out: flicker of the beam would outshine the specimen. */
async function powerMap(source: PixelImageSource, taper: Float64Array, control: Control): Promise<Float64Array> {
  const { view, step, aperture, pixels } = source.field;
  const grid = { shape: view.scanShape, step };
  const [rows, cols] = grid.shape;
  const frequencies = frequenciesInBand(grid, 0, 2.2 * aperture.radius);
  const qPoints = qPointsAt(grid, frequencies, indices(frequencies.length));
  using whole = new SpectraSet(source, frequencies, 0, taper);
  const sums = await whole.sum(async ({ spectra }) => {
    const both = new Float64Array(3 * frequencies.length);
    both.set(await spectra.power(control));
    both.set(await spectra.shiftedSum(qPoints, new Float64Array(2 * spectra.count), control), frequencies.length);
    return both;
  }, control);
  const shared = sums.subarray(frequencies.length);
  const map = new Float64Array(area(grid.shape));
  for (let entry = 0; entry < frequencies.length; entry++) {
    const cell = frequencies[entry];
    map[cell] = sums[entry] - (shared[2 * entry] ** 2 + shared[2 * entry + 1] ** 2) / pixels.length;
    map[((rows - Math.floor(cell / cols)) % rows) * cols + ((cols - (cell % cols)) % cols)] = map[cell];
  }
  return map;
}

/** From the weakest tenth of the frequencies, as an amorphous specimen has signal at most of them. */
export function noisePower(map: Float64Array, pixels: number): number {
  const powers = map.filter((power) => power > 0);
  if (powers.length === 0) return 0;
  return select(powers, Math.floor(0.1 * powers.length)) / Math.max(0.5, 1 - 1.28 / Math.sqrt(pixels));
}

/** The significant frequencies, strongest first, then the others, lowest first: faint signal is likeliest there. */
function rankFrequencies(field: BrightField, map: Float64Array, noise: number): Frequency[] {
  const { view, step, pixels } = field;
  const [rows, cols] = view.scanShape;
  const threshold = noise * (1 + SIGNIFICANT / Math.sqrt(pixels.length));
  const powerAt = (row: number, col: number): number => map[modulo(row, rows) * cols + modulo(col, cols)];
  const amplitudeAt = (row: number, col: number): number => Math.sqrt(Math.max(0, powerAt(row, col) - noise));
  // Exact for one frequency under Hann's window, and close for a mixture.
  const offset = (before: number, here: number, after: number): number =>
    (2 * (after - before)) / (before + 2 * here + after);

  const strong: Frequency[] = [];
  const faint: Frequency[] = [];
  for (const cell of frequenciesInBand({ shape: view.scanShape, step }, ...bandLimits(field))) {
    const row = frequencyIndex(Math.floor(cell / cols), rows);
    const col = frequencyIndex(cell % cols, cols);
    // These hold the mean, spread by the fading.
    if (Math.abs(row) <= 1 && Math.abs(col) <= 1) continue;
    const power = map[cell];
    const significant = power > threshold;
    const here = amplitudeAt(row, col);
    const down = significant ? offset(amplitudeAt(row - 1, col), here, amplitudeAt(row + 1, col)) : 0;
    const across = significant ? offset(amplitudeAt(row, col - 1), here, amplitudeAt(row, col + 1)) : 0;
    const furthest = Math.max(Math.abs(down), Math.abs(across));
    if (furthest > FURTHEST_PLACES) continue;
    const q: Pair = [(row + down) / (rows * step[0]), (col + across) / (cols * step[1])];
    (significant ? strong : faint).push({ cell, q, power, significant, isPeak: furthest <= 0.5 });
  }
  const height = ({ q }: Frequency): number => q[0] * q[0] + q[1] * q[1];
  return [...strong.sort((a, b) => b.power - a.power), ...faint.sort((a, b) => height(a) - height(b))];
}

export class FitBand {
  readonly field: BrightField;
  readonly limits: BandLimits;
  readonly taper: Float64Array;
  readonly set: SpectraSet;
  /** The best first. A q point's source is its index here. */
  readonly frequencies: readonly Frequency[];
  /** The power that noise alone gives at one frequency, summed over the pixels. */
  readonly noise: number;
  readonly isNarrowed: boolean;

  private constructor(
    source: PixelImageSource,
    taper: Float64Array,
    map: Float64Array,
    most: number,
    cacheBytes: number,
  ) {
    const { field } = source;
    this.field = field;
    this.limits = bandLimits(field);
    this.taper = taper;
    this.noise = noisePower(map, field.pixels.length);
    const ranked = rankFrequencies(field, map, this.noise);
    this.frequencies = ranked.slice(0, most);
    this.isNarrowed = most < Math.min(ranked.length, MOST_FIT_FREQUENCIES);
    const cells = Uint32Array.from(this.frequencies, ({ cell }) => cell);
    this.set = new SpectraSet(source, cells, cacheBytes, taper);
  }

  /** What the budget cannot keep is transformed again for each trial, unless the band may be narrowed to fit. */
  static async prepare(source: PixelImageSource, control: Control, mayNarrow = false): Promise<FitBand> {
    const { bandBytes } = source.plan;
    const fitting =
      FEWEST_FREQUENCIES * Math.floor(bandBytes / source.field.pixels.length / spectrumBytes(FEWEST_FREQUENCIES));
    const most = mayNarrow ? clamp(fitting, FEWEST_FREQUENCIES, MOST_FIT_FREQUENCIES) : MOST_FIT_FREQUENCIES;
    const taper = taperOf(source.field.view.scanShape, HANN);
    const map = await powerMap(source, taper, partOf(control, 0, 2));
    using unlessDone = new DisposableStack();
    const band = unlessDone.use(new FitBand(source, taper, map, most, mayNarrow ? Infinity : bandBytes));
    await band.set.fill(partOf(control, 1, 2));
    unlessDone.move();
    return band;
  }

  #qPointsAt(entries: Int32Array): QPoints {
    return { sources: entries, q: Float64Array.from([...entries].flatMap((entry) => this.frequencies[entry].q)) };
  }

  /** The `count` best frequencies. */
  strongest(count = MOST_FIT_FREQUENCIES): QPoints {
    return this.#qPointsAt(indices(Math.min(count, this.frequencies.length)));
  }

  /** The same, with one frequency for each reflection, and none above `upTo`. */
  peaks(count: number, upTo = Number.POSITIVE_INFINITY): QPoints {
    const wanted = ({ isPeak, q }: Frequency): boolean => isPeak && Math.hypot(...q) <= upTo;
    return this.#qPointsAt(
      indices(this.frequencies.length)
        .filter((entry) => wanted(this.frequencies[entry]))
        .slice(0, count),
    );
  }

  /** For each q point, every pixel's complex value. */
  async read({ sources }: QPoints, control: Control): Promise<Float32Array[]> {
    const values = Array.from(sources, () => new Float32Array(2 * this.field.pixels.length));
    await this.set.forEach(
      async ({ spectra }, first) => {
        for (const [qPoint, entry] of sources.entries()) values[qPoint].set(await spectra.read(entry), 2 * first);
      },
      { signal: control.signal },
    );
    return values;
  }

  [Symbol.dispose](): void {
    this.set[Symbol.dispose]();
  }
}

/**
 * Whether a coherent sum over pixels stands clear of noise. `gain` is its power over what unrelated pixels
 * would give, which is 1 within `1 / sqrt(qPoints)`, plus the little that a search can always find.
 */
export function isSignificant(gain: number, qPoints: number): boolean {
  return qPoints >= 4 && (gain - 1) * qPoints > 40 + 15 * Math.sqrt(qPoints);
}
