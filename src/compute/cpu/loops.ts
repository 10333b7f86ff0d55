// Runs the twinned loops of core/loops.ts in the native library.
import type { LoopArgument, LoopRunner } from "../../core/loops.ts";
import type { Device } from "./device.ts";
import { builtDevice } from "./fourier.ts";

export function runNativeLoop(device: Device, name: string, values: readonly LoopArgument[]): number {
  const arrays = values.filter((value) => typeof value !== "number").map((array) => (array.length > 0 ? array : null));
  const [a = null, b = null, c = null, d = null, e = null] = arrays;
  const numbers = new Float64Array(values.map((value) => (typeof value === "number" ? value : value.byteLength)));
  device.check(device.native.sk_loop(name, numbers, numbers.length, a, b, c, d, e));
  return numbers[0];
}

/** Under this length, the call costs more than the loop. */
const LEAST_LENGTH = 1024;

export function nativeLoops(device: Device): LoopRunner {
  return (name, values, plain) =>
    values.some((value) => typeof value !== "number" && value.length >= LEAST_LENGTH)
      ? runNativeLoop(device, name, values)
      : plain();
}

/** For the host of a GPU, and for drawing: native if the library has been built. */
export const QUICK_LOOPS: LoopRunner = (name, values, plain) => {
  const device = builtDevice();
  return device ? nativeLoops(device)(name, values, plain) : plain();
};
