// What may have spoiled the measurement of the shifts, and what is worth knowing about it.
import type { Calibration } from "../../core/calibration.ts";
import type { Pair } from "../../core/geometry.ts";
import { formatCount, formatNumber, plural } from "../../core/text.ts";
import type { View } from "../../dataset/view.ts";
import type { DetectorFindings } from "../../instrument/detector/record.ts";
import { isBrightFieldClipped, lossWarnings, wrappingWarning } from "../../instrument/detector/warnings.ts";
import type { VectorField } from "../../instrument/dpc/center-of-mass.ts";
import { isSpot } from "../../instrument/edge/edges.ts";
import type { EdgeShape } from "../../instrument/edge/fit-edge.ts";
import { resolvesAtoms } from "../../instrument/geometry/field-signs.ts";
import { blockMap, followingOf, MAP_SIDE } from "../../instrument/geometry/shift-map.ts";
import type { Survey } from "../../instrument/survey/survey.ts";
import { beamWarnings, isBeamInDoubt } from "../../instrument/survey/warnings.ts";
import type { FieldsOptions } from "./options.ts";

interface Measurement {
  readonly outline: EdgeShape;
  readonly shadingPx: number;
  /** Root mean squares: of what shading adds to the shift, and of the whole shift. */
  readonly leakPx: number;
  readonly fieldPx: number;
  /** Of each part of the shift: what its curl and the vacuum's wobble show beyond the noise, and that noise. */
  readonly errorPx: number;
  readonly noisePx: number;
  readonly isIncomplete: boolean;
  readonly badFrames: number;
  readonly lost: readonly number[];
  readonly detector: DetectorFindings;
  readonly calibration: Calibration;
  readonly pixelMicrorad?: number;
}

/** Of the positions. The phase can be carried across fewer. */
const MOST_GAPS = 0.05;
/** The semiangle and the pixel size may disagree by this share. */
const MOST_MISMATCH = 0.1;
/** A field moves the centre of mass as far as the edge: within this factor, and so many standard errors. */
const [MOST_FOLLOWING, ERRORS] = [2.5, 5];
/** What shading leaves of itself under this size spoils no field that could be seen through it. */
const HARMLESS_SHADING_PX = 0.05;
/** Shading that gets into the edge is harmless under this size, or this share of the field. */
const [HARMLESS_LEAK_PX, MOST_LEAK] = [0.02, 0.2];
/** Of the field, for each part of any other error: as much as the zero may be off. */
const MOST_ERROR = 0.1;

/** How far the edge seems to move if the centre of mass does not bear that out, and otherwise 0. */
export function shadingOf(edges: VectorField, masses: VectorField, scanShape: Pair): number {
  const { slope, error, edgePx, sharedPx } = followingOf(
    blockMap(edges, scanShape, MAP_SIDE),
    blockMap(masses, scanShape, MAP_SIDE),
  );
  const least = (sharedPx / edgePx) ** 2 / MOST_FOLLOWING;
  return slope - ERRORS * error > MOST_FOLLOWING || slope + ERRORS * error < least ? sharedPx : 0;
}

function missingFlags({ voltageKv, stepAngstrom }: Calibration, { pixelMicrorad, outline }: Measurement): string[] {
  const angle = isSpot(outline) ? "--pixel-size" : "--semiangle or --pixel-size";
  return [
    !pixelMicrorad && `${angle} for the deflection`,
    !voltageKv && "--voltage for the fields",
    !stepAngstrom && "--step for the phase and the charge",
  ].filter((flag) => flag !== false);
}

