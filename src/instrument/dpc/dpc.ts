// From the centre of mass to the scan's orientation and the integrated phase.
import { skewness } from "../../core/maths.ts";
import type { OrientationOptions } from "../options.ts";
import type { VectorField } from "./center-of-mass.ts";
import { integrateAcross, integrateGradient } from "./integrate.ts";
import {
  allowedDeg,
  axesApartDeg,
  contradiction,
  type DpcInput,
  type FoundOrientation,
  type OrientationFinder,
} from "./orientation.ts";
import { isClear, type Polarity, polarityOf } from "./polarity.ts";
import { type CurlFit, type Orientation, toScanFrame } from "./rotation.ts";

export interface SettledOrientation extends Orientation {
  /** Present if the rotation was found from the data. */
  readonly found?: FoundOrientation;
  /** Each says what is in doubt, and what would settle it. */
  readonly doubts: readonly string[];
}

export interface RotationEvidence extends Polarity, Omit<CurlFit, keyof Orientation> {
  /** The curl ratio that the other transposition would leave. */
  readonly otherCurlRatio: number;
  /** Always 0: noise is left out by frequency, not by smoothing. */
  readonly smoothingPx: number;
}

export interface Dpc {
  readonly gradient: VectorField;
  readonly phase: Float64Array;
  readonly evidence?: RotationEvidence;
}

/** A rotation that is known this well can still show that a given one is far off. */
const TELLING_DEG = 15;
/** Noise leaves nearly as much curl at its best angle as at its worst. */
const MOST_CURL = 0.7;
/** A given rotation this near to a measured one bears it out: chance would do that once in nine times. */
const MATCHING_DEG = 10;
const SETTLE = "Give --rotation (and --transpose) if you know it, or take it from ssb --fit.";

function doubtOf(found: FoundOrientation, transposeGiven: boolean): string | undefined {
  if (!found.rotationIsClear)
    return `The centre of mass shows too little structure to fix the scan rotation within 4°. ${SETTLE}`;
  if (found.mayBeAliased)
    return "The scan step is too coarse for a lattice, which then shows at a false angle, so the rotation is in doubt. Give --rotation, or take it from a finer scan.";
  if (!transposeGiven && !found.transposeIsClear)
    return `The centre of mass fits nearly as well with the detector transposed, at another rotation. ${SETTLE}`;
  if (found.darkField.measured.length === 0)
    return "A field looks the same as its opposite with the detector turned by 180°, so every sign may be reversed. Give --rotation and --transpose or --no-transpose, from a scan of atoms or particles with the same lens settings.";
  if (!found.polarityIsClear)
    return `The data barely tells this rotation from the one 180° away, which would invert the phase. ${SETTLE}`;
  return undefined;
}

/** Whether the centre of mass holds more than noise, and has little curl. */
export function isTelling({ uncertaintyDeg, curlRatio }: FoundOrientation): boolean {
  return uncertaintyDeg <= TELLING_DEG && curlRatio <= MOST_CURL;
}

function matches(shown: FoundOrientation, givenDeg: number | undefined): boolean {
  if (givenDeg === undefined || !isTelling(shown)) return false;
  return axesApartDeg(shown.rotationDeg, givenDeg) <= Math.min(MATCHING_DEG, allowedDeg(shown.uncertaintyDeg));
}

function objectionOf(shown: FoundOrientation, given: OrientationOptions): string | undefined {
  if (!isTelling(shown) || (shown.mayBeAliased && !matches(shown, given.rotationDeg))) return undefined;
  const { transposeIsClear: transpose, polarityIsClear: polarity, uncertaintyDeg: errorDeg } = shown;
  const against = contradiction(given, shown, { transpose, polarity, errorDeg });
  const leansAway =
    isClear(shown.darkField) && !against && contradiction(given, shown, { transpose, polarity: true, errorDeg });
  return leansAway
    ? `The dark field speaks for the rotation 180° from the ${given.rotationDeg}° that was given, so the phase may be inverted. Defocus can do that too: ssb --fit tells which.`
    : against;
}

/** A symmetric lattice leaves little curl with either transposition, but at two angles: the given one then chooses. */
function settleTranspose(finder: OrientationFinder, rotationDeg: number): SettledOrientation {
  const best = finder.find();
  const hands = best.transposeIsClear ? [best] : [best, finder.find(!best.transposed)];
  const matching = hands.filter((hand) => matches(hand, rotationDeg));
  const shown = matching[0] ?? best;
  const isSettled = matching.length === 1 || (best.transposeIsClear && !best.mayBeAliased);
  // Without evidence, the detector is left as it was recorded.
  const transposed = isTelling(shown) && shown.transposed;
  const doubt =
    objectionOf(shown, { rotationDeg }) ??
    (isSettled
      ? undefined
      : "The centre of mass does not show whether the detector is transposed. Give --transpose or --no-transpose, or take it from ssb --fit.");
  return { rotationDeg, transposed, doubts: doubt ? [doubt] : [] };
}

/** What was given, with the rest found from the data, and the doubts about either. */
export function settleOrientation(finder: OrientationFinder, given: OrientationOptions): SettledOrientation {
  if (given.rotationDeg !== undefined && given.transposed === undefined)
    return settleTranspose(finder, given.rotationDeg);
  const best = finder.find();
  const { rotationDeg, transposed = best.transposed } = given;
  const found = transposed === best.transposed ? best : finder.find(transposed);
  const against = objectionOf(best.transposeIsClear ? best : found, given);
  if (rotationDeg !== undefined) return { rotationDeg, transposed, doubts: against ? [against] : [] };
  const doubt = against ?? doubtOf(found, given.transposed !== undefined);
  return { rotationDeg: found.rotationDeg, transposed, found, doubts: doubt ? [doubt] : [] };
}

/** Joining the sides of the scan holds down the slowest noise, and suits all but a `hasField` that can leave a step between them. */
export function integrateDpc(
  { field, shape, aspect, fourier }: DpcInput,
  orientation: SettledOrientation,
  hasField = false,
): Dpc {
  const gradient = toScanFrame(field, orientation);
  const phase = (hasField ? integrateAcross : integrateGradient)(gradient, shape, aspect, fourier);
  if (!orientation.found) return { gradient, phase };
  const { darkField, polarityIsClear, curlRatio, otherCurlRatio, uncertaintyDeg } = orientation.found;
  const evidence = {
    ...polarityOf(darkField, polarityIsClear, skewness(phase)),
    curlRatio,
    otherCurlRatio,
    uncertaintyDeg,
    smoothingPx: 0,
  };
  return { gradient, phase, evidence };
}
