// An analysis's own work for each frame: a search for spots, sums over all frames, and descan.
import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { ringStatistics } from "../../src/analyses/radial/rings.ts";
import { preparedShape } from "../../src/compute/backend.ts";
import { openCpu } from "../../src/compute/cpu/cpu.ts";
import { defineWork, resultsAt } from "../../src/compute/frame-work.ts";
import { reference } from "../../src/compute/reference/reference.ts";
import { bytesOf, DTYPES, indices } from "../../src/core/arrays.ts";
import { Random } from "../../src/core/random.ts";
import { steadyFrame } from "../../src/instrument/bright-field/corrected-frames.ts";
import { NO_RESTORATION } from "../../src/instrument/bright-field/restoration.ts";
import { gaussianTaps, sharpeningTaps } from "../../src/instrument/bright-field/unblur.ts";
import { BACKENDS } from "../support/backends.ts";
import { makeStream, makeValues } from "../support/streams.ts";
import { failureOf } from "../support/tools.ts";

/** Row, column and score of each local maximum of a correlation. The builds of remote.cpp have it tuned. */
const peaks = defineWork("peaks", "float64", ({ kernel, threshold }, [rows, cols]) => (frame) => {
  const scores = new Float64Array(rows * cols);
  for (let row = 1; row + 1 < rows; row++)
    for (let col = 1; col + 1 < cols; col++)
      for (let i = 0; i < 9; i++)
        scores[row * cols + col] += kernel[i] * frame[(row + Math.floor(i / 3) - 1) * cols + col + (i % 3) - 1];
  const found = [];
  for (let at = cols; at + cols < rows * cols; at++) {
    if (scores[at] > Math.max(threshold, scores[at - 1], scores[at + 1], scores[at - cols], scores[at + cols]))
      found.push(Math.floor(at / cols), at % cols, scores[at]);
  }
  return found;
});
const SEARCH = { kernel: [-1, -1, -1, -1, 8, -1, -1, -1, -1], threshold: 50 };

const SHAPE = [13, 22];
const PIXELS = 13 * 22;

/** Frames of a flat background with from none to 28 spots, and what a search must find in each. */
function spottedFrames(count, random) {
  const values = new Float64Array(count * PIXELS).fill(3);
  const spots = Array.from({ length: count }, (_, frame) =>
    [...random.sample(28, frame % 29)]
      .sort((a, b) => a - b)
      .flatMap((site) => {
        const row = 1 + 3 * Math.floor(site / 7);
        const col = 1 + 3 * (site % 7);
        const height = 10 + random.below(90);
        values[frame * PIXELS + row * 22 + col] += height;
        return [row, col, 8 * height];
      }),
  );
  return { values, spots };
}

const listsOf = (results) => Array.from(indices(results.starts.length - 1), (at) => [...resultsAt(results, at)]);

function steadying(stream, random, changes) {
  const [rows, cols] = preparedShape(stream);
  const move = (size) => [size * random.normal(), size * random.normal()];
  const table = () => Float64Array.from({ length: rows * cols }, () => 5 * random.uniform());
  const steps = [
    { dark: table() },
    { darkShares: Float64Array.from({ length: stream.positions }, () => random.uniform()) },
    { unclipped: table(), saturation: 4, spread: 2, risePerLogOdds: 1.2, clippingTaps: gaussianTaps(1) },
    { spikes: Float64Array.of(0, 0, 3, 1, rows * cols - 1, 2, 1, 0, 1) },
    { glowShare: 0.2, glowTaps: gaussianTaps(3) },
    { sharpeningTaps: sharpeningTaps(0.5, 0.3) },
  ];
  return steadyFrame({
    ...Object.assign({ ...NO_RESTORATION }, ...steps.filter(() => !changes && random.below(2))),
    scanCols: 3,
    firstOffsetPx: move([0.5, 3, 40][random.below(3)]),
    perScanRowPx: move(1),
    perScanColPx: move(1),
    curvePx: [...move(0.3), ...move(0.3), ...move(0.3)],
    exposure: Float64Array.from({ length: stream.positions }, () => [0, 1, 1.25][random.below(3)]),
    standIn: Float64Array.from({ length: rows * cols }, () => random.uniform()),
    ...changes,
  });
}

