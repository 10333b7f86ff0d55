// What a file holds and whether it is complete, from headers alone unless the frames must show the scan's shape.
import { resolve } from "node:path";
import type { Dtype } from "../core/arrays.ts";
import type { Calibration } from "../core/calibration.ts";
import { type ErrorCode, StemkitError } from "../core/errors.ts";
import type { FileIdentity } from "../core/files.ts";
import type { Pair } from "../core/geometry.ts";
import { Access, NotAnAcquisition } from "../io/access.ts";
import { SINGLE_PATTERN } from "../io/axes.ts";
import type { Source } from "../io/source.ts";
import { calibrationWarnings } from "./calibration.ts";
import { acquisitionName, acquisitionOf, type OpenOptions, settledLayout } from "./dataset.ts";
import { intendedShape, type Settled } from "./layout/scan-layout.ts";
import { sourceAt } from "./source-at.ts";
import { View } from "./view.ts";

/** What could not be found out is absent. Shapes and dtype are as stored, unless the acquisition is ready and a selection was given. */
export interface Inspection {
  readonly name: string;
  readonly path: string;
  /** Whether `open` would succeed with the same options. If not, `problem` says why and what to do. */
  readonly ready: boolean;
  readonly problem?: {
    readonly code: ErrorCode;
    readonly file?: string;
    readonly reason: string;
    readonly nextStep?: string;
  };
  readonly format?: string;
  readonly dataset?: string;
  readonly scanShape?: Pair;
  readonly scanShapeOrigin?: string;
  /** Present if the file holds one image, which is read as a 1 × 1 scan. */
  readonly singlePattern?: true;
  /** Present if it holds more than one. */
  readonly scans?: number;
  readonly detectorShape?: Pair;
  readonly dtype?: Dtype;
  readonly framesFound?: number;
  readonly framesExpected?: number;
  readonly calibration: Calibration;
  /** A scan step that the file marks as not to be trusted. */
  readonly uncalibratedStepAngstrom?: Source["uncalibratedStepAngstrom"];
  readonly files: readonly FileIdentity[];
  readonly warnings: readonly string[];
}

function framesOfScans([rows, cols]: Pair, scans: number, { flyback = 0, skipFrames = 0 }: OpenOptions): number {
  return skipFrames + scans * rows * (cols + flyback);
}

function factsOf(source: Source, options: Settled, scans = 1): Partial<Inspection> {
  const { format, dataset, store, calibration, warnings } = source;
  const shape = intendedShape(source, options);
  return {
    format,
    dataset,
    scanShape: shape?.value,
    scanShapeOrigin: shape?.origin,
    singlePattern: source.scanShape?.origin === SINGLE_PATTERN || undefined,
    detectorShape: store?.detectorShape,
    dtype: store?.dtype,
    framesFound: store?.frameCount ?? 0,
    framesExpected: shape ? framesOfScans(shape.value, scans, options) : source.framesExpected,
    calibration,
    uncalibratedStepAngstrom: source.uncalibratedStepAngstrom,
    warnings,
  };
}

export function notReady(path: string, { code, file, reason, nextStep }: StemkitError): Inspection {
  const problem = { code, file, reason, nextStep };
  return {
    name: acquisitionName(path),
    path: resolve(path),
    ready: false,
    problem,
    calibration: {},
    files: [],
    warnings: [],
  };
}

/** Throws only if the file is not there, is not an acquisition, or an option is wrong. */
export async function inspect(path: string, options: OpenOptions = {}): Promise<Inspection> {
  const access = new Access(options.confineTo);
  let facts: Partial<Inspection> = {};
  try {
    const { source, files } = await sourceAt(path, options, access);
    facts = factsOf(source, options);
    const settled = await settledLayout(path, source, files, options);
    facts = factsOf(source, settled);
    const view = new View(await acquisitionOf(path, source, files, options, settled), options);
    const { scanShape, detectorShape, dtype } = view;
    const warnings = [...view.warnings, ...calibrationWarnings(view)];
    const scans = view.acquisition.layout.scans?.inFile;
    if (scans) facts = { ...factsOf(source, settled, scans), scans };
    const seen = {
      scanShape,
      detectorShape,
      dtype,
      calibration: view.calibration(),
      files: view.acquisition.files,
      warnings,
    };
    return { name: view.acquisition.name, path: resolve(path), ready: true, ...facts, ...seen };
  } catch (error) {
    if (!(error instanceof StemkitError) || error instanceof NotAnAcquisition) throw error;
    if (error.code === "invalid-option" || access.identities.length === 0) throw error;
    return { ...notReady(path, error), ...facts, files: access.identities };
  }
}
