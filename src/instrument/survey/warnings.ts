// What a microscopist should know about a surveyed acquisition.
import type { Pair } from "../../core/geometry.ts";
import { countWithin } from "../../core/maths.ts";
import { formatCount, plural } from "../../core/text.ts";
import type { View } from "../../dataset/view.ts";
import type { Disk } from "../beam/bands.ts";
import type { DiskSearch } from "../beam/find-disk.ts";
import { recordDetector } from "../detector/record.ts";
import { detectorWarnings, listPlaces } from "../detector/warnings.ts";
import type { Survey } from "./survey.ts";

function countMassless({ totals }: Survey): number {
  return totals.length - countWithin(totals, Number.MIN_VALUE, Number.POSITIVE_INFINITY);
}

export function countEmptyFrames(found: Survey): number {
  return countMassless(found) - [...found.faults.badFrames.values()].filter((fault) => fault !== "empty").length;
}

/** Of the disk's diameter. A disk that lacks more is too small, and too far from round, for the phase to keep its scale. */
const MOST_LACKING = 0.08;

function isSqueezed({ disk, gaps = [] }: DiskSearch): boolean {
  return gaps.some(
    ({ axis, first, lackingPx = 0 }) =>
      disk !== undefined &&
      Math.abs(first + 0.5 - (axis === "rows" ? disk.row : disk.col)) < disk.radiusPx &&
      lackingPx > MOST_LACKING * 2 * disk.radiusPx,
  );
}

/** Nothing that rests on the bright field can then be sure. `surveyWarnings` says why. */
export function isBeamInDoubt({ search }: Pick<Survey, "search">, diskGiven: boolean): boolean {
  return isSqueezed(search) || (!diskGiven && (!search.disk || search.hidden || search.doubtful));
}

/** Whether the disk reaches past the detector's edge. */
export function isCut({ row, col, radiusPx }: Disk, [rows, cols]: Pair): boolean {
  return Math.min(row + 0.5, col + 0.5, rows - 0.5 - row, cols - 0.5 - col) < radiusPx;
}

export function describeHotPixels(pixels: readonly Pair[]): string {
  return `${plural(pixels.length, "unmasked hot pixel")} at ${listPlaces(pixels)}`;
}

function gapWarnings(search: DiskSearch): string[] {
  const { gaps = [] } = search;
  const [dim, bright] = [true, false].map((isDim) =>
    gaps
      .filter(({ lackingPx }) => (lackingPx === undefined) === isDim)
      .map(({ axis, first, last }) =>
        first === last ? `${axis.slice(0, -1)} ${first}` : `${axis} ${first} to ${last}`,
      )
      .join(", "),
  );
  const fate = "Those pixels stay in the sums, and are left out of the disk's fit and of any reconstruction.";
  const lackingPx = Math.max(...gaps.map((gap) => gap.lackingPx ?? 0));
  return [
    dim && `The detector is dead or dim in ${dim}, as in a gap between chips. ${fate}`,
    bright && `The detector counts too much in ${bright}, as the wide pixels do where chips meet. ${fate}`,
    isSqueezed(search) &&
      `The frames lack about ${lackingPx} pixels between the chips, which squeezes the disk, so DPC is distorted. ssb, parallax and ptycho insert the gap, unless you give --disk. For anything else, save the frames with the gap inserted.`,
  ].filter((warning): warning is string => Boolean(warning));
}

/** What is unsure about a direct beam that was found. */
export function beamWarnings({ disk, hidden, doubtful, round }: DiskSearch): string[] {
  if (!disk) return [];
  const place = `(${disk.row.toFixed(1)}, ${disk.col.toFixed(1)})`;
  const settle = "Check the mean pattern, or give --disk ROW,COL,RADIUS.";
  if (hidden)
    return [
      `The direct beam is hidden, as by a beam stop. The rest of the pattern ${doubtful ? "may put it" : "puts it"} at ${place}. The bright-field images and the centre of mass mean little without it. To place it yourself, give --disk ROW,COL,RADIUS.`,
    ];
  if (doubtful)
    return [
      `The direct beam is taken to be at ${place}, but that is in doubt: the pattern's symmetry and background do not single it out. ${settle}`,
    ];
  return round ? [] : [`The bright-field disk is not round, so its fit is uncertain. ${settle}`];
}

export function surveyWarnings(view: View, found: Survey, diskGiven: boolean): string[] {
  const { search, disk, nonFinite } = found;
  const warnings = view.warnings;
  const empty = countMassless(found) - found.faults.badFrames.size;
  const frames = found.totals.length;
  if (empty === frames && found.meanPattern.every((value) => value === 0)) {
    warnings.push("Every count is zero. Was the beam blanked?");
  } else if (empty > 0) {
    warnings.push(
      `${formatCount(empty)} of ${plural(frames, "frame")} have no positive sum; their centre of mass is 0.`,
    );
  }
  warnings.push(...detectorWarnings(recordDetector(view, found.detector, found), search.hidden));
  if (!diskGiven && !search.disk) {
    warnings.push(
      "No bright-field disk was found, so the images use a stand-in at the detector's centre. Give --disk ROW,COL,RADIUS.",
    );
  }
  if (!diskGiven) warnings.push(...beamWarnings(search));
  if (isCut(disk, view.detectorShape)) {
    warnings.push(
      "The bright-field disk reaches past the detector's edge, which biases the centre of mass. Widen any --detector-region, or record with the disk centred.",
    );
  }
  warnings.push(...gapWarnings(search));
  if (search.hotPixels.length > 0)
    warnings.push(`The images include ${describeHotPixels(search.hotPixels)}. Leave them out with --mask.`);
  if (nonFinite > 0)
    warnings.push(
      `The data holds ${plural(nonFinite, "non-finite value")}, treated as bad pixels (policy: ${view.policy}).`,
    );
  return warnings;
}
