// Where to start refining: shifts and steady drifts under which the images correlate.
import { QUICK_FOURIER } from "../../compute/cpu/fourier.ts";
import { frequencyIndex, type Pair } from "../../core/geometry.ts";
import { inverse, type Matrix, multiply } from "../../core/linear-algebra.ts";
import { mean, select } from "../../core/maths.ts";
import { isWithin, type Level, valueAt } from "./images.ts";
import type { Scan, Scans } from "./scan.ts";

/** In pixels for each row, along either axis. */
const SPEEDS = [-0.15, -0.1, -0.05, 0, 0.05, 0.1, 0.15];
/** In steps of the blur. Across a patch this small, a wrong speed moves little. */
export const PATCH_SIDE = 48;
const WINDOW_SIDE = 128;

/** A level, and a more blurred one that is taken off it. */
export type Band = readonly [fine: Level, coarse: Level];

/** NaN off the image. */
function detailAt(band: Band, which: number, scan: Scan, down: number, across: number): number {
  const pixel = scan.pixelAt(down, across);
  return isWithin(scan.raster.shape, pixel, 0)
    ? valueAt(band[0].images[which], pixel[0], pixel[1]) - valueAt(band[1].images[which], pixel[0], pixel[1])
    : Number.NaN;
}

/** A square in the FFT's order, of which the middle `side` is filled. The rest is NaN. */
function sampled(
  size: number,
  side: number,
  stepPx: number,
  sample: (down: number, across: number) => number,
): Float32Array {
  const values = new Float32Array(size * size).fill(Number.NaN);
  for (let row = -(side >> 1); row < side >> 1; row++)
    for (let col = -(side >> 1); col < side >> 1; col++)
      values[((row + size) % size) * size + ((col + size) % size)] = sample(row * stepPx, col * stepPx);
  return values;
}

const maskOf = (values: Float32Array): Float32Array => values.map((value) => Number(!Number.isNaN(value)));

/** Holds the strongest frequencies down, so that a lattice does not drown its defects, which alone tell its cells apart. */
function muteReflections(cross: Float64Array): void {
  const sizeAt = (at: number): number => Math.sqrt(cross[2 * at] ** 2 + cross[2 * at + 1] ** 2);
  const sizes = new Float64Array(cross.length / 2);
  for (let at = 0; at < sizes.length; at++) sizes[at] = sizeAt(at);
  const most = select(sizes, Math.floor(0.9 * sizes.length));
  for (let at = 0; at < sizes.length; at++) {
    const factor = most / sizeAt(at);
    if (!(factor < 1)) continue;
    cross[2 * at] *= factor;
    cross[2 * at + 1] *= factor;
  }
}

function asComplex(out: Float64Array, values: Float32Array): Float64Array {
  for (let at = 0; at < values.length; at++) {
    out[2 * at] = values[at] || 0;
    out[2 * at + 1] = 0;
  }
  return out;
}

/** `own` becomes its conjugate times `other`. */
function timesConjugate(own: Float64Array, other: Float64Array): void {
  for (let i = 0; i < own.length; i += 2) {
    const real = own[i] * other[i] + own[i + 1] * other[i + 1];
    own[i + 1] = own[i] * other[i + 1] - own[i + 1] * other[i];
    own[i] = real;
  }
}

/** Gives, for each shift, the sum of `patch(point) × window(point + shift)`. NaN counts as 0. */
class Correlator {
  readonly #shape: Pair;
  readonly #window: Float64Array;
  readonly #cross: Float64Array;

  constructor(size: number) {
    this.#shape = [size, size];
    this.#window = new Float64Array(2 * size * size);
    this.#cross = new Float64Array(2 * size * size);
  }

