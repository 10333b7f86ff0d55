// Acquisitions are screened for their images, one after the other, in one budget with the drift itself.

import { budgetFor, PROCESS_BYTES } from "../../compute/choose.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { sum } from "../../core/maths.ts";
import { viewOf } from "../../dataset/dataset.ts";
import { bytesOfArrays, type Result } from "../../dataset/provenance.ts";
import { neededBytes } from "../../dataset/reading.ts";
import { screeningWork } from "../../instrument/survey/budget.ts";
import { definitionOf, runAnalysis } from "../definition.ts";
import { type Input, isDataset, isImage, type ScanImage } from "../inputs.ts";
import { screen } from "../screen/definition.ts";
import type { DriftOptions } from "./options.ts";
import { shiftSearchBytes } from "./starts.ts";

/** The arrays of a screening. */
const BYTES_PER_POSITION = 96;
const BYTES_PER_PIXEL = 16;

/** For each pixel of either image: itself in float32, and its levels. */
const SEARCH_BYTES_PER_PIXEL = 14;
/** For each pixel of the first: the three images, their difference, and the four in a report. */
const RESULT_BYTES_PER_PIXEL = 44;

/** For images of these shapes, beyond the process and the two that it is given. */
export function driftBytes(shapes: readonly Pair[]): number {
  const searchBytes = SEARCH_BYTES_PER_PIXEL * sum(shapes.map(area)) + shiftSearchBytes(shapes[0]);
  return Math.max(searchBytes, RESULT_BYTES_PER_PIXEL * area(shapes[0]));
}

export function bytesHeldFor(input: Input): number {
  if (isDataset(input)) return BYTES_PER_POSITION * area(input.scanShape) + BYTES_PER_PIXEL * area(input.detectorShape);
  return isImage(input) ? input.data.byteLength : bytesOfArrays(input);
}

function shapeOf(input: Input): Pair {
  return isImage(input) ? (input.shape as Pair) : ((isDataset(input) ? input : input.source).scanShape ?? [1, 1]);
}

function screeningBudget(inputs: readonly Input[], options: DriftOptions): number {
  const heldBytes = sum(inputs.map(bytesHeldFor));
  const views = inputs.filter(isDataset).map(viewOf);
  const needs = views.map((view) => neededBytes(view, screeningWork(view)));
  const needed = heldBytes + Math.max(PROCESS_BYTES + driftBytes(inputs.map(shapeOf)), ...needs);
  return budgetFor(needed, options, views[0].acquisition.path, "Raise --memory, or give a --region") - heldBytes;
}

export async function screened(inputs: readonly Input[], options: DriftOptions): Promise<(Result | ScanImage)[]> {
  // Screening's own options are not in drift's key, so none may reach it.
  const { voltageKv, semiangleMrad, stepAngstrom, pixelMrad, backend, threads, signal, onProgress } = options;
  const passed = { voltageKv, semiangleMrad, stepAngstrom, pixelMrad, backend, threads, signal, onProgress };
  const results: (Result | ScanImage)[] = [];
  for (const input of inputs)
    results.push(
      isDataset(input)
        ? await runAnalysis(definitionOf(screen), input, { ...passed, memoryBytes: screeningBudget(inputs, options) })
        : input,
    );
  return results;
}
