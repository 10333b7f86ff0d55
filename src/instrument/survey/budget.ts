// What screening holds in memory.
import type { Backend } from "../../compute/backend.ts";
import type { RunOptions } from "../../compute/choose.ts";
import { sizeOf } from "../../core/arrays.ts";
import { area } from "../../core/geometry.ts";
import { planReading, type ReadingPlan, type Work } from "../../dataset/reading.ts";
import type { View } from "../../dataset/view.ts";
import { sampleBytes } from "../detector/frame-sample.ts";

/** Images, their temporaries and their bundle. */
const BYTES_PER_POSITION = 560;
/** The mean pattern, the search for its disk, and its part of the bundle. */
const BYTES_PER_PIXEL = 160;
const SAMPLE_CELLS = 16;

/** What a survey holds for the detector's pixels. The sample's cells are held twice for a moment. */
export function patternBytes({ scanShape, detectorShape, dtype }: View): number {
  const cellBytes = sizeOf(dtype) <= 2 ? 4 : 8;
  return area(detectorShape) * (BYTES_PER_PIXEL + 2 * Math.min(SAMPLE_CELLS, area(scanShape)) * cellBytes);
}

/** That, and the frames from which the detector is measured. */
export function surveyBytes(view: View): number {
  return patternBytes(view) + sampleBytes(view);
}

/** The rest of the budget is shared between reading and the pixels that spare a second pass. */
export function screeningWork(view: View): Work {
  return { bytes: area(view.scanShape) * BYTES_PER_POSITION + surveyBytes(view), share: 0.9 };
}

export function spareMemory(view: View, backend: Backend, options: RunOptions): ReadingPlan {
  return planReading(view, backend, options, screeningWork(view));
}
