// Frames of small counts are summed in rings by integer vectors, which must give what doubles do, to the bit.
import { expect, test } from "bun:test";
import { ringStatistics } from "../../src/analyses/radial/rings.ts";
import { openCpu } from "../../src/compute/cpu/cpu.ts";
import { sizeOf } from "../../src/core/arrays.ts";
import { Random } from "../../src/core/random.ts";
import { makeStream } from "../support/streams.ts";

const FRAMES = 120;

test.each([
  ["uint16", [37, 50], 1, 8191],
  ["uint16", [64, 64], 0.02, 8191],
  ["uint16", [16, 70], 1, 16383],
  ["uint16", [5, 3], 1, 16384],
  ["uint16", [8, 9], 4, 65535],
  ["uint8", [21, 16], 0.4, 255],
  ["int16", [19, 33], 1, -3],
  ["uint32", [24, 41], 1, 65537],
])("%s frames of %j, with %d rings to a pixel and some counts of %d", async (dtype, shape, scale, odd) => {
  const random = new Random(3);
  const pixels = shape[0] * shape[1];
  const values = Float64Array.from({ length: FRAMES * pixels }, (_, at) =>
    random.below(at % (7 * pixels) < 3 * pixels ? 128 : 200),
  );
  values.fill(odd, 20 * pixels, 21 * pixels);
  values[72 * pixels - 1] = odd;
  const rings = Math.ceil(20 * scale) + 1;
  const work = ringStatistics({
    centres: Float64Array.from({ length: 2 * FRAMES }, (_, at) => shape[at % 2] / 2 + (at < 120 ? 0.3 : -2.6)),
    toRings: [1.05, 0.1, 0.1, 0.95].map((part) => scale * part),
    rings,
    sectors: 1,
    masked: Uint8Array.from({ length: pixels }, () => random.uniform() < 0.05),
    typical: new Float64Array(rings).fill(90),
    keepsCells: 1,
  });
  const backend = await openCpu(1);
  const resultsAs = async (dtype) =>
    (await backend.reduce(makeStream({ dtype, shape, values, random }), { work: [work] }, {})).work[0];
  const [actual, expected] = [await resultsAs(dtype), await resultsAs("float64")];
  expect(actual.values).toEqual(expected.values);
  expect(actual.totals).toEqual(expected.totals);
});

test.each([
  ["uint8", [67, 71], "zero"],
  ["uint16", [67, 71], "zero"],
  ["uint16", [64, 96], "keep"],
  ["uint32", [33, 70], "zero"],
])(
  "%s frames of %j that are rebuilt from a detector's bit planes, with bad pixels as %s",
  async (dtype, shape, policy) => {
    const random = new Random(4);
    const [frames, pixels] = [41, shape[0] * shape[1]];
    const values = Float64Array.from({ length: frames * pixels }, () => random.below(20));
    // Some frames need more planes than the rest of their batch, in their first block or their last pixels.
    for (let frame = 1; frame < frames; frame += 3)
      values[frame * pixels - (frame % 2)] = 2 ** (frame % (8 * sizeOf(dtype)));
    const bad = Uint8Array.from({ length: pixels }, (_, at) => at % 1000 === 7);
    const work = ringStatistics({
      centres: new Float64Array(2 * frames).fill(30.2),
      toRings: [1, 0, 0, 1],
      rings: 50,
      sectors: 1,
      masked: bad,
      typical: new Float64Array(50),
      keepsCells: 1,
    });
    const backend = await openCpu(1);
    const reducedFrom = (kinds) =>
      backend.reduce(
        makeStream({ dtype, shape, values, random, kinds, bad, policy }),
        { work: [work], moments: true, pattern: true },
        {},
      );
    const [actual, expected] = [await reducedFrom(["bitshuffle-lz4"]), await reducedFrom([])];
    expect(actual.work[0].values).toEqual(expected.work[0].values);
    expect([actual.moments, actual.pattern]).toEqual([expected.moments, expected.pattern]);
  },
);
