// The public API. Whatever is exported here stays supported; docs/scripting.md describes it.

export type { BadPixelPolicy } from "./src/backend/backend.ts";
export type { BackendName, RunOptions } from "./src/backend/choose.ts";
export type { Dtype, NdArray } from "./src/base/arrays.ts";
export type { Progress } from "./src/base/control.ts";
export { type ErrorCode, StemkitError } from "./src/base/errors.ts";
export type { Pair, Region } from "./src/base/geometry.ts";
export { openBundle } from "./src/bundle/open.ts";
export { type SaveBundleOptions, saveBundle } from "./src/bundle/save.ts";
export { type Dataset, type OpenOptions, open } from "./src/dataset/dataset.ts";
export type { Selection } from "./src/dataset/view.ts";
export type { Disk } from "./src/detector/bands.ts";
export type { Calibration } from "./src/io/source.ts";
export type { AnyResult } from "./src/report/present.ts";
export { type ScreenOptions, type ScreenResult, screen } from "./src/screening/screen.ts";
