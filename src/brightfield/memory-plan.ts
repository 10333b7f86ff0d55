// Shares a memory budget between the bright-field planes, their spectra, and the work on them.
import type { PlaneDtype } from "../backend/backend.ts";
import { overBudget, PROCESS_BYTES } from "../backend/choose.ts";
import { isFloat, sizeOf } from "../base/arrays.ts";
import { area } from "../base/geometry.ts";
import { clamp } from "../base/maths.ts";

import type { BrightField } from "./bright-field.ts";

const BATCH_BYTES = 256 * 2 ** 20;
/** What TypeScript holds for each scan position, and for each pixel of the output. */
const [BYTES_PER_POSITION, BYTES_PER_OUTPUT_PIXEL] = [160, 120];

export interface MemoryPlan {
  /** Planes are transformed and summed this many at a time. Threads play no part in it, so they cannot change a result. */
  readonly batch: number;
  readonly planeBytes: number;
  /** For spectra that are kept: those of the whole half plane, and those of a fit's band. */
  readonly cacheBytes: number;
  readonly bandBytes: number;
}

export interface Demand {
  /** Of the half plane and of a fit's band: how many frequencies, or 0 if they are not to be kept. */
  readonly cachedFrequencies: number;
  readonly bandFrequencies: number;
  readonly upsample: number;
  readonly loss: boolean;
}

/** The narrowest planes that are likely to hold the counts. A pass that finds a larger one starts again, wider. */
export function likelyPlaneDtype({ view, means }: BrightField): PlaneDtype {
  const brightest = means.reduce((a, b) => Math.max(a, b));
  if (isFloat(view.dtype) || means.some((mean) => mean < 0)) return "float32";
  return view.dtype === "uint8" || brightest < 100
    ? "uint8"
    : view.dtype === "uint16" || brightest < 30_000
      ? "uint16"
      : "float32";
}

export function spectrumBytes(frequencies: number): number {
  return 8 * 64 * Math.ceil(frequencies / 64);
}

export function planMemory(
  field: BrightField,
  { cachedFrequencies, bandFrequencies, upsample, loss }: Demand,
): MemoryPlan {
  const { memoryBytes, pixels, backend, view } = field;
  const positions = area(view.scanShape);
  const count = 8 * Math.ceil(pixels.length / 8);
  const halfPlaneBytes = spectrumBytes(view.scanShape[0] * ((view.scanShape[1] >> 1) + 1));
  const batchBytes = Math.min(BATCH_BYTES, Math.max(0, memoryBytes - PROCESS_BYTES) / 8);
  const batch = clamp(8 * Math.floor(batchBytes / halfPlaneBytes / 8), 8, count);

  // Each thread transforms 8 planes at a time; for the loss, on the whole output grid.
  const scratch = Math.min(backend.threads, batch / 8) * (loss ? 72 * positions * upsample ** 2 : 8 * halfPlaneBytes);
  const fixed =
    PROCESS_BYTES +
    positions * (BYTES_PER_POSITION + BYTES_PER_OUTPUT_PIXEL * upsample ** 2) +
    2 * scratch +
    batch * halfPlaneBytes;
  const leastPlanes = batch * positions * sizeOf("float32");
  if (memoryBytes < fixed + leastPlanes) {
    const nextStep = "Raise --memory, lower --threads or --upsample, or give a --region";
    throw overBudget(fixed + leastPlanes, memoryBytes, view.acquisition.path, nextStep);
  }
  const spare = memoryBytes - fixed - leastPlanes;
  const bandBytes = Math.min(spare / 2, count * spectrumBytes(bandFrequencies));
  const [free, wholeCache] = [spare - bandBytes, count * spectrumBytes(cachedFrequencies)];
  const morePlanes = Math.max(0, count * positions * sizeOf(likelyPlaneDtype(field)) - leastPlanes);
  // If not all spectra fit, holding every plane, which spares reading the file again, comes before holding some spectra.
  const cacheBytes = wholeCache <= free ? wholeCache : morePlanes <= free ? free - morePlanes : free / 2;
  return { batch, planeBytes: leastPlanes + free - cacheBytes, cacheBytes, bandBytes };
}
