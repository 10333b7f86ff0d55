// The profile's peaks, with the spacings that they stand for.
import type { View } from "../../dataset/view.ts";
import { outlineOf } from "../../instrument/beam/outline.ts";
import { resolve } from "./by-ring.ts";
import { REACH, RESOLVED } from "./calibrate.ts";
import type { PixelFindings } from "./findings.ts";
import { fineProfile, leanOf } from "./fit-peaks.ts";
import type { Measured } from "./geometry.ts";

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

/** In widths of a ring: within this a fit is sound, and beyond it other rings are fitted by themselves. */
const OWN_REACH = 1.3;
/** A shoulder that is lower than this share of its ring, or placed worse than this share of its width, may only mend the ring's shape. */
const LEAST_SHOULDER = 0.1;
const SURE_SHOULDER = 1 / 30;

/** From the centre outward. */
export function peaksOf(
  view: View,
  { geometry, rings, meanPattern, maskedInMean }: Measured,
  pixel: PixelFindings,
): ProfilePeak[] {
  if (!rings) return [];
  const profile = fineProfile(
    meanPattern,
    view.detectorShape[1],
    maskedInMean,
    outlineOf(geometry.disk, geometry.ellipse),
  );
  const fitted = rings.rings.flatMap((ring) => {
    const { peaks = [], widthPx = 0 } = resolve(profile, ring, REACH) ?? {};
    const own = peaks.filter(
      ({ radiusPx, errorPx }) => Math.abs(radiusPx - ring.radiusPx) < OWN_REACH * ring.widthPx && errorPx < widthPx / 4,
    );
    const highest = Math.max(...own.map(({ height }) => height));
    // A ring that no fit places is still known to lie within its width.
    if (own.length === 0)
      return [{ radiusPx: ring.radiusPx, errorPx: ring.widthPx / 4, height: ring.height, widthPx: ring.widthPx }];
    return own
      .filter(
        ({ height, errorPx }) =>
          height === highest || (height > LEAST_SHOULDER * highest && errorPx < SURE_SHOULDER * widthPx),
      )
      .map((peak) => ({
        ...peak,
        widthPx,
        errorPx: Math.hypot(peak.errorPx, peak.radiusPx * leanOf(peak.radiusPx, widthPx)),
      }));
  });
  const kept: ProfilePeak[] = [];
  for (const peak of fitted.sort((a, b) => a.errorPx - b.errorPx))
    if (
      kept.every((other) => Math.abs(other.radiusPx - peak.radiusPx) > RESOLVED * Math.min(other.widthPx, peak.widthPx))
    )
      kept.push(peak);
  const { pixelPerAngstrom, pixelError = 0 } = pixel;
  return kept
    .sort((a, b) => a.radiusPx - b.radiusPx)
    .map((peak) => {
      if (!pixelPerAngstrom) return peak;
      const spacingAngstrom = 1 / (peak.radiusPx * pixelPerAngstrom);
      return {
        ...peak,
        spacingAngstrom,
        errorAngstrom: spacingAngstrom * Math.hypot(peak.errorPx / peak.radiusPx, pixelError / pixelPerAngstrom),
      };
    });
}
