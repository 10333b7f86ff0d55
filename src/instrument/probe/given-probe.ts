// Holds a probe that the user gave against the blind fit, and completes its orientation from that.
import type { Aperture, QPoints } from "../../compute/spectral.ts";
import type { Control } from "../../core/control.ts";
import { wrapDegrees } from "../../core/geometry.ts";
import { formatNumber } from "../../core/text.ts";
import { orientationByDpc } from "../bright-field/orientation.ts";
import type { PixelImageSource } from "../bright-field/pixel-image-source.ts";
import type { SettledOrientation } from "../dpc/dpc.ts";
import { axesApartDeg } from "../dpc/orientation.ts";
import { Agreement, FIRST_ORDER } from "./agreement.ts";
import { FitBand } from "./band.ts";
import { LEAST_LOG_ODDS, LEAST_SHARE } from "./evidence.ts";
import { describeLean, fitBlind, orientationObjection, type ProbeFit } from "./fit.ts";
import { radianNm } from "./parameter-space.ts";
import { BLIND_PLAN } from "./plan.ts";
import { firstOrderParts, otherBranch, type Setting, shiftMatrixOf } from "./setting.ts";

export interface GivenProbe {
  /** Aberrations that are absent are 0. An absent rotation is to be measured. */
  readonly given: Setting["values"];
  readonly transposed?: boolean;
  /** They are not known otherwise, so they cannot bear the data out. */
  readonly estimated?: boolean;
}

export interface Verdict {
  readonly setting: Setting;
  readonly doubts: readonly string[];
}

/** In radians at the aperture's edge: an error that no image shows. */
const HARMLESS_RADIANS = 0.5;
/** A probe that agrees less than this share as well as the fitted one has lost a visible part of the contrast. */
const LEAST_SHARE_OF_FITTED = 0.8;
/** The strongest frequencies may all be low, and forgive what blurs finer detail. So this many radians are too many. */
const MOST_RADIANS = 1.5;
/** The share of its own size by which a fitted defocus may be off, from the calibration alone. */
const CALIBRATION_SHARE = 0.03;
/** From here on, the first Thon ring lies within half of the aperture's radius. */
const FAR_RADIANS = 12;
const FREQUENCIES = 32;
/** Rotations this close count as one. */
const SAME_ROTATION_DEG = 4;

export const NO_SIGNAL =
  "No probe explains the data clearly better than noise does, so the phase may show only noise. Check --step, --semiangle and --voltage, or choose a --region with structure.";
const OPEN_BRANCH =
  "The data barely tells this rotation from the one 180° away, which would invert the phase. Give --rotation if you know it.";

export function withOrientation({ given }: GivenProbe, { rotationDeg, transposed }: SettledOrientation): Setting {
  return { values: { ...given, rotation: rotationDeg }, transposed };
}

/** Whether what was given rules out the branch 180 degrees away: a rotation does, and so does the sign of a defocus. */
export function choosesBranch({ given }: GivenProbe, aperture: Aperture): boolean {
  return "rotation" in given || Math.hypot(given.C10 ?? 0, given.C12 ?? 0) > radianNm(aperture, 1);
}

export function isFarFromFocus({ C10 = 0 }: Setting["values"], aperture: Aperture): boolean {
  return Math.abs(C10) > FAR_RADIANS * radianNm(aperture, 1);
}

function rotationOf({ values }: Setting): number {
  return values.rotation ?? 0;
}

export function isOpposite(a: Setting, b: Setting): boolean {
  return a.transposed === b.transposed && Math.abs(wrapDegrees(rotationOf(a) - rotationOf(b))) > 90;
}

/** Whether two orientations are the same, on either branch. */
export function isAligned(a: Setting, b: Setting): boolean {
  return a.transposed === b.transposed && axesApartDeg(rotationOf(a), rotationOf(b)) <= SAME_ROTATION_DEG;
}

function beyondFirstOrder({ values }: Setting): string[] {
  return Object.keys(values).filter((name) => values[name] && !FIRST_ORDER.includes(name) && !name.startsWith("phi"));
}

/** The defocus that would move the images as far as two settings differ on. Both branches give the same. */
function shiftsApartNm(a: Setting, b: Setting): number {
  const other = shiftMatrixOf(b);
  return (100 * Math.hypot(...shiftMatrixOf(a).map((entry, at) => entry - other[at]))) / Math.SQRT2;
}

