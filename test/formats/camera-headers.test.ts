// What headers and sidecars say of the frames: their sign, depth, order and calibration.
import { expect, test } from "bun:test";
import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { discover, open, read } from "../../mod.ts";
import { bytesOf } from "../../src/core/arrays.ts";
import { Random } from "../../src/core/random.ts";
import { decimalIn } from "../../src/io/formats/decimal.ts";
import { calibrationOf, countsOf, survivesDamage, valuesOf } from "../support/counts.ts";
import { writeMrc } from "../support/mrc.ts";
import { failureOf, publicData, python, scratch, succeed, withPublicData } from "../support/tools.ts";

const mrcPath = (name = "scan.mrc") => join(scratch(), name);

test("a number is the same in any language", () => {
  const random = new Random(Number(process.env.STEMKIT_SEED ?? 1), 0);
  for (let round = 0; round < 200; round++) {
    const value = (random.below(2e9) - 1e9) / 10 ** random.below(8);
    const written = ["en", "de"].map((tongue) =>
      value.toLocaleString(tongue, { minimumFractionDigits: 1, maximumFractionDigits: 8 }),
    );
    for (const text of [...written, value.toExponential().replace(".", ",")]) expect(decimalIn(text), text).toBe(value);
  }
  for (const text of [undefined, " ", "None", "1,2,3"]) expect(decimalIn(text)).toBeNaN();
});

test("MRC bytes keep their sign, whether or not the header has measured them", async () => {
  const spread = (from, to) => Array.from({ length: 15 * 63 }, (_, at) => from + ((at * 37) % (to - from + 1)));
  const standard = { words: { 27: 20140 } };
  const imod = (flags) => ({ words: { 27: 20140, 38: 1146047817, 39: flags } });
  for (const [name, values, header] of [
    ["noise about zero", Int8Array.from(spread(-20, 60))],
    ["with a range of zero", Int8Array.from(spread(-20, 60)), { range: [0, 0] }],
    ["with a stale range", Int8Array.from(spread(-20, 60)), { range: [0, 60] }],
    ["the standard's", Int8Array.from(spread(-128, 127)), standard],
    ["the standard's, far below zero", Int8Array.from(spread(-90, -30)), standard],
    ["IMOD's signed", Int8Array.from(spread(-128, 127)), imod(1)],
    ["IMOD's unsigned", Uint8Array.from(spread(0, 255)), imod(0)],
    ["a camera's", Uint8Array.from(spread(0, 255))],
    ["a camera's that claims the standard", Uint8Array.from(spread(0, 220)), standard],
    ["saturated", Uint8Array.from(spread(0, 9), (value) => (value === 9 ? 255 : value))],
    ["measured", Uint8Array.from(spread(0, 255)), { ...standard, range: [0, 255] }],
    ["unsigned in mode 1", Uint16Array.from(spread(32000, 33000)), { words: { 3: 1 }, range: [32000, 33000] }],
  ])
    expect(await valuesOf(writeMrc(mrcPath(), values, [7, 9], header), { scanShape: [3, 5] }), name).toEqual([
      ...values,
    ]);
});

function writeVelox({ frames = 36, rectangle = [0, 0, 9, 4], mode = 1, pixel = 4e8, mask = -1, version = 2 } = {}) {
  const record = Buffer.alloc(version === 2 ? 888 : 768);
  record.writeInt32LE(record.length, 0);
  for (const at of [8, 297, 490, 748]) record.writeInt32LE(mask, at);
  record.writeDoubleLE(2e5, 84);
  for (const at of [156, 164]) record.writeDoubleLE(pixel, at);
  for (const [i, edge] of rectangle.entries()) record.writeInt32LE(edge, 587 + 4 * i);
  if (version === 2) record.writeInt32LE(mode, 792);
  const words = { 26: Buffer.from(`FEI${version}`).readInt32LE() };
  const values = Int16Array.from({ length: frames * 6 }, (_, at) => Math.floor(at / 6));
  return writeMrc(mrcPath(), values, [2, 3], { words, extended: Buffer.concat(Array(frames).fill(record)) });
}

/** The number that fills each position's frame. */
async function numbersOf(path, options) {
  const dataset = await open(path, options);
  const pixels = dataset.detectorShape[0] * dataset.detectorShape[1];
  return Array.from((await read(dataset)).data).filter((_, at) => at % pixels === 0);
}

