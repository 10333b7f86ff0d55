import type { RunOptions } from "../../compute/choose.ts";
import { kindOf, type OptionsOf, type OptionTable, TEXT } from "../../core/options.ts";

/** Nearer to parallel, the lines of one scan say little about the drift of the other. */
const LEAST_SINE = 0.7;

export const DRIFT_OPTIONS = {
  image: { kind: TEXT, flag: "--image <NAME>", help: "such as bf or idpc (default: the main one, adf or phase)" },
  turnDeg: {
    kind: kindOf<number>(
      "within 45° of 90 or -90",
      (value) => typeof value === "number" && Math.abs(Math.sin((value * Math.PI) / 180)) >= LEAST_SINE,
    ),
    flag: "--turn <DEG>",
    help: "anticlockwise, to lay the second on the first (default: 90 or -90, as fits)",
    parse: "degrees",
  },
} as const satisfies OptionTable;

export type DriftOptions = OptionsOf<typeof DRIFT_OPTIONS> & Pick<RunOptions, "memoryBytes" | "signal" | "onProgress">;
