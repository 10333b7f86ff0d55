// The whole program of one of `map`'s threads. It is sent there as text, which serves alike in a checkout, a package
// and the executable. So it may use nothing outside itself but types.
import type { MessagePort } from "node:worker_threads";
import type { Dtype, TypedArray } from "../../../core/arrays.ts";
import type { Pair } from "../../../core/geometry.ts";
import type { Field, Returned } from "./results.ts";

export interface Setup {
  /** The text of the user's function and of its helpers, or the address of the module that exports it. */
  readonly code: { readonly text: string; readonly helpers: Readonly<Record<string, string>> } | string;
  readonly parameters: unknown;
  readonly detectorShape: Pair;
  readonly scanCols: number;
  /** Of the frames in a task, such as Uint16Array. */
  readonly arrayType: string;
}

/**
 * Without `fields`, it asks what the function returns for one frame. Messages hold buffers and no typed arrays, since
 * Deno would search those element by element.
 */
export interface Task {
  readonly first: number;
  readonly count: number;
  readonly memory: ArrayBufferLike;
  /** The number of its first frame in `memory`. */
  readonly offset: number;
  readonly fields?: readonly Field[];
}

/** A thread is sent each memory once, and then its number, since every copy would count towards its next collection. */
export type Message = Omit<Task, "memory"> & { readonly memory: ArrayBufferLike | number };

export interface Failure {
  readonly position: number;
  /** The variable that the function could not reach, what it threw, or what is wrong with its value. */
  readonly kind: "captured" | "threw" | "value";
  readonly text: string;
  readonly stack?: string;
}

export type Reply = { returned: Returned[] } | { values: ArrayBuffer[] } | { failure: Failure };

type Widen = (frames: TypedArray, first: number, count: number, out: Float64Array) => void;

