// Where the disk lies without the specimen.
import type { Backend } from "../../compute/backend.ts";
import { combination, type NdArray, toFloat64 } from "../../core/arrays.ts";
import type { Control } from "../../core/control.ts";
import { invalidOption } from "../../core/errors.ts";
import { formatShape, type Pair, sameShape } from "../../core/geometry.ts";
import { dot, mean, sum } from "../../core/maths.ts";
import { spreadOf } from "../../core/robust.ts";
import { filtered } from "../../core/smoothing.ts";
import { isOpenDataset, viewOf } from "../../dataset/dataset.ts";
import { unresolved } from "../../dataset/named-arrays.ts";
import type { View } from "../../dataset/view.ts";
import type { VectorField } from "../../instrument/dpc/center-of-mass.ts";
import { EdgeFinder } from "../../instrument/edge/edges.ts";
import type { EdgeShape } from "../../instrument/edge/fit-edge.ts";
import { type Descan, descanImages, STILL } from "../../instrument/geometry/descan.ts";
import { separateField } from "../../instrument/geometry/plateaus.ts";
import {
  blockMap,
  gridOver,
  MAP_SIDE,
  residualsOf,
  structurePx,
  surfaceOf,
} from "../../instrument/geometry/shift-map.ts";
import { sumCells } from "../../instrument/survey/sample.ts";
import type { Survey } from "../../instrument/survey/survey.ts";
import { noiseOf } from "./detail.ts";
import type { FieldsOptions } from "./options.ts";

export interface VacuumPath {
  /** At each position of the specimen's scan. */
  readonly centres: VectorField;
  readonly descan: Descan;
  readonly scanShape: Pair;
  /** The size of any steps or kinks, which a specimen would give. */
  readonly fieldPx: number;
  /** How far each part of the beam's place wobbles about that path, beyond the noise, as the mains make it. */
  readonly wobblePx: number;
  /** The signal in one frame. Unknown if only the centres were given. */
  readonly total?: number;
}

/** In standard deviations. A lone centre that is further off comes from a bad frame. */
const WILD = 6;
/** Of the variance that noise would leave in a mean. Less than twice that is taken as noise. */
const CHANCE = 2;
const SAMPLE_SIDE = 6;
/** Means reach one in so many parts of the scan to either side: to follow slow waves, and to tell quick ones from descan. */
const [WAVE_PARTS, QUICK_PARTS] = [32, 12];

const boxesOf = (shape: Pair, parts: number): number[][] =>
  shape.map((length) => 2 * Math.ceil(length / parts) + 1).map((taps) => new Array(taps).fill(1 / taps));

export function checkVacuum({ detectorShape }: View, vacuum: FieldsOptions["vacuum"]): void {
  if (typeof vacuum === "string") throw unresolved("the vacuum as a dataset, or", vacuum);
  if (isOpenDataset(vacuum) && !sameShape(vacuum.detectorShape, detectorShape))
    throw invalidOption(
      `the vacuum's frames are ${formatShape(vacuum.detectorShape)}, and the scan's ${formatShape(detectorShape)}. Record and select both alike`,
    );
}

/** What a residual holds beyond its noise: each column's own offset, as after the flyback, and slow waves. */
function beyondNoise(residual: Float64Array, shape: Pair): Float64Array {
  const [rows, cols] = shape;
  const { middle, deviation } = spreadOf(residual);
  const lineOf = (col: number): Float64Array =>
    Float64Array.from({ length: rows }, (_, row) => residual[row * cols + col]);
  const usual = Array.from({ length: cols }, (_, col) => spreadOf(lineOf(col)).middle);
  const tame = residual.map((own, at) =>
    Math.abs(own - usual[at % cols]) <= WILD * deviation ? own : usual[at % cols] || middle,
  );
  const variance = spreadOf(combination(1, tame.subarray(1), -1, tame.subarray(0, -1))).deviation ** 2 / 2;
  const trusted = (means: Float64Array, count: number): Float64Array => {
    const share = Math.max(0, 1 - (CHANCE * variance) / count / mean(means.map((own) => own * own))) || 0;
    return means.map((own) => share * own);
  };
  const columns = new Float64Array(cols);
  for (let at = 0; at < tame.length; at++) columns[at % cols] += tame[at] / rows;
  const offsets = trusted(columns, rows);
  const [down, across] = boxesOf(shape, WAVE_PARTS);
  const waves = trusted(
    filtered(
      tame.map((own, at) => own - offsets[at % cols]),
      shape,
      down,
      across,
    ),
    down.length * across.length,
  );
  return waves.map((own, at) => own + offsets[at % cols]);
}

