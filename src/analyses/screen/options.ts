import type { OptionTable } from "../../core/options.ts";
import { GEOMETRY, ORIENTATION } from "../../instrument/options.ts";
import type { AnalysisOptions } from "../definition.ts";

export const SCREEN_OPTIONS = {
  ...GEOMETRY,
  descan: {
    ...GEOMETRY.descan,
    help: "subtract the descan from the centre of mass as well as from DPC (default: from DPC alone, if the disk is seen to wander)",
  },
  ...ORIENTATION,
} as const satisfies OptionTable;

export type ScreenOptions = AnalysisOptions<typeof SCREEN_OPTIONS>;
