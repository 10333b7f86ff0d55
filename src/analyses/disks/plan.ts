// What a sample of the scan says about how to search it: the reflections' shape, the noise, and the pixels to distrust.

import type { Backend } from "../../compute/backend.ts";
import { isFloat, type TypedArray, toFloat64 } from "../../core/arrays.ts";
import type { Control } from "../../core/control.ts";
import { StemkitError } from "../../core/errors.ts";
import { collectIfTight } from "../../core/garbage.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { withLoops } from "../../core/loops.ts";
import { clamp, median } from "../../core/maths.ts";
import { readPositions } from "../../dataset/stream.ts";
import type { View } from "../../dataset/view.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import { type DiskSearch, measurePattern } from "../../instrument/beam/find-disk.ts";
import { outlineOf } from "../../instrument/beam/outline.ts";
import { measureDetector } from "../../instrument/detector/measure.ts";
import { type DetectorModel, lessDark } from "../../instrument/detector/model.ts";
import { countFrames, type ScanCell, sampleScan } from "../../instrument/survey/sample.ts";
import { flatTemplate, SPOT_RADIUS_PX, spotTemplate, type Template } from "./filters.ts";
import type { Search } from "./frame/rules.ts";
import { glowAboutStop, maskedPixels } from "./masked-pixels.ts";
import { countsPlainly } from "./noise.ts";
import type { SearchOptions } from "./options.ts";
import { Setting, USUAL_THRESHOLD } from "./setting.ts";
import { templateOf } from "./template.ts";
import { vacuumPattern } from "./vacuum.ts";

/** The search for reflections of the usual size and, if some may be far wider, one for those. */
export type Searches = readonly [usual: Search, wide?: Search];

export interface Plan {
  readonly searches: Searches;
  readonly template: Template;
  readonly masked: Uint8Array;
  readonly detector: DetectorModel;
  /** Of the sample, as it was recorded. */
  readonly meanPattern: Float64Array;
  /** The direct beam, at one position of the scan. */
  readonly beam: Sighting;
}

/** What a mean of frames shows. */
export interface Sighting extends DiskSearch {
  readonly disk: Disk;
  readonly position: Pair;
}

/** Frames of up to this size are summed while the detector is judged. Larger ones would take too much memory together. */
const SIDE_BY_SIDE_PIXELS = 2 ** 16;
const CELLS_TRIED = 3;
/** For its level, no specimen makes a cell's pixels so many times as uneven as the others' are. */
const GARBAGE_NOISE = 10;
const NOISE_PIXELS = 2 ** 18;
/** The usual search finds spots of up to this many times its size. */
const WIDEST_USUAL = 1.5;
/** Clipping and glow widen the brightest spots. They are sought at this many times the size, or at the beam's. */
const WIDE = 2.2;
/** Only bright spots are widened, so that search asks this many times as much of them, which passes over halos. */
const WIDE_DEMAND = { threshold: 3, contrast: 10 };

function meanOf({ pattern, frames }: ScanCell): Float64Array {
  const mean = new Float64Array(pattern);
  for (let pixel = 0; pixel < mean.length; pixel++) mean[pixel] /= frames;
  return mean;
}

/** Those with the most edge first, as the crystal has more than vacuum or glass. One that holds a garbage frame is left out. */
function richestFirst(cells: readonly ScanCell[], [rows, cols]: Pair): ScanCell[] {
  const step = Math.ceil(Math.min(rows, cols) / 48);
  const measured = cells.map((cell) => {
    const { pattern } = cell;
    const noises: number[] = [];
    let edge = 0;
    for (let row = 0; row < rows; row += step) {
      for (let at = row * cols + step; at < (row + 1) * cols; at += step) {
        edge += Math.sqrt(Math.abs(pattern[at] - pattern[at - step]) / cell.frames) || 0;
        noises.push((pattern[at] - pattern[at - 1]) ** 2 / Math.abs(pattern[at] + pattern[at - 1]) || 0);
      }
    }
    return { cell, edge, noise: median(noises) };
  });
  const most = GARBAGE_NOISE * median(measured.map(({ noise }) => noise)) || Number.POSITIVE_INFINITY;
  return measured
    .filter(({ noise }) => noise <= most)
    .sort((a, b) => b.edge - a.edge)
    .map(({ cell }) => cell);
}

async function framesIn(
  view: View,
  backend: Backend,
  cells: readonly ScanCell[],
  control: Control,
): Promise<Float64Array[]> {
  const pixels = area(view.detectorShape);
  const count = clamp(Math.floor(NOISE_PIXELS / pixels), 1, Math.min(8, cells.length));
  const places = Int32Array.from({ length: count }, (_, i) => {
    const [row, col] = cells[Math.floor((i * cells.length) / count)].position;
    return Math.floor(row) * view.scanShape[1] + Math.floor(col);
  });
  const frames = await readPositions(view, backend, places, control);
  return Array.from(places, (_, i) => toFloat64(frames.subarray(i * pixels, (i + 1) * pixels) as TypedArray));
}

