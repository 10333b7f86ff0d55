// The frames of an array that is stored in a grid of chunks. Its chunks go to the back end as they are stored.
import { isRun, sizeOf } from "../core/arrays.ts";
import { type Encoding, type FrameBlock, shelfBytesPerFrame, tilesOver } from "../core/blocks.ts";
import { area, wholeRegion } from "../core/geometry.ts";
import { clamp } from "../core/maths.ts";
import type { FrameGrid } from "./frame-grid.ts";
import type { Chunking, FrameRequest } from "./source.ts";
import { BLOCK_CHUNKS, FETCH_BYTES } from "./stores.ts";

/** Where each chunk lies, by its cell in the grid. One that was never written has a size of 0. */
export interface ChunkIndex {
  readonly offsets: Float64Array;
  readonly sizes: Uint32Array;
  readonly skipped: Uint32Array;
  /** Where they are not all in one file. */
  readonly files?: readonly string[];
}

export type ChunkEncoding = Omit<Encoding, "framesPerChunk">;

/** A chunk's offset, size and skipped filters. */
export const INDEX_BYTES_PER_CHUNK = 16;
const SMALL_CHUNK_BYTES = 2 ** 18;
/** The native pass sums this many frames of bitshuffle/LZ4 at a time. */
const BATCH_FRAMES = 16;
/** A whole batch of frames of up to this size may be held as bit planes. */
const MOST_AHEAD_BYTES = 144 * 2 ** 10;

/** `sizes` gives the chunks' stored sizes, and is called only if they matter. */
export function chunkingOfGrid(
  grid: FrameGrid,
  { dtype, filters }: ChunkEncoding,
  sizes: () => Uint32Array | undefined,
): Chunking {
  const { framesPerChunk, spanFrames, tileShape, detectorShape, isTiled } = grid;
  const chunkBytes = framesPerChunk * area(tileShape) * sizeOf(dtype);
  // Small chunks are taken not to compress, which spares reading the index of every shard.
  const storedBytes =
    chunkBytes <= SMALL_CHUNK_BYTES ? chunkBytes : (sizes()?.reduce((a, b) => Math.max(a, b), 0) ?? 0);
  const batched = !isTiled && framesPerChunk === 1 && filters[0]?.kind === "bitshuffle-lz4";
  const fetchedBytes = batched ? BATCH_FRAMES * storedBytes : FETCH_BYTES + storedBytes;
  const framesAhead = batched && chunkBytes <= MOST_AHEAD_BYTES ? BATCH_FRAMES : 0;
  // Filters write to two buffers in turn, and a block of Blosc may be as large as its chunk.
  const stages = clamp(filters.filter(({ kind }) => kind !== "fletcher32").length, 1, 2);
  const copies = stages + Number(filters.some(({ kind }) => kind === "blosc"));
  const tiling = tilesOver(wholeRegion(detectorShape), tileShape, detectorShape, "frames");
  return {
    chunkBytes,
    spanFrames,
    stackBytes: isTiled ? Math.ceil(framesPerChunk * shelfBytesPerFrame(tiling, dtype)) : 0,
    decoderBytes: fetchedBytes + (copies + framesAhead) * chunkBytes,
    heldBytes: INDEX_BYTES_PER_CHUNK * grid.chunkCount,
  };
}

function chunksOf(grid: FrameGrid, stacks: Int32Array, tiles: Int32Array): Int32Array {
  const chunks = new Int32Array(stacks.length * tiles.length);
  for (let i = 0, at = 0; i < stacks.length; i++)
    for (let tile = 0; tile < tiles.length; tile++) chunks[at++] = grid.chunkOf(stacks[i], tiles[tile]);
  return chunks;
}

function entriesOf({ offsets, sizes, skipped }: ChunkIndex, chunks: Int32Array): ChunkIndex {
  const { length } = chunks;
  if (isRun(chunks)) {
    const run = [chunks[0], chunks[0] + length] as const;
    return { offsets: offsets.slice(...run), sizes: sizes.slice(...run), skipped: skipped.slice(...run) };
  }
  const entries = {
    offsets: new Float64Array(length),
    sizes: new Uint32Array(length),
    skipped: new Uint32Array(length),
  };
  for (let i = 0; i < length; i++) {
    entries.offsets[i] = offsets[chunks[i]];
    entries.sizes[i] = sizes[chunks[i]];
    entries.skipped[i] = skipped[chunks[i]];
  }
  return entries;
}

/** A block lists at most `mostStacks` stacks. */
export function* chunkBlocks(
  file: string,
  grid: FrameGrid,
  chunkEncoding: ChunkEncoding,
  index: ChunkIndex,
  request: FrameRequest,
  mostStacks: number = BLOCK_CHUNKS,
): Generator<FrameBlock> {
  const { framesPerChunk, isTiled } = grid;
  const encoding = { ...chunkEncoding, framesPerChunk };
  const tiling = tilesOver(request.window, grid.tileShape, grid.detectorShape, grid.order);
  const { first, count } = tiling;
  const tiles = Int32Array.from(
    { length: area(count) },
    (_, i) => (first[0] + Math.floor(i / count[1])) * grid.tiles[1] + first[1] + (i % count[1]),
  );
  const length = Math.ceil(BLOCK_CHUNKS / Math.max(framesPerChunk / (isTiled ? 4 : 1), tiles.length));
  for (const { stacks, frames, targets } of grid.stackLists(request, Math.min(length, mostStacks))) {
    const chunks = isTiled ? chunksOf(grid, stacks, tiles) : stacks;
    const files = index.files && Array.from(chunks, (chunk) => index.files?.[chunk] ?? file);
    yield { file, files, encoding, ...entriesOf(index, chunks), frames, targets, tiling: isTiled ? tiling : undefined };
  }
}
