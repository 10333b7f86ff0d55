// Iterative multislice ptychography, from the file to the result.
import { ndArray } from "../../core/arrays.ts";
import { type Control, Stages } from "../../core/control.ts";
import { collectIfTight } from "../../core/garbage.ts";
import { area } from "../../core/geometry.ts";
import { skewness } from "../../core/maths.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { keyOf, type Result, recordBackend, recordSource } from "../../dataset/provenance.ts";
import { checkUnchanged } from "../../dataset/unchanged.ts";
import type { View } from "../../dataset/view.ts";
import { findBrightField, isCalibrated, requireCalibration } from "../../instrument/bright-field/bright-field.ts";
import { strengthDoubts } from "../../instrument/bright-field/strength.ts";
import { correctionsOf } from "../../instrument/geometry/geometry.ts";
import { describeSetting, type Setting } from "../../instrument/probe/setting.ts";
import { checkDisk } from "../../instrument/survey/survey.ts";
import { cutoffOf, denoise, type NoiseEvidence, phasePowers } from "./finish/denoise.ts";
import { depthResolutionNm, resolvesColumns } from "./finish/depth.ts";
import { finish } from "./finish/finish.ts";
import { measureResolution, NO_RESOLUTION } from "./finish/frc.ts";
import { checkScale, doubtsOf, explainedBy } from "./finish/judge.ts";
import { Counts } from "./measured/counts.ts";
import { measureDetector, mending } from "./measured/detector.ts";
import { PTYCHO_OPTIONS, type PtychoOptions } from "./options.ts";
import { requestOf } from "./request.ts";
import type { PtychoResult } from "./result.ts";
import { doubtsOfShape, doubtsOfStart, hasSharpColumns } from "./slab/doubts.ts";
import { isAllGiven, sound } from "./slab/sound.ts";
import { dealBatches } from "./solve/batches.ts";
import { Checkpoint } from "./solve/checkpoint.ts";
import { iterate } from "./solve/iterate.ts";
import { probeDiameter } from "./solve/layout.ts";
import { planMemory, withWholeFigure } from "./solve/memory.ts";
import { type Configuration, type Problem, poseProblem } from "./solve/problem.ts";
import { MOST_PASSES } from "./solve/schedule.ts";
import { type Estimate, type Snapshot, Solver } from "./solve/solver.ts";
import { checkDiskIsWhole, checkOverlap, checkProbeFits } from "./start/checks.ts";
import { BRANCH_DOUBT, type DirectPhase, findStart, firstEstimate, type Start, startUnchecked } from "./start/start.ts";
import { settleStart } from "./start/trials.ts";

export const check = requestOf;

export function parameters(view: View, options: PtychoOptions): Result["parameters"] {
  return {
    ...requestOf(options),
    calibration: requireCalibration(view, options),
    disk: checkDisk(options.disk),
    descan: options.descan,
  };
}

/** The reference takes about a second for each million of these. */
const MOST_PARITY_COUNTS = 2 ** 25;

/** One pass, and only from a given probe and specimen: a blind fit's small differences would grow past any useful gate. */
export function parityOptions(view: View, options: PtychoOptions): PtychoOptions | undefined {
  const isSmall = area(view.scanShape) * area(view.detectorShape) <= MOST_PARITY_COUNTS;
  if (!isCalibrated(view) || !isSmall || !options.aberrations || options.rotationDeg === undefined) return undefined;
  const slices = options.thicknessNm ? (options.slices ?? 1) : 1;
  return {
    ...options,
    aberrations: { C10: 0, C12: 0, phi12: 0, ...options.aberrations },
    slices,
    modes: options.modes ?? 1,
    tiltMrad: slices > 1 ? [0, 0] : undefined,
    fixedPositions: true,
    iterations: 1,
  };
}

function describeProbe(setting: Setting): Pick<PtychoResult["results"], "aberrations" | "rotationDeg" | "transposed"> {
  const { aberrations, rotationDeg, transposed } = describeSetting(setting);
  return { aberrations, rotationDeg, transposed };
}

interface Reached {
  readonly estimate: Estimate;
  readonly losses: readonly number[];
  /** Absent if nothing is to be filtered. */
  readonly evidence?: NoiseEvidence;
  /** If a prior has filtered it already. */
  readonly cutoffAngstrom?: number;
}

async function reachedBy(solver: Solver): Promise<Reached> {
  const { problem, prior } = solver;
  const reached = { estimate: await solver.estimate(), losses: solver.course.losses };
  if (!problem.request.denoise) return reached;
  if (prior) return { ...reached, cutoffAngstrom: cutoffOf(problem, prior.gainsAfter(Infinity)) };
  return { ...reached, evidence: await solver.noiseEvidence() };
}

