// Reads HDF5 through libhdf5.
import type { LibHdf5 } from "../../../ffi/hdf5.ts";
import { readText } from "../../../ffi/runtime.ts";
import { DTYPES, type Dtype, isFloat, isSigned, product, sizeOf } from "../../base/arrays.ts";
import { LIMITS } from "../../base/limits.ts";
import type { StoredChunk } from "../../codec/block.ts";
import type { DataReader, DatasetHeader, Hdf5Engine, Hdf5File, Link, Slab, Values, VirtualMapping } from "./engine.ts";
import { DEFAULT, Ids, lengths, standardType, withoutLocks } from "./native-ids.ts";

const [INTEGER, FLOAT, STRING, ENUM] = [0, 1, 3, 8];
const [CHUNKED, VIRTUAL] = [2, 3];
const [SOFT_LINK, EXTERNAL_LINK] = [1, 64];
const [GROUP_ID, DATASET_ID] = [2, 5];
const SELECT_ALL = 3;
const SWMR_READ = 0x40;
const MOST_AXES = 32;

/** Calls a function that gives a name's length, then the name. */
function nameFrom(get: (out: Uint8Array | null, capacity: number) => bigint): string {
  const out = Buffer.alloc(Math.max(0, Number(get(null, 0))) + 1);
  get(out, out.length);
  return out.toString("utf8", 0, out.length - 1);
}

function shapeOf({ call }: LibHdf5, space: bigint): number[] {
  const shape = new BigUint64Array(MOST_AXES);
  return Array.from(shape.subarray(0, Math.max(0, call.H5Sget_simple_extent_dims(space, shape, null))), Number);
}

function readValues(
  hdf5: LibHdf5,
  type: bigint,
  space: bigint,
  read: (as: bigint, out: ArrayBufferView) => number,
): Values | undefined {
  const { call } = hdf5;
  const count = Number(call.H5Sget_simple_extent_npoints(space));
  const size = Number(call.H5Tget_size(type));
  const kind = call.H5Tget_class(type);
  if (count < 1 || count * Math.max(size, 8) > LIMITS.headerBytes) return undefined;
  if (kind === INTEGER || kind === FLOAT || kind === ENUM) {
    const numbers = new Float64Array(count);
    return read(standardType(hdf5, "float64"), numbers) < 0 ? undefined : Array.from(numbers);
  }
  if (kind !== STRING) return undefined;
  if (call.H5Tis_variable_str(type) > 0) {
    const addresses = new BigUint64Array(count);
    if (read(type, addresses) < 0) return undefined;
    const texts = Array.from(addresses, readText);
    for (const address of addresses) call.H5free_memory(address);
    return texts;
  }
  const bytes = Buffer.alloc(count * size);
  if (read(type, bytes) < 0) return undefined;
  return Array.from({ length: count }, (_, i) => bytes.toString("utf8", i * size, (i + 1) * size).split("\0")[0]);
}

function numberType(hdf5: LibHdf5, type: bigint): { dtype?: Dtype; bigEndian: boolean } {
  const { call } = hdf5;
  const [kind, size] = [call.H5Tget_class(type), Number(call.H5Tget_size(type))];
  if (kind === ENUM && size === 1) return { dtype: "uint8", bigEndian: false };
  if (kind !== INTEGER && kind !== FLOAT) return { bigEndian: false };
  const signed = kind === FLOAT || call.H5Tget_sign(type) === 1;
  const dtype = DTYPES.find(
    (each) => sizeOf(each) === size && isFloat(each) === (kind === FLOAT) && isSigned(each) === signed,
  );
  const bigEndian = call.H5Tget_order(type) === 1;
  // An unusual precision or padding would make the stored bytes mean something else.
  return {
    dtype: dtype && call.H5Tequal(type, standardType(hdf5, dtype, bigEndian)) > 0 ? dtype : undefined,
    bigEndian,
  };
}

function filtersOf({ call }: LibHdf5, creation: bigint): DatasetHeader["filters"] {
  return Array.from({ length: Math.max(0, call.H5Pget_nfilters(creation)) }, (_, index) => {
    const [values, count] = [new Uint32Array(16), lengths([16])];
    const id = call.H5Pget_filter2(creation, index, null, count, values, 0, null, null);
    return { id, values: Array.from(values.subarray(0, Number(count[0]))) };
  });
}

