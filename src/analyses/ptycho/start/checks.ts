// What a geometry must be like for iterative ptychography, before any time is spent on it.
import { StemkitError } from "../../../core/errors.ts";
import { formatLength } from "../../../core/text.ts";
import type { BrightField } from "../../../instrument/bright-field/field.ts";
import type { Setting } from "../../../instrument/probe/setting.ts";
import { isCut } from "../../../instrument/survey/warnings.ts";
import { probeDiameter, subpixelsFor } from "../solve/layout.ts";

/** Pixels that are coarser still average away nearly all that ptychography works from. */
const MOST_SUBPIXELS = 4;
/** The share of their width that neighbouring probes should have in common. */
const GOOD_OVERLAP = 0.4;
/** The share of the disk that must have been measured. */
const LEAST_OF_DISK = 0.6;

function refusal({ view }: BrightField, reason: string, nextStep: string): StemkitError {
  return new StemkitError("invalid-option", reason, { file: view.acquisition.path, nextStep });
}

/** Throws if too little of the disk is on the detector. Returns the doubt if some of it is not. */
export function checkDiskIsWhole(field: BrightField): string[] {
  const { disk } = field.geometry;
  if (!isCut(disk, field.view.detectorShape)) return [];
  const share = field.pixels.length / (Math.PI * disk.radiusPx ** 2);
  const nextStep = "Widen any --detector-region, or record with the disk centred and a shorter camera length";
  if (share < LEAST_OF_DISK)
    throw refusal(
      field,
      `the detector's edge cuts the disk, and only ${Math.round(100 * share)}% of it was recorded`,
      nextStep,
    );
  return [
    `The detector's edge cuts the disk, so part of the probe cannot be refined, and the phase may be distorted. ${nextStep}.`,
  ];
}

/** Throws if the probe is far too wide. Returns what a user should know if it is wider than its window. */
export function checkProbeFits(field: BrightField, setting: Setting): string[] {
  const subpixels = subpixelsFor(field, setting);
  if (subpixels === 1) return [];
  const diameter = formatLength(probeDiameter(field.aperture, setting));
  const tooWide = `probe, ${diameter} across, is wider than the ${formatLength(1 / field.aperture.pixel)} window that the detector's pixels give`;
  const nextStep = `${field.view.bin > 1 ? "Lower --bin" : "Check any --aberrations"}, or record with less defocus or finer pixels`;
  if (subpixels > MOST_SUBPIXELS) throw refusal(field, `the ${tooWide}`, nextStep);
  return [
    `The ${tooWide}. Each pixel is therefore modelled as ${subpixels} × ${subpixels}, which is slower, and fine detail is lost. ${nextStep}.`,
  ];
}

/** Throws if neighbouring probes do not touch. Returns the doubt if they barely overlap. */
export function checkOverlap(field: BrightField, setting: Setting): string[] {
  const diameter = probeDiameter(field.aperture, setting);
  const step = Math.max(...field.step.filter((_, axis) => field.view.scanShape[axis] > 1));
  const probe = `probe, ${formatLength(diameter)} across,`;
  const nextStep = `${field.view.scanBin > 1 ? "Lower --scan-bin" : "Check --step"}, or record with a finer step or more defocus`;
  if (step > diameter)
    throw refusal(field, `the ${probe} does not overlap its neighbours, ${formatLength(step)} away`, nextStep);
  const overlap = 1 - step / diameter;
  if (overlap >= GOOD_OVERLAP) return [];
  return [
    `The ${probe} overlaps its neighbours by only ${Math.round(100 * overlap)}%, so the scan's grid may show in the phase. ${nextStep}.`,
  ];
}
