// Fits an origin and two lattice vectors to one pattern's disks, and says whether the pattern is of that lattice.

import { determinant, inverse, type Matrix } from "../../core/linear-algebra.ts";
import { twinned } from "../../core/loops.ts";
import type { Peaks } from "../disks/peaks.ts";

/** Disks, with the direct beam of each pattern. */
export interface Patterns {
  readonly peaks: Peaks;
  readonly originRows: Float32Array;
  readonly originCols: Float32Array;
  readonly radiusPx: number;
}

/** What the patterns of one crystal are like. */
export interface Lattice {
  /** The two vectors are its columns, in detector pixels. */
  readonly basis: Matrix;
  /** How far disks lie from the lattice beyond their noise, for their shading and the lenses' distortion. */
  readonly scatterPx: number;
  /** A pattern needs this many Bragg disks on the lattice, and this share of all that it has. */
  readonly leastDisks: number;
  readonly leastShare: number;
  readonly usualShare: number;
  /** How far the lenses move each reflection from its point, down and across, at `bendAt`. */
  readonly bendsPx?: Float32Array;
}

export interface Fit {
  readonly originRow: number;
  readonly originCol: number;
  readonly basis: Matrix;
  /** Of the two vectors' rows, and equally of their columns. */
  readonly covariance: Matrix;
  readonly residualPx: number;
  /** The squares of the misses over those of the errors, which is about 1 if the errors are right. */
  readonly misfit: number;
  /** The Bragg disks on the lattice, and their share of all. In the share, faint ones count for less. */
  readonly disks: number;
  readonly share: number;
}

/** Round by round, how far from its place a disk is forgiven for lying, as a share of its distance from the beam. */
const SLACKS = [0.04, 0.01, 0.002, 0];
/** In the first round, outer disks might be given their neighbour's indices, so only these many orders are used. */
const FIRST_ORDERS = 3;
/** As shares of the shortest lattice vector: a disk has no say beyond the first, and is not on the lattice beyond the second. */
const REACH = 0.35;
const ON_LATTICE = 0.12;
const OUTLIER_SIGMAS = 4;
/** A disk that is placed worse than this may be noise. */
const FAINT_PX = 0.25;
const VAGUE_PX = 0.5;
/** A disk keeps a quarter of its weight when the square of its miss is so many variances. */
export const FORGIVEN = 20;
/** Weights that fall so leave this share of the misfit of normal errors. */
const FORGIVEN_SHARE = 0.84;
/** The guess counts as a disk that is this unsure, which keeps a round with too few from running away. */
const GUESS_PX = 30;

export const BEND_ORDERS = 12;

/** -1 beyond the orders that have a bend. */
export function bendAt(h: number, k: number): number {
  const isNear = Math.abs(h) <= BEND_ORDERS && Math.abs(k) <= BEND_ORDERS;
  return isNear ? 2 * ((h + BEND_ORDERS) * (2 * BEND_ORDERS + 1) + k + BEND_ORDERS) : -1;
}

export function shortestPx([a, b, c, d]: Matrix): number {
  return Math.sqrt(Math.min(a * a + c * c, b * b + d * d, (a + b) ** 2 + (c + d) ** 2, (a - b) ** 2 + (c - d) ** 2));
}

/** How far from a lattice point a disk of this error may lie. */
export function tolerancePx({ basis, scatterPx }: Pick<Lattice, "basis" | "scatterPx">, errorPx: number): number {
  return Math.min(ON_LATTICE * shortestPx(basis), OUTLIER_SIGMAS * Math.hypot(errorPx, scatterPx) + 0.2);
}

/** Whether all but one of some indices lie on a line, so that a stray disk would be read as strain. That one is not the beam's. */
function hangsOnOne(hs: readonly number[], ks: readonly number[]): boolean {
  // Two of any three are on that line.
  for (let skipped = 0; skipped < 3 && hs.length >= 3; skipped++) {
    const [a, b] = [(skipped + 1) % 3, (skipped + 2) % 3];
    let off = 0;
    for (let i = 0; i < hs.length && off < 2; i++)
      if ((hs[b] - hs[a]) * (ks[i] - ks[a]) !== (ks[b] - ks[a]) * (hs[i] - hs[a]))
        off += hs[i] === 0 && ks[i] === 0 ? 2 : 1;
    if (off < 2 && (hs[a] !== hs[b] || ks[a] !== ks[b])) return true;
  }
  return hs.length < 3;
}

