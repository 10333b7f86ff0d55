// The moments that the centre of mass is taken from.
import { combination, type TypedArray, toFloat64 } from "../../core/arrays.ts";
import type { View } from "../../dataset/view.ts";
import { fillPixels } from "../beam/clean-pattern.ts";
import { type Mended, type Moments, momentsLess } from "../detector/faults.ts";
import type { DetectorModel } from "../detector/model.ts";
import { type Window, windowedMoment } from "../dpc/window.ts";

/** A hot pixel adds the same to every frame, and so dilutes the centre of mass. */
function excessOf(view: View, signal: Float64Array, hot: readonly number[]): Float64Array | undefined {
  if (hot.length === 0 || view.policy === "keep") return undefined;
  const marked = new Uint8Array(signal.length);
  for (const pixel of hot) marked[pixel] = 1;
  return combination(1, signal, -1, fillPixels(signal, view.detectorShape, marked));
}

/** Without the hot pixels, and inside the window if there is one. `sums` are the pass's, by the window's levers. */
export function momentsForMass(
  view: View,
  { dark }: DetectorModel,
  { moments, signalPattern, faults }: Mended,
  hotPixels: readonly number[],
  window: Window | undefined,
  sums: readonly TypedArray[],
): Moments {
  const hot = excessOf(view, signalPattern, hotPixels);
  const cooled = hot ? momentsLess(moments, hot, view.detectorShape) : moments;
  if (!window) return cooled;
  const fixed = [dark, hot].filter((pattern) => pattern !== undefined);
  const [row, col] = window.levers.map((lever, axis) =>
    windowedMoment(toFloat64(sums[axis]), lever, fixed, faults.spikes),
  );
  return { total: cooled.total, row, col };
}
