// What both of Dectris's streams share: their frames are HDF5 chunks as those are stored.
import { type Dtype, sizeOf } from "../../core/arrays.ts";
import { area, formatShape, type Pair } from "../../core/geometry.ts";
import { LIMITS } from "../../core/limits.ts";
import { demand, type FrameKind, MOST_MESSAGE_BYTES } from "./protocol.ts";

export type Compression = "bitshuffle-lz4" | "lz4" | undefined;

/** A chunk's size when decoded, in eight bytes, and that of its blocks, in four. */
export const CHUNK_HEADER_BYTES = 12;

export function dectrisKind(shape: Pair, dtype: Dtype, compression: Compression, channels: string[]): FrameKind {
  const isPossible = shape.every((side) => Number.isInteger(side) && side > 0 && side <= LIMITS.detectorSide);
  demand(isPossible && area(shape) * sizeOf(dtype) <= MOST_MESSAGE_BYTES, `its frame is ${formatShape(shape)} pixels`);
  const filters = compression ? [{ kind: compression, parameter: 0 }] : [];
  return { detectorShape: shape, dtype, bigEndian: false, filters, headerBytes: 0, channels };
}

/** One chunk that cannot be decoded would spoil a whole recording, so its blocks' lengths must add up. */
export function checkChunk({ detectorShape, dtype, filters }: FrameKind, bytes: Buffer, at: number, end: number): void {
  const size = sizeOf(dtype);
  const frameBytes = detectorShape[0] * detectorShape[1] * size;
  const wrongSize = "its frame does not have the size that it states";
  demand(filters.length === 0 ? end - at === frameBytes : end - at >= CHUNK_HEADER_BYTES, wrongSize);
  if (filters.length === 0) return;
  demand(bytes.readUInt32BE(at) === 0 && bytes.readUInt32BE(at + 4) === frameBytes, wrongSize);
  // Bitshuffle leaves up to seven last elements as they are.
  const unit = filters[0].kind === "lz4" ? 1 : 8 * size;
  const plainBytes = frameBytes % unit;
  const blockBytes = bytes.readUInt32BE(at + 8) || (unit > 1 ? 8192 : 0);
  const damaged = "its compressed frame is damaged";
  demand(blockBytes > 0 && blockBytes % unit === 0, damaged);
  let next = at + CHUNK_HEADER_BYTES;
  for (let left = frameBytes - plainBytes; left > 0; left -= blockBytes) {
    demand(next + 4 <= end, damaged);
    next += 4 + bytes.readUInt32BE(next);
  }
  demand(next + plainBytes === end, damaged);
}
