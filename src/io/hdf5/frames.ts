// The frames of one HDF5 dataset of any chunking. Its chunks go to the back end as they are stored.
import { product, sizeOf, swapBytes } from "../../core/arrays.ts";
import { type ChunkOrder, damagedFrame, type FrameBlock, rawBlock, tilesOver } from "../../core/blocks.ts";
import { StemkitError } from "../../core/errors.ts";
import { area, wholeRegion } from "../../core/geometry.ts";
import { chunkBlocks, chunkingOfGrid, INDEX_BYTES_PER_CHUNK } from "../chunked.ts";
import { float16Store } from "../float16.ts";
import { coordinatesOf, FrameGrid } from "../frame-grid.ts";
import type { Chunking, FrameRequest, ImmediateStore } from "../source.ts";
import { BLOCK_BYTES, checkFrameLimits, framesPerBlock, rawStore } from "../stores.ts";
import { StoredDataset } from "./chunks.ts";
import type { Hdf5Node } from "./tree.ts";

class DatasetFrames {
  readonly #data: StoredDataset;
  readonly #grid: FrameGrid;
  readonly #frameBytes: number;
  #chunking: Chunking | undefined;

  constructor(data: StoredDataset, grid: FrameGrid) {
    this.#data = data;
    this.#grid = grid;
    this.#frameBytes = area(grid.detectorShape) * sizeOf(data.dtype);
  }

