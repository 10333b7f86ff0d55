import { between, type OptionTable, SWITCH } from "../../core/options.ts";
import { GEOMETRY, ORIENTATION, PROBE, UPSAMPLE } from "../../instrument/options.ts";
import type { AnalysisOptions } from "../definition.ts";

export const PARALLAX_OPTIONS = {
  ...GEOMETRY,
  aberrations: { ...PROBE.aberrations, help: `${PROBE.aberrations.help} (default: fitted)` },
  ...ORIENTATION,
  fit: {
    kind: SWITCH,
    flag: "--fit",
    help: "with --aberrations, fit the defocus and astigmatism that you left out, in place of taking them as 0",
  },
  amplitudeContrast: {
    kind: between("a share", 0, 1),
    flag: "--amplitude-contrast <SHARE>",
    parse: "number",
    help: "how much of the specimen's contrast comes from absorption, for the transfer function (default: 0.07, as for protein in ice)",
  },
  ...UPSAMPLE,
} as const satisfies OptionTable;

export type ParallaxOptions = AnalysisOptions<typeof PARALLAX_OPTIONS>;
