// Whether a G(r) can be used as it is. Each doubt makes the confidence low.
import type { Atoms } from "./atoms.ts";
import type { Structure } from "./structure.ts";

/** As shares of the sum of covalent radii: from the bonds of silica and graphite to those of lead. */
const BOND_SHARES = [0.8, 1.25];
/** In Å. The bonds of hydrogen are shorter than this, and molecules that hold it touch at any distance. */
const HYDROGEN_BOND = 1.15;
/** A dense solid's first halo lies at Q r = 7.7 for its bond r, and rises from about here. The second ends at the next. */
const FIRST_HALO = 6.8;
const SECOND_HALO = 16;
/** In 1/Å. The first halo of an open network lies at 1.5 for silica, and at this for silicon. */
const NETWORK_HALO_Q = 2;
/** In 1/Å. With less, the window makes peaks wider than the 0.7 Å that parts one shell from the next. */
const LEAST_END_Q = 7.5;
/** Here over two fifths of the scattered electrons are scattered again. */
const MOST_EVENTS = 1;
/** Of the highest peak's rise. Small-angle and inelastic scattering smear a powder's rings into humps that leave up to 0.3, and wrong atoms leave over 0.45. */
const MOST_STRAY = 0.35;
/** In Å. The bonds of neighbouring elements differ by about this. */
const USEFUL_ERROR = 0.08;

export const NO_SCATTERING = "Its profile holds no scattering by atoms.";

export function structureDoubts(
  structure: Structure,
  q: Float64Array,
  { bonds, isOpen }: Atoms,
  formula: string,
): string[] {
  const { peaks, events, stray, isFitted, closest } = structure;
  if (peaks.length === 0)
    return ["No peak of G(r) stands clear of the noise. Check that there is a specimen, and record more electrons."];
  const [start, end] = [q[0], q[q.length - 1]];
  const { distanceAngstrom: bond, errorAngstrom } = peaks[0];
  const [shortest, longest] = [Math.min(...bonds), Math.max(...bonds)];
  const endNeeded = Math.max(LEAST_END_Q, SECOND_HALO / bond);
  const causes =
    "Check the composition and the calibration. A strong texture, or a thick supporting film, does the same.";
  const isLong = bond > BOND_SHARES[1] * longest && shortest > HYDROGEN_BOND;
  const doubts = [
    end < endNeeded &&
      `The usable range ends at Q = ${end.toFixed(1)} Å⁻¹, so shells of neighbours merge and their distances move. Reach ${endNeeded.toFixed(1)} Å⁻¹ or more, with a shorter camera length, or with more electrons if noise ends the range.`,
    isLong || bond < BOND_SHARES[0] * shortest
      ? `The first distance, ${bond.toFixed(2)} Å, is no bond of ${formula}, which should be near ${[...new Set([shortest, longest].map((own) => own.toFixed(1)))].join(" to ")} Å. ${causes}`
      : start * bond > FIRST_HALO || (isOpen && start > NETWORK_HALO_Q)
        ? `The pattern is hidden or clipped out to Q = ${start.toFixed(1)} Å⁻¹, which takes in the first halo. Use a smaller beam or stop, or a shorter exposure.`
        : stray > MOST_STRAY &&
          `G(r) has structure under ${closest.toFixed(1)} Å, where no two atoms of ${formula} can be. ${causes}`,
    !isFitted &&
      `The profile does not fall as the atoms of ${formula} scatter, so the heights of G(r) mean nothing. Check the composition, and give --dark if the camera has a pedestal.`,
    isFitted &&
      events >= MOST_EVENTS &&
      `The profile falls as slowly as if electrons were scattered about ${events.toFixed(1)} times each. Multiple scattering shortens distances a little and makes heights unreliable, so use a thinner area. A wrong composition can look the same.`,
  ].filter((doubt) => doubt !== false);
  if (doubts.length > 0 || errorAngstrom <= USEFUL_ERROR) return doubts;
  return [
    `The first distance is known only within ${errorAngstrom.toFixed(2)} Å. Record more electrons, or a larger area, out to a greater angle.`,
  ];
}
