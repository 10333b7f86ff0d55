// What follows each scan: its screening and its focus, and then any pipeline. All of it reads the recording, as any
// command would, and so gives that command's results.
import { join, resolve } from "node:path";
import { definitionOf } from "../../analyses/definition.ts";
import { type ScreenResult, type SsbResult, screen, ssb } from "../../analyses/table.ts";
import { takingTurns } from "../../core/control.ts";
import { invalidOption, messageOf, StemkitError } from "../../core/errors.ts";
import { within } from "../../core/options.ts";
import { type OpenOptions, open, viewOf } from "../../dataset/dataset.ts";
import { CALIBRATION } from "../../dataset/options.ts";
import { isCalibrated } from "../../instrument/bright-field/bright-field.ts";
import { OthersBundle } from "../../output/bundle/owner.ts";
import { saveBundle } from "../../output/bundle/save.ts";
import { problemsOf } from "../batch/item.ts";
import { nameOf } from "../batch/pipeline.ts";
import type { Work } from "../batch/process.ts";
import { Runner, type Task, workOf } from "../batch/runner.ts";
import type { Watcher } from "./arriving.ts";
import { FRAMES, type LiveOptions, RUN, SCREENING } from "./options.ts";
import type { Tally } from "./recording/scan.ts";

const RESULTS = "results";
/** Of the SSB bundle, inside the screening's. */
const FOCUS = "focus";

export interface FinishedScan extends Tally {
  readonly name: string;
  readonly file: string;
  /** The screening's folder. Absent, with the screening, if the recording could not be screened. */
  readonly bundle?: string;
  readonly screening?: ScreenResult;
  /** SSB with a fitted probe. Present if the voltage, the semiangle and the scan step are known. */
  readonly focus?: SsbResult;
  /** Why either of those failed. */
  readonly problem?: string;
}

export class Analyst {
  readonly #work: Work;
  readonly #runner: Runner | undefined;
  readonly #watcher: Watcher;
  /** A slow pipeline must not hold back the next scan's focus, so each has a queue of its own. */
  readonly #quick = takingTurns();
  #slow: Promise<unknown> = Promise.resolve();
  #waitingForPipeline = 0;
  readonly #unfinished = new Set<Promise<unknown>>();

  private constructor(work: Work, hasPipeline: boolean, watcher: Watcher) {
    this.#work = work;
    this.#watcher = watcher;
    this.#runner = hasPipeline ? new Runner(work) : undefined;
  }

  /** Refuses a wrong pipeline before anything is received. */
  static async of(options: LiveOptions, watcher: Watcher): Promise<Analyst> {
    const work = await workOf({
      ...within(RUN, options),
      signal: watcher.signal,
      out: join(resolve(options.out), RESULTS),
      pipeline: options.pipeline,
      open: within({ ...FRAMES, ...CALIBRATION }, options) as OpenOptions,
      screen: within(SCREENING, options),
    });
    if (work.pipeline.steps?.some((step) => nameOf(step) === FOCUS))
      throw invalidOption(`a step of the pipeline is named ${FOCUS}, which live needs for its own fit`);
    // Loaded now, their code does not delay the first scan's focus.
    const definitions = [definitionOf(screen), definitionOf(ssb)];
    await Promise.all(definitions.flatMap((each) => [each.computation(), each.presentation()]));
    return new Analyst(work, options.pipeline !== undefined, watcher);
  }

  async #analyse(name: string, path: string, reading: OpenOptions): Promise<Partial<FinishedScan>> {
    const { out, pipeline, run } = this.#work;
    const found: { -readonly [Name in keyof FinishedScan]?: FinishedScan[Name] } = {};
    try {
      run.signal?.throwIfAborted();
      const options = { ...pipeline.open, ...reading };
      const [task] = (await this.#runner?.tasksFor([{ path, options }], out)) ?? [];
      const bundle = join(out, task?.name ?? name);
      using dataset = await open(path, options);
      const given = { ...pipeline.screen, ...run };
      const screening = await screen(dataset, given);
      await saveBundle(screening, bundle, { signal: run.signal });
      Object.assign(found, { screening, bundle });
      try {
        if (!isCalibrated(viewOf(dataset))) return found;
        found.focus = await ssb(dataset, { ...given, fit: true });
        await saveBundle(found.focus, join(bundle, FOCUS), { signal: run.signal });
      } finally {
        if (task) this.#runPipeline(path, options);
      }
    } catch (error) {
      // Advice to wait for the rest of the scan, or to overwrite, would be wrong here.
      const isIncomplete = error instanceof StemkitError && error.code === "incomplete";
      const problem = isIncomplete || error instanceof OthersBundle ? `${error.reason}.` : messageOf(error);
      found.problem = run.signal?.aborted ? "stemkit was stopped before it had analysed this scan." : problem;
    }
    return found;
  }

  #runPipeline(path: string, options: Task["options"]): void {
    const runner = this.#runner as Runner;
    const take = async (): Promise<void> => {
      try {
        await runner.take(await runner.tasksFor([{ path, options }], this.#work.out));
        const item = runner.items.get(path);
        for (const problem of item ? problemsOf(item) : []) this.#watcher.notice(`${item?.name}: ${problem}`, true);
      } finally {
        if (--this.#waitingForPipeline === 0) await runner.writeIndex();
      }
    };
    this.#waitingForPipeline++;
    this.#slow = this.#slow.then(take).catch((error) => {
      if (!this.#watcher.signal.aborted) this.#watcher.notice(`The pipeline failed: ${messageOf(error)}`, true);
    });
  }

  async #finish(name: string, file: string, reading: OpenOptions, ended: Promise<Tally>): Promise<FinishedScan> {
    const tally = await ended;
    return { name, file, ...tally, ...(await this.#quick(() => this.#analyse(name, file, reading))) };
  }

  /** Scans are taken in the order in which they end. It never rejects. */
  finish(name: string, file: string, reading: OpenOptions, ended: Promise<Tally>): Promise<FinishedScan> {
    const done = this.#finish(name, file, reading, ended).finally(() => this.#unfinished.delete(done));
    this.#unfinished.add(done);
    return done;
  }

  async drain(): Promise<void> {
    await Promise.all(this.#unfinished);
    await this.#slow;
  }
}
