// A raster's values along a line or by radius, and the tool that draws the line.
import type { Centre, Mark, Plot } from "../../../analyses/presentation/presentation.ts";
import type { Pair } from "../../../core/geometry.ts";
import { clamp } from "../../../core/maths.ts";
import { formatNumber } from "../../../core/text.ts";
import type { Raster } from "./picture.ts";
import { formatDistance, lengthOf, perAngstromOf, printedUnit } from "./readout.ts";
import { mapPair, type Tool } from "./stage.ts";

/** Its ends, as shares of the raster's height and width. */
type Line = readonly [from: Pair, to: Pair];

export const FIRST_LINE: Line = [
  [0.5, 0.1],
  [0.5, 0.9],
];

/** Ends lie on pixels, so that a profile along a row has that row's own values. */
function pixelOf(shares: Pair, shape: Pair): Pair {
  return mapPair((axis) => clamp(Math.floor(shares[axis] * shape[axis]), 0, shape[axis] - 1));
}

function sharesOf(point: Pair, shape: Pair): Pair {
  return mapPair((axis) =>
    Number(((clamp(Math.round(point[axis]), 0, shape[axis] - 1) + 0.5) / shape[axis]).toFixed(7)),
  );
}

function between(values: ArrayLike<number>, cols: number, [row, col]: Pair): number {
  let total = 0;
  for (const atRow of new Set([Math.floor(row), Math.ceil(row)]))
    for (const atCol of new Set([Math.floor(col), Math.ceil(col)]))
      total += (1 - Math.abs(row - atRow)) * (1 - Math.abs(col - atCol)) * values[atRow * cols + atCol];
  return total;
}

/** About one bilinear sample for each pixel of its length. */
export function profileOf(raster: Raster, line: Line): Plot {
  const { array, across, scale, unit, factor = 1, isPolar } = raster;
  const [from, to] = line.map((end) => pixelOf(end, array.shape));
  const steps = Math.max(1, Math.round(Math.hypot(to[0] - from[0], to[1] - from[1])));
  const offsets = mapPair((axis) => to[axis] - from[axis]);
  // Sectors have no length.
  const [length, lengthUnit] =
    isPolar && offsets[0] !== 0 ? [Math.hypot(...offsets), "px"] : [lengthOf(raster, offsets), scale.unit];
  const points = Array.from({ length: steps + 1 }, (_, step) =>
    mapPair((axis) => from[axis] + ((to[axis] - from[axis]) * step) / steps),
  );
  const series = [array, ...(across ? [across] : [])].map(({ values }, part) => ({
    label: across && ["down", "across"][part],
    x: points.map((_, step) => (length * step) / steps),
    y: points.map((point) => factor * between(values, array.shape[1], point)),
  }));
  return {
    name: "profile",
    title: `(${from.join(", ")}) to (${to.join(", ")}): ${formatDistance(length, lengthUnit)}`,
    x: { label: "Distance", unit: printedUnit(lengthUnit) },
    y: { label: "Value", unit },
    series,
  };
}

/** The mean of the finite values in rings of one pixel's width, about a pattern's or a spectrum's centre. */
export function radialProfileOf(raster: Raster, centre: Centre): Plot {
  const { array, scale, unit, factor = 1, log } = raster;
  const [rows, cols] = array.shape;
  const ringWidth = Math.max(...scale.size);
  const totals: number[] = [];
  const counts: number[] = [];
  for (let at = 0; at < rows * cols; at++) {
    if (!Number.isFinite(array.values[at])) continue;
    const ring = Math.round(
      lengthOf(raster, [Math.floor(at / cols) - centre.at[0], (at % cols) - centre.at[1]]) / ringWidth,
    );
    totals[ring] = (totals[ring] ?? 0) + array.values[at];
    counts[ring] = (counts[ring] ?? 0) + 1;
  }
  const x = Array.from(totals, (_, ring) => ring * ringWidth);
  return {
    name: "profile",
    title: `${centre.rounding ? "Ellipses" : "Circles"} about (${centre.at.map((at) => formatNumber(at, 4)).join(", ")})`,
    x: { label: "Radius", unit: printedUnit(scale.unit), perAngstrom: perAngstromOf(scale, centre) },
    y: { label: "Mean", unit, log },
    series: [{ x, y: Array.from(totals, (total, ring) => (factor * total) / counts[ring]) }],
  };
}

export function lineMark(line: Line, shape: Pair): Mark {
  const [from, to] = line.map((end) => pixelOf(end, shape));
  return { kind: "arrow", from, to, colour: "yellow" };
}

/** A drag takes an end that is near, and otherwise draws a new line. */
export function lineTool(line: Line, shape: Pair, onLine: (line: Line) => void): Tool {
  const [from, to] = line.map((end) => pixelOf(end, shape));
  const set = (first: Pair, last: Pair): void => onLine([sharesOf(first, shape), sharesOf(last, shape)]);
  return {
    name: "line",
    title: "Line profile",
    grab(start, reachPx) {
      const isNear = (end: Pair): boolean => Math.hypot(end[0] - start[0], end[1] - start[1]) < reachPx;
      if (isNear(from) && !isNear(to)) return { move: (at) => set(at, to) };
      return { move: (at) => set(isNear(to) ? from : start, at) };
    },
    nudge: (by) =>
      set(
        from,
        mapPair((axis) => to[axis] + by[axis]),
      ),
    confirm: () => set(to, from),
  };
}
