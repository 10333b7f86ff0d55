// Slips of the user's: a wrong unit, a decimal comma, a wrong shape, a misplaced option.
import { expect, test } from "bun:test";
import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import * as stemkit from "../../mod.ts";
import * as parse from "../../src/apps/cli/values.ts";
import { valuesOf } from "../support/calibration.ts";
import { cli, demo, failureOf, scratch } from "../support/tools.ts";

const { open, screen } = stemkit;
const CORNER = { region: { rows: [0, 8], cols: [0, 8] } };

test("what no microscope has is refused, with its unit, wherever it is given", async () => {
  const dataset = await open(demo, CORNER);
  const slips = [
    [{ voltageKv: 300000 }, /in kV.*in V, give 300\b/],
    [{ voltageKv: 0.3 }, /in kV.*in MV, give 300\b/],
    [{ semiangleMrad: 0.025 }, /in mrad.*in rad, give 25\b/],
    [{ stepAngstrom: 2e-11 }, /in Å.*in m, give 0.2\b/],
    [{ stepAngstrom: [0.2, 5e9] }, /in Å/],
    [{ pixelMrad: 5e-5 }, /in mrad/],
  ];
  for (const [options, message] of slips) {
    const doors = [() => open(demo, options), () => dataset.select(options), () => screen(dataset, options)];
    for (const door of [...doors, () => stemkit.parallax(dataset, options), () => stemkit.ssb(dataset, options)])
      expect(await failureOf(door)).toMatchObject({ code: "invalid-option", message: expect.stringMatching(message) });
  }
  expect(() => stemkit.wavelengthAngstrom(300000)).toThrow(/in kV/);
  expect((await failureOf(stemkit.simulate(join(scratch(), "a"), { semiangleMrad: 0.025 }))).message).toMatch(
    /in mrad/,
  );
  expect(cli(["screen", demo, "--voltage", "300000"])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/kV/),
  });
});

test("real extremes are taken, and the unlikely is warned of in the result", async () => {
  const ordinary = [{ voltageKv: 30 }, { voltageKv: 1250 }, { semiangleMrad: 0.5 }, { stepAngstrom: 2e4 }];
  for (const options of ordinary) expect((await open(demo, options)).warnings).toEqual([]);
  const dataset = await open(demo, { ...CORNER, semiangleMrad: 25 });
  for (const options of [{ voltageKv: 1 }, { voltageKv: 3000 }, { semiangleMrad: 0.05 }, { stepAngstrom: 0.02 }])
    expect((await screen(dataset, options)).warnings.filter((each) => /is unlikely/.test(each))).toHaveLength(1);
  const { warnings } = await stemkit.ssb(dataset, { stepAngstrom: 0.02, rotationDeg: 0 });
  expect(warnings.join()).toMatch(/0.02 Å \(given\), is unlikely.*in nm, give 0.2\b/);
});

test("a typed unit gives the number that its bare form does", () => {
  const same = [
    [parse.kilovolts, 300, ["300", "300kV", "300 keV", "3e5V", "0.3MV", "300kv"]],
    [parse.mrad, 25, ["25mrad", "25 mrad", "0.025rad", "25000µrad"]],
    [parse.step, [0.7, 0.7], ["0.07nm", "0.7Å", "0.7\u212b", "0.7A", "70 pm", "7e-11m", "7e-5µm", "7e-5um"]],
    [parse.step, [0.2, 0.3], ["0.02,0.03nm", "20pm,0.3 Å", "0.2, 0.3"]],
    [parse.degrees, -90, ["-90°", "−90deg", `${-Math.PI / 2}rad`]],
    [parse.seconds, 90, ["90s", "1.5min"]],
    [parse.aberrations, { C10: -13500, C30: 1e6, phi12: 0.5 }, ["C10=-13.5um,C30=1mm,phi12=500mrad"]],
    [parse.bounds, { C10: [-2, 0], rotation: [10, 40] }, ["C10=-20:0A,rotation=10deg:40deg"]],
    [parse.disk, { row: 3, col: 4, radiusPx: 5 }, ["3,4,5px"]],
  ];
  for (const [read, value, texts] of same) for (const text of texts) expect(read(text), text).toEqual(value);
  for (const text of ["300nm", "kV", "", "3 00", "300kV2"]) expect(() => parse.kilovolts(text), text).toThrow(/in kV/);
  for (const [read, text] of [
    [parse.mrad, "21,4"],
    [parse.aberrations, "C10=-4,5"],
    [parse.bytes, "1,5GiB"],
  ])
    expect(() => read(text)).toThrow(/Decimals take a point/);
  expect(() => parse.number("4nm")).toThrow();
  const inNm = (picometres) => parse.angstrom(`${picometres / 1000}nm`) === picometres / 100;
  fc.assert(fc.property(fc.integer({ min: 1, max: 1e9 }), inNm), { seed: Number(process.env.STEMKIT_SEED ?? 1) });
});

