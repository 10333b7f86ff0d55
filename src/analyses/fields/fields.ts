// Magnetic and electric fields: each disk's shift from its edge, against a zero, in the scan's frame.
import { chooseBackend } from "../../compute/choose.ts";
import { type NdArray, ndArray } from "../../core/arrays.ts";
import type { Calibration } from "../../core/calibration.ts";
import { Stages } from "../../core/control.ts";
import { invalidOption } from "../../core/errors.ts";
import { area, checkRegion, type Pair } from "../../core/geometry.ts";
import { withLoops } from "../../core/loops.ts";
import { pixelFrequency, wavelengthAngstrom } from "../../core/optics/wavelength.ts";
import { calibrationWarnings } from "../../dataset/calibration.ts";
import { type Dataset, isOpenDataset, viewOf } from "../../dataset/dataset.ts";
import { type Result, recordBackend, recordSource } from "../../dataset/provenance.ts";
import { planReading } from "../../dataset/reading.ts";
import type { View } from "../../dataset/view.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import { fillPixels } from "../../instrument/beam/faults/clean-pattern.ts";
import { noSignal } from "../../instrument/bright-field/bright-field.ts";
import { type DetectorFindings, recordDetector } from "../../instrument/detector/record.ts";
import { imageWithoutAfterglow } from "../../instrument/detector/response/undo-afterglow.ts";
import type { VectorField } from "../../instrument/dpc/center-of-mass.ts";
import { type SettledOrientation, settleOrientation } from "../../instrument/dpc/dpc.ts";
import { type DpcInput, OrientationFinder } from "../../instrument/dpc/orientation.ts";
import type { Confidence } from "../../instrument/dpc/polarity.ts";
import { toScanFrame } from "../../instrument/dpc/rotation.ts";
import { EdgeFinder, ellipseOf, isSpot } from "../../instrument/edge/edges.ts";
import { STILL } from "../../instrument/geometry/descan.ts";
import { rounded } from "../../instrument/geometry/dpc-input.ts";
import { type Corrections, correctionsOf, measureGeometry } from "../../instrument/geometry/geometry.ts";
import {
  blockMap,
  lengthOf,
  MAP_SIDE,
  noisePx,
  residualsOf,
  structurePx,
} from "../../instrument/geometry/shift-map.ts";
import { surveyBytes } from "../../instrument/survey/budget.ts";
import { surveyInPlace } from "../../instrument/survey/in-place.ts";
import { checkDisk, survey } from "../../instrument/survey/survey.ts";
import { withDetail } from "./detail.ts";
import { doubtsOfMeasurement, shadingOf } from "./doubts.ts";
import { curlErrorPx, leakOf } from "./leak.ts";
import type { FieldsOptions } from "./options.ts";
import { type ReadingName, readingsOf } from "./readings.ts";
import { straysOf } from "./strays.ts";
import { checkVacuum, vacuumPath } from "./vacuum.ts";
import { takeZero, type Zero } from "./zero.ts";

/** The survey's images, the readings, the mirrored integral and the bundle. */
const BYTES_PER_POSITION = 900;

interface FieldsFindings {
  readonly confidence: Confidence;
  readonly zero: Zero;
  readonly corrected?: Corrections;
  /** The radius is that of single frames. */
  readonly disk: Disk;
  /** The standard deviation of the rim's blur. */
  readonly edgeWidthPx: number;
  readonly rotationDeg: number;
  readonly transposed: boolean;
  readonly pixelMicrorad?: number;
  /** The standard deviation of each part of the shift, at each position: the counts' noise, and any drift or wobble of the beam. */
  readonly noisePx: number;
  /** The shortest period that keeps half of its strength, beside the probe's own blur. Absent in an older bundle. */
  readonly resolutionSteps?: number;
  /** Where no disk was found, in a frame that is not bad. These are NaN in every map but the phase. */
  readonly lostPositions: number;
  readonly units: Readonly<Record<"magnetic" | "electric" | "chargeDensity", string>>;
  readonly detector: DetectorFindings;
}

type FieldsArrays = Readonly<
  Record<"disk_centre" | "shift_row" | "shift_col" | "mean_dp", NdArray<"float64">> &
    Partial<Record<ReadingName, NdArray<"float64">>>
>;

export type FieldsResult = Result<"fields", FieldsFindings, FieldsArrays>;

