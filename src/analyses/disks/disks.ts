// The Bragg disks of every pattern: a look at a sample, one pass, and the direct beam among what it found.

import type { Backend } from "../../compute/backend.ts";
import { chooseBackend } from "../../compute/choose.ts";
import { fromFloat64, type NdArray, ndArray, type TypedArray, toFloat32, toFloat64 } from "../../core/arrays.ts";
import { Stages } from "../../core/control.ts";
import { invalidOption } from "../../core/errors.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { withLoops } from "../../core/loops.ts";
import { sum } from "../../core/maths.ts";
import { calibrationWarnings } from "../../dataset/calibration.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { type Result, recordBackend, recordSource, sha256 } from "../../dataset/provenance.ts";
import { readPositions } from "../../dataset/stream.ts";
import type { View } from "../../dataset/view.ts";
import { bandMask, type Disk } from "../../instrument/beam/bands.ts";
import { type Ellipse, ellipseOf } from "../../instrument/beam/outline.ts";
import { mend } from "../../instrument/detector/faults/faults.ts";
import { type DetectorFindings, recordDetector } from "../../instrument/detector/record.ts";
import { detectorWarnings } from "../../instrument/detector/warnings.ts";
import type { Confidence } from "../../instrument/dpc/polarity.ts";
import type { Descan } from "../../instrument/geometry/descan.ts";
import { partialBinWeights } from "../../instrument/survey/partial-bins.ts";
import { judge, type SearchEvidence } from "./doubts.ts";
import { SPOT_RADIUS_PX } from "./filters.ts";
import { reachOf } from "./frame/rules.ts";
import { darkFieldImage, mapOfDisks } from "./images.ts";
import { allowForGaps } from "./masked-pixels.ts";
import { DisksMemory } from "./memory.ts";
import type { Noise } from "./noise.ts";
import type { DisksOptions } from "./options.ts";
import { findOrigins, gridOf } from "./origins.ts";
import { misplacementOf } from "./pairs.ts";
import { findPeaks, type Peaks, without } from "./peaks.ts";
import { planSearch } from "./plan.ts";
import { USUAL_THRESHOLD } from "./setting.ts";
import { offBands } from "./strays/clutter.ts";
import { offHalos } from "./strays/halos.ts";
import { offSidePeaks } from "./strays/side-peaks.ts";
import { isSpeckle } from "./strays/speckle.ts";
import { valuesOf } from "./vacuum.ts";

