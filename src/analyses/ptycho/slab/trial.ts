// One descent toward the slab that fits a patch best, and what its unknowns say of the specimen and the microscope.
import type { Control } from "../../../core/control.ts";
import { area } from "../../../core/geometry.ts";
import { apply, inverse, type Matrix, multiply } from "../../../core/linear-algebra.ts";
import { clamp, skewness } from "../../../core/maths.ts";
import { toPolar } from "../../../core/optics/aberrations.ts";
import { Descent } from "../../../core/optimise/lbfgs.ts";
import { radianNm } from "../../../instrument/probe/parameter-space.ts";
import { firstOrderParts, otherBranch, type Setting } from "../../../instrument/probe/setting.ts";
import { MOST_SLICE_PHASE, MOST_SLICES, SLICE_RADIANS } from "../finish/depth.ts";
import { centreOf, orthogonalise } from "../finish/finish-probe.ts";
import { explainedBy } from "../finish/judge.ts";
import type { Spread } from "../measured/response.ts";
import { bluntPhaseOf, columnsIn, completed, detailOf, EVENING, heightOf, peakOf, phaseOf } from "../start/columns.ts";
import type { Known } from "../start/lattice.ts";
import type { Peak } from "../start/plane.ts";
import { SlabObjective } from "./objective.ts";
import { type Columns, FAINT, firstPoint, freeUnknowns } from "./outset.ts";
import type { Patch } from "./patch.ts";
import { AT, MOST_MODES, TERMS } from "./unknowns.ts";

/** Fewer would need too much of a thickness and a tilt to spread the specimen as far. */
const LEAST_SLICES = 4;
/** The phase takes these steps alone, as nothing else has a slope before there is a specimen. */
export const STEPS_ALONE = 3;
/** Columns are put back a little higher than they had come. */
const OVERSHOOT = 1.1;
/** How many steps must together gain too little before a descent ends. */
const PATIENCE = 4;
/** The shape has settled when a round of steps changes its shear and aspect by less, or if it is still so near what was given. */
const SETTLING = { rounds: 3, steps: 9, change: 0.001, fromGiven: 0.0025 };
/** Less than any two columns lie apart. */
const MOST_WANDER_ANGSTROM = 0.5;
/** A thinner slab is a sheet: its thickness and tilt hardly show, and one slice serves. */
export const SHEET = 0.6;
/** A descent may cross a thickness of 0 on its way to the other branch, but does not stay for this many steps. */
const STEPS_AS_SHEET = 8;

export interface Slab {
  /** With its thickness and tilt. */
  readonly setting: Setting;
  /** From where the scan was meant to put a probe to where it did, in the frame that the starting rotation gives. */
  readonly distortion: Matrix;
  /** Orthogonal modes at mid-depth. */
  readonly probe: Float64Array;
  readonly modeShares: readonly number[];
  readonly spread: Spread;
  readonly skewness: number;
  readonly peak: number;
}

export interface Outset {
  /** A negative thickness is a slab on the branch 180 degrees away. One of 0 is a single slice, and stays so. */
  readonly thickness: number;
  readonly modes: number;
  /** Without them, the phase starts as vacuum. */
  readonly columns?: Columns;
  /** Added to the setting's. */
  readonly defocus?: number;
  /** All but the thickness and the phase is then taken from that. */
  readonly earlier?: SlabTrial;
}

export class SlabTrial {
  readonly patch: Patch;
  readonly outset: Outset;
  readonly #objective: SlabObjective;
  readonly #control: Control;
  #descent: Descent;
  #steps = 0;
  #lastThickStep = STEPS_ALONE;
  #height = 0;

