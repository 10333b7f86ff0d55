import { kindOf, type OptionTable, SWITCH, TEXT, whole } from "../../core/options.ts";
import { SSB_OPTIONS } from "../ssb/options.ts";

export const SERIES_OPTIONS = {
  probeFrom: {
    kind: kindOf<number | string>(
      "a member's name, or its index from 0",
      (value) => TEXT.accepts(value) || whole(0).accepts(value),
    ),
    flag: "--probe-from <NAME>",
    help: "fit the probe on this acquisition alone, and use it for all the others (default: each has its own)",
  },
  average: {
    kind: SWITCH,
    flag: "--average",
    help: "also align the reconstructions and average them; a script calls averageWaves instead",
  },
  ...SSB_OPTIONS,
} as const satisfies OptionTable;
