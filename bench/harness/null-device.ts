// A GPU that does no work and gives back zeros, behind the real CUDA host. It shows what the host asks of a device,
// and how long the host takes by itself. It measures no GPU.
import { loadGpuLibrary } from "../../ffi/gpu.ts";
import { libraryName } from "../../ffi/native.ts";
import type { Gpu } from "../../src/compute/gpu/gpu.ts";
import { nativeGpu } from "../../src/compute/gpu/native-gpu.ts";
import { smallLibrary } from "./small-library.ts";

const COUNTERS = [
  "launches",
  "allocations",
  "allocatedBytes",
  "zeroedBytes",
  "uploads",
  "uploadedBytes",
  "readbacks",
  "readBackBytes",
  "pinnedBytes",
] as const;
export type Counts = Record<(typeof COUNTERS)[number], number>;

export interface NullDevice {
  /** With this in `STEMKIT_CUDA` before the back end is first used, `cuda` is the null device. */
  readonly path: string;
  /** For `gpuBackend`. */
  readonly gpu: Gpu;
  /** Since the last call, over every use of the null device in this process. */
  takeCounts(): Counts;
}

export async function openNullDevice(): Promise<NullDevice> {
  const library = await smallLibrary("null-device.cpp", libraryName("cuda"));
  const { path } = library;
  const calls = library.bind({ sk_null_take_counts: [["bytes"], "void"] } as const);
  function takeCounts(): Counts {
    const values = new Float64Array(COUNTERS.length);
    calls.sk_null_take_counts(values);
    return Object.fromEntries(COUNTERS.map((name, i) => [name, values[i]])) as Counts;
  }
  return { path, gpu: nativeGpu(loadGpuLibrary("cuda", path)), takeCounts };
}
