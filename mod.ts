// The public API. Whatever is exported here stays supported; docs/scripting.md describes it.

export type { Mask } from "./src/analysis/masks.ts";
export { auditRange, narrow, type RangeAudit } from "./src/analysis/narrow.ts";
export { type Block, fold, read, readFrame, type Volume } from "./src/analysis/read.ts";
export { centerOfMass, type MaskOptions, pattern, virtualImages } from "./src/analysis/reductions.ts";
export type { BadPixelPolicy } from "./src/backend/backend.ts";
export type { BackendName, RunOptions } from "./src/backend/choose.ts";
export type { Dtype, NdArray } from "./src/base/arrays.ts";
export type { Progress } from "./src/base/control.ts";
export { type ErrorCode, StemkitError } from "./src/base/errors.ts";
export type { Pair, Region } from "./src/base/geometry.ts";
export { encodeNpy } from "./src/base/npy.ts";
export { type BatchResult, batch } from "./src/batch/batch.ts";
export type { BatchItem } from "./src/batch/item.ts";
export type { Pipeline, Step, StepContext } from "./src/batch/pipeline.ts";
export type { BatchOptions } from "./src/batch/runner.ts";
export { openBundle } from "./src/bundle/open.ts";
export { type SaveBundleOptions, saveBundle } from "./src/bundle/save.ts";
export { type Dataset, type OpenOptions, open } from "./src/dataset/dataset.ts";
export { type DiscoverOptions, discover } from "./src/dataset/discover.ts";
export { type Inspection, inspect } from "./src/dataset/inspect.ts";
export type { Selection } from "./src/dataset/view.ts";
export { type WrapOptions, wrap } from "./src/dataset/wrap.ts";
export type { Disk } from "./src/detector/bands.ts";
export * as display from "./src/display/display.ts";
export { type SaveOptions, save } from "./src/export/save.ts";
export type { Calibration, Narrowing } from "./src/io/source.ts";
export { type MovieOptions, movie } from "./src/movie/movie.ts";
export { type Aberrations, type CartesianAberrations, toCartesian, toPolar } from "./src/optics/aberrations.ts";
export { aberrationsFromShifts, imageShift, type MeasuredShift } from "./src/optics/shifts.ts";
export { wavelengthAngstrom } from "./src/optics/wavelength.ts";
export { type ParallaxOptions, type ParallaxResult, parallax } from "./src/parallax/parallax.ts";
export type { AnyResult } from "./src/report/present.ts";
export { load, type ResidentDataset, residentSize } from "./src/resident/load.ts";
export { type ScreenOptions, type ScreenResult, screen } from "./src/screening/screen.ts";
export { averageWaves } from "./src/series/average.ts";
export { type SeriesOptions, series } from "./src/series/series.ts";
export type { Simulation } from "./src/simulate/settings.ts";
export { type SimulateOptions, simulate } from "./src/simulate/simulate.ts";
export type { FitOptions } from "./src/ssb/fit-plan.ts";
export {
  prepareSsb,
  type ReconstructOptions,
  type SsbOptions,
  type SsbResult,
  type SsbSession,
  ssb,
} from "./src/ssb/ssb.ts";
