// Simulated crystals, descan and stretch, against abTEM and against what the options say.
import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { open, read, screen, simulate } from "../../mod.ts";
import { crystalSpecimen, latticeFor } from "../../src/apps/simulate/crystals.ts";
import { bandLimitOf, patternMaker } from "../../src/apps/simulate/multislice.ts";
import { simulationOf } from "../../src/apps/simulate/settings.ts";
import { correlation, mean } from "../../src/core/maths.ts";
import { findDisk } from "../../src/instrument/beam/find-disk.ts";
import { cli, fixture, readJson, readNpy, scratch } from "../support/tools.ts";

const deviation = (values) => {
  const middle = mean(values);
  return Math.sqrt(mean(Array.from(values, (value) => (value - middle) ** 2)));
};

describe("abTEM's MoS2", () => {
  const aberrations = { C10: -7.17, C12: 1.37, phi12: -0.55 };
  const settings = {
    crystal: "mos2",
    detectorShape: [80, 80],
    radiusPx: 13.2313 * Math.sqrt(1.04),
    stretch: 1.04,
    voltageKv: 80,
    semiangleMrad: 25,
    stepAngstrom: 0.29,
    aberrations,
    rotationDeg: -28.9,
    transposed: true,
    background: 0,
  };
  const simulation = simulationOf(settings);
  const latticeAngstrom = latticeFor("mos2", 22.1);
  const sheet = crystalSpecimen({ ...simulation, latticeAngstrom, bandLimit: bandLimitOf(simulation) });
  const cos = Math.cos((-28.9 * Math.PI) / 180);
  const sin = Math.sin((-28.9 * Math.PI) / 180);
  // abTEM's sheet lies along the detector's axes, with its sulphur on the other side.
  const specimen = { phaseAt: (r, c) => sheet.phaseAt(cos * r + sin * c + 1, -(cos * c - sin * r + 1)) };

  test("has the same phase, in radians", () => {
    const theirs = readNpy(fixture("simulation/mos2-phase.npy")).data;
    const ours = theirs.map((_, at) => specimen.phaseAt(0.29 * (16 + Math.floor(at / 28)), 0.29 * (20 + (at % 28))));
    expect(correlation(ours, theirs)).toBeGreaterThan(0.9);
    expect(Math.abs(deviation(ours) / deviation(theirs) - 1)).toBeLessThan(0.15);
  });

  /** How alike the two vary from position to position, inside the disk. */
  function likeness(changes) {
    const theirs = readNpy(fixture("simulation/mos2-patch.npy")).data;
    const patternAt = patternMaker(simulationOf({ ...settings, ...changes }), specimen);
    const ours = Array.from({ length: 25 }, (_, at) => patternAt(24 + 2 * Math.floor(at / 5), 28 + 2 * (at % 5)));
    const inside = [...Array(24 * 24).keys()].filter((at) => Math.hypot(Math.floor(at / 24) - 12, (at % 24) - 12) < 11);
    const relative = (countAt) =>
      inside.flatMap((pixel) => {
        const counts = ours.map((_, frame) => countAt(frame, pixel));
        return counts.map((count) => count / mean(counts));
      });
    return correlation(
      relative((frame, pixel) => ours[frame][(28 + Math.floor(pixel / 24)) * 80 + 28 + (pixel % 24)]),
      relative((frame, pixel) => theirs[frame * 24 * 24 + pixel]),
    );
  }

  test("has the same patterns, and only with the same signs", () => {
    const same = likeness({});
    expect(same).toBeGreaterThan(0.9);
    expect(likeness({ aberrations: { ...aberrations, phi12: 0.55 } })).toBeLessThan(same - 0.05);
    const others = [
      { aberrations: { ...aberrations, C10: 7.17 } },
      { rotationDeg: 28.9 },
      { rotationDeg: 151.1 },
      { transposed: false },
    ];
    for (const changes of others) expect(likeness(changes)).toBeLessThan(0.4);
  });
});

test("WS2 has no centre of inversion, and graphene has", () => {
  const inversion = (crystal) => {
    const latticeAngstrom = latticeFor(crystal, 22);
    const sheet = crystalSpecimen({ crystal, latticeAngstrom, depthNm: 0, voltageKv: 80, bandLimit: 2 });
    return sheet.phaseAt(0, latticeAngstrom[1] / 3) / sheet.phaseAt(0, 0);
  };
  expect(inversion("graphene")).toBeCloseTo(1, 2);
  expect(inversion("ws2")).toBeLessThan(0.8);
});

