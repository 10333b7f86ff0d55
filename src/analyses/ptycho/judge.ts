// Whether to believe a finished reconstruction. A falling loss proves little, so it is set against two others: that of
// a model with no specimen in it, and that which the noise would leave.
import { toFloat64 } from "../../core/arrays.ts";
import type { Control } from "../../core/control.ts";
import { clamp, median, skewness } from "../../core/maths.ts";
import { readPositions } from "../../dataset/stream.ts";
import { descanAt } from "../../instrument/geometry/descan.ts";
import { PatternShifter } from "../../instrument/geometry/shift-pattern.ts";
import { NO_SIGNAL } from "../../instrument/probe/given-probe.ts";
import { sampleOf } from "./detector.ts";
import type { Images } from "./finish.ts";
import { lossOf } from "./gradient/loss-kernels.ts";
import { TALLIES } from "./gradient/model.ts";
import type { Problem } from "./problem.ts";
import type { Start } from "./start.ts";

export interface Verdict {
  /** Of how the patterns differ from their mean, beyond noise: the share that the model accounts for. */
  readonly explainedShare: number;
  readonly skewness: number;
}

/** A wrong start can explain two thirds. So can a right one on real data, but there the fit has vouched for it. */
const LEAST_SHARE = { fitted: 0.5, given: 0.85 };
const INVERTED_SKEWNESS = -0.5;
/** In radians. Simulated crystals that reach it in one slice come out up to a third too weak. */
const STRONG_PHASE = 2;

/** `tallies` are those of the last pass, for the patterns at `positions`. */
export async function judge(
  problem: Problem,
  images: Images,
  positions: Int32Array,
  tallies: ArrayLike<number>,
  control: Control,
): Promise<Verdict> {
  const { view, backend, correction } = problem.field;
  const { gains, means } = problem.detector;
  const isPoisson = problem.request.loss === "poisson";
  const patterns = sampleOf(positions.length, means.length);
  const frames = toFloat64(
    await readPositions(
      view,
      backend,
      patterns.map((pattern) => positions[pattern]),
      control,
    ),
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
    const exposure = correction?.exposure?.[position] ?? 1;
    for (let pixel = 0; pixel < means.length; pixel++) {
      const gain = gains[pixel];
      const electrons = frames[i * means.length + pixel] * exposure * gain;
      if (gain > 0 && Number.isFinite(electrons))
        ofMean += lossOf(Math.max(0, expected[pixel]), electrons, isPoisson).loss;
    }
    ofModel += tallies[TALLIES * pattern];
  }
  const signal = Math.max(ofMean - patterns.length * problem.noiseLoss, 0.02 * ofMean);
  return { explainedShare: clamp((ofMean - ofModel) / signal, 0, 1), skewness: skewness(images.phase.data) };
}

/** The share of neighbouring pixels of a slice between which the phase jumps by over half a turn. */
function tornShare({ slice_phases: { data, shape } }: Images): number {
  let torn = 0;
  for (let at = 1; at < data.length; at++) if (at % shape[2] && Math.abs(data[at] - data[at - 1]) > Math.PI) torn++;
  return (torn * shape[0]) / data.length;
}

/** What makes the phase too weak. The image is still true to the specimen, so these are no doubts. */
export function checkScale({ phase }: Images, { request, detector }: Problem): string[] {
  const warnings: string[] = [];
  if (request.slices === 1 && phase.data.some((value) => value > STRONG_PHASE))
    warnings.push(
      `The phase passes ${STRONG_PHASE} rad, and one slice gives such heavy columns too little of it. To measure them, give --thickness and --slices.`,
    );
  if (request.loss === "amplitude" && median(detector.means.filter((_, pixel) => detector.gains[pixel] > 0)) < 1)
    warnings.push(
      "Most pixels hold under an electron, where the amplitude loss makes the phase too weak, by up to a half. To measure it, leave out --loss.",
    );
  return warnings;
}

export function doubtsOf(
  { explainedShare, skewness }: Verdict,
  images: Images,
  { request }: Problem,
  { fitted, noSignal }: Start,
): string[] {
  const moreSlices =
    request.slices === 1 ? "Give --thickness and --slices" : "Check --thickness, or take more --slices";
  if (noSignal && explainedShare < LEAST_SHARE.given) return [NO_SIGNAL];
  if (explainedShare < (fitted.length > 0 ? LEAST_SHARE.fitted : LEAST_SHARE.given))
    return [
      `The model explains only ${Math.round(100 * explainedShare)}% of how the patterns vary, so the phase may be wrong. ${moreSlices} if the specimen is thick, take more --modes if the source is not coherent, check the calibration, and leave out any --aberrations and --rotation to have them fitted.`,
    ];
  if (tornShare(images) > 1e-3)
    return [`The phase is too strong for a slice to hold, and has torn at the heaviest columns. ${moreSlices}.`];
  if (skewness < INVERTED_SKEWNESS)
    return [
      `The phase has pits where matter would make peaks. The start may belong to the branch 180° away, which has the opposite defocus: check --rotation and --aberrations. If it is right, the specimen has holes, or is too thick for its slices.`,
    ];
  return [];
}
