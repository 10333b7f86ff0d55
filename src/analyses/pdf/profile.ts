// The mean pattern as intensity against Q, with its noise, and the part of it that can be used.
import { mean, median, sum } from "../../core/maths.ts";
import { type Outline, roundLength } from "../../instrument/beam/outline.ts";
import type { Atoms } from "./atoms.ts";

export interface Profile {
  /** Which of the detector's rings each point is. */
  readonly rings: readonly number[];
  /** In 1/Å, with the 2π. */
  readonly q: Float64Array;
  readonly intensity: Float64Array;
  /**
   * What each of several sets of directions adds to the intensity's error. They are independent, so their squares add
   * up to the variance of anything that is linear in the intensity. That holds for speckle and a blurring camera too.
   */
  readonly errors: readonly Float64Array[];
}

/** Each set has three sectors of a half turn and their Friedel mates, so that a texture or a stop falls on all alike. */
export const SETS = 11;
const SECTORS = 3 * SETS;
/** Of a ring's pixels. Fewer lie in a corner's tip. */
const LEAST_COVER = 0.08;
/** In 1/Å. Under the first lies small-angle scattering. By the second, a dense solid's first halo has begun. */
const STARTS_Q = [0.7, 2.2];
/** Thermal motion leaves no signal further out. */
const GREATEST_Q = 25;
/** The noise of F(Q), in a band 1/Å wide, that is as large as a glass's signal beyond its first few halos. */
const MOST_NOISE = 0.12;
/** Those halos end here, and the atoms' level is judged between the two. */
const HALOS_Q = [2.5, 7];
/** The shadow of an aperture or of an annular detector takes more than this share of the level, for good. */
const CLIFF = 0.4;
/** A shadow is flat, so its edge drops by so many times all the fall beyond. The flank of a powder's first rings drops by as much as the rest. */
const ABRUPT = 3;

export function profileOf(
  pattern: Float64Array,
  cols: number,
  masked: Uint8Array,
  centre: Outline,
  { rings, widthPx, pixelQ }: Record<"rings" | "widthPx" | "pixelQ", number>,
): Profile {
  const [levels, counts] = [0, 1].map(() => new Float64Array(rings * SETS));
  const radii = new Float64Array(rings);
  for (let pixel = 0; pixel < pattern.length; pixel++) {
    if (masked[pixel] || !Number.isFinite(pattern[pixel])) continue;
    const down = Math.floor(pixel / cols) - centre.row;
    const across = (pixel % cols) - centre.col;
    const radiusPx = roundLength(centre, down, across);
    const ring = Math.min(rings - 1, Math.round(radiusPx / widthPx));
    const at = ring * SETS + (Math.floor((Math.atan2(across, down) / Math.PI + 1) * SECTORS) % SETS);
    levels[at] += pattern[pixel];
    counts[at]++;
    radii[ring] += radiusPx;
  }
  const ofRing = (values: Float64Array, ring: number): number => sum(values.subarray(ring * SETS, (ring + 1) * SETS));
  const kept = [...radii.keys()].filter(
    (ring) => ofRing(counts, ring) > Math.max(SETS, LEAST_COVER * 2 * Math.PI * ring * widthPx ** 2),
  );
  const intensity = Float64Array.from(kept, (ring) => ofRing(levels, ring) / ofRing(counts, ring));
  const errorOf = (set: number): Float64Array =>
    Float64Array.from(kept, (ring, i) => {
      const excess = levels[ring * SETS + set] - intensity[i] * counts[ring * SETS + set];
      return (excess / ofRing(counts, ring)) * Math.sqrt(SETS / (SETS - 1));
    });
  return {
    rings: kept,
    q: Float64Array.from(kept, (ring) => (pixelQ * radii[ring]) / ofRing(counts, ring)),
    intensity,
    errors: Array.from({ length: SETS }, (_, set) => errorOf(set)),
  };
}

/** The mean of the values within `reach` of each Q. */
export function smoothed(q: Float64Array, values: Float64Array, reach: number): Float64Array {
  return q.map((own) => mean(values.filter((_, i) => Math.abs(q[i] - own) <= reach)));
}

/** The standard error of each point. */
export function noiseOf({ q, errors }: Profile): Float64Array {
  const variances = q.map((_, i) => sum(errors.map((error) => error[i] ** 2)));
  return smoothed(q, variances, 0.3).map(Math.sqrt);
}

export function cut({ rings, q, intensity, errors }: Profile, least: number, most: number): Profile {
  const isKept = (_: number, i: number): boolean => q[i] >= least && q[i] <= most;
  return {
    rings: rings.filter(isKept),
    q: q.filter(isKept),
    intensity: intensity.filter(isKept),
    errors: errors.map((error) => error.filter(isKept)),
  };
}

/** Roughly, the intensity of one atom's ⟨f²⟩. */
export function levelOf({ q, intensity }: Profile, atoms: Atoms): number {
  const ratios = intensity.map((level, i) => level / atoms.meanSquare(q[i]));
  const inHalos = ratios.filter((_, i) => q[i] > HALOS_Q[0] && q[i] < HALOS_Q[1]);
  return mean(inHalos.length > 0 ? inHalos : ratios);
}

/** From where the beam's glow stops falling, to the detector's edge, a shadow, or where noise takes over. */
export function usableRange(whole: Profile, atoms: Atoms, beamQ: number): [least: number, most: number] {
  const profile = cut(whole, Math.max(beamQ, STARTS_Q[0]), GREATEST_Q);
  const { q, intensity } = profile;
  const step = (q[q.length - 1] - q[0]) / q.length;
  const ratios = intensity.map((level, i) => level / atoms.meanSquare(q[i]));
  const steady = smoothed(q, ratios, 0.15);
  const first = q.find((own, i) => own > STARTS_Q[1] || steady[i + 1] >= steady[i]) ?? q[0];

  const level = levelOf(profile, atoms);
  const noise = noiseOf(profile).map(
    (error, i) => (q[i] * error * Math.sqrt(step)) / (level * atoms.squaredMean(q[i])),
  );
  const inTail = (i: number): boolean => q[i] > HALOS_Q[1] && median(noise.slice(i, i + 1 / step + 1)) > MOST_NOISE;
  const reach = Math.ceil(q.length / 25) + 1;
  const evened = smoothed(q, intensity, 0.15);
  function atCliff(i: number): boolean {
    if (q[i] <= HALOS_Q[0] || i < 3 * reach || i + reach >= q.length) return false;
    if (!(median(ratios.slice(i + reach)) < (1 - CLIFF) * Math.min(level, ...steady.slice(i - 3 * reach, i))))
      return false;
    // A pedestal that was judged too high sinks the level too, but leaves its differences as they are.
    const behind = median(intensity.slice(i + reach, i + 2 * reach));
    const drop = Math.min(...evened.slice(i - 3 * reach, i)) - behind;
    const rest = behind - median(intensity.slice(-reach));
    return drop > Math.max(ABRUPT * rest, CLIFF * level * atoms.meanSquare(q[i + reach]));
  }
  return [first, q.find((_, i) => inTail(i) || atCliff(i)) ?? q[q.length - 1]];
}
