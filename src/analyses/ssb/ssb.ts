// Single-sideband ptychography: once, or again and again on prepared data.

import { type NdArray, ndArray } from "../../core/arrays.ts";
import type { Calibration } from "../../core/calibration.ts";
import { type Control, Stages } from "../../core/control.ts";
import { invalidOption } from "../../core/errors.ts";
import type { Pair } from "../../core/geometry.ts";
import { withLoops } from "../../core/loops.ts";
import { wavelengthAngstrom } from "../../core/optics/wavelength.ts";
import { checkOptions } from "../../core/options.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { type Result, recordBackend, recordSource, type SourceRecord } from "../../dataset/provenance.ts";
import { checkUnchanged } from "../../dataset/unchanged.ts";
import type { View } from "../../dataset/view.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import {
  type BrightFieldOptions,
  findBrightField,
  isCalibrated,
  requireCalibration,
  samplingWarnings,
} from "../../instrument/bright-field/bright-field.ts";
import { directDoubts } from "../../instrument/bright-field/detector-harm.ts";
import type { BrightField } from "../../instrument/bright-field/field.ts";
import { orientationByDpc } from "../../instrument/bright-field/orientation.ts";
import { strengthDoubts } from "../../instrument/bright-field/strength.ts";
import type { DetectorFindings } from "../../instrument/detector/record.ts";
import type { Confidence } from "../../instrument/dpc/polarity.ts";
import { type Corrections, correctionsOf } from "../../instrument/geometry/geometry.ts";
import { GEOMETRY, type GeometryOptions } from "../../instrument/options.ts";
import { FitBand } from "../../instrument/probe/band.ts";
import { choosesBranch, ProbeJudge, withOrientation } from "../../instrument/probe/given-probe.ts";
import { Glance } from "../../instrument/probe/glance.ts";
import { radianNm } from "../../instrument/probe/parameter-space.ts";
import { type FitPlan, planFit } from "../../instrument/probe/plan.ts";
import { describeSetting, givenValues, type Setting, sameProbe } from "../../instrument/probe/setting.ts";
import { checkDisk } from "../../instrument/survey/survey.ts";
import { type Fit, type FitArrays, type FitRecord, fitAndReconstruct } from "./fit.ts";
import { RECONSTRUCT_OPTIONS, type ReconstructOptions, type SsbOptions } from "./options.ts";
import { Reconstructor, type Wave } from "./reconstructor.ts";

type SsbFindings = ReturnType<typeof describeSetting> & {
  /** Absent in a bundle from before the detector was measured. */
  readonly detector?: DetectorFindings;
  readonly corrected?: Corrections;
  /** In all that was given or estimated. `low` comes with a warning that says what would settle it. */
  readonly confidence: Confidence;
  readonly disk: Disk;
  readonly upsample: number;
  readonly varianceLoss?: number;
  readonly fit?: FitRecord;
  /** Present on the average of a series: how far each member lay from the first, in this image's pixels. */
  readonly average?: { readonly names: readonly string[]; readonly driftPx: readonly Pair[] };
};

interface SsbArrays extends Partial<FitArrays> {
  readonly wave: NdArray<"complex64">;
  /** In radians, weighted by the method's transfer function unless it is regularised. */
  readonly phase: NdArray<"float32">;
  readonly mean_dp: NdArray<"float64">;
}

export type SsbResult = Result<"ssb", SsbFindings, Pick<SsbArrays, keyof SsbArrays>>;

interface Request {
  readonly given: Record<string, number>;
  readonly transposed?: boolean;
  readonly fit?: FitPlan;
  readonly upsample: number;
  readonly loss: boolean;
  /** These two are absent unless they are set. */
  readonly regularised?: true;
  readonly estimated?: true;
}

export function check(options: ReconstructOptions): Request {
  const fit = options.fit ? planFit(options, options.fit === true ? {} : options.fit) : undefined;
  const given = givenValues(options);
  if ((given.tiltRow || given.tiltCol) && !given.depth && !fit?.free.includes("depth"))
    throw invalidOption("a tilt has no effect without a depth");
  const upsample = options.upsample ?? 1;
  return {
    given,
    transposed: options.transposed,
    fit,
    upsample,
    loss: options.loss ?? fit?.objective === "variance",
    ...(options.regularised && { regularised: true }),
    ...(options.estimated && { estimated: true }),
  };
}

function givenGeometry({ disk, descan }: GeometryOptions): GeometryOptions {
  return { disk: checkDisk(disk), descan };
}

export function parameters(view: View, options: SsbOptions): Result["parameters"] {
  return { ...check(options), calibration: requireCalibration(view, options), ...givenGeometry(options) };
}

