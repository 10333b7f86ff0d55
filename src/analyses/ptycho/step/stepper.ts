// The state on the device, and one step of it from a batch's gradients. On `cpu`, two of its kernels have tuned twins.

import type { Address } from "../../../../ffi/runtime.ts";
import type { DeviceArray, DeviceArrays, Fft } from "../../../compute/arrays/arrays.ts";
import { nativeBufferOf, nativeDeviceOf } from "../../../compute/cpu/arrays.ts";
import type { Control } from "../../../core/control.ts";
import { area } from "../../../core/geometry.ts";
import { type GradientState, type Model, TALLIES } from "../gradient/model.ts";
import type { Filter } from "./filter.ts";
import { FILTER_SLICES, STEP_BACKGROUND, STEP_OBJECT, STEP_PROBE, WEIGH_GRADIENT } from "./kernels.ts";

/** All that one step hands to the next. */
export const CARRIED = ["logObject", "objectVelocity", "probe", "probeVelocity", "background", "tallies"] as const;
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

/** Six complex arrays and a real one. */
export const BYTES_PER_VOXEL = 52;

type Complexes = "logObject" | "objectVelocity" | "probeVelocity" | "spectra" | "filtered";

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
      spectra: ofObject(),
      filtered: ofObject(),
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
    const zeros = new Float32Array(2 * Math.max(logObject.length, probeGradient.length));
    for (const array of [filtered, objectVelocity, probeVelocity, probeGradient])
      array.write(zeros.subarray(0, 2 * array.length));
    logObject.write(carried.logObject);
    // A step of no length makes the object from its logarithm.
    await this.#moveObject({ length: 0, momentum: 0, damping: 1 }, control);
    for (const name of CARRIED) if (carried[name]) this.state[name].write(carried[name]);
  }

  #moveObject(step: Pick<ObjectStep, "length" | "momentum" | "damping">, control: Control): Promise<void> {
    const {
      filtered,
      objectGradient: gradient,
      illumination,
      objectVelocity: velocity,
      logObject,
      object,
    } = this.state;
    const arrays = { filtered, gradient, illumination, velocity, logObject, object };
    const device = nativeDeviceOf(this.#arrays);
    if (!device) return this.#arrays.launch(STEP_OBJECT, { threads: object.length, ...step }, arrays, control);
    const [a, b, c, d, e, f] = this.#handlesOf(arrays);
    const sizes = Float64Array.of(object.length, step.length, step.momentum, step.damping);
    return device.run(device.native.sk_object_step(device.handle, a, b, c, d, e, f, sizes), control);
  }

  #handlesOf(arrays: Record<string, DeviceArray>): Address[] {
    return Object.values(arrays).map((array) => nativeBufferOf(this.#arrays, array).handle);
  }

  #filterSlices({ isTied, amplitudeGain }: ObjectStep, control: Control): Promise<void> {
    const { spectra, filtered } = this.state;
    const { objectShape, slices } = this.#model;
    const [rows, cols] = objectShape;
    const { rings, mixings, boosts } = this.#filter;
    const arrays = { rings, mixings: isTied ? this.#tiedMixings : mixings, boosts, spectra, filtered };
    const device = nativeDeviceOf(this.#arrays);
    const parameters = { threads: filtered.length, rows, cols, slices, amplitudeGain };
    if (!device) return this.#arrays.launch(FILTER_SLICES, parameters, arrays, control);
    const [a, b, c, d, e] = this.#handlesOf(arrays);
    const sizes = Float64Array.of(rows, cols, slices, boosts.length, amplitudeGain);
    return device.run(device.native.sk_object_filter(device.handle, a, b, c, d, e, sizes), control);
  }

  async stepObject(step: ObjectStep, control: Control): Promise<void> {
    const { objectGradient: gradient, illumination, logObject, spectra, filtered } = this.state;
    const threads = logObject.length;
    const pixels = area(this.#model.objectShape);
    await this.#arrays.launch(
      WEIGH_GRADIENT,
      { threads, pixels, ...step },
      { gradient, illumination, logObject, weighed: spectra },
      control,
    );
    await this.#fft.forward(spectra, control);
    await this.#filterSlices(step, control);
    await this.#fft.inverse(filtered, control);
    await this.#moveObject({ ...step, length: step.length / pixels }, control);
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
