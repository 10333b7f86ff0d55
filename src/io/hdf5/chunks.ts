// Reaching the stored chunks of one dataset: by their addresses if we can, else through the library.
import { type Dtype, product, sizeOf } from "../../base/arrays.ts";
import type { Filter } from "../../base/blocks.ts";
import { StemkitError } from "../../base/errors.ts";
import { InputFile } from "../../base/files.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import type { StoredChunk } from "../../codec/block.ts";
import { withoutPadding } from "../axes.ts";
import type { DataReader, DatasetHeader, Hdf5Engine } from "./engine.ts";
import { type ChunkIndex, chunkGrid, findPlacement, type Placement, readChunkIndex } from "./layout.ts";
import { type Hdf5Node, openHdf5 } from "./tree.ts";

const PLAIN_FILTERS: Record<number, Filter["kind"]> = {
  1: "gzip",
  3: "fletcher32",
  32000: "lzf",
  32004: "lz4",
  32015: "zstd",
};
const BITSHUFFLES: Record<number, Filter["kind"]> = { 0: "bitshuffle", 2: "bitshuffle-lz4", 3: "bitshuffle-zstd" };
const [SHUFFLE, BLOSC, BITSHUFFLE] = [2, 32001, 32008];

/** Undefined for a pipeline that only the library can undo. */
function knownFilters({ filters }: DatasetHeader, dtype: Dtype): Filter[] | undefined {
  const known = filters.map(({ id, values }): Partial<Filter> => {
    if (id === SHUFFLE) return { kind: "shuffle", parameter: values[0] ?? 0 };
    if (id === BLOSC) return { kind: "blosc", parameter: values[6] ?? 0 };
    if (id !== BITSHUFFLE) return { kind: PLAIN_FILTERS[id], parameter: 0 };
    // Written without the plugin at hand, the filter's values may lack the three that it adds in front.
    const [blockElements = 0, codec = 0] = values.length > 2 ? values.slice(3) : values;
    return values.length > 2 && values[2] !== sizeOf(dtype)
      ? {}
      : { kind: BITSHUFFLES[codec], parameter: codec ? 0 : blockElements };
  });
  // Our decoders must know each stage's size, which holds while at most one stage compresses.
  const reshaping = known
    .filter(({ kind }) => kind !== "fletcher32")
    .map(({ kind }) => kind === "shuffle" || kind === "bitshuffle");
  return known.every(({ kind }) => kind) && reshaping.slice(0, -1).every(Boolean) ? (known as Filter[]) : undefined;
}

export interface ChunkReader extends Disposable {
  readonly slab: DataReader["slab"];
  /** Takes a place in the chunk grid, in C order. Absent if neither we nor the library can reach chunks. */
  readonly chunk?: (place: number) => StoredChunk | undefined;
}

export function coordinatesOf(place: number, grid: readonly number[]): number[] {
  const coordinates = grid.map(() => 0);
  for (let axis = grid.length - 1, rest = place; axis >= 0; rest = Math.floor(rest / grid[axis--]))
    coordinates[axis] = rest % grid[axis];
  return coordinates;
}

/** What is needed to read a dataset after its file has been closed. */
export class StoredDataset {
  readonly file: string;
  readonly path: string;
  readonly header: DatasetHeader;
  /** These two are without trailing axes of length 1. */
  readonly shape: readonly number[];
  readonly chunkShape: readonly number[];
  readonly dtype: Dtype;
  readonly filters: Filter[] | undefined;
  readonly placement: Placement | undefined;
  readonly #engine: Hdf5Engine;
  #index: ChunkIndex | undefined;

  constructor(node: Hdf5Node) {
    const { filePath: file, path, header } = node;
    if (!header.dtype) {
      const nextStep = "Save it as integers, float32 or float64";
      throw new StemkitError("unsupported", `${path} holds neither plain integers nor 32- or 64-bit floats`, {
        file,
        nextStep,
      });
    }
    if (header.chunkShape) {
      checkLimit(
        "the size of a chunk in bytes",
        product(header.chunkShape) * sizeOf(header.dtype),
        LIMITS.chunkBytes,
        file,
      );
      checkLimit("the number of chunks", product(chunkGrid(header.shape, header.chunkShape)), LIMITS.frames, file);
    }
    this.file = file;
    this.path = path;
    this.header = header;
    this.shape = withoutPadding(header.shape);
    this.chunkShape = (header.chunkShape ?? header.shape).slice(0, this.shape.length);
    this.dtype = header.dtype;
    this.filters = knownFilters(header, header.dtype);
    this.#engine = node.files.engine;
    using input = new InputFile(file);
    this.placement = header.externalStorage ? undefined : findPlacement(input, node.object.address);
  }

  get index(): ChunkIndex | undefined {
    if (this.#index || this.placement?.kind !== "b-tree" || !this.header.chunkShape) return this.#index;
    using input = new InputFile(this.file);
    this.#index = readChunkIndex(input, this.placement, this.header.shape, this.header.chunkShape);
    return this.#index;
  }

  open(): ChunkReader {
    const { index } = this;
    const { shape, chunkShape = shape } = this.header;
    const grid = chunkGrid(shape, chunkShape);
    using resources = new DisposableStack();
    const reader = resources.use(resources.use(openHdf5(this.#engine, this.file)).reader(this.path));
    const input = index && resources.use(new InputFile(this.file));
    const byAddress =
      input &&
      ((place: number) =>
        index.sizes[place] > 0
          ? { bytes: input.read(index.offsets[place], index.sizes[place]), skipped: index.skipped[place] }
          : undefined);
    const byLibrary = (place: number): StoredChunk | undefined =>
      reader.chunk?.(coordinatesOf(place, grid).map((coordinate, axis) => coordinate * chunkShape[axis]));
    const held = resources.move();
    const chunk = byAddress ?? (reader.chunk && this.header.chunkShape ? byLibrary : undefined);
    const slab: DataReader["slab"] = ({ start, count }) =>
      reader.slab({ start: shape.map((_, axis) => start[axis] ?? 0), count: shape.map((_, axis) => count[axis] ?? 1) });
    return { slab, chunk, [Symbol.dispose]: () => held.dispose() };
  }

  neverWritten(frame: number): StemkitError {
    const nextStep = "Wait for the acquisition to finish, or leave that part of the scan out with --region";
    return new StemkitError("incomplete", `frame ${frame} of this file was never written`, {
      file: this.file,
      nextStep,
    });
  }
}
