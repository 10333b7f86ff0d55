// Parallax: each bright-field pixel sees a shifted image. Undo the shifts and sum, and read the aberrations off them.

import { type NdArray, ndArray } from "../../core/arrays.ts";
import { Stages } from "../../core/control.ts";
import { realPart } from "../../core/fft.ts";
import { area, type Pair } from "../../core/geometry.ts";
import type { Matrix } from "../../core/linear-algebra.ts";
import { sum } from "../../core/maths.ts";
import type { FirstOrder } from "../../core/optics/shifts.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { type Result, recordBackend, recordSource } from "../../dataset/provenance.ts";
import type { View } from "../../dataset/view.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import { findBrightField, isCalibrated, requireCalibration } from "../../instrument/bright-field/bright-field.ts";
import { directDoubts } from "../../instrument/bright-field/detector-harm.ts";
import type { BrightField } from "../../instrument/bright-field/field.ts";
import { frequenciesInBand, gridQPoints, spectrumOnGrid } from "../../instrument/bright-field/half-plane.ts";
import { planMemory } from "../../instrument/bright-field/memory-plan.ts";
import { PixelImageSource } from "../../instrument/bright-field/pixel-image-source.ts";
import { SpectraSet } from "../../instrument/bright-field/spectra-set.ts";
import { contrastGain } from "../../instrument/detector/model.ts";
import type { DetectorFindings } from "../../instrument/detector/record.ts";
import { type Confidence, type Polarity, polarityOf } from "../../instrument/dpc/polarity.ts";
import { type Corrections, correctionsOf } from "../../instrument/geometry/geometry.ts";
import { FitBand, MOST_FIT_FREQUENCIES } from "../../instrument/probe/band.ts";
import type { FitEvidence } from "../../instrument/probe/evidence.ts";
import { fitProbe } from "../../instrument/probe/fit.ts";
import { mradPerFrequency } from "../../instrument/probe/guess-shifts.ts";
import { type EvidenceArrays, evidenceArrays } from "../../instrument/probe/pictures.ts";
import { planFit } from "../../instrument/probe/plan.ts";
import { describeSetting, shiftMatrixOf } from "../../instrument/probe/setting.ts";
import { checkDisk } from "../../instrument/survey/survey.ts";
import { measureShifts } from "./measure-shifts.ts";
import type { ParallaxOptions } from "./options.ts";

interface ParallaxFindings extends FirstOrder {
  /** Absent in a bundle from before the detector was measured. */
  readonly detector?: DetectorFindings;
  readonly corrected?: Corrections;
  /** In all that was estimated. `low` comes with a warning that says what would settle it. */
  readonly confidence: Confidence;
  readonly evidence: FitEvidence;
  readonly disk: Disk;
  readonly upsample: number;
  /** The median distance of a measured shift from the fit. Absent if none could be measured, as on a fine lattice. */
  readonly residualAngstrom?: number;
  /** The evidence for the 180-degree choice. Absent if the rotation was given. */
  readonly polarity?: Polarity;
}

/**
 * `image` is the aligned sum, in counts. `shifts` is (detector row, detector column, 2): the fitted shift of each
 * pixel that was used, in angstrom, and 0 elsewhere. Each row of `measured_shifts` is one detector bin: its angle
 * in mrad and its shift in angstrom, both as (row, column).
 */
type ParallaxArrays = Readonly<
  Record<"image" | "shifts" | "measured_shifts" | "mean_dp", NdArray<"float64">> &
    Pick<EvidenceArrays, keyof EvidenceArrays>
>;

export type ParallaxResult = Result<"parallax", ParallaxFindings, ParallaxArrays>;

export function parameters(view: View, options: ParallaxOptions): Result["parameters"] & { upsample: number } {
  const upsample = options.upsample ?? 1;
  return {
    upsample,
    rotationDeg: options.rotationDeg,
    transposed: options.transposed,
    calibration: requireCalibration(view, options),
    disk: checkDisk(options.disk),
    descan: options.descan,
  };
}

function shiftsOfPixels(field: BrightField, matrix: Matrix): Float64Array {
  const { frequencies } = field;
  return frequencies.map((_, at) => {
    const row = 2 * (at & 1);
    return mradPerFrequency(field) * (matrix[row] * frequencies[at & ~1] + matrix[row + 1] * frequencies[at | 1]);
  });
}

export function parityOptions(view: View, options: ParallaxOptions): ParallaxOptions | undefined {
  return isCalibrated(view) ? options : undefined;
}

export async function run(dataset: Dataset, options: ParallaxOptions): Promise<ParallaxResult> {
  const stages = new Stages(options);
  const view = viewOf(dataset);
  const asked = parameters(view, options);
  const { upsample } = asked;
  const known = { rotationDeg: options.rotationDeg, transposed: options.transposed };
  const field = await stages.run("prepare", () => findBrightField(view, options, new Stages(options)));
  using pixelImages = new PixelImageSource(
    field,
    planMemory(field, { cachedFrequencies: 0, bandFrequencies: MOST_FIT_FREQUENCIES, upsample, loss: false }),
  );

  using band = await stages.run("prepare", (control) => FitBand.prepare(pixelImages, control));
  const fit = await fitProbe(band, planFit(known, {}), stages);
  const matrix = shiftMatrixOf(fit.setting);
  const measured = await stages.run("fit", (control) => measureShifts(band, matrix, control));
  const pictures = await stages.run("fit", (control) => evidenceArrays(band, fit, control));
  const shifts = shiftsOfPixels(field, matrix);

  const grid = { shape: view.scanShape, step: field.step };
  using spectra = new SpectraSet(pixelImages, frequenciesInBand(grid, 0, Infinity), 0);
  const qPoints = gridQPoints(grid, spectra.frequencies, Infinity, upsample);
  const sums = await stages.run("reconstruct", (control) =>
    spectra.sum(({ spectra, part }) => spectra.shiftedSum(qPoints, part(shifts), control), control),
  );
  const spectrum = spectrumOnGrid(qPoints, sums, 2, contrastGain(field.detector) * upsample ** 2, 1);
  spectrum[0] = sum(field.means) * area(qPoints.shape);

  const image = realPart(field.backend.fourier.ifft2(spectrum, qPoints.shape));
  const { aberrations, rotationDeg, transposed } = describeSetting(fit.setting);
  const doubts = directDoubts(field, fit.doubts);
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
      polarity: fit.branchWasOpen ? polarityOf(fit.branch.darkField, fit.branch.clear, fit.branch.skewness) : undefined,
      evidence: fit.evidence,
    },
    arrays: {
      image: ndArray("float64", qPoints.shape, image),
      shifts: ndArray("float64", [...view.detectorShape, 2], shiftMap),
      measured_shifts: ndArray("float64", [table.length / 4, 4], Float64Array.from(table)),
      mean_dp: ndArray("float64", view.detectorShape, field.survey.meanPattern),
      ...pictures,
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
