// Analyses of several inputs, and of earlier results, through every door.
import { describe, expect, test } from "bun:test";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { batch, drift, encodeNpy, open, openBundle, save, saveBundle, screen, series } from "../../mod.ts";
import { matchesOf } from "../../src/apps/batch/step-inputs.ts";
import { compare } from "../../src/apps/parity/gates.ts";
import { glass, scanOf } from "../support/drifting.ts";
import { nanobeam } from "../support/nanobeam.ts";
import { startServer } from "../support/server.ts";
import { cli, demo, failureOf, once, readJson, scratch } from "../support/tools.ts";

const imageOf = (turnDeg) => scanOf(glass(35, 1.5), { shape: [40, 40], turnDeg, driftAt: (time) => [2 * time, -time] });

function writeScan(path, turnDeg, dose = 1) {
  const image = imageOf(turnDeg).data;
  const data = Uint16Array.from({ length: image.length * 225 }, (_, at) => {
    const distance = Math.hypot(Math.floor((at % 225) / 15) - 7, (at % 15) - 7);
    return dose * (distance <= 3.5 ? 9000 : Math.round(100 + 200 * image[Math.floor(at / 225)]));
  });
  writeFileSync(path, encodeNpy({ dtype: "uint16", shape: [40, 40, 15, 15], data }));
}

function pairFolder() {
  const folder = scratch();
  for (const turnDeg of [0, 90]) writeScan(join(folder, `a_${turnDeg}.npy`), turnDeg);
  return folder;
}

const pair = once(async () => {
  const folder = pairFolder();
  const paths = ["a_0.npy", "a_90.npy"].map((name) => join(folder, name));
  const result = await drift(await open(paths[0]), await open(paths[1]));
  return { folder, paths, result };
});
const stepsOf = ({ items }) =>
  Object.fromEntries(
    items.map(({ name, steps }) => [name, steps.slice(1).map((step) => step.problem?.code ?? step.reused)]),
  );

