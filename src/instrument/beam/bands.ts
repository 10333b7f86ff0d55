// Rings of detector pixels about a centre.
import { area, type Pair } from "../../core/geometry.ts";

/** The bright-field disk, in detector pixels. */
export interface Disk {
  readonly row: number;
  readonly col: number;
  readonly radiusPx: number;
}

/** The radius that the semiangle belongs to. A soft spot's is none, nor is a beam stop's. */
export function apertureRadiusPx(found: { disk: Disk; diskOrigin?: string; diskEdge?: string }): number | undefined {
  const { disk, diskOrigin, diskEdge = "sharp" } = found;
  return diskOrigin !== "stand-in" && diskEdge === "sharp" ? disk.radiusPx : undefined;
}

function markRing(
  mask: Uint8Array,
  cols: number,
  centreRow: number,
  centreCol: number,
  above: number,
  upTo: number,
): void {
  for (let row = 0, at = 0; at < mask.length; row++) {
    for (let col = 0; col < cols; col++, at++) {
      const square = (row - centreRow) * (row - centreRow) + (col - centreCol) * (col - centreCol);
      mask[at] = square > above && square <= upTo ? 1 : 0;
    }
  }
}

/** 1 where `inner < d <= outer`, and at `d = 0` when `inner` is 0. */
export function bandMask(shape: Pair, centre: Pick<Disk, "row" | "col">, innerPx: number, outerPx: number): Uint8Array {
  const mask = new Uint8Array(area(shape));
  markRing(mask, shape[1], centre.row, centre.col, innerPx === 0 ? -1 : innerPx * innerPx, outerPx * outerPx);
  return mask;
}
