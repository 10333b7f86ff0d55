// Where a crystal repeats itself. The mean over its repeats is cleaner than any one of them, and reaches to where the
// probes lit too little to show it. No basis is needed, and an image without repeats stays as it is.
import type { Plane } from "./plane.ts";

/** An image, and how well each pixel of it is known, up to about 1. */
export interface Known {
  readonly image: Float64Array;
  readonly weights: Float64Array;
}

/** Parts of a crystal that differ by one kind of column correlate about this well. */
const LEAST_LIKENESS = 0.6;
/** Of the part that is looked for. On less, anything can look alike. */
const LEAST_OVERLAP = 0.1;
/** Wide enough to put a repeat between the pixels. */
const SIGMA_PX = 0.45;
/** Weights. */
export const WELL_KNOWN = 0.25;
export const REACHED = 1e-4;
const LEAST_SHOWN = 0.35;
const FAR_ANGSTROM = 3;

function weighted({ image, weights }: Known): Float64Array {
  return image.map((value, at) => value * weights[at]);
}

/** For each shift that takes a place in `whole` to one like it in `part`, a weight. Both images have a mean of 0. */
export function repeatsOf(plane: Plane, part: Known, whole: Known = part, strictness = 2): Float64Array {
  const [one, other] = [part, whole].map(weighted);
  const overlap = plane.correlated(part.weights, whole.weights);
  const least = LEAST_OVERLAP * overlap.reduce((a, b) => Math.max(a, b));
  const ofPart = plane.correlated(weighted({ ...part, weights: one }), whole.weights);
  const ofWhole = plane.correlated(part.weights, weighted({ ...whole, weights: other }));
  const likeness = plane
    .correlated(one, other)
    .map((product, at) => (overlap[at] > least ? product / Math.sqrt(ofPart[at] * ofWhole[at]) : 0));
  const repeats = plane.peaksIn(likeness, LEAST_LIKENESS).sort((a, b) => b.height - a.height);
  // The best is the part itself, which shares even its noise.
  const best = (repeats[1]?.height ?? 1) - LEAST_LIKENESS;
  const weightOf = (height: number): number => Math.min(1, (height - LEAST_LIKENESS) / best) ** strictness;
  const weighed = repeats.map((repeat) => ({ ...repeat, height: weightOf(repeat.height) }));
  return plane.draw(new Float64Array(likeness.length), weighed, SIGMA_PX);
}

/** The mean of an image's copies at each of the repeats. */
export function repeated(plane: Plane, known: Known, repeats: Float64Array): Known {
  const totals = plane.correlated(known.weights, repeats);
  const most = totals.reduce((a, b) => Math.max(a, b));
  return {
    image: plane.correlated(weighted(known), repeats).map((total, at) => total / (totals[at] + 0.01 * REACHED * most)),
    weights: totals.map((total) => total / most),
  };
}

/**
 * For each pixel, 1 if an image shows a fair share of what is expected within about `angstrom` of it, and otherwise 0.
 * Where it is not known, the nearest places that are known decide.
 */
export function whereShown(plane: Plane, known: Known, expected: Float64Array, angstrom: number): Float64Array {
  const { image, weights } = known;
  const excess = image.map((value, at) => weights[at] * (value - LEAST_SHOWN * expected[at]) * expected[at]);
  const [near, far] = [angstrom, FAR_ANGSTROM].map((sigma) => plane.blurred(excess, sigma));
  return weights.map((weight, at) => +((weight > WELL_KNOWN ? near : far)[at] > 0));
}
