// Virtual images against sums made by hand, on a rectangular detector of odd size.
import { expect, test } from "bun:test";
import { image, open, openBundle, read, screen, wrap } from "../../../mod.ts";
import { cli, demo, failureOf, scratch } from "../../support/tools.ts";

const [ROWS, COLS] = [33, 36];

function sumsOver(data, weightAt) {
  const sums = new Float64Array(data.length / (ROWS * COLS));
  for (const [at, count] of data.entries())
    sums[Math.floor(at / (ROWS * COLS))] += count * weightAt(Math.floor(at / COLS) % ROWS, at % COLS);
  return [...sums];
}

test("the command's detectors, and the maximum pattern of a region", async () => {
  const out = scratch();
  const detectors = ["spot=disk:3@10,20.5", "ring=annulus:25:50mrad", "box=rectangle:2:5,30:36"];
  const words = "--region 3:10,5:14 --semiangle 25 --disk 16,17,8 --pattern max".split(" ");
  expect(
    cli(["image", demo, ...words, ...detectors.flatMap((text) => ["--detector", text]), "--out", out]).status,
  ).toBe(0);
  const { arrays } = await openBundle(out);
  const { data } = await read(await open(demo, { region: { rows: [3, 10], cols: [5, 14] } }));
  const inside = {
    spot: (row, col) => Math.hypot(row - 10, col - 20.5) <= 3,
    ring: (row, col) => Math.hypot(row - 16, col - 17) > 8 && Math.hypot(row - 16, col - 17) <= 16,
    box: (row, col) => row >= 2 && row < 5 && col >= 30,
  };
  for (const [name, weightAt] of Object.entries(inside))
    expect([arrays[name].shape, Array.from(arrays[name].data, Number)]).toEqual([[7, 9], sumsOver(data, weightAt)]);
  const greatest = new Uint16Array(ROWS * COLS);
  for (const [at, count] of data.entries())
    greatest[at % greatest.length] = Math.max(greatest[at % greatest.length], count);
  expect(arrays.max_dp.data).toEqual(greatest);
});

test("by default it gives screening's bright and dark fields, and its mean pattern", async () => {
  const scan = await open(demo);
  const [ours, screened] = [await image(scan), await screen(scan)];
  for (const name of ["bf", "adf", "mean_dp"]) expect(ours.arrays[name]).toEqual(screened.arrays[name]);
});

test("weights are recorded by their hash, and a detector off the pattern is warned of", async () => {
  const scan = wrap({ data: Uint8Array.from({ length: 24 }, (_, at) => at), shape: [1, 2, 3, 4] });
  const weights = new Float64Array(12).fill(0.5);
  const masks = { half: { kind: "weights", weights }, lost: { kind: "disk", radiusPx: 1, center: [90, 90] } };
  const { arrays, parameters, warnings } = await image(scan, { masks });
  expect([...arrays.half.data]).toEqual([33, 105]);
  expect(parameters.masks.half).toEqual({ kind: "weights", sha256: expect.any(String) });
  expect(warnings.join()).toContain("lost covers no good pixel");
});

test.each(["a=disk:3,5", "a=annulus:3", "disk:3", "../a=disk:3", "mean_dp=disk:3", "a=annulus:9:2@1,1"])(
  "--detector %s is wrong usage",
  (text) => expect(cli(["image", demo, "--detector", text]).status).toBe(2),
);

test("a mask with a misspelt size is refused", async () => {
  const error = await failureOf(image(await open(demo), { masks: { a: { kind: "disk", radius: 3 } } }));
  expect(error.message).toStartWith("masks must be");
});
