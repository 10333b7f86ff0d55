// The detector's model against known detectors, and screening through them against clean counts.
import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { open, saveBundle, screen, wrap } from "../../mod.ts";
import { correlation, dot } from "../../src/core/maths.ts";
import { Random } from "../../src/core/random.ts";
import { counted, DETECTORS, frameOf, intensities, recorded, SCAN, SIDE, scanOf } from "../support/detectors.ts";
import { once, publicData, scratch, withPublicData } from "../support/tools.ts";

const DOSE = 4000;
const means = once(() => intensities(DOSE));
const electrons = once(() => counted(means()));
const clean = once(() => screen(scanOf(electrons())));
const direct = once(() => recorded(electrons(), DETECTORS.direct));
const detectorOf = async (data, options) => (await screen(scanOf(data, options))).results.detector;
const guess = ({ value, estimate }) => value ?? estimate;

function expectNear(value, truth, share) {
  expect(value).toBeWithin(truth * (1 - share), truth * (1 + share));
}

async function expectCleanDpc(result, least = 0.98) {
  const [found, truth] = [result, await clean()].map(({ arrays }) => arrays.idpc.data);
  const alike = correlation(found, truth);
  expect(Math.abs(alike)).toBeGreaterThan(least);
  expectNear((Math.sign(alike) * dot(found, truth)) / dot(truth, truth), 1, 0.05);
}

describe("a counter", () => {
  test("is recognised, and nothing is corrected", async () => {
    const { results, arrays } = await clean();
    expect(results.detector).toMatchObject({
      kind: "counting",
      unitsPerElectron: { value: 1, origin: "measured" },
      saturation: { value: null, origin: "unknown" },
      darkRemoved: false,
      faults: { badFrameCount: 0, spikes: 0, deadPixels: [], flicker: 0, edgeExposures: [1, 1] },
    });
    expectNear(results.detector.electronsPerFrame.value, DOSE, 0.01);
    expect([arrays.exposure, arrays.clipped]).toEqual([undefined, undefined]);
  });

  test.each([
    ["at 10 electrons a pattern", () => scanOf(counted(intensities(10))), 1],
    ["at 2 million", () => scanOf(counted(intensities(2e6))), 1],
    ["where the disk fills the detector", () => scanOf(counted(intensities(2e5, { radius: 30 }))), 1],
    ["in one pattern", () => wrap({ data: frameOf(electrons(), 3, 4), shape: [1, 1, SIDE, SIDE] }), 1],
    ["binned", () => scanOf(electrons(), { bin: 5, scanBin: 3 }), 1],
    ["scaled to floats", () => scanOf(Float32Array.from(electrons(), (count) => count / 4000)), 1 / 4000],
  ])("is recognised %s", async (_, scan, units) => {
    const { detector } = (await screen(scan())).results;
    expect([detector.kind, detector.clipped, detector.faults.badFrameCount]).toEqual(["counting", undefined, 0]);
    expect(detector.faults).toMatchObject({ edgeExposures: [1, 1], flicker: 0 });
    expectNear(detector.unitsPerElectron.value, units, 1e-6);
  });

  test("that counts an electron in two pixels has no pedestal, and fewer electrons than counts", async () => {
    const counts = electrons().map((count, at, all) => count + (all[at - (at % 3 ? 1 : SIDE)] ?? 0));
    const detector = await detectorOf(counts);
    expect([detector.kind, detector.pedestal.value, detector.darkRemoved]).toEqual(["counting", 0, false]);
    expect(guess(detector.unitsPerElectron)).toBeWithin(1.3, 2.6);
  });
});

test("a simulation without noise is left as it is", async () => {
  const detector = await detectorOf(Float32Array.from(means()));
  expect([detector.kind, detector.darkRemoved, detector.clipped]).toEqual(["noiseless", false, undefined]);
});

