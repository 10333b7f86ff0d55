// One hot pixel can outweigh the whole disk in a fit, and with descan it is dragged through its neighbours.
import type { Pair } from "../../core/geometry.ts";
import { View } from "../../dataset/view.ts";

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
