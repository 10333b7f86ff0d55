import type { RunOptions } from "../../compute/choose.ts";
import { type OptionsOf, type OptionTable, SWITCH } from "../../core/options.ts";
import { FIT, GEOMETRY, PROBE, UPSAMPLE } from "../../instrument/options.ts";
import type { AnalysisOptions } from "../definition.ts";

/** What may change from one reconstruction of a session to the next. */
export const RECONSTRUCT_OPTIONS = {
  ...PROBE,
  ...UPSAMPLE,
  regularised: {
    kind: SWITCH,
    flag: "--regularised",
    help: "divide the transfer out, so that the phase of a thin specimen is at scale 1",
  },
  loss: { kind: SWITCH, flag: "--loss", help: "also compute the variance loss" },
  ...FIT,
} as const satisfies OptionTable;

export const SSB_OPTIONS = { ...GEOMETRY, ...RECONSTRUCT_OPTIONS } as const satisfies OptionTable;

export type ReconstructOptions = OptionsOf<typeof RECONSTRUCT_OPTIONS> & Pick<RunOptions, "signal" | "onProgress">;
export type SsbOptions = AnalysisOptions<typeof SSB_OPTIONS>;
