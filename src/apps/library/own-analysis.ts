// A user's own analysis: a name, some options and a function become a definition like any of ours.
import { resolve } from "node:path";
import {
  type AnalysisFunction,
  type Computation,
  type Definition,
  defineAnalysis as defineWhole,
  definitionIn,
} from "../../analyses/definition.ts";
import { analysisNamed } from "../../analyses/registry.ts";
import { chooseBackend, type RunOptions } from "../../compute/choose.ts";
import type { ArrayDtype, NdArray } from "../../core/arrays.ts";
import { Stages } from "../../core/control.ts";
import { invalidOption, messageOf, StemkitError } from "../../core/errors.ts";
import { area } from "../../core/geometry.ts";
import {
  defined,
  FUNCTION,
  firstFault,
  isRecord,
  kindOf,
  type OptionTable,
  plainOption,
  TEXT,
  within,
} from "../../core/options.ts";
import { checkCall } from "../../dataset/checked.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { unresolved } from "../../dataset/named-arrays.ts";
import { CALIBRATION, RUNNING } from "../../dataset/options.ts";
import { type Result, recordBackend, recordSource, type SourceRecord, sha256 } from "../../dataset/provenance.ts";
import { checkResult } from "../../output/bundle/check-result.ts";
import { importOwn } from "./own-module.ts";
import { type OwnOption, type OwnValues, type TableOf, tableOf } from "./own-options.ts";

type Arrays = Readonly<Record<string, NdArray<ArrayDtype>>>;

/** What an analysis found. */
export interface Findings<Results extends object = object, Found extends Arrays = Arrays> {
  /** Each is saved in the bundle, and the report shows images and curves. */
  readonly arrays?: Found;
  /** Anything that JSON holds. The report and a batch's summary show the numbers, words and booleans. */
  readonly results?: Results;
  readonly warnings?: readonly string[];
}

export interface OwnAnalysis<Options, Results extends object, Found extends Arrays> {
  readonly name: string;
  readonly summary?: string;
  readonly options?: Options;
  /** Change it when something that the module does not hold has changed, such as a package that it uses. */
  readonly version?: string | number;
  /** Pass `running` to whatever reads frames. It holds the threads, the memory, the progress and the signal to stop. */
  run(
    dataset: Dataset,
    options: OwnValues<Options>,
    running: RunOptions,
  ): Findings<Results, Found> | Promise<Findings<Results, Found>>;
}

const RECORD = plainOption(kindOf("an object", isRecord));
const DECLARED: OptionTable = {
  name: plainOption(TEXT),
  summary: plainOption(TEXT),
  options: RECORD,
  version: plainOption(kindOf("text or a number", (version) => TEXT.accepts(version) || Number.isFinite(version))),
  run: plainOption(FUNCTION),
};
const FOUND: OptionTable = {
  arrays: RECORD,
  results: RECORD,
  warnings: plainOption(
    kindOf("a list of sentences", (warnings) => Array.isArray(warnings) && warnings.every(TEXT.accepts)),
  ),
};

/** A step, folders of a bundle, a route of the server and a tab. */
const TAKEN = ["convert", "arrays", "images", "load", "detectors"];

/** As a bundle will give it back. Sums of counts are BigInts, which JSON lacks. */
function asJson(results: object): object {
  const plain = (_: string, value: unknown): unknown =>
    typeof value === "bigint" ? Number(value) : ArrayBuffer.isView(value) ? Array.from(value as Uint8Array) : value;
  return JSON.parse(JSON.stringify(results, plain));
}

