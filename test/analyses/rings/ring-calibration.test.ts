// What radial measures from rings, what it calibrates by them, and how sure it says that it is.
import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { open, radial, screen } from "../../../mod.ts";
import { mean } from "../../../src/core/maths.ts";
import { encodeNpy } from "../../../src/core/npy.ts";
import { powder } from "../../support/powder.ts";
import { cli, failureOf, fixture, publicData, readJson, scratch, withPublicData } from "../../support/tools.ts";

const GOLD_111 = 4.0782 / Math.sqrt(3);
const PIXEL = 1 / (GOLD_111 * 25);
const ring = (spacingAngstrom, radiusPx) => ({ ring: { spacingAngstrom, ...(radiusPx && { radiusPx }) } });
const rootMeanSquare = (values) => Math.sqrt(mean(values.map((value) => value ** 2)));

test.each([1, 1.4, 2])("gold's 200 ring does not pull its 111, at a width of %p px", async (sigmaPx) => {
  const { scan } = powder(1, { sigmaPx, dose: 1800 });
  for (const options of [
    ring(GOLD_111),
    ring(GOLD_111, 25),
    ...(sigmaPx < 2 ? [ring(4.0782 / 2, 29)] : []),
    { standard: "au" },
    { standard: [2.3546, 2.0391, 1.4419, 1.2296] },
  ]) {
    const { results } = await radial(scan, options);
    expect([options, Math.abs(results.pixelPerAngstrom / PIXEL - 1) < 0.003, results.confidence]).toEqual([
      options,
      true,
      "high",
    ]);
  }
});

test("stated errors are within a factor of 1.5 of the true ones", async () => {
  const [centre, stretch, pixel] = [[], [], []];
  for (let seed = 0; seed < 24; seed++) {
    const made = powder(seed, { stretch: 1.04, dose: 8, stop: seed % 2 ? "rod" : undefined });
    const { results } = await radial(made.scan, { standard: "Au" });
    centre.push(
      Math.hypot(results.disk.row - made.centre[0], results.disk.col - made.centre[1]) / results.centreErrorPx,
    );
    stretch.push((results.ellipse.stretch - 1.04) / results.stretchError);
    pixel.push((results.pixelPerAngstrom - PIXEL) / results.pixelError);
  }
  const ratios = [centre, stretch, pixel].map(rootMeanSquare);
  expect([ratios, ratios.every((ratio) => ratio > 1 / 1.5 && ratio < 1.5)]).toEqual([ratios, true]);
});

test.each([0.1, 0.5])("a texture of %p is no ellipse", async (texture) => {
  const { results } = await radial(powder(1, { kind: "glass", texture, beamPx: 6, dose: 1800 }).scan);
  expect([results.ellipse, results.confidence]).toEqual([undefined, "high"]);
});

test("curved descan is removed, and keeping it is doubted", async () => {
  const shiftAt = (row, col) => [0.25 * (row - 3.5) ** 2, -0.25 * (col - 3.5) ** 2];
  const { scan } = powder(1, { scanShape: [8, 8], sigmaPx: 1, dose: 50, shiftAt });
  const { results, arrays } = await radial(scan);
  expect(results.descan.bendPx).toMatchObject({ downScan: [expect.closeTo(4, 1), expect.closeTo(0, 1)] });
  const profile = arrays.radial_mean.data;
  expect([profile[25] > 53, profile[29] > 1.4 * profile[27], results.ellipse]).toEqual([true, true, undefined]);
  const kept = await radial(scan, { descan: false });
  expect([kept.results.confidence, kept.warnings.join()]).toEqual(["low", expect.stringContaining("wanders")]);
});

test("vacuum, one crystal and the wrong standard are refused", async () => {
  using silicon = await open(fixture("nanobeam/silicon.h5"));
  for (const scan of [powder(1, { kind: "vacuum", dose: 50 }).scan, powder(1, { kind: "spots" }).scan, silicon])
    for (const options of [ring(3.135), ring(3.135, 24), { standard: "Si" }])
      expect((await failureOf(radial(scan, options))).message).toContain("no ring");
  for (const [kind, standard] of [
    ["gold", "Si"],
    ["gold", "TlCl"],
    ["glass", "Au"],
  ])
    expect((await failureOf(radial(powder(1, { kind }).scan, { standard }))).message).toContain(
      `ratios of ${standard}`,
    );
  expect((await failureOf(radial(silicon, { standard: "gold leaf" }))).message).toContain("one of Au, Al");
});

