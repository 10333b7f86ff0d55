// An unsigned camera without a pedestal cuts its read noise off at zero, so that a dark pixel's mean is not 0.
import { mean } from "../../../core/maths.ts";
import { percentile } from "../../../core/robust.ts";
import type { SoundSample } from "../sound-sample.ts";

/** For each pixel, what normal noise was before it was cut off. */
export interface Unrectified {
  readonly mean: Float64Array;
  /** The share of values that were not cut. Neighbours' covariance is smaller by its square. */
  readonly passed: Float32Array;
  /** The white noise that cutting adds to that. */
  readonly added: Float32Array;
}

/** A normal variable of deviation 1 and mean `centre`, cut off at 0. */
interface Cut {
  readonly centre: number;
  readonly passed: number;
  readonly mean: number;
  readonly variance: number;
}

const TABLE_STEP = 0.01;
/** Past this many deviations above zero, nothing is cut. */
const TABLE_END = 3;
/** Noise that is cut off leaves about half zeros. Far more are pixels that no electron reached. */
const ZERO_SHARES = [0.1, 0.75];
/** Sparse electrons make the dark pixels vary more than normal noise could. */
const MOST_EXCESS_VARIANCE = 1.3;
/** A few counts look much like normal noise that is cut off, and are not. */
const LEAST_NOISE_STEPS = 2.5;
const LEAST_FRAMES = 16;

function tabulate(): Cut[] {
  const density = (at: number): number => Math.exp((-at * at) / 2) / Math.sqrt(2 * Math.PI);
  const table: Cut[] = [];
  for (let centre = -5, passed = 0; centre < TABLE_END; centre += TABLE_STEP) {
    const mean = centre * passed + density(centre);
    table.push({ centre, passed, mean, variance: centre * mean + passed - mean * mean });
    passed += TABLE_STEP * density(centre + TABLE_STEP / 2);
  }
  return table;
}

function firstWhere(table: readonly Cut[], holds: (cut: Cut) => boolean): Cut | undefined {
  let low = 0;
  for (let high = table.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (holds(table[middle])) high = middle;
    else low = middle + 1;
  }
  return table[low];
}

/** Undefined unless the dim pixels hold normal noise that is cut off. */
export function unrectify(sample: SoundSample, step: number): Unrectified | undefined {
  if (sample.frames.length < LEAST_FRAMES) return undefined;
  const dimLevel = percentile(sample.mean, 0.25);
  const ofDim = (values: Float32Array | Float64Array): number =>
    mean(values.filter((_, pixel) => sample.mean[pixel] <= dimLevel && sample.variance[pixel] >= 0));
  const zeros = ofDim(sample.zeros);
  if (!(zeros > ZERO_SHARES[0] && zeros < ZERO_SHARES[1])) return undefined;
  const table = tabulate();
  const dim = firstWhere(table, ({ passed }) => passed >= 1 - zeros) as Cut;
  const readVariance = (ofDim(sample.mean) / dim.mean) ** 2;
  if (readVariance < (LEAST_NOISE_STEPS * step) ** 2) return undefined;
  if (ofDim(sample.variance) > MOST_EXCESS_VARIANCE * dim.variance * readVariance) return undefined;

  const uncut = sample.mean.slice();
  const [passed, added] = [new Float32Array(uncut.length).fill(1), new Float32Array(uncut.length)];
  for (let pixel = 0; pixel < uncut.length; pixel++) {
    const ratio = sample.mean[pixel] ** 2 / sample.variance[pixel];
    const cut = ratio > 0 && firstWhere(table, ({ mean, variance }) => mean * mean >= ratio * variance);
    if (!cut) continue;
    const deviation = sample.mean[pixel] / cut.mean;
    uncut[pixel] = cut.centre * deviation;
    passed[pixel] = cut.passed;
    added[pixel] = (cut.variance - cut.passed ** 2) * deviation ** 2;
  }
  return { mean: uncut, passed, added };
}
