import { numberIn, whole } from "../../core/options.ts";
import { ABERRATIONS_KIND, DISK_KIND, ORIENTATION } from "../../instrument/options.ts";
import { defineAnalysis, SUM_GATE } from "../definition.ts";
import { PTYCHO_OPTIONS } from "./options.ts";
import type { PtychoResult } from "./result.ts";

export type { PtychoOptions } from "./options.ts";
export type { PtychoResult };

/** Iterative multislice ptychography: the phase at scale 1, each slice, the probe's modes and the true positions. */
export const ptycho = defineAnalysis<typeof PTYCHO_OPTIONS, PtychoResult>({
  name: "ptycho",
  summary: "reconstruct a quantitative phase by iterative multislice ptychography",
  options: PTYCHO_OPTIONS,
  stored: {
    arrays: ["phase", "slice_phases", "object", "probe", "positions", "loss", "mean_dp"],
    results: {
      disk: DISK_KIND,
      aberrations: ABERRATIONS_KIND,
      rotationDeg: ORIENTATION.rotationDeg.kind,
      transposed: ORIENTATION.transposed.kind,
      pixelAngstrom: numberIn("angstrom", 0),
      iterations: whole(0),
    },
  },
  thumbnails: ["phase"],
  // A pass is up to 20 steps, each of which is held to 1e-4.
  gates: { mean_dp: SUM_GATE, "*": { ofLargest: 1e-3 } },
  tab: { title: "Ptychography", group: "Phase", place: 6 },
  computation: () => import("./ptycho.ts"),
  presentation: () => import("./present/present.ts"),
});
