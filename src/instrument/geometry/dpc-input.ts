// What DPC and the fits take from a survey, with its geometry corrected.

import { combination, toFloat64 } from "../../core/arrays.ts";
import type { Calibration } from "../../core/calibration.ts";
import type { Fourier } from "../../core/fft.ts";
import type { Pair } from "../../core/geometry.ts";
import { dot } from "../../core/maths.ts";
import { wavelengthAngstrom } from "../../core/optics/wavelength.ts";
import type { View } from "../../dataset/view.ts";
import { bandMask } from "../beam/bands.ts";
import { fillPixels } from "../beam/faults/clean-pattern.ts";
import { contrastGain } from "../detector/model.ts";
import { imageWithoutAfterglow } from "../detector/response/undo-afterglow.ts";
import { centresLessPlane, type VectorField } from "../dpc/center-of-mass.ts";
import { HANN, taperOf } from "../dpc/faded-spectrum.ts";
import type { DpcInput } from "../dpc/orientation.ts";
import type { DarkFields } from "../dpc/polarity.ts";
import { partialBinWeights } from "../survey/partial-bins.ts";
import type { Survey } from "../survey/survey.ts";
import { descanAt, descanImages, STILL } from "./descan.ts";
import { type Corrections, type PatternGeometry, roundingMatrix } from "./geometry.ts";

/** For each position, what evens out its exposure: more than 1 for a partial bin, 0 for a bad frame. Undefined if all are 1. */
export function exposureOf(view: View, { faults }: Survey): Float64Array | undefined {
  const weights = partialBinWeights(view);
  return faults.exposure?.map((exposure, position) => exposure && (weights?.[position] ?? 1) / exposure) ?? weights;
}

function evenOut(image: Float64Array, exposure: Float64Array): Float64Array {
  const even = image.map((value, position) => value * exposure[position]);
  const mean = even.reduce((a, b) => a + b) / exposure.filter((weight) => weight > 0).length;
  return even.map((value, position) => (exposure[position] > 0 ? value : mean));
}

/** The sums within R and 2R, less the dark level and the spikes, as the totals are. */
function signalWithin({ steadyWithin, disk, detector: { dark }, faults, detectorShape }: Survey): Float64Array[] {
  return [1, 2].map((radii) => {
    const sums = toFloat64(steadyWithin[radii]);
    if (!dark && faults.spikes.length === 0) return sums;
    const mask = bandMask(detectorShape, disk, 0, radii * disk.radiusPx);
    const level = dark ? dot(dark, mask) : 0;
    const signal = sums.map((sum) => sum - level);
    for (const { position, pixel, excess } of faults.spikes) signal[position] -= mask[pixel] * excess;
    return signal;
  });
}

export function darkFieldsOf(survey: Survey, exposure: Float64Array | undefined): DarkFields {
  const { totals } = survey;
  const [bright, withinTwice] = signalWithin(survey);
  const near = combination(1, withinTwice, -1, bright);
  const far = combination(1, totals, -1, withinTwice);
  return exposure ? [evenOut(near, exposure), evenOut(far, exposure)] : [near, far];
}

export function rounded({ row, col }: VectorField, { ellipse }: Corrections): VectorField {
  if (!ellipse) return { row, col };
  const [a, b, c, d] = roundingMatrix(ellipse);
  return { row: combination(a, row, b, col), col: combination(c, row, d, col) };
}

type Steadied = Pick<PatternGeometry, "descan" | "ellipse" | "field">;

/** A field would tilt any plane through the centre of mass, so the descan is taken as the edge showed it. */
export function centresBesideField(
  scanShape: Pair,
  { centres, totals }: Survey,
  { descan, field }: Steadied,
): VectorField {
  const [offsets, lags] = [descan, descan && field?.lag].map((each) => descanImages(each ?? STILL, scanShape));
  const [row, col] = (["row", "col"] as const).map((part, axis) =>
    centres[part].map((centre, at) =>
      totals[at] > 0 ? centre - offsets[part][at] - lags[part][at] - (field?.restPx?.[axis] ?? 0) : 0,
    ),
  );
  return { row, col };
}

/** The rim shows that there is descan, but the centre of mass of every frame measures it far better. */
function steadyCenterOfMass({ scanShape }: View, survey: Survey, geometry: Steadied): VectorField {
  const { descan, field } = geometry;
  if (field) return centresBesideField(scanShape, survey, geometry);
  if (!descan) return survey.centres;
  const bend = { ...descan, ...STILL };
  const straight = (axis: 0 | 1) => (centre: number, at: number) =>
    survey.totals[at] > 0
      ? centre - descanAt(bend, scanShape, [Math.floor(at / scanShape[1]), at % scanShape[1]])[axis]
      : centre;
  const { row, col } = survey.centres;
  const centres = descan.bendPx
    ? { ...survey.centres, row: row.map(straight(0)), col: col.map(straight(1)) }
    : survey.centres;
  // Unfaded, a lattice's cut periods would tilt the plane.
  return centresLessPlane({ ...survey, centres }, scanShape, taperOf(scanShape, HANN));
}

/** A bad frame takes the median of its neighbours. */
function filledIn(field: VectorField, { scanShape }: View, { faults: { badFrames } }: Survey): VectorField {
  if (badFrames.size === 0) return field;
  const bad = new Uint8Array(field.row.length);
  for (const position of badFrames.keys()) bad[position] = 1;
  return { row: fillPixels(field.row, scanShape, bad), col: fillPixels(field.col, scanShape, bad) };
}

export function dpcInputOf(
  view: View,
  survey: Survey,
  corrections: Steadied,
  { stepAngstrom, voltageKv, semiangleMrad }: Calibration,
  fourier: Fourier,
  com: VectorField = steadyCenterOfMass(view, survey, corrections),
): DpcInput {
  const step = stepAngstrom?.value;
  const apertureRadius =
    voltageKv && semiangleMrad && (1e-3 * semiangleMrad.value) / wavelengthAngstrom(voltageKv.value);
  const { afterglow } = survey.detector;
  const prompt = (image: Float64Array): Float64Array =>
    afterglow ? imageWithoutAfterglow(view, afterglow, image) : image;
  const gain = contrastGain(survey.detector);
  const restored = (image: Float64Array): Float64Array => prompt(gain === 1 ? image : image.map((own) => gain * own));
  const { row, col } = rounded(filledIn(com, view, survey), corrections);
  const exposure = exposureOf(view, survey);
  const [near, plainFar] = darkFieldsOf(survey, exposure);
  const { weightedFar } = survey;
  const far = weightedFar && exposure ? evenOut(weightedFar, exposure) : (weightedFar ?? plainFar);
  return {
    field: { row: restored(row), col: restored(col) },
    // A magnetic phase owes nothing to the dark field.
    darkFields: corrections.field ? undefined : [prompt(near), prompt(far)],
    shape: view.scanShape,
    aspect: step ? step[1] / step[0] : 1,
    coarseness: step && apertureRadius && Math.max(...step) * apertureRadius,
    fourier,
  };
}
