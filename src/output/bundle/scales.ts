// What each array of a result is measured in, for its manifest and its exports.
import {
  type ArrayScale,
  axesOf,
  type Panel,
  type Presentation,
  scanScale,
} from "../../analyses/presentation/presentation.ts";
import type { ArrayDtype, NdArray } from "../../core/arrays.ts";
import { sameShape } from "../../core/geometry.ts";
import type { Result } from "../../dataset/provenance.ts";

/** Fractions are shown as percentages, and radians as degrees. */
function storedUnit({ unit, factor }: Panel): Pick<ArrayScale, "unit" | "factor"> {
  if (unit === "%" && factor === 100) return {};
  return unit === "°" && factor === 180 / Math.PI ? { unit: "rad" } : { unit, factor };
}

/** Those of a pattern are zero at the direct beam. */
function axesOfPanel({ scale, disk }: Panel): ArrayScale["axes"] {
  const axes = axesOf(scale);
  return disk ? [disk.row, disk.col].map((at, i) => ({ ...axes[i], start: -at * axes[i].step })) : axes;
}

/** An array that nothing describes is over the scan if it begins with the scan's shape, and that is not the detector's too. */
function axesByShape(shape: readonly number[], result: Result): ArrayScale["axes"] {
  const { scanShape = [], detectorShape = [] } = result.source;
  const isOverScan = sameShape(shape.slice(0, 2), scanShape) && !sameShape(scanShape, detectorShape);
  const known = isOverScan ? axesOf(scanScale(result)) : [];
  return shape.map((_, axis) => known[axis] ?? null);
}

export function scalesOf(result: Result, { panels, scales = {} }: Presentation): Record<string, ArrayScale> {
  function scaleOf(name: string, array: NdArray<ArrayDtype>): ArrayScale {
    if (Object.hasOwn(scales, name)) return scales[name];
    const panel =
      panels.find((each) => each.name === name && sameShape(each.array.shape, array.shape) && !each.across) ??
      panels.find((each) => each.array === array);
    return panel ? { axes: axesOfPanel(panel), ...storedUnit(panel) } : { axes: axesByShape(array.shape, result) };
  }
  const entries = Object.entries(result.arrays).flatMap(([name, array]) =>
    array ? [[name, scaleOf(name, array)]] : [],
  );
  return Object.fromEntries(entries);
}
