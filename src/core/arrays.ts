// Dtypes, and arrays with a shape.
import { twinned } from "./loops.ts";

/** The order is that of `sk_dtype` in native/api/status.h. */
const ARRAY_TYPES = {
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  float32: Float32Array,
  float64: Float64Array,
} as const;

interface Arrays {
  uint8: Uint8Array;
  uint16: Uint16Array;
  uint32: Uint32Array;
  uint64: BigUint64Array;
  int8: Int8Array;
  int16: Int16Array;
  int32: Int32Array;
  int64: BigInt64Array;
  float32: Float32Array;
  float64: Float64Array;
  /** Real and imaginary parts alternate. */
  complex64: Float32Array;
}

export type Dtype = keyof typeof ARRAY_TYPES;
export type ArrayDtype = keyof Arrays;
export type TypedArray<Type extends ArrayDtype = Dtype> = Arrays[Type];
/** Integer counts sum exactly in 64 bits; float data sums in float64. */
export type SumDtype = "uint64" | "int64" | "float64";

/** Values in C order. Checking `dtype` narrows the type of `data`. */
export type NdArray<Type extends ArrayDtype = Dtype> = {
  [Each in Type]: { readonly dtype: Each; readonly shape: readonly number[]; readonly data: Arrays[Each] };
}[Type];

export const DTYPES = Object.keys(ARRAY_TYPES) as Dtype[];

export function sizeOf(dtype: ArrayDtype): number {
  return dtype === "complex64" ? 8 : ARRAY_TYPES[dtype].BYTES_PER_ELEMENT;
}

export function isFloat(dtype: Dtype): boolean {
  return dtype === "float32" || dtype === "float64";
}

export function isSigned(dtype: Dtype): boolean {
  return !dtype.startsWith("u");
}

/** The least and greatest value of an integer dtype, rounded for 64 bits. */
export function rangeOf(dtype: Dtype): [number, number] {
  const bits = 8 * sizeOf(dtype);
  return isSigned(dtype) ? [-(2 ** (bits - 1)), 2 ** (bits - 1) - 1] : [0, 2 ** bits - 1];
}

export function sumDtypeOf(dtype: Dtype): SumDtype {
  return isFloat(dtype) ? "float64" : isSigned(dtype) ? "int64" : "uint64";
}

/** The dtype that holds any sum of `terms` values. */
export function widen(dtype: Dtype, terms: number): Dtype {
  if (terms === 1) return dtype;
  if (isFloat(dtype) || terms * 2 ** (8 * sizeOf(dtype)) > 2 ** 32) return sumDtypeOf(dtype);
  return isSigned(dtype) ? "int32" : "uint32";
}

export function dtypeOf(data: unknown): Dtype | undefined {
  return DTYPES.find((dtype) => data instanceof ARRAY_TYPES[dtype]);
}

export function product(values: readonly number[]): number {
  return values.reduce((total, value) => total * value, 1);
}

export function bytesOf(data: ArrayBufferView): Uint8Array {
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
}

/** Shares memory with `bytes` unless they are misaligned. */
export function viewAs<Type extends ArrayDtype>(dtype: Type, bytes: Uint8Array): TypedArray<Type> {
  const type = ARRAY_TYPES[dtype === "complex64" ? "float32" : (dtype as Dtype)];
  const aligned = bytes.byteOffset % type.BYTES_PER_ELEMENT === 0 ? bytes : new Uint8Array(bytes);
  const length = aligned.length / type.BYTES_PER_ELEMENT;
  return new type(aligned.buffer as ArrayBuffer, aligned.byteOffset, length) as TypedArray<Type>;
}

export function zeros<Type extends ArrayDtype>(dtype: Type, count: number): TypedArray<Type> {
  return viewAs(dtype, new Uint8Array(count * sizeOf(dtype)));
}

export function ndArray<Type extends ArrayDtype>(
  dtype: Type,
  shape: readonly number[],
  data: TypedArray<Type>,
): NdArray<Type> {
  return { dtype, shape, data } as NdArray<Type>;
}

/** Making a BigInt of each value is many times slower. */
const joinHalves = twinned("joinHalves", (out: Float64Array, halves: Uint32Array, isSigned: number): void => {
  for (let i = 0; i < out.length; i++)
    out[i] = (isSigned ? halves[2 * i + 1] | 0 : halves[2 * i + 1]) * 2 ** 32 + halves[2 * i];
});

/** Exact up to 2^53. Returns `data` itself if it is float64 already. */
export function toFloat64(data: TypedArray): Float64Array {
  if (data instanceof Float64Array) return data;
  if (!(data instanceof BigInt64Array || data instanceof BigUint64Array)) return new Float64Array(data);
  const values = new Float64Array(data.length);
  joinHalves(values, viewAs("uint32", bytesOf(data)), Number(data instanceof BigInt64Array));
  return values;
}

