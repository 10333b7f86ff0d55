// Fields and descan, told apart by `fields` and by `screen`, on scans whose deflection is known.
import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fields, open, screen, ssb, wrap } from "../../../mod.ts";
import { mean } from "../../../src/core/maths.ts";
import { deflected, missOf, NONE } from "../../support/deflected.ts";
import {
  cli,
  degreesApart,
  failureOf,
  largestDifference,
  once,
  python,
  readNpy,
  scratch,
  simulator,
  succeed,
  withPython,
} from "../../support/tools.ts";

const OPTICS = { voltageKv: 200, semiangleMrad: 0.5, stepAngstrom: 100 };
const UPRIGHT = { rotationDeg: 0, transposed: false };

const shiftOf = ({ arrays }) => [arrays.shift_row, arrays.shift_col];
const dpcOf = ({ arrays }) => [arrays.dpc_row, arrays.dpc_col];
const column = ({ data, shape }, col) => mean(data.filter((_, at) => at % shape[1] === col));
const stepOf = (image) => column(image, image.shape[1] - 1) - column(image, 0);
const lessMean = (truth) => truth.map((part) => part.map((own) => own - mean(part)));

describe("the simulator's specimens, with grains and descan", () => {
  const folder = once(scratch);
  const ORIENTATIONS = { wall: [30, false], vortex: [-110, true], junction: [70, true] };
  const made = Object.fromEntries(
    Object.entries(ORIENTATIONS).map(([kind, [rotationDeg, transposed]], seed) => [
      kind,
      once(async () => {
        const prefix = join(await folder(), kind);
        const flags = [
          `--rotation=${rotationDeg}`,
          `--seed=${seed}`,
          transposed && "--transpose",
          kind !== "wall" && "--no-vacuum",
        ];
        succeed([python, simulator("lorentz"), prefix, kind, "--grains=0.06", "--descan=2", ...flags.filter(Boolean)]);
        const { data } = readNpy(`${prefix}_deflection.npy`);
        const truth = [data.subarray(0, 56 * 56), data.subarray(56 * 56)];
        return { scan: await open(`${prefix}.npy`, OPTICS), truth, given: { rotationDeg, transposed }, prefix };
      }),
    ]),
  );
  const vacuum = async () => await open(`${(await made.wall()).prefix}_vacuum.npy`);
  const measured = async (kind, options) => {
    const { scan, given } = await made[kind]();
    return await fields(scan, { ...given, vacuum: await vacuum(), ...options });
  };

  for (const kind of Object.keys(ORIENTATIONS)) {
    withPython(`the ${kind} is within 1 µrad, and screen takes off its descan alone`, async () => {
      const { scan, truth, given } = await made[kind]();
      const { arrays, results, warnings } = await measured(kind);
      expect(missOf([arrays.deflection_row, arrays.deflection_col], truth)).toBeLessThan(1);
      expect([results.confidence, results.zero.from, warnings]).toEqual(["high", "vacuum", []]);
      const { downScanPx, acrossScanPx, bendPx } = (await screen(scan, given)).results.corrected.descan;
      const found = [downScanPx, acrossScanPx, bendPx.downScan, bendPx.acrossScan].flat();
      expect(largestDifference(found, [2, 0, 0, 2, 0, 0.3, 0.3, 0])).toBeLessThan(0.1);
    });
  }

  withPython("a beam that is pushed to the right has met B that points down the scan", async () => {
    const { arrays, results } = await measured("wall", { thicknessNm: 20 });
    expect([column(arrays.magnetic_row, 10), column(arrays.magnetic_row, 45)]).toEqual([
      expect.closeTo(-1, 1),
      expect.closeTo(1, 1),
    ]);
    expect(results.units.magnetic).toBe("T");
    // Above the vortex's core the beam is pushed down, so B points left.
    const { magnetic_col } = (await measured("vortex")).arrays;
    expect(
      mean(magnetic_col.data.filter((_, at) => Math.abs((at % 56) - 27.5) < 2 && at > 56 * 8 && at < 56 * 20)),
    ).toBeWithin(-21, -19);
  });

  withPython("the junction has its step, E points down the potential, and the high side is positive", async () => {
    const { scan, given } = await made.junction();
    const reference = { rows: [0, 56], cols: [40, 56] };
    for (const { arrays, results } of [await measured("junction"), await fields(scan, { ...given, reference })]) {
      expect([Math.abs(stepOf(arrays.phase) / 21.9 - 1) < 0.05, results.confidence]).toEqual([true, "high"]);
      expect(column(arrays.electric_col, 17)).toBeWithin(-19.8, -18.9);
      // 20 V in 150 nm, times the permittivity.
      expect(mean([8, 10, 12].map((col) => column(arrays.charge_density, col)))).toBeWithin(-0.0078, -0.007);
      expect(mean([22, 24, 26].map((col) => column(arrays.charge_density, col)))).toBeWithin(0.007, 0.0078);
    }
    const { arrays, results } = await screen(scan, given);
    expect(Math.abs((stepOf(arrays.idpc) * results.idpcToRadians) / 21.9 - 1)).toBeLessThan(0.05);
  });

  withPython("a reconstruction takes off the same descan, and a vacuum's centres serve as the vacuum", async () => {
    const { scan, given } = await made.wall();
    const { corrected } = (await ssb(scan, { ...given, aberrations: { C10: 0 } })).results;
    expect(largestDifference(corrected.descan.acrossScanPx, [0, 2])).toBeLessThan(0.1);
    const centres = (await fields(await vacuum())).arrays.disk_centre;
    const [direct, byCentres] = [await measured("wall"), await measured("wall", { vacuum: centres })];
    expect(largestDifference(direct.arrays.shift_col.data, byCentres.arrays.shift_col.data)).toBeLessThan(0.01);
  });

  withPython("the rotation is measured but for 180°, which neither analysis claims to know", async () => {
    const { scan } = await made.vortex();
    const { results, warnings } = await fields(scan, { vacuum: await vacuum() });
    expect([degreesApart(results.rotationDeg, 70) < 1, results.transposed, results.confidence]).toEqual([
      true,
      true,
      "low",
    ]);
    expect(warnings.join()).toMatch(/every sign may be reversed/);
    expect((await screen(scan)).results.confidence).toBe("low");
    expect((await measured("vortex", { rotationDeg: -80 })).warnings.join()).toMatch(/not the -80° that was given/);
  });

  withPython("the command says what zero is, and does not reuse the result of another vacuum", async () => {
    const { prefix } = await made.wall();
    const out = scratch();
    const words = [
      "fields",
      `${prefix}.npy`,
      ..."--voltage 200 --semiangle 0.5 --step 10nm --rotation 30 --no-transpose".split(" "),
      "--out",
      out,
    ];
    expect(cli([...words, "--vacuum", `${prefix}_vacuum.npy`]).stdout).toMatch(
      /Zero +the vacuum scan.*cannot tell magnetic from electric/s,
    );
    expect(readFileSync(join(out, "report.html"), "utf8")).toContain("If magnetic");
    const swapped = JSON.parse(cli([...words, "--vacuum", `${prefix}.npy`, "--json"]).stdout);
    expect([swapped.reused, swapped.results.confidence]).toEqual([undefined, "low"]);
  });
});

