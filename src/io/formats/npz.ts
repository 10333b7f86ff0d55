// NumPy's .npz: a zip archive of .npy files. A stored array is read in place, and a deflated one as a stream.
import { type Dtype, sizeOf, swapBytes, viewAs } from "../../core/arrays.ts";
import { type FrameBlock, rawBlock } from "../../core/blocks.ts";
import { area } from "../../core/geometry.ts";
import { parseNpyHeader, parseNpyOutline } from "../../core/npy.ts";
import type { Access } from "../access.ts";
import { bestCandidate, type Candidate, holdsNoFrames, mayHoldFrames, noSuchDataset } from "../candidates.ts";
import type { FrameRequest, FrameStore, Source } from "../source.ts";
import { BLOCK_BYTES, chunkingOf, framesPerBlock, inPieces, type RawLayout, rawStore } from "../stores.ts";
import { Inflater, listZip, PausedInflaters, readStart, verifyLargeStored, type ZipMember } from "../zip.ts";
import { NPY_HEADER_BYTES, npySource } from "./npy.ts";

export const choosesDataset = true;

/** Blocks on their way to the back end, and inflated buffers that linger until they are collected. */
const STREAMING_BYTES = 20 * BLOCK_BYTES;
const USUAL_SHELF_BYTES = 2 ** 26;
const MOST_SHELF_BYTES = 2 ** 31;

/** One checksum covers the whole member, so no frame of it can be trusted before all have been read. */
function inPlaceStore(member: ZipMember, layout: RawLayout): FrameStore {
  const store = rawStore({ ...layout, offset: member.offset + layout.offset });
  async function* blocks(request: FrameRequest): AsyncGenerator<FrameBlock> {
    await verifyLargeStored(member);
    yield* store.blocks(request);
  }
  return { ...store, blocks };
}

function deflatedStore(member: ZipMember, layout: RawLayout): FrameStore {
  const { file, frameCount, detectorShape, dtype, bigEndian, offset } = layout;
  const frameBytes = area(detectorShape) * sizeOf(dtype);
  const inflaters = new PausedInflaters(member);
  async function* blocks(request: FrameRequest): AsyncGenerator<FrameBlock> {
    const perBlock = Math.min(framesPerBlock(frameBytes), request.frames.length);
    const buffer = new Uint8Array(perBlock * frameBytes);
    const inflater = inflaters.take(offset + request.frames[0] * frameBytes);
    let latestFrame: Uint8Array = buffer;
    for (const { frames, targets } of inPieces(request, perBlock)) {
      for (let first = 0, end = 1; first < frames.length; first = end++) {
        const from = offset + frames[first] * frameBytes;
        const isRepeat = from < inflater.offset;
        while (!isRepeat && frames[end] === frames[end - 1] + 1) end++;
        const bytes = buffer.subarray(first * frameBytes, end * frameBytes);
        if (isRepeat) bytes.set(latestFrame);
        else await inflater.readInto(bytes, from);
        if (bigEndian && !isRepeat) swapBytes(bytes, sizeOf(dtype));
        latestFrame = bytes.subarray(-frameBytes);
      }
      yield rawBlock(file, dtype, buffer.subarray(0, frames.length * frameBytes), frames, targets);
    }
    await inflaters.giveBack(inflater);
  }
  const facts = { frameCount, detectorShape, dtype };
  return { ...facts, blocks, chunking: () => ({ ...chunkingOf(facts), heldBytes: STREAMING_BYTES + 4 * frameBytes }) };
}

