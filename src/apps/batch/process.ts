// One acquisition through the pipeline. The caller holds its lock.

import { join } from "node:path";
import { type Definition, runAnalysis } from "../../analyses/definition.ts";
import { narrow } from "../../analyses/reductions/narrow.ts";
import type { AnyResult } from "../../analyses/registry.ts";
import { analysisNamed } from "../../analyses/registry.ts";
import type { ScreenResult } from "../../analyses/screen/screen.ts";
import type { RunOptions } from "../../compute/choose.ts";
import { lastChance } from "../../core/control.ts";
import { messageOf, StemkitError } from "../../core/errors.ts";
import { type Dataset, open, viewOf } from "../../dataset/dataset.ts";
import { keyOf } from "../../dataset/provenance.ts";
import { checkUnchanged } from "../../dataset/unchanged.ts";
import { findCurrent, type ReuseOptions } from "../../output/bundle/reuse.ts";
import { writeBundle } from "../../output/bundle/save.ts";
import { save } from "../../output/export/save.ts";
import { type BatchItem, type Chosen, type Problem, type StepOutcome, unfinished } from "./item.ts";
import { markOutdatedSteps, stateOf } from "./outdated.ts";
import { type ConvertStep, type LoadedPipeline, nameOf, type Step, type StepValues } from "./pipeline.ts";
import { currentStep, writeStep } from "./step-folder.ts";

export interface Work {
  readonly out: string;
  readonly pipeline: LoadedPipeline;
  readonly run: RunOptions;
  readonly reuse: ReuseOptions;
  /** Only looks: whatever is not current counts as failed. */
  readonly dryRun?: boolean;
}

const ENDINGS = { arina: "_master.h5", emd: ".emd", hspy: ".hspy", npy: ".npy" };

function problemOf(error: unknown, { run }: Work): Problem {
  run.signal?.throwIfAborted();
  return { code: error instanceof StemkitError ? error.code : undefined, message: messageOf(error) };
}

function checkValues(values: unknown): StepValues | undefined {
  const plain = (value: unknown): boolean => ["string", "number", "boolean"].includes(typeof value);
  if (values === undefined) return undefined;
  // JSON has no NaN or infinity.
  const kept = (value: unknown): unknown =>
    typeof value === "number" && !Number.isFinite(value) ? String(value) : value;
  if (values?.constructor === Object && Object.values(values).every(plain))
    return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, kept(value)])) as StepValues;
  throw new Error("a step may return only an object of numbers, strings and booleans");
}

async function convert(dataset: Dataset, step: ConvertStep, into: string, run: RunOptions): Promise<readonly string[]> {
  const options = { ...run, saturate: step.saturate, framesPerShard: step.framesPerShard };
  const narrowed = step.dtype ? await narrow(dataset, step.dtype, options) : dataset;
  await save(narrowed, join(into, dataset.name + ENDINGS[step.format]), options);
  return narrowed.warnings.filter((warning) => !dataset.warnings.includes(warning));
}

class Processing {
  readonly outcomes: StepOutcome[] = [];
  readonly #work: Work;
  readonly #folder: string;
  readonly #results: Record<string, AnyResult> = {};

  constructor(work: Work, name: string) {
    this.#work = work;
    this.#folder = join(work.out, name);
  }

  #beforeComputing(): void {
    if (this.#work.dryRun) throw new Error("it is not current");
  }

