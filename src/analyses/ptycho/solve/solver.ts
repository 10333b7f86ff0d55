// The iteration: for each batch, its gradients and a step of the object and the probe; for each pass, one of the positions.
import type { Control } from "../../../core/control.ts";
import { StemkitError } from "../../../core/errors.ts";
import { collectIfTight } from "../../../core/garbage.ts";
import { area } from "../../../core/geometry.ts";
import { clamp, dot, mean, sum } from "../../../core/maths.ts";
import { Random } from "../../../core/random.ts";
import { denoise, filterByRing, type NoiseEvidence } from "../finish/denoise.ts";
import { gradientOn } from "../gradient/gradient.ts";
import { type Gradient, TALLIES } from "../gradient/model.ts";
import type { Counts } from "../measured/counts.ts";
import { HEAVY_COLUMN } from "../start/columns.ts";
import { withColumnsRaised } from "../start/raise.ts";
import { filterOf } from "../step/filter.ts";
import { backgroundStep, objectStep, probeStep, travelOfAStep } from "../step/lengths.ts";
import { curvaturesOf, projectedPhase, stepPositions } from "../step/positions.ts";
import { type Carried, Stepper } from "../step/stepper.ts";
import { unwrapColumns } from "../step/unwrap.ts";
import { type Gauge, gaugeOf, momentsOf, movesOf, stepWarp, warped } from "../step/warp.ts";
import { Prior } from "./faint.ts";
import { atPositions, onGrid } from "./layout.ts";
import { type Problem, placementsOf } from "./problem.ts";
import { type Course, hasRunAway, hasTakenShape, lengthOfPass, moreCautious, planEnd, settlingOf } from "./schedule.ts";

/** A reconstruction, in the solver's own terms. */
export interface Estimate extends Pick<Carried, "logObject" | "probe" | "background"> {
  /** Of each position, as pairs of pixels. */
  readonly corrections: Float64Array;
}

/** All that is needed to go on exactly. */
export interface Snapshot extends Estimate, Partial<Omit<Carried, keyof Estimate>> {
  readonly course: Course;
  /** How many batches of the current pass are done. */
  readonly batch: number;
  readonly gauge?: Gauge;
}

/** Over a background, the object waits for this share of the first pass, or it would imitate what is yet to be fitted. */
const WARM_UP = 0.4;
/** The share of a pass that shows where the columns are. */
const FINDING_COLUMNS = 0.45;
/** In passes: how long noise has had to grow, where each pass ends with the filter. */
const REGROWTH = 1.2;
/** Of a pass that settles the object, the share that does not count toward that. */
const SETTLING_LOSS = 0.75;

function estimateIn({ logObject, probe, background, corrections }: Estimate): Estimate {
  return { logObject, probe, background, corrections };
}

export class Solver {
  readonly problem: Problem;
  readonly prior: Prior | undefined;
  course: Course = { losses: [], caution: 1 };
  batch = 0;
  readonly #counts: Counts;
  readonly #stepper: Stepper;
  readonly #gradient: Gradient;
  readonly #held: DisposableStack;
  #corrections: Float64Array = new Float64Array();
  /** Where to go back to if the loss runs away. */
  #sound: Estimate | undefined;
  #gauge: Gauge | undefined;

  /** `directPowers` are those of a faint specimen's direct phase, for each ring. */
  constructor(problem: Problem, counts: Counts, directPowers?: Float64Array) {
    const { field, model, layout, support, spacingAngstrom } = problem;
    const { arrays } = field.backend;
    const filter = filterOf(layout, model.slices, spacingAngstrom);
    this.prior = directPowers && new Prior(problem, directPowers, counts.batches.length);
    if (this.prior) filter.boosts.set(this.prior.boosts);
    const backgroundRates = onGrid(layout, model.detectorShape, problem.detector.background?.rates);
    using held = new DisposableStack();
    this.problem = problem;
    this.#counts = counts;
    this.#stepper = held.use(new Stepper(arrays, model, counts.positions.length, { filter, support, backgroundRates }));
    this.#gradient = held.use(gradientOn(arrays, model, this.#stepper.state));
    this.#held = held.move();
  }

  /** Without `passes`, it goes on until it has converged. */
  begin(estimate: Estimate, passes: number | undefined, control: Control): Promise<void> {
    // Passes over slices are costly, and a second one that settles them gains nothing, unless a filter follows each.
    const isBrief = this.problem.model.slices > 1 && !this.#isFiltering && !this.prior;
    return this.resume(
      { ...estimateIn(estimate), course: { losses: [], caution: 1, lastPass: passes, isBrief }, batch: 0 },
      control,
    );
  }

