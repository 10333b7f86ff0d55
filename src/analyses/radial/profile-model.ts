// A whole profile as peaks of one shape on a smooth background. Neither can be negative, so they cannot grow by
// cancelling each other, and the clear rings tell the faint and the merged ones how wide a ring is.
import { invertPositive, solvePositive } from "../../core/linear-algebra.ts";
import { clamp } from "../../core/maths.ts";
import { LEAN } from "./fit-peaks.ts";

export interface Sample {
  readonly radiusPx: number;
  /** Over a level that the background stays above. */
  readonly level: number;
  readonly error: number;
  /** Where it lies among the background's knots. */
  readonly knot: number;
}

/** All that is fitted. Whatever is a size is held as its logarithm. */
export interface Model {
  /** The usual width, the weight of a peak's tails, and the share of its width that is a probe's disk. */
  readonly shape: readonly number[];
  readonly knots: readonly number[];
  /** The radius, the height, and the width over the usual one. */
  readonly peaks: readonly (readonly number[])[];
}

export interface Fitted extends Model {
  /** Of each sample, in its errors. */
  readonly misses: number[];
  readonly misfit: number;
  /** Of the numbers of `peaks`, if the samples' errors are right. */
  variances(): number[][];
}

/** How much the logarithms usually differ: of one ring's width from the others', and of a knot from its neighbours' line. */
export const WIDTH_SPREAD = 0.08;
const BEND_SPREAD = 0.4;
/** In widths, how far a peak is followed. */
const REACH = 5;
const STEPS_PER_WIDTH = 32;
const CHORDS = 16;
const MOST_ROUNDS = 25;
const SETTLED_MISFIT = 0.3;

const shareOf = (value: number): number => 1 / (1 + Math.exp(-value));

/** A peak 1 high and about 1 wide: a Pearson curve, from a Gaussian to a Lorentzian, spread by a disk. */
function tableOf(tails: number, probe: number): Float64Array {
  const [weight, share] = [0.01 + shareOf(tails), 0.97 * shareOf(probe)];
  const steepness = (4 * (2 ** weight - 1)) / (1 - share * share);
  const table = new Float64Array(REACH * STEPS_PER_WIDTH + 2);
  for (let chord = 0.5; chord < CHORDS; chord++) {
    const [place, length] = [Math.cos((Math.PI * chord) / CHORDS), Math.sin((Math.PI * chord) / CHORDS)];
    for (let step = 0; step < table.length; step++) {
      const off = step / STEPS_PER_WIDTH - (share * place) / Math.sqrt(3);
      table[step] += length * length * (1 + steepness * off * off) ** (-1 / weight);
    }
  }
  const [top, foot] = [table[0], table[table.length - 1]];
  return table.map((level) => (level - foot) / (top - foot));
}

/** The misses, and the normal equations for a step that lessens them. */
function linearised(
  samples: readonly Sample[],
  { shape, knots, peaks }: Model,
): { normal: Float64Array[]; pulls: Float64Array; misses: number[]; misfit: number } {
  const firstPeak = shape.length + knots.length;
  const count = firstPeak + 3 * peaks.length;
  const normal = Array.from({ length: count }, () => new Float64Array(count));
  const pulls = new Float64Array(count);
  let misfit = 0;
  function add(unknowns: readonly number[], slopes: readonly number[], miss: number, error: number): void {
    misfit += (miss / error) ** 2;
    for (let i = 0; i < unknowns.length; i++) {
      const [row, slope] = [normal[unknowns[i]], slopes[i] / (error * error)];
      pulls[unknowns[i]] += slope * miss;
      for (let j = 0; j <= i; j++) row[unknowns[j]] += slope * slopes[j];
    }
  }
  const nudge = 0.01;
  const table = tableOf(shape[1], shape[2]);
  const nudged = [tableOf(shape[1] + nudge, shape[2]), tableOf(shape[1], shape[2] + nudge)];
  const widths = peaks.map((peak) => Math.exp(shape[0] + peak[2]));
  const heights = peaks.map((peak) => Math.exp(peak[1]));
  const misses = samples.map(({ radiusPx, level, error, knot }) => {
    const first = Math.floor(knot);
    const part = knot - first;
    const spline = [(1 - part) ** 2 / 2, 0.5 + part * (1 - part), part ** 2 / 2];
    let model = Math.exp(spline[0] * knots[first] + spline[1] * knots[first + 1] + spline[2] * knots[first + 2]);
    const unknowns = [0, 1, 2, first + 3, first + 4, first + 5];
    const slopes = [0, 0, 0, model * spline[0], model * spline[1], model * spline[2]];
    for (let peak = 0; peak < peaks.length; peak++) {
      const off = (radiusPx - peaks[peak][0]) / widths[peak];
      if (!(Math.abs(off) < REACH)) continue;
      const at = Math.abs(off) * STEPS_PER_WIDTH;
      const step = Math.floor(at);
      const height = heights[peak] * (peaks[peak][0] / radiusPx) ** LEAN;
      const fall = height * (table[step] - table[step + 1]);
      const own = height * table[step] - (at - step) * fall;
      model += own;
      slopes[0] += fall * at;
      for (let i = 0; i < 2; i++) slopes[1 + i] += (height * (nudged[i][step] - table[step])) / nudge;
      unknowns.push(firstPeak + 3 * peak, firstPeak + 3 * peak + 1, firstPeak + 3 * peak + 2);
      slopes.push((Math.sign(off) * fall * STEPS_PER_WIDTH) / widths[peak], own, fall * at);
    }
    add(unknowns, slopes, level - model, error);
    return (level - model) / error;
  });
  for (const i of [1, 2]) add([i], [1], -shape[i], 2);
  for (let i = 0; i < knots.length - 2; i++)
    add([i + 3, i + 4, i + 5], [1, -2, 1], 2 * knots[i + 1] - knots[i] - knots[i + 2], BEND_SPREAD);
  for (const [i, peak] of peaks.entries()) add([firstPeak + 3 * i + 2], [1], -peak[2], WIDTH_SPREAD);
  return { normal, pulls, misses, misfit };
}

/** Damped steps from a rough model. */
export function fitModel(samples: readonly Sample[], start: Model): Fitted {
  let [model, best] = [start, linearised(samples, start)];
  const firstPeak = start.shape.length + start.knots.length;
  const damped = (share: number): Float64Array[] =>
    best.normal.map((row, i) => row.with(i, (1 + share) * row[i] + 1e-6));
  const byPeak = (all: readonly number[]): number[][] =>
    start.peaks.map((_, i) => all.slice(firstPeak + 3 * i, firstPeak + 3 * i + 3));
  for (let round = 0, damping = 1e-3; round < MOST_ROUNDS && damping < 1e3; round++) {
    const step = solvePositive(damped(damping), best.pulls) ?? [];
    const all = [...model.shape, ...model.knots, ...model.peaks.flat()].map((own, i) => own + clamp(step[i], -1, 1));
    const moved = { shape: all.slice(0, 3), knots: all.slice(3, firstPeak), peaks: byPeak(all) };
    const next = linearised(samples, moved);
    const gain = best.misfit - next.misfit;
    damping *= gain > 0 ? 0.2 : 10;
    if (gain > 0) [model, best] = [moved, next];
    if (gain > 0 && gain < SETTLED_MISFIT + 0.002 * best.misfit) break;
  }
  const variances = (): number[][] => byPeak(invertPositive(damped(0))?.map((row, i) => row[i]) ?? []);
  return { ...model, misses: best.misses, misfit: best.misfit, variances };
}