  async bundle(name: string, definition: Definition, dataset: Dataset, own: object): Promise<AnyResult> {
    const { run } = this.#work;
    // A step's folder lies in this acquisition's bundle, and is the step's whatever it ran before.
    const reuse = { ...this.#work.reuse, overwrite: name !== "screen" || this.#work.reuse.overwrite };
    const folder = join(this.#folder, name === "screen" ? "" : name);
    const options = { ...own, ...run };
    const saved = await findCurrent(folder, definition, dataset, { ...options, ...reuse });
    if (!saved) this.#beforeComputing();
    const result = saved ?? (await runAnalysis(definition, dataset, options));
    checkUnchanged(viewOf(dataset).acquisition);
    const timing = saved ? saved.timing : await writeBundle(result, folder, { ...reuse, ...run });
    const { aberrations, rotationDeg, transposed } = Object(result.results);
    this.outcomes.push({
      name,
      operation: definition.name as AnyResult["operation"],
      reused: saved !== undefined,
      seconds: Number((timing.wallMs / 1000).toPrecision(4)),
      warnings: result.warnings,
      aberrations,
      rotationDeg: rotationDeg ?? undefined,
      transposed: rotationDeg === null ? undefined : transposed,
    });
    return result as AnyResult;
  }

  async #files(step: Step, dataset: Dataset, screening: ScreenResult): Promise<void> {
    const { run, reuse, pipeline } = this.#work;
    const name = nameOf(step);
    const view = viewOf(dataset);
    const results = { ...this.#results };
    const inputs = [screening, ...Object.values(results)].map(({ key, results }) => [key, results]);
    const custom = step.run === "convert" ? [] : [String(step.run), pipeline.moduleHash, inputs];
    const folder = join(this.#folder, name);
    const key = keyOf(view, {}, {}, { ...step, select: undefined }, custom);
    const saved = reuse.refresh ? undefined : currentStep(folder, key);
    if (!saved) this.#beforeComputing();
    const { seconds, values, warnings } =
      saved ??
      (await writeStep(folder, key, view.acquisition.files, async (into) => {
        const context = { dataset, screening, results, folder: into, options: run };
        const values = typeof step.run === "function" ? checkValues(await step.run(context)) : undefined;
        const warnings = step.run === "convert" ? await convert(dataset, step, into, run) : [];
        await lastChance(run.signal);
        checkUnchanged(view.acquisition);
        return { values, warnings, sourceState: stateOf(screening.source) };
      }));
    this.outcomes.push({ name, reused: saved !== undefined, seconds, warnings, values });
  }

  /** A step that fails does not stop the later ones. */
  async step(step: Step, whole: Dataset, screening: ScreenResult): Promise<void> {
    const name = nameOf(step);
    // What was given for screening holds for the steps too, but a disk does not fit other pixels.
    const { disk, ...rest } = this.#work.pipeline.screen ?? {};
    const samePixels = step.select?.bin === undefined && step.select?.detectorRegion === undefined;
    const given = { disk: samePixels ? disk : undefined, ...rest };
    try {
      const dataset = whole.select(step.select ?? {});
      const { run: _run, name: _name, select: _select, ...own } = step;
      const analysis = analysisNamed(step.run);
      if (analysis) this.#results[name] = await this.bundle(name, analysis, dataset, { ...given, ...own });
      else await this.#files(step, dataset, screening);
    } catch (error) {
      const { code, message } = problemOf(error, this.#work);
      this.outcomes.push({
        name,
        reused: false,
        seconds: 0,
        warnings: [],
        problem: { code, message: `Step ${name}: ${message}` },
      });
    }
  }
}

/** Throws only when cancelled. */
export async function processAcquisition({ name, path, options }: Chosen, work: Work): Promise<BatchItem> {
  const named = { name, path };
  const { screen: screenOptions = {}, steps = [] } = work.pipeline;
  const processing = new Processing(work, named.name);
  try {
    using dataset = await open(path, options);
    const screening = (await processing.bundle(
      "screen",
      analysisNamed("screen") as Definition,
      dataset,
      screenOptions,
    )) as ScreenResult;
    for (const step of steps) await processing.step(step, dataset, screening);
    if (!work.dryRun) markOutdatedSteps(join(work.out, name), screening.source);

    const { disk, diskOrigin, meanCountsPerFrame } = screening.results;
    const step = screening.parameters.calibration.stepAngstrom?.value;
    const problem = processing.outcomes.find((outcome) => outcome.problem)?.problem;
    return {
      ...named,
      status: problem ? unfinished(named, problem).status : "done",
      reused: processing.outcomes.every(({ reused }) => reused),
      problem,
      scanShape: dataset.scanShape,
      detectorShape: dataset.detectorShape,
      disk: diskOrigin === "stand-in" ? undefined : disk,
      countsPerFrame: meanCountsPerFrame,
      countsPerSquareAngstrom: step && meanCountsPerFrame / (step[0] * step[1]),
      steps: processing.outcomes,
    };
  } catch (error) {
    return unfinished(named, problemOf(error, work));
  }
}
