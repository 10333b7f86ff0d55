// How noisy a frame is at each level, measured so that counting and integrating detectors need no threshold set.
import { collectIfTight } from "../../core/garbage.ts";
import type { Pair } from "../../core/geometry.ts";
import { clamp, mean, median } from "../../core/maths.ts";
import { percentile } from "../../core/robust.ts";
import { type DetectorModel, isKnown } from "../../instrument/detector/model.ts";
import { binned } from "./frame/pixels.ts";

/** A pixel's variance is `gain * (value + offset)`. Counts have a gain of 1 and no offset. */
export interface Noise {
  readonly gain: number;
  readonly offset: number;
}

const GROUPS = 8;
/** From chequers of 3 pixels to whole blobs, a blurred noise grows by no more than in the step before, nor than this. */
const MOST_GROWTH = 4;
const MOST_CHEQUERS = 8000;
/** An integrating detector's model gives its variance within this factor. */
const MODEL_SLACK = 2;
/** A scintillator's shot noise can be so many times what the chequers allow, under its read noise, and what one shows at all. */
const HIDDEN_NOISE = { byReading: 20, atAll: 2000 };
/** In radians a pixel, about where an edge filter has its power. */
const EDGE_WAVENUMBER = 1;
/** Chance, and the rims of faint disks, raise the variance of independent pixels' sums by less than this. */
export const WHITE_EXCESS = 1.25;
/** A place is lit above this quantile, and even if it changes by under this share of its light across a chequer. */
const EVEN = { darkShare: 0.02, litShare: 0.4, slope: 0.2, leastPlaces: 40, leastShare: 0.05 };
/** Frames without noise, as simulated ones may be, are taken to have this many counts in a bright pixel. */
const MOST_COUNTS = 1e5;

/** The mean of squared normal deviates, less those that are far too large for one. */
export function typicalSquare(squares: Float64Array, isMixed = false): number {
  // The median of a squared deviate is 0.455. A mixture of loud and quiet pixels has none, and starts from its mean.
  let typical = (!isMixed && median(squares) / 0.455) || Number.POSITIVE_INFINITY;
  for (let round = 0; round < 3; round++) {
    let total = 0;
    let count = 0;
    for (const square of squares) {
      if (square > 12 * typical) continue;
      total += square;
      count++;
    }
    typical = total / count;
  }
  return typical;
}

interface Group {
  readonly level: number;
  readonly variance: number;
}

/** The variance at each of some levels, from the dimmest up. A chequer of 2 × 2 pixels cancels nearly all but the noise. */
function groupsOf(frames: readonly Float64Array[], [rows, cols]: Pair): Group[] {
  collectIfTight();
  const stride = Math.max(1, Math.round(Math.sqrt((frames.length * rows * cols) / MOST_CHEQUERS)));
  const levels: number[] = [];
  const squares: number[] = [];
  for (const frame of frames) {
    for (let row = 0; row < rows - 1; row += stride) {
      for (let at = row * cols; at < (row + 1) * cols - 1; at += stride) {
        const plus = frame[at] + frame[at + cols + 1];
        const minus = frame[at + 1] + frame[at + cols];
        // A blank or clipped patch shows no noise.
        const isEven = plus === minus && frame[at] === frame[at + 1] && frame[at] === frame[at + cols];
        if (isEven || !Number.isFinite(plus + minus)) continue;
        levels.push((plus + minus) / 4);
        squares.push((plus - minus) ** 2 / 4);
      }
    }
  }
  if (levels.length < 4 * GROUPS) return [];
  const shares = Array.from({ length: GROUPS + 1 }, (_, group) => group / GROUPS);
  return grouped(levels, shares).map(({ level, members }) => ({
    level,
    variance: typicalSquare(picked(squares, members)),
  }));
}

/** The numbers of the values that lie between each two of some quantiles, and their middle value. */
export function grouped(levels: readonly number[], shares: readonly number[]): { level: number; members: number[] }[] {
  const sorted = new Float64Array(levels).sort();
  const at = (share: number): number => sorted[Math.min(sorted.length - 1, Math.floor(share * sorted.length))];
  return shares.slice(1).map((share, group) => {
    const [least, most] = [at(shares[group]), at(share)];
    const members: number[] = [];
    for (let i = 0; i < levels.length; i++) if (levels[i] >= least && levels[i] <= most) members.push(i);
    // The brightest of a group may be hot, and their squares are left out too.
    const first = sorted.indexOf(least);
    return { level: mean(sorted.subarray(first, first + Math.ceil(0.8 * members.length))), members };
  });
}

export function picked(values: readonly number[], members: readonly number[]): Float64Array {
  const chosen = new Float64Array(members.length);
  for (let i = 0; i < members.length; i++) chosen[i] = values[members[i]];
  return chosen;
}

function measureNoise(frames: readonly Float64Array[], shape: Pair): Noise {
  const groups = groupsOf(frames, shape);
  if (groups.length === 0) return { gain: frames[0].reduce((a, b) => Math.max(a, b), 0) / 1e3 || 1, offset: 0 };
  const dim = groups[1];
  // The disks' rims add to the noise that is seen, and never take from it. So the least slope is the truest.
  const slopes = groups
    .filter(({ level, variance }) => level > dim.level && variance > 2.5 * dim.variance)
    .map(({ level, variance }) => (variance - dim.variance) / (level - dim.level));
  // On a flat background no slope is seen. Its noise is then taken for counting noise, unless it lies about 0.
  const unseen = dim.variance / Math.max(dim.level, Math.sqrt(dim.variance) / 3) || 0;
  const gain =
    Math.max(slopes.length > 0 ? Math.min(...slopes) : unseen, Math.abs(groups[GROUPS - 1].level) / MOST_COUNTS) || 1;
  return { gain, offset: dim.variance / gain - dim.level };
}

