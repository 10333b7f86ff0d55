// A dataset whose frames are made from another's selection.
import type { BadPixelPolicy } from "../compute/backend.ts";
import type { Source } from "../io/source.ts";
import { type Dataset, datasetOf } from "./dataset.ts";
import { plainLayout } from "./layout/scan-layout.ts";
import { recordSource } from "./provenance.ts";
import type { Acquisition, View } from "./view.ts";

/** The bad pixels that stay bad in a copy of a view's frames. Binned or filled in, they hold real counts. */
export function lastingMask(view: View): Uint8Array | undefined {
  return view.bin === 1 && view.policy !== "median" ? view.badInView() : undefined;
}

/** `store` holds one frame for each position in the view's scan. */
export function deriveDataset(
  view: View,
  store: Acquisition["store"],
  changes: Partial<Source> = {},
  badPixels = view.policy === "keep" ? view.policy : ("zero" as BadPixelPolicy),
): Dataset {
  const { name, path, files, source } = view.acquisition;
  const { unchosenScans } = view.acquisition.layout;
  const derived: Source = {
    format: source.format,
    pixelMask: lastingMask(view),
    calibration: view.calibration(),
    narrowing: source.narrowing,
    remade: source.remade,
    ...changes,
    warnings: [...view.warnings, ...(changes.warnings ?? [])],
  };
  const layout = { ...plainLayout(view.scanShape, "the selection"), unchosenScans };
  const detector = view.given && { record: view.given, clipLevels: view.clipLevels() };
  const acquisition = { name, path, files, derivedFrom: recordSource(view), source: derived, detector, store, layout };
  return datasetOf(acquisition, { badPixels });
}
