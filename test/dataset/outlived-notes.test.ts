// A note is used only for the frames that it was written with.
import { expect, test } from "bun:test";
import { cpSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { encodeNpy, open, save, wrap } from "../../mod.ts";
import { diskScan, writeScan } from "../support/scans.ts";
import { fixture, readNpy, scratch } from "../support/tools.ts";

async function noted(scan = undefined) {
  const path = join(scratch(), "scan.npy");
  await save(await wrap(diskScan(1, scan), { stepAngstrom: 2 }), path);
  return path;
}
const stepAt = async (path, options = {}) => (await open(path, options)).calibration.stepAngstrom?.value;

test.each([
  ["a smaller scan", 1, [3, 3]],
  ["a scan of as many frames", 1, [5, 4]],
  ["a stack", 1, [20]],
  ["other counts of the same shape", 2, [4, 5]],
])("the note is refused once the file holds %s", async (_, level, scan) => {
  const dataset = await open(writeScan(await noted(), level, scan), scan.length === 1 ? { scanShape: [2, 10] } : {});
  expect([dataset.calibration.stepAngstrom, dataset.warnings]).toEqual([
    undefined,
    [expect.stringContaining("for other frames")],
  ]);
});

test("it holds for a copy, for one row or column, and for the rows of a file that was cut short", async () => {
  const copy = scratch();
  cpSync(join(await noted(), ".."), copy, { recursive: true });
  const cut = await noted();
  truncateSync(cut, 6000);
  const paths = [join(copy, "scan.npy"), await noted([1, 6]), await noted([6, 1]), await noted([1, 1]), cut];
  for (const path of paths) expect(await stepAt(path, { completeRows: true })).toEqual([2, 2]);
});

test("a stored note with a checksum opens", async () => {
  expect(await stepAt(fixture("notes/with-checksum.npy"))).toEqual([2, 2]);
});

test("a note without a checksum is held to its shape and dtype", async () => {
  const folder = scratch();
  const path = join(folder, "v1.npy");
  for (const name of ["v1.npy", "v1.stemkit.json"]) cpSync(fixture(`saved/${name}`), join(folder, name));
  expect(await stepAt(path)).toBeDefined();
  const { dtype, shape, data } = readNpy(path);
  const fewer = {
    dtype,
    shape: [shape[0], shape[1] - 1, ...shape.slice(2)],
    data: data.subarray(0, (data.length / shape[1]) * (shape[1] - 1)),
  };
  for (const array of [fewer, { dtype: "float64", shape, data: Float64Array.from(data) }]) {
    writeFileSync(path, encodeNpy(array));
    expect(await stepAt(path)).toBeUndefined();
  }
});