test("Velox's header gives the scan, the voltage and the pixel", async () => {
  for (const options of [{}, { version: 1 }, { rectangle: [10, 20, 19, 24] }]) {
    const dataset = await open(writeVelox(options));
    expect([dataset.scanShape, dataset.warnings]).toEqual([[4, 9], []]);
    expect(calibrationOf(dataset)).toEqual({ voltageKv: 200, pixelPerAngstrom: 0.04 });
  }
  expect(await numbersOf(writeVelox({ frames: 6, rectangle: [0, 0, 2, 3], mode: 2 }))).toEqual([0, 1, 3, 2, 4, 5]);
  expect(await numbersOf(writeVelox({ frames: 8, rectangle: [0, 0, 4, 1] }), { scanIndex: 1 })).toEqual([4, 5, 6, 7]);
  expect(calibrationOf(await open(writeVelox({ pixel: 1e-10 })))).toEqual({ voltageKv: 200 });
  expect(calibrationOf(await open(writeVelox({ mask: 0 }), { scanShape: [6, 6] }))).toEqual({});
  const stopped = writeVelox({ frames: 25 });
  expect((await failureOf(open(stopped))).message).toMatch(/25 of 36 frames/);
  expect((await open(stopped, { completeRows: true })).scanShape).toEqual([2, 9]);
  await survivesDamage(writeVelox(), { reach: 1024 + 888 });
});

function writeMovie(numbers, settings) {
  const path = mrcPath("a_movie.mrc");
  const all = { Enable: "Enable", "Size X": 3, "Size Y": 2, Type: "Raster", ...settings };
  const lines = Object.entries(all).map(([name, value]) => `Scan - ${name} = ${value}\r\n`);
  writeFileSync(path.replace("movie.mrc", "info.txt"), lines.join(""));
  return writeMrc(path, Uint16Array.from(numbers.flatMap((number) => Array(4).fill(number))), [2, 2]);
}

test("Direct Electron's frames are put where the beam was", async () => {
  const roi = { "Size X": 64, "Size Y": 64, "ROI Size X": 3, "ROI Size Y": 2 };
  const [across, down] = [{ "Flip Horizontally": "Enable" }, { "Flip Vertically": "On" }];
  const snake = { Type: "Serpentine" };
  for (const [visited, settings] of [
    [[0, 1, 2, 5, 4, 3], { ...roi, "ROI Enable": "Enable", "ROI Type": "Serpentine" }],
    [[0, 1, 2, 3, 4, 5], { ...roi, "ROI Enable": "On", "ROI Type": "Raster", ...snake, Enable: "On" }],
    [[0, 1, 2, 5, 4, 3], { ...roi, "ROI Enable": "On", "ROI Type": "Raster", "Link ROI Type to Type": "On", ...snake }],
    [[0, 1, 2, 3, 4, 5], { "ROI Enable": "Off", "ROI Type": "Spiral" }],
    [[2, 1, 0, 5, 4, 3], across],
    [[3, 4, 5, 0, 1, 2], down],
    [[5, 4, 3, 2, 1, 0], { ...across, ...down }],
    [[2, 1, 0, 3, 4, 5], { ...snake, ...across }],
    [[3, 4, 5, 2, 1, 0], { ...snake, ...down }],
    [[4, 5, 3, 2, 0, 1], { ...snake, ...down, "Size X": 2, "Size Y": 3 }],
  ]) {
    const name = JSON.stringify(settings);
    expect(await numbersOf(writeMovie(visited, settings)), name).toEqual([0, 1, 2, 3, 4, 5]);
    const repeated = writeMovie([...Array(6).fill(9), ...visited], { ...settings, Repeats: 2 });
    const dwelt = writeMovie(
      visited.flatMap((number) => [9, number]),
      { ...settings, "Camera Frames Per Point": 2 },
    );
    for (const path of [repeated, dwelt])
      expect(await numbersOf(path, { scanIndex: 1 }), name).toEqual([0, 1, 2, 3, 4, 5]);
  }
  const stopped = writeMovie([6, 7, 8, 3, 4, 5, 0], { ...down, "Size Y": 3 });
  expect(await numbersOf(stopped, { completeRows: true })).toEqual([3, 4, 5, 6, 7, 8]);
  for (const [settings, message] of [
    [{ ...roi, "ROI Enable": "Enable", "ROI Type": "Spiral" }, /neither a raster nor serpentine/],
    [{ "Camera Frames Per Point": 2 }, /6 frames are not whole scans of 6 points of 2 frames/],
  ])
    expect((await failureOf(open(writeMovie([0, 1, 2, 3, 4, 5], settings)))).message).toMatch(message);
  const external = writeMovie([0, 1, 2, 3, 4, 5], { Enable: "Off", ...across, ...snake });
  expect(await numbersOf(external, { scanShape: [2, 3] })).toEqual([0, 1, 2, 3, 4, 5]);
});

