// A user's own analysis through every door, and the page of recipes.
import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { batch, defineAnalysis, encodeNpy, map, wrap } from "../../mod.ts";
import { ndArray } from "../../src/core/arrays.ts";
import { parseCsv } from "../support/day.ts";
import { followRecipes } from "../support/recipes.ts";
import { DISK_PIXELS, diskScan, writeScan } from "../support/scans.ts";
import { startServer } from "../support/server.ts";
import { cli, cliCommand, deno, failureOf, root, run, scratch } from "../support/tools.ts";

const MODULE = `import { defineAnalysis, map } from "stemkit";
import { factor } from "./factor.ts";
export default defineAnalysis({
  name: "scaled",
  options: { addedCounts: { default: 0, least: 0 }, round: { default: true }, weights: { type: "array" } },
  async run(scan, { addedCounts, round, weights }, running) {
    const parameters = { factor, addedCounts };
    const own = (frame, p) => ({ total: p.factor * frame.reduce((a, b) => a + b) + p.addedCounts, ends: [1, 2] });
    const arrays = await map(scan, own, { ...running, parameters });
    const voltage = scan.calibration.voltageKv?.value;
    return { arrays, results: { first: BigInt(arrays.total.data[0]), round, voltage, weight: weights?.data[0] } };
  },
});`;

/** It lies where no stemkit is installed. */
function project() {
  const cwd = scratch();
  writeScan(join(cwd, "day", "scan.npy"), 1);
  writeFileSync(join(cwd, "scaled.ts"), MODULE);
  const setFactor = (factor) => writeFileSync(join(cwd, "factor.ts"), `export const factor = ${factor};`);
  setFactor(2);
  return { cwd, setFactor };
}

test("as a command it has flags, a bundle and a report, and is reused until its code changes", () => {
  const { cwd, setFactor } = project();
  writeFileSync(join(cwd, "w.npy"), encodeNpy(ndArray("uint8", [1], Uint8Array.of(9))));
  const flags = "--added-counts 1 --no-round --weights w.npy --voltage 200 --json".split(" ");
  // The launcher chooses which copy of the library runs.
  const command = [process.execPath, join(root, "src/apps/cli/launch.ts"), "run", "scaled.ts", "day/scan.npy"];
  const manifest = () => JSON.parse(run([...command, ...flags], { cwd }).stdout);
  expect(manifest().results).toEqual({ first: 2 * DISK_PIXELS + 1, round: false, voltage: 200, weight: 9 });
  const report = readFileSync(join(cwd, "scan_scaled", "report.html"), "utf8");
  for (const words of ["total", "ends, mean over the scan", "ends, mean at each position"])
    expect(report).toContain(words);
  expect(manifest().reused).toBe(true);
  setFactor(3);
  expect(manifest().results.first).toBe(3 * DISK_PIXELS + 1);
  const refused = cli(["run", "scaled.ts", "day/scan.npy", "--added-counts", "-1"], { cwd });
  expect([refused.status, refused.stderr]).toEqual([2, expect.stringContaining("--added-counts must be")]);
  expect(cli(["run", "factor.ts", "day/scan.npy"], { cwd }).stderr).toContain("no default export");
});

test("as a step it is named by its module or given as a function, and fills the summary and the index", async () => {
  const { cwd, setFactor } = project();
  const [day, out, pipeline] = ["day", "out", "pipeline.json"].map((name) => join(cwd, name));
  writeFileSync(pipeline, JSON.stringify({ steps: [{ run: "./scaled.ts", addedCounts: 1 }] }));
  const step = async (given = pipeline) => (await batch(day, { out, pipeline: given })).items[0].steps[1];
  expect(await step()).toMatchObject({ name: "scaled", reused: false, values: { first: 2 * DISK_PIXELS + 1 } });
  expect((await step()).reused).toBe(true);
  setFactor(3);
  expect(await step()).toMatchObject({ reused: false, values: { first: 3 * DISK_PIXELS + 1 } });
  expect(Object.values(parseCsv(readFileSync(join(out, "summary.csv"), "utf8"))[0])).toContain(
    `${3 * DISK_PIXELS + 1}`,
  );
  expect(readFileSync(join(out, "index.html"), "utf8")).toContain("scaled/images/");

  const counted = (run) => ({ steps: [{ run: defineAnalysis({ name: "counted", run }) }] });
  expect((await step(counted(() => ({ results: { count: 1 } })))).values).toEqual({ count: 1 });
  expect((await step(counted(() => ({ results: { count: 2 } })))).values).toEqual({ count: 2 });
  const misspelt = { steps: [{ run: join(cwd, "scaled.ts"), addedCount: 1 }] };
  expect((await failureOf(step(misspelt))).message).toContain("The nearest option is addedCounts");
});

test("a server has the analyses that it was started with, and loads no other", async () => {
  const { cwd } = project();
  const marker = join(cwd, "loaded");
  writeFileSync(join(cwd, "day", "other.ts"), `require("node:fs").writeFileSync(${JSON.stringify(marker)}, "");`);
  await using server = await startServer(join(cwd, "day"), ["--analysis", join(cwd, "scaled.ts")]);
  const form = (await server.json("forms")).analyses.at(-1);
  expect([form.name, form.fields.map(({ name }) => name)]).toEqual(["scaled", ["added-counts", "round"]]);
  const route = await server.routeOf("scan");
  for (const body of [{ addedCounts: 5 }, { flags: { "added-counts": "5" } }]) {
    const job = await server.ended(server.json(`${route}/scaled`, "POST", body));
    expect((await server.array(`jobs/${job.id}/total`)).data[0]).toBe(2 * DISK_PIXELS + 5);
  }
  expect((await server.request(`${route}/other.ts`, { method: "POST", body: "{}" })).status).toBe(404);
  expect(existsSync(marker)).toBe(false);
});

test("a definition that could not work is refused, and so is what it must not return", async () => {
  const scan = wrap(diskScan(1));
  const attempt = (changes) => async () => defineAnalysis({ name: "mine", run: () => ({}), ...changes })(scan);
  for (const [changes, words] of [
    [{ name: "screen" }, "already uses the name"],
    [{ name: "../up" }, "a name of small letters"],
    [{ option: {} }, "The nearest option is options"],
    [{ options: { bin: { default: 2 } } }, "already has an option bin"],
    [{ options: { voltage: { default: 2 } } }, "already has an option voltage"],
    [{ options: { size: 2 } }, "needs a default or a type"],
    [{ options: { size: { default: 2, least: 3 } } }, "the default of size must be"],
    [{ run: () => map(scan, () => 1) }, "must return { arrays, results, warnings }"],
    [{ run: () => ({ arrays: { list: [1] } }) }, "arrays.list is not"],
    [{ run: () => JSON.parse("{") }, "the analysis mine threw SyntaxError"],
  ])
    expect((await failureOf(attempt(changes))).message).toContain(words);
});

test.each([
  ["Bun", [process.execPath]],
  ["Deno", [deno, "run", "-A", "--config", join(root, "deno.json")]],
])("the recipes give what the page shows, under %s", (_, runtime) => {
  const cwd = scratch();
  mkdirSync(join(cwd, "node_modules", "stemkit"), { recursive: true });
  symlinkSync(join(root, "native"), join(cwd, "node_modules", "stemkit", "native"));
  followRecipes({ cwd, runtime, command: [...runtime, cliCommand[1]], library: join(root, "mod.ts") });
});
