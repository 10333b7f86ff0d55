// Parallax: each bright-field pixel sees a shifted image. Undo the shifts and sum, and read the aberrations off them.

import { type NdArray, ndArray } from "../../core/arrays.ts";
import { type Control, Stages } from "../../core/control.ts";
import { area, type Pair } from "../../core/geometry.ts";
import type { FirstOrder } from "../../core/optics/shifts.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { type Result, recordBackend, recordSource } from "../../dataset/provenance.ts";
import type { View } from "../../dataset/view.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import { findBrightField, isCalibrated, requireCalibration } from "../../instrument/bright-field/bright-field.ts";
import { directDoubts } from "../../instrument/bright-field/detector-harm.ts";
import { planMemory } from "../../instrument/bright-field/memory-plan.ts";
import { orientationByDpc } from "../../instrument/bright-field/orientation.ts";
import { PixelImageSource } from "../../instrument/bright-field/pixel-image-source.ts";
import { strengthDoubts } from "../../instrument/bright-field/strength.ts";
import type { DetectorFindings } from "../../instrument/detector/record.ts";
import { type Confidence, type Polarity, polarityOf } from "../../instrument/dpc/polarity.ts";
import { type Corrections, correctionsOf } from "../../instrument/geometry/geometry.ts";
import { FitBand, MOST_FIT_FREQUENCIES } from "../../instrument/probe/band.ts";
import type { FitEvidence } from "../../instrument/probe/evidence.ts";
import { fitProbe } from "../../instrument/probe/fit.ts";
import { ProbeJudge, type Verdict } from "../../instrument/probe/given-probe.ts";
import { type EvidenceArrays, evidenceArrays } from "../../instrument/probe/pictures.ts";
import { type FitPlan, planFit } from "../../instrument/probe/plan.ts";
import { describeSetting, givenValues, shiftMatrixOf } from "../../instrument/probe/setting.ts";
import { checkDisk } from "../../instrument/survey/survey.ts";
import { alignedImages } from "./images.ts";
import { measureShifts, type ShiftMeasurement } from "./measure-shifts.ts";
import type { ParallaxOptions } from "./options.ts";
import { shiftsOfPixels } from "./transfer.ts";

interface ParallaxFindings extends FirstOrder {
  /** Absent in a bundle from before the detector was measured. */
  readonly detector?: DetectorFindings;
  readonly corrected?: Corrections;
  /** In all that was estimated. `low` comes with a warning that says what would settle it. */
  readonly confidence: Confidence;
  /** Absent if the aberrations were given, and nothing was fitted. */
  readonly evidence?: FitEvidence;
  /** The parameters that were fitted. Absent in a bundle from before any could be given but the rotation. */
  readonly fitted?: readonly string[];
  readonly disk: Disk;
  readonly upsample: number;
  /** The median distance of a measured shift from the fit. Absent if none could be measured, as on a fine lattice. */
  readonly residualAngstrom?: number;
  /** The evidence for the 180-degree choice. Absent if the rotation was given. */
  readonly polarity?: Polarity;
}

/**
 * `image` is the aligned sum, in counts, and `phase` is that with its transfer function divided out, in radians.
 * Bundles from before that was done have no `phase`.
 * `shifts` is (detector row, detector column, 2): the fitted shift of each
 * pixel that was used, in angstrom, and 0 elsewhere. Each row of `measured_shifts` is one detector bin: its angle
 * in mrad and its shift in angstrom, both as (row, column).
 */
type ParallaxArrays = Readonly<
  Record<"image" | "shifts" | "measured_shifts" | "mean_dp", NdArray<"float64">> &
    Partial<Pick<EvidenceArrays, keyof EvidenceArrays> & { phase: NdArray<"float32"> }>
>;

export type ParallaxResult = Result<"parallax", ParallaxFindings, ParallaxArrays>;

/** Undefined if the aberrations are taken as they were given. */
export function check(options: ParallaxOptions): FitPlan | undefined {
  const given = givenValues(options);
  return options.fit || Object.keys(given).every((name) => name === "rotation") ? planFit(options, {}) : undefined;
}

export function parameters(
  view: View,
  options: ParallaxOptions,
): Result["parameters"] & { upsample: number; amplitudeContrast: number } {
  const upsample = options.upsample ?? 1;
  return {
    upsample,
    aberrations: options.aberrations,
    fit: options.fit,
    amplitudeContrast: options.amplitudeContrast ?? 0.07,
    rotationDeg: options.rotationDeg,
    transposed: options.transposed,
    calibration: requireCalibration(view, options),
    disk: checkDisk(options.disk),
    descan: options.descan,
  };
}

