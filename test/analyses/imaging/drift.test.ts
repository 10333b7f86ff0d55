import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { drift, encodeNpy, openBundle } from "../../../mod.ts";
import { crystal, glass, scanOf, worstErrorPx } from "../../support/drifting.ts";
import { cli, failureOf, scratch } from "../../support/tools.ts";

const steady =
  ([down, across], [top, left] = [0, 0]) =>
  (time) => [top + down * time, left + across * time];
const settling = (time) => [6 * (1 - Math.exp(-2 * time)), -4 * time * time];
const still = () => [0, 0];

/** A result of a user's own, which holds one image. */
const resultOfImage = (image, { stepAngstrom: step }) => ({
  operation: "mine",
  source: { name: "scan", scanShape: image.shape, files: [] },
  parameters: { calibration: step ? { stepAngstrom: { value: [step, step], origin: "given" } } : {} },
  results: {},
  arrays: { image },
});

function expectDrifts({ arrays }, first, second) {
  const origin = first.driftAt(0.5 / first.shape[0]);
  expect(worstErrorPx(arrays.drift_first, first.driftAt, origin)).toBeLessThan(0.1);
  expect(worstErrorPx(arrays.drift_second, second.driftAt, origin)).toBeLessThan(0.1);
}

test.each([
  ["steady drift of a tenth of the field", glass(90, 1.6), steady([8, -7]), steady([8, -7], [8, -7]), -90],
  ["a stage that settles, then goes another way", glass(90, 1.6), settling, steady([-2, 3], [7, -5]), 90],
  [
    "a crystal that moves by more than its spacing",
    crystal(90, 7, 0.05),
    steady([8, -5]),
    steady([6, -5], [9, -6]),
    90,
  ],
])("%s is found within a tenth of a pixel in every row", async (_, specimen, firstDrift, secondDrift, turnDeg) => {
  const first = { shape: [83, 96], driftAt: firstDrift, noise: 0.05 };
  const second = { shape: [101, 80], driftAt: secondDrift, noise: 0.05, turnDeg };
  const result = await drift(scanOf(specimen, first), scanOf(specimen, second));
  expectDrifts(result, first, second);
  expect([result.results.turnDeg, result.results.confidence, result.warnings]).toEqual([turnDeg, "high", []]);

  const truth = scanOf(specimen, { shape: first.shape, driftAt: () => firstDrift(0.5 / 83) }).data;
  const errors = result.arrays.merged.data.map((value, at) => value - truth[at]).filter(Number.isFinite);
  expect(errors.length).toBeGreaterThan(0.85 * truth.length);
  expect(Math.hypot(...errors) / Math.sqrt(errors.length)).toBeLessThan(0.8 * first.noise);
});

test("the command screens two acquisitions of different dose, and saves their merged counts", async () => {
  const cwd = scratch();
  const first = { shape: [48, 53], driftAt: steady([2, 3]) };
  const second = { shape: [55, 50], driftAt: steady([2, 3], [2, 3]), turnDeg: 90 };
  for (const [name, scan, dose] of [
    ["a", first, 1],
    ["b", second, 3],
  ]) {
    const image = scanOf(glass(50, 1.5), scan).data;
    const data = Uint16Array.from({ length: image.length * 225 }, (_, at) => {
      const distance = Math.hypot(Math.floor((at % 225) / 15) - 7, (at % 15) - 7);
      return dose * (distance <= 3.5 ? 9000 : Math.round(100 + 200 * image[Math.floor(at / 225)]));
    });
    writeFileSync(join(cwd, `${name}.npy`), encodeNpy({ dtype: "uint16", shape: [...scan.shape, 15, 15], data }));
  }
  const { stdout } = cli(["drift", "a.npy", "b.npy", "--step", "0.5"], { cwd });
  expect(stdout).toMatch(/Drift in the first +3\.5\d px \(1\.9\d down, 2\.9\d across; 1\.7\d Å\)/);
  const result = await openBundle(join(cwd, "a_drift"));
  expectDrifts(result, first, second);
  const ratios = result.arrays.merged.data
    .map((value, at) => value / result.arrays.first.data[at])
    .filter(Number.isFinite);
  expect(Math.max(...ratios.map((ratio) => Math.abs(ratio - 1)))).toBeLessThan(0.2);
  expect(cli(["figure", "a_drift:merged,drift_first"], { cwd }).stdout).toContain("2 panels");
});

test("the second scan may have another step, and an angle that is not quite right", async () => {
  const first = { shape: [48, 53], driftAt: steady([-3, 2]) };
  const second = { shape: [70, 64], driftAt: steady([-3, 2], [-3, 2]), turnDeg: -87, pixel: 0.75 };
  const resultOf = (scan, stepAngstrom) => resultOfImage(scanOf(glass(50, 1.5), scan), { stepAngstrom });
  expectDrifts(await drift(await resultOf(first, 0.4), await resultOf(second, 0.3), { turnDeg: -87 }), first, second);
});

