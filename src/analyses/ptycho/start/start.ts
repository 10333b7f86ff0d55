// Where the iteration starts: the probe and the orientation, fitted unless they are given, and the direct phase.
import type { Control, Stages } from "../../../core/control.ts";
import { StemkitError } from "../../../core/errors.ts";
import { toComplex } from "../../../core/fft.ts";
import { area, type Pair } from "../../../core/geometry.ts";
import { apply, inverse, type Matrix, multiply } from "../../../core/linear-algebra.ts";
import { dot, skewness, sum } from "../../../core/maths.ts";
import type { BrightField } from "../../../instrument/bright-field/field.ts";
import { orientationByDpc } from "../../../instrument/bright-field/orientation.ts";
import { UPSAMPLINGS } from "../../../instrument/options.ts";
import { Agreement } from "../../../instrument/probe/agreement.ts";
import { FitBand } from "../../../instrument/probe/band.ts";
import { fitProbe } from "../../../instrument/probe/fit.ts";
import {
  isAligned,
  isOpposite,
  NO_SIGNAL,
  ProbeJudge,
  withOrientation,
} from "../../../instrument/probe/given-probe.ts";
import { type FitPlan, planFit } from "../../../instrument/probe/plan.ts";
import { makeGuesses, searchFirstOrder } from "../../../instrument/probe/search.ts";
import { otherBranch, type Setting } from "../../../instrument/probe/setting.ts";
import { Reconstructor } from "../../ssb/reconstructor.ts";
import { depthResolutionNm, resolvesColumns, slicesFor } from "../finish/depth.ts";
import { resample } from "../finish/resample.ts";
import type { Detector } from "../measured/detector.ts";
import type { PtychoOptions } from "../options.ts";
import type { Request } from "../request.ts";
import type { Sounding } from "../slab/sounding.ts";
import { hasFaintPatterns, isFaintAndDefocused } from "../solve/faint.ts";
import { onGrid, subpixelsFor } from "../solve/layout.ts";
import type { Configuration, Problem } from "../solve/problem.ts";
import type { Estimate } from "../solve/solver.ts";
import { idealOpening, measuredOpening, onSide, propagated, propagatorOf, startingProbe } from "./probe.ts";

export interface DirectPhase {
  readonly shape: Pair;
  readonly phase: Float32Array;
  readonly upsample: number;
}

export interface Trial {
  readonly setting: Setting;
  readonly loss: number;
  readonly skewness: number;
}

export interface Start extends Configuration {
  /** Orthogonal modes at mid-depth, if a slab was fitted. */
  readonly probe?: { readonly modes: Float64Array; readonly side: number; readonly subpixels: number };
  readonly sounding?: Sounding;
  /** As it was before any trials. */
  readonly fittedSetting: Setting;
  readonly trials?: readonly Trial[];
  /** The parameters that were fitted. */
  readonly fitted: readonly string[];
  readonly doubts: readonly string[];
  /** Whether nothing that was given or measured rules out the branch 180 degrees away. */
  readonly branchInDoubt: boolean;
  /** Whether no probe explains the bright field better than noise does. */
  readonly noSignal?: boolean;
  /** For values that were given: whether a sure fit was there to check them against. */
  readonly wasChecked?: boolean;
  /** Whether the specimen is so faint, and so far from focus, that its direct phase serves as a prior. */
  readonly isFaint?: boolean;
  /** Other settings that may be the right one. */
  readonly rivals: readonly Setting[];
}

type Fitted = Omit<Start, "slices" | "modes">;

/**
 * A specimen that scatters more than this share of the electrons out of the disk is no weak phase object. Its direct
 * phase can have heavy columns inverted, which the iteration never mends, so it starts from vacuum.
 */
const MOST_DARK_SHARE = 0.025;

/** The noise of a few coarse frequencies alone can give a faint phase half of this. */
const PLAIN_SKEWNESS = 1;

export const BRANCH_DOUBT =
  "The data barely tells this phase from its negative, which the rotation 180° away and the opposite defocus would give. Give --rotation, or C10 in --aberrations, if you know it.";

/** The other branch. A tilt that was given is in the scan's frame on either. */
export function twinOf(setting: Setting): Setting {
  const { tiltRow, tiltCol } = setting.values;
  return { ...setting, values: { ...otherBranch(setting).values, tiltRow, tiltCol } };
}

export function upsamplingFor({ step, aperture }: Pick<BrightField, "step" | "aperture">): number {
  return UPSAMPLINGS.find((factor) => Math.max(...step) / factor <= 1 / (4 * aperture.radius)) ?? 8;
}

