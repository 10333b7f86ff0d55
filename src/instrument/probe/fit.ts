// The blind fit, for crystals and amorphous specimens alike: the search, the choice between the two branches
// 180 degrees apart, and how sure the answer is.
import type { Control, Stages } from "../../core/control.ts";
import { formatNumber } from "../../core/text.ts";
import { noSignal } from "../bright-field/bright-field.ts";
import { contradiction, describeOrientation } from "../dpc/orientation.ts";
import { DarkFieldWitness } from "../dpc/polarity.ts";
import type { OrientationOptions } from "../options.ts";
import { Agreement, type Scored } from "./agreement.ts";
import { type FitBand, isSignificant } from "./band.ts";
import { type Branch, chooseBranch } from "./branch.ts";
import { estimatePhase } from "./dark-field.ts";
import { type Weighed, weighEvidence } from "./evidence.ts";
import { constrain } from "./parameter-space.ts";
import { BLIND_PLAN, type FitPlan, isConstrained } from "./plan.ts";
import { refine } from "./refine.ts";
import { type Guesses, makeGuesses, searchFirstOrder } from "./search.ts";
import { describeSetting, otherBranch, type Setting, sameProbe } from "./setting.ts";

export interface ProbeFit extends Weighed {
  readonly setting: Setting;
  /** The agreement over what chance would give. */
  readonly gain: number;
  /** Whether the plan left the 180-degree choice to the data. */
  readonly branchWasOpen: boolean;
  /** `flip` is left set only where the plan forbids the branch that the data speaks for. */
  readonly branch: Branch;
  /** `closeRival`, on the branch that the data speaks for. */
  readonly likelyRival?: Setting;
  readonly trials: readonly Scored[];
}

/** Given values that agree less than this share as well as the blind fit's are contradicted by it. */
const LEAST_SHARE_OF_BLIND = 0.7;

async function standsOut(agreement: Agreement, { setting, value }: Scored): Promise<boolean> {
  const qPoints = agreement.band.strongest();
  // Flicker of the beam also agrees with some probe, but with any rotation of it just as well.
  const rotation = (setting.values.rotation ?? 0) + 90;
  const [turned] = await agreement.gains([{ ...setting, values: { ...setting.values, rotation } }], qPoints);
  return isSignificant(value, qPoints.sources.length) && turned - 1 < 0.8 * (value - 1);
}

async function fitUnder(
  agreement: Agreement,
  guesses: Guesses,
  witness: DarkFieldWitness,
  hints: readonly Setting[],
): Promise<ProbeFit | undefined> {
  const { plan } = agreement;
  const solutions = await searchFirstOrder(agreement, guesses, hints);
  const refined = await refine(agreement, solutions.best.setting);
  if (!(await standsOut(agreement, refined))) return undefined;

  const branchOf = async (setting: Setting): Promise<Branch> =>
    chooseBranch(agreement.band.field, setting, await estimatePhase(agreement, setting), witness);
  const branch = await branchOf(refined.setting);
  const other = constrain(plan, otherBranch(refined.setting));
  const branchWasOpen = sameProbe(other, otherBranch(refined.setting));
  const weighed = await weighEvidence(agreement, solutions, refined, guesses);
  const rival = weighed.closeRival;
  return {
    ...weighed,
    likelyRival: rival && ((await branchOf(rival)).flip ? otherBranch(rival) : rival),
    setting: branchWasOpen && branch.flip ? other : refined.setting,
    gain: refined.value,
    branchWasOpen,
    branch: { ...branch, flip: branch.flip && !branchWasOpen },
    trials: agreement.trials,
  };
}

/** For given values on the wrong side of a faint lean. The setting is the one that the data prefers. */
export function describeLean({ values, transposed }: Setting): string {
  const orientation = describeOrientation({ rotationDeg: values.rotation ?? 0, transposed });
  return `The data leans to C10 ${formatNumber(values.C10 ?? 0)} nm at ${orientation}, which is 180° away, so the phase may be inverted. Check --rotation, and the sign of C10, which is minus the defocus.`;
}

