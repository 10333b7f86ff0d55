// Cameras whose noise passes for another's at one level, and not from the dark field to the disk.
import { describe, expect, test } from "bun:test";
import { screen, wrap } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { removeSpikes } from "../../src/instrument/detector/faults/spikes.ts";
import { counterOf, measured, UNCLIPPED } from "../../src/instrument/detector/model.ts";
import { counted, intensities, recorded, SIDE, scanOf } from "../support/detectors.ts";
import { once } from "../support/tools.ts";

const electrons = once(() => counted(intensities(4000)));
const detectorOf = async (data) => (await screen(scanOf(data))).results.detector;

describe("a floor whose variance is its level", () => {
  test.each([
    [30, 0.45, 100],
    [90, 0.7, 100],
    [90, 0.7, 25],
  ])("is a pedestal under %p units an electron, blurred by %p px, at %p", async (units, blur, level) => {
    const camera = { type: Uint16Array, units, blur, pedestal: level / units, read: Math.sqrt(level) / units };
    const { kind, pedestal } = await detectorOf(recorded(electrons(), camera));
    expect(kind).toBe("integrating");
    expect(Math.abs(pedestal.value - level)).toBeLessThan(0.2 * units);
  });

  test("is a background if the disk's variance is its level too", async () => {
    const detector = await detectorOf(counted(intensities(1e5).map((mean) => mean + 100)));
    expect([detector.kind, detector.darkRemoved]).toEqual(["counting", false]);
  });
});

describe("a scintillator", () => {
  const DISK_LEVEL = 75;
  const light = once(() => recorded(counted(intensities(2e4)), { blur: 0.8, glow: 0.08, spread: 0.4 }));
  const filmed = (values) => recorded(values, { type: Uint16Array, units: 20, pedestal: 5, read: 0.3 });

  const DRIVE = 0.6;
  const saturated = (values) =>
    filmed(values.map((own) => (DISK_LEVEL / DRIVE) * Math.tanh((DRIVE * own) / DISK_LEVEL)));

  test("that saturates softly is doubted, and has no units", async () => {
    const { results, warnings } = await screen(scanOf(saturated(light())));
    expect([results.confidence, results.detector.unitsPerElectron.value]).toEqual(["low", null]);
    expect(warnings.join()).toContain("saturat");
  });

  test("has the contrast that it loses measured, in a larger scan", async () => {
    const means = new Float64Array(SIDE ** 2).map((_, pixel) => {
      const radius = Math.hypot(Math.floor(pixel / SIDE) - 23.2, (pixel % SIDE) - 24.4);
      return DISK_LEVEL * Math.min(1, Math.max(0.2 * Math.exp(-radius / 5), 9.5 - radius));
    });
    const shape = [46, 46, SIDE, SIDE];
    const all = new Float32Array(46 ** 2 * means.length).map((_, at) => means[at % SIDE ** 2]);
    const data = saturated(recorded(counted(all), { blur: 0.8, spread: 0.4 }));
    const { softSaturation } = (await screen(wrap({ data, shape }))).results.detector;
    expect(Math.abs(1 - softSaturation - (2 * DRIVE) / Math.sinh(2 * DRIVE))).toBeLessThan(0.07);
  });

  test("is not thought to saturate when the beam jitters", async () => {
    const random = new Random(5);
    const shifts = Array.from({ length: light().length / SIDE ** 2 }, () => 0.15 * random.normal());
    const jittered = light().map(
      (own, at, all) => own + (shifts[Math.floor(at / SIDE ** 2)] * (all[at + 1] - all[at - 1] || 0)) / 2,
    );
    expect((await detectorOf(filmed(jittered))).isNonlinear).toBeUndefined();
  });

  test("whose readout smears the beam has units that are right, or not called measured", async () => {
    const smeared = light().map((own) => 0.9 * own);
    for (let first = 0; first < smeared.length; first += SIDE) {
      const level =
        light()
          .subarray(first, first + SIDE)
          .reduce((a, b) => a + b) / SIDE;
      for (let at = first; at < first + SIDE; at++) smeared[at] += 0.1 * level;
    }
    const { value, estimate } = (await detectorOf(filmed(smeared))).unitsPerElectron;
    expect(value ?? estimate).toBeWithin(value ? 16 : 14, 24);
  });
});

test.each([
  [7, false],
  [3, true],
])("one frame in %p that is a copy is named, and is no dead time", async (period, isLow) => {
  const data = electrons().slice();
  for (let first = SIDE ** 2; first < data.length; first += period * SIDE ** 2)
    data.copyWithin(first, first - SIDE ** 2, first);
  const { results, warnings } = await screen(scanOf(data));
  expect(results.detector.missedShare).toBeUndefined();
  expect(results.detector.faults.repeatedShare).toBeCloseTo(1 / period, 1);
  expect(warnings.join()).toContain("copies");
  if (isLow) expect(results.confidence).toBe("low");
});

test("an X-ray is told from a spot that is as small as the camera's blur", () => {
  const spot = (pixel) => 500 * Math.exp(-((Math.floor(pixel / 16) - 4) ** 2 + ((pixel % 16) - 5) ** 2) / 2);
  const frame = new Float64Array(256).map((_, pixel) => spot(pixel) + (pixel === 170 ? 500 : 0));
  const camera = { ...counterOf(1), ...UNCLIPPED, kind: "integrating", blurPx: measured(1) };
  const spikes = removeSpikes(frame, new Float64Array(256), [16, 16], camera, 1.3);
  expect(spikes.filter(({ isPeak }) => isPeak).map(({ pixel }) => pixel)).toEqual([170]);
});
