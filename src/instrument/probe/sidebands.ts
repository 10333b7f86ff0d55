// The agreement for a thick or heavy specimen. The two sides of the overlap function keep their outlines and their
// fringes, which still tell the orientation and the probe, but each gets an amplitude and a phase of its own.
import type { QPoints } from "../../compute/spectral.ts";
import { pause } from "../../core/control.ts";
import type { Pair } from "../../core/geometry.ts";
import { apply } from "../../core/linear-algebra.ts";
import type { BrightField } from "../bright-field/field.ts";
import { Agreement } from "./agreement.ts";
import { mradPerFrequency } from "./guess-shifts.ts";
import { probeOf, type Setting, shiftMatrixOf } from "./setting.ts";

/** Takes a scan frequency to the detector's frame, and gives the fringes' slope there in radians per 1/angstrom. */
export function detectorView(field: BrightField, setting: Setting): (q: Pair) => { offset: Pair; slope: Pair } {
  const [a, b, c, d] = probeOf(setting).orientation;
  const [e, f, g, h] = shiftMatrixOf(setting);
  const turns = 2 * Math.PI * mradPerFrequency(field);
  return (q) => ({ offset: apply([a, c, b, d], q), slope: apply([e, g, f, h], [turns * q[0], turns * q[1]]) });
}

/** The power that two real profiles explain, from the data's complex sums over each, their norms and their product. */
export function powerOfBoth(first: Pair, second: Pair, firstNorm: number, secondNorm: number, shared: number): number {
  const determinant = firstNorm * secondNorm - shared * shared;
  if (!(determinant > 1e-9 * firstNorm * secondNorm)) return 0;
  const cross = first[0] * second[0] + first[1] * second[1];
  return (
    (secondNorm * (first[0] ** 2 + first[1] ** 2) +
      firstNorm * (second[0] ** 2 + second[1] ** 2) -
      2 * shared * cross) /
    determinant
  );
}

function explainedPower(
  { frequencies, aperture }: BrightField,
  values: Float32Array,
  offset: Pair,
  slope: Pair,
): number {
  const { radius, pixel } = aperture;
  const [down, across] = offset;
  let firstRe = 0;
  let firstIm = 0;
  let secondRe = 0;
  let secondIm = 0;
  let firstNorm = 0;
  let secondNorm = 0;
  let shared = 0;
  for (let at = 0; at < frequencies.length; at += 2) {
    const row = frequencies[at];
    const col = frequencies[at + 1];
    const first = Math.max(0, Math.min(1, (radius - Math.sqrt((row - down) ** 2 + (col - across) ** 2)) / pixel + 0.5));
    const second = Math.max(
      0,
      Math.min(1, (radius - Math.sqrt((row + down) ** 2 + (col + across) ** 2)) / pixel + 0.5),
    );
    if (first + second === 0) continue;
    const phase = slope[0] * row + slope[1] * col;
    const cos = Math.cos(phase);
    const sin = Math.sin(phase);
    const re = values[at] * cos + values[at + 1] * sin;
    const im = values[at + 1] * cos - values[at] * sin;
    firstRe += first * re;
    firstIm += first * im;
    secondRe += second * re;
    secondIm += second * im;
    firstNorm += first * first;
    secondNorm += second * second;
    shared += first * second;
  }
  return powerOfBoth([firstRe, firstIm], [secondRe, secondIm], firstNorm, secondNorm, shared);
}

/** Knows defocus and astigmatism only, and only the q points that it was made with. */
export class SidebandAgreement extends Agreement {
  readonly #spectra: ReadonlyMap<number, Float32Array>;

  constructor({ band, plan, control }: Agreement, { sources }: QPoints, values: readonly Float32Array[]) {
    super(band, plan, control);
    this.#spectra = new Map(values.map((spectrum, qPoint) => [sources[qPoint], spectrum]));
  }

  override async gains(settings: readonly Setting[], qPoints: QPoints): Promise<number[]> {
    const { field } = this.band;
    const gains: number[] = [];
    for (const setting of settings) {
      const seen = detectorView(field, setting);
      let agreement = 0;
      for (const [qPoint, entry] of qPoints.sources.entries()) {
        const { offset, slope } = seen([qPoints.q[2 * qPoint], qPoints.q[2 * qPoint + 1]]);
        agreement += explainedPower(field, this.#spectra.get(entry) as Float32Array, offset, slope);
      }
      // The second amplitude takes up as much noise again as the first.
      gains.push((agreement - (qPoints.sources.length * this.band.noise) / field.pixels.length) / this.chance(qPoints));
      await pause(this.control);
    }
    return gains;
  }
}
