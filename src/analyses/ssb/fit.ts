// A fit for SSB: the blind fit, refined on the variance loss if that is asked for, with its wave and its record.
import { type NdArray, ndArray } from "../../core/arrays.ts";
import type { Stages } from "../../core/control.ts";
import { type Polarity, polarityOf } from "../../instrument/dpc/polarity.ts";
import type { Scored } from "../../instrument/probe/agreement.ts";
import type { BandLimits, FitBand } from "../../instrument/probe/band.ts";
import type { FitEvidence } from "../../instrument/probe/evidence.ts";
import { fitProbe } from "../../instrument/probe/fit.ts";
import { type EvidenceArrays, evidenceArrays } from "../../instrument/probe/pictures.ts";
import type { FitPlan } from "../../instrument/probe/plan.ts";
import type { Setting } from "../../instrument/probe/setting.ts";
import { fitVariance } from "./fit-variance.ts";
import type { Reconstructor, Wave } from "./reconstructor.ts";

export interface FitRecord extends FitEvidence {
  readonly objective: FitPlan["objective"];
  /** The parameters that were fitted. */
  readonly free: readonly string[];
  /** The agreement over what noise alone would give, and the band in which it was taken. */
  readonly agreementGain: number;
  readonly bandPerAngstrom: BandLimits;
  readonly frequencies: number;
  /** Absent if what was given already settled the 180-degree choice. */
  readonly polarity?: Polarity;
  /** The columns of the `trials` array. Trials may lie on either branch. */
  readonly trialColumns: readonly string[];
}

export interface FitArrays extends EvidenceArrays {
  readonly trials: NdArray<"float64">;
  /** The phase by `results.fit.rival`, if that fits nearly as well. */
  readonly phase_rival?: NdArray<"float32">;
}

export interface Fit {
  readonly setting: Setting;
  readonly wave: Wave;
  readonly record: FitRecord;
  readonly arrays: FitArrays;
  readonly doubts: readonly string[];
}

function trialTable(
  names: readonly string[],
  agreement: readonly Scored[],
  variance: readonly Scored[],
): NdArray<"float64"> {
  const row = ({ setting }: Scored): number[] => [
    ...names.map((name) => setting.values[name] ?? 0),
    Number(setting.transposed),
  ];
  const rows = [
    ...agreement.map((trial) => [...row(trial), trial.value, Number.NaN]),
    ...variance.map((trial) => [...row(trial), Number.NaN, trial.value]),
  ];
  return ndArray("float64", [rows.length, names.length + 3], Float64Array.from(rows.flat()));
}

export async function fitAndReconstruct(
  reconstructor: Reconstructor,
  band: FitBand,
  plan: FitPlan,
  { upsample, regularised }: { readonly upsample: number; readonly regularised?: boolean },
  stages: Stages,
): Promise<Fit> {
  const fit = await fitProbe(band, plan, stages);
  const pictures = await stages.run("fit", (control) => evidenceArrays(band, fit, control));
  const refined =
    plan.objective === "variance"
      ? await stages.run("fit", (control) => fitVariance(reconstructor, plan, fit.setting, control))
      : undefined;
  const { setting } = refined ?? fit;
  const waveBy = (probe: Setting): Promise<Wave> =>
    stages.run("reconstruct", (control) => reconstructor.wave(probe, upsample, control, regularised));
  const rivalPhase = fit.closeRival && (await waveBy(fit.closeRival)).phase;
  const wave = await waveBy(setting);

  const record: FitRecord = {
    objective: plan.objective,
    free: plan.free,
    agreementGain: fit.gain,
    bandPerAngstrom: band.limits,
    frequencies: band.frequencies.length,
    ...fit.evidence,
    polarity: fit.branchWasOpen ? polarityOf(fit.branch.darkField, fit.branch.clear, fit.branch.skewness) : undefined,
    trialColumns: [...plan.free, "transposed", "agreementGain", "varianceLoss"],
  };
  const arrays = {
    trials: trialTable(plan.free, fit.trials, refined?.trials ?? []),
    ...pictures,
    ...(rivalPhase && { phase_rival: ndArray("float32", wave.shape, rivalPhase) }),
  };
  return { setting, wave, record, arrays, doubts: fit.doubts };
}