describe("a detector that integrates", () => {
  test.each(Object.entries(DETECTORS))("is measured, and gives the clean DPC: %s", async (_, truth) => {
    const data = recorded(electrons(), truth);
    const result = await screen(scanOf(data));
    const { kind, pedestal, unitsPerElectron, readNoise, blurPx, faults, electronsPerFrame } = result.results.detector;
    expect(kind).toBe("integrating");
    expect(Math.abs(pedestal.value / truth.units - truth.pedestal)).toBeLessThan(0.2);
    expectNear(guess(unitsPerElectron), truth.units, 0.2);
    expectNear(guess(electronsPerFrame), DOSE, 0.2);
    expectNear(readNoise.value, truth.read * truth.units, 0.25);
    expect(Math.abs(blurPx.value - (truth.blur ?? 0))).toBeLessThan(0.1);
    expect(faults).toMatchObject({ badFrameCount: 0, spikes: 0, deadPixels: [], hotPixels: [] });
    expect(Math.abs(result.results.disk.radiusPx - 9)).toBeLessThan(0.4);
    await expectCleanDpc(result);
    const rawTotal = frameOf(data, 0, 0).reduce((a, b) => a + b);
    expect(Number(result.arrays.total.data[0])).toBeCloseTo(rawTotal, 3);
  });

  test("is measured in the sums of binned pixels", async () => {
    const { pedestal, unitsPerElectron } = await detectorOf(direct(), { bin: 2 });
    expect(Math.abs(guess(pedestal) / 240 - 4 * 2.5)).toBeLessThan(0.2);
    expectNear(guess(unitsPerElectron), 240, 0.25);
  });

  test("keeps what is given", async () => {
    const detector = await detectorOf(direct(), { dark: 600, unitsPerElectron: 240, saturation: 5000 });
    expect(detector).toMatchObject({
      pedestal: { value: 600, origin: "given" },
      unitsPerElectron: { value: 240, origin: "given" },
      saturation: { value: 5000, origin: "given" },
    });
    expectNear(detector.electronsPerFrame.value, DOSE, 0.03);
    expect(detector.clipped.pixels).toBeGreaterThan(50);
  });

  test("with much read noise, cut off at zero, has no pedestal, and its centre of mass keeps near the beam", async () => {
    const result = await screen(scanOf(recorded(electrons(), { type: Uint8Array, units: 6, blur: 1.2, read: 1.5 })));
    const { pedestal, readNoise } = result.results.detector;
    expect(Math.abs(guess(pedestal) / 6)).toBeLessThan(0.2);
    expectNear(readNoise.value, 9, 0.15);
    expect(result.results.centerOfMassRadiusPx).toBeWithin(12, 20);
    await expectCleanDpc(result);
  });
});

describe("clipping", () => {
  test.each([
    ["a shallow counter", () => electrons().map((count) => Math.min(count, 15)), 15, {}],
    ["binned", () => electrons().map((count) => Math.min(count, 15)), 15, { bin: 3 }],
    ["floats", () => direct().map((value) => Math.min(value, 4000.5)), 4000.5, {}],
    ["floats, less a dark level", () => direct().map((value) => Math.min(value, 4000.5)), 4000.5, { dark: 600 }],
  ])("of the beam is found exactly, and lowers the confidence: %s", async (_, data, level, options) => {
    const { results, warnings, arrays } = await screen(scanOf(data(), options));
    expect(results.detector.saturation).toEqual({ value: level, origin: "measured" });
    expect(results.detector.clipped.brightFieldShare).toBeWithin(0.35, 0.7);
    expect([results.confidence, arrays.clipped.data[0]]).toEqual(["low", 0]);
    expect(warnings.join()).toContain("The direct beam is clipped");
  });

  test("is not taken from a stuck pixel, which DPC leaves out", async () => {
    const result = await screen(scanOf(electrons().map((count, at) => (at % SIDE ** 2 === 100 ? 65535 : count))));
    expect([result.results.detector.clipped, result.results.hotPixels]).toEqual([undefined, [[2, 4]]]);
    await expectCleanDpc(result);
  });
});

