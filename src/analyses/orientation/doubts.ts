// Whether an orientation map can be used as it is, and what its reader must know.
import { formatNumber, formatPercent } from "../../core/text.ts";
import type { OrientationFindings } from "./result.ts";
import { PRESENT_SHARE, type Strangers } from "./strangers.ts";

export interface Evidence {
  /** How many patterns are not indexed because no crystal fits their spots, and because those are too few. */
  readonly unexplained: number;
  readonly sparse: number;
  readonly strangers: Strangers;
  /** Of the positions that show one grain. */
  readonly reliableShare: number;
  readonly nominalPixel?: number;
  readonly rivalPixel?: number;
  /** Too few patterns fit, for the freedom that the calibration took. */
  readonly isByChance: boolean;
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
/** If this share of the patterns with spots is left out for one cause, that is worth a word. */
const NOTED_SHARE = 0.1;
/** Shares of the positions with one grain where two answers fit alike: worth a word, and enough to doubt the map. */
const AMBIGUOUS = { noted: 0.2, doubted: 0.6 };
/** About half of those are wrong. A map is doubted if they and the patterns that are left out are this share of it. */
const MOST_LOST_SHARE = 1 / 3;
/** Shares of the patterns of a similar phase that was not given. */
const STRANGE = { noted: 0.01, doubted: PRESENT_SHARE };

export function judge(
  findings: Pick<OrientationFindings, "indexed" | "afterglows" | "frame" | "pixelPerAngstrom" | "pixelMrad">,
  evidence: Evidence,
): { doubts: string[]; notes: string[] } {
  const { indexed, afterglows, frame, pixelPerAngstrom, pixelMrad } = findings;
  const { reliableShare, unexplained, sparse, strangers, nominalPixel, rivalPixel, addedStretch } = evidence;
  const pixel = (size: number): string => `${formatNumber((size * pixelMrad) / pixelPerAngstrom, 4)} mrad`;
  const isOneOrientation = evidence.isRefined && evidence.commonestShare > ONE_ORIENTATION_SHARE;
  const withSpots = indexed + unexplained + sparse + strangers.dropped.size;
  const [unexplainedShare, sparseShare] = [unexplained / withSpots, sparse / withSpots];
  const isMuchLost = 1 - ((indexed / withSpots) * (1 + reliableShare)) / 2 > MOST_LOST_SHARE;
  const strangeShare = (strangers.dropped.size + strangers.suspected) / withSpots;
  const strange =
    strangers.resized / withSpots > strangeShare / 2
      ? `${formatPercent(strangers.resized / withSpots)} of the patterns with spots are of a lattice that is ${formatPercent(Math.abs(strangers.dilation))} ${strangers.dilation > 0 ? "larger" : "smaller"} than the crystal's. That is another phase of the same structure, so they are not indexed. Add it with --crystal${evidence.isRefined ? ", since only the pixel size tells which of the two is the one that you gave" : ""}.`
      : `${formatPercent(strangeShare)} of the patterns with spots are in grains that fit only with a distorted lattice, and are not indexed or not reliable. They are probably of a similar phase that was not given, such as a polymorph. Add it with --crystal.`;
  const unfitted = `No crystal fits ${formatPercent(unexplainedShare)} of the patterns that have spots. They may be of a phase that was not given, which --crystal adds, or of many grains at once.`;
  const ambiguous = `At ${formatPercent(1 - reliableShare)} of the positions that show one grain, a clearly different answer, such as a twin, fits nearly as well, or the spots are too few. Use those that are marked reliable. Precession, more dose or a shorter camera length shows the outer spots that settle it.`;
  const tooFew = `${formatPercent(sparseShare)} of the patterns that have spots have too few to be indexed. Precession, more dose or a shorter camera length shows more.`;
  const isAmbiguous = 1 - reliableShare > AMBIGUOUS.doubted;
  // A calibration in doubt leaves nothing reliable, and is itself the likely cause of what is lost.
  const isUnsettled = evidence.isByChance || rivalPixel !== undefined;
  const losses = isUnsettled
    ? []
    : [
        unexplainedShare > NOTED_SHARE && unfitted,
        sparseShare > NOTED_SHARE && tooFew,
        1 - reliableShare > AMBIGUOUS.noted && ambiguous,
      ];
  const change = nominalPixel ? Math.abs(pixelPerAngstrom / nominalPixel - 1) : 0;
  const doubts = [
    evidence.isByChance &&
      `Only a minority of the patterns fit, at a pixel size of ${pixel(pixelPerAngstrom)}${addedStretch > USUAL_STRETCH ? ` and a distortion of ${formatPercent(addedStretch)}` : ""}, as those of a wrong crystal do by chance. So no position is marked reliable. Check the crystal and add any missing phase, and give the camera's --pixel-size and --ellipse, or a --calibration.`,
    !evidence.isByChance &&
      change > USUAL_PIXEL_ERROR &&
      `The crystals fit at a pixel size of ${pixel(pixelPerAngstrom)}, which is ${formatPercent(change)} from the nominal ${pixel(nominalPixel ?? 0)}. Either that is wrong, or the specimen is another crystal of the same structure. If you are sure of the crystal, give the fitted size with --pixel-size.`,
    rivalPixel &&
      `A pixel size of ${pixel(rivalPixel)} fits nearly as well as ${pixel(pixelPerAngstrom)}, with other phases or orientations, so no position is marked reliable. Give a closer one with --pixel-size, and --no-refine if it is exact.`,
    isOneOrientation &&
      addedStretch > USUAL_STRETCH &&
      `The crystal fits only if the camera stretches patterns by ${formatPercent(addedStretch)}, and one orientation cannot tell that from a wrong crystal. Measure the distortion on a standard, and give it with --ellipse or --calibration.`,
    strangeShare > STRANGE.doubted && strange,
    ...(isMuchLost || isAmbiguous ? losses : []),
  ];
  const notes = [
    strangeShare > STRANGE.noted && strangeShare <= STRANGE.doubted && strange,
    ...(isMuchLost || isAmbiguous ? [] : losses),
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
