// A counter that overflows may start again from 0 instead of stopping. Its values then reach its full scale with no
// pile there, and a pixel that is nearly full in one frame is nearly empty in the next.
import type { FrameSample } from "../frame-sample.ts";
import { countBetween } from "./levels.ts";

/** Of the full scale: what counts as nearly full, or as nearly empty. */
const END_SHARE = 1 / 8;
/** Fewer falls from full to empty than this may be bad frames or spikes. */
const LEAST_FALLS = 12;
/** How many times as often as it falls to a like span of values under the middle. A specimen's own changes favour those. */
const LEAST_PREFERENCE = 3;
/** Of the values at the full scale over those a count under it. A counter that stops there piles up more. */
const MOST_PILE = 1.5;

/** Of the values just under the full scale. A counter on its way there leaves far more in the span before. */
const MOST_ON_THE_WAY = 0.01;

/** Whether noise about 0 was stored as unsigned, so that many values lie just under the `full` scale, and none lead up to them. */
export function holdsNegatives(sample: FrameSample, full: number): boolean {
  const span = END_SHARE * (full + 1);
  const negatives = countBetween(sample, full - span, full);
  return (
    negatives > LEAST_FALLS * sample.frames.length &&
    countBetween(sample, full - 2 * span, full - span) < MOST_ON_THE_WAY * negatives &&
    countBetween(sample, full - 1, full) > countBetween(sample, full, full + 1) / 4
  );
}

/** Whether the counter starts again after `full`. */
export function wrapsAround({ frames, bad }: FrameSample, full: number): boolean {
  const span = END_SHARE * (full + 1);
  let [pile, before, toEmpty, toMiddle, framesWithFalls] = [0, 0, 0, 0, 0];
  for (let at = 1; at < frames.length; at++) {
    const [frame, next, fallsSoFar] = [frames[at - 1], frames[at], toEmpty];
    for (let pixel = 0; pixel < frame.length; pixel++) {
      if (frame[pixel] <= full - span || bad[pixel]) continue;
      if (frame[pixel] === full) pile++;
      if (frame[pixel] === full - 1) before++;
      // A lost frame holds exact zeros.
      if (next[pixel] > 0 && next[pixel] < span) toEmpty++;
      if (next[pixel] >= 2 * span && next[pixel] < 3 * span) toMiddle++;
    }
    if (toEmpty > fallsSoFar) framesWithFalls++;
  }
  return (
    pile <= MOST_PILE * before + 3 * Math.sqrt(before + 1) &&
    toEmpty >= LEAST_FALLS + LEAST_PREFERENCE * toMiddle &&
    framesWithFalls >= Math.min(LEAST_FALLS, frames.length / 2)
  );
}
