import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import * as fc from "fast-check";
import {
  centerOfMass,
  load,
  open,
  pattern,
  read,
  readFrame,
  residentSize,
  save,
  screen,
  ssb,
  virtualImages,
  wrap,
} from "../../mod.ts";
import { reference } from "../../src/compute/reference/reference.ts";
import { bytesOf, DTYPES, fromFloat64, isFloat, rangeOf, sizeOf, viewAs } from "../../src/core/arrays.ts";
import { Random } from "../../src/core/random.ts";
import { viewOf } from "../../src/dataset/dataset.ts";
import { reduceScan } from "../../src/dataset/reduce-scan.ts";
import { channelsOf } from "../../src/dataset/resident/channels.ts";
import { loadOn } from "../../src/dataset/resident/load.ts";
import { BACKENDS } from "../support/backends.ts";
import { demo, failureOf, scratch } from "../support/tools.ts";

/** Each pixel is dead, dark, sparse, bright, wild or hit by outliers. 64-bit counts stay within what can be summed. */
function volume(dtype, shape, seed) {
  const random = new Random(seed);
  const pixels = shape[2] * shape[3];
  const [least, most] = isFloat(dtype)
    ? [-1e30, 1e30]
    : rangeOf(dtype).map((end) => Math.max(-(2 ** 50), Math.min(2 ** 50, end)));
  const odd = isFloat(dtype) ? [Number.NaN, Infinity, -Infinity, -0, 1e-42, 0.5, 2 ** 30] : [least, most];
  const kinds = Array.from({ length: pixels }, () => {
    const [level, spread, rare] = [
      2 ** (24 * random.uniform() ** 3),
      2 ** (20 * random.uniform() ** 2 - 1),
      random.uniform() ** 3,
    ];
    const noisy = () => Math.round(level + spread * (random.uniform() - random.uniform()));
    const choices = [
      () => most,
      () => 0,
      () => Math.floor(Math.log(1 - random.uniform()) / Math.log(0.9 * rare)),
      noisy,
      () => (isFloat(dtype) ? noisy() / 7 : Math.floor(least + (most - least) * random.uniform())),
      () => (random.uniform() < rare / 4 ? odd[Math.floor(random.uniform() * odd.length)] : noisy()),
    ];
    return choices[Math.floor(random.uniform() * choices.length)];
  });
  const values = Float64Array.from({ length: shape[0] * shape[1] * pixels }, (_, at) => kinds[at % pixels]());
  const data = fromFloat64(
    dtype,
    isFloat(dtype) ? values : values.map((value) => Math.max(least, Math.min(most, value))),
  );
  const bits = () => Uint8Array.from(kinds, () => random.uniform() < 0.8);
  return {
    array: { shape, data },
    dead: Uint8Array.from(kinds, () => random.uniform() < 0.1),
    masks: [bits(), bits()],
  };
}

const side = (max) => fc.integer({ min: 1, max });
const shapes = fc.oneof(
  fc.tuple(side(30), side(45), side(11), side(19)),
  fc.tuple(side(9), side(9), side(3), fc.integer({ min: 60, max: 140 })),
);
const same = (a, b) => Buffer.compare(bytesOf(a.data), bytesOf(b.data)) === 0 && a.dtype === b.dtype;

