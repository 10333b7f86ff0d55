// A camera that misses a trigger puts every later frame one position early, and leaves the scan's end empty. The centre
// of mass jumps where the probe flew back, so that jump then lies inside the rows.
import type { Pair } from "../../core/geometry.ts";
import { percentile } from "../../core/robust.ts";
import type { Moments } from "./model.ts";

/** Log odds: the most that one step can tell, what each miss costs, and what the misses must earn in all. */
const MOST_ODDS = 3;
const MISS_ODDS = 3;
const LEAST_ODDS = 9;
const SAMPLED = 512;

/** The row by whose end each trigger was missed. None if the scan was only stopped early, or its frames cannot tell. */
export function missedTriggers({ total, row, col }: Moments, [rows, cols]: Pair, empty: ReadonlySet<number>): number[] {
  let lacking = 0;
  while (empty.has(total.length - 1 - lacking)) lacking++;
  if (lacking === 0 || lacking > cols / 2) return [];
  const squaredStep = (from: number, to: number): number =>
    empty.has(from) || empty.has(to)
      ? Number.NaN
      : (row[to] / total[to] - row[from] / total[from]) ** 2 + (col[to] / total[to] - col[from] / total[from]) ** 2;
  const sampled = Array.from({ length: SAMPLED }, (_, at) => Math.floor((at * (total.length - 1)) / SAMPLED));
  // The means of exponential distributions, for neighbours and for frames that have nothing to do with each other.
  const [near, far] = [(at: number) => at + 1, (_: number, which: number) => sampled[(which * 197) % SAMPLED]].map(
    (other) =>
      percentile(
        sampled.map((at, which) => squaredStep(at, other(at, which))),
        0.5,
      ) / Math.LN2,
  );
  if (!(far > near)) return [];
  const oddsOfJump = (to: number): number =>
    Math.min(MOST_ODDS, squaredStep(to - 1, to) * (1 / near - 1 / far) - Math.log(far / near)) || 0;

  // For each number of misses so far, the likeliest way to it.
  let paths = Array.from({ length: lacking + 1 }, (_, misses) => ({ odds: misses && -Infinity, rows: [] as number[] }));
  for (let own = 0; own < rows - 1; own++) {
    for (let misses = 1; misses <= lacking; misses++) {
      const { odds, rows: earlier } = paths[misses - 1];
      if (odds - MISS_ODDS > paths[misses].odds) paths[misses] = { odds: odds - MISS_ODDS, rows: [...earlier, own] };
    }
    paths = paths.map((path, misses) => ({ ...path, odds: path.odds + oddsOfJump((own + 1) * cols - misses) }));
  }
  const best = paths.reduce((a, b) => (b.odds > a.odds ? b : a));
  return best.odds > paths[0].odds + LEAST_ODDS ? best.rows : [];
}
