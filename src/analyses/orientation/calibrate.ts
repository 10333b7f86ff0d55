// The crystal as its own standard: the pixel size, the camera's distortion, and the width of the rocking curves.
import type { Ellipse } from "../../core/calibration.ts";
import type { Control } from "../../core/control.ts";
import { DEGREE } from "../../core/crystal/rotations.ts";
import { determinant, eigenvalues, inverse, type Matrix, multiply } from "../../core/linear-algebra.ts";
import { clamp, mean, median, sum } from "../../core/maths.ts";
import { spreadOf } from "../../core/robust.ts";
import { type Strain, strainOf } from "./indexing.ts";
import type { Answer, Matcher } from "./matcher.ts";
import { REFLECTION_VALUES } from "./matching/rules.ts";
import type { Optics } from "./spots.ts";

export interface Known {
  /** From the detector's axes to the scan's, and what makes the patterns round. */
  readonly orientation: Matrix;
  readonly rounding: Matrix;
  readonly pixel?: number;
  readonly precession: number;
  readonly holdsPixel: boolean;
  readonly holdsEllipse: boolean;
}

export interface Calibrated {
  readonly optics: Optics;
  /** The mean score of the sample, and the median share of a pattern that is explained. */
  readonly score: number;
  readonly explained: number;
  /** The standard error of the pixel size and of the stretch, as a share. */
  readonly error: number;
  /** A clearly different pixel size that fits nearly as well. */
  readonly rivalPixel?: number;
}

const SURVEYED = 1024;
/** So many patterns refine a calibration, and so many of those compare trials. */
const SAMPLED = 64;
const COMPARED = 20;
/** Pixel sizes are tried in steps of this factor, at a tolerance that bridges them and a camera's distortion. */
const SCALE_STEP = 1.02;
const LOOSE = 0.008;
const NEAR_STEPS = 4;
/** The usual innermost spot of a pattern lies between the crystals' first reflection and this, in 1/Å. */
const FURTHEST_INNERMOST = 1.1;
/** A calibration that explains this share of a usual pattern needs no wider search. */
const SETTLED_SHARE = 0.8;
/** A pixel size with this share of the best one's score is its rival. */
const RIVAL_SHARE = 0.85;
const SIGNIFICANT_ERRORS = 3;
const TRIED = {
  tolerance: [0.003, 0.005, 0.008, 0.012],
  width: [0.003, 0.006, 0.012],
};

function evenly<Item>(items: readonly Item[], most: number): Item[] {
  const count = Math.min(most, items.length);
  return Array.from({ length: count }, (_, i) => items[Math.floor(((i + 0.5) * items.length) / count)]);
}

/** Patterns from all over the scan, among the richer half of those that have spots. */
export function sampleOf({ spots }: Matcher): number[] {
  const { offsets } = spots.peaks;
  const countAt = (position: number): number => offsets[position + 1] - offsets[position];
  const lit = Array.from({ length: spots.positions }, (_, position) => position).filter(
    (position) => countAt(position) > 3,
  );
  // Faint strays are as many on a film as on a crystal, so patterns are ranked by the light in their spots.
  const surveyed = evenly(lit, SURVEYED);
  const light = surveyed.map((position) =>
    sum(spots.at(position, [1, 0, 0, 1]).map(({ intensity }) => Math.sqrt(intensity))),
  );
  const least = Math.max(median(light), Math.max(...light) / 5);
  return evenly(
    surveyed.filter((_, i) => light[i] >= least),
    SAMPLED,
  );
}

const scoreOf = (answers: readonly (Answer | undefined)[]): number =>
  mean(answers.map((answer) => Math.max(0, answer?.score ?? 0)));

/** Of the camera, from all that takes the detector's steps to the specimen's. */
export function distortionOf([a, b, c, d]: Matrix): Ellipse | undefined {
  const [down, both, across] = [a * a + c * c, a * b + c * d, b * b + d * d];
  const [least, most] = eigenvalues([down, both, both, across]);
  const stretch = Math.sqrt(most / least);
  return stretch < 1 + 1e-6 ? undefined : { stretch, angleDeg: Math.atan2(-2 * both, across - down) / 2 / DEGREE };
}

class Calibrator {
  readonly #matcher: Matcher;
  readonly #known: Known;
  readonly #sample: readonly number[];
  readonly #control: Control;

  constructor(matcher: Matcher, known: Known, sample: readonly number[], control: Control) {
    this.#matcher = matcher;
    this.#known = known;
    this.#sample = sample;
    this.#control = control;
  }

  async #scores(trials: readonly Optics[]): Promise<number[]> {
    return (await this.#matcher.tryOut(evenly(this.#sample, COMPARED), trials, this.#control)).map(scoreOf);
  }

