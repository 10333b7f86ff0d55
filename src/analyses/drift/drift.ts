// Two scans of one field at right angles: the drift during each, and one image without it.

import { budgetFor, PROCESS_BYTES } from "../../compute/choose.ts";
import { dtypeOf, type NdArray, ndArray, product, toFloat32 } from "../../core/arrays.ts";
import { type Control, pause, Stages } from "../../core/control.ts";
import { invalidOption, StemkitError } from "../../core/errors.ts";
import { area, formatShape, type Pair } from "../../core/geometry.ts";
import { sum } from "../../core/maths.ts";
import { checkOptions } from "../../core/options.ts";
import { formatNumber } from "../../core/text.ts";
import { viewOf } from "../../dataset/dataset.ts";
import { bytesOfArrays, type Result, recordSource } from "../../dataset/provenance.ts";
import { type WrapOptions, wrap } from "../../dataset/wrap.ts";
import { present } from "../presentation/present.ts";
import type { Panel } from "../presentation/presentation.ts";
import { type Estimate, estimateDrift } from "./estimate.ts";
import { CATMULL_ROM, type Image, isWithin, valueAt } from "./images.ts";
import { DRIFT_OPTIONS, type DriftOptions } from "./options.ts";
import type { DriftResult } from "./present.ts";
import type { Raster, Scan } from "./scan.ts";
import { shiftSearchBytes } from "./starts.ts";

const SIDES_PX = { least: 24, most: 4096 };
/** Past either, the confidence is low. */
const LEAST_CORRELATION = 0.5;
const MOST_ERROR_PX = 0.25;

/** For each pixel of either image: itself in float32, and its levels. */
const SEARCH_BYTES_PER_PIXEL = 14;
/** For each pixel of the first: the three images, their difference, and the four in a report. */
const RESULT_BYTES_PER_PIXEL = 44;

/** For images of these shapes, beyond the process and the two that it is given. */
export function driftBytes(shapes: readonly Pair[]): number {
  const searchBytes = SEARCH_BYTES_PER_PIXEL * sum(shapes.map(area)) + shiftSearchBytes(shapes[0]);
  return Math.max(searchBytes, RESULT_BYTES_PER_PIXEL * area(shapes[0]));
}

/** An image that came without a result, as one that holds it alone. */
export async function resultOfImage(image: NdArray, options: WrapOptions): Promise<Result> {
  if (!dtypeOf(image?.data) || image.shape?.length !== 2 || image.data.length !== product(image.shape))
    throw invalidOption("drift takes two results, or two real images");
  const view = viewOf(await wrap({ ...image, shape: [...image.shape, 1, 1] }, options));
  return {
    operation: "array",
    source: recordSource(view),
    parameters: { calibration: view.calibration() },
    backend: { name: "", device: "", threads: 1 },
    results: {},
    arrays: { image },
    warnings: [],
    metrics: {},
    timing: { wallMs: 0, stages: {} },
  };
}

async function panelOf(result: Result, wanted: string | undefined): Promise<Panel> {
  const { panels, mainPanel } = await present(result);
  const images = panels.filter(
    ({ name, scale, across }) => /^(Å|px)$/.test(scale.unit) && !across && !name.endsWith("_dp"),
  );
  const name = wanted ?? mainPanel ?? images[0]?.name;
  const panel = images.find((each) => each.name === name);
  if (!panel)
    throw invalidOption(
      `${result.source.name} has no image of the scan named ${name}, only ${images.map((each) => each.name).join(", ")}`,
    );
  const { shape } = panel.array;
  if (shape.every((side) => side >= SIDES_PX.least && side <= SIDES_PX.most)) return panel;
  const reason = `its image is ${formatShape(shape)}, and drift needs sides from ${SIDES_PX.least} to ${SIDES_PX.most}`;
  throw new StemkitError("limit", reason, { file: result.source.name });
}

/** Unless both have a calibration, their pixels are taken to be alike. */
function rasterOf(result: Result, panel: Panel, first: Panel, turnDeg: number): Raster {
  const own = panel.scale.unit === first.scale.unit ? panel.scale.size : first.scale.size;
  const [down, across] = first.scale.size;
  const cos = Math.cos((turnDeg * Math.PI) / 180);
  const sin = Math.sin((turnDeg * Math.PI) / 180);
  return {
    shape: panel.array.shape as Pair,
    axes: [(cos * own[0]) / down, (-sin * own[1]) / down, (sin * own[0]) / across, (cos * own[1]) / across],
    rowsPerLine: panel.array.shape[0] / result.source.scanShape[0],
  };
}

/** On the first image's grid, in the panel's unit. NaN where the scan did not reach. */
async function straightened(
  image: Image,
  factor: number,
  scan: Scan,
  [rows, cols]: Pair,
  control: Control,
): Promise<Float32Array> {
  const values = new Float32Array(rows * cols);
  function fillRow(row: number): void {
    for (let col = 0; col < cols; col++) {
      const pixel = scan.pixelAt(row - (rows - 1) / 2, col - (cols - 1) / 2);
      values[row * cols + col] = isWithin(image.shape, pixel, -0.5)
        ? factor * valueAt(image, pixel[0], pixel[1], CATMULL_ROM)
        : Number.NaN;
    }
  }
  for (let row = 0; row < rows; row++) {
    fillRow(row);
    await pause(control);
  }
  return values;
}

