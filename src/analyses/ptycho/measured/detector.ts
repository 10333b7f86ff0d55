// What the detector's counts mean: which pixels are good, what an electron is worth, and what is only background.
import { isFloat, toFloat64 } from "../../../core/arrays.ts";
import type { Control } from "../../../core/control.ts";
import { area, type Pair } from "../../../core/geometry.ts";
import { mean, select, sum } from "../../../core/maths.ts";
import { readPositions } from "../../../dataset/stream.ts";
import type { View } from "../../../dataset/view.ts";
import type { BrightField } from "../../../instrument/bright-field/field.ts";
import { NO_RESTORATION } from "../../../instrument/bright-field/restoration.ts";
import { isBlurred } from "../../../instrument/bright-field/unblur.ts";
import { roundingMatrix } from "../../../instrument/geometry/geometry.ts";
import { type Background, findBackground } from "./background.ts";
import type { FrameChange } from "./counts.ts";
import { frameWeights } from "./current.ts";
import { type DarkOffset, findDarkDrift } from "./dark-drift.ts";
import { type Noise, noiseOf, type PixelFacts } from "./response.ts";

/** Its arrays have a value for each pixel. */
export interface Detector {
  /** Electrons for each count, or 0 where the pixel is left out. */
  readonly gains: Float64Array;
  /** The mean pattern without the descan, in electrons. */
  readonly means: Float64Array;
  /** The same without the detector's blur. */
  readonly sharpMeans: Float64Array;
  readonly noise: Noise;
  readonly background?: Background;
  /** Present if the dark level drifts. */
  readonly darkOffset?: DarkOffset;
  /** For each position, what brings its frame to the usual exposure and current. Absent if all are 1. */
  readonly weights?: Float64Array;
  /** Of the electrons, those outside the disk. */
  readonly darkShare: number;
  /** The variance of a pixel of the disk from one position to the next, beyond noise, over its mean squared. */
  readonly diskVariance: number;
  /** Electrons in a pattern. Where their signals differ in size, these are the fewer equal ones that would be as noisy. */
  readonly dose: number;
}

const SAMPLED_PIXELS = 2 ** 17;
const LEAST_SAMPLED_FRAMES = 8;
const MOST_DOSE = 1e8;
/** A frame whose exposure is further off than this share has another noise than the rest. */
const USUAL_EXPOSURE = 0.2;

export function isUsual(weight: number): boolean {
  return Math.abs(weight - 1) < USUAL_EXPOSURE;
}

/** For each pixel of the view, the share of a whole bin that it has in good stored pixels. */
function goodShares(view: View): Float64Array {
  const shares = new Float64Array(area(view.detectorShape));
  view.forEachPixel((pixel, inView) => {
    if (view.policy !== "zero" || !view.bad[pixel]) shares[inView] += 1 / view.bin ** 2;
  });
  return shares;
}

/** Pixels that are marked, hot, or dead in the disk, are left out. A bin that lacks a few stored pixels is scaled up. */
function sensitivities({ view, survey, pixels }: BrightField): Float64Array {
  const shares = goodShares(view);
  const bad = view.policy === "keep" ? undefined : view.badInView();
  for (let pixel = 0; pixel < shares.length; pixel++) if (bad?.[pixel] || shares[pixel] < 0.5) shares[pixel] = 0;
  for (const [row, col] of survey.search.hotPixels) shares[row * view.detectorShape[1] + col] = 0;
  for (const pixel of pixels) if (survey.meanPattern[pixel] === 0) shares[pixel] = 0;
  return shares;
}

/** From the disk's rim, in pixels. */
function distancesFromDisk({ view, geometry }: BrightField): Float64Array {
  const { disk, ellipse } = geometry;
  const [, cols] = view.detectorShape;
  const [a, b, c, d] = roundingMatrix(ellipse);
  return new Float64Array(area(view.detectorShape)).map((_, pixel) => {
    const row = Math.floor(pixel / cols) - disk.row;
    const col = (pixel % cols) - disk.col;
    return Math.sqrt((a * row + b * col) ** 2 + (c * row + d * col) ** 2) - disk.radiusPx;
  });
}

