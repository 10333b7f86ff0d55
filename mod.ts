// The public API. Whatever is exported here stays supported; docs/scripting.md describes it.

export type { CompiledFunction } from "./src/analyses/reductions/map/compiled.ts";
export { type Frame, type MapOptions, map } from "./src/analyses/reductions/map/map.ts";
export type { Mask } from "./src/analyses/reductions/masks.ts";
export type { RangeAudit } from "./src/analyses/reductions/narrow.ts";
export type { MaskOptions } from "./src/analyses/reductions/reductions.ts";
export type { AnyResult } from "./src/analyses/registry.ts";
export { averageWaves } from "./src/analyses/series/average.ts";
export type { ReconstructOptions } from "./src/analyses/ssb/options.ts";
export type { SsbSession } from "./src/analyses/ssb/ssb.ts";
export * from "./src/analyses/table.ts";
export type { BatchResult } from "./src/apps/batch/batch.ts";
export type { BatchItem } from "./src/apps/batch/item.ts";
export type { Pipeline, Step, StepContext } from "./src/apps/batch/pipeline.ts";
export type { BatchOptions } from "./src/apps/batch/runner.ts";
export * as display from "./src/apps/library/display.ts";
export {
  aberrationsFromShifts,
  auditRange,
  batch,
  centerOfMass,
  discover,
  figure,
  fold,
  inspect,
  live,
  load,
  movie,
  narrow,
  open,
  pattern,
  prepareSsb,
  read,
  readFrame,
  residentSize,
  save,
  saveBundle,
  simulate,
  virtualImages,
  wrap,
} from "./src/apps/library/functions.ts";
export { numbers } from "./src/apps/library/numbers.ts";
export { defineAnalysis, type Findings } from "./src/apps/library/own-analysis.ts";
export { type SeriesOptions, series } from "./src/apps/library/series.ts";
export type { FinishedScan } from "./src/apps/live/analyst.ts";
export type { LiveScan } from "./src/apps/live/live.ts";
export type { LiveOptions } from "./src/apps/live/options.ts";
export type { PartialResult } from "./src/apps/live/preview.ts";
export type { Simulation } from "./src/apps/simulate/settings.ts";
export type { SimulateOptions } from "./src/apps/simulate/simulate.ts";
export type { BadPixelPolicy } from "./src/compute/backend.ts";
export type { BackendName, RunOptions } from "./src/compute/choose.ts";
export type { Dtype, NdArray } from "./src/core/arrays.ts";
export type { Calibration } from "./src/core/calibration.ts";
export type { Progress } from "./src/core/control.ts";
export { type Cif, readCif } from "./src/core/crystal/source.ts";
export { type ErrorCode, StemkitError } from "./src/core/errors.ts";
export type { Pair, Region } from "./src/core/geometry.ts";
export { encodeNpy } from "./src/core/npy.ts";
export { type Aberrations, type CartesianAberrations, toCartesian, toPolar } from "./src/core/optics/aberrations.ts";
export { imageShift, type MeasuredShift } from "./src/core/optics/shifts.ts";
export { wavelengthAngstrom } from "./src/core/optics/wavelength.ts";
export type { Dataset, OpenOptions } from "./src/dataset/dataset.ts";
export type { DiscoverOptions } from "./src/dataset/folders/discover.ts";
export type { Inspection } from "./src/dataset/inspect.ts";
export type { Block, Volume } from "./src/dataset/read.ts";
export type { ResidentDataset } from "./src/dataset/resident/load.ts";
export type { Selection } from "./src/dataset/view.ts";
export type { WrapOptions } from "./src/dataset/wrap.ts";
export type { Disk } from "./src/instrument/beam/bands.ts";
export type { FitOptions } from "./src/instrument/options.ts";
export type { Narrowing } from "./src/io/source.ts";
export { openBundle } from "./src/output/bundle/open.ts";
export type { SaveBundleOptions } from "./src/output/bundle/save.ts";
export type { SaveOptions } from "./src/output/export/save.ts";
export type { FigureOptions, PanelRequest } from "./src/output/figure/figure.ts";
export type { MovieOptions } from "./src/output/movie/movie.ts";