export function parameters(view: View, options: FieldsOptions): Result["parameters"] {
  const { vacuum, reference, thicknessNm, rotationDeg, transposed, descan } = options;
  return {
    calibration: view.calibration(options),
    vacuum: isOpenDataset(vacuum) ? recordSource(viewOf(vacuum)) : vacuum && "centres",
    reference,
    thicknessNm,
    rotationDeg,
    transposed,
    disk: checkDisk(options.disk),
    descan: descan ?? null,
  };
}

function pixelMicroradOf(calibration: Calibration, apertureRadiusPx: number | undefined): number | undefined {
  const { voltageKv, pixelMrad, semiangleMrad } = calibration;
  const frequency = pixelFrequency(calibration, apertureRadiusPx);
  if (frequency && voltageKv) return 1e6 * frequency * wavelengthAngstrom(voltageKv.value);
  const mrad = pixelMrad?.value ?? (semiangleMrad && apertureRadiusPx && semiangleMrad.value / apertureRadiusPx);
  return mrad && 1e3 * mrad;
}

function orientationOf(input: DpcInput, options: FieldsOptions, isShaded: boolean): SettledOrientation {
  const { rotationDeg, transposed } = options;
  const isGiven = rotationDeg !== undefined && transposed !== undefined;
  const map = blockMap(input.field, input.shape, MAP_SIDE);
  const residuals = residualsOf(map, STILL);
  // What is left of the grains is no evidence against what was given.
  const isFaint = isShaded || structurePx(residuals, map.shape) < noisePx(residuals, map.shape);
  if (Math.min(...input.shape) >= 3 && !(isGiven && isFaint))
    return settleOrientation(new OrientationFinder(input), options);
  const doubt =
    "A scan under 3 positions wide does not show its rotation. Give --rotation, and --transpose or --no-transpose.";
  return { rotationDeg: rotationDeg ?? 0, transposed: transposed ?? false, doubts: isGiven ? [] : [doubt] };
}

function interleaved({ row, col }: VectorField): Float64Array {
  return new Float64Array(2 * row.length).map((_, at) => (at % 2 ? col : row)[at >> 1]);
}

