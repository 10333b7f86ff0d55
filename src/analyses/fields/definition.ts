import { isRecord, kindOf, numberIn } from "../../core/options.ts";
import { DISK_KIND } from "../../instrument/options.ts";
import { defineAnalysis } from "../definition.ts";
import type { FieldsResult } from "./fields.ts";
import { FIELDS_OPTIONS } from "./options.ts";

export type { FieldsOptions } from "./options.ts";
export type { FieldsResult };

/** Magnetic and electric fields, from how far each disk's edge is deflected. */
export const fields = defineAnalysis<typeof FIELDS_OPTIONS, FieldsResult>({
  name: "fields",
  summary: "map magnetic and electric fields, their phase and the charge, from the deflection of the disk's edge",
  options: FIELDS_OPTIONS,
  stored: {
    arrays: ["disk_centre", "shift_row", "shift_col", "mean_dp"],
    results: { disk: DISK_KIND, zero: kindOf("what was taken as zero", isRecord), rotationDeg: numberIn("degrees") },
  },
  thumbnails: ["deflection", "phase"],
  // The rest follows from the centres, by choices of plateaus in which the last bit can decide.
  gates: { disk_centre: { absolute: 1e-3 }, mean_dp: { ofLargest: 1e-12 }, "*": { isTrace: true } },
  tab: { group: "Phase", place: 7 },
  computation: () => import("./fields.ts"),
  presentation: () => import("./present.ts"),
});
