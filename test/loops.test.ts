// Each twinned loop against its native twin, bit for bit, on the arguments that real work gives it.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sourceFiles } from "../ffi/native.ts";
import { display, saveBundle, screen } from "../mod.ts";
import { cpuDevice } from "../src/compute/cpu/cpu.ts";
import { runNativeLoop } from "../src/compute/cpu/loops.ts";
import { addInto, fromFloat64, ndArray, toFloat64 } from "../src/core/arrays.ts";
import { runLoopsWith } from "../src/core/loops.ts";
import { Random } from "../src/core/random.ts";
import { findDisk } from "../src/instrument/beam/find-disk.ts";
import { acquisition } from "./support/acquisitions.ts";
import { scratch } from "./support/tools.ts";

const device = await cpuDevice(1);
const compared = new Set();
const differing = new Set();

const isSame = (a, b) => (typeof a === "number" ? Object.is(a, b) : a.every((value, i) => Object.is(value, b[i])));

function compareTwins(name, values, plain) {
  const copies = values.map((value) => (typeof value === "number" ? value : value.slice()));
  // An output may also be an input.
  const given = values.map((value) => (typeof value === "number" ? value : copies[values.indexOf(value)]));
  const native = runNativeLoop(device, name, given);
  const returned = plain();
  compared.add(name);
  if (!Object.is(native, returned ?? 0) || !values.every((value, i) => isSame(value, given[i]))) differing.add(name);
  return returned;
}

async function withComparing(work) {
  const before = runLoopsWith(compareTwins);
  differing.clear();
  try {
    await work();
  } finally {
    runLoopsWith(before);
  }
  expect([...differing]).toEqual([]);
}

test.each([
  [{ scanShape: [23, 38], rotationDeg: 31 }, {}],
  [{ scanShape: [32, 17], transposed: true, detectorShape: [41, 30] }, { descan: true }],
  [{ scanShape: [1, 50], electronsPerFrame: 20 }, { descan: true }],
])("screening and saving %j", async (settings, options) => {
  const { dataset } = await acquisition(settings);
  await withComparing(async () => saveBundle(await screen(dataset, options), join(scratch(), "bundle")));
});

test("patterns with hot, dead and non-finite pixels", () =>
  withComparing(() => {
    const random = new Random(5);
    for (let round = 0; round < 20; round++) {
      const shape = [9 + round, 40 - round];
      const pattern = Float64Array.from({ length: shape[0] * shape[1] }, (_, pixel) => {
        const inside = Math.hypot(pixel / shape[1] - 5, (pixel % shape[1]) - 9) < 5;
        return (inside ? 100 : 1) + random.normal();
      });
      const bad = new Uint8Array(pattern.length);
      const [hot, dead, unknown, endless] = random.sample(pattern.length, 4);
      [pattern[hot], bad[dead], pattern[unknown], pattern[endless]] = [1e4, 1, Number.NaN, Number.POSITIVE_INFINITY];
      findDisk(pattern, shape, bad, 0.01);
    }
  }));

test("images with values that are not finite, or lie on a boundary between two colours", () =>
  withComparing(() => {
    const odd = [Number.NaN, Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY, -0, 3e38, -3e38, 1e-44];
    const values = Float32Array.from({ length: 1020 }, (_, i) => odd[i] ?? i / 4 - 100);
    const [image, other] = [values, values.toReversed()].map((data) => ndArray("float32", [30, 34], data));
    for (const contrast of [{}, { limits: [0, 255] }, { limits: [9, -9] }, { percentiles: [1, 99], log: true }])
      display.colorize(image, contrast);
    for (const longest of [undefined, 127.5, 1e-3]) display.colorWheel(image, other, { longest });
  }));

test("64-bit sums that carry, borrow and change sign", () =>
  withComparing(() => {
    const values = Float64Array.of(0, 1, 2 ** 32 - 1, 2 ** 32, 2 ** 53, 2 ** 62, 5);
    for (const [dtype, signs] of [
      ["uint64", values],
      ["int64", values.map((value, i) => (i % 2 ? -value : value))],
    ]) {
      const sums = fromFloat64(dtype, signs);
      for (const sign of [1, -1, -1]) addInto(sums, fromFloat64(dtype, signs.toReversed()), sign);
      toFloat64(sums);
    }
  }));

test("a twin refuses what does not fit it", () => {
  const [long, short] = [new Float64Array(9), new Float64Array(8)];
  expect(() => runNativeLoop(device, "combineInto", [long, 1, long, 1, short])).toThrow("outside its array");
  expect(() => runNativeLoop(device, "combineInto", [long, 1, long])).toThrow("wrong number of arguments");
  expect(() => runNativeLoop(device, "unheardOf", [long])).toThrow("no such loop");
});

test("every loop was compared, and no twin is left over", () => {
  const namesIn = (folder, pattern) =>
    sourceFiles(folder)
      .flatMap((file) => [...readFileSync(file, "utf8").matchAll(pattern)].map(([, name]) => name))
      .sort();
  const declared = namesIn("src", /twinned\(\s*"(\w+)"/g);
  expect([...compared].sort()).toEqual(declared);
  expect(namesIn("native/cpu/loops/loops.cpp", /(?<!define )TWIN\((\w+)\)/g)).toEqual(declared);
});
