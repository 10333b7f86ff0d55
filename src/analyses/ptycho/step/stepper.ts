// The state on the device, and one step of it from a batch's gradients. On `cpu`, the object's step has a tuned twin.

import type { DeviceArray, DeviceArrays, Fft } from "../../../compute/arrays/arrays.ts";
import { nativeBufferOf, nativeDeviceOf } from "../../../compute/cpu/arrays.ts";
import type { Device } from "../../../compute/cpu/device.ts";
import type { Control } from "../../../core/control.ts";
import { area } from "../../../core/geometry.ts";
import { type GradientState, type Model, TALLIES } from "../gradient/model.ts";
import type { Filter } from "./filter.ts";
import { FILTER_SLICES, STEP_BACKGROUND, STEP_OBJECT, STEP_PROBE, WEIGH_GRADIENT } from "./kernels.ts";

/** All that one step hands to the next. */
export const CARRIED = [
  "logObject",
  "objectVelocity",
  "probe",
  "probeVelocity",
  "background",
  "tallies",
  "total",
] as const;
export type Carried = Record<(typeof CARRIED)[number], Float32Array | Float64Array>;

export interface ObjectStep {
  readonly length: number;
  readonly momentum: number;
  /** Added to the illumination, so that what is barely lit barely moves. */
  readonly damping: number;
  readonly amplitudeGain: number;
  readonly amplitudePenalty: number;
  readonly depthPenalty: number;
  /** Whether all slices take the same step. */
  readonly isTied: boolean;
  /** Whether the batch begins a pass, over which the state's `total` sums the gradients. */
  readonly isFirst: boolean;
}

export interface ProbeStep {
  readonly length: number;
  readonly momentum: number;
  readonly scattered: number;
}

export interface Tables {
  readonly filter: Filter;
  /** For each frequency of a wave: whether the probe is refined there, and how quickly the background is. */
  readonly support: Float64Array;
  readonly backgroundRates: Float64Array;
}

/** Seven complex arrays, of which one is a little wider, and a real one. */
export const BYTES_PER_VOXEL = 62;
/** The tuned step keeps two half spectra in `filtered`, each of whole vectors. */
const SPARE_COLS = 32;
const NO_STEP: ObjectStep = {
  length: 0,
  momentum: 0,
  damping: 1,
  amplitudeGain: 0,
  amplitudePenalty: 0,
  depthPenalty: 0,
  isTied: false,
  isFirst: false,
};

type Complexes = "logObject" | "objectVelocity" | "probeVelocity" | "total" | "weighed" | "filtered";

export class Stepper {
  readonly state: GradientState & Record<Complexes, DeviceArray<"complex">>;
  readonly #arrays: DeviceArrays;
  readonly #model: Model;
  readonly #filter: { rings: DeviceArray<"u32">; mixings: DeviceArray<"f32">; boosts: DeviceArray<"f32"> };
  readonly #tiedMixings: DeviceArray<"f32">;
  readonly #support: DeviceArray<"f32">;
  readonly #rates: DeviceArray<"f32">;
  readonly #fft: Fft;
  readonly #held: DisposableStack;
  #isWeighedTransformed = false;

