// Frames that are lost in the middle of a scan, which still ends with its full number of them.
import { describe, expect, test } from "bun:test";
import { screen, ssb, wrap } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { counted } from "../support/detectors.ts";

const [ROWS, COLS, SIDE] = [40, 40, 16];
const PIXELS = SIDE ** 2;
const CALIBRATION = { voltageKv: 80, semiangleMrad: 25, stepAngstrom: 0.4 };
const WAVES = [
  [0.31, 0.62],
  [0.66, -0.27],
];

/** Of a slanted lattice. `placeOf` gives where the probe really is for each frame that is stored. */
function scanned(placeOf) {
  const means = new Float64Array(ROWS * COLS * PIXELS);
  for (let frame = 0; frame < ROWS * COLS; frame++) {
    const [row, col] = placeOf(frame);
    const [down, across] = [0, 1].map((axis) =>
      WAVES.reduce((sum, wave) => sum + 0.08 * wave[axis] * Math.sin(wave[0] * row + wave[1] * col), 0),
    );
    for (let pixel = 0; pixel < PIXELS; pixel++) {
      const [y, x] = [Math.floor(pixel / SIDE) - 7.5, (pixel % SIDE) - 7.5];
      means[frame * PIXELS + pixel] = Math.hypot(y, x) < 5 ? 25 * (1 + down * y + across * x) : 0.1;
    }
  }
  return wrap({ data: counted(means), shape: [ROWS, COLS, SIDE, SIDE] }, CALIBRATION);
}

const screened = (placeOf) => screen(scanned(placeOf));

const placeOf = (position) => [Math.floor(position / COLS), position % COLS];

describe("lost frames", () => {
  test.each([
    ["one", [820]],
    ["three apart", [300, 735, 1090]],
    ["a burst", [610, 611, 612, 613]],
  ])("are found, and the later ones put back: %s", async (_, lost) => {
    const kept = Array.from({ length: ROWS * COLS + lost.length }, (_, at) => at).filter((at) => !lost.includes(at));
    const [whole, { results, arrays }] = await Promise.all([screened(placeOf), screened((at) => placeOf(kept[at]))]);
    expect(results.detector.faults.missedTriggers).toEqual({ rows: lost.map((at) => placeOf(at)[0]), undone: true });
    const astray = arrays.com_col.data.filter((own, at) => Math.abs(own - whole.arrays.com_col.data[at]) > 0.3);
    expect(astray.length).toBeLessThan(COLS / 2);
  });

  const random = new Random(2);
  const jitter = Array.from({ length: ROWS }, () => 0.3 * random.normal());
  test.each([
    ["a drift", (row, col) => col + 0.4 * row],
    ["rows that jitter", (row, col) => col + jitter[row]],
    ["a specimen that jerks", (row, col) => col + Number(row > 20)],
    ["a probe that settles after it flies back", (_, col) => col + 6 * Math.exp(-col / 2)],
    ["a last frame that is taken while it flies back", (_, col) => (col === COLS - 1 ? 17 : col)],
  ])("are not made of %s", async (_, colOf) => {
    const { results } = await ssb(scanned((at) => [placeOf(at)[0], colOf(...placeOf(at))]));
    expect(results.detector.faults.missedTriggers).toBeUndefined();
  });
});
