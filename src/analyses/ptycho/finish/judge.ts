// Whether to believe a finished reconstruction. A falling loss proves little, so it is set against two others: that of
// a model with no specimen in it, and that which the noise would leave.
import type { Control } from "../../../core/control.ts";
import { clamp, median, sum } from "../../../core/maths.ts";
import { isKnown } from "../../../instrument/detector/model.ts";
import { descanAt } from "../../../instrument/geometry/descan.ts";
import { PatternShifter } from "../../../instrument/geometry/shift-pattern.ts";
import { NO_SIGNAL } from "../../../instrument/probe/given-probe.ts";
import { lossOf } from "../gradient/loss-kernels.ts";
import { TALLIES } from "../gradient/model.ts";
import { isUsual, readSignal, sampleOf } from "../measured/detector.ts";
import { lossFromNoise } from "../measured/response.ts";
import type { Problem } from "../solve/problem.ts";
import type { Start } from "../start/start.ts";
import type { Images } from "./finish.ts";

export interface Verdict {
  /** Of how the patterns differ from their mean, beyond noise: the share that the model accounts for. */
  readonly explainedShare: number;
  readonly skewness: number;
}

interface Faintness {
  /** Whether the patterns vary too little beyond their noise to measure the share. It is then only a lower bound. */
  readonly isFaint: boolean;
}

/** A wrong start can explain two thirds. So can a right one on real data, but there the fit has vouched for it. */
const LEAST_SHARE = { fitted: 0.5, given: 0.85 };
/** Of the shot noise's loss. A signal under this cannot be measured on a sample. */
const LEAST_SIGNAL = 0.02;
/** Of the disk's electrons. A weak phase falls short by nearly as much. */
const MOST_MISSED = 0.08;
const INVERTED_SKEWNESS = -0.5;
/** In radians. Simulated crystals that reach it in one slice come out up to a third too weak. */
const STRONG_PHASE = 2;

const UNCONFIRMED =
  "The signal is too faint against the detector's noise to confirm the probe that was given. Take a larger --region, or record more electrons.";

const UNMEASURED_NOISE =
  "The detector's noise could not be measured, which alone can cause that: if its dark level or gain is uneven, give --dark and --gain. ";

const UNMODELLED =
  "The model fits the patterns no better than their mean does. The detector's dark level or glow may differ from what was measured, or the specimen may add a haze, and either puts false fine detail in the phase. Give --dark and --gain, and compare with ssb --fit.";

/** `tallies` are those of the last pass, for the patterns at `positions`. */
export async function explainedBy(
  problem: Problem,
  positions: Int32Array,
  tallies: ArrayLike<number>,
  control: Control,
): Promise<Pick<Verdict, "explainedShare"> & Faintness> {
  const { field, model } = problem;
  const { view, correction } = field;
  const { gains, means, noise } = problem.detector;
  const isPoisson = problem.request.loss === "poisson";
  const patterns = sampleOf(positions.length, means.length).filter((pattern) =>
    isUsual(correction?.exposure?.[positions[pattern]] ?? 1),
  );
  const frames = await readSignal(
    field,
    patterns.map((pattern) => positions[pattern]),
    problem.detector,
    control,
  );
  const shifter = new PatternShifter(view.detectorShape);
  const expected = new Float32Array(means);
  let ofMean = 0;
  let ofModel = 0;
  for (const [i, pattern] of patterns.entries()) {
    const position = positions[pattern];
    if (correction?.descan) {
      const [down, across] = descanAt(correction.descan, view.scanShape, [
        Math.floor(position / view.scanShape[1]),
        position % view.scanShape[1],
      ]);
      shifter.shift(means, [-down, -across], 1, expected);
    }
    const exposure = problem.detector.weights?.[position] ?? 1;
    for (let pixel = 0; pixel < means.length; pixel++) {
      const gain = gains[pixel];
      const signal = frames[i * means.length + pixel];
      const isClipped = signal >= (model.saturation - (field.detector.dark?.[pixel] ?? 0)) * exposure;
      if (gain > 0 && Number.isFinite(signal))
        ofMean += lossOf(Math.max(0, expected[pixel]), signal * gain, isPoisson, noise, isClipped).loss;
    }
    ofModel += tallies[TALLIES * pattern];
  }
  const signal = ofMean - (1 + noise.error) * patterns.length * problem.noiseLoss;
  const shotOnly = { ...noise, readVariance: 0 };
  const least = LEAST_SIGNAL * patterns.length * sum(means.map((mean) => lossFromNoise(mean, isPoisson, shotOnly)));
  return {
    explainedShare: clamp((ofMean - ofModel) / Math.max(signal, least), 0, 1),
    isFaint: signal < least,
  };
}

