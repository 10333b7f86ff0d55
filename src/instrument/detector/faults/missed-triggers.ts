// A camera that misses a trigger or drops a frame puts every later frame one position early. For the length of a row,
// the centre of mass is then out of step with that of the row before. And its jump where the probe flew back comes one
// frame early in every later row. The scan ends in empty frames, or in some that do not belong to it.
import type { Pair } from "../../../core/geometry.ts";
import { LeastSquares } from "../../../core/linear-algebra.ts";
import { sum } from "../../../core/maths.ts";
import { deviationAboutZero, percentile } from "../../../core/robust.ts";
import type { VectorField } from "../../dpc/center-of-mass.ts";
import type { MissedTriggers } from "../model.ts";
import { mostMisses } from "./suspects.ts";

/** Log odds: the most that one jump can tell, and what makes a miss likely, and plain. Chance seldom gives 5 in a noisy scan. */
const MOST_ODDS = 3;
const SUSPECT_ODDS = 4.5;
const PLAIN_ODDS = 7;
/** Against a miss in any one row. */
const PRIOR_ODDS = 8;
const SAMPLED = 512;
/** So many frames, a prime number apart, are fitted by those this far aside in their own row and the two above. */
const [FITTED, STRIDE] = [1200, 7919];
const EARLIER = [
  [-2, -1],
  [-2, -1, 0, 1, 2],
  [-1, 0, 1],
];
/** Of each row, no more are needed. */
const MOST_COLUMNS = 64;
const JITTER_MARGIN = 2;
const OTHER_ROWS = [-4, -3, -2, 2, 3, 4];
/** In rows: the farthest of those, and the two that a gap upsets. */
const REACH = 7;
/** Of Student's distribution, which a few wild frames do not sway. */
const FREEDOM = 6;

/** A centre of mass, down and across, with NaN for a bad frame. */
type Centres = readonly Float64Array[];
/** Of foretelling a frame, with the row above it shifted by `one`, and the row above that by `two`. */
type Cost = (at: number, one: number, two: number) => number;

const isInside = (at: number, cols: number): boolean => (at + 3) % cols > 4;

/** For each row, the log odds of a jump at its end, and at each of the `most` places before that. */
function jumpsOf(centres: Centres, [rows, cols]: Pair, most: number): Float64Array[] {
  const squaredStep = (from: number, to: number): number =>
    centres.reduce((sum, centre) => sum + (centre[to] - centre[from]) ** 2, 0);
  const sampled = Array.from({ length: SAMPLED }, (_, at) => Math.floor((at * (rows * cols - 1)) / SAMPLED));
  // The means of exponential distributions, for neighbours and for frames that have nothing to do with each other.
  const [near, far] = [
    sampled.map((at) => squaredStep(at, at + 1)),
    sampled.map((at, which) => squaredStep(at, sampled[(which * 197) % SAMPLED])),
  ].map((steps) => percentile(steps, 0.5) / Math.LN2);
  const oddsOfJump = (to: number): number =>
    (far > near && Math.min(MOST_ODDS, squaredStep(to - 1, to) * (1 / near - 1 / far) - Math.log(far / near))) || 0;
  return Array.from({ length: rows }, (_, row) =>
    new Float64Array(most + 1).map((_, early) => oddsOfJump((row + 1) * cols - early)),
  );
}

/** Before each row, and for each count of frames lost so far, the log odds of the likeliest history (Viterbi's method). */
function historiesOf(jumps: readonly Float64Array[], start: Float64Array): Float64Array[] {
  const histories = [start];
  for (const [row, own] of jumps.entries()) {
    let fewer = Number.NEGATIVE_INFINITY;
    histories.push(
      histories[row].map((odds, lost) => {
        fewer = Math.max(fewer, odds - PRIOR_ODDS);
        return own[lost] + Math.max(odds, fewer);
      }),
    );
  }
  return histories;
}