  constructor(patch: Patch, outset: Outset, control: Control) {
    const { thickness, modes, earlier, columns, defocus = 0 } = outset;
    const point = firstPoint(patch);
    if (earlier) point.set(earlier.#descent.point.subarray(0, -area(earlier.patch.objectShape)));
    point[AT.thickness] = thickness;
    if (!patch.problem.request.fixedProbe) point[AT.aberrations] += defocus;
    this.patch = patch;
    this.outset = outset;
    this.#control = control;
    this.#objective = new SlabObjective(patch, modes, control);
    this.#descent = new Descent(this.#objective, point);
    this.#objective.slices = thickness ? this.#slicesWanted : 1;
    if (!columns) return;
    this.#steps = STEPS_ALONE;
    this.#putColumns(columns);
  }

  get loss(): number {
    return this.#descent.value;
  }

  /** The share of the patch's signal that it leaves unexplained. */
  get left(): number {
    const { positions, problem, signal } = this.patch;
    return (this.loss - positions.length * problem.noiseLoss) / signal;
  }

  get thickness(): number {
    return this.#descent.point[AT.thickness];
  }

  get #slicesWanted(): number {
    const wanted = Math.max(Math.abs(this.thickness) / SLICE_RADIANS, this.#height / MOST_SLICE_PHASE);
    return clamp(Math.ceil(wanted), LEAST_SLICES, MOST_SLICES);
  }

  #putColumns({ detail, height, isBlunt }: Columns): void {
    const { patch } = this;
    const { point } = this.#descent;
    const { plane } = patch;
    const [cell, signed] = [completed(plane, detail), Math.sign(this.outset.thickness) * height];
    patch
      .phaseIn(point)
      .set(isBlunt ? bluntPhaseOf(plane, cell, signed) : phaseOf(plane, columnsIn(plane, cell, signed, EVENING)));
    this.#height = height;
    // With the columns' sign, a thickness that has crossed 0 belongs to no specimen.
    point[AT.thickness] = Math.sign(signed) * Math.abs(this.thickness);
    // The modes fade while the columns are wrong.
    for (let mode = 1; mode < MOST_MODES; mode++) {
      const shape = point.subarray(AT.shapes + 2 * mode * TERMS, AT.shapes + 2 * (mode + 1) * TERMS);
      if (Math.hypot(...shape) < FAINT.mode / 2) shape[mode] = FAINT.mode;
    }
    this.#objective.slices = this.#slicesWanted;
    this.#descent = new Descent(this.#objective, point);
  }

