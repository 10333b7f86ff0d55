// Reads HDF5 through h5wasm, where there is no libhdf5.
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import h5wasm, { type Metadata } from "h5wasm/node";
import { bytesOf, DTYPES, isFloat, isSigned, product, sizeOf } from "../../base/arrays.ts";
import { LIMITS } from "../../base/limits.ts";
import type { DataReader, DatasetHeader, Hdf5Engine, Hdf5File, Link, Slab, Values } from "./engine.ts";

type Module = Awaited<typeof h5wasm.ready>;

const [INTEGER, FLOAT, ENUM] = [0, 1, 8];

/** With the throwing handler on, every failure of the library is an exception. */
function orUndefined<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function toValues(value: unknown): Values | undefined {
  const list: unknown[] = Array.isArray(value) || ArrayBuffer.isView(value) ? Array.from(value as unknown[]) : [value];
  if (list.every((each) => typeof each === "string")) return list;
  return list.every((each) => ["number", "bigint", "boolean"].includes(typeof each)) ? list.map(Number) : undefined;
}

function dtypeOf({ type, size, signed }: Metadata): DatasetHeader["dtype"] {
  if (type === ENUM && size === 1) return "uint8";
  if (type !== INTEGER && type !== FLOAT) return undefined;
  return DTYPES.find(
    (each) =>
      sizeOf(each) === size && isFloat(each) === (type === FLOAT) && (type === FLOAT || isSigned(each) === signed),
  );
}

class WasmFile implements Hdf5File {
  readonly #module: Module;
  readonly #id: bigint;

  constructor(module: Module, id: bigint) {
    this.#module = module;
    this.#id = id;
  }

  link(path: string): Link | undefined {
    const slash = path.lastIndexOf("/");
    if (!this.#names(path.slice(0, slash) || "/").has(path.slice(slash + 1))) return undefined;
    const external = orUndefined(() => this.#module.get_external_link(this.#id, path));
    if (external?.filename) return { kind: "external", file: external.filename, target: external.obj_path };
    const target = orUndefined(() => this.#module.get_symbolic_link(this.#id, path));
    return target ? { kind: "soft", target } : { kind: "hard" };
  }

  object(path: string): ReturnType<Hdf5File["object"]> {
    return orUndefined(() => {
      const type = this.#module.get_type(this.#id, path);
      const kind = type === this.#module.H5G_GROUP ? "group" : type === this.#module.H5G_DATASET ? "dataset" : "other";
      // An object reference is the address of the object's header.
      return {
        kind,
        address: Number(Buffer.from(this.#module.create_object_reference(this.#id, path)).readBigUInt64LE(0)),
      };
    });
  }

  readonly #listed = new Map<string, Set<string>>();

  #names(path: string): Set<string> {
    const names = this.#listed.get(path) ?? new Set(orUndefined(() => this.#module.get_names(this.#id, path, false)));
    this.#listed.set(path, names);
    return names;
  }

  children(path: string): string[] {
    return [...this.#names(path)].sort();
  }

  attribute(path: string, name: string): Values | undefined {
    if (!orUndefined(() => this.#module.get_attribute_names(this.#id, path))?.includes(name)) return undefined;
    return orUndefined(() => toValues(new h5wasm.Group(this.#id, path).get_attribute(name, false)));
  }

  values(path: string): Values | undefined {
    return orUndefined(() => {
      const dataset = new h5wasm.Dataset(this.#id, path);
      const { total_size: count, size } = dataset.metadata;
      return count * Math.max(size, 8) > LIMITS.headerBytes ? undefined : toValues(dataset.value);
    });
  }

  header(path: string): DatasetHeader | undefined {
    return orUndefined(() => {
      const metadata = this.#module.get_dataset_metadata(this.#id, path);
      return {
        shape: metadata.shape ?? [],
        dtype: dtypeOf(metadata),
        bigEndian: !metadata.littleEndian && metadata.size > 1,
        chunkShape: metadata.chunks ?? undefined,
        filters: this.#module
          .get_dataset_filters(this.#id, path)
          .map(({ id, cd_values }) => ({ id, values: cd_values })),
        virtual: metadata.virtual_sources?.map(({ file_name, dset_name }) => ({ file: file_name, dataset: dset_name })),
      };
    });
  }

  reader(path: string): DataReader {
    const module = this.#module;
    const { size } = module.get_dataset_metadata(this.#id, path);
    const slab = ({ start, count }: Slab): Uint8Array | undefined => {
      const length = product(count) * size;
      const address = module._malloc(length);
      try {
        return orUndefined(() => {
          module.get_dataset_data(
            this.#id,
            path,
            count.map(BigInt),
            start.map(BigInt),
            count.map(() => 1n),
            BigInt(address),
          );
          return bytesOf(module.HEAPU8).slice(address, address + length);
        });
      } finally {
        module._free(address);
      }
    };
    return { slab, [Symbol.dispose]: () => undefined };
  }

  [Symbol.dispose](): void {
    orUndefined(() => this.#module.close_file(this.#id));
  }
}

let loading: Promise<Module> | undefined;

async function load(): Promise<Module> {
  const module = await h5wasm.ready;
  // Without this, data that cannot be decoded comes back as zeros.
  module.activate_throwing_error_handler();
  module.insert_plugin_search_path(
    join(dirname(createRequire(import.meta.url).resolve("h5wasm-plugins")), "plugins"),
    0,
  );
  return module;
}

export async function wasmEngine(warning: string): Promise<Hdf5Engine> {
  loading ??= load();
  const module = await loading;
  return {
    description: "h5wasm",
    warnings: [warning],
    open: (path) => orUndefined(() => new WasmFile(module, new h5wasm.File(resolve(path), "r").file_id)),
  };
}