  constructor(arrays: DeviceArrays, model: Model, patterns: number, { filter, support, backgroundRates }: Tables) {
    using held = new DisposableStack();
    const voxels = model.slices * area(model.objectShape);
    const ofObject = (): DeviceArray<"complex"> => held.use(arrays.allocate("complex", voxels));
    const ofProbe = (): DeviceArray<"complex"> => held.use(arrays.allocate("complex", model.modes * model.side ** 2));
    this.state = {
      logObject: ofObject(),
      object: ofObject(),
      objectGradient: ofObject(),
      objectVelocity: ofObject(),
      total: ofObject(),
      weighed: ofObject(),
      filtered: held.use(arrays.allocate("complex", voxels + model.slices * model.objectShape[0] * SPARE_COLS)),
      illumination: held.use(arrays.allocate("f32", voxels)),
      probe: ofProbe(),
      probeGradient: ofProbe(),
      probeVelocity: ofProbe(),
      background: held.use(arrays.allocate("f32", model.side ** 2)),
      backgroundGradient: held.use(arrays.allocate("f32", model.side ** 2)),
      tallies: held.use(arrays.allocate("f32", TALLIES * patterns)),
    };
    this.#arrays = arrays;
    this.#model = model;
    this.#filter = {
      rings: held.use(arrays.upload("u32", filter.rings)),
      mixings: held.use(arrays.upload("f32", filter.mixings)),
      boosts: held.use(arrays.upload("f32", filter.boosts)),
    };
    this.#tiedMixings = held.use(arrays.upload("f32", filter.tiedMixings));
    this.#support = held.use(arrays.upload("f32", support));
    this.#rates = held.use(arrays.upload("f32", backgroundRates));
    this.#fft = held.use(arrays.planFft(model.objectShape));
    this.#held = held.move();
  }

  async read(): Promise<Carried> {
    const carried: Partial<Carried> = {};
    for (const name of CARRIED) carried[name] = await this.state[name].read();
    return carried as Carried;
  }

  /** What is not given starts at 0. */
  async write(carried: Partial<Carried> & Pick<Carried, "logObject" | "probe">, control: Control): Promise<void> {
    const { logObject, filtered, objectVelocity, probeVelocity, probeGradient } = this.state;
    const device = nativeDeviceOf(this.#arrays);
    const zeros = new Float32Array(2 * Math.max(filtered.length, probeGradient.length));
    for (const array of [filtered, objectVelocity, probeVelocity, probeGradient])
      array.write(zeros.subarray(0, 2 * array.length));
    logObject.write(carried.logObject);
    // A step of no length makes the object from its logarithm.
    await (device ? this.#stepTuned(device, NO_STEP, control) : this.#moveObject(NO_STEP, control));
    for (const name of CARRIED) if (carried[name]) this.state[name].write(carried[name]);
  }

  /** Of the last batch's weighed gradient. */
  async spectra(control: Control): Promise<DeviceArray<"complex">> {
    if (!this.#isWeighedTransformed) await this.#fft.forward(this.state.weighed, control);
    this.#isWeighedTransformed = true;
    return this.state.weighed;
  }

  #moveObject(step: ObjectStep, control: Control): Promise<void> {
    const { filtered, objectGradient, illumination, objectVelocity, logObject, object } = this.state;
    const arrays = { filtered, gradient: objectGradient, illumination, velocity: objectVelocity, logObject, object };
    return this.#arrays.launch(STEP_OBJECT, { threads: object.length, ...step }, arrays, control);
  }

  #stepTuned(device: Device, step: ObjectStep, control: Control): Promise<void> {
    const { objectGradient, illumination, total, weighed, filtered, objectVelocity, logObject, object } = this.state;
    const { rings, mixings, boosts } = this.#filter;
    const tables = [rings, step.isTied ? this.#tiedMixings : mixings, boosts];
    const arrays = [
      ...tables,
      objectGradient,
      illumination,
      total,
      weighed,
      filtered,
      objectVelocity,
      logObject,
      object,
    ];
    const handles = BigUint64Array.from(arrays, (array) => nativeBufferOf(this.#arrays, array).handle);
    const { isFirst, amplitudePenalty, depthPenalty, amplitudeGain, damping, length, momentum } = step;
    const sizes = [...this.#model.objectShape, this.#model.slices, boosts.length];
    const numbers = [
      isFirst,
      amplitudePenalty,
      depthPenalty,
      amplitudeGain,
      damping,
      length,
      momentum,
      step === NO_STEP,
    ];
    return device.run(
      device.native.sk_object_step(device.handle, handles, Float64Array.from([...sizes, ...numbers], Number)),
      control,
    );
  }

  async stepObject(given: ObjectStep, control: Control): Promise<void> {
    const { objectGradient: gradient, illumination, logObject, total, weighed, filtered } = this.state;
    const { objectShape, slices } = this.#model;
    const [rows, cols] = objectShape;
    const step = { ...given, length: given.length / (rows * cols) };
    const device = nativeDeviceOf(this.#arrays);
    this.#isWeighedTransformed = false;
    if (device) return this.#stepTuned(device, step, control);

    const parameters = { ...step, threads: logObject.length, pixels: rows * cols, rows, cols, slices };
    await this.#arrays.launch(
      WEIGH_GRADIENT,
      parameters,
      { gradient, illumination, logObject, total, weighed },
      control,
    );
    const tables = { ...this.#filter, ...(step.isTied && { mixings: this.#tiedMixings }) };
    await this.#arrays.launch(
      FILTER_SLICES,
      parameters,
      { ...tables, spectra: await this.spectra(control), filtered },
      control,
    );
    await this.#fft.inverse(filtered, control, slices);
    await this.#moveObject(step, control);
  }

  stepProbe(step: ProbeStep, control: Control): Promise<void> {
    const { probeGradient: gradient, probeVelocity: velocity, probe } = this.state;
    const { side, modes } = this.#model;
    const arrays = { support: this.#support, gradient, velocity, probe };
    return this.#arrays.launch(STEP_PROBE, { threads: side * side, modes, ...step }, arrays, control);
  }

  stepBackground(length: number, control: Control): Promise<void> {
    const { backgroundGradient: gradient, background } = this.state;
    const arrays = { rates: this.#rates, gradient, background };
    return this.#arrays.launch(STEP_BACKGROUND, { threads: background.length, length }, arrays, control);
  }

  [Symbol.dispose](): void {
    this.#held.dispose();
  }
}
