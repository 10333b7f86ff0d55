// Which stored frame lies at each scan position. A shape is taken from the user, else from the file,
// else from what the frames show; it is never bent to fit the frames that happen to be there.

import type { Sourced } from "../../core/calibration.ts";
import { checkWhole } from "../../core/checks.ts";
import { invalidOption, StemkitError } from "../../core/errors.ts";
import { formatShape, type Pair } from "../../core/geometry.ts";
import { checkLimit, LIMITS } from "../../core/limits.ts";
import { formatCount, plural } from "../../core/text.ts";
import type { Source } from "../../io/source.ts";
import {
  askForShape,
  GIVEN,
  holds,
  isWrongShape,
  SHOWN,
  type Shown,
  skipsTooMany,
  tooFewFrames,
  tooManyFrames,
  wrongShape,
} from "./scan-mismatch.ts";
import { asksForScans, chooseScans, type Series, type SeriesOptions } from "./scan-series.ts";

export interface LayoutOptions extends SeriesOptions {
  /** For files that do not record it, or record it wrongly. */
  readonly scanShape?: Pair;
  /** Odd rows were scanned from right to left. Default: what the file says. */
  readonly serpentine?: boolean;
  /** Frames to drop at the end of each row. */
  readonly flyback?: number;
  /** Frames to drop before the scan's first. */
  readonly skipFrames?: number;
}

/** The user's options, and what the frames add to them. */
export interface Settled extends LayoutOptions {
  readonly shown?: Shown;
}

/** Frames, after those that are skipped. */
export interface Counts {
  readonly skipped: number;
  readonly found: number;
  /** More than are found, if the acquisition is incomplete. */
  readonly planned: number;
  /** As given. */
  readonly flyback?: number;
  /** The file records the shape, and the only question is whether its last column is flyback. */
  readonly spareColumn?: boolean;
}

export interface ScanLayout {
  readonly shape: Pair;
  readonly origin: string;
  readonly serpentine: boolean;
  readonly flyback: number;
  /** Frames that are dropped before the first scan. */
  readonly skipped?: number;
  /** The stored frame with which the first scan that is read begins. Default: 0. */
  readonly firstFrame?: number;
  /** Of a file with several scans: how many it has, the first that is read, and how many are summed from there on. */
  readonly scans?: { readonly inFile: number; readonly first: number; readonly summed: number };
  /** The number of whole scans in a file of which the first is read only because none was chosen. */
  readonly unchosenScans?: number;
  readonly warnings: readonly string[];
}

/** Frames that are stored row after row, with none to drop. */
export function plainLayout(shape: Pair, origin: string): ScanLayout {
  return { shape, origin, serpentine: false, flyback: 0, warnings: [] };
}

/** `scan` counts those that are summed. */
export function storedFrame(layout: ScanLayout, scan: number, row: number, col: number): number {
  const { shape, serpentine, flyback, firstFrame = 0 } = layout;
  const inRow = serpentine && row % 2 === 1 ? shape[1] - 1 - col : col;
  return firstFrame + (scan * shape[0] + row) * (shape[1] + flyback) + inRow;
}

/** How many scans of this shape were planned: as the file says, or as its frames allow if scans are asked for. */
function seriesOf(
  source: Source,
  found: number,
  shape: Sourced<Pair>,
  flyback: number,
  options: LayoutOptions,
): Series {
  const [rows, cols] = shape.value;
  const perScan = rows * (cols + flyback);
  const whole = Math.floor((found + flyback) / perScan);
  const scan = `${formatShape(shape.value)} (${shape.origin})`;
  const { repeats = 1, framesExpected, problem } = source;
  const planned = Math.max(found, framesExpected ?? 0);
  const isAborted = shape.origin !== GIVEN && found < repeats * perScan && !framesExpected;
  if (holds(planned, [repeats * rows, cols], flyback) || isAborted) return { count: repeats, whole, scan };
  const count = Math.max(1, Math.ceil(planned / perScan));
  const fits = holds(planned, [count * rows, cols], flyback) || problem || options.completeRows;
  return { count: asksForScans(options) && fits ? count : 1, whole, scan };
}

/** Only the counts change: the result is not to be read from. */
function afterSkipping(source: Source, { skipFrames }: LayoutOptions): Source {
  const { store, framesExpected } = source;
  if (!store || !checkWhole("the number of frames to skip", skipFrames ?? 0, 0)) return source;
  const left = (frames: number): number => Math.max(0, frames - (skipFrames ?? 0));
  if (left(store.frameCount) === 0 && store.frameCount > 0)
    throw invalidOption(`${plural(skipFrames ?? 0, "frame")} cannot be skipped: there are ${store.frameCount}`);
  return {
    ...source,
    store: { ...store, frameCount: left(store.frameCount) },
    framesExpected: framesExpected && left(framesExpected),
  };
}

function hasSpareColumn({ countsFlyback, scanShape }: Source, options: LayoutOptions): boolean {
  const [rows, cols] = scanShape?.value ?? [0, 0];
  return Boolean(countsFlyback) && cols === rows + 1 && !options.scanShape && options.flyback === undefined;
}

