// Whether a result, perhaps of the user's own making, is one that a bundle can hold and give back.
import { analysisOf, missingPart } from "../../analyses/registry.ts";
import { type ArrayDtype, DTYPES, dtypeOf, type NdArray, product } from "../../core/arrays.ts";
import { StemkitError } from "../../core/errors.ts";
import { isRecord } from "../../core/options.ts";
import type { Result } from "../../dataset/provenance.ts";

const RECORDS = ["source", "parameters", "backend", "results", "arrays", "metrics", "timing"] as const;

function isArray(array: NdArray<ArrayDtype>): boolean {
  const complex = array.dtype === "complex64";
  return (
    (complex || DTYPES.includes(array.dtype)) &&
    dtypeOf(array.data) === (complex ? "float32" : array.dtype) &&
    Array.isArray(array.shape) &&
    array.shape.every((length) => Number.isInteger(length) && length >= 0) &&
    array.data.length === (complex ? 2 : 1) * product(array.shape)
  );
}

function faultIn(result: Result): string | undefined {
  if (typeof result?.operation !== "string" || result.operation === "") return "it has no operation to name it";
  const absent = Array.isArray(result.warnings) ? RECORDS.find((name) => !isRecord(result[name])) : "warnings";
  if (absent) return `it has no ${absent}`;
  const lowerCase = new Set<string>();
  for (const [name, array] of Object.entries(result.arrays)) {
    if (!/^\w{1,100}$/.test(name))
      return `the array name ${JSON.stringify(name)} is not of letters, digits and _ alone`;
    if (lowerCase.size === lowerCase.add(name.toLowerCase()).size)
      return `the array ${name} differs from another only in case`;
    if (array && !isArray(array))
      return `arrays.${name} is not { dtype, shape, data } with data of that dtype and size`;
  }
  const analysis = analysisOf(result);
  const missing = analysis && missingPart(analysis, result);
  return missing && `it is called ${result.operation}, but lacks that analysis's ${missing}`;
}

export function unsavable(fault: string): StemkitError {
  return new StemkitError("invalid-option", `this result cannot be saved: ${fault}`, {
    nextStep: 'Start from one of ours, as in { ...result, operation: "mine", results: {}, arrays: { name: array } }',
  });
}

export function checkResult(result: Result): void {
  const fault = faultIn(result);
  if (fault) throw unsavable(fault);
}
