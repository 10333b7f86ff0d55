import type { Command } from "commander";
import { SCREEN_OPTIONS } from "../../../analyses/screen/options.ts";
import { invalidOption } from "../../../core/errors.ts";
import { formatNumber } from "../../../core/text.ts";
import type { BatchItem } from "../../batch/item.ts";
import {
  addFlags,
  addRunFlags,
  addSourceFlags,
  type OutputFlags,
  openOptions,
  optionsFrom,
  runOptions,
} from "../flags.ts";
import { ProgressBar, print, printError, printOutcome, untilStopped, whileWriting } from "../terminal.ts";
import * as parse from "../values.ts";

interface Flags extends OutputFlags {
  out: string;
  pipeline?: string;
  watch?: boolean;
  settle?: number;
  slurm?: boolean;
}

function describe({ name, status, reused, problem, steps }: BatchItem): string {
  if (status !== "done") return `${name}: ${status}${problem ? `. ${problem.message}` : ""}`;
  const seconds = steps.reduce((total, step) => total + (step.reused ? 0 : step.seconds), 0);
  return `${name}: ${reused ? "unchanged" : `done in ${formatNumber(seconds, 2)} s`}`;
}

async function run(folder: string, sbatch: string[], flags: Flags): Promise<void> {
  const [{ batch }, { hasProblem }, { tally }] = await Promise.all([
    import("../../batch/batch.ts"),
    import("../../batch/item.ts"),
    import("../../batch/contact-sheet.ts"),
  ]);
  if (sbatch.length > 0 && !flags.slurm)
    throw invalidOption(`${sbatch[0]} is not understood: a batch takes one folder, and options after -- need --slurm`);
  if (flags.settle !== undefined && !flags.watch) throw invalidOption("--settle needs --watch");
  using progress = new ProgressBar();
  const { out, pipeline, refresh, tiff, overwrite } = flags;
  function onItem(item: BatchItem): void {
    progress[Symbol.dispose]();
    if (hasProblem(item)) printError(describe(item));
    else if (!flags.json) print(describe(item));
  }
  const options = {
    ...{ out, pipeline, refresh, tiff, overwrite, onItem, onProgress: progress.show },
    ...runOptions(flags),
    open: openOptions(flags),
    screen: optionsFrom(SCREEN_OPTIONS, flags),
    watch: flags.watch && { settleSeconds: flags.settle },
    slurm: flags.slurm && { sbatch },
  };
  if (flags.watch && !flags.json) print(`Watching ${folder}. Ctrl-C ends it.`);
  const stoppable = flags.watch ? untilStopped : whileWriting;
  const result = await (flags.slurm
    ? batch(folder, options)
    : stoppable((signal) => batch(folder, { ...options, signal })));
  const troubled = result.items.filter(hasProblem);
  const lines = [
    ...result.warnings.map((warning) => `Warning: ${warning}`),
    tally(result.items),
    troubled.length > 0 && `Not done: ${troubled.map(({ name }) => name).join(", ")}`,
    result.jobs?.length && `Slurm jobs: ${result.jobs.join(", ")} (the last writes the index)`,
    `Index: ${result.index}`,
  ];
  printOutcome(flags.json, result, lines.filter(Boolean).join("\n"));
  if (troubled.length > 0) process.exitCode = 1;
}

export function addBatch(program: Command): void {
  const command = program
    .command("batch")
    .description("process every acquisition in a folder, and write an index of the results")
    .argument("<DIR>", "the folder to search for acquisitions, with the folders below it")
    .argument("[SBATCH OPTIONS...]", "with --slurm, the options to pass to sbatch; put them after --")
    .requiredOption("--out <DIR>", "the folder to save the bundles and the index in")
    .option(
      "--pipeline <FILE>",
      "a JSON file or a TypeScript module that lists what to do after screening each acquisition",
    )
    .option("--watch", "keep running, and process each new acquisition once it is complete")
    .option(
      "--settle <SECONDS>",
      "with --watch, how long an acquisition's files must stay unchanged before it is processed (default: 5)",
      parse.seconds,
    )
    .option("--slurm", "submit the work to a Slurm cluster, with one task for each acquisition")
    .option("--refresh", "compute every result again, even those that are up to date")
    .option("--tiff", "also save the images as float32 TIFF files, for ImageJ")
    .option("--overwrite", "allow replacing a bundle that came from another file or another analysis")
    .option("--json", "print the outcome as JSON, and nothing else");
  addRunFlags(addSourceFlags(addFlags(command, SCREEN_OPTIONS, "Screening:"))).action(run);
}
