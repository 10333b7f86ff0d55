// The frames of a Zarr array. Its chunks go to the back end as they are stored.
import { indices, product, sizeOf, toFloat64, viewAs } from "../../core/arrays.ts";
import { type ChunkOrder, damagedFrame, type FrameBlock } from "../../core/blocks.ts";
import { area, wholeRegion } from "../../core/geometry.ts";
import { checkLimit, LIMITS } from "../../core/limits.ts";
import { type ChunkIndex, chunkBlocks, chunkingOfGrid } from "../chunked.ts";
import { decodeBlock } from "../codecs/block.ts";
import { float16Store } from "../float16.ts";
import { chunkGrid, FrameGrid } from "../frame-grid.ts";
import { orderedStore } from "../ordered.ts";
import type { Chunking, FrameRequest, FrameStore, ImmediateStore } from "../source.ts";
import { BLOCK_BYTES, checkFrameLimits } from "../stores.ts";
import { CHECKSUM_BYTES, endsInItsChecksum, type ShardIndexes, storedChunks } from "./chunks.ts";
import type { ArrayMetadata } from "./metadata.ts";
import { type Item, readItem, type Storage } from "./storage.ts";

/** A file's name and identity: here, in the provenance, and in the manifest while that is written. */
const BYTES_PER_ITEM = 2048;
/** Blocks in memory that are queued, or linger until they are collected. */
const COPIES_HELD = 8;

export class ZarrArray {
  readonly #storage: Storage;
  readonly #path: string;
  readonly #metadata: ArrayMetadata;
  /** In the order of the stored axes. */
  readonly #grid: readonly number[];
  readonly #index: Required<ChunkIndex>;
  /** By what the index has for a file: for one in an archive, its key. */
  readonly #items = new Map<string, Item>();
  /** Inflating and checking are done here, and the back end is given what is left. */
  readonly #needsUnwrapping: boolean;

  constructor(storage: Storage, key: string, metadata: ArrayMetadata, indexes?: ShardIndexes) {
    const chunks = storedChunks(storage, key, metadata, indexes);
    this.#storage = storage;
    this.#path = storage.path;
    this.#metadata = metadata;
    this.#grid = this.#asStored(chunkGrid(metadata.shape, metadata.chunkShape));
    const count = product(this.#grid);
    checkLimit("the number of chunks", count, LIMITS.frames, storage.path);
    const files: string[] = [];
    this.#index = {
      offsets: new Float64Array(count),
      sizes: new Uint32Array(count),
      skipped: new Uint32Array(count),
      files,
    };
    for (const { coordinates, item, start, bytes } of chunks) {
      const cell = this.#asStored(coordinates).reduce((before, at, axis) => before * this.#grid[axis] + at, 0);
      this.#index.offsets[cell] = item.offset + start;
      this.#index.sizes[cell] = bytes;
      files[cell] = item.file === storage.path ? item.key : item.file;
      this.#items.set(files[cell], item);
    }
    this.#needsUnwrapping = metadata.hasChecksum || this.#items.values().some(({ inflate }) => inflate);
  }

