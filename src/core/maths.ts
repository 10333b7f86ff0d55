// Small statistics, in float64.
import { toFloat64 } from "./arrays.ts";
import { twinned } from "./loops.ts";

const sumOfPowers = twinned("sumOfPowers", (values: Float64Array, centre: number, power: 1 | 2 | 3): number => {
  let total = 0;
  for (let i = 0; i < values.length; i++) {
    const offset = values[i] - centre;
    total += power === 1 ? offset : power === 2 ? offset * offset : offset * offset * offset;
  }
  return total;
});

/** Both ends count. */
export function countWithin(values: Float64Array, least: number, most: number): number {
  let count = 0;
  for (let i = 0; i < values.length; i++) if (values[i] >= least && values[i] <= most) count++;
  return count;
}

export function sum(values: ArrayLike<number>): number {
  if (values instanceof Float64Array) return sumOfPowers(values, 0, 1);
  let total = 0;
  for (let i = 0; i < values.length; i++) total += values[i];
  return total;
}

export function mean(values: ArrayLike<number>): number {
  return sum(values) / values.length;
}

/** Every so many of the items, from the first, so that no more than `most` remain. */
export function thinned<Item>(items: readonly Item[], most: number): Item[] {
  return items.filter((_, at) => at % Math.ceil(items.length / most) === 0);
}

export function dot(a: ArrayLike<number>, b: ArrayLike<number>): number {
  let total = 0;
  for (let i = 0; i < a.length; i++) total += a[i] * b[i];
  return total;
}

export function addMultiple(sum: Float32Array | Float64Array, factor: number, values: ArrayLike<number>): void {
  for (let at = 0; at < sum.length; at++) sum[at] += factor * values[at];
}

export function clamp(value: number, least: number, most: number): number {
  return Math.min(most, Math.max(least, value));
}

/** The value that sorting would put at `rank`. Reorders `values`, smaller ones before that place. */
export function select(values: Float32Array | Float64Array, rank: number): number {
  let low = 0;
  let high = values.length - 1;
  while (low < high) {
    const pivot = values[rank];
    let left = low;
    let right = high;
    while (left <= right) {
      while (values[left] < pivot) left++;
      while (values[right] > pivot) right--;
      if (left > right) break;
      const held = values[left];
      values[left++] = values[right];
      values[right--] = held;
    }
    if (right < rank) low = left;
    if (rank < left) high = right;
  }
  return values[rank];
}

/** The upper of the middle two for an even count; 0 for no values. */
export function median(values: ArrayLike<number>): number {
  return values.length === 0 ? 0 : select(new Float64Array(values), values.length >> 1);
}

/** Pearson's coefficient; 0 if either side is constant. */
export function correlation(a: ArrayLike<number>, b: ArrayLike<number>): number {
  const meanA = mean(a);
  const meanB = mean(b);
  let cross = 0;
  let squaresA = 0;
  let squaresB = 0;
  for (let i = 0; i < a.length; i++) {
    cross += (a[i] - meanA) * (b[i] - meanB);
    squaresA += (a[i] - meanA) * (a[i] - meanA);
    squaresB += (b[i] - meanB) * (b[i] - meanB);
  }
  return squaresA > 0 && squaresB > 0 ? cross / Math.sqrt(squaresA * squaresB) : 0;
}

/** 0 for constant values. */
export function skewness(given: Float32Array | Float64Array): number {
  const values = toFloat64(given);
  const centre = mean(values);
  const squares = sumOfPowers(values, centre, 2);
  return squares > 0 ? (sumOfPowers(values, centre, 3) * Math.sqrt(values.length)) / squares ** 1.5 : 0;
}
