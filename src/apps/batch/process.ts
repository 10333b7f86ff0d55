// One acquisition through the pipeline. The caller holds its lock.

import { join } from "node:path";
import { type Definition, runAnalysis } from "../../analyses/definition.ts";
import type { Input } from "../../analyses/inputs.ts";
import { idealFrames } from "../../analyses/reductions/ideal-frames.ts";
import { narrow } from "../../analyses/reductions/narrow.ts";
import type { AnyResult } from "../../analyses/registry.ts";
import type { ScreenResult } from "../../analyses/screen/screen.ts";
import type { RunOptions } from "../../compute/choose.ts";
import { lastChance } from "../../core/control.ts";
import { messageOf, StemkitError } from "../../core/errors.ts";
import { type Dataset, open, viewOf } from "../../dataset/dataset.ts";
import { keyOf, type Result } from "../../dataset/provenance.ts";
import { checkUnchanged } from "../../dataset/unchanged.ts";
import { findCurrent, type ReuseOptions } from "../../output/bundle/reuse.ts";
import { writeBundle } from "../../output/bundle/save.ts";
import { save } from "../../output/export/save.ts";
import { type BatchItem, type Chosen, type Problem, type StepOutcome, unfinished } from "./item.ts";
import { markOutdatedSteps, stateOf } from "./outdated.ts";
import {
  type ConvertStep,
  type CustomStep,
  inputsOf,
  type LoadedPipeline,
  nameOf,
  type Step,
  type StepValues,
} from "./pipeline.ts";
import { analysisOfStep } from "./step-analysis.ts";
import { withArraysOfSteps } from "./step-arrays.ts";
import { currentStep, writeStep } from "./step-folder.ts";
import { matchesOf, type Reference, referencesOf, stepIn } from "./step-inputs.ts";

export interface Work {
  readonly out: string;
  readonly pipeline: LoadedPipeline;
  readonly run: RunOptions;
  readonly reuse: ReuseOptions;
  /** The acquisitions found so far, among which a step's inputs are sought. */
  readonly acquisitions: Map<string, Chosen>;
  /** Only looks: whatever is not current counts as failed. */
  readonly dryRun?: boolean;
}

const SCREENING: Step = { run: "screen" };

const ENDINGS = { arina: "_master.h5", emd: ".emd", hspy: ".hspy", npy: ".npy" };

function problemOf(error: unknown, { run }: Work): Problem {
  run.signal?.throwIfAborted();
  return { code: error instanceof StemkitError ? error.code : undefined, message: messageOf(error) };
}

const isPlain = (value: unknown): boolean => ["string", "number", "boolean"].includes(typeof value);

function checkValues(values: unknown): StepValues | undefined {
  if (values === undefined) return undefined;
  // JSON has no NaN or infinity.
  const kept = (value: unknown): unknown =>
    typeof value === "number" && !Number.isFinite(value) ? String(value) : value;
  if (values?.constructor === Object && Object.values(values).every(isPlain))
    return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, kept(value)])) as StepValues;
  throw new Error("a step may return only an object of numbers, strings and booleans");
}

async function convert(dataset: Dataset, step: ConvertStep, into: string, run: RunOptions): Promise<readonly string[]> {
  const options = { ...run, saturate: step.saturate, framesPerShard: step.framesPerShard };
  const ideal = await idealFrames(dataset, { ...run, center: step.center, electrons: step.electrons });
  const narrowed = step.dtype ? await narrow(ideal, step.dtype, options) : ideal;
  await save(narrowed, join(into, dataset.name + ENDINGS[step.format]), options);
  return narrowed.warnings.filter((warning) => !dataset.warnings.includes(warning));
}

/** What was given for screening holds for the steps too, but a disk fits no other pixels, and a result's frames are done with. */
function optionsOf(step: Step, { screen = {} }: LoadedPipeline): object {
  if (analysisOfStep(step)?.own) return step;
  const { disk, rotationDeg, transposed } = screen;
  const samePixels = step.select?.bin === undefined && step.select?.detectorRegion === undefined;
  const given = inputsOf(step).every(stepIn)
    ? { rotationDeg, transposed }
    : { ...screen, disk: samePixels ? disk : undefined };
  return { ...given, ...step };
}

class Processing {
  readonly outcomes: StepOutcome[] = [];
  readonly #work: Work;
  readonly #own: Chosen;
  readonly #dataset: Dataset;
  readonly #folder: string;
  readonly #results: Record<string, AnyResult> = {};

  constructor(work: Work, own: Chosen, dataset: Dataset) {
    this.#own = own;
    this.#dataset = dataset;
    this.#work = work;
    this.#folder = join(work.out, own.name);
  }

  #beforeComputing(): void {
    if (this.#work.dryRun) throw new Error("it is not current");
  }

