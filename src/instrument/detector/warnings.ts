// What a microscopist should be told of the detector.
import type { Pair } from "../../core/geometry.ts";
import { formatNumber, formatPercent, plural } from "../../core/text.ts";
import { MOST_AFTERGLOW } from "./model.ts";
import type { DetectorFindings } from "./record.ts";

const LISTED = 12;
/** The centre of mass falls short by about the share of the bright field that is clipped. */
const SPOILING_SHARE = 0.1;
/** Past this, the bright-field image has lost most of its contrast. */
const FLATTENING_SHARE = 0.5;
/** Bad frames that can be filled from their neighbours, as a share of all. */
const MOST_FILLED = 0.1;

/** Past this, kinds of dead time that even out the counts alike weaken the contrast by different amounts. */
export const MOST_MISSED = 0.15;

/** A threshold hides the dark level, which may be anything under it, and weakens the contrast by its share of the disk. */
const MOST_THRESHOLD_SHARE = 0.2;

/** A copy lies one position astray. So many blur the finest detail by about a tenth. */
const MOST_REPEATED = 0.2;

export function listPlaces(places: readonly Pair[], count = places.length): string {
  const listed = places.slice(0, LISTED).map(([row, col]) => `(${row}, ${col})`);
  return `${listed.join(", ")}${count > listed.length ? " and more" : ""}`;
}

export const isBrightFieldClipped = ({ clipped }: DetectorFindings): boolean =>
  (clipped?.brightFieldShare ?? 0) > SPOILING_SHARE;

export const isBrightFieldFlat = ({ clipped }: DetectorFindings): boolean =>
  (clipped?.brightFieldShare ?? 0) > FLATTENING_SHARE;

/** Whether the detector has spoiled the contrast inside the bright-field disk. `detectorWarnings` says how. */
export function spoilsBrightField(detector: DetectorFindings, frames: number): boolean {
  return (
    detector.wrapsAfter !== undefined ||
    isBrightFieldClipped(detector) ||
    lossWarnings(detector).length > 0 ||
    (detector.missedShare ?? 0) > MOST_MISSED ||
    (detector.faults?.badFrameCount ?? 0) > MOST_FILLED * frames
  );
}

function clippingWarning({ clipped, saturation }: DetectorFindings): string[] {
  if (!clipped) return [];
  const { pixels, share, brightFieldShare = 0 } = clipped;
  const level = `The detector clips at ${saturation.value}`;
  const remedy = "Record with less current, a shorter exposure or a deeper counter.";
  if (brightFieldShare <= SPOILING_SHARE)
    return [
      `${level}, in ${plural(pixels, "pixel")} and ${formatPercent(share)} of all values, so the sums there are too low.`,
    ];
  const harm =
    brightFieldShare > FLATTENING_SHARE
      ? "the bright-field image is nearly flat, and DPC means little"
      : "the bright field's contrast and DPC are too weak";
  return [
    `The direct beam is clipped: ${formatPercent(brightFieldShare)} of its values are at ${saturation.value}, so ${harm}. ${remedy}`,
  ];
}

export function wrappingWarning({ wrapsAfter, wrapsNegatives }: DetectorFindings): string {
  if (wrapsNegatives)
    return `Negative values are stored as unsigned ones, so that -1 reads as ${wrapsAfter}, and the disk, DPC and any phase are wrong. Nothing is lost: save the frames as signed integers of the same size.`;
  return `The counter overflows: after ${wrapsAfter} it starts again from 0, so the brightest values read as dark ones, and the bright field, DPC and any phase are wrong. Record with less current, a shorter exposure or a deeper counter.`;
}

const describeMisses = ({ rows, undone }: { rows: readonly number[]; undone: boolean }): string =>
  `The camera missed ${plural(rows.length, "trigger")}${undone ? "" : " or more"}, or dropped as many frames, near ${new Set(rows).size === 1 ? "row" : "rows"} ${[...new Set(rows)].slice(0, LISTED).join(", ")}`;

const describeRepeats = (share: number): string =>
  `About ${formatPercent(share)} of the frames are copies of the one before, which blurs every image along its rows. The scan may be faster than the camera.`;

