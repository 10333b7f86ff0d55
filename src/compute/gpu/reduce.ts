// One pass over frames on a GPU. The CPU's threads read the next batches while one is sent and another is reduced.
import { isFloat } from "../../core/arrays.ts";
import { type Control, pause } from "../../core/control.ts";
import { area } from "../../core/geometry.ts";
import { clamp } from "../../core/maths.ts";
import { type FrameStream, preparedShape, type Reduced, type Reduction } from "../backend.ts";
import { cpuDevice } from "../cpu/cpu.ts";
import type { BatchLimits } from "./batch.ts";
import { batchesOf } from "./batches.ts";
import { type Gpu, inFlight, type Queue, strideOf } from "./gpu.ts";
import { frameSums, type Output, pixelSums, wholeFrames } from "./outputs.ts";
import { GpuPixelImages } from "./pixel-images.ts";
import { preparedDtype, preparer } from "./prepare.ts";
import { StagingPool } from "./staging.ts";

const MIB = 2 ** 20;
const BATCHES_IN_FLIGHT = 2;

/** What a pass may use of the host. */
export interface HostShare {
  readonly threads: number;
  readonly memoryBytes: number;
}

/** `frameBytes` is the most that a frame takes on its way. The host holds four batches as sent, and the GPU about six decoded. */
function limitsOf({ kind, freeBytes, mostBufferBytes }: Gpu, memoryBytes: number, frameBytes: number): BatchLimits {
  const affordable = kind === "hardware" ? freeBytes / 64 : Math.min(memoryBytes, freeBytes) / 128;
  // The table of a batch's blocks can be twice the size of what they hold.
  const decodedBytes = Math.floor(Math.min(clamp(affordable, MIB, 256 * MIB), mostBufferBytes / 4));
  const inputBytes = Math.floor(Math.min(clamp(memoryBytes / 128, MIB, 15 * MIB), decodedBytes));
  const frames = clamp(Math.floor(decodedBytes / frameBytes), 1, 2 ** 16);
  return { inputBytes, decodedBytes, frames, loadBytes: memoryBytes / 32 };
}

export async function reduceOnGpu(
  queue: Queue,
  host: HostShare,
  stream: FrameStream,
  reduction: Reduction,
  control: Control,
): Promise<Reduced> {
  using pool = new StagingPool(await cpuDevice(host.threads), queue.gpu);
  using held = new DisposableStack();
  using unlessKept = new DisposableStack();
  const prepare = preparer(queue, stream, held);
  const sums = frameSums(queue, stream, reduction, held);
  const outputs: Output[] = [sums];
  if (reduction.pattern || reduction.extremes) outputs.push(pixelSums(queue, stream, reduction, held));
  if (reduction.frames) outputs.push(wholeFrames(queue, stream, reduction.frames, held));
  const pixelImages = unlessKept.use(
    reduction.pixelImages && new GpuPixelImages(queue, stream.positions, reduction.pixelImages),
  );
  const pixels = area(preparedShape(stream));
  const rowDtypes = [preparedDtype(stream), reduction.frames ?? "uint8"] as const;
  const rowBytes = rowDtypes.map((dtype) => strideOf(dtype, pixels));
  const frameBytes = Math.max(...rowBytes, strideOf(stream.dtype, area(stream.detectorShape)), sums.rowBytes, 16);

  let nonFinite = 0;
  let done = 0;
  let overflowed = pixelImages !== undefined && isFloat(stream.dtype) && !isFloat(pixelImages.dtype);
  const running: Promise<unknown>[] = [];
  for await (const batch of batchesOf(pool, stream, limitsOf(queue.gpu, host.memoryBytes, frameBytes), control)) {
    const prepared = prepare(batch);
    const stored = inFlight(Promise.all(outputs.map((output) => output.add(prepared))));
    pixelImages?.gather(prepared);
    const checked = prepared.check().then((found) => {
      nonFinite += found.nonFinite;
      overflowed ||= found.overflowed;
      done += batch.targets.length;
      if (batch.endsStaging) pool.giveBack(batch.staging);
    });
    running.push(inFlight(Promise.all([checked, stored])));
    if (running.length >= BATCHES_IN_FLIGHT) await running.shift();
    control.advance?.(Math.min(1, done / stream.frameCount));
    await pause(control);
  }
  for (const work of running) await work;
  const results = await Promise.all(outputs.map((output) => output.finish()));
  if (!overflowed) unlessKept.move();
  return Object.assign({ nonFinite, pixelImages: overflowed ? undefined : pixelImages }, ...results);
}
