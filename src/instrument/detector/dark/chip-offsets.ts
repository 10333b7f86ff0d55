// Each chip or half of a sensor may have a dark level of its own. It shows as a straight step in the dim parts of the
// mean pattern, with the same noise on both sides. A step made of electrons would be noisier on its bright side.
import { mean } from "../../../core/maths.ts";
import { percentile, type Spread, spreadOf } from "../../../core/robust.ts";
import type { SoundSample } from "../sound-sample.ts";

const LEAST_FRAMES = 16;
const LEAST_SIDE_PX = 24;
/** Times one frame's noise, and times the step's own scatter along its length. */
const LEAST_HEIGHT = 3;
const MOST_VARIANCE_RATIO = 2;
/** Chips most often meet in the middle, so a step there need only stand out of the mean pattern, and be this share of one frame's noise. */
const LEAST_SEAM_HEIGHT = 0.25;

interface Rise extends Spread {
  /** One frame's. */
  readonly noise: number;
  readonly isEquallyNoisy: boolean;
}

/** From the dimmest of some pixels to those that lie `across` further on. */
function riseOf(level: Float64Array, variance: Float32Array, pixels: readonly number[], across: number): Rise {
  const noises = pixels.map((pixel) => variance[pixel] + variance[pixel + across]);
  const quiet = percentile(noises, 0.25);
  const dim = pixels.filter((_, at) => noises[at] <= quiet);
  const [before, after] = [0, across].map((side) => mean(dim.map((pixel) => variance[pixel + side])));
  return {
    ...spreadOf(dim.map((pixel) => level[pixel + across] - level[pixel])),
    noise: Math.sqrt(before),
    isEquallyNoisy: Math.max(before, after) < MOST_VARIANCE_RATIO * Math.min(before, after),
  };
}

const lineFrom = (first: number, length: number, stride: number): number[] =>
  Array.from({ length }, (_, at) => first + at * stride);

/** The offset of each line from the first. */
function offsetsOf(
  level: Float64Array,
  variance: Float32Array,
  [lines, lineStride]: readonly number[],
  [length, stride]: readonly number[],
): number[] {
  const offsets = [0];
  for (let line = 0; line + 1 < lines; line++) {
    const rise = riseOf(level, variance, lineFrom(line * lineStride, length, stride), lineStride);
    const isStep = rise.isEquallyNoisy && Math.abs(rise.middle) > LEAST_HEIGHT * Math.max(rise.deviation, rise.noise);
    offsets.push(offsets[line] + (isStep ? rise.middle : 0));
  }
  return offsets;
}

/** Of the four quadrants, in reading order. Undefined if no seam between them shows a step. */
function quadrantOffsets({ shape: [rows, cols], variance }: SoundSample, level: Float64Array): number[] | undefined {
  const [height, width] = [rows >> 1, cols >> 1];
  const seams = [
    [width - 1, height, cols, 1],
    [height * cols + width - 1, rows - height, cols, 1],
    [(height - 1) * cols, width, 1, cols],
    [(height - 1) * cols + width, cols - width, 1, cols],
  ].map(([first, length, stride, across]) => {
    const [before, rise, after] = [-across, 0, across].map((shift) =>
      riseOf(level, variance, lineFrom(first + shift, length, stride), across),
    );
    // A slope of the pattern would rise beside the seam too.
    const doubt = Math.max(rise.deviation, Math.abs(before.middle), Math.abs(after.middle));
    const least = Math.max(LEAST_HEIGHT * doubt, LEAST_SEAM_HEIGHT * rise.noise);
    return { rise: rise.middle, isStep: rise.isEquallyNoisy && Math.abs(rise.middle) > least };
  });
  // A quadrant that differs from the others has two seams.
  if (seams.filter(({ isStep }) => isStep).length < 2) return undefined;
  const [top, bottom, left, right] = seams.map(({ rise }) => rise);
  // Both ways round to the last quadrant should agree. Each seam takes an equal part of what they lack.
  const excess = (top + right - left - bottom) / 4;
  return [0, top - excess, left + excess, top + right - 2 * excess];
}

/** What the steps in the mean pattern `level` add to each pixel, with a mean of 0. Undefined if there are none. */
export function findChipOffsets(sample: SoundSample, level: Float64Array): Float64Array | undefined {
  const { shape, variance, frames } = sample;
  const [rows, cols] = shape;
  if (frames.length < LEAST_FRAMES || Math.min(rows, cols) < LEAST_SIDE_PX) return undefined;
  const quadrants = quadrantOffsets(sample, level);
  const ofQuadrant = (pixel: number): number =>
    quadrants?.[2 * Number(pixel >= (rows >> 1) * cols) + Number(pixel % cols >= cols >> 1)] ?? 0;
  const rest = level.map((own, pixel) => own - ofQuadrant(pixel));
  const ofRows = offsetsOf(rest, variance, [rows, cols], [cols, 1]);
  const ofCols = offsetsOf(rest, variance, [cols, 1], [rows, cols]);
  if (!quadrants && ![...ofRows, ...ofCols].some(Boolean)) return undefined;
  const offsets = level.map((_, pixel) => ofQuadrant(pixel) + ofRows[Math.floor(pixel / cols)] + ofCols[pixel % cols]);
  const usual = mean(offsets);
  return offsets.map((offset) => offset - usual);
}
