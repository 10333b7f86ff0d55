// Some cameras give each frame, or each line of it, an offset of its own. That is no pixel's noise, and is taken off the sample.
import { median } from "../../../core/maths.ts";
import { deviationAboutZero, percentile } from "../../../core/robust.ts";
import { type SoundSample, statisticsOf } from "../sound-sample.ts";

const LEAST_FRAMES = 16;
const DIM_SHARE = 0.7;
/** In a line. The median of fewer would take too much of their own noise. */
const LEAST_PIXELS = 12;
const MOST_PIXELS = 64;
const MOST_ZEROS = 0.1;
const GLANCED_FRAMES = 16;
/** The variance of the lines' medians, over what chance gives them. */
const OVER_CHANCE = 3;
/** Of a median, over that of a mean. */
const MEDIAN_VARIANCE = Math.PI / 2;

/** False, with nothing changed, if the lines have no offsets. */
function levelLines(
  { frames, mean, variance }: SoundSample,
  [lines, lineStride]: readonly number[],
  [length, stride]: readonly number[],
): boolean {
  const quiet = percentile(variance, DIM_SHARE);
  const pixelsOf = (line: number): number[] => Array.from({ length }, (_, at) => line * lineStride + at * stride);
  const dim = Array.from({ length: lines }, (_, line) => {
    const quietest = pixelsOf(line).sort((a, b) => variance[a] - variance[b] || 0);
    const count = quietest.filter((pixel) => variance[pixel] <= quiet).length;
    return quietest.slice(0, Math.min(MOST_PIXELS, Math.max(LEAST_PIXELS, count)));
  });
  const departures = (frame: Float32Array, from: ArrayLike<number>, line: number): number[] =>
    dim[line].map((pixel) => frame[pixel] - from[pixel]).filter(Number.isFinite);
  // Between two frames, single electrons move a line as often down as up.
  const ratios = frames.slice(1, GLANCED_FRAMES).flatMap((frame, before) =>
    dim.map((_, line) => {
      const own = departures(frame, frames[before], line);
      const offset = median(own);
      return (offset * Math.sqrt(own.length)) / deviationAboutZero(own.map((value) => value - offset));
    }),
  );
  if (!(deviationAboutZero(ratios) ** 2 > OVER_CHANCE * MEDIAN_VARIANCE)) return false;
  for (let line = 0; line < lines; line++) {
    const offsets = frames.map((frame) => median(departures(frame, mean, line)));
    const usual = offsets.reduce((a, b) => a + b) / offsets.length;
    for (const [at, frame] of frames.entries())
      for (let i = 0; i < length; i++) frame[line * lineStride + i * stride] -= offsets[at] - usual;
  }
  return true;
}

/** The sample's frames are changed in place. Its mean pattern stays as it is. */
export function levelled(sample: SoundSample): SoundSample {
  const [rows, cols] = sample.shape;
  // Noise that is cut off at zero, or counts, would not take an offset.
  if (sample.frames.length < LEAST_FRAMES || percentile(sample.zeros, 0.75) > MOST_ZEROS) return sample;
  const changed = [levelLines(sample, [rows, cols], [cols, 1]), levelLines(sample, [cols, 1], [rows, cols])];
  if (!changed.includes(true)) return sample;
  return { ...sample, variance: statisticsOf(sample.frames).variance, hasLineOffsets: true };
}
