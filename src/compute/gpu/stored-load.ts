// Chunks that go to a GPU as they are stored. Native threads read them, and find their LZ4 blocks, from the moment
// that they are taken.
import type { Address } from "../../../ffi/runtime.ts";
import { sizeOf } from "../../core/arrays.ts";
import { damagedFrame, type FrameBlock, unreadableFrame } from "../../core/blocks.ts";
import type { Control } from "../../core/control.ts";
import { area } from "../../core/geometry.ts";
import type { FrameStream } from "../backend.ts";
import { type Device, Status } from "../cpu/device.ts";
import type { Batch, BatchLimits, Load, Origin } from "./batch.ts";
import { roundUp } from "./gpu.ts";
import type { Staging, StagingPool } from "./staging.ts";

/** `sk_chunk_form`. */
const Form = { asRead: 0, copied: 1, bitshuffleLz4: 2 } as const;
const TABLE_WORDS = 4;
/** A frame's header, or a node of the index: cheaper to read and send than to step over. */
const LARGEST_GAP_BYTES = 1024;
/** Each holds a file open. */
const MOST_PARTS = 32;

/** The chunks that were taken from one block. */
interface Part {
  readonly job: Address;
  readonly file: string;
  readonly frames: Int32Array;
  readonly table: Uint32Array;
}

export function goesAsStored(
  { encoding, tiling, files }: FrameBlock,
  stream: FrameStream,
  limits: BatchLimits,
): boolean {
  if (files || encoding.fill || stream.flatField) return false;
  const { filters, framesPerChunk, dtype } = encoding;
  const chunkBytes = framesPerChunk * area(stream.detectorShape) * sizeOf(dtype);
  const fits = framesPerChunk === 1 || (framesPerChunk <= limits.frames && chunkBytes <= limits.decodedBytes);
  return fits && !tiling && (filters.length === 0 || (filters.length === 1 && filters[0].kind === "bitshuffle-lz4"));
}

export class StoredLoad implements Load {
  readonly #host: Device;
  readonly #stream: FrameStream;
  readonly #limits: BatchLimits;
  readonly #plain: boolean;
  readonly #bigEndian: boolean;
  readonly #capacity: number;
  readonly #staging: Staging;
  readonly #gather: Address;
  readonly #parts: Part[] = [];
  readonly #starts: number[] = [];
  readonly #targets: number[] = [];
  #inputBytes = 0;
  #decodedBytes = 0;

  /** It will have room for at least the chunk at entry `first` of the block's targets. */
  constructor(pool: StagingPool, stream: FrameStream, limits: BatchLimits, block: FrameBlock, first: number) {
    const { filters, bigEndian, framesPerChunk } = block.encoding;
    const wholeBytes = stream.frameCount * framesPerChunk * area(stream.detectorShape) * sizeOf(stream.dtype);
    this.#host = pool.host;
    this.#stream = stream;
    this.#limits = limits;
    this.#plain = filters.length === 0;
    this.#bigEndian = bigEndian;
    this.#capacity = Math.max(block.sizes[first / framesPerChunk], Math.min(limits.inputBytes, 2 * wholeBytes + 4096));
    this.#staging = pool.take(this.#capacity);
    const { native, handle } = pool.host;
    this.#gather = pool.host.made(native.sk_gather_create(handle, this.#staging.buffer.handle, sizeOf(stream.dtype)));
  }

