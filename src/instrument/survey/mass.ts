// The moments that the centre of mass is taken from.
import { combination, type TypedArray, toFloat64 } from "../../core/arrays.ts";
import { area, type Pair } from "../../core/geometry.ts";
import type { View } from "../../dataset/view.ts";
import { withoutPixels } from "../beam/faults/clean-pattern.ts";
import type { DiskSearch } from "../beam/find-disk.ts";
import { type Mended, momentsLess } from "../detector/faults/faults.ts";
import type { DetectorModel, Faults, Moments, Spike } from "../detector/model.ts";
import { type Window, windowedMoment } from "../dpc/window.ts";

/** Rays do not hit one pixel this often, beyond ten times their usual number in a pixel. */
const LEAST_BLINKS = 5;

/** A pixel that blinks only now and then looks like a spike each time. It is hot too. */
export function withBlinking(search: DiskSearch, spikes: readonly Spike[], shape: Pair): DiskSearch {
  const peaks = spikes.filter(({ isPeak }) => isPeak);
  const blinking = [...Map.groupBy(peaks, ({ pixel }) => pixel)]
    .filter(([, own]) => own.length >= LEAST_BLINKS + (10 * peaks.length) / area(shape))
    .map(([pixel]): Pair => [Math.floor(pixel / shape[1]), pixel % shape[1]])
    .filter(([row, col]) => !search.hotPixels.some((hot) => hot[0] === row && hot[1] === col));
  return { ...search, hotPixels: [...search.hotPixels, ...blinking] };
}

/** A hot pixel that is held at its mean adds the same to every frame, and so dilutes the centre of mass. */
function excessOf(view: View, signal: Float64Array, hot: readonly number[]): Float64Array | undefined {
  if (hot.length === 0 || view.policy === "keep") return undefined;
  return combination(1, signal, -1, withoutPixels(signal, view.detectorShape, hot));
}

/** A pixel that reads 0 lacks the dark level that was taken off it, which dilutes the centre of mass the other way. */
function deficitOf(signal: Float64Array, dead: readonly number[]): Float64Array | undefined {
  const lacking = dead.filter((pixel) => signal[pixel] < 0);
  if (lacking.length === 0) return undefined;
  const deficit = new Float64Array(signal.length);
  for (const pixel of lacking) deficit[pixel] = signal[pixel];
  return deficit;
}

/** Without the hot and dead pixels, and inside the window if there is one. `sums` are the pass's, by the window's levers. */
export function momentsForMass(
  view: View,
  { dark }: DetectorModel,
  { moments, signalPattern, faults }: Mended,
  { hotPixels, deadPixels }: Pick<Faults, "hotPixels" | "deadPixels">,
  window: Window | undefined,
  sums: readonly TypedArray[],
): Moments {
  const faulty = [excessOf(view, signalPattern, hotPixels), deficitOf(signalPattern, deadPixels)].filter(
    (pattern) => pattern !== undefined,
  );
  const cooled = faulty.reduce((left, pattern) => momentsLess(left, pattern, view.detectorShape), moments);
  if (!window) return cooled;
  const fixed = dark ? [dark, ...faulty] : faulty;
  const [row, col] = window.levers.map((lever, axis) =>
    windowedMoment(toFloat64(sums[axis]), lever, fixed, faults.spikes),
  );
  return { total: cooled.total, row, col };
}
