// One scan's spots, ready to be matched to the crystals.
import type { Backend } from "../../compute/backend.ts";
import { resultsAt } from "../../compute/frame-work.ts";
import { indices } from "../../core/arrays.ts";
import { type Control, partOf } from "../../core/control.ts";
import type { Lattice } from "../../core/crystal/crystal.ts";
import type { Matrix3 } from "../../core/crystal/rotations.ts";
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
}

export interface Answers {
  /** Clearly different ones, the best first. */
  readonly rivals: readonly Answer[];
  readonly second?: Answer;
}

/** The patterns of so many positions are held at once. */
const BAND_POSITIONS = 4096;
/** How many rough orientations are refined. Twelve variants of a pseudo-cubic crystal are rarely all alike. */
const REFINED = { trial: 3, final: 8 };

export function answersIn(values: Float32Array | Float64Array): Answers {
  const rivals: Answer[] = [];
  for (let at = 0; at < values.length; at += ANSWER.length) {
    const answer = {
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

  async #match(positions: ArrayLike<number>, trials: readonly Optics[], isFinal: boolean, control: Control) {
    const { reach, ...library } = this.library;
    const effort = {
      refined: isFinal ? REFINED.final : REFINED.trial,
      seeksSecond: Number(isFinal),
      ...(!isFinal && { rolls: 0 }),
    };
    const setting = { ...RULES, ...library, ...this.spots.visibility(trials[0].toSpecimen), ...effort };
    return await matchPatterns(this.backend, this.spots.patterns(positions, trials, reach), setting, control);
  }

  /** Under each of the optics, the best answer at each of the positions. */
  async tryOut(
    positions: readonly number[],
    trials: readonly Optics[],
    control: Control,
  ): Promise<(Answer | undefined)[][]> {
    const found = await this.#match(positions, trials, false, { signal: control.signal });
    return trials.map((_, trial) =>
      positions.map((_, i) => answersIn(resultsAt(found, trial * positions.length + i)).rivals[0]),
    );
  }

  /** Gives the answers at any position of the scan. They are kept as plain numbers, which take far less room. */
  async matchAll(optics: Optics, control: Control): Promise<(position: number) => Answers> {
    const { positions } = this.spots;
    const bands: Awaited<ReturnType<typeof matchPatterns>>[] = [];
    for (let first = 0; first < positions; first += BAND_POSITIONS) {
      const part = partOf(control, bands.length, Math.ceil(positions / BAND_POSITIONS));
      bands.push(await this.#match(indices(Math.min(BAND_POSITIONS, positions - first), first), [optics], true, part));
    }
    return (position) => answersIn(resultsAt(bands[Math.floor(position / BAND_POSITIONS)], position % BAND_POSITIONS));
  }

  index(spots: readonly Spot[], { matrix, crystal }: Pick<Answer, "matrix" | "crystal">, optics: Optics): Indexed[] {
    return indexSpots(spots, matrix, this.crystals[crystal].primitive, optics, this.library.wavelength);
  }
}
