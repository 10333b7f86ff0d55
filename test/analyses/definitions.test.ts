// What comes of an analysis's definition, for every analysis of one acquisition.
import { describe, expect, test } from "bun:test";
import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as api from "../../mod.ts";
import { optionsReference } from "../../scripts/options-reference.ts";
import { ANALYSES_OF_ONE } from "../../src/analyses/registry.ts";
import { compare, gatedArrays } from "../../src/apps/parity/gates.ts";
import { glass, recorded } from "../support/debye.ts";
import { nanobeam } from "../support/nanobeam.ts";
import { polycrystal, randomGrains } from "../support/polycrystal.ts";
import { startServer } from "../support/server.ts";
import { cli, demo, failureOf, fixture, once, readJson, root, scratch } from "../support/tools.ts";

const { batch, open, openBundle, save, saveBundle, screen } = api;
const REGION = { rows: [0, 24], cols: [0, 30] };

const folder = once(async () => {
  const made = scratch();
  await save(await open(demo, { semiangleMrad: 25 }), join(made, "scan.npy"));
  return made;
});
const crystalFolder = once(async () => {
  const made = scratch();
  await save(
    nanobeam({ scanShape: [24, 31], detectorShape: [56, 60], centre: [27.2, 30.4] }).scan,
    join(made, "scan.npy"),
  );
  return made;
});
const glassFolder = once(async () => {
  const made = scratch();
  await save(recorded(glass(), { scanShape: [24, 31], side: 56, edgeQ: 8, dose: 20 }).scan, join(made, "scan.npy"));
  return made;
});
const grainsFolder = once(async () => {
  const made = scratch();
  const grains = randomGrains(2, ["Au"], 1);
  await save(
    polycrystal({ scan: [24, 31], side: 48, pixel: 0.06, at: (row) => [grains[row % 2]] }),
    join(made, "scan.npy"),
  );
  return made;
});
const FOLDERS = { orientation: grainsFolder, disks: crystalFolder, strain: crystalFolder, pdf: glassFolder };
/** What a needed option is given, if it is no switch. */
const NEEDED = { composition: "Zr2Cu", crystals: ["Au"] };
const path = async () => join(await folder(), "scan.npy");
const screening = once(async () => screen(await open(demo, { region: REGION })));
const shapesOf = (arrays) => Object.entries(arrays).map(([name, { shape }]) => [name, shape]);

describe.each(ANALYSES_OF_ONE.map((definition) => [definition.name, definition]))("%s", (name, definition) => {
  const analysis = { ...api }[name];
  const switched = definition.needsOneOf?.[0];
  const options = switched ? { [switched]: NEEDED[switched] ?? true } : {};
  const flags = switched ? [definition.options[switched].flag.split(" ")[0], NEEDED[switched] ?? []].flat() : [];

  test("gives one answer as a function, a command, a batch step and an HTTP job", async () => {
    const data = await (FOLDERS[name] ?? folder)();
    const file = join(data, "scan.npy");
    const result = await analysis(await open(file, { region: REGION }), options);
    const expected = JSON.parse(JSON.stringify(result.results));
    const out = scratch();
    const printed = JSON.parse(cli([name, file, ...flags, "--region", "0:24,0:30", "--json", "--out", out]).stdout);
    expect([printed.results, printed.revision]).toEqual([expected, result.revision]);
    expect(readFileSync(join(out, "report.html"), "utf8")).toContain("<img");

    const all = scratch();
    const steps = [{ run: name, name: "step", select: { region: REGION }, ...options }];
    await batch(data, { out: all, pipeline: { steps } });
    expect(readJson(join(all, "scan/step/manifest.json")).arrays).toEqual(printed.arrays);

    await using server = await startServer(data);
    const route = `${await server.routeOf("scan")}/${name}`;
    const post = (body) => server.json(route, "POST", body);
    const job = await server.ended(post({ ...options, select: { region: REGION } }));
    expect([job.kind, job.result.results, shapesOf(job.result.arrays)]).toEqual([
      name,
      expected,
      shapesOf(result.arrays),
    ]);
    const [first] = Object.keys(result.arrays);
    expect(await server.array(`jobs/${job.id}/${first}`)).toEqual(result.arrays[first]);
    expect(JSON.stringify(await post({ misspelt: 1 }))).toContain("misspelt is not known");
  });

  test("refuses a value of the wrong kind, for each of its options", async () => {
    const scan = await open(demo);
    for (const option of Object.keys(definition.options)) {
      const error = await failureOf(analysis(scan, { [option]: Number.NaN }));
      expect([error.code, error.message.startsWith(`${option} must be`)]).toEqual(["invalid-option", true]);
    }
  });
});

