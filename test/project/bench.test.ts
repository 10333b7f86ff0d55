// The benchmark harness refuses what would mislead. Nothing here depends on how long anything takes.
import { expect, test } from "bun:test";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stemkitBenchmark } from "../../bench/harness/cases.ts";
import { judge } from "../../bench/harness/compare.ts";
import { screenGate } from "../../bench/harness/gates.ts";
import { readRecords, recordSchema } from "../../bench/harness/record.ts";
import { fixtureOf, measure, Refused, ranked, sweep } from "../../bench/mod.ts";
import { pageOf, withHeadlines } from "../../bench/page.ts";
import { standingOf } from "../../bench/registry.ts";
import { screen } from "../../mod.ts";
import { demo, failureOf, needing, root } from "../support/tools.ts";

const onLinux = needing(process.platform === "linux", "Linux");
const honest = { operation: "screen", cacheState: "warm process", boundary: "file to first product" };

async function refusal(change, wanted = honest) {
  using held = new DisposableStack();
  const benchmark = await stemkitBenchmark(wanted, await fixtureOf(demo), held);
  const error = await failureOf(measure({ ...benchmark, ...change(benchmark) }, 3));
  expect(error).toBeInstanceOf(Refused);
  return error.message;
}
const relabelled = (changes) => (benchmark) => ({ labels: { ...benchmark.labels, ...changes } });

onLinux("a sweep gives whole records, and unlike ones are not ranked together", async () => {
  const records = await Array.fromAsync(
    sweep({ fixture: [demo], bin: [1, 2], backend: ["cpu", "reference"], samples: 3 }),
  );
  expect(ranked(records).map((group) => group.map(({ bin }) => bin))).toEqual([
    [1, 1],
    [2, 2],
  ]);
  expect(records[0]).toMatchObject({
    payloadBytes: 40 * 56 * 33 * 36 * 2,
    samplesMs: { length: 3 },
    maxMs: records[0].samplesMs[2],
  });
  for (const key of ["cacheState", "boundary", "revision", "peakMemoryBytes"])
    expect(recordSchema.safeParse({ ...records[0], [key]: undefined }).success).toBe(false);
});

onLinux("a missing, unknown or impossible label is refused", async () => {
  expect(await refusal(relabelled({ cacheState: undefined }))).toContain("cacheState");
  expect(await refusal(relabelled({ boundary: "roughly" }))).toContain("boundary");
  expect(await refusal(relabelled({ cacheState: "resident" }))).toContain("cannot have that boundary");
});

onLinux("a false label is refused", async () => {
  expect(await refusal(relabelled({ cacheState: "resident", boundary: "prepared call" }))).toContain("read from files");
  expect(await refusal(relabelled({ cacheState: "warm source", boundary: "whole process" }))).toContain(
    "how the run was started",
  );
  expect(await refusal(relabelled({ cacheState: "saved-result reopen" }))).toContain("reused");
  expect(
    await refusal(relabelled({ cacheState: "warm source" }), { ...honest, cacheState: "saved-result reopen" }),
  ).toContain("reused");
});

onLinux("pages that cannot be evicted are not called uncached", async () => {
  const folder = mkdtempSync("/dev/shm/stemkit-test-");
  writeFileSync(join(folder, "in memory"), new Uint8Array(2 ** 16).fill(1));
  const inMemory = (benchmark) => ({
    ...relabelled({ cacheState: "uncached pages" })(benchmark),
    files: [join(folder, "in memory")],
  });
  expect(await refusal(inMemory).finally(() => rmSync(folder, { recursive: true }))).toContain(
    "cannot be established: 100.0%",
  );
});

onLinux("one wrong count, in the first run or the last, discards the timing", async () => {
  const fixture = await fixtureOf(demo);
  for (const [wrongRun, image] of [
    [0, "total"],
    [3, "adf"],
  ]) {
    const gate = screenGate(fixture);
    let runs = 0;
    async function run() {
      const result = await screen(fixture.dataset);
      if (runs++ === wrongRun) result.arrays[image].data[77] += 1n;
      return { check: () => gate.check(result) };
    }
    expect(await refusal(() => ({ run }))).toContain("its output is wrong");
  }
});

test.each([
  [[0.8, 0.82, 0.79, 0.81], "faster"],
  [[1.2, 1.22, 1.19, 1.21], "slower"],
  [[1.01, 0.99, 1.02, 1], "within budget"],
  [[0.8, 1.3, 0.9, 1.1], "inconclusive"],
  [[1.04, 1.06, 1.05, 1.07], "inconclusive"],
])("ratios of %p are %s", (ratios, verdict) => expect(judge(ratios).verdict).toBe(verdict));

test("the registry tells measured from pending and refuted, and the docs are those of the records", async () => {
  const records = readRecords();
  const withOurs = (p50Ms) => records.map((record) => (record.tool === "stemkit" ? { ...record, p50Ms } : record));
  expect([
    await standingOf("ssb", []),
    await standingOf("ssb", withOurs(1e-3)),
    await standingOf("ssb", withOurs(1e6)),
  ]).toEqual(["pending", "measured", "refuted"]);
  expect(readFileSync(join(root, "docs/performance.md"), "utf8")).toBe(pageOf(records));
  const readme = readFileSync(join(root, "README.md"), "utf8");
  expect(withHeadlines(readme, records)).toBe(readme);
});