for (const build of BACKENDS.filter(({ device }) => device)) {
  describe(build.name, () => {
    build.test("every value comes back, and every sum is exact", async () => {
      const device = await build.device();
      for (const dtype of DTYPES) {
        const property = fc.asyncProperty(shapes, fc.nat(), async (shape, seed) => {
          const { array, dead, masks } = volume(dtype, shape, seed);
          const original = wrap(array, { mask: dead });
          using resident = await loadOn(async () => device, original, {});
          expect(same(await read(resident.select({ badPixels: "keep" })), { dtype, data: array.data })).toBe(true);
          const region = { rows: [shape[0] >> 1, shape[0]], cols: [0, (shape[1] + 1) >> 1] };
          for (const selection of [{}, { region, badPixels: "keep" }]) {
            const [ours, theirs] = [resident, original].map((dataset) => dataset.select(selection));
            const named = Object.fromEntries(masks.map((weights, i) => [i, { kind: "weights", weights }]));
            const sums = async (dataset) =>
              Object.values(await virtualImages(dataset, named)).map(({ data }) => [...data]);
            expect(await sums(ours)).toEqual(await sums(theirs));
            if (isFloat(dtype)) continue;
            expect(await pattern(ours, "sum")).toEqual(await pattern(theirs, "sum", { backend: "reference" }));
            if (sizeOf(dtype) < 8) expect(await centerOfMass(ours)).toEqual(await centerOfMass(theirs));
          }
        });
        await fc.assert(property, { numRuns: build.name === "cpu" ? 25 : 5 });
      }
    });

    build.test("a detector's own chunks are coded without their frames, to the same values", async () => {
      const device = await build.device();
      for (const [seed, dtype] of ["uint8", "uint16", "uint32"].entries()) {
        for (const shape of [
          [3, 5, 1, 3],
          [9, 7, 45, 101],
          [23, 25, 9, 13],
        ]) {
          const { array } = volume(dtype, shape, seed);
          const master = join(scratch(), "scan_master.h5");
          await save(wrap(array), master, { framesPerShard: 200 });
          using resident = await loadOn(async () => device, await open(master, { badPixels: "keep" }), {});
          expect(same(await read(resident), { dtype, data: array.data })).toBe(true);
        }
      }
    });

    build.test("pixel images are the reference's, for any window, bins and dtype", async () => {
      const device = await build.device();
      const backend = await build.open();
      const selections = [
        {},
        { bin: 3, detectorRegion: { rows: [1, 11], cols: [2, 70] } },
        { scanBin: 2, region: { rows: [1, 24], cols: [0, 21] } },
      ];
      for (const [seed, dtype] of ["uint8", "int16", "uint32"].entries()) {
        const { array, dead } = volume(dtype, [24, 23, 11, 70], seed);
        const original = wrap(array, { mask: dead });
        using resident = await loadOn(async () => device, original, {});
        for (const selection of selections) {
          const view = viewOf(resident.select(selection));
          const pixels = Uint32Array.from({ length: 21 }, (_, i) => 4 * i);
          const pixelImages = { pixels, dtype: "float64" };
          using ours = (await view.acquisition.store.shortcut(view, { pixelImages }, backend, {})).pixelImages;
          using theirs = (await reduceScan(viewOf(original.select(selection)), reference, { pixelImages }, {}))
            .pixelImages;
          for (const i of pixels.keys()) expect(await ours.read(i)).toEqual(await theirs.read(i));
          if (dtype === "uint8") continue;
          const tooNarrow = { pixelImages: { pixels, dtype: "uint8" } };
          expect((await view.acquisition.store.shortcut(view, tooNarrow, backend, {})).pixelImages).toBeUndefined();
        }
      }
    });
  });
}

test("floats keep their very bits", async () => {
  const random = new Random(3);
  for (const dtype of ["float32", "float64"]) {
    const data = viewAs(
      dtype,
      Uint8Array.from({ length: 600 * 15 * sizeOf(dtype) }, () => 256 * random.uniform()),
    );
    using resident = await load(wrap({ shape: [20, 30, 3, 5], data }, { badPixels: "keep" }));
    expect(same(await read(resident), { dtype, data })).toBe(true);
  }
});

