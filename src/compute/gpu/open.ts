// The three GPU back ends: how each is reached, and the back end that any GPU makes.
import { messageOf, StemkitError } from "../../core/errors.ts";
import { clamp } from "../../core/maths.ts";
import type { Backend } from "../backend.ts";
import { QUICK_FOURIER } from "../cpu/fourier.ts";
import { QUICK_LOOPS } from "../cpu/loops.ts";
import { openPass } from "../open-pass.ts";
import { gpuArrays } from "./arrays.ts";
import { type Gpu, Queue } from "./gpu.ts";
import { nativeGpu } from "./native-gpu.ts";
import { reduceOnGpu } from "./reduce.ts";
import { GpuSpectra } from "./spectra.ts";

export type GpuName = "webgpu" | "cuda" | "metal";

/** `threads` read, and decode what the GPU cannot. */
export function gpuBackend(name: GpuName, gpu: Gpu, memoryBytes: number, threads = 1): Backend {
  const usableBytes = Math.min(memoryBytes, gpu.freeBytes);
  const queue = new Queue(gpu, clamp(Math.floor(usableBytes / 128), 2 ** 20, 2 ** 26));
  const arrays = gpuArrays(queue, usableBytes);
  return {
    name,
    device: gpu.device,
    threads,
    fourier: QUICK_FOURIER,
    loops: QUICK_LOOPS,
    arrays,
    deviceBytes: 0.8 * gpu.freeBytes,
    reduce: openPass((frames, reduction, control) =>
      reduceOnGpu(queue, { threads, memoryBytes }, frames, reduction, control),
    ),
    spectra: (shape, frequencies) => new GpuSpectra(queue, arrays, shape, frequencies),
  };
}

async function connect(name: GpuName): Promise<Gpu> {
  if (name !== "webgpu") return nativeGpu((await import("../../../ffi/gpu.ts")).loadGpuLibrary(name));
  const [{ openAdapter }, { webGpu }] = await Promise.all([import("../../../ffi/wgpu.ts"), import("./webgpu.ts")]);
  const gpu = webGpu(await openAdapter());
  if (gpu.kind === "software") await (await import("./quick-check.ts")).checkLongLoops(gpuBackend(name, gpu, 0));
  return gpu;
}

const opened = new Map<GpuName, Promise<Gpu>>();

export function openGpu(name: GpuName): Promise<Gpu> {
  const gpu =
    opened.get(name) ??
    connect(name).catch((cause) => {
      const reason = `the ${name} back end cannot run: ${cause instanceof StemkitError ? cause.reason : messageOf(cause)}`;
      throw new StemkitError("backend-unavailable", reason, {
        nextStep: "Use --backend cpu, or see docs/backends.md",
        cause,
      });
    });
  opened.set(name, gpu);
  return gpu;
}
