// Pictures that are made from the disks alone. Descan is taken out of both.

import { forEachIndex } from "../../core/garbage.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { twinned } from "../../core/loops.ts";
import { type Origins, peakNear } from "./origins.ts";
import type { Peaks } from "./peaks.ts";

const addToMap = twinned(
  "addToMap",
  (
    map: Float64Array,
    values: Float32Array,
    offsets: Float64Array,
    originRows: Float32Array,
    originCols: Float32Array,
    rows: number,
    cols: number,
    centreRow: number,
    centreCol: number,
  ): void => {
    for (let position = 0; position < originRows.length; position++) {
      const down = centreRow - originRows[position];
      const across = centreCol - originCols[position];
      for (let peak = offsets[position]; peak < offsets[position + 1]; peak++) {
        const row = values[3 * peak] + down;
        const col = values[3 * peak + 1] + across;
        if (!(row >= 0 && col >= 0 && row < rows - 1 && col < cols - 1)) continue;
        const at = Math.floor(row) * cols + Math.floor(col);
        const lower = row - Math.floor(row);
        const right = col - Math.floor(col);
        map[at] += (1 - lower) * (1 - right);
        map[at + 1] += (1 - lower) * right;
        map[at + cols] += lower * (1 - right);
        map[at + cols + 1] += lower * right;
      }
    }
  },
);

/** How many disks fell on each pixel, once each pattern is moved to put its direct beam at the centre. */
export function mapOfDisks({ values, offsets }: Peaks, { rows, cols, centre }: Origins, shape: Pair): Float32Array {
  const map = new Float64Array(area(shape));
  addToMap(map, values, offsets, rows, cols, ...shape, ...centre);
  return new Float32Array(map);
}

/** The intensity of each position's disk at a place on that map, or 0 where it has none. */
export function darkFieldImage(peaks: Peaks, origins: Origins, [row, col]: Pair, radiusPx: number): Float32Array {
  const image = new Float32Array(origins.rows.length);
  forEachIndex(image.length, (position) => {
    const place: Pair = [
      row - origins.centre[0] + origins.rows[position],
      col - origins.centre[1] + origins.cols[position],
    ];
    const peak = peakNear(peaks, position, place, Math.max(3, radiusPx));
    if (peak >= 0) image[position] = peaks.values[3 * peak + 2];
  });
  return image;
}
