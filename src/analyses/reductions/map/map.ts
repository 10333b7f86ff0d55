// A user's own function of each frame, on every core.
import { chooseBackend, type RunOptions } from "../../../compute/choose.ts";
import type { NdArray } from "../../../core/arrays.ts";
import { invalidOption } from "../../../core/errors.ts";
import type { Pair } from "../../../core/geometry.ts";
import { isRecord, kindOf, type OptionTable, recordOf } from "../../../core/options.ts";
import { checkCall } from "../../../dataset/checked.ts";
import { type Dataset, viewOf } from "../../../dataset/dataset.ts";
import { RUNNING } from "../../../dataset/options.ts";
import type { CompiledFunction } from "./compiled.ts";
import { FORM, type Form, type Forms } from "./results.ts";

/** Its pixels, row after row. It is an array as `readFrame` gives one too. It may be changed, but not kept. */
export type Frame = Float64Array & { readonly dtype: "float64"; readonly shape: Pair; readonly data: Float64Array };

type Scalar = number | boolean | bigint;
type Value = Scalar | ArrayLike<Scalar> | readonly Value[] | NdArray;

export interface MapOptions<Parameters = unknown> extends RunOptions, Forms {
  /** The function's second argument. Each thread has a copy. */
  readonly parameters?: Parameters;
  /** Other functions that it calls, by the names under which it calls them. */
  readonly helpers?: Readonly<Record<string, (...given: never[]) => unknown>>;
}

const MAP_OPTIONS: OptionTable = {
  parameters: { kind: kindOf("a value", () => true), help: "" },
  helpers: { kind: recordOf("functions by name", (helper) => typeof helper === "function"), help: "" },
  results: { kind: recordOf("a dtype, merge or shape for each result's name", isRecord), help: "" },
  ...FORM,
  ...RUNNING,
};

function isCompiled(own: unknown): own is CompiledFunction {
  const { library, name } = Object(own);
  return typeof name === "string" && (typeof library === "string" || library instanceof URL);
}

/**
 * Calls a function on every frame, and gives an array of the scan's shape and then the value's, or one for each name
 * if the value has names. The function runs on other threads, so it can reach none of the variables around it.
 */
export function map<Parameters, Returned extends Value | Readonly<Record<string, Value>>>(
  dataset: Dataset,
  own: (frame: Frame, parameters: Parameters, at: { readonly row: number; readonly col: number }) => Returned,
  options?: MapOptions<Parameters>,
): Promise<Returned extends Value ? NdArray : Record<keyof Returned, NdArray>>;
/** The function is in a shared library, or is the default export of a module, which may import what it likes. */
export function map<Name extends string>(
  dataset: Dataset,
  own: CompiledFunction | URL,
  options: MapOptions & { readonly results: Readonly<Record<Name, Form>> },
): Promise<Record<Name, NdArray>>;
export function map(dataset: Dataset, own: CompiledFunction | URL, options?: MapOptions): Promise<NdArray>;
export async function map(
  dataset: Dataset,
  own: ((...given: never[]) => unknown) | CompiledFunction | URL,
  options: MapOptions = {},
): Promise<unknown> {
  checkCall("map", MAP_OPTIONS, options);
  const view = viewOf(dataset);
  const backend = await chooseBackend(options);
  if (typeof own === "function" || own instanceof URL)
    return (await (await import("./scripted.ts")).mapScripted(view, backend, own, options)).arrays();
  if (isCompiled(own)) return (await (await import("./compiled.ts")).mapCompiled(view, backend, own, options)).arrays();
  throw invalidOption("map() takes a function, the URL of a module, or { library, name } of a compiled function");
}
