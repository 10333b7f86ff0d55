// Whether an orientation map can be used as it is, and what its reader must know.
import { formatNumber } from "../../core/text.ts";
import type { OrientationFindings } from "./result.ts";

export interface Evidence {
  /** How many of the diffracting positions are not indexed. */
  readonly unexplained: number;
  /** Of the positions that show one grain. */
  readonly reliableShare: number;
  readonly nominalPixel?: number;
  readonly rivalPixel?: number;
  /** The stretch that the crystals asked for, beyond what was given or measured of the disks. */
  readonly addedStretch: number;
  /** The share of the indexed positions that the commonest orientation has. */
  readonly commonestShare: number;
  readonly isRefined: boolean;
}

/** Camera lengths are off by some percent. Beyond this, another crystal of the same structure is as likely. */
const USUAL_PIXEL_ERROR = 0.08;
/** One lattice of the wrong crystal often fits if it may be stretched by more than this. */
const USUAL_STRETCH = 0.015;
const ONE_ORIENTATION_SHARE = 0.8;
/** Shares of the diffracting positions that no crystal fits: worth a word, and enough to doubt the rest. */
const UNEXPLAINED = { noted: 0.1, doubted: 0.4 };
/** Likewise for the positions with one grain where two answers fit alike. About half of those are right. */
const AMBIGUOUS = { noted: 0.2, doubted: 0.6 };

const percent = (share: number): string => `${formatNumber(100 * share, 2)}%`;

export function judge(
  findings: Pick<OrientationFindings, "diffracting" | "afterglows" | "frame" | "pixelPerAngstrom" | "pixelMrad">,
  evidence: Evidence,
): { doubts: string[]; notes: string[] } {
  const { diffracting, afterglows, frame, pixelPerAngstrom, pixelMrad } = findings;
  const { reliableShare, unexplained, nominalPixel, rivalPixel, addedStretch } = evidence;
  const pixel = (size: number): string => `${formatNumber((size * pixelMrad) / pixelPerAngstrom, 4)} mrad`;
  const isOneOrientation = evidence.isRefined && evidence.commonestShare > ONE_ORIENTATION_SHARE;
  const unexplainedShare = unexplained / Math.max(1, diffracting);
  const unfitted = `No crystal fits ${percent(unexplainedShare)} of the patterns that have spots. They may be of a phase that was not given, or of many grains at once.`;
  const ambiguous = `At ${percent(1 - reliableShare)} of the positions that show one grain, a clearly different answer, such as a twin, fits nearly as well, or the spots are too few. Use those that are marked reliable. Precession, more dose or a shorter camera length shows the outer spots that settle it.`;
  const change = nominalPixel ? Math.abs(pixelPerAngstrom / nominalPixel - 1) : 0;
  const doubts = [
    change > USUAL_PIXEL_ERROR &&
      `The crystals fit at a pixel size of ${pixel(pixelPerAngstrom)}, which is ${percent(change)} from the nominal ${pixel(nominalPixel ?? 0)}. Either that is wrong, or the specimen is another crystal of the same structure. If you are sure of the crystal, give the fitted size with --pixel-size.`,
    rivalPixel &&
      `A pixel size of ${pixel(rivalPixel)} fits nearly as well as ${pixel(pixelPerAngstrom)}, with other phases or orientations. Give a closer one with --pixel-size, and --no-refine if it is exact.`,
    isOneOrientation &&
      addedStretch > USUAL_STRETCH &&
      `The crystal fits only if the camera stretches patterns by ${percent(addedStretch)}, and one orientation cannot tell that from a wrong crystal. Measure the distortion on a standard, and give it with --ellipse or --calibration.`,
    unexplainedShare > UNEXPLAINED.doubted &&
      `${unfitted} Such patterns can fit a given crystal by chance, so add the missing phase with --crystal.`,
    1 - reliableShare > AMBIGUOUS.doubted && ambiguous,
  ];
  const notes = [
    1 - reliableShare > AMBIGUOUS.noted && 1 - reliableShare <= AMBIGUOUS.doubted && ambiguous,
    unexplainedShare > UNEXPLAINED.noted && unexplainedShare <= UNEXPLAINED.doubted && unfitted,
    isOneOrientation &&
      "The camera was calibrated on one orientation, so the strain is against that crystal's usual lattice. For strain against the CIF, give a calibration and --no-refine.",
    afterglows > 0 &&
      "The screen glows on after the probe has left a crystal, so spots that are under a third as bright as earlier in their row were left out.",
    frame === "detector" &&
      "Without --rotation the orientations are in the detector's frame, which need not be the scan's.",
  ];
  return {
    doubts: doubts.filter((text) => typeof text === "string"),
    notes: notes.filter((text) => typeof text === "string"),
  };
}
