import { DISK_KIND, PROBE, UPSAMPLE } from "../../instrument/options.ts";
import { defineAnalysis, EVIDENCE_GATES, type Gate, SUM_GATE } from "../definition.ts";
import { SSB_OPTIONS } from "./options.ts";
import type { SsbResult } from "./ssb.ts";

export type { SsbOptions } from "./options.ts";
export type { SsbResult };

const PHASE: Gate = { absolute: 2e-4, wrapped: true };

/** Single-sideband ptychography: the complex wave and its phase, for given aberrations or fitted ones. */
export const ssb = defineAnalysis<typeof SSB_OPTIONS, SsbResult>({
  name: "ssb",
  summary: "reconstruct a phase image by single-sideband ptychography, with given or fitted aberrations",
  options: SSB_OPTIONS,
  needsOneOf: ["fit", "aberrations"],
  stored: {
    arrays: ["wave", "phase", "mean_dp"],
    results: {
      disk: DISK_KIND,
      upsample: UPSAMPLE.upsample.kind,
      ...Object.fromEntries(Object.entries(PROBE).map(([name, { kind }]) => [name, kind])),
    },
  },
  thumbnails: ["phase"],
  gates: {
    mean_dp: SUM_GATE,
    phase: PHASE,
    phase_rival: PHASE,
    wave: { ofLargest: 2e-4 },
    loss: { relative: 5e-5 },
    ...EVIDENCE_GATES,
    trials: { isTrace: true },
  },
  gatedResults: { loss: "varianceLoss" },
  tab: {
    title: "SSB",
    group: "Phase",
    place: 4,
    live: { unlessOption: "fit", flags: { aberrations: "C10=0" } },
    hasProbeSliders: true,
  },
  computation: () => import("./ssb.ts"),
  presentation: () => import("./present.ts"),
  sessions: async () => (await import("./sessions.ts")).sessions,
});