/** What no scan repeats: all but each column's offset and waves as long as the scan. NaN counts as 0. */
function quickPart(residual: Float64Array, shape: Pair): Float64Array {
  const [rows, cols] = shape;
  const columns = new Float64Array(cols);
  for (let at = 0; at < residual.length; at++) columns[at % cols] += residual[at] / rows || 0;
  const left = residual.map((own, at) => own - columns[at % cols] || 0);
  const [down, across] = boxesOf(shape, QUICK_PARTS);
  return combination(1, left, -1, filtered(left, shape, down, across));
}

interface Centres {
  readonly measured: VectorField;
  readonly total?: number;
  readonly scanShape: Pair;
}

function unlike(): Error {
  return invalidOption(
    "most frames of the vacuum show no disk like the scan's. Record both with the same aperture and camera length",
  );
}

/** The specimen's outline serves here too, so that what an uneven rim adds to each centre cancels. */
async function measure(
  view: View,
  backend: Backend,
  survey: Survey,
  outline: EdgeShape,
  control: Control,
): Promise<Centres> {
  const faults = { ...survey.faults, badFrames: new Map(), spikes: [] };
  const finder = new EdgeFinder(view, backend, { ...survey, faults }, STILL);
  const own = await finder.outline(control);
  if (!own || Math.abs(own.radiusPx - outline.radiusPx) > own.widthPx + outline.widthPx) throw unlike();
  const { mean: pattern } = await sumCells(
    view,
    backend,
    [[...gridOver(view.scanShape, SAMPLE_SIDE).positions]],
    control,
  );
  const total = sum(pattern) - sum(survey.detector.dark ?? []);
  return { measured: await finder.centresBy(outline, own, control), scanShape: view.scanShape, total };
}

function unpacked({ data, shape }: NdArray): Centres {
  const [row, col] = [0, 1].map((axis) => toFloat64(data).filter((_, at) => at % 2 === axis));
  return { measured: { row, col }, scanShape: [shape[0], shape[1]] };
}

export async function vacuumPath(
  vacuum: NonNullable<FieldsOptions["vacuum"]>,
  view: View,
  backend: Backend,
  survey: Survey,
  outline: EdgeShape,
  control: Control,
): Promise<VacuumPath> {
  const { measured, scanShape, total } = isOpenDataset(vacuum)
    ? await measure(viewOf(vacuum), backend, survey, outline, control)
    : unpacked(vacuum as NdArray);
  if (2 * measured.row.filter(Number.isNaN).length > measured.row.length) throw unlike();

  const levelled = (centres: VectorField): { descan: Descan; path: VectorField; centre: Pair } => {
    const { centre, descan } = surfaceOf(blockMap(centres, scanShape, MAP_SIDE));
    const { row, col } = descanImages(descan, scanShape);
    return {
      centre,
      descan,
      path: { row: combination(1, centres.row, -1, row), col: combination(1, centres.col, -1, col) },
    };
  };
  const { path } = levelled(measured);
  const spreads = [spreadOf(path.row), spreadOf(path.col)];
  const isTame = (at: number): boolean =>
    [path.row, path.col].every(
      (part, axis) => Math.abs(part[at] - spreads[axis].middle) <= Math.max(1, WILD * spreads[axis].deviation),
    );
  const [row, col] = [measured.row, measured.col].map((part) => part.map((own, at) => (isTame(at) ? own : Number.NaN)));
  const { centre, descan, path: left } = levelled({ row, col });
  const smooth = descanImages(descan, view.scanShape);
  const residuals = [left.row, left.col].map((part, axis) => part.map((own) => own - centre[axis]));
  const rests = residuals.map((residual) => beyondNoise(residual, scanShape));
  const isAlike = sameShape(scanShape, view.scanShape);
  const [down, across] = [smooth.row, smooth.col].map((part, axis) =>
    part.map((own, at) => centre[axis] + own + (isAlike ? rests[axis][at] : 0)),
  );
  // The specimen's scan has a wobble of its own, and is given what was kept of the vacuum's.
  const [shaken, kept] = [residuals, isAlike ? rests : []].map((parts) =>
    parts.map((part) => quickPart(part, scanShape)),
  );
  const variance = sum([...shaken, ...kept].map((part) => dot(part, part) / part.length)) / 2;
  const wobblePx = Math.sqrt(variance - noiseOf({ row: shaken[0], col: shaken[1] }, scanShape) ** 2) || 0;
  const map = blockMap(measured, scanShape, MAP_SIDE);
  const fieldPx = separateField(map)?.descan ? structurePx(residualsOf(map, descan), map.shape) : 0;
  return { centres: { row: down, col: across }, descan, scanShape, fieldPx, wobblePx, total };
}
