// What a batch does to each acquisition, and reading that from a file.

import { dirname } from "node:path";
import type { Defined } from "../../analyses/definition.ts";
import type { AnalysisName, AnyResult, OptionsOfAnalysis } from "../../analyses/registry.ts";
import type { SCREEN_OPTIONS } from "../../analyses/screen/options.ts";
import type { ScreenResult } from "../../analyses/screen/screen.ts";
import type { RunOptions } from "../../compute/choose.ts";
import type { Dtype } from "../../core/arrays.ts";
import { invalidOption, messageOf, StemkitError } from "../../core/errors.ts";
import { readText } from "../../core/files.ts";
import { LIMITS } from "../../core/limits.ts";
import type { OptionsOf } from "../../core/options.ts";
import type { Dataset, OpenOptions } from "../../dataset/dataset.ts";
import type { Selection } from "../../dataset/view.ts";
import { importOwn, isModule } from "../library/own-module.ts";
import { withOwnAnalyses } from "./step-analysis.ts";
import { withArraysOfFiles } from "./step-arrays.ts";

/** How to run is the batch's to say. */
type Own<Options> = Omit<Options, keyof RunOptions>;

/** Each becomes a column of summary.csv. */
export type StepValues = Readonly<Record<string, string | number | boolean>>;

export interface StepContext {
  readonly dataset: Dataset;
  readonly screening: ScreenResult;
  /** Those of the earlier analyses that succeeded, by the steps' names. */
  readonly results: Readonly<Record<string, AnyResult>>;
  /** An empty folder. What the step writes there appears under its name once it has returned. */
  readonly folder: string;
  /** The batch's back end, threads, memory budget and signal, to pass on. */
  readonly options: RunOptions;
}

export interface ConvertStep {
  readonly run: "convert";
  readonly format: "arina" | "emd" | "hspy" | "npy";
  readonly center?: boolean;
  readonly electrons?: boolean;
  readonly dtype?: Dtype | "scaled_uint16";
  readonly saturate?: boolean;
  readonly framesPerShard?: number;
}

export interface CustomStep {
  readonly name: string;
  /** A step runs again when its code changes. Change this when a package that it uses, or a value that it captures, has. */
  readonly version?: string | number;
  // biome-ignore lint/suspicious/noConfusingVoidType: a step need not return anything
  readonly run: (context: StepContext) => StepValues | void | Promise<StepValues | void>;
}

/** An analysis from `defineAnalysis`, or the path of its module from the pipeline's folder, with its options. */
export interface OwnAnalysisStep {
  readonly name?: string;
  readonly select?: Selection;
  readonly run: Defined | `${string}.${"ts" | "js" | "mts" | "mjs"}`;
  readonly [option: string]: unknown;
}

interface StepInputs {
  /** Patterns of names, such as `["*_0/ssb", "*_90/ssb"]`. The first is this acquisition's. Default: its frames. */
  readonly inputs?: readonly string[];
}

export type Step = {
  /** Of its folder inside the acquisition's bundle. Default: what it runs. */
  readonly name?: string;
  /** Replaces some of the selection for this step alone. */
  readonly select?: Selection;
} & (
  | { [Name in AnalysisName]: { readonly run: Name } & StepInputs & Own<OptionsOfAnalysis<Name>> }[AnalysisName]
  | ConvertStep
  | CustomStep
);

export interface Pipeline {
  readonly open?: OpenOptions;
  /** These are also the defaults of the steps. */
  readonly screen?: OptionsOf<typeof SCREEN_OPTIONS>;
  /** After screening, in this order. */
  readonly steps?: readonly (Step | OwnAnalysisStep)[];
}

export interface LoadedPipeline extends Pipeline {
  /** `analysisOfStep` tells which of them run a user's analysis. */
  readonly steps?: readonly Step[];
  readonly moduleHash?: string;
}

export function nameOf(step: Step): string {
  return step.name ?? (step.run as string);
}

export function inputsOf(step: Step): readonly string[] {
  return (step as StepInputs).inputs ?? ["*"];
}

async function contentsOf(path: string): Promise<{ contents: unknown; moduleHash?: string }> {
  const text = readText(path, LIMITS.headerBytes);
  try {
    return isModule(path) ? await importOwn(path) : { contents: JSON.parse(text) };
  } catch (error) {
    const nextStep = isModule(path)
      ? undefined
      : "JSON takes straight double quotes, no comments, and no comma after the last entry";
    throw new StemkitError("invalid-option", `the pipeline ${path} cannot be read: ${messageOf(error)}`, { nextStep });
  }
}

/** A path names JSON, or a module whose default export is the pipeline. */
export async function loadPipeline(given: Pipeline | string | undefined): Promise<LoadedPipeline> {
  if (given === undefined) return {};
  const { contents: written, moduleHash } = typeof given === "string" ? await contentsOf(given) : { contents: given };
  const contents = await withOwnAnalyses(written, typeof given === "string" ? dirname(given) : ".", moduleHash);
  const fault = await (await import("./pipeline-schema.ts")).faultIn(contents);
  if (fault) throw invalidOption(`the pipeline${typeof given === "string" ? ` ${given}` : ""} is wrong ${fault}`);
  return { ...(await withArraysOfFiles(contents as LoadedPipeline)), moduleHash };
}
