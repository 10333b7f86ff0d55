// The size of a pixel, from rings whose spacings are known.
import { median, sum } from "../../core/maths.ts";
import type { Ring, RingFit } from "../../instrument/beam/rings.ts";
import { fitPeaks, leanOf, type Peak, type PeakFit, type ProfilePoint } from "./fit-peaks.ts";
import type { KnownRing } from "./options.ts";

export interface CalibratingRing {
  readonly spacingAngstrom: number;
  readonly radiusPx: number;
  readonly errorPx: number;
}

export interface Scale {
  readonly pixelPerAngstrom: number;
  /** Its standard error, in the same unit. */
  readonly pixelError: number;
  readonly calibratingRings: readonly CalibratingRing[];
}

/** In widths of a ring: how far its fit reaches, and within how much two rings are not told apart. */
const REACH = 2;
const RESOLVED = 0.55;
/** In standard errors, how clear another peak must be. One that only mends the shape leaves runs of misses, and is less. */
const SIGNIFICANT = 4;
/** A standard's highest ring is one of its first two. Of its first four, rock salt's has two that are faint. */
const FIRST_RINGS = 2;
/** To each side of the highest ring, how many places are tried for it. */
const PLACES = 20;
/** Of the usual ring's width. One that is fitted as wider than this is more rings than the standard has there. */
const MERGED = 1.4;
const MOST_MISSING = 2;
/** Of the highest ring. A fainter one may be an impurity's. */
const FAINT = 0.025;
/** As a share of the radius. A ring that is placed no better is not seen, and a lens distorts by no more. */
const LOOSEST = 0.01;

const highestOf = <Item extends { height: number }>(items: readonly Item[]): Item =>
  items.reduce((a, b) => (b.height > a.height ? b : a));

function about(profile: readonly ProfilePoint[], radiusPx: number, reachPx: number): ProfilePoint[] {
  return profile.filter((point) => Math.abs(point.radiusPx - radiusPx) < Math.min(reachPx, 0.6 * radiusPx));
}

