// The handle that scripts hold.
import { basename, resolve } from "node:path";
import type { Dtype } from "../core/arrays.ts";
import type { Calibration } from "../core/calibration.ts";
import { invalidOption } from "../core/errors.ts";
import type { FileIdentity } from "../core/files.ts";
import type { Pair } from "../core/geometry.ts";
import type { SourceOptions } from "../io/access.ts";
import type { FrameStore, Narrowing, Source } from "../io/source.ts";
import { chunkingOf } from "../io/stores.ts";
import { calibrationWarnings } from "./calibration.ts";
import { checkCall } from "./checked.ts";
import { framesToConsult, type LayoutOptions, resolveLayout, type Settled, withShown } from "./layout/scan-layout.ts";
import { CALIBRATION, DETECTOR, SELECTION } from "./options.ts";
import { placedOn } from "./positions.ts";
import type { DetectorOptions } from "./references/flat-field.ts";
import { sourceAt } from "./source-at.ts";
import { blamingChanges } from "./unchanged.ts";
import { type Acquisition, type Selection, View } from "./view.ts";

export interface OpenOptions extends SourceOptions, LayoutOptions, DetectorOptions, Selection {}

/** An acquisition, or a selection from one. Shapes, dtype and calibration are those after the selection. */
export interface Dataset extends Disposable {
  readonly name: string;
  readonly scanShape: Pair;
  readonly detectorShape: Pair;
  readonly dtype: Dtype;
  readonly calibration: Calibration;
  readonly warnings: readonly string[];
  /** Present if the frames were narrowed from a wider dtype. */
  readonly narrowing?: Narrowing;
  /** The scan position of each frame, if scattered positions were selected. */
  readonly positions?: readonly Pair[];
  /** The same acquisition with some of the selection replaced. Nothing is read. */
  select(selection: Selection): Dataset;
  close(): void;
}

const views = new WeakMap<Dataset, View>();

export const isOpenDataset = (value: unknown): value is Dataset => views.has(value as Dataset);

export function viewOf(dataset: Dataset): View {
  const view = views.get(dataset);
  if (!view) throw invalidOption("the dataset is closed, or did not come from open()");
  return view;
}

export function datasetOf(acquisition: Acquisition, selection: Selection): Dataset {
  const view = new View(acquisition, selection);
  const close = (): void => void views.delete(dataset);
  const dataset: Dataset = {
    name: acquisition.name,
    scanShape: view.scanShape,
    detectorShape: view.detectorShape,
    dtype: view.dtype,
    calibration: view.calibration(),
    warnings: [...view.warnings, ...calibrationWarnings(view)],
    narrowing: acquisition.source.narrowing,
    positions: view.positions,
    select(changes) {
      checkCall("select", { ...SELECTION, ...CALIBRATION }, changes);
      const { region, scanBin, positions, scanShape } = viewOf(dataset);
      const current = { region, scanBin, positions, scanShape, stored: { scanShape: acquisition.layout.shape } };
      const placed = changes?.positions && { positions: placedOn(current, changes.positions) };
      return datasetOf(acquisition, { ...selection, ...changes, ...(placed || {}) });
    },
    close,
    [Symbol.dispose]: close,
  };
  views.set(dataset, view);
  return dataset;
}

/** A file's name without `_master.h5` or its extension. A decimal, as in a folder `gold_0.5nm`, is none. */
export function acquisitionName(path: string): string {
  return basename(resolve(path)).replace(/(?<=.)(_master)?\.(?!\d)[^.]*$/i, "");
}

function framesOf(path: string, source: Source, files: readonly FileIdentity[]): Omit<Acquisition, "layout"> {
  const stored = source.store as FrameStore;
  // Planning a pass reads the indexes of chunks, before the pass's own check.
  const store = { ...stored, chunking: () => blamingChanges({ files }, () => chunkingOf(stored)) };
  return { name: acquisitionName(path), path: resolve(path), files, source, store };
}

/** Reads some frames if neither the options nor the file give the scan's shape. */
export async function settledLayout(
  path: string,
  source: Source,
  files: readonly FileIdentity[],
  options: LayoutOptions,
): Promise<Settled> {
  const counts = framesToConsult(source, options);
  if (!counts) return options;
  const { shapeShown } = await import("./shown-shape/shape.ts");
  return withShown(options, await shapeShown(framesOf(path, source, files), counts));
}

export async function acquisitionOf(
  path: string,
  source: Source,
  files: readonly FileIdentity[],
  options: OpenOptions,
  settled: Settled,
): Promise<Acquisition> {
  const recorded = {
    ...framesOf(path, source, files),
    openedWith: options,
    layout: resolveLayout(path, source, settled),
  };
  if (Object.keys(DETECTOR).every((name) => Object(options)[name] === undefined)) return recorded;
  return (await import("./references/references.ts")).withDetectorFiles(recorded, options);
}

/** Reads headers and references only, unless the frames must show the scan's shape. Files are opened read-only and without locks, and none stays open. */
export async function open(path: string, options: OpenOptions = {}): Promise<Dataset> {
  const { source, files } = await sourceAt(path, options);
  const settled = await settledLayout(path, source, files, options);
  return datasetOf(await acquisitionOf(path, source, files, options, settled), options);
}
