// Whatever rests on finding the direct beam hands on the doubt about it.
import { expect, spyOn, test } from "bun:test";
import { centerOfMass, image, pattern, screen, virtualImages, wrap } from "../../mod.ts";

function scanOf(centres) {
  const isLit = (at) => centres.some(([row, col]) => Math.hypot(((at >> 6) % 64) - row, (at % 64) - col) <= 6);
  return wrap({ data: Uint16Array.from({ length: 16 * 64 * 64 }, (_, at) => 50 * isLit(at)), shape: [4, 4, 64, 64] });
}

const mask = { kind: "disk", radiusPx: 6 };

test("two equal disks leave every function in the same doubt", async () => {
  using warn = spyOn(console, "warn").mockImplementation(() => {});
  const scan = scanOf([
    [32, 20],
    [32, 43],
  ]);
  const { results, warnings } = await image(scan);
  expect([results.confidence, warnings]).toEqual(["low", [expect.stringContaining("in doubt")]]);
  expect((await screen(scan)).warnings).toContain(warnings[0]);
  const images = await virtualImages(scan, { mask });
  expect([Object.keys(images), images.mask.warnings]).toEqual([["mask"], warnings]);
  expect((await centerOfMass(scan, { mask })).row.warnings).toEqual(warnings);
  expect(warn.mock.calls).toEqual(Array(2).fill([expect.stringContaining(warnings[0])]));

  expect((await virtualImages(scan, { mask }, { disk: results.disk })).mask.warnings).toEqual([]);
  expect((await pattern(scan, "mean")).warnings).toEqual([]);
});

test("one disk leaves none", async () => {
  const scan = scanOf([[32, 20]]);
  expect((await image(scan)).results.confidence).toBe("high");
  expect((await virtualImages(scan, { mask })).mask.warnings).toEqual([]);
});
