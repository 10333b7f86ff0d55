// Frames for scripts: one, all of them, or block by block.
import { chooseBackend, type RunOptions } from "../compute/choose.ts";
import { bytesOf, type Dtype, indices, type NdArray, ndArray, sizeOf, type TypedArray, zeros } from "../core/arrays.ts";
import { checkWhole } from "../core/checks.ts";
import { controlOf } from "../core/control.ts";
import { StemkitError } from "../core/errors.ts";
import { area, type Pair } from "../core/geometry.ts";
import { LIMITS } from "../core/limits.ts";
import { formatBytes } from "../core/text.ts";
import { framesPerBlock } from "../io/stores.ts";
import { type Dataset, viewOf } from "./dataset.ts";
import { frameBytesOf, planReading, type Work } from "./reading.ts";
import { readPositions, readStrips } from "./stream.ts";
import type { View } from "./view.ts";

/** Frames that follow one another in the scan. */
export interface Block {
  /** The first frame's position, `row * columns + column`. */
  readonly first: number;
  /** (frames, height, width). It is yours to keep. */
  readonly frames: NdArray;
}

/** (rows, columns, height, width). Past 4 GiB there is no one array: `data` throws, and `parts` and `frame` remain. */
export type Volume = {
  [Each in Dtype]: NdArray<Each> & {
    /** Whole frames, in order. */
    readonly parts: readonly TypedArray<Each>[];
    /** Shares memory with the volume. */
    frame(row: number, col: number): TypedArray<Each>;
  };
}[Dtype];

function positionOf([rows, cols]: Pair, row: number, col: number): number {
  return checkWhole("the row", row, 0, rows - 1) * cols + checkWhole("the column", col, 0, cols - 1);
}

/** What the taker of some strips holds: their copies, conversions and compressed forms, and the garbage of those. */
export function stripWork(view: View, heldBytes = 0): Work {
  const stripBytes = framesPerBlock(frameBytesOf(view)) * frameBytesOf(view);
  const bytes = heldBytes + 4 * Math.min(stripBytes, area(view.scanShape) * frameBytesOf(view));
  return { bytes: bytes + 16 * area(view.detectorShape), framesInOrder: 1 };
}

/** A block stays valid while the next is made, and no longer. */
export async function* blocksOf(
  view: View,
  options: RunOptions,
  stage: string,
  work: Work = stripWork(view),
): AsyncGenerator<Block> {
  const { backend } = planReading(view, await chooseBackend(options), options, work);
  const positions = indices(area(view.scanShape));
  for await (const { first, count, data } of readStrips(view, backend, positions, controlOf(options, stage)))
    yield { first, frames: ndArray(view.dtype, [count, ...view.detectorShape], data) };
}

/** Calls `step` on each block of frames, in the order of the scan, and returns its last result. */
export async function fold<State>(
  dataset: Dataset,
  initial: State,
  step: (state: State, block: Block) => State | Promise<State>,
  options: RunOptions = {},
): Promise<State> {
  let state = initial;
  for await (const { first, frames } of blocksOf(viewOf(dataset), options, "fold"))
    state = await step(state, { first, frames: ndArray(frames.dtype, frames.shape, frames.data.slice()) });
  return state;
}

/** The row and column are the dataset's own: after its selection. */
export async function readFrame(
  dataset: Dataset,
  row: number,
  col: number,
  options: RunOptions = {},
): Promise<NdArray> {
  const view = viewOf(dataset);
  const positions = Int32Array.of(positionOf(view.scanShape, row, col));
  const work = { bytes: 2 * frameBytesOf(view) };
  const { backend } = planReading(view, await chooseBackend(options), options, work);
  const data = await readPositions(view, backend, positions, controlOf(options, "read"));
  return ndArray(view.dtype, view.detectorShape, data);
}

export async function readVolume(view: View, options: RunOptions, partBytes: number): Promise<Volume> {
  const { dtype, scanShape, detectorShape } = view;
  const frames = area(scanShape);
  const pixels = area(detectorShape);
  const frameBytes = pixels * sizeOf(dtype);
  const size = frames * frameBytes;
  const work = { ...stripWork(view, size), nextStep: "Raise memoryBytes, select less, or use fold" };
  planReading(view, await chooseBackend(options), options, work);
  const perPart = Math.floor(partBytes / frameBytes);
  const parts = Array.from({ length: Math.ceil(frames / perPart) }, (_, part) =>
    zeros(dtype, Math.min(perPart, frames - part * perPart) * pixels),
  );
  const at = (position: number): TypedArray =>
    parts[Math.floor(position / perPart)].subarray((position % perPart) * pixels, ((position % perPart) + 1) * pixels);
  for await (const block of blocksOf(view, options, "read", work)) {
    const bytes = bytesOf(block.frames.data);
    for (let i = 0; i < block.frames.shape[0]; i++)
      bytesOf(at(block.first + i)).set(bytes.subarray(i * frameBytes, (i + 1) * frameBytes));
  }
  const volume = {
    dtype,
    shape: [...scanShape, ...detectorShape],
    parts,
    frame: (row: number, col: number) => at(positionOf(scanShape, row, col)),
    get data(): TypedArray {
      if (parts.length === 1) return parts[0];
      throw new StemkitError("limit", `${formatBytes(size)} do not fit one array`, {
        nextStep: "Use parts or frame()",
      });
    },
  };
  return volume as unknown as Volume;
}

/** Every frame of the dataset, in memory. To read a region, select it first. */
export function read(dataset: Dataset, options: RunOptions = {}): Promise<Volume> {
  return readVolume(viewOf(dataset), options, LIMITS.arrayBytes);
}
