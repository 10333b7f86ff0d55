// From vacuum, a column that shifts the phase by over half a turn grows into a ring round a pit, or stays far too low.
// But from the shape of an atom in the right place it goes the right way, even if its height is out by half.
import { area } from "../../../core/geometry.ts";
import { clamp, dot, mean, sum } from "../../../core/maths.ts";
import { type Known, REACHED, repeated, repeatsOf, WELL_KNOWN, whereShown } from "./lattice.ts";
import type { Peak, Plane } from "./plane.ts";

/** In radians. A lower column finds its own way. */
export const HEAVY_COLUMN = 2.5;
/** Any atom's projected potential is nearly these two Gaussians, once its vibration has blurred it. */
const ATOM = [
  { sigmaAngstrom: 0.19, share: 0.8 },
  { sigmaAngstrom: 0.5, share: 0.2 },
];
/** A narrower Gaussian would depend on where it lies among the pixels. */
const LEAST_SIGMA_PX = 0.6;
/** Columns are looked for between two blurs, in angstrom. The first fills a ring in, and keeps a dumbbell's halves apart. */
const BAND = { fine: 0.25, coarse: 0.9 };
/** What that leaves of an atom's height. */
const OF_ATOM = sum(
  ATOM.map(
    ({ sigmaAngstrom, share }) =>
      share * (1 / (1 + (BAND.fine / sigmaAngstrom) ** 2) - 1 / (1 + (BAND.coarse / sigmaAngstrom) ** 2)),
  ),
);
/** Of a high column's height. */
const HEIGHTS = { least: 0.08, most: 1.15 };
/** A power that raises low columns a little, as a heavy one is slow to grow. */
export const EVENING = 0.75;
/** A gap in a crystal is wider than this. One column that is missing from the first steps is more likely stuck. */
const GAP_ANGSTROM = 1.8;

/** How far a phase rises above its mean. */
export function peakOf(phase: Float32Array | Float64Array): number {
  let most = Number.NEGATIVE_INFINITY;
  for (const value of phase) most = Math.max(most, value);
  return most - mean(phase);
}

/** The detail of a phase in which columns show. Toward the edge of the light it soon goes astray. */
export function detailOf(plane: Plane, phase: Float64Array, light: ArrayLike<number>): Known {
  const [fine, coarse, smooth] = [
    plane.blurred(phase, BAND.fine),
    plane.blurred(phase, BAND.coarse),
    plane.blurred(light, BAND.coarse),
  ];
  const typical = dot(smooth, smooth) / sum(smooth);
  return {
    image: fine.map((value, at) => (value - coarse[at]) / OF_ATOM),
    weights: smooth.map((level) => Math.min(1, level / typical) ** 3),
  };
}

/** The height of the high columns in some detail: a fifth of them are higher. */
export function heightOf(plane: Plane, { image, weights }: Known): number {
  const seen = plane.peaksIn(image, 0).filter((peak) => weights[plane.indexOf(peak)] > WELL_KNOWN);
  return seen.sort((a, b) => b.height - a.height)[Math.floor(seen.length / 5)]?.height ?? 0;
}

/** The high ones get this height, and the others that power of their share of it. */
export function columnsIn(plane: Plane, detail: Known, height: number, power: number): Peak[] {
  const high = heightOf(plane, detail) || Number.POSITIVE_INFINITY;
  return plane
    .peaksIn(detail.image, HEIGHTS.least * high)
    .filter((peak) => detail.weights[plane.indexOf(peak)] > REACHED)
    .map((peak) => ({ ...peak, height: height * Math.min(HEIGHTS.most, peak.height / high) ** power }));
}

/** As the crystal's mean cell would have it, two repeats out from what is known, except where the crystal ends. */
export function completed(plane: Plane, detail: Known): Known {
  const repeats = repeatsOf(plane, detail);
  const { image, weights } = repeated(plane, repeated(plane, detail, repeats), repeats);
  const isShown = whereShown(plane, detail, image, GAP_ANGSTROM);
  return { image: image.map((value, at) => (isShown[at] ? value : detail.image[at])), weights };
}

/** Its highs in their own shapes, for columns that lie too close to show as two peaks. They reach half an atom's height. */
export function bluntPhaseOf(plane: Plane, detail: Known, height: number): Float64Array {
  const high = heightOf(plane, detail);
  return detail.image.map((value) => (height / 2) * clamp(value / high, 0, 1) ** 2 || 0);
}

export function phaseOf(plane: Plane, columns: readonly Peak[]): Float64Array {
  const phase = new Float64Array(area(plane.shape));
  for (const { sigmaAngstrom, share } of ATOM) {
    const sigmaPx = sigmaAngstrom / plane.pixelAngstrom;
    const drawnPx = Math.max(LEAST_SIGMA_PX, sigmaPx);
    plane.draw(phase, columns, drawnPx, share * (sigmaPx / drawnPx) ** 2);
  }
  return phase;
}
