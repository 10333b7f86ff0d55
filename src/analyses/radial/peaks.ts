// The profile's peaks, with the spacings that they stand for.
import type { PixelFindings } from "./findings.ts";
import type { ProfilePoint } from "./fit-peaks.ts";
import type { Measured } from "./geometry.ts";
import { separatePeaks } from "./separate-peaks.ts";

export interface ProfilePeak {
  readonly radiusPx: number;
  /** A standard error. */
  readonly errorPx: number;
  /** The whole width at half height. */
  readonly widthPx: number;
  /** Over the background, in a pixel's counts. */
  readonly height: number;
  /** If the pixel's size is known. */
  readonly spacingAngstrom?: number;
  readonly errorAngstrom?: number;
}

/** From the centre outward. */
export function peaksOf(
  { geometry, search, rings }: Measured,
  profile: readonly ProfilePoint[],
  pixel: PixelFindings,
): ProfilePeak[] {
  if (!rings) return [];
  const { pixelPerAngstrom, pixelError = 0 } = pixel;
  return separatePeaks(profile, rings.rings, search.edge === "sharp" ? geometry.disk.radiusPx : 0).map((peak) => {
    if (!pixelPerAngstrom) return peak;
    const spacingAngstrom = 1 / (peak.radiusPx * pixelPerAngstrom);
    return {
      ...peak,
      spacingAngstrom,
      errorAngstrom: spacingAngstrom * Math.hypot(peak.errorPx / peak.radiusPx, pixelError / pixelPerAngstrom),
    };
  });
}