  /** With a sign of -1, its pits are the peaks. */
  detail(sign: number = Math.sign(this.outset.thickness)): Known {
    const phase = this.patch.phaseIn(this.#descent.point).map((value) => sign * value);
    return detailOf(this.patch.plane, phase, this.#objective.light);
  }

  /** Gives the columns the shape of atoms again, which frees any that were stuck. */
  sharpen(): void {
    const detail = this.detail();
    this.#putColumns({ detail, height: OVERSHOOT * heightOf(this.patch.plane, detail) });
  }

  /** Another, with the same columns in a thicker slab. */
  thickened(factor: number): SlabTrial {
    const columns = { detail: this.detail(), height: factor * this.#height };
    const outset = { thickness: factor * this.thickness, modes: this.outset.modes, columns, earlier: this };
    return new SlabTrial(this.patch, outset, this.#control);
  }

  /**
   * A lattice hides some wrong aberrations. The modes' shapes mend them, but leave the probe warped and off its centre.
   * This is another with a plain probe where that one has come to. Undefined if it has stayed.
   */
  recentred(): SlabTrial | undefined {
    const { patch, thickness } = this;
    const { point } = this.#descent;
    const { modes } = this.outset;
    const { side, pixelAngstrom } = patch.problem.layout;
    const [down, across] = centreOf(new Float64Array(patch.optics.probe(point, 1, modes)), side).map(Math.round);
    if (!this.#height || Math.hypot(down, across) * pixelAngstrom < MOST_WANDER_ANGSTROM) return undefined;
    const { image, weights } = this.detail();
    const moved = (values: Float64Array): Float64Array =>
      values.map((_, at) => values[at + down * patch.objectShape[1] + across] ?? 0);
    const columns = { detail: { image: moved(image), weights: moved(weights) }, height: this.#height };
    const trial = new SlabTrial(patch, { thickness, modes, columns }, this.#control);
    trial.#descent.point.set(point.subarray(0, AT.shapes));
    for (const [at, part] of patch.optics.aberrationsOfShapes(point, modes).slice(0, 3).entries())
      trial.#descent.point[AT.aberrations + at] += part;
    return trial;
  }

  /** Frees the unknowns that would stand in for what is wrong early on: the detector's spread and the scan's shape. */
  loosen(): this {
    const objective = this.#objective;
    objective.free.set(freeUnknowns(this.patch, objective.slices === 1));
    objective.stage = this.#height || this.outset.earlier ? "columns" : "late";
    if (objective.free[AT.blur]) this.#descent.refresh();
    return this;
  }

  /** For `most` steps, or until the last few took less than `tolerance` of the signal off the loss. */
  async advance(most: number, tolerance = 0): Promise<this> {
    const objective = this.#objective;
    const losses: number[] = [];
    for (let step = 0; step < most; step++) {
      this.#control.advance?.(0);
      if (this.#steps === STEPS_ALONE && objective.stage === "early") {
        objective.free.set(
          freeUnknowns(this.patch, objective.slices === 1).fill(0, AT.blur, this.#height ? AT.shapes : AT.warp),
        );
        this.#descent.refresh();
      }
      const hasFallen = await this.#descent.step();
      if (++this.#steps <= STEPS_ALONE) continue;
      losses.push(this.loss);
      if (Math.abs(this.thickness) > SHEET) this.#lastThickStep = this.#steps;
      if (!hasFallen || (losses.at(-1 - PATIENCE) as number) - this.loss < tolerance * this.patch.signal) break;
      const spare = objective.slices - this.#slicesWanted;
      if (objective.slices === 1 || spare === 0 || spare === 1) continue;
      objective.slices -= spare;
      this.#descent.refresh();
      losses.length = 0;
    }
    return this;
  }

  /** The scan's shape hardly shows in the loss, so after columns were put it is watched itself, for some more steps. */
  async settleShape(): Promise<void> {
    let before = [0, 0];
    for (let round = 0; this.#height && round < SETTLING.rounds; round++) {
      const [a, b, c, d] = this.#descent.point.slice(AT.warp, AT.shapes).map((entry) => entry * this.patch.warpUnit);
      const change = Math.hypot(a - d - before[0], b + c - before[1]);
      if (change < (round ? SETTLING.change : SETTLING.fromGiven)) return;
      before = [a - d, b + c];
      await this.advance(SETTLING.steps);
    }
  }

  /** If it has come to rest as a sheet, it goes on with one slice, at a fraction of the cost. */
  flattenIfSheet(): void {
    if (this.#steps - this.#lastThickStep < STEPS_AS_SHEET) return;
    this.#objective.slices = 1;
    this.#objective.free.fill(0, AT.thickness, AT.aberrations);
    this.#descent = new Descent(this.#objective, this.#descent.point.fill(0, AT.thickness, AT.aberrations));
  }

  /** Frees most of its memory. */
  retire(): this {
    this.#descent.forget();
    return this;
  }

  /** Those of its mean cell, in angstrom from the patch's middle, on the branch of that sign. */
  columns(sign: number): Peak[] {
    const { plane } = this.patch;
    const detail = this.detail(sign);
    return columnsIn(plane, completed(plane, detail), heightOf(plane, detail), 1).map(({ row, col, height }) => ({
      row: sign * plane.pixelAngstrom * (row - plane.shape[0] / 2),
      col: sign * plane.pixelAngstrom * (col - plane.shape[1] / 2),
      height,
    }));
  }

  /** Of how the patch's patterns vary. */
  async explainedShare(): Promise<number> {
    const { patch } = this;
    await this.#objective.value(this.#descent.point);
    return (await explainedBy(patch.problem, patch.positions, (await patch.sums()).tallies, this.#control))
      .explainedShare;
  }

  /**
   * On the branch that its thickness speaks for, unless told. Conjugating the probe, the object and the propagator
   * leaves every pattern as it is, if the scan is turned round.
   */
  slab(sign: number = Math.sign(this.thickness) || 1): Slab {
    const { point } = this.#descent;
    const { patch } = this;
    const { modes } = this.#objective;
    const { aperture, toFrequency, toAngstrom, toPixels, side } = patch.problem.layout;
    const { values, transposed } = patch.problem.setting;
    const radian = radianNm(aperture, 1);
    const ofShapes = patch.optics.aberrationsOfShapes(point, modes);
    const [C10, C12a, C12b] = firstOrderParts(patch.problem.setting).map(
      (part, at) => part + radian * (point[AT.aberrations + at] + ofShapes[at]),
    );
    const depth = radian * this.thickness;
    const [a, b, c, d] = inverse(toFrequency);
    const mradPerLean = depth && (100 * aperture.pixel) / (2 * Math.PI * aperture.radius * depth);
    const [tiltRow, tiltCol] = apply([a, c, b, d], [point[AT.lean], point[AT.lean + 1]]).map(
      (lean, axis) => mradPerLean * lean + ([values.tiltRow, values.tiltCol][axis] ?? 0),
    );
    const setting = {
      values: { ...values, ...toPolar({ C10, C12a, C12b }), depth: Math.abs(depth), tiltRow, tiltCol },
      transposed,
    };
    const [e, f, g, h] = point.slice(AT.warp, AT.shapes).map((entry) => entry * patch.warpUnit);
    const probe = new Float64Array(patch.optics.probe(point, 1, modes)).map((part, at) =>
      at % 2 ? sign * part : part,
    );
    const phase = patch.underProbes(patch.phaseIn(point)).map((value) => sign * value);
    return {
      setting: sign < 0 ? otherBranch(setting) : setting,
      distortion: multiply(toAngstrom, multiply([1 + e, f, g, 1 + h], toPixels)),
      modeShares: orthogonalise(probe, side),
      probe,
      spread: this.#objective.spreadAt(point),
      skewness: skewness(phase),
      peak: peakOf(phase),
    };
  }
}
