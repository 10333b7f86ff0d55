// Batches on the GPU: decoded, cleaned of bad pixels, cropped and binned.
import { type Dtype, sizeOf, sumDtypeOf, viewAs } from "../../core/arrays.ts";
import { countTooLarge, damagedFrame } from "../../core/blocks.ts";
import { area, sameShape } from "../../core/geometry.ts";
import { BAD_PIXEL_POLICIES, countLimit, type FrameStream, preparedShape } from "../backend.ts";
import { GROUP } from "../kernels/kernel.ts";
import type { Batch } from "./batch.ts";
import { type Frames, framesOf, type GpuBuffer, type Queue } from "./gpu.ts";
import { BIN, CLEAN, FAULTS, LZ4, UNSHUFFLE } from "./pass-kernels.ts";
import { type Reuse, ReusedBuffer } from "./reused-buffer.ts";

export interface Prepared {
  readonly frames: GpuBuffer;
  readonly layout: Frames;
  readonly slots: GpuBuffer;
  readonly faults: GpuBuffer;
  /** Each frame's target, and each bunch's: frames that share a target lie together. */
  readonly targets: readonly number[];
  readonly bunches: readonly number[];
  /** Call once all work on the batch is queued. Rejects if a frame was damaged. */
  check(): Promise<{ nonFinite: number; overflowed: boolean }>;
}

export function preparedDtype(stream: FrameStream): Dtype {
  return stream.bin === 1 && sameShape(preparedShape(stream), stream.detectorShape)
    ? stream.dtype
    : sumDtypeOf(stream.dtype);
}

function inOrderOfTargets(batch: Batch): Batch {
  const { starts, targets } = batch;
  let ascending = true;
  for (let i = 1; i < targets.length && ascending; i++) ascending = targets[i - 1] <= targets[i];
  if (ascending) return batch;
  const order = [...targets.keys()].sort((a, b) => targets[a] - targets[b]);
  return { ...batch, starts: order.map((i) => starts[i]), targets: order.map((i) => targets[i]) };
}

function slotsOf({ starts, targets }: Batch): { words: Uint32Array; bunches: number[] } {
  const words = new Uint32Array(4 * targets.length);
  const bunches: number[] = [];
  for (let i = 0; i < targets.length; i++) {
    if (i === 0 || targets[i] !== targets[i - 1]) bunches.push(targets[i]);
    words[4 * i] = starts[i];
    words[4 * i + 1] = targets[i];
    words[4 * bunches.length - 2] = i + 1;
  }
  return { words, bunches };
}

function firstSet(flags: Uint32Array): number {
  for (let i = 0; i < flags.length; i++) if (flags[i] !== 0) return i;
  return -1;
}

function throwIfFaulty(found: Uint32Array, batch: Batch, limit: number): void {
  const firstBlock = FAULTS.FIRST_FRAME + batch.targets.length;
  const damaged = firstSet(found.subarray(firstBlock));
  if (damaged >= 0) {
    const { file, frame } = batch.originOf(batch.blocks[4 * damaged + 2]);
    throw damagedFrame(file, frame, "one of its LZ4 blocks is damaged");
  }
  const huge = firstSet(found.subarray(FAULTS.FIRST_FRAME, firstBlock));
  if (huge < 0) return;
  const { file, frame } = batch.originOf(batch.starts[huge]);
  throw countTooLarge(file, frame, limit);
}