/** Bundles from before the confidence was judged lack it, its evidence, `detector` and `edge`. */
export interface DisksFindings extends Partial<SearchEvidence> {
  readonly detector?: DetectorFindings;
  readonly confidence?: Confidence;
  /** Disks have a sharp edge. Spots have a soft one, and their radius is at half their height. */
  readonly edge?: "sharp" | "soft";
  /** The direct beam in the middle of the scan, and the radius of every disk. */
  readonly disk: Disk;
  /** Whether the direct beam's own disk was found in less than half of the patterns, as under a beam stop. */
  readonly beamHidden: boolean;
  readonly descan: Descan;
  /** Present if the disks are not round. */
  readonly ellipse?: Ellipse;
  readonly template: "data" | "probe" | "vacuum";
  readonly noise: Noise;
  /** Present if Friedel pairs showed the errors to be too small: the factor by which `peak_errors` have been raised, and what has then been added in quadrature. */
  readonly errorFactor?: number;
  readonly shadingPx?: number;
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
/** Small disks are sought as spots. They are known by a direct beam that has a rim, and their radius within this. */
const SAME_RADIUS_PX = 0.3;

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

/** The search has no version for a GPU, which was slower at it than the cores that feed one. */
async function backendFor(options: DisksOptions): Promise<Backend> {
  const chosen = await chooseBackend(options);
  return chosen.name === "reference" || chosen.name === "cpu" ? chosen : chooseBackend({ ...options, backend: "cpu" });
}

function backendWarnings({ backend: named = "auto" }: DisksOptions, used: Backend): string[] {
  if (named === "auto" || named === used.name) return [];
  return [`The search for disks has no version for a GPU, so it ran on ${used.name}, and not on ${named}.`];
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
  const backend = await memory.begin(await backendFor(options));
  const { searches, template, masked, beam, detector, meanPattern } = await stages.run("template", ({ signal }) =>
    planSearch(view, backend, options, { signal }),
  );
  const beamMask = bandMask(detectorShape, beam.disk, 0, beam.disk.radiusPx);
  const { sums, nonFinite, ...searched } = await stages.run("search", (control) =>
    findPeaks(view, backend, searches, beamMask, control, (found, done) =>
      memory.check(backend, searches, found, done),
    ),
  );
  const { radiusPx } = template.outline;
  const brightField = { mask: beamMask, sums: sums.beam, radiusPx: beam.disk.radiusPx };
  const passed = { meanPattern, moments: sums, brightField, binWeights: partialBinWeights(view) };
  const mended = await stages.run("faults", ({ signal }) => mend(view, backend, { signal }, detector, passed));
  const candidates = without(searched.peaks, mended.faults.badFrames);
  allowForGaps(candidates, searches[0].usable, detectorShape[1]);
  const hotPixels = beam.hotPixels.map(([row, col]) => row * detectorShape[1] + col);
  const faults = { ...mended.faults, hotPixels, deadPixels: [] };
  const record = recordDetector(view, detector, { faults, disk: beam.disk, signalPattern: mended.signalPattern });
  const origins = await stages.run("origins", () =>
    withLoops(backend.loops, () =>
      findOrigins(
        candidates,
        scanShape,
        { place: [beam.disk.row, beam.disk.col], position: beam.position, isGiven: options.disk !== undefined },
        radiusPx,
      ),
    ),
  );
  const samples = gridOf(scanShape, SAMPLE_PATTERNS);
  const places = Int32Array.from(samples, ([row, col]) => row * scanShape[1] + col);
  const patterns = await readPositions(view, backend, places, { signal: options.signal });
  const pixels = area(detectorShape);
  const sampled = Array.from(
    places,
    (position, i) => [position, toFloat64(patterns.subarray(i * pixels, (i + 1) * pixels) as TypedArray)] as const,
  ).filter(([position]) => !mended.faults.badFrames.has(position));
  const peaks = [offHalos, offBands, offSidePeaks].reduce(
    (kept, sift) => withLoops(backend.loops, () => sift(kept, origins, searches[0], detectorShape, sampled)),
    candidates,
  );

  const count = peaks.errorsPx.length;
  const [row, col] = origins.centre;
  const speckled = await isSpeckle(peaks, origins, radiusPx, detectorShape, async (position) =>
    toFloat64(await readPositions(view, backend, Int32Array.of(position), { signal: options.signal })),
  );
  const misplacement = radiusPx < SPOT_RADIUS_PX ? {} : misplacementOf(peaks, origins, radiusPx);
  // Blur and shading can make disks pass for wide spots. True spots are never far off, and state their errors well.
  const { errorFactor, shadingPx = 0, offPx } = template.isSpot && !misplacement.offPx ? {} : misplacement;
  if (errorFactor)
    for (let peak = 0; peak < count; peak++)
      peaks.errorsPx[peak] = Math.sqrt((errorFactor * peaks.errorsPx[peak]) ** 2 + shadingPx ** 2);
  const { evidence, doubts, notes } = judge(peaks, origins, origins.isOffLattice ?? beam.doubtful, speckled, offPx);
  // Clipping and a longer exposure spoil sums, but hardly move a disk.
  const searchWarnings = [
    ...view.warnings,
    ...calibrationWarnings(view, options),
    ...doubts,
    ...notes,
    ...backendWarnings(options, backend),
    ...detectorWarnings(
      {
        ...record,
        clipped: undefined,
        faults: record.faults && { ...record.faults, edgeExposures: [1, 1] },
      },
      beam.hidden,
    ),
  ];
  const warnings = [...searchWarnings];
  const darkFields = (options.darkFields ?? []).map((place, i) => {
    const image = darkFieldImage(peaks, origins, place, radiusPx);
    if (sum(image) === 0) warnings.push(`No disk lies at (${place.join(", ")}), so dark_field_${i + 1} is empty.`);
    return [`dark_field_${i + 1}`, ndArray("float32", scanShape, image)];
  });
  const isSmallAperture =
    beam.edge === "sharp" && radiusPx < SPOT_RADIUS_PX && Math.abs(radiusPx - beam.disk.radiusPx) < SAME_RADIUS_PX;
  const side = 2 * reachOf(template.values) + 1;
  return {
    operation: "disks",
    source: recordSource(view),
    parameters: parameters(view, options),
    backend: recordBackend(backend),
    results: {
      disk: { row, col, radiusPx },
      edge: template.isSpot && !isSmallAperture ? "soft" : "sharp",
      confidence: doubts.length > 0 ? "low" : "high",
      ...evidence,
      ...(errorFactor && { errorFactor, shadingPx }),
      detector: record,
      beamHidden: origins.seen < area(scanShape) / 2,
      descan: origins.descan,
      ellipse: ellipseOf(template.outline),
      template: options.probe ? "probe" : options.vacuum ? "vacuum" : "data",
      noise: { gain: searches[0].gain, offset: searches[0].offset },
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
      bragg_map: ndArray(
        "float32",
        detectorShape,
        withLoops(backend.loops, () => mapOfDisks(peaks, origins, detectorShape)),
      ),
      template: ndArray("float32", [side, side], new Float32Array(template.values)),
      sample_patterns: ndArray("float32", [samples.length, ...detectorShape], toFloat32(patterns as TypedArray)),
      ...Object.fromEntries(darkFields),
    },
    warnings,
    metrics: { frames: area(scanShape), disks: count, nonFiniteValues: nonFinite },
    timing: stages.timing(),
  };
}
