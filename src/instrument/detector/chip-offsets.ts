// Each chip or half of a sensor may have a dark level of its own. It shows as a straight step in the dim parts of the
// mean pattern, with the same noise on both sides. A step made of electrons would be noisier on its bright side.
import { mean } from "../../core/maths.ts";
import { percentile, spreadOf } from "./robust.ts";
import type { SoundSample } from "./sound-sample.ts";

const LEAST_FRAMES = 16;
const LEAST_SIDE_PX = 24;
/** Times one frame's noise, and times the step's own scatter along its length. */
const LEAST_HEIGHT = 3;
const MOST_VARIANCE_RATIO = 2;

/** The offset of each line from the first. */
function offsetsOf(
  level: Float64Array,
  variance: Float32Array,
  [lines, lineStride]: readonly number[],
  [length, stride]: readonly number[],
): number[] {
  const offsets = [0];
  for (let line = 0; line + 1 < lines; line++) {
    const pixels = Array.from({ length }, (_, at) => line * lineStride + at * stride);
    const noises = pixels.map((pixel) => variance[pixel] + variance[pixel + lineStride]);
    const quiet = percentile(noises, 0.25);
    const dim = pixels.filter((_, at) => noises[at] <= quiet);
    const rise = spreadOf(dim.map((pixel) => level[pixel + lineStride] - level[pixel]));
    const [before, after] = [0, lineStride].map((side) => mean(dim.map((pixel) => variance[pixel + side])));
    const isStep =
      Math.max(before, after) < MOST_VARIANCE_RATIO * Math.min(before, after) &&
      Math.abs(rise.middle) > LEAST_HEIGHT * Math.max(rise.deviation, Math.sqrt(before));
    offsets.push(offsets[line] + (isStep ? rise.middle : 0));
  }
  return offsets;
}

/** What the steps in the mean pattern `level` add to each pixel, with a mean of 0. Undefined if there are none. */
export function findChipOffsets(
  { shape, variance, frames }: SoundSample,
  level: Float64Array,
): Float64Array | undefined {
  const [rows, cols] = shape;
  if (frames.length < LEAST_FRAMES || Math.min(rows, cols) < LEAST_SIDE_PX) return undefined;
  const ofRows = offsetsOf(level, variance, [rows, cols], [cols, 1]);
  const ofCols = offsetsOf(level, variance, [cols, 1], [rows, cols]);
  if (![...ofRows, ...ofCols].some(Boolean)) return undefined;
  const usual = mean(ofRows) + mean(ofCols);
  return level.map((_, pixel) => ofRows[Math.floor(pixel / cols)] + ofCols[pixel % cols] - usual);
}
