// Faults of the detector and of the current that a clean simulation never has.
import { describe, expect, test } from "bun:test";
import { phaseAtPositions, scorePhase } from "../../bench/analyses/ptycho-score.ts";
import { open, ptycho, read, screen, ssb, wrap } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { counted, DETECTORS, frameOf, intensities, recorded, SIDE, scanOf } from "../support/detectors.ts";
import { poisson } from "../support/nanobeam.ts";
import { fixture, once, readJson } from "../support/tools.ts";

describe("screening", () => {
  const electrons = once(() => counted(intensities(1000)));
  const changed = (data, change) => data.map((value, at) => change(value, Math.floor(at / SIDE) % SIDE, at % SIDE));

  test("measures the units past hot and dead pixels", async () => {
    const even = { units: 240, blur: 0.45, pedestal: 2.5, read: 0.04 };
    const faults = {
      "5,5": () => 0,
      "22,26": () => 0,
      "8,40": (value) => value + 5000,
      "20,21": (value) => value + 5000,
    };
    const data = changed(recorded(electrons(), even), (value, ...place) => faults[place]?.(value) ?? value);
    const { unitsPerElectron, blurPx } = (await screen(scanOf(data))).results.detector;
    expect(unitsPerElectron.value / 240).toBeWithin(0.8, 1.2);
    expect(blurPx.value).toBeWithin(0.35, 0.55);
  });

  test("guesses the units from single electrons where stripes hide the dark field's level", async () => {
    const { unitsPerElectron: units } = (await screen(scanOf(recorded(electrons(), DETECTORS.direct)))).results
      .detector;
    expect((units.value ?? units.estimate) / 240).toBeWithin(0.6, 1.3);
  });

  test.each([
    ["a counter", () => electrons(), 0],
    ["a detector with a pedestal", () => recorded(electrons(), DETECTORS.direct), 600],
  ])("finds the disk across unmasked gaps between chips: %s", async (_, data, pedestal) => {
    const isGap = (row, col) => Math.abs(row - 26) <= 1 || Math.abs(col - 21) <= 1;
    const scan = scanOf(changed(data(), (value, row, col) => (isGap(row, col) ? 0 : value)));
    const { disk, detector } = (await screen(scan)).results;
    expect(Math.hypot(disk.row - 23.2, disk.col - 24.4, disk.radiusPx - 9)).toBeLessThan(0.4);
    expect(detector.faults.deadPixels).toHaveLength(6 * SIDE - 9);
    expect(Math.abs((detector.pedestal.value ?? detector.pedestal.estimate) - pedestal)).toBeLessThan(48);
  });

  test("names a frame whose lost rows lie under the pedestal", async () => {
    const data = recorded(electrons(), DETECTORS.direct);
    frameOf(data, 7, 7).fill(0, 42 * SIDE);
    frameOf(data, 7, 7).fill(0, 0, 22 * SIDE);
    const { badFrames } = (await screen(scanOf(data))).results.detector.faults;
    expect(badFrames.map(({ position }) => position)).toEqual([[7, 7]]);
  });
});

describe("the phase of a sheet of MoS2", () => {
  const truth = readJson(fixture("crystals/mos2_truth.json"));
  const calibration = { voltageKv: truth.voltage, semiangleMrad: truth.semiangle, stepAngstrom: truth.step };
  const probe = { aberrations: { ...truth.aberrations, C12: 0 }, rotationDeg: truth.rotation, transposed: false };
  const sheet = once(async () => read(await open(fixture("crystals/mos2.h5"))));

  /** `record` is given a value, its frame's share of the way through the scan, the frame's number, and a source of chance. */
  async function scanBy(record, type = Uint16Array) {
    const { data, shape } = await sheet();
    const [pixels, random] = [shape[2] * shape[3], new Random(1)];
    const values = type.from(data, (count, at) => record(count, at / data.length, Math.floor(at / pixels), random));
    return wrap({ data: values, shape }, calibration);
  }

  /** Each electron is kept with this chance. */
  function thinned(count, share, random) {
    let kept = 0;
    for (let electron = 0; electron < count; electron++) kept += Number(random.uniform() < share);
    return kept;
  }

  const clean = once(async () => ssb(await scanBy((count) => count), probe));

  test.each([
    ["decays", (time) => 1 - 0.3 * time],
    ["hums", (_, frame) => 0.9 + 0.08 * Math.sin(0.9 * frame)],
  ])("is the same from a current that %s", async (_, current) => {
    const scan = await scanBy((count, time, frame, random) => thinned(count, current(time, frame), random));
    const found = scorePhase((await ssb(scan, probe)).arrays.phase.data, (await clean()).arrays.phase.data);
    expect(found.correlation).toBeGreaterThan(0.98);
    expect(found.scale).toBeWithin(0.95, 1.05);
  });

  test("is the same over a dark level that drifts", async () => {
    const phaseWith = async (drift) => {
      const record = (count, time, _, random) => 40 + 150 * (count + drift * time) + 6 * random.normal();
      return phaseAtPositions(await ptycho(await scanBy(record, Float32Array), { ...probe, iterations: 4 }));
    };
    expect(scorePhase(await phaseWith(3), await phaseWith(0)).correlation).toBeGreaterThan(0.99);
  });

  test.each([
    ["ssb, with a given dark level", ssb, { dark: 100 }],
    ["ptycho", ptycho, {}],
  ])("keeps its size through an afterglow: %s", async (_, method, given) => {
    const phaseOf = async (share) => {
      const { data, shape } = await sheet();
      const pixels = shape[2] * shape[3];
      const random = new Random(6);
      const lagged = Float32Array.from(data, (count, at) => (1 - share) * count + share * (data[at - pixels] ?? count));
      const values = Uint16Array.from(lagged, (count) => 20 * count + 100.5 + 2 * random.normal());
      const result = await method(wrap({ data: values, shape }, { ...calibration, ...given }), probe);
      return method === ssb ? result.arrays.phase.data : phaseAtPositions(result);
    };
    const { correlation, scale } = scorePhase(await phaseOf(0.3), await phaseOf(0));
    expect(correlation).toBeGreaterThan(0.99);
    expect(scale).toBeWithin(0.95, 1.05);
  });

  test("is doubted for a counter's dead time, but not for its counting twice", async () => {
    const busy = await scanBy((count) => Math.round(count / (1 + count / 250)));
    const { results, warnings } = await ssb(busy, probe);
    expect([results.confidence, warnings.join()]).toEqual(["low", expect.stringContaining("dead time")]);

    let last = 0;
    const twice = await scanBy((count, _time, _frame, random) => {
      const shared = poisson(random, 0.4 * last);
      last = count;
      return count + shared;
    });
    for (const result of [await ssb(twice, probe), await clean()])
      expect(result.warnings.join()).not.toContain("dead time");
  });
});
