// The frames whose sums are unlike their neighbours'. A fault that does not show here does no harm either.

import type { Pair } from "../../../core/geometry.ts";
import { twinned } from "../../../core/loops.ts";
import { clamp } from "../../../core/maths.ts";
import { spreadOf } from "../../../core/robust.ts";
import type { Moments } from "../model.ts";

export interface Suspect {
  readonly position: number;
  /** In standard deviations of the usual difference. */
  readonly oddness: number;
}

/** Normal noise goes so far once in two million frames. */
const LEAST_ODDNESS = 5;
/** So many positions show the usual difference. */
const SAMPLED = 300;
/** Chance does not give so many. */
const LEAST_COPIES = 3;
const MOST_MISSES = 32;
/** A fifth of the scan's rows are glanced at, within these limits. */
const [LEAST_ROWS, MOST_ROWS] = [10, 24];
/** In standard errors. */
const LEAST_JUMP = 3;

/**
 * At each place, the value less the median of its four neighbours; at an edge, the neighbour opposite counts twice.
 * With `isShare`, a value is the sum as a share of the total.
 */
const listDepartures = twinned(
  "listDepartures",
  (
    out: Float64Array,
    places: Int32Array,
    sums: Float64Array,
    totals: Float64Array,
    isShare: number,
    cols: number,
  ): void => {
    const image = (at: number): number => (!isShare ? sums[at] : totals[at] > 0 ? sums[at] / totals[at] : 0);
    for (let i = 0; i < places.length; i++) {
      const at = places[i];
      const col = at % cols;
      const up = sums.length === cols ? 0 : at < cols ? cols : -cols;
      const down = at >= sums.length - cols ? up : cols;
      const left = cols === 1 ? up : col === 0 ? 1 : -1;
      const right = cols === 1 ? down : col === cols - 1 ? -1 : 1;
      const a = image(at + left);
      const b = image(at + right);
      const c = image(at + (up || left));
      const d = image(at + (down || right));
      out[i] = image(at) - (a + b + c + d - Math.min(a, b, c, d) - Math.max(a, b, c, d)) / 2;
    }
  },
);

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
export function findSuspects(totals: Float64Array, sums: readonly Float64Array[], [, cols]: Pair): Suspect[] {
  if (totals.length < 8) return [];
  const departuresAt = (places: Int32Array): Float64Array[] =>
    [totals, ...sums].map((image, which) => {
      const departures = new Float64Array(places.length);
      listDepartures(departures, places, image, totals, Number(which > 0), cols);
      return departures;
    });
  const stride = Math.floor(totals.length / SAMPLED) | 1;
  const sampled = new Int32Array(Math.floor(totals.length / stride)).map((_, at) => at * stride);
  const usual = departuresAt(sampled).map((each) => spreadOf(each).deviation || Number.POSITIVE_INFINITY);
  const limits = usual.map((deviation) => (LEAST_ODDNESS * deviation) ** 2);
  const queue = new Int32Array(totals.length);
  const count = listJumps(queue, totals, sums[0], sums[1], sums[2], limits[0], limits[1], limits[2], limits[3]);

  const isQueued = new Uint8Array(totals.length);
  let end = 0;
  const enqueue = (at: number): void => {
    if (isQueued[at] !== 0) return;
    isQueued[at] = 1;
    queue[end++] = at;
  };
  for (const at of queue.slice(0, count)) {
    enqueue(at - 1);
    enqueue(at);
  }
  const suspects: Suspect[] = [];
  for (let first = 0; first < end; ) {
    const places = queue.subarray(first, end);
    first = end;
    const [a, b, c, d] = departuresAt(places);
    for (let i = 0; i < places.length; i++) {
      const oddness = Math.max(
        Math.abs(a[i]) / usual[0],
        Math.abs(b[i]) / usual[1],
        Math.abs(c[i]) / usual[2],
        Math.abs(d[i]) / usual[3],
      );
      if (!(oddness > LEAST_ODDNESS)) continue;
      suspects.push({ position: places[i], oddness });
      // Only the ends of a run of bad frames jump.
      enqueue(places[i] - 1);
      enqueue(places[i] + 1);
    }
  }
  return suspects.sort((a, b) => b.oddness - a.oddness || a.position - b.position);
}

/** Of a sample of the frames, the share whose sums are just those of the frame before, and are over `least`. */
export function repeatedShareOf({ total, row, col }: Moments, least: number): number | undefined {
  const stride = Math.floor(total.length / SAMPLED) | 1;
  let copies = 0;
  for (let at = 1; at < total.length; at += stride)
    if (total[at] === total[at - 1] && row[at] === row[at - 1] && col[at] === col[at - 1] && total[at] > least)
      copies++;
  return copies >= LEAST_COPIES ? (copies * stride) / total.length : undefined;
}

/** How many lost frames are looked for. */
export const mostMisses = (cols: number): number => Math.min(MOST_MISSES, cols >> 1);

/** Whether the centre of mass jumps most before a row's end in the last rows, and not in the first, as when frames are lost. */
export function jumpsEarly({ total, row, col }: Moments, [rows, cols]: Pair): boolean {
  const meanStep = (early: number, firstRow: number, count: number): number => {
    let squares = 0;
    for (let to = (firstRow + 1) * cols - early, left = count; left-- > 0; to += cols) {
      const down = row[to] / total[to] - row[to - 1] / total[to - 1];
      const across = col[to] / total[to] - col[to - 1] / total[to - 1];
      if (total[to] > 0 && total[to - 1] > 0) squares += down * down + across * across;
    }
    return squares / count;
  };
  const glanced = clamp(Math.round(rows / 5), LEAST_ROWS, MOST_ROWS);
  const steps = new Float64Array(1 + mostMisses(cols)).map((_, early) => meanStep(early, rows - 1 - glanced, glanced));
  const greatest = Math.max(...steps);
  const early = steps.indexOf(greatest);
  const usual = Math.max(steps.sort()[steps.length >> 1], meanStep(early, 0, glanced >> 1));
  return early > 0 && greatest > (1 + LEAST_JUMP / Math.sqrt(glanced)) * usual;
}
