// From values to colours and histograms, in float32. The viewer runs this file in the browser.
import { select } from "../base/maths.ts";

export type Limits = readonly [low: number, high: number];

/** Percentiles of the finite values, interpolated as NumPy does. 0 and 0 if there are none. */
export function percentileLimits(values: Float32Array, lowPercent: number, highPercent: number): Limits {
  const finite = new Float32Array(values.length);
  let count = 0;
  for (let i = 0; i < values.length; i++) if (Number.isFinite(values[i])) finite[count++] = values[i];
  if (count === 0) return [0, 0];
  const percentile = (percent: number): number => {
    const place = (percent / 100) * (count - 1);
    const rank = Math.ceil(place);
    const above = select(finite.subarray(0, count), rank);
    const below = rank > place ? select(finite.subarray(0, rank), rank - 1) : above;
    return Math.fround(above - (rank - place) * (above - below));
  };
  return [percentile(lowPercent), percentile(highPercent)];
}

function logScale(value: number): number {
  return Math.fround(Math.sign(value) * Math.log1p(Math.abs(value)));
}

/** From a value to 0..1. NaN gives 0, and a collapsed range the middle. */
function normaliser(limits: Limits, log: boolean): (value: number) => number {
  const [low, high] = limits.map((limit) => (log ? logScale(Math.fround(limit)) : Math.fround(limit)));
  const range = Math.fround(high - low);
  return (value) => {
    if (Number.isNaN(value)) return 0;
    const normalised = range === 0 ? 0.5 : Math.fround(Math.fround((log ? logScale(value) : value) - low) / range);
    return normalised > 0 ? Math.min(1, normalised) : 0;
  };
}

export function colorIndices(values: Float32Array, limits: Limits, log: boolean): Uint8Array {
  const [normalise, indices] = [normaliser(limits, log), new Uint8Array(values.length)];
  for (let i = 0; i < values.length; i++) indices[i] = Math.fround(255 * normalise(values[i]));
  return indices;
}

/** 256 bins over the finite values. Those beyond the limits fall in the end bins. */
export function histogramCounts(values: Float32Array, limits: Limits, log: boolean): Uint32Array {
  const [normalise, counts] = [normaliser(limits, log), new Uint32Array(256)];
  for (let i = 0; i < values.length; i++)
    if (Number.isFinite(values[i])) counts[Math.min(Math.floor(256 * normalise(values[i])), 255)]++;
  return counts;
}

export function toRgba(indices: Uint8Array, palette: ArrayLike<number>): Uint8Array {
  const rgba = new Uint8Array(4 * indices.length).fill(255);
  for (let i = 0; i < indices.length; i++)
    for (let channel = 0; channel < 3; channel++) rgba[4 * i + channel] = palette[3 * indices[i] + channel];
  return rgba;
}
