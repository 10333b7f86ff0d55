// A user's own function of each frame, in JavaScript and compiled.
import { expect, test } from "bun:test";
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { live, load, map, numbers, open, pattern, read, wrap } from "../../mod.ts";
import { DTYPES, fromFloat64, ndArray } from "../../src/core/arrays.ts";
import { scanOf, seriesOf, startDetector } from "../support/live.ts";
import { demo, deno, failureOf, nextFileTime, once, root, run, scratch, succeed } from "../support/tools.ts";

/** Values of very different sizes, whose sums show the order of adding. */
const floats = (shape) =>
  ndArray(
    "float64",
    shape,
    Float64Array.from({ length: shape.reduce((a, b) => a * b) }, (_, at) => Math.sin(at) * 10 ** (at % 9)),
  );
const small = wrap(floats([3, 4, 2, 5]));
const messageOf = async (work) => (await failureOf(work)).message;
const total = (frame) => frame.reduce((a, b) => a + b);

async function plainly(dataset, each) {
  const volume = await read(dataset, { backend: "reference" });
  const [rows, cols] = dataset.scanShape;
  const frameAt = (at) => Float64Array.from(volume.frame(Math.floor(at / cols), at % cols), Number);
  return Array.from({ length: rows * cols }, (_, at) => each(frameAt(at)));
}

const library = once(() => {
  const folder = scratch();
  writeFileSync(
    join(folder, "own.cpp"),
    `#include "stemkit_map.h"
    STEMKIT_FUNCTION(parts) {
      const uint32_t pixel_count = frame->rows * frame->cols;
      if (frame->scan_row >= parameters[0] && frame->scan_col >= parameters[1]) return 7;
      results[0] = 100 * frame->scan_row + frame->scan_col;
      for (uint32_t i = 0; i < pixel_count; i++) results[1] += results[3 + i] = pixels[i];
      results[2] = pixels[1] * parameters[frame->parameter_count - 1];
      return frame->result_count != 3 + pixel_count;
    }`,
  );
  const path = join(folder, "own.so");
  succeed(["c++", "-shared", "-fPIC", `-I${join(root, "native")}`, join(folder, "own.cpp"), "-o", path]);
  return path;
});

function compiled(dataset, options = {}) {
  const results = {
    place: { dtype: "uint16" },
    total: {},
    most: { merge: "max" },
    summed: { merge: "sum", shape: dataset.detectorShape },
  };
  const parameters = { failFrom: [1e9, 1e9], factor: 2 };
  return map(dataset, { library: library(), name: "parts" }, { parameters, results, ...options });
}

function scripted(dataset, options = {}) {
  const results = { place: { dtype: "uint16" }, most: { merge: "max" }, summed: { merge: "sum" } };
  const parts = (frame, { factor }, { row, col }) => ({
    place: 100 * row + col,
    total: total(frame),
    most: frame[1] * factor,
    summed: frame,
  });
  return map(dataset, parts, { parameters: { factor: 2 }, helpers: { total }, results, ...options });
}

test("both kinds of function get the selected and corrected frames, from a file and from memory", async () => {
  const region = { rows: [1, 8], cols: [2, 7] };
  for (const selection of [
    { region },
    { region, bin: 3, scanBin: 2, dark: 1 },
    { positions: { random: 9, seed: 1 } },
  ]) {
    const dataset = await open(demo, selection);
    const results = await scripted(dataset);
    expect([results.total.shape, [...results.total.data]]).toEqual([dataset.scanShape, await plainly(dataset, total)]);
    expect(results.summed).toEqual(ndArray("float64", dataset.detectorShape, numbers(await pattern(dataset, "sum"))));
    expect(results.most.data[0]).toBe(Math.max(...(await plainly(dataset, (frame) => 2 * frame[1]))));
    expect(results.place.data.at(-1)).toBe(100 * (dataset.scanShape[0] - 1) + dataset.scanShape[1] - 1);
    expect(await compiled(dataset)).toEqual(results);
  }
  const dataset = await open(demo, { region });
  using resident = await load(dataset);
  const results = await compiled(dataset);
  for (const either of [scripted, compiled]) {
    expect(await either(resident)).toEqual(results);
    expect(await either(dataset, { backend: "reference" })).toEqual(results);
  }
});

