// Reads and decodes the frames of a block in plain TypeScript.
import { sizeOf, swapBytes } from "../base/arrays.ts";
import { damagedFrame, type Encoding, type FrameBlock } from "../base/blocks.ts";
import { InputFile } from "../base/files.ts";
import { decodeChunk } from "./chunk.ts";
import { DamagedChunk } from "./reader.ts";

export interface StoredChunk {
  readonly bytes: Uint8Array;
  readonly skipped: number;
}

/** The chunk's `elements` values, little-endian. `file` and `frame` are for the error. */
export function decodeValues(
  { bytes, skipped }: StoredChunk,
  { dtype, filters, bigEndian }: Omit<Encoding, "framesPerChunk">,
  elements: number,
  file: string,
  frame: number,
): Uint8Array {
  try {
    const decoded = decodeChunk(bytes, filters, skipped, sizeOf(dtype), elements * sizeOf(dtype));
    if (!bigEndian) return decoded;
    const swapped = new Uint8Array(decoded);
    swapBytes(swapped, sizeOf(dtype));
    return swapped;
  } catch (error) {
    throw error instanceof DamagedChunk ? damagedFrame(file, frame, error.message) : error;
  }
}

export function* decodeBlock(
  block: FrameBlock,
  pixels: number,
): Generator<{ bytes: Uint8Array; frame: number; target: number }> {
  using file = block.bytes ? undefined : new InputFile(block.file);
  const { framesPerChunk, dtype } = block.encoding;
  const frameBytes = pixels * sizeOf(dtype);
  for (const [chunk, offset] of block.offsets.entries()) {
    const [size, frame] = [block.sizes[chunk], block.frames[chunk]];
    const stored = file?.read(offset, size) ?? (block.bytes as Uint8Array).subarray(offset, offset + size);
    if (stored.length < size) throw damagedFrame(block.file, frame, "the file ends before it");
    const values = decodeValues(
      { bytes: stored, skipped: block.skipped[chunk] },
      block.encoding,
      framesPerChunk * pixels,
      block.file,
      frame,
    );
    for (let i = 0; i < framesPerChunk; i++) {
      const target = block.targets[chunk * framesPerChunk + i];
      if (target >= 0) yield { bytes: values.subarray(i * frameBytes, (i + 1) * frameBytes), frame, target };
    }
  }
}