export function doubtsOfMeasurement(
  { scanShape }: View,
  found: Survey,
  measurement: Measurement,
  options: FieldsOptions,
): Record<"doubts" | "notes", string[]> {
  const { outline, lost, badFrames, detector, calibration, pixelMicrorad, leakPx, errorPx, fieldPx } = measurement;
  const { semiangleMrad } = calibration;
  const positions = scanShape[0] * scanShape[1];
  const gaps = [
    lost.length > 0 &&
      `No disk was found at ${formatCount(lost.length)} of ${plural(positions, "position")}, where the specimen may be too thick, or the disk off the detector. The maps are NaN there, and the phase is carried across.`,
    badFrames > 0 && `The maps are filled in from their neighbours at ${plural(badFrames, "bad frame")}.`,
  ];
  const hasManyGaps = lost.length + badFrames > MOST_GAPS * positions;
  const expectedPx = semiangleMrad && pixelMicrorad && (1e3 * semiangleMrad.value) / pixelMicrorad;
  const isAtomic = resolvesAtoms(calibration);
  const missing = missingFlags(calibration, measurement);
  const isShaded = measurement.shadingPx > HARMLESS_SHADING_PX;
  const shading =
    measurement.shadingPx > 0 &&
    !isAtomic &&
    "The centre of mass does not move with the edge, as it would in a field. So the maps' detail is what is left of the disk's shading by diffraction. Tilt a crystal away from its zone axis.";
  const sized = (px: number): string =>
    pixelMicrorad ? `${formatNumber(px * pixelMicrorad, 2)} µrad` : `${formatNumber(px, 2)} px`;
  const isPlain = !(isShaded || isAtomic || isSpot(outline));
  const leaks = leakPx > Math.max(HARMLESS_LEAK_PX, MOST_LEAK * fieldPx);
  const doubts = [
    isShaded && shading,
    isPlain &&
      !leaks &&
      errorPx > Math.max(HARMLESS_LEAK_PX, MOST_ERROR * fieldPx, measurement.noisePx) &&
      `The deflection is off by about ${sized(errorPx)} beside the noise, going by its curl, which no field has, or by the vacuum scan's wobble. The beam may drift, or the mains shake it. Let it settle, or start each row in step with the mains, and check --rotation.`,
    isPlain &&
      leaks &&
      `The grains' shading of the disk gets into its edge, and adds about ${sized(leakPx)} to the deflection, beside the noise. Use a longer camera length, so that the disk is larger against the camera's blur, or tilt the specimen to where it diffracts less.`,
    measurement.isIncomplete &&
      !isShaded &&
      !isAtomic &&
      "The band inside the rim changes far more than the edge moves. So the maps' detail is either too fine for the edge, and reads too weak, or is left by diffraction. Check --step. If the specimen has no grains, use screen's DPC.",
    ...(isBeamInDoubt(found, options.disk !== undefined) ? beamWarnings(found.search) : []),
    detector.wrapsAfter !== undefined && wrappingWarning(detector),
    // The other losses weaken the contrast, and leave the edge where it is.
    detector.faults?.missedTriggers?.undone === false && lossWarnings(detector)[0],
    isAtomic &&
      "This probe resolves atoms. Their fields shade the disk and do not move its edge, so these maps leave them out. Use screen's DPC, or ptycho.",
    isSpot(outline) &&
      "The beam is a spot with no edge, so the shading by grains cannot be told from a shift. Record with a longer camera length, or a larger aperture.",
    !isSpot(outline) &&
      expectedPx &&
      Math.abs(expectedPx / outline.radiusPx - 1) > MOST_MISMATCH &&
      `The semiangle and pixel size imply a disk of ${formatNumber(expectedPx)} px, but it is ${formatNumber(outline.radiusPx)} px. Check --semiangle and --pixel-size.`,
    ...(hasManyGaps ? gaps : []),
  ];
  const notes = [
    ...(hasManyGaps ? [] : gaps),
    !isShaded && shading,
    isBrightFieldClipped(detector) &&
      "The direct beam is clipped, which hides its shading by grains and makes it look larger. Prefer --pixel-size to --semiangle, and record with less current.",
    missing.length > 0 && `Some maps are left out. Give ${missing.join(", and ")}.`,
  ];
  const texts = (list: unknown[]): string[] => list.filter((each) => typeof each === "string");
  return { doubts: texts(doubts), notes: texts(notes) };
}