test("a stream is mapped as it arrives, and a frame that never comes is an error", async () => {
  const volume = scanOf([20, 30, 8, 8]);
  const series = seriesOf("dectris", volume);
  using detector = await startDetector("dectris");
  detector.send(series.start, series.images(0, 300));
  const seen = [];
  for await (const arriving of live(detector.address, { scanShape: [20, 30], series: 2, out: scratch(), threads: 1 })) {
    using dataset = await arriving.open();
    if (seen.length > 0) {
      seen.push(await messageOf(scripted(dataset)));
      continue;
    }
    const mapping = Promise.all([scripted(dataset), compiled(dataset)]);
    const early = await compiled(dataset.select({ region: { rows: [0, 10], cols: [0, 30] } }));
    expect([arriving.frames, early.total.shape]).toEqual([300, [10, 30]]);
    const next = seriesOf("dectris", volume, { id: 2 });
    detector.send(series.images(300), series.end, next.start, next.images(0, 600, [77]), next.end);
    seen.push(...(await mapping));
  }
  const expected = await scripted(wrap(volume));
  expect(seen).toEqual([expected, expected, expect.stringContaining("the frame 77 never came")]);
});

test("a frame of any dtype comes as float64", async () => {
  for (const dtype of DTYPES) {
    const values = Float64Array.from({ length: 70 }, (_, at) => (dtype.startsWith("u") ? at : at - 35));
    const dataset = wrap(ndArray(dtype, [1, 2, 5, 7], fromFloat64(dtype, values)));
    const halved = await map(dataset, (frame) => frame.map((value) => value / 2), { threads: 1 });
    expect(halved.data.map((value) => 2 * value)).toEqual(values);
  }
});

test("no bit depends on the number of threads, or on how the frames are read", async () => {
  // Binned, it is read in several bands.
  const dataset = wrap(floats([30, 50, 24, 64]), { detectorRegion: { rows: [0, 24], cols: [0, 63] } });
  for (const either of [scripted, compiled]) {
    const one = await either(dataset, { threads: 1 });
    expect(await either(dataset, { threads: 3 })).toEqual(one);
    const { neededBytes } = await failureOf(either(dataset, { threads: 3, memoryBytes: 1 }));
    const least = await either(dataset, { threads: 3, memoryBytes: neededBytes });
    expect(least).toEqual(one);
  }
});

test("values give their own shapes and types, unless they are told", async () => {
  const own = (frame, _, { col }) => ({
    isOdd: col % 2 === 1,
    pairs: [
      [col, 1],
      [2, 3n],
    ],
    bytes: Int8Array.of(col, -1, 0),
    frame,
    count: col,
    middle: col,
    least: [col, -col],
  });
  const results = { count: { dtype: "int64" }, middle: { merge: "mean" }, least: { merge: "min", dtype: "int8" } };
  const arrays = await map(small, own, { results });
  expect(Object.values(arrays).map(({ dtype, shape }) => `${dtype} ${shape}`)).toEqual([
    "uint8 3,4",
    "float64 3,4,2,2",
    "int8 3,4,3",
    "float64 3,4,2,5",
    "int64 3,4",
    "float64 ",
    "int8 2",
  ]);
  expect([arrays.count.data[3], arrays.middle.data[0], ...arrays.least.data]).toEqual([3n, 1.5, 0, -3]);
});

test("a method, and a module that imports, serve as the function", async () => {
  const folder = scratch();
  writeFileSync(join(folder, "helper.ts"), "export const twice = (value: number) => 2 * value;");
  writeFileSync(join(folder, "own.ts"), 'import { twice } from "./helper.ts"; export default (f) => twice(f[0]);');
  const holder = {
    method(frame) {
      return 2 * frame[0];
    },
  };
  for (const own of [holder.method, pathToFileURL(join(folder, "own.ts"))])
    expect([...(await map(small, own)).data]).toEqual(await plainly(small, holder.method));
});

test("a captured variable is named, even if it is only tested, or a worker has a global of its name", async () => {
  const [scale, self, Weights] = [Math.random(), Math.random(), [Math.random()]];
  for (const [own, name] of [
    [(frame) => scale * frame[0], "scale"],
    [() => (typeof scale === "number" ? 1 : 0), "scale"],
    [() => Number(self), "self"],
    [(_frame, _parameters, { row }) => (row === 2 ? Weights[0] : 0), "Weights"],
    [(frame) => total(frame), "total"],
  ])
    expect(await messageOf(map(small, own))).toContain(`uses ${name}, a variable that cannot reach the workers`);
});

