// From values to colours as reports, figures and the viewer show them.
import { colorIndices, type Limits } from "./scale.ts";

/** The log scale is linear below 1, so an image of any brightness is first multiplied to span three decades. */
export function stretchOf([, high]: Limits, log: boolean): number {
  return log && high > 0 ? 1000 / high : 1;
}

export function indicesOf(values: Float32Array, limits: Limits, log = false): Uint8Array {
  const stretch = stretchOf(limits, log);
  return colorIndices(values, [limits[0] * stretch, limits[1] * stretch], log, stretch);
}
