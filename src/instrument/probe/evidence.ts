// What bears a fit out, short of the 180-degree choice, and the doubts that are left.
import type { QPoints } from "../../compute/spectral.ts";
import { invertPositive } from "../../core/linear-algebra.ts";
import { derivatives } from "../../core/optimise/newton.ts";
import { formatNumber } from "../../core/text.ts";
import { describeOrientation } from "../dpc/orientation.ts";
import { type Agreement, FIRST_ORDER, type Scored } from "./agreement.ts";
import { checkStep } from "./check-step.ts";
import { radianNm } from "./parameter-space.ts";
import { type Guesses, type Solutions, sameAnswer } from "./search.ts";
import { describeSetting, type Setting } from "./setting.ts";

export interface FitEvidence {
  /** Of the power in the strongest frequencies, the share that the probe accounts for. */
  readonly explainedShare: number;
  /** The next best answer, and how many times as well the chosen one agrees. */
  readonly rival?: ReturnType<typeof describeSetting> & { readonly lead: number };
  /** Present if the data fits clearly better with the scan step times this. */
  readonly stepFactor?: number;
  /** Standard errors from the noise alone. Absent if the data leaves some parameter free. */
  readonly uncertainty?: { readonly aberrationsNm: number; readonly rotationDeg: number };
}

export const LEAST_SHARE = 0.5;
export const LEAST_LEAD = 1.04;
const LEAST_POSITIONS_ACROSS = 12;
const LEAST_PERIODS = 2.7;
export const LEAST_LOG_ODDS = 12;
/** A step is called wrong if it is off by more than this ratio, and another explains that many times as much. */
export const STEP_TOLERANCE = 1.07;
const STEP_LEAD = 1.015;

function isAhead(agreement: Agreement, gain: number, other: number, qPoints: QPoints, lead: number): boolean {
  return gain - 1 > lead * (other - 1) && agreement.logOdds(gain - other, qPoints) > LEAST_LOG_ODDS;
}

/** A wrong handedness passes for a wrong step too. So the step is blamed only if none of the likely settings suits it. */
function wrongStepFactor(
  { band }: Agreement,
  likely: readonly Setting[],
  { qPoints, values }: Guesses,
): number | undefined {
  const checks = likely.map((setting) => checkStep(band.field, setting, qPoints, values));
  const { factor, best } = checks.reduce((a, b) => (b.best > a.best ? b : a));
  const given = Math.max(...checks.map((check) => check.given));
  const logOdds = ((best - given) * band.field.pixels.length) / band.noise;
  const wrong =
    Math.max(factor, 1 / factor) > STEP_TOLERANCE && best > STEP_LEAD * given && logOdds > 2 * LEAST_LOG_ODDS;
  return wrong ? factor : undefined;
}

/** From the curvature of the agreement, which is the likelihood's. */
async function standardErrors(
  agreement: Agreement,
  { setting }: Scored,
  qPoints: QPoints,
): Promise<FitEvidence["uncertainty"]> {
  const { space, evaluate } = agreement.landscape(setting, qPoints, FIRST_ORDER);
  const [value] = await evaluate([space.start]);
  const { curvature } = await derivatives(evaluate, { point: space.start, value });
  const information = curvature.map((row) => row.map((entry) => agreement.logOdds(entry, qPoints)));
  const covariance = invertPositive(information);
  if (!covariance) return undefined;
  const errors = { aberrationsNm: 0, rotationDeg: 0 };
  for (const [axis, unit] of space.units.entries()) {
    // What the model leaves out, such as thickness, tips a flat direction long before noise does.
    if (agreement.logOdds(value, qPoints) * covariance[axis][axis] > 500) return undefined;
    const error = unit * Math.sqrt(covariance[axis][axis]);
    if (space.names[axis] === "rotation") errors.rotationDeg = error;
    else if (space.isLength(axis)) errors.aberrationsNm = Math.max(errors.aberrationsNm, error);
  }
  return errors;
}

