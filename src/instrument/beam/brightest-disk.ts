// The brightest disk of a pattern: an outline fitted to where its patch crosses half height.
// Fitting the rim, not weighing the area, is what survives overlapping disks, shading and a cropped disk.
import type { Pair } from "../../core/geometry.ts";
import { clamp, median } from "../../core/maths.ts";
import { brightestContour, extremesOf, splittingLevel } from "./contour.ts";
import { fitRim, type Outline, type Rim, roundLength } from "./outline.ts";

export interface BrightestDisk extends Rim {
  /** The pattern's levels on either side of the rim. */
  readonly inside: number;
  readonly outside: number;
}

/** How far an edge may spread to either side of a disk's rim. */
export function blurOf(radiusPx: number): number {
  return Math.max(1.5, 0.1 * radiusPx);
}

/** The median of the pattern in a ring about the disk's centre, or undefined if the ring is off the detector. */
function ringLevel(
  pattern: Float64Array,
  [rows, cols]: Pair,
  disk: Outline,
  inner: number,
  outer: number,
): number | undefined {
  const values: number[] = [];
  for (let turn = 0; turn < 720; turn++) {
    const down = Math.cos((turn * Math.PI) / 360);
    const across = Math.sin((turn * Math.PI) / 360);
    const radius = (inner + ((outer - inner) * (turn % 8)) / 7) / roundLength(disk, down, across);
    const row = Math.round(disk.row + radius * down);
    const col = Math.round(disk.col + radius * across);
    if (row >= 0 && row < rows && col >= 0 && col < cols) values.push(pattern[row * cols + col]);
  }
  return values.length > 0 ? median(values) : undefined;
}

export function brightestDisk(pattern: Float64Array, shape: Pair): BrightestDisk | undefined {
  const [least, greatest] = extremesOf(pattern);
  if (!(greatest > least)) return undefined;
  const rimAt = (level: number): Rim | undefined =>
    fitRim(brightestContour(pattern, shape, level), Math.hypot(...shape));
  const split = splittingLevel(pattern, least, greatest);
  // Bright Bragg disks join the central one at the first level; above it they fall away.
  let rough = rimAt(split);
  for (const part of [0.25, 0.5]) {
    const higher = rough && rough.share > 0.9 ? undefined : rimAt(split + part * (greatest - split));
    if (higher && higher.share > (rough?.share ?? 0)) rough = higher;
  }
  if (!rough) return undefined;
  const radius = rough.outline.radiusPx;
  const blur = blurOf(radius);
  const inside =
    ringLevel(pattern, shape, rough.outline, Math.max(0, radius - 3 * blur), Math.max(0, radius - blur)) ?? greatest;
  const outside = ringLevel(pattern, shape, rough.outline, radius + blur, radius + 2 * blur) ?? least;
  const { outline, share } = rimAt((inside + outside) / 2) ?? rough;
  // A patch of noise is barely brighter than its surroundings.
  return inside - outside > 0.2 * Math.abs(inside) ? { outline, share, inside, outside } : undefined;
}

/**
 * Whether the disk is lit all over, and the pattern only falls away from it. Then it is the direct beam, and
 * no Bragg disk, ring or part of a bullseye. Points half a radius apart cannot miss another disk.
 */
export function standsAlone(
  pattern: Float64Array,
  [rows, cols]: Pair,
  disk: BrightestDisk,
  countStep: number,
): boolean {
  const { outline, inside, outside } = disk;
  const height = inside - outside;
  // A haze has a round contour too.
  if (outside > height) return false;
  const blur = blurOf(outline.radiusPx);
  const spacing = clamp(Math.floor(outline.radiusPx / 2), 1, 12);
  for (let row = 0; row < rows; row += spacing) {
    for (let col = 0; col < cols; col += spacing) {
      const value = pattern[row * cols + col];
      const length = roundLength(outline, row - outline.row, col - outline.col);
      if (length < outline.radiusPx - blur && value < outside + 0.25 * height) return false;
      if (length <= outline.radiusPx + blur) continue;
      const floor = value - 0.01 * height - 6 * Math.sqrt(Math.max(countStep, value) * countStep);
      for (let back = spacing; floor > 0 && back <= 4 * spacing && back < length - outline.radiusPx; back += spacing) {
        const nearerRow = Math.round(row + ((outline.row - row) * back) / length);
        const nearerCol = Math.round(col + ((outline.col - col) * back) / length);
        if (pattern[nearerRow * cols + nearerCol] < floor) return false;
      }
    }
  }
  return true;
}
