// An analysis's own work for each frame, and partial results: a search for spots, a live detector, and descan.
import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { preparedShape, preparedStream } from "../src/compute/backend.ts";
import { openCpu } from "../src/compute/cpu/cpu.ts";
import { defineWork, resultsAt } from "../src/compute/frame-work.ts";
import { partialResults } from "../src/compute/partial.ts";
import { reference } from "../src/compute/reference/reference.ts";
import { bytesOf, DTYPES, indices } from "../src/core/arrays.ts";
import { rawBlock } from "../src/core/blocks.ts";
import { Random } from "../src/core/random.ts";
import { steadyFrame } from "../src/instrument/bright-field/corrected-frames.ts";
import { BACKENDS } from "./support/backends.ts";
import { makeStream, makeValues } from "./support/streams.ts";
import { failureOf } from "./support/tools.ts";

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

/** Sends frames in bursts, from a buffer that it uses again, and can be read only once. */
function liveDetector(values, positions, bursts) {
  const state = { sent: 0, closed: false };
  const buffer = new Uint16Array(Math.max(...bursts) * PIXELS);
  async function* record() {
    try {
      for (const count of bursts) {
        await new Promise((resolve) => setImmediate(resolve));
        const frames = indices(count, state.sent);
        buffer.set(values.subarray(state.sent * PIXELS, (state.sent + count) * PIXELS));
        state.sent += count;
        yield rawBlock("detector", "uint16", bytesOf(buffer.subarray(0, count * PIXELS)), frames, frames);
      }
    } finally {
      state.closed = true;
    }
  }
  const source = record();
  return {
    state,
    stream: { ...preparedStream("uint16", SHAPE), positions, frameCount: positions, blocks: () => source },
  };
}

function steadying(stream, random, changes = {}) {
  const [rows, cols] = preparedShape(stream);
  const move = (size) => [size * random.normal(), size * random.normal()];
  return steadyFrame({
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
    const { values, spots } = spottedFrames(60, random);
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

  test("a live detector shows its images as it records, and may stop early", async () => {
    const { values, spots } = spottedFrames(40, new Random(2));
    const { stream, state } = liveDetector(values, 40, [3, 7, 1, 19, 4]);
    const mask = Uint8Array.from({ length: PIXELS }, (_, pixel) => pixel % 3 === 1);
    const reduction = { masks: [mask], pattern: true, extremes: true, work: [peaks(SEARCH)] };
    const seen = [];
    for await (const soFar of partialResults(await open(), stream, reduction, 10, {})) {
      const { framesDone, done, sums, pattern, extremes, work } = soFar;
      seen.push([framesDone, state.sent]);
      const frames = spots.map((_, at) => (at < framesDone ? values.subarray(at * PIXELS, (at + 1) * PIXELS) : []));
      const atPixel = (pixel) => frames.slice(0, framesDone).map((frame) => frame[pixel]);
      expect([...done]).toEqual(frames.map((frame) => Math.sign(frame.length)));
      expect(Array.from(sums[0], Number)).toEqual(
        frames.map((frame) => frame.reduce((sum, v, i) => sum + v * mask[i], 0)),
      );
      expect(Array.from(pattern, Number)).toEqual(
        Array.from(mask, (_, pixel) => atPixel(pixel).reduce((a, b) => a + b)),
      );
      expect([...extremes.greatest]).toEqual(Array.from(mask, (_, pixel) => Math.max(...atPixel(pixel))));
      expect(listsOf(work[0])).toEqual(spots.map((list, at) => (at < framesDone ? list : [])));
    }
    // No image waited for a later burst than the one that completed it.
    expect(seen).toEqual([
      [10, 10],
      [20, 30],
      [30, 30],
      [34, 34],
    ]);
  });

  test("a viewer that leaves closes the detector", async () => {
    const { stream, state } = liveDetector(spottedFrames(12, new Random(3)).values, 12, [4, 4, 4]);
    for await (const _ of partialResults(await open(), stream, { moments: true }, 4, {})) break;
    expect(state).toEqual({ sent: 4, closed: true });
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
    [{ work: [sound] }, "a position for each frame", { positions: 1 }],
  ])
    await expect(backend.reduce({ ...stream, ...changes }, reduction, {})).rejects.toThrow(cause);
});
