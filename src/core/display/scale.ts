// From values to colours and histograms, in float32. The viewer runs this file in the browser.
import { release } from "../arrays.ts";
import { twinned } from "../loops.ts";
import { select } from "../maths.ts";

export type Limits = readonly [low: number, high: number];

/** Of `values`, which it reorders, at a rank that need not be whole. */
function interpolated(values: Float32Array, place: number): number {
  const rank = Math.ceil(place);
  const above = select(values, rank);
  const below = rank > place ? select(values.subarray(0, rank), rank - 1) : above;
  return Math.fround(above - (rank - place) * (above - below));
}

/** Copies the finite values that are not between `low` and `high`. Returns how many those were, and counts the others. */
const copyOutside = twinned(
  "copyOutside",
  (values: Float32Array, low: number, high: number, out: Float32Array, between: Float64Array): number => {
    let copied = 0;
    let count = 0;
    for (let i = 0; i < values.length; i++) {
      const value = values[i];
      if (value > low && value < high) count++;
      else if (value - value === 0) out[copied++] = value;
    }
    between[0] = count;
    return copied;
  },
);

/** Percentiles of the finite values, interpolated as NumPy does. 0 and 0 if there are none. */
export function percentileLimits(values: Float32Array, lowPercent: number, highPercent: number): Limits {
  // Limits lie in the tails, so the middle of a small sample is first tried as a range to leave out.
  const sample = new Float32Array(128);
  for (let i = 0; i < sample.length; i++) sample[i] = values[Math.floor(((i * 0.618034) % 1) * values.length)];
  sample.sort();
  const out = new Float32Array(values.length);
  for (const [low, high] of [
    [sample[4], sample[123]],
    [0, 0],
  ]) {
    const between = new Float64Array(1);
    const copied = copyOutside(values, low, high, out, between);
    const count = copied + between[0];
    if (count === 0) break;
    const tails = out.subarray(0, copied);
    const [first, second] = [lowPercent, highPercent].map((percent) => {
      const place = (percent / 100) * (count - 1);
      if (copied === count) return interpolated(tails, place);
      const fromTop = place - (count - copied);
      if (place <= copied - 1 && select(tails, Math.ceil(place)) <= low) return interpolated(tails, place);
      return fromTop >= 0 && select(tails, Math.floor(fromTop)) >= high ? interpolated(tails, fromTop) : undefined;
    });
    if (first === undefined || second === undefined) continue;
    release(out);
    return [first, second];
  }
  return [0, 0];
}

function logScale(value: number): number {
  const size = Math.abs(value);
  // Away from 0 the two agree in float32, and the plain logarithm is quicker.
  return Math.fround(Math.sign(value) * (size < 0.5 ? Math.log1p(size) : Math.log(1 + size)));
}

function onLogScale(values: Float32Array, stretch: number): Float32Array {
  const out = new Float32Array(values.length);
  for (let i = 0; i < values.length; i++) out[i] = values[i] === 0 ? 0 : logScale(Math.fround(values[i] * stretch));
  return out;
}

/** From 0 to 1. NaN gives 0, and a collapsed range the middle. */
function normalised(value: number, low: number, range: number): number {
  const share = range === 0 && !Number.isNaN(value) ? 0.5 : Math.fround(Math.fround(value - low) / range);
  return share > 0 ? Math.min(1, share) : 0;
}

function scaled(
  values: Float32Array,
  limits: Limits,
  log: boolean,
  stretch = 1,
): [values: Float32Array, low: number, range: number] {
  const [low, high] = limits.map((limit) => (log ? logScale(Math.fround(limit)) : Math.fround(limit)));
  return [log ? onLogScale(values, stretch) : values, low, Math.fround(high - low)];
}

/** The array clamps, and takes NaN as 0. */
const indexColours = twinned(
  "indexColours",
  (out: Uint8ClampedArray, values: Float32Array, low: number, range: number): void => {
    for (let i = 0; i < values.length; i++)
      out[i] = Math.floor(Math.fround(255 * Math.fround(Math.fround(values[i] - low) / range)));
  },
);

function indicesOf(values: Float32Array, low: number, range: number): Uint8Array {
  if (range === 0) return Uint8Array.from(values, (value) => 255 * normalised(value, low, range));
  const indices = new Uint8ClampedArray(values.length);
  indexColours(indices, values, low, range);
  return new Uint8Array(indices.buffer);
}

/** On a logarithmic scale, the values are first multiplied by `stretch`. */
export function colorIndices(values: Float32Array, limits: Limits, log: boolean, stretch = 1): Uint8Array {
  const [shown, low, range] = scaled(values, limits, log, stretch);
  const indices = indicesOf(shown, low, range);
  if (log) release(shown);
  return indices;
}

/** 256 bins over the finite values. Those beyond the limits fall in the end bins. */
export function histogramCounts(values: Float32Array, limits: Limits, log: boolean): Uint32Array {
  const [shown, low, range] = scaled(values, limits, log);
  const counts = new Uint32Array(256);
  for (let i = 0; i < shown.length; i++)
    if (Number.isFinite(shown[i])) counts[Math.min(Math.floor(256 * normalised(shown[i], low, range)), 255)]++;
  return counts;
}

export function toRgba(indices: Uint8Array, palette: ArrayLike<number>): Uint8Array {
  const rgba = new Uint8Array(4 * indices.length).fill(255);
  for (let i = 0; i < indices.length; i++)
    for (let channel = 0; channel < 3; channel++) rgba[4 * i + channel] = palette[3 * indices[i] + channel];
  return rgba;
}

/** Paints the pixels whose values are NaN. */
export function withNanColour(rgba: Uint8Array, values: Float32Array, colour: ArrayLike<number>): Uint8Array {
  for (let i = 0; i < values.length; i++) if (Number.isNaN(values[i])) rgba.set(colour, 4 * i);
  return rgba;
}
