// The direct beam of a pattern that holds more than one disk. Rings place it best, then the glow, then the other disks.
import { placesOf } from "../../core/arrays.ts";
import { distance, type Pair } from "../../core/geometry.ts";
import { median } from "../../core/maths.ts";
import { ALL_DISKS, type Disks, findAllDisks } from "./all-disks.ts";
import { backgroundOf, coveredBy } from "./background.ts";
import { extremesOf } from "./contour.ts";
import { chooseDirectBeam, type DirectBeam } from "./direct-beam.ts";
import { focusOfSlopes } from "./focus.ts";
import { ellipseOf, type Outline } from "./outline.ts";
import { type Pattern, quantile, smoothed, valuesAround } from "./pattern.ts";
import { fitRings, type Ring, type RingFit, ringPatternOf } from "./rings.ts";
import { findSoftSpots } from "./soft-spots.ts";
import { hasSharpEdge, spotAt } from "./spot.ts";
import { grown, penumbraPx, SHADOW, shadowOf, withoutLeaks } from "./stop/shadow.ts";
import { stopAcrossGlow, WIDEST_DISK } from "./stop/stop.ts";
import { isSharedShape, traceRim } from "./trace-rim.ts";

export interface Beam {
  readonly outline: Outline;
  /** Whether the direct beam is dark, as under a beam stop. It is then where the rest of the pattern puts it. */
  readonly hidden: boolean;
  /** Whether another disk or point could be the direct beam. */
  readonly doubtful: boolean;
  /** "sharp" for an aperture's rim, whose radius is the semiangle. A "soft" spot's is only a size, and with "none" it is a shadow's. */
  readonly edge: "sharp" | "soft" | "none";
  /** For each pixel, 0 or one of `SHADOW`. Absent if nothing was seen to cast one. */
  readonly shadow?: Uint8Array;
  /** Absent unless the pattern has powder rings or halos about the beam. */
  readonly rings?: RingFit;
}

/** Nothing in a pattern is smaller than the direct beam, so beside a larger one every bare spike is a fault. */
export const LARGEST_SPOT_PX = 2.5;

const ROUND = { u: 0, v: 0 };
const POINT: Outline = { row: 0, col: 0, radiusPx: 1, ...ROUND };
/** Of a whole turn, the share in which a rim must be seen to be measured. */
const WHOLE_RIM = 0.6;
const LEAST_SHAPED_PX = 8;
const OBLONG_DEPARTURE = 0.15;
/** Of a pattern's edges, the share that true disks account for. */
const LEAST_EXPLAINED = 0.2;
/** Many spots that account for less are the speckle of a halo, or noise. */
const SPECKLE = 0.05;
/** Of the clearest ring's width. Rings that place the centre no better are a chance line of spots. */
const SURE_RINGS = 0.08;
const SURE_PX = 0.2;
/** Of a disk's radius. A ring is the direct beam swept around a circle, so one this narrow was not drawn by that disk. */
const NARROW_RING = 0.25;
/** A halo varies by less along its way, and a circle of Bragg disks by more. */
const EVEN_RING = 0.3;

const isEven = ({ unevenness }: Ring): boolean => unevenness < EVEN_RING;
const placed = (outline: Outline, [row, col]: Pair): Outline => ({ ...outline, row, col });

function less(pattern: Pattern, dark: number): Pattern {
  if (dark === 0) return pattern;
  const values = pattern.values.slice();
  for (let at = 0; at < values.length; at++) values[at] -= dark;
  return { ...pattern, values };
}

/** A small disk's own shading, or its aperture's shape, stretches it by more than a lens does. Oblong pixels show. */
function withTestedShape(outline: Outline): Outline {
  const isShown = outline.radiusPx >= LEAST_SHAPED_PX || Math.hypot(outline.u, outline.v) > OBLONG_DEPARTURE;
  return isShown ? outline : { ...outline, ...ROUND };
}

type Measured = Pick<Beam, "outline" | "edge">;

function softSpotAt(pattern: Pattern, rough: Outline): Measured | undefined {
  const spot = spotAt(pattern, { ...rough, ...ROUND });
  if (!spot || Math.hypot(spot.row - rough.row, spot.col - rough.col) > spot.radiusPx + 1) return undefined;
  return { outline: spot, edge: "soft" };
}

