// How well disks are really placed. The middles of a pattern's Friedel pairs would all be one point, whatever the strain
// and the lenses, so their scatter shows what uneven light has done to the rims, which no disk's own error can.
import { distance, type Pair } from "../../core/geometry.ts";
import { clamp, mean, median, sum } from "../../core/maths.ts";
import type { Origins } from "./origins.ts";
import type { Peaks } from "./peaks.ts";
import { placesAt } from "./strays/repeats.ts";

export interface Misplacement {
  /** Each error must grow by the factor, and then by the length in quadrature. */
  readonly errorFactor?: number;
  readonly shadingPx?: number;
  /** How far the middle of a usual pair lies from the direct beam, if that is too far for the places to be used. */
  readonly offPx?: number;
}

const SAMPLED_POSITIONS = 32;
const MOST_DISKS = 200;
/** With fewer of its disks paired, a pattern's pairs may be by chance. */
const LEAST_PAIRED = 0.6;
const LEAST_PAIRS = { each: 4, all: 8 };
/** In radii. A disk that is placed by a bright patch is off by up to one, and so a pair by two. */
const REACH = { close: 0.5, loose: 2 };
/** Of the loose pairs. Where more are close, the rest may be by chance. */
const MOST_CLOSE = 1 / 3;
/** In radians. No crystal is symmetric under these, so they show how many disks find a partner by chance. */
const CHANCE_TURNS = [1.3, 1.85, 2.35, 2.7];
/** The median length of a step whose two parts each have a standard deviation of 1. */
const MEDIAN_LENGTH = Math.sqrt(2 * Math.LN2);
/** Errors that are right within this factor stay as they are. */
const TRUE_ENOUGH = 1.3;
/** Where a usual pair's middle is so far from the direct beam, many of the disks are off by more. */
const MOST_OFF = { px: 1, radii: 0.1 };

interface Miss {
  /** How far the sum of a pair's places is from the other pairs', and the error of each of its parts. */
  readonly missPx: number;
  readonly errorPx: number;
  readonly fromBeamPx: number;
}

interface Sampled {
  /** From the direct beam to each disk. */
  readonly steps: readonly Pair[];
  readonly errorsPx: ArrayLike<number>;
}

function sampleOf(peaks: Peaks, { rows, cols }: Origins): Sampled[] {
  const count = Math.min(SAMPLED_POSITIONS, rows.length);
  return Array.from({ length: count }, (_, i) => {
    const position = Math.floor(((i + 0.5) * rows.length) / count);
    const steps = placesAt(peaks, position).map(([row, col]): Pair => [row - rows[position], col - cols[position]]);
    return { steps, errorsPx: peaks.errorsPx.subarray(peaks.offsets[position]) };
  }).filter(({ steps }) => steps.length >= 2 * LEAST_PAIRS.each && steps.length <= MOST_DISKS);
}

/** For each disk, the one nearest to where a turn about the beam takes it, and within reach; or -1. */
function partnersOf(steps: readonly Pair[], reachPx: number, turn = Math.PI): number[] {
  const [cos, sin] = [Math.cos(turn), Math.sin(turn)];
  return steps.map(([down, across]) => {
    const [row, col] = [down * cos - across * sin, down * sin + across * cos];
    let nearest = -1;
    let least = reachPx ** 2;
    for (let other = 0; other < steps.length; other++) {
      const square = (steps[other][0] - row) ** 2 + (steps[other][1] - col) ** 2;
      if (square < least) [nearest, least] = [other, square];
    }
    return nearest;
  });
}

/** The share of the disks that have an opposite within reach, among those to which chance gives none. */
function pairedShare(sample: readonly Sampled[], reachPx: number): number {
  const unpaired = (turn: number): number =>
    sum(sample.map(({ steps }) => partnersOf(steps, reachPx, turn).filter((other) => other < 0).length));
  // Among crowded disks chance leaves so few that they say nothing.
  const byChance = mean(CHANCE_TURNS.map(unpaired));
  return (byChance - unpaired(Math.PI)) / Math.max(byChance, LEAST_PAIRS.all * sample.length);
}

/**
 * Whether the disks pair, but only loosely. Those of a tilted crystal or of many grains have few opposites at any reach,
 * and the ones that they have are close.
 */
function areLoose(sample: readonly Sampled[], radiusPx: number): boolean {
  const loose = pairedShare(sample, REACH.loose * radiusPx);
  return loose >= LEAST_PAIRED && pairedShare(sample, REACH.close * radiusPx) < MOST_CLOSE * loose;
}

function missesIn({ steps, errorsPx }: Sampled, reachPx: number): Miss[] {
  const partners = partnersOf(steps, reachPx);
  const pairs = partners.flatMap((other, one) => {
    if (other <= one || partners[other] !== one) return [];
    const sum: Pair = [steps[one][0] + steps[other][0], steps[one][1] + steps[other][1]];
    return [{ sum, errorPx: Math.hypot(errorsPx[one], errorsPx[other]) }];
  });
  if (pairs.length < LEAST_PAIRS.each || 2 * pairs.length + 1 < LEAST_PAIRED * steps.length) return [];
  const usual: Pair = [median(pairs.map(({ sum }) => sum[0])), median(pairs.map(({ sum }) => sum[1]))];
  // That point is taken from the same pairs, and so lies a little too near them.
  const unbiased = Math.sqrt(pairs.length / (pairs.length - 1.5));
  return pairs.map(({ sum, errorPx }) => ({
    missPx: unbiased * distance(sum, usual),
    errorPx,
    fromBeamPx: Math.hypot(...sum) / 2,
  }));
}

export function misplacementOf(peaks: Peaks, origins: Origins, radiusPx: number): Misplacement {
  const sample = sampleOf(peaks, origins);
  const within = (reachPx: number): Miss[][] => sample.map((pattern) => missesIn(pattern, reachPx));
  const usual = within(radiusPx);
  // The patterns that still pair would be the best placed, and cannot speak for the rest.
  const isLoose = usual.some(({ length }) => length === 0) && areLoose(sample, radiusPx);
  const misses = (isLoose ? within(REACH.loose * radiusPx) : usual).flat();
  if (misses.length < LEAST_PAIRS.all) return {};
  misses.sort((a, b) => a.errorPx - b.errorPx);
  const half = Math.max(LEAST_PAIRS.all, misses.length / 2);
  const [sure, faint] = [misses.slice(0, half), misses.slice(-half)].map((some) => ({
    seen: (median(some.map(({ missPx }) => missPx)) / MEDIAN_LENGTH) ** 2,
    stated: median(some.map(({ errorPx }) => errorPx)) ** 2,
  }));
  if ([sure, faint].every(({ seen, stated }) => seen < TRUE_ENOUGH ** 2 * stated)) return {};
  // Shading moves a bright disk as far as a faint one. It also leaves less of a rim, which matters more to the faint.
  const growth = clamp(
    (faint.seen - sure.seen) / (faint.stated - sure.stated) || 1,
    1,
    Math.max(1, faint.seen / faint.stated),
  );
  const shadingPx = Math.sqrt(Math.max(0, sure.seen - growth * sure.stated) / 2);
  const offPx = median(misses.map(({ fromBeamPx }) => fromBeamPx));
  const isFarOff = offPx > Math.max(MOST_OFF.px, MOST_OFF.radii * radiusPx);
  return { errorFactor: Math.sqrt(growth), shadingPx, ...(isFarOff && { offPx }) };
}
