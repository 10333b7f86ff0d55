// The size of a pixel from all of a standard's rings, and whether they are that standard's.
import { median, sum } from "../../../core/maths.ts";
import type { Ring, RingFit } from "../../../instrument/beam/rings.ts";
import { fitPeaks, heightsAt, type Peak, type ProfilePoint } from "../fit-peaks.ts";
import {
  about,
  type CalibratingRing,
  FAINT,
  highestOf,
  LOOSEST,
  NEEDED,
  REACH,
  RESOLVED,
  type Scale,
  scaleOf,
} from "./calibrate.ts";
import { faintFamily, type StandardRings } from "./standards.ts";

/** A scale, and how the rings' heights speak against the standard that gave it. */
export interface Match {
  readonly scale: Scale;
  readonly objection?: string;
}

/** A standard's highest ring is one of its first two, and in a textured film one of its first four. */
export const FIRST_RINGS = 2;
const TEXTURED_RINGS = 4;
/** A ring of opposed atoms is at most about as high as its neighbour. In a metal it is half as high again, or more. */
const OUTSHINES = 1.2;
/** To each side of the highest ring, how many places are tried for it. */
const PLACES = 20;
/** Of the usual ring's width. One that is fitted as wider than this is more rings than the standard has there. */
const MERGED = 1.4;
/** Of its first four rings, rock salt has two that are faint. */
const MOST_MISSING = 2;
/** Of the highest ring. Its own tail can leave this much where no ring shows, and a strong ring has more. */
const ABSENT = 0.1;
/** A lens moves the outermost ring by at most this share. It takes so many rings to show that, with so little of their misses left. */
const BEND = { most: 0.025, rings: 5, left: 0.5 };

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

/** The foretold radii, drifting with their squares as a lens makes them, if many rings then suit them far better. */
function bent(straight: readonly number[], rings: readonly Ring[]): readonly number[] {
  if (rings.length < BEND.rings) return straight;
  const heldPx = highestOf(rings).radiusPx;
  const outermostPx = Math.max(...rings.map(({ radiusPx }) => radiusPx));
  const [best] = Array.from({ length: 2 * PLACES + 1 }, (_, place) => {
    const drift = (BEND.most * (place - PLACES)) / (PLACES * outermostPx ** 2);
    const radii = straight.map(
      (radiusPx) => radiusPx * (1 + drift * (Math.min(radiusPx, outermostPx) ** 2 - heldPx ** 2)),
    );
    return { radii, left: unexplained(rings, radii) };
  }).sort((a, b) => a.left - b.left);
  return best.left < BEND.left * unexplained(rings, straight) ? best.radii : straight;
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
  const isNeeded = !without || (lowest.height > 0 && without.misfit - fit.misfit > NEEDED ** 2 * fit.variance);
  return isNeeded ? peaks : fitShown(points, others, widthPx);
}

/**
 * Rings that were fitted together are one measurement. If a second fit of them seems as sure as the first and differs,
 * the rings' shape is not the model's, as under a camera's gamma, and then none is placed better than that.
 */
function distinct(fitted: readonly CalibratingRing[], reachPx: number): CalibratingRing[] {
  const rings: CalibratingRing[] = [];
  const squares: number[] = [];
  for (const ring of fitted) {
    const first = rings.find(({ radiusPx }) => Math.abs(radiusPx - ring.radiusPx) <= reachPx);
    if (!first) rings.push(ring);
    else if (ring.errorPx <= first.errorPx)
      squares.push((first.radiusPx - (ring.radiusPx * ring.spacingAngstrom) / first.spacingAngstrom) ** 2 / 2);
  }
  const leastPx = Math.sqrt(sum(squares) / Math.max(1, squares.length));
  return rings.map((ring) => ({ ...ring, errorPx: Math.max(ring.errorPx, leastPx) }));
}

/** Rings in the right ratios may still be another material's, whose strong rings are not the standard's. A height is NaN if it is not known. */
export function objectionTo(
  { spacings, strong, opposed, alike }: StandardRings,
  { pixelPerAngstrom }: Scale,
  heightOf: (spacing: number) => number,
  isAbsent: (spacing: number) => boolean,
): string | undefined {
  const named = (spacing: number): string =>
    `${spacing.toFixed(2)} Å ring, at ${Math.round(1 / (spacing * pixelPerAngstrom))} px`;
  const absent = strong.find(isAbsent);
  if (absent) return `its strong ${named(absent)}, is absent`;
  const [weaker, stronger] = opposed;
  if (weaker && heightOf(weaker) > OUTSHINES * heightOf(stronger))
    return `its weak ${named(weaker)}, is higher than its strong ${named(stronger)}`;
  const faint = alike ? faintFamily(spacings.map(heightOf)) : -1;
  return faint < 0
    ? undefined
    : `its ${named(spacings[faint])}, and the others of that family are too faint for a metal, as in an oxide`;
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
  const { foretold: straight, widthPx } = guesses.reduce((a, b) => (b.left < a.left ? b : a));
  const foretold = bent(straight, found.rings);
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

  const fitted: CalibratingRing[] = [];
  const byHeight = found.rings.toSorted((a, b) => b.height - a.height);
  for (const seen of byHeight) {
    const distance = (radiusPx: number): number => Math.abs(radiusPx - seen.radiusPx);
    const near = foretold.filter((radiusPx) => distance(radiusPx) < (REACH + 1) * widthPx);
    const group = fitShown(about(profile, seen.radiusPx, REACH * widthPx), near, widthPx);
    const own = group?.filter(({ radiusPx }) => distance(radiusPx) < RESOLVED * seen.widthPx);
    if (!own?.length) continue;
    const peak = highestOf(own);
    const spacingAngstrom = spacings[foretold.indexOf(peak.foretoldPx)];
    if (peak.height > 0 && peak.errorPx < LOOSEST * peak.radiusPx)
      fitted.push({ spacingAngstrom, radiusPx: peak.radiusPx, errorPx: peak.errorPx });
  }
  const rings = distinct(fitted, REACH * widthPx);
  if (rings.length < 2) return undefined;
  const sizes = rings.map(({ spacingAngstrom, radiusPx }) => spacingAngstrom * radiusPx);
  if (Math.abs(sizes[0] / sizes[1] - 1) > 2 * LOOSEST) return undefined;
  // Two faint rings that merge are easily taken for one of them, which then disagrees with the rest.
  const agreeing = rings.filter((_, i) => i < 2 || Math.abs(sizes[i] / median(sizes) - 1) < LOOSEST / 2);
  const scale = scaleOf(agreeing, widthPx, found);
  const radiusOf = (spacing: number): number => 1 / (spacing * scale.pixelPerAngstrom);
  const heightOf = (spacing: number): number => {
    if (radiusOf(spacing) > outermostPx + widthPx) return Number.NaN;
    const near = spacings.filter((other) => Math.abs(radiusOf(other) - radiusOf(spacing)) < (REACH + 1) * widthPx);
    const points = about(profile, radiusOf(spacing), REACH * widthPx);
    return heightsAt(points, near.map(radiusOf), widthPx)?.[near.indexOf(spacing)] ?? Number.NaN;
  };
  const isAbsent = (spacing: number): boolean =>
    radiusOf(spacing) < outermostPx &&
    found.rings.every(({ radiusPx }) => Math.abs(radiusPx - radiusOf(spacing)) > RESOLVED * widthPx) &&
    heightOf(spacing) < ABSENT * highest.height;
  return { scale, objection: objectionTo(standard, scale, heightOf, isAbsent) };
}
