// Numbers in HDF5 files that have a unit.
import type { Hdf5Node } from "../../hdf5/tree.ts";
import { inUnits, type Units } from "../../units.ts";

export function unitOf(node: Hdf5Node | undefined): string | undefined {
  return node?.textAttribute("units") || node?.textAttribute("unit") || undefined;
}

/** A dataset's own `units` wins over the usual unit. NaN if it is absent, or its unit is not one of `units`. */
export function measured(group: Hdf5Node | undefined, path: string, units: Units, usualUnit?: string): number {
  return inUnits(group?.number(path), unitOf(group?.get(path)) ?? usualUnit, units);
}

/** The spacing of an axis's values, if it is even. */
export function evenStep(listed: ArrayLike<unknown> = []): number | undefined {
  const values = Array.from(listed, Number);
  const step = (values[values.length - 1] - values[0]) / (values.length - 1);
  const even = values.every((value, at) => Math.abs(value - values[0] - at * step) <= 0.05 * Math.abs(step));
  return even ? step : undefined;
}
