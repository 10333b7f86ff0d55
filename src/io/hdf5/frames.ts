// The frames of one HDF5 dataset of any chunking. Chunks of whole frames go to the back end as they
// are stored; chunks that cut the detector are put together here.
import { product, sizeOf, swapBytes } from "../../base/arrays.ts";
import { damagedFrame, type FrameBlock, rawBlock } from "../../base/blocks.ts";
import { StemkitError } from "../../base/errors.ts";
import { area, type Pair, type Region, sameShape } from "../../base/geometry.ts";
import { decodeValues, type StoredChunk } from "../../codec/block.ts";
import type { FrameRequest, FrameStore } from "../source.ts";
import { BLOCK_BYTES, BLOCK_CHUNKS, checkFrameLimits, framesPerBlock, inPieces, rawStore } from "../stores.ts";
import { type ChunkReader, coordinatesOf, StoredDataset } from "./chunks.ts";
import { FrameGrid, type StackFrames } from "./frame-grid.ts";
import type { ChunkIndex } from "./layout.ts";
import type { Hdf5Node } from "./tree.ts";

/** Frames put together at a time. Past this, a stack's chunks are decoded more than once. */
const ASSEMBLED_BYTES = 256 * 2 ** 20;

/** Chunks, by their place in the grid, with a target for each of their frames. */
interface ChunkList {
  readonly places: Int32Array;
  readonly frames: Int32Array;
  readonly targets: Int32Array;
}

function* chunkLists(grid: FrameGrid, request: FrameRequest, length: number): Generator<ChunkList> {
  const { framesPerChunk } = grid;
  if (framesPerChunk === 1) {
    for (const { frames, targets } of inPieces(request, length)) yield { places: frames, frames, targets };
    return;
  }
  const entries: { place: number; frame: number; targets: Int32Array }[] = [];
  const flush = (): ChunkList => {
    const taken = entries.splice(0);
    const targets = new Int32Array(taken.length * framesPerChunk);
    for (const [i, entry] of taken.entries()) targets.set(entry.targets, i * framesPerChunk);
    return {
      places: Int32Array.from(taken, ({ place }) => place),
      frames: Int32Array.from(taken, ({ frame }) => frame),
      targets,
    };
  };
  for (const { stack, slots, frames, targets } of grid.byStack(request)) {
    for (const [i, slot] of slots.entries()) {
      // A frame that is wanted twice lists its chunk twice.
      if (i === 0 || slot === slots[i - 1])
        entries.push({ place: stack, frame: frames[i], targets: new Int32Array(framesPerChunk).fill(-1) });
      entries[entries.length - 1].targets[slot] = targets[i];
    }
    if (entries.length >= length) yield flush();
  }
  if (entries.length > 0) yield flush();
}

class DatasetFrames {
  readonly #data: StoredDataset;
  readonly #grid: FrameGrid;
  readonly #detectorShape: Pair;
  readonly #frameBytes: number;

  constructor(data: StoredDataset, detectorShape: Pair) {
    const { shape, chunkShape } = data;
    this.#data = data;
    this.#grid = new FrameGrid(shape, chunkShape);
    this.#detectorShape = detectorShape;
    this.#frameBytes = area(detectorShape) * sizeOf(data.dtype);
  }

