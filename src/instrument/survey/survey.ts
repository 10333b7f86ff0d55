// The one pass of screening: mean pattern, disk, moments, and the sums inside R/2, R and 2R.
//
// The sums need the disk, and the disk needs the whole scan. So a sample of frames gives a first disk,
// and the pass also keeps the few pixels that lie near its three circles. Once the true disk is known,
// the pixels that change sides are added or taken off, exactly. If one was not kept, we read again.
import { type Backend, exactPixelImageDtype, type FrameStream, type Reduced } from "../../compute/backend.ts";
import type { FrameResults, FrameWork } from "../../compute/frame-work.ts";
import {
  addInto,
  fromFloat64,
  isFloat,
  release,
  type SumDtype,
  sizeOf,
  sumDtypeOf,
  type TypedArray,
  toFloat64,
} from "../../core/arrays.ts";
import { checkFinite, checkPositive } from "../../core/checks.ts";
import type { Stages } from "../../core/control.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { withLoops } from "../../core/loops.ts";
import type { ReadingPlan } from "../../dataset/reading.ts";
import { reduceScan } from "../../dataset/reduce-scan.ts";
import { streamOf } from "../../dataset/stream.ts";
import type { View } from "../../dataset/view.ts";
import { bandMask, type Disk } from "../beam/bands.ts";
import { pixelsOfGaps } from "../beam/faults/gaps.ts";
import { type DiskSearch, findDisk } from "../beam/find-disk.ts";
import { findDeadPixels } from "../detector/faults/dead-pixels.ts";
import { mend } from "../detector/faults/faults.ts";
import { measureDetector } from "../detector/measure.ts";
import { type DetectorModel, type Faults, faintestMean, lessDark } from "../detector/model.ts";
import { type Masses, massesOf } from "../dpc/center-of-mass.ts";
import { farWeightsFor, windowedMoment, windowFor } from "../dpc/window.ts";
import { momentsForMass, withBlinking } from "./mass.ts";
import { partialBinWeights } from "./partial-bins.ts";
import { countFrames, isSampleSpoiled, meanPatternOf, type ScanCell, sampleScan } from "./sample.ts";

const CIRCLES = [0.5, 1, 2];
/** How far the disk may move after the sample without a second pass, and the memory that may cost. */
const MARGIN_PX = 0.05;
const KEPT_BYTES = 96 * 2 ** 20;

/** The masses are without the dark level, spikes and hot pixels, and a bad frame has none. The other sums are as recorded. */
export interface Survey extends Masses {
  readonly meanPattern: Float64Array;
  /** The mean of the good frames, less the dark level and the spikes. */
  readonly signalPattern: Float64Array;
  readonly detectorShape: Pair;
  readonly detector: DetectorModel;
  readonly faults: Faults;
  /** The disk that the sums belong to: given, found, or failing both a stand-in. */
  readonly disk: Disk;
  readonly search: DiskSearch;
  readonly exactTotals: TypedArray<SumDtype>;
  /** Within R/2, R and 2R. */
  readonly within: TypedArray<SumDtype>[];
  /** The same, with each hot pixel held at its mean. */
  readonly steadyWithin: TypedArray[];
  /** Present if read noise confined the centre of mass to this distance from the disk's centre. */
  readonly massRadiusPx?: number;
  /** Present if read noise drowns the plain sum beyond 2R: a weighted sum of the dark field, to stand in for it. */
  readonly weightedFar?: Float64Array;
  readonly cells: readonly ScanCell[];
  readonly nonFinite: number;
  readonly passes: number;
  /** Of the work that was done alongside. */
  readonly workDone?: FrameResults;
}

/** What is known before the pass. */
export type Glimpse = Pick<Survey, "meanPattern" | "signalPattern" | "detector" | "disk" | "search" | "cells"> & {
  readonly faults: Pick<Faults, "hotPixels" | "deadPixels" | "exposure">;
};

interface Extras {
  /** Frames that are kept out of the sample. */
  readonly shunned?: Faults["badFrames"];
  /** May give some work for each frame, to be done in the same pass. */
  readonly alongside?: (glimpse: Glimpse) => Promise<FrameWork | undefined>;
}

export function checkDisk(disk: Disk | undefined): Disk | undefined {
  if (!disk) return undefined;
  const { row, col, radiusPx } = disk;
  return {
    row: checkFinite("the disk's row", row),
    col: checkFinite("the disk's column", col),
    radiusPx: checkPositive("the disk's radius", radiusPx),
  };
}

function standIn({ detectorShape: [rows, cols] }: View): Disk {
  return { row: (rows - 1) / 2, col: (cols - 1) / 2, radiusPx: Math.min(rows, cols) / 4 };
}

