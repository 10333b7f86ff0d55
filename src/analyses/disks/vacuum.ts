// The template, where the user has a pattern of the probe alone or a part of the scan with no specimen.
import type { Backend } from "../../compute/backend.ts";
import { type TypedArray, toFloat64 } from "../../core/arrays.ts";
import type { Control } from "../../core/control.ts";
import { invalidOption } from "../../core/errors.ts";
import { area, checkRegion, type Pair, type Region, sameShape } from "../../core/geometry.ts";
import { streamOf } from "../../dataset/stream.ts";
import type { View } from "../../dataset/view.ts";
import { fillPixels } from "../../instrument/beam/faults/clean-pattern.ts";
import { type DiskSearch, findDisk } from "../../instrument/beam/find-disk.ts";
import { outlineOf } from "../../instrument/beam/outline.ts";
import { SPOT_RADIUS_PX, spotTemplate, type Template } from "./filters.ts";
import { binned } from "./frame/pixels.ts";
import type { Probe, SearchOptions } from "./options.ts";
import { stackDisks } from "./template.ts";

/** Descan would blur the sum over more. */
const PATCH_SIDE = 8;

interface Picture {
  readonly values: Float64Array;
  readonly shape: Pair;
  readonly bad: Uint8Array;
}

export function valuesOf({ data }: Probe): Float64Array {
  return Array.isArray(data) ? Float64Array.from(data) : toFloat64(data as TypedArray);
}

/** The probe has the pixels of the file, unless it has just the selection's shape. */
function pictureOfProbe(view: View, probe: Probe): Picture {
  const shape: Pair = [probe.shape[0], probe.shape[1]];
  const stored = view.acquisition.store.detectorShape;
  const bad = sameShape(shape, stored) ? view.bad : new Uint8Array(area(shape));
  const bin = sameShape(shape, view.detectorShape) ? 1 : view.bin;
  const values = binned(fillPixels(valuesOf(probe), shape, bad), shape, bin);
  return {
    values,
    shape: [Math.floor(shape[0] / bin), Math.floor(shape[1] / bin)],
    bad: new Uint8Array(values.length),
  };
}

async function pictureOfRegion(view: View, backend: Backend, region: Region, control: Control): Promise<Picture> {
  const { rows, cols } = checkRegion(region, view.scanShape, "scan");
  const [down, across] = [rows, cols].map(([start, end]) => {
    const length = Math.min(PATCH_SIDE, end - start);
    return Array.from({ length }, (_, i) => ((start + end - length) >> 1) + i);
  });
  const places = Int32Array.from(down.flatMap((row) => across.map((col) => row * view.scanShape[1] + col)));
  const { pattern } = await backend.reduce(streamOf(view, backend, places), { pattern: true }, control);
  return { values: toFloat64(pattern as TypedArray), shape: view.detectorShape, bad: view.badInView() };
}

/** Undefined if the options give neither. */
export async function vacuumPattern(
  view: View,
  backend: Backend,
  { probe, vacuum }: SearchOptions,
  control: Control,
): Promise<Template | undefined> {
  const picture = probe
    ? pictureOfProbe(view, probe)
    : vacuum && (await pictureOfRegion(view, backend, vacuum, control));
  if (!picture) return undefined;
  const { values, shape, bad } = picture;
  const { disk, ellipse, hidden, edge }: Partial<DiskSearch> =
    Math.min(...shape) < 5 ? {} : findDisk(values, shape, bad, 0);
  const searched = disk && { pattern: fillPixels(values, shape, bad), found: [disk.row, disk.col, 1, 0] };
  const outline = disk && outlineOf(disk, ellipse);
  if (outline && !hidden && (edge === "soft" || outline.radiusPx < SPOT_RADIUS_PX)) return spotTemplate(outline);
  const template = searched && outline && !hidden && stackDisks([searched], shape, outline);
  if (template) return template;
  const what = probe ? "the probe's pattern" : "the vacuum region";
  throw invalidOption(`${what} shows no whole disk. Without it, the template comes from the Bragg disks`);
}
