// The direct phase at scale 1: the least-squares solution of G = i phase gamma, with a term for the noise.
import { OVERLAP_SUMS } from "../../compute/spectral.ts";
import type { Control } from "../../core/control.ts";
import { mean, median } from "../../core/maths.ts";
import type { BrightField } from "../../instrument/bright-field/field.ts";
import type { GridQPoints } from "../../instrument/bright-field/half-plane.ts";
import type { SpectraSet } from "../../instrument/bright-field/spectra-set.ts";
import { probeOf, type Setting } from "../../instrument/probe/setting.ts";

/** A frequency that is transferred less than this share of the best holds mostly the model's errors. */
const LEAST_TRANSFER = 0.005;
/** A frequency's own power counts once it is this many times the noise, so a crystal's few peaks keep their height. */
const PEAK_OVER_NOISE = 4;

/** Overlap sums for each q point, with the first two replaced by `i` times the phase's spectrum on the scan's grid. */
export async function regularisedSums(
  { aperture, frequencies, means }: BrightField,
  spectra: SpectraSet,
  qPoints: GridQPoints,
  setting: Setting,
  control: Control,
): Promise<Float64Array> {
  const count = qPoints.sources.length;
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

  const transfers = new Float64Array(count);
  const explained = new Float64Array(count);
  const unexplained = new Float64Array(count);
  let best = 0;
  for (let qPoint = 0, at = 0; qPoint < count; qPoint++, at += OVERLAP_SUMS) {
    const source = qPoints.sources[qPoint];
    transfers[qPoint] = sums[at + 2];
    explained[qPoint] = sums[at + 2] > 0 ? (sums[at] ** 2 + sums[at + 1] ** 2) / sums[at + 2] : 0;
    unexplained[qPoint] = powers[source < 0 ? ~source : source] - explained[qPoint];
    best = Math.max(best, transfers[qPoint]);
  }
  const noise = Math.max(0, median(unexplained)) / means.length;
  const meanSignal = Math.max(0, mean(explained) - noise) / mean(transfers);
  const level = mean(means);
  for (let qPoint = 0, at = 0; qPoint < count; qPoint++, at += OVERLAP_SUMS) {
    const signal = Math.max(meanSignal, (explained[qPoint] - PEAK_OVER_NOISE * noise) / transfers[qPoint]);
    const divisor = level * Math.hypot(transfers[qPoint] + noise / signal, LEAST_TRANSFER * best);
    for (const part of [at, at + 1]) sums[part] = signal > 0 ? sums[part] / divisor : 0;
  }
  return sums;
}
