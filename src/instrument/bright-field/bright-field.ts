// Finds the bright field, and what must be corrected in it.

import { chooseBackend, memoryBudget, type RunOptions } from "../../compute/choose.ts";
import type { Calibration } from "../../core/calibration.ts";
import type { Stages } from "../../core/control.ts";
import { invalidOption, StemkitError } from "../../core/errors.ts";
import { withLoops } from "../../core/loops.ts";
import { mean, sum } from "../../core/maths.ts";
import { pixelFrequency, wavelengthAngstrom } from "../../core/optics/wavelength.ts";
import { formatNumber } from "../../core/text.ts";
import { type CalibrationOptions, calibrationWarnings } from "../../dataset/calibration.ts";
import type { View } from "../../dataset/view.ts";
import { DETECTOR_SETTING } from "../../io/formats/arina/arina.ts";
import { lessDark, UNCLIPPED } from "../detector/model.ts";
import { recordDetector } from "../detector/record.ts";
import { viewWithoutAfterglow } from "../detector/response/undo-afterglow.ts";
import type { DarkFields } from "../dpc/polarity.ts";
import { wanderPx } from "../geometry/descan.ts";
import { darkFieldsOf, exposureOf } from "../geometry/dpc-input.ts";
import { fieldDoubts, geometryBesideField } from "../geometry/field-signs.ts";
import { type PatternGeometry, roundingMatrix } from "../geometry/geometry.ts";
import { type GeometryOptions, UPSAMPLINGS } from "../options.ts";
import { surveyInPlace, withLostFramesSought } from "../survey/in-place.ts";
import { partialBinWeights } from "../survey/partial-bins.ts";
import { checkDisk, type Survey, survey } from "../survey/survey.ts";
import { describeHotPixels, isBeamInDoubt, surveyWarnings } from "../survey/warnings.ts";
import { currentWeights } from "./current.ts";
import { specimenWanderPx } from "./deflection.ts";
import { harmOf } from "./detector-harm.ts";
import type { BrightField } from "./field.ts";
import { withBadPixels, withoutFaultyPixels } from "./hot-pixels.ts";
import { surveyMemory } from "./memory-plan.ts";
import { remadeFrames } from "./remade-frames.ts";
import { restorationOf, sharpened, withHolesFilled, withoutOverexposed } from "./restoration.ts";
import { refineByRim } from "./rim.ts";

export interface BrightFieldOptions extends RunOptions, CalibrationOptions, GeometryOptions {}

/** A disk that wanders less than this does a reconstruction no harm. */
const LEAST_DESCAN_PX = 0.1;

/** Throws, naming the flags, unless the voltage, the semiangle and the scan step are all known. */
export function requireCalibration(view: View, options: CalibrationOptions): Calibration {
  if (view.positions)
    throw invalidOption("this needs a raster of positions, not scattered ones: choose a part with --region");
  const calibration = view.calibration(options);
  const needed = [
    [calibration.voltageKv, "voltage", "--voltage KV"],
    [calibration.semiangleMrad, "semiangle", "--semiangle MRAD"],
    [calibration.stepAngstrom, "scan step", "--step ANGSTROM"],
  ] as const;
  const missing = needed.filter(([value]) => !value);
  if (missing.length === 0) return calibration;
  throw new StemkitError(
    "missing-calibration",
    `it does not record a usable ${missing.map(([, name]) => name).join(" or ")}`,
    {
      file: view.acquisition.path,
      nextStep: `Give ${missing.map(([, , flag]) => flag).join(" ")}`,
    },
  );
}

export function isCalibrated(view: View): boolean {
  const { voltageKv, semiangleMrad, stepAngstrom } = view.calibration();
  return Boolean(voltageKv && semiangleMrad && stepAngstrom && !view.positions);
}

export function noSignal({ acquisition }: View, reason: string, nextStep: string): StemkitError {
  return new StemkitError("no-signal", reason, { file: acquisition.path, nextStep });
}

export function apertureOf(
  calibration: Required<Calibration>,
  { radiusPx }: PatternGeometry["disk"],
): BrightField["aperture"] {
  const wavelength = wavelengthAngstrom(calibration.voltageKv.value);
  return {
    wavelengthAngstrom: wavelength,
    radius: (1e-3 * calibration.semiangleMrad.value) / wavelength,
    pixel: pixelFrequency(calibration, radiusPx) as number,
  };
}

