// Checks the scan step against the aperture. A frequency q has its power where the aperture overlaps its own copies
// at ±q, so the edges of those overlaps show how large q really is. Each side gets a free amplitude and phase:
// a thick specimen changes those, and would otherwise pass for a wrong step.
import type { QPoints } from "../../compute/spectral.ts";
import type { BrightField } from "../bright-field/field.ts";
import type { Setting } from "./setting.ts";
import { detectorView, powerOfBoth } from "./sidebands.ts";

const FREQUENCIES = 24;
/** Factors are tried in ratios of this, up to twelve times either way: nm are often typed for Å. */
const RATIO = 1.03;
const TRIALS_EACH_WAY = 85;
const TRIALS = 2 * TRIALS_EACH_WAY + 1;

/** Any blur or haze widens the strip along the rim that a low frequency lights. One narrower than this shows no width. */
const LEAST_STRIP_PX = 3;

export interface StepCheck {
  /** What the step should be multiplied by. */
  readonly factor: number;
  /** The power that the overlaps account for with that factor, and with the step as it is. */
  readonly best: number;
  readonly given: number;
}

/** Adds one frequency's explained power to that of each factor. */
function addFrequency(
  field: BrightField,
  setting: Setting,
  q: Float64Array,
  values: Float32Array,
  explained: Float64Array,
): void {
  const { frequencies, aperture } = field;
  const { offset, slope } = detectorView(field, setting)([q[0], q[1]]);
  const length = Math.hypot(...offset);
  const direction = offset.map((part) => part / length);
  // For each side and for both at once: sums over the pixels that join the overlap at each factor.
  const joining = new Float64Array(9 * TRIALS);
  const joinsAt = (reach: number): number =>
    reach > 0 ? Math.max(0, Math.ceil(Math.log(length / reach) / Math.log(RATIO)) + TRIALS_EACH_WAY) : TRIALS;
  for (let at = 0; at < frequencies.length; at += 2) {
    const along = frequencies[at] * direction[0] + frequencies[at + 1] * direction[1];
    const across = frequencies[at] * direction[1] - frequencies[at + 1] * direction[0];
    const chord = Math.sqrt(Math.max(0, aperture.radius * aperture.radius - across * across));
    const phase = slope[0] * frequencies[at] + slope[1] * frequencies[at + 1];
    const cos = Math.cos(phase);
    const sin = Math.sin(phase);
    const re = values[at] * cos + values[at + 1] * sin;
    const im = values[at + 1] * cos - values[at] * sin;
    const first = joinsAt(chord + along);
    const second = joinsAt(chord - along);
    for (let side = 0; side < 3; side++) {
      const trial = side === 0 ? first : side === 1 ? second : Math.max(first, second);
      if (trial >= TRIALS) continue;
      joining[9 * trial + 3 * side] += re;
      joining[9 * trial + 3 * side + 1] += im;
      joining[9 * trial + 3 * side + 2]++;
    }
  }
  const sums = new Float64Array(9);
  const powers = new Float64Array(TRIALS);
  for (let trial = 0; trial < TRIALS; trial++) {
    for (let i = 0; i < 9; i++) sums[i] += joining[9 * trial + i];
    const [firstRe, firstIm, firstCount, secondRe, secondIm, secondCount, , , shared] = sums;
    powers[trial] = powerOfBoth([firstRe, firstIm], [secondRe, secondIm], firstCount, secondCount, shared);
  }
  const firstNarrow = joinsAt(LEAST_STRIP_PX * aperture.pixel);
  powers.fill(powers[firstNarrow], firstNarrow);
  for (let trial = 0; trial < TRIALS; trial++) explained[trial] += powers[trial];
}

/** `values` are the spectra at the q points. The image's shifts, in scan positions, are held as the fit found them. */
export function checkStep(
  field: BrightField,
  setting: Setting,
  { q }: QPoints,
  values: readonly Float32Array[],
): StepCheck {
  const explained = new Float64Array(TRIALS);
  for (const [qPoint, spectrum] of values.slice(0, FREQUENCIES).entries())
    addFrequency(field, setting, q.subarray(2 * qPoint, 2 * qPoint + 2), spectrum, explained);
  const best = Math.max(...explained);
  return { factor: RATIO ** (explained.indexOf(best) - TRIALS_EACH_WAY), best, given: explained[TRIALS_EACH_WAY] };
}
