// A view's frames, in the form that back ends take.
import type { Backend, Band, FrameStream, Reading } from "../compute/backend.ts";
import { bytesOf, indices, type TypedArray, zeros } from "../core/arrays.ts";
import { type FrameBlock, rawBlock } from "../core/blocks.ts";
import { type Control, pause } from "../core/control.ts";
import { area, type Region, wholeRegion } from "../core/geometry.ts";
import { framesPerBlock, inStoredOrder } from "../io/stores.ts";
import { frameBytesOf, positionsPerSpan, readingOf } from "./reading.ts";
import { watchFiles } from "./unchanged.ts";
import { readVerbatim } from "./verbatim.ts";
import type { View } from "./view.ts";

/** Frames that share a position have the same target. */
export function storedStream(view: View, positions: Int32Array, reading: Reading): FrameStream {
  const { store } = view.acquisition;
  const { window, bin, policy, bad } = view;
  const { frames, targets } = view.framesAt(positions);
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
  return {
    dtype: view.pixelDtype,
    flatField: view.flatField,
    detectorShape: store.detectorShape,
    bad,
    policy,
    window,
    bin,
    positions: positions.length,
    frameCount: frames.length,
    reading,
    ...watchFiles(view, positions, () =>
      store.blocks({ ...request, shelfBytes: reading.shelfBytes, threads: reading.threads }),
    ),
  };
}

/** The view's frames at some positions of its scan, in that order. */
export async function readPositions(
  view: View,
  backend: Backend,
  positions: Int32Array,
  control: Control,
): Promise<TypedArray> {
  const stream = storedStream(view, positions, readingOf(view, backend));
  const { frames } = await backend.reduce(stream, { frames: view.dtype }, control);
  return frames as TypedArray;
}

/** How many positions to read at a time: as many as fit, cut where the fewest chunks are decoded twice. */
export function bandLength(view: View, { bandBytes }: Reading): number {
  const fitting = Math.max(framesPerBlock(frameBytesOf(view)), Math.floor(bandBytes / frameBytesOf(view)));
  const span = positionsPerSpan(view);
  if (fitting >= area(view.scanShape)) return area(view.scanShape);
  return fitting >= span ? fitting - (fitting % span) : Math.ceil(span / Math.ceil(span / fitting));
}

function bandOf(backend: Backend): Band {
  let held: Uint8Array = new Uint8Array();
  const plain: Band = {
    async fill(stream, dtype, control) {
      held = bytesOf((await backend.reduce(stream, { frames: dtype }, control)).frames as TypedArray);
    },
    readInto: (values, byteOffset) => bytesOf(values).set(held.subarray(byteOffset, byteOffset + values.byteLength)),
    [Symbol.dispose]: () => {},
  };
  return backend.band?.() ?? plain;
}

/** Memory for strips of `length` frames. */
export interface Strips {
  readonly length: number;
  /** Whether one is long enough to keep the threads busy, and so to have a pass of its own. */
  readonly isLong?: boolean;
  next(): TypedArray | Promise<TypedArray>;
}

/** A few MiB each. One stays valid while the next is made, so that it can be written meanwhile. */
function stripsInTurn(view: View, positions: number): Strips {
  const length = Math.min(positions, framesPerBlock(frameBytesOf(view)));
  const strips = [0, 1].map(() => zeros(view.dtype, length * area(view.detectorShape)));
  return { length, next: () => strips.reverse()[0] };
}

/** The frames at some positions, in that order. Every strip but the last is full. */
export async function* readStrips(
  view: View,
  backend: Backend,
  positions: Int32Array,
  control: Control,
  strips: Strips = stripsInTurn(view, positions.length),
): AsyncGenerator<{ first: number; count: number; data: TypedArray }> {
  const planned = readingOf(view, backend, 1);
  // Without a band of its own, a back end gives each as one array.
  const reading = backend.band ? planned : { ...planned, bandBytes: Math.min(planned.bandBytes, 2 ** 28) };
  const length = bandLength(view, reading);
  const pixels = area(view.detectorShape);
  using band = bandOf(backend);
  // A try that fails wastes a strip, so it is for long reads. `reference` always takes its own way.
  let verbatim = backend.band !== undefined && positions.length > length && positionsPerSpan(view) === 1;
  const isDirect = strips.isLong && positionsPerSpan(view) === 1 && view.framesPerPosition === 1;
  const reduceInto = isDirect ? band.reduceInto?.bind(band) : undefined;
  let bandStart = 0;
  let bandEnd = 0;
  const streamFor = (start: number, end: number): FrameStream =>
    storedStream(view, positions.subarray(start, end), reading);
  for (let first = 0; first < positions.length; first += strips.length) {
    const count = Math.min(strips.length, positions.length - first);
    const data = (await strips.next()).subarray(0, count * pixels);
    verbatim &&= await readVerbatim(streamFor(first, first + count), data);
    if (!verbatim) await reduceInto?.(data, streamFor(first, first + count), view.dtype, { signal: control.signal });
    for (let at = first; !verbatim && !reduceInto && at < first + count; at = bandEnd) {
      if (at >= bandEnd) {
        bandStart = at;
        bandEnd = Math.min(at + length, positions.length);
        await band.fill(streamFor(at, bandEnd), view.dtype, { signal: control.signal });
      }
      const part = data.subarray((at - first) * pixels, (bandEnd - first) * pixels);
      band.readInto(part, (at - bandStart) * frameBytesOf(view));
    }
    yield { first, count, data };
    control.advance?.((first + count) / positions.length);
    await pause(control);
  }
}

/** One frame for each position; by default, the whole scan. */
export function streamOf(
  view: View,
  backend: Backend,
  positions: Int32Array = indices(area(view.scanShape)),
): FrameStream {
  const reading = readingOf(view, backend);
  if (view.framesPerPosition === 1) return storedStream(view, positions, reading);
  const { dtype, detectorShape } = view;
  async function* blocks(): AsyncGenerator<FrameBlock> {
    for await (const { first, count, data } of readStrips(view, backend, positions, {})) {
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
  return {
    dtype,
    detectorShape,
    ...prepared,
    positions: positions.length,
    frameCount: positions.length,
    reading,
    blocks,
  };
}
