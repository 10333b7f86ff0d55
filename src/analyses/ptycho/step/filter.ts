// The filter of the object's step: roughly the inverse of the loss's curvature, ring by ring of spatial frequency.
// Coarse detail of the phase is barely transferred, so its step is boosted. It also looks the same from every slice,
// while fine detail tells slices apart, so the slices share one step for the first and each takes its own for the last.
import { frequencyIndex, type Pair } from "../../../core/geometry.ts";
import { invertPositive } from "../../../core/linear-algebra.ts";
import { clamp, sum } from "../../../core/maths.ts";
import type { Layout } from "../solve/layout.ts";

export interface Filter {
  /** For each frequency of a slice. */
  readonly rings: Uint32Array;
  /** For each ring: a matrix over the slices, and a factor for the phase. */
  readonly mixings: Float64Array;
  readonly boosts: Float64Array;
  /** The matrices that give every slice the same step. */
  readonly tiedMixings: Float64Array;
}

export const RINGS = 128;
/** In cycles for each pixel. */
export const RING_WIDTH: number = Math.SQRT1_2 / (RINGS - 1);
const MOST_BOOST = 4;
/** In apertures' radii: the frequency below which the transfer falls. */
const FULL_TRANSFER = 1;
/** Keeps the step finite for differences between slices that the data cannot see. */
const RIDGE = 2;
/** What all slices do together moves the patterns at most this many times as far as one slice's step would. */
const MOST_JOINT_GAIN = 1.3;

export function ringsOf([rows, cols]: Pair): Uint32Array {
  const rings = new Uint32Array(rows * cols);
  for (let row = 0; row < rows; row++) {
    const down = (frequencyIndex(row, rows) / rows) ** 2;
    for (let col = 0; col < cols; col++)
      rings[row * cols + col] = Math.round(Math.sqrt(down + (frequencyIndex(col, cols) / cols) ** 2) / RING_WIDTH);
  }
  return rings;
}

export function filterOf(
  { objectShape, pixelAngstrom, aperture }: Layout,
  slices: number,
  spacingAngstrom: number,
): Filter {
  const rings = ringsOf(objectShape);
  const mixings = new Float64Array(RINGS * slices * slices);
  const tiedMixings = mixings.slice();
  const boosts = new Float64Array(RINGS);
  const numbers = Array.from({ length: slices }, (_, slice) => slice);
  for (let ring = 0; ring < RINGS; ring++) {
    const frequency = (ring * RING_WIDTH) / pixelAngstrom;
    boosts[ring] = clamp((FULL_TRANSFER * aperture.radius) / frequency, 1, MOST_BOOST);
    // The cone of rays smears a grating by this many radians from one slice to the next.
    const smear = Math.PI * aperture.wavelengthAngstrom * spacingAngstrom * frequency * aperture.radius;
    const curvature = numbers.map((a) =>
      numbers.map((b) => Math.exp(-((smear * (a - b)) ** 2) / 2) + (a === b ? RIDGE : 0)),
    );
    const largest = Math.max(...curvature.map(sum));
    const scale = Math.min(1 + RIDGE, (MOST_JOINT_GAIN * largest) / (largest - RIDGE));
    tiedMixings.fill(1 / (slices * (largest - RIDGE)), ring * slices * slices, (ring + 1) * slices * slices);
    const mixing = (invertPositive(curvature) as number[][]).flat().map((entry) => scale * entry);
    mixings.set(mixing, ring * slices * slices);
  }
  return { rings, mixings, boosts, tiedMixings };
}
