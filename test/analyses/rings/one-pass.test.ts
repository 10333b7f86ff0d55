// A large scan's rings are summed in the pass that surveys it, about a geometry that its sample gave.
import { expect, test } from "bun:test";
import { radial, wrap } from "../../../mod.ts";
import { Random } from "../../../src/core/random.ts";
import { positionsByCell } from "../../../src/instrument/survey/sample.ts";

const [SIDE, WIDTH] = [128, 20];
const PIXELS = WIDTH * WIDTH;
const CENTRE = [9.3, 10.1];
const sampled = new Set(positionsByCell([SIDE, SIDE]).flat());

/** A disk on a faint background, which lies `offPx` lower outside the sample. */
function countsOf(offPx) {
  const random = new Random(6);
  const [within, beyond] = [0, offPx].map((down) =>
    Array.from({ length: PIXELS }, (_, at) => {
      const radiusPx = Math.hypot(Math.floor(at / WIDTH) - CENTRE[0] - down, (at % WIDTH) - CENTRE[1]);
      return 2 + 200 * Math.min(1, Math.max(0, 5.5 - radiusPx));
    }),
  );
  const noise = Array.from({ length: 10_007 }, () => random.normal());
  const data = new Uint16Array(SIDE * SIDE * PIXELS);
  for (let position = 0; position < SIDE * SIDE; position++) {
    const [mean, first] = [sampled.has(position) ? within : beyond, random.below(noise.length - PIXELS)];
    for (let at = 0; at < PIXELS; at++)
      data[position * PIXELS + at] = Math.max(0, Math.round(mean[at] + Math.sqrt(mean[at]) * noise[first + at]));
  }
  return data;
}

test.each([
  ["a steady beam", 0, () => {}, true],
  ["a beam that is elsewhere outside the sample", 0.3, () => {}, false],
  ["a frame of garbage", 0, (data) => data.fill(60_000, 5 * PIXELS, 6 * PIXELS), true],
])("with %s, the sums are those about the centre that is reported", async (_, offPx, spoil, isOfSample) => {
  const data = countsOf(offPx);
  spoil(data);
  const scan = wrap({ dtype: "uint16", shape: [SIDE, SIDE, WIDTH, WIDTH], data });
  const { results, arrays } = await radial(scan, { backend: "cpu" });
  const { row, col } = results.disk;
  expect(Math.hypot(row - CENTRE[0] - offPx, col - CENTRE[1])).toBeLessThan(0.05);
  expect([row, col].every((place) => Number.isInteger(32 * place))).toBe(isOfSample);

  const counts = new Float64Array(arrays.radial_counts.data.length);
  const ringOf = Array.from({ length: PIXELS }, (_, at) =>
    Math.round(Math.hypot(Math.floor(at / WIDTH) - row, (at % WIDTH) - col)),
  );
  for (let at = 0; at < data.length; at++) counts[ringOf[at % PIXELS]] += data[at];
  expect(arrays.radial_counts.data).toEqual(counts);
  // What is kept for each position takes a second pass.
  const twice = await radial(scan, { backend: "cpu", each: "profile" });
  expect(twice.results.disk).toEqual(results.disk);
  for (const name of ["radial_mean", "radial_variance", "ring_variance"])
    expect([...arrays[name].data]).toEqual([...twice.arrays[name].data].map((value) => expect.closeTo(value, 9)));
});
