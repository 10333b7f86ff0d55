// The frames whose sums are unlike their neighbours'. A fault that does not show here does no harm either.

import type { Pair } from "../../../core/geometry.ts";
import { twinned } from "../../../core/loops.ts";
import { spreadOf } from "../../../core/robust.ts";

export interface Suspect {
  readonly position: number;
  /** In standard deviations of the usual difference. */
  readonly oddness: number;
}

/** Normal noise goes so far once in two million frames. */
const LEAST_ODDNESS = 5;
/** So many positions show the usual difference. */
const SAMPLED = 300;

type Image = (position: number) => number;

/** A value less the median of its four neighbours. At an edge, the neighbour opposite counts twice. */
function departureAt(image: Image, at: number, rows: number, cols: number): number {
  const col = at % cols;
  const up = rows === 1 ? 0 : at < cols ? cols : -cols;
  const down = at >= (rows - 1) * cols ? up : cols;
  const left = cols === 1 ? up : col === 0 ? 1 : -1;
  const right = cols === 1 ? down : col === cols - 1 ? -1 : 1;
  const a = image(at + left);
  const b = image(at + right);
  const c = image(at + (up || left));
  const d = image(at + (down || right));
  return image(at) - (a + b + c + d - Math.min(a, b, c, d) - Math.max(a, b, c, d)) / 2;
}

/** The positions at which the total, or one of three shares of it, jumps from the last. The limits are squared. */
const listJumps = twinned(
  "listJumps",
  (
    jumps: Int32Array,
    totals: Float64Array,
    a: Float64Array,
    b: Float64Array,
    c: Float64Array,
    most: number,
    mostA: number,
    mostB: number,
    mostC: number,
  ): number => {
    let count = 0;
    for (let at = 1; at < totals.length; at++) {
      const own = totals[at];
      const last = totals[at - 1];
      const product = own * last;
      const d = own - last;
      const dA = (a[at] * last - a[at - 1] * own) / product;
      const dB = (b[at] * last - b[at - 1] * own) / product;
      const dC = (c[at] * last - c[at - 1] * own) / product;
      if (d * d > most || dA * dA > mostA || dB * dB > mostB || dC * dC > mostC) jumps[count++] = at;
    }
    return count;
  },
);

/** By the frames' totals, and by three other sums as shares of those. The oddest come first. */
export function findSuspects(totals: Float64Array, sums: readonly Float64Array[], [rows, cols]: Pair): Suspect[] {
  if (totals.length < 8) return [];
  const images: Image[] = [
    (at) => totals[at],
    ...sums.map(
      (own): Image =>
        (at) =>
          totals[at] > 0 ? own[at] / totals[at] : 0,
    ),
  ];
  const stride = Math.floor(totals.length / SAMPLED) | 1;
  const sampled = new Float64Array(Math.floor(totals.length / stride));
  const deviations = images.map((image) => {
    for (let at = 0; at < sampled.length; at++) sampled[at] = departureAt(image, at * stride, rows, cols);
    return spreadOf(sampled).deviation || Number.POSITIVE_INFINITY;
  });
  const limits = deviations.map((deviation) => (LEAST_ODDNESS * deviation) ** 2);
  const oddness = new Map<number, number>();
  const jumps = new Int32Array(totals.length);
  const count = listJumps(jumps, totals, sums[0], sums[1], sums[2], limits[0], limits[1], limits[2], limits[3]);
  const waiting = [...jumps.subarray(0, count)].flatMap((at) => [at - 1, at]);
  for (let at = waiting.pop(); at !== undefined; at = waiting.pop()) {
    if (oddness.has(at) || at < 0 || at >= totals.length) continue;
    let own = 0;
    for (let image = 0; image < images.length; image++)
      own = Math.max(own, Math.abs(departureAt(images[image], at, rows, cols)) / deviations[image]);
    oddness.set(at, own);
    // Only the ends of a run of bad frames jump.
    if (own > LEAST_ODDNESS) waiting.push(at - 1, at + 1);
  }
  return Array.from(oddness, ([position, own]) => ({ position, oddness: own }))
    .filter((suspect) => suspect.oddness > LEAST_ODDNESS)
    .sort((a, b) => b.oddness - a.oddness || a.position - b.position);
}
