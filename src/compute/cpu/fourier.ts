// The native transform of one image.
import { builtNative } from "../../../ffi/native.ts";
import { type Fourier, PLAIN_FOURIER } from "../../core/fft.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { Device } from "./device.ts";

export function nativeFourier(device: Device): Fourier {
  const transform = (values: Float64Array, shape: Pair, inverse: boolean): Float64Array => {
    if (values.length !== 2 * area(shape)) throw new RangeError("an image does not have its shape");
    if (values.length > 0) device.check(device.native.sk_image_fft(device.handle, values, ...shape, Number(inverse)));
    return values;
  };
  return {
    fft2: (values, shape) => transform(values, shape, false),
    ifft2: (values, shape) => transform(values, shape, true),
  };
}

let found: Device | undefined;

/** Of one thread, unless the library would have to be compiled. */
export function builtDevice(): Device | undefined {
  const native = builtNative();
  if (native) found ??= new Device(native, 1, process.env.STEMKIT_KERNELS ?? "");
  return found;
}

function quickest(): Fourier {
  const device = builtDevice();
  return device ? nativeFourier(device) : PLAIN_FOURIER;
}

/** For work that has no CPU back end at hand: native, on one thread, unless the library would have to be compiled. */
export const QUICK_FOURIER: Fourier = {
  fft2: (values, shape) => quickest().fft2(values, shape),
  ifft2: (values, shape) => quickest().ifft2(values, shape),
};