/** In Fortran order each pixel's values lie together, so the whole member is inflated for each shelf of frames. */
function deflatedFortranStore(member: ZipMember, layout: RawLayout): FrameStore {
  const { file, frameCount, detectorShape, dtype, bigEndian, offset } = layout;
  const [rows, cols] = detectorShape;
  const pixels = rows * cols;
  const size = sizeOf(dtype);
  const frameBytes = pixels * size;
  const word = `uint${8 * size}` as Dtype;

  /** Leaves the values of `frames` on the shelf, pixel after pixel in raster order. */
  async function shelve(frames: Int32Array, shelfBytes: Uint8Array): Promise<void> {
    using inflater = new Inflater(member);
    const spanBytes = new Uint8Array((frames[frames.length - 1] - frames[0] + 1) * size);
    const span = viewAs(word, spanBytes);
    const shelf = viewAs(word, shelfBytes);
    for (let stored = 0; stored < pixels; stored++) {
      await inflater.readInto(spanBytes, offset + (stored * frameCount + frames[0]) * size);
      const start = ((stored % rows) * cols + Math.floor(stored / rows)) * frames.length;
      for (let i = 0; i < frames.length; i++) shelf[start + i] = span[frames[i] - frames[0]];
    }
    // The checksum is known only at the end.
    await inflater.readInto(new Uint8Array(), member.bytes);
  }

  function unshelve(shelfBytes: Uint8Array, shelved: number, first: number, frameValues: Uint8Array): void {
    const shelf = viewAs(word, shelfBytes);
    const out = viewAs(word, frameValues);
    const count = out.length / pixels;
    for (let pixel = 0; pixel < pixels; pixel++)
      for (let i = 0; i < count; i++) out[i * pixels + pixel] = shelf[pixel * shelved + first + i];
    if (bigEndian) swapBytes(frameValues, size);
  }

  async function* blocks(request: FrameRequest): AsyncGenerator<FrameBlock> {
    const fitting = Math.floor(Math.min(request.shelfBytes ?? USUAL_SHELF_BYTES, MOST_SHELF_BYTES) / frameBytes);
    const perShelf = Math.min(Math.max(1, fitting), request.frames.length);
    const perBlock = Math.min(framesPerBlock(frameBytes), perShelf);
    const shelf = new Uint8Array(perShelf * frameBytes);
    const buffer = new Uint8Array(perBlock * frameBytes);
    try {
      for (const shelved of inPieces(request, perShelf)) {
        await shelve(shelved.frames, shelf);
        let first = 0;
        for (const { frames, targets } of inPieces(shelved, perBlock)) {
          const bytes = buffer.subarray(0, frames.length * frameBytes);
          unshelve(shelf, shelved.frames.length, first, bytes);
          yield rawBlock(file, dtype, bytes, frames, targets);
          first += frames.length;
        }
      }
    } finally {
      // Frees it now: the next pass takes a shelf of its own.
      shelf.buffer.transfer(0);
    }
  }
  const facts = { frameCount, detectorShape, dtype };
  const heldBytes = STREAMING_BYTES + 4 * frameBytes + frameCount * size;
  return {
    ...facts,
    blocks,
    chunking: () => ({ ...chunkingOf(facts), stackBytes: frameCount * frameBytes, heldBytes }),
  };
}

/** As `numpy.load` names it. */
function keyOf({ name }: Pick<ZipMember, "name">): string {
  return name.replace(/\.npy$/, "");
}

async function candidatesAmong(members: readonly ZipMember[]): Promise<(Candidate & { member: ZipMember })[]> {
  const arrays = [];
  for (const member of members) {
    const { shape, isReal } = parseNpyOutline(await readStart(member, NPY_HEADER_BYTES), member.file);
    if (mayHoldFrames(shape, isReal)) arrays.push({ path: keyOf(member), shape, member });
  }
  return arrays;
}

async function chooseMember(file: string, dataset: string | undefined): Promise<ZipMember> {
  // Zipping on a Mac adds a hidden twin of each file.
  const members = (await listZip(file)).filter(({ name }) => name.endsWith(".npy") && !name.startsWith("__MACOSX/"));
  if (dataset !== undefined) {
    const named = members.findLast((member) => keyOf(member) === keyOf({ name: dataset.replace(/^\//, "") }));
    if (!named) throw noSuchDataset(file, dataset, await candidatesAmong(members));
    return named;
  }
  const best = bestCandidate(file, await candidatesAmong(members));
  if (!best) throw holdsNoFrames(file);
  return best.member;
}

export async function openFormat(file: string, _access: Access, dataset: string | undefined): Promise<Source> {
  const member = await chooseMember(file, dataset);
  function storeOf(layout: RawLayout): FrameStore {
    if (member.compression === "stored") return inPlaceStore(member, layout);
    return layout.order === "columns" ? deflatedFortranStore(member, layout) : deflatedStore(member, layout);
  }
  const header = parseNpyHeader(await readStart(member, NPY_HEADER_BYTES), file);
  return { ...npySource(file, header, member.bytes, storeOf), format: "npz", dataset: keyOf(member) };
}
