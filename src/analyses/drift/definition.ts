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
  summary: "measure the drift in two scans taken at right angles, and merge their images without it",
  inputs: [
    { name: "FIRST", help: "the first scan: an acquisition, a bundle, or an image as .npy", takes },
    { name: "SECOND", help: "the same field of view, scanned at a right angle to the first", takes },
  ],
  options: DRIFT_OPTIONS,
  stored: {
    arrays: ["merged", "first", "second", "drift_first", "drift_second"],
    results: { pixel: kindOf("a pixel's size", isRecord), correlation: numberIn("any unit") },
  },
  thumbnails: ["merged"],
  tab: { group: "Look", place: 3 },
  computation: () => import("./drift.ts"),
  presentation: () => import("./present.ts"),
});