/** What prepares each batch of one pass. Its buffers are given to `held`. */
export function preparer(queue: Queue, stream: FrameStream, held: DisposableStack): (batch: Batch) => Prepared {
  const { dtype, detectorShape, window, bin } = stream;
  const [, cols] = detectorShape;
  const shape = preparedShape(stream);
  const limit = Math.floor(countLimit(stream));
  const rules = {
    policy: BAD_PIXEL_POLICIES.indexOf(stream.policy),
    limitLow: limit % 2 ** 32,
    limitHigh: Math.floor(limit / 2 ** 32),
  };
  const bad = held.use(queue.upload(stream.bad));
  const reused = (reuse?: Reuse): ReusedBuffer => held.use(new ReusedBuffer(queue, reuse));
  const buffers = {
    input: reused({ alternating: true }),
    blocks: reused({ alternating: true }),
    slots: reused({ alternating: true }),
    // A flag that is set ends the pass, so the flags never need clearing, and the count runs on.
    faults: reused({ zeroed: true }),
    // Bit planes are finished with by the time that frames are cleaned.
    planesThenCleaned: reused(),
    decoded: reused(),
    binned: reused(),
  };
  const countedSoFar = new WeakMap<GpuBuffer, number>();

  function decode(batch: Batch, planes: GpuBuffer, faults: GpuBuffer): GpuBuffer {
    const input = buffers.input.next(batch.inputBytes);
    batch.staging.pinned.send(input, batch.inputOffset, batch.inputBytes);
    const count = batch.blocks.length / 4;
    if (count === 0) return input;
    const lz4Blocks = buffers.blocks.holding(batch.blocks);
    const stored = buffers.decoded.next(batch.decodedBytes);
    const firstFault = FAULTS.FIRST_FRAME + batch.targets.length;
    const threads = count * queue.gpu.threadsPerBlock;
    queue.launch(LZ4, threads, { lz4Blocks: count, firstFault }, { lz4Blocks, input, planes, faults });
    const elementSize = sizeOf(dtype);
    queue.launch(UNSHUFFLE, count * GROUP, { lz4Blocks: count, elementSize }, { lz4Blocks, input, planes, stored });
    return stored;
  }

  function cropAndBin(bytes: GpuBuffer, frames: Frames): Pick<Prepared, "frames" | "layout"> {
    if (bin === 1 && sameShape(shape, detectorShape)) return { frames: bytes, layout: frames };
    const binned = buffers.binned.next(8 * frames.count * area(shape));
    const [top, bottom] = window.rows;
    const [left, right] = window.cols;
    queue.launch(
      BIN,
      frames.count * area(shape),
      { frames, cols, top, left, bottom, right, bin, binnedCols: shape[1], binnedPixels: area(shape) },
      { bytes, binned },
    );
    return { frames: binned, layout: framesOf(preparedDtype(stream), area(shape), frames.count) };
  }

  return (unsorted) => {
    const batch = inOrderOfTargets(unsorted);
    const { targets, bigEndian } = batch;
    const { words, bunches } = slotsOf(batch);
    const slots = buffers.slots.holding(words);
    const faultBytes = 4 * (FAULTS.FIRST_FRAME + targets.length + batch.blocks.length / 4);
    const faults = buffers.faults.next(faultBytes);
    const frames = framesOf(dtype, area(detectorShape), targets.length);
    const cleanBytes = frames.count * frames.stride;
    const cleaned = buffers.planesThenCleaned.next(Math.max(cleanBytes, batch.decodedBytes));
    const bytes = decode(batch, cleaned, faults);
    queue.launch(CLEAN, cleanBytes / 8, { frames, cols, bigEndian, ...rules }, { bytes, slots, bad, cleaned, faults });

    async function check(): Promise<{ nonFinite: number; overflowed: boolean }> {
      const found = viewAs("uint32", await faults.read(faultBytes));
      throwIfFaulty(found, batch, limit);
      // Signed differences add up rightly when the count wraps, and in whatever order the reads arrive.
      const nonFinite = (found[FAULTS.NON_FINITE] - (countedSoFar.get(faults) ?? 0)) | 0;
      countedSoFar.set(faults, found[FAULTS.NON_FINITE]);
      return { nonFinite, overflowed: found[FAULTS.OVERFLOW] !== 0 };
    }
    return { ...cropAndBin(cleaned, frames), slots, faults, targets, bunches, check };
  };
}