/** Of what weakens every phase and cannot be undone. */
export function lossWarnings(detector: DetectorFindings): string[] {
  const {
    threshold,
    thresholdShare = 0,
    afterglow,
    darkDrift,
    gamma,
    softSaturation,
    isNonlinear = false,
    faults,
  } = detector;
  const { missedTriggers: missed, repeatedShare = 0 } = faults ?? {};
  return [
    missed?.undone === false &&
      `${describeMisses(missed)}, so the later frames lie too early in their rows, and every image is sheared there. Give a --region that ends before the first of those rows, and check the trigger.`,
    darkDrift !== undefined &&
      `The dark level changes between frames by ${formatPercent(darkDrift)} of their signal, which shows in the virtual images and spoils DPC. ssb, parallax and ptycho take it out. Let the camera settle, and take a new dark reference.`,
    gamma !== undefined &&
      `The camera has a gamma of about ${formatNumber(gamma, 2)}, so intensities are not in proportion, and contrasts are too ${gamma < 1 ? "weak" : "strong"}. ssb, parallax and ptycho undo that. For anything else, set the camera's gamma to 1.`,
    softSaturation !== undefined &&
      `The camera begins to saturate in the disk, which loses about ${formatPercent(softSaturation)} of its contrast. ssb, parallax and ptycho undo that. For anything else, record with less current or a shorter exposure.`,
    isNonlinear &&
      (gamma ?? softSaturation) === undefined &&
      "The camera's noise does not grow in step with its signal, as with a gamma or a soft saturation, so intensities are not in proportion, and contrasts may be far too weak. Check that the gamma is 1 and the contrast is not enhanced, and try less current. A screen with a strong glow can look the same.",
    thresholdShare > MOST_THRESHOLD_SHARE &&
      `The camera sets values under ${formatNumber(threshold.value ?? 0)} to 0, and that is ${formatPercent(thresholdShare)} of the disk's level. It hides the dark level and the dark field, so DPC and any phase may be too weak by as much. Record without the threshold, or with more current.`,
    afterglow !== undefined &&
      afterglow.share > MOST_AFTERGLOW &&
      `About ${formatPercent(afterglow.share)} of each frame's signal lies in the frames after it. That is too much to undo, so DPC and any phase are smeared along the rows. Record with a longer exposure, and check that the camera does not average or repeat frames.`,
    repeatedShare > MOST_REPEATED && describeRepeats(repeatedShare),
  ].filter((warning) => warning !== false);
}

export function deadTimeWarnings(missedShare: number | undefined): string[] {
  if (!missedShare) return [];
  const harm = missedShare > MOST_MISSED ? ", but may still be too weak" : "";
  return [
    `The disk's counts are more even than electrons arrive, so the counter's dead time loses ${formatPercent(missedShare)} of them or more. DPC, ssb and parallax are strengthened by as much${harm}. Record with less current, or a longer camera length.`,
  ];
}

/** Frames are lost in runs along a row, or at its ends. Vacuum is a patch, in which most frames have others both ways. */
function isPatch(places: readonly Pair[]): boolean {
  const all = new Set(places.map(String));
  const has = (row: number, col: number): boolean => all.has(String([row, col]));
  const inner = places.filter(
    ([row, col]) => (has(row - 1, col) || has(row + 1, col)) && (has(row, col - 1) || has(row, col + 1)),
  );
  return inner.length > places.length / 2;
}

function frameWarnings({ faults }: DetectorFindings, isBeamHidden: boolean): string[] {
  if (!faults) return [];
  const { badFrameCount, badFrames, edgeExposures, missedTriggers, repeatedShare } = faults;
  const kinds = ["empty", "garbage", "torn"].flatMap((kind) => {
    const places = badFrames.filter(({ fault }) => fault === kind).map(({ position }) => position);
    return places.length > 0 ? [`${kind} at ${listPlaces(places)}`] : [];
  });
  const others = ["first", "last"].flatMap((edge, at) =>
    edgeExposures[at] === 1
      ? []
      : [
          `Each row's ${edge} frame is exposed ${formatNumber(edgeExposures[at])} times as long as the others. That stays in the sums, and is evened out of what is derived.`,
        ],
  );
  if (missedTriggers?.undone)
    others.push(
      `${describeMisses(missedTriggers)}. The later frames are put back in their places, in every image of this result.`,
    );
  if (repeatedShare && repeatedShare <= MOST_REPEATED) others.push(describeRepeats(repeatedShare));
  if (badFrameCount === 0) return others;
  const places = badFrames.map(({ position }) => position);
  if (isBeamHidden && badFrames.every(({ fault }) => fault === "empty") && isPatch(places))
    return [
      `${plural(badFrameCount, "frame")} show nothing, as vacuum does behind a beam stop: ${listPlaces(places)}. They are left out of what is derived.`,
      ...others,
    ];
  const count = `${plural(badFrameCount, "frame")} ${badFrameCount === 1 ? "is" : "are"} bad`;
  return [
    `${count}: ${kinds.join("; ")}. Bad frames stay in the sums, and are left out of what is derived.`,
    ...others,
  ];
}

export function detectorWarnings(detector: DetectorFindings, isBeamHidden = false): string[] {
  const wrapping = detector.wrapsAfter ? [wrappingWarning(detector)] : [];
  return [
    ...wrapping,
    ...clippingWarning(detector),
    ...deadTimeWarnings(detector.missedShare),
    ...lossWarnings(detector),
    ...frameWarnings(detector, isBeamHidden),
  ];
}
