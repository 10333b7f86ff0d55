// A view's frames, in the form that back ends take.
import type { Backend, FrameStream } from "../backend/backend.ts";
import { bytesOf, indices, sizeOf, type TypedArray } from "../base/arrays.ts";
import { type FrameBlock, rawBlock } from "../base/blocks.ts";
import type { Control } from "../base/control.ts";
import { area, type Region, wholeRegion } from "../base/geometry.ts";
import { inStoredOrder } from "../io/stores.ts";
import type { View } from "./view.ts";

/** Prepared frames held at a time, when they are read in strips. */
const STRIP_BYTES = 16 * 2 ** 20;

function storedStream(view: View, places: Int32Array): FrameStream {
  const { store } = view.acquisition;
  const { window, bin, policy, bad } = view;
  const { frames, targets } = view.framesAt(places);
  // A median at the window's edge looks one pixel beyond it.
  const reach = policy === "median" ? 1 : 0;
  const widened = ([start, end]: Region["rows"], length: number): Region["rows"] => [
    Math.max(0, start - reach),
    Math.min(length, end + reach),
  ];
  const needed = {
    rows: widened(window.rows, store.detectorShape[0]),
    cols: widened(window.cols, store.detectorShape[1]),
  };
  const request = inStoredOrder(frames, targets, needed);
  const { dtype, detectorShape } = store;
  return {
    dtype,
    detectorShape,
    bad,
    policy,
    window,
    bin,
    positions: places.length,
    frameCount: frames.length,
    blocks: () => store.blocks(request),
  };
}

/** The view's frames at some places of its scan, in that order. */
export async function readPlaces(
  view: View,
  backend: Backend,
  places: Int32Array,
  control: Control,
): Promise<TypedArray> {
  const { frames } = await backend.reduce(storedStream(view, places), { frames: view.dtype }, control);
  return frames as TypedArray;
}

export async function* readStrips(
  view: View,
  backend: Backend,
  places: Int32Array,
  control: Control,
): AsyncGenerator<{ first: number; count: number; data: TypedArray }> {
  const fitting = Math.max(1, Math.floor(STRIP_BYTES / (area(view.detectorShape) * sizeOf(view.dtype))));
  const cols = view.scanShape[1];
  // Whole rows where they fit, since chunks often span a row.
  const length = fitting > cols ? fitting - (fitting % cols) : fitting;
  for (let first = 0; first < places.length; first += length) {
    const strip = places.subarray(first, first + length);
    yield { first, count: strip.length, data: await readPlaces(view, backend, strip, { signal: control.signal }) };
    control.advance?.((first + strip.length) / places.length);
  }
}

/** One frame for each place; by default, the whole scan. */
export function streamOf(
  view: View,
  backend: Backend,
  places: Int32Array = indices(area(view.scanShape)),
): FrameStream {
  if (view.scanBin === 1) return storedStream(view, places);
  const { dtype, detectorShape } = view;
  async function* blocks(): AsyncGenerator<FrameBlock> {
    for await (const { first, count, data } of readStrips(view, backend, places, {})) {
      yield rawBlock(
        view.acquisition.path ?? view.acquisition.name,
        dtype,
        bytesOf(data),
        indices(count, first),
        indices(count, first),
      );
    }
  }
  const prepared = {
    bad: new Uint8Array(area(detectorShape)),
    policy: "keep",
    window: wholeRegion(detectorShape),
    bin: 1,
  } as const;
  return { dtype, detectorShape, ...prepared, positions: places.length, frameCount: places.length, blocks };
}
