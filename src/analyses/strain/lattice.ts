// Finds the lattice that most of some patterns share.
import type { Pair } from "../../core/geometry.ts";
import { determinant, type Matrix, multiply } from "../../core/linear-algebra.ts";
import { clamp, median, sum } from "../../core/maths.ts";
import { type Fit, fitsAt, type Lattice, type Patterns, shortestPx, tolerancePx } from "./fit.ts";

export const SAMPLED_POSITIONS = 144;
const MOST_SEEDS = 12;
const SEED_DISKS = 16;
const SEED_STEPS = 7;
const SCATTERS_PX = [0.03, 0.06, 0.1, 0.17, 0.3, 0.5, 0.8, 1.3];
/** Lenses bend a lattice by up to this share of its shortest vector. */
const BENT_SHARE = 0.03;
/** Where crystals overlap, each has at least this share of the disks. */
const LEAST_SHARE = 0.2;
/** A lattice must hold so many times the disks that would fall on it by chance, beyond the two pairs that define it. */
const OVER_CHANCE = 3;
/** So many disks of one pattern do not lie on a lattice by chance. */
const CONVINCING_DISKS = 8;
/** Shares of a pattern's disks that differ by less than this are nearly the same. */
const NEARLY = 0.12;
/** Each lattice with two points for every one of a given lattice, in terms of that one's vectors. */
const FINER: readonly Matrix[] = [
  [1, 0, 0, 0.5],
  [0.5, 0, 0, 1],
  [0.5, 0, 0.5, 1],
];
/** Vectors that differ by less than this share of the shortest are those of one crystal. */
const NEAR_SHARE = 0.08;
/** Lengths within this ratio count as equal, so that noise and strain do not choose between them. */
const EQUAL_LENGTHS = 1.05;

const lengthOf = ([row, col]: Pair): number => Math.hypot(row, col);
const cross = (a: Pair, b: Pair): number => a[0] * b[1] - a[1] * b[0];

/** Before the lattice is well known. */
function loosely(basis: Matrix, leastShare: number): Lattice {
  const scatterPx = Math.max(0.2, BENT_SHARE * shortestPx(basis));
  return { basis, scatterPx, leastDisks: 3, leastShare, usualShare: 1 };
}

export function basisOf([first, second]: readonly Pair[]): Matrix {
  return [first[0], second[0], first[1], second[1]];
}

export function vectorsOf(basis: Matrix): [Pair, Pair] {
  return [
    [basis[0], basis[2]],
    [basis[1], basis[3]],
  ];
}

/** The shortest vector nearest to the rows axis, and then the next shortest, toward the columns axis from it. */
export function tidied(basis: Matrix): Matrix {
  let [short, long] = vectorsOf(basis);
  for (let steps = 1; steps !== 0 || lengthOf(long) < lengthOf(short); ) {
    if (lengthOf(long) < lengthOf(short)) [short, long] = [long, short];
    const along = (short[0] * long[0] + short[1] * long[1]) / lengthOf(short) ** 2;
    steps = Math.abs(along) > 0.500001 ? Math.round(along) : 0;
    long = [long[0] - steps * short[0], long[1] - steps * short[1]];
  }
  const near = [-1, 0, 1].flatMap((h) =>
    [-1, 0, 1].map((k): Pair => [h * short[0] + k * long[0], h * short[1] + k * long[1]]),
  );
  const nearestTo = (direction: Pair, vectors: Pair[]): Pair => {
    const least = Math.min(...vectors.map(lengthOf));
    const along = (vector: Pair): number => (vector[0] * direction[0] + vector[1] * direction[1]) / lengthOf(vector);
    return vectors
      .filter((vector) => lengthOf(vector) < EQUAL_LENGTHS * least)
      .reduce((a, b) => (along(b) > along(a) ? b : a));
  };
  // Slightly off the axis, as lattices are often set on it or symmetrically about it.
  const first = nearestTo(
    [1, 0.1],
    near.filter((vector) => lengthOf(vector) > 0),
  );
  const cell = Math.abs(determinant(basis));
  return basisOf([
    first,
    nearestTo(
      first,
      near.filter((vector) => Math.abs(cross(first, vector) / cell - 1) < 0.5),
    ),
  ]);
}