  *blocks(request: FrameRequest): Generator<FrameBlock> {
    const { file, dtype, header, filters, index } = this.#data;
    if (!filters || !index) {
      using reader = this.#data.open();
      return yield* this.#decodedByLibrary(reader, request);
    }
    const encoding = { dtype, bigEndian: header.bigEndian, filters };
    for (const block of chunkBlocks(file, this.#grid, encoding, index, request)) {
      const absent = block.sizes.indexOf(0);
      const chunksPerStack = block.sizes.length / block.frames.length;
      if (absent >= 0) throw this.#data.neverWritten(block.frames[Math.floor(absent / chunksPerStack)]);
      yield block;
    }
  }

  chunking(): Chunking {
    this.#chunking ??= this.#measure();
    return this.#chunking;
  }

  #measure(): Chunking {
    const { filters, dtype, header } = this.#data;
    const grid = this.#grid;
    if (filters && header.chunkShape)
      return chunkingOfGrid(grid, { dtype, bigEndian: header.bigEndian, filters }, () => this.#data.index?.sizes);
    // The library decodes, in buffers of its own, and each block is copied on its way.
    const chunkBytes = header.chunkShape ? product(header.chunkShape) * sizeOf(dtype) : this.#frameBytes;
    const blockBytes = Math.max(BLOCK_BYTES, this.#frameBytes);
    const heldBytes = INDEX_BYTES_PER_CHUNK * grid.chunkCount + 4 * chunkBytes + 8 * blockBytes;
    const stackBytes = grid.order === "frames" ? 0 : blockBytes;
    return { chunkBytes, spanFrames: 1, stackBytes, decoderBytes: this.#frameBytes, heldBytes };
  }

  /** How many frames, from the first on, have been written. A writer fills a dataset in order. */
  countWritten(frameCount: number): number {
    const { index, placement } = this.#data;
    if (placement?.kind === "contiguous") return Number.isFinite(placement.offset) ? frameCount : 0;
    const lastTile = area(this.#grid.tiles) - 1;
    const written = (frame: number): boolean =>
      !index || index.sizes[this.#grid.chunkOf(this.#grid.stackOf(frame), lastTile)] > 0;
    if (frameCount === 0 || written(frameCount - 1)) return frameCount;
    let low = 0;
    for (let high = frameCount - 1; low < high; ) {
      const middle = (low + high) >> 1;
      if (written(middle)) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** The library would fill a chunk that was never written with zeros. */
  #checkWritten(frames: Int32Array): void {
    const { index } = this.#data;
    for (const frame of index ? frames : []) {
      const stack = this.#grid.stackOf(frame);
      for (let tile = 0; tile < area(this.#grid.tiles); tile++)
        if (index?.sizes[this.#grid.chunkOf(stack, tile)] === 0) throw this.#data.neverWritten(frame);
    }
  }

  *#decodedByLibrary(
    reader: ReturnType<StoredDataset["open"]>,
    { frames, targets }: FrameRequest,
  ): Generator<FrameBlock> {
    const { file, dtype, header, filters } = this.#data;
    const { scanShape: scan, detectorShape, order } = this.#grid;
    const detectorFirst = order !== "frames";
    const most = framesPerBlock(this.#frameBytes);
    for (let first = 0, count = 1; first < frames.length; first += count) {
      const start = coordinatesOf(frames[first], scan);
      // A run of frames along the last scan axis is one box.
      const room = Math.min(most, (scan.at(-1) ?? 1) - (start.at(-1) ?? 0));
      for (count = 1; count < room && frames[first + count] === frames[first] + count; ) count++;
      const run = frames.subarray(first, first + count);
      this.#checkWritten(run);
      const box = scan.map((_, axis) => (axis === scan.length - 1 ? count : 1));
      const bytes = reader.slab(
        detectorFirst
          ? { start: [0, 0, ...start], count: [...this.#data.shape.slice(0, 2), ...box] }
          : { start: [...start, 0, 0], count: [...box, ...detectorShape] },
      );
      if (!bytes && filters) throw damagedFrame(file, run[0], `it, or one of the ${count - 1} after it, is damaged`);
      if (!bytes) {
        const reason = `frame ${run[0]} cannot be decoded: it is damaged, or its filters (${header.filters.map(({ id }) => id)}) need a plugin`;
        throw new StemkitError("unsupported", reason, {
          file,
          nextStep: "Set HDF5_PLUGIN_PATH, or save it with gzip or bitshuffle",
        });
      }
      if (header.bigEndian) swapBytes(bytes, sizeOf(dtype));
      const places = targets.subarray(first, first + count);
      if (!detectorFirst) {
        yield rawBlock(file, dtype, bytes, run, places);
        continue;
      }
      yield {
        ...rawBlock(file, dtype, bytes, run, places.subarray(0, 1)),
        encoding: { dtype, bigEndian: false, filters: [], framesPerChunk: count },
        tiling: tilesOver(wholeRegion(detectorShape), detectorShape, detectorShape, order),
        targets: places,
      };
    }
  }
}

export interface DatasetStore extends ImmediateStore {
  countWritten(): number;
}

function storedFrames(node: Hdf5Node, order: ChunkOrder): DatasetStore {
  const data = new StoredDataset(node);
  const { file, dtype, header, placement } = data;
  const grid = new FrameGrid(data.shape, data.chunkShape, order);
  const { detectorShape } = grid;
  const frameCount = product(grid.scanShape);
  checkFrameLimits(file, frameCount, detectorShape, dtype);
  const frames = new DatasetFrames(data, grid);
  const countWritten = (): number => frames.countWritten(frameCount);
  if (placement?.kind !== "contiguous") {
    const blocks: DatasetStore["blocks"] = (request) => frames.blocks(request);
    return { frameCount, detectorShape, dtype, countWritten, chunking: () => frames.chunking(), blocks };
  }
  const { offset } = placement;
  const { bigEndian } = header;
  const stored = Number.isFinite(offset) ? frameCount : 0;
  return {
    ...rawStore({ file, frameCount: stored, detectorShape, dtype, bigEndian, offset, order }),
    countWritten,
  };
}

/** The detector is the last two axes, unless `order` puts it first. The other axes count frames, in C order. */
export function datasetStore(node: Hdf5Node, order: ChunkOrder = "frames"): DatasetStore {
  const store = storedFrames(node, order);
  return node.header.isFloat16 ? float16Store(store) : store;
}
