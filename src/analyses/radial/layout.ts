// The rings that cover a detector, and the mean pattern unrolled along them.
import type { Pair } from "../../core/geometry.ts";
import { apply } from "../../core/linear-algebra.ts";
import type { View } from "../../dataset/view.ts";
import { valueAt } from "../../instrument/beam/pattern.ts";
import { descanAt, wanderPx } from "../../instrument/geometry/descan.ts";
import { roundingMatrix } from "../../instrument/geometry/geometry.ts";
import type { Measured, RingGeometry } from "./geometry.ts";
import { CELL, CELL_VALUES, type Rings, ringSums } from "./rings.ts";

export function layoutOf(
  { detectorShape: [rows, cols] }: View,
  { disk, ellipse, descan }: RingGeometry,
  widthPx: number,
): Pick<Rings, "toRings" | "rings"> {
  const rounding = roundingMatrix(ellipse);
  const corners = [0, rows - 1].flatMap((row) =>
    [0, cols - 1].map((col) => Math.hypot(...apply(rounding, [row - disk.row, col - disk.col]))),
  );
  const furthestPx = Math.max(...corners) + (descan ? wanderPx(descan) / 2 : 0);
  return { toRings: rounding.map((part) => part / widthPx), rings: Math.round(furthestPx / widthPx) + 1 };
}

/** Centres are rounded to this, so that a run of frames can share one list of each ring's pixels. */
const CENTRE_STEP_PX = 1 / 8;

export function centresOf({ scanShape }: View, { disk, descan }: RingGeometry): (position: number) => Pair {
  return (position) => {
    const offset = descan
      ? descanAt(descan, scanShape, [Math.floor(position / scanShape[1]), position % scanShape[1]])
      : [0, 0];
    const [down, across] = offset.map((part) => Math.round(part / CENTRE_STEP_PX) * CENTRE_STEP_PX);
    return [disk.row + down, disk.col + across];
  };
}

/** Sectors by rings. Near the centre a cell may hold no pixel, and then takes the value between its neighbours. */
export function polarOfMean(
  { geometry, meanPattern, maskedInMean }: Measured,
  shape: Pair,
  layout: Omit<Rings, "centres" | "masked">,
  widthPx: number,
): Float32Array {
  const { disk, ellipse } = geometry;
  const { rings, sectors } = layout;
  const cells = ringSums({ ...layout, masked: maskedInMean, centres: [disk.row, disk.col] }, shape)(meanPattern, 0);
  const sound = meanPattern.map((value, pixel) => (maskedInMean[pixel] ? Number.NaN : value));
  const toDetector = roundingMatrix(ellipse, -1);
  return Float32Array.from({ length: rings * sectors }, (_, cell) => {
    const pixels = cells[CELL_VALUES * cell + CELL.pixels];
    if (pixels > 0) return cells[CELL_VALUES * cell + CELL.sum] / pixels;
    const radiusPx = (cell % rings) * widthPx;
    const angle = (2 * Math.PI * Math.floor(cell / rings)) / sectors;
    const [down, across] = apply(toDetector, [radiusPx * Math.cos(angle), radiusPx * Math.sin(angle)]);
    return valueAt(sound, shape, disk.row + down, disk.col + across);
  });
}