export async function run(dataset: Dataset, options: FieldsOptions): Promise<FieldsResult> {
  const stages = new Stages(options);
  const stored = viewOf(dataset);
  const { scanShape, detectorShape } = stored;
  const asked = parameters(stored, options);
  const { calibration } = asked;
  if (stored.positions)
    throw invalidOption("this needs a raster of positions, not scattered ones: choose a part with --region");
  checkRegion(options.reference, scanShape, "scan");
  checkVacuum(stored, options.vacuum);
  const chosen = await chooseBackend(options);
  const plan = planReading(stored, chosen, options, {
    bytes: area(scanShape) * BYTES_PER_POSITION + surveyBytes(stored),
    share: 0.9,
  });
  const { backend } = plan;
  const [view, found] = await surveyInPlace(stored, (each) =>
    survey(each, chosen, checkDisk(options.disk), stages, plan),
  );
  const stage = <Value>(name: string, work: () => Value): Promise<Value> =>
    stages.run(name, () => withLoops(backend.loops, work));

  const { descan: guess = STILL } = await stage("disk", () => measureGeometry(view, found, { disk: options.disk }, 0));
  const finder = new EdgeFinder(view, backend, found, guess);
  const outline = await stages.run("disk", (control) => finder.outline(control));
  if (!outline)
    throw noSignal(
      view,
      "its frames show no bright-field disk whose edge can be followed",
      "Screen it; then give --disk ROW,COL,RADIUS, or --scan-bin 2 if single frames are too faint",
    );
  const centres = await stages.run("edges", (control) => finder.centres(outline, control));
  const strays = straysOf(centres, scanShape);
  for (const at of strays) for (const part of [centres.row, centres.col]) part[at] = Number.NaN;
  const bad = new Set([...found.faults.badFrames.keys(), ...strays]);
  const { vacuum: empty } = options;
  const vacuum = empty
    ? await stages.run("vacuum", (control) => vacuumPath(empty, view, backend, found, outline, control))
    : undefined;

  const zeroed = await stage("zero", () => takeZero(centres, scanShape, found.totals, vacuum, options));
  const ellipse = calibration.ellipse?.value ?? (options.disk ? undefined : ellipseOf(outline));
  const gaps = new Uint8Array(area(scanShape)).map((_, at) => Number(Number.isNaN(centres.row[at])));
  const lost = [...gaps.keys()].filter((at) => gaps[at] && !bad.has(at));
  const { afterglow } = found.detector;
  const mended = (image: Float64Array): Float64Array => {
    const whole = fillPixels(image, scanShape, gaps).map((own) => own || 0);
    return afterglow ? imageWithoutAfterglow(view, afterglow, whole) : whole;
  };
  const step = calibration.stepAngstrom?.value;
  const frequency = pixelFrequency(calibration, outline.radiusPx);
  const reachPx: Pair | undefined =
    step && frequency ? [1 / (step[0] * frequency), 1 / (step[1] * frequency)] : undefined;
  const ofEdge = await stage("fields", () => ({ row: mended(zeroed.shift.row), col: mended(zeroed.shift.col) }));
  const detail = await stages.run("fields", (control) =>
    withDetail(
      ofEdge,
      { shape: scanShape, gaps, fourier: backend.fourier },
      isSpot(outline) ? undefined : outline,
      reachPx,
      (positions) => finder.bandShifts(outline, centres, positions, control),
    ),
  );
  const field = await stage("fields", () => rounded(detail.shift, { ellipse }));
  const input = { field, shape: scanShape, aspect: step ? step[1] / step[0] : 1, fourier: backend.fourier };
  const shadingPx = shadingOf(centres, found.centres, scanShape);
  const orientation = await stage("fields", () => orientationOf(input, options, shadingPx > 0));
  const shift = toScanFrame(field, orientation);
  const leakPx = await stage("fields", () =>
    orientation.doubts.length > 0 ? 0 : leakOf(shift, toScanFrame(found.centres, orientation), scanShape, input.aspect),
  );
  const ofCurlPx = await stage("fields", () =>
    orientation.doubts.length > 0 ? 0 : curlErrorPx(shift, scanShape, input.aspect, backend.fourier),
  );
  const errorPx = Math.max(ofCurlPx, vacuum?.wobblePx ?? 0);
  const fieldPx = lengthOf(blockMap(shift, scanShape, MAP_SIDE).sightings.map(({ centre }) => centre));
  const pixelMicrorad = pixelMicroradOf(calibration, isSpot(outline) ? undefined : outline.radiusPx);
  const readings = await stage("fields", () =>
    readingsOf(shift, scanShape, pixelMicrorad, calibration, options.thicknessNm ?? 1, backend.fourier),
  );
  const maps = Object.entries({ shift_row: shift.row, shift_col: shift.col, ...readings });
  for (const [name, image] of maps) if (name !== "phase") for (const at of lost) image[at] = Number.NaN;

  const detector = recordDetector(view, found.detector, found);
  const measurement = doubtsOfMeasurement(
    view,
    found,
    {
      outline,
      shadingPx,
      leakPx,
      errorPx,
      noisePx: detail.noisePx,
      fieldPx,
      isIncomplete: detail.isIncomplete,
      lost,
      badFrames: bad.size,
      detector,
      calibration,
      pixelMicrorad,
    },
    options,
  );
  const doubts = [...measurement.doubts, ...zeroed.doubts, ...orientation.doubts];
  return {
    operation: "fields",
    source: recordSource(view),
    parameters: asked,
    backend: recordBackend(backend),
    results: {
      confidence: doubts.length > 0 ? "low" : "high",
      zero: zeroed.zero,
      ...correctionsOf({ descan: zeroed.descan, ellipse }),
      disk: { ...found.disk, radiusPx: outline.radiusPx },
      edgeWidthPx: outline.widthPx,
      rotationDeg: orientation.rotationDeg,
      transposed: orientation.transposed,
      pixelMicrorad,
      noisePx: Math.hypot(detail.noisePx, errorPx),
      resolutionSteps: detail.resolutionSteps,
      lostPositions: lost.length,
      units: options.thicknessNm
        ? { magnetic: "T", electric: "V/nm", chargeDensity: "e/nm³" }
        : { magnetic: "T nm", electric: "V", chargeDensity: "e/nm²" },
      detector,
    },
    arrays: {
      ...(Object.fromEntries(
        maps.map(([name, image]) => [name, ndArray("float64", scanShape, image)]),
      ) as FieldsArrays),
      disk_centre: ndArray("float64", [...scanShape, 2], interleaved(centres)),
      mean_dp: ndArray("float64", detectorShape, found.meanPattern),
    },
    warnings: [...view.warnings, ...calibrationWarnings(view, options), ...doubts, ...measurement.notes],
    metrics: { frames: area(scanShape), passes: found.passes + 1 },
    timing: stages.timing(),
  };
}
