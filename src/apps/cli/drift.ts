import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import type { Command } from "commander";
import { DRIFT_OPTIONS } from "../../analyses/drift/options.ts";
import { invalidOption } from "../../core/errors.ts";
import { InputFile, identify } from "../../core/files.ts";
import { parseNpyHeader } from "../../core/npy.ts";
import type { Dataset } from "../../dataset/dataset.ts";
import type { Result } from "../../dataset/provenance.ts";
import { readJson, toJson } from "../../output/bundle/format.ts";
import {
  addFlags,
  addRunFlags,
  addSourceFlags,
  type OutputFlags,
  openOptions,
  optionsFrom,
  runOptions,
} from "./flags.ts";
import { ProgressBar, print } from "./terminal.ts";
import * as parse from "./values.ts";

function isImageFile(path: string): boolean {
  if (!/\.npy$/i.test(path)) return false;
  using file = new InputFile(path);
  return parseNpyHeader(file.read(0, 4096), path).shape.length === 2;
}

/** A bundle as it is, an image from .npy, or else an acquisition. */
async function inputAt(path: string, flags: OutputFlags, opened: DisposableStack): Promise<Result | Dataset> {
  const options = openOptions(flags);
  if (existsSync(join(path, "manifest.json"))) {
    if (Object.keys(options).length > 0)
      throw invalidOption(`${path} is a bundle, so its selection and calibration cannot be changed here`);
    return (await import("../../output/bundle/open.ts")).openBundle(path);
  }
  if (isImageFile(path)) {
    const { stepAngstrom, ...others } = options;
    if (Object.keys(others).length > 0)
      throw invalidOption(`${path} is an image, so of those flags it takes only --step`);
    const name = basename(path).slice(0, -".npy".length);
    const result = await (await import("../../analyses/drift/drift.ts")).resultOfImage(parse.npyFile(path), {
      name,
      stepAngstrom,
    });
    const file = identify(path);
    return { ...result, source: { ...result.source, path: file.path, files: [file] } };
  }
  return opened.use(await (await import("../../dataset/dataset.ts")).open(path, options));
}

async function run(firstPath: string, secondPath: string, flags: OutputFlags): Promise<void> {
  const { drift } = await import("../../analyses/drift/drift.ts");
  const { screenedForDrift } = await import("../../analyses/drift/inputs.ts");
  const { saveResult, summarise } = await import("./run-analysis.ts");
  using progress = new ProgressBar();
  using opened = new DisposableStack();
  const inputs = [await inputAt(firstPath, flags, opened), await inputAt(secondPath, flags, opened)];
  const running = { ...runOptions(flags), onProgress: progress.show };
  const [first, second] = await screenedForDrift(inputs, running);
  const result = await drift(first, second, { ...running, ...optionsFrom(DRIFT_OPTIONS, flags) });
  const folder = await saveResult(result, flags, { name: first.source.name });
  progress[Symbol.dispose]();
  if (flags.json) print(toJson(readJson(folder, "manifest.json")).trimEnd());
  else await summarise(result, folder, false);
}

export function addDrift(program: Command): void {
  const command = program
    .command("drift")
    .description("the drift in two scans at right angles, and their images merged without it")
    .argument("<FIRST>", "a bundle, an acquisition, or an image as .npy")
    .argument("<SECOND>", "the same field, scanned at a right angle");
  addFlags(command, DRIFT_OPTIONS)
    .option("--out <DIR>", "the bundle's folder (default: NAME_drift)")
    .option("--tiff", "also save the images as float32 TIFF")
    .option("--overwrite", "replace a bundle of another source or analysis")
    .option("--json", "print the manifest and nothing else");
  addRunFlags(addSourceFlags(command)).action(run);
}
