// Finds where a dataset's bytes lie, from the file's own structures (HDF5 File Format Specification 3.0).
// libhdf5 1.10 can list chunk addresses only in quadratic time, and h5wasm not at all; with the
// addresses, threads read the chunks themselves. Anything unfamiliar is left to the library.
import { product } from "../../base/arrays.ts";
import { StemkitError } from "../../base/errors.ts";
import type { InputFile } from "../../base/files.ts";
import { LIMITS } from "../../base/limits.ts";

const SIGNATURE = Buffer.from("\x89HDF\r\n\x1a\n", "latin1");
const [EXTERNAL_FILES, DATA_LAYOUT, CONTINUATION] = [7, 8, 16];
const [CONTIGUOUS, CHUNKED] = [1, 2];

export interface Superblock {
  /** Where it lies. Addresses count from here, after any user block. */
  readonly base: number;
  readonly addressBytes: number;
  readonly lengthBytes: number;
  /** How long the file must be. */
  readonly fileBytes: number;
  readonly rootAddress: number;
  readonly version: number;
}

/** Infinity stands for HDF5's undefined address. */
export function addressAt(bytes: Buffer, at: number): number {
  const high = bytes.readUInt32LE(at + 4);
  return high === 0xffffffff ? Number.POSITIVE_INFINITY : high * 2 ** 32 + bytes.readUInt32LE(at);
}

export function findSuperblock(file: InputFile): Superblock | undefined {
  for (let base = 0; base < file.size; base = Math.max(512, 2 * base)) {
    const bytes = file.read(base, 80);
    if (!bytes.subarray(0, 8).equals(SIGNATURE)) continue;
    if (bytes.length < 80)
      return { base, addressBytes: 8, lengthBytes: 8, fileBytes: base + 80, rootAddress: 0, version: 0 };
    const version = bytes[8];
    const [addressBytes, lengthBytes] = bytes.subarray(version < 2 ? 13 : 9);
    const fileBytes = addressBytes === 8 ? addressAt(bytes, ([24, 28][version] ?? 12) + 16) : 0;
    return {
      base,
      addressBytes,
      lengthBytes,
      fileBytes,
      rootAddress: addressAt(bytes, [64, 68][version] ?? 36),
      version,
    };
  }
  return undefined;
}

/** The messages of an object header, version 1 or 2, through its continuations. Damage is a RangeError. */
export function* messagesOf(
  file: InputFile,
  base: number,
  address: number,
): Generator<{ type: number; shared: boolean; body: Buffer }> {
  const start = file.read(base + address, 40);
  const modern = start.toString("latin1", 0, 4) === "OHDR";
  const flags = start[5];
  const sizeAt = modern ? 6 + (flags & 32 ? 16 : 0) + (flags & 16 ? 4 : 0) : 8;
  const sizeBytes = modern ? 1 << (flags & 3) : 4;
  const prefix = modern ? (flags & 4 ? 6 : 4) : 8;
  const pieces = [
    { at: base + address + (modern ? sizeAt + sizeBytes : 16), size: start.readUIntLE(sizeAt, Math.min(sizeBytes, 6)) },
  ];
  for (const piece of pieces) {
    if (piece.at + piece.size > file.size || piece.size > 16 * LIMITS.headerBytes) throw new RangeError();
    const bytes = file.read(piece.at, piece.size);
    for (let at = 0; at + prefix <= bytes.length; ) {
      const type = modern ? bytes[at] : bytes.readUInt16LE(at);
      const body = bytes.subarray(at + prefix, at + prefix + bytes.readUInt16LE(at + (modern ? 1 : 2)));
      const shared = (bytes[at + (modern ? 3 : 4)] & 2) !== 0;
      at += prefix + bytes.readUInt16LE(at + (modern ? 1 : 2));
      if (at > bytes.length || pieces.length > 4096) throw new RangeError();
      // A version 2 continuation starts with a signature and ends with a checksum.
      const framing = modern ? 4 : 0;
      if (type !== CONTINUATION) yield { type, shared, body };
      else pieces.push({ at: base + addressAt(body, 0) + framing, size: addressAt(body, 8) - 2 * framing });
    }
  }
}

