// A folder with a file for each frame.
import { expect, test } from "bun:test";
import { copyFileSync, mkdirSync, readFileSync, rmSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { batch, discover, encodeNpy, inspect, open, read } from "../../mod.ts";
import { Search } from "../../src/dataset/folders/search.ts";
import { countsOf, valuesOf } from "../support/counts.ts";
import { writeMrc } from "../support/mrc.ts";
import {
  cli,
  failureOf,
  publicData,
  root,
  runPython,
  scratch,
  succeed,
  withPublicData,
  withPython,
} from "../support/tools.ts";

const scanShape = [3, 5];
const truth = countsOf(15 * 63);
const frameOf = (frame) => Uint16Array.from(truth.slice(63 * (frame % 15), 63 * ((frame % 15) + 1)));

function writeNpy(path, data, shape = [7, 9]) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, encodeNpy({ dtype: "uint16", shape, data }));
  return path;
}

const writeScan = (path) => writeNpy(path, Uint16Array.from(truth), [3, 5, 7, 9]);

function writeFrames(nameOf = (frame) => `dp_${frame}`, folder = join(scratch(), "frames"), count = 15) {
  for (let frame = 0; frame < count; frame++) writeNpy(join(folder, `${nameOf(frame)}.npy`), frameOf(frame));
  return folder;
}

test("frames are in the order of their numbers", async () => {
  for (const nameOf of [
    (frame) => `dp_${frame}`,
    (frame) => `${frame + 1}`,
    (frame) => `20260101_200kV_${String(frame + 995).padStart(5, "0")}_v2`,
    (frame) => `t${(frame * 7919) % 1000}_frame${frame}`,
  ]) {
    const folder = writeFrames(nameOf);
    writeFileSync(join(folder, "notes.txt"), "gold");
    writeFileSync(join(folder, "._dp_0.npy"), "a Mac's");
    writeNpy(join(folder, "dark.npy"), frameOf(1));
    for (const backend of ["cpu", "reference"]) expect(await valuesOf(folder, { scanShape }, backend)).toEqual(truth);
  }
  const scattered = await open(writeFrames(), {
    scanShape,
    positions: [
      [2, 4],
      [0, 1],
      [2, 4],
    ],
  });
  expect([...(await read(scattered)).data]).toEqual([14, 1, 14].flatMap((frame) => [...frameOf(frame)]));
});

test("a row and a column in the names give the scan's shape", async () => {
  for (const nameAt of [
    (row, col) => `dp_${row}_${col}`,
    (row, col) => `x${col + 1}_y${row + 1}`,
    (row, col) => `${5 * row + col}_row${row}_col${col}`,
  ]) {
    const folder = writeFrames((frame) => nameAt(Math.floor(frame / 5), frame % 5));
    expect([(await open(folder)).scanShape, await valuesOf(folder)]).toEqual([scanShape, truth]);
  }
});

withPython("each file may be stored in its own way", async () => {
  const folder = scratch();
  writeScan(join(folder, "counts.npy"));
  runPython("write_frame_folders.py", folder);
  mkdirSync(join(folder, "mrc"));
  for (let frame = 0; frame < 15; frame++) writeMrc(join(folder, "mrc", `${frame}.mrc`), frameOf(frame), [7, 9]);
  for (const name of ["plain", "mixed", "fortran", "mrc"])
    for (const backend of ["cpu", "reference"])
      expect(await valuesOf(join(folder, name), { scanShape }, backend), name).toEqual(truth);
  expect((await open(join(folder, "plain", "dp_0003.tif"))).scanShape).toEqual([1, 1]);
});

withPublicData("DM files are frames too, and give their calibration", async () => {
  const [folder, real] = [scratch(), join(publicData, "real/bismuth.dm4")];
  for (const number of [9, 10]) copyFileSync(real, join(folder, `ring ${number}.dm4`));
  const one = await valuesOf(real);
  expect(await valuesOf(folder, { scanShape: [1, 2] })).toEqual([...one, ...one]);
  expect((await inspect(folder)).calibration).toEqual((await inspect(real)).calibration);
});

test("a frame that is missing, empty or cut is named, and the rows before it can be read", async () => {
  for (const [harm, reason] of [
    [rmSync, /missing/],
    [(path) => truncateSync(path, 0), /empty/],
    [(path) => truncateSync(path, 140), /cut short/],
  ]) {
    const folder = writeFrames((frame) => `dp_${String(frame).padStart(3, "0")}`);
    harm(join(folder, "dp_011.npy"));
    for (const options of [{}, { scanShape }])
      expect((await failureOf(open(folder, options))).message).toMatch(/dp_011.npy/);
    expect((await failureOf(open(folder, { scanShape }))).reason).toMatch(reason);
    expect(await valuesOf(folder, { scanShape, completeRows: true })).toEqual(truth.slice(0, 630));
    expect((await discover(dirname(folder), { scanShape })).map(({ name, ready }) => [name, ready])).toEqual([
      ["frames", false],
    ]);
  }
});