test("the commands take typed units, and refuse a comma that has two readings", () => {
  const flags = ["--voltage", "200kV", "--semiangle", "0.025rad", "--region", "0:8,0:8", "--json"];
  const probe = ["--aberrations", "C10=-40A", "--rotation", "0.5rad", "--depth", "20A", "--tilt", "0.001,0rad"];
  const typed = cli(["ssb", demo, ...flags, ...probe, "--step", "0.02nm"]);
  const { parameters } = JSON.parse(typed.stdout);
  expect([valuesOf(parameters), typed.stderr]).toEqual([
    { voltageKv: 200, semiangleMrad: 25, stepAngstrom: [0.2, 0.2] },
    "",
  ]);
  expect(parameters.given).toMatchObject({ C10: -4, depth: 2, tiltRow: 1, rotation: expect.closeTo(28.648, 3) });
  expect(cli(["inspect", demo, "--step", "1,5"])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/decimal.*write 1\.5.*write 1\.0,5\.0/),
  });
  expect(cli(["inspect", demo, "--step", "0.2,0.5"]).stderr).toBe("");
});

test("a comma parts two numbers only where it cannot be a decimal one", () => {
  for (const text of ["1,5", "0,5", "2,2", "10,25nm", "1,5e-10m", " 0,07 nm"])
    expect(() => parse.step(text), text).toThrow(/may be a decimal one/);
  for (const text of ["1.0,5.0", "1, 5", "1,5.0", "1A,5A"]) expect(parse.step(text), text).toEqual([1, 5]);
  expect([parse.mradPair("1,5"), parse.mradPair("0,0"), parse.pixelPair("-3,10")]).toEqual([
    [1, 5],
    [0, 0],
    [-3, 10],
  ]);
  for (const [read, text] of [
    [parse.step, "1,5,2,5"],
    [parse.mradPair, "1,05"],
    [parse.mradPair, "1,5,-2"],
    [parse.disk, "16,17,8,5"],
    [parse.bounds, "C10=-20:0,5"],
    [parse.aberrations, "C10=-4,C12=1,5"],
    [parse.range, "0,2:99,8"],
  ])
    expect(() => read(text), text).toThrow(/Decimals take a point/);
});

test("the analyses' own flags name a decimal comma too", () => {
  for (const words of [
    ["image", "--detector", "adf=annulus:4,5:9"],
    ["radial", "--ring", "2,355"],
    ["radial", "--ellipse", "1,05"],
    ["strain", "--max-strain", "0,05"],
  ])
    expect(cli([...words, demo])).toMatchObject({ status: 2, stderr: expect.stringMatching(/Decimals take a point/) });
});