/**
 * Weighted least squares, in which a disk's weight falls as it misses the lattice of the round before. This runs for
 * every disk of the scan, so it is written out in scalars. Undefined if the pattern is not of the lattice.
 */
function fitPattern(
  { values, errorsPx }: Omit<Peaks, "offsets">,
  first: number,
  end: number,
  originRow: number,
  originCol: number,
  lattice: Omit<Lattice, "usualShare">,
): Fit | undefined {
  const { bendsPx } = lattice;
  if (end - first < lattice.leastDisks) return undefined;
  let [firstRow, secondRow, firstCol, secondCol] = lattice.basis;
  const shortest = shortestPx(lattice.basis);
  const firstRadius = Math.max(FIRST_ORDERS * shortest, (1.5 * Math.abs(determinant(lattice.basis))) / shortest);
  const scatter = lattice.scatterPx ** 2;
  const reach = (REACH * shortest) ** 2;
  let covariance: Matrix = [0, 0, 0, 0];
  const hs: number[] = [];
  const ks: number[] = [];

  for (let round = 0; ; round++) {
    const isLast = round === SLACKS.length;
    const slack = isLast ? 0 : SLACKS[round] ** 2;
    const perVague = slack > 0 ? 1 / VAGUE_PX ** 2 : 0;
    const perArea = 1 / (firstRow * secondCol - secondRow * firstCol);
    // Sums of the weight w times the indices h and k, and times the misses down and across.
    const guess = 1 / GUESS_PX ** 2;
    let w = guess;
    let wh = 0;
    let wk = 0;
    let whh = guess;
    let whk = 0;
    let wkk = guess;
    let down = 0;
    let downH = 0;
    let downK = 0;
    let across = 0;
    let acrossH = 0;
    let acrossK = 0;
    let misfit = 0;
    let disks = 0;
    let onLattice = 0;
    let all = 0;
    for (let peak = first; peak < end; peak++) {
      const row = values[3 * peak] - originRow;
      const col = values[3 * peak + 1] - originCol;
      const radiusSquared = row * row + col * col;
      if (round === 0 && radiusSquared > firstRadius * firstRadius) continue;
      const h = Math.floor((secondCol * row - secondRow * col) * perArea + 0.5);
      const k = Math.floor((firstRow * col - firstCol * row) * perArea + 0.5);
      let missDown = row - h * firstRow - k * secondRow;
      let missAcross = col - h * firstCol - k * secondCol;
      const bend = bendAt(h, k);
      if (bendsPx?.length && bend >= 0) {
        missDown -= bendsPx[bend];
        missAcross -= bendsPx[bend + 1];
      }
      const miss = missDown * missDown + missAcross * missAcross;
      const noise = errorsPx[peak] * errorsPx[peak];
      const variance = noise + scatter + slack * (radiusSquared + shortest * shortest);
      const forgiving = variance + miss * (1 / FORGIVEN);
      let weight: number;
      if (isLast) {
        const sureness = h === 0 && k === 0 ? 0 : 1 / (1 + noise / (FAINT_PX * FAINT_PX));
        all += sureness;
        if (Math.sqrt(miss) > Math.min(ON_LATTICE * shortest, OUTLIER_SIGMAS * Math.sqrt(variance) + 0.2)) continue;
        onLattice += sureness;
        hs.push(h);
        ks.push(k);
        if (sureness > 0) disks++;
        weight = 1 / forgiving;
        misfit += weight * miss;
      } else {
        if (miss > reach) continue;
        // Slack evens out the weights, and must not give a vague disk the say of a sure one.
        weight = variance / (forgiving * forgiving * (1 + noise * perVague));
      }
      w += weight;
      wh += weight * h;
      wk += weight * k;
      whh += weight * h * h;
      whk += weight * h * k;
      wkk += weight * k * k;
      down += weight * missDown;
      downH += weight * missDown * h;
      downK += weight * missDown * k;
      across += weight * missAcross;
      acrossH += weight * missAcross * h;
      acrossK += weight * missAcross * k;
    }
    // About the weighted mean of the indices, the origin drops out.
    const meanH = wh / w;
    const meanK = wk / w;
    covariance = inverse([whh - wh * meanH, whk - wh * meanK, whk - wh * meanK, wkk - wk * meanK]);
    const [hh, hk, , kk] = covariance;
    if (isLast) {
      const share = onLattice / all;
      const liesOnALine = Math.sqrt(hh + kk) > ON_LATTICE * Math.min(shortest, GUESS_PX);
      if (disks < lattice.leastDisks || !(share >= lattice.leastShare) || liesOnALine || hangsOnOne(hs, ks))
        return undefined;
      // With few disks, their misfit says little, and their stated errors are believed.
      const scale = (misfit + 4) / (Math.max(0, 2 * disks - 5) + 4);
      const grown = scale / FORGIVEN_SHARE;
      return {
        originRow,
        originCol,
        basis: [firstRow, secondRow, firstCol, secondCol],
        covariance: [grown * hh, grown * hk, grown * hk, grown * kk],
        residualPx: Math.sqrt(misfit / w),
        misfit: scale,
        disks,
        share,
      };
    }
    const firstDown = hh * (downH - down * meanH) + hk * (downK - down * meanK);
    const secondDown = hk * (downH - down * meanH) + kk * (downK - down * meanK);
    const firstAcross = hh * (acrossH - across * meanH) + hk * (acrossK - across * meanK);
    const secondAcross = hk * (acrossH - across * meanH) + kk * (acrossK - across * meanK);
    firstRow += firstDown;
    secondRow += secondDown;
    firstCol += firstAcross;
    secondCol += secondAcross;
    originRow += down / w - firstDown * meanH - secondDown * meanK;
    originCol += across / w - firstAcross * meanH - secondAcross * meanK;
  }
}

