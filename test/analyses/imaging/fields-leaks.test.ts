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
