// Hands a batch to Slurm: job arrays with a task for each acquisition, then a job that writes the index.
// Names travel in a plan file and the script is always the same, so no shell ever reads a user's text.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { extname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { serialize } from "node:v8";
import { inExecutable } from "../../../ffi/package.ts";
import { scriptCommand } from "../../../ffi/runtime.ts";
import { lastChance } from "../../core/control.ts";
import { invalidOption, StemkitError, writeFailure } from "../../core/errors.ts";
import { type Chosen, problemOfInspection, unfinished } from "./item.ts";
import { processAcquisition } from "./process.ts";
import type { BatchOptions, Runner, Task } from "./runner.ts";
import { arrayOptions, readSbatchOptions, type SbatchOptions, sbatchEnvironment } from "./sbatch-options.ts";
import { SLURM_JOB_WORD } from "./slurm-word.ts";

export interface Plan {
  readonly options: BatchOptions;
  readonly tasks: readonly Chosen[];
  readonly acquisitions: Map<string, Chosen>;
}

const SCRIPT = '#!/bin/sh\nexec "$@"\n';
const here = fileURLToPath(import.meta.url);
const JOB_MODULE = join(here, "..", `slurm-job${extname(here)}`);
const JOB_COMMAND = inExecutable ? [process.execPath, SLURM_JOB_WORD] : scriptCommand(JOB_MODULE);

async function slurmCommand(command: string, words: readonly string[]): Promise<string> {
  try {
    return (await promisify(execFile)(command, words, { env: sbatchEnvironment() })).stdout;
  } catch (cause) {
    const { code, stdout, stderr } = Object(cause);
    // With --wait, sbatch ends as its job did.
    if (/^\d+/.test(stdout ?? "")) return stdout;
    if (code === "ENOENT")
      throw new StemkitError("not-found", `there is no ${command} here`, {
        nextStep: "Run this on the cluster, or leave out --slurm",
      });
    const reason = `${command} refused: ${String(stderr)
      .trim()
      .replace(/\s*\n\s*/g, "; ")
      .replace(/\.$/, "")}`;
    throw new StemkitError("output", reason, { nextStep: "Check the options for sbatch", cause });
  }
}

async function largestArray(): Promise<number> {
  const configuration = await slurmCommand("scontrol", ["show", "config"]).catch(() => "");
  const limits = [/^MaxArraySize\s*=\s*(\d+)/m, /max_array_tasks=(\d+)/].map((pattern) =>
    Number(pattern.exec(configuration)?.[1]),
  );
  return Math.min(limits[0] || 1000, limits[1] || Infinity);
}

function writePlan(runner: Runner, options: BatchOptions, tasks: readonly Chosen[]): string {
  const { pipeline, open, screen, backend, threads, memoryBytes, refresh, tiff, overwrite } = options;
  const carried = { open, screen, backend, threads, memoryBytes, refresh, tiff, overwrite };
  const plan: Plan = {
    options: {
      ...carried,
      out: runner.ledger.out,
      pipeline: typeof pipeline === "string" ? resolve(pipeline) : pipeline,
    },
    tasks,
    acquisitions: runner.work.acquisitions,
  };
  try {
    mkdirSync(join(runner.ledger.folder, "slurm"), { recursive: true });
    const folder = mkdtempSync(join(runner.ledger.folder, "slurm", `${new Date().toISOString().slice(0, 10)}-`));
    writeFileSync(join(folder, "plan"), serialize(plan));
    writeFileSync(join(folder, "job.sh"), SCRIPT);
    return folder;
  } catch (error) {
    throw writeFailure(runner.ledger.out, error);
  }
}

async function submitJobs(folder: string, count: number, sbatch: SbatchOptions): Promise<string[]> {
  async function submitOne(name: string, log: string, ours: string[], argument: string): Promise<string> {
    // Slurm reads % in a log's path as a pattern, and cannot be given a backslash.
    const output = folder.includes("\\") ? [] : [`--output=${folder.replaceAll("%", "%%")}/${log}.log`];
    const script = [join(folder, "job.sh"), ...JOB_COMMAND, join(folder, "plan"), argument];
    const answer = await slurmCommand("sbatch", [
      `--job-name=${name}`,
      ...output,
      ...sbatch.shared,
      "--parsable",
      ...ours,
      ...script,
    ]);
    const id = /^\d+/m.exec(answer)?.[0];
    if (id) return id;
    throw new StemkitError("output", "sbatch gave no job id", { nextStep: "Check the options for sbatch" });
  }
  const size = await largestArray();
  const jobs: string[] = [];
  for (let first = 0; first < count; first += size) {
    const array = arrayOptions(sbatch, Math.min(size, count - first), jobs.at(-1));
    jobs.push(await submitOne("stemkit", "%A_%a", array, String(first)));
  }
  const afterAll = [`--dependency=afterany:${jobs.join(":")}`, ...(sbatch.wait ? ["--wait"] : [])];
  return [...jobs, await submitOne("stemkit-index", "index", afterAll, "index")];
}

/** Submits only what is not current. Returns the jobs' ids. */
export async function submit(tasks: readonly Task[], runner: Runner, options: BatchOptions): Promise<string[]> {
  const sbatch = readSbatchOptions(Object(options.slurm).sbatch ?? []);
  if (typeof options.pipeline === "object" && options.pipeline.steps?.some(({ run }) => typeof run === "function"))
    throw invalidOption("steps of your own reach Slurm only in a module: give the pipeline's path");
  const missing: Chosen[] = [];
  for (const { problem, ...task } of tasks) {
    const item = problem
      ? unfinished(task, problemOfInspection(problem))
      : await processAcquisition(task, { ...runner.work, dryRun: true });
    if (problem || item.status === "done") runner.record(item);
    else missing.push(task);
  }
  await lastChance(options.signal);
  if (missing.length === 0) return [];
  const folder = writePlan(runner, options, missing);
  const before = missing.map(({ name }) => runner.ledger.read(name));
  for (const { name, path } of missing) runner.ledger.write({ name, path, status: "queued", reused: false, steps: [] });
  try {
    const jobs = await submitJobs(folder, missing.length, sbatch);
    for (const item of missing.flatMap(({ name }) => runner.ledger.read(name) ?? [])) runner.record(item);
    return jobs;
  } catch (error) {
    const problem = { message: "It could not be submitted to Slurm." };
    for (const [i, named] of missing.entries())
      if (runner.ledger.read(named.name)?.status === "queued")
        runner.ledger.write(before[i] ?? unfinished(named, problem));
    throw error;
  }
}