/** The good pixels of the disk, and their offsets from its centre once it is made round. */
function pixelsInDisk(view: View, { disk, ellipse }: PatternGeometry): { pixels: Uint32Array; offsets: Float64Array } {
  const [a, b, c, d] = roundingMatrix(ellipse);
  const [, cols] = view.detectorShape;
  const bad = view.badInView();
  const pixels: number[] = [];
  const offsets: number[] = [];
  for (let pixel = 0; pixel < bad.length; pixel++) {
    const row = Math.floor(pixel / cols) - disk.row;
    const col = (pixel % cols) - disk.col;
    const down = a * row + b * col;
    const across = c * row + d * col;
    if (bad[pixel] || down * down + across * across > disk.radiusPx * disk.radiusPx) continue;
    pixels.push(pixel);
    offsets.push(down, across);
  }
  return { pixels: Uint32Array.from(pixels), offsets: Float64Array.from(offsets) };
}

/** The mean of the good frames, less the dark level, at the usual exposure, and with the disk held still. */
function usualPattern(found: Survey, geometry: PatternGeometry, exposure: Float64Array | undefined): Float64Array {
  const exposed = exposure ? mean(exposure.filter((weight) => weight > 0).map((weight) => 1 / weight)) : 1;
  if (geometry.meanPattern === found.meanPattern) return found.signalPattern.map((signal) => signal / exposed);
  // It is of a sample of frames, whose exposure is their own.
  const aligned = lessDark(geometry.meanPattern, found.detector);
  const scale = sum(found.signalPattern) / sum(aligned) / exposed || 1;
  return aligned.map((signal) => scale * signal);
}

