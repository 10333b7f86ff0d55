// The crystal as its own standard: the pixel size, the camera's distortion, and the width of the rocking curves.
import type { Ellipse } from "../../../core/calibration.ts";
import type { Control } from "../../../core/control.ts";
import type { Lattice } from "../../../core/crystal/crystal.ts";
import { DEGREE, determinant3 } from "../../../core/crystal/rotations.ts";
import type { Pair } from "../../../core/geometry.ts";
import { determinant, eigenvalues, inverse, type Matrix, multiply } from "../../../core/linear-algebra.ts";
import { clamp, mean, median, sum } from "../../../core/maths.ts";
import { percentile, spreadOf } from "../../../core/robust.ts";
import { believed, INDEXED } from "../choice/verdicts.ts";
import { strainOf } from "../indexing.ts";
import { type Answer, angleBetween, type Matcher } from "../matcher.ts";
import { REFLECTION_VALUES } from "../matching/rules.ts";
import { type Optics, PLAIN_CAMERA } from "../spots.ts";
import { byMerit, contest, isByChance, type Trial } from "./contest.ts";
import { NO_WARP, refinedWarp } from "./warp.ts";

export interface Known {
  /** From the detector's axes to the scan's, and what makes the patterns round. */
  readonly orientation: Matrix;
  readonly rounding: Matrix;
  readonly pixel?: number;
  readonly precession: number;
  readonly holdsPixel: boolean;
  readonly holdsEllipse: boolean;
}

export interface Calibrated extends Trial {
  /** A clearly different pixel size that fits nearly as well. */
  readonly rivalPixel?: number;
  readonly isByChance: boolean;
}

const SURVEYED = 1024;
/** So many patterns refine a calibration, and so many of those compare trials. */
const SAMPLED = 64;
const COMPARED = 20;
/** Tolerances at which pixel sizes are tried, in steps of so many of them. */
const TIGHT = 0.004;
const LOOSE = 0.008;
const SCALE_STEP = 2.5;
/** Sizes within this factor of the nominal one are tried first. */
const NEAR = 1.085;
/** No distortion is left if a clean pattern is explained so far. */
const UNDISTORTED_SHARE = 0.88;
/** The usual innermost spot of a pattern lies between the crystals' first reflection and this, in 1/Å. */
const FURTHEST_INNERMOST = 1.1;
/** A calibration that explains this share of a usual pattern needs no wider search. */
const SETTLED_SHARE = 0.75;
/** Many patterns show two grains, or a phase that was not given. One at this rank is clean, and those nearly as well explained. */
const CLEANEST = 0.8;
const CLEAN_SHARE = 0.9;
const SAME_GRAIN = 5 * DEGREE;
const SIGNIFICANT_ERRORS = 3;
/** A size that was fitted to the sample gains a little on it by that alone. A real gain is more than this factor. */
const IMPROVING = 1.05;
/** A stretch that is known no better than this is as uncertain as cameras are distorted, and only follows stray spots. */
const MOST_STRETCH_ERROR = 0.01;
const TRIED = {
  tolerance: [0.003, 0.005, 0.008, 0.012],
  width: [0.003, 0.006, 0.012],
};

function evenly<Item>(items: readonly Item[], most: number): Item[] {
  const count = Math.min(most, items.length);
  return Array.from({ length: count }, (_, i) => items[Math.floor(((i + 0.5) * items.length) / count)]);
}

/** Patterns from all over the scan, but for the poorest. */
export function sampleOf({ spots }: Matcher): number[] {
  const { offsets } = spots.peaks;
  const countAt = (position: number): number => offsets[position + 1] - offsets[position];
  const lit = Array.from({ length: spots.positions }, (_, position) => position).filter(
    (position) => countAt(position) > 3,
  );
  // Faint strays are as many on a film as on a crystal, so patterns are ranked by the light in their spots.
  const surveyed = evenly(lit, SURVEYED);
  const light = surveyed.map((position) =>
    sum(spots.at(position, PLAIN_CAMERA).map(({ intensity }) => Math.sqrt(intensity))),
  );
  const [poor, bright] = [percentile(light, 0.25), Math.max(...light) / 5];
  // A light phase is faint beside a heavy one's zone axis, but its spots are clear, which a film's are not.
  return evenly(
    surveyed.filter((position, i) => light[i] >= poor && (light[i] >= bright || spots.clearAt(position).length > 2)),
    SAMPLED,
  );
}

