// A dataset, whole and exact, compressed in memory.
import { memoryBudget, overBudget, PROCESS_BYTES, type RunOptions, threadsOf } from "../backend/choose.ts";
import { cpuBackend, cpuDevice } from "../backend/native/cpu.ts";
import type { Device } from "../backend/native/device.ts";
import { reduceNatively } from "../backend/native/reduce.ts";
import { indices, sizeOf } from "../base/arrays.ts";
import { type Control, controlOf } from "../base/control.ts";
import { area, sameShape } from "../base/geometry.ts";
import { type Dataset, viewOf } from "../dataset/dataset.ts";
import { deriveDataset } from "../dataset/derive.ts";
import { streamOf } from "../dataset/stream.ts";
import { View } from "../dataset/view.ts";
import { blockFramesOf, Runs } from "./runs.ts";
import { IMAGES_KEPT, ResidentStore } from "./store.ts";

/** Closing it frees the memory, and so closes what was selected from it. */
export interface ResidentDataset extends Dataset {
  /** The memory that it holds, indexes included. */
  readonly bytes: number;
}

export interface ResidentSize {
  readonly residentBytes: number;
  /** While it loads, beyond what the process holds already. */
  readonly peakBytes: number;
}

/** Resident data is always coded by the CPU. */
type LoadOptions = Omit<RunOptions, "backend">;

const SAMPLE_BLOCKS = 3;
/** Blocks on their way from the source. */
const QUEUED_BYTES = 64 * 2 ** 20;

/** Bad pixels keep their stored values, so that any policy can be chosen later, unless the selection has mixed them into others. */
function viewToKeep(view: View): View {
  const unmixed = view.bin === 1 && view.scanBin === 1;
  const uncropped = sameShape(view.detectorShape, view.acquisition.store.detectorShape);
  return unmixed && (uncropped || view.policy !== "median")
    ? new View(view.acquisition, { ...view.selection, badPixels: "keep" })
    : view;
}

function shapeOf({ scanShape, detectorShape, dtype }: View): {
  blocks: number;
  blockFrames: number;
  frameBytes: number;
  workBytes: number;
} {
  const frameBytes = area(detectorShape) * sizeOf(dtype);
  const blockFrames = Math.min(area(scanShape), blockFramesOf(frameBytes));
  const blockBytes = blockFrames * frameBytes;
  const workBytes = 2 * blockBytes + Math.min(QUEUED_BYTES, 2 * blockBytes);
  return { blocks: Math.ceil(area(scanShape) / blockFrames), blockFrames, frameBytes, workBytes };
}

function imageBytes(view: View): number {
  return IMAGES_KEPT * (8 * area(view.scanShape) + area(view.detectorShape));
}

async function encode(
  view: View,
  device: Device,
  blocks: readonly number[],
  options: LoadOptions,
  control: Control,
  check?: (runs: Runs) => void,
): Promise<Runs> {
  const { blockFrames, frameBytes } = shapeOf(view);
  const backend = cpuBackend(device, threadsOf(options));
  using unlessDone = new DisposableStack();
  const runs = unlessDone.use(new Runs(device, view.dtype, view.detectorShape));
  using frames = device.allocate(blockFrames * frameBytes);
  for (const [done, block] of blocks.entries()) {
    const places = indices(Math.min(blockFrames, area(view.scanShape) - block * blockFrames), block * blockFrames);
    await reduceNatively(
      device,
      streamOf(view, backend, places),
      { frames: view.dtype },
      { signal: control.signal },
      frames,
    );
    await runs.append(device, frames, places.length, control);
    check?.(runs);
    control.advance?.((done + 1) / blocks.length);
  }
  unlessDone.move();
  return runs;
}

/** What `load` would take, from a few blocks spread over the scan, with a margin of 5%. */
export async function residentSize(dataset: Dataset, options: LoadOptions = {}): Promise<ResidentSize> {
  const view = viewToKeep(viewOf(dataset));
  const { blocks, workBytes } = shapeOf(view);
  const count = Math.min(blocks, SAMPLE_BLOCKS);
  const sample = Array.from({ length: count }, (_, i) => Math.floor(((i + 0.5) * blocks) / count));
  using runs = await encode(view, await cpuDevice(threadsOf(options)), sample, options, controlOf(options, "estimate"));
  const residentBytes = Math.ceil((1.05 * runs.bytes * area(view.scanShape)) / runs.frameCount) + imageBytes(view);
  return { residentBytes, peakBytes: residentBytes + workBytes };
}

export async function loadOn(device: Device, dataset: Dataset, options: LoadOptions): Promise<ResidentDataset> {
  const [given, budget] = [viewOf(dataset), memoryBudget(options)];
  const view = viewToKeep(given);
  const { blocks, workBytes } = shapeOf(view);
  function checkFits(held: number, expected: number): void {
    const needed = (bytes: number): number => PROCESS_BYTES + workBytes + imageBytes(view) + bytes;
    if (needed(held) > budget)
      throw overBudget(needed(expected), budget, view.acquisition.path, "Raise the budget, or select less");
  }
  checkFits(0, 0);
  const runs = await encode(
    view,
    device,
    [...indices(blocks)],
    options,
    controlOf(options, "load"),
    ({ bytes, frameCount }) => checkFits(bytes, (bytes * area(view.scanShape)) / frameCount),
  );
  const store = new ResidentStore(runs, device, view.acquisition.path ?? view.acquisition.name);
  const resident = view === given ? deriveDataset(view, store) : deriveDataset(view, store, {}, given.policy);
  const closeView = resident.close;
  function close(): void {
    closeView();
    runs[Symbol.dispose]();
  }
  return Object.assign(resident, { bytes: runs.bytes + imageBytes(view), close, [Symbol.dispose]: close });
}

/**
 * Reads a dataset's selection into memory, losslessly compressed, a block at a time. Every operation works on the
 * result, and masks and patterns are summed without making its frames. It stops if it would outgrow `memoryBytes`.
 */
export async function load(dataset: Dataset, options: LoadOptions = {}): Promise<ResidentDataset> {
  return loadOn(await cpuDevice(threadsOf(options)), dataset, options);
}
