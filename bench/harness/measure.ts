// The one way to time anything: mitata, with the cache state set up and checked, and every output gated.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, totalmem } from "node:os";
import { join } from "node:path";
import { measure as mitata } from "mitata";
import { packageRoot } from "../../ffi/package.ts";
import { messageOf } from "../../src/core/errors.ts";
import { cachedShare, evict, evictEverything, load } from "./page-cache.ts";
import { type BenchRecord, type CacheState, type Labels, labelsSchema, recordSchema } from "./record.ts";

export interface Outcome {
  /** Throws if the output is wrong. It is not timed. */
  check(): void | Promise<void>;
  /** Of the work, if another process did it. */
  readonly peakMemoryBytes?: number;
  readonly bytesRead?: number;
  readonly residentBytes?: number;
  /** Set if a process was started and ended for this run alone. */
  readonly ownProcess?: boolean;
  readonly reused?: boolean;
  readonly stagesMs?: () => Record<string, number>;
}

export interface Benchmark {
  readonly labels: Labels;
  /** The source's files. */
  readonly files: readonly string[];
  /** `env` must reach any process that it starts. */
  run(env: Record<string, string>): Promise<Outcome>;
}

/** A benchmark that has yet to be labelled. */
export type Trial = Pick<Benchmark, "run"> & Partial<Pick<Benchmark, "files">> & { readonly gate: string };

export class Refused extends Error {}

const COLD: readonly CacheState[] = ["cold source", "uncached pages"];
const WARM: readonly CacheState[] = ["first process", "warm source", "warm process"];

export function procNumber(pid: number | "self", file: "io" | "status", name: string): number {
  return Number(new RegExp(`^${name}:\\s*(\\d+)`, "m").exec(readFileSync(`/proc/${pid}/${file}`, "utf8"))?.[1]);
}

function establish(state: CacheState, files: readonly string[]): void {
  try {
    if (COLD.includes(state)) evict(files);
    if (state === "cold source") evictEverything();
    if (WARM.includes(state)) load(files);
    const wanted = COLD.includes(state) ? 0 : WARM.includes(state) ? 1 : undefined;
    const share = wanted === undefined ? undefined : cachedShare(files);
    if (share !== wanted) throw new Error(`${(100 * (share ?? 0)).toFixed(1)}% of the source is in the page cache`);
  } catch (error) {
    throw new Refused(`"${state}" cannot be established: ${messageOf(error)}`);
  }
}

function checkLabels({ cacheState, boundary }: Labels, outcome: Outcome, shareRead: number): void {
  const falsehoods = [
    [
      (boundary === "whole process") !== Boolean(outcome.ownProcess),
      `"${boundary}" does not match how the run was started`,
    ],
    [
      (cacheState === "saved-result reopen") !== Boolean(outcome.reused),
      `"${cacheState}" does not match whether a saved result was reused`,
    ],
    [cacheState === "resident" && shareRead > 0.02, 'a "resident" run read from files'],
  ] as const;
  for (const [isFalse, reason] of falsehoods) if (isFalse) throw new Refused(reason);
}

export function revisionOf(folder: string = packageRoot): string {
  try {
    const git = (...words: string[]): string =>
      execFileSync("git", words, { cwd: folder, encoding: "utf8", stdio: "pipe" }).trim();
    return `${git("rev-parse", "--short", "HEAD")}${git("status", "--porcelain", "src", "ffi", "native", "shaders") ? "+changes" : ""}`;
  } catch {
    // The GPU kit is not a checkout, and says where it came from.
    const stated = join(folder, "REVISION");
    return existsSync(stated) ? readFileSync(stated, "utf8") : "unknown";
  }
}

export const COMPUTER: string = `${cpus()[0]?.model.trim()}, ${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GiB, ${process.platform}`;

/** One more run than `samples` is made: the first warms up, and is gated but not kept. */
export async function measure({ labels, files, run }: Benchmark, samples = 7): Promise<BenchRecord> {
  const parsed = labelsSchema.safeParse(labels);
  if (!parsed.success)
    throw new Refused(parsed.error.issues.map(({ path, message }) => `${path.join(".")}: ${message}`).join("; "));
  const sourceBytes = files.reduce((sum, file) => sum + statSync(file).size, 0);
  // A first process finds no transpiled code on the disk.
  const env: Record<string, string> =
    labels.cacheState === "first process" ? { BUN_RUNTIME_TRANSPILER_CACHE_PATH: "0" } : {};
  const done: { peak: number; ms: number; stagesMs?: Record<string, number> }[] = [];
  let last = undefined as { outcome: Outcome; ms: number } | undefined;
  let readBefore = 0;

  async function judgeLast(): Promise<void> {
    if (!last) return;
    const { outcome, ms } = last;
    const peak = outcome.peakMemoryBytes ?? 1024 * procNumber("self", "status", "VmHWM");
    checkLabels(labels, outcome, (outcome.bytesRead ?? procNumber("self", "io", "rchar") - readBefore) / sourceBytes);
    try {
      await outcome.check();
    } catch (error) {
      throw new Refused(`its output is wrong: ${messageOf(error)}`);
    }
    done.push({ peak, ms, stagesMs: outcome.stagesMs?.() });
  }

  // mitata does not time the making of an argument, so that is where each run is judged and the next prepared.
  async function between(): Promise<void> {
    await judgeLast();
    establish(labels.cacheState, files);
    writeFileSync("/proc/self/clear_refs", "5");
    readBefore = procNumber("self", "io", "rchar");
  }
  async function timed(_prepared: unknown): Promise<void> {
    const began = performance.now();
    const outcome = await run(env);
    last = { outcome, ms: performance.now() - began };
  }
  const keepEverySample = {
    min_samples: samples,
    max_samples: samples,
    min_cpu_time: 0,
    warmup_samples: 0,
    samples_threshold: Infinity,
  };
  const stats = await mitata(
    function* () {
      yield { 0: between, bench: timed };
    } as never,
    keepEverySample as never,
  );
  await judgeLast();

  const samplesMs = stats.samples.map((ns) => Number((ns / 1e6).toPrecision(5)));
  const at = (share: number): number => samplesMs[Math.ceil(share * samplesMs.length) - 1];
  const kept = done.slice(1).sort((a, b) => a.ms - b.ms);
  const stages = Object.entries(kept[(kept.length - 1) >> 1].stagesMs ?? {}).map(([name, ms]) => [
    name,
    Number(ms.toFixed(1)),
  ]);
  return recordSchema.parse({
    ...labels,
    revision: revisionOf(),
    computer: COMPUTER,
    date: new Date().toISOString().slice(0, 10),
    p50Ms: at(0.5),
    p95Ms: at(0.95),
    maxMs: at(1),
    samplesMs,
    peakMemoryBytes: Math.max(...kept.map(({ peak }) => peak)),
    residentBytes: last?.outcome.residentBytes,
    stagesMs: stages.length > 0 ? Object.fromEntries(stages) : undefined,
  });
}
