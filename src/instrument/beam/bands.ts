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

/** Sets the pixels whose squared distance is at most `square`, a run in each row. */
function fillDisk(
  mask: Uint8Array,
  [rows, cols]: Pair,
  centre: Pick<Disk, "row" | "col">,
  square: number,
  value: number,
): void {
  for (let row = 0; row < rows; row++) {
    const down = (row - centre.row) * (row - centre.row);
    if (!(down <= square)) continue;
    const isOutside = (col: number): boolean => !(down + (col - centre.col) * (col - centre.col) <= square);
    // The root may round either way, so the ends are found by the test itself.
    const reach = Math.sqrt(square - down) + 1;
    let first = Math.max(0, Math.ceil(centre.col - reach));
    let last = Math.min(cols - 1, Math.floor(centre.col + reach));
    while (first <= last && isOutside(first)) first++;
    while (last >= first && isOutside(last)) last--;
    if (first <= last) mask.fill(value, row * cols + first, row * cols + last + 1);
  }
}

/** 1 where `inner < d <= outer`, and at `d = 0` when `inner` is 0. */
export function bandMask(shape: Pair, centre: Pick<Disk, "row" | "col">, innerPx: number, outerPx: number): Uint8Array {
  const mask = new Uint8Array(area(shape));
  fillDisk(mask, shape, centre, outerPx * outerPx, 1);
  if (innerPx !== 0) fillDisk(mask, shape, centre, innerPx * innerPx, 0);
  return mask;
}
