// Which disk is the direct beam, or where it would be. Brightness is weak evidence: a thick or tilted crystal
// has brighter Bragg disks, and a beam stop hides it. The pattern's symmetry about it is better.
import { distance, type Pair } from "../../core/geometry.ts";
import { clamp, mean, median } from "../../core/maths.ts";
import type { Disks } from "./all-disks.ts";
import { type Pattern, squareMeans, valuesAround } from "./pattern.ts";
import { grown, penumbraPx, SHADOW } from "./stop/shadow.ts";

export interface DirectBeam {
  readonly point: Pair;
  /** Whether a rim was seen there; otherwise the point comes from the rest of the pattern. */
  readonly seen: boolean;
  readonly hidden: boolean;
  /** Whether another point fits nearly as well. */
  readonly doubtful: boolean;
}

interface Reflection {
  readonly point: Pair;
  /** The square root of its level over the pattern's floor, which tempers the brightest. */
  readonly amplitude: number;
}

const MOST_REFLECTIONS = 60;
const MOST_PAIRED = 14;
/** Costs are in natural logarithms of misfit. The winner must lead by this much. */
const SURE_LEAD = 1;
/** A rival that is this many times as far is none. */
const CLEAR_LEAD = 2.5;
/** What dynamical scattering leaves between the two disks of a pair, even on a zone axis. */
const LEAST_ASYMMETRY = 0.03;
/** The asymmetry of a disk whose partner is off the detector. A place near a corner has about this, and is no better for it. */
const UNKNOWN_PARTNER = 0.15;
/** A crystal that is tilted by a little leaves under this, and one that is tilted onto a Bragg disk leaves nearly 1. */
const NEARLY_SYMMETRIC = 0.25;
const BRIGHT_RIVALS = 6;
/** What it costs to be in the open where there is a stop, whose purpose is to cover the beam. */
const OPEN_BESIDE_STOP = 2;
/** Of the brightest disk, what leaks under a beam stop. */
const DARK_SHARE = 0.015;
/** The same where a camera's blur adds to it, so that the beam shows as a faint disk. */
const BLURRED_LEAK = 0.15;
/** Of the detector's side. */
const STOP_SLACK = 0.03;

const middleOf = (points: readonly Pair[]): Pair => [
  mean(points.map((point) => point[0])),
  mean(points.map((point) => point[1])),
];

/** Points halfway between bright disks, where a direct beam that shows no rim could be. */
function midpointsOf(reflections: readonly Reflection[], tolerancePx: number): Pair[] {
  const groups: Pair[][] = [];
  const paired = reflections.slice(0, MOST_PAIRED);
  for (const [i, first] of paired.entries()) {
    for (const second of paired.slice(i + 1)) {
      const middle = middleOf([first.point, second.point]);
      const group = groups.find(([other]) => distance(other, middle) < tolerancePx);
      if (group) group.push(middle);
      else groups.push([middle]);
    }
  }
  return groups.filter((group) => group.length >= 2).map(middleOf);
}

/** Friedel's law: 0 if each disk is as bright as the point opposite, and 1 if none has a partner. */
function asymmetry(centre: Pair, others: readonly Reflection[], amplitudeAt: (point: Pair) => number): number {
  let differences = 0;
  let squares = 0;
  for (const { point, amplitude } of others) {
    const opposite = amplitudeAt([2 * centre[0] - point[0], 2 * centre[1] - point[1]]);
    differences += Number.isNaN(opposite) ? UNKNOWN_PARTNER * amplitude ** 2 : (amplitude - opposite) ** 2;
    squares += amplitude ** 2 + (Number.isNaN(opposite) ? 0 : opposite ** 2);
  }
  return squares > 0 ? differences / squares : 0;
}

/**
 * Returns the function that says how well a point fits the lattice: the share of the steps between neighbouring
 * disks that lead from it to a disk. A lattice is also symmetric about points between its disks; those get 0.
 */
function latticeFit(
  reflections: readonly Reflection[],
  all: readonly Pair[],
  tolerancePx: number,
): (at: Pair) => number {
  const steps = reflections.slice(0, 5).flatMap(({ point }) =>
    all
      .filter((other) => other !== point)
      .sort((a, b) => distance(a, point) - distance(b, point))
      .slice(0, 3)
      .map((other): Pair => [other[0] - point[0], other[1] - point[1]]),
  );
  const isDisk = (at: Pair): boolean => all.some((point) => distance(point, at) < tolerancePx);
  return ([row, col]) =>
    steps.filter(([down, across]) => isDisk([row + down, col + across]) || isDisk([row - down, col - across])).length /
    Math.max(1, steps.length);
}