/** An acquisition made ready for ptychography. Calls on one session run one after another. */
export interface SsbSession extends Disposable {
  readonly disk: Disk;
  /** The share of the bright-field spectra that stays in memory; the rest is made again for each call. */
  readonly cachedShare: number;
  reconstruct(options?: ReconstructOptions): Promise<SsbResult>;
  close(): void;
}

class Session implements SsbSession {
  readonly disk: Disk;
  readonly cachedShare: number;
  readonly #reconstructor: Reconstructor;
  readonly #field: BrightField;
  readonly #source: SourceRecord;
  readonly #givenGeometry: GeometryOptions;
  readonly #closing = new AbortController();
  #queue: Promise<unknown> = Promise.resolve();
  #running = 0;
  readonly #byDpc: ReturnType<typeof orientationByDpc>;
  /** A prepared session has one. A single reconstruction needs one only if a glance does not confirm its probe. */
  #judge: ProbeJudge | undefined;
  #ofStrength: readonly string[] | undefined;

  constructor(reconstructor: Reconstructor, options: GeometryOptions) {
    this.#reconstructor = reconstructor;
    this.#field = reconstructor.field;
    this.#source = recordSource(this.#field.selected);
    this.#givenGeometry = givenGeometry(options);
    this.#byDpc = orientationByDpc(this.#field);
    this.disk = this.#field.geometry.disk;
    this.cachedShare = reconstructor.spectra.cachedPixels / this.#field.pixels.length;
  }

  /** What the first reconstruction would otherwise do for all later ones. */
  async prepare(control: Control): Promise<void> {
    this.#byDpc({ rotationDeg: 0 });
    this.#reconstructor.gridFor(1);
    this.#ofStrength = await strengthDoubts(this.#field, control);
    this.#judge = await ProbeJudge.prepare(this.#reconstructor.pixelImages, control);
  }