test("the first failure in the scan is reported with its position", async () => {
  function own(_frame, _parameters, { row, col }) {
    if (row >= 1 && col >= 2) throw new RangeError("too dim");
    return 1;
  }
  const threw = await failureOf(map(small, own, { threads: 3 }));
  expect([threw.code, threw.position]).toEqual(["own-code", [1, 2]]);
  expect(threw.message).toContain("row 1, column 2 of the scan, your function threw RangeError: too dim");
  for (const backend of ["cpu", "reference"]) {
    const { position, message } = await failureOf(compiled(small, { parameters: [1, 2, 0], backend }));
    expect([position, message]).toEqual([[1, 2], expect.stringContaining("returned the status 7")]);
  }
});

test("what cannot be a result, a parameter or a function is refused", async () => {
  for (const [own, options, words] of [
    [
      (_f, _p, { col }) => new Array(1 + col).fill(0),
      {},
      "column 1 of the scan, your function returned 2 values, but 1",
    ],
    [(_f, _p, { col }) => (col ? undefined : 1), {}, "returned undefined"],
    [(_f, _p, { col }) => (col ? { a: 1, b: 2 } : { a: 1 }), {}, "did not return just a"],
    [(_f, _p, { col }) => 100 * col, { dtype: "uint8" }, "column 3 of the scan, your function gave 300"],
    [async () => 1, {}, "cannot be async"],
    [() => process.exit(3), {}, "uses process"],
    [() => ({ a: 1 }), { results: { b: {} } }, "results names b"],
    [() => ({ a: 1 }), { results: { a: { marge: "sum" } } }, "marge is not known"],
    [() => 1, { parameters: { total } }, "functions as helpers"],
    [Math.max, {}, "has no text"],
    ["total", {}, "takes a function"],
    [pathToFileURL(join(scratch(), "absent.ts")), {}, "absent.ts"],
    [{ library: library(), name: "absent" }, {}, "exports no function absent"],
    [{ library: demo, name: "parts" }, {}, "cannot be loaded"],
  ])
    expect(await messageOf(map(small, own, { threads: 1, ...options }))).toContain(words);
});

test("a library that was built again is not mistaken for the one that is loaded", async () => {
  const path = join(scratch(), "again.so");
  copyFileSync(library(), path);
  const attempt = () => messageOf(map(small, { library: path, name: "absent" }));
  expect(await attempt()).toContain("exports no function");
  await nextFileTime();
  copyFileSync(library(), `${path}.new`);
  succeed(["mv", `${path}.new`, path]);
  expect(await attempt()).toContain("has changed since");
});

test("it reports progress, and a signal stops even a function that never returns", async () => {
  const fractions = [];
  await map(small, total, { onProgress: ({ fraction }) => fractions.push(fraction) });
  expect([fractions.length > 2, fractions.at(-1)]).toEqual([true, 1]);
  const stop = new AbortController();
  function endless(_frame, _parameters, { row }) {
    while (row > 0);
    return 1;
  }
  const options = { threads: 1, signal: stop.signal, onProgress: () => stop.abort(new Error("enough")) };
  expect(await messageOf(map(small, endless, options))).toBe("enough");
});

test("Deno gives the same, and ends when it is done", async () => {
  const script = join(scratch(), "script.ts");
  writeFileSync(
    script,
    `import { map, open } from ${JSON.stringify(join(root, "mod.ts"))};
    const scan = await open(${JSON.stringify(demo)});
    const name = String(Math.random());
    const parts = { library: ${JSON.stringify(library())}, name: "parts" };
    const results = { place: {}, total: {}, rest: { shape: [1 + scan.detectorShape[0] * scan.detectorShape[1]] } };
    const stop = new AbortController();
    const stopping = { signal: stop.signal, onProgress: () => stop.abort("enough") };
    console.log(JSON.stringify([
      [...(await map(scan, (frame: Float64Array) => frame.reduce((a, b) => a + b))).data],
      [...(await map(scan, parts, { parameters: [1e9, 1e9], results })).total.data],
      await map(scan, () => name.length).catch((error) => error.reason),
      await map(scan, (_f, _p, { row }) => { while (row > 3); return 1; }, stopping).catch(String),
    ]));`,
  );
  const { stdout, stderr } = run([deno, "run", "-A", "--config", join(root, "deno.json"), script]);
  const totals = await plainly(await open(demo), total);
  expect([stderr, JSON.parse(stdout)]).toEqual(["", [totals, totals, expect.stringContaining("uses name"), "enough"]]);
});
