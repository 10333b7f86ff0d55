// The size of a pixel, from rings whose spacings are known.
import { median, sum } from "../../core/maths.ts";
import type { Ring, RingFit } from "../../instrument/beam/rings.ts";
import { fitPeaks, heightsAt, leanOf, type Peak, type PeakFit, type ProfilePoint } from "./fit-peaks.ts";
import type { KnownRing } from "./options.ts";
import type { StandardRings } from "./standards.ts";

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

/** A scale, and how the rings' heights speak against the standard that gave it. */
export interface Match {
  readonly scale: Scale;
  readonly objection?: string;
}

/** In widths of a ring: how far its fit reaches, and within how much two rings are not told apart. */
const REACH = 2;
const RESOLVED = 0.55;
/** Rings that merge pass for one wide ring, whose usual reach takes in more than a smooth background can follow. */
const REACHES = [REACH, 1.5, 1.1];
/** In standard errors, how clear another peak must be. One that only mends the shape leaves runs of misses, and is less. */
const SIGNIFICANT = 4;
/** A standard's highest ring is one of its first two, and in a textured film one of its first four. */
const FIRST_RINGS = 2;
const TEXTURED_RINGS = 4;
/** A ring of opposed atoms is at most about as high as its neighbour. In a metal it is half as high again, or more. */
const OUTSHINES = 1.2;
/** To each side of the highest ring, how many places are tried for it. */
const PLACES = 20;
/** Of the usual ring's width. One that is fitted as wider than this is more rings than the standard has there. */
const MERGED = 1.4;
/** In widths of a ring, within how much another is its shoulder. */
const SHOULDER = 1.5;
/** Of the least error among a ring's fits. The widest fit within the first is used, and those beyond the second have failed. */
const AS_SURE = 2;
const CREDIBLE = 5;
/** Of its first four rings, rock salt has two that are faint. */
const MOST_MISSING = 2;
/** Of the highest ring. A fainter one may be an impurity's. */
const FAINT = 0.025;
/** Of the highest ring. Its own tail can leave this much where no ring shows, and a strong ring has more. */
const ABSENT = 0.1;
/** As a share of the radius. A ring that is placed no better is not seen, and a lens distorts by no more. */
const LOOSEST = 0.01;

const highestOf = <Item extends { height: number }>(items: readonly Item[]): Item =>
  items.reduce((a, b) => (b.height > a.height ? b : a));

function about(profile: readonly ProfilePoint[], radiusPx: number, reachPx: number): ProfilePoint[] {
  return profile.filter((point) => Math.abs(point.radiusPx - radiusPx) < Math.min(reachPx, 0.6 * radiusPx));
}

