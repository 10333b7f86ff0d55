// A dataset's selection as a new acquisition.
import { type RunOptions, threadsOf } from "../../compute/choose.ts";
import type { TypedArray } from "../../core/arrays.ts";
import { checkWhole } from "../../core/checks.ts";
import { invalidOption } from "../../core/errors.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { lastingMask } from "../../dataset/derive.ts";
import { checkScansChosen } from "../../dataset/layout/scan-series.ts";
import { type Result, recordSource } from "../../dataset/provenance.ts";
import { blocksOf } from "../../dataset/read.ts";
import { arinaOutput } from "./arina.ts";
import { measureAxes } from "./detector-axes.ts";
import { writeEmdFrames } from "./emd.ts";
import { formatOfOutput, hdf5Output } from "./formats.ts";
import { writeHyperspyFrames } from "./hyperspy.ts";
import { npyOutput } from "./npy.ts";
import { type Frames, type FramesWithAxes, type Output, writeOutput } from "./output.ts";
import { residentOutput } from "./resident.ts";
import { saveArrays } from "./save-arrays.ts";
import { writeZarrFrames, zarrOutput } from "./zarr.ts";

export interface SaveOptions extends RunOptions {
  /** Replaces files of the same names. The source's own files are never replaced. */
  readonly overwrite?: boolean;
  /** For a result as MRC: which of its arrays. Default: its phase, or else its main picture. */
  readonly array?: string;
  /** For ARINA. Default: 10,000. */
  readonly framesPerShard?: number;
}

const UNEQUAL_STEPS =
  "py4DSTEM has one scan step for both axes, so it will show this scan in pixels. The file holds both steps.";

export async function saveFrames(
  dataset: Dataset,
  path: string,
  options: SaveOptions,
): Promise<{ files: string[]; warnings: string[] }> {
  const view = viewOf(dataset);
  const { scanShape, detectorShape, dtype, acquisition } = view;
  checkScansChosen(acquisition.path, acquisition.layout.unchosenScans);
  const badPixels: number[] = [];
  lastingMask(view)?.forEach((isBad, pixel) => {
    if (isBad) badPixels.push(pixel);
  });
  async function* strips(): AsyncGenerator<TypedArray> {
    for await (const block of blocksOf(view, options, "write")) yield block.frames.data;
  }
  const frames: Frames = {
    scanShape,
    detectorShape,
    dtype,
    calibration: view.calibration(),
    badPixels,
    narrowing: acquisition.source.narrowing,
    origin: { ...recordSource(view), files: undefined, calibration: view.calibration() },
    strips,
  };
  const format = formatOfOutput(path);
  if (format === "csv") throw invalidOption(`${path} would be a table, which is for the bundle of disks or of strain`);
  if (format === "ang" || format === "ctf")
    throw invalidOption(`${path} would be a map, which is for the bundle of orientation`);
  if (format === "mrc")
    throw invalidOption(`${path} would be one image, which is for a bundle, such as that of parallax`);
  const [down, across] = frames.calibration.stepAngstrom?.value ?? [];
  const warnings = format === "emd" && down !== across ? [UNEQUAL_STEPS] : [];
  const withAxes =
    <Tree>(write: (tree: Tree, frames: FramesWithAxes) => Promise<void>) =>
    async (tree: Tree): Promise<void> => {
      await write(tree, { ...frames, ...(await measureAxes(frames.calibration, dataset, options, warnings)) });
    };
  const perShard = checkWhole("the number of frames a shard", options.framesPerShard ?? 10_000, 1);
  const outputs: Record<typeof format, () => Output> = {
    arina: () => arinaOutput(path, frames, perShard, threadsOf(options)),
    npy: () => npyOutput(path, frames),
    resident: () => residentOutput(path, view, frames, options),
    emd: () => hdf5Output(path, withAxes(writeEmdFrames)),
    hspy: () => hdf5Output(path, withAxes(writeHyperspyFrames)),
    zspy: () => zarrOutput(path, withAxes(writeHyperspyFrames)),
    zarr: () => zarrOutput(path, withAxes(writeZarrFrames)),
  };
  const rules = { overwrite: options.overwrite, inputs: () => acquisition.files };
  const files = await writeOutput(path, outputs[format](), rules, { signal: options.signal });
  return { files, warnings };
}

/**
 * Writes a dataset's frames, streamed, or a result's arrays, with their calibration. The path's ending chooses the
 * format. Returns the paths written.
 */
export async function save(data: Dataset | Result, path: string, options: SaveOptions = {}): Promise<string[]> {
  if ("operation" in Object(data)) return (await saveArrays(data as Result, path, options)).files;
  const { files, warnings } = await saveFrames(data as Dataset, path, options);
  for (const warning of warnings) console.warn(`stemkit: ${warning}`);
  return files;
}
