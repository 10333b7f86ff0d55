// The functions for scripts, against loops over an array in memory.
import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import {
  auditRange,
  centerOfMass,
  fold,
  narrow,
  open,
  pattern,
  read,
  readFrame,
  save,
  screen,
  virtualImages,
  wrap,
} from "../../mod.ts";
import { fromFloat64, toFloat64 } from "../../src/core/arrays.ts";
import { Random } from "../../src/core/random.ts";
import { makeValues } from "../support/streams.ts";
import { demo, failureOf, fixture, largestDifference, needing, scratch } from "../support/tools.ts";

const shape = [5, 7, 9, 11];
const arrayOf = (dtype, values, lengths = shape) => ({
  shape: lengths,
  data: fromFloat64(dtype, Float64Array.from(values)),
});
const values = makeValues("uint32", 5 * 7 * 9 * 11, "full range", new Random(1));
const dataset = wrap(arrayOf("uint32", values));
const frames = Array.from({ length: 35 }, (_, frame) => values.subarray(99 * frame, 99 * (frame + 1)));
const weighted = (weight) =>
  frames.map((frame) => frame.reduce((sum, value, at) => sum + value * weight(Math.floor(at / 11), at % 11), 0));
const numbers = ({ data }) => [...toFloat64(data)];

test("any selection equals plain loops", async () => {
  const range = (length) =>
    fc.tuple(fc.nat(length - 1), fc.nat(length - 1)).map(([a, b]) => [Math.min(a, b), Math.max(a, b) + 1]);
  const choices = [
    fc.tuple(...shape.map(range)),
    fc.nat(3),
    fc.nat(3),
    fc.boolean(),
    fc.constantFrom("cpu", "reference"),
  ];
  const property = async (ranges, moreScan, moreDetector, serpentine, backend) => {
    const lengths = ranges.map(([start, end]) => end - start);
    const scanBin = Math.min(1 + moreScan, Math.max(lengths[0], lengths[1]));
    const bin = Math.min(1 + moreDetector, Math.max(lengths[2], lengths[3]));
    const bins = [scanBin, scanBin, bin, bin];
    const binned = lengths.map((length, axis) => Math.ceil(length / bins[axis]));
    const expected = new Float64Array(binned.reduce((a, b) => a * b));
    for (const [at, value] of values.entries()) {
      const place = [Math.floor(at / 693), Math.floor(at / 99) % 7, Math.floor(at / 11) % 9, at % 11];
      if (serpentine && place[0] % 2) place[1] = 6 - place[1];
      if (place.every((each, axis) => each >= ranges[axis][0] && each < ranges[axis][1]))
        expected[
          place.reduce(
            (index, each, axis) => index * binned[axis] + Math.floor((each - ranges[axis][0]) / bins[axis]),
            0,
          )
        ] += value;
    }
    const [region, detectorRegion] = [0, 2].map((axis) => ({ rows: ranges[axis], cols: ranges[axis + 1] }));
    const volume = await read(wrap(arrayOf("uint32", values), { region, detectorRegion, bin, scanBin, serpentine }), {
      backend,
    });
    expect([volume.shape, toFloat64(volume.data)]).toEqual([binned, expected]);
  };
  await fc.assert(fc.asyncProperty(...choices, property));
});

test("positions come back in the order asked, and a seed repeats its draw", async () => {
  const listed = await read(
    dataset.select({
      positions: [
        [4, 6],
        [0, 1],
        [4, 6],
      ],
    }),
  );
  expect(numbers(listed)).toEqual([34, 1, 34].flatMap((frame) => [...frames[frame]]));
  const [drawn, again, other] = [1, 1, 2].map((seed) => dataset.select({ positions: { random: 9, seed } }));
  expect(drawn.positions).toEqual(again.positions);
  expect(drawn.positions).not.toEqual(other.positions);
  expect(await readFrame(drawn, 0, 8)).toEqual(await readFrame(dataset, ...drawn.positions[8]));
});

test("the bad-pixel policies, with a user's mask", async () => {
  const array = arrayOf("uint8", [1, 2, 3, 4, 200, 6, 9, 8, 100], [1, 1, 3, 3]);
  const mask = Uint8Array.of(0, 0, 0, 0, 1, 0, 0, 0, 0);
  const centre = async (badPixels) => (await readFrame(wrap(array, { mask, badPixels }), 0, 0)).data[4];
  expect([await centre("zero"), await centre("median"), await centre("keep")]).toEqual([0, 5, 200]);
});