function branchDoubt({ branchWasOpen, branch, setting }: ProbeFit, plan: FitPlan): string | undefined {
  if (branchWasOpen && !branch.clear)
    return "The data barely tells this fit from the one 180° away, which has the opposite defocus and phase. Give --rotation, or the sign of the defocus in --bounds, if you know it.";
  if (branch.clear && branch.flip)
    return "The phase comes out inverted: the values that were given may belong to the branch 180° away, which has the opposite defocus. Check them, or leave them out.";
  if (branch.flip) return describeLean(otherBranch(setting));
  const bounded = Object.entries(plan.bounds).find(([name, range]) =>
    range.some((end) => Math.abs((setting.values[name] ?? 0) - end) <= 1e-6 * (range[1] - range[0])),
  );
  return bounded && `The fit stopped at a bound of ${bounded[0]}. Widen it.`;
}

/** What a blind fit holds against a given orientation. One that is merely imprecise still rules out what is far off. */
export function orientationObjection(blind: ProbeFit, given: OrientationOptions): string | undefined {
  const errorDeg = blind.evidence.uncertainty?.rotationDeg;
  if (blind.doubt && !(blind.isOnlyImprecise && errorDeg)) return undefined;
  return contradiction(given, describeSetting(blind.setting), {
    transpose: true,
    polarity: blind.branch.clear,
    errorDeg,
  });
}

/** What the blind fit holds against the values that were given. */
function objection(blind: ProbeFit | undefined, plan: FitPlan, gain: number): string | undefined {
  if (!blind) return undefined;
  const against = orientationObjection(blind, { rotationDeg: plan.fixed.rotation, transposed: plan.transposed });
  if (against || blind.doubt || gain - 1 >= LEAST_SHARE_OF_BLIND * (blind.gain - 1)) return against;
  const { values } = blind.setting;
  return `The data agrees far better with C10 ${formatNumber(values.C10 ?? 0)} nm and C12 ${formatNumber(values.C12 ?? 0)} nm at ${describeOrientation(describeSetting(blind.setting))}. Check the values that were given, or leave them out.`;
}

async function fitAndCheck(
  band: FitBand,
  plan: FitPlan,
  control: Control,
): Promise<{ fit?: ProbeFit; against?: string }> {
  if (band.peaks(4).sources.length < 4) return {};
  const { darkFields, view, backend } = band.field;
  const witness = new DarkFieldWitness(darkFields, view.scanShape, band.taper, backend.fourier);
  const guesses = await makeGuesses(band, control);
  control.advance?.(0.2);
  const constrained = isConstrained(plan);
  const blind = constrained
    ? await fitUnder(new Agreement(band, BLIND_PLAN, control), guesses, witness, [])
    : undefined;
  control.advance?.(0.4);
  const hints = blind ? [blind.setting, otherBranch(blind.setting)] : [];
  const fit = await fitUnder(new Agreement(band, plan, control), guesses, witness, hints);
  return { fit, against: objection(blind, plan, fit?.gain ?? 1) };
}

/** With nothing given. Undefined if it is no better than noise. */
export async function fitBlind(band: FitBand, control: Control): Promise<ProbeFit | undefined> {
  return (await fitAndCheck(band, BLIND_PLAN, control)).fit;
}

/** The probe and the orientation, with every doubt about them. A fit no better than noise is an error. */
export async function fitProbe(band: FitBand, plan: FitPlan, stages: Stages): Promise<ProbeFit & { doubts: string[] }> {
  const { fit, against } = await stages.run("fit", (control) => fitAndCheck(band, plan, control));
  if (!fit) {
    throw noSignal(
      band.field.view,
      "the fit found nothing: no probe explains the data clearly better than noise does",
      (band.field.spoiledBy ?? against)?.slice(0, -1) ??
        "Check the calibration and any fixed values, or choose a --region with structure",
    );
  }
  const ofBranch = branchDoubt(fit, plan);
  const doubts = [against ?? fit.doubt, against && !ofBranch?.includes("bound of") ? undefined : ofBranch];
  return { ...fit, doubts: doubts.filter((doubt) => doubt !== undefined) };
}
