// A whole fit: the search, the refinement, and the choice between the two branches 180 degrees apart.
import { type NdArray, ndArray } from "../base/arrays.ts";
import type { Stages } from "../base/control.ts";
import { type BrightField, noSignal } from "../brightfield/bright-field.ts";
import { type BandLimits, bandLimits, FitBand } from "../brightfield/fit-band.ts";
import { judgePolarity, type Polarity } from "../dpc/polarity.ts";
import { type AgreementFit, fitAgreement, type Scored } from "./fit-agreement.ts";
import type { FitPlan } from "./fit-plan.ts";
import { fitVariance } from "./fit-variance.ts";
import { constrain } from "./parameter-space.ts";
import { phaseOf, type Reconstructor, type Wave } from "./reconstructor.ts";
import { otherBranch, probeOf, type Setting } from "./setting.ts";

export interface FitRecord {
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

export interface Fit {
  readonly setting: Setting;
  readonly wave: Wave;
  readonly record: FitRecord;
  readonly trials: NdArray<"float64">;
  readonly warnings: string[];
}

/** A crystal may have no reflection in the usual band, so a wider one is tried before giving up. */
const WIDE_BAND = 1.8;

async function searchBands(
  reconstructor: Reconstructor,
  plan: FitPlan,
  stages: Stages,
): Promise<AgreementFit & Pick<FitRecord, "bandPerAngstrom" | "frequencies">> {
  const { field } = reconstructor;
  const [usual, wide] = [bandLimits(field), bandLimits(field, WIDE_BAND)];
  for (const limits of wide[1] > usual[1] ? [usual, wide] : [usual]) {
    using band = await stages.run("prepare", (control) => FitBand.prepare(reconstructor.planes, limits, control));
    const fit = await stages.run("fit", (control) => fitAgreement(band, plan, control));
    if (fit.found) return { ...fit, bandPerAngstrom: limits, frequencies: band.terms.sources.length };
  }
  const nextStep =
    "Check the calibration and any fixed values, choose a --region with structure, or give --aberrations";
  throw noSignal(
    field.view,
    "the fit found nothing: no probe explains the data clearly better than noise does",
    nextStep,
  );
}

function sameProbe(a: Setting, b: Setting): boolean {
  const [first, second] = [a, b]
    .map(probeOf)
    .map(({ orientation, tilt, aberrations }) => [
      ...orientation,
      ...tilt,
      ...aberrations.flatMap(({ sizeAngstrom, fold, angle }) => [
        sizeAngstrom * Math.cos(fold * angle),
        sizeAngstrom * Math.sin(fold * angle),
      ]),
    ]);
  return (
    first.length === second.length &&
    first.every((value, i) => Math.abs(value - second[i]) <= 1e-9 * (1 + Math.abs(value)))
  );
}

function polarityOf(wave: Wave, { view, darkField }: BrightField): ReturnType<typeof judgePolarity> {
  const [phase, cols, stride] = [phaseOf(wave), view.scanShape[1], wave.shape[1] / view.scanShape[1]];
  return judgePolarity(
    darkField.map((_, at) => phase[stride * (Math.floor(at / cols) * wave.shape[1] + (at % cols))]),
    darkField,
    view.scanShape,
  );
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
  plan: FitPlan,
  upsample: number,
  stages: Stages,
): Promise<Fit> {
  const agreed = await searchBands(reconstructor, plan, stages);
  const refined =
    plan.objective === "variance"
      ? await stages.run("fit", (control) => fitVariance(reconstructor, plan, agreed.setting, control))
      : undefined;
  let { setting } = refined ?? agreed;
  const wave = await stages.run("reconstruct", (control) => reconstructor.wave(setting, upsample, control));

  const other = constrain(plan, otherBranch(setting));
  const { flip, ...polarity } = polarityOf(wave, reconstructor.field);
  const open = sameProbe(other, otherBranch(setting));
  if (open && flip) {
    // On the other branch gamma is negated, and with it everything but the wave's mean.
    setting = other;
    for (let i = 0; i < wave.detail.length; i++) wave.detail[i] = -wave.detail[i];
  }

  const warnings: string[] = [];
  if (open && polarity.confidence === "low") {
    warnings.push(
      "The data barely tells this fit from the one 180° away, which has the opposite defocus and phase. Give --rotation if you know it.",
    );
  }
  if (!open && flip && polarity.confidence === "high")
    warnings.push("Atoms come out dark: the values that were given may belong to the branch 180° away.");
  for (const [name, range] of Object.entries(plan.bounds)) {
    if (range.some((end) => Math.abs((setting.values[name] ?? 0) - end) <= 1e-6 * (range[1] - range[0])))
      warnings.push(`The fit stopped at a bound of ${name}.`);
  }
  const record: FitRecord = {
    objective: plan.objective,
    free: plan.free,
    agreementGain: agreed.gain,
    bandPerAngstrom: agreed.bandPerAngstrom,
    frequencies: agreed.frequencies,
    polarity: open ? polarity : undefined,
    trialColumns: [...plan.free, "transposed", "agreementGain", "varianceLoss"],
  };
  return { setting, wave, record, trials: trialTable(plan.free, agreed.trials, refined?.trials ?? []), warnings };
}
