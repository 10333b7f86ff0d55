// The value and the position of a pixel, in words.
import type { Centre, PixelScale, Plot } from "../../../analyses/presentation/presentation.ts";
import type { Pair } from "../../../core/geometry.ts";
import { apply } from "../../../core/linear-algebra.ts";
import { formatLength, formatNumber } from "../../../core/text.ts";
import type { Raster } from "./picture.ts";

/** Nobody can read "1 1/Å". */
export const printedUnit = (unit: string): string => unit.replace(/^1\/(.+)/, "$1⁻¹");

export function formatDistance(distance: number, unit: string): string {
  return unit === "Å" ? formatLength(distance) : `${formatNumber(distance)} ${printedUnit(unit)}`;
}

function valueAt({ array, across, colours, factor = 1, unit = "" }: Raster, at: number): string {
  if (colours) return colours.find(({ colour }) => colour === array.values[at])?.label ?? "";
  const parts = [array, ...(across ? [across] : [])].map(({ values }) => values[at] * factor);
  if (parts.some(Number.isNaN)) return "no value";
  return `${parts.map((value) => formatNumber(value, Number.isInteger(value) ? 16 : 5)).join(", ")} ${unit}`.trim();
}

/** In the scale's unit, and without any elliptical distortion. */
export function lengthOf({ scale: { size }, centre }: Raster, offsets: Pair): number {
  const [down, across] = centre?.rounding ? apply(centre.rounding, offsets) : offsets;
  return Math.hypot(down * size[0], across * size[1]);
}

/** One unit of a radius in 1/Å, if that is known. */
export function perAngstromOf({ unit }: PixelScale, { wavelengthAngstrom }: Partial<Centre> = {}): number | undefined {
  if (unit === "mrad") return wavelengthAngstrom && 1e-3 / wavelengthAngstrom;
  return unit === "1/Å" ? 1 : undefined;
}

function spacingAt(radius: number, perAngstrom = 0): string[] {
  return radius * perAngstrom > 0 ? [`d = ${formatLength(1 / (radius * perAngstrom))}`] : [];
}

function positionOf(raster: Raster, [row, col]: Pair): string[] {
  const { array, scale, centre, isPolar } = raster;
  const { size, unit } = scale;
  if (!centre && !isPolar)
    return unit === "px" ? [] : [[row * size[0], col * size[1]].map((at) => formatDistance(at, unit)).join(", ")];
  const radius = centre ? lengthOf(raster, [row - centre.at[0], col - centre.at[1]]) : col * size[1];
  return [
    ...(isPolar ? [`${formatNumber((360 * row) / array.shape[0], 4)}°`] : []),
    `${formatDistance(radius, unit)} from the centre`,
    ...spacingAt(radius, perAngstromOf(scale, centre)),
  ];
}

/** `values` has one for each series, unless that has none at `at`. */
export function plotReadoutOf(
  { x, y, series }: Plot,
  at: number,
  values: readonly (number | null | undefined)[],
): string {
  const amount = (value: number, unit = ""): string => `${formatNumber(value, 5)} ${printedUnit(unit)}`.trim();
  const known = values.flatMap((value, index) =>
    typeof value === "number" ? `${series[index].label ?? y.label} ${amount(value, y.unit)}` : [],
  );
  return [`${x.label} ${amount(at, x.unit)}`, ...spacingAt(at, x.perAngstrom), ...known].join(" · ");
}

/** Nothing, beyond the raster's edge. */
export function readoutOf(raster: Raster, point: Pair): string {
  const [rows, cols] = raster.array.shape;
  const [row, col] = point.map((at) => Math.round(at) + 0);
  if ((raster.isDiagram && !raster.isPolar) || !(row >= 0 && row < rows && col >= 0 && col < cols)) return "";
  return [valueAt(raster, row * cols + col), `(${row}, ${col})`, ...positionOf(raster, [row, col])]
    .filter(Boolean)
    .join(" · ");
}
