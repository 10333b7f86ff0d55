// The loss of a patch under a slab: a specimen that is the same at every depth, along columns that may lean.
import type { Control } from "../../../core/control.ts";
import { dot, sum } from "../../../core/maths.ts";
import type { Objective } from "../../../core/optimise/lbfgs.ts";
import { slopesOf } from "../finish/resample.ts";
import { TALLIES } from "../gradient/model.ts";
import { blurOf, type Spread } from "../measured/response.ts";
import type { Patch, Specimen } from "./patch.ts";
import { type Lie, Preconditioner, type Stage } from "./preconditioner.ts";
import { ABSORPTION_UNIT, AT } from "./unknowns.ts";

/** The step of a finite difference. */
const NUDGE = 0.01;
/** No step changes the thickness by more radians, the warp by a greater share, or another scalar by over 1. */
const MOST_STEP = { thickness: 2, warp: 0.02 };

function transmissionOf(phase: Float64Array, share: number, absorption: number): Float32Array {
  const slice = new Float32Array(2 * phase.length);
  for (let pixel = 0; pixel < phase.length; pixel++) {
    const angle = share * phase[pixel];
    const size = Math.exp(-absorption * angle);
    slice[2 * pixel] = size * Math.cos(angle);
    slice[2 * pixel + 1] = size * Math.sin(angle);
  }
  return slice;
}

export class SlabObjective implements Objective {
  slices = 1;
  /** Near its end, a descent takes on fine detail and the warp's full step. */
  stage: Stage = "early";
  /** 1 for each unknown before the amplitudes that may change. */
  readonly free: Float64Array = new Float64Array(AT.amplitudes);
  readonly modes: number;
  readonly #patch: Patch;
  readonly #control: Control;
  readonly #preconditioner: Preconditioner;
  #last!: { point: Float64Array; specimen: Specimen; loss: number };
  #lie!: Lie;

  constructor(patch: Patch, modes: number, control: Control) {
    this.modes = modes;
    this.#patch = patch;
    this.#control = control;
    this.#preconditioner = new Preconditioner(patch);
  }

  /** On the first slice, when the gradient was last taken. */
  get light(): ArrayLike<number> {
    return this.#lie.illumination;
  }

  spreadAt(point: Float64Array): Spread {
    const { blurPx, glowShare } = this.#patch.problem.spread;
    return { blurPx: blurPx * Math.exp(point[AT.blur]), glowShare: glowShare * Math.exp(point[AT.glow]) };
  }

  #spreadingAt(point: Float64Array): Pick<Specimen, "spreading"> {
    const { field, layout } = this.#patch.problem;
    return { spreading: blurOf(field.detector, 0, layout.side, layout.subpixels, this.spreadAt(point))?.spreading };
  }

  #opticsAt(point: Float64Array): Pick<Specimen, "probe" | "propagator"> {
    const { optics } = this.#patch;
    return { probe: optics.probe(point, this.slices, this.modes), propagator: optics.propagator(point, this.slices) };
  }

  async value(point: Float64Array): Promise<number> {
    const patch = this.#patch;
    const { places, warpUnit } = patch;
    const specimen = {
      ...this.#opticsAt(point),
      ...this.#spreadingAt(point),
      slices: this.slices,
      places: places.map((place, at) => {
        const first = AT.warp + 2 * (at % 2);
        return place + warpUnit * (point[first] * places[at & ~1] + point[first + 1] * places[at | 1]);
      }),
      slice: transmissionOf(patch.phaseIn(point), 1 / this.slices, ABSORPTION_UNIT * point[AT.absorption]),
      background: patch.backgroundIn(point).map((level) => Math.max(0, level)),
    };
    this.#last = { point, specimen, loss: await patch.loss(specimen, this.#control) };
    return this.#last.loss;
  }

  /** By the phase, the absorption and the lean, which is the same as a shift of each slice by its depth. */
  #addSlices(gradient: Float64Array, point: Float64Array, bySlices: ArrayLike<number>, slopes: Float64Array): void {
    const { slices } = this;
    const { side, aperture, pixelAngstrom } = this.#patch.problem.layout;
    const phase = this.#patch.phaseIn(point);
    const byPhase = this.#patch.phaseIn(gradient);
    const absorption = ABSORPTION_UNIT * point[AT.absorption];
    const scale = 2 / (side * side * slices);
    for (let slice = 0, at = 0; slice < slices; slice++) {
      let down = 0;
      let across = 0;
      let absorbed = 0;
      for (let pixel = 0; pixel < phase.length; pixel++, at += 2) {
        const slope = scale * (bySlices[at + 1] - absorption * bySlices[at]);
        byPhase[pixel] += slope;
        absorbed += bySlices[at] * phase[pixel];
        down += slope * slopes[2 * pixel];
        across += slope * slopes[2 * pixel + 1];
      }
      const shift = ((slices - 1) / 2 - slice) / (slices * 2 * Math.PI * aperture.radius * pixelAngstrom);
      gradient[AT.lean] += shift * down;
      gradient[AT.lean + 1] += shift * across;
      gradient[AT.absorption] -= ABSORPTION_UNIT * scale * absorbed;
    }
  }

  async gradient(): Promise<Float64Array> {
    const { point, specimen, loss } = this.#last;
    const patch = this.#patch;
    const { places } = patch;
    const { objectGradient, illumination, probeGradient, backgroundGradient, tallies } = await patch.sums();
    const gradient = new Float64Array(point.length);
    const slopes = slopesOf(patch.phaseIn(point), patch.objectShape, patch.problem.field.backend.fourier);
    this.#addSlices(gradient, point, objectGradient, slopes);
    patch.optics.addGradient(gradient, point, this.slices, probeGradient);
    const levels = patch.backgroundIn(point);
    patch
      .backgroundIn(gradient)
      .set(
        levels.map((level, at) =>
          level > 0 || (level === 0 && backgroundGradient[at] < 0) ? backgroundGradient[at] : 0,
        ),
      );
    for (let at = 0; at < places.length; at++) {
      const slope = patch.warpUnit * tallies[TALLIES * (at >> 1) + 1 + (at % 2)];
      gradient[AT.warp + 2 * (at % 2)] += slope * places[at & ~1];
      gradient[AT.warp + 2 * (at % 2) + 1] += slope * places[at | 1];
    }
    for (const at of [AT.thickness, AT.blur, AT.glow].filter((each) => this.free[each])) {
      const nudged = point.with(at, point[at] + NUDGE);
      const changed = at === AT.thickness ? this.#opticsAt(nudged) : this.#spreadingAt(nudged);
      gradient[at] = ((await patch.loss({ ...specimen, ...changed }, this.#control, true)) - loss) / NUDGE;
    }
    this.#lie = { point, slopes, illumination, typicalLight: dot(illumination, illumination) / sum(illumination) };
    return gradient;
  }

  precondition(gradient: Float64Array): Float64Array {
    return this.#preconditioner.apply(gradient, this.#lie, this);
  }

  safeShare(step: Float64Array): number {
    const sizes = step.subarray(0, AT.shapes).map((entry, at) => {
      const most = at === AT.thickness ? MOST_STEP.thickness : at < AT.warp ? 1 : MOST_STEP.warp / this.#patch.warpUnit;
      return Math.abs(entry) / most;
    });
    return 1 / Math.max(1, ...sizes);
  }
}
