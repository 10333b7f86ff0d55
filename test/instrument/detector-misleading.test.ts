// Faults that spoil the very statistics by which they would be found.
import { describe, expect, test } from "bun:test";
import { screen } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { counted, frameOf, intensities, recorded, SIDE, scanOf } from "../support/detectors.ts";
import { once } from "../support/tools.ts";

const DOSE = 4000;
const electrons = once(() => counted(intensities(DOSE)));
/** As through a monolayer, which scatters next to nothing out of the disk. */
const thin = (dose) => counted(intensities(dose).map((mean) => mean - (0.0499 * dose) / SIDE ** 2));
const detectorOf = async (data) => (await screen(scanOf(data))).results.detector;

describe("a frame of garbage that outweighs the scan", () => {
  const random = new Random(1);
  test.each([
    ["of random values", [8, 9], () => random.below(60000)],
    ["with every bit set", [2, 2], () => 65535],
    ["at the start", [0, 0], () => random.below(60000)],
  ])("is named, and spoils nothing: %s", async (_, position, value) => {
    const data = electrons().slice();
    const frame = frameOf(data, ...position);
    frame.set(frame.map(value));
    const { disk, detector } = (await screen(scanOf(data))).results;
    expect(detector.faults).toMatchObject({ badFrames: [{ position, fault: "garbage" }], hotPixels: [], spikes: 0 });
    expect([detector.kind, detector.clipped]).toEqual(["counting", undefined]);
    expect(Math.hypot(disk.row - 23.2, disk.col - 24.4, disk.radiusPx - 9)).toBeLessThan(0.3);
    expect(detector.electronsPerFrame.value / DOSE).toBeWithin(0.99, 1.01);
  });
});

describe("pixels stuck at several values", () => {
  const stuck = { [4 * SIDE + 40]: 60000, [40 * SIDE + 7]: 2000, [22 * SIDE + 25]: 300 };
  const withStuck = (counts) => counts.map((count, at) => stuck[at % SIDE ** 2] ?? count);

  test("are neither the saturation nor part of the dose", async () => {
    const { saturation, electronsPerFrame } = await detectorOf(withStuck(electrons()));
    expect(saturation.value).toBeNull();
    expect(electronsPerFrame.value / DOSE).toBeWithin(0.99, 1.01);
  });

  test("do not hide the true saturation", async () => {
    const { saturation } = await detectorOf(withStuck(electrons().map((count) => Math.min(count, 15))));
    expect(saturation.value).toBe(15);
  });
});

test("a camera whose black level hides its noise is no counter", async () => {
  const camera = { type: Uint8Array, units: 3, blur: 0.8, spread: 0.4, pedestal: -2.5, read: 0.5 };
  const { kind, pedestal, unitsPerElectron, blurPx } = await detectorOf(recorded(thin(1e4), camera));
  expect([kind, pedestal.value, unitsPerElectron.value]).toEqual(["integrating", null, null]);
  expect(blurPx.value).toBeWithin(0.65, 0.95);
});

describe("the units, at a high dose over an empty dark field", () => {
  const bright = once(() => thin(6e4));
  const scintillator = { type: Uint16Array, units: 18, blur: 0.8, glow: 0.08, spread: 0.4, pedestal: 6, read: 0.3 };

  test.each([
    ["a scintillator", scintillator],
    ["uneven gain", { units: 150, blur: 0.35, pedestal: 2, read: 0.03, darkPattern: 0.04, gain: 0.02 }],
  ])("are right for %s", async (_, camera) => {
    const { value, estimate } = (await detectorOf(recorded(bright(), camera))).unitsPerElectron;
    expect((value ?? estimate) / camera.units).toBeWithin(0.8, 1.2);
  });

  test("are unknown where a scintillator's beam clips", async () => {
    const { unitsPerElectron } = await detectorOf(recorded(bright(), { ...scintillator, clip: 3500 }));
    expect(unitsPerElectron.value).toBeNull();
  });
});
