// A guess at the inverse of a slab's curvature. The descent learns the rest, so it need only be right to a factor of a few.
import { type Matrix, multiply } from "../../../core/linear-algebra.ts";
import { clamp, dot } from "../../../core/maths.ts";
import { radianNm } from "../../../instrument/probe/parameter-space.ts";
import { onGrid } from "../solve/layout.ts";
import { frequenciesOf } from "../start/plane.ts";
import type { Patch } from "./patch.ts";
import { AT } from "./unknowns.ts";

/** Where a descent is. */
export interface Lie {
  readonly point: Float64Array;
  readonly slopes: Float64Array;
  readonly illumination: ArrayLike<number>;
  readonly typicalLight: number;
}

/** The scalars' inverse curvatures, times the patch's signal; and the last two, times its number of patterns. */
const GAIN = {
  thickness: 10,
  optics: 4,
  response: 0.15,
  warp: 1,
  lateWarp: 12,
  shapes: 2,
  amplitude: 0.15,
  background: 0.25,
};
/** Of the typical illumination. Once the columns are right, it is the dim rim of the patch that holds the warp back. */
const DAMPING = { early: 0.2, late: 0.2, columns: 0.05 };
const MOST_BOOST = 3;
/** A slab's depth averages detail away, by about this much for each radian of it and each radius of frequency. */
const SMEAR = 0.2;
/** In radii of the aperture. Finer detail moves slowly, or it would stand in for what is still wrong elsewhere. */
const FINEST = { early: 1.2, late: 2, columns: 3.5 };

/** The last is late too, for a descent that started from columns or from another's end. */
export type Stage = keyof typeof FINEST;

function gainAt(at: number, isLate: boolean): number {
  if (at < AT.absorption) return at === AT.thickness ? GAIN.thickness : GAIN.optics;
  if (at < AT.warp) return GAIN.response;
  return at < AT.shapes ? (isLate ? GAIN.lateWarp : GAIN.warp) : GAIN.shapes;
}

export class Preconditioner {
  readonly #patch: Patch;
  readonly #frequencies: Float64Array;
  readonly #rates: Float64Array;

  constructor(patch: Patch) {
    const { layout, model, detector } = patch.problem;
    this.#patch = patch;
    this.#frequencies = frequenciesOf(patch.objectShape, layout);
    this.#rates = onGrid(layout, model.detectorShape, detector.background?.rates);
  }

  /** For each entry of the warp: how the scalars change with it, if every ray is to meet the same atoms. */
  #followers(point: Float64Array, free: Float64Array): Float64Array[] {
    const { layout, setting } = this.#patch.problem;
    const defocus = (setting.values.C10 ?? 0) / radianNm(layout.aperture, 1) + point[AT.aberrations];
    return [0, 1, 2, 3].map((entry) => {
      const unit = [0, 0, 0, 0].with(entry, this.#patch.warpUnit) as unknown as Matrix;
      const [a, b, c, d] = multiply(layout.toAngstrom, multiply(unit, layout.toPixels));
      const shares = new Float64Array(AT.absorption);
      shares[AT.thickness] = (point[AT.thickness] * (a + d)) / 2;
      shares.set(
        [a + d, a - d, b + c].map((part) => (defocus * part) / 2),
        AT.aberrations,
      );
      return shares.map((share, at) => share * free[at]);
    });
  }

  /** For each entry of the warp: the loss's slope by the phase going along with it. */
  #moments(byPhase: Float64Array, slopes: Float64Array): number[] {
    const [rows, cols] = this.#patch.objectShape;
    const moments = [0, 0, 0, 0];
    for (let row = -rows / 2, at = 0; row < rows / 2; row++) {
      for (let col = -cols / 2; col < cols / 2; col++, at++) {
        moments[0] -= byPhase[at] * slopes[2 * at] * row;
        moments[1] -= byPhase[at] * slopes[2 * at] * col;
        moments[2] -= byPhase[at] * slopes[2 * at + 1] * row;
        moments[3] -= byPhase[at] * slopes[2 * at + 1] * col;
      }
    }
    return moments.map((moment) => moment * this.#patch.warpUnit);
  }

  #carry(phase: Float64Array, slopes: Float64Array, warp: Float64Array): void {
    const [rows, cols] = this.#patch.objectShape;
    const [a, b, c, d] = warp.map((entry) => entry * this.#patch.warpUnit);
    for (let row = -rows / 2, at = 0; row < rows / 2; row++)
      for (let col = -cols / 2; col < cols / 2; col++, at++)
        phase[at] -= slopes[2 * at] * (a * row + b * col) + slopes[2 * at + 1] * (c * row + d * col);
  }

  /** In place: over the root of the illumination, filtered, and over that root again. */
  #filter(byPhase: Float64Array, { point, illumination, typicalLight }: Lie, stage: Stage): void {
    const finest = FINEST[stage];
    const { objectShape, problem } = this.#patch;
    const { fft2, ifft2 } = problem.field.backend.fourier;
    const frequencies = this.#frequencies;
    const damping = DAMPING[stage] * typicalLight;
    const smear = SMEAR * point[AT.thickness];
    const spectrum = new Float64Array(2 * byPhase.length);
    for (let at = 0; at < byPhase.length; at++) spectrum[2 * at] = byPhase[at] / Math.sqrt(illumination[at] + damping);
    fft2(spectrum, objectShape);
    for (let at = 0; at < byPhase.length; at++) {
      const smeared = smear * Math.min(2, frequencies[at]);
      const fine = (frequencies[at] * frequencies[at]) / (finest * finest);
      const gain = (clamp(1 / frequencies[at], 1, MOST_BOOST) * Math.sqrt(1 + smeared * smeared)) / (1 + fine * fine);
      spectrum[2 * at] *= gain;
      spectrum[2 * at + 1] *= gain;
    }
    ifft2(spectrum, objectShape);
    const scale = problem.layout.side ** 2;
    for (let at = 0; at < byPhase.length; at++)
      byPhase[at] = (scale * spectrum[2 * at]) / Math.sqrt(illumination[at] + damping);
  }

  /** Late on, the phase and the optics go along with a warp. Held still, they would allow only a small part of its step. */
  apply(gradient: Float64Array, lie: Lie, { free, stage }: { free: Float64Array; stage: Stage }): Float64Array {
    const isLate = stage !== "early";
    const patch = this.#patch;
    const patterns = patch.positions.length;
    const step = gradient.slice();
    const followers = isLate ? this.#followers(lie.point, free) : [];
    const moments = isLate ? this.#moments(patch.phaseIn(gradient), lie.slopes) : [];
    for (const [entry, shares] of followers.entries()) step[AT.warp + entry] += dot(shares, gradient) + moments[entry];
    for (let at = 0; at < AT.amplitudes; at++) step[at] *= (free[at] * gainAt(at, isLate)) / patch.signal;
    for (let i = 0; i < patch.optics.support.length; i++) step[AT.amplitudes + i] *= GAIN.amplitude / patterns;
    const ofBackground = patch.backgroundIn(step);
    for (let at = 0; at < ofBackground.length; at++) ofBackground[at] *= (GAIN.background * this.#rates[at]) / patterns;
    this.#filter(patch.phaseIn(step), lie, stage);
    for (const [entry, shares] of followers.entries())
      for (const [at, share] of shares.entries()) step[at] += share * step[AT.warp + entry];
    if (isLate) this.#carry(patch.phaseIn(step), lie.slopes, step.subarray(AT.warp, AT.shapes));
    return step;
  }
}
