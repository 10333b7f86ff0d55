// PackBits and TIFF's predictors. Each gives exactly `size` bytes or throws.
import { ByteReader, expectSound } from "./reader.ts";

export function decodePackBits(chunk: Uint8Array, size: number): Uint8Array {
  const reader = new ByteReader(chunk);
  const out = new Uint8Array(size);
  let at = 0;
  // One byte left over is padding.
  while (reader.remaining > 1) {
    const control = reader.byte();
    if (control === 128) continue;
    const length = control > 128 ? 257 - control : control + 1;
    expectSound(length <= size - at, "it decodes to too many bytes");
    if (control > 128) out.fill(reader.byte(), at, at + length);
    else out.set(reader.take(length), at);
    at += length;
  }
  expectSound(at === size, "it decodes to too few bytes");
  return out;
}

export function predictorParameter(rowLength: number, bigEndian: boolean): number {
  return 2 * rowLength + Number(bigEndian);
}

/** Each value is stored as its difference from the one to its left. */
export function undoDifferences(chunk: Uint8Array, parameter: number, elementSize: number, size: number): Uint8Array {
  expectSound(chunk.length === size, "it has the wrong size");
  const rowBytes = (parameter >> 1) * elementSize;
  const out = new Uint8Array(chunk);
  for (let value = 0; value < size; value += elementSize) {
    if (value % rowBytes === 0) continue;
    for (let byte = 0, sum = 0; byte < elementSize; byte++) {
      const at = value + (parameter % 2 ? elementSize - 1 - byte : byte);
      sum = (sum >> 8) + out[at] + out[at - elementSize];
      out[at] = sum;
    }
  }
  return out;
}

/** A row holds its values' top bytes, then their next, and so on, each as its difference from the byte before. */
export function undoFloatDifferences(
  chunk: Uint8Array,
  parameter: number,
  elementSize: number,
  size: number,
): Uint8Array {
  expectSound(chunk.length === size, "it has the wrong size");
  const rowBytes = (parameter >> 1) * elementSize;
  const out = new Uint8Array(size);
  for (let row = 0, from = 0; row < size; row += rowBytes) {
    for (let plane = 0, sum = 0; plane < elementSize; plane++) {
      for (let at = parameter % 2 ? plane : elementSize - 1 - plane; at < rowBytes; at += elementSize) {
        sum = (sum + chunk[from++]) & 255;
        out[row + at] = sum;
      }
    }
  }
  return out;
}

export function padStrip(chunk: Uint8Array, storedBytes: number, size: number): Uint8Array {
  expectSound(chunk.length >= storedBytes, "it has the wrong size");
  const out = new Uint8Array(size);
  out.set(chunk.subarray(0, storedBytes));
  return out;
}
