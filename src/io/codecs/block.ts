// Reads and decodes the frames of a block in plain TypeScript.
import { sizeOf } from "../../core/arrays.ts";
import type { FrameBlock } from "../../core/blocks.ts";
import { area, wholeRegion } from "../../core/geometry.ts";
import type { FrameStore } from "../source.ts";
import { assembleFrames } from "./tiles.ts";
import { ChunkValues } from "./values.ts";

/** Each frame is valid until the next. `shelfBytes` bounds the tiled frames that are put together at a time. */
export function* decodeBlock(
  block: FrameBlock,
  pixels: number,
  shelfBytes?: number,
): Generator<{ bytes: Uint8Array; frame: number; target: number }> {
  if (block.tiling) return yield* assembleFrames(block, block.tiling, shelfBytes);
  const { framesPerChunk, dtype } = block.encoding;
  const frameBytes = pixels * sizeOf(dtype);
  using chunks = new ChunkValues(block, framesPerChunk * pixels);
  for (let chunk = 0; chunk < block.offsets.length; chunk++) {
    const frame = block.frames[chunk];
    const values = chunks.of(chunk, frame);
    for (let i = 0; i < framesPerChunk; i++) {
      const target = block.targets[chunk * framesPerChunk + i];
      if (target >= 0) yield { bytes: values.subarray(i * frameBytes, (i + 1) * frameBytes), frame, target };
    }
  }
}

/** One frame as it is stored, for the few that are looked at without a back end. */
export async function decodedFrame(store: FrameStore, frame: number): Promise<Uint8Array | undefined> {
  const request = { frames: Int32Array.of(frame), targets: Int32Array.of(0), window: wholeRegion(store.detectorShape) };
  for await (const block of store.blocks(request))
    for (const { bytes } of decodeBlock(block, area(store.detectorShape))) return new Uint8Array(bytes);
}
