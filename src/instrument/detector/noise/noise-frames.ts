// Frames with the specimen taken out. Its part changes all the pixels together, in a few ways from frame to frame,
// which are the frames' principal components. Noise has no such ways.
import { collectIfTight } from "../../../core/garbage.ts";
import { addMultiple, mean } from "../../../core/maths.ts";
import { Random } from "../../../core/random.ts";
import { percentile } from "../../../core/robust.ts";
import type { SoundSample } from "../sound-sample.ts";

const BATCH_FRAMES = 128;
/** With fewer frames, differences between neighbours take out more. */
export const LEAST_FRAMES = 24;
/** The components are found in the pixels that vary most, in two halves of blocks wider than any blur. */
const MOST_PIXELS = 1536;
const BLOCK_PX = 6;
/** Of the frames' number. */
const MOST_COMPONENTS = 0.7;
/** A component found in one half is real if it holds this many times the noise in the other. */
const LEAST_STRENGTH = 1.3;
const ITERATIONS = 3;
/** Few frames cannot show how much of the specimen is left. */
const LEFT_BY_DIFFERENCES = 0.1;

type Matrix = Float64Array[];

/** Four sums at once, since each addition waits for the last. This is most of the time that a camera takes to measure. */
function inner(a: Float64Array, b: Float64Array): number {
  let first = 0;
  let second = 0;
  let third = 0;
  let fourth = 0;
  let at = 0;
  for (; at + 3 < a.length; at += 4) {
    first += a[at] * b[at];
    second += a[at + 1] * b[at + 1];
    third += a[at + 2] * b[at + 2];
    fourth += a[at + 3] * b[at + 3];
  }
  for (; at < a.length; at++) first += a[at] * b[at];
  return first + second + third + fourth;
}

function gramOf(frames: readonly Float32Array[], pixels: readonly number[], variance: Float32Array): Matrix {
  const scales = Float64Array.from(pixels, (pixel) => variance[pixel] ** -0.5);
  const rows = frames.map((frame) => scales.map((scale, at) => scale * frame[pixels[at]]));
  const gram = rows.map(() => new Float64Array(rows.length));
  for (let i = 0; i < rows.length; i++) for (let j = 0; j <= i; j++) gram[i][j] = gram[j][i] = inner(rows[i], rows[j]);
  return gram;
}

const times = (matrix: Matrix, vector: Float64Array): Float64Array => vector.map((_, at) => inner(matrix[at], vector));

/** Orthonormal, and roughly the strongest first. */
function componentsOf(gram: Matrix, count: number): Matrix {
  const random = new Random(1);
  // Keeps the vectors apart where the data has fewer components than are asked for.
  const shift = 1e-9 * gram.reduce((sum, row, at) => sum + row[at], Number.MIN_VALUE ** 0.25);
  const vectors: Matrix = Array.from({ length: count }, () => gram[0].map(() => random.uniform() - 0.5));
  for (let round = 0; round < ITERATIONS; round++) {
    for (const [at, last] of vectors.entries()) {
      const vector = times(gram, last);
      addMultiple(vector, shift, last);
      for (let earlier = 0; earlier < at; earlier++)
        addMultiple(vector, -inner(vector, vectors[earlier]), vectors[earlier]);
      const length = Math.sqrt(inner(vector, vector));
      vectors[at] = vector.map((value) => value / length);
    }
  }
  return vectors;
}

function specimenComponents(
  frames: readonly Float32Array[],
  halves: number[][],
  variance: Float32Array,
): { components: Matrix; leftover: number } {
  const [first, second] = halves.map((pixels) => gramOf(frames, pixels, variance));
  const most = Math.floor(MOST_COMPONENTS * frames.length);
  const strengths = componentsOf(first, most).map((vector) => inner(vector, times(second, vector)));
  const rest = second.reduce((sum, row, at) => sum + row[at] - (strengths[at] ?? 0), 0) / (frames.length - 1 - most);
  const count = strengths.filter((strength) => strength > LEAST_STRENGTH * rest).length;
  for (const [at, row] of first.entries()) addMultiple(row, 1, second[at]);
  const faint = strengths.reduce(
    (sum, strength) => sum + (strength > LEAST_STRENGTH * rest ? 0 : strength / rest - 1),
    0,
  );
  // With the last component still strong, there are more than the frames can show.
  const leftover = count === most ? 1 : Math.max(0, faint / (frames.length - 1 - count)) || 0;
  return { components: componentsOf(first, count), leftover };
}

