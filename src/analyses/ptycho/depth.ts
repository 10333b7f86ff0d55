// What the aperture makes of depth.
import type { Aperture } from "../../compute/spectral.ts";
import { clamp } from "../../core/maths.ts";
import { radianNm } from "../../instrument/probe/parameter-space.ts";

/** A slice's thickness, in radians at the aperture's edge. Thicker ones diffract onto the detector, as a crystal's layers would. */
export const SLICE_RADIANS = 0.8;
export const MOST_SLICES = 64;

export function slicesFor(thicknessNm: number, aperture: Aperture): number {
  return thicknessNm ? clamp(Math.round(thicknessNm / (SLICE_RADIANS * radianNm(aperture, 1))), 2, MOST_SLICES) : 1;
}

/** The depth of field: the wavelength over the semiangle squared. */
export function depthResolutionNm(aperture: Aperture): number {
  return Math.PI * radianNm(aperture, 1);
}
