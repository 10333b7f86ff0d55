// A sample rid of what is not the detector's usual noise, and its statistics for each pixel.
import type { Pair } from "../../core/geometry.ts";
import { percentile, spreadOf } from "../../core/robust.ts";
import type { Frame, FrameSample } from "./frame-sample.ts";

export interface SoundSample {
  readonly shape: Pair;
  /** NaN where a pixel is masked or near a spike. Each even one is followed by its neighbour in the scan. */
  readonly frames: readonly Float32Array[];
  /** The frames' sums, before any spike was blanked. */
  readonly sums: readonly number[];
  readonly mean: Float64Array;
  readonly variance: Float32Array;
  /** The share of frames in which the pixel is 0. */
  readonly zeros: Float32Array;
  /** Whether offsets of whole lines were taken off the frames. Their mean over the sample stays, as false stripes. */
  readonly hasLineOffsets?: boolean;
}

/** A frame's sum is this many deviations from the usual one only if the frame is faulty, or of another part of the specimen. */
const ODD_SUM = 8;
/** A pixel's greatest value stands this many times as high as its next, and as other pixels' greatest. */
const SPIKE_CONTRAST = 4;
const SPIKE_REACH_PX = 3;
/** With fewer frames, a pixel's greatest value says nothing. */
const LEAST_FRAMES = 6;
/** No pattern has half its pixels this many times as bright as the brightest of most other frames. */
const GARBAGE_CONTRAST = 4;
const GLANCED_PIXELS = 128;

function blanked(frame: Frame, bad: Uint8Array): { values: Float32Array; sum: number } {
  const values = new Float32Array(frame);
  let sum = 0;
  for (let pixel = 0; pixel < values.length; pixel++) {
    if (bad[pixel] || !Number.isFinite(values[pixel])) values[pixel] = Number.NaN;
    else sum += values[pixel];
  }
  return { values, sum };
}

function usualPairs({ frames, bad }: FrameSample): { values: Float32Array; sum: number }[] {
  const all = frames.map((frame) => blanked(frame, bad));
  const { middle, deviation } = spreadOf(all.map(({ sum }) => sum));
  const isUsual = (at: number): boolean => Math.abs(all[at]?.sum - middle) <= ODD_SUM * deviation;
  const paired = all.filter((_, at) => isUsual(at) && isUsual(at ^ 1));
  return paired.length > 0 ? paired : all;
}

export function statisticsOf(frames: readonly Float32Array[]): Pick<SoundSample, "mean" | "variance" | "zeros"> {
  const pixels = frames[0].length;
  const [mean, squares] = [new Float64Array(pixels), new Float64Array(pixels)];
  const [counts, zeros] = [new Float32Array(pixels), new Float32Array(pixels)];
  for (const frame of frames) {
    for (let pixel = 0; pixel < pixels; pixel++) {
      const value = frame[pixel];
      if (Number.isNaN(value)) continue;
      counts[pixel]++;
      mean[pixel] += value;
      squares[pixel] += value * value;
      if (value === 0) zeros[pixel]++;
    }
  }
  const variance = new Float32Array(pixels);
  for (let pixel = 0; pixel < pixels; pixel++) {
    mean[pixel] /= counts[pixel];
    zeros[pixel] /= counts[pixel];
    variance[pixel] = (squares[pixel] - counts[pixel] * mean[pixel] ** 2) / (counts[pixel] - 1);
  }
  return { mean, variance, zeros };
}

/** Single electrons can look like spikes, so only the highest are blanked: as many as there are frames. */
function blankSpikes(frames: readonly Float32Array[], [rows, cols]: Pair): void {
  const pixels = rows * cols;
  const [first, second, least] = [-1, -1, 1].map((sign) => new Float32Array(pixels).fill(sign * Infinity));
  const frameOf = new Uint16Array(pixels);
  for (const [at, frame] of frames.entries()) {
    for (let pixel = 0; pixel < pixels; pixel++) {
      const value = frame[pixel];
      if (value < least[pixel]) least[pixel] = value;
      if (!(value > second[pixel])) continue;
      second[pixel] = Math.min(value, first[pixel]);
      if (value <= first[pixel]) continue;
      first[pixel] = value;
      frameOf[pixel] = at;
    }
  }
  const height = first.map((value, pixel) => value - least[pixel]);
  const usual = percentile(height, 0.5);
  const spikes: number[] = [];
  for (let pixel = 0; pixel < pixels; pixel++)
    if (height[pixel] > SPIKE_CONTRAST * Math.max(usual, second[pixel] - least[pixel])) spikes.push(pixel);
  let left = frames.length;
  for (const pixel of spikes.sort((a, b) => height[b] - height[a])) {
    const frame = frames[frameOf[pixel]];
    if (Number.isNaN(frame[pixel])) continue;
    if (left-- === 0) return;
    const [row, col] = [Math.floor(pixel / cols), pixel % cols];
    const [start, end] = [Math.max(0, col - SPIKE_REACH_PX), Math.min(cols, col + SPIKE_REACH_PX + 1)];
    for (let r = Math.max(0, row - SPIKE_REACH_PX); r < rows && r <= row + SPIKE_REACH_PX; r++)
      frame.fill(Number.NaN, r * cols + start, r * cols + end);
  }
}

/** Without the pairs that hold a frame of garbage, whose values would pass for the detector's limits. */
export function withoutGarbage(sample: FrameSample): FrameSample {
  const { frames, positions } = sample;
  const peaks = frames.map((frame) => percentile(frame, 1, GLANCED_PIXELS));
  const most = GARBAGE_CONTRAST * percentile(peaks, 0.75);
  const isGarbage = frames.map((frame) => most > 0 && percentile(frame, 0.5, GLANCED_PIXELS) > most);
  const isKept = (_: unknown, at: number): boolean => !isGarbage[at] && !isGarbage[at ^ 1];
  return { ...sample, frames: frames.filter(isKept), positions: positions.filter(isKept) };
}

export function soundSample(sample: FrameSample): SoundSample {
  const usual = usualPairs(sample);
  const frames = usual.map(({ values }) => values);
  if (frames.length >= LEAST_FRAMES) blankSpikes(frames, sample.shape);
  return { shape: sample.shape, frames, sums: usual.map(({ sum }) => sum), ...statisticsOf(frames) };
}
