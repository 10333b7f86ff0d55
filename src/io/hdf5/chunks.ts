// Reaching the stored values of one dataset: by their addresses, or else through HDF5's own library.
import { existsSync } from "node:fs";
import type { Dtype } from "../../core/arrays.ts";
import type { Filter } from "../../core/blocks.ts";
import { StemkitError } from "../../core/errors.ts";
import { identify } from "../../core/files.ts";
import { leadsOutside } from "../access.ts";
import { withoutPadding } from "../axes.ts";
import type { ChunkIndex } from "../chunked.ts";
import { cutShort } from "../stores.ts";
import { knownFilters } from "./filters.ts";
import { checkChunkLimits, readChunkIndex } from "./layout.ts";
import type { SlabOpener, SlabReader } from "./library.ts";
import type { DatasetHeader, Placement } from "./structure/dataset.ts";
import { Hdf5File, reading } from "./structure/file.ts";
import { type Hdf5Node, locateLinked, missingFile } from "./tree.ts";

/** Of the frames that it gives. */
export function storedDtype({ header, path, filePath }: Hdf5Node): Dtype {
  if (header.dtype) return header.dtype;
  if (header.isFloat16) return "float32";
  throw new StemkitError("unsupported", `${path} holds neither plain integers nor floats of 16, 32 or 64 bits`, {
    file: filePath,
    nextStep: "Save it as integers, float32 or float64",
  });
}

/** The file that holds a dataset's values, and their place. Only the library joins several files that are not HDF5. */
function locateValues({ header, filePath, files }: Hdf5Node): { file: string; placement?: Placement } {
  const { externalStorage, placement, count, size } = header;
  if (!externalStorage) return { file: filePath, placement };
  if (externalStorage.length !== 1) {
    if (files.access.confineTo) throw leadsOutside(filePath);
    return { file: filePath };
  }
  const [{ file: name, offset }] = externalStorage;
  const file = locateLinked(filePath, name);
  if (!existsSync(file)) throw missingFile(file, filePath);
  if (identify(files.access.touch(file)).bytes < offset + count * size) throw cutShort(file);
  return { file, placement: { kind: "contiguous", offset } };
}

/** What is needed to read a dataset after its file has been closed. */
export class StoredDataset {
  readonly file: string;
  readonly path: string;
  readonly header: DatasetHeader;
  /** These two are without trailing axes of length 1. */
  readonly shape: readonly number[];
  readonly chunkShape: readonly number[];
  /** The bits of float16 are reached as uint16. */
  readonly dtype: Dtype;
  readonly filters: Filter[] | undefined;
  readonly placement: Placement | undefined;
  readonly #library: SlabOpener | undefined;
  #index: ChunkIndex | undefined;

  constructor(node: Hdf5Node) {
    const { path, header } = node;
    this.dtype = header.isFloat16 ? "uint16" : storedDtype(node);
    checkChunkLimits(header, node.filePath);
    const { file, placement } = locateValues(node);
    this.file = file;
    this.placement = placement;
    this.path = path;
    this.header = header;
    this.shape = withoutPadding(header.shape);
    this.chunkShape = (header.chunkShape ?? header.shape).slice(0, this.shape.length);
    this.filters = knownFilters(header);
    const reachable = placement?.kind === "contiguous" || (placement && this.filters);
    this.#library = reachable ? undefined : node.files.library;
  }

  /** Undefined unless the dataset is chunked. */
  get index(): ChunkIndex | undefined {
    if (this.#index || !this.header.chunkShape) return this.#index;
    using file = new Hdf5File(this.file);
    this.#index = reading(this.file, "its index of chunks", () => readChunkIndex(file, this.header));
    return this.#index;
  }

  open(): SlabReader {
    const { shape } = this.header;
    const reader = this.#library?.(this.file, this.path, this.header);
    const slab: SlabReader["slab"] = ({ start, count }) =>
      reader?.slab({
        start: shape.map((_, axis) => start[axis] ?? 0),
        count: shape.map((_, axis) => count[axis] ?? 1),
      });
    return { slab, [Symbol.dispose]: () => reader?.[Symbol.dispose]() };
  }

  neverWritten(frame: number): StemkitError {
    const nextStep = "Wait for the acquisition to finish, or leave that part of the scan out with --region";
    return new StemkitError("incomplete", `frame ${frame} of this file was never written`, {
      file: this.file,
      nextStep,
    });
  }
}
