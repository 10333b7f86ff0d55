// The frequencies at which the centre of mass stands clear of its noise, and the orientation that they show.
// A defocused crystal leaves a few faint ones, which differences between neighbours would drown.
import type { Fourier } from "../../core/fft.ts";
import { frequencyIndex, type Pair } from "../../core/geometry.ts";
import { orientationMatrix } from "../../core/optics/shifts.ts";
import type { VectorField } from "./center-of-mass.ts";
import { FadedSpectra } from "./faded-spectrum.ts";
import type { Prediction } from "./polarity.ts";
import { type CurlFit, leastCurl, type Orientation } from "./rotation.ts";

/** Times the noise's mean power. Noise alone passes once in 2,000 frequencies. */
const THRESHOLD = 5;
/** Slower changes, in cycles a position, count for less: they are more often drift than specimen. */
const SLOW = 0.05;
/** The strongest are as good as all. */
const MOST_FREQUENCIES = 4096;
/** Fading spreads one frequency over about this many. */
const SPREAD = 2;

/** The numbers kept for each frequency: its direction (2), and the field's two complex values, weighted. */
const FIELDS = 6;

export class DpcSignal {
  /** How many independent frequencies carry the signal. A crystal has few. */
  readonly samples: number;
  /** The signal's power over the noise at one frequency. */
  readonly strength: number;
  readonly #cells: Int32Array;
  readonly #components: Float64Array;

  constructor(field: VectorField, shape: Pair, aspect: number, taper: Float64Array, fourier: Fourier) {
    const [rows, cols] = shape;
    using spectra = new FadedSpectra([field.row, field.col], shape, taper, fourier);
    const noise = spectra.noise().reduce((a, b) => a + b);
    const values = new Float64Array(4);
    const { cells, powers } = spectra.strongerThan(THRESHOLD * noise);
    const least = powers.toSorted().at(-MOST_FREQUENCIES) ?? 0;
    const components = new Float64Array(FIELDS * cells.length);
    let count = 0;
    let total = 0;
    let squares = 0;
    for (let i = 0; i < cells.length; i++) {
      if (powers[i] < least) continue;
      const cell = cells[i];
      const down = frequencyIndex(Math.floor(cell / cols), rows) / rows;
      const across = (cell % cols) / cols / aspect;
      const length = Math.sqrt(down * down + across * across);
      const weight = (1 - (THRESHOLD * noise) / powers[i]) * Math.min(1, (length / SLOW) ** 2);
      spectra.read(cell, values);
      components[FIELDS * count] = down / length;
      components[FIELDS * count + 1] = across / length;
      for (let part = 0; part < 4; part++) components[FIELDS * count + 2 + part] = Math.sqrt(weight) * values[part];
      cells[count++] = cell;
      total += weight * powers[i];
      squares += (weight * powers[i]) ** 2;
    }
    this.#cells = cells.slice(0, count);
    this.#components = components.slice(0, FIELDS * count);
    this.samples = Math.max(1, (total * total) / squares / SPREAD || 0);
    this.strength = total / noise / SPREAD || 0;
  }

  /** The rotation that leaves the least curl, which is known only up to 180 degrees. */
  fit(transposed: boolean): CurlFit {
    const sums = { curls: 0, divergences: 0, cross: 0 };
    const components = this.#components;
    const down = transposed ? 4 : 2;
    const across = 6 - down;
    for (let at = 0; at < components.length; at += FIELDS) {
      for (let part = at; part < at + 2; part++) {
        const curl = components[at] * components[across + part] - components[at + 1] * components[down + part];
        const divergence = components[at] * components[down + part] + components[at + 1] * components[across + part];
        sums.curls += curl * curl;
        sums.divergences += divergence * divergence;
        sums.cross += curl * divergence;
      }
    }
    // Most of the curl that is left comes from the fading, and cancels about each frequency.
    const fit = leastCurl(sums, transposed, 8 * this.samples);
    // One frequency always leaves little curl, whatever its noise.
    const byNoise = 180 / Math.PI / Math.sqrt(4 * this.strength);
    return { ...fit, uncertaintyDeg: Math.min(90, Math.max(fit.uncertaintyDeg, byNoise)) };
  }

  /** The integrated phase, with fine detail stressed. The probe blurs it just as it does the dark field. */
  predictDarkField({ rotationDeg, transposed }: Orientation): Prediction {
    const [a, b, c, d] = orientationMatrix(rotationDeg, transposed);
    const components = this.#components;
    const predicted = new Float64Array(2 * this.#cells.length);
    for (let qPoint = 0, at = 0; at < components.length; qPoint++, at += FIELDS) {
      const ofRow = a * components[at] + c * components[at + 1];
      const ofCol = b * components[at] + d * components[at + 1];
      predicted[2 * qPoint] = ofRow * components[at + 3] + ofCol * components[at + 5];
      predicted[2 * qPoint + 1] = -(ofRow * components[at + 2] + ofCol * components[at + 4]);
    }
    return { cells: this.#cells, values: predicted };
  }
}
