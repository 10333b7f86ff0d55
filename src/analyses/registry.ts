// The table of analyses as definitions, for whatever serves them all alike.
import type { Result } from "../dataset/provenance.ts";
import { type AnalysisOptions, type Definition, definitionOf } from "./definition.ts";
import { takesSeveral } from "./inputs.ts";
import * as table from "./table.ts";

type Table = typeof table;

export type AnalysisName = keyof Table;
export type OptionsOfAnalysis<Name extends AnalysisName> = AnalysisOptions<
  Table[Name][keyof Table[Name]] extends { options: infer Own } ? Own : never
>;

/** The result of any analysis. Checking `operation` narrows it. */
export type AnyResult = Awaited<ReturnType<Table[AnalysisName]>>;

/** These lead every list, in the order in which users meet them. The rest follow by name. */
const LEADING = ["screen", "ssb", "parallax"];

function rankOf({ name }: Definition): number {
  return LEADING.includes(name) ? LEADING.indexOf(name) : LEADING.length;
}

export const ANALYSES: readonly Definition[] = Object.values(table)
  .map((analysis) => definitionOf<unknown>(analysis) as Definition)
  .sort((a, b) => rankOf(a) - rankOf(b));

/** Those that can be run on one acquisition, as `parity` does. */
export const ANALYSES_OF_ONE: readonly Definition[] = ANALYSES.filter(
  (definition) => !takesSeveral(definition) && definition.inputs[0].takes.includes("dataset"),
);

/** One of several acquisitions has a tab in the viewer only if it declares one. */
export const ANALYSES_WITH_TABS: readonly Definition[] = ANALYSES.filter(
  (definition) => ANALYSES_OF_ONE.includes(definition) || (takesSeveral(definition) && definition.tab),
);

export function analysisNamed(name: unknown): Definition | undefined {
  return ANALYSES.find((definition) => definition.name === name);
}

type Contents = Pick<Result, "operation" | "results"> & { readonly arrays: object; readonly source: object };

/** The first thing that every result of this analysis holds, and this one lacks. */
export function missingPart({ stored }: Definition, { results, arrays }: Contents): string | undefined {
  const result = Object.keys(stored.results).find((name) => !stored.results[name].accepts(Object(results)[name]));
  const array = stored.arrays.find((name) => !Object(arrays)[name]);
  return result ? `results.${result}` : array && `arrays.${array}`;
}

/** Undefined for a user's own result. One of a single source may have the name of an analysis of several. */
export function analysisOf(result: Contents): Definition | undefined {
  const named = analysisNamed(result.operation);
  const isOwn = named && takesSeveral(named) && !("inputs" in result.source) && missingPart(named, result);
  return isOwn ? undefined : named;
}