/** Some numbers below `total`, evenly spread, and as many as there should be sampled frames of this many pixels. */
export function sampleOf(total: number, pixels: number): Int32Array {
  const count = Math.min(total, Math.max(LEAST_SAMPLED_FRAMES, Math.floor(SAMPLED_PIXELS / pixels)));
  return Int32Array.from({ length: count }, (_, i) => Math.floor(((i + ((0.618034 * i) % 1)) * total) / count));
}

/** For data that fits no detector. Of neighbours with equal means, (a - b)² / (a + b) is on average one electron's counts, however few there are. */
function countsOfAnElectron(
  frames: Float64Array,
  isDark: (pixel: number) => boolean,
  [rows, cols]: Pair,
): number | undefined {
  const ratios = new Float32Array(frames.length / 2 + 1);
  let count = 0;
  for (let pixel = 0; pixel < rows * cols; pixel += 2) {
    if (pixel % cols === cols - 1 || !isDark(pixel) || !isDark(pixel + 1)) continue;
    for (let at = pixel; at < frames.length; at += rows * cols) {
      const total = Math.abs(frames[at]) + Math.abs(frames[at + 1]);
      if (total > 0 && Number.isFinite(total)) ratios[count++] = (frames[at] - frames[at + 1]) ** 2 / total;
    }
  }
  if (count === 0) return undefined;
  // The largest are the edges of Bragg disks.
  const found = ratios.subarray(0, count);
  const most = select(found, Math.floor(0.99 * (count - 1)));
  return mean(found.map((ratio) => Math.min(ratio, most)));
}

function varianceInDisk(frames: Float64Array, { gains, means, distances, noise }: PixelFacts): number {
  let excess = 0;
  let squares = 0;
  for (let at = 0; at < frames.length; at++) {
    const pixel = at % gains.length;
    const electrons = frames[at] * gains[pixel];
    if (distances[pixel] > 0 || !Number.isFinite(electrons)) continue;
    excess += (electrons - means[pixel]) ** 2 - noise.unsharedNoise * electrons - noise.readVariance;
    squares += means[pixel] ** 2;
  }
  return Math.max(0, excess / squares) || 0;
}

/** Takes the spikes and any drift of the dark level off a frame, and gives a partial bin of the scan a whole one's dark level. Undefined if none needs it. */
export function mending(
  { survey, correction }: BrightField,
  darkOffset: DarkOffset | undefined,
): FrameChange | undefined {
  const spikes = Map.groupBy(survey.faults.spikes, ({ position }) => position);
  const { dark, darkShares } = correction?.restoration ?? NO_RESTORATION;
  if (spikes.size + darkShares.length === 0 && !darkOffset) return undefined;
  return (frame, position) => {
    for (const { pixel, excess } of spikes.get(position) ?? []) frame[pixel] -= Math.min(excess, frame[pixel]);
    const lacking = 1 - (darkShares[position] ?? 1);
    for (let pixel = 0; lacking > 0 && pixel < frame.length; pixel++) frame[pixel] += lacking * dark[pixel];
    const offset = darkOffset?.(frame) ?? 0;
    // Whole numbers would be cut down, or wrap around.
    const isWhole = !(frame instanceof Float32Array || frame instanceof Float64Array);
    for (let pixel = 0; offset !== 0 && pixel < frame.length; pixel++)
      frame[pixel] = isWhole ? Math.max(0, Math.round(frame[pixel] - offset)) : frame[pixel] - offset;
  };
}

async function readMended(
  field: BrightField,
  positions: Int32Array,
  darkOffset: DarkOffset | undefined,
  control: Control,
): Promise<Float64Array> {
  const { view, backend } = field;
  if (positions.length === 0) return new Float64Array();
  const frames = toFloat64(await readPositions(view, backend, positions, control));
  const pixels = area(view.detectorShape);
  const mend = mending(field, darkOffset);
  for (const [i, position] of positions.entries()) mend?.(frames.subarray(i * pixels, (i + 1) * pixels), position);
  return frames;
}

