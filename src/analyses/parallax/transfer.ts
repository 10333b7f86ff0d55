// What the aligned sum makes of a weak phase. With defocus and astigmatism alone that is 2 sin(chi), as in a TEM image,
// times the share of the aperture that overlaps its own copy at q.
import type { Aperture } from "../../compute/spectral.ts";
import type { Pair } from "../../core/geometry.ts";
import { apply } from "../../core/linear-algebra.ts";
import { aberrationPhase } from "../../core/optics/aberrations.ts";
import { imageShift } from "../../core/optics/shifts.ts";
import type { BrightField } from "../../instrument/bright-field/field.ts";
import { mradPerFrequency } from "../../instrument/probe/guess-shifts.ts";
import { describeSetting, probeOf, type Setting } from "../../instrument/probe/setting.ts";

/** Higher aberrations differ from ray to ray. Their mean effect is smooth, so it is tabulated, in so many steps to a radius. */
const TABLE_STEPS = 16;
const RAYS_ACROSS = 8;

function shiftOf(setting: Setting, mradPerStep: number): (frequency: Pair) => Pair {
  const { aberrations } = describeSetting(setting);
  return ([row, col]) => imageShift(aberrations, [mradPerStep * row, mradPerStep * col]);
}

/** For each pixel of the bright field, as pairs in angstrom. */
export function shiftsOfPixels(field: BrightField, setting: Setting): Float64Array {
  const { frequencies } = field;
  const { orientation } = probeOf(setting);
  const shiftAt = shiftOf(setting, mradPerFrequency(field));
  const shifts = new Float64Array(frequencies.length);
  for (let at = 0; at < shifts.length; at += 2)
    shifts.set(shiftAt(apply(orientation, [frequencies[at], frequencies[at + 1]])), at);
  return shifts;
}

/** Over the rays k with k + q in the aperture, the mean of exp(i (chi(k + q) - chi(k) - q grad chi(k))), for orders above 1. */
function higherOrderFactor({ radius, wavelengthAngstrom }: Aperture, setting: Setting): (q: Pair) => Pair {
  const higher = { ...setting, values: { ...setting.values, C10: 0, C12: 0 } };
  const terms = probeOf(higher).aberrations.filter(({ sizeAngstrom }) => sizeAngstrom !== 0);
  if (terms.length === 0) return () => [1, 0];
  const chi = (row: number, col: number): number => aberrationPhase(terms, wavelengthAngstrom, row, col);
  const shiftAt = shiftOf(higher, 1e3 * wavelengthAngstrom);
  const spread = Array.from({ length: RAYS_ACROSS }, (_, i) => (2 * i + 1) / RAYS_ACROSS - 1);
  const meanAt = (down: number, across: number): Pair => {
    const length = Math.hypot(down, across);
    const [alongRow, alongCol] = length > 0 ? [down / length, across / length] : [1, 0];
    const halfHeight = Math.sqrt(Math.max(0, radius ** 2 - length ** 2 / 4));
    let [re, im, weights] = [0, 0, Number.MIN_VALUE];
    for (const height of spread.map((share) => share * halfHeight)) {
      const halfWidth = Math.max(0, Math.sqrt(radius ** 2 - height ** 2) - length / 2);
      for (const width of spread.map((share) => share * halfWidth - length / 2)) {
        const [row, col] = [width * alongRow - height * alongCol, width * alongCol + height * alongRow];
        const shift = shiftAt([row, col]);
        const angle =
          chi(row + down, col + across) - chi(row, col) - 2 * Math.PI * (down * shift[0] + across * shift[1]);
        re += halfWidth * Math.cos(angle);
        im += halfWidth * Math.sin(angle);
        weights += halfWidth;
      }
    }
    return [re / weights, im / weights];
  };
  const table = new Map<number, Pair>();
  const step = radius / TABLE_STEPS;
  return (q) => {
    const [row, col] = [q[0] / step, q[1] / step];
    let [re, im] = [0, 0];
    for (let down = Math.floor(row); down < row + 1; down++) {
      for (let across = Math.floor(col); across < col + 1; across++) {
        const key = 8 * TABLE_STEPS * down + across;
        const entry = table.get(key) ?? meanAt(down * step, across * step);
        table.set(key, entry);
        const weight = (1 - Math.abs(row - down)) * (1 - Math.abs(col - across));
        re += weight * entry[0];
        im += weight * entry[1];
      }
    }
    return [re, im];
  };
}

/**
 * Complex pairs: the sum's spectrum at each q, over the phase's and the disk's total count. Absorption that goes with
 * the phase shifts the rings as a little more underfocus would.
 */
export function transferAt(
  aperture: Aperture,
  setting: Setting,
  amplitudeContrast: number,
  q: Float64Array,
): Float64Array {
  const firstOrder = probeOf(setting).aberrations.filter(({ order }) => order === 1);
  const factorAt = higherOrderFactor(aperture, setting);
  const transfer = new Float64Array(q.length);
  for (let at = 0; at < q.length; at += 2) {
    const apart = Math.sqrt(q[at] ** 2 + q[at + 1] ** 2) / (2 * aperture.radius);
    if (apart >= 1) continue;
    const overlap = (2 / Math.PI) * (Math.acos(apart) - apart * Math.sqrt(1 - apart * apart));
    const chi =
      aberrationPhase(firstOrder, aperture.wavelengthAngstrom, q[at], q[at + 1]) - Math.asin(amplitudeContrast);
    const [cos, sin] = [overlap * Math.cos(chi), overlap * Math.sin(chi)];
    const [plusRe, plusIm] = factorAt([q[at], q[at + 1]]);
    const [minusRe, minusIm] = factorAt([-q[at], -q[at + 1]]);
    transfer[at] = sin * (plusRe + minusRe) + cos * (plusIm + minusIm);
    transfer[at + 1] = cos * (minusRe - plusRe) - sin * (minusIm - plusIm);
  }
  return transfer;
}
