// Which analysis a step runs: one of ours by its name, or a user's, given as its function or as its module's path.
import { resolve } from "node:path";
import { type Definition, definitionIn } from "../../analyses/definition.ts";
import { analysisNamed } from "../../analyses/registry.ts";
import { isRecord } from "../../core/options.ts";
import { analysisInModule, withCode } from "../library/own-analysis.ts";
import { isModule } from "../library/own-module.ts";

/** Set on a step by loading. It survives the step's being copied, and is no option. */
const OWN: unique symbol = Symbol("own analysis");

export function analysisOfStep(step: { readonly run?: unknown }): Definition | undefined {
  return Object(step)[OWN] ?? analysisNamed(step.run);
}

async function withAnalysis(step: unknown, folder: string, moduleHash: string | undefined): Promise<unknown> {
  const { run } = Object(step);
  const given = definitionIn(run);
  if (given && !given.own) return { ...Object(step), run: given.name };
  const own = isModule(run) ? await analysisInModule(resolve(folder, run)) : given && withCode(given, moduleHash);
  return own ? { name: own.name, ...Object(step), run: `your ${own.name}`, [OWN]: own } : step;
}

/** A module's path is from `folder`. The pipeline has not been checked yet. */
export async function withOwnAnalyses(contents: unknown, folder: string, moduleHash?: string): Promise<unknown> {
  if (!isRecord(contents) || !Array.isArray(contents.steps)) return contents;
  const steps: unknown[] = [];
  for (const step of contents.steps) steps.push(await withAnalysis(step, folder, moduleHash));
  return { ...contents, steps };
}
