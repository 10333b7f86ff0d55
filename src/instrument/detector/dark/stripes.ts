// Each column or row of a sensor is read through an amplifier of its own, whose offset stripes the dark level.
import type { Pair } from "../../../core/geometry.ts";
import { correlation, mean } from "../../../core/maths.ts";
import { percentile, spreadOf } from "../../../core/robust.ts";

/** Two halves of the detector must show the same stripes at least this well. */
const LEAST_AGREEMENT = 0.7;
const LEAST_SIDE_PX = 24;
/** Offsets that change more slowly than over twice this many lines may be the pattern's own. */
const SLOW_PX = 4;

/** From each line to the next, in its dimmest pixels: for two halves of them. */
function risesOf(pattern: Float64Array, lines: number, lineStride: number, length: number, stride: number): number[][] {
  const halves: number[][] = [[], []];
  for (let line = 0; line + 1 < lines; line++) {
    const pixels = Array.from({ length }, (_, at) => line * lineStride + at * stride);
    const levels = pixels.map((pixel) => pattern[pixel] + pattern[pixel + lineStride]);
    const dim = percentile(levels, 0.25);
    const rises = pixels
      .filter((_, at) => levels[at] <= dim)
      .map((pixel) => pattern[pixel + lineStride] - pattern[pixel]);
    halves[0].push(mean(rises.slice(0, rises.length >> 1)) || 0);
    halves[1].push(mean(rises.slice(rises.length >> 1)) || 0);
  }
  return halves;
}

function slowPart(values: readonly number[]): number[] {
  return values.map((_, at) => {
    const reach = Math.min(SLOW_PX, at, values.length - 1 - at);
    return mean(values.slice(at - reach, at + reach + 1));
  });
}

function offsetsOf(halves: number[][]): number[] | undefined {
  const [first, second] = halves.map((rises) => rises.slice(1).map((rise, at) => rise - rises[at]));
  // Signs, so that one edge across both halves does not pass for stripes.
  if (correlation(first.map(Math.sign), second.map(Math.sign)) < LEAST_AGREEMENT) return undefined;
  const profile = [0];
  for (const [at, rise] of halves[0].entries()) profile.push(profile[at] + (rise + halves[1][at]) / 2);
  const white = spreadOf(first.map((bend, at) => (bend + second[at]) / 2)).deviation ** 2 / 6;
  const slow = slowPart(profile);
  const level = mean(slow);
  // Independent offsets have a slow part too. No more than theirs is taken.
  const share = Math.min(1, (3 * white) / (2 * SLOW_PX + 1) / mean(slow.map((value) => (value - level) ** 2)));
  return profile.map((value, at) => value - slow[at] + share * (slow[at] - level));
}

/** For each pixel, with a mean of about 0. Undefined if the pattern shows none. */
export function findStripes(pattern: Float64Array, [rows, cols]: Pair): Float64Array | undefined {
  if (Math.min(rows, cols) < LEAST_SIDE_PX) return undefined;
  const ofCols = offsetsOf(risesOf(pattern, cols, 1, rows, cols));
  const ofRows = offsetsOf(risesOf(pattern, rows, cols, cols, 1));
  if (!ofCols && !ofRows) return undefined;
  return pattern.map((_, pixel) => (ofCols?.[pixel % cols] ?? 0) + (ofRows?.[Math.floor(pixel / cols)] ?? 0));
}