/** For means that show nothing to take a size from, as those of a glass or of many small grains. */
function templateLike({ disk, ellipse, edge, doubtful }: Sighting): Template | undefined {
  if (doubtful) return undefined;
  const outline = outlineOf(disk, ellipse);
  if (edge === "sharp" && disk.radiusPx >= SPOT_RADIUS_PX) return flatTemplate(outline);
  return spotTemplate({ ...outline, radiusPx: Math.min(disk.radiusPx, SPOT_RADIUS_PX) });
}

function wideSearch(
  setting: Setting,
  { outline, isSpot }: Template,
  beam: Sighting,
  threshold: number,
): Search | undefined {
  const beamPx = beam.hidden ? 0 : beam.disk.radiusPx;
  if (!isSpot && beamPx < WIDEST_USUAL * outline.radiusPx) return undefined;
  const radiusPx = Math.max(WIDE * outline.radiusPx, beamPx);
  const search = setting.searchFor(spotTemplate({ ...outline, radiusPx }), WIDE_DEMAND.threshold * threshold);
  return search && { ...search, leastContrast: WIDE_DEMAND.contrast * search.leastContrast };
}

export async function planSearch(
  view: View,
  backend: Backend,
  options: SearchOptions,
  control: Control,
): Promise<Plan> {
  const shape = view.detectorShape;
  const bad = view.badInView();
  const { threshold = USUAL_THRESHOLD } = options;
  const measuring = measureDetector(view, backend, control);
  if (area(shape) > SIDE_BY_SIDE_PIXELS) await measuring.then(collectIfTight);
  const [detector, sample] = await Promise.all([measuring, sampleScan(view, backend, control)]);
  const cells = richestFirst(sample.cells, shape);
  const frames = countsPlainly(detector) ? [] : await framesIn(view, backend, cells, control);
  const vacuum = await vacuumPattern(view, backend, options, control);
  const position: Pair = [(view.scanShape[0] - 1) / 2, (view.scanShape[1] - 1) / 2];
  const sight = (pattern: Float64Array, count: number): DiskSearch =>
    withLoops(backend.loops, () =>
      measurePattern(lessDark(pattern, detector), shape, bad, isFloat(view.dtype) ? 0 : 1 / count),
    );

  /** The mean of the whole sample tells the beam and the shadows best. But descan blurs it, and then a cell may serve. */
  const whole = sight(sample.mean, countFrames(sample.cells));
  function* sightings(): Generator<DiskSearch & Pick<Sighting, "position">> {
    if (options.disk) return yield { ...whole, disk: options.disk, ellipse: undefined, doubtful: false, position };
    if (!whole.doubtful) yield { ...whole, position };
    const others = cells.slice(0, cells.length > 1 ? CELLS_TRIED : 0);
    for (const cell of others) {
      const seen = sight(meanOf(cell), cell.frames);
      if (!seen.doubtful || !whole.disk) yield { ...seen, position: cell.position };
    }
    if (whole.doubtful) yield { ...whole, position };
  }

  for (const { disk, ...rest } of sightings()) {
    if (!disk) continue;
    collectIfTight();
    const beam = { ...rest, disk };
    const masked = maskedPixels(whole, bad, shape, detector);
    const glow = glowAboutStop(beam, lessDark(sample.mean, detector), shape);
    const setting = new Setting(frames, shape, masked, detector, { glow, shadow: whole.shadow });
    const means = cells.map((cell) => ({ frames: cell.frames, mean: () => meanOf(cell) }));
    // A beam that is hidden may have no size, and a search for the smallest spots passes over all others.
    const radiusPx = beam.edge === "none" && !options.disk ? Math.max(disk.radiusPx, SPOT_RADIUS_PX) : disk.radiusPx;
    const outline = outlineOf({ ...disk, radiusPx }, beam.ellipse);
    const seen =
      vacuum ??
      withLoops(backend.loops, () =>
        templateOf(setting, means, outline, beam.edge === "sharp", options.disk !== undefined),
      );
    const template = seen ?? templateLike(beam);
    const search = template && withLoops(backend.loops, () => setting.searchFor(template, threshold));
    if (search)
      return {
        searches: [search, wideSearch(setting, template, beam, threshold)],
        template,
        masked,
        detector,
        beam,
        meanPattern: sample.mean,
      };
  }
  throw new StemkitError("no-signal", "its patterns show no disk or spot, not even the direct beam", {
    file: view.acquisition.path,
    nextStep: "Look at the mean pattern with stemkit screen. If there are disks, give one with --disk ROW,COL,RADIUS",
  });
}