function masksOf(view: View, disk: Disk): Uint8Array[] {
  return CIRCLES.map((factor) => bandMask(view.detectorShape, disk, 0, factor * disk.radiusPx));
}

function distanceOf(pixel: number, { detectorShape: [, cols] }: View, disk: Disk): number {
  return Math.hypot(Math.floor(pixel / cols) - disk.row, (pixel % cols) - disk.col);
}

function reachOf(factor: number): number {
  return (MARGIN_PX * (1 + factor)) / 2;
}

/** The nearest come first. */
function pixelsNearCircles(view: View, disk: Disk): number[] {
  const near = new Map<number, number>();
  for (const factor of CIRCLES) {
    const radius = factor * disk.radiusPx;
    const reach = reachOf(factor);
    const ring = bandMask(view.detectorShape, disk, Math.max(0, radius - reach), radius + reach);
    for (let pixel = ring.indexOf(1); pixel >= 0; pixel = ring.indexOf(1, pixel + 1))
      near.set(pixel, Math.abs(distanceOf(pixel, view, disk) - radius) / reach);
  }
  return [...near].sort((a, b) => a[1] - b[1]).map(([pixel]) => pixel);
}

/** Taking a float back off a sum cannot undo a NaN or a large value. So the pixels in doubt are left out, to be added. */
function leaveOutDoubtful(masks: Uint8Array[], view: View, disk: Disk, kept: Uint32Array): void {
  for (const [circle, factor] of CIRCLES.entries()) {
    for (const pixel of kept)
      if (distanceOf(pixel, view, disk) >= factor * disk.radiusPx - reachOf(factor)) masks[circle][pixel] = 0;
  }
}

/** Moves the sums from one set of masks to another. False, with nothing changed, if a pixel was not kept. */
async function correctSums(
  { loops }: Backend,
  stream: FrameStream,
  reduced: Reduced,
  kept: Uint32Array,
  from: Uint8Array[],
  to: Uint8Array[],
): Promise<boolean> {
  const changes = to.map((mask, circle) => [...kept].filter((pixel) => mask[pixel] !== from[circle][pixel]));
  const isWithinReach = to.every((mask, circle) => {
    const moved = from[circle].slice();
    // A float can only be added.
    for (const pixel of changes[circle]) moved[pixel] = isFloat(stream.dtype) ? 1 : mask[pixel];
    return Buffer.compare(moved, mask) === 0;
  });
  if (!isWithinReach) return false;
  for (const [circle, pixels] of changes.entries()) {
    for (const pixel of pixels) {
      const values = (await reduced.pixelImages?.read(kept.indexOf(pixel))) as Float64Array;
      const sign = to[circle][pixel] ? 1 : -1;
      withLoops(loops, () => {
        const terms = fromFloat64(sumDtypeOf(stream.dtype), values);
        addInto(reduced.sums[circle], terms, sign);
        release(values, terms);
      });
    }
  }
  return true;
}

