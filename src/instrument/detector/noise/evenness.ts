// A specimen only adds to the differences between frames. So counts that are more even than Poisson's law allows are the
// counter's doing: dead time evens out each pixel, and an electron that counts in several evens out only neighbours.
import { percentile } from "../../../core/robust.ts";
import type { Frame, FrameSample } from "../frame-sample.ts";
import { counterOf, measured, type Response } from "../model.ts";
import type { Levels } from "../response/levels.ts";
import { stencil } from "./curvature.ts";

type Sample = Pick<FrameSample, "frames" | "bad" | "shape">;

const MOST_PLACES = 4096;
/** What a spike or a Bragg spot may add to a ratio that is 1 on average. */
const MOST_RATIO = 12;
/** In standard errors: what earns a glance a closer look, and what that look must then show. */
const SUSPECT = 2.5;
const SIGNIFICANT = 4;
/** Less does no harm, and the specimen can hide as much. */
const LEAST_SHORTFALL = 0.06;
/** However many neighbours an electron counts in, it leaves more than this. A camera's blur leaves less. */
const LEAST_SHARED_RATIO = 0.33;
/** Of each of the four neighbours. Beyond it the ratio hardly changes. */
const MOST_CHANCE = 0.3;
const LEAST_LEVEL_RATIO = 10;
export const POISSON_TOLERANCE = 0.15;
/** Of Poisson's variance, over two pixels. A blur that leaves Poisson's over one leaves more than this. */
export const MOST_COARSE_NOISE = 1.4;
const CHANCE_STEP = 2 ** -9;

const differ = (one: Frame, other: Frame): boolean => one.some((value, pixel) => Math.abs(value - other[pixel]) > 0);

/** The variance in the bright pixels, or the others, over Poisson's, by the curvature over `reachPx`, and its standard error. */
function varianceRatio(
  { frames, bad, shape: [rows, cols] }: Sample,
  step: number,
  reachPx: number,
  ofBright = true,
): [number, number] {
  // Places this far apart share next to none of their noise.
  const spacing = Math.max(reachPx + 1, Math.round(Math.sqrt((rows * cols) / MOST_PLACES)));
  const down = reachPx * cols;
  const last = frames[frames.length - 1];
  const places: number[] = [];
  let total = 0;
  for (let row = reachPx; row < rows - reachPx; row += spacing) {
    for (let pixel = row * cols + reachPx; pixel < (row + 1) * cols - reachPx; pixel += spacing) {
      const counts = frames[0][pixel] + last[pixel];
      if (!(counts > 0) || bad[pixel]) continue;
      places.push(pixel);
      total += counts;
    }
  }
  const usual = (total * spacing ** 2) / (rows * cols);
  // A frame that the camera repeated has no noise of its own.
  const seconds = [...frames.keys()].filter((at) => at % 2 && differ(frames[at - 1], frames[at]));
  const ratios: number[] = [];
  const expected: number[] = [];
  for (const pixel of places) {
    if (frames[0][pixel] + last[pixel] < usual === ofBright || stencil(bad, pixel, down, reachPx, 1) > 0) continue;
    for (const at of seconds) {
      const before = frames[at - 1];
      const after = frames[at];
      const poisson = step * (stencil(before, pixel, down, reachPx, 4) + stencil(after, pixel, down, reachPx, 4));
      if (!(poisson > 0)) continue;
      const change = stencil(after, pixel, down, reachPx) - stencil(before, pixel, down, reachPx);
      ratios.push(Math.min(MOST_RATIO, (change * change) / poisson));
      expected.push(poisson);
    }
  }
  // The bright pixels count most, but a few stuck ones cannot outweigh the rest.
  const most = percentile(expected, 0.9, 64);
  let [seen, weights, squares] = [0, 0, 0];
  for (let at = 0; at < ratios.length; at++) {
    const weight = Math.min(most, expected[at]);
    seen += weight * ratios[at];
    weights += weight;
    squares += weight * weight;
  }
  return [seen / weights, Math.sqrt(2 * squares) / weights];
}

