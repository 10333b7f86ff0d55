import { DISK_KIND, PAIRS } from "../../instrument/options.ts";
import { defineAnalysis, type Gate } from "../definition.ts";
import type { DisksResult } from "./disks.ts";
import { DISKS_OPTIONS } from "./options.ts";

export type { DisksOptions } from "./options.ts";
export type { DisksResult };

export const STORED_DISKS = {
  arrays: [
    "peaks",
    "peak_offsets",
    "peak_errors",
    "origin_row",
    "origin_col",
    "bragg_map",
    "template",
    "sample_patterns",
  ],
  results: { disk: DISK_KIND, samples: PAIRS },
};

export const PLACE_GATE: Gate = { absolute: 1e-3 };

export const DISKS_GATES: Readonly<Record<string, Gate>> = {
  peaks: { columns: [PLACE_GATE, PLACE_GATE, { ofLargest: 1e-5 }] },
  peak_errors: PLACE_GATE,
  origin_row: PLACE_GATE,
  origin_col: PLACE_GATE,
  bragg_map: { ofLargest: 1e-3 },
  template: {},
  sample_patterns: {},
};

/** The Bragg disks of every pattern, each to a fraction of a pixel. */
export const disks = defineAnalysis<typeof DISKS_OPTIONS, DisksResult>({
  name: "disks",
  summary: "find the Bragg disks in every pattern, and make dark-field images from them",
  options: DISKS_OPTIONS,
  stored: STORED_DISKS,
  thumbnails: ["bragg_map", "disk_count"],
  gates: { ...DISKS_GATES, "*": { ofLargest: 1e-5 } },
  tab: { group: "Crystals", place: 8, takesClass: true },
  computation: () => import("./disks.ts"),
  presentation: () => import("./present.ts"),
  overlay: () => import("./overlay.ts"),
});
