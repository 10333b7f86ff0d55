// The configurations that docs/performance.md rests on, the claims made of them, and where each stands.
import { chooseBackend, defaultThreads } from "../src/compute/choose.ts";
import { type Case, stemkitBenchmark } from "./harness/cases.ts";
import { fixtureOf } from "./harness/fixtures.ts";
import { measure } from "./harness/measure.ts";
import { type PeerCase, peerBenchmark } from "./harness/peers.ts";
import type { BenchRecord } from "./harness/record.ts";
import { TRIALS, type TrialCase, trialBenchmark } from "./trials.ts";

export type Configuration = { readonly fixture: string; readonly samples?: number } & (
  | (Case & { tool: "stemkit" })
  | PeerCase
  | TrialCase
);

const PROCESS = { tool: "stemkit", cacheState: "warm source", boundary: "whole process" } as const;
const CALL = { tool: "stemkit", cacheState: "warm process", boundary: "file to first product" } as const;
const PREPARED = { tool: "stemkit", cacheState: "resident", boundary: "prepared call" } as const;
const screening = (fixture: string): { operation: "screen"; fixture: string } => ({ operation: "screen", fixture });
const ptycho = { fixture: "ptycho" } as const;

export const VARIANTS = ["uint32", "uint8", "low-dose", "high-dose", "detector-96", "detector-256"] as const;

export const CONFIGURATIONS: Readonly<Record<string, Configuration>> = {
  screen: { ...PROCESS, ...screening("bench"), samples: 15 },
  latest: { ...PROCESS, ...screening("latest"), samples: 15 },
  "screen/numpy": { ...CALL, ...screening("bench"), tool: "numpy", samples: 5 },
  "screen/baseline": { ...CALL, ...screening("bench"), tool: "baseline", samples: 3 },
  "screen/libertem": { ...CALL, ...screening("bench"), tool: "libertem", samples: 3 },
  "screen/py4dstem": { ...CALL, ...screening("bench"), tool: "py4dstem", samples: 3 },
  "screen/floor": { ...CALL, ...screening("bench"), tool: "floor" },
  "screen/call": { ...CALL, ...screening("bench"), samples: 31 },
  "screen/call/1-thread": { ...CALL, ...screening("bench"), threads: 1, samples: 31 },
  "screen/1-thread": { ...PROCESS, ...screening("bench"), threads: 1 },
  "screen/first": { ...PROCESS, ...screening("bench"), cacheState: "first process" },
  "screen/uncached": { ...PROCESS, ...screening("bench"), cacheState: "uncached pages", samples: 3 },
  ...Object.fromEntries(
    VARIANTS.flatMap((name): [string, Configuration][] => [
      [name, { ...PROCESS, ...screening(name) }],
      [`${name}/numpy`, { ...CALL, ...screening(name), tool: "numpy", samples: 3 }],
    ]),
  ),
  "full/screen": { ...PROCESS, ...screening("full"), samples: 5 },
  "full/call": { ...CALL, ...screening("full"), samples: 5 },
  "full/reopen": { ...CALL, ...screening("full"), cacheState: "saved-result reopen" },
  "full/ssb": { ...PROCESS, operation: "ssb", fixture: "full", memoryGiB: 4, samples: 3 },
  ssb: { ...PREPARED, ...ptycho, operation: "ssb", samples: 31 },
  "ssb/quantem": { ...PREPARED, ...ptycho, operation: "ssb", tool: "quantem", samples: 5 },
  "ssb/fit": { ...PROCESS, ...ptycho, operation: "ssb-fit" },
  parallax: { ...CALL, ...ptycho, operation: "parallax" },
  load: { ...CALL, operation: "load", fixture: "bench", samples: 3 },
  "full/load": { ...CALL, operation: "load", fixture: "full", samples: 3 },
  "resident/screen": { ...PREPARED, operation: "screen of resident data", fixture: "bench" },
  "resident/ssb": { ...PREPARED, ...ptycho, operation: "ssb of resident data" },
  "ssb/call": { ...CALL, ...ptycho, operation: "ssb" },
  "full/saved": { ...PROCESS, operation: "first image of saved resident data", fixture: "full" },
  annulus: { ...PREPARED, operation: "new annulus over HTTP", fixture: "bench", samples: 25 },
  drag: { ...PREPARED, operation: "one-pixel drag over HTTP", fixture: "bench", samples: 25 },
  sums: { ...PREPARED, operation: "512 pixels' sum", fixture: "bench", samples: 11 },
  "sums/rans": { ...PREPARED, operation: "512 pixels' sum", fixture: "bench", tool: "rans", samples: 11 },
  batch: { ...CALL, operation: "batch of 200", fixture: "small", samples: 3 },
  "batch/loop": { ...CALL, operation: "200 calls of screen and saveBundle", fixture: "small", samples: 3 },
  "batch/unsaved": { ...CALL, operation: "200 calls of screen", fixture: "small", samples: 3 },
  png: { ...CALL, operation: "a bundle's PNGs", fixture: "bench", boundary: "kernel only" },
  "png/library": { ...CALL, operation: "a bundle's PNGs", fixture: "bench", boundary: "kernel only", tool: "fast-png" },
  ...Object.fromEntries(
    (["cuda", "webgpu", "metal"] as const).flatMap((backend): [string, Configuration][] => [
      [`screen/${backend}`, { ...CALL, ...screening("bench"), backend, threads: 1 }],
      [`ssb/${backend}`, { ...PREPARED, ...ptycho, operation: "ssb", backend, threads: 1 }],
    ]),
  ),
};