/** The frames at some positions, without spikes or the dark level, and at the usual exposure. */
export async function readSignal(
  field: BrightField,
  positions: Int32Array,
  { darkOffset, weights }: Pick<Detector, "darkOffset" | "weights">,
  control: Control,
): Promise<Float64Array> {
  const frames = await readMended(field, positions, darkOffset, control);
  const pixels = area(field.view.detectorShape);
  const { dark } = field.detector;
  for (const [i, position] of positions.entries()) {
    const frame = frames.subarray(i * pixels, (i + 1) * pixels);
    const weight = weights?.[position] ?? 1;
    for (let pixel = 0; pixel < pixels; pixel++) frame[pixel] = (frame[pixel] - (dark?.[pixel] ?? 0)) * weight;
  }
  return frames;
}

export async function measureDetector(field: BrightField, control: Control): Promise<Detector> {
  const { view, geometry, correction, aperture, signalPattern } = field;
  const model = field.detector;
  const shares = sensitivities(field);
  const inWholeBins = (pattern: Float64Array): Float64Array =>
    pattern.map((count, pixel) => (Number.isFinite(count) && shares[pixel] > 0 ? count / shares[pixel] : 0));
  const meanCounts = inWholeBins(signalPattern);
  const sharpCounts = isBlurred(model) && correction ? inWholeBins(correction.meanPattern) : meanCounts;
  const seen = field.pixels.filter((pixel) => shares[pixel] > 0);
  const level = mean(Float64Array.from(seen, (pixel) => sharpCounts[pixel])) || mean(field.means);
  const radiusPx = Math.min(geometry.disk.radiusPx, aperture.radius / aperture.pixel);
  const counts = sum(meanCounts) + level * Math.max(0, Math.PI * (radiusPx - 0.5) ** 2 - seen.length);

  const positions = sampleOf(area(view.scanShape), shares.length).filter((position) =>
    isUsual(correction?.exposure?.[position] ?? 1),
  );
  const darkOffset =
    model.kind === "integrating" && !model.clipped && positions.length > 0
      ? findDarkDrift(field, await readMended(field, positions, undefined, control), positions)
      : undefined;
  // A drifting dark level changes the frames' sums too, and would be taken off twice.
  const weights = darkOffset ? correction?.exposure : frameWeights(field);
  const frames = await readSignal(field, positions, { darkOffset, weights }, control);
  const distances = distancesFromDisk(field);
  const isDark = (pixel: number): boolean => distances[pixel] > 2 && shares[pixel] > 0;
  const noiseUnits = ["counting", "integrating"].includes(model.kind)
    ? model.noiseUnits
    : (countsOfAnElectron(frames, isDark, view.detectorShape) ?? (isFloat(view.dtype) ? 0 : 1));
  const countsPerElectron = Math.max(noiseUnits, counts / MOST_DOSE);
  const gains = shares.map((share) => share && 1 / (share * countsPerElectron));
  const [means, sharpMeans] = [meanCounts, sharpCounts].map((pattern) =>
    pattern.map((count) => Math.max(0, count) / countsPerElectron),
  );
  const noise = noiseOf(model, countsPerElectron, level / countsPerElectron);
  const facts = { gains, means, sharpMeans, distances, noise };
  const diskVariance = varianceInDisk(frames, facts);
  const background = findBackground(field, frames, positions, facts, diskVariance);
  const darkShare = Math.max(0, sum(sharpCounts.filter((_, pixel) => distances[pixel] > 1)) / sum(sharpCounts));
  return {
    gains,
    means,
    sharpMeans,
    noise,
    background,
    darkOffset,
    weights,
    darkShare,
    diskVariance,
    dose: counts / countsPerElectron,
  };
}
