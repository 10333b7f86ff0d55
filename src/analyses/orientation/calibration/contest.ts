// Which of the calibrations that fit is taken, whether another disputes it, and whether it could be chance.
import { mean, sum } from "../../../core/maths.ts";
import type { Optics } from "../spots.ts";

/** A calibration, and how it fits the sample. */
export interface Trial {
  readonly optics: Optics;
  /** The score of the sample, and the share of a clean pattern that is explained. */
  readonly score: number;
  readonly explained: number;
  readonly clean: readonly number[];
  /** For each pattern of the sample, 0 unless it fits well, and less than 1 if others are of its grain. */
  readonly votes: readonly number[];
  /** Each pattern's score, or 0 if random spots could fit as well. A pattern of two grains has one too. */
  readonly leads: readonly number[];
  readonly weights: readonly number[];
  /** The mean size of the primitive cells that were matched. */
  readonly cellAngstrom: number;
  /** The standard error of the pixel size and of the stretch, as a share. */
  readonly error: number;
  /** The stretch that the crystals ask for, beyond a round camera or what was given or measured of the disks. */
  readonly addedStretch: number;
}

/** Pixel sizes closer than this share are the same. */
const SAME_SIZE = 0.02;
/** How far off a nominal pixel size usually is. */
const NOMINAL_ERROR = 0.03;
/** A size that fits the same patterns is a rival with this share of the merit, and one that fits others with this share of the support. */
const RIVAL = { merit: 0.85, support: 2 / 3 };
/** To overrule the nominal size takes so many times its merit. */
const OVERRULING = 2;
/**
 * With a free size, and still more with a free stretch, a grain or two of any specimen fit any crystal. So these shares
 * of the sample must fit a size that was not given, and a stretch or an error of size that few cameras have.
 */
const BEYOND_CHANCE = { freeSize: 1 / 3, rare: 1 / 2 };
const RARE = { stretch: 0.03, sizeError: 0.1 };

/** A larger pixel or cell makes a denser net of reflections, in which more of any pattern is caught by chance. */
const meritOf = ({ score, optics, cellAngstrom }: Trial): number => score / (optics.pixel * cellAngstrom);

export const byMerit = (a: Trial, b: Trial): number => meritOf(b) - meritOf(a);

const areApart = (a: Trial, b: Trial): boolean => Math.abs(a.optics.pixel / b.optics.pixel - 1) > SAME_SIZE;

export function isByChance({ votes, addedStretch, optics }: Trial, nominal?: number): boolean {
  const isRare = addedStretch > RARE.stretch || (nominal && Math.abs(optics.pixel / nominal - 1) > RARE.sizeError);
  return mean(votes.map(Math.sign)) < (isRare ? BEYOND_CHANCE.rare : nominal ? 0 : BEYOND_CHANCE.freeSize);
}

/** Two phases of one structure each fit patterns of their own, at a pixel size of their own. */
function fitsOthers(trial: Trial, than: Trial): boolean {
  const beyond = sum(trial.votes.filter((_, i) => than.votes[i] === 0));
  return areApart(trial, than) && beyond > Math.max(sum(trial.votes), sum(than.votes)) / 2;
}

/** The heavier of two such phases scores more, having more spots. So they are compared by area, and by the nominal size. */
function supportRatio(a: Trial, b: Trial, nominal: number | undefined): number {
  const support = ({ leads, weights, optics }: Trial, other: Trial): number =>
    sum(weights.filter((_, i) => leads[i] > other.leads[i])) *
    (nominal ? Math.exp(-(((optics.pixel / nominal - 1) / NOMINAL_ERROR) ** 2) / 2) : 1);
  return support(a, b) / support(b, a);
}

/** Among the trials close to the nominal size and those of a wide search, each with the best first. */
export function contest(
  close: readonly Trial[],
  wide: readonly Trial[],
  nominal: number | undefined,
): { taken: Trial; rival?: Trial } {
  // If the best is chance, so may be all that fit worse.
  const challenger = wide[0] && !isByChance(wide[0]) ? wide[0] : undefined;
  const isAnchored = close.length > 0 && !(challenger && meritOf(challenger) > OVERRULING * meritOf(close[0]));
  const [best, ...others] = isAnchored ? close : wide;
  const anchor = isAnchored ? nominal : undefined;
  const taken = others
    .filter((other) => fitsOthers(other, best))
    .reduce((a, b) => (supportRatio(b, a, anchor) > 1 ? b : a), best);
  const disputes = (other: Trial): boolean =>
    fitsOthers(other, taken) || fitsOthers(taken, other)
      ? supportRatio(other, taken, anchor) > RIVAL.support
      : areApart(other, taken) && meritOf(other) > RIVAL.merit * meritOf(taken);
  const outdoes = challenger && areApart(challenger, taken) && meritOf(challenger) > meritOf(taken);
  const rival = [best, ...others].find(disputes) ?? (isAnchored && outdoes ? challenger : undefined);
  return { taken, rival };
}
