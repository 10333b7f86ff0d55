// Takes out the fine detail that is only noise: a low-pass filter whose shape comes from the data.
//
// Near the solution a batch's gradient is noise, and its power at each frequency is the information there. That gives
// the power that noise has put into the phase, and so the share of the phase's power that is signal.
// The gain is the same all round a ring and never rises with frequency, so it cannot make a lattice look more perfect.
import { type Fourier, toComplex } from "../../../core/fft.ts";
import { area, type Pair } from "../../../core/geometry.ts";
import { clamp, dot, sum } from "../../../core/maths.ts";
import type { Problem } from "../solve/problem.ts";
import { RING_WIDTH, RINGS, ringsOf } from "../step/filter.ts";
import { projectedPhase } from "../step/positions.ts";

export interface NoiseEvidence {
  /** The spectra of the last batch's gradient, over the root of its illumination. */
  readonly spectra: ArrayLike<number>;
  /** The loss over what the noise alone would give. */
  readonly misfit: number;
  /** How far the steps so far would have gone, in all, under a curvature of 1. */
  readonly travel: number;
  /** If the object is filtered after each pass: `keptNoise` of the last time, and how far the steps have gone since. */
  readonly earlier?: { readonly keptNoise: readonly number[]; readonly travel: number };
}

/** The gain falls from 1 to 0 between these shares of signal. Wiener's gain, the share itself, would lower every peak. */
const FULL_GAIN_SHARE = 0.55;
const NO_GAIN_SHARE = 0.2;

/** Hann's window over the scan, on the object's grid. */
function windowOverScan({ field, layout }: Problem): Float64Array {
  const { objectShape, toAngstrom, probeAngstrom } = layout;
  const [rows, cols] = objectShape;
  const [height, width] = field.view.scanShape.map((length, axis) =>
    Math.max(length * field.step[axis], probeAngstrom),
  );
  const window = new Float64Array(rows * cols);
  for (let row = -rows / 2, at = 0; row < rows / 2; row++) {
    for (let col = -cols / 2; col < cols / 2; col++, at++) {
      const down = (toAngstrom[0] * row + toAngstrom[1] * col) / height;
      const across = (toAngstrom[2] * row + toAngstrom[3] * col) / width;
      if (Math.abs(down) < 0.5 && Math.abs(across) < 0.5)
        window[at] = (Math.cos(Math.PI * down) * Math.cos(Math.PI * across)) ** 2;
    }
  }
  return window;
}

/** For each ring and its neighbours. White noise of variance 1 gives 1. */
function ringPowers(
  image: Float64Array,
  window: Float64Array,
  shape: Pair,
  rings: Uint32Array,
  { fft2 }: Fourier,
  reach = 2,
): Float64Array {
  const level = dot(image, window) / sum(window);
  for (let at = 0; at < image.length; at++) image[at] = (image[at] - level) * window[at];
  const spectrum = fft2(toComplex(image), shape);
  const powers = new Float64Array(RINGS);
  const counts = new Float64Array(RINGS);
  for (let at = 0; at < rings.length; at++) {
    powers[rings[at]] += spectrum[2 * at] ** 2 + spectrum[2 * at + 1] ** 2;
    counts[rings[at]]++;
  }
  const near = (values: Float64Array, ring: number): number =>
    sum(values.subarray(Math.max(0, ring - reach), ring + reach + 1));
  const scale = dot(window, window);
  return powers.map((_, ring) => near(powers, ring) / Math.max(1, near(counts, ring)) / scale);
}

/** The closest values, by weighted least squares, of which none exceeds the one before. */
function neverRising(values: Float64Array, weights: Float64Array): Float64Array {
  const pools: { value: number; weight: number; first: number }[] = [];
  for (const [first, value] of values.entries()) {
    let pool = { value, weight: weights[first], first };
    for (let last = pools.at(-1); last && last.value < pool.value; last = pools.at(-1)) {
      const weight = last.weight + pool.weight;
      pool = { value: (last.value * last.weight + pool.value * pool.weight) / weight || 0, weight, first: last.first };
      pools.pop();
    }
    pools.push(pool);
  }
  const fitted = new Float64Array(values.length);
  for (const { value, first } of pools) fitted.fill(value, first);
  return fitted;
}

