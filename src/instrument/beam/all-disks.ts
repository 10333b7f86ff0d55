// Every disk of a pattern. They are all images of one aperture, so they share a size and a shape.
import { distance, type Pair } from "../../core/geometry.ts";
import { median, sum } from "../../core/maths.ts";
import { type Edge, edgesOf } from "./gradient.ts";
import type { Outline } from "./outline.ts";
import { type Pattern, radialProfile, sampleOf } from "./pattern.ts";
import { traceRim } from "./trace-rim.ts";
import { type Ballot, ballotOf, type Spot, type Stretch } from "./votes.ts";

export interface Disks {
  /** The clearest disk, whose size and shape stand for all. */
  readonly model: Outline;
  readonly edges: Edge[];
  /** Weightiest first. */
  readonly spots: Spot[];
  /** A lone ring with a dark middle may be an aperture, or a powder ring about a beam stop. */
  readonly loneRing: boolean;
  /** The share of all the edges that the disks account for. */
  readonly explained: number;
  /** Whether the fringes in the disks have more edge than their rims, so that no one disk shows its size. */
  readonly isFringed?: boolean;
}

const ROUND: Stretch = { u: 0, v: 0 };
/** Pixels of 2:1, either way. */
const OBLONG_PIXELS: Stretch[] = [
  { u: 0.6, v: 0 },
  { u: -0.6, v: 0 },
];
/** Where disks account for this share of the edges, none is left for a ring. */
export const ALL_DISKS = 0.55;
/**
 * Rims so many times as wide are not the same spots', and so many are no chance. They hold only a share of the fringes, as
 * the most fringed disks get no votes, and are taken to account for enough of the edges to be trusted.
 */
const HOLDER = { radii: 2, mostRadii: 8, disks: 6, share: 0.2, explained: 0.3 };
/** A logarithm would bring out the noise under this level. */
const FOOT_SIGMAS = 10;

/** The votes give a radius roughly. The steepest fall near it, the outer of a bullseye's, gives it well. */
function sharpened(pattern: Pattern, rough: Outline): Outline {
  const stepPx = Math.max(0.25, rough.radiusPx / 40);
  const profile = radialProfile(pattern, rough, stepPx, (1.6 * rough.radiusPx + 1) / stepPx);
  const falls = profile.map((_, at) => profile[at - 1] - profile[at + 1] || 0);
  const close = falls.map((fall, at) =>
    Math.abs(at * stepPx - rough.radiusPx) < 0.2 * rough.radiusPx + 0.5 ? fall : 0,
  );
  const least = 0.6 * Math.max(...close);
  const outer = close.findLastIndex((fall) => fall > least);
  if (outer < 0) return rough;
  // Descan draws the fall out; the rim is in its middle.
  let first = outer;
  let last = outer;
  while (falls[first - 1] > least) first--;
  while (falls[last + 1] > least) last++;
  const near = { ...rough, radiusPx: ((first + last) / 2) * stepPx };
  const traced = traceRim(pattern.values, pattern.shape, near, Math.max(2, 0.7 * (last - first) * stepPx));
  return traced && traced.seen >= 0.75 ? traced.outline : near;
}