/** The fit is of a thin specimen, so on a crystal it speaks against what the user knows only where it is sure. */
async function startAsGiven(
  { field, pixelImages }: Reconstructor,
  request: Request,
  control: Control,
): Promise<Fitted> {
  const byDpc = orientationByDpc(field)({ rotationDeg: request.given.rotation, transposed: request.transposed });
  using judge = await ProbeJudge.prepare(pixelImages, control);
  const isHeard = judge.isSure || !resolvesColumns(field.aperture);
  const { setting, doubts } = isHeard
    ? await judge.judge(request, byDpc, control)
    : { setting: withOrientation(request, byDpc), doubts: byDpc.doubts };
  return {
    setting,
    fittedSetting: setting,
    fitted: [],
    rivals: [],
    doubts: doubts.filter((doubt) => doubt !== NO_SIGNAL),
    branchInDoubt: false,
    noSignal: !judge.foundSignal,
    wasChecked: isHeard && judge.foundSignal,
  };
}

/** The centre of mass keeps its orientation in a crystal so thick that the fit loses its own. Undefined if they agree. */
async function fitAsOrientedByDpc(
  band: FitBand,
  plan: FitPlan,
  fitted: Setting,
  control: Control,
): Promise<Setting | undefined> {
  const { rotationDeg, transposed } = orientationByDpc(band.field)({
    rotationDeg: plan.fixed.rotation,
    transposed: plan.transposed,
  });
  if (isAligned(fitted, { values: { rotation: rotationDeg }, transposed })) return undefined;
  const agreement = new Agreement(
    band,
    {
      ...plan,
      fixed: { ...plan.fixed, rotation: rotationDeg },
      free: plan.free.filter((name) => name !== "rotation"),
      transposed,
    },
    control,
  );
  return (await searchFirstOrder(agreement, await makeGuesses(band, control), [])).best.setting;
}

async function fitWhatIsMissing(
  reconstructor: Reconstructor,
  options: PtychoOptions,
  request: Request,
  stages: Stages,
): Promise<Fitted> {
  const { given } = request;
  const asGiven = (): Promise<Fitted> =>
    stages.run("check", (control) => startAsGiven(reconstructor, request, control));
  const isEnough = "C10" in given && "rotation" in given;
  if (isEnough && (given.C12 === 0 || ("C12" in given && "phi12" in given))) return asGiven();
  // Told the depth, the fit searches less widely, and fails more often.
  const plan = planFit({ ...options, tiltMrad: undefined }, {});
  using held = new DisposableStack();
  const band = held.use(await stages.run("prepare", (control) => FitBand.prepare(reconstructor.pixelImages, control)));
  const fit = await fitProbe(band, plan, stages).catch((error) => {
    if (isEnough && error instanceof StemkitError && error.code === "no-signal") return undefined;
    throw error;
  });
  // Where the fit is unsure, what the user knows is the better start.
  if (!fit || (isEnough && fit.doubts.length > 0)) {
    held.dispose();
    return asGiven();
  }
  const branchInDoubt = fit.branchWasOpen && (!fit.branch.clear || fit.doubt !== undefined);
  // Trials settle the branch, and one of the fit's remedies is not an option here.
  const doubts = fit.doubts
    .filter((doubt) => !(branchInDoubt && doubt.includes("180° away")))
    .map((doubt) => `The start is in doubt. ${doubt.replace(", or try --fit-tilt", "")}`);
  const withGiven = (found: Setting): Setting => ({ ...found, values: { ...found.values, ...given } });
  const setting = withGiven(fit.setting);
  const byDpc = fit.doubt && (await stages.run("fit", (control) => fitAsOrientedByDpc(band, plan, setting, control)));
  const rivals = [fit.closeRival, byDpc].flatMap((rival) => (rival ? [withGiven(rival)] : []));
  return { setting, fittedSetting: setting, fitted: plan.free, doubts, branchInDoubt, rivals };
}

/** Trials would only fit a faint specimen's noise. Its direct phase is all there is to choose the branch by. */
function settledByPhase(start: Start, phase: Float32Array): Start {
  const skew = start.branchInDoubt ? skewness(phase) : 0;
  const setting = skew < 0 ? twinOf(start.setting) : start.setting;
  return { ...start, setting, isFaint: true, branchInDoubt: start.branchInDoubt && !(Math.abs(skew) > PLAIN_SKEWNESS) };
}

