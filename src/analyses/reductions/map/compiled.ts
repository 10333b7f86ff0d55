// `map` of a function in a user's own library, which the native threads call on each frame as they decode it.
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Library } from "../../../../ffi/runtime.ts";
import type { Backend } from "../../../compute/backend.ts";
import type { RunOptions } from "../../../compute/choose.ts";
import { defineWork, type FrameResults, type FrameWork, resultsAt } from "../../../compute/frame-work.ts";
import { indices } from "../../../core/arrays.ts";
import { controlOf } from "../../../core/control.ts";
import { invalidOption, messageOf, StemkitError } from "../../../core/errors.ts";
import { identify } from "../../../core/files.ts";
import { area } from "../../../core/geometry.ts";
import { clamp, sum } from "../../../core/maths.ts";
import { planReading } from "../../../dataset/reading.ts";
import { streamOf } from "../../../dataset/stream.ts";
import type { View } from "../../../dataset/view.ts";
import { type Field, type Forms, failureAt, fieldsOf, Results, resultBytes } from "./results.ts";

/** A function of the type that native/stemkit_map.h declares. */
export interface CompiledFunction {
  /** The path of a shared library. */
  readonly library: string | URL;
  readonly name: string;
}

/** The pass holds its results as float64 until it ends, so a long scan takes several. */
const PASS_BYTES = 16 * 2 ** 20;
/** What the pass spends on each position's list, beside its values. */
const LIST_BYTES = 64;

/** A process keeps a library as it first loaded it. */
const loaded = new Map<string, { library: Library; modifiedNs: string }>();

function libraryOf({ library: given, name }: CompiledFunction): Library {
  const { path: file, modifiedNs } = identify(given instanceof URL ? fileURLToPath(given) : resolve(given));
  const refusal = (reason: string, nextStep: string): Error => new StemkitError("own-code", reason, { file, nextStep });
  try {
    if (!loaded.has(file)) loaded.set(file, { library: new Library(file), modifiedNs });
  } catch (error) {
    throw refusal(`it cannot be loaded (${messageOf(error)})`, "Build it as a shared library for this computer");
  }
  const { library, modifiedNs: loadedNs } = loaded.get(file) as { library: Library; modifiedNs: string };
  if (loadedNs !== modifiedNs) throw refusal("it has changed since this process loaded it", "Start a new process");
  if (library.address(name) !== 0n) return library;
  throw refusal(`it exports no function ${name}`, "Declare it with STEMKIT_FUNCTION, or in Rust with no_mangle");
}

/** Numbers, lists and named ones, end to end in their order. */
function flattened(parameters: unknown): number[] {
  if (["number", "boolean", "bigint"].includes(typeof parameters)) return [Number(parameters)];
  if (typeof parameters !== "object" || parameters === null)
    throw invalidOption("the parameters of a compiled function must be numbers, or lists of them");
  return Object.values("shape" in parameters && "data" in parameters ? Object(parameters.data) : parameters).flatMap(
    flattened,
  );
}

const isSummed = ({ merge }: Field): boolean => merge === "sum" || merge === "mean";

/**
 * It gives the function's results in `order`, and then its status. The tuned version is native/cpu/works/own_function.cpp.
 * `first` is the position in the scan of the pass's first frame.
 */
function workOf(
  own: CompiledFunction,
): (given: { values: number[]; order: number[]; scanCols: number; first: number }, summed: number) => FrameWork {
  const library = libraryOf(own);
  const address = library.address(own.name);
  type Given = { address: number[]; values: number[]; order: number[]; scanCols: number; first: number };
  const work = defineWork("own-function", "float64", ({ values, order, scanCols, first }: Given, shape) => {
    const call = library.bind({ [own.name]: [["bytes", "bytes", "bytes", "bytes"], "i32"] as const })[own.name];
    // An empty array has no address to lend.
    const parameters = Float64Array.from([...values, 0]);
    const results = new Float64Array(order.length + 1);
    return (frame, index) => {
      const at = [Math.floor((first + index) / scanCols), (first + index) % scanCols];
      const status = call(
        frame,
        Uint32Array.of(...shape, ...at, values.length, order.length),
        parameters,
        results.fill(0),
      );
      return [...order.map((place) => results[place]), status];
    };
  });
  const halves = [Number(address >> 32n), Number(address & 0xffffffffn)];
  return (given, summed) => work({ ...given, address: halves }, summed);
}

export async function mapCompiled(
  view: View,
  backend: Backend,
  own: CompiledFunction,
  options: RunOptions & Forms & { readonly parameters?: unknown },
): Promise<Results> {
  const { scanShape } = view;
  const { results: named = {}, shape = [] } = options;
  const declared = Object.entries(named).map(([name, form]) => ({ name, shape: form.shape ?? shape }));
  const fields = fieldsOf(declared.length > 0 ? declared : [{ shape }], options);
  const placed = fields.map((field, index) => {
    const start = sum(fields.slice(0, index).map(({ length }) => length));
    return { ...field, index, start };
  });
  const [summed, kept] = [placed.filter(isSummed), placed.filter((field) => !isSummed(field))];
  const order = [...summed, ...kept].flatMap(({ start, length }) => [...indices(length, start)]);
  const summedLength = sum(summed.map(({ length }) => length));
  const values = flattened(options.parameters ?? []);
  const workAt = workOf(own);

  const positions = area(scanShape);
  const listBytes = LIST_BYTES + 8 * (order.length - summedLength);
  const perPass = clamp(Math.floor(PASS_BYTES / listBytes), 1, positions);
  // A thread has the frame and the results as float64, and a few shares of the sums that wait for their turn.
  const threadBytes = 8 * (area(view.detectorShape) + 2 * order.length + 8 * summedLength);
  const bytes = resultBytes(fields, scanShape) + 2 * perPass * listBytes + 24 * (values.length + order.length);
  const planned = planReading(view, backend, options, { bytes: bytes + backend.threads * threadBytes }).backend;
  const results = new Results(fields, scanShape);
  const { signal, advance } = controlOf(options, "map");
  function addEach(some: typeof placed, position: number, given: Float64Array): void {
    let start = 0;
    for (const { index, length } of some) {
      results.add(index, position, given.subarray(start, start + length));
      start += length;
    }
  }

  for (let first = 0; first < positions; first += perPass) {
    const count = Math.min(perPass, positions - first);
    const work = [workAt({ values, order, scanCols: scanShape[1], first }, summedLength)];
    const control = { signal, advance: (part: number) => advance?.((first + part * count) / positions) };
    const reduced = await planned.reduce(streamOf(view, planned, indices(count, first)), { work }, control);
    const [given] = reduced.work as FrameResults[];
    for (let index = 0; index < count; index++) {
      const list = resultsAt(given, index) as Float64Array;
      const status = list[list.length - 1];
      if (status !== 0)
        throw failureAt(scanShape, first + index, `returned the status ${status}`, { file: view.acquisition.path });
      addEach(kept, first + index, list);
    }
    addEach(summed, first, given.totals);
  }
  return results;
}
