// Where the chunks of an array lie: each under a key of its own, or in shards that have an index.
import crc32c from "crc-32/crc32c.js";
import { product, sizeOf } from "../../core/arrays.ts";
import { StemkitError } from "../../core/errors.ts";
import { checkLimit, LIMITS } from "../../core/limits.ts";
import { chunkGrid, coordinatesOf } from "../frame-grid.ts";
import type { ArrayMetadata } from "./metadata.ts";
import { type Item, keyBelow, readItem, type Storage } from "./storage.ts";

export const CHECKSUM_BYTES = 4;
/** A chunk's offset and size. */
const ENTRY_BYTES = 16;
const ABSENT = 2n ** 64n - 1n;

export interface StoredChunk {
  /** In the array's grid of chunks. */
  readonly coordinates: readonly number[];
  readonly item: Item;
  /** In the item. */
  readonly start: number;
  readonly bytes: number;
}

export function endsInItsChecksum(bytes: Buffer): boolean {
  const end = bytes.length - CHECKSUM_BYTES;
  return end >= 0 && crc32c.buf(bytes.subarray(0, end)) === bytes.readInt32LE(end);
}

function badItem({ file, key }: Item, code: "incomplete" | "corrupt", problem: string): StemkitError {
  const nextStep = "Wait until it has been written, or copy it again";
  return new StemkitError(code, `${key} ${problem}`, { file, nextStep });
}

/** Lists what is there, since most keys of a sparse array are not. Other files are passed over. */
function itemsOf(storage: Storage, key: string, metadata: ArrayMetadata): [number[], Item][] {
  const { shape, itemShape, keyStart, separator } = metadata;
  const grid = chunkGrid(shape, itemShape);
  const fits = (part: string, at: number): boolean =>
    at < keyStart.length
      ? part === keyStart[at]
      : /^(0|[1-9]\d*)$/.test(part) && Number(part) < grid[at - keyStart.length];
  const items: [number[], Item][] = [];
  const folders: string[] = [];
  function visit(folder: string, before: readonly string[]): void {
    folders.push(folder);
    for (const name of storage.children(folder)) {
      // Older writers nest keys without saying so.
      const parts = [...before, ...(separator === "." ? name.split(".") : [name])];
      if (!parts.every(fits)) continue;
      const below = keyBelow(folder, name);
      if (parts.length < keyStart.length + grid.length) visit(below, parts);
      else items.push([parts.slice(keyStart.length).map(Number), itemAt(below)]);
    }
  }
  function itemAt(itemKey: string): Item {
    const item = storage.item(itemKey);
    if (item) return item;
    const details = { file: storage.path, nextStep: "Check that the disk that it points to is mounted" };
    throw new StemkitError("incomplete", `${itemKey} is listed, but is not a file that is there`, details);
  }
  visit(key, []);
  if (items.length < product(grid)) storage.watch(folders);
  return items;
}

/** The indexes of some shards, by their keys. */
export type ShardIndexes = ReadonlyMap<string, Buffer>;

function placeOfIndex(
  item: Item,
  { itemShape, chunkShape, shardIndex }: ArrayMetadata,
): [start: number, length: number] {
  const length =
    ENTRY_BYTES * product(chunkGrid(itemShape, chunkShape)) + (shardIndex?.hasChecksum ? CHECKSUM_BYTES : 0);
  if (item.bytes < length) throw badItem(item, "incomplete", "is a shard that is cut short");
  return [shardIndex?.isFirst ? 0 : item.bytes - length, length];
}

function checkChunkLimits({ path }: Storage, { shape, chunkShape, itemShape, dtype }: ArrayMetadata): void {
  checkLimit("the size of a chunk in bytes", product(chunkShape) * sizeOf(dtype), LIMITS.chunkBytes, path);
  for (const whole of [shape, itemShape])
    checkLimit("the number of chunks", product(chunkGrid(whole, chunkShape)), LIMITS.frames, path);
}

/** Those of the shards that an archive has compressed. No budget is known while opening, so no shard is held whole. */
export async function inflatedIndexes(storage: Storage, key: string, metadata: ArrayMetadata): Promise<ShardIndexes> {
  checkChunkLimits(storage, metadata);
  const indexes = new Map<string, Buffer>();
  for (const [, item] of metadata.shardIndex ? itemsOf(storage, key, metadata) : [])
    if (item.inflatePart) indexes.set(item.key, await item.inflatePart(...placeOfIndex(item, metadata)));
  return indexes;
}

function* chunksInShard(
  item: Item,
  corner: readonly number[],
  metadata: ArrayMetadata,
  indexes?: ShardIndexes,
): Generator<StoredChunk> {
  const { shape, chunkShape, itemShape, shardIndex } = metadata;
  const grid = chunkGrid(shape, chunkShape);
  const inShard = chunkGrid(itemShape, chunkShape);
  if (item.inflate && !indexes)
    checkLimit(`the size of ${item.key} in bytes`, item.bytes, LIMITS.headerBytes, item.file);
  const index = indexes?.get(item.key) ?? readItem(item, ...placeOfIndex(item, metadata));
  const damaged = (): StemkitError => badItem(item, "corrupt", "is a shard that is damaged or cut short");
  if (shardIndex?.hasChecksum && !endsInItsChecksum(index)) throw damaged();
  const numberAt = (at: number): bigint =>
    shardIndex?.bigEndian ? index.readBigUInt64BE(at) : index.readBigUInt64LE(at);
  for (let entry = 0; entry < product(inShard); entry++) {
    const start = numberAt(ENTRY_BYTES * entry);
    const bytes = numberAt(ENTRY_BYTES * entry + 8);
    if (start === ABSENT && bytes === ABSENT) continue;
    if (bytes === 0n || start + bytes > item.bytes) throw damaged();
    const coordinates = coordinatesOf(entry, inShard).map((at, axis) => corner[axis] * inShard[axis] + at);
    if (coordinates.every((at, axis) => at < grid[axis]))
      yield { coordinates, item, start: Number(start), bytes: Number(bytes) };
  }
}

/** Those that are there. The others hold the fill value. */
export function* storedChunks(
  storage: Storage,
  key: string,
  metadata: ArrayMetadata,
  indexes?: ShardIndexes,
): Generator<StoredChunk> {
  checkChunkLimits(storage, metadata);
  for (const [coordinates, item] of itemsOf(storage, key, metadata)) {
    if (item.bytes === 0) throw badItem(item, "incomplete", "is empty");
    for (const chunk of metadata.shardIndex
      ? chunksInShard(item, coordinates, metadata, indexes)
      : [{ coordinates, item, start: 0, bytes: item.bytes }]) {
      checkLimit("the size of a stored chunk in bytes", chunk.bytes, 2 * LIMITS.chunkBytes, item.file);
      yield chunk;
    }
  }
}
