// Datatypes and dataspaces, and the numbers or text that stored bytes stand for.
import { DTYPES, type Dtype, isFloat, isSigned, product, sizeOf, swapBytes, viewAs } from "../../../core/arrays.ts";
import { LIMITS } from "../../../core/limits.ts";
import { type Fields, insist } from "./fields.ts";
import type { Hdf5File } from "./file.ts";
import { globalHeapObject } from "./heaps.ts";

export type Values = readonly string[] | readonly number[];

export interface Datatype {
  readonly size: number;
  readonly bigEndian: boolean;
  /** Absent for anything but plain integers, float32 and float64. */
  readonly dtype?: Dtype;
  readonly isFloat16?: boolean;
  /** For a number of any precision: its value, from its bits. */
  readonly toNumber?: (bits: bigint) => number;
  readonly text?: "fixed" | "in a heap";
  /** For lists of any length: the type of their elements, if those are integers. */
  readonly listOf?: Datatype;
}

const INTEGER = 0;
const FLOAT = 1;
const STRING = 3;
const ENUM = 8;
const VARIABLE_LENGTH = 9;
const BIG_ENDIAN = 1;
const SIGNED = 8;
const IMPLIED_LEADING_ONE = 32;
const VAX_ORDER = 64;
/** By size: the place of the sign, the place and width of the exponent and of the mantissa, and the bias. */
const IEEE_FLOATS: Record<number, string> = { 2: "15,10,5,0,10,15", 4: "31,23,8,0,23,127", 8: "63,52,11,0,52,1023" };
const MOST_AXES = 32;

function bitsOf(bits: bigint, first: number, count: number): bigint {
  return BigInt.asUintN(count, bits >> BigInt(first));
}

function numberType(message: Fields, kind: number, flags: number, size: number): Datatype {
  const firstBit = message.uint(2);
  const precision = message.uint(2);
  insist(size <= 32 && precision > 0 && firstBit + precision <= 8 * size);
  const bigEndian = size > 1 && (flags & BIG_ENDIAN) !== 0;
  const signed = kind === FLOAT || (flags & SIGNED) !== 0;
  const plain = DTYPES.find(
    (each) => 8 * sizeOf(each) === precision && isFloat(each) === (kind === FLOAT) && isSigned(each) === signed,
  );
  const dtype = precision === 8 * size ? plain : undefined;
  if (kind === INTEGER) {
    const toNumber = (bits: bigint): number =>
      Number((signed ? BigInt.asIntN : BigInt.asUintN)(precision, bits >> BigInt(firstBit)));
    return { size, bigEndian, dtype, toNumber };
  }
  if (flags & VAX_ORDER) return { size, bigEndian };
  const layout = [flags >> 8, ...message.take(4), message.uint(4)];
  const [signAt, exponentAt, exponentBits, mantissaAt, mantissaBits, bias] = layout;
  const implied = (flags & IMPLIED_LEADING_ONE) !== 0;
  function toNumber(bits: bigint): number {
    const exponent = Number(bitsOf(bits, exponentAt, exponentBits));
    if (exponent === 2 ** exponentBits - 1) return Number.NaN;
    const fraction = Number(bitsOf(bits, mantissaAt, mantissaBits)) / 2 ** mantissaBits;
    const mantissa = implied ? fraction + Math.sign(exponent) : 2 * fraction;
    return (bitsOf(bits, signAt, 1) ? -mantissa : mantissa) * 2 ** (Math.max(exponent, 1) - bias);
  }
  const isIeee = implied && layout.join() === IEEE_FLOATS[size];
  return { size, bigEndian, dtype: isIeee ? dtype : undefined, isFloat16: isIeee && size === 2, toNumber };
}

export function parseDatatype(message: Fields): Datatype {
  const kind = message.uint(1) & 15;
  const flags = message.uint(3);
  const size = message.uint(4);
  insist(size > 0);
  if (kind === INTEGER || kind === FLOAT) return numberType(message, kind, flags, size);
  if (kind === ENUM) {
    const base = numberType(message.skip(1), INTEGER, message.uint(3), message.uint(4));
    insist(base.size === size);
    // This is how h5py stores booleans.
    return { ...base, dtype: size === 1 ? "uint8" : undefined };
  }
  if (kind === VARIABLE_LENGTH && (flags & 15) === 1) return { size, bigEndian: false, text: "in a heap" };
  if (kind === VARIABLE_LENGTH && (message.uint(1) & 15) === INTEGER)
    return { size, bigEndian: false, listOf: numberType(message, INTEGER, message.uint(3), message.uint(4)) };
  return { size, bigEndian: false, text: kind === STRING ? "fixed" : undefined };
}

export interface Dataspace {
  readonly shape: readonly number[];
  /** Infinity on an unlimited axis. */
  readonly maxShape: readonly number[];
  readonly count: number;
}

export function parseDataspace(message: Fields): Dataspace {
  const [version, rank, flags, kind] = message.take(4);
  insist((version === 1 || version === 2) && rank <= MOST_AXES);
  message.skip(version === 1 ? 4 : 0);
  const shape = message.list(rank, () => message.length());
  const maxShape = flags & 1 ? shape.map(() => message.uintOrInfinity(message.sizes.lengthBytes)) : shape;
  insist(shape.every((length, axis) => length <= maxShape[axis]));
  const holdsNothing = version === 2 && kind === 2;
  return { shape, maxShape, count: holdsNothing ? 0 : product(shape) };
}

/** Whether `count` elements are text or numbers, and few enough to be metadata. */
export function isMetadata(type: Datatype, count: number): boolean {
  return Boolean(type.text ?? type.toNumber) && count > 0 && count * Math.max(type.size, 8) <= LIMITS.headerBytes;
}

function heapTexts(file: Hdf5File, references: Fields, count: number): string[] {
  let totalBytes = 0;
  return references.list(count, () => {
    const length = references.uint(4);
    const address = references.address();
    const index = references.uint(4);
    if (length === 0) return "";
    const bytes = globalHeapObject(file, address, index);
    totalBytes += length;
    insist(bytes.length === length && totalBytes <= file.input.size);
    return bytes.toString().split("\0")[0];
  });
}

export function parseValues(file: Hdf5File, data: Fields, type: Datatype, count: number): Values | undefined {
  if (!isMetadata(type, count)) return undefined;
  const { size, dtype, toNumber } = type;
  if (type.text === "in a heap") return heapTexts(file, data, count);
  if (!toNumber) return data.list(count, () => data.take(size).toString().split("\0")[0]);
  if (!dtype) {
    const mostSignificantFirst = (bytes: Buffer): Buffer => (type.bigEndian ? bytes : Buffer.from(bytes).reverse());
    return data.list(count, () => toNumber(BigInt(`0x${mostSignificantFirst(data.take(size)).toString("hex")}`)));
  }
  const bytes = new Uint8Array(data.take(count * size));
  if (type.bigEndian) swapBytes(bytes, size);
  return Array.from(viewAs(dtype, bytes) as ArrayLike<number | bigint>, Number);
}
