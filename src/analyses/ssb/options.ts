import type { RunOptions } from "../../compute/choose.ts";
import { type OptionsOf, type OptionTable, SWITCH } from "../../core/options.ts";
import { FIT, GEOMETRY, PROBE, UPSAMPLE } from "../../instrument/options.ts";
import type { AnalysisOptions } from "../definition.ts";

/** What may change from one reconstruction of a session to the next. */
export const RECONSTRUCT_OPTIONS = {
  ...PROBE,
  estimated: {
    kind: SWITCH,
    flag: "--estimated",
    help: "the values that you give are guesses, or come from an earlier fit, so only the data can settle the 180° choice",
  },
  ...UPSAMPLE,
  regularised: {
    kind: SWITCH,
    flag: "--regularised",
    help: "divide out the transfer function, so that a thin specimen's phase has its true size in radians",
  },
  loss: {
    kind: SWITCH,
    flag: "--loss",
    help: "also compute the variance loss, which says how much the bright-field pixels disagree about the phase",
  },
  ...FIT,
} as const satisfies OptionTable;

export const SSB_OPTIONS = { ...GEOMETRY, ...RECONSTRUCT_OPTIONS } as const satisfies OptionTable;

export type ReconstructOptions = OptionsOf<typeof RECONSTRUCT_OPTIONS> & Pick<RunOptions, "signal" | "onProgress">;
export type SsbOptions = AnalysisOptions<typeof SSB_OPTIONS>;
