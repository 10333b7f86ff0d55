// Two scans of one field at right angles: the drift during each, and one image without it.

import { budgetFor, PROCESS_BYTES } from "../../compute/choose.ts";
import { type NdArray, ndArray, toFloat32 } from "../../core/arrays.ts";
import type { Calibration } from "../../core/calibration.ts";
import { type Control, pause, Stages } from "../../core/control.ts";
import { invalidOption, StemkitError } from "../../core/errors.ts";
import { formatShape, type Pair } from "../../core/geometry.ts";
import { sum } from "../../core/maths.ts";
import { formatNumber } from "../../core/text.ts";
import { overrideCalibration } from "../../dataset/calibration.ts";
import type { Origin, Result } from "../../dataset/provenance.ts";
import { type Input, isResult, jointSource, originOf, type ScanImage } from "../inputs.ts";
import { present } from "../presentation/present.ts";
import { type Panel, scanScale } from "../presentation/presentation.ts";
import { type Estimate, estimateDrift } from "./estimate.ts";
import { CATMULL_ROM, type Image, isWithin, valueAt } from "./images.ts";
import type { DriftOptions } from "./options.ts";
import type { DriftResult } from "./present.ts";
import type { Raster, Scan } from "./scan.ts";
import { bytesHeldFor, driftBytes, screened } from "./screened.ts";

const SIDES_PX = { least: 24, most: 4096 };
/** Past either, the confidence is low. The worst row is off by up to 2.5 times the error, and so by a quarter of a pixel. */
const LEAST_CORRELATION = 0.5;
const MOST_ERROR_PX = 0.1;

/** One of the two, by the images that it offers. */
interface Side {
  readonly origin: Origin;
  readonly calibration: Calibration;
  readonly panels: readonly Panel[];
  readonly mainPanel?: string;
  readonly isDoubtful?: boolean;
}

async function sideOf(input: Result | ScanImage, origin: Origin, options: DriftOptions): Promise<Side> {
  if (isResult(input)) {
    const isDoubtful = Object(input.results).confidence === "low";
    return { ...(await present(input)), origin, calibration: input.parameters.calibration, isDoubtful };
  }
  const parameters = { calibration: overrideCalibration({}, options) };
  return { origin, ...parameters, panels: [{ name: "image", array: input, scale: scanScale({ parameters }) }] };
}

function panelOf({ origin, panels, mainPanel }: Side, wanted: string | undefined): Panel {
  const images = panels.filter(
    ({ name, scale, across }) => /^(Å|px)$/.test(scale.unit) && !across && !name.endsWith("_dp"),
  );
  const name = wanted ?? mainPanel ?? images[0]?.name;
  const panel = images.find((each) => each.name === name);
  if (!panel)
    throw invalidOption(
      `${origin.name} has no image of the scan named ${name}, only ${images.map((each) => each.name).join(", ")}`,
    );
  const { shape } = panel.array;
  if (shape.every((side) => side >= SIDES_PX.least && side <= SIDES_PX.most)) return panel;
  const reason = `its image is ${formatShape(shape)}, and drift needs sides from ${SIDES_PX.least} to ${SIDES_PX.most}`;
  throw new StemkitError("limit", reason, { file: origin.name });
}

/** Unless both have a calibration, their pixels are taken to be alike. */
function rasterOf({ origin }: Side, panel: Panel, first: Panel, turnDeg: number): Raster {
  const own = panel.scale.unit === first.scale.unit ? panel.scale.size : first.scale.size;
  const [down, across] = first.scale.size;
  const cos = Math.cos((turnDeg * Math.PI) / 180);
  const sin = Math.sin((turnDeg * Math.PI) / 180);
  return {
    shape: panel.array.shape as Pair,
    axes: [(cos * own[0]) / down, (-sin * own[1]) / down, (sin * own[0]) / across, (cos * own[1]) / across],
    rowsPerLine: panel.array.shape[0] / (origin.scanShape ?? panel.array.shape)[0],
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

export async function run(inputs: readonly Input[], options: DriftOptions): Promise<DriftResult> {
  if (inputs.every(isResult) && Object.keys(overrideCalibration({}, options)).length > 0)
    throw invalidOption("the calibration of a result cannot be changed here. Give the acquisitions themselves");
  const stages = new Stages(options);
  const { turnDeg } = options;
  const held = await screened(inputs, options);
  const origins = inputs.map((input, which) => originOf(input, which === 0 ? "first" : "second"));
  const sides = await Promise.all(held.map((input, which) => sideOf(input, origins[which], options)));
  const panel = panelOf(sides[0], options.image);
  const panels = [panel, panelOf(sides[1], panel.name)];
  const shapes = panels.map(({ array }) => array.shape as Pair);
  budgetFor(
    PROCESS_BYTES + sum(held.map(bytesHeldFor)) + driftBytes(shapes),
    options,
    origins[0].name,
    "Raise --memory",
  );
  const [own, other] = panels.map(
    ({ array }, which): Image => ({ values: toFloat32(array.data), shape: shapes[which], stridePx: 1 }),
  );
  const turns = turnDeg === undefined ? [90, -90] : [turnDeg];
  const rasters = turns.map((turn) => rasterOf(sides[1], panels[1], panel, turn));
  const estimate = await stages.run("drift", (control) =>
    estimateDrift([own, other], rasterOf(sides[0], panel, panel, 0), rasters, control),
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
  const inherited = sides
    .filter(({ isDoubtful }) => isDoubtful && panel.unit !== "counts")
    .map(({ origin }) => `${origin.name} has low confidence, and so has what is made of its ${panel.name}.`);
  const doubts = [...doubtsOf(estimate), ...inherited];
  return {
    operation: "drift",
    source: jointSource(origins),
    parameters: { calibration: sides[0].calibration, image: panel.name, turnDeg },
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