  /** Another acquisition's folder is not ours to write, so a result that it lacks as yet is computed and not saved. */
  async #inputOf(
    { of, step: name }: Reference<Chosen>,
    { select = {} }: Step,
    opened: DisposableStack,
  ): Promise<Input> {
    const isOwn = of.path === this.#own.path;
    if (!name) return (isOwn ? this.#dataset : opened.use(await open(of.path, of.options))).select(select);
    if (isOwn && this.#results[name]) return this.#results[name];
    if (isOwn) throw new Error(`its input, the step ${name}, gave no result`);
    const step = this.#work.pipeline.steps?.find((each) => nameOf(each) === name) ?? SCREENING;
    return (await this.#resultOf(step, of, opened)).result;
  }

  #folderOf(step: Step, { name }: Chosen): string {
    return join(this.#work.out, name, step === SCREENING ? "" : nameOf(step));
  }

  /** A step's folder lies in its acquisition's bundle, and is the step's whatever it ran before. */
  #reuseOf(step: Step): ReuseOptions {
    return { ...this.#work.reuse, overwrite: step !== SCREENING || this.#work.reuse.overwrite };
  }

  #withArrays(step: Step, of: Chosen, opened: DisposableStack): Promise<Step> {
    return withArraysOfSteps(step, (name) => this.#inputOf({ of, step: name }, step, opened) as Promise<Result>);
  }

  async #resultOf(given: Step, of: Chosen, opened: DisposableStack): Promise<{ result: Result; reused: boolean }> {
    const step = given === SCREENING ? given : await this.#withArrays(given, of, opened);
    const { run, pipeline, acquisitions } = this.#work;
    const matches = matchesOf(inputsOf(step), of, [...acquisitions.values()]);
    if (!matches) throw new Error(`its input, the step ${nameOf(step)}, is not run for ${of.name}`);
    const inputs: Input[] = [];
    for (const reference of referencesOf(inputsOf(step), matches))
      inputs.push(await this.#inputOf(reference, step, opened));
    const definition = analysisOfStep(step) as Definition;
    const options = { ...optionsOf(step, pipeline), ...run };
    const saved = await findCurrent(this.#folderOf(step, of), definition, inputs, {
      ...options,
      ...this.#reuseOf(step),
    });
    if (!saved) this.#beforeComputing();
    return { result: saved ?? (await runAnalysis(definition, inputs, options)), reused: saved !== undefined };
  }

  async bundle(step: Step): Promise<AnyResult> {
    using opened = new DisposableStack();
    const name = nameOf(step);
    const { result, reused } = await this.#resultOf(step, this.#own, opened);
    checkUnchanged(viewOf(this.#dataset).acquisition);
    const saving = { ...this.#reuseOf(step), ...this.#work.run };
    const timing = reused ? result.timing : await writeBundle(result, this.#folderOf(step, this.#own), saving);
    const isOwn = analysisOfStep(step)?.own !== undefined;
    const { aberrations, rotationDeg, transposed, confidence } = Object(isOwn ? {} : result.results);
    const values = Object.entries(result.results).filter(([, value]) => isPlain(value));
    this.outcomes.push({
      name,
      operation: result.operation as AnyResult["operation"],
      reused,
      seconds: Number((timing.wallMs / 1000).toPrecision(4)),
      warnings: result.warnings,
      aberrations,
      rotationDeg: rotationDeg ?? undefined,
      transposed: rotationDeg === null ? undefined : transposed,
      confidence,
      ...(isOwn && { values: Object.fromEntries(values) }),
    });
    this.#results[name] = result as AnyResult;
    return result as AnyResult;
  }

  async #files(step: Step, dataset: Dataset, screening: ScreenResult): Promise<void> {
    const { run, reuse, pipeline } = this.#work;
    const name = nameOf(step);
    const view = viewOf(dataset);
    const { screen: _screening, ...results } = this.#results;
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
        const values =
          typeof step.run === "function" ? checkValues(await (step as CustomStep).run(context)) : undefined;
        const warnings = step.run === "convert" ? await convert(dataset, step, into, run) : [];
        await lastChance(run.signal);
        checkUnchanged(view.acquisition);
        return { values, warnings, sourceState: stateOf(screening.source) };
      }));
    this.outcomes.push({ name, reused: saved !== undefined, seconds, warnings, values });
  }

  /** A step that fails does not stop the later ones. */
  async step(step: Step, screening: ScreenResult): Promise<void> {
    const name = nameOf(step);
    if (!matchesOf(inputsOf(step), this.#own, [])) return;
    try {
      if (analysisOfStep(step)) await this.bundle(step);
      else {
        using opened = new DisposableStack();
        const { select = {} } = await this.#withArrays(step, this.#own, opened);
        await this.#files(step, this.#dataset.select(select), screening);
      }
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
export async function processAcquisition(chosen: Chosen, work: Work): Promise<BatchItem> {
  const { name, path, options } = chosen;
  const named = { name, path };
  try {
    using dataset = await open(path, options);
    const processing = new Processing(work, chosen, dataset);
    const screening = (await processing.bundle(SCREENING)) as ScreenResult;
    for (const step of work.pipeline.steps ?? []) await processing.step(step, screening);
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