const SMALL = { scanShape: [7, 9], detectorShape: [45, 52], radiusPx: 10.3, deadPixels: 0, electronsPerFrame: 1e7 };

test("a crystal's truth holds its lattice and its own phase, which grows with its layers", async () => {
  const made = (depthNm) => simulate(join(scratch(), "scan"), { ...SMALL, crystal: "srtio3", depthNm });
  const thin = await made(0);
  const thick = await made(1.2);
  expect(thick.truth.peakPhaseRad / thin.truth.peakPhaseRad).toBeCloseTo(3, 6);
  expect(thin.truth).toMatchObject({ crystal: "srtio3", cellSteps: 22, latticeAngstrom: [3.96, 3.96] });
  // The scan starts on a column of strontium.
  expect(readNpy(thin.path.replace("master.h5", "phase.npy")).data[0]).toBeCloseTo(thin.truth.peakPhaseRad, 5);
});

test("the disk is stretched and wanders as asked", async () => {
  const geometry = { stretch: 1.2, stretchAngleDeg: -35, descanPx: 3, rotationDeg: 90, offsetPx: [0.4, -1.3] };
  const { path } = await simulate(join(scratch(), "scan"), { ...SMALL, ...geometry, peakPhaseRad: 0, cellSteps: 4 });
  const dataset = await open(path);
  const { data } = await read(dataset);
  const pixels = 45 * 52;
  // At 90°, the scan's rows run against the detector's columns, and its columns along the detector's rows.
  for (const [frame, down, across] of [
    [0, -1.5, 1.5],
    [8, 1.5, 1.5],
    [31, 0, 0],
    [62, 1.5, -1.5],
  ]) {
    const pattern = Float64Array.from(data.subarray(frame * pixels, (frame + 1) * pixels));
    const { disk, ellipse } = findDisk(pattern, [45, 52], new Uint8Array(pixels), 1);
    expect(Math.hypot(disk.row - 22.4 - down, disk.col - 24.7 - across)).toBeLessThan(0.05);
    expect(Math.abs(disk.radiusPx - 10.3)).toBeLessThan(0.06);
    expect(Math.abs(ellipse.stretch - 1.2)).toBeLessThan(0.01);
    expect(Math.abs(ellipse.angleDeg + 35)).toBeLessThan(1.5);
  }
});

test("screening finds the rotation and the transpose that a stretched crystal was given", async () => {
  const options = {
    ...SMALL,
    scanShape: [24, 27],
    crystal: "srtio3",
    stretch: 1.05,
    rotationDeg: 57,
    transposed: true,
  };
  const { path } = await simulate(join(scratch(), "scan"), options);
  const { results } = await screen(await open(path));
  expect([Math.abs(results.rotationDeg - 57) < 2, results.transposed]).toEqual([true, true]);
});

test("the command records its new options, and refuses what it cannot make", () => {
  const prefix = join(scratch(), "scan");
  const words =
    "--scan 3x4 --detector 33x36 --radius 8 --crystal mos2 --transpose --descan 1px --stretch 1.1 --stretch-angle 20";
  expect(cli(["simulate", prefix, ...words.split(" ")]).status).toBe(0);
  const recorded = { crystal: "mos2", transposed: true, descanPx: 1, stretch: 1.1, stretchAngleDeg: 20 };
  expect(readJson(`${prefix}_truth.json`)).toMatchObject(recorded);
  expect(() => simulationOf({ crystal: "gold" })).toThrow("graphene");
  expect(() => simulationOf({ crystal: "srtio3", cellSteps: 8 })).toThrow("no whole number");
  expect(() => simulationOf({ stretch: 0 })).toThrow("the stretch");
  expect(() => simulationOf({ descanPx: Number.NaN })).toThrow("the descan");
});

test("the same options always give the same counts", async () => {
  const { path, truth } = await simulate(join(scratch(), "scan"), {
    scanShape: [9, 11],
    detectorShape: [31, 36],
    radiusPx: 7.3,
    offsetPx: [0.4, -1],
    cellSteps: 8,
    aberrations: { C10: -4, C12: 1, phi12: 0.3 },
    rotationDeg: 33,
    depthNm: 2.5,
    tiltMrad: [3, 1],
  });
  const { data } = await read(await open(path, { badPixels: "keep" }));
  expect([Bun.hash.crc32(data), Object.keys(truth).length]).toEqual([1844193697, 19]);
});
