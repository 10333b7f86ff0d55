// Turns a view's frames into runs, a block at a time.
import type { Address } from "../../../ffi/runtime.ts";
import type { FrameStream, Reading } from "../../compute/backend.ts";
import { type RunOptions, threadsOf } from "../../compute/choose.ts";
import { NativeBand } from "../../compute/cpu/band.ts";
import { cpuBackend } from "../../compute/cpu/cpu.ts";
import { type Device, type DeviceBuffer, Status } from "../../compute/cpu/device.ts";
import { indices, sumDtypeOf } from "../../core/arrays.ts";
import type { FrameBlock } from "../../core/blocks.ts";
import type { Control } from "../../core/control.ts";
import { area, sameShape } from "../../core/geometry.ts";
import { clamp } from "../../core/maths.ts";
import { frameBytesOf, planReading, type Work } from "../reading.ts";
import { bandLength, storedStream } from "../stream.ts";
import { View } from "../view.ts";
import { blockFramesOf, hasSums, Runs, type Totals } from "./runs.ts";
import { IMAGES_KEPT } from "./shortcuts.ts";

export const NEXT_STEP = "Raise the budget, or select less";
const MOMENTS = 3;

/** Bad pixels keep their stored values, so that any policy can be chosen later, unless the selection has mixed them into others. */
export function viewToKeep(view: View): View {
  const unmixed = view.bin === 1 && view.framesPerPosition === 1;
  const uncropped = sameShape(view.detectorShape, view.acquisition.store.detectorShape);
  return unmixed && (uncropped || view.policy !== "median")
    ? new View(view.acquisition, { ...view.selection, badPixels: "keep" })
    : view;
}

export function blocksIn(view: View): { count: number; blockFrames: number } {
  const blockFrames = Math.min(area(view.scanShape), blockFramesOf(frameBytesOf(view)));
  return { count: Math.ceil(area(view.scanShape) / blockFrames), blockFrames };
}

/** What resident data holds beside its runs: its totals and its recent images. */
export function sumBytes(view: View): number {
  return (IMAGES_KEPT + MOMENTS) * 8 * area(view.scanShape) + (IMAGES_KEPT + 8) * area(view.detectorShape);
}

/** With `heldBytes` of runs. A block's code is held twice for a moment, and it may be as large as its frames. */
export function workOf(view: View, heldBytes: number): Work {
  const { blockFrames } = blocksIn(view);
  const bytes = heldBytes + sumBytes(view) + 2 * blockFrames * frameBytesOf(view);
  // The other half is for the code of the frames that are read.
  return { bytes, framesInOrder: blockFrames, share: 0.5, nextStep: NEXT_STEP };
}

function isDetectorsOwn({ bytes, tiling, encoding, skipped, targets }: FrameBlock): boolean {
  const { filters, framesPerChunk, bigEndian } = encoding;
  const whole = !bytes && !tiling && !bigEndian && framesPerChunk === 1;
  const compressed = filters.length === 1 && filters[0].kind === "bitshuffle-lz4" && !skipped.includes(1);
  return whole && compressed && !targets.includes(-1);
}

export class Coder {
  /** They outlive the coder: dispose of them too. */
  readonly runs: Runs;
  readonly #view: View;
  readonly #device: Device;
  readonly #options: RunOptions;
  readonly #held = new DisposableStack();
  readonly #band: NativeBand;
  readonly #pattern: DeviceBuffer;
  readonly #moments: DeviceBuffer;
  readonly #coder: Address;
  /** Until a block shows otherwise, chunks are coded without making their frames. */
  #takesChunks: boolean;

  constructor(view: View, device: Device, options: RunOptions) {
    const { native } = device;
    const frames = area(view.scanShape);
    const sumSize = hasSums(view.dtype) ? 8 : 0;
    this.#view = view;
    this.#device = device;
    this.#options = options;
    this.runs = new Runs(device, view.dtype, view.detectorShape);
    this.#band = this.#held.use(new NativeBand(device));
    this.#pattern = this.#held.use(device.allocate(sumSize * area(view.detectorShape)));
    this.#moments = this.#held.use(device.allocate(sumSize * MOMENTS * frames));
    this.#coder = device.made(
      native.sk_coder_create(device.handle, this.runs.handle, frames, this.#pattern.handle, this.#moments.handle),
    );
    this.#held.defer(() => native.sk_coder_free(this.#coder));
    const asStored =
      !view.flatField &&
      view.framesPerPosition === 1 &&
      sameShape(view.detectorShape, view.acquisition.store.detectorShape);
    this.#takesChunks = asStored && view.policy === "keep" && native.sk_coder_takes_chunks(this.#coder) === 1;
  }

  /** Appends at least one block of the view from `first` on and at most `most`, as memory allows, and returns how many. */
  async append(first: number, most: number, { signal }: Control): Promise<number> {
    const view = this.#view;
    const device = this.#device;
    const { blockFrames } = blocksIn(view);
    const backend = cpuBackend(device, threadsOf(this.#options));
    const { reading } = planReading(view, backend, this.#options, workOf(view, this.runs.bytes));
    if (this.#takesChunks && (await this.#appendChunks(this.#streamOf(first, 1, reading), { signal }))) return 1;
    // A chunk that is damaged comes this way too, and is named.
    this.#takesChunks = false;

    const fitting = Math.floor(reading.bandBytes / (blockFrames * frameBytesOf(view)));
    const blocks = clamp(Math.ceil(bandLength(view, reading) / blockFrames), 1, Math.min(most, Math.max(1, fitting)));
    const stream = this.#streamOf(first, blocks, reading);
    await this.#band.fill(stream, view.dtype, { signal });
    for (let at = 0; at < stream.positions; at += blockFrames) {
      const count = Math.min(blockFrames, stream.positions - at);
      await device.run(device.native.sk_coder_encode(this.#coder, this.#band.buffer.handle, at, count), { signal });
      this.#keep(count);
    }
    return blocks;
  }

  #streamOf(firstBlock: number, blocks: number, reading: Reading): FrameStream {
    const { blockFrames } = blocksIn(this.#view);
    const first = firstBlock * blockFrames;
    const count = Math.min(blocks * blockFrames, area(this.#view.scanShape) - first);
    return storedStream(this.#view, indices(count, first), reading);
  }

  #keep(frames: number): void {
    this.#device.check(this.#device.native.sk_coder_keep(this.#coder));
    this.runs.frameCount += frames;
  }

  /** False, with nothing appended, if they must be decoded first. */
  async #appendChunks(stream: FrameStream, control: Control): Promise<boolean> {
    const { native } = this.#device;
    stream.checkFiles?.();
    for await (const block of stream.blocks()) {
      const { file, offsets, sizes, targets } = block;
      if (!isDetectorsOwn(block)) return false;
      if (native.sk_coder_add_chunks(this.#coder, file, offsets.length, offsets, sizes, targets) !== Status.ok)
        return false;
    }
    const job = this.#device.made(native.sk_coder_encode_chunks(this.#coder));
    const status = await this.#device.waitFor(job, control).finally(() => native.sk_job_free(job));
    stream.checkFiles?.();
    if (status === Status.ok) this.#keep(stream.positions);
    return status === Status.ok;
  }

  /** Once every block has been appended. */
  totals(): Totals {
    const [pattern, moments] = [this.#pattern, this.#moments].map((sums) =>
      sums.read(sumDtypeOf(this.#view.dtype), sums.bytes / 8),
    );
    return { pattern: () => pattern, moments: () => moments };
  }

  [Symbol.dispose](): void {
    this.#held.dispose();
  }
}
