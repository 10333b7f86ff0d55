import type { OptionTable } from "../../core/options.ts";
import { GEOMETRY, ORIENTATION, UPSAMPLE } from "../../instrument/options.ts";
import type { AnalysisOptions } from "../definition.ts";

export const PARALLAX_OPTIONS = { ...GEOMETRY, ...ORIENTATION, ...UPSAMPLE } as const satisfies OptionTable;

export type ParallaxOptions = AnalysisOptions<typeof PARALLAX_OPTIONS>;