describe.each(BACKENDS.concat({ name: "reference", test, open: () => reference }))("$name", ({ name, test, open }) => {
  test("a search gives each frame's own list of spots, in the pass that takes the sums", async () => {
    const random = new Random(1);
    const { values, spots } = spottedFrames(600, random);
    const totals = spots.map(
      (list) => 3 * PIXELS + list.reduce((sum, value, i) => sum + (i % 3 === 2) * (value / 8), 0),
    );
    for (const encoding of [{ kinds: ["bitshuffle-lz4"] }, { kinds: ["shuffle", "gzip"], framesPerChunk: 7 }]) {
      const stream = makeStream({ dtype: "uint16", shape: SHAPE, values, random, ...encoding });
      const work = [peaks(SEARCH), peaks({ ...SEARCH, threshold: 1e9 })];
      if (/Sanitizer|qemu/.test(name)) work[0].plain = undefined;
      const reduced = await (await open()).reduce(stream, { work, moments: true }, {});
      expect(listsOf(reduced.work[0])).toEqual(spots.toReversed());
      expect(reduced.work[1].values.length).toBe(0);
      expect(Array.from(reduced.moments.total, Number)).toEqual(totals.toReversed());
    }
  });

  test("work sums its first results over all frames, and keeps the rest for each", async () => {
    const random = new Random(2);
    const values = Float64Array.from({ length: 40 * PIXELS }, (_, at) => Math.floor(at / PIXELS));
    const stream = makeStream({ dtype: "uint16", shape: SHAPE, values, random, framesPerChunk: 7 });
    // Added in any plain way, the 1 of each frame is lost beside the others' 1e17.
    const define = defineWork("moments", "float64", () => (frame, position) => [
      frame[5] ** 2,
      [1e17, 1, -1e17, 1][position % 4],
      position,
    ]);
    const { work } = await (await open()).reduce(stream, { work: [define({}, 2)] }, {});
    expect([[...work[0].totals], [...work[0].values]]).toEqual([[(39 * 40 * 79) / 6, 20], [...indices(40)]]);
  });

  test("a correction moves a quadratic surface exactly, and the sums and other work see its frame", async () => {
    const surface = (row, col) => 4 * row * row + 8 * row * col + 16 * col + 100;
    const values = Float64Array.from({ length: 6 * PIXELS }, (_, at) => surface(Math.floor(at / 22) % 13, at % 22));
    const random = new Random(4);
    const stream = makeStream({ dtype: "uint16", shape: SHAPE, values, random, kinds: ["bitshuffle-lz4"] });
    const correction = steadying(stream, random, {
      firstOffsetPx: [-1.25, 0.5],
      perScanRowPx: [2, 0.25],
      perScanColPx: [0, -1.5],
      curvePx: [0, 0, 0, 0, 0, 0],
      exposure: Float64Array.of(1, 1, 2, 1, 0, 1),
      standIn: new Float64Array(PIXELS).fill(7),
    });
    const mask = Uint8Array.from({ length: PIXELS }, (_, pixel) => pixel === 6 * 22 + 9);
    const expected = [
      surface(4.75, 9.5),
      surface(4.75, 8),
      2 * surface(4.75, 6.5),
      surface(6.75, 9.75),
      7,
      surface(6.75, 6.75),
    ];
    const backend = await open();
    const reduced = await backend.reduce(
      stream,
      { correction, masks: [mask], pixelImages: { pixels: Uint32Array.of(141), dtype: "float32" } },
      {},
    );
    using pixelImages = reduced.pixelImages;
    expect([[...reduced.sums[0]], [...(await pixelImages.read(0))]]).toEqual([expected, expected]);
    const onePixel = defineWork("one pixel", "float32", () => (frame) => [frame[141]])({});
    expect([...(await backend.reduce(stream, { correction, work: [onePixel] }, {})).work[0].values]).toEqual(expected);
  });

  test("the correction agrees with the reference, for every dtype, window and bin", async () => {
    const backend = await open();
    const side = fc.integer({ min: 2, max: 30 });
    const check = async (dtype, shape, bin, crop, seed) => {
      const random = new Random(seed);
      const values = makeValues(dtype, 7 * shape[0] * shape[1], "counts", random);
      const bad = Uint8Array.from({ length: shape[0] * shape[1] }, () => random.uniform() < 0.02);
      const window = { rows: [crop, shape[0]], cols: [0, shape[1] - crop] };
      const stream = makeStream({
        dtype,
        shape,
        values,
        random,
        bad,
        bin,
        window,
        policy: "median",
        framesPerChunk: 2,
      });
      const reduction = { correction: steadying(stream, random), frames: "float32" };
      const expected = (await reference.reduce(stream, reduction, {})).frames;
      const { frames } = await backend.reduce(stream, reduction, {});
      const gate = 1e-6 * Math.max(...expected.map(Math.abs));
      expect(expected.findIndex((value, at) => !(Math.abs(frames[at] - value) <= gate))).toBe(-1);
    };
    const cases = [fc.constantFrom(...DTYPES), fc.tuple(side, side), fc.constantFrom(1, 1, 3), fc.nat(1), fc.nat()];
    await fc.assert(fc.asyncProperty(...cases, check), { numRuns: 20 });
  });

  test("a damaged frame is still named", async () => {
    const random = new Random(5);
    const spoil = (chunk, i) => (i === 3 ? chunk.subarray(0, 20) : chunk);
    const { values } = spottedFrames(5, random);
    const stream = makeStream({ dtype: "uint16", shape: SHAPE, values, random, kinds: ["bitshuffle-lz4"], spoil });
    const error = await failureOf((await open()).reduce(stream, { work: [peaks(SEARCH)] }, {}));
    expect([error.code, error.file, /frame \d+/.exec(error.message)[0]]).toEqual(["corrupt", "made up.h5", "frame 3"]);
  });
});

