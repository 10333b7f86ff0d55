// The objective of the fit: how well the bright-field spectra agree with a probe's overlap function.
import { OVERLAP_SUMS, type QPoints } from "../../compute/spectral.ts";
import type { Control } from "../../core/control.ts";
import { climb, type Effort, type Point } from "../../core/optimise/newton.ts";
import type { FitBand } from "./band.ts";
import { constrain, ParameterSpace } from "./parameter-space.ts";
import type { FitPlan } from "./plan.ts";
import { probeOf, type Setting } from "./setting.ts";

export interface Scored {
  readonly setting: Setting;
  readonly value: number;
}

export const FIRST_ORDER = ["C10", "C12", "phi12", "rotation"];
export const ROUGH: Effort = { iterations: 4, tolerance: 0.1 };
export const FINE: Effort = { iterations: 30, tolerance: 0.01 };

/** From one probe's overlap sums. */
export function agreementOf(sums: Float64Array): number {
  let agreement = 0;
  for (let at = 0; at < sums.length; at += OVERLAP_SUMS) {
    if (sums[at + 2] > 0) agreement += (sums[at] * sums[at] + sums[at + 1] * sums[at + 1]) / sums[at + 2];
  }
  return agreement;
}

export class Agreement {
  readonly band: FitBand;
  readonly plan: FitPlan;
  /** Every setting that was ranked or climbed through. */
  readonly trials: Scored[] = [];
  readonly control: Control;

  constructor(band: FitBand, plan: FitPlan, control: Control) {
    this.band = band;
    this.plan = plan;
    this.control = { signal: control.signal };
  }

  /** OVERLAP_SUMS values for each setting and q point. */
  overlaps(settings: readonly Setting[], qPoints: QPoints): Promise<Float64Array> {
    const { field, set } = this.band;
    const probes = settings.map(probeOf);
    return set.sum(
      ({ spectra, part }) =>
        spectra.overlap(
          { aperture: field.aperture, pixels: part(field.frequencies), qPoints },
          probes,
          false,
          this.control,
        ),
      this.control,
    );
  }

  /** The agreement that pixels of unrelated phase would give. */
  chance({ sources }: QPoints): number {
    const { frequencies, field } = this.band;
    return sources.reduce((total, entry) => total + frequencies[entry].power, 0) / field.pixels.length;
  }

  /** For each setting, the agreement over that of chance. */
  async gains(settings: readonly Setting[], qPoints: QPoints): Promise<number[]> {
    const sums = await this.overlaps(settings, qPoints);
    const chance = this.chance(qPoints);
    const length = OVERLAP_SUMS * qPoints.sources.length;
    return settings.map((_, probe) => agreementOf(sums.subarray(probe * length, (probe + 1) * length)) / chance || 0);
  }

  /** The nearest settings that the plan allows, best first. */
  async rank(wanted: readonly Setting[], qPoints: QPoints): Promise<Scored[]> {
    const allowed = wanted.map((setting) => constrain(this.plan, setting));
    const settings = [...new Map(allowed.map((setting) => [JSON.stringify(setting), setting])).values()];
    const scored = (await this.gains(settings, qPoints)).map((value, i) => ({ setting: settings[i], value }));
    for (const trial of scored) this.trials.push(trial);
    return scored.sort((a, b) => b.value - a.value);
  }

  /** Coordinates about a setting, and the gain as a function of them. */
  landscape(
    from: Setting,
    qPoints: QPoints,
    names: readonly string[],
  ): { space: ParameterSpace; evaluate: (points: Point[]) => Promise<number[]> } {
    const space = new ParameterSpace(this.plan, this.band.field.aperture, from, names);
    const evaluate = (points: Point[]): Promise<number[]> =>
      this.gains(
        points.map((point) => space.settingAt(point)),
        qPoints,
      );
    return { space, evaluate };
  }

  async climb(from: Setting, qPoints: QPoints, names: readonly string[], effort: Effort): Promise<Scored> {
    const { space, evaluate } = this.landscape(from, qPoints, names);
    const path = await climb(evaluate, space.start, space.box, effort);
    this.trials.push(...path.map(({ point, value }) => ({ setting: space.settingAt(point), value })));
    return this.trials[this.trials.length - 1];
  }

  /** The share of the signal's power at these q points that a gain accounts for. Doubtful signal does not count. */
  explainedShare(gain: number, qPoints: QPoints): number {
    const { noise, field } = this.band;
    const pixels = field.pixels.length;
    const count = qPoints.sources.length;
    const explained = Math.max(0, gain * this.chance(qPoints) - (count * noise) / pixels);
    const signal = pixels * this.chance(qPoints) - count * noise * (1 + 3 / Math.sqrt(pixels));
    return explained / Math.max(signal, explained) || 0;
  }

  /** What a difference of gains is worth against the noise: the logarithm of the odds. */
  logOdds(gainDifference: number, qPoints: QPoints): number {
    const { noise, field } = this.band;
    // Fading makes about three neighbouring frequencies share their noise.
    return (gainDifference * this.chance(qPoints) * field.pixels.length) / (3 * noise);
  }
}