describe("drift", () => {
  test("records each input as what it was", async () => {
    const { paths, result } = await pair();
    expect([result.results.turnDeg, result.results.confidence]).toEqual([90, "high"]);
    expect(Object.keys(result.source).sort()).toEqual(["files", "inputs", "name"]);
    expect(result.source.inputs).toMatchObject(paths.map((path) => ({ path, detectorShape: [15, 15] })));

    const cwd = scratch();
    for (const turnDeg of [0, 90]) writeFileSync(join(cwd, `i${turnDeg}.npy`), encodeNpy(imageOf(turnDeg)));
    expect(cli(["drift", "i0.npy", "i90.npy", "--step", "0.5"], { cwd }).status).toBe(0);
    const { source, results } = await openBundle(join(cwd, "i0_drift"));
    expect(Object.keys(source.inputs[1]).sort()).toEqual(["files", "image", "name", "path"]);
    expect([source.inputs[1].image.shape, results.pixel]).toEqual([[40, 40], { size: [0.5, 0.5], unit: "Å" }]);
    expect(readFileSync(join(cwd, "i0_drift/report.html"), "utf8")).toContain("i90.npy, an image of 40 × 40");
    expect(cli(["drift", "i0.npy", "i90.npy", "--bin", "2"], { cwd }).status).toBe(2);
    expect(cli(["convert", "i0_drift", "merged.emd"], { cwd }).status).toBe(0);
  });

  test("as a command is reused until an input or an option changes, and keeps another pair's bundle", async () => {
    const cwd = pairFolder();
    const run = (...words) => JSON.parse(cli(["drift", "a_0.npy", ...words, "--json"], { cwd }).stdout);
    expect(run("a_90.npy").results).toEqual((await pair()).result.results);
    expect([run("a_90.npy").reused, run("a_90.npy", "--turn", "90").reused]).toEqual([true, undefined]);
    writeScan(join(cwd, "a_90.npy"), 90, 2);
    expect(run("a_90.npy", "--turn", "90").reused).toBeUndefined();

    writeScan(join(cwd, "b.npy"), 90);
    await saveBundle(await screen(await open(join(cwd, "b.npy"))), join(cwd, "b_screen"));
    expect(run("b_screen").source.inputs[1]).toMatchObject({ name: "b", result: { operation: "screen" } });
    expect(run("b_screen").reused).toBe(true);
    expect(readdirSync(cwd).filter((name) => name.endsWith("_drift"))).toHaveLength(2);
    expect(cli(["drift", "a_0.npy", "b_screen", "--out", "a_0_drift"], { cwd }).stderr).toContain("not be overwritten");
  });

  test("as a batch step pairs acquisitions by name within their folder", async () => {
    const [folder, out] = [pairFolder(), scratch()];
    mkdirSync(join(folder, "other"));
    writeScan(join(folder, "other/a_0.npy"), 0);
    const steps = [
      { run: "drift", inputs: ["*_0", "*_90"] },
      { run: "drift", name: "again", inputs: ["*_0/screen", "*_90/screen"] },
    ];
    const run = async () => stepsOf(await batch(folder, { out, pipeline: { steps } }));
    const unpaired = ["incomplete", "incomplete"];
    const first = await run();
    const own = Object.keys(first).find((each) => each.startsWith("a_0"));
    expect(first).toEqual({ [own]: [false, false], a_90: [], other_a_0: unpaired });
    for (const step of ["drift", "again"])
      expect(encodeNpy((await openBundle(join(out, own, step))).arrays.merged)).toEqual(
        encodeNpy((await pair()).result.arrays.merged),
      );
    expect((await run())[own]).toEqual([true, true]);
    writeScan(join(folder, "a_90.npy"), 90, 2);
    expect((await run())[own]).toEqual([false, false]);
    expect(cli(["movie", join(out, own), "--panels", "drift/merged"], { cwd: scratch() }).status).toBe(0);
  });

  test("in a watch runs when the second scan arrives", async () => {
    const [folder, out, stop] = [pairFolder(), scratch(), new AbortController()];
    rmSync(join(folder, "a_90.npy"));
    const seen = [];
    function onItem({ name, status }) {
      if (seen.push(`${name} ${status}`) === 1) writeScan(join(folder, "a_90.npy"), 90);
      if (seen.length === 3) stop.abort();
    }
    const pipeline = { steps: [{ run: "drift", inputs: ["*_0/screen", "*_90/screen"] }] };
    await batch(folder, { out, pipeline, watch: { settleSeconds: 0.05 }, signal: stop.signal, onItem });
    expect(seen).toEqual(["a_0 incomplete", "a_90 done", "a_0 done"]);
  });

  test("as an HTTP job takes acquisitions and jobs, by their ids alone", async () => {
    const { folder, paths, result } = await pair();
    await using server = await startServer(folder);
    const [first, second] = [await server.routeOf("a_0"), await server.routeOf("a_90")];
    const post = (route, body) => server.json(route, "POST", body);
    const screened = async (route) => `jobs/${(await server.ended(post(`${route}/screen`, {}))).id}`;
    for (const [own, other] of [
      [first, second],
      [await screened(first), await screened(second)],
    ]) {
      const job = await server.ended(post(`${own}/drift`, { with: [other] }));
      expect(job.result.results).toEqual(result.results);
      expect(encodeNpy(await server.array(`jobs/${job.id}/merged`))).toEqual(encodeNpy(result.arrays.merged));
      expect((await server.request(`results/${job.id}/bundle`)).status).toBe(200);
    }
    const refused = [
      [`${first}/drift`, {}],
      [`${first}/drift`, { with: [paths[1]] }],
      [`${first}/drift`, { with: ["acquisitions/unknown"] }],
      [`${first}/screen`, { with: [second] }],
      [`${await screened(first)}/ssb`, { fit: true }],
    ];
    const codes = await Promise.all(refused.map(async (each) => (await post(...each)).error.code));
    expect(codes).toEqual(["invalid-option", "invalid-option", "not-found", "invalid-option", "invalid-option"]);
    expect((await server.json("forms")).analyses.map(({ name }) => name)).not.toContain("series");
  });
});

describe("series", () => {
  const PROBE = { semiangleMrad: 25, aberrations: { C10: -3 }, rotationDeg: 20 };
  const runs = once(async () => {
    const folder = scratch();
    const paths = [1, 2, 10].map((number) => join(folder, `run_${number}.emd`));
    for (const [i, path] of paths.entries())
      await save(await open(demo, { region: { rows: [i, i + 24], cols: [0, 30] } }), path);
    return { folder, members: await series(await Promise.all(paths.map((path) => open(path))), PROBE) };
  });

  test("gives its members' phases as a batch step and as an HTTP job", async () => {
    const [{ folder, members }, out] = [await runs(), scratch()];
    const options = { ...PROBE, average: true };
    await batch(folder, { out, pipeline: { steps: [{ run: "series", inputs: ["*_1", "*_#"], ...options }] } });
    const { arrays, results } = await openBundle(join(out, "run_1/series"));
    expect([0, 1, 2].map((i) => arrays[`phase_${i}`])).toEqual(members.map((member) => member.arrays.phase));
    expect(results.driftPx.map(([down]) => Math.round(-down) + 0)).toEqual([0, 1, 2]);
    expect(existsSync(join(out, "run_10/series"))).toBe(false);

    await using server = await startServer(folder);
    const [own, ...others] = await Promise.all(["run_1", "run_2", "run_10"].map(server.routeOf));
    const job = await server.ended(server.json(`${own}/series`, "POST", { ...options, with: others }));
    expect(await server.array(`jobs/${job.id}/phase`)).toEqual(arrays.phase);
  });

  test("does not take a member's own fit for the probe that it is to borrow", async () => {
    const [{ folder }, out] = [await runs(), scratch()];
    const scans = await Promise.all([1, 2].map((number) => open(join(folder, `run_${number}.emd`))));
    const defocusOf = async (options) =>
      (await series(scans, { semiangleMrad: 25, fit: true, out, ...options })).map(
        ({ results }) => results.aberrations.C10,
      );
    const [first, second] = await defocusOf({});
    expect(second).not.toBe(first);
    expect(await defocusOf({ probeFrom: 0 })).toEqual([first, first]);
  });

  test("of a folder gives --scan only to the files that need it", async () => {
    const [folder, out] = [scratch(), scratch()];
    cpSync(join((await runs()).folder, "run_1.emd"), join(folder, "run_1.emd"));
    const data = Uint16Array.from({ length: 120 * 33 * 36 }, (_, at) =>
      Math.hypot(Math.floor((at % 1188) / 36) - 16, (at % 36) - 18) < 7 ? 100 + (at % 7) : 0,
    );
    writeFileSync(join(folder, "run_2.npy"), encodeNpy({ dtype: "uint16", shape: [120, 33, 36], data }));
    const calibration = ["--voltage", "200", "--semiangle", "25", "--step", "0.22"];
    const ran = cli([
      "series",
      folder,
      "--out",
      out,
      "--scan",
      "10x12",
      "--aberrations",
      "C10=-3",
      "--rotation",
      "20",
      ...calibration,
    ]);
    expect(ran.status, ran.stderr).toBe(0);
    expect(["run_1", "run_2"].map((name) => readJson(join(out, name, "manifest.json")).source.scanShape)).toEqual([
      [24, 30],
      [10, 12],
    ]);
  });
});