test("the cpu takes a tuned version, whose results do not depend on the number of threads", async () => {
  const random = new Random(6);
  const values = makeValues("uint16", 1500 * 35, "full range", random);
  const stream = makeStream({ dtype: "uint16", shape: [5, 7], values, random });
  const correction = { ...steadying(stream, random, { scanCols: 40 }), plain: undefined };
  const results = [];
  for (const threads of [1, 2, 7])
    results.push(await (await openCpu(threads)).reduce(stream, { correction, work: [correction], pattern: true }, {}));
  expect(results[0].work[0].values.length).toBe(values.length);
  expect(results.slice(1)).toEqual([results[0], results[0]]);
});

test("tuned totals are those of the reference, for any number of threads and any chunks", async () => {
  const random = new Random(9);
  const values = makeValues("float64", 1500 * 35, "full range", random).map((value) => value / 3);
  const rings = { centres: new Float64Array(3000).fill(2.2), toRings: [1, 0, 0, 1], rings: 4, sectors: 1 };
  const work = ringStatistics({ ...rings, masked: new Uint8Array(35), typical: [0, 1, 2, 3], keepsCells: 0 });
  const totalsOn = async (backend, framesPerChunk, each) => {
    const stream = makeStream({ dtype: "float64", shape: [5, 7], values, random, framesPerChunk });
    const [results] = (await backend.reduce(stream, { work: [each] }, {})).work;
    expect(results.values.length).toBe(1500);
    return results.totals;
  };
  const tuned = { ...work, plain: undefined };
  const first = await totalsOn(await openCpu(1), 1, tuned);
  expect([await totalsOn(await openCpu(7), 1, tuned), await totalsOn(await openCpu(2), 3, tuned)]).toEqual([
    first,
    first,
  ]);
  const expected = await totalsOn(reference, 1, work);
  expect(Math.max(...first.map((total, i) => Math.abs(total - expected[i]) / (1 + Math.abs(total))))).toBeLessThan(
    1e-10,
  );
});

test("plain work leaves the correction and the other work tuned", async () => {
  const random = new Random(10);
  const values = makeValues("uint16", 30 * 40_000, "counts", random);
  const stream = makeStream({ dtype: "uint16", shape: [200, 200], values, random, framesPerChunk: 4 });
  const tuned = { ...steadying(stream, random), plain: undefined };
  const onePixel = defineWork("one pixel", "float32", () => (frame) => [frame[141]])({});
  const backend = await openCpu(2);
  for (const correction of [undefined, tuned]) {
    const alone = await backend.reduce(
      stream,
      { correction, work: [tuned], frames: correction ? "float32" : "uint16" },
      {},
    );
    const { work } = await backend.reduce(stream, { correction, work: [onePixel, tuned] }, {});
    expect([...work[0].values]).toEqual(Array.from(indices(30), (position) => alone.frames[position * 40_000 + 141]));
    expect(Buffer.compare(bytesOf(work[1].values), bytesOf(alone.work[0].values))).toBe(0);
  }
});

test("plain work spans steps that cut through chunks", async () => {
  const random = new Random(7);
  const shape = [300, 400];
  const values = Float64Array.from({ length: 11 * 120_000 }, (_, at) => Math.floor(at / 120_000));
  const stream = makeStream({ dtype: "float64", shape, values, random, framesPerChunk: 3 });
  const ends = defineWork("ends", "float32", () => (frame, position) => [position, frame[0], frame.at(-1)])({});
  const { work } = await (await openCpu(2)).reduce(stream, { work: [ends] }, {});
  expect(listsOf(work[0])).toEqual(Array.from(indices(11), (position) => [position, 10 - position, 10 - position]));
});

test("work that is put together wrongly is refused, with the cause", async () => {
  const random = new Random(8);
  const stream = makeStream({ dtype: "uint8", shape: [2, 3], values: new Float64Array(12), random });
  const sound = steadying(stream, random);
  const { scanCols, ...incomplete } = sound.parameters;
  const backend = await openCpu(2);
  for (const [reduction, cause, changes] of [
    [{ correction: { ...sound, parameters: incomplete } }, "not given its parameter scanCols"],
    [{ correction: steadying(stream, random, { exposure: [1] }) }, "exposure must have a length of 2"],
    [{ correction: steadying(stream, random, { exposures: 1 }) }, "does not read its parameter exposures"],
    [{ work: [{ ...sound, dtype: "float64" }] }, "differ in their dtype"],
    [{ correction: peaks(SEARCH) }, "a whole frame"],
    [{ work: [{ ...sound, summed: 7 }] }, "fewer results than are to be summed"],
    [{ work: [peaks(SEARCH, 1)] }, "fewer results than are to be summed"],
    [{ work: [sound] }, "a position for each frame", { positions: 1 }],
  ])
    await expect(backend.reduce({ ...stream, ...changes }, reduction, {})).rejects.toThrow(cause);
});