function boxOf(hdf5: LibHdf5, space: bigint): Slab | undefined {
  const [first, last] = [new BigUint64Array(MOST_AXES), new BigUint64Array(MOST_AXES)];
  if (hdf5.call.H5Sget_select_bounds(space, first, last) < 0) return undefined;
  const start = shapeOf(hdf5, space).map((_, axis) => Number(first[axis]));
  const count = start.map((at, axis) => Number(last[axis]) - at + 1);
  return product(count) === Number(hdf5.call.H5Sget_select_npoints(space)) ? { start, count } : undefined;
}

function mappingsOf(hdf5: LibHdf5, creation: bigint): VirtualMapping[] {
  const { call } = hdf5;
  const count = lengths([0]);
  call.H5Pget_virtual_count(creation, count);
  return Array.from({ length: Number(count[0]) }, (_, index) => {
    using ids = new Ids(hdf5);
    const virtual = boxOf(hdf5, ids.hold(call.H5Pget_virtual_vspace(creation, index)));
    const sourceSpace = ids.hold(call.H5Pget_virtual_srcspace(creation, index));
    const source = call.H5Sget_select_type(sourceSpace) === SELECT_ALL ? "all" : boxOf(hdf5, sourceSpace);
    return {
      file: nameFrom((out, capacity) => call.H5Pget_virtual_filename(creation, index, out, capacity)),
      dataset: nameFrom((out, capacity) => call.H5Pget_virtual_dsetname(creation, index, out, capacity)),
      boxes: virtual && source && { virtual, source },
    };
  });
}

function dataReader(hdf5: LibHdf5, file: bigint, path: string): DataReader {
  const { call } = hdf5;
  const held = new Ids(hdf5);
  const dataset = held.hold(call.H5Dopen2(file, path, DEFAULT));
  const type = held.hold(call.H5Dget_type(dataset));
  const sized = hdf5.has("H5Dread_chunk2");

  function slab({ start, count }: Slab): Uint8Array | undefined {
    using ids = new Ids(hdf5);
    const selection = ids.hold(call.H5Dget_space(dataset));
    call.H5Sselect_hyperslab(selection, 0, lengths(start), null, lengths(count), null);
    const memory = ids.hold(call.H5Screate_simple(count.length, lengths(count), null));
    const out = new Uint8Array(product(count) * Number(call.H5Tget_size(type)));
    return call.H5Dread(dataset, type, memory, selection, DEFAULT, out) < 0 ? undefined : out;
  }

  function chunk(start: readonly number[]): StoredChunk | undefined {
    const [at, size, skipped] = [lengths(start), lengths([0]), new Uint32Array(1)];
    if (call.H5Dget_chunk_storage_size(dataset, at, size) < 0 || size[0] === 0n) return undefined;
    // An empty chunk fails to decode, and so is reported as damaged.
    const unreadable = { bytes: new Uint8Array(), skipped: 0 };
    if (size[0] > 2 * LIMITS.chunkBytes) return unreadable;
    const bytes = new Uint8Array(Number(size[0]));
    const status = sized
      ? call.H5Dread_chunk2(dataset, DEFAULT, at, skipped, bytes, size)
      : call.H5Dread_chunk(dataset, DEFAULT, at, skipped, bytes);
    return status < 0 ? unreadable : { bytes, skipped: skipped[0] };
  }

  return { slab, chunk, [Symbol.dispose]: () => held[Symbol.dispose]() };
}

class NativeFile implements Hdf5File {
  readonly #hdf5: LibHdf5;
  readonly #id: bigint;

  constructor(hdf5: LibHdf5, id: bigint) {
    this.#hdf5 = hdf5;
    this.#id = id;
  }

