import { kindOf } from "../../core/options.ts";
import type { Dataset } from "../../dataset/dataset.ts";
import { PAIRS } from "../../instrument/options.ts";
import { defineAnalysis } from "../definition.ts";
import { DISKS_GATES, type DisksResult, PLACE_GATE, STORED_DISKS } from "../disks/definition.ts";
import { STRAIN_OPTIONS, type StrainOptions } from "./options.ts";
import type { StrainResult } from "./strain.ts";

export type { StrainOptions, StrainResult };

const MAPS = ["strain_rr", "strain_cc", "strain_rc", "lattice_rotation"];

/** Strain maps, of a dataset or, far more quickly, from the disks that an earlier result holds. */
export const strain = defineAnalysis<
  typeof STRAIN_OPTIONS,
  StrainResult,
  [input: Dataset | DisksResult | StrainResult]
>({
  name: "strain",
  summary: "map the strain from the positions of the Bragg disks",
  inputs: [
    {
      name: "FILE",
      help: "an acquisition, or a bundle from an earlier run of disks or strain",
      takes: ["dataset", "result"],
      by: "disks",
    },
  ],
  options: STRAIN_OPTIONS,
  stored: {
    arrays: [...STORED_DISKS.arrays, ...MAPS, "strain_rr_error", "strain_cc_error", "fit_residual", "fit_disks"],
    results: { ...STORED_DISKS.results, latticePx: PAIRS, fitted: kindOf("a count", Number.isInteger) },
  },
  thumbnails: MAPS,
  gates: {
    ...DISKS_GATES,
    lattice_vectors: PLACE_GATE,
    fit_residual: PLACE_GATE,
    "*": { absolute: 1e-5, ofLargest: 1e-5 },
  },
  tab: { group: "Crystals", place: 9 },
  computation: () => import("./strain.ts"),
  presentation: () => import("./present.ts"),
  overlay: () => import("../disks/overlay.ts"),
});