/** For each number of frames from 1 on, and each row, the log odds by the jumps that so many were lost just there. */
function oddsByJumps(jumps: readonly Float64Array[]): number[][] {
  const none = jumps[0].map(() => 0);
  const before = historiesOf(
    jumps,
    none.map((_, lost) => (lost ? -PRIOR_ODDS : 0)),
  );
  const after = historiesOf(jumps.map((own) => own.toReversed()).reverse(), none).reverse();
  const [without, ...gaps] = Array.from(none, (_, gap) =>
    jumps.map((own, row) => {
      let best = Number.NEGATIVE_INFINITY;
      for (let lost = gap; lost < own.length; lost++)
        best = Math.max(best, before[row][lost - gap] + own[lost] + after[row + 1][own.length - 1 - lost]);
      return best;
    }),
  );
  return gaps.map((odds) => odds.map((own, row) => own - without[row]));
}

/** What foretells a centre from those before it. It is fitted to this scan, so slanted fringes and a drift are part of it. */
function costOfErrors(centres: Centres, centre: Float64Array, cols: number): Cost {
  const [down, across] = centres;
  const offsets = EARLIER.flatMap((own, up) => own.map((aside) => aside - up * cols));
  const fit = new LeastSquares(2 * offsets.length);
  const sampled = Array.from({ length: Math.min(centre.length, FITTED) }, (_, at) => (at * STRIDE) % centre.length);
  const terms: number[] = [];
  for (const at of sampled) {
    for (let i = 0; i < offsets.length; i++) {
      terms[2 * i] = down[at + offsets[i]];
      terms[2 * i + 1] = across[at + offsets[i]];
    }
    if (isInside(at, cols) && Number.isFinite(centre[at] + sum(terms))) fit.add(terms, centre[at]);
  }
  const rule = fit.solve() ?? [];
  const [own, next] = [EARLIER[0].length, EARLIER[0].length + EARLIER[1].length];
  const errorAt: Cost = (at, one, two) => {
    let error = centre[at];
    for (let i = 0; i < offsets.length; i++) {
      const from = at + offsets[i] + (i < own ? 0 : i < next ? one : two);
      error -= rule[2 * i] * down[from] + rule[2 * i + 1] * across[from];
    }
    return error;
  };
  const scale = FREEDOM * deviationAboutZero(sampled.map((at) => errorAt(at, 0, 0))) ** 2;
  return (at, one, two) => ((FREEDOM + 1) / 2) * Math.log1p(errorAt(at, one, two) ** 2 / scale);
}

/** For a gap at each position, the log odds by how well each frame is then foretold. */
function oddsByShear(
  costs: readonly Cost[],
  [rows, cols]: Pair,
  gap: number,
  isWanted: (row: number) => boolean,
): Float64Array {
  const length = rows * cols;
  const stride = Math.ceil(cols / MOST_COLUMNS);
  // Running sums of the gain if the gap lies just above a frame, and if it lies a row higher.
  const [near, far] = [new Float64Array(length + 1), new Float64Array(length + 1)];
  for (let row = 2; row < rows; row++) {
    for (let at = isWanted(row) ? row * cols : length; at < (row + 1) * cols; at += stride) {
      for (const costAt of isInside(at, cols) && isInside(at + gap, cols) ? costs : []) {
        const usual = costAt(at, 0, 0);
        near[at + 1] += usual - costAt(at, gap, gap) || 0;
        far[at + 1] += usual - costAt(at, 0, gap) || 0;
      }
    }
  }
  for (const own of [near, far]) for (let at = 0; at < length; at++) own[at + 1] += own[at];
  const over = (own: Float64Array, first: number): number =>
    own[Math.min(length, first + cols - gap)] - own[Math.min(length, first)];
  return new Float64Array(length).map((_, at) => over(near, at) + over(far, at + cols - gap));
}

type Miss = Record<"position" | "gap" | "odds" | "shear", number>;