/** The ring, with whatever shoulders and neighbours it is seen to have. */
function resolve(profile: readonly ProfilePoint[], { radiusPx, widthPx }: Ring): PeakFit | undefined {
  const points = about(profile, radiusPx, REACH * widthPx);
  const isSound = (fit: PeakFit | undefined): fit is PeakFit =>
    fit?.peaks.every(
      (peak) =>
        peak.height > 0 &&
        fit.peaks.every((other) => other === peak || Math.abs(other.radiusPx - peak.radiusPx) > RESOLVED * fit.widthPx),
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

function scaleOf(rings: readonly CalibratingRing[], widthPx: number, stretchError: number): Scale {
  const sizes = rings.map(({ spacingAngstrom, radiusPx }) => 1 / (spacingAngstrom * radiusPx));
  const weights = rings.map(({ radiusPx, errorPx }) => (radiusPx / errorPx) ** 2);
  const pixelPerAngstrom = sum(sizes.map((size, i) => size * weights[i])) / sum(weights);
  const squares = sum(sizes.map((size, i) => weights[i] * (size / pixelPerAngstrom - 1) ** 2));
  const lean = sum(rings.map(({ radiusPx }, i) => weights[i] * leanOf(radiusPx, widthPx))) / sum(weights);
  // Rings that disagree by more than their errors show the true error. And where part of each ring is missing, an
  // error of the ellipse does not average out.
  const share = Math.sqrt(Math.max(1, squares / Math.max(1, rings.length - 1)) / sum(weights));
  return {
    pixelPerAngstrom,
    pixelError: pixelPerAngstrom * Math.hypot(share, lean, stretchError / 8),
    calibratingRings: rings,
  };
}

/** By the ring near the given radius, or else the highest. Undefined if there is none. */
export function scaleByRing(profile: readonly ProfilePoint[], found: RingFit, known: KnownRing): Scale | undefined {
  const near = known.radiusPx;
  const pick = <Item extends Peak | Ring>(items: readonly Item[]): Item =>
    near
      ? items.reduce((a, b) => (Math.abs(b.radiusPx - near) < Math.abs(a.radiusPx - near) ? b : a))
      : highestOf(items);
  const ring = pick(found.rings);
  const fit = resolve(profile, ring);
  const own = fit?.peaks.filter(
    ({ radiusPx }) => Math.abs(radiusPx - ring.radiusPx) < (near ? REACH : 1) * ring.widthPx,
  );
  if (!fit || !own?.length) return undefined;
  const { radiusPx, errorPx } = pick(own);
  if (near && Math.abs(radiusPx - near) > Math.max(3, fit.widthPx, 0.05 * near)) return undefined;
  return scaleOf([{ spacingAngstrom: known.spacingAngstrom, radiusPx, errorPx }], fit.widthPx, found.stretchError);
}

/** The share of the rings, by the root of their heights, that lie where none is foretold. */
function unexplained(rings: readonly Ring[], foretold: readonly number[]): number {
  const weights = rings.map(({ height }) => Math.sqrt(height));
  const misses = rings.map(({ radiusPx, widthPx }) => {
    const missPx = Math.min(...foretold.map((own) => Math.abs(own - radiusPx)));
    // The list ends somewhere, so a ring beyond it counts only half against it.
    return Math.min(radiusPx > Math.max(...foretold) ? 0.5 : 1, (missPx / (RESOLVED * widthPx)) ** 2);
  });
  return sum(misses.map((miss, i) => miss * weights[i])) / sum(weights);
}

/** Those of the foretold rings that show. One that does not would only trade its height against its neighbour's place. */
function fitShown(
  points: readonly ProfilePoint[],
  foretold: readonly number[],
  widthPx: number,
): (Peak & { foretoldPx: number })[] | undefined {
  const fit = foretold.length > 0 ? fitPeaks(points, foretold, widthPx, true) : undefined;
  if (!fit) return undefined;
  const peaks = fit.peaks.map((peak, i) => ({ ...peak, foretoldPx: foretold[i] }));
  const lowest = peaks.reduce((a, b) => (b.height < a.height ? b : a));
  const others = foretold.filter((radiusPx) => radiusPx !== lowest.foretoldPx);
  const without = others.length > 0 ? fitPeaks(points, others, widthPx, true) : undefined;
  const isNeeded = !without || (lowest.height > 0 && without.misfit - fit.misfit > 4 * fit.variance);
  return isNeeded ? peaks : fitShown(points, others, widthPx);
}

/** By all of a standard's rings that show. Undefined unless two do, and they are in its ratios. */
export function scaleByStandard(
  profile: readonly ProfilePoint[],
  found: RingFit,
  spacings: readonly number[],
): Scale | undefined {
  const highest = highestOf(found.rings);
  // The highest ring may be two that merge, so the others place it within its width, and say how wide one is.
  const roughPx = median(found.rings.map(({ widthPx }) => widthPx));
  const aboutHighest = about(profile, highest.radiusPx, REACH * Math.max(roughPx, highest.widthPx));
  const guesses = spacings.slice(0, FIRST_RINGS).flatMap((own) => {
    const [{ rough }] = Array.from({ length: 2 * PLACES + 1 }, (_, place) => {
      const radiusPx = highest.radiusPx + ((place - PLACES) * highest.widthPx) / (2 * PLACES);
      const rough = spacings.map((spacing) => (radiusPx * own) / spacing);
      return { rough, left: unexplained(found.rings, rough) };
    }).sort((a, b) => a.left - b.left);
    const near = rough.filter(
      (radiusPx) => Math.abs(radiusPx - highest.radiusPx) < (REACH + 1) * Math.max(roughPx, highest.widthPx),
    );
    const fit = fitPeaks(aboutHighest, near, 0.7 * Math.min(roughPx, highest.widthPx), true);
    const foretold = fit ? rough.map((radiusPx) => (radiusPx * fit.peaks[0].radiusPx) / near[0]) : [];
    return fit ? [{ foretold, widthPx: fit.widthPx, left: unexplained(found.rings, foretold) }] : [];
  });
  if (guesses.length === 0) return undefined;
  const { foretold, widthPx } = guesses.reduce((a, b) => (b.left < a.left ? b : a));
  const isAt = (ring: Ring, radiusPx: number, widths: number): boolean =>
    Math.abs(ring.radiusPx - radiusPx) < widths * ring.widthPx;
  // A supporting film's halos are wider than the standard's rings.
  const strays = found.rings.filter(
    (ring) =>
      ring.height > FAINT * highest.height &&
      ring.widthPx < 2 * highest.widthPx &&
      ring.radiusPx < Math.max(...foretold) &&
      !foretold.some((radiusPx) => isAt(ring, radiusPx, RESOLVED)),
  );
  const outermostPx = Math.max(...found.rings.map(({ radiusPx }) => radiusPx));
  const missing = foretold
    .slice(0, 4)
    .filter((radiusPx) => radiusPx < outermostPx && !found.rings.some((ring) => isAt(ring, radiusPx, 1)));
  // Gold's first two rings, merged, lie where silicon's first would.
  const isMerged = widthPx > MERGED * roughPx;
  if (isMerged || strays.length > 0 || missing.length > MOST_MISSING) return undefined;

  const rings: CalibratingRing[] = [];
  const byHeight = found.rings.toSorted((a, b) => b.height - a.height);
  for (const seen of byHeight) {
    const distance = (radiusPx: number): number => Math.abs(radiusPx - seen.radiusPx);
    const near = foretold.filter((radiusPx) => distance(radiusPx) < (REACH + 1) * widthPx);
    const group = fitShown(about(profile, seen.radiusPx, REACH * widthPx), near, widthPx);
    const own = group?.filter(({ radiusPx }) => distance(radiusPx) < RESOLVED * seen.widthPx);
    if (!own?.length) continue;
    const peak = highestOf(own);
    const spacingAngstrom = spacings[foretold.indexOf(peak.foretoldPx)];
    // Rings that were fitted together are one measurement.
    const isNew = rings.every(({ radiusPx }) => Math.abs(radiusPx - peak.radiusPx) > REACH * widthPx);
    if (isNew && peak.height > 0 && peak.errorPx < LOOSEST * peak.radiusPx)
      rings.push({ spacingAngstrom, radiusPx: peak.radiusPx, errorPx: peak.errorPx });
  }
  if (rings.length < 2) return undefined;
  const sizes = rings.map(({ spacingAngstrom, radiusPx }) => spacingAngstrom * radiusPx);
  if (Math.abs(sizes[0] / sizes[1] - 1) > 2 * LOOSEST) return undefined;
  // Two faint rings that merge are easily taken for one of them, which then disagrees with the rest.
  const agreeing = rings.filter((_, i) => i < 2 || Math.abs(sizes[i] / median(sizes) - 1) < LOOSEST / 2);
  return scaleOf(agreeing, widthPx, found.stretchError);
}
