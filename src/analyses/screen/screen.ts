// Screening: what was recorded, in one pass over the file.

import { chooseBackend } from "../../compute/choose.ts";
import {
  addInto,
  type NdArray,
  ndArray,
  type SumDtype,
  sizeOf,
  sumDtypeOf,
  type TypedArray,
  toFloat64,
} from "../../core/arrays.ts";
import { Stages } from "../../core/control.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { withLoops } from "../../core/loops.ts";
import { mean } from "../../core/maths.ts";
import { pixelFrequency } from "../../core/optics/wavelength.ts";
import { calibrationWarnings } from "../../dataset/calibration.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { type Result, recordBackend, sourceAsOpened } from "../../dataset/provenance.ts";
import type { View } from "../../dataset/view.ts";
import { apertureRadiusPx, type Disk } from "../../instrument/beam/bands.ts";
import type { DiskSearch } from "../../instrument/beam/find-disk.ts";
import { type DetectorFindings, detectorArrays, recordDetector } from "../../instrument/detector/record.ts";
import { isBrightFieldFlat, spoilsBrightField } from "../../instrument/detector/warnings.ts";
import { centresLessPlane } from "../../instrument/dpc/center-of-mass.ts";
import {
  type Dpc,
  integrateDpc,
  isTelling,
  type RotationEvidence,
  type SettledOrientation,
  settleOrientation,
} from "../../instrument/dpc/dpc.ts";
import { type DpcInput, OrientationFinder } from "../../instrument/dpc/orientation.ts";
import type { Confidence } from "../../instrument/dpc/polarity.ts";
import { centresBesideField, dpcInputOf } from "../../instrument/geometry/dpc-input.ts";
import { fieldDoubts, geometryBesideField, hiddenFieldWarning } from "../../instrument/geometry/field-signs.ts";
import { type Corrections, correctionsOf, type PatternGeometry } from "../../instrument/geometry/geometry.ts";
import type { OrientationOptions } from "../../instrument/options.ts";
import { spareMemory } from "../../instrument/survey/budget.ts";
import { surveyInPlace } from "../../instrument/survey/in-place.ts";
import { checkDisk, survey } from "../../instrument/survey/survey.ts";
import { countEmptyFrames, isBeamInDoubt, isCut, surveyWarnings } from "../../instrument/survey/warnings.ts";
import type { ScreenOptions } from "./options.ts";

/** iDPC integrates even a slight wander into a bowl that hides a faint specimen. */
const LEAST_DESCAN_PX = 0.02;

interface ScreenFindings {
  readonly corrected?: Corrections;
  /** Present if a field in the specimen moves the whole disk. DPC is 0 on the `sides` of the field, or else at its `mean`. */
  readonly field?: { readonly zero: "sides" | "mean" };
  /** In the disk, the detector, the rotation and the transpose. `low` comes with a warning that says what would settle it. */
  readonly confidence: Confidence;
  readonly disk: Disk;
  readonly diskOrigin: "found" | "given" | "stand-in";
  /** Of a disk that was found. Only a sharp one is the aperture, whose semiangle gives a scale. */
  readonly diskEdge?: DiskSearch["edge"];
  /** Null for a scan under 3 positions wide. */
  readonly rotationDeg: number | null;
  readonly transposed: boolean;
  readonly rotationEvidence?: RotationEvidence;
  /** `idpc` times this is in radians. Present when the calibration is known. */
  readonly idpcToRadians?: number;
  /** Present if read noise confined the centre of mass to this distance from the disk's centre. */
  readonly centerOfMassRadiusPx?: number;
  readonly meanCountsPerFrame: number;
  readonly hotPixels: readonly Pair[];
  /** Absent in a bundle from before the detector was measured. */
  readonly detector?: DetectorFindings;
}

type ScreenArrays = Readonly<
  Record<"mean_dp" | "com_row" | "com_col", NdArray<"float64">> &
    Record<"total" | "bf" | "abf" | "adf" | "df", NdArray<SumDtype>> &
    Partial<Record<"dpc_row" | "dpc_col" | "idpc", NdArray<"float64">>> &
    ReturnType<typeof detectorArrays>
>;

export type ScreenResult = Result<"screen", ScreenFindings, ScreenArrays>;

export function parameters(view: View, options: ScreenOptions): Result["parameters"] {
  return {
    calibration: view.calibration(options),
    disk: checkDisk(options.disk),
    rotationDeg: options.rotationDeg,
    transposed: options.transposed,
    descan: options.descan ?? null,
  };
}

function difference(a: TypedArray<SumDtype>, b: TypedArray<SumDtype>): TypedArray<SumDtype> {
  const result = a.slice();
  addInto(result, b, -1);
  return result;
}

function analyseDpc(
  input: DpcInput,
  options: OrientationOptions,
  { field, isShaded }: PatternGeometry,
): Dpc & SettledOrientation & { isShaded?: boolean; hasSignal: boolean } {
  const finder = new OrientationFinder(input);
  const orientation = settleOrientation(finder, options);
  return {
    ...orientation,
    ...integrateDpc(input, orientation, field !== undefined),
    // A defocused probe has contrast within its disk too, but with no shift of the disk, and plainly no curl.
    isShaded: isShaded && (field !== undefined || !finder.find().transposeIsClear),
    hasSignal: field !== undefined || isTelling(finder.find()),
  };
}