function writeBlo(values, [rows, cols], note) {
  const header = Buffer.alloc(4096 + rows * cols * values.BYTES_PER_ELEMENT);
  header.write("IMGBLO");
  header.write(note, 240);
  header.writeUInt32LE(header.length, 12);
  for (const [at, value] of Object.entries({ 6: 259, 20: 7, 24: cols, 26: rows }))
    header.writeUInt16LE(value, Number(at));
  const frames = Array.from({ length: rows * cols }, (_, frame) => [
    Buffer.of(0xaa, 0x55, frame, 0, 0, 0),
    bytesOf(values.subarray(49 * frame, 49 * (frame + 1))),
  ]);
  const path = join(scratch(), "scan.blo");
  writeFileSync(path, Buffer.concat([header, ...frames.flat()]));
  return path;
}

test("a block file has 8 or 16 bits", async () => {
  const deep = "Blo Bit Depth: 16 bits\r\n";
  for (const [values, shape, note] of [
    [Uint16Array.from(countsOf(15 * 49)), [3, 5], deep],
    [Uint16Array.from(countsOf(15 * 49)), [3, 5], ""],
    [Uint16Array.from(countsOf(49)), [1, 1], deep],
    [Uint8Array.from(countsOf(15 * 49, "uint8")), [3, 5], deep],
  ])
    expect((await read(await open(writeBlo(values, shape, note)))).data).toEqual(values);
  const path = writeBlo(Uint16Array.from(countsOf(15 * 49)), [3, 5], deep);
  await survivesDamage(path, { reach: 56 });
  truncateSync(path, readFileSync(path).length - 200);
  expect(await valuesOf(path, { completeRows: true })).toEqual(countsOf(10 * 49));
});

test("one MRC image opens as a pattern, even beside a scan's info file, and a search passes over it", async () => {
  const path = writeMovie([7], {});
  const dataset = await open(path);
  expect([dataset.scanShape, dataset.warnings, await numbersOf(path)]).toEqual([[1, 1], [], [7]]);
  expect(await discover(join(path, ".."))).toEqual([]);
});

withPublicData("real single patterns open as 1 × 1 scans", async () => {
  for (const name of ["au_xgrating_20cm.tif", "moo3_20cm.tif"]) {
    const path = join(publicData, "real", name);
    const stored = succeed([
      python,
      "-c",
      "import sys, tifffile; print(tifffile.imread(sys.argv[1]).sum(dtype=float))",
      path,
    ]);
    expect((await open(path)).scanShape).toEqual([1, 1]);
    expect((await valuesOf(path)).reduce((sum, value) => sum + value) / Number(stored)).toBeCloseTo(1, 9);
  }
});

withPublicData("a real quad's RAW frames hold their few electrons at every depth", async () => {
  const folder = scratch();
  succeed([python, "-m", "zipfile", "-e", join(publicData, "merlin/quad-raw-and-not.zip"), folder]);
  for (const [depth, hits] of [
    [6, []],
    [12, [[158, 86, 1]]],
    [24, [[460, 333, 1]]],
  ]) {
    const path = join(folder, `test_${depth}bit_RAW_1frame.mib`);
    for (const backend of ["cpu", "reference"]) {
      const values = await valuesOf(path, {}, backend);
      expect(values.length).toBe(512 * 512);
      expect(values.flatMap((value, at) => (value ? [[at >> 9, at & 511, value]] : []))).toEqual(hits);
    }
  }
});
