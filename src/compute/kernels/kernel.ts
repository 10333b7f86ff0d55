// How a kernel is declared: its parameters, constants and buffers, by name and once. Launches are typed by the declaration,
// and its C++ and WGSL are written from it (declarations.ts), so a kernel's source holds only its body.

/** The limits of `sk_gpu_launch`. Every WebGPU device binds eight buffers, and the parameters take one. */
export const PARAMETER_WORDS = 16;
export const MOST_BUFFERS = 7;

/** Threads in a group, for every kernel, and in a warp of CUDA or Metal. */
export const GROUP = 128;
export const WARP = 32;
/** The kinds of value that a frame may hold. */
export const KINDS = { UNSIGNED: 0, SIGNED: 1, REAL: 2 } as const;

/** By type. WGSL knows `MOST_RATIO` by that name, and all C++ knows it as `kMostRatio`, from native/constants.h. */
export type Constants = Readonly<Partial<Record<"u32" | "f32", Readonly<Record<string, number>>>>>;

export const COMMON_CONSTANTS: Constants = { u32: { GROUP, WARP, PARAMETER_WORDS, MOST_BUFFERS, ...KINDS } };

/** Each takes one word. A kernel sees a `bool` as 0 or 1. */
export type Scalar = "u32" | "i32" | "f32" | "bool";

export interface Fields {
  readonly [name: string]: Scalar | Struct;
}

export interface Struct<Declared extends Fields = Fields> {
  readonly name: string;
  readonly fields: Declared;
}

/** A `counter` is an atomic u32. WGSL sees `u8` as whole words, and `u64` as pairs of them. */
export type Element = "u8" | "u32" | "i32" | "u64" | "f32" | "complex" | "counter" | Struct;
export type Buffers = Readonly<Record<string, Element>>;

export interface Kernel<
  Parameters extends Fields = Fields,
  Reads extends Buffers = Buffers,
  Writes extends Buffers = Buffers,
> {
  /** Its bodies are `KERNEL(name)` in native/gpu or native/arrays, and shaders/name.wgsl. */
  readonly name: string;
  readonly parameters: Parameters;
  readonly constants?: Constants;
  readonly reads: Reads;
  /** These may be read too. No buffer is given twice to one launch. */
  readonly writes: Writes;
}

export type ValuesOf<Declared extends Fields> = {
  readonly [Name in keyof Declared]: Declared[Name] extends Struct<infer Inner>
    ? ValuesOf<Inner>
    : Declared[Name] extends "bool"
      ? boolean
      : number;
};

export function defineStruct<const Declared extends Fields>(name: string, fields: Declared): Struct<Declared> {
  return { name, fields };
}

export function wordsIn(fields: Fields): number {
  return Object.values(fields).reduce((sum, type) => sum + (typeof type === "string" ? 1 : wordsIn(type.fields)), 0);
}

export function defineKernel<
  const Parameters extends Fields,
  const Reads extends Buffers,
  const Writes extends Buffers,
>(kernel: Kernel<Parameters, Reads, Writes>): Kernel<Parameters, Reads, Writes> {
  if (wordsIn(kernel.parameters) > PARAMETER_WORDS || bufferNames(kernel).length > MOST_BUFFERS)
    throw new RangeError(`${kernel.name} may have ${PARAMETER_WORDS} words of parameters and ${MOST_BUFFERS} buffers`);
  return kernel;
}

/** In the order of their slots, which start at 1. */
export function bufferNames({ reads, writes }: Kernel): string[] {
  return [...Object.keys(reads), ...Object.keys(writes)];
}

/** A value that its word cannot hold is an error here, and not a wrong index on the device. */
export function packParameters({ name, parameters }: Kernel, values: object): Uint32Array {
  const words = new Uint32Array(PARAMETER_WORDS);
  let next = 0;
  function pack(fields: Fields, given: object): void {
    for (const field in fields) {
      const type = fields[field];
      const value = (given as Record<string, number>)[field];
      if (typeof type !== "string") pack(type.fields, value as unknown as object);
      else if (type === "f32") new Float32Array(words.buffer)[next++] = value;
      else if (type === "bool" || value === (type === "u32" ? value >>> 0 : value | 0)) words[next++] = Number(value);
      else throw new RangeError(`${name}'s ${field} is ${value}, which is no ${type}`);
    }
  }
  pack(parameters, values);
  return words;
}
