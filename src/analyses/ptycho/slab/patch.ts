// A few dozen patterns from one part of the scan, and their loss under any object, probe and positions.

import type { DeviceArray } from "../../../compute/arrays/arrays.ts";
import { type Control, pause } from "../../../core/control.ts";
import { area, type Pair } from "../../../core/geometry.ts";
import { clamp, dot, sum } from "../../../core/maths.ts";
import { gradientOn } from "../gradient/gradient.ts";
import { type Gradient, type GradientState, PLACEMENT, TALLIES } from "../gradient/model.ts";
import type { Counts } from "../measured/counts.ts";
import { hasFaintPatterns } from "../solve/faint.ts";
import { MOST_CORRECTION_PX, quickLength } from "../solve/layout.ts";
import { type Problem, placementsOf } from "../solve/problem.ts";
import { Plane } from "../start/plane.ts";
import { SlabOptics } from "./optics.ts";
import { AT } from "./unknowns.ts";

const PATTERNS = { least: 64, most: 256 };
/** The signal that the patterns should have in all, and the least for each square of the aperture's inverse radius. With less, a slab fits their noise. */
const SIGNAL = { wanted: 5e4, leastDensity: 200 };
/** The patch's side, in diameters of the probe, and at least in inverse radii of the aperture. */
const SIDE = { inProbes: 1.3, least: 6 };
const LEAST_SIDE = 4;

/** What a pattern's loss would be without a specimen, beyond the noise's. */
function signalOf({ detector }: Problem): number {
  return (detector.dose * detector.diskVariance) / 4;
}

/** How many patterns a patch has, from how many rows and columns. */
export interface Extent {
  readonly patterns: number;
  readonly shape: Pair;
}

/** With `times` the usual number of patterns, as densely. Undefined if they are so faint that a slab would fit their noise. */
export function extentFor(problem: Problem, times = 1): Extent | undefined {
  if (hasFaintPatterns(problem.field, problem.detector)) return undefined;
  const { view, step, aperture } = problem.field;
  const wanted = times * clamp(SIGNAL.wanted / signalOf(problem), PATTERNS.least, PATTERNS.most);
  const sideAngstrom =
    Math.sqrt(times) * Math.max(SIDE.inProbes * problem.layout.probeAngstrom, SIDE.least / aperture.radius);
  const [height, width] = view.scanShape.map((length, axis) =>
    Math.min(length, Math.ceil(Math.max(Math.sqrt(wanted), sideAngstrom / step[axis]))),
  );
  const patterns = height * width < 1.5 * wanted ? height * width : Math.round(wanted);
  const density = (patterns * signalOf(problem)) / (height * width * area(step) * aperture.radius ** 2);
  return density > SIGNAL.leastDensity && Math.min(height, width) >= LEAST_SIDE
    ? { patterns, shape: [height, width] }
    : undefined;
}

/** Evenly spread over the part that scatters the most, which is where the specimen is thickest. */
export function choosePatch({ field }: Problem, { patterns, shape: [height, width] }: Extent): Int32Array {
  const { view, darkFields, correction } = field;
  const [rows, cols] = view.scanShape;
  const offsets = new Set(
    Array.from({ length: patterns }, (_, i) => {
      const col = patterns === height * width ? i % width : Math.floor(((0.618034 * i) % 1) * width);
      return Math.floor(((i + 0.5) * height) / patterns) * cols + col;
    }),
  );
  let best = { positions: [] as number[], scattered: Number.NEGATIVE_INFINITY };
  for (let top = 0; top + height <= rows; top += Math.ceil(height / 2)) {
    for (let left = 0; left + width <= cols; left += Math.ceil(width / 2)) {
      const positions = Array.from(offsets, (offset) => top * cols + left + offset).filter(
        (position) => correction?.exposure?.[position] !== 0,
      );
      const scattered = sum(positions.map((position) => darkFields[0][position] + darkFields[1][position] || 0));
      if (scattered > best.scattered) best = { positions, scattered };
    }
  }
  return Int32Array.from(best.positions).sort();
}

export interface Specimen {
  /** One slice's transmission. Every slice has the same. */
  readonly slice: Float32Array;
  readonly slices: number;
  readonly probe: Float32Array;
  readonly propagator: Float32Array;
  readonly background: Float64Array;
  readonly spreading?: Float64Array;
  /** For each pattern: from the object's middle, as pairs of pixels. */
  readonly places: Float64Array;
}

type Sums = Record<
  "objectGradient" | "illumination" | "probeGradient" | "backgroundGradient" | "tallies",
  Float32Array | Float64Array
>;

export class Patch {
  readonly problem: Problem;
  readonly optics: SlabOptics;
  readonly positions: Int32Array;
  /** The loss without a specimen, beyond the noise's. */
  readonly signal: number;
  readonly objectShape: Pair;
  readonly plane: Plane;
  /** As in a `Specimen`, where the scan was meant to put them. */
  readonly places: Float64Array;
  /** The pixels by which a unit of the warp moves a point one pixel from the middle: a radian over the probe's radius. */
  readonly warpUnit: number;
  readonly #counts: Counts;
  readonly #placements: Float64Array;
  /** What each loss writes to the device. Fresh memory would cost more than filling it. */
  #reused = new Float32Array();
  #device?: { state: GradientState; gradient: Gradient; held: DisposableStack };