/** `offset` is a place in the file, or Infinity where nothing has been written. */
export interface Placement {
  readonly kind: "contiguous" | "b-tree";
  readonly offset: number;
  readonly base: number;
}

export function findPlacement(file: InputFile, headerAddress: number): Placement | undefined {
  const superblock = findSuperblock(file);
  if (superblock?.addressBytes !== 8 || superblock.lengthBytes !== 8) return undefined;
  const { base } = superblock;
  try {
    const messages = [...messagesOf(file, base, headerAddress)];
    const layout = messages.find(({ type }) => type === DATA_LAYOUT)?.body;
    if (!layout || messages.some(({ type }) => type === EXTERNAL_FILES)) return undefined;
    if (layout[0] >= 3 && layout[1] === CONTIGUOUS)
      return { kind: "contiguous", offset: base + addressAt(layout, 2), base };
    if (layout[0] === 3 && layout[1] === CHUNKED) return { kind: "b-tree", offset: base + addressAt(layout, 3), base };
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  return undefined;
}

/** One entry for each chunk of the grid, in C order. A size of 0 marks one that was never written. */
export interface ChunkIndex {
  readonly offsets: Float64Array;
  readonly sizes: Uint32Array;
  readonly skipped: Uint32Array;
}

export function chunkGrid(shape: readonly number[], chunkShape: readonly number[]): number[] {
  return shape.map((length, axis) => Math.ceil(length / chunkShape[axis]));
}

/** Walks a version 1 B-tree of chunks. */
export function readChunkIndex(
  file: InputFile,
  tree: Placement,
  shape: readonly number[],
  chunkShape: readonly number[],
): ChunkIndex {
  const grid = chunkGrid(shape, chunkShape);
  const count = product(grid);
  const index = { offsets: new Float64Array(count), sizes: new Uint32Array(count), skipped: new Uint32Array(count) };
  const entryWords = 2 * (shape.length + 3);
  const entryBytes = 4 * entryWords;
  const damaged = (): StemkitError =>
    new StemkitError("corrupt", "its index of chunks is damaged", { file: file.path, nextStep: "Copy the file again" });

  function addChunks(words: Uint32Array, entries: number): void {
    for (let at = 6, end = 6 + entries * entryWords; at < end; at += entryWords) {
      let place = 0;
      // A dataset that has shrunk may keep chunks outside its shape.
      for (let axis = 0; axis < grid.length && place >= 0; axis++) {
        const coordinate = words[at + 2 + 2 * axis] / chunkShape[axis];
        if (coordinate !== Math.floor(coordinate)) throw damaged();
        place = coordinate < grid[axis] && words[at + 3 + 2 * axis] === 0 ? place * grid[axis] + coordinate : -1;
      }
      if (place < 0) continue;
      const offset = tree.base + words[at + entryWords - 2] + words[at + entryWords - 1] * 2 ** 32;
      if (index.sizes[place] > 0 || offset + words[at] > file.size) throw damaged();
      index.offsets[place] = offset;
      index.sizes[place] = words[at];
      index.skipped[place] = words[at + 1];
    }
  }

  // Nodes hold 64 entries unless the file was tuned, so one read is nearly always enough.
  let node = Buffer.from(new ArrayBuffer(24 + 64 * entryBytes));
  const pending = Number.isFinite(tree.offset) ? [tree.offset] : [];
  const visited = new Set<number>();
  for (let offset = pending.pop(); offset !== undefined; offset = pending.pop()) {
    let got = file.readInto(node, offset).length;
    const entries = node.readUInt16LE(6);
    if (24 + entries * entryBytes > node.length) {
      node = Buffer.from(new ArrayBuffer(24 + entries * entryBytes));
      got = file.readInto(node, offset).length;
    }
    if (got < 24 + entries * entryBytes || node.toString("latin1", 0, 5) !== "TREE\x01" || visited.has(offset))
      throw damaged();
    visited.add(offset);
    if (node[5] === 0) addChunks(new Uint32Array(node.buffer), entries);
    else
      for (let entry = entries; entry > 0; entry--) pending.push(tree.base + addressAt(node, 16 + entry * entryBytes));
  }
  return index;
}