function fieldWarnings({ field }: PatternGeometry): string[] {
  if (!field) return [];
  const zero = field.restPx
    ? "where the disk rests on both sides of the field"
    : "at its mean, which need not be zero field";
  return [
    `An electric or magnetic field moves the whole disk. DPC keeps that, and is 0 ${zero}. To measure it, run fields.`,
  ];
}

export async function run(dataset: Dataset, options: ScreenOptions): Promise<ScreenResult> {
  const stages = new Stages(options);
  const stored = viewOf(dataset);
  const asked = parameters(stored, options);
  const backend = await chooseBackend(options);
  const [view, found] = await surveyInPlace(stored, (each) =>
    survey(each, backend, checkDisk(options.disk), stages, spareMemory(each, backend, options)),
  );

  const { scanShape, detectorShape } = view;
  const total = found.exactTotals;
  const [withinHalf, bf, withinTwice] = found.within;
  const [df, abf, adf] = withLoops(backend.loops, () => [
    difference(total, bf),
    difference(bf, withinHalf),
    difference(withinTwice, bf),
  ]);
  const step = asked.calibration.stepAngstrom?.value;
  const stage = <Value>(name: string, work: () => Value): Promise<Value> =>
    stages.run(name, () => withLoops(backend.loops, work));
  const geometry = await stages.run("disk", (control) =>
    geometryBesideField(view, spareMemory(view, backend, options).backend, found, options, LEAST_DESCAN_PX, control),
  );
  const { field } = geometry;
  const com = await stage("dpc", () => {
    if (!options.descan) return found.centres;
    return field ? centresBesideField(scanShape, found, geometry) : centresLessPlane(found, scanShape);
  });
  const dpc = await stage("dpc", () =>
    Math.min(...scanShape) < 3
      ? undefined
      : analyseDpc(
          dpcInputOf(view, found, geometry, asked.calibration, backend.fourier, options.descan ? com : undefined),
          options,
          geometry,
        ),
  );

  // Where descan was all that moved the disk, it may be the very field that was sought.
  const isLone = dpc?.hasSignal === false;
  const hidden =
    options.descan === undefined && (isLone || field || asked.calibration.semiangleMrad)
      ? hiddenFieldWarning(geometry, found, asked.calibration)
      : [];
  const doubts = [
    ...(isLone ? hidden : []),
    ...fieldDoubts({ field, isShaded: dpc?.isShaded }, options),
    ...(dpc?.doubts ?? ["The scan is under 3 positions wide, so there is no DPC and no rotation."]),
  ];
  const isDiskInDoubt = isBeamInDoubt(found, options.disk !== undefined) || isCut(found.disk, detectorShape);
  const detector = recordDetector(view, found.detector, found);
  const isSpoiled = spoilsBrightField(detector, area(scanShape));
  const diskOrigin = options.disk ? "given" : found.search.disk ? "found" : "stand-in";
  const diskEdge = options.disk ? undefined : found.search.edge;
  const frequency = pixelFrequency(asked.calibration, apertureRadiusPx({ disk: found.disk, diskOrigin, diskEdge }));
  const counts = (data: TypedArray<SumDtype>): NdArray<SumDtype> => ndArray(sumDtypeOf(view.dtype), scanShape, data);
  const image = (data: Float64Array): NdArray<"float64"> => ndArray("float64", scanShape, data);
  return {
    operation: "screen",
    source: sourceAsOpened(view),
    parameters: asked,
    backend: recordBackend(backend),
    results: {
      confidence: doubts.length > 0 || isDiskInDoubt || isSpoiled ? "low" : "high",
      disk: found.disk,
      diskOrigin,
      diskEdge,
      ...correctionsOf(geometry),
      ...(field && { field: { zero: field.restPx ? "sides" : "mean" } }),
      rotationDeg: dpc?.rotationDeg ?? null,
      transposed: dpc?.transposed ?? false,
      rotationEvidence: dpc?.evidence,
      idpcToRadians: dpc && frequency && step ? 2 * Math.PI * frequency * step[0] : undefined,
      centerOfMassRadiusPx: found.massRadiusPx,
      meanCountsPerFrame: withLoops(backend.loops, () => mean(toFloat64(total))),
      hotPixels: found.search.hotPixels,
      detector,
    },
    arrays: {
      mean_dp: ndArray("float64", detectorShape, found.meanPattern),
      total: counts(total),
      bf: counts(bf),
      abf: counts(abf),
      adf: counts(adf),
      df: counts(df),
      com_row: image(com.row),
      com_col: image(com.col),
      ...(dpc && { dpc_row: image(dpc.gradient.row), dpc_col: image(dpc.gradient.col), idpc: image(dpc.phase) }),
      ...detectorArrays(view, found.detector, found.faults),
    },
    warnings: [
      ...surveyWarnings(view, found, options.disk !== undefined),
      ...calibrationWarnings(view, options),
      ...fieldWarnings(geometry),
      ...(isLone ? [] : hidden),
      // Clipping or overflow is then the cause of any doubt about the rotation.
      ...(dpc && (isBrightFieldFlat(detector) || detector.wrapsAfter) ? [] : doubts),
    ],
    metrics: {
      frames: area(scanShape),
      payloadBytes: area(scanShape) * area(detectorShape) * sizeOf(view.dtype),
      passes: found.passes,
      emptyFrames: countEmptyFrames(found),
      nonFiniteValues: found.nonFinite,
    },
    timing: stages.timing(),
  };
}
