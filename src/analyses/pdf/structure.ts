// From one profile to S(Q), G(r) and its peaks, with their errors.
import { dot, mean } from "../../core/maths.ts";
import type { Atoms } from "./atoms.ts";
import { type Separation, separate } from "./background.ts";
import type { Profile } from "./profile.ts";
import type { Peak } from "./result.ts";
import { applied, lorch, maximaOf, summitFrom, transformOf } from "./transform.ts";

export const STEP_ANGSTROM = 0.01;
export const DISTANCES: Float64Array = Float64Array.from({ length: 2001 }, (_, at) => at / 100);

export interface Setting {
  readonly atoms: Atoms;
  /** The standard deviation with which the beam and the detector blur a ring, in 1/Å. */
  readonly blurQ: number;
  /** The standard error of the pixel's size, as a share. */
  readonly scaleError: number;
}

export interface Structure extends Separation {
  readonly closest: number;
  readonly structureFactor: Float64Array;
  /** All of the intensity but the structure's. */
  readonly background: Float64Array;
  readonly pdf: Float64Array;
  readonly noise: Float64Array;
  readonly peaks: readonly Peak[];
  /** How far G(r) strays from a line where no two atoms can be, over the rise of its highest peak. */
  readonly stray: number;
  /** From F(Q) to G at these distances. */
  transformTo(r: Float64Array): Float64Array[];
}

/** Of the shortest sum of covalent radii: the foot of a peak for a short, multiple bond. Only bonds to hydrogen lie under 1 Å. */
const CLOSEST_SHARE = 0.72;
const LEAST_CLOSEST = 0.9;
/** In Å. Peaks further out are each of many shells. */
const FURTHEST_PEAK = 10;
/** A peak rises by more than the window's ripples, which are under this share of the highest, and by so many times the noise. */
const RIPPLE = 0.08;
const SIGNIFICANT = 4;
/** In Å for each mean free path: scattering again blurs the rings toward the beam. Measured on Debye sums. */
const THICKNESS_ERROR = 0.012;
/** The range is cut to this share to see how much a peak depends on its end. */
const SHORTER = 0.8;
/** In 1/Å: the blur that a hidden beam, inelastic scattering or a camera's glow may add without showing. */
const UNSEEN_BLUR_Q = 0.15;
/** The standard deviation that the window gives a sharp peak, times the greatest Q. */
const WINDOW_SPREAD = 2.41;
/** In Å. A peak that is wider than this holds several shells, and the window moves its summit toward their mean, by up to this share of its spread. */
const ONE_SHELL = 0.11;
const SKEW = 0.6;

const slopeAt = (curve: ArrayLike<number>, at: number): number => (curve[at + 1] - curve[at - 1]) / (2 * STEP_ANGSTROM);

/** Undefined if the profile holds no scattering by atoms. */
export function structureOf(profile: Profile, { atoms, blurQ, scaleError }: Setting): Structure | undefined {
  const closest = Math.max(LEAST_CLOSEST, CLOSEST_SHARE * Math.min(...atoms.bonds));
  const separation = separate(profile, atoms, closest);
  if (!separation) return undefined;
  const { q, intensity } = profile;
  const reduced = separation.reduced(intensity);
  const end = q[q.length - 1];
  // A blurred point holds more of its brighter, inner side, so it stands for a smaller Q than its own.
  const leans = q.map((own) => (100 * Math.log(atoms.squaredMean(1.01 * own) / atoms.squaredMean(own)) - 0.5) / own);
  function transformTo(r: Float64Array, window = lorch, blur = blurQ): Float64Array[] {
    const trueQ = q.map((own, i) => own + blur ** 2 * leans[i]);
    return transformOf(trueQ, r, (own) => window(own / end), blur);
  }
  const rows = transformTo(DISTANCES);
  const pdf = applied(rows, reduced);
  const errors = profile.errors.map((error) => applied(rows, separation.reduced(error)));
  const noise = pdf.map((_, at) => Math.hypot(...errors.map((error) => error[at])));

  const near = DISTANCES.subarray(0, (FURTHEST_PEAK + 1) / STEP_ANGSTROM);
  const maxima = maximaOf(pdf.subarray(0, near.length)).filter(
    ({ at }) => near[at] > closest && near[at] < FURTHEST_PEAK,
  );
  const rise = Math.max(0, ...maxima.map(({ prominence }) => prominence));
  const risen = maxima.filter(({ at, prominence }) => prominence > Math.max(RIPPLE * rise, SIGNIFICANT * noise[at]));
  // The nearest neighbours are denser than the mean, so a maximum below zero before them is a ripple.
  const clear = risen.filter((_, rank) => risen.slice(0, rank + 1).some(({ at }) => pdf[at] > 0));

  // The first peak's own foot, as the window widens it, is no fault.
  const foot = (clear[0]?.at ?? near.length) * STEP_ANGSTROM - (2 * Math.PI) / end;
  const empty = near.filter((r) => r < Math.max(LEAST_CLOSEST / 2, Math.min(closest, foot)));
  const slope = dot(empty, pdf) / dot(empty, empty);
  const strays = empty.map((r, at) => pdf[at] - slope * r);
  const straySlope = Math.sqrt(mean(strays.slice(2).map((_, at) => slopeAt(strays, at + 1) ** 2)));

  const variants = [
    transformTo(near, (share) => lorch(share / SHORTER)),
    transformTo(near, (share) => Math.min(1, 2 * (1 - share))),
    transformTo(near, lorch, Math.hypot(blurQ, UNSEEN_BLUR_Q)),
  ].map((other) => applied(other, reduced));
  const resolution = WINDOW_SPREAD / end;
  const peaks = clear.map(({ at, prominence }): Peak => {
    const distanceAngstrom = STEP_ANGSTROM * summitFrom(pdf, at);
    const curvature = (2 * pdf[at] - pdf[at - 1] - pdf[at + 1]) / STEP_ANGSTROM ** 2;
    const noiseAngstrom = Math.hypot(...errors.map((error) => slopeAt(error, at))) / curvature;
    const byMethod = variants.map((variant) => slopeAt(variant, at) / curvature - (distanceAngstrom - near[at]));
    const spread = Math.sqrt(prominence / curvature);
    const ofShells = Math.sqrt(Math.max(0, spread ** 2 - resolution ** 2)) - ONE_SHELL;
    const merging = (SKEW * resolution * Math.max(0, ofShells)) / spread;
    const others = [
      merging,
      straySlope / curvature,
      scaleError * distanceAngstrom,
      THICKNESS_ERROR * separation.events,
    ];
    return {
      distanceAngstrom,
      errorAngstrom: Math.hypot(noiseAngstrom, ...byMethod, ...others),
      noiseAngstrom,
      height: pdf[at],
    };
  });
  return {
    ...separation,
    closest,
    structureFactor: reduced.map((value, i) => 1 + value / q[i]),
    background: intensity.map((level, i) => level - (separation.scale * atoms.squaredMean(q[i]) * reduced[i]) / q[i]),
    pdf,
    noise,
    peaks,
    stray: Math.max(...strays.map((value, at) => Math.abs(value) - 2 * noise[at]), 0) / rise,
    transformTo,
  };
}