/** A disk without copies must be told from a powder ring and an amorphous halo, which are round as well. */
function kindOf(pattern: Pattern, outline: Outline): "disk" | "ring" | undefined {
  const { radiusPx } = outline;
  const stepPx = 0.5;
  const profile = radialProfile(pattern, outline, stepPx, (2 * radiusPx + 4) / stepPx);
  const levelAt = (px: number): number => profile[Math.min(profile.length - 1, Math.max(0, Math.round(px / stepPx)))];
  const between = (fromPx: number, toPx: number): number[] =>
    profile.filter((_, at) => at * stepPx >= fromPx && at * stepPx <= toPx);
  const floor = Math.min(...between(radiusPx, 1.6 * radiusPx + 2));
  const height = Math.max(...between(0, radiusPx)) - floor;
  const fallOver = (px: number): number => (levelAt(radiusPx - px) - levelAt(radiusPx + px)) / height;
  const inner = between(0, Math.max(0, radiusPx - 2));
  const lit = inner.map((level) => level - floor > 0.35 * height);
  if (lit.every(Boolean)) return fallOver(Math.max(2, 0.2 * radiusPx)) > 0.4 ? "disk" : undefined;
  const sharpness = Math.max(fallOver(1), fallOver(Math.max(1.5, 0.06 * radiusPx)));
  const darkOutside = Math.max(...between(radiusPx + 3, Infinity)) - floor < 0.2 * height;
  // A thick crystal's fringes, or a particle's shadow, darken a disk without emptying it.
  if (Math.min(...inner) - floor > 0.07 * height && darkOutside && sharpness > 0.4) return "disk";

  // A powder ring is the direct beam swept around a circle, so it is nearly twice as wide as that beam's radius.
  const middleSteps = lit.indexOf(false);
  const outerSteps = lit.length - lit.lastIndexOf(false) + 2 / stepPx;
  const rings = lit.filter((on, at) => on && at > 0 && !lit[at - 1]).length || 1;
  if (middleSteps > 0 && rings === 1 && outerSteps > 1.4 * middleSteps) return undefined;
  const litArea = sum(profile.map((level, at) => (at * stepPx < radiusPx && level - floor > 0.35 * height ? at : 0)));
  const litShare = (2 * litArea * stepPx * stepPx) / radiusPx ** 2;
  if (!(litShare > 0.3 && sharpness > 0.5 && darkOutside)) return undefined;
  return middleSteps === 0 && rings === 1 ? "ring" : "disk";
}

interface Trial {
  readonly rough: Outline;
  readonly spots: Spot[];
  readonly weight: number;
}

function countComplete(spots: readonly Spot[], least: number): number {
  return spots.filter(({ complete }) => complete > least).length;
}

function weightOf(spots: readonly Spot[]): number {
  return sum(spots.map(({ weight, complete }) => weight * complete));
}

/** `total` is the weight of all the edges. */
function trialsOf(spotsOf: Ballot, { u, v }: Stretch, total: number, [leastPx, mostPx]: Pair): Trial[] {
  const trials: Trial[] = [];
  for (let radiusPx = 1; radiusPx < mostPx; radiusPx += Math.max(0.75, 0.12 * radiusPx)) {
    if (radiusPx < leastPx) continue;
    // Disks that hold most of the edges leave too few for any that are much larger.
    if (trials.some(({ rough, weight }) => weight > ALL_DISKS * total && radiusPx > 1.3 * rough.radiusPx + 1)) break;
    const spots = spotsOf(radiusPx, { u, v });
    if (spots.length === 0) continue;
    const clearest = spots.reduce((a, b) => (b.weight * b.complete > a.weight * a.complete ? b : a));
    if (countComplete(spots, 0.6) === 0 && countComplete(spots, 0.35) < 6) continue;
    const rough = { row: clearest.point[0], col: clearest.point[1], radiusPx, u, v };
    trials.push({ rough, spots, weight: weightOf(spots) });
  }
  return trials;
}

/** Whether rims repeat at this radius, and do not only echo a smaller one that fits better. */
function isOwnSize({ rough, spots, weight }: Trial, trials: readonly Trial[]): boolean {
  const isEchoed = (other: Trial): boolean =>
    other.weight > weight && other.rough.radiusPx < rough.radiusPx && other.rough.radiusPx > 0.6 * rough.radiusPx;
  return countComplete(spots, 0.35) >= HOLDER.disks && !trials.some(isEchoed);
}

/** A disk holds no other, so spots that lie in wider rims, and not at their middles, are those disks' fringes. */
function holdsFringes({ rough, spots }: Trial, inner: Trial): boolean {
  if (rough.radiusPx < HOLDER.radii * inner.rough.radiusPx) return false;
  const held = inner.spots.filter((spot) => {
    const offPx = Math.min(...spots.map(({ point }) => distance(point, spot.point)));
    return offPx > inner.rough.radiusPx / 2 && offPx < rough.radiusPx;
  });
  return weightOf(held) > HOLDER.share * inner.weight;
}

