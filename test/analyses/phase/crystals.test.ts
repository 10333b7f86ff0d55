// Real crystals, simulated by abTEM: every command is right, or says that it is not sure.
import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isRight } from "../../../bench/crystals/judge.ts";
import { open, parallax, read, saveBundle, screen, ssb, wrap } from "../../../mod.ts";
import { correlation } from "../../../src/core/maths.ts";
import { Random } from "../../../src/core/random.ts";
import { cli, degreesApart, demo, failureOf, fixture, readJson, readNpy, scratch } from "../../support/tools.ts";

async function crystal(name, changes = {}) {
  const truth = readJson(fixture(`crystals/${name}_truth.json`));
  const calibration = { voltageKv: truth.voltage, semiangleMrad: truth.semiangle, stepAngstrom: truth.step };
  const scan = await open(fixture(`crystals/${name}.h5`), { ...calibration, ...changes });
  return { scan, truth, calibration, phase: readNpy(fixture(`crystals/${name}_phase.npy`)).data };
}

const fit = (scan, options) => ssb(scan, { fit: true, ...options });

describe.each(["graphene", "mos2", "srtio3"])("%s", (name) => {
  test("the fits are right, and sure unless it is too strong, and screening is not wrong and sure", async () => {
    const { scan, truth } = await crystal(name);
    const isStrong = name === "srtio3";
    for (const { results, warnings } of [await fit(scan), await parallax(scan)]) {
      expect([isRight(results, truth), results.confidence]).toEqual([true, isStrong ? "low" : "high"]);
      expect(warnings.join().includes("too thick or heavy")).toBe(isStrong);
    }
    const { results } = await screen(scan);
    expect(isRight(results, truth) || results.confidence === "low").toBe(true);
  });

  test("descan and stretch are measured where they are, and only there", async () => {
    const { scan, truth } = await crystal(name);
    const { descan, ellipse } = (await fit(scan)).results.corrected ?? {};
    expect([descan !== undefined, ellipse !== undefined]).toEqual([truth.descan > 0, truth.stretch > 1]);
    expect(Math.abs((ellipse?.stretch ?? 1) - truth.stretch)).toBeLessThan(0.01);
    const moves = descan ? [...descan.downScanPx, ...descan.acrossScanPx] : [0, 0, 0, 0];
    for (const [i, share] of [1, 0, 0.3, -1].entries())
      expect(Math.abs(moves[i] - share * truth.descan)).toBeLessThan(0.3);
  });

  test.each([0.1, 0.5, 0.8, 1.3, 2, 10])("%p times the step is never trusted", async (factor) => {
    const { truth } = await crystal(name);
    const { scan } = await crystal(name, { stepAngstrom: factor * truth.step });
    const outcome = await fit(scan).catch((error) => error);
    expect(outcome.results?.confidence ?? outcome.code).toBeOneOf(["low", "no-signal"]);
  });
});

test.each(["graphene", "mos2"])("the defocus of %s has no bias, and its atoms come out bright", async (name) => {
  const { scan, truth, phase } = await crystal(name);
  const { results, arrays } = await fit(scan);
  expect(Math.abs(results.aberrations.C10 / (truth.aberrations.C10 - truth.thickness / 2) - 1)).toBeLessThan(0.04);
  expect(correlation(arrays.phase.data, phase)).toBeGreaterThan(0.5);
});

test.each([{}, { bin: 2 }])("with %j, a hot pixel in a wandering disk is left out of the fit", async (selection) => {
  const { scan, truth, calibration } = await crystal("mos2");
  const { data, shape } = await read(scan);
  const [, , height, width] = shape;
  const hot = ((height >> 1) + 4) * width + (width >> 1) - 3;
  const counts = Uint16Array.from(data, (count, at) => (at % (height * width) === hot ? 60_000 : count));
  const spoilt = wrap({ data: counts, shape }, { ...calibration, ...selection });
  const { results, arrays, warnings, source } = await fit(spoilt);
  const clean = await fit(scan.select(selection));
  expect(correlation(arrays.phase.data, clean.arrays.phase.data)).toBeGreaterThan(0.99);
  expect([truth.descan > 0, isRight(results, truth), results.confidence]).toEqual([true, true, "high"]);
  expect([warnings.join(), source.badPixels.count]).toEqual([expect.stringContaining("Treated as bad: 1 unmasked"), 0]);
});

test("a region of two periods is not trusted", async () => {
  const { scan } = await crystal("mos2", { region: { rows: [0, 18], cols: [0, 17] } });
  const { results, warnings } = await fit(scan);
  expect([results.confidence, warnings.join()]).toEqual(["low", expect.stringContaining("larger --region")]);
});

test("a wrong step is named, with its factor", async () => {
  const { scan } = await crystal("mos2", { stepAngstrom: 0.36 * 1.25 });
  const { results, warnings } = await fit(scan);
  expect(results.fit.stepFactor).toBeCloseTo(0.8, 1);
  expect(warnings.join()).toContain("Check --step");
});

test("descan is corrected in derived results alone, and not when it is declined", async () => {
  const { scan } = await crystal("mos2");
  const [found, declined] = [await screen(scan), await screen(scan, { descan: false })];
  for (const name of ["total", "bf", "com_row", "com_col"]) expect(found.arrays[name]).toEqual(declined.arrays[name]);
  const span = ({ arrays }) => Math.max(...arrays.idpc.data) - Math.min(...arrays.idpc.data);
  expect(span(found)).toBeLessThan(span(declined) / 3);
  expect(declined.results.corrected).toBeUndefined();
  for (const reconstruct of [fit, parallax]) {
    const { results, warnings } = await reconstruct(scan, { descan: false });
    expect([results.corrected, results.confidence]).toEqual([undefined, "low"]);
    expect(warnings.join()).toContain("--no-descan keeps");
  }
});

