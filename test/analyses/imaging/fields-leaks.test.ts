// What gets into the deflection beside the field: the shading of a small, blurred disk, and drift during the scan.
import { expect, test } from "bun:test";
import { fields } from "../../../mod.ts";
import { deflected, missOf } from "../../support/deflected.ts";

const UPRIGHT = { rotationDeg: 0, transposed: false };
const SMALL = { side: 24, size: 28, radius: 8, width: 1, dose: 2e4 };
const stripes = (row, col) => [0.6, 0.8].map((part) => 0.1 * part * Math.cos(16 * (0.6 * row + 0.8 * col)));

test.each([
  [0, "high"],
  [0.2, "low"],
])("a weak field among grains of %d has %s confidence", async (grains, confidence) => {
  const { scan, truth } = deflected({ ...SMALL, field: stripes, grains });
  const { arrays, results, warnings } = await fields(scan, { ...UPRIGHT, vacuum: deflected(SMALL).scan });
  const isSpoiled = missOf([arrays.shift_row, arrays.shift_col], truth) > 0.02;
  expect([results.confidence, warnings.join().includes("gets into its edge")]).toEqual([confidence, isSpoiled]);
});

test("a reference that varies after a vacuum scan points to drift", async () => {
  const { scan } = deflected({ ...SMALL, descan: (row) => [0.4 * row, 0] });
  const reference = { rows: [0, 24], cols: [0, 4] };
  const { warnings } = await fields(scan, { ...UPRIGHT, reference, vacuum: deflected(SMALL).scan });
  expect(warnings.join()).toContain("drifted during the scan");
  expect(warnings.join()).not.toContain("--vacuum");
});

test.each([
  ["drift", (row) => [0, 0.15 * (row + 0.5)], () => [0, 0]],
  [
    "wobble",
    (row, col) => [0.08 * Math.sin(31 * row + 10 * col), 0],
    (row, col) => [0.08 * Math.cos(31 * row + 10 * col), 0],
  ],
])("the stated noise takes in the beam's %s", async (_, descan, inVacuum) => {
  const { scan, truth } = deflected({ ...SMALL, field: stripes, descan });
  const vacuum = deflected({ ...SMALL, descan: inVacuum }).scan;
  const { arrays, results, warnings } = await fields(scan, { ...UPRIGHT, vacuum });
  expect((Math.SQRT2 * results.noisePx) / missOf([arrays.shift_row, arrays.shift_col], truth)).toBeWithin(0.7, 1.4);
  expect([results.confidence, warnings.join().includes("going by its curl")]).toEqual(["low", true]);
});

test("a vacuum whose rim is sharper than the specimen's gives the same descan", async () => {
  const given = { ...SMALL, size: 40, radius: 11, side: 16, descan: (_, col) => [0, 0.16 * col] };
  const vacuum = deflected({ ...given, width: 0.35 }).scan;
  const { arrays } = await fields(deflected({ ...given, width: 0.9 }).scan, { ...UPRIGHT, vacuum });
  const still = new Float64Array(16 * 16);
  expect(missOf([arrays.shift_row, arrays.shift_col], [still, still])).toBeLessThan(0.006);
});
