// What a sample of the scan says about how to search it: the disks' shape, the noise, and the pixels to distrust.
import type { Backend } from "../../compute/backend.ts";
import { isFloat, type TypedArray, toFloat64 } from "../../core/arrays.ts";
import type { Control } from "../../core/control.ts";
import { StemkitError } from "../../core/errors.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { clamp } from "../../core/maths.ts";
import { readPositions } from "../../dataset/stream.ts";
import type { View } from "../../dataset/view.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import { type DiskSearch, findDisk } from "../../instrument/beam/find-disk.ts";
import { type Outline, outlineOf } from "../../instrument/beam/outline.ts";
import { countFrames, type ScanCell, sampleScan } from "../../instrument/survey/sample.ts";
import { filtersOf, flatTemplate, type Template } from "./filters.ts";
import { maskedPixels, standInsFor, usableCentres } from "./masked-pixels.ts";
import { measureNoise, type Noise } from "./noise.ts";
import type { SearchOptions } from "./options.ts";
import { binned, withStandIns } from "./pixels.ts";
import type { Search } from "./rules.ts";
import { diskSearch } from "./search.ts";
import { type Searched, stackDisks, worthOf } from "./template.ts";
import { vacuumPattern } from "./vacuum.ts";

export interface Plan {
  readonly search: Search;
  readonly template: Template;
  readonly masked: Uint8Array;
  /** The direct beam, at one position of the scan. */
  readonly beam: Pick<DiskSearch, "hidden" | "doubtful"> & { readonly place: Pair; readonly position: Pair };
}

/** A mean of frames, and the disk that it shows. */
interface Sighting extends DiskSearch {
  readonly disk: Disk;
  readonly position: Pair;
}

export const USUAL_THRESHOLD = 4.5;
/** The edge holds less of a disk's signal than the whole does, and is asked for this share of the threshold. */
const EDGE_SHARE = 0.7;
const CELLS_TRIED = 3;
const ENOUGH_DISKS = 40;
const NOISE_PIXELS = 2 ** 19;

function meanOf({ pattern, frames }: ScanCell): Float64Array {
  return new Float64Array(pattern).map((total) => total / frames);
}

/** Those with the most edge first, as the crystal has more than vacuum or glass. */
function richestFirst(cells: readonly ScanCell[], shape: Pair): ScanCell[] {
  const bin = Math.ceil(Math.min(...shape) / 64);
  const edgeOf = (cell: ScanCell): number => {
    const sums = binned(cell.pattern, shape, bin);
    let edge = 0;
    for (let at = 1; at < sums.length; at++) edge += Math.sqrt(Math.abs(sums[at] - sums[at - 1]) / cell.frames) || 0;
    return edge;
  };
  return cells
    .map((cell) => ({ cell, edge: edgeOf(cell) }))
    .sort((a, b) => b.edge - a.edge)
    .map(({ cell }) => cell);
}

async function neighbouringFrames(
  view: View,
  backend: Backend,
  cells: readonly ScanCell[],
  control: Control,
): Promise<Float64Array[][]> {
  const pixels = area(view.detectorShape);
  const positions = area(view.scanShape);
  const each = Math.min(2, positions);
  const firsts = cells
    .slice(0, clamp(Math.floor(NOISE_PIXELS / pixels / 2), 1, 8))
    .map(({ position: [row, col] }) =>
      Math.min(positions - each, Math.floor(row) * view.scanShape[1] + Math.floor(col)),
    );
  const places = Int32Array.from(new Set(firsts.flatMap((first) => [first, first + each - 1])));
  const frames = await readPositions(view, backend, places, control);
  const frameAt = (place: number): Float64Array =>
    toFloat64(frames.subarray(places.indexOf(place) * pixels, (places.indexOf(place) + 1) * pixels) as TypedArray);
  return firsts.map((first) => [first, first + 1].slice(0, each).map(frameAt));
}

