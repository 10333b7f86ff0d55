// DM, MRC, .blo, .app5, TIFF, RAW Merlin, counted electrons and bare frames, against the packages that read them.
import { expect, test } from "bun:test";
import { cpSync, readdirSync, readFileSync, renameSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { discover, inspect, open, pattern, read } from "../../mod.ts";
import { bytesOf } from "../../src/core/arrays.ts";
import { correlation } from "../../src/core/maths.ts";
import { calibrationOf, countsOf, openStack, survivesDamage, valuesOf } from "../support/counts.ts";
import {
  cli,
  deno,
  failureOf,
  fixture,
  once,
  publicData,
  python,
  readNpy,
  root,
  runPython,
  scratch,
  succeed,
  withPublicData,
  withPython,
} from "../support/tools.ts";

const written = once(() => {
  const folder = scratch();
  return { folder, names: JSON.parse(runPython("write_camera_files.py", folder)) };
});
const at = (name) => join(written().folder, name);
const truthOf = (name) => Array.from(readNpy(at(`${name}.npy`)).data);

function copyOf(...names) {
  const folder = scratch();
  for (const name of names) cpSync(at(name), join(folder, name));
  return names.map((name) => join(folder, name));
}

withPython("each file gives its peer's counts, shape and dtype, on both decoders", async () => {
  expect(written().names.length).toBe(75);
  for (const name of written().names) {
    const { data, shape, dtype } = readNpy(at(`${name}.npy`));
    const dataset = await openStack(at(name));
    expect([dataset.dtype, ...dataset.detectorShape], name).toEqual([dtype, ...shape.slice(-2)]);
    if (shape.length === 4) expect(dataset.scanShape, name).toEqual(shape.slice(0, 2));
    for (const backend of ["cpu", "reference"]) expect((await read(dataset, { backend })).data, name).toEqual(data);
    const selection = { region: { rows: [1, 2], cols: [1, 2] }, detectorRegion: { rows: [2, 5], cols: [1, 3] } };
    if (shape.length === 4)
      expect((await read(dataset.select(selection))).data, name).toEqual(
        (await read(await open(at(`${name}.npy`), selection))).data,
      );
  }
});

withPython("calibration is read, and what a file cannot know is left out", async () => {
  const full = { voltageKv: 200, stepAngstrom: [20, 30], pixelPerAngstrom: 0.04 };
  const inMrad = { voltageKv: 200, stepAngstrom: [20, 30], pixelMrad: 0.8 };
  for (const [name, calibration, warning] of [
    ["u2.dm3", full],
    ["f4.dm4", full],
    ["scan-fastest.dm4", full],
    ["scan-fastest-bare.dm4", { voltageKv: 200 }, /stored fastest/],
    ["scan-fastest-nm.dm4", { voltageKv: 200 }, /stored fastest/],
    ["unswapped-nm.dm4", { voltageKv: 200 }, /stored fastest/],
    ["mislabelled.dm4", { voltageKv: 200 }],
    ["20260101_2_movie.mrc", full],
    ["ncempy.mrc", {}],
    ["astar.blo", inMrad],
    ["raster.app5", inMrad],
    ["snake.app5", inMrad],
    ["hyperstack.tif", { pixelPerAngstrom: 0.04 }],
    ["u1.tif", {}],
  ]) {
    const dataset = await openStack(at(name));
    expect([calibrationOf(dataset), dataset.warnings], name).toEqual([
      calibration,
      warning ? [expect.stringMatching(warning)] : [],
    ]);
  }
});

withPython("repeats, frames of one point and a second image are chosen", async () => {
  const truth = truthOf("part_movie.mrc");
  for (const name of ["repeated_movie.mrc", "dwelt_movie.mrc"]) {
    expect(await valuesOf(at(name), { scanIndex: 1 })).toEqual(truth);
    expect(await valuesOf(at(name), { sumScans: true })).toEqual(truth.map((value) => 2 * value + 1));
  }
  expect((await failureOf(open(at("twins.dm4")))).message).toMatch(/--dataset: before \(3 × 5 × 7 × 9\), after/);
  expect(await valuesOf(at("twins.dm4"), { dataset: "after" })).toEqual(truthOf("stack.dm3"));
});

test("stempy's own file is counted, whatever the number of frames at a position", async () => {
  const truth = countsOf(945, "uint8").map((value, place) => (Math.floor(place / 63) === 4 ? 0 : value % 4));
  for (const backend of ["cpu", "reference"])
    expect(await valuesOf(fixture("stores/stempy.h5"), {}, backend)).toEqual(truth);
  expect(await inspect(fixture("stores/stempy.h5"))).toMatchObject({ scanShape: [3, 5], detectorShape: [7, 9] });
  const copy = join(scratch(), "counted.h5");
  cpSync(fixture("stores/stempy.h5"), copy);
  await survivesDamage(copy, { rounds: 120 });
});

test("bare frames are read as described, and a description that does not fit is refused", async () => {
  const truth = countsOf(945);
  const frames = Buffer.from(bytesOf(Uint16Array.from(truth))).swap16();
  const wrapped = Array.from({ length: 15 }, (_, i) => [
    Buffer.alloc(3, 9),
    frames.subarray(126 * i, 126 * (i + 1)),
    Buffer.alloc(2, 9),
  ]);
  const folder = scratch();
  const path = join(folder, "frames.raw");
  writeFileSync(path, Buffer.concat([Buffer.alloc(8, 9), ...wrapped.flat()]));
  const options = {
    rawShape: [7, 9],
    rawDtype: "uint16",
    rawOffset: 11,
    rawGap: 5,
    rawBigEndian: true,
    scanShape: [3, 5],
  };
  expect(await valuesOf(path, options)).toEqual(truth);
  const flags = "--raw-shape 7x9 --raw-dtype uint16 --raw-offset 11 --raw-gap 5 --raw-big-endian --scan 3x5";
  expect(cli(["convert", path, join(folder, "copy.npy"), ...flags.split(" ")]).status).toBe(0);
  expect([...readNpy(join(folder, "copy.npy")).data]).toEqual(truth);
  cpSync(path, join(folder, "more.bin"));
  expect((await discover(folder, options)).map(({ name, ready }) => `${name} ${ready}`)).toEqual([
    "frames true",
    "more true",
  ]);
  expect((await discover(folder)).map(({ name }) => name)).toEqual(["copy"]);
  const withTrailer = await open(path, { ...options, rawGap: 0, completeRows: true });
  expect(withTrailer.warnings).toEqual([expect.stringMatching(/72 bytes over/)]);
  for (const [file, given, message] of [
    [path, {}, /no header.*--raw-shape/],
    [join(folder, "more.bin"), {}, /no header.*--raw-shape/],
    [path, { rawShape: [7, 9] }, /both --raw-shape and --raw-dtype/],
    [path, { ...options, rawDtype: "float32" }, /7 frames of 7 × 9 float32 leave 163 bytes over.*Check --raw-shape/],
    [path, { ...options, rawGap: 0 }, /72 bytes over.*Check --raw-shape.*--complete-rows/],
    [path, { ...options, rawGap: -1 }, /gap/i],
    [path, { ...options, rawDtype: "u2" }, /uint16/],
    [join(folder, "copy.npy"), options, /it is NumPy .npy/],
  ])
    expect((await failureOf(open(file, given))).message).toMatch(message);
});

test("formats that are not read are named", async () => {
  for (const [name, content, message] of [
    ["scan_000.tvips", "\0\x01\0\0", /a TVIPS stream, which stemkit does not read.*HyperSpy/],
    ["scan_1.ser", "II\x97\x01 \x02", /series from FEI's TIA/],
    ["renamed", "II\x97\x01 \x02", /series from FEI's TIA/],
    ["scan.mat", "MATLAB 5.0 MAT-file, Platform: GLNXA64", /a MATLAB 5 file.*-v7.3/],
  ]) {
    const path = join(scratch(), name);
    writeFileSync(path, content, "latin1");
    expect(await failureOf(open(path))).toMatchObject({ code: "unsupported", message: expect.stringMatching(message) });
  }
});

withPython("files without frames are passed over, and those with a feature that is lacking say which", async () => {
  const listed = new Map((await discover(written().folder)).map((each) => [each.path, each]));
  for (const name of ["picture.tif", "colours.tif", "spectra.dm4"]) expect(listed.has(at(name)), name).toBe(false);
  expect(listed.get(at("spiral_movie.mrc")).problem.reason).toMatch(/neither a raster nor serpentine.*Spiral/);
  const isUsable = ({ ready, problem }) => ready || /does not record the scan's shape/.test(problem.reason);
  expect(written().names.filter((name) => !isUsable(listed.get(at(name))))).toEqual([]);
});

withPython("a cut stack says so, and gives its complete rows", async () => {
  for (const [name, frameBytes, ...sidecars] of [
    ["20260101_2_movie.mrc", 126, "20260101_2_info.txt"],
    ["astar.blo", 55],
    ["deflate.tif", 200],
    ["f8.tif", 3200],
  ]) {
    const [path] = copyOf(name, ...sidecars);
    truncateSync(path, readFileSync(path).length - 1.5 * frameBytes + 0.5 * (frameBytes % 2));
    expect((await failureOf(open(path))).message, name).toMatch(/cut short.*of 15 frames.*2 complete rows/);
    const truth = truthOf(name);
    expect(await valuesOf(path, { completeRows: true }), name).toEqual(truth.slice(0, (2 * truth.length) / 3));
  }
  const [dm] = copyOf("u2.dm4");
  truncateSync(dm, 13_000);
  expect((await inspect(dm)).problem).toMatchObject({ code: "incomplete", reason: "the file is cut short" });
});

withPython("seeded damage gives values or a clear error", async () => {
  for (const [name, reach] of [
    ["stack.dm3"],
    ["scan-fastest.dm4"],
    ["big-endian.mrc", 96],
    ["astar.blo", 56],
    ["raster.app5"],
    ["stempy-2.h5"],
    ["raw-1-24.mib", 70],
    ["raw-4-1.mib", 70],
    ["raw-4-24.mib", 70],
    ["signed.tif", 300],
    ...[
      "hyperstack",
      "big",
      "bare",
      "deflate",
      "predicted-tiles",
      "lzw-float",
      "lzw-strips",
      "packbits",
      "packbits-strips",
    ].flatMap((stem) => [[`${stem}.tif`], [`${stem}.tif`, 300]]),
  ])
    await survivesDamage(copyOf(name)[0], { reach });
  const [movie, info] = copyOf("dwelt_movie.mrc", "dwelt_info.txt");
  await survivesDamage(movie, { damaged: info });
});

withPython("an info file is confined and watched like the frames, and may be saved in any way", async () => {
  const [movie, info] = copyOf("part_movie.mrc", "part_info.txt");
  const dataset = await open(movie);
  writeFileSync(info, `\uFEFF${readFileSync(info, "utf8").replaceAll("0.4", "0,4")}`, "utf16le");
  expect((await failureOf(read(dataset))).message).toMatch(/part_info.txt: it changed/);
  expect(calibrationOf(await open(movie))).toEqual(calibrationOf(dataset));
  const outside = join(scratch(), "info.txt");
  renameSync(info, outside);
  symlinkSync(outside, info);
  expect((await failureOf(open(movie, { confineTo: join(movie, "..") }))).reason).toMatch(/leads outside/);
});

withPython("Deno reads a TIFF stack too", () => {
  const copy = join(scratch(), "copy.npy");
  succeed([deno, "run", "-A", join(root, "src/apps/cli/main.ts"), "convert", at("packbits.tif"), copy, "--scan=4x4"]);
  expect([...readNpy(copy).data]).toEqual(truthOf("packbits.tif"));
});

withPublicData("real files give RosettaSciIO's and tifffile's counts", async () => {
  const real = join(publicData, "other-formats");
  const folder = scratch();
  const names = readdirSync(real).filter((name) => !name.endsWith(".txt"));
  runPython("write_camera_files.py", folder, ...names.map((name) => join(real, name)));
  expect(names.length).toBe(6);
  for (const name of names) {
    const { data, shape, dtype } = readNpy(join(folder, `${name}.npy`));
    const dataset = await open(join(real, name), shape.length === 3 ? { scanShape: [1, shape[0]] } : {});
    expect(await read(dataset), name).toMatchObject({ data, dtype, shape: [1, ...shape].slice(-4) });
  }
  for (const [name, calibration] of [
    ["20241021_00405_movie.mrc", { voltageKv: 300, stepAngstrom: [2, 1], pixelPerAngstrom: 0.01 }],
    ["test2.blo", { voltageKv: 200, stepAngstrom: [640, 640], pixelMrad: 0.803084 }],
    ["topspin_test_A.app5", { voltageKv: 200, stepAngstrom: [20, 20], pixelMrad: 0.0213276 }],
  ])
    expect(calibrationOf(await open(join(real, name))), name).toEqual(calibration);
});

withPublicData("a real detector's noisy pixels lie in the same places with RAW mode on and off", async () => {
  const folder = scratch();
  succeed([python, "-m", "zipfile", "-e", join(publicData, "merlin/Merlin_Single_Quad.zip"), folder]);
  for (const chips of ["Single", "Quad"]) {
    const sumOf = async (mode) => {
      const dataset = await openStack(join(folder, `${chips}_9_Frame_CounterDepth_1_Rows_256${mode}.mib`));
      return Array.from((await pattern(dataset, "sum")).data, Number);
    };
    expect(correlation(await sumOf("RAW"), await sumOf("")), chips).toBeGreaterThan(0.9);
  }
});