/** The ring, with whatever shoulders and neighbours it is seen to have. */
function resolve(profile: readonly ProfilePoint[], { radiusPx, widthPx }: Ring, reach: number): PeakFit | undefined {
  const points = about(profile, radiusPx, reach * widthPx);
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

/** As a share, how far the scale at the axis lies from the mean one, where a lens makes it drift as the radius squared. */
function distortionOf(
  rings: readonly CalibratingRing[],
  misses: readonly number[],
  weights: readonly number[],
): number {
  if (rings.length < 3) return 0;
  const total = (term: (i: number) => number): number => sum(weights.map((weight, i) => weight * term(i)));
  const meanSquare = total((i) => rings[i].radiusPx ** 2) / sum(weights);
  const levers = rings.map(({ radiusPx }) => radiusPx ** 2 - meanSquare);
  const leverage = total((i) => levers[i] ** 2);
  const slope = total((i) => levers[i] * misses[i]) / leverage;
  const scatter = Math.max(1, total((i) => (misses[i] - slope * levers[i]) ** 2) / (rings.length - 2));
  return slope ** 2 * leverage > SIGNIFICANT ** 2 * scatter ? Math.abs(slope) * meanSquare : 0;
}

function scaleOf(rings: readonly CalibratingRing[], widthPx: number, stretchError: number): Scale {
  const sizes = rings.map(({ spacingAngstrom, radiusPx }) => 1 / (spacingAngstrom * radiusPx));
  const weights = rings.map(({ radiusPx, errorPx }) => (radiusPx / errorPx) ** 2);
  const pixelPerAngstrom = sum(sizes.map((size, i) => size * weights[i])) / sum(weights);
  const misses = sizes.map((size) => size / pixelPerAngstrom - 1);
  const squares = sum(misses.map((miss, i) => weights[i] * miss ** 2));
  const lean = sum(rings.map(({ radiusPx }, i) => weights[i] * leanOf(radiusPx, widthPx))) / sum(weights);
  // Rings that disagree by more than their errors show the true error. And where part of each ring is missing, an
  // error of the ellipse does not average out.
  const share = Math.sqrt(Math.max(1, squares / Math.max(1, rings.length - 1)) / sum(weights));
  return {
    pixelPerAngstrom,
    pixelError: pixelPerAngstrom * Math.hypot(share, lean, stretchError / 8, distortionOf(rings, misses, weights)),
    calibratingRings: rings,
  };
}

/** The same peak, from the stretches of the profile that its own width calls for. None if it has no shoulder. */
function refitsOf(profile: readonly ProfilePoint[], { peaks, widthPx }: PeakFit, peak: Peak): Peak[] {
  const isWithin = (other: Peak, widths: number): boolean =>
    Math.abs(other.radiusPx - peak.radiusPx) < widths * widthPx;
  const group = peaks.filter((other) => isWithin(other, SHOULDER));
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

/** By the ring near the given radius, or else the highest. Undefined if there is none. */
export function scaleByRing(profile: readonly ProfilePoint[], found: RingFit, known: KnownRing): Scale | undefined {
  const near = known.radiusPx;
  const pick = <Item extends Peak | Ring>(items: readonly Item[]): Item =>
    near
      ? items.reduce((a, b) => (Math.abs(b.radiusPx - near) < Math.abs(a.radiusPx - near) ? b : a))
      : highestOf(items);
  const ring = pick(found.rings);
  const placings = REACHES.flatMap((reach) => {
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
  const rivals = [...asSureAs(CREDIBLE).map((other) => other.peak), ...refitsOf(profile, fit, peak)];
  // On a film's halo, or with a shoulder that is barely resolved, a peak moves by more than chance with the stretch of background that is fitted.
  const swayPx = Math.max(0, ...rivals.map((other) => Math.abs(other.radiusPx - radiusPx) - other.errorPx));
  const errorPx = Math.hypot(peak.errorPx, swayPx);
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

/** Rings in the right ratios may still be another material's, whose strong rings are not the standard's. */
function objectionTo(
  { spacings, strong, opposed }: StandardRings,
  { pixelPerAngstrom }: Scale,
  profile: readonly ProfilePoint[],
  rings: readonly Ring[],
  widthPx: number,
): string | undefined {
  const radiusOf = (spacing: number): number => 1 / (spacing * pixelPerAngstrom);
  const heightOf = (spacing: number): number => {
    const near = spacings.filter((other) => Math.abs(radiusOf(other) - radiusOf(spacing)) < (REACH + 1) * widthPx);
    const points = about(profile, radiusOf(spacing), REACH * widthPx);
    return heightsAt(points, near.map(radiusOf), widthPx)?.[near.indexOf(spacing)] ?? Number.NaN;
  };
  const named = (spacing: number): string => `${spacing.toFixed(2)} Å ring, at ${Math.round(radiusOf(spacing))} px`;
  const absent = strong.find(
    (spacing) =>
      rings.some(({ radiusPx }) => radiusPx > radiusOf(spacing)) &&
      rings.every(({ radiusPx }) => Math.abs(radiusPx - radiusOf(spacing)) > RESOLVED * widthPx) &&
      heightOf(spacing) < ABSENT * highestOf(rings).height,
  );
  if (absent) return `its strong ${named(absent)}, is absent`;
  const [weaker, stronger] = opposed;
  if (weaker && heightOf(weaker) > OUTSHINES * heightOf(stronger))
    return `its weak ${named(weaker)}, is higher than its strong ${named(stronger)}`;
  return undefined;
}

/** By all of a standard's rings that show. Undefined unless two do, and they are in its ratios. */
export function scaleByStandard(
  profile: readonly ProfilePoint[],
  found: RingFit,
  standard: StandardRings,
): Match | undefined {
  const { spacings } = standard;
  const usual = matchOf(profile, found, standard, spacings.slice(0, FIRST_RINGS), MOST_MISSING);
  if (usual) return usual;
  // Outer rings lie close enough together to suit almost anything, so all the inner ones must show.
  const textured = matchOf(profile, found, standard, spacings.slice(FIRST_RINGS, TEXTURED_RINGS), 0);
  return textured && textured.scale.calibratingRings.length > 2 ? textured : undefined;
}

/** With the highest ring taken for whichever of the `candidates` explains the others best. */
function matchOf(
  profile: readonly ProfilePoint[],
  found: RingFit,
  standard: StandardRings,
  candidates: readonly number[],
  mostMissing: number,
): Match | undefined {
  const { spacings } = standard;
  const highest = highestOf(found.rings);
  // The highest ring may be two that merge, so the others place it within its width, and say how wide one is.
  const roughPx = median(found.rings.map(({ widthPx }) => widthPx));
  const widestPx = Math.max(MERGED * roughPx, highest.widthPx);
  const aboutHighest = about(profile, highest.radiusPx, REACH * widestPx);
  const guesses = candidates.flatMap((own) => {
    const [{ rough }] = Array.from({ length: 2 * PLACES + 1 }, (_, place) => {
      const radiusPx = highest.radiusPx + ((place - PLACES) * highest.widthPx) / (2 * PLACES);
      const rough = spacings.map((spacing) => (radiusPx * own) / spacing);
      return { rough, left: unexplained(found.rings, rough) };
    }).sort((a, b) => a.left - b.left);
    const near = rough.filter((radiusPx) => Math.abs(radiusPx - highest.radiusPx) < (REACH + 1) * widestPx);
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
  if (isMerged || strays.length > 0 || missing.length > mostMissing) return undefined;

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
  const scale = scaleOf(agreeing, widthPx, found.stretchError);
  return { scale, objection: objectionTo(standard, scale, profile, found.rings, widthPx) };
}