  *blocks(request: FrameRequest): Generator<FrameBlock> {
    const { filters, index } = this.#data;
    const wholeFrames = sameShape(this.#grid.tileShape, this.#detectorShape);
    if (filters && index && wholeFrames) return yield* this.#inFile(index, request);
    using reader = this.#data.open();
    if (!filters || !reader.chunk) yield* this.#decodedByLibrary(reader, request);
    else if (wholeFrames) yield* this.#inMemory(reader, request);
    else yield* this.#assembled(reader, request);
  }

  /** How many frames, from the first on, have been written. A writer fills a dataset in order. */
  countWritten(frameCount: number): number {
    const { index, placement } = this.#data;
    if (placement?.kind === "contiguous") return Number.isFinite(placement.offset) ? frameCount : 0;
    using reader = index ? undefined : this.#data.open();
    const written = (frame: number): boolean => {
      const place = (this.#grid.locate(frame).stack + 1) * product(this.#grid.tiles) - 1;
      return index ? index.sizes[place] > 0 : !reader?.chunk || reader.chunk(place) !== undefined;
    };
    if (frameCount === 0 || written(frameCount - 1)) return frameCount;
    let [low, high] = [0, frameCount - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (written(middle)) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  get #encoding(): FrameBlock["encoding"] {
    const { dtype, header, filters = [] } = this.#data;
    return { dtype, bigEndian: header.bigEndian, filters, framesPerChunk: this.#grid.framesPerChunk };
  }

  #stored(reader: ChunkReader, place: number, frame: number): StoredChunk {
    const chunk = reader.chunk?.(place);
    if (!chunk) throw this.#data.neverWritten(frame);
    return chunk;
  }

  *#inFile(index: ChunkIndex, request: FrameRequest): Generator<FrameBlock> {
    const length = Math.max(16, Math.floor(BLOCK_CHUNKS / this.#grid.framesPerChunk));
    for (const { places, frames, targets } of chunkLists(this.#grid, request, length)) {
      const [offsets, sizes, skipped] = [
        new Float64Array(places.length),
        new Uint32Array(places.length),
        new Uint32Array(places.length),
      ];
      for (let i = 0; i < places.length; i++) {
        offsets[i] = index.offsets[places[i]];
        sizes[i] = index.sizes[places[i]];
        skipped[i] = index.skipped[places[i]];
      }
      if (sizes.includes(0)) throw this.#data.neverWritten(frames[sizes.indexOf(0)]);
      yield { file: this.#data.file, encoding: this.#encoding, offsets, sizes, skipped, frames, targets };
    }
  }

  *#inMemory(reader: ChunkReader, request: FrameRequest): Generator<FrameBlock> {
    const length = Math.max(1, Math.floor((2 * BLOCK_BYTES) / (this.#frameBytes * this.#grid.framesPerChunk)));
    for (const { places, frames, targets } of chunkLists(this.#grid, request, Math.min(length, BLOCK_CHUNKS))) {
      const chunks = Array.from(places, (place, i) => this.#stored(reader, place, frames[i]));
      const sizes = Uint32Array.from(chunks, ({ bytes }) => bytes.length);
      const offsets = new Float64Array(sizes.length);
      for (let i = 1; i < sizes.length; i++) offsets[i] = offsets[i - 1] + sizes[i - 1];
      const bytes = Buffer.concat(chunks.map((chunk) => chunk.bytes));
      const skipped = Uint32Array.from(chunks, (chunk) => chunk.skipped);
      yield { file: this.#data.file, bytes, encoding: this.#encoding, offsets, sizes, skipped, frames, targets };
    }
  }

  *#assembled(reader: ChunkReader, request: FrameRequest): Generator<FrameBlock> {
    const atOnce = Math.max(1, Math.floor(ASSEMBLED_BYTES / this.#frameBytes));
    const perBlock = framesPerBlock(this.#frameBytes);
    for (const group of this.#grid.byStack(request)) {
      for (let first = 0; first < group.slots.length; first += atOnce) {
        const bytes = this.#assemble(reader, group, group.slots.slice(first, first + atOnce), request.window);
        for (let at = 0; at * this.#frameBytes < bytes.length; at += perBlock) {
          const part = bytes.subarray(at * this.#frameBytes, (at + perBlock) * this.#frameBytes);
          const listed = (values: number[]): Int32Array =>
            Int32Array.from(values.slice(first + at, first + at + part.length / this.#frameBytes));
          yield rawBlock(this.#data.file, this.#data.dtype, part, listed(group.frames), listed(group.targets));
        }
      }
    }
  }

  #assemble(reader: ChunkReader, { stack, frames }: StackFrames, slots: number[], window: Region): Uint8Array {
    const { tileShape, tiles, framesPerChunk } = this.#grid;
    const [tileRows, tileCols] = tileShape;
    const [rows, cols] = this.#detectorShape;
    const size = sizeOf(this.#data.dtype);
    const out = new Uint8Array(slots.length * this.#frameBytes);
    for (let down = Math.floor(window.rows[0] / tileRows); down * tileRows < window.rows[1]; down++) {
      for (let across = Math.floor(window.cols[0] / tileCols); across * tileCols < window.cols[1]; across++) {
        const stored = this.#stored(reader, (stack * tiles[0] + down) * tiles[1] + across, frames[0]);
        const tile = decodeValues(
          stored,
          this.#encoding,
          framesPerChunk * tileRows * tileCols,
          this.#data.file,
          frames[0],
        );
        const [top, left] = [down * tileRows, across * tileCols];
        const [height, width] = [Math.min(tileRows, rows - top), Math.min(tileCols, cols - left) * size];
        for (let i = 0; i < slots.length; i++) {
          for (let row = 0; row < height; row++) {
            const from = (slots[i] * tileRows + row) * tileCols * size;
            const to = ((i * rows + top + row) * cols + left) * size;
            for (let byte = 0; byte < width; byte++) out[to + byte] = tile[from + byte];
          }
        }
      }
    }
    return out;
  }

  *#decodedByLibrary(reader: ChunkReader, { frames, targets }: FrameRequest): Generator<FrameBlock> {
    const { file, dtype, header, filters } = this.#data;
    const scan = this.#data.shape.slice(0, -2);
    const most = framesPerBlock(this.#frameBytes);
    for (let first = 0, count = 1; first < frames.length; first += count) {
      const start = coordinatesOf(frames[first], scan);
      // A run of frames along the last scan axis is one box.
      const room = Math.min(most, (scan.at(-1) ?? 1) - (start.at(-1) ?? 0));
      for (count = 1; count < room && frames[first + count] === frames[first] + count; ) count++;
      const run = frames.subarray(first, first + count);
      // The library would fill a chunk that was never written with zeros.
      const stacks = new Map(reader.chunk ? Array.from(run, (frame) => [this.#grid.locate(frame).stack, frame]) : []);
      const tiles = product(this.#grid.tiles);
      for (const [stack, frame] of stacks)
        for (let tile = 0; tile < tiles; tile++) this.#stored(reader, stack * tiles + tile, frame);
      const box = [...scan.map((_, axis) => (axis === scan.length - 1 ? count : 1)), ...this.#detectorShape];
      const bytes = reader.slab({ start: [...start, 0, 0], count: box });
      if (!bytes && filters) throw damagedFrame(file, run[0], `it, or one of the ${count - 1} after it, is damaged`);
      if (!bytes) {
        const reason = `frame ${run[0]} cannot be decoded: it is damaged, or its filters (${header.filters.map(({ id }) => id)}) need a plugin`;
        throw new StemkitError("unsupported", reason, {
          file,
          nextStep: "Set HDF5_PLUGIN_PATH, or save it with gzip or bitshuffle",
        });
      }
      if (header.bigEndian) swapBytes(bytes, sizeOf(dtype));
      yield rawBlock(file, dtype, bytes, run, targets.subarray(first, first + count));
    }
  }
}

export interface DatasetStore extends FrameStore {
  countWritten(): number;
}

/** Every axis but the last two counts frames, in C order. */
export function datasetStore(node: Hdf5Node): DatasetStore {
  const data = new StoredDataset(node);
  const { file, dtype, header, shape, placement } = data;
  const detectorShape: Pair = [shape.at(-2) ?? 0, shape.at(-1) ?? 0];
  const frameCount = product(shape.slice(0, -2));
  checkFrameLimits(file, frameCount, detectorShape, dtype);
  const frames = new DatasetFrames(data, detectorShape);
  const countWritten = (): number => frames.countWritten(frameCount);
  if (placement?.kind !== "contiguous")
    return { frameCount, detectorShape, dtype, countWritten, blocks: (request) => frames.blocks(request) };
  const stored = Number.isFinite(placement.offset) ? frameCount : 0;
  return {
    ...rawStore({
      file,
      frameCount: stored,
      detectorShape,
      dtype,
      bigEndian: header.bigEndian,
      offset: placement.offset,
    }),
    countWritten,
  };
}