/** All but what needs the iteration to have ended. Its confidence is low. */
function resultSoFar(
  problem: Problem,
  start: Start,
  { estimate, losses, evidence, cutoffAngstrom }: Reached,
): Pick<PtychoResult, "results" | "arrays"> {
  const { field, setting, request } = problem;
  const denoised = evidence && denoise(problem, estimate.logObject, evidence);
  collectIfTight();
  const { images, modeShares, correctionAngstrom, scan, pixelAngstrom } = finish(problem, { ...estimate, ...denoised });
  return {
    results: {
      confidence: "low",
      disk: field.geometry.disk,
      detector: field.recordedDetector,
      ...correctionsOf(field.geometry),
      ...describeProbe({ ...setting, values: { ...setting.values, ...request.given } }),
      fitted: start.fitted,
      trials: start.trials?.map(({ setting, ...outcome }) => ({ ...describeProbe(setting), ...outcome })),
      thicknessNm: setting.values.depth ?? 0,
      depthResolutionNm: depthResolutionNm(field.aperture),
      sounding: start.sounding,
      scan,
      tiltMrad: describeSetting(setting).tiltMrad,
      pixelAngstrom,
      iterations: losses.length,
      modeShares,
      correctionAngstrom,
      cutoffAngstrom: denoised?.cutoffAngstrom ?? cutoffAngstrom,
    },
    arrays: {
      ...images,
      loss: ndArray("float64", [losses.length], Float64Array.from(losses)),
      mean_dp: ndArray("float64", field.view.detectorShape, field.survey.meanPattern.slice()),
    },
  };
}