/** Whether much of the signal has so few periods across the scan that neighbouring reflections run together. */
function isCramped({ field, frequencies }: Agreement["band"], { sources }: QPoints): boolean {
  const [height, width] = field.view.scanShape.map((length, axis) => length * field.step[axis]);
  let cramped = 0;
  let total = 0;
  for (const entry of sources) {
    const { q, power } = frequencies[entry];
    if (Math.hypot(q[0] * height, q[1] * width) < LEAST_PERIODS) cramped += power;
    total += power;
  }
  return cramped > total / 3 || Math.min(...field.view.scanShape) < LEAST_POSITIONS_ACROSS;
}

function describeRival({ values, transposed }: Setting): string {
  const orientation = describeOrientation({ rotationDeg: values.rotation ?? 0, transposed });
  return `C10 ${formatNumber(values.C10 ?? 0)} nm and C12 ${formatNumber(values.C12 ?? 0)} nm at ${orientation}`;
}

export interface Weighed {
  readonly evidence: FitEvidence;
  /** The gravest doubt: what it is, and what would settle it. */
  readonly doubt?: string;
  /** Whether the only doubt is the size of the standard errors. */
  readonly isOnlyImprecise: boolean;
  /** Present if it is close. */
  readonly closeRival?: Setting;
}

/** `refined` is the best of the solutions, finished. */
export async function weighEvidence(
  agreement: Agreement,
  { objective, qPoints, best, rival }: Solutions,
  refined: Scored,
  guesses: Guesses,
): Promise<Weighed> {
  const { band } = agreement;
  const [gain] = await agreement.gains([refined.setting], qPoints);
  const explainedShare = agreement.explainedShare(Math.max(gain, best.value), qPoints);
  const uncertainty = await standardErrors(agreement, refined, band.strongest(256));
  const close = rival && !isAhead(objective, best.value, rival.value, qPoints, LEAST_LEAD) ? rival.setting : undefined;
  const stepFactor = wrongStepFactor(agreement, [refined.setting, ...(close ? [close] : [])], guesses);
  const evidence: FitEvidence = {
    explainedShare,
    rival: rival && { ...describeSetting(rival.setting), lead: (best.value - 1) / Math.max(rival.value - 1, 1e-3) },
    stepFactor,
    uncertainty,
  };

  const { C10 = 0 } = refined.setting.values;
  const tolerableNm = 0.1 * radianNm(band.field.aperture, 1) + 0.02 * Math.abs(C10);
  const precise = uncertainty && uncertainty.aberrationsNm <= tolerableNm && uncertainty.rotationDeg <= 1.3;
  let doubt: string | undefined;
  if (stepFactor)
    doubt = `The data fits clearly better with ${formatNumber(stepFactor, 2)} times this scan step, or that much of the semiangle, so the aberrations are in doubt. Check --step, --semiangle and --voltage.`;
  else if (explainedShare < LEAST_SHARE)
    doubt = `The fitted probe explains only ${Math.round(100 * explainedShare)}% of the signal, so it may be wrong. The specimen may be too thick, or the scan too coarse: fit a thin region, check --step and --semiangle, or try --fit-tilt.`;
  else if (close)
    doubt = `Another answer fits nearly as well: ${describeRival(close)}. Give --rotation, with --transpose if it applies, or fit a region with an edge or defects.`;
  else if (objective !== agreement && !sameAnswer(best.setting, refined.setting, band))
    doubt = `The specimen is too thick for this method, and the disk's fringes point elsewhere: ${describeRival(best.setting)}. Fit a thin region, and give its values.`;
  else if (isCramped(band, qPoints))
    doubt =
      "The scan is too narrow, or covers too few periods of the specimen, to tell its frequencies apart. Fit a larger --region.";
  const isOnlyImprecise = !doubt && !precise;
  if (isOnlyImprecise)
    doubt =
      "The signal is too faint, or lies too much along one direction, to fix the aberrations and the rotation. Fit a larger --region, or give the values that you know.";
  return { evidence, doubt, isOnlyImprecise, closeRival: close };
}
