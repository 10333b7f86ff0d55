import { availableParallelism } from "node:os";
import { checkChoice, checkWhole } from "../base/checks.ts";
import type { Progress } from "../base/control.ts";
import { StemkitError } from "../base/errors.ts";
import type { Backend } from "./backend.ts";
import { openCpu } from "./native/cpu.ts";

export const BACKEND_NAMES = ["auto", "cpu", "webgpu", "cuda", "metal", "reference"] as const;
export type BackendName = (typeof BACKEND_NAMES)[number];

/** How to run an operation. None of these changes its result beyond the stated gates. */
export interface RunOptions {
  readonly backend?: BackendName;
  /** Default: every core, or the Slurm allocation. */
  readonly threads?: number;
  /** A budget for the whole process. Default: half of the machine's memory. */
  readonly memoryBytes?: number;
  /** Stops the work, which then rejects with the signal's reason. */
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

export function defaultThreads(): number {
  const allocated = Number(process.env.SLURM_CPUS_PER_TASK);
  return Number.isInteger(allocated) && allocated > 0 ? allocated : availableParallelism();
}

export function threadsOf({ threads }: RunOptions): number {
  return checkWhole("the number of threads", threads ?? defaultThreads(), 1, 1024);
}

export function resolveBackendName(name: BackendName = "auto"): Exclude<BackendName, "auto"> {
  const chosen = checkChoice("the back end", name, BACKEND_NAMES);
  return chosen === "auto" ? "cpu" : chosen;
}

/** A back end that cannot run is an error: nothing falls back. */
export async function chooseBackend(options: RunOptions): Promise<Backend> {
  const name = resolveBackendName(options.backend);
  const threads = threadsOf(options);
  if (name === "cpu") return openCpu(threads);
  if (name === "reference") return (await import("./reference/reference.ts")).reference;
  throw new StemkitError("backend-unavailable", `this version of stemkit has no ${name} back end`, {
    nextStep: "Use --backend cpu",
  });
}