/** The second is first brought to the first's level, or there would be a step where only one reaches. */
function merged(first: Float32Array, second: Float32Array, areCounts: boolean): Float32Array {
  let [total, otherTotal, count] = [0, 0, 0];
  for (let at = 0; at < first.length; at++) {
    if (!Number.isFinite(first[at] + second[at])) continue;
    total += first[at];
    otherTotal += second[at];
    count++;
  }
  const [gain, lift] = areCounts && otherTotal > 0 ? [total / otherTotal, 0] : [1, (total - otherTotal) / count];
  const values = new Float32Array(first.length);
  for (let at = 0; at < values.length; at++) {
    const other = gain * second[at] + lift;
    values[at] = Number.isNaN(first[at]) ? other : Number.isNaN(other) ? first[at] : (first[at] + other) / 2;
  }
  return values;
}

/** The specimen moves against the probe's offset. */
function driftAlong(scan: Scan): NdArray<"float64"> {
  const [rows] = scan.raster.shape;
  const data = Float64Array.from({ length: 2 * rows }, (_, at) => -scan.offsetAt(at >> 1)[at % 2]);
  return ndArray("float64", [rows, 2], data);
}

function doubtsOf({ correlation, errorPx, rivalRaster }: Estimate): string[] {
  if (correlation < LEAST_CORRELATION)
    return [
      `The two images are little alike (correlation ${correlation.toFixed(2)}), so the drift may be wrong. Check that they show one field at right angles, or choose an --image with more signal.`,
    ];
  const unsure = `The drift is known only to ${formatNumber(errorPx, 2)} px. It needs detail along both axes, over the whole field: choose an --image with more signal.`;
  const ambiguous = "The images fit as well with the second turned the other way. Give --turn 90 or --turn -90.";
  return [...(errorPx > MOST_ERROR_PX ? [unsure] : []), ...(rivalRaster ? [ambiguous] : [])];
}

const REPEATS =
  "The specimen repeats, so the shift between the scans is known only up to a lattice vector, and the smallest was taken. The drift within each is not affected.";

/** Each of the two is a result, or an image. The merged image shows the specimen as it lay during the first row of the first. */
export async function drift(
  first: Result | NdArray,
  second: Result | NdArray,
  options: DriftOptions = {},
): Promise<DriftResult> {
  checkOptions(DRIFT_OPTIONS, options);
  const stages = new Stages(options);
  const { turnDeg } = options;
  const asResult = (given: Result | NdArray, name: string): Result | Promise<Result> =>
    "operation" in Object(given) ? (given as Result) : resultOfImage(given as NdArray, { name });
  const results = [await asResult(first, "first"), await asResult(second, "second")];
  const panel = await panelOf(results[0], options.image);
  const panels = [panel, await panelOf(results[1], panel.name)];
  const shapes = panels.map(({ array }) => array.shape as Pair);
  const needed = PROCESS_BYTES + sum(results.map(bytesOfArrays)) + driftBytes(shapes);
  budgetFor(needed, options, results[0].source.name, "Raise --memory");
  const [own, other] = panels.map(
    ({ array }, which): Image => ({ values: toFloat32(array.data), shape: shapes[which], stridePx: 1 }),
  );
  const turns = turnDeg === undefined ? [90, -90] : [turnDeg];
  const rasters = turns.map((turn) => rasterOf(results[1], panels[1], panel, turn));
  const estimate = await stages.run("drift", (control) =>
    estimateDrift([own, other], rasterOf(results[0], panel, panel, 0), rasters, control),
  );
  if (!estimate)
    throw new StemkitError("no-signal", `the two images named ${panel.name} share no detail`, {
      nextStep: "Check that they show one field, or choose another --image",
    });

  const [down, across] = estimate.scans[0].offsetAt(0);
  const scans = estimate.scans.map((scan) => scan.moved([-down, -across]));
  const straight = await stages.run("merge", async (control) => [
    await straightened(own, panel.factor ?? 1, scans[0], own.shape, control),
    await straightened(other, panels[1].factor ?? 1, scans[1], own.shape, control),
  ]);
  const onGrid = (data: Float32Array): NdArray<"float32"> => ndArray("float32", own.shape, data);
  // Counts are what they are, but a phase rests on a fit.
  const inherited = results.flatMap(({ results: { confidence }, source }: Result<string, { confidence?: string }>) =>
    confidence === "low" && panel.unit !== "counts"
      ? [`${source.name} has low confidence, and so has what is made of its ${panel.name}.`]
      : [],
  );
  const doubts = [...doubtsOf(estimate), ...inherited];
  const sources = results.map(({ source }) => source);
  return {
    operation: "drift",
    source: {
      ...sources[0],
      name: `${sources[0].name} and ${sources[1].name}`,
      files: sources.flatMap(({ files }) => files),
    },
    parameters: { calibration: results[0].parameters.calibration, image: panel.name, turnDeg, second: sources[1] },
    backend: { name: "cpu", device: "TypeScript", threads: 1 },
    results: {
      confidence: doubts.length > 0 ? "low" : "high",
      turnDeg: turns[estimate.chosen],
      correlation: estimate.correlation,
      errorPx: estimate.errorPx,
      pixel: panel.scale,
      unit: panel.unit,
    },
    arrays: {
      merged: onGrid(merged(straight[0], straight[1], panel.unit === "counts")),
      first: onGrid(straight[0]),
      second: onGrid(straight[1]),
      drift_first: driftAlong(scans[0]),
      drift_second: driftAlong(scans[1]),
    },
    warnings: [...doubts, ...(estimate.rivalShift && estimate.correlation >= LEAST_CORRELATION ? [REPEATS] : [])],
    metrics: {},
    timing: stages.timing(),
  };
}