interface Probed extends Verdict {
  readonly measured?: ShiftMeasurement;
  readonly findings?: Pick<ParallaxFindings, "evidence" | "polarity">;
  readonly pictures?: EvidenceArrays;
}

async function fitted(pixelImages: PixelImageSource, plan: FitPlan, stages: Stages): Promise<Probed> {
  using band = await stages.run("prepare", (control) => FitBand.prepare(pixelImages, control));
  const fit = await fitProbe(band, plan, stages);
  const { setting, doubts, branch, evidence } = fit;
  const polarity = fit.branchWasOpen ? polarityOf(branch.darkField, branch.clear, branch.skewness) : undefined;
  const measured = await stages.run("fit", (control) => measureShifts(band, shiftMatrixOf(setting), control));
  const pictures = await stages.run("fit", (control) => evidenceArrays(band, fit, control));
  return { setting, doubts, measured, findings: { polarity, evidence }, pictures };
}

async function asGiven(pixelImages: PixelImageSource, options: ParallaxOptions, control: Control): Promise<Probed> {
  const { rotationDeg, transposed } = options;
  const byDpc = orientationByDpc(pixelImages.field)({ rotationDeg, transposed });
  using judge = await ProbeJudge.prepare(pixelImages, control);
  const verdict = await judge.judge({ given: givenValues(options), transposed }, byDpc, control);
  return { ...verdict, measured: await measureShifts(judge.band, shiftMatrixOf(verdict.setting), control) };
}

export function parityOptions(view: View, options: ParallaxOptions): ParallaxOptions | undefined {
  return isCalibrated(view) ? options : undefined;
}

export async function run(dataset: Dataset, options: ParallaxOptions): Promise<ParallaxResult> {
  const stages = new Stages(options);
  const view = viewOf(dataset);
  const asked = parameters(view, options);
  const { upsample } = asked;
  const plan = check(options);
  const field = await stages.run("prepare", () => findBrightField(view, options, new Stages(options)));
  using pixelImages = new PixelImageSource(
    field,
    planMemory(field, { cachedFrequencies: 0, bandFrequencies: MOST_FIT_FREQUENCIES, upsample, loss: false }),
  );

  const probed = plan
    ? await fitted(pixelImages, plan, stages)
    : await stages.run("check", (control) => asGiven(pixelImages, options, control));
  const { setting, measured } = probed;
  const shifts = shiftsOfPixels(field, setting);
  const images = await stages.run("reconstruct", (control) =>
    alignedImages(pixelImages, setting, shifts, asked, control),
  );
  const { aberrations, rotationDeg, transposed } = describeSetting(setting);
  const ofStrength = await stages.run("check", (control) => strengthDoubts(field, control));
  const doubts = directDoubts(field, [...ofStrength, ...probed.doubts]);
  const shiftMap = new Float64Array(2 * area(view.detectorShape));
  for (const [i, pixel] of field.pixels.entries()) shiftMap.set(shifts.subarray(2 * i, 2 * i + 2), 2 * pixel);
  const table = (measured?.shifts ?? [])
    .flatMap(({ angleMrad, shiftAngstrom }): Pair[] => [angleMrad, shiftAngstrom])
    .flat();
  return {
    operation: "parallax",
    source: recordSource(view),
    parameters: asked,
    backend: recordBackend(field.backend),
    results: {
      confidence: doubts.length > 0 || field.inDoubt ? "low" : "high",
      disk: field.geometry.disk,
      detector: field.recordedDetector,
      ...correctionsOf(field.geometry),
      aberrations,
      rotationDeg,
      transposed,
      upsample,
      residualAngstrom: measured?.residualAngstrom,
      fitted: plan?.free ?? [],
      ...probed.findings,
    },
    arrays: {
      image: images.image,
      phase: images.phase,
      shifts: ndArray("float64", [...view.detectorShape, 2], shiftMap),
      measured_shifts: ndArray("float64", [table.length / 4, 4], Float64Array.from(table)),
      mean_dp: ndArray("float64", view.detectorShape, field.survey.meanPattern),
      ...probed.pictures,
    },
    warnings: [...field.warnings, ...doubts],
    metrics: {
      brightFieldPixels: field.pixels.length,
      alignmentGain: measured?.gain ?? 0,
      passes: field.survey.passes + pixelImages.passes,
    },
    timing: stages.timing(),
  };
}
