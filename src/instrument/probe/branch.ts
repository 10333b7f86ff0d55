// The choice between (t, chi) and (t + 180, -chi), which fit equally and give opposite phases.
// Two witnesses are heard: the dark field, and the phase itself, whose atoms are peaks once the probe is divided out.
import { realPart } from "../../core/fft.ts";
import { area } from "../../core/geometry.ts";
import { mean, skewness } from "../../core/maths.ts";
import { recordsDarkField } from "../bright-field/current.ts";
import type { BrightField } from "../bright-field/field.ts";
import { isScintillator } from "../bright-field/rim.ts";
import { type DarkFieldWitness, isClear, type Match, type Prediction, reversed, strongerOf } from "../dpc/polarity.ts";
import { type PhaseSpectrum, predictDarkField } from "./dark-field.ts";
import type { Setting } from "./setting.ts";

export interface Branch {
  /** Whether the data speaks for the other branch. The rest is for the branch that it speaks for. */
  readonly flip: boolean;
  readonly clear: boolean;
  readonly darkField: Match;
  readonly prediction: Prediction;
  readonly skewness: number;
}

/** Atoms that are resolved give 1 to 4. */
export const PEAKED = 0.6;
/** Peaks this plain outweigh the near dark field, which a weak specimen can reverse even near focus. */
const PLAINLY_PEAKED = 2;
/** Below this share of its focused contrast, the near dark field is mostly interference of Bragg beams. */
const FOCUSED = 0.4;
/** Of the electrons. A sheet that scatters fewer out of the disk is too weak to reverse any contrast. */
const MOST_WEAK_SCATTERING = 0.06;
/** Holes that pass for peaks fall under this skewness once the finer reflections are stressed by this power of the frequency. Atoms do not. */
const STILL_PEAKED = 1;
const FINE_POWER = 2;

/** Fine detail is stressed: a honeycomb's lowest reflections alone make its holes the peaks. */
function sharpenedSkewness({ view, backend }: BrightField, { cells, q, values }: PhaseSpectrum, power = 0.5): number {
  const spectrum = new Float64Array(2 * area(view.scanShape));
  for (const [qPoint, cell] of cells.entries()) {
    const stress = Math.hypot(...q[qPoint]) ** power;
    spectrum.set([stress * values[2 * qPoint], stress * values[2 * qPoint + 1]], 2 * cell);
  }
  return skewness(realPart(backend.fourier.ifft2(spectrum, view.scanShape)));
}

/** Whether the phase reaches well beyond its first reflections. If not, its peaks need not be atoms. */
function isResolved({ q, values }: PhaseSpectrum): boolean {
  const sizes = q.map((_, qPoint) => Math.hypot(values[2 * qPoint], values[2 * qPoint + 1]) * Math.hypot(...q[qPoint]));
  const greatest = Math.max(...sizes);
  const lengthsAbove = (share: number): number[] =>
    q.filter((_, qPoint) => sizes[qPoint] >= share * greatest).map((frequency) => Math.hypot(...frequency));
  return Math.max(...lengthsAbove(0.15)) > 1.3 * Math.min(...lengthsAbove(0.3));
}

/** Such a specimen has too faint a dark field to second anything, but its phase is the potential itself. */
function isWeak({ view, darkFields, survey, detector }: BrightField): boolean {
  const outside = (mean(darkFields[0]) + mean(darkFields[1])) / mean(survey.totals);
  // Up to half of a glow falls outside the disk.
  return recordsDarkField(view, survey) && outside < MOST_WEAK_SCATTERING + (detector.glow?.share ?? 0) / 2;
}

function contrastOf({ values, weights }: Prediction): number {
  return Math.sqrt(values.reduce((sum, value, at) => sum + (value * (weights?.[at >> 1] ?? 1)) ** 2, 0));
}

export function chooseBranch(
  field: BrightField,
  setting: Setting,
  phase: PhaseSpectrum,
  witness: DarkFieldWitness,
): Branch {
  const prediction = predictDarkField(field, setting.values, phase);
  const focused = contrastOf(prediction) > FOCUSED * contrastOf(predictDarkField(field, {}, phase));
  const { near, far } = witness.match(prediction);
  const skew = sharpenedSkewness(field, phase);

  const resolved = isResolved(phase);
  const isOutweighed = resolved && Math.abs(skew) >= PLAINLY_PEAKED && near.correlation * skew < 0;
  const trusted = isClear(far) ? far : focused && isClear(near) && !isOutweighed ? near : undefined;
  const darkField = trusted ?? (isClear(near) && near.correlation * skew < 0 ? far : strongerOf(near, far));
  const peaked = resolved && Math.abs(skew) >= PEAKED;
  const sign = (trusted || !peaked ? darkField.correlation : skew) < 0 ? -1 : 1;
  const seconded = sign * far.significance >= 2 || (isClear(near) && sign * near.correlation > 0);
  const opposed = (resolved && sign * skew <= -PEAKED / 2) || sign * far.significance <= -4;
  // A scintillator's read noise drowns a thin specimen's dark field, which then cannot second anything.
  const isDrowned = isScintillator(field.detector) && Math.abs(skew) >= PLAINLY_PEAKED;
  const isUnaided =
    !isClear(far) &&
    (isDrowned ||
      (isWeak(field) && Math.min(sign * skew, sign * sharpenedSkewness(field, phase, FINE_POWER)) >= STILL_PEAKED));
  return {
    flip: sign < 0,
    clear: !opposed && (trusted !== undefined || (peaked && (seconded || isUnaided))),
    darkField: sign < 0 ? reversed(darkField) : darkField,
    prediction: { ...prediction, values: prediction.values.map((value) => sign * value) },
    skewness: sign * skew,
  };
}
