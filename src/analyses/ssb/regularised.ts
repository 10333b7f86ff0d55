// The direct phase at scale 1: the least-squares solution of G = i phase gamma, with a term for the noise.
import type { Control } from "../../core/control.ts";
import type { BrightField } from "../../instrument/bright-field/field.ts";
import type { GridQPoints } from "../../instrument/bright-field/half-plane.ts";
import type { SpectraSet } from "../../instrument/bright-field/spectra-set.ts";
import { divideByTransfer, type Spectrum } from "../../instrument/bright-field/wiener.ts";
import { probeOf, type Setting } from "../../instrument/probe/setting.ts";

/** Overlap sums for each q point, with the first two replaced by `i` times the phase's spectrum on the scan's grid. */
export async function regularisedSums(
  field: BrightField,
  spectra: SpectraSet,
  qPoints: GridQPoints,
  setting: Setting,
  spectrum: Spectrum,
  control: Control,
): Promise<Float64Array> {
  const { aperture, frequencies } = field;
  const powers = new Float64Array(spectra.frequencies.length);
  const sums = await spectra.sum(async (batch) => {
    for (const [entry, power] of (await batch.spectra.power(control)).entries()) powers[entry] += power;
    return batch.spectra.overlap(
      { aperture, pixels: batch.part(frequencies), qPoints },
      [probeOf(setting)],
      false,
      control,
    );
  }, control);
  divideByTransfer(field, qPoints, sums, powers, spectrum);
  return sums;
}
