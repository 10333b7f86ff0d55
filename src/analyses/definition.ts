// What an analysis is. Its command, library function, batch step, HTTP job, bundle, parity gates and reference all
// come from its definition. docs/extending.md shows how to write one.
import { codeRevision } from "../../ffi/revision.ts";
import type { RunOptions } from "../compute/choose.ts";
import type { Pair } from "../core/geometry.ts";
import { checkOptions, type Kind, type OptionsOf, type OptionTable } from "../core/options.ts";
import { backendFor } from "../dataset/automatic.ts";
import type { CalibrationOptions } from "../dataset/calibration.ts";
import { checkCall } from "../dataset/checked.ts";
import { type Dataset, isOpenDataset, viewOf } from "../dataset/dataset.ts";
import { CALIBRATION, RUNNING } from "../dataset/options.ts";
import { keyAfterReading, keyOf, keyOfValues, type Result } from "../dataset/provenance.ts";
import type { View } from "../dataset/view.ts";
import {
  checkInputs,
  type Given,
  type Input,
  isDataset,
  isResult,
  listOf,
  ONE_DATASET,
  type Slot,
  takesSeveral,
} from "./inputs.ts";
import type { Overlay, Sessions, Tab } from "./interaction.ts";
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
  /** It records the path that a search took, which may differ between back ends, and is not compared. */
  readonly isTrace?: boolean;
  /** For a table whose columns are of different kinds: a gate for each, in place of this one. */
  readonly columns?: readonly Gate[];
}

/** Of sums over float data, which depend on their order. Integer arrays must always be equal. */
export const SUM_GATE: Gate = { ofLargest: 1e-12 };

export const FITTED: Gate = { ofLargest: 1e-4 };
/** These multiply the fit's error by the probe's phase. */
const PREDICTED: Gate = { ofLargest: 1e-3 };

/** Of the evidence that comes with any fit of the probe. */
export const EVIDENCE_GATES: Readonly<Record<string, Gate>> = {
  overlap: FITTED,
  dark_field: FITTED,
  overlap_model: PREDICTED,
  dark_field_model: PREDICTED,
};

/** Where the parts of an analysis are stored as they come, so that a run that is stopped can go on. */
export interface Keeper {
  /** Throws, before any work is done, unless there is a place for a part of each dataset, and for those of other names. */
  expect(operation: string, datasets: readonly Dataset[], otherNames: readonly string[]): void;
  find(definition: Definition, dataset: Dataset, options: object): Promise<Result | undefined>;
  keep(name: string, result: Result): Promise<void>;
}

/** What a caller wants done with the parts, if the analysis has any. */
export interface Parts {
  readonly keeper?: Keeper;
  /** `index` is that of the input. */
  onPart?(result: Result, index: number): void;
}

/** Its options have been checked against their table, one by one. */
export interface Computation<Options, Outcome> {
  /** Throws if the options contradict each other. It is called before any data is read. */
  check?(options: Options): unknown;
  /** Exactly what `run` records as `parameters`, given one dataset. */
  parameters?(view: View, options: Options): Result["parameters"];
  run(given: Given, options: Options, parts: Parts): Promise<Outcome>;
  /** The options with which `parity` runs it, or undefined if it cannot run on this data. Default: the user's. */
  parityOptions?(view: View, options: Options): Options | undefined;
}

export interface Definition<Table extends OptionTable = OptionTable, Outcome extends Result = Result> {
  readonly name: Outcome["operation"];
  readonly summary: string;
  /** Its arguments, in their order. Default: one dataset. */
  readonly inputs: readonly Slot[];
  readonly options: Table;
  /** A command or a batch step must give one of these. */
  readonly needsOneOf?: readonly string[];
  /** It makes a result for each input. Its command writes those as bundles in a folder, in place of their summary. */
  readonly hasParts?: boolean;
  readonly tab?: Tab;
  /** What a bundle of any revision holds. One that lacks any of it is damaged. */
  readonly stored: { readonly arrays: readonly string[]; readonly results: Readonly<Record<string, Kind>> };
  /** The images that stand for it in a batch's index, where it has them. */
  readonly thumbnails: readonly string[];
  /** How far a back end may lie from the reference, by array; `*` stands for the rest. Without a gate, not at all. */
  readonly gates?: Readonly<Record<string, Gate>>;
  /** Numbers in `results` that are held to a gate too, by the gate's name. */
  readonly gatedResults?: Readonly<Record<string, string>>;
  /** Of a user's own: a hash of its code, which stemkit's revision does not cover, and the module that it came from. */
  readonly own?: { readonly code: string; readonly module?: string };
  /** These two are loaded on use, so that a command pays only for its own code. */
  computation(): Promise<Computation<AnalysisOptions<Table>, Outcome>>;
  presentation(): Promise<{ present(result: Outcome): Presentation }>;
  /** Where it has something to draw over the pattern that the viewer's user points at. */
  overlay?(): Promise<{ overlayAt(result: Outcome, position: Pair): Overlay }>;
  /** Where it can be prepared once, and then run quickly with other options. */
  sessions?(): Promise<Sessions>;
}

