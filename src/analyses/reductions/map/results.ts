// What `map` gives: the fields of a function's value, each kept for every position or merged over the scan.
import {
  DTYPES,
  type Dtype,
  fromFloat64,
  isFloat,
  type NdArray,
  ndArray,
  product,
  rangeOf,
  sizeOf,
  type TypedArray,
  zeros,
} from "../../../core/arrays.ts";
import { invalidOption, StemkitError } from "../../../core/errors.ts";
import { area, type Pair } from "../../../core/geometry.ts";
import { checkLimit, LIMITS } from "../../../core/limits.ts";
import { sum } from "../../../core/maths.ts";
import { checkOptions, choice, kindOf, type OptionsOf, type OptionTable } from "../../../core/options.ts";

export const FORM = {
  dtype: { kind: choice(DTYPES), help: "the type of the result's numbers" },
  merge: { kind: choice(["sum", "mean", "min", "max"]), help: "how to combine the values of all positions" },
  shape: {
    kind: kindOf<readonly number[]>(
      "a list of lengths",
      (shape) => Array.isArray(shape) && shape.every((length) => Number.isInteger(length) && length >= 0),
    ),
    help: "the shape of one position's value",
  },
} as const satisfies OptionTable;

export type Form = OptionsOf<typeof FORM>;
/** A form at the top is that of a sole value, and the default of named ones. */
export type Forms = Form & { readonly results?: Readonly<Record<string, Form>> };

/** A value as the function returned it. A sole value has no name. */
export interface Returned {
  readonly name?: string;
  readonly shape: readonly number[];
  readonly dtype?: Dtype;
}

export interface Field extends Returned {
  readonly dtype: Dtype;
  readonly merge?: Form["merge"];
  readonly length: number;
}

const titleOf = ({ name }: Returned): string => (name === undefined ? "its value" : `its result ${name}`);

export function fieldsOf(returned: readonly Returned[], { results = {}, ...defaults }: Forms): Field[] {
  const absent = Object.keys(results).find((name) => !returned.some((each) => each.name === name));
  if (absent) throw invalidOption(`results names ${absent}, which the function does not return`);
  return returned.map((each) => {
    const own = each.name !== undefined && Object.hasOwn(results, each.name) ? results[each.name] : {};
    checkOptions(FORM, own, true);
    const { merge = defaults.merge, dtype = defaults.dtype, shape = defaults.shape ?? each.shape } = own;
    if (product(shape) !== product(each.shape))
      throw invalidOption(
        `the shape [${shape}] does not fit ${titleOf(each)}, which has ${product(each.shape)} values`,
      );
    const usual = merge ? "float64" : (each.dtype ?? "float64");
    return { name: each.name, shape, merge, dtype: dtype ?? usual, length: product(shape) };
  });
}

export function resultBytes(fields: readonly Field[], scanShape: Pair): number {
  return sum(fields.map(({ merge, length, dtype }) => length * (merge ? 16 : area(scanShape) * sizeOf(dtype))));
}

/** `what` follows "your function". */
export function failureAt(
  [, cols]: Pair,
  position: number,
  what: string,
  details: { file?: string; nextStep?: string; cause?: unknown } = {},
): StemkitError {
  const at = [Math.floor(position / cols), position % cols] as const;
  const reason = `at row ${at[0]}, column ${at[1]} of the scan, your function ${what}`;
  return new StemkitError("own-code", reason, { ...details, position: at });
}

/** What a merged field holds before the first position. */
const NEUTRAL = { sum: 0, mean: 0, min: Number.POSITIVE_INFINITY, max: Number.NEGATIVE_INFINITY };

function firstMisfit(values: Float64Array, dtype: Dtype): number {
  if (isFloat(dtype)) return -1;
  const [least, most] = rangeOf(dtype);
  return values.findIndex((value) => !(Number.isInteger(value) && value >= least && value <= most));
}

/** Values must be added in the order of the scan, so that sums are rounded alike on any number of threads. */
export class Results {
  readonly fields: readonly Field[];
  readonly #scanShape: Pair;
  readonly #values: TypedArray[];

  constructor(fields: readonly Field[], scanShape: Pair) {
    this.fields = fields;
    this.#scanShape = scanShape;
    this.#values = fields.map((field) => {
      const { merge, length, dtype } = field;
      if (merge) return new Float64Array(length).fill(NEUTRAL[merge]);
      checkLimit("a result's size in bytes", resultBytes([field], scanShape), LIMITS.arrayBytes);
      return zeros(dtype, area(scanShape) * length);
    });
  }

  /** The values of some positions from `first` on. For a merged field, one value that may stand for many. */
  add(index: number, first: number, values: Float64Array): void {
    const field = this.fields[index];
    const { merge, length, dtype } = field;
    const held = this.#values[index] as Float64Array;
    if (merge === "min") for (let at = 0; at < length; at++) held[at] = Math.min(held[at], values[at]);
    else if (merge === "max") for (let at = 0; at < length; at++) held[at] = Math.max(held[at], values[at]);
    else if (merge) for (let at = 0; at < length; at++) held[at] += values[at];
    else {
      const misfit = firstMisfit(values, dtype);
      if (misfit >= 0) {
        const what = `gave ${values[misfit]} in ${titleOf(field)}, which ${dtype} cannot hold`;
        throw failureAt(this.#scanShape, first + Math.floor(misfit / length), what, { nextStep: "Give a wider dtype" });
      }
      held.set(dtype.endsWith("int64") ? (fromFloat64(dtype, values) as Float64Array) : values, first * length);
    }
  }

  #arrayOf(index: number): NdArray {
    const { merge, dtype, shape } = this.fields[index];
    if (!merge) return ndArray(dtype, [...this.#scanShape, ...shape], this.#values[index]);
    const held = this.#values[index] as Float64Array;
    const merged = merge === "mean" ? held.map((total) => total / area(this.#scanShape)) : held;
    const misfit = firstMisfit(merged, dtype);
    if (misfit < 0) return ndArray(dtype, shape, fromFloat64(dtype, merged));
    throw new StemkitError("lossy", `the ${merge} over the scan is ${merged[misfit]}, which ${dtype} cannot hold`, {
      nextStep: "Give a wider dtype",
    });
  }

  arrays(): NdArray | Record<string, NdArray> {
    if (this.fields[0].name === undefined) return this.#arrayOf(0);
    return Object.fromEntries(this.fields.map(({ name }, index) => [name, this.#arrayOf(index)]));
  }
}