function gainsOf(
  problem: Problem,
  logObject: ArrayLike<number>,
  { spectra, misfit, travel, earlier }: NoiseEvidence,
  rings: Uint32Array,
): { gains: Float64Array; grown: Float64Array } {
  const { field, layout, model, detector } = problem;
  const { fourier } = field.backend;
  const shape = layout.objectShape;
  const pixels = area(shape);
  const window = windowOverScan(problem);
  const meanSpectrum = new Float64Array(2 * pixels);
  for (let at = 0; at < spectra.length; at++) meanSpectrum[at % meanSpectrum.length] += spectra[at] / model.slices;
  const ofGradient = ringPowers(
    projectedPhase(fourier.ifft2(meanSpectrum, shape), pixels),
    window,
    shape,
    rings,
    fourier,
  );
  const ofPhase = ringPowers(projectedPhase(logObject, pixels), window, shape, rings, fourier);
  const electronsPerPixel = (detector.dose * layout.pixelAngstrom ** 2) / area(field.step);
  const curvatures = ofGradient.map((power) => (4 * power) / (misfit * model.side ** 2));
  // The share of its final amplitude that the noise has reached. What an earlier filter let through has gone on growing.
  const grown = curvatures.map((curvature, ring) =>
    Math.max(
      -Math.expm1(-curvature * travel),
      earlier ? 1 - (1 - earlier.keptNoise[ring]) * Math.exp(-curvature * earlier.travel) : 0,
    ),
  );
  const shares = ofPhase.map((power, ring) => {
    const noise = (misfit * grown[ring] ** 2) / (4 * curvatures[ring] * electronsPerPixel);
    return Math.max(-1, 1 - noise / power) || 0;
  });
  const fitted = neverRising(
    shares,
    ofPhase.map((power, ring) => power * (ring + 0.25)),
  );
  const isAllNoise = !(fitted[0] > NO_GAIN_SHARE);
  const gains = fitted.map((share) =>
    isAllNoise ? 1 : clamp((share - NO_GAIN_SHARE) / (Math.min(FULL_GAIN_SHARE, fitted[0]) - NO_GAIN_SHARE), 0, 1),
  );
  return { gains, grown };
}

/** The power of the phase in each ring. */
export function phasePowers(problem: Problem, logObject: ArrayLike<number>): Float64Array {
  const shape = problem.layout.objectShape;
  const phase = projectedPhase(logObject, area(shape));
  return ringPowers(phase, windowOverScan(problem), shape, ringsOf(shape), problem.field.backend.fourier, 0);
}

export function filterByRing(
  { layout, field }: Problem,
  logObject: ArrayLike<number>,
  gains: Float64Array,
): Float64Array {
  const { fft2, ifft2 } = field.backend.fourier;
  const rings = ringsOf(layout.objectShape);
  const filtered = new Float64Array(logObject);
  for (let first = 0; first < filtered.length; first += 2 * rings.length) {
    const slice = fft2(filtered.subarray(first, first + 2 * rings.length), layout.objectShape);
    for (let at = 0; at < slice.length; at++) slice[at] *= gains[rings[at >> 1]];
    ifft2(slice, layout.objectShape);
  }
  return filtered;
}

/** The period past which the gain stays under a half, if it does. */
export function cutoffOf({ layout }: Problem, gains: Float64Array): number | undefined {
  const half = gains.findLastIndex((gain) => gain >= 0.5) + 1;
  return half > 0 && half < gains.length ? layout.pixelAngstrom / (half * RING_WIDTH) : undefined;
}

/** `keptNoise` is each ring's share of the noise's final amplitude that is left. */
export function denoise(
  problem: Problem,
  logObject: ArrayLike<number>,
  evidence: NoiseEvidence,
): { logObject: Float64Array; cutoffAngstrom?: number; keptNoise: number[] } {
  const { gains, grown } = gainsOf(problem, logObject, evidence, ringsOf(problem.layout.objectShape));
  return {
    logObject: filterByRing(problem, logObject, gains),
    keptNoise: Array.from(gains, (gain, ring) => gain * grown[ring] || 0),
    cutoffAngstrom: cutoffOf(problem, gains),
  };
}
