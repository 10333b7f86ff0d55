// Statistics that a few wild values do not move.

/** So many values fix a median within a few percent of their spread. */
const ENOUGH = 2048;
/** In standard deviations. */
const NORMAL_QUARTILE = 0.6745;

export interface Spread {
  readonly middle: number;
  /** The standard deviation, were the values normal. */
  readonly deviation: number;
}

/** The finite ones among some of the values, in order. The stride is odd, so as not to keep to a few columns of a scan. */
function sortedSample(values: ArrayLike<number>, most: number): Float64Array {
  const stride = Math.floor(values.length / most) | 1;
  const kept = new Float64Array(Math.ceil(values.length / stride));
  let count = 0;
  for (let at = 0; at < values.length; at += stride) if (Number.isFinite(values[at])) kept[count++] = values[at];
  // The built-in sort needs no compiling, and so beats a selection on so few.
  return kept.subarray(0, count).sort();
}

/** NaN if no value is finite. */
export function percentile(values: ArrayLike<number>, share: number, most = ENOUGH): number {
  const kept = sortedSample(values, most);
  return kept[Math.min(kept.length - 1, Math.floor(share * kept.length))] ?? Number.NaN;
}

/** The standard deviation of normal values about 0, from the median of their sizes. NaN if no value is finite. */
export function deviationAboutZero(values: ArrayLike<number>): number {
  return percentile(Float64Array.from(values, Math.abs), 0.5) / NORMAL_QUARTILE;
}

/** From the quartiles. Both are 0 if no value is finite. */
export function spreadOf(values: ArrayLike<number>): Spread {
  const kept = sortedSample(values, ENOUGH);
  const quarter = kept.length >> 2;
  return {
    middle: kept[kept.length >> 1] ?? 0,
    deviation: (kept[kept.length - 1 - quarter] - kept[quarter]) / (2 * NORMAL_QUARTILE) || 0,
  };
}