const wall =
  (px, at = 0) =>
  (_, col) => [0, px * Math.tanh(30 * (col - at))];
const junction = (reach, at) => (_, col) => [0, 1.5 * Math.max(0, 1 - Math.abs(col - at) / reach)];
const plane = (row, col) => [1.5 * row + 0.5 * col, col - 0.7 * row];
const curved = (row, col) => [1.5 * row + 2 * col * col, col - 3 * row * row + row * col];
const fringe = (row, col) => [row, col + 0.7].map((part) => (0.4 * part) / (row * row + (col + 0.7) ** 2));
const vacuumOf = (setting) => deflected({ ...setting, field: NONE, grains: 0, bragg: 0, seed: 2 }).scan;

describe("the edge", () => {
  test.each([
    ["a hundredth of a pixel", { field: wall(0.01), dose: 20000 }, 0.003],
    ["many pixels", { field: wall(6), size: 48, descan: plane }, 0.03],
    ["strong grains", { field: wall(0.7), grains: 0.3, descan: curved }, 0.05],
    ["a small disk among others", { field: wall(0.5), radius: 4, size: 24, bragg: 0.3 }, 0.08],
    ["a soft rim", { field: wall(0.7), width: 1.3 }, 0.07],
    ["a rough rim", { field: wall(0.1), rough: 0.5, dose: 3000 }, 0.01],
    ["a rim that the detector cuts", { field: wall(0.7), centre: [8, 20] }, 0.03],
    ["one electron a pixel", { field: wall(0.7), dose: 1 }, 0.35],
  ])("is followed with %s", async (_, changes, mostPx) => {
    const setting = { side: 12, ...changes };
    const { scan, truth } = deflected(setting);
    const result = await fields(scan, { ...UPRIGHT, vacuum: vacuumOf(setting) });
    expect(missOf(shiftOf(result), truth)).toBeLessThan(mostPx);
    expect([result.results.confidence, result.results.lostPositions]).toEqual(["high", 0]);
  });

  test("is the same on the reference, past an empty frame, a torn one, a ray and a masked pixel", async () => {
    const { data, truth } = deflected({ side: 12, field: wall(4), centre: [9, 20] });
    data.fill(0, 1600 * 26, 1600 * 27);
    data[1600 * 50 + 40 * 20 + 16] = 1e5;
    data.copyWithin(1600 * 85 + 120, 1600 * 85, 1600 * 86 - 120);
    const mask = new Uint8Array(1600).with(40 * 9 + 35, 1);
    const scan = wrap({ data, shape: [12, 12, 40, 40] }).select({ mask });
    const [tuned, plain] = [await fields(scan, UPRIGHT), await fields(scan, { ...UPRIGHT, backend: "reference" })];
    const centres = [tuned, plain].map(({ arrays }) => arrays.disk_centre.data.map((own) => own || 0));
    expect(largestDifference(...centres)).toBeLessThan(1e-3);
    expect(largestDifference(tuned.arrays.shift_col.data, truth[1])).toBeLessThan(0.12);
  });
});