function computationOf(own: OwnAnalysis<Record<string, OwnOption>, object, Arrays>): Computation<object, Result> {
  const { name, options: declared = {} } = own;
  function valuesOf(options: object): Record<string, unknown> {
    const entries = Object.entries(declared).map(([option, { default: usual, type }]) => {
      const value = Object(options)[option] ?? usual;
      if (type === "array" && typeof value === "string") throw unresolved(option, value);
      return [option, value];
    });
    return Object.fromEntries(entries);
  }
  const recorded = (value: unknown): unknown =>
    isRecord(value) ? { shape: value.shape, sha256: sha256(value.data as Uint8Array) } : value;
  const ownFault = (reason: string, cause?: unknown): Error =>
    new StemkitError("own-code", `the analysis ${name} ${reason}`, { cause });

  async function findingsOf(dataset: Dataset, values: object, running: RunOptions): Promise<Findings> {
    try {
      return await own.run(dataset, values as never, running);
    } catch (error) {
      running.signal?.throwIfAborted();
      if (error instanceof StemkitError) throw error;
      const [place = ""] = /(?<=\n\s*)at .*:\d+.*/.exec(Object(error).stack) ?? [];
      throw ownFault(`threw ${String(error).replace(/\.$/, "")}${place && `, ${place}`}`, error);
    }
  }

  async function run(given: Dataset, options: RunOptions): Promise<Result> {
    const stages = new Stages(options);
    const values = valuesOf(options);
    const view = viewOf(given);
    using dataset = given.select(within(CALIBRATION, options));
    const parameters = Object.entries(values).map(([option, value]) => [option, recorded(value)]);
    const found = await stages.run(name, () => findingsOf(dataset, values, within(RUNNING, options) as RunOptions));
    const fault = isRecord(found) ? firstFault(FOUND, found, true) : { path: "it", problem: "is no object" };
    if (fault) throw ownFault(`must return { arrays, results, warnings }, but ${fault.path} ${fault.problem}`);
    const result = {
      operation: name,
      source: recordSource(view),
      parameters: { calibration: dataset.calibration, ...Object.fromEntries(parameters) },
      backend: recordBackend(await chooseBackend(options)),
      results: asJson(found.results ?? {}),
      arrays: defined(found.arrays ?? {}),
      warnings: [...new Set([...dataset.warnings, ...(found.warnings ?? [])])],
      metrics: { frames: area(view.scanShape) },
      timing: stages.timing(),
    };
    checkResult(result);
    return result;
  }
  return { run };
}

/**
 * Gives a function like `screen`. As a module's default export it also runs by `stemkit run`, as a batch's step, and as
 * a tab of `stemkit serve --analysis`.
 */
export function defineAnalysis<
  const Options extends Readonly<Record<string, OwnOption>>,
  Results extends object,
  Found extends Arrays,
>(
  own: OwnAnalysis<Options, Results, Found>,
): AnalysisFunction<TableOf<Options>, Result<string, Results, Found, SourceRecord>, [dataset: Dataset]> {
  checkCall("defineAnalysis", DECLARED, own);
  if (!own?.run || !/^[a-z][a-z\d_-]{0,63}$/.test(own.name ?? ""))
    throw invalidOption("an analysis needs a function run, and a name of small letters, digits, _ and -");
  if (analysisNamed(own.name) || TAKEN.includes(own.name))
    throw invalidOption(`stemkit already uses the name ${own.name}. Choose another for your analysis`);
  return defineWhole({
    name: own.name,
    summary: own.summary ?? "an analysis of your own",
    options: tableOf(own.options ?? {}),
    stored: { arrays: [], results: {} },
    thumbnails: [],
    own: { code: sha256(JSON.stringify([String(own.run), own.version, own.options])) },
    computation: async () => computationOf(own as never),
    presentation: async () => ({ present: (await import("../../analyses/presentation/present.ts")).presentAsData }),
  }) as never;
}

/** With the hash of the modules that it came from, so that its results are not reused once they change. */
export function withCode(definition: Definition, moduleHash = "", module?: string): Definition {
  return { ...definition, own: { code: `${definition.own?.code}${moduleHash}`, module } };
}

export async function analysisInModule(path: string): Promise<Definition> {
  const { contents, moduleHash } = await importOwn(path).catch((error) => {
    if (error instanceof StemkitError && error.file) throw error;
    throw invalidOption(`the module ${path} cannot be loaded: ${messageOf(error).replace(/\.$/, "")}`);
  });
  const definition = definitionIn(contents);
  if (definition?.own) return withCode(definition, moduleHash, resolve(path));
  throw invalidOption(
    `the module ${path} must have "export default defineAnalysis(...)", from the stemkit that runs it`,
  );
}
