// The `cpu` back end: our native library on a pool of threads.
import { loadNative } from "../../../ffi/native.ts";
import type { Backend } from "../backend.ts";
import { nativeArrays } from "./arrays.ts";
import { NativeBand } from "./band.ts";
import { nativeUnavailable } from "./build-advice.ts";
import { Device } from "./device.ts";
import { nativeFourier } from "./fourier.ts";
import { nativeLoops } from "./loops.ts";
import { reduceNatively } from "./reduce.ts";
import { NativeSpectra } from "./spectra.ts";

/** Pools sleep when idle and last as long as the process. */
const devices = new Map<string, Device>();

/** `kernels` forces an instruction set; "" takes the best that the processor has. */
export async function cpuDevice(threads: number, kernels: string = process.env.STEMKIT_KERNELS ?? ""): Promise<Device> {
  const { native } = await loadNative().catch((cause) => {
    throw nativeUnavailable(cause);
  });
  const key = `${threads} ${kernels}`;
  const device = devices.get(key) ?? new Device(native, threads, kernels);
  devices.set(key, device);
  return device;
}

export async function openCpu(threads: number, kernels?: string): Promise<Backend> {
  return cpuBackend(await cpuDevice(threads, kernels), threads);
}

export function cpuBackend(device: Device, threads: number): Backend {
  return {
    name: "cpu",
    device: `${process.arch}, ${device.native.sk_device_kernels(device.handle)} kernels`,
    threads,
    fourier: nativeFourier(device),
    loops: nativeLoops(device),
    arrays: nativeArrays(device),
    band: () => new NativeBand(device),
    reduce: (frames, reduction, control) => reduceNatively(device, frames, reduction, control),
    spectra: (shape, frequencies, capacity) => new NativeSpectra(device, shape, frequencies, capacity),
  };
}