test("a perfect lattice needs the turn, and then gives the drift within each scan", async () => {
  const first = { shape: [56, 56], driftAt: steady([3, -2]), noise: 0.05 };
  const second = { ...first, driftAt: steady([3, -2], [-1, 1]), turnDeg: 90 };
  const images = [first, second].map((scan) => scanOf(crystal(50, 7, 0), scan));
  const blind = await drift(...images);
  expect([blind.results.confidence, blind.warnings[0]]).toEqual(["low", expect.stringContaining("--turn")]);
  const told = await drift(...images, { turnDeg: 90 });
  expectDrifts(told, first, second);
  expect(told.warnings).toEqual([expect.stringContaining("lattice vector")]);
});

test.each([
  ["two different fields", glass(40, 1.6, 5), glass(40, 1.6, 6)],
  ["fringes along one axis", (row, col) => Math.cos(0.7 * row + 0.3 * col)],
])("%s give low confidence", async (_, specimen, other = specimen) => {
  const scan = { shape: [48, 48], driftAt: steady([1, 2]), noise: 0.1 };
  const { results } = await drift(scanOf(specimen, scan), scanOf(other, { ...scan, turnDeg: 90 }), { turnDeg: 90 });
  expect(results.confidence).toBe("low");
});

test.each([1, 2, 3])(
  "a stage that settles hard is not missed by much more than the stated error (%i)",
  async (seed) => {
    const bending = (time) => [4 * time + 5 * time * time, -3 * time + 5 * (1 - Math.exp(-3 * time))];
    const slower = (time) => [4.5 + bending(time)[0] / 2, 0.9 + bending(time)[1]];
    const first = { shape: [64, 72], driftAt: bending, noise: 0.1, seed };
    const second = { shape: [70, 64], driftAt: slower, noise: 0.1, seed, turnDeg: 90 };
    const specimen = crystal(80, 7, 0.05, seed);
    const { arrays, results } = await drift(scanOf(specimen, first), scanOf(specimen, second), { turnDeg: 90 });
    const origin = bending(0.5 / 64);
    const worstPx = Math.max(
      worstErrorPx(arrays.drift_first, bending, origin),
      worstErrorPx(arrays.drift_second, slower, origin),
    );
    expect(worstPx).toBeLessThan(2.5 * results.errorPx);
    expect(results.confidence === "low" || worstPx < 0.25).toBe(true);
  },
);

test.each([1, 2, 3])("a stage that settles early is followed to its first row at 10%% noise (%i)", async (seed) => {
  const first = { shape: [96, 104], driftAt: (time) => [3 * (1 - Math.exp(-6 * time)), 2 * time], noise: 0.1, seed };
  const second = { shape: [102, 96], driftAt: steady([0, 2], [3, 2]), noise: 0.1, seed, turnDeg: 90 };
  const specimen = glass(96, 1.6, seed);
  const { arrays, results } = await drift(scanOf(specimen, first), scanOf(specimen, second));
  expect(worstErrorPx(arrays.drift_first, first.driftAt, first.driftAt(0.5 / 96))).toBeLessThan(0.25);
  expect(results.confidence).toBe("high");
});

test("a lattice that fits when it is turned the wrong way is also tried the right way", async () => {
  const first = { shape: [64, 72], driftAt: settling, noise: 0.05, seed: 1 };
  const second = { shape: [70, 64], driftAt: steady([-2, 3], [5, -4]), noise: 0.05, seed: 1, turnDeg: 90 };
  const specimen = crystal(64, 7, 0.05);
  const { arrays, results } = await drift(scanOf(specimen, first), scanOf(specimen, second));
  expect(results.turnDeg).toBe(90);
  expect(worstErrorPx(arrays.drift_second, second.driftAt, settling(0.5 / 64))).toBeLessThan(0.15);
});

test("a merged image is as doubtful as a result that it came from", async () => {
  const [first, second] = await Promise.all(
    [0, 90].map((turnDeg) => resultOfImage(scanOf(glass(40, 1.6), { shape: [48, 48], driftAt: still, turnDeg }), {})),
  );
  const confidenceWith = async (confidence) =>
    (await drift(first, { ...second, results: { confidence } })).results.confidence;
  expect([await confidenceWith("high"), await confidenceWith("low")]).toEqual(["high", "low"]);
});

test("what cannot give a drift is refused", async () => {
  const flat = scanOf(() => 1, { shape: [30, 30], driftAt: still });
  const line = scanOf(() => 1, { shape: [2, 300], driftAt: still });
  const calls = [
    drift(flat, flat),
    drift(flat, line),
    drift(flat, flat, { turnDeg: 10 }),
    drift(flat, flat, { image: "adf" }),
    drift(flat, "b"),
  ];
  const errors = await Promise.all(calls.map(failureOf));
  expect(errors.map(({ code }) => code)).toEqual([
    "no-signal",
    "limit",
    "invalid-option",
    "invalid-option",
    "invalid-option",
  ]);
});