test("it is one more source: selections, screening and SSB give what the file gives", async () => {
  const file = await open(demo, { semiangleMrad: 25 });
  using resident = await load(file);
  const window = { rows: [3, 30], cols: [5, 34] };
  const selections = [
    { bin: 4, scanBin: 3 },
    { badPixels: "median" },
    { detectorRegion: window, bin: 2, region: { rows: [7, 31], cols: [2, 55] } },
    {
      positions: [
        [39, 55],
        [0, 0],
        [39, 55],
        [9, 8],
      ],
    },
  ];
  const band = { band: { kind: "annulus", center: [4, 3.5], innerPx: 2, outerPx: 11 } };
  for (const selection of selections) {
    using selected = await load(file.select(selection));
    for (const ours of [resident.select(selection), selected]) {
      const theirs = file.select(selection);
      expect(same(await read(ours), await read(theirs))).toBe(true);
      expect(await virtualImages(ours, band)).toEqual(await virtualImages(theirs, band));
      for (const kind of ["sum", "max"]) expect(await pattern(ours, kind)).toEqual(await pattern(theirs, kind));
      expect(ours.calibration).toEqual(theirs.calibration);
    }
  }
  expect(await readFrame(resident, 17, 3)).toEqual(await readFrame(file, 17, 3));
  expect(await centerOfMass(resident)).toEqual(await centerOfMass(file));
  expect((await screen(resident)).arrays).toEqual((await screen(file)).arrays);
  const probe = { aberrations: { C10: -2 }, rotationDeg: 30 };
  expect((await ssb(resident, probe)).arrays).toEqual((await ssb(file, probe)).arrays);
});

test("a long drag, with requests at once, stays exact", async () => {
  const file = await open(demo);
  using resident = await load(file);
  const masks = Array.from({ length: 24 }, (_, step) => ({
    kind: "annulus",
    center: [10 + step / 2, 25 - step],
    innerPx: 5,
    outerPx: 9 + (step % 5),
  }));
  const dragged = [];
  for (let step = 0; step < masks.length; step += 3)
    dragged.push(
      ...(await Promise.all(
        masks.slice(step, step + 3).map(async (mask) => (await virtualImages(resident, { mask })).mask),
      )),
    );
  expect(dragged).toEqual(Object.values(await virtualImages(file, { ...masks })));
});

test("a mask takes its tiles and its edge, and a drag only what changed", () => {
  const rectangle = (left) =>
    Uint8Array.from({ length: 32 * 40 }, (_, at) => at < 24 * 40 && at % 40 >= left && at % 40 < left + 17);
  expect(channelsOf(rectangle(8), undefined, [32, 40]).channels.length).toBe(6 + 24);
  expect(channelsOf(rectangle(9), rectangle(8), [32, 40]).weights.toSorted()).toEqual(
    new Int8Array(48).fill(-1, 0, 24).fill(1, 24),
  );
});

test("counts take little more than their entropy, and the estimate is near", async () => {
  const [random, rare] = [new Random(5), 0.15];
  const data = Uint16Array.from({ length: 4096 * 256 }, () =>
    Math.floor(Math.log(1 - random.uniform()) / Math.log(rare)),
  );
  const entropyBits = -(Math.log2(1 - rare) + (rare / (1 - rare)) * Math.log2(rare));
  const dataset = wrap({ shape: [64, 64, 16, 16], data });
  using resident = await load(dataset);
  const keptImages = (4 + 3) * 8 * 4096;
  const indexes = (8 * data.length) / 512;
  expect((8 * (resident.bytes - keptImages - indexes)) / data.length / entropyBits).toBeWithin(1, 1.5);
  expect((await residentSize(dataset)).residentBytes / resident.bytes).toBeWithin(1, 1.06);
});

test("it refuses a budget that is too small, stops when told, and is gone once closed", async () => {
  const file = await open(demo);
  expect(await failureOf(load(file, { memoryBytes: 2 ** 27 }))).toMatchObject({
    code: "limit",
    message: expect.stringContaining("128 MiB"),
  });
  const stop = new AbortController();
  expect((await failureOf(load(file, { signal: stop.signal, onProgress: () => stop.abort() }))).name).toBe(
    "AbortError",
  );
  const resident = await load(file);
  const [child, running] = [resident.select({ bin: 2 }), screen(resident)];
  resident.close();
  for (const work of [running, () => read(child), () => pattern(child, "sum")])
    expect((await failureOf(work)).message).toContain("closed");
});
