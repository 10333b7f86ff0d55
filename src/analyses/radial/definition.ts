import { DISK_KIND } from "../../instrument/options.ts";
import { defineAnalysis, SUM_GATE } from "../definition.ts";
import { RADIAL_OPTIONS } from "./options.ts";
import type { RadialResult } from "./radial.ts";

export type { RadialOptions } from "./options.ts";
export type { RadialResult };

/** Radial profiles and polar patterns, about the measured centre and ellipse. */
export const radial = defineAnalysis<typeof RADIAL_OPTIONS, RadialResult>({
  name: "radial",
  summary: "make radial profiles and polar patterns, corrected for the beam's position and for elliptical distortion",
  options: RADIAL_OPTIONS,
  stored: {
    arrays: ["radius_px", "radial_counts", "radial_mean", "radial_variance", "ring_variance", "polar", "mean_dp"],
    results: { disk: DISK_KIND },
  },
  thumbnails: ["mean_dp", "polar"],
  // Where descan is removed, the mean pattern is of frames that were moved in float32.
  gates: { radial_counts: SUM_GATE, profile_counts: SUM_GATE, "*": { ofLargest: 1e-6 } },
  tab: { group: "Materials", place: 12, takesClass: true, startsOnPlot: true },
  computation: () => import("./radial.ts"),
  presentation: () => import("./present.ts"),
});
