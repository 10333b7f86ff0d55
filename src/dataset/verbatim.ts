// Frames that are stored just as they are wanted go from their file to the caller, with no pass and its copies between.
import type { FrameStream } from "../compute/backend.ts";
import { bytesOf, isFloat, placesOf, sizeOf, type TypedArray } from "../core/arrays.ts";
import type { FrameBlock } from "../core/blocks.ts";
import { InputFile } from "../core/files.ts";
import { area, sameShape, shapeOfRegion } from "../core/geometry.ts";

/** Counts of 64 bits must be held to a limit. */
function needsNoPreparing({
  dtype,
  flatField,
  detectorShape,
  window,
  bin,
  policy,
  bad,
  positions,
  frameCount,
}: FrameStream): boolean {
  const whole = bin === 1 && frameCount === positions && sameShape(shapeOfRegion(window), detectorShape);
  return whole && !flatField && !dtype.endsWith("int64") && (policy !== "median" || !bad.includes(1));
}

function clearBad({ bad, dtype }: FrameStream, out: Uint8Array): void {
  const size = sizeOf(dtype);
  for (const pixel of placesOf(bad, 1)) {
    for (let at = pixel * size; at < out.length; at += bad.length * size)
      for (let byte = 0; byte < size; byte++) out[at + byte] = 0;
  }
}

function copyBlock(block: FrameBlock, frameBytes: number, out: Uint8Array): boolean {
  const { encoding, offsets, sizes, targets } = block;
  const { filters, bigEndian, framesPerChunk } = encoding;
  if (filters.length > 0 || bigEndian || framesPerChunk > 1 || block.tiling || block.bytes || block.files) return false;
  if (sizes.some((size) => size !== frameBytes)) return false;
  using file = new InputFile(block.file);
  const follows = (chunk: number): boolean =>
    targets[chunk] === targets[chunk - 1] + 1 && offsets[chunk] === offsets[chunk - 1] + frameBytes;
  for (let first = 0, end = 1; first < targets.length; first = end++) {
    if (targets[first] < 0) continue;
    while (follows(end)) end++;
    const part = out.subarray(targets[first] * frameBytes, (targets[end - 1] + 1) * frameBytes);
    if (file.readInto(part, offsets[first]).length < part.length) return false;
  }
  return true;
}

/** Summing is twice as quick as testing each value. A sum that overflows only costs a pass. */
function allFinite(values: ArrayLike<number>): boolean {
  let total = 0;
  let at = 0;
  for (; at + 4 <= values.length; at += 4) total += values[at] + values[at + 1] + (values[at + 2] + values[at + 3]);
  for (; at < values.length; at++) total += values[at];
  return Number.isFinite(total);
}

/** False if the frames need a pass after all, which then also names whatever is wrong with them. */
export async function readVerbatim(stream: FrameStream, out: TypedArray): Promise<boolean> {
  if (!needsNoPreparing(stream)) return false;
  const frameBytes = area(stream.detectorShape) * sizeOf(stream.dtype);
  stream.checkFiles?.();
  for await (const block of stream.blocks()) if (!copyBlock(block, frameBytes, bytesOf(out))) return false;
  stream.checkFiles?.();
  if (stream.policy === "zero") clearBad(stream, bytesOf(out));
  return !isFloat(stream.dtype) || allFinite(out as ArrayLike<number>);
}
