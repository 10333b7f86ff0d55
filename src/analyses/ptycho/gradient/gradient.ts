// The gradient for a back end: on `cpu` the tuned one of native/cpu/multislice/multislice.cpp, and elsewhere the one on arrays.
import type { Address } from "../../../../ffi/runtime.ts";
import type { DeviceArray, DeviceArrays } from "../../../compute/arrays/arrays.ts";
import { nativeBufferOf, nativeDeviceOf } from "../../../compute/cpu/arrays.ts";
import { type Device, dtypeCode } from "../../../compute/cpu/device.ts";
import { type Blur, type Gradient, type GradientState, type Model, PLACEMENT } from "./model.ts";
import { ArrayGradient, arrayGradientBytes } from "./on-arrays.ts";

/** The flags of `sk_multislice_add`. */
const POISSON = 1;
const LOSS_ONLY = 2;

function tunedGradient(device: Device, arrays: DeviceArrays, model: Model, state: GradientState): Gradient {
  const { native } = device;
  const { side, slices, modes, reach, objectShape, detectorShape, subpixels, origin, dtype, blur } = model;
  const handleOf = (array: DeviceArray): Address => nativeBufferOf(arrays, array).handle;
  using held = new DisposableStack();
  const plan = device.made(native.sk_multislice_create(device.handle, side, slices, modes, reach, ...objectShape));
  held.defer(() => native.sk_multislice_free(plan));
  const gains = new Float32Array(model.gains);
  const setPropagator = (factors: ArrayLike<number>): void =>
    void device.check(native.sk_multislice_set_propagator(plan, new Float32Array(factors)));
  setPropagator(model.propagator);
  device.check(
    native.sk_multislice_set_detector(plan, ...detectorShape, subpixels, ...origin, dtypeCode(dtype), gains),
  );
  const { darks, saturation, readFloor, unsharedNoise } = model;
  const levels = Float32Array.of(saturation, readFloor, unsharedNoise);
  device.check(native.sk_multislice_set_response(plan, new Float32Array(darks), levels));
  const setBlur = ({ spreading, sharpening }: Blur): void =>
    void device.check(native.sk_multislice_set_blur(plan, new Float32Array(spreading), new Float32Array(sharpening)));
  if (blur) setBlur(blur);
  device.check(
    native.sk_multislice_set_state(
      plan,
      handleOf(state.object),
      handleOf(state.probe),
      handleOf(state.objectGradient),
      handleOf(state.illumination),
      handleOf(state.probeGradient),
      handleOf(state.tallies),
    ),
  );
  device.check(
    native.sk_multislice_set_background(plan, handleOf(state.background), handleOf(state.backgroundGradient)),
  );
  const kept = held.move();
  return {
    setPropagator,
    setBlur,
    add({ counts, placements, first, isLossOnly }, poisson, control) {
      if (kept.disposed) throw new Error("a gradient was used after it was freed");
      const count = placements.length / PLACEMENT.length;
      const flags = (poisson ? POISSON : 0) | (isLossOnly ? LOSS_ONLY : 0);
      return device.run(native.sk_multislice_add(plan, handleOf(counts), placements, count, first, flags), control);
    },
    [Symbol.dispose]: () => kept.dispose(),
  };
}

/** Free it before the state. */
export function gradientOn(arrays: DeviceArrays, model: Model, state: GradientState): Gradient {
  const device = nativeDeviceOf(arrays);
  return device ? tunedGradient(device, arrays, model, state) : new ArrayGradient(arrays, model, state);
}

/** Its working memory. A thread of the tuned one holds a pattern's waves, and the object and its sums over 1.5 windows each way. */
export function gradientBytes(
  arrays: DeviceArrays,
  threads: number,
  sizes: Pick<Model, "side" | "slices" | "modes">,
): number {
  const { side, slices, modes } = sizes;
  if (!nativeDeviceOf(arrays)) return arrayGradientBytes(sizes);
  return threads * side * side * (8 * modes * (slices + 2) + 45 * slices + 20);
}