/** `ours` is to be at least `target` times as fast as `other`. Unlike a ranking, a claim may cross conditions, and says so. */
export interface Claim {
  readonly title: string;
  readonly ours: string;
  readonly other: string;
  readonly target?: number;
}

export const CLAIMS: readonly Claim[] = [
  { title: "Screening, against h5py with NumPy", ours: "screen", other: "screen/numpy", target: 5 },
  { title: "Screening, against an independent NumPy script", ours: "screen", other: "screen/baseline", target: 5 },
  { title: "Screening, against LiberTEM", ours: "screen", other: "screen/libertem", target: 7 },
  { title: "Screening, against py4DSTEM", ours: "screen", other: "screen/py4dstem" },
  { title: "Screening, against the floor", ours: "screen", other: "screen/floor" },
  { title: "A call to `screen`, against the floor", ours: "screen/call", other: "screen/floor", target: 1 },
  { title: "Screening `latest`, against the ARINA file", ours: "latest", other: "screen", target: 0.833 },
  ...VARIANTS.map((name) => ({
    title: `Screening \`${name}\`, against h5py with NumPy`,
    ours: name,
    other: `${name}/numpy`,
    target: 3,
  })),
  { title: "A call to `screen`, against one thread", ours: "screen/call", other: "screen/call/1-thread", target: 1.8 },
  { title: "Screening, against one thread", ours: "screen", other: "screen/1-thread", target: 1.8 },
  { title: "Reopening `full`, against screening it", ours: "full/reopen", other: "full/call", target: 20 },
  { title: "SSB of `full` in 4 GiB, against screening it", ours: "full/ssb", other: "full/screen", target: 0.1 },
  { title: "A prepared SSB reconstruction, against quantem's", ours: "ssb", other: "ssb/quantem", target: 200 },
  { title: "`ssb --fit`, against one of quantem's reconstructions", ours: "ssb/fit", other: "ssb/quantem", target: 1 },
  { title: "`load`, against a call to `screen`", ours: "load", other: "screen/call", target: 0.25 },
  { title: "Screening resident data, against the file", ours: "resident/screen", other: "screen/call", target: 0.667 },
  { title: "SSB of resident data, against the file", ours: "resident/ssb", other: "ssb/call", target: 0.667 },
  {
    title: "The first image of `full.resident`, against screening `full`",
    ours: "full/saved",
    other: "full/screen",
    target: 4,
  },
  { title: "A new annulus over HTTP, against a call to `screen`", ours: "annulus", other: "screen/call", target: 5 },
  { title: "A one-pixel drag over HTTP, against a call to `screen`", ours: "drag", other: "screen/call", target: 20 },
  { title: "Summing resident pixels, against rANS", ours: "sums", other: "sums/rans", target: 1 },
  { title: "A batch, against a loop of `screen` and `saveBundle`", ours: "batch", other: "batch/loop", target: 0.833 },
  { title: "A batch, against a loop of `screen` that saves nothing", ours: "batch", other: "batch/unsaved" },
  { title: "Writing PNGs, against fast-png", ours: "png", other: "png/library" },
];

