// What DPC and the fits take from a survey, with its geometry corrected.

import { combination, toFloat64 } from "../../core/arrays.ts";
import type { Calibration } from "../../core/calibration.ts";
import type { Fourier } from "../../core/fft.ts";
import { countWithin, sum } from "../../core/maths.ts";
import { wavelengthAngstrom } from "../../core/optics/wavelength.ts";
import type { View } from "../../dataset/view.ts";
import { centresLessPlane, type VectorField } from "../dpc/center-of-mass.ts";
import { HANN, taperOf } from "../dpc/faded-spectrum.ts";
import type { DpcInput } from "../dpc/orientation.ts";
import type { DarkFields } from "../dpc/polarity.ts";
import type { Survey } from "../survey/survey.ts";
import { type Corrections, partialBinWeights, roundingMatrix } from "./geometry.ts";

/** Fewer counts than this in a typical frame, and an empty one may be real. */
const BRIGHT_COUNTS = 30;

/** For each position, what evens out its exposure: more than 1 for a partial bin, 0 for a lost frame. Undefined if all are 1. */
export function exposureOf(view: View, { totals }: Survey): Float64Array | undefined {
  const weights = partialBinWeights(view);
  const empty = countWithin(totals, 0, 0);
  if (empty === 0 || empty > totals.length / 2 || sum(totals) < BRIGHT_COUNTS * totals.length) return weights;
  return totals.map((total, position) => (total === 0 ? 0 : (weights?.[position] ?? 1)));
}

function evenOut(image: Float64Array, exposure: Float64Array): Float64Array {
  const even = image.map((value, position) => value * exposure[position]);
  const mean = even.reduce((a, b) => a + b) / exposure.filter((weight) => weight > 0).length;
  return even.map((value, position) => (exposure[position] > 0 ? value : mean));
}

export function darkFieldsOf({ totals, within }: Survey, exposure: Float64Array | undefined): DarkFields {
  const withinTwice = toFloat64(within[2]);
  const near = combination(1, withinTwice, -1, toFloat64(within[1]));
  const far = combination(1, totals, -1, withinTwice);
  return exposure ? [evenOut(near, exposure), evenOut(far, exposure)] : [near, far];
}

function rounded({ row, col }: VectorField, { ellipse }: Corrections): VectorField {
  if (!ellipse) return { row, col };
  const [a, b, c, d] = roundingMatrix(ellipse);
  return { row: combination(a, row, b, col), col: combination(c, row, d, col) };
}

/** The rim shows that there is descan, but the centre of mass of every frame measures it far better. */
function steadyCenterOfMass({ scanShape }: View, survey: Survey, { descan }: Corrections): VectorField {
  // Unfaded, a lattice's cut periods would tilt the plane.
  return descan ? centresLessPlane(survey, scanShape, taperOf(scanShape, HANN)) : survey.centres;
}

export function dpcInputOf(
  view: View,
  survey: Survey,
  corrections: Corrections,
  { stepAngstrom, voltageKv, semiangleMrad }: Calibration,
  fourier: Fourier,
  com: VectorField = steadyCenterOfMass(view, survey, corrections),
): DpcInput {
  const step = stepAngstrom?.value;
  const apertureRadius =
    voltageKv && semiangleMrad && (1e-3 * semiangleMrad.value) / wavelengthAngstrom(voltageKv.value);
  return {
    field: rounded(com, corrections),
    darkFields: darkFieldsOf(survey, exposureOf(view, survey)),
    shape: view.scanShape,
    aspect: step ? step[1] / step[0] : 1,
    coarseness: step && apertureRadius && Math.max(...step) * apertureRadius,
    fourier,
  };
}
