import { kindOf, type OptionTable, TEXT } from "../../core/options.ts";
import type { AnalysisOptions } from "../definition.ts";

/** Nearer to parallel, the lines of one scan say little about the drift of the other. */
const LEAST_SINE = 0.7;

export const DRIFT_OPTIONS = {
  image: {
    kind: TEXT,
    flag: "--image <NAME>",
    help: "which image of each scan to compare and merge, such as bf or idpc (default: the main one, adf or phase)",
  },
  turnDeg: {
    kind: kindOf<number>(
      "within 45° of 90 or -90",
      (value) => typeof value === "number" && Math.abs(Math.sin((value * Math.PI) / 180)) >= LEAST_SINE,
    ),
    flag: "--turn <DEG>",
    help: "how far to turn the second image anticlockwise to lie as the first does (default: 90 or -90, whichever fits)",
    parse: "degrees",
  },
} as const satisfies OptionTable;

export type DriftOptions = AnalysisOptions<typeof DRIFT_OPTIONS>;
