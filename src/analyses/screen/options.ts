import type { OptionTable } from "../../core/options.ts";
import { GEOMETRY, ORIENTATION } from "../../instrument/options.ts";
import type { AnalysisOptions } from "../definition.ts";

export const SCREEN_OPTIONS = {
  ...GEOMETRY,
  descan: {
    ...GEOMETRY.descan,
    help: "take a fitted plane off the centre of mass (default: off DPC alone, if the disk wanders)",
  },
  ...ORIENTATION,
} as const satisfies OptionTable;

export type ScreenOptions = AnalysisOptions<typeof SCREEN_OPTIONS>;
