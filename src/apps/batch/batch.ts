// Every acquisition in a folder: now, as each is completed, or through Slurm.
import { statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { checkPositive } from "../../core/checks.ts";
import { invalidOption, StemkitError } from "../../core/errors.ts";
import { byNumberedName } from "../../core/text.ts";
import { acquisitionName } from "../../dataset/dataset.ts";
import { findAcquisitions } from "../../dataset/folders/discover.ts";
import { type Found, Search } from "../../dataset/folders/search.ts";
import { READING } from "../../dataset/options.ts";
import type { BatchItem } from "./item.ts";
import { INDEX_FILES } from "./ledger.ts";
import { inputsOf, nameOf } from "./pipeline.ts";
import type { Work } from "./process.ts";
import { type BatchOptions, Runner, type Task, workOf } from "./runner.ts";
import { submit } from "./slurm.ts";
import { matchesOf } from "./step-inputs.ts";

export interface BatchResult {
  /** One for each acquisition that was found. A failure is an item, not an exception. */
  readonly items: readonly BatchItem[];
  /** Of the batch as a whole, such as a step that applied to no acquisition. */
  readonly warnings: readonly string[];
  /** The path of the contact sheet. */
  readonly index: string;
  /** With `slurm`: the ids of the arrays, then that of the job that writes the index. */
  readonly jobs?: readonly string[];
}

const SETTLE_SECONDS = 5;

const inOrder = <Entry extends { path: string }>(entries: Iterable<Entry>): Entry[] =>
  [...entries].sort((a, b) => byNumberedName(a.path, b.path));

function tasksOf(found: readonly Found[]): Omit<Task, "name">[] {
  return inOrder(found.map(({ inspection: { path, problem }, options }) => ({ path, problem, options })));
}

/** One pipeline may serve days with and without such scans, so this is no failure. */
function idleSteps({ pipeline, acquisitions }: Work): string[] {
  const found = [...acquisitions.values()];
  if (found.length === 0) return [];
  return (pipeline.steps ?? [])
    .filter((step) => !found.some((each) => matchesOf(inputsOf(step), each, [])))
    .map(
      (step) =>
        `The step ${nameOf(step)} did not run, because its first input, ${inputsOf(step)[0]}, matches no acquisition. ` +
        `Their names are like ${acquisitionName(found[0].path)}.`,
    );
}

/** Stillness is judged by looking twice: the clock of the machine that writes may be wrong. */
async function watch(folder: string, search: Search, first: Found[], runner: Runner, settleMs: number): Promise<void> {
  const { signal } = runner.work.run;
  const seenAt = new WeakMap<Found, number>();
  const taken = new WeakSet<Found>();
  const isDue = (entry: Found, now: number): boolean =>
    !taken.has(entry) && now - (seenAt.get(entry) ?? now) >= settleMs;
  try {
    for (let found = first, lookedAt = performance.now(); ; ) {
      for (const entry of found) if (!seenAt.has(entry)) seenAt.set(entry, performance.now());
      const due = found.filter((entry) => isDue(entry, lookedAt));
      const paths = new Set(found.map(({ inspection }) => inspection.path));
      for (const [path, { status }] of runner.items)
        if (status !== "done" && !paths.has(path)) runner.items.delete(path);
      for (const path of runner.work.acquisitions.keys())
        if (found.length > 0 && !paths.has(path)) runner.work.acquisitions.delete(path);
      if (due.length > 0) {
        for (const entry of due) taken.add(entry);
        await runner.take(await runner.tasksFor(tasksOf(due), folder));
        await runner.writeIndex().catch(() => {});
      }
      await setTimeout(Math.min(1000, settleMs / 4), undefined, { signal });
      lookedAt = performance.now();
      // A share that drops out for a moment must not end the night's work.
      found = await search.look().catch((error) => {
        if (error instanceof StemkitError) return [];
        throw error;
      });
    }
  } catch (error) {
    if (!signal?.aborted) throw error;
  }
}

/** Screens every acquisition in and below a folder, and runs a pipeline on each. Only what is missing or changed is computed. */
export async function batch(folder: string, options: BatchOptions): Promise<BatchResult> {
  if (options.watch && options.slurm) throw invalidOption("a batch cannot both watch and submit to Slurm");
  const settleSeconds = checkPositive("the time to settle", Object(options.watch).settleSeconds ?? SETTLE_SECONDS);
  if (statSync(folder, { throwIfNoEntry: false })?.isFile())
    throw invalidOption(`${folder} is a file, and a batch takes a folder`);
  const work = await workOf(options);
  const { open = {} } = work.pipeline;
  const search = new Search(folder, open);
  // Only its headers tell whether a file needs an option for reading.
  const needsHeaders = options.watch || options.slurm || Object.keys(open).some((name) => name in READING);
  const inspected = needsHeaders ? await search.look() : undefined;
  const found = inspected
    ? tasksOf(inspected)
    : inOrder(await findAcquisitions(folder, open)).map(({ path, problem }) => ({ path, problem, options: open }));
  if (found.length === 0 && !options.watch)
    throw new StemkitError("not-found", "there are no acquisitions in this folder", {
      file: folder,
      nextStep: "Check the path",
    });
  const runner = new Runner(work, options.onItem, [folder, ...found.map(({ path }) => path)]);
  let jobs: string[] | undefined;
  if (options.watch) await watch(folder, search, inspected ?? [], runner, 1000 * settleSeconds);
  else if (options.slurm) jobs = await submit(await runner.tasksFor(found, folder), runner, options);
  else await runner.take(await runner.tasksFor(found, folder));
  await runner.writeIndex();
  return {
    items: inOrder(runner.items.values()),
    warnings: idleSteps(runner.work),
    index: join(options.out, INDEX_FILES.page),
    jobs,
  };
}
