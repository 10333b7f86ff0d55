// Frames as particular programs store them: lists of counted electrons, Merlin's RAW packing, and ImageJ's signed values.
import { bytesOf, viewAs, zeros } from "../../core/arrays.ts";
import type { Filter } from "../../core/blocks.ts";
import { expectSound } from "./reader.ts";

export function decodeEvents(chunk: Uint8Array, elementSize: number, size: number): Uint8Array {
  expectSound(chunk.length % 4 === 0, "it has the wrong size");
  const frame = zeros(elementSize === 1 ? "uint8" : "uint16", size / elementSize);
  for (const pixel of viewAs("uint32", chunk)) {
    expectSound(pixel < frame.length, "an electron lies outside the detector");
    frame[pixel]++;
    expectSound(frame[pixel] !== 0, "a pixel has more electrons than its frames can count");
  }
  return bytesOf(frame);
}

/** For int16 that is stored plus 32,768. */
export function offsetBinaryFilter(bigEndian: boolean): Filter {
  return { kind: "offset-binary", parameter: bigEndian ? 0 : 1 };
}

export function decodeOffsetBinary(chunk: Uint8Array, upperByte: number): Uint8Array {
  const values = new Uint8Array(chunk);
  for (let at = upperByte; at < values.length; at += 2) values[at] ^= 0x80;
  return values;
}

/** `quadChipSide` is 0 for a single chip. */
export function merlinRawFilter(depth: number, quadChipSide: number): Filter {
  return { kind: "merlin-raw", parameter: depth + 256 * quadChipSide };
}

/** A stored row runs through the chips 4, 3, 2 and 1. The lower two are mounted upside down. */
function storedPixelOfQuad(pixel: number, side: number): number {
  const row = Math.floor(pixel / (2 * side));
  const isRight = pixel % (2 * side) >= side;
  const col = pixel % side;
  if (row < side) return (4 * row + (isRight ? 2 : 3)) * side + col;
  return (4 * (2 * side - 1 - row) + (isRight ? 0 : 1)) * side + side - 1 - col;
}

export function decodeMerlinRaw(chunk: Uint8Array, parameter: number, size: number): Uint8Array {
  const depth = parameter % 256;
  const side = parameter >> 8;
  expectSound(chunk.length % 8 === 0 && chunk.length * (depth === 1 ? 8 : 1) === size, "it has the wrong size");
  // The first pixel is in the lowest bits of a big-endian word of 8 bytes.
  const byteAt = (at: number): number => chunk[at ^ 7];
  const twelveBitsAt = (at: number): number => byteAt(2 * at) + 256 * byteAt(2 * at + 1);
  const frame = depth < 12 ? zeros("uint8", size) : depth < 24 ? zeros("uint16", size / 2) : zeros("uint32", size / 4);
  for (let pixel = 0; pixel < frame.length; pixel++) {
    const at = side > 0 ? storedPixelOfQuad(pixel, side) : pixel;
    if (depth === 1) frame[pixel] = (byteAt(at >> 3) >> (at & 7)) & 1;
    else if (depth === 6) frame[pixel] = byteAt(at);
    else if (depth === 12) frame[pixel] = twelveBitsAt(at);
    else frame[pixel] = 4096 * twelveBitsAt(at) + twelveBitsAt(frame.length + at);
  }
  return bytesOf(frame);
}
