// Scan shapes, the order of axes and calibration, from the axes of an array.

import { product } from "../core/arrays.ts";
import type { Calibration, Sourced } from "../core/calibration.ts";
import { formatShape } from "../core/geometry.ts";
import { LIMITS } from "../core/limits.ts";
import { NotAnAcquisition } from "./access.ts";
import { known, knownPair, type Source } from "./source.ts";
import { ANGSTROMS, inUnits, MRADS, PER_ANGSTROM, scaleOf, type Units } from "./units.ts";

export interface Axis {
  readonly step?: number;
  readonly unit?: string;
  readonly name?: string;
  /** Whether the file itself marks it as a scan axis, as HyperSpy does. */
  readonly navigates?: boolean;
}

const DETECTOR_NAME = /^([qk]_?[xy]|(det(ector)?|diff(raction)?|pixel)([_ ]?[xy]|[_ ].*))$/i;
const SCAN_NAME = /^(r_?[xy]|(scan|probe)([_ ]?[xy]|[_ ].*))$/i;

/** Strongest first. Each gives 1 for a detector's axis, -1 for a scan's, and 0 if it cannot tell. */
const EVIDENCE: readonly ((axis: Axis) => number)[] = [
  ({ unit }) => Number(scaleOf(unit, PER_ANGSTROM) !== undefined || scaleOf(unit, MRADS) === 1),
  ({ name = "" }) => Number(DETECTOR_NAME.test(name)) - Number(SCAN_NAME.test(name)),
  ({ unit }) => Number(scaleOf(unit, MRADS) !== undefined),
  ({ navigates }) => Number(navigates === false),
  // A camera that is not told the microscope's mode is labelled in nm too. Longer units may be its pixels' own size.
  ({ unit }) => -Number((scaleOf(unit, ANGSTROMS) ?? Infinity) <= 10),
];

/**
 * The stored axes with the detector's two last, or undefined if the labels single out no two. Each pair keeps its
 * order: writers disagree on whether x is the row or the column.
 */
function orderByLabels(axes: readonly Axis[]): number[] | undefined {
  for (const evidence of EVIDENCE) {
    const scores = axes.map(evidence);
    const third = scores.toSorted((a, b) => b - a)[2];
    const detector = [...axes.keys()].filter((axis) => scores[axis] > third);
    if (detector.length === 2) return [...axes.keys()].filter((axis) => !detector.includes(axis)).concat(detector);
  }
  return undefined;
}

function sizeIn(units: Units): (axis: Axis) => number {
  return ({ step, unit }) => Math.abs(inUnits(step, unit, units));
}

/** The last two axes are the detector. Pixels that are not square have no one size, and so give none. */
export function calibrationOfAxes(axes: readonly Axis[], origin: string): Calibration {
  const pixel = (size: (axis: Axis) => number): Sourced<number> | undefined => {
    const [down, across] = axes.slice(-2).map(size);
    return Math.abs(down / across - 1) < 1e-3 ? known(down, origin) : undefined;
  };
  const [down, across, ofCamera] = axes.length === 4 ? axes.map(sizeIn(ANGSTROMS)) : [];
  // Software that labels the detector with a length may give every axis that same one.
  const isCameras = down === ofCamera && across === ofCamera;
  return {
    stepAngstrom: isCameras ? undefined : knownPair(down, across, origin),
    pixelPerAngstrom: pixel(sizeIn(PER_ANGSTROM)),
    pixelMrad: pixel(sizeIn(MRADS)),
  };
}

export interface Labelled {
  /** As NumPy's `transpose` takes it: the result has the scan's axes, then the detector's. */
  readonly order: readonly number[];
  readonly calibration: Calibration;
}

/** Of more than two axes that count frames, the scan's are the two that are lengths, if there are just two such. */
function seriesFirst(order: readonly number[], all: readonly Axis[]): readonly number[] {
  const counting = order.slice(0, -2);
  const scan = counting.filter((axis) => scaleOf(all[axis].unit, ANGSTROMS) !== undefined);
  if (scan.length !== 2) return order;
  return [...counting.filter((axis) => !scan.includes(axis)), ...scan, ...order.slice(-2)];
}

/** For a writer that stores the image's two axes last, and says so for the array as a whole. */
export function withImageLast(axes: readonly Axis[]): Axis[] {
  return axes.map((axis, at) => ({ ...axis, navigates: at < axes.length - 2 }));
}

/** `reversed` is for RosettaSciIO, which stores the whole signal transposed. Axes that only pad the shape are left out. */
export function readLabels(all: readonly Axis[], shape: readonly number[], origin: string, reversed = false): Labelled {
  const stored = [...withoutPadding(shape).keys()];
  const written = reversed ? stored.toReversed() : stored;
  const labels = written.map((axis) => all[axis]);
  const detectorLast = orderByLabels(reversed ? withImageLast(labels) : labels)?.map((at) => written[at]) ?? written;
  const order = seriesFirst(detectorLast, all);
  const axes = order.map((axis) => all[axis]);
  const scan = axes.slice(0, -2).filter((_, at) => axes.length <= 4 || shape[order[at]] > 1);
  return { order, calibration: calibrationOfAxes([...scan.slice(-2), ...axes.slice(-2)], origin) };
}

/** Past four axes, trailing ones of length 1 are padding, and not the detector. */
export function withoutPadding(shape: readonly number[]): readonly number[] {
  return shape.length > 4 && shape.at(-1) === 1 ? withoutPadding(shape.slice(0, -1)) : shape;
}

/** One axis for a stack of frames, two for a scan, more for a series. Axes of length 1 count only while there are at most two. */
export function scanAxesOf(shape: readonly number[]): number[] {
  const axes = withoutPadding(shape).slice(0, -2);
  while (axes.length > 2 && axes.includes(1)) axes.splice(axes.indexOf(1), 1);
  return axes;
}

/** The origin of the 1 × 1 scan that an array with two axes is. */
export const SINGLE_PATTERN = "a single pattern";

/** A vector or a long table is none, though it may have two axes. */
export function isPattern(shape: readonly number[]): boolean {
  return shape.length === 2 && shape.every((side) => side > 1 && side <= LIMITS.detectorSide);
}

/** Axes before the scan's two count the scans of a series, in C order. */
export function scanOfShape(
  shape: readonly number[],
  file: string,
  what: string,
): Pick<Source, "scanShape" | "repeats" | "framesExpected"> {
  if (isPattern(shape)) return { scanShape: { value: [1, 1], origin: SINGLE_PATTERN } };
  const axes = scanAxesOf(shape);
  if (axes.length === 0) {
    const reason = `${what} is ${shape.length === 0 ? "one value" : formatShape(shape)}, which is neither a pattern nor a stack of them`;
    throw new NotAnAcquisition(file, reason);
  }
  if (axes.length === 1) return { framesExpected: axes[0] };
  const [rows, cols] = axes.slice(-2);
  const scanShape = knownPair(rows, cols, "the array's shape");
  return axes.length === 2 ? { scanShape } : { scanShape, repeats: product(axes.slice(0, -2)) };
}
