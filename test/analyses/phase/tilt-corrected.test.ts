// Parallax with given aberrations, its transfer function, and its export as MRC.
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { scorePhase } from "../../../bench/analyses/ptycho-score.ts";
import { parallax, save, saveBundle } from "../../../mod.ts";
import { acquisition } from "../../support/acquisitions.ts";
import { cli, degreesApart, failureOf, runPython, scratch, withPython } from "../../support/tools.ts";

const aberrations = { C10: -10, C12: 1, phi12: 0.4 };
const right = { aberrations, rotationDeg: 120, transposed: true };
const sizes = { scanShape: [64, 64], cellSteps: 64, electronsPerFrame: 1e5 };
const glass = (probe = right) => acquisition({ ...sizes, ...probe });
const correlationOf = async (probe) => {
  const { dataset, phase } = await glass(probe);
  const { arrays } = await parallax(dataset, { ...probe, amplitudeContrast: 0 });
  return scorePhase(arrays.phase.data, phase).correlation;
};

test("given values stay, and are checked", async () => {
  const { dataset } = await glass();
  const { results } = await parallax(dataset, { aberrations });
  expect(results).toMatchObject({ aberrations, transposed: true, fitted: [], confidence: "high" });
  expect(degreesApart(results.rotationDeg, 120)).toBeLessThan(4);
  const wrong = await parallax(dataset, { ...right, aberrations: { ...aberrations, C10: -14 } });
  expect([wrong.results.confidence, wrong.warnings.join()]).toEqual([
    "low",
    expect.stringContaining("not the C10 -14"),
  ]);
});

test("a fit finds what was left out", async () => {
  const { results } = await parallax((await glass()).dataset, { aberrations: { C10: -10 }, fit: true });
  expect(results).toMatchObject({ aberrations: { C10: -10 }, fitted: ["C12", "phi12", "rotation"] });
  expect(results.aberrations.C12).toBeCloseTo(1, 0);
});

test("the phase has the specimen's sign on either side of focus", async () => {
  for (const C10 of [-10, 10])
    expect(await correlationOf({ ...right, aberrations: { ...aberrations, C10 } })).toBeGreaterThan(0.9);
});

test("coma and spherical aberration are corrected too", async () => {
  const probe = { ...right, aberrations: { C10: -10, C21: 150, phi21: 1, C30: 8000 } };
  expect(await correlationOf(probe)).toBeGreaterThan(0.9);
});

withPython("an MRC file is valid, and has the values and the pixel's size", async () => {
  const { dataset } = await acquisition({ ...right, ...sizes, scanShape: [40, 44] });
  const result = await parallax(dataset, { ...right, upsample: 2 });
  const folder = scratch();
  await saveBundle(result, join(folder, "bundle"));
  expect(cli(["convert", join(folder, "bundle"), join(folder, "phase.mrc")]).stdout).toEndWith(": phase\n");
  await save(result, join(folder, "image.mrc"), { array: "image" });
  for (const name of ["phase", "image"]) {
    const { values, voxel, ...rest } = JSON.parse(runPython("check_mrc.py", join(folder, `${name}.mrc`)));
    expect(rest).toEqual({ isValid: true, shape: [80, 88] });
    for (const size of voxel) expect(size).toBeCloseTo(0.11, 6);
    expect(Float32Array.from(values)).toEqual(Float32Array.from(result.arrays[name].data));
  }

  const path = join(folder, "refused.mrc");
  expect((await failureOf(() => save(result, path, { array: "overlap" }))).message).toContain("image, phase");
  expect((await failureOf(() => save(dataset, path))).message).toContain("for a bundle");
  expect(existsSync(path)).toBe(false);
});
