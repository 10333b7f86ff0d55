// What the aperture makes of depth.
import type { Aperture } from "../../../compute/spectral.ts";
import { clamp } from "../../../core/maths.ts";
import { radianNm } from "../../../instrument/probe/parameter-space.ts";

/** A slice's thickness, in radians at the aperture's edge. Thicker ones diffract onto the detector, as a crystal's layers would. */
export const SLICE_RADIANS = 0.8;
export const MOST_SLICES = 64;
/** Of a column's phase. A slice with more is a lens that focuses within its own thickness, and leaves the column too low. */
export const MOST_SLICE_PHASE = 1.5;

/** `peak` is the phase of the highest columns, if it is known. */
export function slicesFor(thicknessNm: number, aperture: Aperture, peak = 0): number {
  const wanted = Math.max(thicknessNm / (SLICE_RADIANS * radianNm(aperture, 1)), peak / MOST_SLICE_PHASE + 0.5);
  return thicknessNm ? clamp(Math.round(wanted), 2, MOST_SLICES) : 1;
}

/** The depth of field: the wavelength over the semiangle squared. */
export function depthResolutionNm(aperture: Aperture): number {
  return Math.PI * radianNm(aperture, 1);
}

/** In 1/angstrom. An aperture passes twice its radius, and most lattices have their first reflections near 0.5. */
const LEAST_RADIUS_FOR_COLUMNS = 0.25;

/** It is a crystal's columns and Bragg angles that show its thickness and the scan's shape. Without them, both would follow the noise. */
export function resolvesColumns({ radius }: Aperture): boolean {
  return radius >= LEAST_RADIUS_FOR_COLUMNS;
}