  link(path: string): Link | undefined {
    const { call, has } = this.#hdf5;
    // Every version's H5L_info_t has the type first and the address or the value's size at byte 24.
    const info = Buffer.alloc(64);
    if ((has("H5Lget_info2") ? call.H5Lget_info2 : call.H5Lget_info)(this.#id, path, info, DEFAULT) < 0)
      return undefined;
    const type = info.readInt32LE(0);
    if (type !== SOFT_LINK && type !== EXTERNAL_LINK)
      return { kind: "hard", address: Number(info.readBigUInt64LE(24)) };
    const value = Buffer.alloc(Math.min(info.readUInt32LE(24), LIMITS.headerBytes));
    call.H5Lget_val(this.#id, path, value, value.length, DEFAULT);
    if (type === SOFT_LINK) return { kind: "soft", target: value.toString().split("\0")[0] };
    const [file, target = ""] = value.toString("utf8", 1).split("\0");
    return { kind: "external", file, target };
  }

  object(path: string): ReturnType<Hdf5File["object"]> {
    const { call, has } = this.#hdf5;
    using ids = new Ids(this.#hdf5);
    const id = ids.hold(call.H5Oopen(this.#id, path, DEFAULT));
    // Every version's H5O_info_t has the address, or a token that holds it, at byte 8.
    const info = Buffer.alloc(256);
    const basicFields = 1;
    if (id < 0n || (has("H5Oget_info3") ? call.H5Oget_info3 : call.H5Oget_info2)(id, info, basicFields) < 0)
      return undefined;
    const type = call.H5Iget_type(id);
    return {
      kind: type === GROUP_ID ? "group" : type === DATASET_ID ? "dataset" : "other",
      address: Number(info.readBigUInt64LE(8)),
    };
  }

  children(path: string): string[] {
    const { call } = this.#hdf5;
    using ids = new Ids(this.#hdf5);
    const group = ids.hold(call.H5Oopen(this.#id, path, DEFAULT));
    const info = Buffer.alloc(64);
    const count = call.H5Gget_info(group, info) < 0 ? 0 : Math.min(info.readUInt32LE(8), LIMITS.shards + 1);
    const [byName, storedOrder] = [0, 2];
    const names: string[] = [];
    for (let index = 0; index < count; index++) {
      const name = nameFrom((out, capacity) =>
        call.H5Lget_name_by_idx(group, ".", byName, storedOrder, index, out, capacity, DEFAULT),
      );
      if (name === "") break;
      names.push(name);
    }
    return names.sort();
  }

  attribute(path: string, name: string): Values | undefined {
    const { call } = this.#hdf5;
    using ids = new Ids(this.#hdf5);
    const id = ids.hold(call.H5Aopen_by_name(this.#id, path, name, DEFAULT, DEFAULT));
    if (id < 0n) return undefined;
    return readValues(this.#hdf5, ids.hold(call.H5Aget_type(id)), ids.hold(call.H5Aget_space(id)), (as, out) =>
      call.H5Aread(id, as, out),
    );
  }

  values(path: string): Values | undefined {
    const { call } = this.#hdf5;
    using ids = new Ids(this.#hdf5);
    const id = ids.hold(call.H5Dopen2(this.#id, path, DEFAULT));
    if (id < 0n) return undefined;
    const read = (as: bigint, out: ArrayBufferView): number => call.H5Dread(id, as, DEFAULT, DEFAULT, DEFAULT, out);
    return readValues(this.#hdf5, ids.hold(call.H5Dget_type(id)), ids.hold(call.H5Dget_space(id)), read);
  }

  header(path: string): DatasetHeader | undefined {
    const hdf5 = this.#hdf5;
    const { call } = hdf5;
    using ids = new Ids(hdf5);
    const id = ids.hold(call.H5Dopen2(this.#id, path, DEFAULT));
    const creation = ids.hold(call.H5Dget_create_plist(id));
    if (creation < 0n) return undefined;
    const layout = call.H5Pget_layout(creation);
    const chunk = new BigUint64Array(MOST_AXES);
    return {
      shape: shapeOf(hdf5, ids.hold(call.H5Dget_space(id))),
      ...numberType(hdf5, ids.hold(call.H5Dget_type(id))),
      chunkShape:
        layout === CHUNKED
          ? Array.from(chunk.subarray(0, call.H5Pget_chunk(creation, MOST_AXES, chunk)), Number)
          : undefined,
      filters: filtersOf(hdf5, creation),
      externalStorage: call.H5Pget_external_count(creation) > 0,
      virtual: layout === VIRTUAL ? mappingsOf(hdf5, creation) : undefined,
    };
  }

  reader(path: string): DataReader {
    return dataReader(this.#hdf5, this.#id, path);
  }

  [Symbol.dispose](): void {
    this.#hdf5.call.H5Fclose(this.#id);
  }
}

export function nativeEngine(hdf5: LibHdf5): Hdf5Engine {
  function open(path: string): Hdf5File | undefined {
    using ids = new Ids(hdf5);
    const access = withoutLocks(hdf5, ids);
    // In SWMR mode a wrong checksum is otherwise read again a hundred times, with ever longer waits.
    hdf5.call.H5Pset_metadata_read_attempts(access, 3);
    // A file that is being written in SWMR mode opens only in that mode.
    for (const mode of [0, SWMR_READ]) {
      const id = hdf5.call.H5Fopen(path, mode, access);
      if (id >= 0n) return new NativeFile(hdf5, id);
    }
    return undefined;
  }
  return { description: `libhdf5 ${hdf5.version} (${hdf5.path})`, warnings: [], open };
}
