// How long a step is. Each length is a share of the inverse of a bound on the loss's curvature, which comes from the
// data: the illumination for the object, the number of patterns for the probe. So the shares suit any dose or scan.
import { clamp } from "../../../core/maths.ts";
import { wanderPx } from "../../../instrument/geometry/descan.ts";
import type { Problem } from "../solve/problem.ts";
import type { ObjectStep, ProbeStep } from "./stepper.ts";

const OBJECT_LENGTH = 0.35;
const PROBE_LENGTH = 0.2;
const BACKGROUND_LENGTH = 0.25;
/** Slices have slow directions, which more momentum speeds. One slice would only fit its noise sooner. */
const MOMENTUM = { oneSlice: 0.5, slices: 0.65 };
/** Of the typical illumination. */
const DAMPING = 0.2;
/** Specimens absorb little, so the amplitude moves more slowly than the phase, and is drawn toward 1. */
const AMPLITUDE_GAIN = 0.3;
const AMPLITUDE_PENALTY = 0.1;
const DEPTH_PENALTY = 0.01;
/** The range of how much longer the step of the probe's phase is than that of its intensity. */
const LEAST_PHASE_BOOST = 4;
const MOST_PHASE_BOOST = 60;

function momentumOf({ model }: Problem): number {
  return model.slices > 1 ? MOMENTUM.slices : MOMENTUM.oneSlice;
}

/** How far a full step takes the object in the end, with all that momentum adds, under a curvature of 1. */
export function travelOfAStep(problem: Problem): number {
  return OBJECT_LENGTH / (1 - momentumOf(problem));
}

/** What a batch of this many patterns gives a typical pixel that it lights. */
function typicalIllumination({ field, layout, detector }: Problem, patterns: number): number {
  const [height, width] = field.view.scanShape.map(
    (length, axis) => (length - 1) * field.step[axis] + layout.probeAngstrom,
  );
  return (patterns * detector.dose * (layout.side * layout.pixelAngstrom) ** 2) / (height * width);
}

/** In all three, `share` is that of the full length which the schedule allows. */
export function objectStep(
  problem: Problem,
  patterns: number,
  share: number,
  pass: number,
): Omit<ObjectStep, "isFirst"> {
  return {
    length: share * OBJECT_LENGTH,
    momentum: momentumOf(problem),
    damping: DAMPING * typicalIllumination(problem, patterns),
    amplitudeGain: AMPLITUDE_GAIN,
    amplitudePenalty: AMPLITUDE_PENALTY,
    // Free from the first, the upper slices would take some heavy columns for pits, and stay so.
    isTied: pass === 0,
    depthPenalty: DEPTH_PENALTY * problem.request.depthSmoothing,
  };
}

/** The probe's phase shows in the disk as much as the specimen does, and through descan, which mixes neighbouring pixels. */
export function probeStep(problem: Problem, patterns: number, share: number): ProbeStep {
  const { field, request, detector, layout } = problem;
  const { descan } = field.geometry;
  const sensitivity = detector.diskVariance + (descan ? 0.1 * wanderPx(descan) ** 2 : 0);
  const diskLevel = detector.dose / (Math.PI * (layout.aperture.radius / layout.aperture.pixel) ** 2);
  return {
    length: request.fixedProbe ? 0 : (share * PROBE_LENGTH) / patterns,
    momentum: momentumOf(problem),
    scattered: diskLevel / clamp(1 / sensitivity, LEAST_PHASE_BOOST, MOST_PHASE_BOOST),
  };
}

export function backgroundStep(patterns: number, share: number): number {
  return (share * BACKGROUND_LENGTH) / patterns;
}