function holderAmong(trials: readonly Trial[], inner: Trial): Trial | undefined {
  return trials.find((trial) => holdsFringes(trial, inner) && isOwnSize(trial, trials));
}

/** Wider than `inner`, weightiest first. Deep fringes bend a rim at half its height and hardly at its foot, which a logarithm brings out. */
function trialsOfFeet({ values, shape, noiseAt }: Pattern, inner: Trial, blind: Uint8Array | undefined): Trial[] {
  const floor = Math.max(median(sampleOf(values)), FOOT_SIGMAS * noiseAt(0));
  if (!(floor > 0)) return [];
  const logarithms: Pattern = {
    values: values.map((value) => Math.log1p(Math.max(0, value) / floor)),
    shape,
    noiseAt: (level) => noiseAt(floor * Math.expm1(level)) / (floor * Math.exp(level)),
  };
  const radii: Pair = [HOLDER.radii * inner.rough.radiusPx, HOLDER.mostRadii * inner.rough.radiusPx];
  const trials = trialsOf(ballotOf(edgesOf(logarithms, blind), shape), ROUND, Number.POSITIVE_INFINITY, radii);
  return trials.sort((a, b) => b.weight - a.weight);
}

/** `hint` is a shape to try besides the circle. No edge counts where `blind` is set. `known` is a disk, if one has been measured. Radii about `likelyPx` are tried first. */
export function findAllDisks(
  pattern: Pattern,
  hint: Stretch | undefined,
  blind?: Uint8Array,
  known?: Outline,
  likelyPx = 1,
): Disks | undefined {
  const { shape } = pattern;
  const edges = edgesOf(pattern, blind);
  const spotsOf = ballotOf(edges, shape);
  const total = sum(edges.map(({ slope }) => Math.sqrt(slope)));
  if (known) {
    const spots = spotsOf(known.radiusPx, known);
    if (spots.length > 0) return { model: known, edges, spots, loneRing: false, explained: weightOf(spots) / total };
  }
  const anyPx: Pair = [1, 0.6 * Math.max(...shape)];
  const trialsWithin = (radii: Pair): Trial[] =>
    [ROUND, ...(hint ? [hint] : [])].flatMap((stretch) => trialsOf(spotsOf, stretch, total, radii));
  const likely = likelyPx > 1 ? trialsWithin([0.8 * likelyPx, 1.2 * likelyPx]) : [];
  const trials = likely.some(({ spots, weight }) => spots.length >= 8 && weight > ALL_DISKS * total)
    ? likely
    : trialsWithin(anyPx);
  if (trials.every(({ weight }) => weight < 0.4 * total))
    trials.push(...OBLONG_PIXELS.flatMap((stretch) => trialsOf(spotsOf, stretch, total, anyPx)));
  trials.sort((a, b) => b.weight - a.weight);
  const [best] = trials;
  const holder =
    best?.spots.length >= 2 * HOLDER.disks &&
    (holderAmong(trials, best) ??
      (best.weight < ALL_DISKS * total && holderAmong(trialsOfFeet(pattern, best, blind), best)));
  if (holder) {
    const model = sharpened(pattern, holder.rough);
    return { model, edges, spots: holder.spots, loneRing: false, explained: HOLDER.explained, isFringed: true };
  }
  for (const { rough, spots, weight } of trials.slice(0, 30)) {
    const model = sharpened(pattern, rough);
    const kind = countComplete(spots, 0.5) >= 3 ? "disk" : kindOf(pattern, model);
    if (!kind) continue;
    const again = spotsOf(model.radiusPx, model);
    // The clearest disk may be two that overlap, whose shape then suits no other.
    if (spots.length >= 8 && weightOf(again) < 0.7 * weightOf(spots))
      return { model: rough, edges, spots, loneRing: false, explained: weight / total };
    return {
      model,
      edges,
      spots: again.length > 0 ? again : spots,
      loneRing: kind === "ring",
      explained: weight / total,
    };
  }
  return undefined;
}