const scoreOf = (answers: readonly (Answer | undefined)[]): number =>
  mean(answers.map((answer) => Math.max(0, answer?.score ?? 0)));

/** The patterns of one grain count as the root of their number, or a large grain of another phase could decide. */
function weightsOf(answers: readonly (Answer | undefined)[], crystals: readonly Lattice[]): number[] {
  const found = answers.filter((answer) => answer !== undefined);
  const alike = (answer: Answer): number =>
    found.filter((other) => angleBetween(answer, other, crystals) < SAME_GRAIN).length;
  return answers.map((answer) => (answer ? 1 / Math.sqrt(alike(answer)) : 0));
}

/** Of the camera, from all that takes the detector's steps to the specimen's. */
export function distortionOf([a, b, c, d]: Matrix): Ellipse | undefined {
  const [down, both, across] = [a * a + c * c, a * b + c * d, b * b + d * d];
  const [least, most] = eigenvalues([down, both, both, across]);
  const stretch = Math.sqrt(most / least);
  return stretch < 1 + 1e-6 ? undefined : { stretch, angleDeg: Math.atan2(-2 * both, across - down) / 2 / DEGREE };
}

const excessOf = (toSpecimen: Matrix): number => (distortionOf(toSpecimen)?.stretch ?? 1) - 1;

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

  async #scores(trials: readonly Optics[], positions = this.#sample): Promise<number[]> {
    return (await this.#matcher.tryOut(evenly(positions, COMPARED), trials, this.#control)).map(scoreOf);
  }

  /** Takes the strain that most patterns share for the camera's. */
  async step(start: Optics): Promise<Trial> {
    const { holdsPixel, holdsEllipse, orientation, rounding } = this.#known;
    const [answers] = await this.#matcher.tryOut(this.#sample, [start], this.#control);
    const explained = percentile(
      answers.map((answer) => answer?.explained ?? 0),
      CLEANEST,
    );
    const indexedBy = (camera: Optics) =>
      answers.map((answer, i) =>
        answer && answer.explained >= CLEAN_SHARE * explained
          ? this.#matcher.index(this.#matcher.spots.at(this.#sample[i], camera), answer, camera)
          : [],
      );
    const indexed = indexedBy(start);
    const warp = holdsPixel ? NO_WARP : refinedWarp(start.warp, indexed.flat(), start.pixel);
    const optics = { ...start, warp };
    const strains = (warp.every((part, i) => part === start.warp[i]) ? indexed : indexedBy(optics)).flatMap(
      (spots) => strainOf(spots, optics.pixel) ?? [],
    );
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
    const isRound = error > MOST_STRETCH_ERROR || excessOf(fitted) < SIGNIFICANT_ERRORS * error;
    const toSpecimen = holdsEllipse
      ? multiply(orientation, rounding)
      : isRound
        ? orientation
        : withoutTurn(fitted, orientation);
    const weights = weightsOf(answers, this.#matcher.crystals);
    const cells = this.#matcher.crystals.map(({ primitive }) => Math.cbrt(Math.abs(determinant3(primitive))));
    return {
      cellAngstrom: mean(answers.flatMap((answer) => (answer ? cells[answer.crystal] : []))) || cells[0],
      optics: { ...optics, toSpecimen, pixel: optics.pixel * (holdsPixel ? 1 : size) },
      score: sum(weights.map((weight, i) => weight * Math.max(0, answers[i]?.score ?? 0))),
      votes: answers.map((answer, i) =>
        answer && answer.explained >= SETTLED_SHARE && believed({ rivals: [answer] }).rivals.length > 0
          ? weights[i]
          : 0,
      ),
      leads: answers.map((answer) => (answer && answer.evidence >= INDEXED.evidence ? answer.score : 0)),
      weights,
      addedStretch: Math.min(excessOf(toSpecimen), excessOf(multiply(toSpecimen, inverse(rounding)))),
      clean: this.#sample.filter((_, i) => indexed[i].length > 0),
      explained,
      error,
    };
  }

  /** The pixel sizes in a range that fit better than their neighbours, each refined. */
  async #peaksIn(start: Optics, [least, most]: Pair): Promise<Trial[]> {
    const step = SCALE_STEP * start.tolerance;
    const pixels = Array.from(
      { length: Math.round(Math.log(most / least) / step) + 1 },
      (_, i) => least * Math.exp(i * step),
    );
    const scores = await this.#scores(pixels.map((pixel) => ({ ...start, pixel })));
    const peaks = pixels
      .map((pixel, i) => ({ pixel, score: scores[i] }))
      .filter(
        ({ score }, i) =>
          score >= (scores[i - 1] ?? 0) && score >= (scores[i + 1] ?? 0) && score >= Math.max(...scores) / 2,
      )
      .sort((a, b) => b.score - a.score);
    const refined: Trial[] = [];
    for (const { pixel } of peaks.slice(0, 4)) {
      let found = await this.step({ ...start, pixel });
      for (const tolerance of [TRIED.tolerance[1], TRIED.tolerance[0]])
        found = await this.step({ ...found.optics, tolerance });
      refined.push(found);
    }
    return refined;
  }

  /** The best first. A tight tolerance is surer, and a loose one finds a distortion that nothing has shown yet. */
  async bestIn(start: Optics, range: Pair): Promise<Trial[]> {
    const found = await this.#peaksIn({ ...start, tolerance: TIGHT }, range);
    if (!found.some(({ explained }) => explained >= UNDISTORTED_SHARE))
      found.push(...(await this.#peaksIn(start, range)));
    return found.sort(byMerit);
  }

  /** A change that the spots' scatter could make must show that it fits better than what was recorded. */
  async orNominal({ optics, error }: Trial, pixel: number): Promise<Optics> {
    const errors = Math.abs(optics.pixel / pixel - 1) / error;
    const nominal = { ...optics, pixel };
    if (!(errors < SIGNIFICANT_ERRORS)) return optics;
    if (errors < 1) return nominal;
    const [refined, recorded] = (await this.#matcher.tryOut(this.#sample, [optics, nominal], this.#control)).map(
      scoreOf,
    );
    return refined > IMPROVING * recorded ? optics : nominal;
  }

  async tuned({ optics: start, clean }: Trial): Promise<Optics> {
    if (clean.length === 0) return start;
    let optics = start;
    for (const name of ["width", "tolerance"] as const) {
      const scores = await this.#scores(
        TRIED[name].map((value) => ({ ...optics, [name]: value })),
        clean,
      );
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

function possiblePixels({ spots, library }: Matcher, sample: readonly number[]): Pair {
  const innermostPx = median(
    sample.map((position) => {
      const found = spots.at(position, PLAIN_CAMERA);
      const usual = median(found.map(({ intensity }) => intensity));
      return Math.min(...found.filter(({ intensity }) => intensity >= usual).map(({ radius }) => radius));
    }),
  );
  const first = Math.min(
    ...library.reflectionStarts.slice(0, -1).map((start) => library.reflections[REFLECTION_VALUES * start + 3]),
  );
  const furthest = clamp(FURTHEST_INNERMOST, 2 * first, 6 * first);
  return [first / NEAR / innermostPx, furthest / innermostPx];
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
    warp: NO_WARP,
    pixel,
    precession,
    tolerance: LOOSE,
    width: TRIED.width[1],
  };
  const near: Pair = known.holdsPixel ? [pixel, pixel] : [pixel / NEAR, pixel * NEAR];
  const close = known.pixel ? await calibrator.bestIn(start, near) : [];
  const isSettled = known.holdsPixel || close[0]?.explained >= SETTLED_SHARE;
  const wide = isSettled ? [] : await calibrator.bestIn(start, possiblePixels(matcher, sample));
  const { taken, rival } = contest(close, wide, known.pixel);
  const last = await calibrator.step(await calibrator.tuned(taken));
  return {
    ...last,
    optics: known.pixel ? await calibrator.orNominal(last, known.pixel) : last.optics,
    rivalPixel: rival?.optics.pixel,
    isByChance: isByChance(last, known.pixel),
  };
}
