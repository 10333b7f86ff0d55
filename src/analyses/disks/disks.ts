// The Bragg disks of every pattern: a look at a sample, one pass, and the direct beam among what it found.
import { chooseBackend } from "../../compute/choose.ts";
import { fromFloat64, type NdArray, ndArray, type TypedArray, toFloat32, toFloat64 } from "../../core/arrays.ts";
import { Stages } from "../../core/control.ts";
import { invalidOption } from "../../core/errors.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { sum } from "../../core/maths.ts";
import { calibrationWarnings } from "../../dataset/calibration.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { type Result, recordBackend, recordSource, sha256 } from "../../dataset/provenance.ts";
import { readPositions } from "../../dataset/stream.ts";
import type { View } from "../../dataset/view.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import { type Ellipse, ellipseOf } from "../../instrument/beam/outline.ts";
import type { Descan } from "../../instrument/geometry/descan.ts";
import { darkFieldImage, mapOfDisks } from "./images.ts";
import { DisksMemory } from "./memory.ts";
import type { Noise } from "./noise.ts";
import type { DisksOptions } from "./options.ts";
import { findOrigins, gridOf } from "./origins.ts";
import { findPeaks, type Peaks } from "./peaks.ts";
import { planSearch, USUAL_THRESHOLD } from "./plan.ts";
import { reachOf } from "./rules.ts";
import { valuesOf } from "./vacuum.ts";

export interface DisksFindings {
  /** The direct beam in the middle of the scan, and the radius of every disk. */
  readonly disk: Disk;
  /** Whether the direct beam's own disk was found in less than half of the patterns, as under a beam stop. */
  readonly beamHidden: boolean;
  readonly descan: Descan;
  /** Present if the disks are not round. */
  readonly ellipse?: Ellipse;
  readonly template: "data" | "probe" | "vacuum";
  readonly noise: Noise;
  /** Bad, hot and shadowed ones. */
  readonly maskedPixels: number;
  /** The positions of `sample_patterns`. */
  readonly samples: readonly Pair[];
  /** The warnings that hold for whatever is made of these disks. */
  readonly searchWarnings: readonly string[];
}

export type DisksArrays = {
  /** Disks × 3: row, column and intensity, position after position. */
  readonly peaks: NdArray<"float32">;
  /** Position p has the disks from `peak_offsets[p]` up to `peak_offsets[p + 1]`. */
  readonly peak_offsets: NdArray<"int64">;
  /** The standard error of each disk's row and column, in pixels. */
  readonly peak_errors: NdArray<"float32">;
  readonly origin_row: NdArray<"float32">;
  readonly origin_col: NdArray<"float32">;
  readonly bragg_map: NdArray<"float32">;
  readonly template: NdArray<"float32">;
  readonly sample_patterns: NdArray<"float32">;
  readonly [darkField: `dark_field_${string}`]: NdArray<"float32">;
};

export type DisksResult = Result<"disks", DisksFindings, DisksArrays>;

/** A result of `disks`, or of an analysis that keeps them. */
export type WithDisks = Result<"disks" | "strain", DisksFindings, DisksArrays>;

const SAMPLE_PATTERNS = 4;

export function peaksOf({ peaks, peak_errors, peak_offsets }: DisksArrays): Peaks {
  return { values: peaks.data, errorsPx: peak_errors.data, offsets: toFloat64(peak_offsets.data) };
}

export function check({ probe, vacuum }: DisksOptions): void {
  if (probe && vacuum) throw invalidOption("give a probe or a vacuum region, not both");
}

export function searchParameters(view: View, options: DisksOptions): Result["parameters"] {
  const { probe, vacuum, disk, threshold = USUAL_THRESHOLD } = options;
  const probeRecord = probe && { shape: probe.shape, sha256: sha256(valuesOf(probe)) };
  return { calibration: view.calibration(options), probe: probeRecord, vacuum, disk, threshold };
}