test("a wrong scan shape is told from an aborted scan", async () => {
  const stack = { shape: [24, 4, 4], data: new Uint16Array(24 * 16) };
  const path = join(scratch(), "stack.npy");
  const bytes = stemkit.encodeNpy({ ...stack, dtype: "uint16" });
  writeFileSync(path, bytes);
  const wrong = [
    [() => open(demo, { scanShape: [64, 64] }), /it has [\d,]+ frames, but a 64 × 64 scan.*file records/],
    [() => open(path, { scanShape: [5, 6] }), /it has 24 frames.*has 30.*4x6/],
    [() => open(path, { scanShape: [2, 5] }), /it has 24 frames.*has 10.*4x6/],
    [() => stemkit.wrap(stack, { scanShape: [5, 6] }), /it has 24 frames/],
  ];
  for (const [door, message] of wrong) {
    const error = await failureOf(door);
    expect(error.message).toMatch(message);
    expect(error.message).not.toMatch(/complete-rows/);
  }
  truncateSync(path, bytes.length - 4 * 32);
  expect((await failureOf(open(path, { scanShape: [4, 6] }))).message).toMatch(/20 of 24.*--complete-rows/);
  expect((await failureOf(open(path, { scanShape: [5, 6] }))).nextStep).toMatch(/^Give the true shape.*4x6/);
});

test("an unknown option is an error that says where it belongs, or what it resembles", async () => {
  const dataset = await open(demo, { ...CORNER, semiangleMrad: 25 });
  using session = await stemkit.prepareSsb(dataset);
  const mean = await stemkit.pattern(dataset, "mean");
  const out = scratch();
  const cases = [
    [open(demo, { serpentin: true }), /^open\(\): serpentin is not known.*nearest option is serpentine/],
    [open(demo, { voltage_kv: 200 }), /nearest option is voltageKv/],
    [screen(dataset, { bin: 2 }), /^screen\(\): bin .*open\(\) and select\(\)/],
    [() => dataset.select({ threads: 1 }), /^select\(\): threads .*read the frames/],
    [stemkit.inspect(demo, { scan: [2, 2] }), /^inspect\(\): scan /],
    [stemkit.ssb(dataset, { rotationDeg: 0, order: 2 }), /inside fit/],
    [stemkit.ssb(dataset, { fit: { maxOrder: 2 } }), /fit\.maxOrder is not known/],
    [stemkit.series([dataset], { rotationDeg: 0, average: true }), /^series\(\): average /],
    [session.reconstruct({ rotationDeg: 0, voltageKv: 80 }), /^reconstruct\(\): voltageKv /],
    [stemkit.virtualImages(dataset, { a: { kind: "disk", radiusPx: 3, centre: [9, 9] } }), /radiusPx, centre/],
    [stemkit.pattern(dataset, "mean", { scanBin: 2 }), /^pattern\(\): scanBin /],
    [stemkit.batch(scratch(), { out, open: { serpentin: true } }), /open\.serpentin .*serpentine/],
    [stemkit.batch(scratch(), { out, screen: { decsan: true } }), /screen\.decsan /],
    [stemkit.batch(scratch(), { out, pipeline: { open: { serpentin: true } } }), /serpentin.*serpentine/],
    [() => stemkit.display.colorize(mean, { colorMap: "heat" }), /nearest option is colormap/],
  ].map(async ([call, message]) => [await failureOf(call), message]);
  for (const [error, message] of await Promise.all(cases))
    expect(error).toMatchObject({ code: "invalid-option", message: expect.stringMatching(message) });
  expect((await screen(dataset, { descan: true, bin: undefined })).operation).toBe("screen");
});

test("a switch is true or false, and null is no value", async () => {
  const dataset = await open(demo, CORNER);
  for (const [call, message] of [
    [() => open(demo, { serpentine: "false" }), /serpentine must be true or false/],
    [() => stemkit.save(dataset, join(scratch(), "a.npy"), { overwrite: "no" }), /overwrite must be true or false/],
    [() => screen(dataset, { descan: 0 }), /descan must be true or false/],
    [() => screen(dataset, { voltageKv: null }), /voltageKv must be a number/],
    [() => screen(dataset, null), /as an object/],
  ])
    expect(await failureOf(call)).toMatchObject({ code: "invalid-option", message: expect.stringMatching(message) });
});