function searchWith(
  template: Template,
  noise: Noise,
  masked: Uint8Array,
  standIns: number[],
  shape: Pair,
  threshold: number,
): Search | undefined {
  const filters = filtersOf(template);
  const thresholds = { coarseThreshold: threshold, edgeThreshold: EDGE_SHARE * threshold };
  return (
    filters && {
      ...filters,
      ...noise,
      ...thresholds,
      standIns,
      usable: usableCentres(masked, shape, template, filters.edge),
    }
  );
}

/** Searches the cells with a flat disk until they have given enough for a template. */
function searchCells(cells: readonly ScanCell[], search: Search, shape: Pair): Searched[] {
  const searched: Searched[] = [];
  let worth = 0;
  for (const cell of cells) {
    if (worth > ENOUGH_DISKS) break;
    const pattern = withStandIns(meanOf(cell), search.standIns);
    const found = diskSearch({ ...search, gain: search.gain / cell.frames }).plain(shape)(pattern, 0);
    searched.push({ pattern, found });
    worth += worthOf({ pattern, found });
  }
  return searched;
}

export async function planSearch(
  view: View,
  backend: Backend,
  options: SearchOptions,
  control: Control,
): Promise<Plan> {
  const shape = view.detectorShape;
  const bad = view.badInView();
  const { mean, ...sample } = await sampleScan(view, backend, control);
  const cells = richestFirst(sample.cells, shape);
  const noise = measureNoise(await neighbouringFrames(view, backend, cells, control), shape);
  const vacuum = await vacuumPattern(view, backend, options, control);
  const middle: Pair = [(view.scanShape[0] - 1) / 2, (view.scanShape[1] - 1) / 2];

  function sight(pattern: Float64Array, frames: number, position: Pair): Sighting | undefined {
    const { disk, ...rest } = findDisk(pattern, shape, bad, isFloat(view.dtype) ? 0 : 1 / frames);
    return disk && { ...rest, disk, position };
  }

  /** The mean of the whole scan tells the direct beam best, but descan blurs its disks, so single cells come first. */
  function* sightings(): Generator<Sighting | undefined> {
    if (options.disk)
      yield { disk: options.disk, position: middle, round: true, hidden: false, doubtful: false, hotPixels: [] };
    else for (const cell of cells.slice(0, CELLS_TRIED)) yield sight(meanOf(cell), cell.frames, cell.position);
    if (!options.disk) yield sight(mean, countFrames(cells), middle);
  }

  function directBeam(first: Sighting): Plan["beam"] {
    const levelAt = ({ row, col }: Disk): number => mean[Math.round(row) * shape[1] + Math.round(col)];
    const brightest = mean.reduce((a, b) => Math.max(a, b));
    const isPlain = options.disk || (!first.doubtful && (first.hidden || levelAt(first.disk) > 0.6 * brightest));
    const second = isPlain ? undefined : sight(mean, countFrames(cells), middle);
    const { disk, position, hidden, doubtful } = second && (first.doubtful || !second.doubtful) ? second : first;
    return { place: [disk.row, disk.col], position, hidden, doubtful };
  }

  for (const sighting of sightings()) {
    if (!sighting) continue;
    const outline: Outline = vacuum?.outline ?? outlineOf(sighting.disk, sighting.ellipse);
    if (2 * outline.radiusPx + 4 > Math.min(...shape)) continue;
    const masked = maskedPixels(
      mean,
      shape,
      bad,
      noise.gain / countFrames(cells),
      outline.radiusPx,
      sighting.hotPixels,
    );
    const standIns = standInsFor(masked, shape);
    const flat = vacuum
      ? undefined
      : searchWith(flatTemplate(outline), noise, masked, standIns, shape, USUAL_THRESHOLD);
    const template = vacuum ?? (flat && stackDisks(searchCells(cells, flat, shape), shape, outline));
    const search =
      template && searchWith(template, noise, masked, standIns, shape, options.threshold ?? USUAL_THRESHOLD);
    if (search) return { search, template, masked, beam: directBeam(sighting) };
  }
  throw new StemkitError("no-signal", "its patterns show no disk with a clear edge, not even the direct beam", {
    file: view.acquisition.path,
    nextStep: "Look at the mean pattern with stemkit screen. If there are disks, give one with --disk ROW,COL,RADIUS",
  });
}
