// A phosphor screen goes on showing a crystal's spots for tens of positions after the probe has left it. Such a spot
// drops at once and then lingers, which no specimen does always in the direction of the scan and never against it.
import type { Pair } from "../../core/geometry.ts";
import { gridOf } from "../disks/origins.ts";
import type { Peaks } from "../disks/peaks.ts";

/** A spot is still lit above the first share of its greatest intensity, and may be an afterglow below the second. */
const LIT = 0.7;
const LINGERING = 0.35;
/** A faint spot may be missed at so many positions in a row. */
const LONGEST_GAP = 4;
/** A tail is at least so many positions long, and so many times as long as the drop before it. */
const TAIL = { positions: 4, drops: 3 };
/** The screen glows if so many spots have a tail, and so many times as many as have one before them. */
const GLOWING = { tails: 20, ratio: 5 };
const SURVEYED_ROWS = 32;

/** The disks at one place on the detector, along a row of the scan. */
function tracksOf({ values, offsets }: Peaks, row: number, cols: number, reachPx: number): number[][] {
  const tracks: number[][] = [];
  let open: { peaks: number[]; row: number; col: number; seenAt: number }[] = [];
  for (let position = row * cols; position < (row + 1) * cols; position++) {
    open = open.filter(({ seenAt }) => position - seenAt <= LONGEST_GAP + 1);
    for (let peak = offsets[position]; peak < offsets[position + 1]; peak++) {
      const [down, across] = [values[3 * peak], values[3 * peak + 1]];
      let track = open.find(
        (each) => each.seenAt < position && (each.row - down) ** 2 + (each.col - across) ** 2 < reachPx ** 2,
      );
      if (!track) {
        track = { peaks: [], row: down, col: across, seenAt: position };
        open.push(track);
        tracks.push(track.peaks);
      }
      track.peaks.push(peak);
      track.seenAt = position;
    }
  }
  return tracks;
}

function hasTail(intensities: readonly number[]): boolean {
  const greatest = Math.max(...intensities);
  const lit = intensities.findLastIndex((intensity) => intensity >= LIT * greatest);
  const dropped = intensities.findLastIndex((intensity) => intensity >= LINGERING * greatest);
  return intensities.length - 1 - dropped >= Math.max(TAIL.positions, TAIL.drops * (dropped - lit + 1));
}

export function showsAfterglow(peaks: Peaks, [rows, cols]: Pair, reachPx: number): boolean {
  const tracks = gridOf([rows, 1], SURVEYED_ROWS)
    .flatMap(([row]) => tracksOf(peaks, row, cols, reachPx))
    .map((track) => track.map((peak) => peaks.values[3 * peak + 2]));
  const after = tracks.filter(hasTail).length;
  return after >= GLOWING.tails && after > GLOWING.ratio * tracks.filter((track) => hasTail(track.toReversed())).length;
}

/** 1 for each disk that may be only the glow of an earlier one. */
export function afterglowsAmong(peaks: Peaks, [rows, cols]: Pair, reachPx: number): Uint8Array {
  const isGlow = new Uint8Array(peaks.errorsPx.length);
  for (let row = 0; row < rows; row++)
    for (const track of tracksOf(peaks, row, cols, reachPx)) {
      let greatest = 0;
      for (const peak of track) {
        greatest = Math.max(greatest, peaks.values[3 * peak + 2]);
        isGlow[peak] = Number(peaks.values[3 * peak + 2] < LINGERING * greatest);
      }
    }
  return isGlow;
}