export async function findBrightField(
  selected: View,
  options: BrightFieldOptions,
  stages: Stages,
): Promise<BrightField> {
  const calibration = requireCalibration(selected, options);
  const { voltageKv, stepAngstrom } = calibration as Required<Calibration>;
  const backend = await chooseBackend(options);
  const memoryBytes = Math.min(memoryBudget(options), backend.deviceBytes ?? Infinity);
  const surveyOf = (each: View): Promise<Survey> =>
    survey(each, backend, checkDisk(options.disk), stages, surveyMemory(each, backend, options));
  const [stored, asStored] = await surveyInPlace(selected, async (each) =>
    withLostFramesSought(each, await surveyOf(each)),
  );
  const remade = await remadeFrames(stored, backend, asStored, options.disk !== undefined);
  const inPlace = remade?.view ?? stored;
  let found = remade ? await surveyOf(inPlace) : asStored;
  const leftOut = selected.policy === "keep" ? [] : found.search.hotPixels;
  const { afterglow, readNoise, threshold, stored: limits } = found.detector;
  const prompt = afterglow
    ? viewWithoutAfterglow(inPlace, backend, afterglow, found.faults, limits?.saturation)
    : inPlace;
  const cooled = leftOut.length > 0 ? withBadPixels(prompt, leftOut) : prompt;
  const { missedTriggers } = asStored.faults;
  if (cooled !== inPlace) found = await surveyOf(cooled);
  found = {
    ...found,
    detector: { ...found.detector, ...remade?.response },
    faults: { ...found.faults, missedTriggers },
  };
  const view = withoutFaultyPixels(cooled, found.faults);
  if (!options.disk && !found.search.disk)
    throw noSignal(view, "its mean pattern shows no bright-field disk", "Screen it, or give --disk ROW,COL,RADIUS");

  const weights = exposureOf(view, found);
  const { pixel } = apertureOf(calibration as Required<Calibration>, found.disk);
  const darkFieldsAt = (each?: Float64Array): DarkFields => withLoops(backend.loops, () => darkFieldsOf(found, each));
  const plainDarkFields = darkFieldsAt();
  const ofSpecimen = specimenWanderPx(plainDarkFields, found.totals, view.scanShape, stepAngstrom.value, pixel);
  const geometry = await geometryBesideField(
    view,
    surveyMemory(view, backend, options).backend,
    found,
    options,
    Math.max(LEAST_DESCAN_PX, ofSpecimen),
    options,
  );
  // Contrast within the disk spoils DPC, but is what a reconstruction reads.
  const doubts = fieldDoubts({ field: geometry.field }, options);
  const { disk, descan, declined } = geometry;
  const aperture = apertureOf(calibration as Required<Calibration>, disk);
  const { pixels, offsets } = pixelsInDisk(view, geometry);
  const unrefined = usualPattern(found, geometry, weights);
  const { detector, floor } = refineByRim(found.detector, unrefined, view.detectorShape, view.badInView(), geometry);
  const seen = unrefined.map((signal) => signal - floor);
  const restoration = restorationOf(detector, found.faults.spikes, seen, pixels, partialBinWeights(view));
  const exposure = weights && restoration ? withoutOverexposed(weights, restoration, pixels) : weights;
  const signalPattern = restoration?.unclipped.length ? restoration.unclipped : seen;
  const meanPattern = restoration
    ? sharpened(withHolesFilled(signalPattern, view.detectorShape, view.badInView()), view.detectorShape, restoration)
    : signalPattern;
  const means = Float64Array.from(pixels, (pixel) => meanPattern[pixel]);
  if (!means.every(Number.isFinite))
    throw noSignal(view, "its bright-field disk holds non-finite values", "Use --bad-pixels zero or median");
  if (!means.some((mean) => mean > 0))
    throw noSignal(view, "there are no counts in the bright-field disk", "Check --disk and --mask");

  const darkFields = exposure ? darkFieldsAt(exposure) : plainDarkFields;
  const current = currentWeights(view, found, darkFields, exposure);
  const evenWeights = current?.map((weight, position) => weight * (exposure?.[position] ?? 1));

  const asRecorded = afterglow ? { ...detector, afterglow, readNoise, threshold, stored: limits } : detector;
  const recorded = recordDetector(remade?.view ?? selected, asRecorded, found);
  const harm = harmOf(detector, recorded, pixels, means);
  // Screening's own warnings of the detector speak of sums, and the harm's take their place.
  const unclipped = {
    ...found,
    detector: {
      ...detector,
      ...UNCLIPPED,
      clipped: undefined,
      wrapsAfter: undefined,
      missedShare: undefined,
      afterglow: undefined,
    },
  };
  const warnings = [
    ...surveyWarnings(view, unclipped, options.disk !== undefined),
    ...(remade ? [remade.warning] : []),
    ...harm.warnings,
    ...doubts,
    ...calibrationWarnings(view, options),
  ];
  if (exposure?.some((weight, position) => weight !== weights?.[position]))
    warnings.push("The frames with a long exposure are mostly clipped, and so are left out.");
  if (leftOut.length > 0)
    warnings.push(`Treated as bad: ${describeHotPixels(leftOut)}. With a --mask of them, the file is read once less.`);
  if (voltageKv.origin === DETECTOR_SETTING)
    warnings.push(
      `The voltage, ${voltageKv.value} kV, is only ${DETECTOR_SETTING}. Give --voltage if the beam's differs.`,
    );
  if (declined)
    warnings.push(
      `The disk wanders by ${formatNumber(wanderPx(declined), 2)} px over the scan, which --no-descan keeps. Unless a field in the specimen does that, the phase is wrong: leave the flag out.`,
    );
  const expectedPx = aperture.radius / aperture.pixel;
  const isMiscalibrated = Math.abs(expectedPx / disk.radiusPx - 1) > 0.1;
  if (isMiscalibrated) {
    warnings.push(
      `The semiangle and pixel size imply a disk of ${formatNumber(expectedPx)} px, but it is ${formatNumber(disk.radiusPx)} px. Check --semiangle and --pixel-size.`,
    );
  }
  return {
    selected,
    view,
    backend,
    memoryBytes,
    survey: found,
    geometry,
    correction:
      descan || exposure || current || restoration
        ? { descan, exposure, evenWeights, restoration, meanPattern }
        : undefined,
    detector,
    recordedDetector: remade ? recordDetector(selected, asStored.detector, asStored) : recorded,
    signalPattern,
    calibration,
    aperture,
    step: stepAngstrom.value,
    pixels,
    frequencies: offsets.map((offset) => offset * aperture.pixel),
    means,
    darkFields: current ? darkFieldsAt(evenWeights) : darkFields,
    spoiledBy: harm.spoils ? harm.warnings[0] : undefined,
    inDoubt:
      harm.spoils ||
      Boolean(declined) ||
      doubts.length > 0 ||
      isMiscalibrated ||
      isBeamInDoubt(found, options.disk !== undefined),
    warnings: [...new Set(warnings)],
  };
}

/** A bright-field image holds frequencies up to twice the aperture's radius. */
export function samplingWarnings({ aperture, step }: BrightField, upsample: number): string[] {
  const coarsest = Math.max(...step);
  const limit = 1 / (4 * aperture.radius);
  // The step and the semiangle are not known to a percent.
  if (coarsest / upsample <= 1.01 * limit) return [];
  const factor = UPSAMPLINGS.find((each) => coarsest / each <= limit) ?? 8;
  const advice = factor > upsample ? ` Try --upsample ${factor}.` : "";
  return [
    `The image's pixel, ${formatNumber(coarsest / upsample)} Å, is coarser than the ${formatNumber(limit)} Å that this aperture resolves.${advice}`,
  ];
}
