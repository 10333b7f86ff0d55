// The rings that X-rays hit. A spike too small to show in a frame's sums can still outweigh a whole scan's variance.
import type { Backend } from "../../compute/backend.ts";
import type { Control } from "../../core/control.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { percentile } from "../../core/robust.ts";
import type { View } from "../../dataset/view.ts";
import { removeSpikes } from "../../instrument/detector/faults/spikes.ts";
import { MOST_VALUES, readFrames } from "../../instrument/detector/frame-sample.ts";
import { lessDark } from "../../instrument/detector/model.ts";
import type { Survey } from "../../instrument/survey/survey.ts";
import type { Rings } from "./rings.ts";

/** A frame is looked at if a ring stands out so many times as much as in most frames. Only so many are, the oddest first. */
const ODD = 2;
const MOST_FRAMES = 1024;

/** By position. `standsOut` is what the pass gave for each. */
export async function ringsHit(
  view: View,
  backend: Backend,
  { faults, detector, signalPattern, disk }: Survey,
  standsOut: Float64Array,
  { toRings, rings }: Pick<Rings, "toRings" | "rings">,
  centreAt: (position: number) => Pair,
  control: Control,
): Promise<Map<number, Set<number>>> {
  const shape = view.detectorShape;
  const hit = new Map<number, Set<number>>();
  function add(position: number, pixel: number): void {
    const [row, col] = centreAt(position);
    const [down, across] = [Math.floor(pixel / shape[1]) - row, (pixel % shape[1]) - col];
    const radius = Math.hypot(toRings[0] * down + toRings[1] * across, toRings[2] * down + toRings[3] * across);
    hit.set(position, (hit.get(position) ?? new Set<number>()).add(Math.min(rings - 1, Math.round(radius))));
  }
  for (const { position, pixel } of faults.spikes) add(position, pixel);
  const least = ODD * percentile(standsOut, 0.25);
  const odd = Int32Array.from(standsOut.keys())
    .filter((position) => standsOut[position] > least && !hit.has(position))
    .sort((a, b) => standsOut[b] - standsOut[a] || a - b)
    .slice(0, MOST_FRAMES);
  const length = Math.ceil(MOST_VALUES / 16 / area(shape));
  for (let first = 0, isFinding = true; isFinding && first < odd.length; first += length) {
    const [places, before] = [odd.slice(first, first + length).sort(), hit.size];
    for (const [i, frame] of (await readFrames(view, backend, places, control)).entries()) {
      const signal = lessDark(Float64Array.from(frame), detector);
      for (const { pixel } of removeSpikes(signal, signalPattern, shape, detector, disk.radiusPx))
        add(places[i], pixel);
    }
    isFinding = hit.size > before;
  }
  return hit;
}