describe("without a vacuum", () => {
  test.each([
    ["unequal domains", { field: wall(0.7, 0.2), descan: curved }, "mean"],
    ["fine stripes", { field: (_, col) => [0, Math.tanh(6 * Math.sin(25 * col))], descan: plane }, "mean"],
    ["a junction in the middle, which is like a bowl", { field: junction(0.3, 0), descan: plane }, "sides"],
    ["a narrow junction between the sampled cells", { field: junction(0.06, 0.25) }, "sides"],
  ])("%s and descan come apart", async (_, setting, zero) => {
    const { scan, truth } = deflected({ size: 28, radius: 8, ...setting });
    const [screened, measured] = [await screen(scan, UPRIGHT), await fields(scan, UPRIGHT)];
    const expected = zero === "mean" ? lessMean(truth) : truth;
    expect([screened.results.field.zero, measured.results.zero.from]).toEqual([zero, zero]);
    expect([screened.results.confidence, measured.results.confidence]).toEqual(["high", "low"]);
    expect(missOf(dpcOf(screened), expected)).toBeLessThan(0.07);
    expect(missOf(shiftOf(measured), expected)).toBeLessThan(0.04);
  });

  test("a field with no even area is left in, with a doubt that --no-descan settles", async () => {
    const { scan, truth } = deflected({ size: 28, radius: 8, field: fringe });
    const result = await screen(scan, UPRIGHT);
    expect(missOf(dpcOf(result), lessMean(truth))).toBeLessThan(0.05);
    expect([result.results.confidence, result.warnings.join()]).toEqual([
      "low",
      expect.stringContaining("no even area"),
    ]);
    expect((await screen(scan, { ...UPRIGHT, descan: false })).results.confidence).toBe("high");
  });

  test("the flanks of a wave are not taken for even areas", async () => {
    const { scan, truth } = deflected({ size: 28, radius: 8, field: (_, col) => [0, Math.sin(9 * col)] });
    expect(missOf(dpcOf(await screen(scan, UPRIGHT)), truth)).toBeLessThan(0.08);
  });

  test("descan that runs against a wall is told from it", async () => {
    const { scan, truth } = deflected({ size: 28, radius: 8, field: wall(0.7), descan: (_, col) => [0, -2 * col] });
    expect(missOf(dpcOf(await screen(scan, UPRIGHT)), truth)).toBeLessThan(0.07);
  });

  test("grains are no field, and a smooth move is descan if the reference shares it", async () => {
    const { scan, truth } = deflected({ size: 28, radius: 8, descan: plane, grains: 0.1 });
    expect((await screen(scan, UPRIGHT)).results.field).toBeUndefined();
    const result = await fields(scan, { ...UPRIGHT, reference: { rows: [0, 12], cols: [0, 12] } });
    expect([missOf(shiftOf(result), truth) < 0.04, result.results.confidence]).toEqual([true, "high"]);
    expect((await fields(scan, UPRIGHT)).warnings.join()).toMatch(/a smooth field looks the same/);
  });

  test("descan that shows on one side of the scan only is doubted", async () => {
    const { scan } = deflected({ size: 28, radius: 8, field: junction(0.35, -0.2), descan: curved });
    const { warnings } = await fields(scan, { ...UPRIGHT, reference: { rows: [0, 32], cols: [24, 32] } });
    expect(warnings.join()).toMatch(/one side of the scan only/);
  });

  test("a reference that lies across a wall is doubted", async () => {
    const { scan } = deflected({ side: 24, size: 28, radius: 8, field: wall(0.7) });
    const { warnings } = await fields(scan, { ...UPRIGHT, reference: { rows: [0, 12], cols: [6, 18] } });
    expect(warnings.join()).toMatch(/within the reference region/);
  });
});

test("a vacuum or a reference that does not suit the scan is refused", async () => {
  const { scan } = deflected({ side: 4 });
  const messageOf = async (options) => (await failureOf(fields(scan, options))).message;
  expect(await messageOf({ vacuum: deflected({ side: 4, size: 30 }).scan })).toMatch(/30 × 30.*40 × 40/);
  expect(await messageOf({ vacuum: deflected({ side: 4, dose: 0 }).scan })).toMatch(/show no disk/);
  expect(await messageOf({ vacuum: deflected({ side: 4, radius: 6 }).scan })).toMatch(/show no disk/);
  expect(await messageOf({ vacuum: "vacuum.npy" })).toMatch(/not by a name/);
  expect(await messageOf({ reference: { rows: [0, 9], cols: [0, 2] } })).toMatch(/0:9/);
});