/** The size and shape of one of the disks or spots. */
function measureAt(pattern: Pattern, rough: Outline): Measured {
  const traced = traceRim(pattern.values, pattern.shape, rough, 2);
  const isRim = traced && traced.seen >= WHOLE_RIM && Math.abs(traced.outline.radiusPx - rough.radiusPx) < 0.5;
  const outline = isRim ? traced.outline : rough;
  if (hasSharpEdge(pattern, outline)) return { outline: withTestedShape(outline), edge: "sharp" };
  return softSpotAt(pattern, rough) ?? { outline: { ...rough, ...ROUND }, edge: "soft" };
}

/** The radius within which most of each ring about the centre is under the stop. */
function stopRadiusPx(shadow: Uint8Array, pattern: Pattern, centre: Outline): number {
  const stop = { ...pattern, values: new Float64Array(shadow.length) };
  for (const at of placesOf(shadow, SHADOW.stop)) stop.values[at] = 1;
  let radiusPx = 0;
  while (median(valuesAround(stop, centre, radiusPx)) > 0.5) radiusPx += 0.5;
  return radiusPx;
}

function unlessSpeckle(disks: Disks | undefined): Disks | undefined {
  return disks && disks.spots.length >= 3 && disks.explained < SPECKLE ? undefined : disks;
}

/** Scraps of a ring, or of a shadow's border, can pass for disks. */
function trusted(disks: Disks | undefined): Disks | undefined {
  return disks && !disks.loneRing && disks.explained > LEAST_EXPLAINED ? disks : undefined;
}

const hasSeveral = (disks: Disks | undefined): boolean => (disks?.spots.length ?? 0) >= 3;

/** Disks that overlap cut each other's rims, and cannot speak against the beam's. */
function withSharedShape({ values, shape }: Pattern, outline: Outline, disks: Disks | undefined): Outline {
  if (!(outline.u || outline.v) || !disks || !hasSeveral(disks)) return outline;
  const places = disks.spots.map(({ point }) => point);
  const areApart = places.slice(1).every((place) => distance(place, places[0]) > 2 * outline.radiusPx);
  if (!areApart || isSharedShape(values, shape, outline, places)) return outline;
  // Shading has flattened the disk from its dark side, so the long axis is the aperture's.
  return { ...outline, ...ROUND, radiusPx: outline.radiusPx * Math.sqrt(ellipseOf(outline)?.stretch ?? 1) };
}

/** Neither a disk's own rim is a ring, nor the disks around it. Spots are too small to pass for one, and a powder's rings have them. */
function ringsAbout(
  pattern: Pattern,
  disks: Disks | undefined,
  start: Outline,
  blind?: Uint8Array,
): RingFit | undefined {
  const areWide = disks && disks.model.radiusPx > LARGEST_SPOT_PX;
  const covered = coveredBy(areWide ? trusted(disks) : undefined, pattern.shape, blind);
  const fit = fitRings(ringPatternOf(pattern.values, pattern.shape, covered, 0), start, true);
  return fit && fit.centreErrorPx < SURE_RINGS * fit.rings[0].widthPx ? fit : undefined;
}

/** A powder's strongest ring, with the glow inside it, can pass for one wide disk. Gives all the rings if it has. */
function ringsWithRim(
  pattern: Pattern,
  disks: Disks | undefined,
  beyond: RingFit | undefined,
  blind?: Uint8Array,
): RingFit | undefined {
  if (!disks || !beyond || hasSeveral(disks)) return undefined;
  const rimPx = disks.model.radiusPx;
  // Nor could that disk draw two rings apart that lie closer than its radius, as a glass's broad halos do.
  const isFine = (ring: Ring, _: number, all: readonly Ring[]): boolean =>
    ring.widthPx < NARROW_RING * rimPx ||
    all.some(
      (other) => other !== ring && isEven(ring) && isEven(other) && Math.abs(other.radiusPx - ring.radiusPx) < rimPx,
    );
  const narrow = (fit: RingFit): Ring[] => fit.rings.filter(isFine);
  if (!narrow(beyond).some(({ radiusPx, widthPx }) => radiusPx > rimPx + widthPx)) return undefined;
  const all = ringsAbout(pattern, undefined, beyond.outline, blind);
  return all && narrow(all).some(({ radiusPx, widthPx }) => Math.abs(radiusPx - rimPx) < widthPx) ? all : undefined;
}