describe("faults", () => {
  const spoiled = once(() => {
    const random = new Random(3);
    const counts = electrons().slice();
    frameOf(counts, 2, 5).set(frameOf(counts, 2, 5).map(() => random.below(30)));
    for (const col of [6, 7, 8]) frameOf(counts, 5, col).fill(0);
    frameOf(counts, 9, 3)
      .copyWithin(16 * SIDE, 0)
      .fill(0, 0, 16 * SIDE);
    frameOf(counts, 12, 12).fill(0, 25 * SIDE);
    for (let row = 0; row < SCAN[0]; row += 2) frameOf(counts, row, 15)[(3 + row) * SIDE + 5] += 200 + 100 * row;
    for (let at = 22 * SIDE + 26; at < counts.length; at += SIDE ** 2) counts[at] = 0;
    return counts;
  });

  test.each([
    ["a counter", () => spoiled()],
    ["a direct detector", () => recorded(spoiled(), DETECTORS.direct)],
  ])("are named, and left out of DPC: %s", async (name, data) => {
    const result = await screen(scanOf(data()));
    const { badFrames, spikes, deadPixels } = result.results.detector.faults;
    const named = badFrames.map(({ position, fault }) => `${position} ${fault}`);
    expect(named).toEqual(["2,5 garbage", "5,6 empty", "5,7 empty", "5,8 empty", "9,3 torn", "12,12 torn"]);
    expect(spikes).toBe(8);
    if (name === "a counter") expect(deadPixels).toEqual([[22, 26]]);
    expect(result.warnings.join()).toContain("6 frames are bad: empty at (5, 6), (5, 7), (5, 8); garbage at (2, 5)");
    await expectCleanDpc(result);
  });

  test("exposure follows the current and a long first frame", async () => {
    const random = new Random(4);
    const ofRow = Array.from({ length: SCAN[0] }, () => 1 + 0.04 * random.normal());
    const truth = Array.from({ length: SCAN[0] * SCAN[1] }, (_, at) => {
      return ofRow[Math.floor(at / SCAN[1])] * (1 + 0.04 * random.normal()) * (at % SCAN[1] === 0 ? 4 : 1);
    });
    const shade = (row, col) => truth[row * SCAN[1] + col];
    const { arrays, results } = await screen(scanOf(counted(intensities(DOSE, { shade }))));
    const errors = truth.map((own, at) => arrays.exposure.data[at] / own - 1);
    expect(Math.sqrt(dot(errors, errors) / errors.length)).toBeLessThan(0.025);
    expectNear(results.detector.faults.edgeExposures[0], 4, 0.05);
  });

  test.each([
    ["a wedge", (_row, col) => 1 - col / 30],
    ["layers along the rows", (row) => (row % 8 < 4 ? 1 : 0.7)],
    ["a lattice", (row, col) => 1 - 0.1 * (Math.sin(0.9 * row) + Math.sin(0.7 * col))],
    ["a dense particle", (row, col) => (row === 7 && col === 7 ? 0.05 : 1)],
  ])("the specimen's own contrast is no fault: %s", async (_, shade) => {
    const { arrays } = await screen(scanOf(counted(intensities(DOSE, { shade }))));
    expect(arrays.exposure).toBeUndefined();
  });
});

describe("real detectors", () => {
  const screened = async (name) => {
    using scan = await open(join(publicData, "real", name));
    return await screen(scan);
  };

  withPublicData("an EMPAD-G2, whose single electrons sum to about 3,500 over a noise of about 45", async () => {
    const { detector } = (await screened("empad2-nanobeam.npy")).results;
    expect([detector.kind, detector.clipped, detector.threshold.value]).toEqual(["integrating", undefined, 0]);
    expectNear(detector.unitsPerElectron.value, 3500, 0.2);
    expectNear(detector.readNoise.value, 45, 0.2);
    expect(Math.abs(detector.pedestal.value)).toBeLessThan(35);
  });

  withPublicData("a camera on the screen, whose clipped beam leaves the bright field flat", async () => {
    const result = await screened("mgo-precession.h5");
    const { saturation, threshold, unitsPerElectron, faults } = result.results.detector;
    expect([saturation.value, threshold.value, unitsPerElectron.value]).toEqual([1020, 70, null]);
    expect([result.results.confidence, faults.badFrameCount, faults.flicker]).toEqual(["low", 0, 0]);
    const bundle = scratch();
    await saveBundle(result, bundle);
    expect(readFileSync(join(bundle, "report.html"), "utf8")).toContain("the bright-field image is nearly flat");
  });

  withPublicData("ASTAR's 8 bits", async () => {
    const { kind, saturation, threshold, clipped } = (await screened("test1.blo")).results.detector;
    expect([kind, saturation.value, threshold.value]).toEqual(["integrating", 255, 11]);
    expect(clipped.pixels).toBeWithin(40, 70);
  });

  withPublicData("an offset under rings is found in one pattern, and none in an ARINA's summed probe", async () => {
    expect(guess((await screened("bismuth.dm4")).results.detector.pedestal)).toBeWithin(-102, -98);
    expect((await screened("36mrad_probe.npy")).results.detector.darkRemoved).toBe(false);
  });
});
