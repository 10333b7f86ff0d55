// Each twinned loop against its native twin, bit for bit, on the arguments that its callers give it.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { sourceFiles } from "../../ffi/native.ts";
import { mapOfDisks } from "../../src/analyses/disks/images.ts";
import { findOrigins } from "../../src/analyses/disks/origins.ts";
import { joinedPeaks } from "../../src/analyses/disks/peaks.ts";
import { Setting } from "../../src/analyses/disks/setting.ts";
import { stackDisks } from "../../src/analyses/disks/template.ts";
import { resample } from "../../src/analyses/ptycho/finish/resample.ts";
import { fitsAt } from "../../src/analyses/strain/fit.ts";
import { cpuDevice } from "../../src/compute/cpu/cpu.ts";
import { runNativeLoop } from "../../src/compute/cpu/loops.ts";
import { startsOf } from "../../src/compute/frame-work.ts";
import { addInto, combination, fromFloat64, indices, toFloat64 } from "../../src/core/arrays.ts";
import { PLAIN_FOURIER } from "../../src/core/fft.ts";
import { withLoops } from "../../src/core/loops.ts";
import { Random } from "../../src/core/random.ts";
import { fillPixels, findSpikes } from "../../src/instrument/beam/faults/clean-pattern.ts";
import { measurePattern } from "../../src/instrument/beam/find-disk.ts";
import { focusOfSlopes } from "../../src/instrument/beam/focus.ts";
import { removeSpikes } from "../../src/instrument/detector/faults/spikes.ts";
import { findSuspects } from "../../src/instrument/detector/faults/suspects.ts";
import { counterOf, UNCLIPPED } from "../../src/instrument/detector/model.ts";
import { sketchOf } from "../../src/instrument/detector/noise/likeness.ts";
import { centresLessPlane, massesOf } from "../../src/instrument/dpc/center-of-mass.ts";
import { integrateDpc, settleOrientation } from "../../src/instrument/dpc/dpc.ts";
import { OrientationFinder } from "../../src/instrument/dpc/orientation.ts";
import { draw } from "../../src/output/report/draw.ts";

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

test.each([
  [23, 38],
  [32, 17],
  [3, 50],
  [1, 50],
])("DPC of a scan of %i × %i with empty frames", (rows, cols) => {
  const random = new Random(rows);
  const image = (wave) => Float64Array.from({ length: rows * cols }, (_, at) => 20 * wave(at) + random.normal());
  const total = image(() => 5);
  total.set([0, -1, Number.NaN, Number.POSITIVE_INFINITY], 7);
  const moments = {
    total,
    row: image((at) => Math.sin(Math.floor(at / cols))),
    col: image((at) => Math.cos(at % cols)),
  };
  withLoops(compareTwins, () => {
    const shape = [rows, cols];
    const field = centresLessPlane(massesOf(moments), shape);
    const input = {
      field,
      darkFields: [image(Math.sin), image(Math.cos)],
      shape,
      aspect: 1.25,
      fourier: PLAIN_FOURIER,
    };
    if (rows >= 3) integrateDpc(input, settleOrientation(new OrientationFinder(input), {}));
  });
  expect([...differing]).toEqual([]);
});

test("sums in 64 bits, bad pixels, bad frames and pictures", () => {
  const random = new Random(5);
  const shape = [21, 34];
  const image = () => Float64Array.from({ length: 21 * 34 }, () => 100 + 10 * random.normal());
  const [frame, usual] = [image(), image()];
  frame.set([9000, 100, Number.NaN, 0, -3, Number.POSITIVE_INFINITY], 300);
  frame[100] = 7000;
  const array = (data) => ({ dtype: "float64", shape, data });
  withLoops(compareTwins, () => {
    for (const Wide of [BigInt64Array, BigUint64Array]) {
      const sums = Wide.of(0n, 2n ** 32n - 1n, 2n ** 62n + 1n, -5n);
      for (const sign of [1, -1]) addInto(sums, Wide.of(1n, 1n, 2n ** 40n, 7n), sign);
      toFloat64(sums);
    }
    fromFloat64("int64", Float64Array.of(0, 2 ** 32 - 1, 2 ** 53, -7));
    expect(findSpikes(fillPixels(frame, shape, new Uint8Array(frame.length).fill(1, 5, 8)), shape, 1)).toContain(100);
    expect(findSuspects(frame, [usual, image(), image()], shape).map(({ position }) => position)).toContain(100);
    sketchOf(frame, shape);
    expect(removeSpikes(frame.slice(), usual, shape, counterOf(1), 8).map(({ pixel }) => pixel)).toContain(100);
    draw({ array: array(frame) });
    draw({ array: array(frame), across: array(usual) });
  });
  expect([...differing]).toEqual([]);
});