/** Names the value that is most at fault. `fitted` is on the branch of `setting`. */
function describeMisfit(setting: Setting, fitted: Setting, mostNm: number): string {
  const [own, shown] = [setting, fitted].map(firstOrderParts);
  const defocusNm = Math.abs(own[0] - shown[0]);
  const astigmatismNm = Math.hypot(own[1] - shown[1], own[2] - shown[2]);
  const turnNm = (Math.hypot(...shown) * axesApartDeg(rotationOf(setting), rotationOf(fitted)) * Math.PI) / 180;
  const others = beyondFirstOrder(setting);
  const worst = Math.max(defocusNm, astigmatismNm, turnNm, others.length > 0 ? mostNm : 0);
  const defocusOf = ({ values }: Setting): string => `C10 ${formatNumber(values.C10 ?? 0)} nm`;
  const astigmatismOf = ({ values }: Setting): string =>
    `C12 ${formatNumber(values.C12 ?? 0)} nm at phi12 ${(values.phi12 ?? 0).toFixed(2)}`;
  const against = (name: string, describe: typeof defocusOf, hint = ""): string =>
    `The data shows ${describe(fitted)}, not the ${describe(setting)} that was ${name in setting.values ? "given" : "assumed"}.${hint} Correct --aberrations, or leave them out to have them fitted.`;
  if (worst === defocusNm) return against("C10", defocusOf, own[0] * shown[0] < 0 ? " C10 is minus the defocus." : "");
  if (worst === astigmatismNm) return against("C12", astigmatismOf);
  if (worst === turnNm)
    return `The data shows a rotation of ${rotationOf(fitted).toFixed(1)}°${fitted.transposed ? ", transposed" : ""}, and ${rotationOf(setting).toFixed(1)}° blurs the phase. Check --rotation, or leave it out.`;
  return `The data agrees far better without the ${others.join(", ")} that was given. Check that, or leave it out.`;
}

/** The blind fit of an acquisition, and the spectra that it was made on. */
export class ProbeJudge implements Disposable {
  readonly band: FitBand;
  readonly #fit: ProbeFit | undefined;
  /** Kept, so that a GPU keeps its copy. */
  readonly #qPoints: QPoints;
  readonly #harmlessNm: number;
  readonly #mostNm: number;