/** Undefined unless only the frames themselves can tell the shape. */
export function framesToConsult(stored: Source, options: LayoutOptions): Counts | undefined {
  const { store, framesExpected = 0, problem } = afterSkipping(stored, options);
  // With frames lost and no count of them, their number says nothing.
  if (!store?.frameCount || (problem && !framesExpected)) return undefined;
  const spareColumn = hasSpareColumn(stored, options);
  if (!spareColumn && intendedShape(stored, options)) return undefined;
  const found = store.frameCount;
  return {
    skipped: options.skipFrames ?? 0,
    found,
    planned: Math.max(found, framesExpected),
    flyback: options.flyback,
    spareColumn,
  };
}

export function withShown(options: LayoutOptions, shown: Shown = {}): Settled {
  const { flyback = options.flyback, skipFrames = 0 } = shown;
  return { ...options, flyback, skipFrames: (options.skipFrames ?? 0) + skipFrames, shown };
}

/** The shape that the scan was meant to have, if anything tells. */
export function intendedShape(stored: Source, options: Settled): Sourced<Pair> | undefined {
  const source = afterSkipping(stored, options);
  const given = options.scanShape;
  if (given) {
    if (given.length !== 2) throw invalidOption("the scan's shape must be [rows, columns]");
    return {
      value: [checkWhole("the scan's rows", given[0], 1), checkWhole("the scan's columns", given[1], 1)],
      origin: GIVEN,
    };
  }
  const found = source.store?.frameCount ?? 0;
  if (source.scanShape) {
    // A shape that accounts for every frame has counted the flyback frames as columns.
    const [rows, cols] = source.scanShape.value;
    const flyback = options.flyback ?? 0;
    const frames = Math.max(stored.store?.frameCount ?? 0, stored.framesExpected ?? 0);
    const counted = [1, source.repeats ?? 1].some((scans) => scans * rows * cols === frames) && flyback < cols;
    return { ...source.scanShape, value: [rows, counted ? cols - flyback : cols] };
  }
  if (options.shown?.shape) return { value: options.shown.shape, origin: SHOWN };
  const isAlone = found === 1 && !source.problem && (source.framesExpected ?? 1) <= 1;
  return isAlone ? { value: [1, 1], origin: "its one frame" } : undefined;
}

export function resolveLayout(file: string, stored: Source, options: Settled): ScanLayout {
  const source = afterSkipping(stored, options);
  const flyback = checkWhole("the number of flyback frames", options.flyback ?? stored.flyback ?? 0, 0);
  const found = source.store?.frameCount ?? 0;
  const intended = intendedShape(stored, options);
  if (!intended) {
    if (source.problem) throw source.problem;
    if (found === 0)
      throw new StemkitError("incomplete", "it holds no frames", {
        file,
        nextStep: "Wait for the acquisition to finish",
      });
    throw askForShape(file, source, found, flyback, options.shown?.doubt);
  }
  let [rows, cols] = intended.value;
  checkLimit("the number of scan positions", rows * cols, LIMITS.frames, file);
  const serpentine = options.serpentine ?? source.serpentine ?? options.shown?.serpentine ?? false;
  const warnings = [...(options.shown?.warnings ?? [])];
  if (hasSpareColumn(source, options))
    warnings.push("Each row has one frame more than there are rows. If that is flyback, --flyback 1 drops it.");
  if (serpentine && !options.serpentine && !source.serpentine)
    warnings.push("The frames show that odd rows were scanned backwards, so those rows were turned round.");
  const perScan = rows * (cols + flyback);
  const series = seriesOf(source, found, intended, flyback, options);
  const isAsCounted = series.count * perScan + (options.skipFrames ?? 0) === source.framesCounted;
  if (isAsCounted) warnings.push("The scan's shape agrees with the header, so the frames after those were not read.");
  else if (found > series.count * perScan) throw tooManyFrames(file, source, found, intended, flyback);
  const chosen = chooseScans(file, source, series, options);
  warnings.push(...chosen.warnings);
  const inScan = Math.max(0, found - chosen.first * perScan);
  const complete = Math.floor((inScan + flyback) / (cols + flyback));
  const wasStopped = source.mayStopEarly && `${intended.value}` === `${source.scanShape?.value}`;
  if (complete < rows) {
    if (!(options.completeRows || wasStopped) || complete === 0) {
      if (options.skipFrames && !source.problem) throw skipsTooMany(file, found, intended, flyback);
      if (series.count === 1 && isWrongShape(source, found, intended, flyback))
        throw wrongShape(file, source, found, intended, flyback);
      throw tooFewFrames(file, source, inScan, perScan, complete);
    }
    warnings.push(`The acquisition is incomplete: only the first ${complete} of its ${rows} rows were read.`);
    rows = complete;
  } else if (found < (source.framesExpected ?? 0) - flyback) {
    warnings.push(
      `The detector was set for ${plural(source.framesExpected ?? 0, "frame")}, and recorded ${formatCount(found)}.`,
    );
  }
  if (source.problem) warnings.push(`${source.problem.file} was not read to its end: ${source.problem.reason}.`);
  return {
    shape: [rows, cols],
    origin: intended.origin,
    serpentine,
    flyback,
    skipped: options.skipFrames || undefined,
    firstFrame: (options.skipFrames ?? 0) + chosen.first * perScan,
    scans: series.count > 1 ? { inFile: series.count, first: chosen.first, summed: chosen.count } : undefined,
    unchosenScans: series.whole > 1 && !asksForScans(options) ? series.whole : undefined,
    warnings,
  };
}
