// The dark field that a fit predicts: its phase, blurred by the intensity of its probe.
import { type Aperture, OVERLAP_SUMS } from "../../compute/spectral.ts";
import type { Pair } from "../../core/geometry.ts";
import { dot } from "../../core/maths.ts";
import { aberrationPhase, aberrationTerms } from "../../core/optics/aberrations.ts";
import type { BrightField } from "../bright-field/field.ts";
import type { Prediction } from "../dpc/polarity.ts";
import type { Agreement } from "./agreement.ts";
import { radianNm } from "./parameter-space.ts";
import type { Setting } from "./setting.ts";

const PREDICTED_FREQUENCIES = 512;

/**
 * The sum over k of `P(k - q) conj(P(k))`, as a complex number. It is negative at some q, which is what reverses
 * the contrast of a defocused image. The phase is taken as linear across the lens that the two apertures share.
 */
function intensityTransfer({ radius, wavelengthAngstrom }: Aperture, values: Setting["values"]): (q: Pair) => Pair {
  const terms = aberrationTerms(values);
  return ([qRow, qCol]) => {
    const length = Math.hypot(qRow, qCol);
    if (length >= 2 * radius) return [0, 0];
    const phaseAt = (along: number, across: number): number => {
      const row = (along * qRow - across * qCol) / length;
      const col = (along * qCol + across * qRow) / length;
      return (
        aberrationPhase(terms, wavelengthAngstrom, row + qRow / 2, col + qCol / 2) -
        aberrationPhase(terms, wavelengthAngstrom, row - qRow / 2, col - qCol / 2)
      );
    };
    const halfLength = radius - length / 2;
    const halfWidth = Math.sqrt(radius * radius - (length * length) / 4);
    const slopeAlong = (phaseAt(0.7 * halfLength, 0) - phaseAt(-0.7 * halfLength, 0)) / (1.4 * halfLength) || 1e-9;
    const slopeAcross = (phaseAt(0, 0.7 * halfWidth) - phaseAt(0, -0.7 * halfWidth)) / (1.4 * halfWidth);
    const strips = Math.min(1000, 12 + Math.ceil(2 * radius * Math.hypot(slopeAlong, slopeAcross)));
    let total = 0;
    for (let strip = 0; strip < strips; strip++) {
      const across = (halfWidth * (strip + 0.5)) / strips;
      const reach = Math.sqrt(radius * radius - across * across) - length / 2;
      total += (Math.cos(slopeAcross * across) * Math.sin(slopeAlong * reach)) / slopeAlong;
    }
    const size = (total * halfWidth) / strips;
    const middle = phaseAt(0, 0);
    return [size * Math.cos(middle), size * Math.sin(middle)];
  };
}

/** The specimen's phase, at scale 1, at some cells of the scan's transform. */
export interface PhaseSpectrum {
  readonly cells: readonly number[];
  readonly q: readonly Pair[];
  readonly values: Float64Array;
}

/** From the overlap sums at some frequencies. `noise` is its power at one of them, in one pixel. */
export function phaseOf(
  frequencies: readonly { readonly cell: number; readonly q: Pair }[],
  sums: Float64Array,
  noise: number,
): PhaseSpectrum {
  const values = new Float64Array(2 * frequencies.length);
  for (let qPoint = 0; qPoint < frequencies.length; qPoint++) {
    const [re, im, norm] = sums.subarray(OVERLAP_SUMS * qPoint);
    // A frequency that is mostly noise would predict only noise.
    const trust = 1 - (4 * noise * norm) / (re * re + im * im);
    if (trust > 0) values.set([(trust * im) / norm, (-trust * re) / norm], 2 * qPoint);
  }
  return { cells: frequencies.map(({ cell }) => cell), q: frequencies.map(({ q }) => q), values };
}

export async function estimatePhase(agreement: Agreement, setting: Setting): Promise<PhaseSpectrum> {
  const { field, frequencies, noise } = agreement.band;
  const sums = await agreement.overlaps([setting], agreement.band.strongest(PREDICTED_FREQUENCIES));
  return phaseOf(frequencies.slice(0, PREDICTED_FREQUENCIES), sums, noise / field.pixels.length);
}

export function predictDarkField(
  { aperture }: BrightField,
  probe: Setting["values"],
  { cells, q, values }: PhaseSpectrum,
): Prediction {
  const { C10 = 0 } = probe;
  // Near a zero of the transfer, the specimen's depth or a slight error decides its sign. Only what survives counts.
  const doubtNm = 0.3 * radianNm(aperture, 1) + 0.02 * Math.abs(C10);
  const transfers = [-doubtNm, doubtNm].map((change) => intensityTransfer(aperture, { ...probe, C10: C10 + change }));
  const predicted = new Float64Array(values.length);
  for (const [qPoint, frequency] of q.entries()) {
    const [re, im] = values.subarray(2 * qPoint);
    if (re === 0 && im === 0) continue;
    const [one, other] = transfers.map((transferAt) => transferAt(frequency));
    if (dot(one, other) <= 0) continue;
    const [transferRe, transferIm] = dot(one, one) < dot(other, other) ? one : other;
    predicted.set([re * transferRe - im * transferIm, re * transferIm + im * transferRe], 2 * qPoint);
  }
  // At low frequencies the phase is barely transferred, and drift reaches the dark field.
  const weights = Float64Array.from(
    q,
    (frequency) => Math.min(1, (2 * Math.hypot(...frequency)) / aperture.radius) ** 2,
  );
  return { cells, values: predicted, weights };
}
