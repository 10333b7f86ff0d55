// Where to start refining: shifts and steady drifts under which the images correlate.
import { QUICK_FOURIER } from "../../compute/cpu/fourier.ts";
import { multiply } from "../../core/fft.ts";
import { frequencyIndex, type Pair } from "../../core/geometry.ts";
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

  #transform(out: Float64Array, values: Float32Array): Float64Array {
    for (let at = 0; at < values.length; at++) {
      out[2 * at] = values[at] || 0;
      out[2 * at + 1] = 0;
    }
    return QUICK_FOURIER.fft2(out, this.#shape);
  }

  over(window: Float32Array): this {
    this.#transform(this.#window, window);
    return this;
  }

  sumsOf(patch: Float32Array, filter?: (cross: Float64Array) => void): Float32Array {
    const cross = this.#transform(this.#cross, patch);
    for (let i = 1; i < cross.length; i += 2) cross[i] = -cross[i];
    multiply(cross, cross, this.#window);
    filter?.(cross);
    QUICK_FOURIER.ifft2(cross, this.#shape);
    const sums = new Float32Array(patch.length);
    for (let at = 0; at < sums.length; at++) sums[at] = cross[2 * at];
    return sums;
  }
}

function shiftOf(at: number, size: number, stepPx: number): Pair {
  return [stepPx * frequencyIndex(Math.floor(at / size), size), stepPx * frequencyIndex(at % size, size)];
}

const powerOfTwoFrom = (least: number): number => 2 ** Math.ceil(Math.log2(least));

/** The steady drift and the shift that best fit the middle of the first image into the second. */
export function steadyStart([first, second]: Scans, band: Band): Scans {
  const { blurPx } = band[0];
  const side = Math.min(PATCH_SIDE, Math.round((0.7 * Math.min(...first.raster.shape)) / blurPx));
  const size = Math.min(WINDOW_SIDE, powerOfTwoFrom((1.2 * Math.max(...first.raster.shape)) / blurPx));
  const window = sampled(size, size, blurPx, (down, across) => detailAt(band, 1, second, down, across));
  const correlator = new Correlator(size);
  const energies = correlator.over(window.map((value) => value * value)).sumsOf(sampled(size, side, 1, () => 1));
  correlator.over(window);
  const leastEnergy = mean(energies) / 10;
  // Of a lattice's equal peaks, the nearest wins.
  const favour = energies.map(
    (energy, at) => (1 - (0.4 * Math.hypot(...shiftOf(at, size, 1))) / size) / Math.sqrt(energy + leastEnergy),
  );

  let best = { score: 0, scans: [first, second] as Scans };
  for (const speed of SPEEDS.flatMap((down) => SPEEDS.map((across): Pair => [down, across]))) {
    const drifting = first.moved([0, 0], speed);
    const rowOf = (down: number, across: number): number =>
      second.inverseAxes[0] * down + second.inverseAxes[1] * across;
    let energy = 0;
    const patch = sampled(size, side, blurPx, (down, across) => {
      const row = rowOf(down, across);
      const detail = detailAt(band, 0, drifting, down + speed[0] * row, across + speed[1] * row);
      energy += detail * detail || 0;
      return detail;
    });
    const sums = correlator.sumsOf(patch);
    let peak = 0;
    for (let at = 1; at < sums.length; at++) if (sums[at] * favour[at] > sums[peak] * favour[peak]) peak = at;
    const score = (sums[peak] * favour[peak]) / Math.sqrt(energy);
    const shift = shiftOf(peak, size, blurPx);
    const [down, across] = shift.map((part, axis) => part + speed[axis] * rowOf(...shift));
    if (score > best.score) best = { score, scans: [drifting, second.moved([-down, -across], speed)] };
  }
  return best.scans;
}

function fieldOfShifts(shape: Pair): { side: number; size: number } {
  const side = Math.min(768, Math.max(...shape));
  return { side, size: powerOfTwoFrom(1.3 * side) };
}

/** What `otherShifts` holds: two spectra, their sizes, and seven real squares. */
export function shiftSearchBytes(shape: Pair): number {
  return (2 * 16 + 8 + 7 * 4) * fieldOfShifts(shape).size ** 2;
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
  const neighbours = [1, size - 1, size, size + 1].flatMap((step) => [step, size * size - step]);
  function highestPeaks(scores: Float32Array): number[] {
    const peaks: number[] = [];
    for (let at = 0; at < scores.length; at++) {
      let isPeak = counts[at] > counts[0] / 2;
      for (let i = 0; isPeak && i < neighbours.length; i++)
        isPeak = scores[at] > scores[(at + neighbours[i]) % scores.length];
      if (isPeak && Math.hypot(...shiftOf(at, size, 1)) > 2) peaks.push(at);
    }
    return peaks.sort((a, b) => scores[b] - scores[a]).slice(0, count);
  }
  // The plain sum favours a wide overlap, and so the nearest cells.
  const chosen = new Set([...highestPeaks(sums), ...highestPeaks(ofDefects)]);
  return [...chosen].map((at) => [scans[0], scans[1].moved(shiftOf(at, size, -1))]);
}
