// A faint specimen far from focus, as in cryo work. Each batch is nearly all noise there, and the defocus makes steps at
// middling frequencies several times as long as near focus, so the usual ones would leave the noise of the last batch.
// Such a run starts from the direct phase, and takes steps that average over a pass. The spectrum of that phase is its
// prior: after each pass the object is drawn toward 0 by as much as makes it settle where Wiener's filter would put it.
import { area } from "../../../core/geometry.ts";
import type { BrightField } from "../../../instrument/bright-field/field.ts";
import { isFarFromFocus } from "../../../instrument/probe/given-probe.ts";
import { radianNm } from "../../../instrument/probe/parameter-space.ts";
import type { Setting } from "../../../instrument/probe/setting.ts";
import type { Detector } from "../measured/detector.ts";
import { RING_WIDTH } from "../step/filter.ts";
import { travelOfAStep } from "../step/lengths.ts";
import type { Problem } from "./problem.ts";

/** Of a pixel of the disk: the specimen's variance over the shot noise's. */
const MOST_SIGNAL = 0.25;
/** The loss's curvature where the mean of |gamma|² is 1. */
const CURVATURE_OF_TRANSFER = 0.14;
/** About the most that sin²(chi) reaches over a ring. */
const MOST_SINE_SQUARED = 0.7;
/** How far a pass may go, as a multiple of the way to where its gradients point. */
const TRAVEL_OF_A_PASS = 0.5;

export function hasFaintPatterns({ pixels }: BrightField, { diskVariance, dose, noise }: Detector): boolean {
  return diskVariance * dose < MOST_SIGNAL * noise.unsharedNoise * pixels.length;
}

export function isFaintAndDefocused(field: BrightField, detector: Detector, { values }: Setting): boolean {
  return hasFaintPatterns(field, detector) && isFarFromFocus(values, field.aperture);
}

/** Its arrays have a value for each ring of the object's frequencies. */
export class Prior {
  /** The factors of the phase's step. None is over 1: the direct phase has the coarse detail, and more would only add noise. */
  readonly boosts: Float64Array;
  readonly #curvatures: Float64Array;
  /** The prior's own curvature, in the loss's units. */
  readonly #stiffnesses: Float64Array;
  readonly #travel: number;

  /** `powers` are those of the direct phase. */
  constructor(problem: Problem, powers: Float64Array, batches: number) {
    const { layout, setting, detector, field } = problem;
    const { aperture, pixelAngstrom } = layout;
    const defocus = (setting.values.C10 ?? 0) / radianNm(aperture, 1);
    const electronsPerPixel = (detector.dose * pixelAngstrom ** 2) / area(field.step);
    this.#travel = batches * travelOfAStep(problem);
    // A coarse ring has too few frequencies to show its signal, and is given that of any finer one.
    this.#stiffnesses = powers.map((_, ring) => 1 / (4 * electronsPerPixel * Math.max(...powers.subarray(ring))));
    this.#curvatures = powers.map((_, ring) => {
      const inRadii = (Math.max(0.5, ring) * RING_WIDTH) / (pixelAngstrom * aperture.radius);
      const single = Math.min(1, (4 * inRadii) / Math.PI);
      const sineSquared = Math.min((defocus * inRadii ** 2) ** 2, MOST_SINE_SQUARED);
      return CURVATURE_OF_TRANSFER * (single + 4 * sineSquared * (1 - single));
    });
    this.boosts = this.#curvatures.map((curvature) => Math.min(1, TRAVEL_OF_A_PASS / (this.#travel * curvature)));
  }

  /** What to multiply the object by after a pass with this share of the full length. After an endless one, that is Wiener's gain. */
  gainsAfter(share: number): Float64Array {
    return this.#curvatures.map((curvature, ring) => {
      const reached = -Math.expm1(-share * this.#travel * this.boosts[ring] * curvature);
      return 1 / (1 + (reached * this.#stiffnesses[ring]) / curvature);
    });
  }
}