  #asStored(values: readonly number[]): number[] {
    return this.#metadata.storedAxes.map((axis) => values[axis]);
  }

  /** The block with its chunks in memory. */
  #unwrapped(block: FrameBlock): FrameBlock {
    const sizes = block.sizes.map((size) => (size && this.#metadata.hasChecksum ? size - CHECKSUM_BYTES : size));
    const offsets = new Float64Array(sizes.length);
    const files = block.files?.map((name) => this.#items.get(name)?.file ?? this.#path);
    const total = block.sizes.reduce((sum, size) => sum + size, 0);
    checkLimit("the size of the chunks that share a frame", total, LIMITS.chunkBytes, this.#path);
    const bytes = new Uint8Array(total);
    let inflated: { item: Item; bytes: Buffer } | undefined;
    for (let chunk = 0, at = 0; chunk < sizes.length; at += sizes[chunk++]) {
      const item = block.sizes[chunk] > 0 && this.#items.get(block.files?.[chunk] ?? "");
      if (!item) continue;
      if (item.inflate && inflated?.item !== item) inflated = { item, bytes: item.inflate() };
      const start = block.offsets[chunk] - item.offset;
      const stored =
        inflated?.item === item
          ? inflated.bytes.subarray(start, start + block.sizes[chunk])
          : readItem(item, start, block.sizes[chunk]);
      if (this.#metadata.hasChecksum && !(sizes[chunk] > 0 && endsInItsChecksum(stored))) {
        const frame = block.frames[Math.floor((chunk * block.frames.length) / sizes.length)];
        throw damagedFrame(item.file, frame, "its checksum is wrong");
      }
      bytes.set(stored, at);
      offsets[chunk] = at;
    }
    return { ...block, files, bytes, offsets, sizes };
  }

  #storedFrames(shape: readonly number[], chunkShape: readonly number[], order: ChunkOrder): ImmediateStore {
    const { dtype, bigEndian, filters, fill } = this.#metadata;
    const encoding = { dtype, bigEndian, filters, fill };
    const path = this.#path;
    const grid = new FrameGrid(shape, chunkShape, order);
    const frames = { frameCount: product(grid.scanShape), detectorShape: grid.detectorShape, dtype };
    checkFrameLimits(path, frames.frameCount, grid.detectorShape, dtype);
    const plain = chunkingOfGrid(grid, encoding, () => this.#index.sizes);
    const withHeld = (bytes: number): Chunking => ({
      ...plain,
      heldBytes: plain.heldBytes + BYTES_PER_ITEM * this.#items.size + bytes,
    });
    const verifiedBlocks = (request: FrameRequest, mostStacks?: number): IteratorObject<FrameBlock> =>
      chunkBlocks(path, grid, encoding, this.#index, request, mostStacks).map((block) => {
        this.#storage.verify([...new Set(block.files)]);
        return block;
      });
    if (!this.#needsUnwrapping) {
      const isOneFile = this.#items.values().every(({ file }) => file === path);
      const blocks = (request: FrameRequest): Iterable<FrameBlock> =>
        verifiedBlocks(request).map((block) => (isOneFile ? { ...block, files: undefined } : block));
      return { ...frames, chunking: () => withHeld(0), blocks };
    }
    const stackBytes = area(grid.tiles) * this.#index.sizes.reduce((a, b) => Math.max(a, b), 1);
    const inflatedBytes = this.#items.values().reduce((most, item) => Math.max(most, item.inflate ? item.bytes : 0), 0);
    const mostStacks = Math.ceil(BLOCK_BYTES / stackBytes);
    return {
      ...frames,
      chunking: () => withHeld(COPIES_HELD * (mostStacks * stackBytes + inflatedBytes + 2 * BLOCK_BYTES)),
      blocks: (request) => verifiedBlocks(request, mostStacks).map((block) => this.#unwrapped(block)),
    };
  }

  #storeOf(shape: readonly number[], chunkShape: readonly number[], order: ChunkOrder): ImmediateStore {
    const store = this.#storedFrames(shape, chunkShape, order);
    return this.#metadata.isFloat16 ? float16Store(store) : store;
  }

  /** `order` lists the array's axes with the detector's last. Any that it leaves out have a length of 1. */
  frames(order: readonly number[]): FrameStore {
    const { shape: lengths, chunkShape: chunkLengths, storedAxes } = this.#metadata;
    const axes = storedAxes.filter((axis) => order.includes(axis));
    const shape = axes.map((axis) => lengths[axis]);
    const chunkShape = axes.map((axis) => chunkLengths[axis]);
    const storeOf = (chunkOrder: ChunkOrder): FrameStore => this.#storeOf(shape, chunkShape, chunkOrder);
    const storedOrder = order.map((axis) => axes.indexOf(axis));
    return orderedStore({ file: this.#path, shape, chunkShape, storeOf }, storedOrder);
  }

  /** The share of the scan for which no chunk at all is stored. */
  absentShare(scanAxes: readonly number[]): number {
    const axes = scanAxes.map((axis) => this.#metadata.storedAxes.indexOf(axis));
    const strides = axes.map((axis) => product(this.#grid.slice(axis + 1)));
    const present = new Uint8Array(product(axes.map((axis) => this.#grid[axis])));
    // This skips the holes that absent chunks leave.
    this.#index.files.forEach((_, cell) => {
      const along = (at: number): number => Math.floor(cell / strides[at]) % this.#grid[axes[at]];
      present[axes.reduce((before, axis, at) => before * this.#grid[axis] + along(at), 0)] = 1;
    });
    return 1 - present.reduce((sum, one) => sum + one, 0) / present.length;
  }

  get lacksChunks(): boolean {
    return this.#index.sizes.includes(0);
  }

  /** Of an array with one axis. Undefined if its chunks are too large for metadata, whatever its length. */
  numbers(): number[] | undefined {
    const { shape, chunkShape, dtype } = this.#metadata;
    const storedBytes = this.#items.values().reduce((sum, { bytes }) => sum + bytes, 0);
    if (Math.max(chunkShape[0] * sizeOf(dtype), storedBytes) > LIMITS.headerBytes) return undefined;
    const store = this.#storeOf([1, 1, ...shape], [1, 1, ...chunkShape], "frames");
    const [block] = store.blocks({ frames: indices(1), targets: indices(1), window: wholeRegion(store.detectorShape) });
    const [{ bytes }] = decodeBlock(block, shape[0]);
    return [...toFloat64(viewAs(store.dtype, bytes))];
  }
}