  constructor(problem: Problem, counts: Counts) {
    const { nominal, side } = problem.layout;
    const { positions } = counts;
    const along = [0, 1].map((axis) => Float64Array.from(positions, (position) => nominal[2 * position + axis]));
    const middle = along.map((values) => sum(values) / values.length);
    const [rows, cols] = along.map((values, axis) =>
      quickLength(2 * Math.max(...values.map((value) => Math.abs(value - middle[axis]))) + side + MOST_CORRECTION_PX),
    );
    this.problem = problem;
    this.optics = new SlabOptics(problem);
    this.positions = positions;
    this.warpUnit = 1 / (Math.PI * problem.layout.aperture.radius * problem.layout.probeAngstrom);
    this.signal = positions.length * signalOf(problem);
    this.objectShape = [rows, cols];
    this.plane = new Plane(this.objectShape, problem.layout, problem.field.backend.fourier);
    this.places = new Float64Array(2 * positions.length).map((_, at) => along[at % 2][at >> 1] - middle[at % 2]);
    this.#counts = counts;
    this.#placements = placementsOf(problem, positions, new Float64Array(nominal.length));
  }

  phaseIn(point: Float64Array): Float64Array {
    return point.subarray(-area(this.objectShape));
  }

  backgroundIn(point: Float64Array): Float64Array {
    return point.subarray(AT.amplitudes + this.optics.support.length, -area(this.objectShape));
  }

  #deviceFor({ slices, probe }: Specimen): { state: GradientState; gradient: Gradient } {
    const { field, model } = this.problem;
    const { arrays } = field.backend;
    const voxels = slices * area(this.objectShape);
    const { object, probe: modes } = this.#device?.state ?? {};
    if (this.#device && object?.length === voxels && modes?.length === probe.length / 2) return this.#device;
    this[Symbol.dispose]();
    using held = new DisposableStack();
    const complex = (length: number): DeviceArray<"complex"> => held.use(arrays.allocate("complex", length));
    const real = (length: number): DeviceArray<"f32"> => held.use(arrays.allocate("f32", length));
    const state = {
      object: complex(voxels),
      objectGradient: complex(voxels),
      illumination: real(voxels),
      probe: complex(probe.length / 2),
      probeGradient: complex(probe.length / 2),
      background: real(model.side ** 2),
      backgroundGradient: real(model.side ** 2),
      tallies: real((TALLIES * this.places.length) / 2),
    };
    const sizes = { slices, modes: probe.length / 2 / model.side ** 2, objectShape: this.objectShape };
    const gradient = held.use(gradientOn(arrays, { ...model, ...sizes }, state));
    this.#reused = new Float32Array(2 * Math.max(voxels, state.probe.length));
    this.#device = { state, gradient, held: held.move() };
    return this.#device;
  }

  /** With `isLossOnly`, only the probe, the propagator and the blur may differ from the last time, and `sums` are spoiled. */
  async loss(specimen: Specimen, control: Control, isLossOnly = false): Promise<number> {
    const { state, gradient } = this.#deviceFor(specimen);
    const { side } = this.problem.layout;
    const placements = this.#placements;
    state.probe.write(specimen.probe);
    gradient.setPropagator(specimen.propagator);
    // A line search needs the loss's exact gradient, so nothing is sharpened.
    if (specimen.spreading) gradient.setBlur({ spreading: specimen.spreading, sharpening: specimen.spreading });
    if (!isLossOnly) {
      const values = this.#reused.fill(0);
      for (const array of [state.objectGradient, state.probeGradient])
        array.write(values.subarray(0, 2 * array.length));
      for (const array of [state.illumination, state.backgroundGradient]) array.write(values.subarray(0, array.length));
      for (let slice = 0; slice < specimen.slices; slice++) values.set(specimen.slice, slice * specimen.slice.length);
      state.object.write(values.subarray(0, 2 * state.object.length));
      state.background.write(specimen.background);
      for (const [at, place] of specimen.places.entries()) {
        const length = this.objectShape[at % 2];
        const centre = clamp(length / 2 + place, side / 2, length - side / 2);
        const first = PLACEMENT.length * (at >> 1) + (at % 2);
        placements[first + PLACEMENT.corner] = Math.round(centre) - side / 2;
        placements[first + PLACEMENT.shift] = centre - Math.round(centre);
      }
    }
    await pause(control);
    for (const portion of this.#counts.batches[0]) {
      const { first, positions } = portion;
      const counts = await this.#counts.of(portion, control);
      const some = placements.subarray(PLACEMENT.length * first, PLACEMENT.length * (first + positions.length));
      await gradient.add(
        { counts, placements: some, first, isLossOnly },
        this.problem.request.loss === "poisson",
        control,
      );
    }
    return sum((await state.tallies.read()).filter((_, at) => at % TALLIES === 0));
  }

  /** An image's values in a circle that the probes have lit well. */
  underProbes(image: Float64Array): Float64Array {
    const [rows, cols] = this.objectShape;
    const reach = Math.sqrt((2 * dot(this.places, this.places)) / this.positions.length);
    return image.filter(
      (_, at) => (Math.floor(at / cols) - rows / 2) ** 2 + ((at % cols) - cols / 2) ** 2 <= reach ** 2,
    );
  }

  /** Those of the last loss. */
  async sums(): Promise<Sums> {
    const state = this.#device?.state as GradientState;
    return {
      objectGradient: await state.objectGradient.read(),
      illumination: await state.illumination.read(area(this.objectShape)),
      probeGradient: await state.probeGradient.read(),
      backgroundGradient: await state.backgroundGradient.read(),
      tallies: await state.tallies.read(),
    };
  }

  [Symbol.dispose](): void {
    this.#device?.held.dispose();
    this.#device = undefined;
    this.#reused = new Float32Array();
  }
}
