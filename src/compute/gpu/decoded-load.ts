// Frames that a GPU cannot decode: the CPU's own pass decodes them, and puts tiles together, into staging memory.
import { sizeOf } from "../../core/arrays.ts";
import type { FrameBlock } from "../../core/blocks.ts";
import type { Control } from "../../core/control.ts";
import { area } from "../../core/geometry.ts";
import { type FrameStream, preparedStream } from "../backend.ts";
import { reduceNatively } from "../cpu/reduce.ts";
import type { Batch, BatchLimits, Load, Origin } from "./batch.ts";
import { roundUp } from "./gpu.ts";
import type { StagingPool } from "./staging.ts";
import { goesAsStored } from "./stored-load.ts";

/** A stack is the chunks that share frames: one chunk, unless they tile the detector. `targets` is for those stacks. */
function stacksOf(block: FrameBlock, firstStack: number, targets: Int32Array): FrameBlock {
  const endStack = firstStack + targets.length / block.encoding.framesPerChunk;
  const tiles = block.tiling ? area(block.tiling.count) : 1;
  return {
    ...block,
    // All are copies, since the block is valid only until the next.
    bytes: block.bytes && new Uint8Array(block.bytes),
    files: block.files?.slice(firstStack * tiles, endStack * tiles),
    offsets: block.offsets.slice(firstStack * tiles, endStack * tiles),
    sizes: block.sizes.slice(firstStack * tiles, endStack * tiles),
    skipped: block.skipped.slice(firstStack * tiles, endStack * tiles),
    frames: block.frames.slice(firstStack, endStack),
    targets,
  };
}

export class DecodedLoad implements Load {
  readonly #pool: StagingPool;
  readonly #stream: FrameStream;
  readonly #limits: BatchLimits;
  readonly #frameBytes: number;
  /** Their targets number the frames of this load. */
  readonly #blocks: FrameBlock[] = [];
  readonly #targets: number[] = [];

  constructor(pool: StagingPool, stream: FrameStream, limits: BatchLimits) {
    this.#pool = pool;
    this.#stream = stream;
    this.#limits = limits;
    this.#frameBytes = area(stream.detectorShape) * sizeOf(stream.dtype);
  }

  #framesIn(bytes: number): number {
    return Math.max(1, Math.floor(bytes / this.#frameBytes));
  }

  /** Whole stacks, so that each is decoded once; but part of one that is larger than any load. */
  take(block: FrameBlock, first: number): number {
    if (goesAsStored(block, this.#stream, this.#limits)) return first;
    const { framesPerChunk } = block.encoding;
    const { inputBytes, loadBytes, frames } = this.#limits;
    const { targets } = block;
    const stackBytes = framesPerChunk * this.#frameBytes;
    // Each thread needs a chunk of its own.
    const busyBytes = block.tiling ? stackBytes : stackBytes * (this.#stream.reading?.threads ?? 1);
    const usual = Math.min(frames, this.#framesIn(inputBytes));
    let room = Math.max(usual, this.#framesIn(Math.min(loadBytes, busyBytes))) - this.#targets.length;
    let end = first;
    while (end < targets.length && (room > 0 || targets[end] < 0)) if (targets[end++] >= 0) room--;
    const stackStart = end - (end % framesPerChunk);
    if (stackStart > first || this.#targets.length > 0) end = Math.max(first, stackStart);
    if (end === first) return first;

    const base = first - (first % framesPerChunk);
    const numbers = new Int32Array(roundUp(end, framesPerChunk) - base).fill(-1);
    for (let i = first; i < end; i++) if (targets[i] >= 0) numbers[i - base] = this.#targets.push(targets[i]) - 1;
    this.#blocks.push(stacksOf(block, base / framesPerChunk, numbers));
    return end;
  }

  #originOf(number: number): Origin {
    const block = this.#blocks.find(({ targets }) => targets.includes(number)) as FrameBlock;
    const stack = Math.floor(block.targets.indexOf(number) / block.encoding.framesPerChunk);
    return { file: block.file, frame: block.frames[stack] };
  }

  async finish({ signal }: Control): Promise<Batch[]> {
    const { dtype, detectorShape, bad, policy, reading, flatField } = this.#stream;
    const frameBytes = this.#frameBytes;
    const count = this.#targets.length;
    if (count === 0) return [];
    const staging = this.#pool.take(count * frameBytes);
    const whole = { ...preparedStream(dtype, detectorShape), flatField, positions: count, frameCount: count, reading };
    // The GPU does the rest of the preparing. But the mark of a bad 64-bit count would be refused here as too large.
    const unmarked = dtype.endsWith("int64") && policy !== "keep" ? ({ bad, policy: "zero" } as const) : {};
    const stream = { ...whole, ...unmarked, blocks: () => this.#blocks };
    await reduceNatively(this.#pool.host, stream, { frames: dtype }, { signal }, staging.buffer);

    const perBatch = Math.min(this.#limits.frames, this.#framesIn(this.#limits.decodedBytes));
    return Array.from({ length: Math.ceil(count / perBatch) }, (_, index): Batch => {
      const first = index * perBatch;
      const targets = this.#targets.slice(first, first + perBatch);
      const lead = (first * frameBytes) % 8;
      const inputBytes = roundUp(lead + targets.length * frameBytes, 4);
      return {
        staging,
        endsStaging: first + perBatch >= count,
        inputOffset: first * frameBytes - lead,
        inputBytes,
        bigEndian: false,
        blocks: new Uint32Array(),
        decodedBytes: inputBytes,
        starts: targets.map((_, frame) => lead + frame * frameBytes),
        targets,
        originOf: (offset) => this.#originOf(first + Math.floor((offset - lead) / frameBytes)),
      };
    });
  }

  [Symbol.dispose](): void {}
}
