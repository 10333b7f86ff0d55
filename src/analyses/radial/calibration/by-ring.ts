// The size of a pixel from one ring, whose spacing is known.
import { mean, sum } from "../../../core/maths.ts";
import type { Ring, RingFit } from "../../../instrument/beam/rings.ts";
import { fitPeaks, type Peak, type PeakFit, type ProfilePoint } from "../fit-peaks.ts";
import type { KnownRing } from "../options.ts";
import {
  about,
  carbonHalos,
  FAINT,
  highestOf,
  NEEDED,
  REACH,
  RESOLVED,
  type Scale,
  SIGNIFICANT,
  scaleOf,
} from "./calibrate.ts";

/** Rings that merge pass for one wide ring, whose usual reach takes in more than a smooth background can follow. */
const REACHES = [REACH, 1.5, 1.1];
/** In widths of a ring, within how much another is its shoulder. */
const SHOULDER = 1.5;
/** Of the least error among a ring's fits. The widest fit within the first is used, and those beyond the second have failed. */
const AS_SURE = 2;
const CREDIBLE = 5;
/** A ring whose merging part is over this share of its width shows no rim of a probe's disk. */
const RIMLESS = 0.7;
/** The pixels that a ring's few bright spots fall on ripple its profile, so peaks that are closer than this are one ring. */
const RIPPLE_PX = 1.5;

/** The ring, with whatever shoulders and neighbours it is seen to have. */
function resolve(profile: readonly ProfilePoint[], { radiusPx, widthPx }: Ring, reach: number): PeakFit | undefined {
  const points = about(profile, radiusPx, reach * widthPx);
  const isSound = (fit: PeakFit | undefined): fit is PeakFit =>
    fit?.peaks.every(
      (peak) =>
        peak.height > 0 &&
        fit.peaks.every(
          (other) =>
            other === peak || Math.abs(other.radiusPx - peak.radiusPx) > Math.max(RIPPLE_PX, RESOLVED * fit.mergingPx),
        ),
    ) ?? false;
  let best = fitPeaks(points, [radiusPx], widthPx, false);
  let latest = best;
  for (let more = 0; latest && more < 2; more++) {
    const radii: number[] = latest.peaks.map((peak) => peak.radiusPx);
    [latest] = [-1.8, -1.2, -0.6, 0.6, 1.2, 1.8]
      .map((offset) => fitPeaks(points, [...radii, radiusPx + offset * widthPx], 0.7 * widthPx, false))
      // Two rings of like height merge into one that lies between them.
      .concat(fitPeaks(points, [radii[0] - widthPx / 4, radii[0] + widthPx / 4, ...radii.slice(1)], widthPx / 3, false))
      .filter(isSound)
      .sort((a, b) => a.misfit - b.misfit);
    if (best && latest && best.misfit - latest.misfit > SIGNIFICANT ** 2 * latest.variance) best = latest;
  }
  return isSound(best) ? best : undefined;
}

/** The same peak, from the stretches of the profile that its own width calls for. None if it has no shoulder. */
function refitsOf(profile: readonly ProfilePoint[], { peaks, widthPx }: PeakFit, peak: Peak): Peak[] {
  const isWithin = (other: Peak, widths: number): boolean =>
    Math.abs(other.radiusPx - peak.radiusPx) < widths * widthPx;
  const group = peaks.filter((other) => isWithin(other, SHOULDER) && other.height > 2 * FAINT * peak.height);
  if (group.length < 2) return [];
  const radii = group.map(({ radiusPx }) => radiusPx);
  return REACHES.flatMap((reach) => {
    const points = about(profile, peak.radiusPx, Infinity).filter(({ radiusPx }) =>
      radii.some((own) => Math.abs(radiusPx - own) < reach * widthPx),
    );
    const again = fitPeaks(points, radii, widthPx, false)?.peaks[group.indexOf(peak)];
    return again && isWithin(again, RESOLVED) ? [again] : [];
  });
}