  async resume(snapshot: Snapshot, control: Control): Promise<void> {
    await this.#stepper.write(snapshot, control);
    this.#corrections = snapshot.corrections.slice();
    this.#sound = estimateIn(snapshot);
    this.course = structuredClone(snapshot.course);
    this.batch = snapshot.batch;
    this.#gauge = snapshot.gauge;
  }

  async estimate(): Promise<Estimate> {
    const { logObject, probe, background } = this.#stepper.state;
    return {
      logObject: await logObject.read(),
      probe: await probe.read(),
      background: await background.read(),
      corrections: this.#corrections.slice(),
    };
  }

  async snapshot(): Promise<Snapshot & Carried> {
    const carried = await this.#stepper.read();
    return {
      ...carried,
      corrections: this.#corrections.slice(),
      course: structuredClone(this.course),
      batch: this.batch,
      gauge: this.#gauge,
    };
  }

  tallies(): Promise<Carried["tallies"]> {
    return this.#stepper.state.tallies.read();
  }

  async noiseEvidence(): Promise<NoiseEvidence> {
    const passes = this.#isFiltering
      ? REGROWTH
      : Math.max(1, this.passesDone - SETTLING_LOSS * settlingOf(this.course).length);
    const { caution, keptNoise, losses } = this.course;
    const ofPass = this.#counts.batches.length * travelOfAStep(this.problem);
    const lastLength = lengthOfPass({ ...this.course, losses: losses.slice(0, -1) });
    return {
      spectra: await (await this.#stepper.spectra({})).read(),
      misfit: this.#misfit,
      travel: passes * caution * ofPass,
      earlier: keptNoise && { keptNoise, travel: lastLength * ofPass },
    };
  }

  /** Left alone, noise in the object would grow into speckle that takes the background's place. */
  get #isFiltering(): boolean {
    return !this.prior && this.problem.request.denoise && this.problem.detector.background !== undefined;
  }

