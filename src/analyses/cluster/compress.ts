// A whole scan as a few dozen numbers for each position: a sample gives the directions, and one pass the rest.
import type { Backend } from "../../compute/backend.ts";
import type { FrameResults } from "../../compute/frame-work.ts";
import type { Control } from "../../core/control.ts";
import { area } from "../../core/geometry.ts";
import { dot, mean, sum } from "../../core/maths.ts";
import type { Random } from "../../core/random.ts";
import { streamOf } from "../../dataset/stream.ts";
import type { View } from "../../dataset/view.ts";
import { eveningOf } from "../../instrument/beam/faults/seams.ts";
import { unusablePixels } from "../../instrument/beam/find-disk.ts";
import { descanAt } from "../../instrument/geometry/descan.ts";
import type { PatternGeometry } from "../../instrument/geometry/geometry.ts";
import type { Survey } from "../../instrument/survey/survey.ts";
import { type CellSetting, cellsOfFrames, gridOf } from "./cells.ts";
import type { Compressed } from "./decompose.ts";
import { centresOf } from "./k-means.ts";
import { type Multiply, normalise, type Rows, rowAt, rowsOf, transposed } from "./rows.ts";
import { type SpotTest, spotTestOf } from "./spots.ts";
import { subspaceOf } from "./subspace.ts";

export const DIRECTIONS = 64;
export const MOST_SAMPLED = 2048;
/** A diffuse background changes with thickness, and is mostly taken off. What is left tells a film from vacuum. */
const FLATTENING = 0.9;
const REACH_CELLS = 2;
const COMMON_TAKEN = 0.6;
/** Patterns without noise are taken to hold so many electrons. */
const NOISELESS_DOSE = 1e6;
/** Anscombe's, which steadies the noise of a count's root. */
const ANSCOMBE_FLOOR = 3 / 8;

export function settingOf(view: View, found: Survey, { disk, descan }: PatternGeometry, hasBeam: boolean): CellSetting {
  const { scanShape, detectorShape } = view;
  const { detector, faults, search } = found;
  const unusable = unusablePixels({ ...search, gaps: [] }, view.badInView(), detectorShape);
  // Left out, a seam would be a dark line that descan moves through the pattern.
  const evening = eveningOf(found.signalPattern, detectorShape, search.gaps ?? []);
  for (const pixel of faults.deadPixels) if (evening[pixel] === 1) unusable[pixel] = 1;
  const units = detector.noiseUnits || Math.abs(sum(found.signalPattern)) / NOISELESS_DOSE || 1;
  const offsets = new Float64Array(2 * area(scanShape));
  for (let at = 0; descan && at < area(scanShape); at++)
    offsets.set(descanAt(descan, scanShape, [Math.floor(at / scanShape[1]), at % scanShape[1]]), 2 * at);
  const furthest = (axis: number): number =>
    offsets.reduce((most, own, at) => (at % 2 === axis ? Math.max(most, Math.abs(own)) : most), 0);
  const grid = gridOf(detectorShape, hasBeam ? disk : undefined, [furthest(0), furthest(1)]);
  return {
    ...grid,
    offsets,
    dark: detector.dark ?? new Float64Array(unusable.length),
    gain: Float64Array.from(unusable, (isOut, pixel) => (isOut ? 0 : evening[pixel] / units)),
    floor: ANSCOMBE_FLOOR + ((grid.side * detector.readNoise.value) / units) ** 2 + detector.threshold.value / units,
    flattening: FLATTENING,
    reach: REACH_CELLS,
    basis: new Float32Array(),
  };
}

export interface Scene {
  readonly view: View;
  readonly backend: Backend;
  readonly setting: CellSetting;
  readonly sample: Int32Array;
  readonly random: Random;
  readonly multiply: Multiply;
}

async function readCells(scene: Scene, setting: CellSetting, control: Control, positions?: Int32Array): Promise<Rows> {
  const { offsets, basis, used } = setting;
  const own = positions ? Array.from(positions).flatMap((at) => [offsets[2 * at], offsets[2 * at + 1]]) : offsets;
  const work = [cellsOfFrames({ ...setting, offsets: Float64Array.from(own) })];
  const reduced = await scene.backend.reduce(streamOf(scene.view, scene.backend, positions), { work }, control);
  return rowsOf((reduced.work as FrameResults[])[0].values as Float32Array, basis.length / used.length || used.length);
}

/** Every pattern counts alike, but what all have in common is taken down, or a faint spot would be lost in its rounding. */
function evened(cells: Rows): Rows {
  const even = rowsOf(cells.values.slice(), cells.width);
  normalise(even);
  const common = centresOf(even, new Int32Array(even.count), 1).values;
  for (let row = 0; row < even.count; row++) {
    const own = rowAt(even, row);
    const along = COMMON_TAKEN * dot(own, common);
    for (let cell = 0; cell < own.length; cell++) own[cell] -= along * common[cell];
  }
  return even;
}

/** Of each cell's contrast with its surroundings. */
export async function scoresToSort(scene: Scene, control: Control): Promise<{ scores: Rows; isSpotty: SpotTest }> {
  const { setting, sample, random, multiply } = scene;
  const cells = await readCells(scene, setting, { signal: control.signal }, sample);
  const basis = await subspaceOf(evened(cells), DIRECTIONS, random, multiply);
  const isSpotty = spotTestOf(cells, basis, setting);
  return { scores: await readCells(scene, { ...setting, basis: basis.values }, control), isSpotty };
}

/** Of the electrons, each cell's over its usual noise, so that mixtures stay sums. `noise` undoes that. */
export async function scoresToSplit(scene: Scene, control: Control): Promise<Compressed & { noise: Float32Array }> {
  const { sample, random, multiply } = scene;
  const setting = { ...scene.setting, floor: 0, flattening: 0 };
  const cells = await readCells(scene, setting, { signal: control.signal }, sample);
  const columns = transposed(cells);
  const noise = Float32Array.from({ length: cells.width }, (_, cell) =>
    Math.sqrt(Math.max(0, mean(rowAt(columns, cell))) + scene.setting.floor),
  );
  const overNoise = ({ values }: Rows): Float32Array => values.map((value, at) => value / noise[at % noise.length]);
  const basis = await subspaceOf(rowsOf(overNoise(cells), cells.width), DIRECTIONS, random, multiply);
  return { scores: await readCells(scene, { ...setting, basis: overNoise(basis) }, control), basis, sample, noise };
}
