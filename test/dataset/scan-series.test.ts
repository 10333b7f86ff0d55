// Skipping leading frames, and choosing or summing the scans of a series.
import { expect, test } from "bun:test";
import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inspect, load, open, read, screen, wrap } from "../../mod.ts";
import { encodeNpy } from "../../src/core/npy.ts";
import { countsOf, valuesOf } from "../support/counts.ts";
import { cli, demo, failureOf, python, readJson, readNpy, scratch, succeed, withPython } from "../support/tools.ts";

const FRAME = 63;
const SCAN = 15 * FRAME;
const all = countsOf(4 * SCAN);
const scanAt = (index, skipped = 0) => all.slice(index * SCAN + skipped * FRAME).slice(0, SCAN);
const sumOf = (scans) => scans[0].map((_, at) => scans.reduce((sum, scan) => sum + scan[at], 0));

function saved(
  shape,
  data = Uint16Array.from(
    all.slice(
      0,
      shape.reduce((a, b) => a * b),
    ),
  ),
) {
  const path = join(scratch(), "scan.npy");
  writeFileSync(path, encodeNpy({ dtype: "uint16", shape, data }));
  return path;
}

test("of five axes the first scan is read with a warning, unless one is chosen or all are summed", async () => {
  const path = saved([3, 3, 5, 7, 9]);
  expect(await inspect(path)).toMatchObject({
    scans: 3,
    scanShape: [3, 5],
    framesFound: 45,
    framesExpected: 45,
    warnings: [expect.stringMatching(/3 whole scans.*only the first.*--scan-index.*--sum-scans/)],
  });
  expect(await valuesOf(path)).toEqual(scanAt(0));
  for (const backend of ["cpu", "reference"]) {
    expect(await valuesOf(path, { scanIndex: 2 }, backend)).toEqual(scanAt(2));
    expect(await valuesOf(path, { sumScans: true }, backend)).toEqual(sumOf([0, 1, 2].map((index) => scanAt(index))));
  }
  expect(await open(path, { sumScans: true })).toMatchObject({ dtype: "uint32", warnings: [] });
  const inMemory = wrap({ shape: [4, 3, 5, 7, 9], data: Uint16Array.from(all) }, { scanIndex: 3 });
  expect([...(await read(inMemory)).data]).toEqual(scanAt(3));
});

test("a sum of scans is the same acquisition as the summed array, under any selection, and when resident", async () => {
  const summed = { shape: [3, 5, 7, 9], data: Uint32Array.from(sumOf([0, 1, 2, 3].map((index) => scanAt(index)))) };
  const path = saved([4, 3, 5, 7, 9]);
  for (const options of [
    { scanBin: 2, bin: 2 },
    { serpentine: true, flyback: 1, region: { rows: [1, 3], cols: [1, 4] } },
    {
      positions: [
        [2, 4],
        [0, 1],
        [2, 4],
      ],
    },
  ]) {
    const expected = Array.from((await read(wrap(summed, options))).data, Number);
    expect(await valuesOf(path, { ...options, sumScans: true })).toEqual(expected);
  }
  using resident = await load(await open(path, { sumScans: true }));
  expect((await read(resident)).data).toEqual(summed.data);
});

test("screening a sum adds the images, and the bundle records the choice", async () => {
  const { data, shape } = await read(await open(demo, { region: { rows: [0, 12], cols: [0, 5] } }));
  const path = saved([3, 4, 5, ...shape.slice(2)], Uint16Array.from(data));
  const totals = [];
  for (const scanIndex of [0, 1, 2])
    totals.push(Array.from((await screen(await open(path, { scanIndex }))).arrays.total.data, Number));
  const out = join(scratch(), "result");
  const total = () => Array.from(readNpy(join(out, "arrays/total.npy")).data, Number);
  cli(["screen", path, "--out", out, "--scan-index", "1"]);
  expect(total()).toEqual(totals[1]);
  cli(["screen", path, "--out", out, "--sum-scans"]);
  expect(total()).toEqual(sumOf(totals));
  expect(readJson(join(out, "manifest.json")).source.stored.scans).toEqual({ inFile: 3, first: 0, summed: 3 });
  expect(readFileSync(join(out, "report.html"), "utf8")).toContain("the sum of 3 of 3 scans");
});

test("a copy of a series takes no scan unasked", () => {
  const [path, copy] = [saved([3, 3, 5, 7, 9]), join(scratch(), "copy.npy")];
  for (const flags of [[], ["--dtype=uint32"]])
    expect(cli(["convert", path, copy, ...flags])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/3 scans.*--scan-index/),
    });
  expect(cli(["convert", path, copy, "--scan-index=1"]).status).toBe(0);
  expect([...readNpy(copy).data]).toEqual(scanAt(1));
});