function halvesOf({ variance, shape: [, cols] }: SoundSample): number[][] {
  const least = percentile(variance, Math.max(0, 1 - MOST_PIXELS / variance.length));
  const halves: number[][] = [[], []];
  for (let pixel = 0; pixel < variance.length; pixel++) {
    const [row, col] = [Math.floor(pixel / cols), pixel % cols];
    const half = halves[(Math.floor(row / BLOCK_PX) + Math.floor(col / BLOCK_PX)) & 1];
    if (variance[pixel] >= least && variance[pixel] > 0 && half.length < MOST_PIXELS) half.push(pixel);
  }
  return halves;
}

/** Takes off the batch's mean, and gives the places that held NaN, which now hold 0. */
function centre(frames: readonly Float32Array[], sampleMean: Float64Array): number[][] {
  const own = new Float64Array(sampleMean.length);
  const gaps = frames.map((frame) => {
    const missing: number[] = [];
    for (let pixel = 0; pixel < frame.length; pixel++) {
      frame[pixel] -= sampleMean[pixel];
      if (!Number.isNaN(frame[pixel])) continue;
      missing.push(pixel);
      frame[pixel] = 0;
    }
    addMultiple(own, 1 / frames.length, frame);
    return missing;
  });
  for (const frame of frames) addMultiple(frame, -1, own);
  return gaps;
}

/** Pixel by pixel, which reads the frames once and keeps the work in the cache. */
function projectOut(frames: readonly Float32Array[], components: Matrix): void {
  const series = new Float64Array(frames.length);
  for (let pixel = 0; pixel < frames[0].length; pixel++) {
    for (let at = 0; at < series.length; at++) series[at] = frames[at][pixel];
    for (const component of components) {
      const amount = inner(component, series);
      for (let at = 0; at < series.length; at++) series[at] -= amount * component[at];
    }
    for (let at = 0; at < series.length; at++) frames[at][pixel] = series[at];
  }
}

function removeSpecimen(
  frames: readonly Float32Array[],
  sample: SoundSample,
  halves: number[][],
  levelShift: Float32Array,
): Pick<NoiseFrames, "leftover" | "richness"> {
  collectIfTight();
  const gaps = centre(frames, sample.mean);
  const { components, leftover } = specimenComponents(frames, halves, sample.variance);
  const freedom = frames.length - 1 - components.length;
  for (const [at, frame] of frames.entries()) {
    const taken = components.reduce((sum, component) => sum + component[at] ** 2, 0);
    addMultiple(levelShift, (-taken / freedom) * (frames.length / sample.frames.length), frame);
  }
  projectOut(frames, components);
  const restored = Math.sqrt(frames.length / freedom);
  for (const [at, frame] of frames.entries()) {
    addMultiple(frame, restored - 1, frame);
    for (const pixel of gaps[at]) frame[pixel] = Number.NaN;
  }
  return { leftover, richness: components.length / frames.length };
}

export interface NoiseFrames {
  /** Each has the noise of one frame. */
  readonly images: readonly Float32Array[];
  /** A rough share of what remains in the bright pixels that is still the specimen's. */
  readonly leftover: number;
  /** How many components the specimen had, over the number of frames. */
  readonly richness: number;
  /** What to add to the mean pattern for the level that goes with this noise. Frames on atoms, whose dark field is brightest, lose the most. */
  readonly levelShift?: Float32Array;
}

/** The sample's frames are used up. A lone frame stays as it is. */
export function noiseFramesOf(sample: SoundSample): NoiseFrames {
  const { frames } = sample;
  if (frames.length === 1) return { images: frames, richness: 0, leftover: LEFT_BY_DIFFERENCES };
  if (frames.length < LEAST_FRAMES) {
    const images = Array.from({ length: frames.length >> 1 }, (_, pair) =>
      frames[2 * pair].map((value, pixel) => (value - frames[2 * pair + 1][pixel]) * Math.SQRT1_2),
    );
    return { images, richness: 0, leftover: LEFT_BY_DIFFERENCES };
  }
  const halves = halvesOf(sample);
  const levelShift = new Float32Array(sample.mean.length);
  const batches = Math.ceil(frames.length / BATCH_FRAMES);
  const parts = Array.from({ length: batches }, (_, batch) => {
    const [first, end] = [batch, batch + 1].map((part) => Math.floor((part * frames.length) / batches));
    return removeSpecimen(frames.slice(first, end), sample, halves, levelShift);
  });
  return {
    images: frames,
    levelShift,
    leftover: mean(parts.map(({ leftover }) => leftover)),
    richness: mean(parts.map(({ richness }) => richness)),
  };
}
