// How far one image of a specimen lies from another.

import { QUICK_FOURIER } from "../../compute/cpu/fourier.ts";
import { combination } from "../../core/arrays.ts";
import { windowed } from "../../core/display/spectrum.ts";
import { multiply, realPart, toComplex } from "../../core/fft.ts";
import { collectIfTight } from "../../core/garbage.ts";
import { frequencyIndex, type Pair } from "../../core/geometry.ts";
import { solvePositive } from "../../core/linear-algebra.ts";
import { clamp, mean, select } from "../../core/maths.ts";

function ramp(length: number, shift: number): Float64Array {
  const values = new Float64Array(2 * length);
  for (let i = 0; i < length; i++) {
    const angle = (2 * Math.PI * frequencyIndex(i, length) * shift) / length;
    // The Nyquist term has no direction.
    values.set([Math.cos(angle), 2 * i === length ? 0 : Math.sin(angle)], 2 * i);
  }
  return values;
}

/** The spectrum of the image in which what lay at `place + drift` lies at `place`. */
export function undrifted(spectrum: Float64Array, [rows, cols]: Pair, drift: Pair): Float64Array {
  const down = ramp(rows, drift[0]);
  const across = ramp(cols, drift[1]);
  const out = new Float64Array(spectrum.length);
  const line = new Float64Array(2 * cols);
  for (let row = 0; row < rows; row++) {
    for (let at = 0; at < line.length; at++) line[at] = down[2 * row + (at & 1)];
    multiply(line, line, across);
    multiply(out.subarray(2 * row * cols), spectrum.subarray(2 * row * cols), line);
  }
  return out;
}

/** The places that a drifted image covers, rather than wraps round into. */
export function covered(length: number, drift: number): [start: number, end: number] {
  return [Math.max(0, Math.ceil(-drift - 0.5)), Math.min(length, Math.floor(length - drift + 0.5))];
}

function crossSpectrum(reference: Float64Array, image: Float64Array, shape: Pair): Float64Array {
  const [cross, other] = [reference, image].map((values) =>
    QUICK_FOURIER.fft2(toComplex(windowed(values, shape)), shape),
  );
  for (let i = 1; i < cross.length; i += 2) cross[i] = -cross[i];
  multiply(cross, cross, other);
  return cross;
}

/** Newton's step from no shift towards the top of the cross-correlation. */
function stepToPeak(cross: Float64Array, [rows, cols]: Pair): Pair {
  const slope = [0, 0];
  const bend = [
    [0, 0],
    [0, 0],
  ];
  for (let at = 0; at < rows * cols; at++) {
    const down = (2 * Math.PI * frequencyIndex(Math.floor(at / cols), rows)) / rows;
    const across = (2 * Math.PI * frequencyIndex(at % cols, cols)) / cols;
    slope[0] -= down * cross[2 * at + 1];
    slope[1] -= across * cross[2 * at + 1];
    bend[0][0] += down * down * cross[2 * at];
    bend[1][0] += down * across * cross[2 * at];
    bend[1][1] += across * across * cross[2 * at];
  }
  const [row, col] = (solvePositive(bend, slope) ?? [0, 0]).map((step) => clamp(step, -0.5, 0.5));
  return [row, col];
}

/** Enough that chance cannot bring them into step, and few enough that a crystal's reflections fill most of them. */
const STRONG_FREQUENCIES = 200;

function strongestOf(cross: Float64Array): number[] {
  const sizeAt = (at: number): number => cross[2 * at] ** 2 + cross[2 * at + 1] ** 2;
  const sizes = new Float64Array(cross.length / 2).map((_, at) => sizeAt(at));
  const least = select(sizes, Math.max(0, sizes.length - STRONG_FREQUENCIES));
  const strongest: number[] = [];
  for (let at = 0; at < sizes.length; at++) if (sizeAt(at) > least) strongest.push(at);
  return strongest;
}

/** Both are taken at the frequencies that are strongest in the two images. */
interface Agreement {
  /** From -1 to 1: how far the phases agree. Noise lowers it little. */
  readonly likeness: number;
  /** The power of their difference and of each image, as the variance of white noise that would have as much. */
  readonly mismatch: number;
  readonly power: number;
}

/** The mean square of Hann's window in two dimensions. */
const WINDOW_POWER = 9 / 64;

function agreementOf(cross: Float64Array, a: Float64Array, b: Float64Array, shape: Pair): Agreement {
  const strongest = strongestOf(cross);
  const difference = QUICK_FOURIER.fft2(toComplex(windowed(combination(1, a, -1, b), shape)), shape);
  const sizeOf = (spectrum: Float64Array, at: number): number => Math.hypot(spectrum[2 * at], spectrum[2 * at + 1]);
  return {
    likeness: mean(strongest.map((at) => cross[2 * at] / sizeOf(cross, at))) || 0,
    mismatch: mean(strongest.map((at) => sizeOf(difference, at) ** 2)) / (WINDOW_POWER * a.length),
    power: mean(strongest.map((at) => sizeOf(cross, at))) / (WINDOW_POWER * a.length),
  };
}

export interface Alignment extends Agreement {
  /** In pixels. */
  readonly drift: Pair;
}

/** The window favours the nearest of a lattice's equal peaks. */
export function driftOf(reference: Float64Array, image: Float64Array, shape: Pair): Alignment {
  const [rows, cols] = shape;
  const overlap = realPart(QUICK_FOURIER.ifft2(crossSpectrum(reference, image, shape), shape));
  const peak = overlap.reduce((best, value, at) => (value > overlap[best] ? at : best), 0);
  let drift: Pair = [frequencyIndex(Math.floor(peak / cols), rows), frequencyIndex(peak % cols, cols)];

  // A window that stays put pulls the peak towards 0, so the rest is measured where both images show the same field.
  const [top, bottom] = covered(rows, drift[0]);
  const [left, right] = covered(cols, drift[1]);
  const common: Pair = [bottom - top, right - left];
  function crop(values: Float64Array): Float64Array {
    const part = new Float64Array(common[0] * common[1]);
    for (let row = top; row < bottom; row++)
      part.set(values.subarray(row * cols + left, row * cols + right), (row - top) * common[1]);
    return part;
  }
  const spectrum = QUICK_FOURIER.fft2(toComplex(image), shape);
  const fixed = crop(reference);
  for (let round = 0; ; round++) {
    collectIfTight();
    const moved = crop(realPart(QUICK_FOURIER.ifft2(undrifted(spectrum, shape, drift), shape)));
    const cross = crossSpectrum(fixed, moved, common);
    const step = stepToPeak(cross, common);
    drift = [drift[0] + step[0], drift[1] + step[1]];
    if (round === 8 || Math.hypot(...step) < 2e-3) return { drift, ...agreementOf(cross, fixed, moved, common) };
  }
}
