// The disks of a whole scan, and the pass that finds them.

import type { Backend, FrameStream, Reduced, Reduction } from "../../compute/backend.ts";
import { type FrameResults, resultsAt, startsOf } from "../../compute/frame-work.ts";
import { indices, toFloat64 } from "../../core/arrays.ts";
import { type Control, partOf, pause } from "../../core/control.ts";
import { area } from "../../core/geometry.ts";
import { twinned, withLoops } from "../../core/loops.ts";
import { positionsPerSpan } from "../../dataset/reading.ts";
import { streamOf } from "../../dataset/stream.ts";
import type { View } from "../../dataset/view.ts";
import { FOUND_VALUES, type Search } from "./frame/rules.ts";
import { diskSearch } from "./frame/search.ts";
import type { Searches } from "./plan.ts";

export interface Peaks {
  /** Row, column and intensity of each disk. */
  readonly values: Float32Array;
  readonly errorsPx: Float32Array;
  /** The number of each position's first disk, and then how many there are in all. */
  readonly offsets: Float64Array;
}

/** For each position, its moments and the sum over the direct beam, by which a bad frame shows. */
export type FrameSums = Readonly<Record<"total" | "row" | "col" | "beam", Float64Array>>;

/** Each disk is held twice for a moment, and the back end holds a band of them. */
export const BYTES_PER_PEAK = 36;
/** The scan is searched in bands of about this many positions, so that the back end never holds all the disks. */
const BAND_POSITIONS = 16_384;
/** The two searches count a spot that lies between their sizes alike, within this factor. */
const FAR_BRIGHTER = 1.5;

const splitFound = twinned("splitFound", (values: Float32Array, errorsPx: Float32Array, found: Float32Array): void => {
  for (let peak = 0; peak < errorsPx.length; peak++) {
    for (let i = 0; i < 3; i++) values[3 * peak + i] = found[FOUND_VALUES * peak + i];
    errorsPx[peak] = found[FOUND_VALUES * peak + 3];
  }
});

export function joinedPeaks(bands: readonly FrameResults[], positions: number): Peaks {
  const count = bands.reduce((total, { values }) => total + values.length / FOUND_VALUES, 0);
  const peaks = {
    values: new Float32Array(3 * count),
    errorsPx: new Float32Array(count),
    offsets: new Float64Array(positions + 1),
  };
  let position = 0;
  for (const { starts, values } of bands) {
    const first = peaks.offsets[position];
    const errorsPx = peaks.errorsPx.subarray(first, first + values.length / FOUND_VALUES);
    splitFound(peaks.values.subarray(3 * first), errorsPx, values as Float32Array);
    for (let i = 1; i < starts.length; i++) peaks.offsets[++position] = first + starts[i] / FOUND_VALUES;
  }
  return peaks;
}

/** A wide spot takes the place of the narrow ones within it, unless one of those is far brighter for its area. */
function merged(narrow: ArrayLike<number>, wide: ArrayLike<number>, narrowPx: number, widePx: number): number[] {
  const split = (found: ArrayLike<number>): number[][] =>
    Array.from({ length: found.length / FOUND_VALUES }, (_, disk) =>
      Array.prototype.slice.call(found, FOUND_VALUES * disk, FOUND_VALUES * (disk + 1)),
    );
  let disks = split(narrow);
  for (const spot of split(wide)) {
    const isWithin = ([row, col]: number[]): boolean =>
      (row - spot[0]) ** 2 + (col - spot[1]) ** 2 < (widePx + narrowPx) ** 2;
    const isBrighter = (disk: number[]): boolean => disk[2] / narrowPx ** 2 > (FAR_BRIGHTER * spot[2]) / widePx ** 2;
    if (!disks.some((disk) => isWithin(disk) && isBrighter(disk)))
      disks = [...disks.filter((disk) => !isWithin(disk)), spot];
  }
  return disks.sort((a, b) => a[0] - b[0]).flat();
}

async function searchBand(
  backend: Backend,
  stream: FrameStream,
  [usual, wide]: Searches,
  control: Control,
  sums: Reduction = {},
): Promise<{ band: FrameResults; reduced: Reduced }> {
  const searches: Search[] = wide ? [usual, wide] : [usual];
  const reduced = await backend.reduce(stream, { ...sums, work: searches.map(diskSearch) }, control);
  const [narrow, broad] = reduced.work as FrameResults[];
  if (!wide) return { band: narrow, reduced };
  const lists = Array.from({ length: stream.positions }, (_, position) =>
    merged(resultsAt(narrow, position), resultsAt(broad, position), usual.radiusPx, wide.radiusPx),
  );
  return {
    band: { ...narrow, starts: startsOf(lists.map((list) => list.length)), values: new Float32Array(lists.flat()) },
    reduced,
  };
}

export async function countPeaks(
  view: View,
  backend: Backend,
  searches: Searches,
  places: Int32Array,
  control: Control,
): Promise<number> {
  const { band } = await searchBand(backend, streamOf(view, backend, places), searches, control);
  return band.values.length / FOUND_VALUES;
}

/** `onBand` hears how many disks have been found in how many positions, and may throw. */
export async function findPeaks(
  view: View,
  backend: Backend,
  searches: Searches,
  beamMask: Uint8Array,
  control: Control,
  onBand: (peaks: number, positions: number) => Promise<void>,
): Promise<{ peaks: Peaks; sums: FrameSums; nonFinite: number }> {
  const positions = area(view.scanShape);
  const span = positionsPerSpan(view);
  const length = span * Math.ceil(BAND_POSITIONS / span);
  const bands: FrameResults[] = [];
  const image = (): Float64Array => new Float64Array(positions);
  const sums = { total: image(), row: image(), col: image(), beam: image() };
  let nonFinite = 0;
  let count = 0;
  for (let first = 0; first < positions; first += length) {
    const stream = streamOf(view, backend, indices(Math.min(length, positions - first), first));
    const part = partOf(control, bands.length, Math.ceil(positions / length));
    const { band, reduced } = await searchBand(backend, stream, searches, part, { masks: [beamMask], moments: true });
    for (const [name, values] of Object.entries({ ...reduced.moments, beam: reduced.sums[0] }))
      sums[name as keyof FrameSums].set(toFloat64(values), first);
    bands.push(band);
    nonFinite += reduced.nonFinite;
    count += band.values.length / FOUND_VALUES;
    await onBand(count, first + stream.positions);
    await pause(control);
  }
  return { peaks: withLoops(backend.loops, () => joinedPeaks(bands, positions)), sums, nonFinite };
}

/** The arrays that were given are spoiled. */
export function keptOf(peaks: Peaks, isKept: (position: number, peak: number) => boolean): Peaks {
  const { values, errorsPx } = peaks;
  const offsets = new Float64Array(peaks.offsets.length);
  let count = 0;
  for (let position = 0; position < offsets.length - 1; position++) {
    for (let peak = peaks.offsets[position] | 0; peak < peaks.offsets[position + 1]; peak++) {
      if (!isKept(position, peak)) continue;
      for (let i = 0; i < 3; i++) values[3 * count + i] = values[3 * peak + i];
      errorsPx[count++] = errorsPx[peak];
    }
    offsets[position + 1] = count;
  }
  return { values: values.slice(0, 3 * count), errorsPx: errorsPx.slice(0, count), offsets };
}

/** The peaks that are not of some positions. */
export function without(peaks: Peaks, positions: ReadonlyMap<number, unknown>): Peaks {
  return positions.size === 0 ? peaks : keptOf(peaks, (position) => !positions.has(position));
}
