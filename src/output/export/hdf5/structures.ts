// HDF5's structures as bytes, in versions that every libhdf5 since 1.8 reads. See its File Format Specification.
import { type ArrayDtype, type Dtype, isFloat, isSigned, sizeOf } from "../../../core/arrays.ts";
import { checksum } from "../../../io/hdf5/structure/checksum.ts";
import { MESSAGE } from "../../../io/hdf5/structure/messages.ts";

/** A number is one byte, and a string is UTF-8. */
type Field = number | string | Uint8Array;

export function packed(...fields: readonly Field[]): Buffer {
  return Buffer.concat(fields.map((field) => (typeof field === "number" ? Buffer.of(field) : Buffer.from(field))));
}

export function uint(value: number, size: 2 | 4 | 8): Buffer {
  const bytes = Buffer.alloc(size);
  bytes.writeUIntLE(value, 0, Math.min(size, 6));
  return bytes;
}

export const NOWHERE: Buffer = Buffer.alloc(8, 255);
export const SUPERBLOCK_BYTES = 48;
const FILL_VALUE = 5;
const GROUP_INFO = 10;
const UTF8 = 1;

function withChecksum(bytes: Buffer): Buffer {
  return packed(bytes, uint(checksum(bytes), 4));
}

export function superblock(fileBytes: number, rootAddress: number): Buffer {
  const versionAndSizes = packed(2, 8, 8, 0);
  const addresses = packed(uint(0, 8), NOWHERE, uint(fileBytes, 8), uint(rootAddress, 8));
  return withChecksum(packed(0x89, "HDF\r\n\x1a\n", versionAndSizes, addresses));
}

export function objectHeader(messages: readonly Buffer[]): Buffer {
  const sizeInFourBytes = 2;
  const body = Buffer.concat(messages);
  return withChecksum(packed("OHDR", 2, sizeInFourBytes, uint(body.length, 4), body));
}

function message(type: number, ...fields: readonly Field[]): Buffer {
  const body = packed(...fields);
  return packed(type, uint(body.length, 2), 0, body);
}

/** "text" is of variable length, since h5py gives fixed-length text as bytes, which other readers do not expect. */
export type ElementType = ArrayDtype | "text" | "boolean" | RecordList;

/** A list of any length, of records of float64 fields with these names. */
interface RecordList {
  readonly fields: readonly string[];
}

function datatype(type: ElementType): Buffer {
  if (typeof type === "object") {
    const members = type.fields.flatMap((name, i) => [name, 0, 8 * i, datatype("float64")]);
    const record = packed(0x36, type.fields.length, 0, 0, uint(8 * type.fields.length, 4), ...members);
    return packed(0x19, 0, 0, 0, uint(16, 4), record);
  }
  if (type === "text") return packed(0x19, 1, UTF8, 0, uint(16, 4), datatype("uint8"));
  // These two as h5py writes them: an enumeration, and a compound with the offsets of its two parts.
  if (type === "boolean") return packed(0x38, 2, 0, 0, uint(1, 4), datatype("int8"), "FALSE\0TRUE\0", 0, 1);
  if (type === "complex64")
    return packed(0x36, 2, 0, 0, uint(8, 4), "r\0", 0, datatype("float32"), "i\0", 4, datatype("float32"));
  const bits = 8 * sizeOf(type);
  const extent = packed(uint(sizeOf(type), 4), uint(0, 2), uint(bits, 2));
  if (!isFloat(type)) return packed(0x10, isSigned(type) ? 8 : 0, 0, 0, extent);
  const exponentBits = bits === 32 ? 8 : 11;
  const mantissaBits = bits - 1 - exponentBits;
  const bias = uint(2 ** (exponentBits - 1) - 1, 4);
  return packed(0x11, 0x20, bits - 1, 0, extent, mantissaBits, exponentBits, 0, mantissaBits, bias);
}

function dataspace(shape: readonly number[]): Buffer {
  return packed(2, shape.length, 0, shape.length > 0 ? 1 : 0, ...shape.map((length) => uint(length, 8)));
}

export function attribute(name: string, type: ElementType, shape: readonly number[], data: Uint8Array): Buffer {
  const parts = [packed(name, 0), datatype(type), dataspace(shape)];
  return message(MESSAGE.attribute, 3, 0, ...parts.map((part) => uint(part.length, 2)), UTF8, ...parts, data);
}

/** They say that the group's links are in its header. */
export const GROUP_MESSAGES: readonly Buffer[] = [
  message(MESSAGE.linkInfo, 0, 0, NOWHERE, NOWHERE),
  message(GROUP_INFO, 0, 0),
];

function link(name: string, kind: number, target: Buffer): Buffer {
  const hasKindAndCharacterSet = 0x19;
  return message(MESSAGE.link, 1, hasKindAndCharacterSet, kind, UTF8, uint(Buffer.byteLength(name), 2), name, target);
}

export function hardLink(name: string, address: number): Buffer {
  return link(name, 0, uint(address, 8));
}

export function externalLink(name: string, file: string, path: string): Buffer {
  const target = packed(0, file, 0, path, 0);
  return link(name, 64, packed(uint(target.length, 2), target));
}

function datasetMessages(type: ElementType, shape: readonly number[], fillFlags: number, layout: Buffer): Buffer[] {
  return [
    message(MESSAGE.dataspace, dataspace(shape)),
    message(MESSAGE.datatype, datatype(type)),
    message(FILL_VALUE, 3, fillFlags),
    message(MESSAGE.layout, 3, layout),
  ];
}

export function contiguousDataset(
  type: ElementType,
  shape: readonly number[],
  address: number,
  bytes: number,
): Buffer[] {
  const allocatedLateAndFilledIfSet = 0x0a;
  const layout = packed(1, bytes > 0 ? uint(address, 8) : NOWHERE, uint(bytes, 8));
  return datasetMessages(type, shape, allocatedLateAndFilledIfSet, layout);
}

export function chunkedDataset(
  dtype: Dtype,
  shape: readonly number[],
  chunk: readonly number[],
  index: number,
): Buffer[] {
  const allocatedSinglyAndNeverFilled = 0x07;
  const sides = [...chunk, sizeOf(dtype)];
  const layout = packed(2, sides.length, uint(index, 8), ...sides.map((side) => uint(side, 4)));
  return datasetMessages(dtype, shape, allocatedSinglyAndNeverFilled, layout);
}

function filter(id: number, settings: readonly number[]): Buffer {
  const optional = 1;
  const values = settings.map((value) => uint(value, 4));
  return message(MESSAGE.filters, 2, 1, uint(id, 2), uint(0, 2), uint(optional, 2), uint(values.length, 2), ...values);
}

export function bitshuffleFilter(dtype: Dtype): Buffer {
  // Its version in two parts, the element's size, the default block size, and LZ4.
  return filter(32008, [0, 4, sizeOf(dtype), 0, 2]);
}

export function lz4Filter(): Buffer {
  const defaultBlockSize = 0;
  return filter(32004, [defaultBlockSize]);
}