/** As `toFloat64`, for sums that nothing else will read: they are overwritten. */
export function intoFloat64(sums: TypedArray<SumDtype>): Float64Array {
  if (sums instanceof Float64Array) return sums;
  const values = viewAs("float64", bytesOf(sums));
  joinHalves(values, viewAs("uint32", bytesOf(sums)), Number(sums instanceof BigInt64Array));
  return values;
}

/**
 * Frees arrays that nothing will read again, and leaves them empty. The next ones then get memory that is already in use,
 * which costs a third as much as what the system has yet to supply.
 */
export function release(...arrays: ArrayBufferView[]): void {
  for (const { buffer } of arrays) (buffer as ArrayBuffer).transfer(0);
}

/** Like `toFloat64`, it makes no copy of what is already so. */
export function toFloat32(data: TypedArray): Float32Array {
  if (data instanceof Float32Array) return data;
  if (!(data instanceof BigInt64Array || data instanceof BigUint64Array)) return new Float32Array(data);
  const wide = toFloat64(data);
  const narrow = new Float32Array(wide);
  release(wide);
  return narrow;
}

const splitIntoHalves = twinned("splitIntoHalves", (halves: Uint32Array, values: Float64Array): void => {
  for (let i = 0; i < values.length; i++) {
    halves[2 * i] = values[i];
    halves[2 * i + 1] = Math.floor(values[i] / 2 ** 32);
  }
});

/** Whole values, for an integer dtype, must fit it. */
export function fromFloat64<Type extends Dtype>(dtype: Type, values: Float64Array): TypedArray<Type> {
  const out = zeros(dtype as Dtype, values.length);
  if (out instanceof BigInt64Array || out instanceof BigUint64Array)
    splitIntoHalves(viewAs("uint32", bytesOf(out)), values);
  else out.set(values);
  return out as TypedArray<Type>;
}

/** In signed halves, which the JIT keeps in integer registers. Taking off is adding the complement, plus 1. */
const addHalves = twinned("addHalves", (sums: Int32Array, terms: Int32Array, sign: 1 | -1): void => {
  const flip = sign >> 1;
  for (let i = 0; i < sums.length; i += 2) {
    const a = sums[i];
    const b = terms[i] ^ flip;
    const low = (a + b - flip) | 0;
    sums[i] = low;
    sums[i + 1] = (sums[i + 1] + (terms[i + 1] ^ flip) + (((a & b) | ((a | b) & ~low)) >>> 31)) | 0;
  }
});

/** `out = a x + b y`. It may be one of the two. */
export const combineInto = twinned(
  "combineInto",
  (out: Float64Array, a: number, x: Float64Array, b: number, y: Float64Array): void => {
    for (let i = 0; i < out.length; i++) out[i] = a * x[i] + b * y[i];
  },
);

export function combination(a: number, x: Float64Array, b: number, y: Float64Array): Float64Array {
  const out = new Float64Array(x.length);
  combineInto(out, a, x, b, y);
  return out;
}

/** `total += sign * values`, exact for 64-bit integers. Both have the same dtype. */
export function addInto(total: TypedArray<SumDtype>, values: TypedArray<SumDtype>, sign: 1 | -1): void {
  if (total instanceof Float64Array) combineInto(total, 1, total, sign, values as Float64Array);
  else addHalves(viewAs("int32", bytesOf(total)), viewAs("int32", bytesOf(values)), sign);
}

export function swapBytes(bytes: Uint8Array, elementSize: number): void {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (elementSize === 2) buffer.swap16();
  if (elementSize === 4) buffer.swap32();
  if (elementSize === 8) buffer.swap64();
}

/** As little-endian float32, which holds every value exactly. */
export function widenFloat16(stored: Uint8Array, bigEndian: boolean): Uint8Array {
  const halves = new DataView(stored.buffer, stored.byteOffset, stored.length);
  return bytesOf(new Float32Array(stored.length / 2).map((_, i) => halves.getFloat16(2 * i, !bigEndian)));
}

export function indices(count: number, first = 0): Int32Array {
  const values = new Int32Array(count);
  for (let i = 0; i < count; i++) values[i] = first + i;
  return values;
}

export function placesOf(values: { indexOf(value: number, from?: number): number }, value: number): number[] {
  const places: number[] = [];
  for (let at = values.indexOf(value); at >= 0; at = values.indexOf(value, at + 1)) places.push(at);
  return places;
}

export function isSorted(values: Int32Array): boolean {
  if (isRun(values)) return true;
  for (let i = 1; i < values.length; i++) if (values[i] < values[i - 1]) return false;
  return true;
}

/** Whether each is one more than the last. */
export function isRun(values: Int32Array): boolean {
  for (let i = 1; i < values.length; i++) if (values[i] !== values[0] + i) return false;
  return true;
}
