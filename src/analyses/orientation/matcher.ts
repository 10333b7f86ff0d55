// One scan's spots, ready to be matched to the crystals.
import type { Backend } from "../../compute/backend.ts";
import { resultsAt } from "../../compute/frame-work.ts";
import { indices } from "../../core/arrays.ts";
import { type Control, partOf } from "../../core/control.ts";
import type { Lattice } from "../../core/crystal/crystal.ts";
import { type Matrix3, misorientation } from "../../core/crystal/rotations.ts";
import { sum } from "../../core/maths.ts";
import { type Indexed, indexSpots } from "./indexing.ts";
import type { Library } from "./library.ts";
import { matchPatterns } from "./matching/match.ts";
import { ANSWER, RULES } from "./matching/rules.ts";
import type { Optics, Spot, Spots } from "./spots.ts";

/** The matching's rules explain the numbers. */
export interface Answer {
  readonly matrix: Matrix3;
  readonly crystal: number;
  readonly score: number;
  readonly evidence: number;
  readonly matched: number;
  readonly explained: number;
  readonly tiltError: number;
  /** At which it was matched. */
  readonly tolerance: number;
}

export interface Answers {
  /** Clearly different ones, the best first. */
  readonly rivals: readonly Answer[];
  readonly second?: Answer;
}

/** The patterns of so many positions are held at once. */
const BAND_POSITIONS = 4096;
/** Trials of a calibration are many, and need only the usual pattern to be right. */
const EFFORTS = {
  trial: { refined: 3, seedSpots: 4, mostPairs: 60, rolls: 0, seeksSecond: 0 },
  strained: { refined: 4, seedSpots: 4, mostPairs: 200, seeksSecond: 0 },
  full: { refined: 8, mostPairs: 600, seeksSecond: 1 },
};
/**
 * A pattern that is less explained than this is matched again, at a tolerance that allows strains of 4%. Much fits by
 * chance there, so the new answer needs so many spots, and must explain this share.
 */
const STRAINED = { retriedBelow: 0.7, tolerance: 0.012, matched: 10, explained: 0.8 };

function answersIn(values: Float32Array | Float64Array, tolerance: number): Answers {
  const rivals: Answer[] = [];
  for (let at = 0; at < values.length; at += ANSWER.length) {
    const answer = {
      tolerance,
      matrix: values.subarray(at, at + 9),
      crystal: values[at + ANSWER.crystal],
      score: values[at + ANSWER.score],
      evidence: values[at + ANSWER.evidence],
      matched: values[at + ANSWER.matched],
      explained: values[at + ANSWER.explained],
      tiltError: values[at + ANSWER.tiltError],
    };
    if (values[at + ANSWER.isSecond]) return { rivals, second: answer };
    rivals.push(answer);
  }
  return { rivals };
}

/** In radians. Answers of different crystals are as far apart as can be. */
export function angleBetween(a: Answer, b: Answer, crystals: readonly Lattice[]): number {
  return a.crystal === b.crystal ? misorientation(a.matrix, b.matrix, crystals[a.crystal].symmetries) : Math.PI;
}

export class Matcher {
  readonly spots: Spots;
  readonly crystals: readonly Lattice[];
  readonly library: Library;
  readonly backend: Backend;

  constructor(spots: Spots, crystals: readonly Lattice[], library: Library, backend: Backend) {
    this.spots = spots;
    this.crystals = crystals;
    this.library = library;
    this.backend = backend;
  }

  async #match(
    positions: ArrayLike<number>,
    trials: readonly Optics[],
    effort: keyof typeof EFFORTS,
    control: Control,
  ) {
    const { reach, ...library } = this.library;
    const { thresholds } = this.spots;
    const setting = { ...RULES, ...library, ...EFFORTS[effort], thresholds, window: this.spots.windowOf(trials[0]) };
    return await matchPatterns(this.backend, this.spots.patterns(positions, trials, reach), setting, control);
  }

  /** Under each of the optics, the best answer at each of the positions. */
  async tryOut(
    positions: readonly number[],
    trials: readonly Optics[],
    control: Control,
  ): Promise<(Answer | undefined)[][]> {
    const found = await this.#match(positions, trials, "trial", { signal: control.signal });
    return trials.map(({ tolerance }, trial) =>
      positions.map((_, i) => answersIn(resultsAt(found, trial * positions.length + i), tolerance).rivals[0]),
    );
  }

  async #matchBand(positions: Int32Array, optics: Optics, control: Control): Promise<(index: number) => Answers> {
    const found = await this.#match(positions, [optics], "full", control);
    const usualAt = (index: number): Answers => {
      const answers = answersIn(resultsAt(found, index), optics.tolerance);
      const { rivals, second } = answers;
      // The outer spots of a strained grain can pass for a second one.
      return second && angleBetween(rivals[0], second, this.crystals) < RULES.sameAnswer ? { rivals } : answers;
    };
    const { offsets } = this.spots.peaks;
    const retried = indices(positions.length).filter((index) => {
      const { rivals, second } = usualAt(index);
      const explained = (rivals[0]?.explained ?? 0) + (second && second.matched > 3 ? second.explained : 0);
      return (
        explained < STRAINED.retriedBelow &&
        offsets[positions[index] + 1] - offsets[positions[index]] > STRAINED.matched
      );
    });
    if (retried.length === 0) return usualAt;
    const { tolerance } = STRAINED;
    const again = await this.#match(
      retried.map((index) => positions[index]),
      [{ ...optics, tolerance }],
      "strained",
      { signal: control.signal },
    );
    const strainedAt = (retry: number): Answers => answersIn(resultsAt(again, retry), tolerance);
    const retries = new Int32Array(positions.length).fill(-1);
    for (const [retry, index] of retried.entries()) {
      const [best] = strainedAt(retry).rivals;
      if (best?.matched >= STRAINED.matched && best.explained >= STRAINED.explained) retries[index] = retry;
    }
    return (index) => (retries[index] < 0 ? usualAt(index) : strainedAt(retries[index]));
  }

  /** Gives the answers at any position of the scan. They are kept as plain numbers, which take far less room. */
  async matchAll(optics: Optics, control: Control): Promise<(position: number) => Answers> {
    const { positions } = this.spots;
    const bands: ((index: number) => Answers)[] = [];
    for (let first = 0; first < positions; first += BAND_POSITIONS) {
      const part = partOf(control, bands.length, Math.ceil(positions / BAND_POSITIONS));
      bands.push(await this.#matchBand(indices(Math.min(BAND_POSITIONS, positions - first), first), optics, part));
    }
    return (position) => bands[Math.floor(position / BAND_POSITIONS)](position % BAND_POSITIONS);
  }

  /** How far an answer from elsewhere explains these spots. Its share is of their amplitudes. */
  fitOf(spots: readonly Spot[], answer: Answer, optics: Optics): Pick<Answer, "matched" | "explained"> {
    const lightOf = (some: readonly Spot[]): number => sum(some.map(({ intensity }) => Math.sqrt(intensity)));
    const indexed = this.index(spots, answer, optics).map(({ spot }) => spot);
    return { matched: indexed.length, explained: lightOf(indexed) / lightOf(spots) };
  }

  index(spots: readonly Spot[], { matrix, crystal, tolerance }: Answer, optics: Optics): Indexed[] {
    return indexSpots(
      spots,
      matrix,
      this.crystals[crystal].primitive,
      { ...optics, tolerance },
      this.library.wavelength,
    );
  }
}