const fallsShort = ([ratio, error]: readonly number[], errors: number): boolean =>
  ratio < 1 - Math.max(LEAST_SHORTFALL, errors * error);

export const seemsTooEven = (glance: Sample, step: number): boolean =>
  fallsShort(varianceRatio(glance, step, 1), SUSPECT);

/** For counts too many for any pixel to be dim: Poisson's noise at two levels far apart, and at two scales. */
export function isPoissonThroughout(glance: Sample, { least, step }: Levels): boolean {
  const [frame] = glance.frames;
  if (step === 0 || least < 0 || !(LEAST_LEVEL_RATIO * percentile(frame, 0.25) < percentile(frame, 0.99))) return false;
  const agree = [false, true].every((ofBright) => {
    const [ratio, error] = varianceRatio(glance, step, 1, ofBright);
    return Math.abs(ratio - 1) + error < POISSON_TOLERANCE;
  });
  return agree && varianceRatio(glance, step, 2)[0] < MOST_COARSE_NOISE;
}

/** What the two ratios are if an electron also counts in each of its four neighbours with this chance. */
function ratiosOfSharing(chance: number): [fine: number, coarse: number] {
  const counts = 1 + 4 * chance;
  return [1 + ((38 / 9) * chance ** 2 - (16 / 3) * chance) / counts, 1 - ((8 / 3) * chance ** 2) / counts];
}

export interface Evenness {
  /** That an electron also counts in a given one of its four neighbours. */
  readonly chance: number;
  readonly missedShare: number;
  /** More than any counter is. */
  readonly isBlurred: boolean;
}

/** Undefined if the counts are as uneven as electrons arrive. Clipping evens them out just as dead time does. */
export function evennessOf(sample: Sample, step: number, isClipped: boolean): Evenness | undefined {
  if (step === 0) return undefined;
  const [fine, fineError] = varianceRatio(sample, step, 1);
  if (!fallsShort([fine, fineError], SIGNIFICANT)) return undefined;
  const [coarse, coarseError] = varianceRatio(sample, step, 2);
  const smoothness = fine / Math.min(1, coarse);
  const isShared = fallsShort([smoothness, Math.hypot(fineError, coarseError)], SIGNIFICANT);
  const smoothnessAt = (chance: number): number => ratiosOfSharing(chance).reduce((a, b) => a / b);
  let chance = 0;
  while (isShared && chance < MOST_CHANCE && smoothnessAt(chance) > smoothness) chance += CHANCE_STEP;
  // What dead time leaves of the variance is the square of the share that it counts.
  const left = fine / ratiosOfSharing(chance)[0];
  const misses = !isClipped && fallsShort([left, isShared ? coarseError : fineError], SIGNIFICANT);
  return { chance, missedShare: misses ? 1 - Math.sqrt(left) : 0, isBlurred: fine < LEAST_SHARED_RATIO * coarse };
}

/** A counter with those faults, each of whose counts is stored as `step`, in bins of `bin` pixels a side. */
export function unevenCounterOf({ chance, missedShare }: Evenness, step: number, bin: number): Response {
  const counter = { ...counterOf(step), ...(missedShare > 0 && { missedShare }) };
  if (chance === 0) return counter;
  const counts = 1 + 4 * chance;
  // The Gaussian whose weights for the next pixel and for its own are in that proportion.
  const blurPx = (2 * Math.log((1 + 2 * chance) / chance)) ** -0.5;
  return {
    ...counter,
    // Which neighbours count together is a guess.
    unitsPerElectron: measured(step * counts, step * chance),
    blurPx: measured(bin > 1 ? 0 : blurPx, 0.05),
    noiseUnits: step * (counts + (4 * chance * (1 - chance)) / counts),
  };
}
