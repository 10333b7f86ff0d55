// Acquisitions are screened for their images, one after the other, in one budget with the drift itself.

import { budgetFor, PROCESS_BYTES, type RunOptions } from "../../compute/choose.ts";
import { area } from "../../core/geometry.ts";
import { sum } from "../../core/maths.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { bytesOfArrays, type Result } from "../../dataset/provenance.ts";
import { neededBytes } from "../../dataset/reading.ts";
import { screeningWork } from "../../instrument/survey/budget.ts";
import { definitionOf, runAnalysis } from "../definition.ts";
import { screen } from "../table.ts";
import { driftBytes } from "./drift.ts";

/** The arrays of a screening. */
const BYTES_PER_POSITION = 96;
const BYTES_PER_PIXEL = 16;

const isResult = (input: Result | Dataset): input is Result => "operation" in input;

export async function screenedForDrift(inputs: readonly (Result | Dataset)[], options: RunOptions): Promise<Result[]> {
  if (inputs.every(isResult)) return [...inputs];
  const bytesOf = (input: Result | Dataset): number =>
    isResult(input)
      ? bytesOfArrays(input)
      : BYTES_PER_POSITION * area(input.scanShape) + BYTES_PER_PIXEL * area(input.detectorShape);
  const heldBytes = sum(inputs.map(bytesOf));
  const views = inputs.flatMap((input) => (isResult(input) ? [] : viewOf(input)));
  const shapes = inputs.map((input) => (isResult(input) ? input.source : input).scanShape);
  const needs = [PROCESS_BYTES + driftBytes(shapes), ...views.map((view) => neededBytes(view, screeningWork(view)))];
  const nextStep = "Raise --memory, or give a --region";
  const budget = budgetFor(heldBytes + Math.max(...needs), options, views[0].acquisition.path, nextStep);
  const results: Result[] = [];
  for (const input of inputs)
    results.push(
      isResult(input)
        ? input
        : await runAnalysis(definitionOf(screen), input, { ...options, memoryBytes: budget - heldBytes }),
    );
  return results;
}
