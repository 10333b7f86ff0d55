// Statistics that a few wild values do not move.
import { median, select } from "../../core/maths.ts";

/** So many values fix a median within a few percent of their spread. */
const ENOUGH = 2048;

export interface Spread {
  readonly middle: number;
  /** The standard deviation, were the values normal. */
  readonly deviation: number;
}

/** The finite ones among some of the values. The stride is odd, so as not to keep to a few columns of a scan. */
function thinned(values: ArrayLike<number>): Float64Array {
  const stride = Math.floor(values.length / ENOUGH) | 1;
  const kept = new Float64Array(Math.ceil(values.length / stride));
  let count = 0;
  for (let at = 0; at < values.length; at += stride) if (Number.isFinite(values[at])) kept[count++] = values[at];
  return kept.subarray(0, count);
}

/** NaN if no value is finite. */
export function percentile(values: ArrayLike<number>, share: number): number {
  const kept = thinned(values);
  return kept.length > 0 ? select(kept, Math.min(kept.length - 1, Math.floor(share * kept.length))) : Number.NaN;
}

export function spreadOf(values: ArrayLike<number>): Spread {
  const kept = thinned(values);
  const middle = median(kept);
  for (let at = 0; at < kept.length; at++) kept[at] = Math.abs(kept[at] - middle);
  return { middle, deviation: 1.4826 * median(kept) };
}
