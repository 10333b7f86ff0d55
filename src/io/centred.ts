// Patterns that were saved as a Fourier transform leaves them, with the direct beam in their corners.
import { sizeOf } from "../core/arrays.ts";
import { type FrameBlock, rawBlock } from "../core/blocks.ts";
import { area, wholeRegion } from "../core/geometry.ts";
import { decodeBlock } from "./codecs/block.ts";
import type { Chunking, FrameRequest, FrameStore } from "./source.ts";
import { chunkingOf } from "./stores.ts";

/** Chunks are decoded in TypeScript here, and their buffers linger until they are collected. */
const UNCOLLECTED_BYTES = 64 * 2 ** 20;

/** As NumPy's `fftshift` of each frame. */
export function centredStore(file: string, stored: FrameStore): FrameStore {
  const { detectorShape, dtype } = stored;
  const [rows, cols] = detectorShape;
  const rowBytes = cols * sizeOf(dtype);
  const firstHalf = Math.ceil(cols / 2) * sizeOf(dtype);
  async function* blocks(request: FrameRequest): AsyncGenerator<FrameBlock> {
    const centred = new Uint8Array(rows * rowBytes);
    for await (const block of stored.blocks({ ...request, window: wholeRegion(detectorShape) })) {
      for (const { bytes, frame, target } of decodeBlock(block, area(detectorShape), request.shelfBytes)) {
        for (let row = 0; row < rows; row++) {
          const from = bytes.subarray(row * rowBytes, (row + 1) * rowBytes);
          const to = ((row + Math.floor(rows / 2)) % rows) * rowBytes;
          centred.set(from.subarray(firstHalf), to);
          centred.set(from.subarray(0, firstHalf), to + rowBytes - firstHalf);
        }
        yield rawBlock(file, dtype, centred, Int32Array.of(frame), Int32Array.of(target));
      }
    }
  }
  function chunking(): Chunking {
    const plain = chunkingOf(stored);
    return { ...plain, heldBytes: plain.heldBytes + plain.decoderBytes + UNCOLLECTED_BYTES };
  }
  return { ...stored, blocks, chunking };
}