/** The rings' ellipse, unless they are too faint to rule out that of the rim. */
function shapedBy(rings: RingFit | undefined, outline: Outline): Outline {
  if (!rings) return outline;
  const { u, v } = rings.outline;
  return u || v || Math.hypot(outline.u, outline.v) > 3 * rings.stretchError ? { ...outline, u, v } : outline;
}

/** A saturated beam looks larger than the other spots, and so gets no votes among them. */
function withSpot(disks: Disks, { row, col }: Outline): Disks {
  const isKnown = disks.spots.some(
    ({ point }) => Math.hypot(point[0] - row, point[1] - col) < disks.model.radiusPx + 2,
  );
  return isKnown ? disks : { ...disks, spots: [...disks.spots, { point: [row, col], complete: 0, weight: 0 }] };
}

/** Whether a whole disk lies at the middle of the glow and holds the brightest pixel, so that no stop is over it. */
function isOpen({ values, shape }: Pattern, disks: Disks | undefined, middle: Outline | undefined): boolean {
  if (!disks || !middle) return false;
  const peak = values.indexOf(extremesOf(values)[1]);
  const holds = ([row, col]: Pair, other: Pair): boolean =>
    Math.hypot(row - other[0], col - other[1]) < disks.model.radiusPx + 1;
  return disks.spots.some(
    ({ point, complete }) =>
      complete > WHOLE_RIM &&
      holds(point, [middle.row, middle.col]) &&
      holds(point, [Math.floor(peak / shape[1]), peak % shape[1]]),
  );
}

/** `isSure` says that rings gave the middle. A stop must then darken it, as the gaps between them do not. */
function shadowsOf(
  pattern: Pattern,
  disks: Disks | undefined,
  middle: Outline | undefined,
  isSure: boolean,
): Uint8Array | undefined {
  const { shape } = pattern;
  const radiusPx = disks?.model.radiusPx ?? 1;
  const dark = middle && shadowOf(pattern, { ...middle, radiusPx }, coveredBy(trusted(disks), shape));
  // A stop covers a disk, and has an arm besides. Anything less is a gap between the disks.
  const stopArea = dark ? placesOf(dark, SHADOW.stop).length : 0;
  const isGap = trusted(disks) && stopArea > 0 && stopArea < 2 * Math.PI * radiusPx ** 2;
  const about = isGap ? undefined : dark;
  // The gaps between wide disks are valleys too.
  const areWide =
    trusted(disks) &&
    radiusPx > WIDEST_DISK * Math.min(...shape) &&
    disks?.spots.some(({ complete }) => complete > WHOLE_RIM);
  const stop =
    areWide || isOpen(pattern, trusted(disks), middle) || about?.includes(SHADOW.stop)
      ? about
      : stopAcrossGlow(pattern);
  const whole = stop && withoutLeaks(stop, shape[1]);
  for (let at = 0; whole && about && at < about.length; at++) if (about[at]) whole[at] = about[at];
  if (!whole || stop === about || !(isSure && middle)) return whole ?? about;
  const centre = Math.round(middle.row) * shape[1] + Math.round(middle.col);
  return whole[centre] && pattern.values[centre] < quantile(pattern.values, 0.995) ? whole : about;
}

