// The header of NumPy's .npy format, and whole small files.
import {
  type ArrayDtype,
  bytesOf,
  DTYPES,
  type NdArray,
  ndArray,
  product,
  sizeOf,
  swapBytes,
  viewAs,
  widenFloat16,
} from "./arrays.ts";
import { StemkitError } from "./errors.ts";

export const NPY_MAGIC: Buffer = Buffer.from("\x93NUMPY", "latin1");

export interface NpyHeader {
  readonly dtype: ArrayDtype;
  /** The values are stored in 16 bits, and `dtype` is float32, which holds them. */
  readonly isFloat16?: boolean;
  readonly bigEndian: boolean;
  readonly fortranOrder: boolean;
  readonly shape: number[];
  readonly dataOffset: number;
}

function codeOf(dtype: ArrayDtype): string {
  return `${dtype[0]}${sizeOf(dtype)}`;
}

/** NumPy's name for it, such as `<u2`. */
export function npyDescr(dtype: ArrayDtype): string {
  return `${sizeOf(dtype) === 1 ? "|" : "<"}${codeOf(dtype)}`;
}

export function npyHeader(dtype: ArrayDtype, shape: readonly number[]): Uint8Array {
  const lengths = shape.length === 1 ? `${shape[0]},` : shape.join(", ");
  const text = `{'descr': '${npyDescr(dtype)}', 'fortran_order': False, 'shape': (${lengths}), }`;
  const header = Buffer.alloc(Math.ceil((text.length + 11) / 64) * 64, " ");
  header.set([...NPY_MAGIC, 1, 0]);
  header.writeUInt16LE(header.length - 10, 8);
  header.write(text, 10, "latin1");
  header[header.length - 1] = 10;
  return header;
}

/** The header as it is written: `code` is undefined for a structured dtype. */
function parseFields(start: Buffer, file: string): Omit<NpyHeader, "dtype"> & { code?: string } {
  const damaged = (): StemkitError =>
    new StemkitError("corrupt", "its .npy header is damaged", {
      file,
      nextStep: "Save the array again with numpy.save",
    });
  if (start.length < 12 || !start.subarray(0, 6).equals(NPY_MAGIC) || start[6] < 1 || start[6] > 3) throw damaged();
  const textOffset = start[6] === 1 ? 10 : 12;
  const dataOffset = textOffset + start.readUIntLE(8, textOffset - 8);
  const text = start.toString("latin1", textOffset, Math.min(dataOffset, start.length));
  const type = /['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([^'"]*)['"]|\[)/.exec(text);
  const order = /['"]fortran_order['"]\s*:\s*(True|False)/.exec(text);
  const lengths = /['"]shape['"]\s*:\s*\(([\d,L ]*)\)/.exec(text);
  if (dataOffset > start.length || !type || !order || !lengths) throw damaged();
  const shape = (lengths[1].match(/\d+/g) ?? []).map(Number);
  return { code: type[2], bigEndian: type[1] === ">", fortranOrder: order[1] === "True", shape, dataOffset };
}

/** Of an array of any dtype, even one that cannot be read. */
export function parseNpyOutline(start: Buffer, file: string): { shape: number[]; isReal: boolean } {
  const { shape, code = "" } = parseFields(start, file);
  return { shape, isReal: /^[biuf]/.test(code) };
}

export function parseNpyHeader(start: Buffer, file: string): NpyHeader {
  const { code, ...fields } = parseFields(start, file);
  if (code === "f2") return { dtype: "float32", isFloat16: true, ...fields };
  const dtype = code === "b1" ? "uint8" : [...DTYPES, "complex64" as const].find((each) => codeOf(each) === code);
  if (dtype) return { dtype, ...fields };
  const nextStep = "Save it as integers or floats";
  throw new StemkitError("unsupported", `its dtype (${code ?? "structured"}) is not supported`, { file, nextStep });
}

export function encodeNpy({ dtype, shape, data }: NdArray<ArrayDtype>): Uint8Array {
  return Buffer.concat([npyHeader(dtype, shape), bytesOf(data)]);
}

/** Fortran order is taken for up to two axes. The result shares memory with `bytes`. */
export function decodeNpy(bytes: Buffer, file: string): NdArray<ArrayDtype> {
  const { dtype, isFloat16, bigEndian, fortranOrder, shape, dataOffset } = parseNpyHeader(bytes, file);
  const size = isFloat16 ? 2 : sizeOf(dtype);
  let body: Uint8Array = bytes.subarray(dataOffset);
  if (body.length !== product(shape) * size || (fortranOrder && shape.length > 2)) {
    throw new StemkitError("corrupt", "its size or order does not match its .npy header", {
      file,
      nextStep: "Save it again",
    });
  }
  if (bigEndian) swapBytes(body, dtype === "complex64" ? 4 : size);
  if (fortranOrder && shape.length === 2) {
    const [rows, cols] = shape;
    const stored = body;
    body = new Uint8Array(stored.length).map((_, at) => {
      const element = Math.floor(at / size);
      return stored[((element % cols) * rows + Math.floor(element / cols)) * size + (at % size)];
    });
  }
  return ndArray(dtype, shape, viewAs(dtype, isFloat16 ? widenFloat16(body, false) : body));
}
