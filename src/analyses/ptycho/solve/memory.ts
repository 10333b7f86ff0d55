// What a reconstruction holds, which depends on the disk's size and on the probe.

import type { Backend } from "../../../compute/backend.ts";
import { chooseBackend, memoryBudget, overBudget } from "../../../compute/choose.ts";
import type { Calibration } from "../../../core/calibration.ts";
import { StemkitError } from "../../../core/errors.ts";
import { area } from "../../../core/geometry.ts";
import { neededBytes, planReading, type ReadingPlan, type Work } from "../../../dataset/reading.ts";
import type { View } from "../../../dataset/view.ts";
import type { Disk } from "../../../instrument/beam/bands.ts";
import { findDisk } from "../../../instrument/beam/find-disk.ts";
import { apertureOf, requireCalibration } from "../../../instrument/bright-field/bright-field.ts";
import type { BrightField } from "../../../instrument/bright-field/field.ts";
import { leastWork } from "../../../instrument/bright-field/memory-plan.ts";
import type { Setting } from "../../../instrument/probe/setting.ts";
import { glanceAt } from "../../../instrument/survey/glance.ts";
import { sampleScan } from "../../../instrument/survey/sample.ts";
import { gradientBytes } from "../gradient/gradient.ts";
import { streamingBytes } from "../measured/counts.ts";
import type { PtychoOptions } from "../options.ts";
import { requestOf } from "../request.ts";
import { upsamplingFor } from "../start/start.ts";
import { BYTES_PER_VOXEL } from "../step/stepper.ts";
import { type Layout, layOut } from "./layout.ts";
import type { Configuration } from "./problem.ts";

/** Copies on the host: the last sound state, the warp's gauge, a checkpoint, and the result. */
const HOST_BYTES_PER_VOXEL = 88;
/** The filter against noise works on one slice at a time. */
const HOST_BYTES_PER_PIXEL = 16;
const HOST_BYTES_PER_PROBE_VALUE = 120;
const HOST_BYTES_PER_POSITION = 400;
/** A glance gives the disk's radius to within this share. */
const RADIUS_ERROR = 0.02;
/** A scan at this angle to the detector has the largest object. */
const WORST_ROTATION_DEG = 45;
const NEXT_STEP = "Raise --memory, take fewer --slices or --threads, or give a --region";

function workOf(
  view: View,
  backend: Backend,
  { slices = 1, modes = 1 }: Partial<Configuration>,
  { side, objectShape }: Layout,
): Work {
  const bytes =
    area(objectShape) * (slices * (BYTES_PER_VOXEL + HOST_BYTES_PER_VOXEL) + HOST_BYTES_PER_PIXEL) +
    (modes + 1) * side * side * HOST_BYTES_PER_PROBE_VALUE +
    area(view.scanShape) * HOST_BYTES_PER_POSITION +
    gradientBytes(backend.arrays, backend.threads, { side, slices, modes }) +
    streamingBytes(view, backend);
  return { bytes, share: 0.25, framesInOrder: 1, nextStep: NEXT_STEP };
}

/** Refuses a state that the budget or the device cannot hold, under any of these. What is spare is for the counts. */
export function planMemory(
  field: BrightField,
  configuration: Configuration,
  rivals: readonly Setting[] = [],
): ReadingPlan {
  const { view, backend, memoryBytes } = field;
  const layouts = [configuration.setting, ...rivals].map((setting) => layOut(field, { ...configuration, setting }));
  const [most] = layouts
    .map((layout) => workOf(view, backend, configuration, layout))
    .sort((a, b) => b.bytes - a.bytes);
  const plan = planReading(view, backend, { memoryBytes }, most);
  if (!layouts.every(({ objectShape }) => backend.arrays.holds("complex", configuration.slices * area(objectShape))))
    throw new StemkitError("limit", `the object is larger than an array on ${backend.name} can be`, {
      file: view.acquisition.path,
      nextStep: "Take fewer --slices, give a --region, or use --backend cpu",
    });
  return plan;
}

function glanceAtDisk(view: View, backend: Backend, { signal }: PtychoOptions): Promise<Disk | undefined> {
  return glanceAt(view, backend, async (small, frugal, bin) => {
    const { mean } = await sampleScan(small, frugal, { signal });
    const { disk } = findDisk(mean, small.detectorShape, small.badInView(), 0);
    return (
      disk && { row: (disk.row + 0.5) * bin - 0.5, col: (disk.col + 0.5) * bin - 0.5, radiusPx: disk.radiusPx * bin }
    );
  });
}

async function foreseenBytes(view: View, options: PtychoOptions): Promise<number> {
  const request = requestOf(options);
  const backend = await chooseBackend(options);
  const calibration = requireCalibration(view, options) as Required<Calibration>;
  const seen = options.disk ?? (await glanceAtDisk(view, backend, options));
  if (!seen) return 0;
  const setting = {
    values: { rotation: WORST_ROTATION_DEG, ...request.given },
    transposed: Boolean(request.transposed),
  };
  const works = [1 - RADIUS_ERROR, 1 + RADIUS_ERROR].flatMap((share) => {
    const disk = { ...seen, radiusPx: share * seen.radiusPx };
    const optics = {
      view,
      geometry: { disk },
      step: calibration.stepAngstrom.value,
      aperture: apertureOf(calibration, disk),
    };
    return [
      workOf(view, backend, request, layOut(optics, { setting })),
      leastWork(view, backend.threads, { upsample: upsamplingFor(optics) }),
    ];
  });
  return Math.max(...works.map((work) => neededBytes(view, work)));
}

/** The steps before the probe is known refuse for their own needs. This makes the figure one for the whole run. */
export async function withWholeFigure(error: unknown, view: View, options: PtychoOptions): Promise<unknown> {
  if (!(error instanceof StemkitError && error.neededBytes)) return error;
  const needed = Math.max(error.neededBytes, await foreseenBytes(view, options));
  return overBudget(needed, memoryBudget(options), error.file, NEXT_STEP);
}