/**
 * Every Bragg disk has a partner, so one that is far brighter than any other, or the only dim one among the
 * bright, is likely the direct beam. Returns the function that says by how much, as a logarithm.
 */
function oddness(
  reflections: readonly Reflection[],
  sites: readonly Reflection[],
  samePx: number,
): (at: Pair) => number {
  const [brightest, second] = reflections;
  const holes = sites
    .map(({ point, amplitude }) => {
      const nearest = reflections
        .filter((other) => distance(other.point, point) > samePx)
        .sort((a, b) => distance(a.point, point) - distance(b.point, point))
        .slice(0, 6);
      const around = median(nearest.map((other) => other.amplitude));
      const among = nearest.length >= 4 && around > 0.5 * reflections[2].amplitude;
      return { point, depth: among ? 2 * Math.log(around / Math.max(amplitude, 0.2 * around)) : 0 };
    })
    .sort((a, b) => b.depth - a.depth);
  return (point) => {
    if (point === brightest.point)
      return Math.min(2.5, 0.2 + 2 * Math.log(brightest.amplitude / (second?.amplitude ?? 0)));
    return point === holes[0].point ? clamp(holes[0].depth - (holes[1]?.depth ?? 0) - 0.3, 0, 1.2) : 0;
  };
}

/** `middle` is the centre of the glow or the rings, if there are any. */
export function chooseDirectBeam(
  pattern: Pattern,
  disks: Disks,
  middle: Pair | undefined,
  shadow: Uint8Array | undefined,
): DirectBeam {
  const { model } = disks;
  const [rows, cols] = pattern.shape;
  const tolerancePx = Math.max(1.5, 0.25 * model.radiusPx);
  const samePx = Math.max(2.5, 0.8 * model.radiusPx);
  const levelAt = squareMeans(pattern, Math.max(1.5, 0.7 * model.radiusPx));
  const isMarked = (mask: Uint8Array | undefined, [row, col]: Pair): boolean =>
    Boolean(mask?.[Math.round(row) * cols + Math.round(col)]);
  const isShaded = (point: Pair): boolean => isMarked(shadow, point);
  const amplitudeAt = (point: Pair): number => (isShaded(point) ? Number.NaN : Math.sqrt(Math.max(0, levelAt(point))));
  const reflectionAt = (point: Pair): Reflection => ({ point, amplitude: amplitudeAt(point) || 0 });
  const all = disks.spots.map(({ point }) => point);
  const reflections = all
    .map(reflectionAt)
    .sort((a, b) => b.amplitude - a.amplitude)
    .slice(0, MOST_REFLECTIONS);
  const [brightest] = reflections;
  const beamAt = (point: Pair, doubtful: boolean): DirectBeam => {
    const dark = 2 * pattern.noiseAt(0) + DARK_SHARE * brightest.amplitude ** 2;
    const inner = valuesAround(pattern, { ...model, row: point[0], col: point[1] }, 0.6 * model.radiusPx);
    const seen = all.includes(point);
    return { point, seen, doubtful, hidden: isShaded(point) || Math.max(mean(inner), levelAt(point)) < dark };
  };

  const atMiddle = middle && all.find((point) => distance(point, middle) < samePx / 2);
  if (atMiddle) return beamAt(atMiddle, disks.loneRing);

  const fitsLattice = latticeFit(reflections, all, tolerancePx);
  const hasLattice = mean(reflections.slice(0, 5).map(({ point }) => fitsLattice(point))) > 0.6;
  const offLattice = (point: Pair): boolean => hasLattice && fitsLattice(point) < 0.35;
  const misfitAt = (point: Pair, others = reflections): number =>
    asymmetry(
      point,
      others.filter((other) => distance(other.point, point) > samePx),
      amplitudeAt,
    );
  const points = [...all];
  const midpoints = midpointsOf(reflections, tolerancePx).map((between) => ({ between, misfit: misfitAt(between) }));
  for (const { between } of midpoints.sort((a, b) => a.misfit - b.misfit))
    if (points.every((other) => distance(other, between) > samePx)) points.push(between);
  // A stop hides the neighbours that would show a point under it to be on the lattice.
  const sites = points.filter((point) => all.includes(point) || isShaded(point) || !offLattice(point));

  // The glow is round about the beam whatever the crystal does, so a place at its middle with no rival near is the beam.
  if (middle) {
    const [nearest, next] = sites.toSorted((a, b) => distance(a, middle) - distance(b, middle));
    const offPx = nearest ? distance(nearest, middle) : Infinity;
    // A stop takes the steepest of the glow away, and leaves its middle less sure.
    const reachPx = 2 * samePx + (nearest && isShaded(nearest) ? STOP_SLACK * Math.min(rows, cols) : 0);
    const isPossible = nearest && (isShaded(nearest) || !isShaded(middle));
    if (offPx < samePx || (isPossible && offPx < reachPx && (!next || distance(next, middle) > CLEAR_LEAD * offPx)))
      return beamAt(nearest, disks.loneRing);
    // What a stop leaves of a glow can put its middle some pixels off.
    if (isShaded(middle) && !sites.some(isShaded)) return beamAt(middle, true);
  }

  const candidates = points.filter((point) => !all.includes(point) || reflections.some((own) => own.point === point));
  const lattice = candidates.filter((point) => all.includes(point) || (hasLattice && !offLattice(point)));
  const hasStop = shadow?.includes(SHADOW.stop) ?? false;
  // A camera's blur lights a stop's tip, so its shadow can end just short of the place where a disk is missing or dim.
  const besideStop =
    hasStop && shadow
      ? grown(
          shadow.map((kind) => Number(kind === SHADOW.stop)),
          pattern.shape,
          Math.ceil(model.radiusPx) + penumbraPx(pattern.shape),
        )
      : undefined;
  const isDimmed = (point: Pair): boolean =>
    !all.includes(point) || levelAt(point) < BLURRED_LEAK * brightest.amplitude ** 2;
  const isCovered = (point: Pair): boolean =>
    isShaded(point) || (isDimmed(point) && lattice.includes(point) && isMarked(besideStop, point));
  const siteAt = (point: Pair): Reflection => (isCovered(point) ? { point, amplitude: 0 } : reflectionAt(point));
  const oddnessAt = oddness(reflections, lattice.map(siteAt), samePx);
  const ranked = candidates
    .map((point) => {
      const misfit = misfitAt(point);
      let cost = Math.log(misfit + LEAST_ASYMMETRY) - oddnessAt(point);
      if (hasStop && !isCovered(point)) cost += OPEN_BESIDE_STOP;
      if (!all.includes(point)) cost += offLattice(point) ? 2.5 : 0.3;
      // Operators put the beam near the middle, of the glow if there is one, which settles a tie.
      const [row, col] = middle ?? [rows / 2, cols / 2];
      cost += middle
        ? Math.log(samePx + distance(point, middle))
        : 4 * (((point[0] - row) / rows) ** 2 + ((point[1] - col) / cols) ** 2);
      return { point, misfit, cost };
    })
    .sort((a, b) => a.cost - b.cost);
  const [{ point, misfit, cost }] = ranked;
  // The rim of a clipped spot gives several places, which are all the same beam.
  const isApart = (other: { point: Pair }): boolean => distance(other.point, point) > 2 * samePx;
  const rival = ranked.find(isApart);
  // A stop is put over the beam, so a winner that lies under one has no rival in the open but a far more symmetric one.
  if (isCovered(point)) {
    const isRival = (other: (typeof ranked)[number]): boolean =>
      isCovered(other.point)
        ? other.cost - cost < SURE_LEAD
        : lattice.includes(other.point) &&
          Math.log((misfit + LEAST_ASYMMETRY) / (other.misfit + LEAST_ASYMMETRY)) > SURE_LEAD;
    return { ...beamAt(point, ranked.slice(1).some(isRival)), hidden: true };
  }
  // Brightness does not settle it against symmetry: one Bragg disk can outshine the beam and have a dim partner.
  const lopsided =
    misfit > 0.1 && oddnessAt(point) < 1.6 && ranked.some((other) => isApart(other) && other.misfit < misfit);
  const rest = reflections.filter(isApart);
  const withoutIt = (other: Pair): number =>
    misfitAt(
      other,
      rest.filter((own) => distance(middleOf([own.point, point]), other) > tolerancePx),
    );
  const outdone =
    rest.length >= 4 && rest.some((other) => withoutIt(other.point) < 0.7 * Math.min(misfit, UNKNOWN_PARTNER));
  // A tilt can make a Bragg disk the brightest, and even the middle of the bright ones, but then the glow is elsewhere.
  const isFirstThrice =
    middle !== undefined &&
    point === brightest.point &&
    misfit < NEARLY_SYMMETRIC &&
    reflections
      .slice(1, BRIGHT_RIVALS)
      .filter(isApart)
      .every((other) => misfitAt(other.point) > misfit && distance(other.point, middle) > distance(point, middle));
  const leadIs = (least: number): boolean => !rival || rival.cost - cost >= least;
  const isSure = isFirstThrice ? leadIs(SURE_LEAD / 2) : !lopsided && leadIs(SURE_LEAD);
  return beamAt(point, hasStop || disks.loneRing || outdone || !isSure);
}