/** `brightest` is the outline of the pattern's brightest patch, if that is round. */
export function beamAmongOthers(recorded: Pattern, brightest: Outline | undefined): Beam | undefined {
  // A pedestal, or an offset that makes values negative, would spoil every ratio of levels. But the darkest level may
  // also be the glow's own, so the glow is first judged without taking it off.
  const darkest = quantile(smoothed(recorded, 3), 0.002);
  const pattern = less(recorded, Math.min(0, darkest));
  const overDarkest = less(recorded, darkest);
  const { shape } = pattern;
  const hint = brightest && Math.hypot(brightest.u, brightest.v) > 0.05 ? brightest : undefined;
  let disks = unlessSpeckle(findAllDisks(overDarkest, hint, undefined, undefined, brightest?.radiusPx));
  let glow = (backgroundOf(pattern, disks) ?? backgroundOf(overDarkest, trusted(disks)))?.centre;
  const ofGlow = glow && placed(withTestedShape(trusted(disks)?.model ?? POINT), glow);
  const isCrystal = disks !== undefined && disks.spots.length >= 8 && disks.explained > ALL_DISKS;
  let rings = ofGlow && !isCrystal ? ringsAbout(pattern, disks, ofGlow) : undefined;
  if (!isCrystal && (!rings || rings.centreErrorPx > SURE_PX)) {
    const other = ringsAbout(pattern, disks, placed(POINT, focusOfSlopes(pattern)));
    if (other && other.centreErrorPx < (rings?.centreErrorPx ?? Infinity)) rings = other;
  }
  const dropFalseDisk = (blind?: Uint8Array): void => {
    const all = ringsWithRim(pattern, disks, rings, blind);
    if (all) [disks, rings] = [undefined, all];
  };
  dropFalseDisk();
  if (glow && !rings && !disks) disks = findSoftSpots(overDarkest);
  const chosen = (shadow?: Uint8Array): DirectBeam | undefined => {
    const isSpot = disks && brightest && brightest.radiusPx < 4 * disks.model.radiusPx + 2;
    const about: Pair | undefined = rings ? [rings.outline.row, rings.outline.col] : glow;
    return disks && chooseDirectBeam(overDarkest, isSpot ? withSpot(disks, brightest) : disks, about, shadow);
  };
  const first = chosen();
  const middle = rings?.outline ?? (first?.hidden && trusted(disks) ? placed(ofGlow ?? POINT, first.point) : ofGlow);
  const shadow = shadowsOf(overDarkest, disks, middle, rings !== undefined);
  if (shadow) {
    const blind = grown(shadow, shape, penumbraPx(shape));
    disks = unlessSpeckle(findAllDisks(overDarkest, hint, blind, isCrystal ? disks?.model : undefined));
    if (!rings && !hasSeveral(disks)) disks = findSoftSpots(overDarkest, blind) ?? disks;
    glow = backgroundOf(overDarkest, disks, blind)?.centre ?? glow;
    const start = rings?.outline ?? (glow ? placed(middle ?? POINT, glow) : middle);
    rings = isCrystal || !start ? undefined : ringsAbout(pattern, disks, start, blind);
    dropFalseDisk(blind);
  }

  const choice = shadow ? chosen(shadow) : first;
  const ofRings: Pair | undefined = rings && [rings.outline.row, rings.outline.col];
  const model = disks?.model ?? POINT;
  const isChosen = choice && (!ofRings || Math.hypot(choice.point[0] - ofRings[0], choice.point[1] - ofRings[1]) < 3);
  const point = isChosen && (choice.seen || !ofRings) ? choice.point : (ofRings ?? glow);
  if (!point) return undefined;
  const stopPx = shadow ? stopRadiusPx(shadow, pattern, placed(POINT, point)) : 0;
  const hidden = stopPx > 0 || Boolean(isChosen && choice.hidden);
  const hasDisks = hasSeveral(rings ? trusted(disks) : disks);
  const isModel = Math.hypot(point[0] - model.row, point[1] - model.col) < 1;
  const unvoted = (): Measured | undefined => {
    const spot = softSpotAt(pattern, placed({ ...POINT, radiusPx: hasDisks ? model.radiusPx : 2 }, point));
    // Nothing is smaller than the other disks, but noise.
    return hasDisks && spot && spot.outline.radiusPx < model.radiusPx ? undefined : spot;
  };
  const measured = (rough: Outline): Measured =>
    disks?.isFringed ? { outline: { ...rough, ...ROUND }, edge: "sharp" } : measureAt(pattern, rough);
  const seen = !hidden && (isChosen && choice.seen ? measured(isModel ? model : placed(model, point)) : unvoted());
  const unseen = (): Measured =>
    hasDisks ? measured(model) : { outline: { ...POINT, radiusPx: Math.max(1, stopPx) }, edge: "none" };
  const { outline, edge } = seen || unseen();
  if (edge === "none" && !hidden && !rings) return undefined;
  const doubtful = !rings && (choice?.doubtful ?? !seen);
  const tested = withSharedShape(pattern, seen ? outline : placed(outline, point), trusted(disks));
  return { outline: shapedBy(rings, tested), edge, hidden, doubtful, shadow, rings };
}
