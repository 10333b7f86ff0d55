// Frames that are stored as float16 are float32 to everything else: the narrowing is one more filter to undo.

import { widenFloat16 } from "../core/arrays.ts";
import type { FrameBlock } from "../core/blocks.ts";
import type { Blocks, Chunking, FrameRequest, FrameStore } from "./source.ts";
import { chunkingOf } from "./stores.ts";

function widened(block: FrameBlock): FrameBlock {
  const { bigEndian, filters, framesPerChunk, fill } = block.encoding;
  return {
    ...block,
    encoding: {
      dtype: "float32",
      bigEndian: false,
      filters: [{ kind: "float16", parameter: Number(bigEndian) }, ...filters],
      framesPerChunk,
      fill: fill && widenFloat16(fill, bigEndian),
    },
    skipped: block.skipped.map((bits) => bits << 1),
  };
}

async function* widenedInTurn(blocks: AsyncIterable<FrameBlock>): AsyncGenerator<FrameBlock> {
  for await (const block of blocks) yield widened(block);
}

/** `stored` gives the values' bits, as uint16. If it never waits, neither does the result. */
export function float16Store<Store extends FrameStore>(stored: Store): Store {
  function blocks(request: FrameRequest): Blocks {
    const narrow = stored.blocks(request);
    return Symbol.asyncIterator in narrow ? widenedInTurn(narrow) : Iterator.from(narrow).map(widened);
  }
  function chunking(): Chunking {
    const narrow = chunkingOf(stored);
    const chunkBytes = 2 * narrow.chunkBytes;
    const decoderBytes = narrow.decoderBytes + 2 * chunkBytes;
    return { ...narrow, chunkBytes, stackBytes: 2 * narrow.stackBytes, decoderBytes };
  }
  return { ...stored, dtype: "float32", blocks, chunking };
}