  /** Not while the object first takes shape, nor in the last passes, which would not mend what resampling blurs. */
  get #isWarping(): boolean {
    const { losses, lastPass = Number.POSITIVE_INFINITY, warp } = this.course;
    const isInTime = losses.length >= (this.problem.peak > HEAVY_COLUMN ? 2 : 1) && losses.length + 2 < lastPass;
    // Slices and their probe absorb much of a distortion, and give it up only over many passes. One slice does not.
    const isWanted = this.problem.model.slices === 1 ? !warp?.isSettled : losses.length > 1;
    // A faint specimen has no Bragg angles to hold the scan's shape, which would wander with the noise.
    return isInTime && !this.prior && !this.problem.isDistortionSettled && isWanted;
  }

  /** The last pass's loss over what the noise alone would give. */
  get #misfit(): number {
    const { detector, noiseLoss } = this.problem;
    return clamp(((this.course.losses.at(-1) ?? 0) * detector.dose) / noiseLoss, 1, 100);
  }

  get isDone(): boolean {
    return this.course.losses.length === this.course.lastPass;
  }

  /** With the share of the current one. */
  get passesDone(): number {
    return this.course.losses.length + this.batch / this.#counts.batches.length;
  }

  /** One batch, and after the last of a pass, what ends that. */
  async step(control: Control): Promise<void> {
    const { problem } = this;
    const { request, detector } = problem;
    const { batches } = this.#counts;
    const pass = this.course.losses.length;
    const order = new Random(request.seed, 1 + pass).sample(batches.length, batches.length);
    let patterns = 0;
    if (this.batch === 0 && this.#isWarping) this.#gauge = gaugeOf(problem, await this.#stepper.state.logObject.read());
    for (const portion of batches[order[this.batch]]) {
      const counts = await this.#counts.of(portion, control);
      const placements = placementsOf(problem, portion.positions, this.#corrections);
      await this.#gradient.add({ counts, placements, first: portion.first }, request.loss === "poisson", control);
      // A GPU has only queued all that. Waiting for it keeps the progress true, and the run open to being stopped.
      await this.#stepper.state.tallies.read(1);
      patterns += portion.positions.length;
    }

    const share = lengthOfPass(this.course);
    const isWarmingUp = detector.background !== undefined && this.passesDone < WARM_UP;
    const step = objectStep(problem, patterns, isWarmingUp ? 0 : share, pass);
    await this.#stepper.stepObject({ ...step, isFirst: this.batch === 0 }, control);
    await this.#stepper.stepProbe(probeStep(problem, patterns, share), control);
    if (detector.background) await this.#stepper.stepBackground(backgroundStep(patterns, share), control);
    if (++this.batch === batches.length) await this.#endPass(share, control);
    else if (problem.cell && pass === 0 && this.batch === this.#batchesBeforeRaising) {
      const estimate = await this.estimate();
      const logObject = withColumnsRaised(
        problem,
        problem.cell,
        projectedPhase(estimate.logObject, area(problem.layout.objectShape)),
      );
      await this.#stepper.write({ ...estimate, logObject }, control);
    }
  }

  get #batchesBeforeRaising(): number {
    const { length } = this.#counts.batches;
    return Math.min(
      length - 1,
      Math.ceil(length * (FINDING_COLUMNS + (this.problem.detector.background ? WARM_UP : 0))),
    );
  }

  async #endPass(share: number, control: Control): Promise<void> {
    const { request, detector, layout } = this.problem;
    const { positions } = this.#counts;
    const { course } = this;
    const tallies = await this.tallies();
    const loss = sum(tallies.filter((_, at) => at % TALLIES === 0)) / (positions.length * detector.dose);
    const estimate = await this.estimate();
    const phase = projectedPhase(estimate.logObject, area(layout.objectShape));
    const moments = this.#gauge && momentsOf(this.#gauge, layout, await this.#stepper.state.total.read());
    this.batch = 0;
    this.#gauge = undefined;
    if (!Number.isFinite(sum(phase)) || hasRunAway(course, loss)) return this.#goBack(loss, control);

    course.losses.push(loss);
    course.refusedLoss = undefined;
    if (this.problem.model.slices > 1 && unwrapColumns(estimate.logObject, layout.objectShape))
      this.#stepper.state.logObject.write(estimate.logObject);
    if (this.prior && request.denoise) {
      estimate.logObject.set(filterByRing(this.problem, estimate.logObject, this.prior.gainsAfter(share)));
      await this.#stepper.write(estimate, control);
    }
    this.#sound = estimate;
    if (this.isDone) return;

    let next = estimate;
    if (this.#isFiltering) {
      collectIfTight();
      const { logObject, keptNoise } = denoise(this.problem, estimate.logObject, await this.noiseEvidence());
      course.keptNoise = keptNoise;
      next = { ...next, logObject };
    }
    let movedPx = 0;
    // The first pass's tallies are of an object that was hardly there.
    if (!request.fixedPositions && course.losses.length > 1) {
      const evidence = { positions, tallies, phase, detector, misfit: this.#misfit };
      const curvatures = curvaturesOf(layout, evidence);
      const before = movesOf(layout, course.warp?.total);
      const own = this.#corrections.map((part, at) => part - before[at]);
      movedPx = stepPositions(own, evidence, curvatures, share * (course.positionCaution ?? 1));
      if (moments && (this.problem.model.slices === 1 || hasTakenShape(course))) {
        course.warp = stepWarp(this.problem, course.warp, { ...evidence, moments }, curvatures);
        if (!course.warp.isSettled) next = { ...next, ...warped(this.problem, next, course.warp.step) };
      }
      this.#corrections = movesOf(layout, course.warp?.total).map((move, at) =>
        clamp(move + own[at], -layout.roomPx, layout.roomPx),
      );
    }
    const seen = atPositions(layout, phase);
    planEnd(course, movedPx, Math.sqrt(dot(seen, seen) / seen.length - mean(seen) ** 2) || 0);
    if (next !== estimate) await this.#stepper.write(next, control);
  }

  /** Takes the pass again, with shorter steps. */
  async #goBack(refusedLoss: number, control: Control): Promise<void> {
    const course = moreCautious(this.course, refusedLoss);
    if (!course || !this.#sound)
      throw new StemkitError("no-signal", "the reconstruction diverges, even with very short steps", {
        file: this.problem.field.view.acquisition.path,
        nextStep:
          "Screen it, and look at the detector's faults. If it has none, check --step, --semiangle, --voltage and --thickness",
      });
    await this.resume({ ...this.#sound, course, batch: 0 }, control);
  }

  [Symbol.dispose](): void {
    this.#held.dispose();
  }
}