test("the direct beam among disks and in rings, and the lattice of the disks", () => {
  const random = new Random(8);
  const shape = [61, 70];
  const patternOf = (levelAt) =>
    Float64Array.from({ length: 61 * 70 }, (_, at) => {
      const [down, across] = [Math.floor(at / 70) - 29.3, (at % 70) - 36.1];
      const radiusPx = Math.hypot(down, 1.03 * across);
      return 50 / (1 + (radiusPx / 12) ** 2) + levelAt(down, across, radiusPx) + 0.2 * random.normal();
    });
  const offGrid = (px) => px - 13 * Math.round(px / 13);
  const crystal = patternOf((down, across) => 80 * Number(Math.hypot(offGrid(down), offGrid(across)) < 4));
  const powder = patternOf((_, __, radiusPx) => 30 * Math.exp(-((radiusPx - 20) ** 2) / 4) + 900 * 2 ** -radiusPx);
  withLoops(compareTwins, () => {
    for (const pattern of [crystal, powder])
      expect(measurePattern(pattern, shape, new Uint8Array(pattern.length), 0).disk.row).toBeCloseTo(29.3, 0);
    focusOfSlopes({ values: powder, shape });
    const outline = { row: 0, col: 0, radiusPx: 4, u: 0, v: 0 };
    const template = stackDisks([{ pattern: crystal, found: [29.3, 36.1, 1, 0.1, 3.3, 62.1, 1, 0.1] }], shape, outline);
    const masked = Uint8Array.from(crystal, (_, at) => at % 70 > 60 || at % 151 < 3);
    const search = new Setting([], shape, masked, { ...counterOf(1), ...UNCLIPPED }).searcherOfMeans(template);
    expect(search(crystal, 100).found.length).toBeGreaterThan(40);
  });

  // From too few disks to many, some of them on one line, astray or vague.
  const lists = Array.from({ length: 60 }, (_, position) =>
    Array.from({ length: position >> 1 }, () => {
      const [h, k] = [random.below(7) - 3, position % 5 ? random.below(7) - 3 : Number(random.uniform() < 0.1)];
      const errorPx = [0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.3, 0.4, 0.9, 2][random.below(10)];
      return [30 + 9.1 * h + k + errorPx * random.normal(), 35 + 10 * k + errorPx * random.normal(), 5, errorPx];
    }).flat(),
  );
  const band = { starts: startsOf(lists.map(({ length }) => length)), values: new Float32Array(lists.flat()) };
  const [rows, cols] = [30.2, 34.9].map((place) => new Float32Array(lists.length).fill(place));
  withLoops(compareTwins, () => {
    const peaks = joinedPeaks([band], lists.length);
    findOrigins(peaks, [6, 10], { place: [30.2, 34.9], position: [3, 5], isGiven: true }, 4);
    mapOfDisks(peaks, { rows, cols, centre: [30, 35] }, shape);
    for (const bendsPx of [undefined, Float32Array.from({ length: 1250 }, () => 0.1 * random.normal())]) {
      const lattice = { basis: [9, 1, 0, 10], scatterPx: 0.05, leastDisks: 3, leastShare: 0.6, bendsPx };
      const fitted = fitsAt({ peaks, originRows: rows, originCols: cols }, indices(lists.length), lattice).filter(
        Boolean,
      );
      expect(fitted.length).toBeWithin(30, 55);
    }
  });
  expect([...differing]).toEqual([]);
});

test("complex images on a turned grid that reaches past their edges", () => {
  const random = new Random(3);
  const images = Float32Array.from({ length: 4 * 21 * 34 }, () => random.normal());
  resample(images, [21, 34], [50, 45], { matrix: [0.9, 0.4, -0.35, 1.1], offset: [-15.2, 3] }, compareTwins);
  expect([...differing]).toEqual([]);
});

test("loops are plain again after work that failed", () => {
  const double = () => combination(1, Float64Array.of(2), 1, Float64Array.of(2));
  const failing = () => {
    throw new Error("no twin");
  };
  expect(() => withLoops(failing, double)).toThrow("no twin");
  expect([...double()]).toEqual([4]);
});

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