export async function run(dataset: Dataset, options: PtychoOptions): Promise<PtychoResult> {
  const stages = new Stages(options);
  const request = requestOf(options);
  const view = viewOf(dataset);
  let isProbeKnown = false;
  const refuse = async (error: unknown): Promise<never> => {
    throw isProbeKnown ? error : await withWholeFigure(error, view, options);
  };
  const field = await stages.run("prepare", () => findBrightField(view, options, new Stages(options)).catch(refuse));
  const ofDisk = checkDiskIsWhole(field);
  const detector = await stages.run("prepare", (control) => measureDetector(field, control));
  const record = {
    operation: "ptycho",
    source: recordSource(view),
    parameters: parameters(view, options),
    backend: recordBackend(field.backend),
  } as const;
  const identity =
    view.acquisition.files.length > 0 ? keyOf(view, PTYCHO_OPTIONS, options, field.backend.name) : undefined;
  const checkpoint = new Checkpoint<{ start: Start; snapshot: Snapshot; directPowers?: Float64Array }>(
    identity,
    options.checkpointSeconds,
  );
  const saved = checkpoint.load();

  const checkStart = (start: Start): void => {
    checkProbeFits(field, start.setting);
    checkOverlap(field, start.setting);
    isProbeKnown = true;
    planMemory(field, start);
  };
  const pose = (configuration: Configuration): Problem => poseProblem(field, request, detector, configuration);
  async function keep(batches: Int32Array[], spareBytes: number, control: Control): Promise<Counts> {
    using unlessRead = new DisposableStack();
    const counts = unlessRead.use(new Counts(field.view, field.backend, batches, mending(field, detector.darkOffset)));
    await counts.keep(spareBytes, control);
    unlessRead.move();
    return counts;
  }
  const soundFrom = async (start: Start): Promise<Start> =>
    start.isFaint || isAllGiven(request) || !resolvesColumns(field.aperture)
      ? start
      : stages.run("sound", (control) => {
          const { spareBytes } = planMemory(field, start);
          return sound(start, pose, (positions) => keep([positions], spareBytes, { signal: control.signal }), control);
        });
  async function prepareStart(): Promise<{
    sounded: Start;
    directPhaseFor?(setting: Setting): DirectPhase | undefined;
  }> {
    const unchecked = startUnchecked(field, request);
    if (unchecked) checkStart(unchecked);
    const vouched = unchecked && (await soundFrom(unchecked));
    if (vouched && hasSharpColumns(vouched)) return { sounded: vouched };
    const { start, directPhaseFor } = await findStart(field, options, request, stages, detector, checkStart);
    return { sounded: await soundFrom(start), directPhaseFor };
  }
  const { sounded, directPhaseFor } = saved
    ? { sounded: saved.start, directPhaseFor: undefined }
    : await prepareStart().catch(refuse);
  const { spareBytes } = planMemory(field, sounded, sounded.rivals);
  const overlap = ((Math.PI / 4) * probeDiameter(field.aperture, sounded.fittedSetting) ** 2) / area(field.step);
  async function readCounts(isWanted: (position: number) => boolean, control: Control): Promise<Counts> {
    const isTaken = (position: number): boolean => field.correction?.exposure?.[position] !== 0 && isWanted(position);
    return keep(dealBatches(view.scanShape, isTaken, overlap, request.seed), spareBytes, control);
  }

  using held = new DisposableStack();
  const counts = held.use(await stages.run("read", (control) => readCounts(() => true, control)));
  const isOpen = !saved && !sounded.isFaint && (sounded.branchInDoubt || sounded.rivals.length > 0);
  const start = isOpen ? await stages.run("trials", (control) => settleStart(sounded, pose, counts, control)) : sounded;
  const problem = pose(start);
  const direct = start.probe && start.slices * start.modes > 1 ? undefined : directPhaseFor?.(start.setting);
  const directPowers =
    start.isFaint && direct
      ? phasePowers(problem, firstEstimate(problem, start, direct).logObject)
      : saved?.directPowers;
  const solver = held.use(new Solver(problem, counts, directPowers));
  const metrics = {
    subpixels: problem.layout.subpixels,
    batches: counts.batches.length,
    electronsPerPattern: detector.dose,
    cachedShare: counts.keptShare,
  };
  const resumedPasses = await stages.run("iterate", async (control) => {
    if (saved) await solver.resume(saved.snapshot, control);
    else await solver.begin(firstEstimate(problem, start, direct), request.iterations, control);
    const before = solver.passesDone;
    await iterate(solver, control, {
      afterStep: () => checkpoint.saveIfDue(async () => ({ start, directPowers, snapshot: await solver.snapshot() })),
      preview: async (): Promise<PtychoResult> => {
        const soFar = resultSoFar(problem, start, await reachedBy(solver));
        return { ...record, ...soFar, warnings: [], metrics, timing: stages.timing() };
      },
    });
    return before;
  });

  const tallies = await solver.tallies();
  const reached = await reachedBy(solver);
  const { estimate, losses } = reached;
  const { warp } = solver.course;
  // The result's arrays take the place of the solver's, and of the counts.
  held.dispose();
  const { results, arrays } = await stages.run("finish", () => resultSoFar(problem, start, reached));
  const explained = await stages.run("finish", (control) => explainedBy(problem, counts.positions, tallies, control));
  const verdict = { ...explained, skewness: skewness(arrays.phase.data) };
  const rings = request.frc
    ? await stages.run("frc", (control) => measureResolution(problem, estimate, losses.length, readCounts, control))
    : undefined;
  const hasStrongContrast = (await stages.run("finish", (control) => strengthDoubts(field, control))).length > 0;
  const doubts = [
    ...ofDisk,
    ...doubtsOfShape(start, warp?.total),
    ...checkOverlap(field, start.setting),
    ...doubtsOfStart(start, { ...verdict, hasStrongContrast }, arrays, problem),
    ...(start.branchInDoubt ? [BRANCH_DOUBT] : []),
    ...doubtsOf(verdict, arrays, problem, start),
    ...(rings && !rings.resolutionAngstrom ? [NO_RESOLUTION] : []),
  ];
  const notes = [
    ...checkProbeFits(field, start.setting),
    ...checkScale(arrays, problem),
    ...(request.iterations === undefined && losses.length >= MOST_PASSES
      ? [`The loss was still falling after ${MOST_PASSES} passes. Give --iterations for more.`]
      : []),
    ...(checkpoint.warning ? [checkpoint.warning] : []),
  ];
  checkUnchanged(view.acquisition);
  checkpoint.remove();
  return {
    ...record,
    results: {
      ...results,
      explainedShare: verdict.explainedShare,
      skewness: verdict.skewness,
      confidence: doubts.length > 0 || field.inDoubt ? "low" : "high",
      resolution: rings?.resolutionAngstrom
        ? { angstrom: rings.resolutionAngstrom, isAtPixelLimit: rings.isAtPixelLimit }
        : undefined,
    },
    arrays: { ...arrays, ...(rings && { frc: rings.frc }) },
    warnings: [...field.warnings, ...(field.spoiledBy ? [] : doubts), ...notes],
    metrics: { ...metrics, resumedPasses },
    timing: stages.timing(),
  };
}
