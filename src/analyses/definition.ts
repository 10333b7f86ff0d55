// What an analysis is. Its command, library function, batch step, HTTP job, bundle, parity gates and reference all
// come from its definition. docs/extending.md shows how to write one.
import { codeRevision } from "../../ffi/revision.ts";
import type { RunOptions } from "../compute/choose.ts";
import { checkOptions, type Kind, type OptionsOf, type OptionTable } from "../core/options.ts";
import { backendFor } from "../dataset/automatic.ts";
import type { CalibrationOptions } from "../dataset/calibration.ts";
import { checkCall } from "../dataset/checked.ts";
import { type Dataset, viewOf } from "../dataset/dataset.ts";
import { CALIBRATION, RUNNING } from "../dataset/options.ts";
import { keyOf, type Result } from "../dataset/provenance.ts";
import type { View } from "../dataset/view.ts";
import type { Sessions, Tab } from "./interaction.ts";
import type { Presentation } from "./presentation/presentation.ts";

/** An analysis's own options, and those that all take. */
export type AnalysisOptions<Table> = OptionsOf<Table> & CalibrationOptions & RunOptions;

/** An error may reach `absolute`, plus `relative` of the value, plus `ofLargest` of the array's largest value. */
export interface Gate {
  readonly absolute?: number;
  readonly relative?: number;
  readonly ofLargest?: number;
  /** For angles in radians. */
  readonly wrapped?: boolean;
  /** For a table whose columns are of different kinds: a gate for each, in place of this one. */
  readonly columns?: readonly Gate[];
}

/** Of sums over float data, which depend on their order. Integer arrays must always be equal. */
export const SUM_GATE: Gate = { ofLargest: 1e-12 };

/** Its options have been checked against their table, one by one. */
export interface Computation<Options, Outcome> {
  /** Throws if the options contradict each other. It is called before any data is read. */
  check?(options: Options): unknown;
  /** Exactly what `run` records as `parameters`. */
  parameters(view: View, options: Options): Result["parameters"];
  run(dataset: Dataset, options: Options): Promise<Outcome>;
  /** The options with which `parity` runs it, or undefined if it cannot run on this data. Default: the user's. */
  parityOptions?(view: View, options: Options): Options | undefined;
}

export interface Definition<Table extends OptionTable = OptionTable, Outcome extends Result = Result> {
  readonly name: Outcome["operation"];
  readonly summary: string;
  readonly options: Table;
  /** A command or a batch step must give one of these. */
  readonly needsOneOf?: readonly string[];
  /** Whether `run` takes an earlier result in place of a dataset. Its command then takes a bundle too. */
  readonly takesResults?: boolean;
  /** The analysis whose result it can take. The server keeps that result, so that other options read no frames. */
  readonly startsFrom?: string;
  readonly tab?: Tab;
  /** What a bundle of any revision holds. One that lacks any of it is damaged. */
  readonly stored: { readonly arrays: readonly string[]; readonly results: Readonly<Record<string, Kind>> };
  /** The images that stand for it in a batch's index, where it has them. */
  readonly thumbnails: readonly string[];
  /** How far a back end may lie from the reference, by array; `*` stands for the rest. Without a gate, not at all. */
  readonly gates: Readonly<Record<string, Gate>>;
  /** Numbers in `results` that are held to a gate too, by the gate's name. */
  readonly gatedResults?: Readonly<Record<string, string>>;
  /** These two are loaded on use, so that a command pays only for its own code. */
  computation(): Promise<Computation<AnalysisOptions<Table>, Outcome>>;
  presentation(): Promise<{ present(result: Outcome): Presentation }>;
  /** Where it can be prepared once, and then run quickly with other options. */
  sessions?(): Promise<Sessions>;
}

export type AnalysisFunction<Table, Outcome> = (dataset: Dataset, options?: AnalysisOptions<Table>) => Promise<Outcome>;

const definitions = new WeakMap<object, unknown>();

export function definitionOf<Table extends OptionTable, Outcome extends Result>(
  analysis: AnalysisFunction<Table, Outcome>,
): Definition<Table, Outcome> {
  return definitions.get(analysis) as Definition<Table, Outcome>;
}

export function allOptionsOf({ options }: Pick<Definition, "options">): OptionTable {
  return { ...options, ...CALIBRATION, ...RUNNING };
}

export async function parametersOf<Table extends OptionTable, Outcome extends Result>(
  definition: Definition<Table, Outcome>,
  dataset: Dataset,
  options: AnalysisOptions<Table>,
): Promise<Result["parameters"]> {
  checkOptions(allOptionsOf(definition), options);
  return (await definition.computation()).parameters(viewOf(dataset), options);
}

/** Options that the analysis does not take are passed over, so callers can hand on their own whole. */
export async function runAnalysis<Table extends OptionTable, Outcome extends Result>(
  definition: Definition<Table, Outcome>,
  dataset: Dataset,
  options: AnalysisOptions<Table>,
): Promise<Outcome> {
  checkOptions(allOptionsOf(definition), options);
  const computation = await definition.computation();
  computation.check?.(options);
  const readsFrames = !(definition.takesResults && "operation" in Object(dataset));
  const view = readsFrames ? viewOf(dataset) : undefined;
  const backend = view && (await backendFor(definition.name, view, options));
  const result = await computation.run(dataset, { ...options, backend });
  return { ...result, revision: codeRevision(), key: view && keyOf(view, definition.options, options) };
}

/** The analysis's library function. */
export function defineAnalysis<Table extends OptionTable, Outcome extends Result>(
  definition: Definition<Table, Outcome>,
): AnalysisFunction<Table, Outcome> {
  const analysis: AnalysisFunction<Table, Outcome> = async (dataset, options = {}) => {
    checkCall(definition.name, allOptionsOf(definition), options);
    return await runAnalysis(definition, dataset, options);
  };
  Object.defineProperty(analysis, "name", { value: definition.name });
  definitions.set(analysis, definition);
  return analysis;
}
