// What has been measured of this machine's GPUs against its CPU, and which GPU that favours for some work.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { dirname, join } from "node:path";
import { cacheFolder } from "../../ffi/cache.ts";
import { packageVersion } from "../../ffi/package.ts";
import { rename } from "../core/writing/rename.ts";

/** A GPU must win by more than timings vary. */
const MOST_SHARE_OF_CPU_TIME = 0.9;

export interface Workload {
  /** The analysis, and how its frames are stored, in words. */
  readonly kind: string;
  /** Of the counts, decoded. */
  readonly payloadBytes: number;
  readonly threads: number;
}

export interface Measurement extends Workload {
  readonly backend: "webgpu" | "cuda" | "metal";
  readonly device: string;
  readonly cpuMs: number;
  /** With opening and checking the GPU, which every process pays. */
  readonly gpuMs: number;
  /** Whether the GPU's result met the gates against the CPU's. */
  readonly agrees: boolean;
}

/** The nodes of a cluster share a home folder, and a release may change any speed. */
interface Kept extends Measurement {
  readonly processor: string;
  readonly stemkit: string;
}

export function measurementsPath(): string {
  return join(cacheFolder(), "gpu-measurements.json");
}

/** A damaged file counts as none: measuring again replaces it. */
function readKept(): Kept[] {
  if (!existsSync(measurementsPath())) return [];
  try {
    return JSON.parse(readFileSync(measurementsPath(), "utf8")).filter((each: Kept) => each.stemkit === packageVersion);
  } catch {
    return [];
  }
}

function processor(): string {
  return cpus()[0]?.model ?? "unknown";
}

/** Those of this release, on this model of processor. */
export function readMeasurements(): Measurement[] {
  const kept = readKept();
  const here = kept.length > 0 && processor();
  return kept.filter((each) => each.processor === here);
}

/** Each replaces any earlier one of the same work on the same device. */
export function keepMeasurements(measurements: readonly Measurement[]): void {
  const fresh = measurements.map((each) => ({ ...each, processor: processor(), stemkit: packageVersion }));
  const keyOf = ({ processor, backend, device, kind, payloadBytes, threads }: Kept): string =>
    JSON.stringify([processor, backend, device, kind, payloadBytes, threads]);
  const latest = new Map([...readKept(), ...fresh].map((each) => [keyOf(each), each]));
  const path = measurementsPath();
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.${process.pid}`, JSON.stringify([...latest.values()], null, 2));
  rename(`${path}.${process.pid}`, path);
}

export function favoursGpu({ agrees, gpuMs, cpuMs }: Measurement): boolean {
  return agrees && gpuMs < MOST_SHARE_OF_CPU_TIME * cpuMs;
}

/** Best first. Each device is judged by the largest measurement of this kind that is no larger than the work. */
export function winsFor(work: Workload, measurements: readonly Measurement[]): Measurement[] {
  const like = measurements
    .filter(({ kind, threads }) => kind === work.kind && threads === work.threads)
    .filter(({ payloadBytes }) => payloadBytes <= work.payloadBytes)
    .sort((a, b) => a.payloadBytes - b.payloadBytes);
  const nearest = new Map(like.map((each) => [`${each.backend} ${each.device}`, each]));
  return [...nearest.values()].filter(favoursGpu).sort((a, b) => a.gpuMs / a.cpuMs - b.gpuMs / b.cpuMs);
}
