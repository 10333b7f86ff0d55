// A result of scattered positions has them in one row. The viewer shows each at its place in the scan.
import type { Panel, PixelScale } from "../../analyses/presentation/presentation.ts";
import { ndArray } from "../../core/arrays.ts";
import { area, type Pair, sameShape, shapeOfRegion } from "../../core/geometry.ts";
import type { Result } from "../../dataset/provenance.ts";

/** The result's own position for one that counts from the corner of its region. Undefined if it has none there. */
export function positionIn({ source }: Result, [row, col]: Pair): Pair | undefined {
  const { positions, region, scanShape = [0, 0] } = source;
  if (!positions || !region) return row < scanShape[0] && col < scanShape[1] ? [row, col] : undefined;
  const index = positions.findIndex((at) => at[0] === region.rows[0] + row && at[1] === region.cols[0] + col);
  return index < 0 ? undefined : [0, index];
}

export function inPlace(panel: Panel, { source: { positions, region } }: Result, scale: PixelScale): Panel {
  if (!positions || !region || panel.across || !sameShape(panel.array.shape, [1, positions.length])) return panel;
  const shape = shapeOfRegion(region);
  const values = new Float64Array(area(shape)).fill(panel.colours ? 0 : Number.NaN);
  for (const [index, [row, col]] of positions.entries())
    values[(row - region.rows[0]) * shape[1] + col - region.cols[0]] = Number(panel.array.data[index]);
  return { ...panel, array: ndArray("float64", shape, values), scale, marks: undefined };
}
