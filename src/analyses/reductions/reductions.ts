// One pass each: virtual images, patterns over the scan, and the centre of mass.
import type { Reduced, Reduction } from "../../compute/backend.ts";
import { chooseBackend, type RunOptions, resolveBackendName, threadsOf } from "../../compute/choose.ts";
import {
  fromFloat64,
  isFloat,
  type NdArray,
  ndArray,
  type SumDtype,
  sumDtypeOf,
  type TypedArray,
  toFloat64,
} from "../../core/arrays.ts";
import { checkChoice } from "../../core/checks.ts";
import { controlOf } from "../../core/control.ts";
import { StemkitError } from "../../core/errors.ts";
import { area } from "../../core/geometry.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { planReading } from "../../dataset/reading.ts";
import { streamOf } from "../../dataset/stream.ts";
import type { View } from "../../dataset/view.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import { type DiskSearch, findDisk } from "../../instrument/beam/find-disk.ts";
import { centresLessPlane, massesOf } from "../../instrument/dpc/center-of-mass.ts";
import { checkDisk } from "../../instrument/survey/survey.ts";
import { beamWarnings } from "../../instrument/survey/warnings.ts";
import { type Mask, maskPixels } from "./masks.ts";

export interface MaskOptions extends RunOptions {
  /** The bright-field disk, for masks in mrad or without a centre. Finding it costs one more pass. */
  readonly disk?: Disk;
}

/** An array with the doubts about what it rests on. They are not enumerable, so it compares and saves as any other. */
export type WithWarnings<Array extends NdArray> = Array & { readonly warnings: readonly string[] };

function withWarnings<Array extends NdArray>(
  array: Array,
  view: View,
  doubts: readonly string[] = [],
): WithWarnings<Array> {
  return Object.defineProperty(array, "warnings", { value: [...view.warnings, ...doubts] }) as WithWarnings<Array>;
}

/** Images and their temporaries; masks, the pattern and the search for its disk. */
export function resultBytes({ scanShape, detectorShape }: View, masks: number): number {
  return area(scanShape) * (96 + 16 * masks) + area(detectorShape) * (120 + 24 * masks);
}

/** Refuses before the first of two passes, with a figure that does for both. */
export async function checkRoomFor(view: View, masks: number, options: RunOptions): Promise<void> {
  if (view.acquisition.store.shortcut) return;
  planReading(view, await chooseBackend(options), options, { bytes: resultBytes(view, masks) });
}

export async function reduceView(view: View, reduction: Reduction, options: RunOptions): Promise<Reduced> {
  const quick = view.acquisition.store.shortcut?.(
    view,
    reduction,
    { name: await resolveBackendName(options.backend), threads: threadsOf(options) },
    controlOf(options, "sum"),
  );
  if (quick) return quick;
  const bytes = resultBytes(view, reduction.masks?.length ?? 0);
  const { backend } = planReading(view, await chooseBackend(options), options, { bytes });
  return backend.reduce(streamOf(view, backend), reduction, controlOf(options, "read"));
}

/** The sum (exact in 64 bits for counts), mean (float64) or maximum (the dataset's dtype) over the scan. */
export async function pattern(
  dataset: Dataset,
  kind: "sum" | "mean" | "max",
  options: RunOptions = {},
): Promise<WithWarnings<NdArray>> {
  const view = viewOf(dataset);
  const { dtype, detectorShape, scanShape } = view;
  if (checkChoice("the kind of pattern", kind, ["sum", "mean", "max"]) === "max") {
    const { extremes } = await reduceView(view, { extremes: true }, options);
    return withWarnings(ndArray(dtype, detectorShape, fromFloat64(dtype, extremes?.greatest as Float64Array)), view);
  }
  const sums = (await reduceView(view, { pattern: true }, options)).pattern as TypedArray<SumDtype>;
  if (kind === "sum") return withWarnings(ndArray(sumDtypeOf(dtype), detectorShape, sums), view);
  const means = toFloat64(sums).map((sum) => sum / area(scanShape));
  return withWarnings(ndArray("float64", detectorShape, means), view);
}

