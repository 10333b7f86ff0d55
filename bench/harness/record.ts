// What a benchmark must say of itself before it is kept.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { toJson } from "../../src/output/bundle/format.ts";

export const BOUNDARIES = ["whole process", "file to first product", "prepared call", "kernel only"] as const;
export type Boundary = (typeof BOUNDARIES)[number];

/** Each cache state, and the boundaries that it can have. */
export const CACHE_STATES = {
  "cold source": ["whole process"],
  "uncached pages": ["whole process", "file to first product"],
  "first process": ["whole process"],
  "warm source": ["whole process", "file to first product", "kernel only"],
  "warm process": ["file to first product", "kernel only"],
  resident: ["prepared call", "kernel only"],
  "saved-result reopen": ["whole process", "file to first product"],
} as const satisfies Record<string, readonly Boundary[]>;
export type CacheState = keyof typeof CACHE_STATES;

const pair = z.tuple([z.int().nonnegative(), z.int().nonnegative()]).readonly();
const text = z.string().min(1);

export const labelsSchema = z
  .object({
    tool: text,
    operation: text,
    cacheState: z.enum(Object.keys(CACHE_STATES) as CacheState[]),
    boundary: z.enum(BOUNDARIES),
    backend: text,
    device: text,
    threads: z.int().positive(),
    fixture: text,
    fixtureHash: z.string().regex(/^[0-9a-f]{16}$/),
    scanShape: pair,
    detectorShape: pair,
    dtype: text,
    bin: z.int().positive(),
    region: z.object({ rows: pair, cols: pair }),
    /** Of the counts, decoded: not memory that was used. */
    payloadBytes: z.number().positive(),
    /** What each run's output was held to. */
    gate: text,
  })
  .refine(
    ({ cacheState, boundary }) => (CACHE_STATES[cacheState] as readonly Boundary[]).includes(boundary),
    "this cache state cannot have that boundary",
  );

const milliseconds = z.number().positive();
export const recordSchema = labelsSchema.safeExtend({
  revision: text,
  computer: text,
  date: z.iso.date(),
  p50Ms: milliseconds,
  p95Ms: milliseconds,
  maxMs: milliseconds,
  samplesMs: z.array(milliseconds).min(3),
  peakMemoryBytes: z.number().positive(),
  /** Of the resident form that the run made. */
  residentBytes: z.number().positive().optional(),
  /** Of the median run, where the tool reports them. */
  stagesMs: z.record(z.string(), z.number()).optional(),
});

export type Labels = z.infer<typeof labelsSchema>;
export type BenchRecord = z.infer<typeof recordSchema>;

/** Only records with the same conditions may be ranked together. */
export function conditionsOf(record: BenchRecord): string {
  const { computer, operation, fixtureHash, bin, region, cacheState, boundary, threads } = record;
  return JSON.stringify([computer, operation, fixtureHash, bin, region, cacheState, boundary, threads]);
}

/** Groups of like records, each with its fastest first. */
export function ranked(records: readonly BenchRecord[]): BenchRecord[][] {
  return [...Map.groupBy(records, conditionsOf).values()].map((group) => group.toSorted((a, b) => a.p50Ms - b.p50Ms));
}

export const RECORDS: string = join(import.meta.dirname, "..", "records");

export function readRecords(folder: string = RECORDS): BenchRecord[] {
  const names = existsSync(folder) ? readdirSync(folder).sort() : [];
  return names.map((name) => recordSchema.parse(JSON.parse(readFileSync(join(folder, name), "utf8"))));
}

/** Replaces any earlier record of the same thing: past runs live in the history. */
export function keep(record: BenchRecord, folder: string = RECORDS): void {
  const { operation, fixture, tool, backend, cacheState, boundary, threads, bin, region, computer } =
    recordSchema.parse(record);
  const name = [
    operation,
    fixture,
    tool,
    backend,
    cacheState,
    boundary,
    threads,
    Bun.hash.crc32(JSON.stringify([computer, bin, region])).toString(16),
  ];
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `${name.join("_").replace(/[^\w-]+/g, "-")}.json`), toJson(record));
}
