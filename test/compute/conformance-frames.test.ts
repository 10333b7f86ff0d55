// Decoding, bad pixels, bins and sums: every back end against the reference, on seeded cases.
import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { exactPixelImageDtype, preparedShape } from "../../src/compute/backend.ts";
import { openCpu } from "../../src/compute/cpu/cpu.ts";
import { reference } from "../../src/compute/reference/reference.ts";
import { bytesOf, DTYPES, isFloat, widen } from "../../src/core/arrays.ts";
import { Random } from "../../src/core/random.ts";
import { BACKENDS } from "../support/backends.ts";
import { anySequences, damage, oneMatch } from "../support/encoders.ts";
import { blockOf, makeStream, makeValues, TEXTURES } from "../support/streams.ts";
import { failureOf } from "../support/tools.ts";

const side = (most) => fc.integer({ min: 1, max: most });
const detectorCase = fc.record({
  dtype: fc.constantFrom("uint8", "uint16", "uint32"),
  shape: fc.tuple(side(50), side(70)),
  frames: side(20),
  texture: fc.constantFrom(...TEXTURES),
  kinds: fc.constant(["bitshuffle-lz4"]),
  blockElements: fc.constantFrom(8, 64, 264, 1024, 2048, 4096, 32768),
  policy: fc.constantFrom("zero", "zero", "keep"),
  seed: fc.nat(),
});
const anyCase = fc.record({
  dtype: fc.constantFrom(...DTYPES),
  shape: fc.tuple(side(23), side(41)),
  frames: side(7),
  texture: fc.constantFrom(...TEXTURES),
  kinds: fc.constantFrom([], ["bitshuffle-lz4"], ["bitshuffle-zstd"], ["lz4"], ["shuffle", "gzip"]),
  blockElements: fc.constantFrom(8, 264, 4096),
  framesPerChunk: side(3),
  bigEndian: fc.boolean(),
  policy: fc.constantFrom("zero", "median", "keep"),
  bin: side(5),
  crop: fc.boolean(),
  seed: fc.nat(),
});

function streamOf({ frames, texture, seed, crop, ...spec }, extra = {}) {
  const random = new Random(seed);
  const [rows, cols] = spec.shape;
  const values = makeValues(spec.dtype, frames * rows * cols, texture, random);
  if (isFloat(spec.dtype)) values[random.below(values.length)] = [Number.NaN, Infinity, -Infinity, 1][random.below(4)];
  const share = [0, 0.002, 0.3][random.below(3)];
  const bad = Uint8Array.from({ length: rows * cols }, () => random.uniform() < share);
  const range = (length, start = random.below(length)) => [start, start + 1 + random.below(length - start)];
  return makeStream({
    ...spec,
    ...(crop && { window: { rows: range(rows), cols: range(cols) } }),
    values,
    bad,
    random,
    ...extra,
  });
}

const FRAME_BYTES = 2048;

/** Each frame of 32 × 32 is one LZ4 block of bit planes. */
function streamOfBlocks(blocks) {
  const chunks = blocks.map((block) => {
    const header = Buffer.alloc(16);
    for (const [i, word] of [0, FRAME_BYTES, FRAME_BYTES, block.length].entries()) header.writeUInt32BE(word, 4 * i);
    return Buffer.concat([header, block]);
  });
  const filters = [{ kind: "bitshuffle-lz4", parameter: 0 }];
  const encoding = { dtype: "uint16", bigEndian: false, filters, framesPerChunk: 1 };
  return {
    ...makeStream({ dtype: "uint16", shape: [32, 32], values: new Float64Array(1024), random: new Random(1) }),
    positions: chunks.length,
    frameCount: chunks.length,
    blocks: () => [blockOf(chunks, encoding, Int32Array.from(chunks.keys()))],
  };
}

function sumsOf(stream, seed) {
  const random = new Random(seed, 1);
  const pixels = preparedShape(stream).reduce((a, b) => a * b);
  const masks = [0, 0.02, 0.5, 1].map((share) => Uint8Array.from({ length: pixels }, () => random.uniform() < share));
  const pixelImages = {
    pixels: Uint32Array.from(random.sample(pixels, Math.min(pixels, 5))),
    dtype: exactPixelImageDtype(stream),
  };
  return { masks, moments: true, pattern: true, pixelImages };
}