describe("what is given is kept, and contradicted if the data says otherwise", () => {
  test.each([
    [{ rotationDeg: 25 }, "high", /^$/],
    [{ rotationDeg: -155 }, "low", /inverted/],
    [{ rotationDeg: 45 }, "low", /shows 2[45]\.\d°/],
    [{ rotationDeg: 25, transposed: true }, "low", /Leave out --transpose/],
  ])("%j", async (given, confidence, warning) => {
    const scan = await open(demo, { semiangleMrad: 25 });
    const aberrations = { C10: -1.5 };
    for (const result of [
      await screen(scan, given),
      await ssb(scan, { ...given, aberrations }),
      await fit(scan, given),
    ]) {
      expect([result.results.rotationDeg, result.results.confidence]).toEqual([given.rotationDeg, confidence]);
      expect(result.warnings.filter((text) => !text.includes("--upsample")).join()).toMatch(warning);
    }
  });
});

test.each([3, 2])("partial bins of %p do not mislead a fit", async (scanBin) => {
  const region = scanBin === 2 ? { rows: [0, 39], cols: [0, 55] } : undefined;
  const { results } = await fit(await open(demo, { semiangleMrad: 25, scanBin, region }));
  expect(Math.abs(results.aberrations.C10 + 1.5)).toBeLessThan(0.4);
  expect(degreesApart(results.rotationDeg, 25)).toBeLessThan(3);
});

describe("on changed counts", () => {
  async function changed(name, change) {
    const { scan, calibration, truth } = await crystal(name);
    const { data, shape } = await read(scan);
    return { truth, scan: wrap(change(data, shape), calibration) };
  }

  test("lost frames and a flickering beam leave the fit right", async () => {
    const random = new Random(3);
    const { scan, truth } = await changed("mos2", (data, shape) => {
      const pixels = shape[2] * shape[3];
      const flicker = Array.from({ length: shape[0] }, () => 1 + 0.03 * random.normal());
      const lost = [333, 334, 600];
      const weight = (frame) => (lost.includes(frame) ? 0 : flicker[Math.floor(frame / shape[1])]);
      return { shape, data: Float32Array.from(data, (count, at) => count * weight(Math.floor(at / pixels))) };
    });
    expect(isRight((await fit(scan)).results, truth)).toBe(true);
  });

  test("oblong pixels do not read as astigmatism", async () => {
    const { scan, truth } = await changed("srtio3", (data, [rows, cols, height, width]) => {
      const narrow = width >> 1;
      const from = (at) => Math.floor(at / narrow) * width + 2 * (at % narrow);
      const length = rows * cols * height * narrow;
      return {
        shape: [rows, cols, height, narrow],
        data: Uint16Array.from({ length }, (_, at) => data[from(at)] + data[from(at) + 1]),
      };
    });
    const { results } = await fit(scan);
    expect([isRight(results, truth), results.corrected.ellipse.stretch]).toEqual([true, expect.closeTo(2 / 1.04, 1)]);
  });

  test("frames in a random order are noise: nothing is sure", async () => {
    const { scan } = await changed("srtio3", (data, shape) => {
      const pixels = shape[2] * shape[3];
      const order = new Random(5).sample(shape[0] * shape[1], shape[0] * shape[1]);
      return { shape, data: data.map((_, at) => data[order[Math.floor(at / pixels)] * pixels + (at % pixels)]) };
    });
    const { results, warnings } = await screen(scan);
    expect([results.confidence, warnings.join().includes("--rotation")]).toEqual(["low", true]);
    for (const run of [fit, parallax]) {
      const outcome = await run(scan).catch((error) => error);
      expect(outcome.results?.confidence ?? outcome.code).toBeOneOf(["low", "no-signal"]);
    }
  });

  test("vacuum has nothing to fit", async () => {
    const random = new Random(6);
    const { scan } = await changed("graphene", (data, shape) => {
      const pixels = shape[2] * shape[3];
      const level = (at) => (data[at % pixels] > 40 ? 170 : 0);
      return { shape, data: data.map((_, at) => Math.round(level(at) + Math.sqrt(level(at)) * random.normal())) };
    });
    expect((await screen(scan)).results.confidence).toBe("low");
    for (const run of [fit, parallax]) expect((await failureOf(run(scan))).code).toBe("no-signal");
  });

  test("with no dark field recorded, the report shows the other branch too", async () => {
    const { scan } = await crystal("graphene");
    const { disk } = (await screen(scan)).results;
    const mask = Uint8Array.from(
      { length: 45 * 47 },
      (_, at) => Math.hypot(Math.floor(at / 45) - disk.row, (at % 45) - disk.col) > 0.9 * disk.radiusPx,
    );
    const [result, folder] = [await fit(scan.select({ mask }), { disk }), scratch()];
    await saveBundle(result, folder);
    expect([result.results.confidence, result.warnings.join().includes("180°")]).toEqual(["low", true]);
    expect(readFileSync(join(folder, "report.html"), "utf8")).toContain("The other branch");
  });
});

test("the report says which terms were given, and shows the evidence", () => {
  const out = scratch();
  const words = "--voltage 80 --semiangle 25 --step 0.36 --fit --aberrations C12=0".split(" ");
  const { stdout } = cli(["ssb", fixture("crystals/mos2.h5"), ...words, "--out", out]);
  for (const line of [/C10.*fitted/, /C12.*given/, /Descan.*corrected/, /Confidence +high/])
    expect(stdout).toMatch(line);
  const report = readFileSync(join(out, "report.html"), "utf8");
  for (const text of ["Signal explained", "Strongest frequency", "Dark field"]) expect(report).toContain(text);
  expect(report).not.toContain("The other branch");
});
