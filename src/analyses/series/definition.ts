import { kindOf } from "../../core/options.ts";
import type { Dataset } from "../../dataset/dataset.ts";
import { defineAnalysis } from "../definition.ts";
import { SERIES_OPTIONS } from "./options.ts";
import type { SeriesResult } from "./present.ts";

/** SSB of repeated scans. The public function of this name gives back the parts, and not their summary. */
export const series = defineAnalysis<typeof SERIES_OPTIONS, SeriesResult, [datasets: readonly Dataset[]]>({
  name: "series",
  summary: "reconstruct a series of acquisitions by SSB, and optionally align and average them",
  inputs: [
    {
      name: "FILE or DIR",
      help: "the acquisitions, which are taken in the order of the numbers in their names",
      takes: ["dataset"],
      isList: true,
    },
  ],
  options: SERIES_OPTIONS,
  needsOneOf: ["fit", "aberrations"],
  hasParts: true,
  stored: {
    arrays: ["phase_0"],
    results: { members: kindOf("a list", (members) => Array.isArray(members) && members.every((each) => each?.pixel)) },
  },
  thumbnails: ["phase"],
  computation: () => import("./series.ts"),
  presentation: () => import("./present.ts"),
});
