// A camera that misses a trigger puts every later frame one position early, and leaves the scan's end empty. For the
// length of a row, the centre of mass is then out of step with that of the row before. And its jump where the probe flew
// back comes one frame early in every later row.
import type { Pair } from "../../../core/geometry.ts";
import { percentile } from "../../../core/robust.ts";
import type { MissedTriggers, Moments } from "../model.ts";

/** Log odds: the most that one jump can tell, and what makes a miss likely, and plain. Chance seldom gives 5 in a noisy scan. */
const MOST_ODDS = 3;
const SUSPECT_ODDS = 4.5;
const PLAIN_ODDS = 7;
const SAMPLED = 512;
/** More empty frames at the end are a scan that was stopped. */
const MOST_MISSES = 32;

/** A centre of mass, down and across, with NaN for a bad frame. */
type Centres = readonly Float64Array[];

/** For a miss in each row, the log odds that the jumps from there on give it. */
function oddsByJumps(centres: Centres, [rows, cols]: Pair): Float64Array {
  const squaredStep = (from: number, to: number): number =>
    centres.reduce((sum, centre) => sum + (centre[to] - centre[from]) ** 2, 0);
  const sampled = Array.from({ length: SAMPLED }, (_, at) => Math.floor((at * (rows * cols - 1)) / SAMPLED));
  // The means of exponential distributions, for neighbours and for frames that have nothing to do with each other.
  const [near, far] = [
    sampled.map((at) => squaredStep(at, at + 1)),
    sampled.map((at, which) => squaredStep(at, sampled[(which * 197) % SAMPLED])),
  ].map((steps) => percentile(steps, 0.5) / Math.LN2);
  const oddsOfJump = (to: number): number =>
    Math.min(MOST_ODDS, squaredStep(to - 1, to) * (1 / near - 1 / far) - Math.log(far / near)) || 0;
  const odds = new Float64Array(rows);
  for (let row = rows - 2; row >= 0 && far > near; row--)
    odds[row] = odds[row + 1] + oddsOfJump((row + 1) * cols - 1) - oddsOfJump((row + 1) * cols);
  return odds;
}

function likeliestMiss(centres: Centres, shape: Pair): { position: number; odds: number } {
  const [, cols] = shape;
  const ofRow = oddsByJumps(centres, shape);
  const { length } = centres[0];
  // Running sums of what a gap would add to the columns' smoothness, and of its square: for the frames before it, and for those after.
  const [before, after] = [
    [cols, cols - 1],
    [cols - 1, cols],
  ].map(([up, down]) => {
    const [gains, squares] = [new Float64Array(length + 1), new Float64Array(length + 1)];
    for (let at = 0; at < length; at++) {
      let gain = 0;
      for (const own of centres)
        gain +=
          (own[at - cols] - 2 * own[at] + own[at + cols]) ** 2 - (own[at - up] - 2 * own[at] + own[at + down]) ** 2;
      gains[at + 1] = gains[at] + (gain || 0);
      squares[at + 1] = squares[at] + (gain * gain || 0);
    }
    return { gains, squares };
  });
  let best = { position: 0, odds: 0 };
  for (let position = 1; position < length; position++) {
    const [first, end] = [Math.max(0, position - cols + 1), Math.min(length, position + cols - 1)];
    const around = (of: "gains" | "squares"): number =>
      before[of][position] - before[of][first] + after[of][end] - after[of][position];
    const gain = around("gains");
    const odds = ((gain * Math.abs(gain)) / around("squares") / 2 || 0) + ofRow[Math.floor(position / cols)];
    if (odds > best.odds) best = { position, odds };
  }
  return best;
}

/** Undefined if the scan was only stopped early, or its frames cannot tell. */
export function missedTriggers(
  { total, row, col }: Moments,
  shape: Pair,
  bad: ReadonlyMap<number, unknown>,
): MissedTriggers | undefined {
  let lacking = 0;
  while (bad.get(total.length - 1 - lacking) === "empty") lacking++;
  if (lacking > MOST_MISSES) return undefined;
  const centres = [row, col].map((moment) => moment.map((own, at) => (bad.has(at) ? Number.NaN : own / total[at])));
  let positions: number[] = [];
  let isPlain = true;
  while (positions.length < lacking) {
    const { position, odds } = likeliestMiss(centres, shape);
    if (!(odds > SUSPECT_ODDS)) break;
    isPlain &&= odds > PLAIN_ODDS;
    for (const centre of centres) centre.copyWithin(position + 1, position)[position] = Number.NaN;
    positions = [...positions.map((own) => own + Number(own >= position)), position];
  }
  return positions.length > 0
    ? { positions: positions.sort((a, b) => a - b), isPlain: isPlain && positions.length === lacking }
    : undefined;
}
