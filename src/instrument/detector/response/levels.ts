// What the values alone tell: the step between them, a pile at the greatest, and a gap above zero.
import { placesOf } from "../../../core/arrays.ts";
import { mean } from "../../../core/maths.ts";
import type { FrameSample } from "../frame-sample.ts";

export interface Levels {
  readonly least: number;
  readonly greatest: number;
  /** The least value above 0. */
  readonly faintest: number;
  /** Every value is a whole multiple of it. It is 0 if there is no such step. */
  readonly step: number;
}

/** Of a step: float32 keeps a multiple of thousands this well. */
const ROUNDING = 2e-3;
/** So many values past the greatest would not all be missing by chance. */
const LEAST_MISSING = 12;
/** Fewer equal values than this can be chance. */
const LEAST_PILE = 4;
/** A pixel this many times as bright as all its neighbours is stuck, for no beam is so sharp. */
const STUCK_CONTRAST = 20;
/** A beam that clips in one pixel alone rises by more than this, from two pixels away to one. */
const MOST_RISE = 1.5;
/** Of all pixels. More are the empty field of a simulation. */
const MOST_OFF = 1 / 3;
/** In a glance, the values of a deep counter that wraps come this near to its full scale. */
const NEARLY_FULL = 0.99;
const MOST_ARGUMENTS = 2 ** 13;
/** The depths of counters and converters. */
const FULL_SCALES = [6, 8, 10, 12, 14, 16, 24, 32].map((bits) => 2 ** bits - 1);

function areMultiples({ frames, bad }: FrameSample, step: number): boolean {
  for (const frame of frames) {
    for (let pixel = 0; pixel < frame.length; pixel++) {
      const multiple = frame[pixel] / step;
      if (Math.abs(multiple - Math.round(multiple)) > ROUNDING && !bad[pixel]) return false;
    }
  }
  return true;
}

/** The greatest is found by the runtime's own loop, which needs no compiling. That is most of a glance's time. */
function levelsOfCounts({ frames, bad }: FrameSample): Levels | undefined {
  const isUnsigned = [Uint8Array, Uint16Array, Uint32Array].some((type) => frames[0] instanceof type);
  const masked = placesOf(bad, 1);
  const holds = (value: number): boolean => frames.some((frame) => frame.includes(value));
  if (!isUnsigned || !holds(1) || !holds(0) || frames.some((frame) => masked.some((pixel) => frame[pixel] > 0)))
    return undefined;
  let greatest = 0;
  for (const frame of frames)
    for (let first = 0; first < frame.length; first += MOST_ARGUMENTS)
      greatest = Math.max(greatest, Reflect.apply(Math.max, undefined, frame.subarray(first, first + MOST_ARGUMENTS)));
  return { least: 0, greatest, faintest: 1, step: 1 };
}

export function levelsOf(sample: FrameSample): Levels {
  const ofCounts = levelsOfCounts(sample);
  if (ofCounts) return ofCounts;
  const { frames, bad } = sample;
  let least = Number.POSITIVE_INFINITY;
  let faintest = Number.POSITIVE_INFINITY;
  let greatest = Number.NEGATIVE_INFINITY;
  for (const frame of frames) {
    for (let pixel = 0; pixel < frame.length; pixel++) {
      const value = frame[pixel];
      if (bad[pixel] || value - value !== 0) continue;
      if (value < least) least = value;
      if (value > greatest) greatest = value;
      if (value > 0 && value < faintest) faintest = value;
    }
  }
  const isWhole = !(frames[0] instanceof Float32Array || frames[0] instanceof Float64Array);
  const steps = [faintest, 1].filter((step) => step <= greatest && greatest < 2 ** 32 * step);
  const step = isWhole && faintest === 1 ? 1 : (steps.find((each) => areMultiples(sample, each)) ?? 0);
  return { least, greatest, faintest, step };
}

/** How many values lie in `least <= value < end`. */
export function countBetween({ frames, bad }: FrameSample, least: number, end: number): number {
  let count = 0;
  for (const frame of frames) {
    for (let pixel = 0; pixel < frame.length; pixel++)
      if (frame[pixel] >= least && frame[pixel] < end && !bad[pixel]) count++;
  }
  return count;
}

