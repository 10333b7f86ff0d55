// How each reflection misses its lattice. What is the same in every pattern is the lenses', and the rest is shading or noise.
import type { Pair } from "../../core/geometry.ts";
import { apply, inverse } from "../../core/linear-algebra.ts";
import { median } from "../../core/maths.ts";
import { BEND_ORDERS, bendAt, fitsAt, type Lattice, type Patterns, tolerancePx } from "./fit.ts";

interface Miss {
  readonly stepPx: Pair;
  readonly errorPx: number;
}

const LEAST_SIGHTINGS = 6;
/** A bend must be this many times its sightings' median departure from it, so that shading does not pass for one. */
const STEADY = 1.5;
const BEND_ROUNDS = 2;

/** By `bendAt` of the reflection. */
function missesOf(patterns: Patterns, positions: readonly number[], lattice: Lattice): Map<number, Miss[]> {
  const { values, errorsPx, offsets } = patterns.peaks;
  const misses = new Map<number, Miss[]>();
  for (const [i, fit] of fitsAt(patterns, positions, lattice).entries()) {
    const position = positions[i];
    if (!fit) continue;
    const toIndices = inverse(fit.basis);
    for (let peak = offsets[position]; peak < offsets[position + 1]; peak++) {
      const [h, k] = apply(toIndices, [values[3 * peak] - fit.originRow, values[3 * peak + 1] - fit.originCol]);
      const stepPx = apply(fit.basis, [h - Math.round(h), k - Math.round(k)]);
      const at = bendAt(Math.round(h), Math.round(k));
      if (at < 0 || Math.hypot(...stepPx) > tolerancePx({ ...lattice, scatterPx: Number.POSITIVE_INFINITY }, 0))
        continue;
      const own = misses.get(at) ?? [];
      own.push({ stepPx, errorPx: errorsPx[peak] });
      misses.set(at, own);
    }
  }
  return misses;
}

/** Without its bends, a pattern's lattice would depend on which of its reflections happen to be lit. */
export function withBends(patterns: Patterns, positions: readonly number[], straight: Lattice): Lattice {
  let lattice = straight;
  for (let round = 0; round < BEND_ROUNDS; round++) {
    const bendsPx = new Float32Array(bendAt(BEND_ORDERS, BEND_ORDERS) + 2);
    for (const [at, misses] of missesOf(patterns, positions, lattice)) {
      const [down, across] = [0, 1].map((axis) => median(misses.map(({ stepPx }) => stepPx[axis])));
      const departure = median(misses.map(({ stepPx }) => Math.hypot(stepPx[0] - down, stepPx[1] - across)));
      if (misses.length >= LEAST_SIGHTINGS && Math.hypot(down, across) > STEADY * departure)
        bendsPx.set([down, across], at);
    }
    lattice = { ...straight, bendsPx };
  }
  return lattice;
}

/** How far a reflection's miss changes from pattern to pattern, beyond its noise. */
export function wanderOf(patterns: Patterns, positions: readonly number[], lattice: Lattice): number {
  const pairs = [...missesOf(patterns, positions, lattice).values()].flatMap((misses) =>
    misses.slice(1).map((miss, i) => [miss, misses[i]]),
  );
  const change = median(pairs.map(([a, b]) => (a.stepPx[0] - b.stepPx[0]) ** 2 + (a.stepPx[1] - b.stepPx[1]) ** 2));
  const noise = median(pairs.map(([a, b]) => a.errorPx ** 2 + b.errorPx ** 2));
  // The median of two squared deviates' sum is 2 ln 2 of their variance.
  return Math.sqrt(Math.max(0, change / (2 * Math.LN2) - noise) / 2);
}
