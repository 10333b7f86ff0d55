// Undoes a chunk's filters in plain TypeScript. It shares nothing with the native decoder: it is the reference
// back end's, and the fallback for metadata and for a codec that the native library lacks.
import { widenFloat16 } from "../../core/arrays.ts";
import type { Filter } from "../../core/blocks.ts";
import { decodeBlosc } from "./blosc.ts";
import { decodeEvents, decodeMerlinRaw, decodeOffsetBinary } from "./detectors.ts";
import { decodeLz4, decodeLzf, decodeLzw } from "./lz.ts";
import { ByteReader, expectSound } from "./reader.ts";
import { unshuffleBits, unshuffleBytes } from "./shuffle.ts";
import { decodeGzip, decodeZlib, decodeZstd } from "./system.ts";
import { decodePackBits, padStrip, undoDifferences, undoFloatDifferences } from "./tiff.ts";

function decodeBitshuffle(
  { kind, parameter }: Filter,
  chunk: Uint8Array,
  elementSize: number,
  size: number,
): Uint8Array {
  const reader = new ByteReader(chunk);
  if (kind !== "bitshuffle") expectSound(reader.bigEndian(8) === size, "its header gives the wrong size");
  const blockSize = (kind === "bitshuffle" ? parameter * elementSize : reader.bigEndian(4)) || 8192;
  expectSound(blockSize % (8 * elementSize) === 0, "its header gives an impossible block size");
  const out = new Uint8Array(size);
  const shuffled = size - (size % (8 * elementSize));
  for (let at = 0; at < shuffled; at += blockSize) {
    const length = Math.min(blockSize, shuffled - at);
    const decompress = kind === "bitshuffle-lz4" ? decodeLz4 : decodeZstd;
    const planes = kind === "bitshuffle" ? reader.take(length) : decompress(reader.prefixedBlock(), length);
    out.set(unshuffleBits(planes, elementSize), at);
  }
  out.set(reader.take(size - shuffled), shuffled);
  reader.expectEnd();
  return out;
}

function decodeLz4Blocks(chunk: Uint8Array, size: number): Uint8Array {
  const reader = new ByteReader(chunk);
  expectSound(reader.bigEndian(8) === size, "its header gives the wrong size");
  const blockSize = reader.bigEndian(4);
  expectSound(blockSize > 0, "its header gives an impossible block size");
  const out = new Uint8Array(size);
  for (let at = 0; at < size; at += blockSize) {
    const length = Math.min(blockSize, size - at);
    const block = reader.prefixedBlock();
    out.set(block.length === length ? block : decodeLz4(block, length), at);
  }
  reader.expectEnd();
  return out;
}

function decodeLz4Block(chunk: Uint8Array, size: number): Uint8Array {
  const reader = new ByteReader(chunk);
  expectSound(reader.littleEndian(4) === size, "its header gives the wrong size");
  return decodeLz4(reader.take(reader.remaining), size);
}

function checkFletcher32(chunk: Uint8Array): Uint8Array {
  const reader = new ByteReader(chunk);
  const body = reader.take(Math.max(0, chunk.length - 4));
  let low = 0;
  let high = 0;
  for (let at = 0; at < body.length; at += 2) {
    low = (low + body[at] * 256 + (body[at + 1] ?? 0)) % 65535;
    high = (high + low) % 65535;
  }
  expectSound(
    reader.littleEndian(2) % 65535 === low && reader.littleEndian(2) % 65535 === high,
    "its checksum is wrong",
  );
  return body;
}

function undo(filter: Filter, chunk: Uint8Array, elementSize: number, size: number): Uint8Array {
  switch (filter.kind) {
    case "bitshuffle":
    case "bitshuffle-lz4":
    case "bitshuffle-zstd":
      return decodeBitshuffle(filter, chunk, elementSize, size);
    case "lz4":
      return decodeLz4Blocks(chunk, size);
    case "gzip":
      return decodeZlib(chunk, size);
    case "zstd":
      return decodeZstd(chunk, size);
    case "lzf":
      return decodeLzf(chunk, size);
    case "blosc":
      return decodeBlosc(chunk, size);
    case "shuffle":
      return unshuffleBytes(chunk, filter.parameter || elementSize);
    case "fletcher32":
      return checkFletcher32(chunk);
    case "gzip-member":
      return decodeGzip(chunk, size);
    case "lz4-block":
      return decodeLz4Block(chunk, size);
    case "offset-binary":
      return decodeOffsetBinary(chunk, filter.parameter);
    case "events":
      return decodeEvents(chunk, elementSize, size);
    case "merlin-raw":
      return decodeMerlinRaw(chunk, filter.parameter, size);
    case "packbits":
      return decodePackBits(chunk, size);
    case "lzw":
      return decodeLzw(chunk, size);
    case "differences":
      return undoDifferences(chunk, filter.parameter, elementSize, size);
    case "float-differences":
      return undoFloatDifferences(chunk, filter.parameter, elementSize, size);
    case "short-strip":
      return padStrip(chunk, filter.parameter, size);
    case "float16":
      expectSound(2 * chunk.length === size, "it has the wrong size");
      return widenFloat16(chunk, filter.parameter === 1);
  }
}

/** Gives exactly `size` bytes, which may be part of `chunk`, or throws DamagedChunk. */
export function decodeChunk(
  chunk: Uint8Array,
  filters: readonly Filter[],
  skipped: number,
  elementSize: number,
  size: number,
): Uint8Array {
  const applied = filters.filter((_, index) => !((skipped >>> index) & 1));
  const decoded = applied.reduceRight((bytes, filter, index) => {
    const checksums = applied.slice(0, index).filter(({ kind }) => kind === "fletcher32").length;
    const narrowing = index > 0 && applied[0].kind === "float16" ? 2 : 1;
    const shortened = applied.slice(0, index).find(({ kind }) => kind === "short-strip")?.parameter;
    return undo(filter, bytes, elementSize / narrowing, shortened ?? size / narrowing + 4 * checksums);
  }, chunk);
  expectSound(decoded.length === size, "it has the wrong size");
  return decoded;
}
