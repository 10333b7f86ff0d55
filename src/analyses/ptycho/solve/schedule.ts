// How long the steps of each pass are, and when to stop. Steps stay at full length while the loss falls. Then one or two
// passes of shorter steps take out the noise that comes of seeing one batch at a time.
import type { Matrix } from "../../../core/linear-algebra.ts";

/** Matrices on the object's pixels. */
export interface Warp {
  readonly total: Matrix;
  readonly step: Matrix;
  /** The slopes and the curvature that the step came from. */
  readonly slopes: readonly number[];
  readonly curvature: number;
  /** The step was then not taken. */
  readonly isSettled: boolean;
  /** The step before overshot. So this one rests on a response that was measured, and leaves little. */
  readonly isBracketed: boolean;
}

export interface Course {
  /** Of each pass so far. */
  readonly losses: number[];
  /** What is left of the steps' length after each time that the loss ran away. */
  caution: number;
  /** Likewise for the positions, after each time that their step grew; and the last such step, in pixels. */
  positionCaution?: number;
  positionStepPx?: number;
  /** Once the scan as a whole has been stretched or sheared. */
  warp?: Warp;
  /** If the current pass is being taken again: its loss the last time. */
  refusedLoss?: number;
  /** The root mean square of the phase after the last pass. */
  phaseSize?: number;
  /** Whether one pass settles it. */
  readonly isBrief?: boolean;
  /** The pass after which it ends, once that is known. */
  lastPass?: number;
  /** If the object is filtered after each pass: what the last filter left of the noise, for each ring. */
  keptNoise?: number[];
}

/** The shares of the full length in the last passes. */
const SETTLING = { usual: [0.4, 0.15], brief: [0.22] };
export const MOST_PASSES = 200;
/** A pass that takes less than this share off the loss ends the descent. */
const TOLERANCE = 0.01;
/** So does one that takes off less than this share of the first pass's. At high dose the loss creeps down long after the image has settled. */
const TOLERANCE_OF_FIRST = 0.006;
/** But not while the phase grows by this share in a pass, as heavy columns are slow to reach their height. */
const GROWTH = 0.004;
/** It goes on while the scan as a whole is stretched or sheared by more than this in a pass. */
const WARP_TOLERANCE = { open: 0.002, bracketed: 0.005 };
/** While a pass takes more than this share off the loss, the slope by the scan's shape is mostly the object's own error. */
const SHAPING_GAIN = 0.4;
const LEAST_DESCENT = 4;
/** One pass fewer will do, if its gain is under this share of the one before. */
const SUDDEN_END = 0.1;
/** A loss this many times the last has run away. */
const RUNAWAY = 1.3;
const LEAST_CAUTION = 0.02;

export function settlingOf({ isBrief }: Course): readonly number[] {
  return isBrief ? SETTLING.brief : SETTLING.usual;
}

export function lengthOfPass(course: Course): number {
  const { losses, caution, lastPass } = course;
  const left = lastPass === undefined || losses.length === 0 ? Number.POSITIVE_INFINITY : lastPass - losses.length;
  return caution * (settlingOf(course)[settlingOf(course).length - left] ?? 1);
}

/** The state that a pass is taken again from may have been on its way out already, so then a clear fall will do. */
export function hasRunAway({ losses, refusedLoss }: Course, loss: number): boolean {
  return !(loss < Math.max(RUNAWAY * (losses.at(-1) ?? Number.POSITIVE_INFINITY), (refusedLoss ?? 0) / RUNAWAY));
}

/** Undefined if the steps are too short already. */
export function moreCautious(course: Course, refusedLoss: number): Course | undefined {
  const caution = 0.4 * course.caution;
  return caution < LEAST_CAUTION
    ? undefined
    : { ...course, caution, refusedLoss: Number.isFinite(refusedLoss) ? refusedLoss : undefined };
}

function gainOf(losses: readonly number[], pass: number): number {
  return 1 - losses[pass] / losses[pass - 1];
}

export function hasTakenShape({ losses }: Course): boolean {
  return losses.length > 1 && gainOf(losses, losses.length - 1) < SHAPING_GAIN;
}

/** After a pass. At low dose the loss is nearly all noise, and hardly shows that the positions are still moving. */
export function planEnd(course: Course, positionStepPx: number, phaseSize: number): void {
  const { losses, warp } = course;
  const isGrowing = phaseSize > (1 + GROWTH) * (course.phaseSize ?? 0);
  course.phaseSize = phaseSize;
  // Steps that grow are swinging to and fro.
  if (course.positionStepPx && positionStepPx > course.positionStepPx)
    course.positionCaution = (course.positionCaution ?? 1) / 2;
  course.positionStepPx = positionStepPx;
  if (course.lastPass !== undefined || losses.length < LEAST_DESCENT - 1) return;
  const last = gainOf(losses, losses.length - 1);
  const before = gainOf(losses, losses.length - 2);
  if (losses.length < LEAST_DESCENT && last > SUDDEN_END * before) return;
  const gain = losses.length < LEAST_DESCENT ? last : (last + before) / 2;
  const isWarping =
    warp?.isSettled === false && Math.hypot(...warp.step) > WARP_TOLERANCE[warp.isBracketed ? "bracketed" : "open"];
  const isSlow = gain < TOLERANCE || (!isGrowing && gain * losses[losses.length - 1] < TOLERANCE_OF_FIRST * losses[0]);
  if ((isSlow && positionStepPx === 0 && !isWarping) || losses.length + settlingOf(course).length >= MOST_PASSES)
    course.lastPass = losses.length + settlingOf(course).length;
}

/** A guess, until the end is planned: the gains have been seen to fall about as the square of the pass's number. */
export function expectedPasses(course: Course): number {
  const { losses, lastPass } = course;
  if (lastPass !== undefined) return lastPass;
  const gain = losses.length < 3 ? 0 : Math.max(TOLERANCE, gainOf(losses, losses.length - 1));
  const descent = gain ? losses.length * Math.sqrt(gain / TOLERANCE) + 1 : 12;
  return Math.min(MOST_PASSES, Math.ceil(descent) + settlingOf(course).length);
}