  over(window: Float32Array): this {
    QUICK_FOURIER.fft2(asComplex(this.#window, window), this.#shape);
    return this;
  }

  /** In place. The imaginary part may be a second patch, whose sums are negated. */
  correlate(patches: Float64Array, filter?: (cross: Float64Array) => void): Float64Array {
    timesConjugate(QUICK_FOURIER.fft2(patches, this.#shape), this.#window);
    filter?.(patches);
    return QUICK_FOURIER.ifft2(patches, this.#shape);
  }

  sumsOf(patch: Float32Array, filter?: (cross: Float64Array) => void): Float32Array {
    const cross = this.correlate(asComplex(this.#cross, patch), filter);
    const sums = new Float32Array(patch.length);
    for (let at = 0; at < sums.length; at++) sums[at] = cross[2 * at];
    return sums;
  }
}

function shiftOf(at: number, size: number, stepPx: number): Pair {
  return [stepPx * frequencyIndex(Math.floor(at / size), size), stepPx * frequencyIndex(at % size, size)];
}

const powerOfTwoFrom = (least: number): number => 2 ** Math.ceil(Math.log2(least));

/** Between the values of a square in the FFT's order, at a place that is counted in its steps. NaN counts as 0. */
function between(values: Float32Array, size: number, down: number, across: number): number {
  const row = down + size;
  const col = across + size;
  const top = (row & (size - 1)) * size;
  const bottom = ((row + 1) & (size - 1)) * size;
  const left = col & (size - 1);
  const right = (col + 1) & (size - 1);
  const past = col - (col | 0);
  const upper = values[top + left] + past * (values[top + right] - values[top + left]);
  const lower = values[bottom + left] + past * (values[bottom + right] - values[bottom + left]);
  return upper + (row - (row | 0)) * (lower - upper) || 0;
}

/** Fills the real or the imaginary part of `patches` with the middle of `still` under a linear map. Returns its energy. */
function fillPatch(
  patches: Float64Array,
  part: number,
  still: Float32Array,
  size: number,
  side: number,
  map: Matrix,
): number {
  let energy = 0;
  for (let row = -(side >> 1); row < side >> 1; row++) {
    for (let col = -(side >> 1); col < side >> 1; col++) {
      const value = between(still, size, map[0] * row + map[1] * col, map[2] * row + map[3] * col);
      patches[2 * ((row & (size - 1)) * size + (col & (size - 1))) + part] = value;
      energy += value * value;
    }
  }
  return energy;
}

function peakOf(sums: Float64Array, part: number, sign: number, favour: Float32Array): { at: number; height: number } {
  let peak = 0;
  let height = 0;
  for (let at = 0; at < favour.length; at++) {
    const value = sign * sums[2 * at + part] * favour[at];
    if (value <= height) continue;
    peak = at;
    height = value;
  }
  return { at: peak, height };
}

/** What makes a sum a correlation, but for the patch's own energy. Of a lattice's equal peaks, the nearest wins. */
function favourOf(energies: Float32Array, size: number): Float32Array {
  const leastEnergy = mean(energies) / 10;
  const favour = new Float32Array(energies.length);
  for (let at = 0; at < favour.length; at++) {
    const distance = Math.sqrt(frequencyIndex((at / size) | 0, size) ** 2 + frequencyIndex(at % size, size) ** 2);
    favour[at] = (1 - (0.4 * distance) / size) / Math.sqrt(energies[at] + leastEnergy);
  }
  return favour;
}

interface Start {
  readonly scans: Scans;
  /** About the correlation of the patch. */
  readonly score: number;
}

/** The steady drift and the shift that best fit the middle of the first image into the second. Both scans are still. */
export function steadyStart([first, second]: Scans, band: Band): Start {
  const { blurPx } = band[0];
  const side = Math.min(PATCH_SIDE, Math.round((0.7 * Math.min(...first.raster.shape)) / blurPx));
  const size = Math.min(WINDOW_SIDE, powerOfTwoFrom((1.2 * Math.max(...first.raster.shape)) / blurPx));
  const still = sampled(size, Math.min(size, Math.ceil(1.6 * side)), blurPx, (down, across) =>
    detailAt(band, 0, first, down, across),
  );
  const window = sampled(size, size, blurPx, (down, across) => detailAt(band, 1, second, down, across));
  const correlator = new Correlator(size);
  const favour = favourOf(
    correlator.over(window.map((value) => value * value)).sumsOf(sampled(size, side, 1, () => 1)),
    size,
  );
  correlator.over(window);
  const [rowsDown, rowsAcross] = second.inverseAxes;
  // From a place in the second scan to a point, and from there to a place in the first.
  const mapOf = ([down, across]: Pair): Matrix =>
    multiply(inverse([1 + down, 0, across, 1]), [
      1 + down * rowsDown,
      down * rowsAcross,
      across * rowsDown,
      1 + across * rowsAcross,
    ]);

  let best = { score: 0, speed: [0, 0] as Pair, at: 0 };
  const speeds = SPEEDS.flatMap((down) => SPEEDS.map((across): Pair => [down, across]));
  const patches = new Float64Array(2 * size * size);
  for (let next = 0; next < speeds.length; next += 2) {
    const two = speeds.slice(next, next + 2);
    patches.fill(0);
    const energies = two.map((speed, part) => fillPatch(patches, part, still, size, side, mapOf(speed)));
    correlator.correlate(patches);
    for (const [part, speed] of two.entries()) {
      const { at, height } = peakOf(patches, part, 1 - 2 * part, favour);
      const score = height / Math.sqrt(energies[part]);
      if (score > best.score) best = { score, speed, at };
    }
  }
  const { score, speed, at } = best;
  const shift = shiftOf(at, size, blurPx);
  const [down, across] = shift.map((part, axis) => part + speed[axis] * (rowsDown * shift[0] + rowsAcross * shift[1]));
  return { score, scans: [first.moved([0, 0], speed), second.moved([-down, -across], speed)] };
}

/** A transform that is only just enough would be four times the work, so beyond the least a part of the field does. */
function fieldOfShifts(shape: Pair): { side: number; size: number } {
  const side = Math.min(768, Math.max(...shape));
  const size = powerOfTwoFrom(Math.max(Math.min(256, 1.3 * side), side));
  return { side: Math.min(side, Math.floor(size / 1.3)), size };
}

/** What `otherShifts` holds: two spectra, their sizes, and seven real squares. */
export function shiftSearchBytes(shape: Pair): number {
  return (2 * 16 + 8 + 7 * 4) * fieldOfShifts(shape).size ** 2;
}

/** A shift under which the first image correlates with itself by less than this is no lattice vector. */
const LEAST_REPEAT = 0.3;

/** Whether the middle of the first image is like itself at some other shift. */
export function repeats(scan: Scan, band: Band): boolean {
  const { blurPx } = band[0];
  const size = Math.min(WINDOW_SIDE, powerOfTwoFrom((1.5 * Math.max(...scan.raster.shape)) / blurPx));
  const detail = sampled(size, Math.floor(size / 1.5), blurPx, (down, across) => detailAt(band, 0, scan, down, across));
  const sums = new Correlator(size).over(detail).sumsOf(detail);
  return peaksOf(sums, size, (at) => sums[at] > LEAST_REPEAT * sums[0]).length > 0;
}

/** Those away from no shift at all, among the places that `counts` accepts. */
function peaksOf(scores: Float32Array, size: number, counts: (at: number) => boolean): number[] {
  const neighbours = [1, size - 1, size, size + 1].flatMap((step) => [step, size * size - step]);
  const peaks: number[] = [];
  for (let at = 0; at < scores.length; at++) {
    let isPeak = counts(at);
    for (let i = 0; isPeak && i < neighbours.length; i++)
      isPeak = scores[at] > scores[(at + neighbours[i]) & (scores.length - 1)];
    if (isPeak && Math.hypot(...shiftOf(at, size, 1)) > 2) peaks.push(at);
  }
  return peaks;
}

/** The second scan at other shifts under which the whole images correlate, as they do a lattice vector away. */
export function otherShifts(scans: Scans, band: Band, count: number): Scans[] {
  const { side, size } = fieldOfShifts(scans[0].raster.shape);
  const [own, other] = scans.map((scan, which) =>
    sampled(size, side, 1, (down, across) => detailAt(band, which, scan, down, across)),
  );
  const correlator = new Correlator(size);
  const counts = correlator.over(maskOf(other)).sumsOf(maskOf(own));
  const sums = correlator.over(other).sumsOf(own);
  const ofDefects = correlator.sumsOf(own, muteReflections);
  const highestPeaks = (scores: Float32Array): number[] =>
    peaksOf(scores, size, (at) => counts[at] > counts[0] / 2)
      .sort((a, b) => scores[b] - scores[a])
      .slice(0, count);
  // The plain sum favours a wide overlap, and so the nearest cells.
  const chosen = new Set([...highestPeaks(sums), ...highestPeaks(ofDefects)]);
  return [...chosen].map((at) => [scans[0], scans[1].moved(shiftOf(at, size, -1))]);
}