export function serveTasks(
  port: MessagePort,
  { code, parameters, detectorShape, scanCols, arrayType }: Setup,
  widen?: Widen,
): void {
  class WrongValue extends Error {}
  const pixels = detectorShape[0] * detectorShape[1];
  const frame = new Float64Array(pixels);
  Object.defineProperties(frame, {
    dtype: { value: "float64" },
    shape: { value: Object.freeze(detectorShape) },
    data: { value: frame },
  });

  function compiles(body: string): boolean {
    try {
      return Boolean(new Function(`"use strict"; ${body}`));
    } catch {
      return false;
    }
  }

  /**
   * Every other word of the text is declared and never given a value. So a captured variable always throws, even under
   * `typeof`, and even if this thread has a global of its name, such as `name` or `self`.
   */
  function compile({ text, helpers }: Exclude<Setup["code"], string>): unknown {
    const usual = /^([A-Z].*|undefined|isNaN|isFinite|parseInt|parseFloat|console|performance|structuredClone)$/;
    const words = new Set([text, ...Object.values(helpers)].join(" ").match(/[\p{ID_Start}_$][\p{ID_Continue}$]*/gu));
    const unreachable = [...words].filter(
      (word) => !Object.hasOwn(helpers, word) && !(usual.test(word) && word in globalThis) && compiles(`let ${word}`),
    );
    // A method's text is no expression.
    const made = (source: string): string =>
      compiles(`return (${source}\n)`) ? `(${source}\n)` : `Object.values({ ${source}\n})[0]`;
    const defined = Object.entries(helpers).map(([name, source]) => `const ${name} = ${made(source)};`);
    const declared = unreachable.map((word) => `let ${word};`);
    return new Function(`"use strict"; ${defined.join("")} return ${made(text)}; ${declared.join("")}`)();
  }

  const isScalar = (value: unknown): boolean =>
    typeof value === "number" || typeof value === "boolean" || typeof value === "bigint";
  const isList = (value: unknown): value is ArrayLike<unknown> => Array.isArray(value) || ArrayBuffer.isView(value);
  const isArray = (value: unknown): boolean => Array.isArray(Object(value).shape) && isList(Object(value).data);
  const isNamed = (value: unknown): boolean => value?.constructor === Object && !isArray(value);

  function notNumbers(value: unknown): WrongValue {
    if (value instanceof Promise) return new WrongValue("returned a promise, but it cannot be async");
    const shown = value === undefined || value === null ? value : typeof value === "string" ? "text" : "an object";
    return new WrongValue(`returned ${shown} where a number or a list of numbers belongs`);
  }

  function describe(value: unknown): Returned {
    if (isScalar(value)) return { shape: [], dtype: typeof value === "boolean" ? "uint8" : undefined };
    if (value === frame) return { shape: detectorShape };
    if (isArray(value)) return { ...describe(Object(value).data), shape: [...Object(value).shape] };
    if (!isList(value)) throw notNumbers(value);
    const [, dtype] = /^(?:big)?(u?int\d+|float(?:32|64))array$/.exec(value.constructor.name.toLowerCase()) ?? [];
    const inner = value.length > 0 ? describe(value[0]) : { shape: [], dtype: undefined };
    return { shape: [value.length, ...inner.shape], dtype: (dtype as Dtype) ?? inner.dtype };
  }

  /** Returns where the value ends, which may be beyond `out`. */
  function write(value: unknown, out: Float64Array, start: number): number {
    if (isScalar(value)) {
      out[start] = Number(value);
      return start + 1;
    }
    if (!isList(value)) {
      if (isArray(value)) return write(Object(value).data, out, start);
      throw notNumbers(value);
    }
    let end = start;
    if (ArrayBuffer.isView(value) && typeof value[0] === "number" && start + value.length <= out.length) {
      out.set(value as ArrayLike<number>, start);
      end += value.length;
    } else for (let at = 0; at < value.length; at++) end = write(value[at], out, end);
    return end;
  }

  function store({ name, length, merge }: Field, value: unknown, held: Float64Array, one: Float64Array, index: number) {
    const given = write(name === undefined ? value : Object(value)[name], one, 0);
    if (given !== length) {
      const where = name === undefined ? "" : ` in ${name}`;
      throw new WrongValue(`returned ${given} values${where}, but ${length} at the first position`);
    }
    if (!merge || index === 0) held.set(one, index * length);
    else if (merge === "min") for (let at = 0; at < length; at++) held[at] = Math.min(held[at], one[at]);
    else if (merge === "max") for (let at = 0; at < length; at++) held[at] = Math.max(held[at], one[at]);
    else for (let at = 0; at < length; at++) held[at] += one[at];
  }

  function widenPlainly(frames: TypedArray, first: number, count: number, out: Float64Array): void {
    for (let at = 0; at < count; at++) out[at] = Number(frames[first + at]);
  }

  let own: (...given: unknown[]) => unknown;
  let position = 0;

  const memories: TypedArray[] = [];

  function framesIn({ memory, offset }: Message): TypedArray {
    const number = typeof memory === "number" ? memory : memories.push(new (Object(globalThis)[arrayType])(memory)) - 1;
    return memories[number].subarray(offset * pixels);
  }

  function valueAt(frames: TypedArray, first: number, index: number): unknown {
    (widen ?? widenPlainly)(frames, index * pixels, pixels, frame);
    position = first + index;
    return own(frame, parameters, { row: Math.floor(position / scanCols), col: position % scanCols });
  }

  function describeFirst({ first }: Message, frames: TypedArray): Reply {
    const value = valueAt(frames, first, 0);
    if (value instanceof Promise) value.catch(() => {});
    const named = isNamed(value) ? Object.entries(value as object) : [];
    if (named.length === 0) return { returned: [describe(value)] };
    return { returned: named.map(([name, each]) => ({ name, ...describe(each) })) };
  }

  function run({ first, count }: Message, frames: TypedArray, fields: readonly Field[]): Reply {
    const values = fields.map(({ merge, length }) => new Float64Array((merge ? 1 : count) * length));
    const ones = fields.map(({ length }) => new Float64Array(length));
    for (let index = 0; index < count; index++) {
      const value = valueAt(frames, first, index);
      if (fields[0].name !== undefined && Object.keys(Object(value)).length !== fields.length)
        throw new WrongValue(`did not return just ${fields.map(({ name }) => name).join(", ")}, as it did at first`);
      for (let at = 0; at < fields.length; at++) store(fields[at], value, values[at], ones[at], index);
    }
    return { values: values.map(({ buffer }) => buffer) };
  }

  function failureOf(error: unknown): Failure {
    if (error instanceof WrongValue) return { position, kind: "value", text: error.message };
    const isUnreachable = error instanceof ReferenceError && typeof code !== "string";
    const [, captured] = (isUnreachable && /'(.+)' before initialization/.exec(error.message)) || [];
    if (captured) return { position, kind: "captured", text: captured };
    return { position, kind: "threw", text: String(error), stack: Object(error).stack };
  }

  // Hidden from bundlers, which would look for the module.
  const loaded = typeof code === "string" ? new Function("address", "return import(address)")(code) : undefined;
  loaded?.catch(() => {});
  port.on("message", async (task: Message) => {
    const frames = framesIn(task);
    try {
      own ??= typeof code === "string" ? (await loaded).default : compile(code);
      if (typeof own !== "function") throw new WrongValue("is not its module's default export");
      port.postMessage(task.fields ? run(task, frames, task.fields) : describeFirst(task, frames));
    } catch (error) {
      port.postMessage({ failure: failureOf(error) });
    }
  });
}
