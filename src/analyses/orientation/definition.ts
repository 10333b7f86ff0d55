import { kindOf } from "../../core/options.ts";
import type { Dataset } from "../../dataset/dataset.ts";
import { defineAnalysis } from "../definition.ts";
import { DISKS_GATES, STORED_DISKS } from "../disks/definition.ts";
import type { WithDisks } from "../disks/disks.ts";
import { ORIENTATION_OPTIONS, type OrientationOptions } from "./options.ts";
import type { OrientationResult } from "./result.ts";

export type { OrientationOptions, OrientationResult };

const MAPS = ["euler", "crystal", "reliable", "grain", "second_euler", "second_crystal", "explained"];
const MORE_MAPS = ["local_misorientation", "boundaries", "strain_rr", "strain_cc", "strain_rc"];

/** Which crystal each pattern shows and how it is turned, of a dataset or from the disks that an earlier result holds. */
export const orientation = defineAnalysis<
  typeof ORIENTATION_OPTIONS,
  OrientationResult,
  [input: Dataset | WithDisks | OrientationResult]
>({
  name: "orientation",
  summary: "map the phases, orientations and grains of crystals that are given as CIFs",
  inputs: [
    {
      name: "FILE",
      help: "an acquisition, or a bundle from an earlier run of disks, strain or orientation",
      takes: ["dataset", "result"],
    },
  ],
  options: ORIENTATION_OPTIONS,
  needsOneOf: ["crystals"],
  stored: {
    arrays: [...STORED_DISKS.arrays, ...MAPS, ...MORE_MAPS, "peak_indices", "peak_grain", "grain_diameter"],
    results: { ...STORED_DISKS.results, crystals: kindOf("a list", Array.isArray) },
  },
  thumbnails: ["ipf_z", "phase"],
  // Between answers that fit alike the last bit decides, so only the disks are held to the reference.
  gates: { ...DISKS_GATES, "*": { isTrace: true } },
  tab: { group: "Crystals", place: 10, takesClass: true },
  computation: () => import("./orientation.ts"),
  presentation: () => import("./present.ts"),
  overlay: () => import("./overlay.ts"),
});
