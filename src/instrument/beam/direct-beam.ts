// Which disk is the direct beam, or where it would be. Brightness is weak evidence: a thick or tilted crystal
// has brighter Bragg disks, and a beam stop hides it. The pattern's symmetry about it is better.
import type { Pair } from "../../core/geometry.ts";
import { clamp, mean, median } from "../../core/maths.ts";
import type { Disks } from "./all-disks.ts";
import type { Background } from "./background.ts";
import { type Pattern, quantile, squareMeans, valuesAround } from "./pattern.ts";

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

const distance = (a: Pair, b: Pair): number => Math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2);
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
    // A partner off the detector is unknown, which must not favour the detector's corners.
    differences += Number.isNaN(opposite) ? 0.15 * amplitude ** 2 : (amplitude - opposite) ** 2;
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

export function chooseDirectBeam(pattern: Pattern, disks: Disks, background: Background | undefined): DirectBeam {
  const { model } = disks;
  const [rows, cols] = pattern.shape;
  const tolerancePx = Math.max(1.5, 0.25 * model.radiusPx);
  const samePx = Math.max(2.5, 0.8 * model.radiusPx);
  const levelAt = squareMeans(pattern, Math.max(1.5, 0.7 * model.radiusPx));
  const floor = quantile(pattern.values, 0.05);
  const amplitudeAt = (point: Pair): number => Math.sqrt(Math.max(0, levelAt(point) - floor));
  const all = disks.spots.map(({ point }) => point);
  const reflections = all
    .map((point) => ({ point, amplitude: amplitudeAt(point) }))
    .sort((a, b) => b.amplitude - a.amplitude)
    .slice(0, MOST_REFLECTIONS);
  const [brightest] = reflections;

  const round = background?.centre;
  const points = reflections.map(({ point }) => point);
  const consider = (point: Pair): void => {
    if (points.every((other) => distance(other, point) > samePx)) points.push(point);
  };
  const fitsLattice = latticeFit(reflections, all, tolerancePx);
  const hasLattice = mean(reflections.slice(0, 5).map(({ point }) => fitsLattice(point))) > 0.6;
  const offLattice = (point: Pair): boolean => hasLattice && fitsLattice(point) < 0.35;
  const misfitAt = (point: Pair): number =>
    asymmetry(
      point,
      reflections.filter((other) => distance(other.point, point) > samePx),
      amplitudeAt,
    );
  if (round) for (const point of all) if (distance(point, round) < samePx) consider(point);
  if (round && !hasLattice) consider(round);
  for (const point of midpointsOf(reflections, tolerancePx).sort((a, b) => misfitAt(a) - misfitAt(b))) consider(point);
  if (round) consider(round);

  const sites = points.filter((point) => all.includes(point) || (hasLattice && !offLattice(point)));
  const oddnessAt = oddness(
    reflections,
    sites.map((point) => ({ point, amplitude: amplitudeAt(point) })),
    samePx,
  );
  const ranked = points
    .map((point) => {
      const seen = all.includes(point);
      const misfit = misfitAt(point);
      let cost = Math.log(misfit + 0.03);
      if (round) cost += clamp(0.3 / background.unexplained, 1, 3) * Math.log(background.misfit(point) + 0.02);
      if (!seen) cost += offLattice(point) ? 2.5 : 0.3;
      cost -= oddnessAt(point);
      // Operators put the beam near the detector's middle, which settles a tie.
      cost += 4 * ((point[0] / rows - 0.5) ** 2 + (point[1] / cols - 0.5) ** 2);
      return { point, seen, misfit, cost };
    })
    .sort((a, b) => a.cost - b.cost);
  const [{ point, seen, misfit, cost }, rival] = ranked;
  // Brightness alone does not settle it against symmetry, unless no other disk comes near.
  const lopsided = !round && misfit > 0.1 && oddnessAt(point) < 1.6 && ranked.some((other) => other.misfit < misfit);
  const doubtful = disks.loneRing || lopsided || (rival !== undefined && rival.cost - cost < SURE_LEAD);

  const inner = valuesAround(pattern, { ...model, row: point[0], col: point[1] }, 0.6 * model.radiusPx);
  const darkest = quantile(pattern.values, 0.01);
  const dark = darkest + 2 * pattern.noiseAt(darkest) + 0.015 * brightest.amplitude ** 2;
  // A rim that shows may still be partly under the stop.
  const around = (seen && background?.levelNear(point, model.radiusPx + 2)) || -Infinity;
  const shadowed = quantile(inner, 0.2) < 0.25 * around - pattern.noiseAt(around);
  const hidden = shadowed || Math.max(mean(inner), levelAt(point)) < dark;
  return { point, seen, hidden, doubtful };
}