test("a step can start from an earlier step's result", async () => {
  const [folder, out] = [scratch(), scratch()];
  await save(
    nanobeam({ scanShape: [4, 5], detectorShape: [56, 60], centre: [27.2, 30.4] }).scan,
    join(folder, "scan.npy"),
  );
  const steps = [{ run: "disks" }, { run: "strain", inputs: ["*/disks"] }, { run: "strain", name: "direct" }];
  const run = async () => stepsOf(await batch(folder, { out, pipeline: { steps } })).scan;
  expect([await run(), await run()]).toEqual([
    [false, false, false],
    [true, true, true],
  ]);
  const [refitted, direct] = ["strain", "direct"].map((step) => readJson(join(out, "scan", step, "manifest.json")));
  expect(refitted.arrays).toEqual(direct.arrays);
});

test.each([
  [{ run: "drift" }, "drift needs inputs"],
  [{ run: "drift", inputs: ["*_0"] }, "must be 2, not 1"],
  [{ run: "drift", inputs: ["*_0/ssb", "*_90/ssb"] }, "no earlier analysis is named ssb"],
  [{ run: "drift", inputs: ["*_0", "../x/y"] }, "must be a list such as"],
  [{ run: "parallax", inputs: ["*/screen"] }, "parallax takes a dataset, and not a result"],
])("a step's inputs are checked before any work: %j", async (step, reason) => {
  const error = await failureOf(batch(scratch(), { out: scratch(), pipeline: { steps: [step] } }));
  expect(error.message).toContain(reason);
});

test("signs in a name are letters, and not part of a pattern", () => {
  const all = ["(a+.é 1)_0", "(a+.é 1)_90", "(aa+é 1)_90"].map((name) => ({ name, path: `/day/${name}.h5` }));
  expect(matchesOf(["*_0", "*_90"], all[0], all)[1]).toEqual([{ of: all[1], step: undefined }]);
});

test.each(["drift", "series"])("a user's own result may be called %s", async (operation) => {
  const ours = await screen(await open((await pair()).paths[0]));
  const out = scratch();
  await saveBundle({ ...ours, operation, results: { px: 2 }, arrays: { map: ours.arrays.com_row } }, out);
  expect((await openBundle(out)).results).toEqual({ px: 2 });
});

test("a fit's evidence is held to gates, and the trace of its search is not compared", () => {
  const array = (...values) => ({ dtype: "float32", shape: [values.length], data: Float32Array.from(values) });
  const holds = (value) =>
    compare("ssb", { trials: array(1, 2), dark_field: array(value) }, { trials: array(1), dark_field: array(1) });
  expect([holds(1.00001), holds(1.01)]).toMatchObject([[{ holds: true }], [{ holds: false }]]);
});

test("a batch says when a step's first input matches no acquisition", async () => {
  const folder = scratch();
  writeScan(join(folder, "area_000.npy"), 5);
  const warningsWith = async (first) => {
    const pipeline = { steps: [{ run: "screen", name: "again", inputs: [first] }] };
    return (await batch(folder, { out: scratch(), pipeline })).warnings;
  };
  expect(await warningsWith("*_0")).toEqual([expect.stringMatching(/again.*\*_0.*area_000/)]);
  expect(await warningsWith("*_000")).toEqual([]);
});
