// A hot pixel may blink, or be noisy. This holds each at its mean, in the sums that the derived results come from.
import type { Backend, Reduced, Reduction } from "../../compute/backend.ts";
import { combination, toFloat64 } from "../../core/arrays.ts";
import type { Control } from "../../core/control.ts";
import { sum } from "../../core/maths.ts";
import { reduceScan } from "../../dataset/reduce-scan.ts";
import type { View } from "../../dataset/view.ts";
import type { Moments } from "../detector/model.ts";

/** What the pass gave. There is a sum for each mask, and an image of each kept pixel. */
export interface Pass extends Pick<Reduced, "sums" | "pixelImages"> {
  readonly moments: NonNullable<Reduced["moments"]>;
  readonly masks: readonly ArrayLike<number>[];
  readonly kept: Uint32Array;
  readonly dtype: NonNullable<Reduction["pixelImages"]>["dtype"];
  /** How many more pixels' images there is room for. */
  readonly room: number;
}

export interface Steadied {
  readonly moments: Moments;
  readonly sums: Float64Array[];
  /** The value at which each pixel is held. */
  readonly held: Map<number, number>;
  /** It is 1 if the file was read again, for pixels that were not kept. */
  readonly passes: number;
}

/** Whatever the budget: they take about as much room as the sums do. */
const LEAST_ROOM = 16;

export async function steadied(
  view: View,
  backend: Backend,
  control: Control,
  pass: Pass,
  hot: readonly number[],
): Promise<Steadied> {
  const [, cols] = view.detectorShape;
  const recorded = toFloat64(pass.moments.total);
  let steady = [recorded, pass.moments.row, pass.moments.col, ...pass.sums].map(toFloat64);
  // A lost frame holds zeros, and keeps them.
  const frames = recorded.filter((own) => own !== 0).length;
  const held = new Map<number, number>();

  async function hold(pixels: Uint32Array, images: Reduced["pixelImages"]): Promise<void> {
    for (const [at, pixel] of pixels.entries()) {
      if (!hot.includes(pixel)) continue;
      const values = (await images?.read(at)) as Float64Array;
      const level = sum(values) / frames;
      const change = values.map((own, position) => recorded[position] && level - own);
      const weights = [1, Math.floor(pixel / cols), pixel % cols, ...pass.masks.map((mask) => mask[pixel])];
      steady = steady.map((image, which) => (weights[which] ? combination(1, image, weights[which], change) : image));
      held.set(pixel, level);
    }
  }

  await hold(pass.kept, pass.pixelImages);
  // One more pass at most. Any that it has no room for lose only their mean.
  const pixels = Uint32Array.from(
    hot.filter((pixel) => !held.has(pixel)).slice(0, Math.max(LEAST_ROOM, pass.room)),
  ).sort();
  if (pixels.length > 0) {
    using images = (await reduceScan(view, backend, { pixelImages: { pixels, dtype: pass.dtype } }, control))
      .pixelImages;
    await hold(pixels, images);
  }
  const [total, row, col, ...sums] = steady;
  return { moments: { total, row, col }, sums, held, passes: Number(pixels.length > 0) };
}
