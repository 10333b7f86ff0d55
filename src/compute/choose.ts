import { availableParallelism, totalmem } from "node:os";
import { checkChoice, checkPositive, checkWhole } from "../core/checks.ts";
import type { Progress } from "../core/control.ts";
import { StemkitError } from "../core/errors.ts";
import { collectWithin } from "../core/garbage.ts";
import { formatBytes } from "../core/text.ts";
import { allocatedBytes, allocatedCores } from "./allocation.ts";
import type { Backend } from "./backend.ts";
import { openCpu } from "./cpu/cpu.ts";
import type { Gpu } from "./gpu/gpu.ts";
import type { GpuName } from "./gpu/open.ts";
import { type Measurement, type Workload, winsFor } from "./measured.ts";

export const BACKEND_NAMES = ["auto", "cpu", "webgpu", "cuda", "metal", "reference"] as const;
export type BackendName = (typeof BACKEND_NAMES)[number];

/** How to run an operation. None of these changes its result beyond the stated gates. */
export interface RunOptions {
  readonly backend?: BackendName;
  /** Default: every core, or the Slurm allocation. */
  readonly threads?: number;
  /** A budget for the whole process. Default: half of the machine's memory, or 90% of the Slurm allocation. */
  readonly memoryBytes?: number;
  /** Stops the work, which then rejects with the signal's reason. */
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

/** The runtime, its libraries, and buffers for reading ordinary files. */
export const PROCESS_BYTES: number = 160 * 2 ** 20;

/** The runtime counts the node's cores, not the job's. */
export function defaultThreads(): number {
  return allocatedCores() ?? availableParallelism();
}

function defaultMemory(): number {
  const allocated = allocatedBytes(defaultThreads());
  return allocated ? 0.9 * allocated : Math.min(totalmem(), process.constrainedMemory?.() || Infinity) / 2;
}

export function overBudget(needed: number, budget: number, file: string | undefined, nextStep: string): StemkitError {
  // In whole MiB and rounded up, so that the figure can be given back as it is printed.
  const mebibytes = Math.ceil(needed / 2 ** 20);
  const reason = `this needs at least ${mebibytes} MiB of memory, and the budget is ${formatBytes(budget)}`;
  return new StemkitError("limit", reason, { file, nextStep, neededBytes: Math.ceil(needed) });
}

export function threadsOf({ threads }: RunOptions): number {
  return checkWhole("the number of threads", threads ?? defaultThreads(), 1, 1024);
}

export function memoryBudget({ memoryBytes }: RunOptions): number {
  return checkPositive("the memory budget", memoryBytes ?? defaultMemory());
}

/** Refuses a budget that is too small. One that suffices is returned, and from then on garbage is kept within it. */
export function budgetFor(needed: number, options: RunOptions, file: string | undefined, nextStep: string): number {
  const budget = memoryBudget(options);
  if (needed > budget) throw overBudget(needed, budget, file, nextStep);
  collectWithin(budget);
  return budget;
}

/** The first candidate that opens, is a GPU and not a stand-in, and passes the quick check. */
export async function firstTrustedGpu(
  candidates: readonly GpuName[],
  open?: (name: GpuName) => Promise<Gpu>,
): Promise<GpuName | undefined> {
  for (const name of candidates) {
    const { trustedGpu } = await import("./gpu/trusted.ts");
    // `doctor` gives the reason for a failure.
    if (await trustedGpu(name, open).catch(() => undefined)) return name;
  }
  return undefined;
}

/** The GPU that was measured to be the fastest at such work, if the same device is here and can be trusted. */
export function measuredWinner(work: Workload, measurements: readonly Measurement[]): Promise<GpuName | undefined> {
  const wins = winsFor(work, measurements);
  async function openMeasured(name: GpuName): Promise<Gpu> {
    const gpu = await (await import("./gpu/open.ts")).openGpu(name);
    if (wins.some(({ backend, device }) => backend === name && device === gpu.device)) return gpu;
    throw new Error(`${gpu.device} has not been measured`);
  }
  return firstTrustedGpu(
    wins.map(({ backend }) => backend),
    openMeasured,
  );
}

/** Only whole analyses are measured (see `backendFor`), so for any other work `auto` is the CPU. */
export async function resolveBackendName(name: BackendName = "auto"): Promise<Exclude<BackendName, "auto">> {
  const chosen = checkChoice("the back end", name, BACKEND_NAMES);
  return chosen === "auto" ? "cpu" : chosen;
}

/** A back end that cannot run is an error: nothing falls back. */
export async function chooseBackend(options: RunOptions): Promise<Backend> {
  const name = await resolveBackendName(options.backend);
  const threads = threadsOf(options);
  if (name === "cpu") return openCpu(threads);
  if (name === "reference") return (await import("./reference/reference.ts")).reference;
  const { gpuBackend, openGpu } = await import("./gpu/open.ts");
  return gpuBackend(name, await openGpu(name), memoryBudget(options), threads);
}