/** For chequers of 2 and of 3 pixels a side, the variance in the dimmer half of some frames over what `noise` foretells. */
function excessesOf(frames: readonly Float64Array[], shape: Pair, { gain, offset }: Noise): number[] {
  return [2, 3].map((side) => {
    const bins = frames.map((frame) => binned(frame, shape, side));
    const dim = groupsOf(bins, [Math.floor(shape[0] / side), Math.floor(shape[1] / side)]).slice(0, GROUPS / 2);
    const excesses = dim.map(
      ({ level, variance }) => variance / (gain * Math.max(level + side * side * offset, gain / 4)),
    );
    return Math.max(1, median(excesses) || 1);
  });
}

/**
 * The same, where the frames are lit and even, as within disks and bands. Crowded rims do not count there, and choosing
 * places by their slope leaves a chequer's noise as it is. NaN if few are even, as where electrons are sparse.
 */
function evenExcessOf(frames: readonly Float64Array[], shape: Pair, { gain, offset }: Noise, side: number): number {
  const cols = Math.floor(shape[1] / side);
  const squares: number[] = [];
  let lit = 0;
  for (const frame of frames) {
    const bins = binned(frame, shape, side);
    const [dark, least] = [EVEN.darkShare, EVEN.litShare].map((share) => percentile(bins, share));
    for (let at = 0; at < bins.length - cols - 1 && squares.length < MOST_CHEQUERS; at++) {
      const plus = bins[at] + bins[at + cols + 1];
      const minus = bins[at + 1] + bins[at + cols];
      const level = (plus + minus) / 4;
      if (!(level > least) || (at + 1) % cols === 0 || plus === minus) continue;
      lit++;
      const slope = Math.max(Math.abs(bins[at] - bins[at + cols + 1]), Math.abs(bins[at + 1] - bins[at + cols]));
      if (slope < EVEN.slope * (level - dark))
        squares.push((plus - minus) ** 2 / 4 / (gain * Math.max(level + side * side * offset, gain / 4)));
    }
  }
  const isEnough = squares.length > Math.max(EVEN.leastPlaces, EVEN.leastShare * lit);
  return isEnough ? Math.max(1, typicalSquare(new Float64Array(squares))) : Number.NaN;
}

/** A camera's blur leaves more noise at a blob's size than single pixels show. This is at most the ratio of the variances. */
export interface Blur {
  readonly most: number;
  /** The ratio at the size of a disk's edge. */
  readonly atEdge: number;
  /** Whether no disks had a part in `most`, so that it holds however the scores scatter. */
  readonly isSure?: boolean;
}

export function countsPlainly({ kind, noiseUnits }: DetectorModel): boolean {
  return kind === "counting" && noiseUnits === 1;
}

/** By the detector's model, unless that lacks a part, or has far more noise than the frames' own chequers can hide. Plain counts have no `blur`, as their noise is known. */
export function noiseIn(
  frames: readonly Float64Array[],
  shape: Pair,
  detector: DetectorModel,
): { noise: Noise; blur?: Blur } {
  const { noiseUnits, readNoise, blurPx } = detector;
  const atEdge = 1 / (1 + (EDGE_WAVENUMBER * blurPx.value) ** 2);
  const modelled = {
    noise: { gain: noiseUnits, offset: readNoise.value ** 2 / noiseUnits },
    blur: { most: MODEL_SLACK, atEdge, isSure: true },
  };
  if (countsPlainly(detector)) return { noise: modelled.noise };
  const noise = measureNoise(frames, shape);
  const own = { noise, blur: measureBlur(frames, shape, noise) };
  if (!(noiseUnits > 0 && isKnown(blurPx) && isKnown(readNoise))) return own;
  const level = mean(frames[0]);
  const [byModel, byFrames] = [modelled.noise, noise].map(({ gain, offset }) => gain * (level + offset));
  return byModel < Math.min(HIDDEN_NOISE.byReading * own.blur.most, HIDDEN_NOISE.atAll) * byFrames ? modelled : own;
}

function measureBlur(frames: readonly Float64Array[], shape: Pair, noise: Noise): Blur {
  const [inTwo, inThree] = [2, 3].map((side) => evenExcessOf(frames, shape, noise, side));
  if (inTwo + inThree > 0)
    return {
      most: Math.max(MODEL_SLACK, inThree * clamp(inThree / inTwo, 1, MOST_GROWTH)),
      atEdge: inTwo,
      isSure: true,
    };
  const [ofTwo, ofThree] = excessesOf(frames, shape, noise);
  // From chequers of 3 pixels to whole blobs, a Gaussian blur's noise grows by less than the square of the step before.
  return { most: ofThree < WHITE_EXCESS ? 1 : ofThree * Math.max(1, ofThree / ofTwo) ** 2, atEdge: ofTwo };
}