test("masks of every kind, in one pass", async () => {
  const ring = (inner, outer) => (row, col) =>
    Number(Math.hypot(row - 4, col - 6) > inner && Math.hypot(row - 4, col - 6) <= outer);
  const masks = {
    disk: { kind: "disk", radiusPx: 3, center: [4, 6] },
    annulus: { kind: "annulus", innerPx: 1, outerPx: 4.5 },
    angles: { kind: "annulus", innerMrad: 10, outerMrad: 30 },
    box: { kind: "rectangle", rows: [1, 3], cols: [2, 11] },
    ramp: { kind: "weights", weights: Array.from({ length: 99 }, (_, at) => (at % 11) / 4 - 1) },
  };
  const disk = { row: 4, col: 6, radiusPx: 2 };
  const images = await virtualImages(dataset.select({ semiangleMrad: 20 }), masks, { disk });
  const weights = [
    ring(-1, 3),
    ring(1, 4.5),
    ring(1, 3),
    (row, col) => Number(row >= 1 && row < 3 && col >= 2),
    (_, col) => col / 4 - 1,
  ];
  expect(Object.values(images).map(numbers)).toEqual(weights.map(weighted));
  expect([images.disk.dtype, images.ramp.dtype, images.box.shape]).toEqual(["uint64", "float64", [5, 7]]);
  expect((await failureOf(virtualImages(dataset, masks, { disk }))).code).toBe("missing-calibration");
});

test("without a semiangle, a mask in mrad goes by the pixel size", async () => {
  const scan = await open(demo, { pixelMrad: 2 });
  const { angles, pixels } = await virtualImages(scan, {
    angles: { kind: "annulus", innerMrad: 20, outerMrad: 50 },
    pixels: { kind: "annulus", innerPx: 10, outerPx: 25 },
  });
  expect([angles.data, angles.data[0] > 0]).toEqual([pixels.data, true]);
});

test("a mask in mrad finds the disk that screening finds", async () => {
  const scan = await open(demo, { semiangleMrad: 25 });
  const { adf } = await virtualImages(scan, { adf: { kind: "annulus", innerMrad: 25, outerMrad: 50 } });
  expect(adf).toEqual((await screen(scan)).arrays.adf);
});

test("patterns over a region, and a fold", async () => {
  const row = dataset.select({ region: { rows: [2, 3], cols: [1, 5] } });
  const over = (combine) =>
    Array.from({ length: 99 }, (_, pixel) =>
      frames
        .slice(15, 19)
        .map((frame) => frame[pixel])
        .reduce(combine),
    );
  expect(numbers(await pattern(row, "sum"))).toEqual(over((a, b) => a + b));
  expect(numbers(await pattern(row, "mean"))).toEqual(over((a, b) => a + b).map((sum) => sum / 4));
  expect(numbers(await pattern(row, "max"))).toEqual(over((a, b) => Math.max(a, b)));
  expect(await fold(dataset, [], (seen, block) => [...seen, ...numbers(block.frames)])).toEqual([...values]);
});

test("the centre of mass follows a spot, past a masked distraction and a descan ramp", async () => {
  const spots = frames.flatMap((_, frame) =>
    Array.from({ length: 99 }, (_, at) =>
      at === 0 ? 99 : Number(at === (2 + Math.floor(frame / 7)) * 11 + 1 + (frame % 7)),
    ),
  );
  const [moving, mask] = [wrap(arrayOf("uint8", spots)), { kind: "rectangle", rows: [1, 9], cols: [0, 11] }];
  const { row, col } = await centerOfMass(moving, { mask });
  expect([numbers(row), numbers(col)]).toEqual([
    frames.map((_, at) => Math.floor(at / 7) - 2),
    frames.map((_, at) => (at % 7) - 3),
  ]);
  expect(
    largestDifference((await centerOfMass(moving, { mask, descan: true })).col.data, new Float64Array(35)),
  ).toBeLessThan(1e-9);
});