function expectClose(actual, expected) {
  expect(actual.constructor).toBe(expected.constructor);
  const scale = expected.reduce(
    (largest, value) => (Number.isFinite(value) ? Math.max(largest, Math.abs(value)) : largest),
    2 ** 40,
  );
  const wrong = expected.findIndex((value, i) =>
    Number.isFinite(value) ? !(Math.abs(actual[i] - value) <= 1e-12 * scale) : Number.isFinite(actual[i]),
  );
  expect(wrong).toBe(-1);
}

/** Integers must be the same to the byte. */
function expectSame(actual, expected) {
  if (expected instanceof Float64Array || expected instanceof Float32Array) expectClose(actual, expected);
  else expect(Buffer.from(bytesOf(actual)).equals(bytesOf(expected))).toBe(true);
}

async function expectAgreement(backend, stream, reduction) {
  const outcomeOn = (each) => each.reduce(stream, reduction, {}).catch((error) => error);
  const [expected, actual] = [await outcomeOn(reference), await outcomeOn(backend)];
  if (expected instanceof Error || actual instanceof Error) {
    expect(expected.code).toBeString();
    expect([actual.code, actual.file, /frame \d+/.exec(actual.message)?.[0]]).toEqual([
      expected.code,
      expected.file,
      /frame \d+/.exec(expected.message)[0],
    ]);
    return false;
  }
  const arraysOf = ({ sums, moments = {}, pattern, extremes = {}, frames }) =>
    [...sums, ...Object.values(moments), pattern, ...Object.values(extremes), frames].filter(Boolean);
  expect(arraysOf(actual).length).toBe(arraysOf(expected).length);
  for (const [i, array] of arraysOf(expected).entries()) expectSame(arraysOf(actual)[i], array);
  using pixelImages = actual.pixelImages;
  expect(pixelImages?.count).toBe(expected.pixelImages?.count);
  for (let pixelImage = 0; pixelImage < (pixelImages?.count ?? 0); pixelImage++)
    expect([...(await pixelImages.read(pixelImage))]).toEqual([...(await expected.pixelImages.read(pixelImage))]);
  expect(actual.nonFinite).toBe(expected.nonFinite);
  return true;
}

test("the reference gives back the values that were encoded", async () => {
  await fc.assert(
    fc.asyncProperty(anyCase, async ({ dtype, shape, texture, kinds, blockElements, bigEndian, seed }) => {
      const random = new Random(seed);
      const values = makeValues(dtype, shape[0] * shape[1], texture, random);
      const stream = makeStream({ dtype, shape, values, random, kinds, blockElements, bigEndian });
      const { frames } = await reference.reduce(stream, { frames: dtype }, {});
      expect(Array.from(frames, Number)).toEqual(Array.from(values, dtype === "float32" ? Math.fround : Number));
    }),
  );
});

test("the reference on a frame worked by hand", async () => {
  const values = Float64Array.of(1, 2, 3, 4, 99, 7, 8, 9, 11);
  const made = {
    dtype: "uint16",
    shape: [3, 3],
    values,
    random: new Random(1),
    bad: Uint8Array.of(0, 0, 0, 0, 1, 0, 0, 0, 0),
  };
  const framesOf = async (changes, dtype) =>
    Array.from((await reference.reduce(makeStream({ ...made, ...changes }), { frames: dtype }, {})).frames);
  expect((await framesOf({ policy: "median" }, "uint16"))[4]).toBe(5);
  expect((await framesOf({ policy: "keep" }, "uint16"))[4]).toBe(65535);
  expect(await framesOf({ bin: 2 }, "uint32")).toEqual([7, 10, 17, 11]);
  const { moments } = await reference.reduce(makeStream(made), { moments: true }, {});
  expect([moments.total[0], moments.row[0], moments.col[0]]).toEqual([45n, 67, 53]);
});

test("float patterns do not depend on the number of threads", async () => {
  const random = new Random(3);
  const values = Float64Array.from({ length: 3000 * 35 }, () => random.normal() * 10 ** random.below(9));
  const stream = makeStream({ dtype: "float64", shape: [5, 7], values, random });
  const patterns = [];
  for (const threads of [1, 2, 7])
    patterns.push((await (await openCpu(threads)).reduce(stream, { pattern: true }, {})).pattern);
  expect(patterns.slice(1)).toEqual([patterns[0], patterns[0]]);
});

