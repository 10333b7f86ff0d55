// Times every analysis of a dataset on the CPU and on each GPU, for `auto` to go by.
import { type Definition, runAnalysis } from "../../analyses/definition.ts";
import { ANALYSES_OF_ONE } from "../../analyses/registry.ts";
import type { BackendName, RunOptions } from "../../compute/choose.ts";
import type { GpuName } from "../../compute/gpu/open.ts";
import { trustedGpu } from "../../compute/gpu/trusted.ts";
import type { Measurement } from "../../compute/measured.ts";
import { messageOf, StemkitError } from "../../core/errors.ts";
import { workloadOf } from "../../dataset/automatic.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import type { Result } from "../../dataset/provenance.ts";
import { compare, gatedArrays } from "./gates.ts";

export interface OpenedGpu {
  readonly backend: GpuName;
  readonly device: string;
  readonly openMs: number;
}

/** The GPUs that can be trusted, and why each other back end cannot. */
export async function openGpus(): Promise<{ gpus: OpenedGpu[]; refusals: string[] }> {
  const gpus: OpenedGpu[] = [];
  const refusals: string[] = [];
  for (const backend of ["cuda", "metal", "webgpu"] as const) {
    const began = performance.now();
    try {
      const { device } = await trustedGpu(backend);
      gpus.push({ backend, device, openMs: performance.now() - began });
    } catch (error) {
      refusals.push(error instanceof StemkitError ? error.reason : `${backend}: ${messageOf(error)}`);
    }
  }
  return { gpus, refusals };
}

async function measureOne(
  definition: Definition,
  dataset: Dataset,
  options: RunOptions,
  gpus: readonly OpenedGpu[],
): Promise<Measurement[]> {
  const work = await workloadOf(definition.name, viewOf(dataset), options);
  if (!work) return [];
  async function timed(backend: BackendName): Promise<{ result: Result; ms: number }> {
    const began = performance.now();
    const result = await runAnalysis(definition, dataset, { ...options, backend });
    return { result, ms: performance.now() - began };
  }
  // The first run fills the page cache and warms the shared code. A GPU gets no such run, as in a new process.
  const hasSignal = await timed("cpu").catch((error) =>
    error instanceof StemkitError && error.code === "no-signal" ? undefined : Promise.reject(error),
  );
  if (!hasSignal) return [];
  const cpu = await timed("cpu");
  const measurements: Measurement[] = [];
  for (const { backend, device, openMs } of gpus) {
    const began = performance.now();
    // Work that a GPU cannot do, as for want of memory, must not go to it.
    const gpu = await timed(backend).catch((error) =>
      error instanceof StemkitError ? undefined : Promise.reject(error),
    );
    const gpuMs = openMs + (gpu?.ms ?? performance.now() - began);
    const agrees =
      gpu !== undefined &&
      compare(definition.name, gatedArrays(gpu.result), gatedArrays(cpu.result)).every(({ holds }) => holds);
    measurements.push({ ...work, backend, device, cpuMs: cpu.ms, gpuMs, agrees });
  }
  return measurements;
}

/** Each analysis that can run on this data, with a given probe and with a fitted one where it has both. */
export async function* measureAnalyses(
  dataset: Dataset,
  gpus: readonly OpenedGpu[],
  run: RunOptions,
): AsyncGenerator<Measurement[]> {
  for (const definition of ANALYSES_OF_ONE) {
    const { parityOptions } = await definition.computation();
    const options = parityOptions ? parityOptions(viewOf(dataset), { ...run }) : run;
    if (!options) continue;
    const given: RunOptions = { ...run, ...options };
    const fitted = { ...run, fit: true };
    const variants = "aberrations" in given ? [given, fitted] : [given];
    for (const variant of variants) yield await measureOne(definition, dataset, variant, gpus);
  }
}