export interface AnalysisFunction<Table extends OptionTable, Outcome extends Result, Inputs extends Given[]> {
  (...given: [...Inputs, options?: AnalysisOptions<Table>]): Promise<Outcome>;
  readonly [DEFINITION]: Definition<Table, Outcome>;
}

const DEFINITION: unique symbol = Symbol("definition");

/** Any analysis's function. It is not typed as callable, so that a plain function beside it in a union keeps its types. */
export interface Defined {
  readonly [DEFINITION]: unknown;
}

export function definitionOf<Of>(analysis: { readonly [DEFINITION]: Of }): Of {
  return analysis[DEFINITION];
}

/** Undefined for anything but an analysis's function. */
export function definitionIn(value: unknown): Definition | undefined {
  return Object(value)[DEFINITION];
}

export function allOptionsOf({ options }: Pick<Definition, "options">): OptionTable {
  return { ...options, ...CALIBRATION, ...RUNNING };
}

/** The dataset, if the analysis is given that and nothing else. */
export function soleViewOf(
  definition: Pick<Definition, "name" | "inputs">,
  [first]: readonly Input[],
): View | undefined {
  return !takesSeveral(definition) && isDataset(first) ? viewOf(first) : undefined;
}

/** An option that is an open dataset counts by its key. */
export function withDatasetKeys(options: object): object {
  return Object.fromEntries(
    Object.entries(options).map(([name, value]) => [name, isOpenDataset(value) ? keyOf(viewOf(value), {}, {}) : value]),
  );
}

/** A result counts by what it holds: a user may have changed that and left its key. */
export function keyFor(
  definition: Pick<Definition, "name" | "inputs" | "options" | "own">,
  inputs: readonly Input[],
  given: object,
  keyOfView: typeof keyOf = keyOf,
): string {
  const options = withDatasetKeys(given);
  const view = soleViewOf(definition, inputs);
  if (view) return keyOfView(view, definition.options, options, ...(definition.own ? [definition.own.code] : []));
  const values = inputs.map((input) => {
    if (isDataset(input)) return keyOf(viewOf(input), {}, {});
    return isResult(input) ? [input.operation, input.source, input.parameters, input.results, input.arrays] : input;
  });
  return keyOfValues(values, { ...definition.options, ...CALIBRATION, backend: RUNNING.backend }, options);
}

/** Options that the analysis does not take are passed over, so callers can hand on their own whole. */
export async function runAnalysis<Table extends OptionTable, Outcome extends Result>(
  definition: Definition<Table, Outcome>,
  given: Given,
  options: AnalysisOptions<Table>,
  parts: Parts = {},
): Promise<Outcome> {
  const inputs = listOf(given);
  checkOptions(allOptionsOf(definition), options);
  const computation = await definition.computation();
  computation.check?.(options);
  checkInputs(definition, inputs);
  const view = soleViewOf(definition, inputs);
  const backend = view ? await backendFor(definition.name, view, options) : options.backend;
  const result = await computation.run(takesSeveral(definition) ? inputs : inputs[0], { ...options, backend }, parts);
  // Making the key also refuses files that changed while they were read.
  return { ...result, revision: codeRevision(), key: keyFor(definition, inputs, options, keyAfterReading) };
}

/** The analysis's library function, which takes its inputs and then its options. */
export function defineAnalysis<
  Table extends OptionTable,
  Outcome extends Result,
  Inputs extends Given[] = [dataset: Dataset],
>(
  declared: Omit<Definition<Table, Outcome>, "inputs"> & Partial<Pick<Definition, "inputs">>,
): AnalysisFunction<Table, Outcome, Inputs> {
  const definition = { inputs: ONE_DATASET, ...declared };
  async function analysis(...given: unknown[]): Promise<Outcome> {
    const options = given[definition.inputs.length] as AnalysisOptions<Table> | undefined;
    checkCall(definition.name, allOptionsOf(definition), options);
    const inputs = definition.inputs.flatMap((_, index) => given[index] as Given);
    return await runAnalysis(definition, inputs, options ?? {});
  }
  Object.defineProperty(analysis, "name", { value: definition.name });
  return Object.assign(analysis, { [DEFINITION]: definition });
}