describe.each(BACKENDS)("$name", ({ test, open, device }) => {
  test("sums on the detector's own format", async () => {
    const backend = await open();
    const check = async (spec) => {
      const stream = streamOf(spec);
      expect(await expectAgreement(backend, stream, sumsOf(stream, spec.seed))).toBe(true);
    };
    await fc.assert(fc.asyncProperty(detectorCase, check), { numRuns: 120 });
  });

  test("every output, for every dtype, encoding, policy, window and bin", async () => {
    const backend = await open();
    const check = async (spec) => {
      const stream = streamOf(spec);
      const { masks, ...rest } = sumsOf(stream, spec.seed);
      const weights = Float64Array.from(masks[2], (inside, i) => inside * Math.sin(i));
      const reduction = {
        ...rest,
        masks: [...masks, weights],
        extremes: true,
        frames: widen(spec.dtype, spec.bin ** 2),
      };
      expect(await expectAgreement(backend, stream, reduction)).toBe(true);
    };
    await fc.assert(fc.asyncProperty(anyCase, check), { numRuns: 250 });
  });

  test("a damaged chunk is refused by name, or read exactly as the reference reads it", async () => {
    const backend = await open();
    const outcomes = new Set();
    const check = async (spec, wholeFrames) => {
      const random = new Random(spec.seed, 2);
      const stream = streamOf(
        { ...spec, frames: 2, framesPerChunk: 1 },
        { spoil: (chunk, i) => (i === 1 ? damage(chunk, random) : chunk) },
      );
      outcomes.add(
        await expectAgreement(backend, stream, wholeFrames ? { frames: spec.dtype } : sumsOf(stream, spec.seed)),
      );
    };
    const plainLz4 = detectorCase.map((spec) => ({ ...spec, kinds: ["lz4"] }));
    await fc.assert(fc.asyncProperty(fc.oneof(detectorCase, detectorCase, plainLz4), fc.boolean(), check), {
      numRuns: 700,
    });
    expect(outcomes.size).toBe(2);
  });

  test("any choice of the frames in a Blosc chunk, whose blocks end anywhere", async () => {
    const backend = await open();
    const check = async (spec, framesPerChunk) => {
      const whole = streamOf({ ...spec, kinds: ["blosc"], frames: 11, framesPerChunk });
      const [block] = whole.blocks();
      const random = new Random(spec.seed, 3);
      let count = 0;
      const targets = block.targets.map((target) => (target === 0 || (target > 0 && !random.below(3)) ? count++ : -1));
      const stream = { ...whole, positions: count, frameCount: count, blocks: () => [{ ...block, targets }] };
      expect(await expectAgreement(backend, stream, { frames: widen(spec.dtype, spec.bin ** 2) })).toBe(true);
    };
    await fc.assert(fc.asyncProperty(anyCase, side(11), check), { numRuns: device ? 60 : 10 });
  });

  test("frames that share a target are summed, also across batches", async () => {
    const stream = streamOf({
      dtype: "int16",
      shape: [40, 51],
      frames: 90,
      texture: "full range",
      kinds: ["bitshuffle-lz4"],
      seed: 1,
    });
    const [block] = stream.blocks();
    const blocks = () => [{ ...block, targets: block.targets.map((target) => target % 7) }];
    expect(await expectAgreement(await open(), { ...stream, positions: 7, blocks }, { frames: "int32" })).toBe(true);
  });

  test("enough frames for every thread to take some give the reference's outputs", async () => {
    const spec = { shape: [8, 9], frames: 800, texture: "full range", seed: 2 };
    for (const [dtype, kinds, more] of [
      ["uint16", ["bitshuffle-lz4"], {}],
      ["int16", [], { extremes: true, frames: "int16" }],
      ["float32", [], { extremes: true }],
    ]) {
      const stream = streamOf({ ...spec, dtype, kinds });
      expect(await expectAgreement(await open(), stream, { ...sumsOf(stream, 1), ...more })).toBe(true);
    }
  });

  test("float sums round as float64 does", async () => {
    const random = new Random(5);
    const values = Float64Array.from(
      { length: 4000 },
      () => random.normal() * 2 ** (random.below(2) ? random.below(60) : random.below(2090) - 1074),
    );
    const stream = makeStream({ dtype: "float64", shape: [1, 2], values, random });
    const { sums } = await (await open()).reduce(stream, { masks: [Uint8Array.of(1, 1), Float64Array.of(0.3, 0)] }, {});
    const byFrame = (value) =>
      Array.from({ length: 2000 }, (_, frame) => value(values[2 * frame], values[2 * frame + 1]) + 0).reverse();
    expect(sums.map((each) => Array.from(each, (sum) => sum + 0))).toEqual([
      byFrame((a, b) => a + b),
      byFrame((a) => 0.3 * a),
    ]);
  });

  test("uint32 at its maximum sums exactly, through long runs of carries", async () => {
    // Only the CPU counts by bits, whose carries need so many frames.
    const frames = device ? 20_000 : 2_000;
    const most = 2n ** 32n - 1n;
    const one = makeStream({
      dtype: "uint32",
      shape: [3, 11],
      values: new Float64Array(33).fill(Number(most)),
      random: new Random(1),
      kinds: ["bitshuffle-lz4"],
    });
    const [block] = one.blocks();
    const repeated = Object.fromEntries(
      ["offsets", "sizes", "skipped", "frames"].map((name) => [
        name,
        new block[name].constructor(frames).fill(block[name][0]),
      ]),
    );
    const blocks = () => [{ ...block, ...repeated, targets: Int32Array.from({ length: frames }, (_, i) => i) }];
    const { pattern, moments } = await (await open()).reduce(
      { ...one, positions: frames, frameCount: frames, blocks },
      { pattern: true, moments: true },
      {},
    );
    expect([...new Set(pattern), ...new Set(moments.total)]).toEqual([most * BigInt(frames), most * 33n]);
  });

  test("long matches in the detector's own format, of any period", async () => {
    const [backend, random] = [await open(), new Random(4)];
    const periods = Array.from({ length: 150 }, (_, i) => (i < 70 ? i + 1 : 71 + random.below(400)));
    const blocks = periods.flatMap((period) =>
      [true, false].map((constant) => {
        const [lead, fill] = [1 + random.below(300), [0, 0, 255, 9][random.below(4)]];
        const first = Uint8Array.from({ length: lead + period }, (_, at) =>
          constant && at >= lead ? fill : random.below(256),
        );
        const planes = Uint8Array.from(
          { length: FRAME_BYTES },
          (_, at) => first[at < lead ? at : lead + ((at - lead) % period)],
        );
        return oneMatch(planes, first.length, period);
      }),
    );
    const stream = streamOfBlocks(blocks);
    for (const wanted of [{ frames: "uint16" }, { moments: true, pattern: true }])
      expect(await backend.reduce(stream, wanted, {})).toEqual(await reference.reduce(stream, wanted, {}));
  });

  test("a batch of LZ4 blocks with every kind of sequence, one of which may be damaged", async () => {
    const backend = await open();
    const random = new Random(6);
    const outcomes = new Set();
    for (let round = 0; round < (device ? 150 : 10); round++) {
      const blocks = Array.from({ length: 7 + random.below(12) }, () => anySequences(FRAME_BYTES, random));
      const spoilt = random.below(blocks.length);
      if (round % 3) blocks[spoilt] = damage(blocks[spoilt], random);
      const wasRead = await expectAgreement(backend, streamOfBlocks(blocks), { moments: true, pattern: true });
      expect(wasRead || round % 3 > 0).toBe(true);
      outcomes.add(wasRead);
    }
    expect(outcomes.size).toBe(2);
  });

  test("pixel images that cannot hold a count are withheld, and a count too large to sum is refused", async () => {
    const backend = await open();
    const frame = (dtype, value) =>
      makeStream({ dtype, shape: [1, 2], values: Float64Array.of(3, value), random: new Random(1) });
    const pixelImages = { pixels: Uint32Array.of(0, 1), dtype: "uint8" };
    for (const [value, fits] of [
      [255, true],
      [256, false],
      [-1, false],
    ]) {
      using found = (await backend.reduce(frame("int16", value), { pixelImages }, {})).pixelImages;
      expect(found !== undefined).toBe(fits);
    }
    expect((await failureOf(backend.reduce(frame("int64", -(2 ** 60)), { pattern: true }, {}))).code).toBe("limit");
  });
});
