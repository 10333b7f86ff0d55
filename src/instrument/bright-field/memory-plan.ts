// Shares a memory budget between the bright-field pixel images, their spectra, and the work on them.
import type { Backend, PixelImageDtype } from "../../compute/backend.ts";
import type { RunOptions } from "../../compute/choose.ts";
import { isFloat, sizeOf } from "../../core/arrays.ts";
import { area } from "../../core/geometry.ts";
import { clamp } from "../../core/maths.ts";
import { neededBytes, planReading, type ReadingPlan, type Work } from "../../dataset/reading.ts";
import type { View } from "../../dataset/view.ts";
import { sampleBytes } from "../detector/frame-sample.ts";
import { patternBytes } from "../survey/budget.ts";
import type { BrightField } from "./field.ts";

const BATCH_BYTES = 256 * 2 ** 20;
/** Pixel images come in groups of this many. */
const LEAST_BATCH = 8;
/** What TypeScript holds for each scan position, for each pixel of the output, and for each bright-field pixel. */
const BYTES_PER_POSITION = 224;
const BYTES_PER_OUTPUT_PIXEL = 120;
const BYTES_PER_BRIGHT_PIXEL = 640;
/** Until the disk is known, it may be the largest that the detector holds. */
const MOST_BRIGHT_SHARE = Math.PI / 4;

export interface MemoryPlan {
  /** Pixel images are transformed and summed this many at a time. Threads play a part in it only at the edge of the budget. */
  readonly batch: number;
  /** To read the pixel images with. */
  readonly backend: Backend;
  readonly pixelImageBytes: number;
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

/** The narrowest pixel images that are likely to hold the counts. A pass that finds a larger one starts again, wider. */
export function likelyPixelImageDtype({ view, means, correction }: BrightField): PixelImageDtype {
  const brightest = means.reduce((a, b) => Math.max(a, b));
  if (correction || isFloat(view.dtype) || means.some((mean) => mean < 0)) return "float32";
  return view.dtype === "uint8" || brightest < 100
    ? "uint8"
    : view.dtype === "uint16" || brightest < 30_000
      ? "uint16"
      : "float32";
}

export function spectrumBytes(frequencies: number): number {
  return 8 * 64 * Math.ceil(frequencies / 64);
}

function halfPlaneBytes({ scanShape: [rows, cols] }: View): number {
  return spectrumBytes(rows * ((cols >> 1) + 1));
}

function leastImageBytes(view: View, batch: number): number {
  return batch * area(view.scanShape) * sizeOf("float32");
}

/** What is held whatever else is cached. */
function workOf(
  view: View,
  threads: number,
  brightPixels: number,
  batch: number,
  { upsample, loss }: Pick<Demand, "upsample" | "loss">,
): Work {
  const positions = area(view.scanShape);
  // Each thread transforms 8 pixel images at a time; for the loss, on the whole output grid.
  const scratch = Math.min(threads, batch / 8) * (loss ? 72 * positions * upsample ** 2 : 8 * halfPlaneBytes(view));
  const bytes =
    patternBytes(view) +
    brightPixels * BYTES_PER_BRIGHT_PIXEL +
    positions * (BYTES_PER_POSITION + BYTES_PER_OUTPUT_PIXEL * upsample ** 2) +
    2 * scratch +
    batch * halfPlaneBytes(view) +
    leastImageBytes(view, batch);
  // Half as many pixel images at a time, or half as many tiles, would each double the decoding.
  return { bytes, share: 0.5, framesInOrder: 2, nextStep: "Raise --memory, lower --upsample, or give a --region" };
}

type Asked = { readonly upsample?: number; readonly loss?: boolean; readonly objective?: string };

/** The least that work on the bright field may need, before the disk is known. */
export function leastWork(view: View, threads: number, options: Asked): Work {
  const { upsample = 1 } = options;
  const loss = upsample === 1 || options.loss === true || options.objective === "variance";
  const brightPixels = MOST_BRIGHT_SHARE * Math.min(...view.detectorShape) ** 2;
  const work = workOf(view, threads, brightPixels, LEAST_BATCH, { upsample, loss });
  return { ...work, bytes: work.bytes + sampleBytes(view) };
}

/** For the pass that finds the disk. It refuses a budget that the work after it might not fit. */
export function surveyMemory(view: View, backend: Backend, options: RunOptions & Asked): ReadingPlan {
  return planReading(view, backend, options, { ...leastWork(view, backend.threads, options), share: 0.75 });
}

export function planMemory(field: BrightField, demand: Demand): MemoryPlan {
  const { memoryBytes, pixels, view } = field;
  const { cachedFrequencies, bandFrequencies } = demand;
  const positions = area(view.scanShape);
  const count = 8 * Math.ceil(pixels.length / 8);
  const work = (batch: number): Work => workOf(view, field.backend.threads, pixels.length, batch, demand);
  const batchBytes = Math.min(BATCH_BYTES, (memoryBytes - neededBytes(view, work(LEAST_BATCH))) / 8);
  let batch = clamp(8 * Math.floor(batchBytes / halfPlaneBytes(view) / 8), LEAST_BATCH, count);
  while (batch > LEAST_BATCH && neededBytes(view, work(batch)) > memoryBytes) batch -= 8;
  const { backend, spareBytes: spare } = planReading(view, field.backend, { memoryBytes }, work(batch));

  const leastImages = leastImageBytes(view, batch);
  const bandBytes = Math.min(spare / 2, count * spectrumBytes(bandFrequencies));
  const free = spare - bandBytes;
  const wholeCache = count * spectrumBytes(cachedFrequencies);
  const moreImages = Math.max(0, count * positions * sizeOf(likelyPixelImageDtype(field)) - leastImages);
  // If not all spectra fit, holding every pixel image, which spares reading the file again, comes before holding some spectra.
  const cacheBytes = wholeCache <= free ? wholeCache : moreImages <= free ? free - moreImages : free / 2;
  return { batch, backend, pixelImageBytes: leastImages + free - cacheBytes, cacheBytes, bandBytes };
}
