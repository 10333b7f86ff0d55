// Faults of real cameras that leave a plausible image: each is put right, or is named and lowers the confidence.
import { describe, expect, test } from "bun:test";
import { screen, wrap } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { counted, frameOf, intensities, recorded, SCAN, SIDE, scanOf } from "../support/detectors.ts";
import { once } from "../support/tools.ts";

const PIXELS = SIDE ** 2;
const FRAMES = SCAN[0] * SCAN[1];
const electrons = once(() => counted(intensities(2e4)));
const clean = once(() => screen(scanOf(electrons())));
const warningsOf = (result) => result.warnings.join("\n");
const farthest = (a, b) => Math.max(...a.data.map((value, at) => Math.abs(value - b.data[at])));

describe("a hot pixel that blinks", () => {
  test.each([
    ["all through the scan", (position) => position % 37 < 9],
    ["only where the sample does not look", (position) => position >= 300],
  ])("leaves the centre of mass alone, and stays in the sums: %s", async (_, isOn) => {
    const scan = [2 * SCAN[0], 2 * SCAN[1]];
    const steady = Uint16Array.from({ length: 4 * FRAMES * PIXELS }, (_, at) => electrons()[at % (FRAMES * PIXELS)]);
    const blinking = steady.slice();
    const lit = (position) => isOn(position) && (isOn(0) || position % scan[1] === 0 || position % scan[1] === 35);
    for (let position = 0; position < 4 * FRAMES; position++)
      if (lit(position)) blinking[position * PIXELS + 5 * SIDE + 41] += 3000;
    const [before, after] = await Promise.all(
      [steady, blinking].map((data) => screen(wrap({ data, shape: [...scan, SIDE, SIDE] }))),
    );
    expect(after.results.detector.faults).toMatchObject({ hotPixels: [[5, 41]], badFrameCount: 0, spikes: 0 });
    expect(after.metrics.passes - before.metrics.passes).toBe(isOn(0) ? 0 : 1);
    expect(farthest(after.arrays.com_col, before.arrays.com_col)).toBeLessThan(0.01);
    expect(Number(after.arrays.total.data[360]) - Number(before.arrays.total.data[360])).toBe(lit(360) ? 3000 : 0);
  });
});

describe("a cross of wide pixels through the disk", () => {
  const FIRST = 19;
  /** `placeOf` gives the line that takes each of the six lines from `FIRST` on, and those after them. */
  function crossed(side, placeOf) {
    const data = new Uint16Array(FRAMES * side ** 2);
    const to = Array.from({ length: SIDE }, (_, line) => (line < FIRST ? line : FIRST + placeOf(line - FIRST)));
    for (const [at, count] of electrons().entries())
      data[(Math.floor(at / PIXELS) * side + to[Math.floor(at / SIDE) % SIDE]) * side + to[at % SIDE]] += count;
    return screen(wrap({ data, shape: [...SCAN, side, side] }));
  }

  test("is left out of the disk's fit, with the gap between them", async () => {
    const result = await crossed(SIDE, (line) => (line < 3 ? 0 : Math.max(5, line)));
    expect(result.results.disk.radiusPx).toBeWithin(8.6, 9.4);
    expect(result.results.hotPixels).toEqual([]);
    expect(warningsOf(result)).toContain("rows 19 to 24, columns 19 to 24");
  });

  test("squeezes it if the gap was not inserted", async () => {
    const result = await crossed(SIDE - 4, (line) => (line < 3 ? 0 : Math.max(1, line - 4)));
    expect([result.results.confidence, result.results.hotPixels]).toEqual(["low", []]);
    expect(warningsOf(result)).toContain("lack about 4 pixels");
  });
});

test("many frames that have lost a sector are all torn", async () => {
  const data = electrons().slice();
  const random = new Random(3);
  const torn = Array.from({ length: FRAMES }, (_, at) => at).filter(() => random.uniform() < 0.06);
  for (const position of torn) {
    const first = 12 * (1 + random.below(2));
    for (let row = 0; row < SIDE; row++)
      frameOf(data, 0, position).fill(0, row * SIDE + first, row * SIDE + first + 12);
  }
  const { badFrames } = (await screen(scanOf(data))).results.detector.faults;
  expect(badFrames).toEqual(torn.map((at) => ({ position: [Math.floor(at / SCAN[1]), at % SCAN[1]], fault: "torn" })));
});

describe("empty frames at the end", () => {
  const missed = [4 * SCAN[1] + 7, 9 * SCAN[1] + 12];
  const shifted = once(() => {
    const data = electrons().slice();
    for (const lost of missed.toReversed()) data.copyWithin(lost * PIXELS, (lost + 1) * PIXELS).fill(0, -PIXELS);
    return data;
  });

  test("come from missed triggers if the rows before them are shifted, and those are put back", async () => {
    const result = await screen(scanOf(shifted()));
    expect(result.results.detector.faults.missedTriggers).toEqual({ rows: [4, 9], undone: true });
    const { total } = (await clean()).arrays;
    expect(result.arrays.total.data.filter((own, at) => own !== total.data[at]).length).toBeLessThan(6);
    expect(warningsOf(result)).toContain("missed 2 triggers");
  });

  test("lower the confidence where the frames cannot be put back", async () => {
    const result = await screen(scanOf(shifted(), { region: { rows: [1, SCAN[0]], cols: [0, SCAN[1]] } }));
    expect([result.results.confidence, result.results.detector.faults.missedTriggers.undone]).toEqual(["low", false]);
    expect(warningsOf(result)).toContain("sheared");
  });

  test("are only empty if the scan was stopped", async () => {
    const stopped = electrons()
      .slice()
      .fill(0, -3 * PIXELS);
    const { results } = await screen(scanOf(stopped));
    expect([results.detector.faults.badFrameCount, results.detector.faults.missedTriggers]).toEqual([3, undefined]);
    expect(results.confidence).toBe((await clean()).results.confidence);
  });
});

describe("a camera's values", () => {
  const scintillator = { blur: 0.8, glow: 0.1, spread: 0.4 };
  const light = once(() => recorded(electrons(), scintillator));
  const detectorOf = async (data) => (await screen(scanOf(data))).results.detector;

  test.each([
    [0.6, 0.5, true],
    [0.6, 0, true],
    [1, 0.5, undefined],
  ])("with a gamma of %p, and noise of %p before it", async (gamma, noise, isNonlinear) => {
    const random = new Random(4);
    const data = Uint8Array.from(light(), (own) =>
      Math.round(140 * (Math.max(0, own + noise * random.normal()) / 75) ** gamma + 8 + random.normal()),
    );
    const result = await screen(scanOf(data));
    expect(result.results.detector.isNonlinear).toBe(isNonlinear);
    expect(warningsOf(result).includes("gamma")).toBe(gamma !== 1);
  });

  test("that are negative, and stored as unsigned, are no overflow", async () => {
    const signed = recorded(light(), { type: Int16Array, units: 8, read: 0.6 });
    const result = await screen(scanOf(new Uint16Array(signed.buffer)));
    expect([result.results.confidence, result.results.detector.unitsPerElectron.value]).toEqual(["low", null]);
    expect(warningsOf(result)).toContain("signed integers");
  });

  test("that are counts times a gain are still counts", async () => {
    expect((await detectorOf(recorded(counted(intensities(500)), { gain: 0.04 }))).kind).toBe("counting");
  });
});