describe("narrowing", () => {
  const small = (dtype, list, options) => wrap(arrayOf(dtype, list, [1, 1, 2, 2]), options);

  test.each([
    ["uint32", [0, 1, 2, 255], "uint8"],
    ["uint32", [0, 1, 2, 70_000], "uint32"],
    ["int32", [-1, 1, 2, 128], "int16"],
    ["float64", [0, 1, 2, 300], "uint16"],
    ["float64", [0, 1, 2, 2.5], "float32"],
    ["float64", [0, 0.1, 1, 2], "float64"],
  ])("%s %p fits %s, and nothing narrower", async (dtype, list, narrowest) => {
    expect(await auditRange(small(dtype, list))).toEqual({ min: list[0], max: list[3], narrowest });
    const narrowed = await narrow(small(dtype, list), narrowest);
    expect([narrowed.dtype, narrowed.narrowing.kind, numbers(await read(narrowed))]).toEqual([
      narrowest,
      "lossless",
      list,
    ]);
    if (narrowest !== "uint8") expect((await failureOf(narrow(small(dtype, list), "uint8"))).code).toBe("lossy");
  });

  test("saturating is labelled, in the dataset, the saved file and its results", async () => {
    const browsing = await narrow(small("int32", [-4, 7, 255, 70_000]), "uint8", { saturate: true });
    const path = join(scratch(), "browse.npy");
    await save(browsing, path);
    const { source, warnings } = await screen(await open(path));
    expect(numbers(await read(await open(path)))).toEqual([0, 7, 255, 255]);
    expect([source.narrowing, warnings[0]]).toEqual([
      { from: "int32", kind: "browse-only", changed: 2 },
      expect.stringContaining("browsing only"),
    ]);
  });

  test("scaled_uint16 reports its errors", async () => {
    const scaled = await narrow(small("float64", [-10, 0.25, 3.5, 65_525]), "scaled_uint16");
    expect(numbers(await read(scaled))).toEqual([0, 10, 14, 65_535]);
    expect(scaled.narrowing).toMatchObject({ min: -10, scale: 1, maxError: 0.5, rmsError: Math.sqrt(0.3125 / 4) });
    expect(numbers(await read(await narrow(small("float32", [3, 3, 3, 3]), "scaled_uint16")))).toEqual([0, 0, 0, 0]);
    expect(
      (await failureOf(narrow(small("float32", [3, Number.NaN, 3, 3], { badPixels: "keep" }), "scaled_uint16"))).code,
    ).toBe("lossy");
  });
});

test("any frames survive the encoder", async () => {
  const choices = [
    fc.constantFrom("uint8", "int16", "uint32", "float32", "float64"),
    fc.constantFrom("sparse", "counts", "full range", "zeros"),
    fc.nat(90),
    fc.nat(90),
    fc.nat(),
  ];
  const property = async (dtype, texture, rows, cols, seed) => {
    const array = arrayOf(dtype, makeValues(dtype, 6 * (rows + 1) * (cols + 1), texture, new Random(seed)), [
      2,
      3,
      rows + 1,
      cols + 1,
    ]);
    const path = join(scratch(), "any_master.h5");
    await save(wrap(array), path, { framesPerShard: 4 });
    expect(largestDifference((await read(await open(path), { backend: "reference" })).data, array.data)).toBe(0);
  };
  await fc.assert(fc.asyncProperty(...choices, property), { numRuns: 60 });
});

test.each(["saved/v1_master.h5", "saved/v1.emd", "saved/v1.npy", "exported/v1.hspy", "exported/v1.zarr"])(
  "%s, as version 1 saved it, opens whole",
  async (name) => {
    const saved = await open(fixture(name));
    const source = await open(demo, { region: { rows: [0, 2], cols: [0, 3] } });
    expect(numbers(await read(saved))).toEqual(numbers(await read(source)).map((value) => Math.min(255, value)));
    expect([
      saved.calibration.semiangleMrad.value,
      saved.narrowing.from,
      (await screen(saved)).source.badPixels.count,
    ]).toEqual([25, "uint16", 4]);
  },
);

needing(process.platform === "linux", "Linux")("a region reads little more than its own chunks", async () => {
  const bytesRead = () => Number(/rchar: (\d+)/.exec(readFileSync("/proc/self/io", "utf8"))[1]);
  const scan = await open(demo);
  const cost = async (selection) => {
    const before = bytesRead();
    await pattern(scan.select(selection), "sum");
    return bytesRead() - before;
  };
  await cost({});
  expect(await cost({ region: { rows: [10, 30], cols: [20, 34] } })).toBeLessThan((2 / 8) * (await cost({})));
});

test("wrong arrays and closed datasets are refused", async () => {
  const closed = wrap(arrayOf("uint32", values));
  closed.close();
  const attempts = [
    () => wrap({ shape, data: new Uint8Array(3) }),
    () => wrap({ shape: [4], data: new Uint8Array(4) }),
    () => wrap({ shape, data: [...values] }),
    () => readFrame(dataset, 5, 0),
    () => read(closed),
  ];
  for (const attempt of attempts) expect((await failureOf(attempt)).code).toBe("invalid-option");
});
