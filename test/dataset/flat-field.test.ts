// --dark, --gain, --units-per-electron and --saturation: in the pass of every back end, and through every door.
import { describe, expect, test } from "bun:test";
import { chmodSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { batch, encodeNpy, inspect, load, open, pattern, read, save, screen, wrap } from "../../mod.ts";
import { reference } from "../../src/compute/reference/reference.ts";
import { DTYPES, sizeOf, widen } from "../../src/core/arrays.ts";
import { Random } from "../../src/core/random.ts";
import { viewOf } from "../../src/dataset/dataset.ts";
import { BACKENDS } from "../support/backends.ts";
import { DISK_PIXELS, diskScan, SIDE } from "../support/scans.ts";
import { startServer } from "../support/server.ts";
import { makeStream, makeValues } from "../support/streams.ts";
import {
  cli,
  demo,
  failureOf,
  largestDifference,
  python,
  readJson,
  readNpy,
  root,
  scratch,
  succeed,
  withPython,
} from "../support/tools.ts";

describe.each(BACKENDS)("$name", ({ test, open }) => {
  test("corrects frames as the reference does, before bad pixels and bins", async () => {
    const backend = await open();
    const side = fc.integer({ min: 3, max: 30 });
    const check = async (storedDtype, shape, bin, policy, kinds, seed) => {
      const random = new Random(seed);
      const length = shape[0] * shape[1];
      const values = makeValues(storedDtype, 5 * length, "counts", random);
      if (storedDtype.startsWith("float") && policy !== "keep") values[random.below(values.length)] = Number.NaN;
      const bad = Uint8Array.from({ length }, () => policy !== "keep" && random.uniform() < 0.03);
      const [dtype, Floats] = sizeOf(storedDtype) === 8 ? ["float64", Float64Array] : ["float32", Float32Array];
      const draw = () => Floats.from({ length }, () => 0.5 + random.uniform());
      const window = { rows: [seed % 2, shape[0]], cols: [0, shape[1]] };
      const stored = makeStream({ dtype: storedDtype, shape, values, random, bad, bin, window, policy, kinds });
      const stream = { ...stored, dtype, flatField: { storedDtype, dark: draw(), scale: draw() } };
      const reduction = { frames: widen(dtype, bin ** 2) };
      const [found, expected] = [
        await backend.reduce(stream, reduction, {}),
        await reference.reduce(stream, reduction, {}),
      ];
      expect(found.nonFinite).toBe(expected.nonFinite);
      expect(largestDifference(found.frames, expected.frames)).toBeLessThanOrEqual(bin === 1 ? 0 : 1e-11);
      const totals = async (each) => (await each.reduce(stream, { moments: true }, {})).moments.total;
      expect(largestDifference(await totals(backend), await totals(reference))).toBeLessThan(1e-8);
    };
    const policies = fc.constantFrom("zero", "median", "keep");
    const cases = [fc.constantFrom(...DTYPES), fc.tuple(side, side), fc.constantFrom(1, 1, 2), policies];
    await fc.assert(fc.asyncProperty(...cases, fc.constantFrom([], ["bitshuffle-lz4"]), fc.nat(), check), {
      numRuns: 20,
    });
  });
});

const PIXELS = SIDE * SIDE;
const frameOf = (valueAt) => ({
  dtype: "float32",
  shape: [SIDE, SIDE],
  data: Float32Array.from({ length: PIXELS }, (_, pixel) => valueAt(pixel)),
});
// Powers of two, so that the correction is exact.
const dark = frameOf((pixel) => 100 + (pixel % 7));
const gain = frameOf((pixel) => [0.5, 1, 2][pixel % 3]);
const electrons = diskScan(3);
const recorded = {
  ...electrons,
  data: electrons.data.map((count, at) => dark.data[at % PIXELS] + 8 * gain.data[at % PIXELS] * count),
};

function written(arrays) {
  const folder = scratch();
  const paths = Object.entries(arrays).map(([name, array]) => {
    writeFileSync(join(folder, `${name}.npy`), encodeNpy(array));
    return [name, join(folder, `${name}.npy`)];
  });
  return { folder, ...Object.fromEntries(paths) };
}
const valuesOf = async (dataset) => [...(await read(dataset)).data];
const stackOf = (frames) => ({
  dtype: "float32",
  shape: [frames.length, SIDE, SIDE],
  data: Float32Array.from(frames.flatMap(({ data }) => [...data])),
});

test("files, arrays and resident data give back the electrons, and say what was applied", async () => {
  const files = written({ scan: recorded, dark, gain });
  const dataset = await open(files.scan, { dark: files.dark, gain: files.gain, unitsPerElectron: 8 });
  using resident = await load(dataset);
  await save(await open(files.scan), join(files.folder, "raw.resident"));
  const reopened = await open(join(files.folder, "raw.resident"), { dark, gain, unitsPerElectron: 8 });
  using reloaded = await load(reopened);
  for (const each of [dataset, wrap(recorded, { dark, gain, unitsPerElectron: 8 }), resident, reopened, reloaded]) {
    expect([each.dtype, await valuesOf(each)]).toEqual(["float32", [...electrons.data]]);
    const { arrays, source } = await screen(each.select({ scanBin: 1 }));
    expect(arrays.total.data[7]).toBe(3 * DISK_PIXELS);
    expect(source.detector).toMatchObject({ dark: { frames: 1 }, gain: { kind: "map" }, unitsPerElectron: 8 });
  }
  expect((await read(dataset.select({ bin: SIDE, scanBin: 2 }))).data[0]).toBe(4 * 3 * DISK_PIXELS);
  expect(await valuesOf(wrap(recorded, { dark: 100 }))).toEqual(Array.from(recorded.data, (value) => value - 100));
});

test("a detector's own chunks are corrected too, and what changes nothing leaves counts whole", async () => {
  const totalOf = async (dataset) => Number((await pattern(dataset, "sum")).data.reduce((a, b) => a + b));
  const halved = await open(demo, { unitsPerElectron: 2 });
  using resident = await load(halved);
  const half = (await totalOf(await open(demo))) / 2;
  expect([await totalOf(halved), await totalOf(resident)]).toEqual([half, half]);
  expect(wrap(recorded, { dark: 0, unitsPerElectron: 1, saturation: 4095 }).dtype).toBe("uint16");
  const marked = wrap(recorded, { dark: frameOf(() => 0), gain: frameOf((pixel) => Math.sign(pixel)) });
  expect([marked.dtype, (await valuesOf(marked)).slice(0, 2)]).toEqual(["uint16", [0, recorded.data[1]]]);
});

test("acquisitions are averaged, and an even exposure loses the dark level and is scaled to 1", async () => {
  const relative = frameOf((pixel) => (pixel % 2 ? 0.5 : 1.5));
  const darks = stackOf([-2, 0.5, 1.5].map((offset) => frameOf((pixel) => dark.data[pixel] + offset)));
  const lit = (level) => frameOf((pixel) => dark.data[pixel] + level * relative.data[pixel]);
  const scan = { ...electrons, data: electrons.data.map((count, at) => lit(2 * count).data[at % PIXELS]) };
  const files = written({ scan, darks, flats: stackOf([lit(1), lit(3)]), flat: lit(900) });
  for (const flat of [files.flats, files.flat]) {
    const dataset = await open(files.scan, { dark: files.darks, gain: flat, unitsPerElectron: 2 });
    expect(largestDifference(await valuesOf(dataset), electrons.data)).toBeLessThan(1e-6);
    expect(viewOf(dataset).given).toMatchObject({ dark: { frames: 3 }, gain: { kind: "exposure" } });
  }
});

test("a gain of zero, or a reference that is not finite, makes a bad pixel", async () => {
  const centre = 8 * SIDE + 7;
  const spoiled = (frame, value) => frameOf((pixel) => (pixel === centre ? value : frame.data[pixel]));
  const spoilt = [0, Number.NaN, Number.POSITIVE_INFINITY].map((value) => ({ gain: spoiled(gain, value) }));
  for (const changes of [...spoilt, { dark: spoiled(dark, Number.NaN) }]) {
    const dataset = wrap(recorded, { dark, gain, unitsPerElectron: 8, ...changes });
    expect((await valuesOf(dataset))[centre]).toBe(0);
    expect(await valuesOf(dataset.select({ badPixels: "median" }))).toEqual([...electrons.data]);
  }
});

test("a reference that cannot be right is refused by name", async () => {
  const small = { dtype: "float32", shape: [8, 32], data: gain.data };
  const negative = frameOf((pixel) => (pixel === 19 ? -1 : 1));
  const files = written({
    scan: recorded,
    small,
    negative,
    zeros: frameOf(() => 0),
    dark,
    blank: frameOf(() => Number.NaN),
  });
  for (const [options, message] of [
    [{ gain: files.small }, /gain reference .*small.npy is 8 × 32, but the detector is 16 × 16/],
    [{ gain: files.negative }, /negative.npy is -1 at pixel \(1, 3\)/],
    [{ gain: files.zeros }, /zeros.npy is not an even exposure/],
    [{ gain: files.dark, dark: files.dark }, /dark.npy is not an even exposure/],
    [{ dark: files.blank }, /blank.npy is not finite in 256 of its 256 pixels/],
    [{ dark: join(files.folder, "lost.npy") }, /lost.npy/],
    [{ unitsPerElectron: 0 }, /unitsPerElectron must be a number above 0/],
    [{ gain: 2 }, /gain must be a file or an array/],
  ])
    expect((await failureOf((async () => open(files.scan, options))())).message).toMatch(message);
  expect((await inspect(files.scan, { dark: join(files.folder, "lost.npy") })).ready).toBe(false);
});

test("a clipped pixel holds just its clip level, after any correction, region or loading", async () => {
  const clipped = { ...recorded, data: recorded.data.map(() => 4095) };
  const odd = frameOf((pixel) => 1 + pixel / 999);
  const dataset = wrap(clipped, { dark, gain: odd, unitsPerElectron: 7.3, saturation: 4095 });
  const part = dataset.select({ detectorRegion: { rows: [2, 9], cols: [1, 16] } });
  using resident = await load(part);
  for (const each of [dataset, part, resident, dataset.select({ bin: 3, scanBin: 2 })]) {
    const levels = viewOf(each).clipLevels();
    expect([...levels]).toEqual((await valuesOf(each)).slice(0, levels.length));
  }
  expect([viewOf(dataset).asRecorded().dtype, viewOf(wrap(clipped)).clipLevels()]).toEqual(["uint16", undefined]);
});

test("the command computes again when a reference changes, never writes over one, and keeps it private", () => {
  const files = written({ scan: recorded, dark, gain });
  const flags = ["--dark", "dark.npy", "--gain", "gain.npy", "--units-per-electron", "8"];
  const run = (...words) => cli([...words, ...flags], { cwd: files.folder });
  const screened = () => [
    JSON.parse(run("screen", "scan.npy", "--json").stdout).reused,
    readNpy(join(files.folder, "scan_screen/arrays/total.npy")).data[0] / DISK_PIXELS,
  ];
  expect([screened(), screened()]).toEqual([
    [undefined, 3],
    [true, 3],
  ]);
  writeFileSync(files.gain, encodeNpy(frameOf((pixel) => 2 * gain.data[pixel])));
  expect(screened()).toEqual([undefined, 1.5]);
  expect(readFileSync(join(files.folder, "scan_screen/report.html"), "utf8")).toContain("the gain in gain.npy");

  expect(run("convert", "scan.npy", "dark.npy", "--overwrite").stderr).toContain("will not be overwritten");
  chmodSync(files.dark, 0o600);
  run("convert", "scan.npy", "out.npy");
  expect(statSync(join(files.folder, "out.npy")).mode & 0o077).toBe(0);
  expect(Math.max(...readNpy(join(files.folder, "out.npy")).data)).toBe(1.5);
});

test("a batch corrects each scan, and takes no reference for one", async () => {
  const files = written({
    scan: recorded,
    darks: { ...stackOf([dark, dark, dark, dark]), shape: [2, 2, SIDE, SIDE] },
    gain,
  });
  const out = scratch();
  const { items } = await batch(files.folder, {
    out,
    open: { dark: files.darks, gain: files.gain, unitsPerElectron: 8 },
  });
  expect(items.map(({ name, countsPerFrame }) => [name, countsPerFrame])).toEqual([["scan", 3 * DISK_PIXELS]]);
  expect(readJson(join(out, "scan/manifest.json")).source.detector.dark.frames).toBe(4);
});

test("the server applies references from outside its folder, and takes none from a client", async () => {
  const references = written({ dark, gain });
  await using server = await startServer(written({ scan: recorded }).folder, [
    "--dark",
    references.dark,
    "--gain",
    references.gain,
  ]);
  const route = await server.routeOf("scan");
  const under = (settings) => `settings=${encodeURIComponent(JSON.stringify(settings))}`;
  const image = `${route}/image?row=8&col=7&inner=0&outer=6`;
  expect((await server.array(image)).data[0]).toBe(8 * 3 * DISK_PIXELS);
  expect((await server.array(`${image}&${under({ "units-per-electron": "8" })}`)).data[0]).toBe(3 * DISK_PIXELS);
  expect((await server.request(`${image}&${under({ dark: references.gain })}`)).status).toBe(400);
  expect(
    (
      await server.request(`${route}/screen`, {
        method: "POST",
        body: JSON.stringify({ select: { dark: references.gain } }),
      })
    ).status,
  ).toBe(400);
});

withPython("Python gives a number or arrays", () => {
  const files = written({ scan: recorded, dark, gain });
  const script = `import sys, numpy as np, stemkit
scan, dark, gain = sys.argv[1:]
print(stemkit.screen(scan, dark=np.load(dark), gain=gain, units_per_electron=8).arrays["total"][0, 0])
print(stemkit.screen(scan, dark=100.0).arrays["total"][0, 0] - np.load(scan)[0, 0].sum())`;
  const env = { PYTHONPATH: join(root, "python"), STEMKIT_COMMAND: join(root, "bin/stemkit.js") };
  const printed = succeed([python, "-c", script, files.scan, files.dark, files.gain], { env, cwd: scratch() });
  expect(printed.trim().split("\n").map(Number)).toEqual([3 * DISK_PIXELS, -100 * PIXELS]);
});
