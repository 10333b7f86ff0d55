// Parts a profile into the atoms' own scattering, a smooth background, and the structure.
//
// Only the structure ripples as sin(Q r) with r beyond the closest approach of two atoms; under that, G(r) is a line
// that falls with the density. Each part is given the covariance that says so, and generalised least squares does the
// rest. Unlike a fit of the transform at small r, this is not misled by the ends of the range.
import { choleskyFactor, solveFactored } from "../../core/linear-algebra.ts";
import { dot, sum } from "../../core/maths.ts";
import type { Atoms } from "./atoms.ts";
import { levelOf, noiseOf, type Profile, smoothed } from "./profile.ts";

export interface Separation {
  /** N: the intensity is N ⟨f²⟩ (with its repeats), a background, and N ⟨f⟩² F(Q) / Q. */
  readonly scale: number;
  /** False if the profile is so unlike ⟨f²⟩ that N is only its mean level. */
  readonly isFitted: boolean;
  /** How many times an electron is scattered elastically, on average. */
  readonly events: number;
  /** F(Q) of the profile, or of anything on its points. It is linear. */
  reduced(intensity: ArrayLike<number>): Float64Array;
}

/** F(Q) is expected to swing by about this much, to fade with a thermal motion of so many Å, and to hold distances out to so many Å. */
const SWING = 2;
const MOTION = 0.07;
const ORDER_REACH = 5;
/** In atoms to the cubic Å: most solids lie within it. */
const DENSITY = 0.1;
/** As shares of the level: how far the background may bend from the named terms, and how well a ring's mean can be trusted. */
const BEND = 0.06;
const ROUGHNESS = 0.01;
/** The background bends over this span of log(1 + Q), so faster near the beam. */
const BEND_SPAN = 0.55;
/** S(Q) where the range starts, and how far from that it may be. An open network's first halo may have begun there. */
const [START_FACTOR, START_SPREADS] = [0.4, { dense: 0.1, open: 0.5 }];
/** If the atoms make less of the profile than this, N is lost in the background. */
const LEAST_SHARE = 0.1;
/** The thicknesses that are tried, in elastic mean free paths. Thin specimens are taken to be likelier, by e for each path. */
const EVENTS = Array.from({ length: 31 }, (_, i) => i / 10);

/** Undefined if the profile holds no scattering by atoms. `closest` is in Å. */
export function separate(profile: Profile, atoms: Atoms, closest: number): Separation | undefined {
  const { q, intensity } = profile;
  const level = levelOf(profile, atoms);
  if (!(level > 0)) return undefined;
  // All is in the units of F(Q), were N that level.
  const toF = q.map((own) => own / (level * atoms.squaredMean(own)));
  const inF = (values: ArrayLike<number>): Float64Array => toF.map((factor, i) => factor * values[i]);
  const alone = q.map(atoms.meanSquare);
  const ratios = intensity.map((own, i) => own / alone[i]);
  const usual = inF(smoothed(q, ratios, 1).map((ratio, i) => Math.max(level / 2, ratio) * alone[i]));
  const noise = inF(noiseOf(profile));
  const last = q.length - 1;
  // A pedestal, and the tails of the beam and of inelastic scattering. None can be more than all that is there.
  const terms = [
    q.map(() => Math.abs(intensity[last]) + level * alone[last]),
    ...[2, 4].map((power) => q.map((own) => intensity[0] * (q[0] / own) ** power)),
  ].map(inF);
  const hollow = q.map(
    (own) => -4 * Math.PI * (Math.sin(own * closest) / own ** 2 - (closest * Math.cos(own * closest)) / own),
  );
  const fading = q.map((own) => SWING * Math.exp(-0.5 * (MOTION * own) ** 2));
  const logs = q.map(Math.log1p);
  const beyond = (apart: number): number =>
    (Math.cos(apart * closest) - apart * ORDER_REACH * Math.sin(apart * closest)) / (1 + (apart * ORDER_REACH) ** 2);
  const ofAny = Array.from(q, (a, i) =>
    q.map((b, j) => {
      const ripples = fading[i] * fading[j] * (beyond(a - b) - beyond(a + b));
      return (
        ripples + DENSITY ** 2 * hollow[i] * hollow[j] + (i === j ? noise[i] ** 2 + (ROUGHNESS * usual[i]) ** 2 : 0)
      );
    }),
  );
  // The range starts in the trough before the first halo. That keeps the background from soaring above the profile there.
  const atStart = ofAny[0][0] + (START_SPREADS[atoms.isOpen ? "open" : "dense"] * q[0]) ** 2;
  const expected = ofAny[0].map((own) => (own * (START_FACTOR - 1) * q[0]) / atStart);
  const ofStructure = ofAny.map((row) => row.map((own, j) => own - (row[0] * ofAny[0][j]) / atStart));
  const factor = choleskyFactor(
    ofStructure.map((row, i) =>
      row.map((own, j) => {
        const bend = BEND ** 2 * usual[i] * usual[j] * Math.exp(-0.5 * ((logs[i] - logs[j]) / BEND_SPAN) ** 2);
        return own + bend + terms[0][i] * terms[0][j] + terms[1][i] * terms[1][j] + terms[2][i] * terms[2][j];
      }),
    ),
  );
  if (!factor) return undefined;

  const measured = inF(intensity);
  function atomsAt(events: number): { shape: Float64Array; weights: number[] } {
    const shape = inF(q.map((own) => level * atoms.repeated(own, events))).map((own, i) => own + expected[i]);
    const solved = solveFactored(factor as Float64Array[], shape);
    const size = dot(solved, shape);
    return { shape, weights: solved.map((weight) => weight / size) };
  }
  const solved = solveFactored(factor, measured);
  const scores = EVENTS.map((events) => {
    const { shape, weights } = atomsAt(events);
    return (dot(weights, measured) * dot(shape, solved)) / 2 - events;
  });
  const best = Math.max(...scores);
  const { shape, weights } = atomsAt(EVENTS[scores.indexOf(best)]);
  // Where the profile says little, the likeliest thickness is 0, which no specimen has. The mean is not.
  const odds = scores.map((score) => Math.exp(score - best));
  const events = dot(odds, EVENTS) / sum(odds);
  const fitted = dot(weights, measured);
  const share = fitted > LEAST_SHARE ? fitted : 1;
  return {
    scale: share * level,
    isFitted: fitted > LEAST_SHARE,
    events,
    reduced(values) {
      const own = inF(values);
      const amount = dot(weights, own);
      const pulls = solveFactored(
        factor,
        own.map((value, i) => value - amount * shape[i]),
      );
      return Float64Array.from(ofStructure, (row, i) => (dot(row, pulls) + amount * expected[i]) / share);
    },
  };
}
