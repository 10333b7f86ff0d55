import { invalidOption } from "./errors.ts";

/** (row, column), as every pair is. */
export type Pair = readonly [row: number, col: number];

/** Half-open ranges of rows and columns. */
export interface Region {
  readonly rows: readonly [start: number, end: number];
  readonly cols: readonly [start: number, end: number];
}

export function area([rows, cols]: Pair): number {
  return rows * cols;
}

export const distance = (a: Pair, b: Pair): number => Math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2);

export function wholeRegion([rows, cols]: Pair): Region {
  return { rows: [0, rows], cols: [0, cols] };
}

export function shapeOfRegion({ rows, cols }: Region): Pair {
  return [rows[1] - rows[0], cols[1] - cols[0]];
}

/** Partial bins at the far edges stay, so sizes round up. */
export function binnedShape([rows, cols]: Pair, bin: number): Pair {
  return [Math.ceil(rows / bin), Math.ceil(cols / bin)];
}

export function sameShape(a: readonly number[], b: readonly number[]): boolean {
  return a.length === b.length && a.every((length, axis) => length === b[axis]);
}

export function formatShape(shape: readonly number[]): string {
  return shape.join(" × ");
}

export function checkRegion(region: Region | undefined, shape: Pair, what: "scan" | "detector"): Region {
  if (region === undefined) return wholeRegion(shape);
  const fits = (range: readonly number[] | undefined, length: number): boolean =>
    range?.length === 2 && range.every(Number.isInteger) && range[0] >= 0 && range[0] < range[1] && range[1] <= length;
  if (fits(region.rows, shape[0]) && fits(region.cols, shape[1]))
    return { rows: [...region.rows], cols: [...region.cols] };
  const written = `${region.rows?.join?.(":")},${region.cols?.join?.(":")}`;
  throw invalidOption(`the region ${written} is empty or reaches outside the ${formatShape(shape)} ${what}`);
}

/** The signed frequency index at each place of a transform, in NumPy's `fftfreq` order. */
export function frequencyIndex(place: number, length: number): number {
  return place < length / 2 ? place : place - length;
}

export function modulo(value: number, period: number): number {
  return ((value % period) + period) % period;
}

/** Into (-180, 180]. */
export function wrapDegrees(degrees: number): number {
  return degrees > -180 && degrees <= 180 ? degrees : 180 - modulo(180 - degrees, 360);
}
