// The arrays that a pipeline names: files and bundles, which are read once, and those of an acquisition's earlier steps.
import { invalidOption } from "../../core/errors.ts";
import { group, type OptionTable, plainOption } from "../../core/options.ts";
import { arrayOfResult, type FindArray, resolveArrays } from "../../dataset/named-arrays.ts";
import { SELECTION } from "../../dataset/options.ts";
import type { Result } from "../../dataset/provenance.ts";
import { arrayAt } from "../../output/bundle/array-at.ts";
import { analysisOfStep } from "./step-analysis.ts";

const SELECTING = plainOption(group(SELECTION));

/** As in a step's inputs, a * is the acquisition itself. */
const OF_A_STEP = /^\*\/([\w-]+)\/(\w+)/;

function tableOf(step: { readonly run: unknown }): OptionTable {
  return { ...analysisOfStep(step)?.options, select: SELECTING };
}

export async function withArraysOfFiles<Pipeline extends { steps?: readonly { name?: string; run: unknown }[] }>(
  pipeline: Pipeline,
): Promise<Pipeline> {
  const earlier = ["screen"];
  const steps: object[] = [];
  function isOfAFile(name: string): boolean {
    const [, step] = OF_A_STEP.exec(name) ?? [];
    if (!step || earlier.includes(step)) return !step;
    throw invalidOption(`${name} needs an earlier step named ${step}, and there are only ${earlier.join(", ")}`);
  }
  for (const step of pipeline.steps ?? []) {
    steps.push(await resolveArrays(tableOf(step), step, arrayAt, isOfAFile));
    earlier.push(step.name ?? String(step.run));
  }
  return { ...(await resolveArrays({ open: SELECTING }, pipeline, arrayAt)), ...(pipeline.steps && { steps }) };
}

export function withArraysOfSteps<Step extends { readonly run: unknown }>(
  step: Step,
  resultOf: (name: string) => Promise<Result>,
): Promise<Step> {
  const find: FindArray = async (name) => {
    const [, earlier, array] = OF_A_STEP.exec(name) ?? [];
    return arrayOfResult(await resultOf(earlier), array, `the step ${earlier}`);
  };
  return resolveArrays(tableOf(step), step, find);
}