test("files that are not the frames of one scan are refused", async () => {
  for (const [add, message] of [
    [(folder) => writeNpy(join(folder, "dp_03.npy"), frameOf(0)), /have the same number/],
    [
      (folder) => writeNpy(join(folder, "dp_15.npy"), frameOf(0), [9, 7]),
      /dp_15.npy is 9 × 7 uint16, but dp_0.npy is 7 × 9/,
    ],
    [(folder) => writeScan(join(folder, "dp_15.npy")), /dp_15.npy holds several/],
    [(folder) => writeFrames((frame) => `dark_${frame}`, folder), /--dataset: dark_#.npy, dp_#.npy/],
  ]) {
    const folder = writeFrames();
    add(folder);
    expect((await failureOf(open(folder, { scanShape }))).message).toMatch(message);
  }
  const both = writeFrames((frame) => `dark_${14 - frame}`, writeFrames());
  expect(await valuesOf(both, { scanShape, dataset: "dp" })).toEqual(truth);
  const threeScans = writeFrames((frame) => `scan${frame % 3}_${Math.floor(frame / 3)}`);
  expect((await failureOf(open(threeScans))).code).toBe("ambiguous");
});

test("a search tells a folder of frames from one of acquisitions, and from pictures", async () => {
  const day = scratch();
  writeFrames(undefined, join(day, "a"));
  writeFrames(undefined, join(day, "b"), 30);
  writeScan(join(day, "b", "converted.npy"));
  for (let number = 0; number < 9; number++) writeScan(join(day, "c", `scan_${number}.npy`));
  writeFrames((frame) => `image_${frame}`, join(day, "d"));
  writeScan(join(day, "d", "image_15.npy"));
  writeFrames((frame) => `survey_${frame}`, join(day, "e"), 9);
  writeScan(join(day, "e", "scan.npy"));
  writeFrames((frame) => `survey_${frame}`, join(day, "f"), 4);
  writeFrames((frame) => `overview_${frame}`, day, 4);
  const listed = await discover(day);
  expect(listed.map(({ path }) => relative(day, path))).toEqual([
    "a",
    "b",
    "b/converted.npy",
    ...Array.from({ length: 9 }, (_, number) => `c/scan_${number}.npy`),
    "d/image_15.npy",
    "e/scan.npy",
  ]);
  expect((await discover(day, { previous: listed }))[0]).toBe(listed[0]);
  writeNpy(join(day, "a", "dp_15.npy"), frameOf(0));
  expect((await discover(day, { previous: listed }))[0].framesFound).toBe(16);
  expect((await discover(join(day, "f"))).map(({ framesFound }) => framesFound)).toEqual([4]);
});

test("inspect, batch and the server's search take it as one acquisition", async () => {
  const folder = writeFrames();
  const day = dirname(folder);
  writeScan(join(day, "whole.npy"));
  const inspected = JSON.parse(cli(["inspect", folder, "--scan", "3x5", "--json"]).stdout);
  expect(inspected).toMatchObject({ name: "frames", ready: true, format: "npy-folder", framesFound: 15 });
  const served = await new Search(day, { scanShape }).look();
  expect(served.map(({ inspection }) => [inspection.name, inspection.ready])).toEqual([
    ["frames", true],
    ["whole", true],
  ]);
  for (const [given, count] of [
    [day, 2],
    [folder, 1],
  ]) {
    const { items } = await batch(given, { out: scratch(), open: { scanShape } });
    expect(items.map(({ status }) => status)).toEqual(Array(count).fill("done"));
  }
});

test("its files are confined and watched", async () => {
  const folder = writeFrames();
  const dataset = await open(folder, { scanShape });
  const last = join(folder, "dp_14.npy");
  writeFileSync(last, readFileSync(last));
  expect(await failureOf(read(dataset))).toMatchObject({ code: "incomplete", file: last });
  rmSync(last);
  symlinkSync(writeNpy(join(scratch(), "outside.npy"), frameOf(14)), last);
  expect((await failureOf(open(folder, { scanShape, confineTo: folder }))).reason).toMatch(/leads outside/);
});

test("results may be written into the folder, and never onto it or onto a frame", async () => {
  const folder = writeFrames();
  const run = (...words) => cli([...words, "--scan", "3x5"]).status;
  expect(run("convert", folder, join(folder, "all.npy"))).toBe(0);
  expect(await valuesOf(join(folder, "all.npy"))).toEqual(truth);
  expect(run("convert", folder, join(folder, "dp_3.npy"), "--overwrite")).not.toBe(0);
  expect(run("screen", folder, "--out", folder)).not.toBe(0);
  expect(await valuesOf(folder, { scanShape })).toEqual(truth);
});

test("it is named by the folder's whole name", async () => {
  const folder = writeFrames(undefined, join(scratch(), "gold_0.5nm"));
  for (const path of [folder, `${folder}/`, `${folder}/.`]) expect((await inspect(path)).name).toBe("gold_0.5nm");
});

test("more frames than a process may hold files open", () => {
  const copy = join(scratch(), "copy.npy");
  const command = [
    process.execPath,
    join(root, "src/apps/cli/main.ts"),
    "convert",
    writeFrames(undefined, undefined, 600),
    copy,
  ];
  succeed(["sh", "-c", 'ulimit -n 128 && exec "$@" --scan 120x5', "sh", ...command]);
  return expect(valuesOf(copy)).resolves.toEqual(Array(40).fill(truth).flat());
});