/** A `Fit`, in the order of its fields. Each comes with the pattern's origin and the range of its disks, and then zeros. */
const FIT_VALUES = 14;

const fitPatterns = twinned(
  "fitPatterns",
  (
    fits: Float64Array,
    values: Float32Array,
    errorsPx: Float32Array,
    bendsPx: Float32Array,
    numbers: Float64Array,
  ): void => {
    const [a, b, c, d, scatterPx, leastDisks, leastShare] = numbers;
    const lattice = { basis: [a, b, c, d] as const, scatterPx, leastDisks, leastShare, bendsPx };
    for (let at = 0; at < fits.length; at += FIT_VALUES) {
      const fit = fitPattern({ values, errorsPx }, fits[at + 2] | 0, fits[at + 3] | 0, fits[at], fits[at + 1], lattice);
      if (fit) fits.set(Object.values(fit).flat(), at);
    }
  },
);

/** Undefined for each pattern that is not of the lattice. */
export function fitsAt(
  { peaks, originRows, originCols }: Patterns,
  positions: ArrayLike<number>,
  lattice: Lattice,
): (Fit | undefined)[] {
  const { basis, scatterPx, leastDisks, leastShare, bendsPx = new Float32Array() } = lattice;
  const fits = new Float64Array(FIT_VALUES * positions.length);
  for (let i = 0, at = 0; i < positions.length; i++, at += FIT_VALUES) {
    fits[at] = originRows[positions[i]];
    fits[at + 1] = originCols[positions[i]];
    fits[at + 2] = peaks.offsets[positions[i]];
    fits[at + 3] = peaks.offsets[positions[i] + 1];
  }
  const numbers = Float64Array.of(...basis, scatterPx, leastDisks, leastShare, shortestPx(basis));
  fitPatterns(fits, peaks.values, peaks.errorsPx, bendsPx, numbers);
  return Array.from({ length: positions.length }, (_, i) => {
    const at = FIT_VALUES * i;
    if (fits[at + 12] === 0) return undefined;
    return {
      originRow: fits[at],
      originCol: fits[at + 1],
      basis: [fits[at + 2], fits[at + 3], fits[at + 4], fits[at + 5]],
      covariance: [fits[at + 6], fits[at + 7], fits[at + 8], fits[at + 9]],
      residualPx: fits[at + 10],
      misfit: fits[at + 11],
      disks: fits[at + 12],
      share: fits[at + 13],
    };
  });
}