/** The fit knows only thin specimens. So if one is said to be thick, and its probe is given, a slab may vouch for that instead. */
export function startUnchecked(field: BrightField, request: Request): Start | undefined {
  const { C10, rotation, depth = 0 } = request.given;
  if (C10 === undefined || rotation === undefined || depth < depthResolutionNm(field.aperture)) return undefined;
  const setting = withOrientation(
    request,
    orientationByDpc(field)({ rotationDeg: rotation, transposed: request.transposed }),
  );
  return {
    setting,
    fittedSetting: setting,
    fitted: [],
    rivals: [],
    doubts: [],
    branchInDoubt: false,
    ...sizesOf(field, request),
  };
}

function sizesOf({ aperture }: BrightField, { slices, modes = 1, given }: Request): Pick<Start, "slices" | "modes"> {
  return { slices: slices ?? slicesFor(given.depth ?? 0, aperture), modes };
}

/** `check` may refuse the start before its direct phase is made. */
export async function findStart(
  field: BrightField,
  options: PtychoOptions,
  request: Request,
  stages: Stages,
  detector: Detector,
  check: (start: Start) => void,
): Promise<{ start: Start; directPhaseFor(setting: Setting): DirectPhase | undefined }> {
  const hazeShare = detector.background?.hazeShare ?? 0;
  const mayBeFaint = hasFaintPatterns(field, detector);
  const isWeak = detector.darkShare < MOST_DARK_SHARE || (mayBeFaint && hazeShare > 0);
  const upsample = isWeak ? upsamplingFor(field) : 1;
  using reconstructor = new Reconstructor(field, { reuse: false, loss: false, upsample });
  const start = { ...(await fitWhatIsMissing(reconstructor, options, request, stages)), ...sizesOf(field, request) };
  check(start);
  const isFaint = isWeak && isFaintAndDefocused(field, detector, start.setting);
  if (!isFaint && (!isWeak || subpixelsFor(field, start.setting) > 1))
    return { start, directPhaseFor: () => undefined };
  const wave = await stages.run("reconstruct", (control) =>
    reconstructor.regularisedWave(start.setting, upsample, isFaint ? "rings" : "level", control),
  );
  const directPhaseFor = (setting: Setting): DirectPhase | undefined => {
    const sign = !isAligned(setting, start.setting) ? 0 : isOpposite(setting, start.setting) ? -1 : 1;
    return sign
      ? { shape: wave.shape, phase: wave.phase.map((value) => (sign * value) / (1 - hazeShare)), upsample }
      : undefined;
  };
  // Where no ring has any signal, the prior would leave nothing at all.
  return { start: isFaint && wave.phase.some(Boolean) ? settledByPhase(start, wave.phase) : start, directPhaseFor };
}

/** The direct phase is shared equally among the slices. Without one, the object is vacuum. */
export function firstEstimate(
  problem: Problem,
  { probe, distortion = [1, 0, 0, 1] }: Partial<Start> = {},
  direct?: DirectPhase,
): Estimate {
  const { field, layout, model, setting, detector, spacingAngstrom } = problem;
  const pixels = area(layout.objectShape);
  const logObject = new Float32Array(2 * model.slices * pixels);
  if (direct) {
    const toDirect: Matrix = [direct.upsample / field.step[0], 0, 0, direct.upsample / field.step[1]];
    const matrix = multiply(toDirect, multiply(inverse(distortion), layout.toAngstrom));
    const offset = apply(matrix, [-layout.nominal[0], -layout.nominal[1]]);
    const phase = resample(toComplex(direct.phase), direct.shape, layout.objectShape, { matrix, offset });
    for (let voxel = 0; 2 * voxel < logObject.length; voxel++)
      logObject[2 * voxel + 1] = phase[2 * (voxel % pixels)] / model.slices;
  }
  const opening = problem.request.fixedProbe
    ? measuredOpening(layout, onGrid(layout, model.detectorShape, detector.sharpMeans), model.gains)
    : idealOpening(layout);
  const atMidDepth = startingProbe(
    layout,
    setting,
    opening,
    model.modes,
    detector.dose - sum(detector.background?.pattern ?? []),
  );
  // A thickness can widen the probe so far that it needs a finer grid than the slab had.
  if (probe?.subpixels === model.subpixels && !direct) {
    const kept = onSide(probe.modes, probe.side, model.side).subarray(0, atMidDepth.length);
    const scale = Math.sqrt(dot(probe.modes, probe.modes) / dot(kept, kept));
    atMidDepth.set(kept.map((part) => scale * part));
  }
  const upward = propagatorOf(layout, setting, (-(model.slices - 1) * spacingAngstrom) / 2);
  return {
    logObject,
    probe: propagated(atMidDepth, model.side, upward),
    background: onGrid(layout, model.detectorShape, detector.background?.pattern),
    corrections: new Float64Array(layout.nominal.length),
  };
}
