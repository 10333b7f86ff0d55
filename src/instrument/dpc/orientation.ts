// The scan's orientation from the centre of mass, and how far the data bears it out.

import type { Fourier } from "../../core/fft.ts";
import { type Pair, wrapDegrees } from "../../core/geometry.ts";
import type { OrientationOptions } from "../options.ts";
import type { VectorField } from "./center-of-mass.ts";
import { taperOf } from "./faded-spectrum.ts";
import { type DarkFields, DarkFieldWitness, isClear, type Match, reversed, strongerOf } from "./polarity.ts";
import { type CurlFit, minimiseCurl, type Orientation } from "./rotation.ts";
import { DpcSignal } from "./signal.ts";

export interface DpcInput {
  /** Rid of descan, and on round pixels. */
  readonly field: VectorField;
  /** Absent where they are no evidence of the phase's sign. */
  readonly darkFields?: DarkFields;
  /** At least 3 × 3. */
  readonly shape: Pair;
  /** The column step over the row step. */
  readonly aspect: number;
  /** The step in units of the finest period that the aperture's radius resolves, if it is known. */
  readonly coarseness?: number;
  readonly fourier: Fourier;
}

export interface FoundOrientation extends CurlFit {
  /** The curl ratio that the other transposition would leave. */
  readonly otherCurlRatio: number;
  /** For the rotation that was chosen, so never negative. */
  readonly darkField: Match;
  readonly polarityIsClear: boolean;
  readonly rotationIsClear: boolean;
  readonly transposeIsClear: boolean;
  /** A lattice that is finer than the step shows a false one, at another angle. */
  readonly mayBeAliased: boolean;
}

const FADED_SHARE = 0.2;
const PRECISE_DEG = 0.5;
/** Three standard errors stay within 4 degrees. */
const CLEAR_DEG = 1.3;
/** A rotation that is off by this much costs DPC under 1% of its contrast. */
const HARMLESS_DEG = 5;
/** A signal of fewer frequencies than this is taken for a lattice. */
const CRYSTAL_SAMPLES = 30;
/** In curl, over the other transposition. Straight domain walls fit both, but for their staircase of pixels. */
const [LEAST_LEAD, LEAST_LEAD_OF_FIELD] = [0.02, 0.2];
/** A single frequency fits both transpositions alike, and rounding must not choose between them. */
const TIED_RATIO = 1e-9;
const NO_MATCH: Match = { correlation: 0, significance: 0, measured: new Float64Array() };

export class OrientationFinder {
  readonly #input: DpcInput;
  readonly #signal: DpcSignal;
  readonly #witness?: DarkFieldWitness;
  readonly #found = new Map<boolean | undefined, FoundOrientation>();

  constructor(input: DpcInput) {
    const { field, darkFields, shape, aspect, fourier } = input;
    const taper = taperOf(shape, FADED_SHARE);
    this.#input = input;
    this.#signal = new DpcSignal(field, shape, aspect, taper, fourier);
    this.#witness = darkFields && new DarkFieldWitness(darkFields, shape, taper, fourier);
  }

  /** The central differences of every position where they are precise, and the signal's own frequencies elsewhere. */
  #curlFit(transposed: boolean): CurlFit {
    const { field, shape, aspect } = this.#input;
    const plain = minimiseCurl(field, shape, transposed, aspect);
    const filtered = this.#signal.fit(transposed);
    const apartDeg = axesApartDeg(plain.rotationDeg, filtered.rotationDeg);
    const confirmed = plain.uncertaintyDeg <= PRECISE_DEG && apartDeg <= 2 * PRECISE_DEG;
    return confirmed || this.#signal.strength === 0 ? plain : filtered;
  }

  find(givenTranspose?: boolean): FoundOrientation {
    const found = this.#found.get(givenTranspose) ?? this.#search(givenTranspose);
    this.#found.set(givenTranspose, found);
    return found;
  }

  #search(givenTranspose: boolean | undefined): FoundOrientation {
    const signal = this.#signal;
    const { field, shape, aspect, coarseness = 0 } = this.#input;
    const ratios = [false, true].map(
      (hand) => (signal.strength > 0 ? signal.fit(hand) : minimiseCurl(field, shape, hand, aspect)).curlRatio,
    );
    const transposed = givenTranspose ?? ratios[1] < ratios[0] - TIED_RATIO;
    const own = ratios[Number(transposed)];
    const other = ratios[Number(!transposed)];
    const fit = this.#curlFit(transposed);
    // Bright peaks are no evidence here: defocus reverses one reflection's contrast and not the next one's.
    const { near, far } = this.#witness?.match(signal.predictDarkField(fit)) ?? { near: NO_MATCH, far: NO_MATCH };
    const darkField = isClear(far) ? far : strongerOf(near, far);
    const flip = darkField.correlation < 0;
    const isCrystal = signal.samples < CRYSTAL_SAMPLES;
    const farSupport = flip ? -far.significance : far.significance;
    const lead = other / (1 + other) - own / (1 + own);
    return {
      ...fit,
      rotationDeg: wrapDegrees(fit.rotationDeg + (flip ? 180 : 0)),
      otherCurlRatio: other,
      darkField: flip ? reversed(darkField) : darkField,
      polarityIsClear: isClear(darkField) && farSupport > (isCrystal ? 2 : -2),
      rotationIsClear: signal.strength > 0 && fit.uncertaintyDeg <= CLEAR_DEG,
      transposeIsClear:
        other > 3 * own && lead > (this.#witness ? LEAST_LEAD : LEAST_LEAD_OF_FIELD) && lead * signal.strength > 10,
      mayBeAliased: coarseness > 1 && isCrystal,
    };
  }
}

export function describeOrientation({ rotationDeg, transposed }: Orientation): string {
  return `${rotationDeg.toFixed(1)}°, ${transposed ? "transposed" : "not transposed"}`;
}

/** How far apart two rotations are, if the choice between t and t + 180 is left open. */
export function axesApartDeg(a: number, b: number): number {
  return Math.abs(wrapDegrees(2 * (a - b))) / 2;
}

/** How far a rotation may lie from a measured one with this standard error. */
export function allowedDeg(errorDeg = 0): number {
  return Math.max(HARMLESS_DEG, 3 * errorDeg);
}

/** What a given orientation gets wrong, by one that the data shows clearly. */
export function contradiction(
  given: OrientationOptions,
  shown: Orientation,
  clear: { readonly transpose: boolean; readonly polarity: boolean; readonly errorDeg?: number },
): string | undefined {
  const orientation = `${describeOrientation(shown)}${clear.polarity ? "" : " (or 180° from that)"}`;
  if (given.transposed === !shown.transposed) {
    const flag = given.transposed ? "--transpose" : "--no-transpose";
    return clear.transpose ? `The data shows ${orientation}, against what was given. Leave out ${flag}.` : undefined;
  }
  if (given.rotationDeg === undefined) return undefined;
  const isOnAxis = axesApartDeg(given.rotationDeg, shown.rotationDeg) <= allowedDeg(clear.errorDeg);
  const isOpposite = Math.abs(wrapDegrees(given.rotationDeg - shown.rotationDeg)) > 90;
  if (isOnAxis && !(isOpposite && clear.polarity)) return undefined;
  const effect = isOnAxis ? ", so the phase comes out inverted" : "";
  return `The data shows ${orientation}, not the ${given.rotationDeg}° that was given${effect}. Check --rotation, or leave it out.`;
}
