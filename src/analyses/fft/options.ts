import { type OptionTable, TEXT } from "../../core/options.ts";
import type { AnalysisOptions } from "../definition.ts";

export const FFT_OPTIONS = {
  panel: {
    kind: TEXT,
    flag: "--panel <NAME>",
    help: "which of the bundle's images to transform, such as phase (default: its main image)",
  },
} as const satisfies OptionTable;

export type FftOptions = AnalysisOptions<typeof FFT_OPTIONS>;