/** `lacking` is how many more frames are known to be lost, if any are. `shear` is the part of the odds that the rows give. */
function likeliestMiss(centres: Centres, shape: Pair, lacking: number, isFirst: boolean): Miss | undefined {
  const [rows, cols] = shape;
  // A camera that lost one frame is likely to lose more.
  const leastShear = isFirst ? SUSPECT_ODDS : SUSPECT_ODDS / 2;
  const ofGaps = oddsByJumps(jumpsOf(centres, shape, Math.min(lacking || cols, mostMisses(cols))));
  const peaks = ofGaps.map((odds) => Math.max(...odds));
  const likeliest = Math.max(...peaks);
  const costs = centres.map((centre) => costOfErrors(centres, centre, cols));
  let best = { position: 0, gap: 0, odds: SUSPECT_ODDS, shear: 0 };
  for (const gap of new Set([1, likeliest > SUSPECT_ODDS ? 1 + peaks.indexOf(likeliest) : 1])) {
    const ofRows = ofGaps[gap - 1];
    const isOpen = ofRows.map((odds, row) => lacking > 0 || (odds > -SUSPECT_ODDS && row > 0 && row < rows - 1));
    const isNear = (row: number): boolean => isOpen.slice(Math.max(0, row - REACH), row + REACH).includes(true);
    const shears = oddsByShear(costs, shape, gap, isNear);
    for (let position = 1; position < shears.length; position++) {
      const row = Math.floor(position / cols);
      if (!isOpen[row] || shears[position] + ofRows[row] <= best.odds) continue;
      // In a part of the specimen that the rule does not fit, other rows seem out of step too.
      const others = OTHER_ROWS.map((apart) => shears[position + apart * cols] || 0).sort((a, b) => b - a);
      const shear = shears[position] - Math.max(0, others[1]);
      // A slanted edge moves a jump too. A lattice that repeats with the rows hides the jumps.
      const isShown = lacking > 0 || shear > (ofRows[row] > 0 ? leastShear : 3 * leastShear);
      if (isShown && shear + ofRows[row] > best.odds) best = { position, gap, odds: shear + ofRows[row], shear };
    }
  }
  if (best.gap === 0) return undefined;
  if (lacking || !isFirst) return best;
  // Rows that jitter are as often out of step the other way.
  const contrary = oddsByShear(costs, shape, -1, () => true).reduce((a, b) => Math.max(a, b));
  return best.odds > PLAIN_ODDS + JITTER_MARGIN * contrary ? best : undefined;
}

/** Undefined if the scan is whole or was only stopped early, or if its frames cannot tell. */
export function missedTriggers(
  { row, col }: VectorField,
  shape: Pair,
  bad: ReadonlyMap<number, unknown>,
): MissedTriggers | undefined {
  const most = mostMisses(shape[1]);
  let lacking = 0;
  while (bad.get(row.length - 1 - lacking) === "empty") lacking++;
  // More empty frames at the end are a scan that was stopped.
  if (lacking > most) return undefined;
  const centres = [row, col].map((centre) => centre.slice());
  for (const centre of centres) for (const at of bad.keys()) centre[at] = Number.NaN;
  let positions: number[] = [];
  let isPlain = true;
  while (positions.length < (lacking || most)) {
    const miss = likeliestMiss(centres, shape, lacking && lacking - positions.length, positions.length === 0);
    if (!miss) break;
    const { position, gap, odds, shear } = miss;
    // Empty frames tell how many were lost, which is a check of its own.
    isPlain &&= odds > PLAIN_ODDS && shear > (lacking && gap === 1 ? SUSPECT_ODDS / 2 : PLAIN_ODDS * Math.sqrt(gap));
    for (const centre of centres)
      centre.copyWithin(position + gap, position).fill(Number.NaN, position, position + gap);
    const lost = Array.from({ length: gap }, (_, at) => position + at);
    positions = [...positions.map((own) => (own < position ? own : own + gap)), ...lost];
  }
  if (positions.length === 0) return undefined;
  isPlain &&= positions.length >= lacking;
  return { positions: positions.sort((a, b) => a - b), isPlain, isEndEmpty: lacking > 0 };
}