export function parameters(view: View, options: DisksOptions): Result["parameters"] {
  return { ...searchParameters(view, options), darkFields: options.darkFields };
}

export function run(dataset: Dataset, options: DisksOptions): Promise<DisksResult> {
  return findDisks(dataset, options, new Stages(options));
}

/** `laterBytes` of the budget are kept for what is made of them. */
export async function findDisks(
  dataset: Dataset,
  options: DisksOptions,
  stages: Stages,
  laterBytes = 0,
): Promise<DisksResult> {
  const view = viewOf(dataset);
  const { scanShape, detectorShape } = view;
  const memory = new DisksMemory(view, options, laterBytes);
  const backend = await memory.begin(await chooseBackend(options));
  const { search, template, masked, beam } = await stages.run("template", ({ signal }) =>
    planSearch(view, backend, options, { signal }),
  );
  const { peaks, nonFinite } = await stages.run("search", (control) =>
    findPeaks(view, backend, search, control, (found, done) => memory.check(backend, search, found, done)),
  );
  const { radiusPx } = template.outline;
  const origins = await stages.run("origins", () => findOrigins(peaks, scanShape, beam, radiusPx));
  const samples = gridOf(scanShape, SAMPLE_PATTERNS);
  const places = Int32Array.from(samples, ([row, col]) => row * scanShape[1] + col);
  const patterns = await readPositions(view, backend, places, { signal: options.signal });

  const warnings = [...view.warnings, ...calibrationWarnings(view, options)];
  const count = peaks.errorsPx.length;
  const [row, col] = origins.centre;
  if (beam.doubtful)
    warnings.push(
      `The direct beam is in doubt, and taken to be at (${row.toFixed(1)}, ${col.toFixed(1)}). Check the map of all disks, or give --disk.`,
    );
  if (count - origins.seen < 0.5 * area(scanShape))
    warnings.push(
      "Most patterns have no Bragg disks. The specimen is not crystalline there, or its disks overlap or are lost in the noise.",
    );
  const searchWarnings = [...warnings];
  const darkFields = (options.darkFields ?? []).map((place, i) => {
    const image = darkFieldImage(peaks, origins, place, radiusPx);
    if (sum(image) === 0) warnings.push(`No disk lies at (${place.join(", ")}), so dark_field_${i + 1} is empty.`);
    return [`dark_field_${i + 1}`, ndArray("float32", scanShape, image)];
  });
  const side = 2 * reachOf(template.values) + 1;
  return {
    operation: "disks",
    source: recordSource(view),
    parameters: parameters(view, options),
    backend: recordBackend(backend),
    results: {
      disk: { row, col, radiusPx },
      beamHidden: origins.seen < area(scanShape) / 2,
      descan: origins.descan,
      ellipse: ellipseOf(template.outline),
      template: options.probe ? "probe" : options.vacuum ? "vacuum" : "data",
      noise: { gain: search.gain, offset: search.offset },
      maskedPixels: sum(masked),
      samples,
      searchWarnings,
    },
    arrays: {
      peaks: ndArray("float32", [count, 3], peaks.values),
      peak_offsets: ndArray("int64", [peaks.offsets.length], fromFloat64("int64", peaks.offsets)),
      peak_errors: ndArray("float32", [count], peaks.errorsPx),
      origin_row: ndArray("float32", scanShape, origins.rows),
      origin_col: ndArray("float32", scanShape, origins.cols),
      bragg_map: ndArray("float32", detectorShape, mapOfDisks(peaks, origins, detectorShape)),
      template: ndArray("float32", [side, side], new Float32Array(template.values)),
      sample_patterns: ndArray("float32", [samples.length, ...detectorShape], toFloat32(patterns as TypedArray)),
      ...Object.fromEntries(darkFields),
    },
    warnings,
    metrics: { frames: area(scanShape), disks: count, nonFiniteValues: nonFinite },
    timing: stages.timing(),
  };
}
