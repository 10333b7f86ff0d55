import { type Command, Option } from "commander";
import { DTYPES, type Dtype } from "../../../core/arrays.ts";
import { invalidOption } from "../../../core/errors.ts";
import { formatShape } from "../../../core/geometry.ts";
import { formatNumber, plural } from "../../../core/text.ts";
import type { Disk } from "../../../instrument/beam/bands.ts";
import { BUNDLE_FORMAT, readJson, toJson } from "../../../output/bundle/format.ts";
import { addRunFlags, addSourceFlags, openOptions, type RunFlags, runOptions, type SourceFlags } from "../flags.ts";
import { openInput } from "../lent.ts";
import { ProgressBar, print, printOutcome, whileWriting } from "../terminal.ts";
import * as parse from "../values.ts";

interface Flags extends SourceFlags, RunFlags {
  center?: boolean;
  disk?: Disk;
  electrons?: boolean;
  dtype?: Dtype | "scaled_uint16";
  saturate?: boolean;
  shard?: number;
  array?: string;
  overwrite?: boolean;
}

async function convertBundle(folder: string, out: string, { json, overwrite, array, ...others }: Flags): Promise<void> {
  const { openBundle } = await import("../../../output/bundle/open.ts");
  const { formatOfOutput } = await import("../../../output/export/formats.ts");
  const { saveArrays } = await import("../../../output/export/save-arrays.ts");
  if (Object.keys(others).length > 0)
    throw invalidOption("a bundle is converted as it is, so it takes no flags but --array, --overwrite and --json");
  const result = await openBundle(folder);
  const { files, arrays } = await whileWriting((signal) => saveArrays(result, out, { overwrite, array, signal }));
  printOutcome(json, { format: formatOfOutput(out), files, arrays }, `Wrote ${out}: ${arrays.join(", ")}`);
}

async function run(file: string, out: string, flags: Flags): Promise<void> {
  if (readJson(file, "manifest.json")?.format === BUNDLE_FORMAT) return convertBundle(file, out, flags);
  const { idealFrames } = await import("../../../analyses/reductions/ideal-frames.ts");
  const { narrow } = await import("../../../analyses/reductions/narrow.ts");
  const { formatOfOutput } = await import("../../../output/export/formats.ts");
  const { saveFrames } = await import("../../../output/export/save.ts");
  const format = formatOfOutput(out);
  if (flags.array !== undefined) throw invalidOption(`--array is for a bundle, and ${file} is not one`);
  if (flags.saturate && !flags.dtype) throw invalidOption("--saturate needs --dtype");
  using progress = new ProgressBar();
  const { center, disk, electrons, saturate, overwrite, shard: framesPerShard } = flags;
  const options = { ...runOptions(flags), saturate, overwrite, framesPerShard, onProgress: progress.show };
  using source = await openInput(file, openOptions(flags));
  using ideal = await idealFrames(source, { ...options, center, disk, electrons });
  using dataset = flags.dtype ? await narrow(ideal, flags.dtype, options) : ideal;
  const { files, warnings: doubts } = await whileWriting((signal) => saveFrames(dataset, out, { ...options, signal }));
  progress[Symbol.dispose]();

  const { scanShape, detectorShape, dtype, calibration, narrowing } = dataset;
  const warnings = [...dataset.warnings, ...doubts];
  if (flags.json)
    return print(
      toJson({ format, files, scanShape, detectorShape, dtype, calibration, narrowing, warnings }).trimEnd(),
    );
  print(`Wrote ${out}: ${formatShape([...scanShape, ...detectorShape])} ${dtype}, in ${plural(files.length, "file")}`);
  if (narrowing?.kind === "scaled")
    print(`Error of the scaling: ${formatNumber(narrowing.rmsError)} RMS, ${formatNumber(narrowing.maxError)} at most`);
  for (const warning of warnings) print(`Warning: ${warning}`);
}

export function addConvert(program: Command): void {
  const command = program
    .command("convert")
    .description("save an acquisition, a part of it, or a result in a format that another program reads")
    .argument("<FILE>", "the acquisition or the bundle to convert")
    .argument(
      "<OUT>",
      "the file to write, whose ending chooses the format: .emd, .hspy, .zspy or .zarr; for frames also _master.h5, .npy or .resident; for one image of a result also .mrc; for Bragg disks also .csv",
    )
    .option("--center", "move the direct beam to the middle of every frame, which also removes descan")
    .option(
      "--disk <ROW,COL,RADIUS>",
      "the bright-field disk that --center moves to the middle, in pixels after any crop and bin (default: measured)",
      parse.disk,
    )
    .option("--electrons", "write whole electrons in place of an integrating detector's signal")
    .addOption(
      new Option("--dtype <NAME>", "store the values as this type; it is refused unless every value fits").choices([
        ...DTYPES,
        "scaled_uint16",
      ]),
    )
    .option("--saturate", "clip the values that do not fit --dtype, and mark the copy as only for browsing")
    .option("--shard <N>", "how many frames to put in each ARINA data file (default: 10000)", parse.number)
    .option("--array <NAME>", "which array of a result to write as .mrc (default: its phase, or else its main picture)")
    .option("--overwrite", "replace the output files if they already exist")
    .option("--json", "print the outcome as JSON, and nothing else");
  addRunFlags(addSourceFlags(command)).action(run);
}
