// One hot pixel can outweigh the whole disk in a fit, and with descan it is dragged through its neighbours.
import type { Pair } from "../../core/geometry.ts";
import { View } from "../../dataset/view.ts";
import type { Faults } from "../detector/model.ts";

/** The view with some of its own pixels marked as bad: every stored pixel of each. */
export function withBadPixels(view: View, pixels: readonly Pair[]): View {
  const { acquisition, window, bin } = view;
  const [, stride] = acquisition.store.detectorShape;
  const mask = view.bad.slice();
  for (const [row, col] of pixels) {
    const top = window.rows[0] + row * bin;
    const left = window.cols[0] + col * bin;
    for (let stored = top; stored < Math.min(top + bin, window.rows[1]); stored++)
      mask.fill(1, stored * stride + left, stored * stride + Math.min(left + bin, window.cols[1]));
  }
  return new View(acquisition, { ...view.selection, mask });
}

/** The same for the dead and hot pixels that a survey found, unless bad pixels are to be kept. */
export function withoutFaultyPixels(view: View, { deadPixels, hotPixels }: Faults): View {
  const [, cols] = view.detectorShape;
  const pixels = [...deadPixels, ...hotPixels].map((pixel): Pair => [Math.floor(pixel / cols), pixel % cols]);
  return pixels.length > 0 && view.policy !== "keep" ? withBadPixels(view, pixels) : view;
}