/** Where the peak lies if a carbon film's halos are under it. None unless they suit the profile better. */
function offFilm(
  profile: readonly ProfilePoint[],
  { peaks, widthPx }: PeakFit,
  peak: Peak,
  spacingAngstrom: number,
): Peak[] {
  const group = peaks.filter(({ radiusPx }) => Math.abs(radiusPx - peak.radiusPx) < SHOULDER * widthPx);
  const radii = group.map(({ radiusPx }) => radiusPx);
  const points = about(profile, mean(radii), (REACH + 0.5) * widthPx);
  const onFilm = points.map((point) => ({
    ...point,
    film: sum(carbonHalos(point.radiusPx / (peak.radiusPx * spacingAngstrom))),
  }));
  const [bare, filmed] = [points, onFilm].map((own) => fitPeaks(own, radii, widthPx, false));
  const isBetter = bare && filmed && filmed.film > 0 && bare.misfit - filmed.misfit > NEEDED ** 2 * filmed.variance;
  // The halo and the ring are hard to tell apart, so all of the move counts as an error.
  return isBetter ? [{ ...filmed.peaks[group.indexOf(peak)], errorPx: 0 }] : [];
}

/** By the ring near the given radius, or else the highest. Undefined if there is none. */
export function scaleByRing(bare: readonly ProfilePoint[], found: RingFit, known: KnownRing): Scale | undefined {
  const near = known.radiusPx;
  const pick = <Item extends Peak | Ring>(items: readonly Item[]): Item =>
    near
      ? items.reduce((a, b) => (Math.abs(b.radiusPx - near) < Math.abs(a.radiusPx - near) ? b : a))
      : highestOf(items);
  const ring = pick(found.rings);
  const probed = bare.map((point) => ({ ...point, hasProbe: true }));
  const [asBare, asProbed] = [bare, probed].map((own) => resolve(own, ring, REACH));
  // The flat top that a probe gives one ring is fitted nearly as well by two bare peaks.
  const hasRim = asProbed && asProbed.mergingPx < RIMLESS * asProbed.widthPx;
  const profile = hasRim && asProbed.misfit < (asBare?.misfit ?? 0) ? probed : bare;
  // A shorter stretch does not show the size of a probe's disk.
  const placings = (profile === probed ? [REACH] : REACHES).flatMap((reach) => {
    const fit = resolve(profile, ring, reach);
    const own = fit?.peaks.filter(
      ({ radiusPx }) => Math.abs(radiusPx - ring.radiusPx) < (near ? reach : Math.min(1, reach / 2)) * ring.widthPx,
    );
    return fit && own?.length && pick(own).errorPx >= 0 ? [{ fit, peak: pick(own) }] : [];
  });
  if (placings.length === 0) return undefined;
  const leastPx = Math.min(...placings.map(({ peak }) => peak.errorPx));
  const asSureAs = (times: number): typeof placings => placings.filter(({ peak }) => peak.errorPx <= times * leastPx);
  const [{ fit, peak }] = asSureAs(AS_SURE);
  const { radiusPx } = peak;
  if (near && Math.abs(radiusPx - near) > Math.max(3, fit.widthPx, 0.05 * near)) return undefined;
  const rivals = [
    ...asSureAs(CREDIBLE).map((other) => other.peak),
    ...refitsOf(profile, fit, peak),
    ...offFilm(profile, fit, peak, known.spacingAngstrom),
  ]
    // A fit that trades the peak against a background far below zero has failed.
    .filter(({ height }) => height < 2 * peak.height);
  // On a film's halo, or with a shoulder that is barely resolved, a peak moves by more than chance with the stretch of background that is fitted.
  const swayPx = Math.max(0, ...rivals.map((other) => Math.abs(other.radiusPx - radiusPx) - other.errorPx));
  const errorPx = Math.hypot(peak.errorPx, swayPx);
  return scaleOf([{ spacingAngstrom: known.spacingAngstrom, radiusPx, errorPx }], fit.widthPx, found);
}