  /** Takes the strain that most patterns share for the camera's. */
  async step(optics: Optics): Promise<Calibrated> {
    const { holdsPixel, holdsEllipse, orientation, rounding } = this.#known;
    const [answers] = await this.#matcher.tryOut(this.#sample, [optics], this.#control);
    const explained = median(answers.map((answer) => answer?.explained ?? 0));
    const strains = answers.flatMap((answer, i): Strain | [] => {
      if (!answer || answer.explained < 0.8 * explained) return [];
      return (
        strainOf(
          this.#matcher.index(this.#matcher.spots.at(this.#sample[i], optics.toSpecimen), answer, optics),
          optics.pixel,
        ) ?? []
      );
    });
    const [along, across, shear] = (["along", "across", "shear"] as const).map((part) =>
      median(strains.map((strain) => strain[part])),
    );
    const scatter = Math.max(
      spreadOf(strains.map((strain) => strain.along - strain.across)).deviation,
      median(strains.map(({ error }) => error)),
    );
    const error = scatter / Math.sqrt(Math.max(1, strains.length));
    const stretch: Matrix = [1 + along, shear, shear, 1 + across];
    const size = Math.sqrt(determinant(stretch));
    const fitted = multiply(stretch.map((value) => value / size) as unknown as Matrix, optics.toSpecimen);
    const isRound = (distortionOf(fitted)?.stretch ?? 1) - 1 < SIGNIFICANT_ERRORS * error;
    const toSpecimen = holdsEllipse
      ? multiply(orientation, rounding)
      : isRound
        ? orientation
        : withoutTurn(fitted, orientation);
    return {
      optics: { ...optics, toSpecimen, pixel: optics.pixel * (holdsPixel ? 1 : size) },
      score: scoreOf(answers),
      explained,
      error,
    };
  }

  /** The pixel sizes among these that fit better than their neighbours, each refined, the best first. */
  async bestOf(start: Optics, pixels: readonly number[]): Promise<Calibrated[]> {
    const scores = await this.#scores(pixels.map((pixel) => ({ ...start, pixel })));
    const peaks = pixels
      .map((pixel, i) => ({ pixel, score: scores[i] }))
      .filter(
        ({ score }, i) =>
          score >= (scores[i - 1] ?? 0) && score >= (scores[i + 1] ?? 0) && score >= Math.max(...scores) / 2,
      )
      .sort((a, b) => b.score - a.score);
    const refined: Calibrated[] = [];
    for (const { pixel } of peaks.slice(0, 4)) {
      let found = await this.step({ ...start, pixel });
      for (const tolerance of [LOOSE, TRIED.tolerance[1]]) found = await this.step({ ...found.optics, tolerance });
      refined.push(found);
    }
    return refined.sort((a, b) => b.score - a.score);
  }

  async tuned(start: Optics): Promise<Optics> {
    let optics = start;
    for (const name of ["width", "tolerance"] as const) {
      const scores = await this.#scores(TRIED[name].map((value) => ({ ...optics, [name]: value })));
      optics = { ...optics, [name]: TRIED[name][scores.indexOf(Math.max(...scores))] };
    }
    return optics;
  }
}

/** Two stretches make a small turn too, which no camera's ellipse has. */
function withoutTurn(toSpecimen: Matrix, orientation: Matrix): Matrix {
  const [a, b, c, d] = multiply(inverse(orientation), toSpecimen);
  const length = Math.hypot(a + d, c - b);
  const [cos, sin] = [(a + d) / length, (c - b) / length];
  return multiply(orientation, multiply([cos, sin, -sin, cos], [a, b, c, d]));
}

function possiblePixels({ spots, library }: Matcher, sample: readonly number[], toSpecimen: Matrix): number[] {
  const innermostPx = median(
    sample.map((position) => {
      const found = spots.at(position, toSpecimen);
      const usual = median(found.map(({ intensity }) => intensity));
      return Math.min(...found.filter(({ intensity }) => intensity >= usual).map(({ radius }) => radius));
    }),
  );
  const first = Math.min(
    ...library.reflectionStarts.slice(0, -1).map((start) => library.reflections[REFLECTION_VALUES * start + 3]),
  );
  const furthest = clamp(FURTHEST_INNERMOST, 2 * first, 6 * first);
  const steps = Math.ceil(Math.log(furthest / first) / Math.log(SCALE_STEP)) + NEAR_STEPS;
  return Array.from({ length: steps }, (_, i) => (first / innermostPx) * SCALE_STEP ** (i - NEAR_STEPS));
}

export async function calibrate(
  matcher: Matcher,
  known: Known,
  sample: readonly number[],
  control: Control,
): Promise<Calibrated> {
  const calibrator = new Calibrator(matcher, known, sample, control);
  const { pixel = 1, precession } = known;
  const start = {
    toSpecimen: multiply(known.orientation, known.rounding),
    pixel,
    precession,
    tolerance: LOOSE,
    width: TRIED.width[1],
  };
  const steps = known.holdsPixel ? 0 : NEAR_STEPS;
  const near = Array.from({ length: 2 * steps + 1 }, (_, i) => pixel * SCALE_STEP ** (i - steps));
  let [best, ...others] = known.pixel ? await calibrator.bestOf(start, near) : [];
  if (!known.holdsPixel && !(best?.explained >= SETTLED_SHARE)) {
    const wide = await calibrator.bestOf(start, possiblePixels(matcher, sample, start.toSpecimen));
    // What was recorded stands, unless another size fits clearly better.
    if (!best || RIVAL_SHARE * wide[0].score > best.score) [best, ...others] = wide;
  }
  const rival = others.find(
    ({ optics, score }) =>
      score > RIVAL_SHARE * best.score && Math.abs(optics.pixel / best.optics.pixel - 1) > SCALE_STEP - 1,
  );
  return { ...(await calibrator.step(await calibrator.tuned(best.optics))), rivalPixel: rival?.optics.pixel };
}
