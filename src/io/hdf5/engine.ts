// What we ask of an HDF5 library, and the choice between libhdf5 and h5wasm.
import { findLibHdf5, type LibHdf5 } from "../../../ffi/hdf5.ts";
import type { Dtype } from "../../base/arrays.ts";
import { messageOf, StemkitError } from "../../base/errors.ts";
import type { StoredChunk } from "../../codec/block.ts";
import { nativeEngine } from "./native-engine.ts";

export type Link =
  | { readonly kind: "hard"; readonly address?: number }
  | { readonly kind: "soft"; readonly target: string }
  | { readonly kind: "external"; readonly file: string; readonly target: string };

export type Values = readonly string[] | readonly number[];

/** A box in a dataset. */
export interface Slab {
  readonly start: readonly number[];
  readonly count: readonly number[];
}

export interface VirtualMapping {
  readonly file: string;
  readonly dataset: string;
  /** Absent where the selections are not plain boxes, or the engine cannot tell. "all" is the whole source. */
  readonly boxes?: { readonly virtual: Slab; readonly source: Slab | "all" };
}

export interface DatasetHeader {
  readonly shape: readonly number[];
  /** Absent for anything but plain integers and floats. */
  readonly dtype?: Dtype;
  readonly bigEndian: boolean;
  readonly chunkShape?: readonly number[];
  readonly filters: readonly { readonly id: number; readonly values: readonly number[] }[];
  readonly virtual?: readonly VirtualMapping[];
  /** The values lie in other files, which only the library can name. */
  readonly externalStorage?: boolean;
}

export interface DataReader extends Disposable {
  /** Decoded by the library, in the file's byte order. Undefined if that fails. */
  slab(slab: Slab): Uint8Array | undefined;
  /** The chunk that starts at an element, as stored. Undefined if it was never written. h5wasm has none. */
  chunk?(start: readonly number[]): StoredChunk | undefined;
}

/** One open file. Paths are absolute, and every link on the way is a hard one. */
export interface Hdf5File extends Disposable {
  link(path: string): Link | undefined;
  /** `address` is that of the object's header, and so identifies it. */
  object(path: string): { kind: "group" | "dataset" | "other"; address: number } | undefined;
  children(path: string): string[];
  attribute(path: string, name: string): Values | undefined;
  /** A dataset of text or numbers that is known to be small. */
  values(path: string): Values | undefined;
  header(path: string): DatasetHeader | undefined;
  reader(path: string): DataReader;
}

export interface Hdf5Engine {
  readonly description: string;
  /** What a user should know about reading with it. */
  readonly warnings: readonly string[];
  /** Read-only, with no lock. */
  open(path: string): Hdf5File | undefined;
}

export const INSTALL_LIBHDF5 =
  "Install libhdf5 (apt install libhdf5-dev, brew install hdf5 or conda install hdf5), or point STEMKIT_HDF5 at it";

let library: { found: LibHdf5 | undefined } | undefined;

export function libHdf5(): LibHdf5 | undefined {
  try {
    library ??= { found: findLibHdf5() };
    return library.found;
  } catch (cause) {
    const nextStep = "Set it to libhdf5 or its folder, or unset it";
    throw new StemkitError("unsupported", `STEMKIT_HDF5 does not lead to a usable library: ${messageOf(cause)}`, {
      nextStep,
      cause,
    });
  }
}

let engine: Hdf5Engine | undefined;

export async function fallbackEngine(warning: string): Promise<Hdf5Engine> {
  return (await import("./wasm-engine.ts")).wasmEngine(warning);
}

export async function hdf5Engine(): Promise<Hdf5Engine> {
  const found = libHdf5();
  engine ??= found
    ? nativeEngine(found)
    : await fallbackEngine(`libhdf5 was not found, so HDF5 was read with h5wasm, which is slower. ${INSTALL_LIBHDF5}.`);
  return engine;
}