  private constructor(band: FitBand, fit: ProbeFit | undefined) {
    this.band = band;
    this.#fit = fit;
    this.#qPoints = band.peaks(FREQUENCIES);
    const radian = radianNm(band.field.aperture, 1);
    this.#harmlessNm = HARMLESS_RADIANS * radian;
    const errorNm = fit?.evidence.uncertainty?.aberrationsNm ?? Infinity;
    this.#mostNm = Math.max(
      MOST_RADIANS * radian + CALIBRATION_SHARE * Math.abs(fit?.setting.values.C10 ?? 0),
      4 * errorNm,
    );
  }

  static async prepare(source: PixelImageSource, control: Control): Promise<ProbeJudge> {
    using unlessDone = new DisposableStack();
    const band = unlessDone.use(await FitBand.prepare(source, control, true));
    const judge = new ProbeJudge(band, await fitBlind(band, control));
    unlessDone.move();
    return judge;
  }

  get foundSignal(): boolean {
    return this.#fit !== undefined;
  }

  /** Whether the blind fit is beyond doubt, but perhaps for its branch. */
  get isSure(): boolean {
    return this.#fit !== undefined && !this.#fit.doubt;
  }

  /** The orientations to try, in order. DPC's comes first, unless a fit that is sure knows better. */
  #candidates({ setting, closeRival }: ProbeFit, probe: GivenProbe, byDpc: Setting): Setting[] {
    const fitted: Setting[] = [setting, ...(closeRival ? [closeRival] : [])]
      .flatMap((each) => ("rotation" in probe.given ? [each] : [each, otherBranch(each)]))
      .map((each) => ({
        values: { rotation: rotationOf(each), ...probe.given },
        transposed: probe.transposed ?? each.transposed,
      }));
    const isAlike =
      isAligned(byDpc, fitted[0]) &&
      !isOpposite(byDpc, fitted[0]) &&
      shiftsApartNm(byDpc, fitted[0]) <= this.#harmlessNm;
    if (!this.isSure) return [byDpc, ...fitted];
    return isAlike ? fitted.with(0, byDpc) : fitted;
  }

  /** The first candidate that agrees nearly as well as the fit does, and the share of the signal that it explains. */
  async #firstAgreeing(
    fit: ProbeFit,
    all: Setting[],
    control: Control,
  ): Promise<{ setting: Setting; share: number } | undefined> {
    const isLocated = this.isSure || fit.isOnlyImprecise;
    const candidates = all.filter(
      (setting) =>
        !isLocated || beyondFirstOrder(setting).length > 0 || shiftsApartNm(setting, fit.setting) <= this.#mostNm,
    );
    const [first] = candidates;
    if (!first) return undefined;
    const isPlainlyTheFit =
      isAligned(first, fit.setting) &&
      beyondFirstOrder(first).length === 0 &&
      shiftsApartNm(first, fit.setting) <= this.#harmlessNm;
    if (isPlainlyTheFit) return { setting: first, share: fit.evidence.explainedShare };
    const agreement = new Agreement(this.band, BLIND_PLAN, control);
    const qPoints = this.#qPoints;
    const [best, ...gains] = await agreement.gains([fit.setting, ...candidates], qPoints);
    const index = gains.findIndex((gain) => gain - 1 >= LEAST_SHARE_OF_FITTED * (Math.max(best, ...gains) - 1));
    return index < 0
      ? undefined
      : { setting: candidates[index], share: agreement.explainedShare(gains[index], qPoints) };
  }

  /** Far from focus the centre of mass is faint, but only one transposition aligns the images as the given probe does. */
  async #transpositionByShifts({ given }: GivenProbe, control: Control): Promise<boolean | undefined> {
    const { band } = this;
    if (!("rotation" in given) || !isFarFromFocus(given, band.field.aperture)) return undefined;
    const agreement = new Agreement(band, BLIND_PLAN, control);
    const qPoints = band.strongest();
    const [plain, swapped] = await agreement.gains(
      [false, true].map((transposed) => ({ values: given, transposed })),
      qPoints,
    );
    return agreement.logOdds(Math.abs(plain - swapped), qPoints) > LEAST_LOG_ODDS ? swapped > plain : undefined;
  }

  /** What was given stays. `byDpc` is its orientation as the centre of mass completes it. */
  async judge(probe: GivenProbe, byDpc: SettledOrientation, control: Control): Promise<Verdict> {
    const isOpen = !this.isSure && probe.transposed === undefined;
    const transposed = isOpen ? await this.#transpositionByShifts(probe, control) : undefined;
    if (transposed !== undefined) {
      const completed = orientationByDpc(this.band.field)({ rotationDeg: probe.given.rotation, transposed });
      return this.judge({ ...probe, transposed }, completed, control);
    }
    const fit = this.#fit;
    const asDpc = withOrientation(probe, byDpc);
    if (!fit) return { setting: asDpc, doubts: [NO_SIGNAL] };
    const ruledOut = (setting: Setting): boolean => fit.branch.clear && isOpposite(setting, fit.setting);
    const all = this.#candidates(fit, probe, asDpc);
    const candidates = all.every(ruledOut) ? all : all.filter((setting) => !ruledOut(setting));
    const agreeing = await this.#firstAgreeing(fit, candidates, control);
    const setting = agreeing?.setting ?? candidates[0];

    const ofOrientation = orientationObjection(fit, {
      rotationDeg: probe.given.rotation,
      transposed: probe.transposed,
    });
    // The blind fit knows no higher aberrations, and blames the step or the specimen for what they do.
    const { explainedShare, stepFactor } = fit.evidence;
    const doesBetter =
      beyondFirstOrder(setting).length > 0 && (agreeing?.share ?? 0) > Math.max(explainedShare, LEAST_SHARE);
    const ofData = (stepFactor || explainedShare < LEAST_SHARE) && !doesBetter && fit.doubt;
    const onBranch = isOpposite(setting, fit.setting) ? otherBranch(fit.setting) : fit.setting;
    const ofProbe = !agreeing && describeMisfit(setting, onBranch, this.#mostNm);
    // A given rotation and a fit that is unsure bear each other out.
    const isSeconded = "rotation" in probe.given && !fit.closeRival && isAligned(setting, fit.setting);
    const ofEstimate = probe.estimated && ((!doesBetter && fit.doubt) || (!fit.branch.clear && OPEN_BRANCH));
    const ofMeasured =
      this.isSure || isSeconded
        ? !(fit.branch.clear || choosesBranch(probe, this.band.field.aperture)) && OPEN_BRANCH
        : setting === asDpc
          ? byDpc.doubts[0]
          : fit.doubt;
    const answer =
      fit.likelyRival && isAligned(setting, fit.likelyRival) && !isAligned(setting, fit.setting)
        ? fit.likelyRival
        : fit.setting;
    const ofBranch = isOpposite(setting, answer) && describeLean(answer);
    const doubt = ofData || ofOrientation || ofProbe || ofBranch || ofEstimate || ofMeasured;
    return { setting, doubts: doubt ? [doubt] : [] };
  }

  [Symbol.dispose](): void {
    this.band[Symbol.dispose]();
  }
}