test("a stack's leading frames are skipped, and the rest is one scan or several", async () => {
  const scanShape = [3, 5];
  expect(await valuesOf(saved([17, 7, 9]), { scanShape, skipFrames: 2 })).toEqual(scanAt(0, 2));
  expect((await open(saved([19, 7, 9]), { skipFrames: 3, scanShape: [4, 4] })).scanShape).toEqual([4, 4]);
  const path = saved([32, 7, 9]);
  expect(await valuesOf(path, { scanShape, skipFrames: 2, scanIndex: 1 })).toEqual(scanAt(1, 2));
  expect(await valuesOf(path, { scanShape, skipFrames: 2, sumScans: true })).toEqual(
    sumOf([scanAt(0, 2), scanAt(1, 2)]),
  );
  expect(await valuesOf(saved([3, 5, 7, 9]), { skipFrames: 1, completeRows: true })).toEqual(
    scanAt(0, 1).slice(0, 10 * FRAME),
  );
});

test("an aborted series gives the scans and rows that are whole, when asked", async () => {
  const path = saved([4, 3, 5, 7, 9]);
  truncateSync(path, 128 + 2 * (2 * SCAN + 7 * FRAME));
  expect(await valuesOf(path, { scanIndex: 1 })).toEqual(scanAt(1));
  expect((await failureOf(open(path, { scanIndex: 2 }))).message).toMatch(/cut short; 7 of 15 frames.*1 complete row/);
  expect(await valuesOf(path, { scanIndex: 2, completeRows: true })).toEqual(scanAt(2).slice(0, 5 * FRAME));
  expect((await failureOf(open(path, { sumScans: true }))).message).toMatch(/only 2 of its 4 scans.*--complete-rows/);
  expect(await valuesOf(path, { sumScans: true, completeRows: true })).toEqual(sumOf([scanAt(0), scanAt(1)]));
});

test("a choice that does not fit is refused, and frames left over suggest one", async () => {
  const scanShape = [3, 5];
  for (const [shape, options, message] of [
    [[2, 3, 5, 7, 9], { scanIndex: 2 }, /counts from 0 and is 2, but .* holds 2 scans of 3 × 5/],
    [[2, 3, 5, 7, 9], { scanIndex: 0, sumScans: true }, /not both/],
    [[2, 3, 5, 7, 9], { scanIndex: 0.5 }, /whole number/],
    [[36, 7, 9], { scanIndex: 1 }, /does not record the scan's shape/],
    [[45, 7, 9], { scanShape }, /if it is 3 scans, give --scan-index or --sum-scans/],
    [[31, 7, 9], { scanShape, sumScans: true }, /31 frames/],
    [[16, 7, 9], { scanShape }, /--skip-frames 1/],
    [[3, 5, 7, 9], { skipFrames: 1 }, /after --skip-frames it has 14 frames.*--complete-rows/],
    [[3, 5, 7, 9], { skipFrames: 15 }, /15 frames cannot be skipped/],
  ])
    expect((await failureOf(open(saved(shape), options))).message).toMatch(message);
  expect((await open(saved([3, 5, 7, 9]), { sumScans: true })).warnings).toEqual([
    expect.stringMatching(/only one scan/),
  ]);
});

withPython("a series is found in Fortran order, and by its units wherever its axis lies", async () => {
  const path = saved([4, 3, 5, 7, 9]);
  const script = `import h5py, numpy, sys
series = numpy.load(sys.argv[1])
numpy.save(sys.argv[1], numpy.asfortranarray(series))
units = ["s", "nm", "nm", "mrad", "mrad"]
for name, order in (("middle", (1, 2, 0, 3, 4)), ("last", (3, 4, 1, 2, 0))):
    with h5py.File(f"{sys.argv[1]}.{name}.hspy", "w") as file:
        file.create_dataset("signal/data", data=series.transpose(order), chunks=(2, 2, 3, 3, 4))
        for at, axis in enumerate(order):
            file.create_group(f"signal/axis-{at}").attrs.update(units=units[axis], scale=0.5)`;
  succeed([python, "-c", script, path]);
  for (const each of [path, `${path}.middle.hspy`, `${path}.last.hspy`]) {
    expect(await valuesOf(each, { scanIndex: 2 }), each).toEqual(scanAt(2));
    expect(await valuesOf(each, { sumScans: true }), each).toEqual(sumOf([0, 1, 2, 3].map((index) => scanAt(index))));
  }
  expect((await open(`${path}.last.hspy`)).calibration.stepAngstrom.value).toEqual([5, 5]);
});