test("the reference of options is current", () => {
  expect(readFileSync(join(root, "docs/options.md"), "utf8")).toBe(optionsReference());
});

describe("reuse", () => {
  test.each([
    ["a released bundle, which has no revision, is computed again", { revision: undefined }, undefined],
    ["a bundle of another revision is computed again", { revision: 1 }, undefined],
    ["a bundle of another version of stemkit is reused", { stemkit: "0.0.1" }, true],
  ])("%s", async (_, changes, reused) => {
    const out = scratch();
    const words = ["ssb", await path(), "--fit", "--region", "0:24,0:30", "--json", "--out", out];
    const manifest = JSON.parse(cli(words).stdout);
    writeFileSync(join(out, "manifest.json"), JSON.stringify({ ...manifest, ...changes }));
    expect(JSON.parse(cli(words).stdout).reused).toBe(reused);
  });

  test("saving a released bundle again does not pass it off as current", async () => {
    const out = scratch();
    await saveBundle(await openBundle(fixture("bundles/v1-ssb")), out);
    expect(readJson(join(out, "manifest.json"))).not.toHaveProperty("revision");
  });
});

describe("results that are not ours", () => {
  test("a bundle of an unknown analysis opens as data", async () => {
    const out = scratch();
    cpSync(fixture("bundles/v1-ssb"), out, { recursive: true });
    const manifest = readJson(join(out, "manifest.json"));
    writeFileSync(join(out, "manifest.json"), JSON.stringify({ ...manifest, operation: "later", results: { a: 1 } }));
    const { operation, results, arrays } = await openBundle(out);
    expect([operation, results, arrays.phase.shape]).toEqual(["later", { a: 1 }, [24, 30]]);
  });

  test("a user's own is saved with a report, and opens as it was", async () => {
    const ours = await screening();
    const arrays = { ratio: ours.arrays.com_row, list: { dtype: "int32", shape: [3], data: Int32Array.of(1, 2, 3) } };
    const mine = { ...ours, operation: "<mine>", results: { grains: 7 }, arrays };
    const out = scratch();
    await saveBundle(mine, out);
    expect(await openBundle(out)).toMatchObject({ operation: "<mine>", results: { grains: 7 }, arrays });
    const report = readFileSync(join(out, "report.html"), "utf8");
    expect([report.includes("grains"), report.includes("<mine>"), existsSync(join(out, "images/ratio.png"))]).toEqual([
      true,
      false,
      true,
    ]);
  });

  test.each([
    [{ source: undefined }, "has no source"],
    [{ source: {} }, "source.name is missing"],
    [{ results: { count: 1n } }, "not JSON"],
    [{ arrays: { "../x": undefined } }, "array name"],
    [{ arrays: { x: Float32Array.of(1) } }, "arrays.x is not"],
    [{ operation: "screen", arrays: {} }, "lacks that analysis's arrays.mean_dp"],
  ])("one that could not be opened again is refused, and nothing is written: %#", async (changes, reason) => {
    const out = join(scratch(), "bundle");
    const error = await failureOf(saveBundle({ ...(await screening()), operation: "mine", ...changes }, out));
    expect([error.code, error.message, existsSync(out)]).toEqual([
      "invalid-option",
      expect.stringContaining(reason),
      false,
    ]);
  });
});

test("parity holds an array without a gate to equality", async () => {
  const ours = await screening();
  const withExtra = (value) =>
    gatedArrays({ ...ours, arrays: { extra: { dtype: "float64", shape: [1], data: Float64Array.of(value) } } });
  const verdicts = [1, 1 + 1e-12].map((value) => compare("screen", withExtra(value), withExtra(1)));
  expect(verdicts).toMatchObject([[{ name: "extra", holds: true }], [{ name: "extra", holds: false }]]);
});
