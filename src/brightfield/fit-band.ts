// The spectra that fits work on: the strongest frequencies of a band, from a scan whose edges are faded.
// A real scan is not periodic, and the jump at its edges is the same for every pixel: unfaded, it pulls
// the fit towards zero defocus.
import type { Terms } from "../backend/spectral.ts";
import { indices } from "../base/arrays.ts";
import { type Control, partOf } from "../base/control.ts";
import type { Pair } from "../base/geometry.ts";
import type { BrightField } from "./bright-field.ts";
import { frequenciesInBand, termsAt } from "./half-plane.ts";
import type { PlaneSource } from "./plane-source.ts";
import { SpectraSet } from "./spectra-set.ts";

/** More frequencies than this would slow a fit and barely sharpen it. */
export const MOST_FIT_FREQUENCIES = 2048;
const FADED_SHARE = 0.25;

export type BandLimits = readonly [above: number, upTo: number];

/** 0.15 to `share` of the aperture's radius, shrunk in proportion if the scan cannot resolve that. */
export function bandLimits({ aperture, step }: BrightField, share = 0.7): BandLimits {
  const upTo = Math.min(share * aperture.radius, 0.9 / (2 * Math.max(...step)));
  return [(0.15 * upTo) / Math.max(share, 0.7), upTo];
}

function taperOf(shape: Pair): Float64Array {
  const weights = shape.flatMap((length) =>
    Array.from(
      { length },
      (_, at) =>
        Math.sin((Math.PI / 2) * Math.min(1, Math.min(at + 0.5, length - at - 0.5) / (FADED_SHARE * length))) ** 2,
    ),
  );
  return Float64Array.from(weights);
}

function powerOf(set: SpectraSet, control: Control): Promise<Float64Array> {
  return set.sum(({ spectra }) => spectra.power(control), control);
}

/** The `count` strongest of some entries, still in the order of their list. */
function strongestOf(entries: Int32Array, power: Float64Array, count: number): Int32Array {
  return entries
    .toSorted((a, b) => power[b] - power[a] || a - b)
    .subarray(0, count)
    .sort();
}

export class FitBand {
  readonly field: BrightField;
  readonly limits: BandLimits;
  readonly set: SpectraSet;
  readonly terms: Terms;
  /** For each entry, the sum over pixels of `|G|^2`. */
  readonly power: Float64Array;

  private constructor(field: BrightField, limits: BandLimits, set: SpectraSet, power: Float64Array) {
    this.field = field;
    this.limits = limits;
    this.set = set;
    this.power = power;
    this.terms = this.#termsAt(indices(power.length));
  }

  static async prepare(source: PlaneSource, limits: BandLimits, control: Control): Promise<FitBand> {
    const { field } = source;
    const taper = taperOf(field.view.scanShape);
    let frequencies = frequenciesInBand({ shape: field.view.scanShape, step: field.step }, ...limits);
    const steps = frequencies.length > MOST_FIT_FREQUENCIES ? 2 : 1;
    if (steps === 2) {
      using whole = new SpectraSet(source, frequencies, 0, taper);
      const power = await powerOf(whole, partOf(control, 0, steps));
      frequencies = Uint32Array.from(
        strongestOf(indices(power.length), power, MOST_FIT_FREQUENCIES),
        (entry) => whole.frequencies[entry],
      );
    }
    using unlessDone = new DisposableStack();
    const set = unlessDone.use(new SpectraSet(source, frequencies, source.plan.bandBytes, taper));
    const band = new FitBand(field, limits, set, await powerOf(set, partOf(control, steps - 1, steps)));
    unlessDone.move();
    return band;
  }

  #termsAt(entries: Int32Array): Terms {
    return termsAt({ shape: this.field.view.scanShape, step: this.field.step }, this.set.frequencies, entries);
  }

  /** The `count` strongest frequencies within `share` of the band's top. */
  strongest(count: number, share = 1): Terms {
    const { q, sources } = this.terms;
    const low = sources.filter(
      (entry) => Math.hypot(q[2 * entry], q[2 * entry + 1]) <= 1.000001 * share * this.limits[1],
    );
    return this.#termsAt(strongestOf(low, this.power, count));
  }

  /** For each term, every pixel's complex value. */
  async read({ sources }: Terms, control: Control): Promise<Float32Array[]> {
    const values = Array.from(sources, () => new Float32Array(2 * this.field.pixels.length));
    await this.set.forEach(
      async ({ spectra }, first) => {
        for (const [term, entry] of sources.entries()) values[term].set(await spectra.read(entry), 2 * first);
      },
      { signal: control.signal },
    );
    return values;
  }

  [Symbol.dispose](): void {
    this.set[Symbol.dispose]();
  }
}

/**
 * Whether a coherent sum over pixels stands clear of noise. `gain` is its power over what unrelated pixels
 * would give, which is 1 within `1 / sqrt(terms)`, plus the little that a search can always find.
 */
export function isSignificant(gain: number, terms: number): boolean {
  return terms >= 4 && (gain - 1) * terms > 40 + 10 * Math.sqrt(terms);
}