  async #fit(plan: FitPlan, request: Request, stages: Stages): Promise<Fit> {
    using own = new DisposableStack();
    // A fit is the same whatever the budget, so it takes no band that was narrowed.
    const band =
      (this.#judge?.band.isNarrowed ? undefined : this.#judge?.band) ??
      own.use(await stages.run("prepare", (control) => FitBand.prepare(this.#reconstructor.pixelImages, control)));
    return await fitAndReconstruct(this.#reconstructor, band, plan, request, stages);
  }

  async #solve(request: Request, stages: Stages): Promise<Pick<Fit, "setting" | "wave" | "doubts"> & Partial<Fit>> {
    if (request.fit) return this.#fit(request.fit, request, stages);
    const { spectra, pixelImages } = this.#reconstructor;
    const waveBy = (setting: Setting): Promise<Wave> =>
      stages.run("reconstruct", (control) =>
        this.#reconstructor.wave(setting, request.upsample, control, request.regularised),
      );
    const byDpc = this.#byDpc({ rotationDeg: request.given.rotation, transposed: request.transposed });
    const prepared = this.#judge;
    if (prepared) {
      const verdict = await stages.run("check", (control) => prepared.judge(request, byDpc, control));
      return { ...verdict, wave: await waveBy(verdict.setting) };
    }

    const setting = withOrientation(request, byDpc);
    const glance = new Glance(this.#field, spectra.frequencies, setting);
    const wave = await spectra.showing(
      (batch, first) => glance.see(batch, first),
      () => waveBy(setting),
    );
    const { backend, aperture } = this.#field;
    const confirms = (): boolean => withLoops(backend.loops, () => glance.confirms(choosesBranch(request, aperture)));
    if (!request.estimated && (await stages.run("check", confirms))) return { setting, wave, doubts: [] };
    const verdict = await stages.run("check", async (control) => {
      using judge = await ProbeJudge.prepare(pixelImages, control);
      return await judge.judge(request, byDpc, control);
    });
    return { ...verdict, wave: sameProbe(verdict.setting, setting) ? wave : await waveBy(verdict.setting) };
  }

  async run(request: Request, stages: Stages): Promise<SsbResult> {
    const field = this.#field;
    const { upsample } = request;
    this.#reconstructor.checkRoomFor(upsample, request.loss);
    const { setting, wave, doubts, record, arrays } = await this.#solve(request, stages);
    this.#ofStrength ??= await stages.run("check", (control) => strengthDoubts(field, control));
    const allDoubts = directDoubts(field, [...this.#ofStrength, ...doubts]);
    const varianceLoss = request.loss
      ? await stages.run("loss", (control) => this.#reconstructor.loss(setting, upsample, control))
      : undefined;
    return {
      operation: "ssb",
      source: this.#source,
      parameters: { ...request, calibration: field.calibration, ...this.#givenGeometry },
      backend: recordBackend(field.backend),
      results: {
        confidence: allDoubts.length > 0 || field.inDoubt ? "low" : "high",
        disk: this.disk,
        detector: field.recordedDetector,
        ...correctionsOf(field.geometry),
        ...describeSetting(setting),
        upsample,
        varianceLoss,
        fit: record,
      },
      arrays: {
        wave: ndArray("complex64", wave.shape, wave.complex),
        phase: ndArray("float32", wave.shape, wave.phase),
        mean_dp: ndArray("float64", field.view.detectorShape, field.survey.meanPattern.slice()),
        ...arrays,
      },
      warnings: [...field.warnings, ...allDoubts, ...samplingWarnings(field, upsample)],
      metrics: {
        brightFieldPixels: field.pixels.length,
        termsEvaluated: wave.termsEvaluated,
        termsSkipped: wave.termsSkipped,
        cachedShare: this.cachedShare,
        passes: field.survey.passes + this.#reconstructor.pixelImages.passes,
      },
      timing: stages.timing(),
    };
  }

  async reconstruct(options: ReconstructOptions = {}): Promise<SsbResult> {
    checkOptions(RECONSTRUCT_OPTIONS, options);
    const request = check(options);
    const signal = options.signal ? AbortSignal.any([options.signal, this.#closing.signal]) : this.#closing.signal;
    const result = this.#queue.then(() => this.run(request, new Stages({ signal, onProgress: options.onProgress })));
    this.#queue = result.catch(() => undefined);
    this.#running++;
    try {
      return await result;
    } finally {
      if (--this.#running === 0 && this.#closing.signal.aborted) this.close();
    }
  }

  /** Work in flight is stopped first: native threads may still be using the spectra. */
  close(): void {
    this.#closing.abort(invalidOption("the session is closed"));
    if (this.#running > 0) return;
    this.#judge?.[Symbol.dispose]();
    this.#reconstructor[Symbol.dispose]();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

function prepareField(dataset: Dataset, options: BrightFieldOptions, stages: Stages): Promise<BrightField> {
  return stages.run("prepare", () => findBrightField(viewOf(dataset), options, new Stages(options)));
}

/** Keeps the spectra of a bright field on its back end. */
export async function sessionOf(field: BrightField, options: GeometryOptions, stages: Stages): Promise<SsbSession> {
  using unlessDone = new DisposableStack();
  const reconstructor = unlessDone.use(new Reconstructor(field, { reuse: true, loss: true, upsample: 1 }));
  await stages.run("prepare", (control) => reconstructor.spectra.fill(control));
  const session = unlessDone.use(new Session(reconstructor, options));
  await stages.run("prepare", (control) => session.prepare(control));
  // One reconstruction is nothing to a GPU, and leaves there the tables and the compiled kernels of every later one.
  if (reconstructor.spectra.isAllOnDevice)
    await stages.run("prepare", ({ signal }) => session.reconstruct({ rotationDeg: 0, signal }));
  unlessDone.move();
  return session;
}

/** Reads the data once and keeps its spectra, within `memoryBytes`, so that each reconstruction is quick. */
export async function prepareSsb(dataset: Dataset, options: BrightFieldOptions = {}): Promise<SsbSession> {
  checkOptions(GEOMETRY, options);
  const stages = new Stages(options);
  return await sessionOf(await prepareField(dataset, options, stages), options, stages);
}

/** Without a given probe, one of a few radians is used. */
export function parityOptions(view: View, options: SsbOptions): SsbOptions | undefined {
  if (!isCalibrated(view)) return undefined;
  const { voltageKv, semiangleMrad } = view.calibration() as Required<Calibration>;
  const wavelength = wavelengthAngstrom(voltageKv.value);
  const radian = radianNm(
    { wavelengthAngstrom: wavelength, radius: (1e-3 * semiangleMrad.value) / wavelength, pixel: 0 },
    1,
  );
  const aberrations = options.aberrations ?? { C10: -3 * radian, C12: radian, phi12: 0.5 };
  return { ...options, aberrations, rotationDeg: options.rotationDeg ?? 0, loss: true };
}

export async function run(dataset: Dataset, options: SsbOptions): Promise<SsbResult> {
  const stages = new Stages(options);
  const request = check(options);
  const { upsample, loss } = request;
  const byLoss = request.fit?.objective === "variance";
  const use = { reuse: loss || byLoss, loss: loss || byLoss, upsample };
  using reconstructor = new Reconstructor(await prepareField(dataset, options, stages), use);
  await stages.run<unknown>("prepare", (control) =>
    use.reuse ? reconstructor.spectra.fill(control) : reconstructor.pixelImages.holding(0, control),
  );
  const result = await new Session(reconstructor, options).run(request, stages);
  checkUnchanged(reconstructor.field.view.acquisition);
  return result;
}
