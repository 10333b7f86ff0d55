// What may have spoiled the measurement of the shifts, and what is worth knowing about it.
import type { Calibration } from "../../core/calibration.ts";
import { formatCount, formatNumber, plural } from "../../core/text.ts";
import type { View } from "../../dataset/view.ts";
import type { DetectorFindings } from "../../instrument/detector/record.ts";
import { isBrightFieldClipped, wrappingWarning } from "../../instrument/detector/warnings.ts";
import { isSpot } from "../../instrument/edge/edges.ts";
import type { EdgeShape } from "../../instrument/edge/fit-edge.ts";
import type { Survey } from "../../instrument/survey/survey.ts";
import { beamWarnings, isBeamInDoubt } from "../../instrument/survey/warnings.ts";
import type { FieldsOptions } from "./options.ts";

interface Measurement {
  readonly outline: EdgeShape;
  readonly isShaded: boolean;
  readonly lost: readonly number[];
  readonly detector: DetectorFindings;
  readonly calibration: Calibration;
  readonly pixelMicrorad?: number;
}

/** Of the positions. The phase can be carried across fewer. */
const MOST_GAPS = 0.05;
/** The semiangle and the pixel size may disagree by this share. */
const MOST_MISMATCH = 0.1;
/** In angstroms. A finer probe resolves atoms, whose fields shade the disk and do not move it. */
const FINEST_STEP = 2;
const LEAST_ATOMIC_MRAD = 8;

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
  const { outline, lost, detector, calibration, pixelMicrorad } = measurement;
  const { semiangleMrad, stepAngstrom } = calibration;
  const { badFrames } = found.faults;
  const positions = scanShape[0] * scanShape[1];
  const gaps = [
    lost.length > 0 &&
      `No disk was found at ${formatCount(lost.length)} of ${plural(positions, "position")}, where the specimen may be too thick, or the disk off the detector. The maps are NaN there, and the phase is carried across.`,
    badFrames.size > 0 && `The maps are filled in from their neighbours at ${plural(badFrames.size, "bad frame")}.`,
  ];
  const hasManyGaps = lost.length + badFrames.size > MOST_GAPS * positions;
  const expectedPx = semiangleMrad && pixelMicrorad && (1e3 * semiangleMrad.value) / pixelMicrorad;
  const isAtomic =
    stepAngstrom && Math.max(...stepAngstrom.value) < FINEST_STEP && (semiangleMrad?.value ?? 0) > LEAST_ATOMIC_MRAD;
  const missing = missingFlags(calibration, measurement);
  const doubts = [
    ...(isBeamInDoubt(found, options.disk !== undefined) ? beamWarnings(found.search) : []),
    detector.wrapsAfter !== undefined && wrappingWarning(detector.wrapsAfter),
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
    measurement.isShaded &&
      !isAtomic &&
      "The edge moves far less than the centre of mass, and along with it. So what fine detail the maps show is the remains of shading by grains, and no field.",
    isBrightFieldClipped(detector) &&
      "The direct beam is clipped, which hides its shading by grains and makes it look larger. Prefer --pixel-size to --semiangle, and record with less current.",
    missing.length > 0 && `Some maps are left out. Give ${missing.join(", and ")}.`,
  ];
  const texts = (list: unknown[]): string[] => list.filter((each) => typeof each === "string");
  return { doubts: texts(doubts), notes: texts(notes) };
}