function countEqual({ frames, bad }: FrameSample, value: number): number {
  return frames.reduce((count, frame) => count + placesOf(frame, value).filter((pixel) => !bad[pixel]).length, 0);
}

/** Pixels that read 0 in every frame, where a pedestal keeps all others from it. They would pass for noise that is cut off. */
function offPixels({ frames, bad }: FrameSample, { least, faintest, step }: Levels): number[] {
  if (least > 0 || (least === 0 && faintest === step)) return [];
  const zeros = frames.map((frame) => placesOf(frame, 0).filter((pixel) => !bad[pixel]));
  const off = zeros[0].filter((pixel) => frames.every((frame) => frame[pixel] === 0));
  const isAlone = zeros.filter(({ length }) => length === off.length).length > frames.length / 2;
  return isAlone && off.length < MOST_OFF * bad.length ? off : [];
}

/** Whether a pixel stands out as no clipped beam does: by far, or from surroundings that do not rise towards it. */
function isLone({ frames, shape: [, cols] }: FrameSample, pixel: number): boolean {
  const around = (reachPx: number): number[] =>
    frames
      .flatMap((frame) => [-cols, -1, 1, cols].map((offset) => frame[pixel + reachPx * offset]))
      .filter(Number.isFinite);
  const [own, next] = [frames[0][pixel], around(1)];
  const highest = next.reduce((a, b) => Math.max(a, b));
  return highest * STUCK_CONTRAST <= own || (highest < own && mean(next) < MOST_RISE * mean(around(2)));
}

/** Lone pixels that never change, and that no other exceeds. They would pass for clipping, and hide the true one. */
function fullPixels(sample: FrameSample, { greatest }: Levels): number[] {
  const { frames, bad } = sample;
  const isFixed = (pixel: number): boolean => !bad[pixel] && frames.every((frame) => frame[pixel] === frames[0][pixel]);
  if (!placesOf(frames[0], greatest).some((pixel) => isFixed(pixel) && isLone(sample, pixel))) return [];
  const fixed = [...bad.keys()].filter(isFixed);
  const others = bad.slice();
  for (const pixel of fixed) others[pixel] = 1;
  const least = Math.max(Number.MIN_VALUE, levelsOf({ ...sample, bad: others }).greatest);
  return fixed.filter((pixel) => frames[0][pixel] >= least && isLone(sample, pixel));
}

export function stuckPixels(sample: FrameSample, levels: Levels): number[] {
  return [...fullPixels(sample, levels), ...offPixels(sample, levels)];
}

/** The full scale of a counter that the values come up to, if there is one. */
export function fullScaleReached({ least, greatest, step }: Levels): number | undefined {
  return least >= 0 && step === 1
    ? FULL_SCALES.find((full) => greatest <= full && greatest > NEARLY_FULL * full)
    : undefined;
}

/** Whether the values end abruptly. A shallow counter's pile need not stand higher than the count before it. */
export function isClipped(sample: FrameSample, { least, greatest, step }: Levels): boolean {
  if (!(greatest > Math.max(0, least))) return false;
  const pile = countEqual(sample, greatest);
  if (pile < (FULL_SCALES.includes(greatest) ? 2 : LEAST_PILE)) return false;
  if (step === 0) return true;
  const before =
    step === 1 ? countEqual(sample, greatest - 1) : countBetween(sample, greatest - 1.5 * step, greatest - step / 2);
  if (FULL_SCALES.includes(greatest) && pile > 2 * before + 1) return true;
  // Poisson's tail falls by this ratio from one count to the next.
  const ratio = (pile / (before + 1)) * (greatest / (greatest + step));
  return pile * ratio > LEAST_MISSING;
}

/** Whether values begin abruptly above a pile of zeros and go on from there, which counts times a gain do not. */
export function isThresholded(sample: FrameSample, { least, faintest, step }: Levels): boolean {
  if (least !== 0 || !Number.isFinite(faintest) || faintest < 2.5 * step) return false;
  const width = Math.max(step, faintest / 10);
  const first = countBetween(sample, faintest, faintest + width);
  const next = countBetween(sample, faintest + width, faintest + 3 * width);
  const between = countBetween(sample, 1.4 * faintest, 1.8 * faintest);
  return first > 2 * LEAST_MISSING && first > next / 10 && between > first / 200;
}
