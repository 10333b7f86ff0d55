// The disks of a whole scan, and the pass that finds them.
import type { Backend } from "../../compute/backend.ts";
import type { FrameResults } from "../../compute/frame-work.ts";
import { indices } from "../../core/arrays.ts";
import { type Control, partOf, pause } from "../../core/control.ts";
import { area } from "../../core/geometry.ts";
import { positionsPerSpan } from "../../dataset/reading.ts";
import { streamOf } from "../../dataset/stream.ts";
import type { View } from "../../dataset/view.ts";
import { FOUND_VALUES, type Search } from "./rules.ts";
import { diskSearch } from "./search.ts";

export interface Peaks {
  /** Row, column and intensity of each disk. */
  readonly values: Float32Array;
  readonly errorsPx: Float32Array;
  /** The number of each position's first disk, and then how many there are in all. */
  readonly offsets: Float64Array;
}

/** Each disk is held twice for a moment, and the back end holds a band of them. */
export const BYTES_PER_PEAK = 36;
/** The scan is searched in bands of about this many positions, so that the back end never holds all the disks. */
const BAND_POSITIONS = 16_384;

function joined(bands: readonly FrameResults[], positions: number): Peaks {
  const count = bands.reduce((total, { values }) => total + values.length / FOUND_VALUES, 0);
  const peaks = {
    values: new Float32Array(3 * count),
    errorsPx: new Float32Array(count),
    offsets: new Float64Array(positions + 1),
  };
  let position = 0;
  for (const { starts, values } of bands) {
    const first = peaks.offsets[position];
    for (let at = 0, peak = first; at < values.length; at += FOUND_VALUES, peak++) {
      for (let i = 0; i < 3; i++) peaks.values[3 * peak + i] = values[at + i];
      peaks.errorsPx[peak] = values[at + 3];
    }
    for (let i = 1; i < starts.length; i++) peaks.offsets[++position] = first + starts[i] / FOUND_VALUES;
  }
  return peaks;
}

export async function countPeaks(
  view: View,
  backend: Backend,
  search: Search,
  places: Int32Array,
  control: Control,
): Promise<number> {
  const { work } = await backend.reduce(streamOf(view, backend, places), { work: [diskSearch(search)] }, control);
  return (work as FrameResults[])[0].values.length / FOUND_VALUES;
}

/** `onBand` hears how many disks have been found in how many positions, and may throw. */
export async function findPeaks(
  view: View,
  backend: Backend,
  search: Search,
  control: Control,
  onBand: (peaks: number, positions: number) => Promise<void>,
): Promise<{ peaks: Peaks; nonFinite: number }> {
  const positions = area(view.scanShape);
  const span = positionsPerSpan(view);
  const length = span * Math.ceil(BAND_POSITIONS / span);
  const bands: FrameResults[] = [];
  let nonFinite = 0;
  let count = 0;
  for (let first = 0; first < positions; first += length) {
    const stream = streamOf(view, backend, indices(Math.min(length, positions - first), first));
    const part = partOf(control, bands.length, Math.ceil(positions / length));
    const reduced = await backend.reduce(stream, { work: [diskSearch(search)] }, part);
    const [band] = reduced.work as FrameResults[];
    bands.push(band);
    nonFinite += reduced.nonFinite;
    count += band.values.length / FOUND_VALUES;
    await onBand(count, first + stream.positions);
    await pause(control);
  }
  return { peaks: joined(bands, positions), nonFinite };
}
