import { kindOf } from "../../core/options.ts";
import { defineAnalysis, SUM_GATE } from "../definition.ts";
import type { ClusterResult } from "./cluster.ts";
import { CLUSTER_OPTIONS } from "./options.ts";

export type { ClusterOptions } from "./options.ts";
export type { ClusterResult };

/** The kinds of pattern in a scan, where each lies, and its mean pattern. */
export const cluster = defineAnalysis<typeof CLUSTER_OPTIONS, ClusterResult>({
  name: "cluster",
  summary: "find the kinds of pattern in a scan, and where each lies",
  options: CLUSTER_OPTIONS,
  stored: {
    arrays: ["label", "likeness", "class_patterns", "mean_dp"],
    results: { classes: kindOf("a list", Array.isArray) },
  },
  thumbnails: ["label", "mean_dp"],
  // For a position between two classes the last bit decides, so only the sums are held to the reference.
  gates: { mean_dp: SUM_GATE, "*": { isTrace: true } },
  tab: { title: "Classes", group: "Materials", place: 11, classesIn: "label" },
  computation: () => import("./cluster.ts"),
  presentation: () => import("./present.ts"),
});
