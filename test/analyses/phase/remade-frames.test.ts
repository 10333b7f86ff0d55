// A camera that bends, squeezes or lifts the frames still gives the phase of its electrons.
import { expect, test } from "bun:test";
import { scorePhase } from "../../../bench/analyses/ptycho-score.ts";
import { open, read, screen, ssb, wrap } from "../../../mod.ts";
import { Random } from "../../../src/core/random.ts";
import { recorded, SIDE } from "../../support/detectors.ts";
import { fixture, once, readJson } from "../../support/tools.ts";

const truth = readJson(fixture("crystals/mos2_truth.json"));
const calibration = { voltageKv: truth.voltage, semiangleMrad: truth.semiangle, stepAngstrom: truth.step };
const probe = { aberrations: { ...truth.aberrations, C12: 0 }, rotationDeg: truth.rotation, transposed: false };
const PIXELS = SIDE ** 2;

/** The sheet's counts on a detector of the tests' size. */
const sheet = once(async () => {
  const { data, shape } = await read(await open(fixture("crystals/mos2.h5")));
  const [down, across, rows, cols] = shape;
  const counts = new Uint16Array(down * across * PIXELS);
  for (let line = 0; line < down * across * rows; line++)
    counts.set(data.subarray(line * cols, (line + 1) * cols), Math.floor(line / rows) * PIXELS + (line % rows) * SIDE);
  return {
    counts,
    scanOf: (values, side = SIDE) => wrap({ data: values, shape: [down, across, side, side] }, calibration),
  };
});
const clean = once(async () => {
  const { counts, scanOf } = await sheet();
  return await ssb(scanOf(counts), probe);
});
const light = once(async () => recorded((await sheet()).counts, { blur: 0.9, glow: 0.1, spread: 0.4, read: 0.3 }));

async function expectCleanPhase(values, side?) {
  const result = await ssb((await sheet()).scanOf(values, side), probe);
  const { correlation, scale } = scorePhase(result.arrays.phase.data, (await clean()).arrays.phase.data);
  expect(correlation).toBeGreaterThan(0.97);
  expect(Math.abs(scale - 1)).toBeLessThan(result.results.detector.gamma ? 0.15 : 0.1);
  expect(result.results.confidence).toBe("high");
  return result;
}

test.each([0.6, 1.4])("a gamma of %p is measured and undone", async (gamma) => {
  const values = Uint16Array.from(await light(), (own) => Math.round(1000 * (Math.max(0, own) / 100) ** gamma + 30));
  expect((await expectCleanPhase(values)).results.detector.gamma).toBeWithin(0.88 * gamma, 1.12 * gamma);
});

test("a pedestal that hides under a threshold is taken off", async () => {
  const values = Uint16Array.from(await light(), (own) => (own < 4 ? 0 : Math.round(2 * own + 30)));
  expect((await expectCleanPhase(values)).results.detector.pedestal.estimate).toBeWithin(20, 40);
});

test("the gap between four chips is inserted", async () => {
  const { counts } = await sheet();
  const [side, first] = [SIDE - 4, 19];
  const placeOf = (line) => (line < first ? line : line < first + 3 ? first : Math.max(first + 1, line - 4));
  const values = new Uint16Array((counts.length / PIXELS) * side ** 2);
  for (const [at, count] of counts.entries())
    values[(Math.floor(at / PIXELS) * side + placeOf(Math.floor(at / SIDE) % SIDE)) * side + placeOf(at % SIDE)] +=
      count;
  expect((await expectCleanPhase(values, side)).warnings.join()).toContain("were inserted");
});

test("a dark level that drifts is taken out of the phase, and named by screening", async () => {
  const { counts, scanOf } = await sheet();
  const random = new Random(1);
  const values = Float32Array.from(
    counts,
    (count, at) => 100 * count + (800 * (at - (at % PIXELS))) / counts.length + 3 * random.normal(),
  );
  await expectCleanPhase(values);
  const { results, warnings } = await screen(scanOf(values));
  expect([results.confidence, warnings.some((each) => each.includes("dark level changes"))]).toEqual(["low", true]);
});
