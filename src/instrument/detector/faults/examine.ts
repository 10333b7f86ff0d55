// Reads the suspect frames again, one by one, for spikes and for frames that are no pattern at all.

import type { Backend } from "../../../compute/backend.ts";
import { addInto, release } from "../../../core/arrays.ts";
import type { Control } from "../../../core/control.ts";
import { area } from "../../../core/geometry.ts";
import { withLoops } from "../../../core/loops.ts";
import { clamp } from "../../../core/maths.ts";
import { percentile } from "../../../core/robust.ts";
import type { View } from "../../../dataset/view.ts";
import { readFrames } from "../frame-sample.ts";
import { type DetectorModel, type FrameFault, lessDark, type Spike } from "../model.ts";
import { faultOf, isPlainlySound, type Sketch, sketchOf } from "../noise/likeness.ts";
import { removeSpikes } from "./spikes.ts";
import type { Suspect } from "./suspects.ts";

export interface Examined {
  readonly badFrames: Map<number, FrameFault>;
  readonly spikes: Spike[];
  /** The sum of those bad frames, less the dark level. */
  readonly badSum: Float64Array;
}

export interface Scene {
  readonly view: View;
  readonly detector: DetectorModel;
  /** The mean pattern, less the dark level. */
  readonly usual: Float64Array;
  /** Each frame's sum, likewise. */
  readonly totals: Float64Array;
  readonly beamRadiusPx: number;
  /** What evens out the frames' exposure. */
  readonly weights?: Float64Array;
  /** The frames that are known to be empty. */
  readonly empty: ReadonlySet<number>;
  /** Hot pixels, and the value at which the sums hold each. */
  readonly held?: ReadonlyMap<number, number>;
}

/** A specimen makes odd frames too. The search ends after so many in a row prove sound, and twice as many for each fault found. */
const PATIENCE = 3;
const MOST_PATIENCE = 64;
/** So odd a frame is worth more patience. */
const VERY_ODD = 20;
const VALUES_AT_ONCE = 2 ** 20;
/** A frame shapes the mean pattern if it holds as much as this share of the scan should, and as so many usual frames. */
const HEAVY_SHARE = 0.01;
const HEAVY_FRAMES = 4;

/** The mean pattern without the suspects that shape it, each of which would be found to be like it. */
async function fairMean(
  { usual, totals }: Scene,
  suspects: readonly Suspect[],
  read: (positions: number[]) => Promise<Float64Array[]>,
): Promise<Float64Array> {
  const most = percentile(totals, 0.5, 256) * Math.max(HEAVY_FRAMES, HEAVY_SHARE * totals.length);
  const heavy = suspects.filter(({ position }) => most > 0 && totals[position] > most).slice(0, MOST_PATIENCE);
  if (heavy.length === 0) return usual;
  const others = totals.length - heavy.length;
  const mean = usual.map((value) => (value * totals.length) / others);
  for (const { position } of heavy) {
    const [frame] = await read([position]);
    for (let pixel = 0; pixel < mean.length; pixel++) mean[pixel] -= (frame[pixel] || 0) / others;
  }
  return mean;
}

/** The nearest two that nothing is known against. */
function neighboursOf(position: number, { scanShape }: View, isOdd: (position: number) => boolean): number[] {
  const [rows, cols] = scanShape;
  const [row, col] = [Math.floor(position / cols), position % cols];
  return [1, 2, 3, 5, 8]
    .flatMap((apart) => [
      [row, col - apart],
      [row, col + apart],
      [row - apart, col],
      [row + apart, col],
    ])
    .filter(([r, c]) => r >= 0 && r < rows && c >= 0 && c < cols && !isOdd(r * cols + c))
    .slice(0, 2)
    .map(([r, c]) => r * cols + c);
}

export async function examine(
  scene: Scene,
  suspects: readonly Suspect[],
  backend: Backend,
  control: Control,
): Promise<Examined> {
  const { view, detector, beamRadiusPx, weights, empty, held } = scene;
  const shape = view.detectorShape;
  const found: Examined = { badFrames: new Map(), spikes: [], badSum: new Float64Array(area(shape)) };
  const odd = new Set([...empty, ...suspects.map(({ position }) => position)]);
  const sketch = (pattern: Float64Array): Sketch => withLoops(backend.loops, () => sketchOf(pattern, shape));
  const read = async (positions: number[]): Promise<Float64Array[]> =>
    (await readFrames(view, backend, Int32Array.from(positions), control)).map((frame) => {
      const values = new Float64Array(frame);
      for (const [pixel, level] of held ?? []) values[pixel] = level;
      return lessDark(values, detector);
    });
  const usual = await fairMean(scene, suspects, read);
  const meanSketch = sketch(usual);

  async function judge(position: number, own: Sketch): Promise<FrameFault | undefined> {
    if (isPlainlySound(own, meanSketch)) return undefined;
    const neighbours = view.positions ? [] : neighboursOf(position, view, (other) => odd.has(other));
    if (neighbours.length < 2) return undefined;
    return faultOf(own, (await read(neighbours)).map(sketch));
  }

  let faulty = 0;
  let sound = 0;
  for (let next = 0; next < suspects.length; ) {
    const patience = suspects[next].oddness > VERY_ODD ? MOST_PATIENCE / 2 : 0;
    const left = Math.min(MOST_PATIENCE, PATIENCE + patience + 2 * faulty) - sound;
    if (left <= 0) break;
    const batch = suspects.slice(next, next + clamp(Math.floor(VALUES_AT_ONCE / area(shape)), 1, left));
    next += batch.length;
    for (const [at, frame] of (await read(batch.map(({ position }) => position))).entries()) {
      const { position } = batch[at];
      const weight = Math.min(1, weights?.[position] ?? 1);
      const mended = weight === 1 ? frame.slice() : frame.map((value) => weight * value);
      const spikes = withLoops(backend.loops, () => removeSpikes(mended, usual, shape, detector, beamRadiusPx));
      const fault = await judge(position, sketch(mended));
      if (fault) {
        found.badFrames.set(position, fault);
        addInto(found.badSum, frame, 1);
      } else {
        for (const spike of spikes) found.spikes.push({ position, ...spike, excess: spike.excess / weight });
      }
      release(frame, mended);
      const isFaulty = fault !== undefined || spikes.length > 0;
      faulty += Number(isFaulty);
      sound = isFaulty ? 0 : sound + 1;
    }
  }
  found.spikes.sort((a, b) => a.position - b.position);
  return found;
}
