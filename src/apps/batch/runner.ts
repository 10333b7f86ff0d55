// A batch's options made ready, and taking acquisitions through them one at a time.
import { join } from "node:path";
import type { FileLock } from "../../../ffi/lock.ts";
import { chooseBackend, memoryBudget, type RunOptions } from "../../compute/choose.ts";
import { invalidOption, StemkitError, writeFailure } from "../../core/errors.ts";
import { defined } from "../../core/options.ts";
import { clearAbandoned } from "../../core/writing/staging.ts";
import type { OpenOptions } from "../../dataset/dataset.ts";
import type { Inspection } from "../../dataset/inspect.ts";
import type { ReuseOptions } from "../../output/bundle/reuse.ts";
import { writeIndex } from "./contact-sheet.ts";
import { type BatchItem, type Chosen, problemOfInspection, unfinished } from "./item.ts";
import { Ledger } from "./ledger.ts";
import { inputsOf, loadPipeline, nameOf, type Pipeline, type Step } from "./pipeline.ts";
import { processAcquisition, type Work } from "./process.ts";
import { matchesOf } from "./step-inputs.ts";

export interface BatchOptions extends RunOptions, ReuseOptions {
  readonly out: string;
  /** A pipeline, or the path of one as JSON or as a module. Default: screening alone. */
  readonly pipeline?: Pipeline | string;
  /** These override the pipeline's. */
  readonly open?: OpenOptions;
  readonly screen?: Pipeline["screen"];
  /** Goes on until the signal aborts, taking each acquisition once it is complete and has lain unchanged (default: 5 s). */
  readonly watch?: boolean | { readonly settleSeconds?: number };
  /** Submits the work to Slurm, with these options for sbatch. */
  readonly slurm?: boolean | { readonly sbatch?: readonly string[] };
  readonly onItem?: (item: BatchItem) => void;
}

/** A named acquisition, and why its headers say that it cannot be opened, if they do. */
export type Task = Chosen & Pick<Inspection, "problem">;

const INDEX_EVERY_MS = 10_000;

export async function workOf(options: BatchOptions): Promise<Work> {
  const { out, backend, threads, memoryBytes, signal, onProgress, refresh, tiff, overwrite } = options;
  if (!out) throw invalidOption("a batch needs a folder to write to");
  const loaded = await loadPipeline(options.pipeline);
  const pipeline = {
    ...loaded,
    open: { ...loaded.open, ...defined(options.open ?? {}) },
    screen: { ...loaded.screen, ...defined(options.screen ?? {}) },
  };
  const run = { backend, threads, memoryBytes, signal, onProgress };
  // What would fail every acquisition alike is better said once. Slurm's nodes may have what this one lacks.
  memoryBudget(run);
  if (Object.keys({ ...pipeline.open, ...pipeline.screen }).length > 0)
    await loadPipeline({ open: pipeline.open, screen: pipeline.screen });
  if (!options.slurm) await chooseBackend(run);
  return { out, pipeline, run, acquisitions: new Map(), reuse: { refresh, tiff, overwrite } };
}

export class Runner {
  readonly work: Work;
  readonly ledger: Ledger;
  /** The latest outcome for each path. */
  readonly items: Map<string, BatchItem> = new Map();
  readonly #onItem: BatchOptions["onItem"];
  #indexedAt = performance.now();

  constructor(work: Work, onItem?: BatchOptions["onItem"], sources?: readonly string[]) {
    this.ledger = new Ledger(work.out, sources);
    this.work = { ...work, out: this.ledger.out };
    this.#onItem = onItem;
  }

  async tasksFor(found: readonly Omit<Task, "name">[], root: string): Promise<Task[]> {
    const named = await this.ledger.name(
      found.map(({ path }) => path),
      root,
    );
    const tasks = named.map((each, i) => ({ ...found[i], ...each }));
    const waiting = [...this.work.acquisitions.values()].filter((earlier) => this.#takesAnyOf(earlier, tasks));
    for (const task of tasks) this.work.acquisitions.set(task.path, task);
    return [...tasks, ...waiting];
  }

  /** In a watch, an acquisition is taken again when another input of one of its steps arrives or changes. */
  #takesAnyOf(earlier: Chosen, fresh: readonly Chosen[]): boolean {
    const takes = (step: Step): boolean => (matchesOf(inputsOf(step), earlier, fresh) ?? []).flat().length > 1;
    return !fresh.some(({ path }) => path === earlier.path) && (this.work.pipeline.steps ?? []).some(takes);
  }

  record(outcome: BatchItem): void {
    let item = outcome;
    try {
      this.ledger.write(item);
    } catch (error) {
      if (!(error instanceof StemkitError)) throw error;
      item = item.problem ? item : { ...item, status: "failed", problem: { code: error.code, message: error.message } };
    }
    this.items.set(item.path, item);
    this.#onItem?.(item);
  }

  async #outcomeOf({ name, path, options, problem }: Task, lock: FileLock): Promise<BatchItem> {
    if (problem) return unfinished({ name, path }, problemOfInspection(problem));
    const bundle = join(this.work.out, name);
    try {
      for (const step of [undefined, ...(this.work.pipeline.steps ?? [])])
        clearAbandoned(step ? join(bundle, nameOf(step)) : bundle, lock.exclusive);
    } catch (error) {
      return unfinished({ name, path }, { code: "output", message: (writeFailure(bundle, error) as Error).message });
    }
    return processAcquisition({ name, path, options }, this.work);
  }

  /** What another batch is at work on is left until last, and is then usually found done. */
  async take(tasks: readonly Task[]): Promise<void> {
    const queue = tasks.map((task) => ({ task, wait: false }));
    for (const { task, wait } of queue) {
      this.work.run.signal?.throwIfAborted();
      using lock = wait ? await this.ledger.lock(task.name, this.work.run.signal) : this.ledger.tryLock(task.name);
      if (lock) this.record(await this.#outcomeOf(task, lock));
      else queue.push({ task, wait: true });
      // A full disk is reported with each acquisition, and by the last index.
      if (tasks.length > 1 && performance.now() - this.#indexedAt > INDEX_EVERY_MS)
        await this.writeIndex().catch(() => {});
    }
  }

  async writeIndex(): Promise<void> {
    this.#indexedAt = performance.now();
    await writeIndex(this.ledger);
  }
}