export async function survey(
  view: View,
  chosen: Backend,
  given: Disk | undefined,
  stages: Stages,
  plan: ReadingPlan,
  { shunned, alongside }: Extras = {},
): Promise<Survey> {
  const { reading, spareBytes } = plan;
  const backend = { ...chosen, reading };
  const positions = area(view.scanShape);
  const bad = view.badInView();
  const detector = await stages.run("sample", ({ signal }) => measureDetector(view, backend, { signal }));

  const searchIn = (signal: Float64Array, frames: number): DiskSearch =>
    withLoops(backend.loops, () =>
      findDisk(
        signal,
        view.detectorShape,
        bad,
        detector.dark ? faintestMean(detector, frames) : Number(!isFloat(view.dtype)) / frames,
      ),
    );

  const hotIn = ({ hotPixels }: DiskSearch): number[] =>
    hotPixels.map(([row, col]) => row * view.detectorShape[1] + col);

  const { cells, mean } = await stages.run("sample", ({ signal }) => sampleScan(view, backend, { signal }, shunned));
  const sampled = lessDark(mean, detector);
  const glimpse = await stages.run("sample", () => searchIn(sampled, countFrames(cells)));
  const seen = given ?? glimpse.disk;
  const first = seen ?? standIn(view);
  const window = seen && windowFor(sampled, view.detectorShape, seen, detector);
  const farWeights = seen && farWeightsFor(sampled, view.detectorShape, seen, detector);
  const faults = { hotPixels: hotIn(glimpse), deadPixels: [] };
  const work = await alongside?.({
    meanPattern: mean,
    signalPattern: sampled,
    detector,
    faults,
    disk: first,
    search: glimpse,
    cells,
  });
  release(mean);
  const stream = streamOf(view, backend, new Int32Array());
  const dtype = exactPixelImageDtype(stream);
  const room = Math.floor(Math.min(KEPT_BYTES, spareBytes) / (positions * sizeOf(dtype)));
  const wanted = new Set([...hotIn(glimpse), ...(given ? [] : pixelsNearCircles(view, first))]);
  const kept = Uint32Array.from([...wanted].slice(0, Math.max(0, room))).sort();
  const firstMasks = masksOf(view, first);
  if (isFloat(view.dtype) && !given) leaveOutDoubtful(firstMasks, view, first, kept);
  const reduction = {
    masks: [...firstMasks, ...(window?.levers ?? []), ...(farWeights ? [farWeights] : [])],
    moments: true,
    pattern: true,
    work: work && [work],
    pixelImages: kept.length > 0 ? { pixels: kept, dtype } : undefined,
  };
  const reduced = await stages.run("read", (control) => reduceScan(view, backend, reduction, control));
  using _planes = reduced.pixelImages;

  const meanPattern = withLoops(backend.loops, () => meanPatternOf(reduced, positions));
  const moments = reduced.moments as NonNullable<Reduced["moments"]>;
  const brightField = { mask: firstMasks[1], sums: reduced.sums[1], radiusPx: first.radiusPx };
  const passed = { meanPattern, moments, brightField, binWeights: partialBinWeights(view) };
  let mended = await stages.run("disk", ({ signal }) => mend(view, backend, { signal }, detector, passed));
  if (!shunned && isSampleSpoiled(view, mended, moments.total)) {
    const again = await survey(
      view,
      chosen,
      given,
      stages,
      { ...plan, spareBytes: 0 },
      { shunned: mended.faults.badFrames },
    );
    return { ...again, passes: again.passes + 1 };
  }
  const steadily = await stages.run("disk", () => searchIn(mended.signalPattern, positions));
  const search = withBlinking(steadily, mended.faults.spikes, view.detectorShape);
  const hotPixels = hotIn(search);
  const inGaps = pixelsOfGaps(search.gaps ?? [], view.detectorShape).filter((pixel) => !bad[pixel]);
  const lone = findDeadPixels(mended.signalPattern, view.detectorShape[1], bad, positions, detector);
  const deadPixels = [...new Set([...inGaps, ...lone])].sort((a, b) => a - b);
  const disk = given ?? search.disk ?? standIn(view);
  const masks = masksOf(view, disk);
  const corrected = await stages.run("disk", () => correctSums(backend, stream, reduced, kept, firstMasks, masks));
  const { sums } = corrected
    ? reduced
    : await stages.run("read again", (control) => reduceScan(view, backend, { masks }, control));
  const pass = {
    ...reduced,
    moments,
    sums: [...sums.slice(0, CIRCLES.length), ...reduced.sums.slice(CIRCLES.length)],
    masks: [...masks, ...reduction.masks.slice(CIRCLES.length)],
    kept,
    dtype,
    room: room - kept.length,
  };
  const steady =
    hotPixels.length > 0 && view.policy !== "keep"
      ? await stages.run("disk", async ({ signal }) =>
          (await import("./steady.ts")).steadied(view, backend, { signal }, pass, hotPixels),
        )
      : undefined;
  if (steady) {
    // A pixel that blinks makes sound frames look bad, and hides those that are.
    const calm = { ...passed, ...steady, brightField: { ...brightField, mask: masks[1], sums: steady.sums[1] } };
    mended = await stages.run("disk", ({ signal }) => mend(view, backend, { signal }, detector, calm));
  }
  const steadySums = steady?.sums ?? pass.sums;
  const levered = steadySums.slice(CIRCLES.length);
  const forMass = momentsForMass(view, detector, mended, { hotPixels, deadPixels }, window, levered);
  return {
    meanPattern,
    signalPattern: mended.signalPattern,
    detectorShape: view.detectorShape,
    detector,
    faults: { ...mended.faults, deadPixels, hotPixels },
    disk,
    search,
    ...(await stages.run("dpc", () => withLoops(backend.loops, () => massesOf(forMass)))),
    exactTotals: moments.total,
    within: sums.slice(0, CIRCLES.length),
    steadyWithin: steadySums.slice(0, CIRCLES.length),
    massRadiusPx: window?.radiusPx,
    weightedFar:
      farWeights &&
      windowedMoment(
        toFloat64(steadySums[steadySums.length - 1]),
        farWeights,
        detector.dark ? [detector.dark] : [],
        mended.faults.spikes,
      ),
    cells,
    workDone: reduced.work?.[0],
    nonFinite: reduced.nonFinite,
    passes: (corrected ? 1 : 2) + (steady?.passes ?? 0),
  };
}
