// An analysis's own work for each frame, and what it gives. docs/extending.md shows how to write one.
import { type TypedArray, zeros } from "../core/arrays.ts";
import type { Pair } from "../core/geometry.ts";

export type WorkDtype = "float32" | "float64";

/** A tuned version finds each by its name, as float64, and must read them all. */
export type WorkParameters = Readonly<Record<string, number | ArrayLike<number>>>;

/** The results depend on the frame and its position alone, and need last only until the next call. The frame stays as it is. */
export type FrameFunction = (frame: Float64Array, position: number) => ArrayLike<number>;

export interface FrameWork {
  /** The name under which a tuned version registers itself. */
  readonly name: string;
  /** Of the results, and of the frames that a tuned version is given. */
  readonly dtype: WorkDtype;
  readonly parameters: WorkParameters;
  /** How many of each frame's first results are added up over all frames, and not kept for its position. */
  readonly summed: number;
  /** The plain version, for frames of this shape. It is the definition, against which tuned ones are tested. */
  plain(shape: Pair): FrameFunction;
}

/** Ties a plain version to its parameters, so that it and a tuned version are given the same. */
export function defineWork<Parameters extends WorkParameters>(
  name: string,
  dtype: WorkDtype,
  plain: (parameters: Parameters, shape: Pair) => FrameFunction,
): (parameters: Parameters, summed?: number) => FrameWork {
  return (parameters, summed = 0) => ({
    name,
    dtype,
    parameters,
    summed,
    plain: (shape) => plain(parameters, shape),
  });
}

/** A list of any length for each position. One that no frame reached is empty. */
export interface FrameResults {
  /** Where each position's list starts in `values`, and then where the last one ends. */
  readonly starts: Float64Array;
  readonly values: TypedArray<WorkDtype>;
  /** Of the results that are summed over all frames. */
  readonly totals: Float64Array;
}

export function resultsAt({ starts, values }: FrameResults, position: number): TypedArray<WorkDtype> {
  return values.subarray(starts[position], starts[position + 1]);
}

export function startsOf(lengths: ArrayLike<number>): Float64Array {
  const starts = new Float64Array(lengths.length + 1);
  for (let position = 0; position < lengths.length; position++)
    starts[position + 1] = starts[position] + lengths[position];
  return starts;
}

export function copyAs(dtype: WorkDtype, values: ArrayLike<number>): TypedArray<WorkDtype> {
  return dtype === "float32" ? new Float32Array(values) : new Float64Array(values);
}

/** Sums that keep what rounding drops, so that the way a file is cut into chunks does not show in their last bits. */
export class Totals {
  readonly #rounded: Float64Array;
  readonly #dropped: Float64Array;

  constructor(length: number) {
    this.#rounded = new Float64Array(length);
    this.#dropped = new Float64Array(length);
  }

  /** Takes as many values from the start as there are totals. */
  add(values: ArrayLike<number>): void {
    const rounded = this.#rounded;
    for (let i = 0; i < rounded.length; i++) {
      const sum = rounded[i] + values[i];
      const added = sum - rounded[i];
      this.#dropped[i] += rounded[i] - (sum - added) + (values[i] - added);
      rounded[i] = sum;
    }
  }

  values(): Float64Array {
    return this.#rounded.map((sum, i) => (Number.isFinite(sum) ? sum + this.#dropped[i] : sum));
  }
}

/** Takes what some work gives for one frame after another. */
export class ResultsCollector {
  readonly #work: FrameWork;
  readonly #lists: ArrayLike<number>[];
  readonly #totals: Totals;

  constructor(work: FrameWork, positions: number) {
    this.#work = work;
    this.#lists = new Array(positions).fill([]);
    this.#totals = new Totals(work.summed);
  }

  add(results: ArrayLike<number>, position: number): void {
    const { dtype, summed } = this.#work;
    if (results.length < summed) throw new RangeError("the work gave fewer results than are to be summed");
    const values = copyAs(dtype, results);
    this.#totals.add(values);
    if (values.length > summed) this.#lists[position] = summed > 0 ? values.slice(summed) : values;
  }

  results(): FrameResults {
    const starts = startsOf(this.#lists.map((list) => list.length));
    const values = zeros(this.#work.dtype, starts[this.#lists.length]);
    for (const [position, list] of this.#lists.entries()) values.set(list, starts[position]);
    return { starts, values, totals: this.#totals.values() };
  }
}