function backendOf(configuration: Configuration): NonNullable<Case["backend"]> {
  return ("backend" in configuration && configuration.backend) || "cpu";
}

/** One for each computer that has measured it, the latest first. */
export function recordsOf(id: string, records: readonly BenchRecord[]): BenchRecord[] {
  const wanted = CONFIGURATIONS[id];
  const threads = "threads" in wanted ? wanted.threads : undefined;
  const same = (["tool", "operation", "fixture", "cacheState", "boundary"] as const).map(
    (key) => (record: BenchRecord) => record[key] === wanted[key],
  );
  return records
    .filter((record) => same.every((test) => test(record)) && record.backend === backendOf(wanted) && record.bin === 1)
    .filter((record) => record.threads === (threads ?? Number(/(\d+) cores/.exec(record.computer)?.[1])))
    .sort((a, b) => b.date.localeCompare(a.date));
}

export function recordOf(id: string, records: readonly BenchRecord[]): BenchRecord | undefined {
  return recordsOf(id, records)[0];
}

export interface Comparison {
  readonly ours: BenchRecord;
  readonly ratio: number;
}

/** From the latest two records of one computer and day and, if they name one fixture, of the same files. */
export function comparisonOf(claim: Claim, records: readonly BenchRecord[]): Comparison | undefined {
  for (const ours of recordsOf(claim.ours, records)) {
    const other = recordsOf(claim.other, records).find(
      ({ computer, date, fixture, fixtureHash }) =>
        computer === ours.computer &&
        date === ours.date &&
        (fixture !== ours.fixture || fixtureHash === ours.fixtureHash),
    );
    if (other) return { ours, ratio: other.p50Ms / ours.p50Ms };
  }
  return undefined;
}

export function ratioOf(claim: Claim, records: readonly BenchRecord[]): number | undefined {
  return comparisonOf(claim, records)?.ratio;
}

export type Standing = "measured" | "pending" | "refuted" | "unsupported";

export async function standingOf(id: string, records: readonly BenchRecord[]): Promise<Standing> {
  if (recordOf(id, records)) {
    const missed = CLAIMS.some(
      (claim) => claim.ours === id && (ratioOf(claim, records) ?? Infinity) < (claim.target ?? 0),
    );
    return missed ? "refuted" : "measured";
  }
  if (id === "sums/rans" && process.arch !== "x64") return "unsupported";
  const backend = await chooseBackend({ backend: backendOf(CONFIGURATIONS[id]) }).catch(() => undefined);
  return backend && !/software|emulated/.test(backend.device) && (id.includes("1-thread") ? defaultThreads() > 1 : true)
    ? "pending"
    : "unsupported";
}

export async function measureConfiguration(configuration: Configuration): Promise<BenchRecord> {
  using held = new DisposableStack();
  const fixture = await fixtureOf(configuration.fixture);
  const isPeer = !["stemkit", "fast-png"].includes(configuration.tool);
  const make = isPeer ? peerBenchmark : configuration.operation in TRIALS ? trialBenchmark : stemkitBenchmark;
  const benchmark = await make(configuration as never, fixture, held);
  return await measure(benchmark, configuration.samples);
}