  take(block: FrameBlock, first: number): number {
    const { filters, bigEndian, framesPerChunk } = block.encoding;
    const alike = (filters.length === 0) === this.#plain && bigEndian === this.#bigEndian;
    if (!alike || this.#parts.length === MOST_PARTS || !goesAsStored(block, this.#stream, this.#limits)) return first;
    const firstChunk = first / framesPerChunk;
    const table = this.#lay(block, firstChunk);
    const count = table.length / TABLE_WORDS;
    if (count === 0) return first;

    const { native } = this.#host;
    const { file, bytes } = block;
    const frames = block.frames.slice(firstChunk, firstChunk + count);
    const job = native.sk_gather_add(
      this.#gather,
      bytes ? "" : file,
      bytes ?? null,
      bytes?.length ?? 0,
      count,
      block.offsets.subarray(firstChunk),
      table,
      framesPerChunk * area(this.#stream.detectorShape) * sizeOf(this.#stream.dtype),
    );
    if (job === 0n && native.sk_last_status() === Status.unreadable)
      throw unreadableFrame(file, frames[0], native.sk_last_error());
    this.#parts.push({ job: this.#host.made(job), file, frames, table });
    return first + count * framesPerChunk;
  }

  /** Gives room to as many chunks as fit, and returns their table for `sk_gather_add`. */
  #lay({ offsets, sizes, skipped, targets, encoding }: FrameBlock, firstChunk: number): Uint32Array {
    const { framesPerChunk } = encoding;
    const elementSize = sizeOf(this.#stream.dtype);
    const frameBytes = area(this.#stream.detectorShape) * elementSize;
    const decodedStride = roundUp(framesPerChunk * frameBytes, 8);
    const roomForChunks = Math.min(
      (this.#limits.frames - this.#targets.length) / framesPerChunk,
      (this.#limits.decodedBytes - this.#decodedBytes) / decodedStride,
    );
    const most = Math.min(offsets.length - firstChunk, Math.max(this.#parts.length ? 0 : 1, Math.floor(roomForChunks)));
    const table = new Uint32Array(TABLE_WORDS * most);
    const plain = this.#plain;
    let used = this.#inputBytes;
    let count = 0;
    for (let chunk = firstChunk; count < most; chunk++, count++) {
      const gap = count > 0 ? offsets[chunk] - offsets[chunk - 1] - sizes[chunk - 1] : -1;
      // Plain values are used where they lie, so they must be aligned.
      const readTogether = gap >= 0 && gap <= LARGEST_GAP_BYTES && (!plain || (used + gap) % elementSize === 0);
      const source = readTogether ? used + gap : roundUp(used, 8);
      if (source + sizes[chunk] > this.#capacity) break;
      const start = plain ? source : this.#decodedBytes + count * decodedStride;
      table[TABLE_WORDS * count] = sizes[chunk];
      table[TABLE_WORDS * count + 1] = source;
      table[TABLE_WORDS * count + 2] = start;
      table[TABLE_WORDS * count + 3] = plain ? Form.asRead : skipped[chunk] & 1 ? Form.copied : Form.bitshuffleLz4;
      used = source + sizes[chunk];
      for (let frame = 0; frame < framesPerChunk; frame++) {
        const target = targets[chunk * framesPerChunk + frame];
        if (target < 0) continue;
        this.#starts.push(start + frame * frameBytes);
        this.#targets.push(target);
      }
    }
    this.#inputBytes = used;
    this.#decodedBytes += count * decodedStride;
    return table.subarray(0, TABLE_WORDS * count);
  }

  async finish(control: Control): Promise<Batch[]> {
    const { native } = this.#host;
    const parts = this.#parts;
    for (const { job, file, frames } of parts) {
      const status = await this.#host.waitFor(job, control);
      const refusal = status === Status.unreadable ? unreadableFrame : status === Status.corrupt && damagedFrame;
      if (refusal) throw refusal(file, frames[native.sk_job_failed_chunk(job)], native.sk_last_error());
      this.#host.check(status);
    }
    const blocks = new Uint32Array(4 * native.sk_gather_block_count(this.#gather));
    if (blocks.length > 0) native.sk_gather_blocks(this.#gather, blocks);
    function originOf(offset: number): Origin {
      const { file, frames, table } = parts.findLast((part) => part.table[2] <= offset) as Part;
      return { file, frame: frames.findLast((_, chunk) => table[TABLE_WORDS * chunk + 2] <= offset) as number };
    }
    return [
      {
        staging: this.#staging,
        endsStaging: true,
        inputOffset: 0,
        inputBytes: roundUp(this.#inputBytes, 4),
        bigEndian: this.#bigEndian,
        blocks,
        decodedBytes: this.#decodedBytes,
        starts: this.#starts,
        targets: this.#targets,
        originOf,
      },
    ];
  }

  [Symbol.dispose](): void {
    for (const { job } of this.#parts.toReversed()) this.#host.native.sk_job_free(job);
    this.#host.native.sk_gather_free(this.#gather);
  }
}