test("a stop's shadow is not taken for the aperture", async () => {
  const options = { semiangleMrad: 1, voltageKv: 200 };
  const { scan } = powder(1, { stop: "wire", scanShape: [3, 3], dose: 100 });
  const { results, arrays, warnings } = await radial(scan, options);
  expect([results.pixelPerAngstrom, arrays.radius_per_angstrom]).toEqual([undefined, undefined]);
  expect(warnings.join()).toContain("radii are in pixels");
  expect((await screen(scan, { ...options, stepAngstrom: 10 })).results.idpcToRadians).toBeUndefined();
  const open = await radial(powder(1, { beamPx: 5 }).scan, options);
  expect(open.results.pixelPerAngstrom * 5 * 25.08).toBeCloseTo(1, 1);
});

test("a centre or an ellipse that is given, and wrong, is doubted", async () => {
  const { scan, centre } = powder(1, { stretch: 1.08, angleDeg: 20 });
  const confidenceWith = async (options) => (await radial(scan, options)).results.confidence;
  const disk = { row: centre[0], col: centre[1], radiusPx: 3 };
  expect(await confidenceWith({ disk, ellipse: { stretch: 1.08, angleDeg: 20 } })).toBe("high");
  expect(await confidenceWith({ disk: { ...disk, row: disk.row + 3 } })).toBe("low");
  expect(await confidenceWith({ ellipse: { stretch: 1, angleDeg: 0 } })).toBe("low");
});

test("fluctuation is the specimen's alone, through a camera with a pedestal and a garbage frame", async () => {
  const settings = { kind: "glass", texture: 0.3, scanShape: [8, 8], dose: 10, side: 96, centre: [47.3, 48.6] };
  const camera = (counts, random, position) =>
    position === 21 ? 5000 * random.uniform() : 200 + 30 * counts + 8 * random.normal();
  for (const { scan } of [powder(1, settings), powder(1, { ...settings, camera })]) {
    const { arrays } = await radial(scan);
    // The halo is 1 high on a glow of 0.092, and a cosine's variance is a half. Shot noise alone would add 0.09.
    expect(mean(arrays.fluctuation.data.subarray(29, 32))).toBeCloseTo(0.5 * (0.3 / 1.092) ** 2, 1.8);
    expect(Math.abs(mean(arrays.fluctuation_between_positions.data.subarray(25, 36)))).toBeLessThan(2e-4);
  }
});

test("a standard's bundle calibrates other files, and the report tells one story", () => {
  const folder = scratch();
  const saved = (name, { data, scanShape, side }) => {
    writeFileSync(
      join(folder, name),
      Buffer.concat([encodeNpy({ dtype: "uint32", shape: [...scanShape, side, side], data })].flat()),
    );
    return join(folder, name);
  };
  const lens = { stretch: 1.05, angleDeg: 30 };
  const gold = saved(
    "gold.npy",
    powder(1, { ...lens, scanShape: [4, 4], dose: 100, shiftAt: (row) => [0.5 * row, 0] }),
  );
  const crystal = saved("crystal.npy", powder(2, { ...lens, kind: "spots" }));
  const run = (name, ...words) => {
    const out = join(folder, name);
    expect(cli([...words, "--out", out])).toMatchObject({ status: 0 });
    return readJson(join(out, "manifest.json")).results;
  };
  run("standard", "radial", gold, "--standard", "Au", "--bin", "1");
  const report = readFileSync(join(folder, "standard", "report.html"), "utf8");
  expect([report.includes("How sure this is"), report.includes("; removed"), report.includes("not corrected")]).toEqual(
    [true, true, false],
  );

  const calibration = ["--calibration", join(folder, "standard")];
  const ellipse = { stretch: expect.closeTo(1.05, 2.5), angleDeg: expect.closeTo(30, -0.3) };
  expect(run("profiles", "radial", crystal, "--bin", "2", ...calibration)).toMatchObject({
    pixelPerAngstrom: expect.closeTo(2 * PIXEL, 4),
    ellipse,
  });
  expect(run("screened", "screen", crystal, ...calibration).corrected).toMatchObject({ ellipse });
  expect(cli(["screen", crystal, "--calibration", join(folder, "profiles")]).stderr).toContain("holds no calibration");
});

withPublicData("real rings: bismuth by its first, and gold by all", async () => {
  using bismuth = await open(join(publicData, "real", "bismuth.dm4"));
  expect((await radial(bismuth, ring(3.28))).results.ringRadiusPx).toBeCloseTo(38.9, 1);
  expect((await failureOf(radial(bismuth, { standard: "Au" }))).code).toBe("no-signal");
  using gold = await open(join(publicData, "real", "au_xgrating_20cm.tif"));
  const [all, first] = [await radial(gold, { standard: "Au" }), await radial(gold, ring(GOLD_111))];
  expect(all.results.calibratingRings.length).toBeGreaterThan(2);
  expect(all.results.pixelPerAngstrom / first.results.pixelPerAngstrom).toBeCloseTo(1, 2.2);
  expect((await failureOf(radial(gold, { standard: "Si" }))).code).toBe("no-signal");
});