/** Finds the direct beam in the mean pattern, in a pass of its own. */
export async function searchMeanPattern(dataset: Dataset, options: RunOptions): Promise<DiskSearch> {
  const view = viewOf(dataset);
  const mean = toFloat64((await pattern(dataset, "mean", options)).data);
  return findDisk(mean, view.detectorShape, view.badInView(), isFloat(view.dtype) ? 0 : 1 / area(view.scanShape));
}

/** Throws if it finds none. */
export async function searchForBeam(dataset: Dataset, options: RunOptions): Promise<DiskSearch & { disk: Disk }> {
  const search = await searchMeanPattern(dataset, options);
  if (search.disk) return { ...search, disk: search.disk };
  throw new StemkitError("no-signal", "its mean pattern shows no bright-field disk", {
    file: viewOf(dataset).acquisition.path,
    nextStep: "Give --disk ROW,COL,RADIUS, or detectors in pixels with a centre",
  });
}

async function pixelsOf(
  dataset: Dataset,
  masks: readonly Mask[],
  options: MaskOptions,
): Promise<{ pixels: (Uint8Array | Float64Array)[]; doubts: string[] }> {
  const view = viewOf(dataset);
  let disk = checkDisk(options.disk);
  const doubts: string[] = [];
  async function brightField(): Promise<Disk> {
    if (disk) return disk;
    await checkRoomFor(view, 3 * masks.length, options);
    const search = await searchForBeam(dataset, options);
    doubts.push(...beamWarnings(search));
    // A script that takes only the numbers would otherwise never hear of it.
    for (const doubt of doubts) console.warn(`stemkit: ${dataset.name}: ${doubt}`);
    disk = search.disk;
    return disk;
  }
  const pixels: (Uint8Array | Float64Array)[] = [];
  for (const mask of masks) pixels.push(await maskPixels(view, mask, brightField));
  return { pixels, doubts };
}

/** An image for each mask, under the same name, all from one pass. Counts sum exactly in 64 bits. */
export async function virtualImages<Name extends string>(
  dataset: Dataset,
  masks: Readonly<Record<Name, Mask>>,
  options: MaskOptions = {},
): Promise<Record<Name, WithWarnings<NdArray<SumDtype>>>> {
  const view = viewOf(dataset);
  const { pixels, doubts } = await pixelsOf(dataset, Object.values(masks), options);
  const { sums } = await reduceView(view, { masks: pixels }, options);
  const images = sums.map((data) =>
    withWarnings(
      ndArray(data instanceof Float64Array ? "float64" : sumDtypeOf(view.dtype), view.scanShape, data),
      view,
      doubts,
    ),
  );
  return Object.fromEntries(Object.keys(masks).map((name, i) => [name, images[i]])) as Record<
    Name,
    WithWarnings<NdArray<SumDtype>>
  >;
}

/** In detector pixels, less its mean, or with `descan` a fitted plane. A frame with no positive sum gives 0. */
export async function centerOfMass(
  dataset: Dataset,
  options: MaskOptions & { readonly mask?: Mask; readonly descan?: boolean } = {},
): Promise<Record<"row" | "col", WithWarnings<NdArray<"float64">>>> {
  const view = viewOf(dataset);
  const cols = view.detectorShape[1];
  const { pixels, doubts } = await pixelsOf(dataset, options.mask ? [options.mask] : [], options);
  const masks = pixels.flatMap((mask) => [
    mask,
    Float64Array.from(mask, (weight, pixel) => weight * Math.floor(pixel / cols)),
    Float64Array.from(mask, (weight, pixel) => weight * (pixel % cols)),
  ]);
  const { sums, moments } = await reduceView(view, { masks, moments: !options.mask }, options);
  const masses = massesOf(moments ?? { total: sums[0], row: toFloat64(sums[1]), col: toFloat64(sums[2]) });
  const { row, col } = options.descan ? centresLessPlane(masses, view.scanShape) : masses.centres;
  const image = (data: Float64Array): WithWarnings<NdArray<"float64">> =>
    withWarnings(ndArray("float64", view.scanShape, data), view, doubts);
  return { row: image(row), col: image(col) };
}
