import type { Pair } from "../geometry.ts";
import { formatLength, formatNumber } from "../text.ts";

/** The size of an image's pixels, down and across. */
export interface PixelScale {
  readonly size: Pair;
  readonly unit: "Å" | "mrad" | "1/Å" | "px" | "1/mrad" | "1/px";
}

export interface ScaleBar {
  readonly lengthPx: number;
  readonly label: string;
}

/** The longest round length (1, 2 or 5 times a power of ten) within a third of the width. Å become nm and µm. */
export function scaleBar(widthPx: number, pixelSize: number, unit = "Å"): ScaleBar {
  const third = (widthPx * pixelSize) / 3;
  const power = 10 ** Math.floor(Math.log10(third));
  const round = power * ([5, 2].find((step) => step * power <= third) ?? 1);
  const length = unit === "px" ? Math.max(1, round) : round;
  return {
    lengthPx: length / pixelSize,
    label: unit === "Å" ? formatLength(length) : `${formatNumber(length)} ${unit.replace(/^1\/(.+)/, "$1⁻¹")}`,
  };
}

/** The field's width over its height, whatever the shape of its pixels. */
export function aspectOf([rows, cols]: readonly number[], { size }: PixelScale): number {
  return (cols * size[1]) / (rows * size[0]);
}

/** A bar for an image: across it, or down a tall one. `share` is its length over that side's. */
export function barOf(shape: readonly number[], scale: PixelScale): { share: number; label: string; upright: boolean } {
  const upright = aspectOf(shape, scale) < 1 / 3;
  const axis = upright ? 0 : 1;
  const { lengthPx, label } = scaleBar(shape[axis], scale.size[axis], scale.unit);
  return { share: lengthPx / shape[axis], label, upright };
}
