import { isRecord, kindOf, numberIn } from "../../core/options.ts";
import { defineAnalysis } from "../definition.ts";
import type { Input } from "../inputs.ts";
import { DRIFT_OPTIONS } from "./options.ts";
import type { DriftResult } from "./present.ts";

export type { DriftOptions } from "./options.ts";
export type { DriftResult };

const takes = ["dataset", "result", "image"] as const;

/** The drift in two scans at right angles. The merged image shows the specimen as it lay during the first row of the first. */
export const drift = defineAnalysis<typeof DRIFT_OPTIONS, DriftResult, [first: Input, second: Input]>({
  name: "drift",
  summary: "the drift in two scans at right angles, and their images merged without it",
  inputs: [
    { name: "FIRST", help: "a bundle, an acquisition, or an image as .npy", takes },
    { name: "SECOND", help: "the same field, scanned at a right angle", takes },
  ],
  options: DRIFT_OPTIONS,
  stored: {
    arrays: ["merged", "first", "second", "drift_first", "drift_second"],
    results: { pixel: kindOf("a pixel's size", isRecord), correlation: numberIn("any unit") },
  },
  thumbnails: ["merged"],
  computation: () => import("./drift.ts"),
  presentation: () => import("./present.ts"),
});
