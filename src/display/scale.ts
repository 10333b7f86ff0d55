// From values to colour indices, in float32.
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

/** NaN gives 0, and a collapsed range the middle. */
export function colorIndices(values: Float32Array, limits: Limits, log: boolean): Uint8Array {
  const [low, high] = limits.map((limit) => (log ? logScale(Math.fround(limit)) : Math.fround(limit)));
  const range = Math.fround(high - low);
  const indices = new Uint8Array(values.length);
  for (let i = 0; i < values.length; i++) {
    const value = log ? logScale(values[i]) : values[i];
    if (Number.isNaN(value)) continue;
    const normalised = range === 0 ? 0.5 : Math.fround(Math.fround(value - low) / range);
    indices[i] = normalised >= 1 ? 255 : normalised > 0 ? Math.fround(255 * normalised) : 0;
  }
  return indices;
}