/** The commonest steps from one of a pattern's surest disks to another. */
function commonSteps({ peaks, originRows, originCols, radiusPx }: Patterns, position: number): Pair[] {
  const { values, errorsPx, offsets } = peaks;
  const origin: Pair = [originRows[position], originCols[position]];
  const places = Array.from({ length: offsets[position + 1] - offsets[position] }, (_, i) => offsets[position] + i)
    .sort((a, b) => errorsPx[a] - errorsPx[b])
    .slice(0, SEED_DISKS)
    .map((peak): Pair => [values[3 * peak], values[3 * peak + 1]])
    .filter(([row, col]) => Math.hypot(row - origin[0], col - origin[1]) > radiusPx);
  places.push(origin);
  const samePx = Math.max(1.3, 0.2 * radiusPx);
  const groups: { row: number; col: number; votes: number }[] = [];
  for (const [i, from] of places.entries()) {
    for (const to of places.slice(0, i)) {
      const row = to[0] - from[0];
      const col = to[1] - from[1];
      const signIn = (group: (typeof groups)[number]): number => Math.sign(group.row * row + group.col * col) || 1;
      const group = groups.find(
        (each) => (signIn(each) * row - each.row) ** 2 + (signIn(each) * col - each.col) ** 2 < samePx ** 2,
      );
      if (!group) {
        groups.push({ row, col, votes: 1 });
        continue;
      }
      const sign = signIn(group);
      group.row += (sign * row - group.row) / ++group.votes;
      group.col += (sign * col - group.col) / group.votes;
    }
  }
  const merit = ({ row, col, votes }: (typeof groups)[number]): number => votes / Math.sqrt(Math.hypot(row, col));
  return groups
    .sort((a, b) => merit(b) - merit(a))
    .slice(0, SEED_STEPS)
    .map(({ row, col }) => [row, col]);
}

/** Of the lattices that hold nearly as many of a pattern's disks as any does, the coarsest. */
function latticeOfPattern(patterns: Patterns, position: number): Matrix | undefined {
  const steps = commonSteps(patterns, position);
  const fitWith = (rough: Matrix): Fit[] => {
    const basis = tidied(rough);
    const fit =
      shortestPx(basis) >= Math.max(3, patterns.radiusPx) &&
      fitsAt(patterns, [position], loosely(basis, LEAST_SHARE))[0];
    return fit ? [fit] : [];
  };
  const fits = steps.flatMap((first, i) =>
    steps
      .slice(0, i)
      .filter((second) => Math.abs(cross(first, second)) >= 0.2 * lengthOf(first) * lengthOf(second))
      .flatMap((second) => fitWith(basisOf([first, second]))),
  );
  // The surest disks may be every second one, where the others are weak.
  const [fullest] = fits.toSorted((a, b) => b.share - a.share);
  if (fullest?.share < 1 - NEARLY) fits.push(...FINER.flatMap((finer) => fitWith(multiply(fullest.basis, finer))));
  const most = Math.max(...fits.map(({ share }) => share));
  const cellOf = ({ basis, share }: Fit): number => share * Math.abs(determinant(basis));
  return fits.filter(({ share }) => share > most - NEARLY).sort((a, b) => cellOf(b) - cellOf(a))[0]?.basis;
}

function fitsOf(patterns: Patterns, positions: readonly number[], lattice: Lattice): Fit[] {
  return fitsAt(patterns, positions, lattice).filter((fit) => fit !== undefined);
}