/** The share of neighbouring pixels of a slice between which the phase jumps by over half a turn. */
function tornShare({ slice_phases: { data, shape } }: Images): number {
  let torn = 0;
  for (let at = 1; at < data.length; at++) if (at % shape[2] && Math.abs(data[at] - data[at - 1]) > Math.PI) torn++;
  return (torn * shape[0]) / data.length;
}

/** What makes the phase too weak. The image is still true to the specimen, so these are no doubts. */
export function checkScale({ phase }: Images, { request, detector, model }: Problem): string[] {
  const warnings: string[] = [];
  if (model.slices === 1 && phase.data.some((value) => value > STRONG_PHASE))
    warnings.push(
      `The phase passes ${STRONG_PHASE} rad, and one slice gives such heavy columns too little of it. To measure them, leave out --slices, or give --thickness.`,
    );
  if (request.loss === "amplitude" && median(detector.means.filter((_, pixel) => detector.gains[pixel] > 0)) < 1)
    warnings.push(
      "Most pixels hold under an electron, where the amplitude loss makes the phase too weak, by up to a half. To measure it, leave out --loss.",
    );
  return warnings;
}

export function doubtsOf(
  { explainedShare, skewness, isFaint }: Verdict & Faintness,
  images: Images,
  { field, request, detector, model }: Problem,
  { fitted, noSignal, wasChecked, isFaint: hasPrior }: Start,
): string[] {
  const moreSlices =
    request.slices === 1
      ? "Leave out --slices"
      : model.slices === 1
        ? "Give --thickness"
        : "Check any --thickness, or take more --slices";
  const isNoiseGuessed = field.detector.kind === "integrating" && !isKnown(field.detector.unitsPerElectron);
  // Where the noise is not known exactly, a faint signal's share may be all that fitting the noise gives.
  const isUnmeasured = isFaint && detector.noise.error > 0;
  if (noSignal && (isUnmeasured || explainedShare < LEAST_SHARE.given)) return [NO_SIGNAL];
  // A fit sums over the whole scan, and so can judge a signal that single patterns hide.
  const isLeftToFit = (isFaint || hasPrior) && explainedShare > 0 && (fitted.length > 0 || wasChecked);
  if (isUnmeasured && fitted.length === 0 && !wasChecked) return [UNCONFIRMED];
  if (isUnmeasured && explainedShare === 0) return [UNMODELLED];
  if (!isLeftToFit && explainedShare < (fitted.length > 0 ? LEAST_SHARE.fitted : LEAST_SHARE.given))
    return [
      `The model explains only ${Math.round(100 * explainedShare)}% of how the patterns vary, so the phase may be wrong. ${isNoiseGuessed ? UNMEASURED_NOISE : ""}${moreSlices} if the specimen is thick, take more --modes if the source is not coherent, check the calibration, and leave out any --aberrations and --rotation to have them fitted.`,
    ];
  if ((field.detector.missedShare ?? 0) > MOST_MISSED && !field.spoiledBy)
    return ["Ptychography does not make up for the counter's dead time, so the phase's size may be off by as much."];
  if (tornShare(images) > 1e-3)
    return [`The phase is too strong for a slice to hold, and has torn at the heaviest columns. ${moreSlices}.`];
  if (skewness < INVERTED_SKEWNESS)
    return [
      `The phase has pits where matter would make peaks. The start may belong to the branch 180° away, which has the opposite defocus: check --rotation and --aberrations. If it is right, the specimen has holes, or is too thick for its slices.`,
    ];
  return [];
}
