// Sliders ask for many reconstructions of one acquisition, so its spectra are kept.
import type { Sessions } from "../interaction.ts";
import { RECONSTRUCT_OPTIONS, type ReconstructOptions } from "./options.ts";
import { prepareSsb } from "./ssb.ts";

/** For each scan position: of one bright-field pixel's spectrum, and of one pixel of a result while it is made. */
const SPECTRUM_BYTES = 12;
const OUTPUT_BYTES = 120;

export const sessions: Sessions = {
  adjustable: RECONSTRUCT_OPTIONS,
  bytesFor: (positions, diskRadiusPx, { upsample = 1 }: ReconstructOptions) => ({
    cacheBytes: SPECTRUM_BYTES * Math.PI * diskRadiusPx ** 2 * positions,
    outputBytes: OUTPUT_BYTES * positions * upsample ** 2,
  }),
  prepare: prepareSsb,
};