/** A lattice is tried from one pattern after another, passing over those that an earlier one explains. */
function commonestBasis(patterns: Patterns, positions: readonly number[]): Matrix | undefined {
  const { offsets } = patterns.peaks;
  const countAt = (position: number): number => offsets[position + 1] - offsets[position];
  const usual = median(positions.map(countAt).filter((count) => count >= 3));
  // The richest patterns are where two grains overlap, so usual ones are tried first.
  let waiting = positions
    .filter((position) => countAt(position) >= 3)
    .sort((a, b) => Math.abs(countAt(a) - 1.1 * usual) - Math.abs(countAt(b) - 1.1 * usual));
  let best = { basis: undefined as Matrix | undefined, covered: 0 };
  for (let seed = 0; seed < MOST_SEEDS && waiting.length > 0; seed++) {
    // Every other seed is the richest, in case the usual pattern is of glass.
    const from = seed % 2 ? waiting.reduce((a, b) => (countAt(b) > countAt(a) ? b : a)) : waiting[0];
    const basis = latticeOfPattern(patterns, from);
    const fits = basis ? fitsAt(patterns, positions, loosely(basis, LEAST_SHARE)) : [];
    waiting = waiting.filter(
      (position) => position !== from && !((fits[positions.indexOf(position)]?.share ?? 0) > 0.8),
    );
    if (!basis) continue;
    // By the area of the cells that are filled, a fine lattice gains nothing from the points that it leaves empty.
    // By the share, a coarse one gains nothing from the disks that it has in common with a crystal.
    const covered = sum(fits.map((fit) => (fit ? fit.disks * fit.share ** 2 : 0))) * Math.abs(determinant(basis));
    if (covered > best.covered) best = { basis, covered };
  }
  return best.basis;
}

/** The one nearest to all the others. A median of each part would mix two grains into a lattice that is neither. */
function middlemost(bases: readonly Matrix[]): Matrix {
  const distances = bases.map(([a, b, c, d]) =>
    sum(
      bases.map((other) =>
        Math.sqrt((other[0] - a) ** 2 + (other[1] - b) ** 2 + (other[2] - c) ** 2 + (other[3] - d) ** 2),
      ),
    ),
  );
  return bases[distances.indexOf(Math.min(...distances))];
}

export function isNear(basis: Matrix, other: Matrix): boolean {
  return Math.hypot(...basis.map((part, i) => part - other[i])) < NEAR_SHARE * shortestPx(other);
}

/** What the patterns at some positions make of a rough basis. Undefined unless they bear it out. */
export function latticeNear(patterns: Patterns, positions: readonly number[], rough: Matrix): Lattice | undefined {
  const first = fitsOf(patterns, positions, loosely(rough, LEAST_SHARE));
  if (first.length === 0) return undefined;
  // A pattern speaks for the lattice as often as it has disks on it, so that chance fits in glass are outvoted.
  const most = Math.max(...first.map(({ disks }) => disks));
  const rich = first.filter(({ disks }) => disks >= most / 3);
  // Another crystal may have half of its disks on a lattice near this one.
  const fullest = Math.max(...rich.map(({ share }) => share));
  const basis = middlemost(rich.filter(({ share }) => share > fullest - 2 * NEARLY).map((fit) => fit.basis));
  const fits = rich.filter((fit) => fit.basis === basis || (fit.share >= 0.6 * fullest && isNear(fit.basis, basis)));
  const usual = median(fits.map(({ disks }) => disks));
  const leastDisks = clamp(Math.round(0.3 * usual), 3, 5);
  const usualShare = median(fits.map(({ share }) => share));
  const rules = { basis, leastDisks, leastShare: 0.6 * usualShare, usualShare };
  const explains = (scatterPx: number): boolean => {
    const close = fitsOf(patterns, positions, { ...rules, scatterPx });
    const isWhole = close.length >= 0.8 * fits.length && median(close.map(({ share }) => share)) > 0.85 * usualShare;
    return isWhole && median(close.map(({ misfit }) => misfit)) < 1.15;
  };
  const lattice = { ...rules, scatterPx: SCATTERS_PX.find(explains) ?? loosely(basis, 0).scatterPx };
  // A few speckles on a halo fit some lattice by chance, but not the same one again and again.
  const alike = fitsOf(patterns, positions, lattice).filter((fit) => fit.share > 0.75 && isNear(fit.basis, basis));
  const byChance = ((usual / usualShare) * Math.PI * tolerancePx(lattice, 0) ** 2) / Math.abs(determinant(basis));
  const isConvincing = usual >= Math.max(CONVINCING_DISKS, 4 + OVER_CHANCE * byChance);
  return isConvincing || (usual >= 4 && alike.length > 0.4 * positions.length) ? lattice : undefined;
}

export function commonestLattice(patterns: Patterns, positions: readonly number[]): Lattice | undefined {
  const basis = commonestBasis(patterns, positions);
  return basis && latticeNear(patterns, positions, tidied(basis));
}
