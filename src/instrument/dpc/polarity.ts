// Which of two opposite phase images is the true one. The dark field is the specimen blurred by the probe's
// intensity, so it follows the true phase blurred alike.
import type { Fourier } from "../../core/fft.ts";
import type { Pair } from "../../core/geometry.ts";
import { FadedSpectra } from "./faded-spectrum.ts";

export type Confidence = "high" | "low";

export interface Polarity {
  /** `low` where the dark field is too noisy, or too unlike the phase, to tell. */
  readonly confidence: Confidence;
  /** These are for the sign that was chosen. The correlation leaves out the dark field's noise. */
  readonly darkFieldCorrelation: number;
  /** In standard deviations of that noise. */
  readonly darkFieldSignificance: number;
  /** Of the phase: positive where it has peaks on a flat ground. A fit sharpens it first; DPC makes no use of it. */
  readonly skewness: number;
}

/** The counts from R to 2R, and those beyond. */
export type DarkFields = readonly [near: Float64Array, far: Float64Array];

/** What the dark field should be, as complex values at some cells of its transform, up to a positive factor. */
export interface Prediction {
  readonly cells: ArrayLike<number>;
  readonly values: Float64Array;
  /** How much each cell counts. Default: all alike. */
  readonly weights?: Float64Array;
}

export interface Match {
  readonly correlation: number;
  readonly significance: number;
  /** The dark field's own values at the prediction's cells. */
  readonly measured: Float64Array;
}

const LEAST_SIGNIFICANCE = 4;
const LEAST_CORRELATION = 0.5;
/** Fading makes neighbouring frequencies share their noise: at most this many count as one. */
const SHARING = 3;

export class DarkFieldWitness {
  readonly #spectra: FadedSpectra;
  readonly #noise: Pair;

  constructor(fields: DarkFields, shape: Pair, taper: Float64Array, fourier: Fourier) {
    this.#spectra = new FadedSpectra(fields, shape, taper, fourier);
    this.#noise = this.#spectra.noise();
  }

  #matchOne({ cells, values, weights }: Prediction, field: 0 | 1): Match {
    const measured = new Float64Array(values.length);
    const both = new Float64Array(4);
    const shares = Float64Array.from(cells, (_, qPoint) => (weights?.[qPoint] ?? 1) ** 2);
    const powers = shares.map((share, qPoint) => share * (values[2 * qPoint] ** 2 + values[2 * qPoint + 1] ** 2));
    const greatest = powers.reduce((a, b) => Math.max(a, b), 0);
    let cross = 0;
    let predictedPower = 0;
    let measuredPower = 0;
    let exposure = 0;
    let count = 0;
    for (let qPoint = 0; qPoint < cells.length; qPoint++) {
      // Where nearly nothing is predicted, the dark field adds only noise.
      if (powers[qPoint] < 0.01 * greatest) continue;
      this.#spectra.read(cells[qPoint], both);
      const re = both[2 * field];
      const im = both[2 * field + 1];
      measured.set([re, im], 2 * qPoint);
      cross += shares[qPoint] * (values[2 * qPoint] * re + values[2 * qPoint + 1] * im);
      predictedPower += powers[qPoint];
      measuredPower += shares[qPoint] * (re * re + im * im);
      exposure += shares[qPoint] * powers[qPoint];
      count += shares[qPoint];
    }
    // The far field can be empty, and then holds only the other's rounding.
    const noise = Math.max(this.#noise[field], 1e-20 * this.#noise[1 - field]);
    const along = cross / Math.sqrt(predictedPower);
    const spread = Math.sqrt((SHARING * noise * exposure) / predictedPower / 2);
    const signal = Math.max(measuredPower - count * noise, along * along, 2 * spread * spread);
    return {
      correlation: along / Math.sqrt(signal) || 0,
      significance: Math.max(-1e6, Math.min(1e6, along / spread || 0)),
      measured,
    };
  }

  /** The far field is the better witness: nearer the disk, Bragg beams interfere, and the disk's own edge leaks in. */
  match(prediction: Prediction): { near: Match; far: Match } {
    return { near: this.#matchOne(prediction, 0), far: this.#matchOne(prediction, 1) };
  }
}

/** Whether a match, of either sign, is beyond both noise and chance. */
export function isClear({ correlation, significance }: Match): boolean {
  return Math.abs(significance) >= LEAST_SIGNIFICANCE && Math.abs(correlation) >= LEAST_CORRELATION;
}

export function strongerOf(a: Match, b: Match): Match {
  return Math.abs(a.correlation * a.significance) > Math.abs(b.correlation * b.significance) ? a : b;
}

/** The match of the opposite prediction. */
export function reversed(match: Match): Match {
  return { ...match, correlation: -match.correlation, significance: -match.significance };
}

export function polarityOf({ correlation, significance }: Match, clear: boolean, skewness: number): Polarity {
  return {
    confidence: clear ? "high" : "low",
    darkFieldCorrelation: correlation,
    darkFieldSignificance: significance,
    skewness,
  };
}
