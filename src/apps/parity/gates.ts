// How far a back end may lie from the reference. A gate is never widened to let one pass.
import type { Gate } from "../../analyses/definition.ts";
import { analysisNamed } from "../../analyses/registry.ts";
import { type ArrayDtype, type NdArray, type TypedArray, toFloat64 } from "../../core/arrays.ts";
import { sameShape } from "../../core/geometry.ts";
import { select } from "../../core/maths.ts";

export type Arrays = Readonly<Record<string, NdArray<ArrayDtype> | undefined>>;

export interface Comparison {
  readonly name: string;
  readonly maxError: number;
  readonly p99Error: number;
  readonly p999Error: number;
  readonly holds: boolean;
}

function errorsOf(actual: TypedArray, expected: TypedArray, { wrapped }: Gate): Float64Array {
  const got = toFloat64(actual);
  const wanted = toFloat64(expected);
  return wanted.map((value, i) => {
    if (typeof expected[i] === "bigint") return Math.abs(Number(BigInt(actual[i]) - BigInt(expected[i])));
    if (!Number.isFinite(value) || !Number.isFinite(got[i]))
      return Number.isFinite(value) === Number.isFinite(got[i]) ? 0 : Infinity;
    const error = got[i] - value;
    return Math.abs(wrapped ? error - 2 * Math.PI * Math.round(error / (2 * Math.PI)) : error);
  });
}

function compareArray(name: string, actual: Arrays[string], expected: NdArray<ArrayDtype>, ownGate: Gate): Comparison {
  if (actual?.dtype !== expected.dtype || !sameShape(actual.shape, expected.shape))
    return { name, maxError: Infinity, p99Error: Infinity, p999Error: Infinity, holds: false };
  const gate = expected.dtype.includes("int") ? {} : ownGate;
  const errors = errorsOf(actual.data, expected.data, gate);
  const sizes = toFloat64(expected.data).map((value) => (Number.isFinite(value) ? Math.abs(value) : 0));
  const largest = sizes.reduce((a, b) => Math.max(a, b), 0);
  const { columns = [gate] } = gate;
  const holds = errors.every((error, i) => {
    const { absolute = 0, ofLargest = 0, relative = 0 } = columns[i % columns.length];
    return error <= absolute + ofLargest * largest + relative * sizes[i];
  });
  const [maxError, p999Error, p99Error] = [1, 0.999, 0.99].map((share) =>
    errors.length === 0 ? 0 : select(errors, Math.ceil(share * (errors.length - 1))),
  );
  return { name, maxError, p99Error, p999Error, holds };
}

/** Every array of a result, and the numbers in it that have a gate. */
export function gatedArrays({
  operation,
  arrays,
  results,
}: {
  operation: string;
  arrays: object;
  results: object;
}): Arrays {
  const numbers = Object.entries(analysisNamed(operation)?.gatedResults ?? {}).map(([name, key]) => {
    const value = Object(results)[key];
    return [name, value === undefined ? undefined : { dtype: "float64", shape: [1], data: Float64Array.of(value) }];
  });
  return Object.fromEntries([...Object.entries(arrays), ...numbers].filter(([, array]) => array));
}

/** An array without a gate must be equal. */
export function compare(operation: string, actual: Arrays, expected: Arrays): Comparison[] {
  const gates = analysisNamed(operation)?.gates ?? {};
  const gateOf = (name: string): Gate => (Object.hasOwn(gates, name) ? gates[name] : (gates["*"] ?? {}));
  return Object.entries(expected).flatMap(([name, array]) =>
    array && !gateOf(name).isTrace ? [compareArray(name, actual[name], array, gateOf(name))] : [],
  );
}
