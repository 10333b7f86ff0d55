// The disk, the one-pass correction, the rotation and iDPC, on patterns whose answers are known by construction.
import { describe, expect, test } from "bun:test";
import { screen, wrap } from "../../../mod.ts";
import { PLAIN_FOURIER } from "../../../src/core/fft.ts";
import { Random } from "../../../src/core/random.ts";
import { bandMask } from "../../../src/instrument/beam/bands.ts";
import { findDisk } from "../../../src/instrument/beam/find-disk.ts";
import { settleOrientation } from "../../../src/instrument/dpc/dpc.ts";
import { integrateGradient } from "../../../src/instrument/dpc/integrate.ts";
import { OrientationFinder } from "../../../src/instrument/dpc/orientation.ts";
import { degreesApart, largestDifference } from "../../support/tools.ts";

const grid = ([rows, cols], value) =>
  Float64Array.from({ length: rows * cols }, (_, at) => value(Math.floor(at / cols), at % cols));
const softDisk = (centre, radius) => (row, col) =>
  Math.min(1, Math.max(0, radius + 0.5 - Math.hypot(row - centre[0], col - centre[1])));

const wrapped = (data, shape, detectorShape) => wrap({ data, shape: [...shape, ...detectorShape] });

describe("the disk", () => {
  const shape = [83, 101];
  const centre = [40.3, 52.8];
  const bragg = (spacing, radius, brightness) => (row, col) =>
    [0, 1, 2, 3, 4, 5].reduce(
      (sum, turn) =>
        sum +
        brightness *
          softDisk(
            [centre[0] + spacing * Math.cos(turn * 1.047), centre[1] + spacing * Math.sin(turn * 1.047)],
            radius,
          )(row, col),
      0,
    );
  const cases = {
    plain: [15.2, () => 0],
    "an unmasked hot pixel": [15.2, (row, col) => (row === 5 && col === 7 ? 6e4 : 0)],
    "a hot cluster": [15.2, (row, col) => (row >> 1 === 5 && col >> 1 === 7 ? 6e4 : 0)],
    "separate Bragg disks": [9.5, bragg(26, 9.5, 0.7)],
    "overlapping Bragg disks": [14, bragg(25, 14, 0.25)],
    "most of the detector": [39.4, () => 0],
    "cut by the detector's edge": [45, () => 0],
    "a bright background": [12, () => 0.5],
    "a tiny disk": [2.6, () => 0],
  };
  test.each(Object.entries(cases))("%s", (_name, [radius, extra]) => {
    const random = new Random(1);
    const pattern = grid(
      shape,
      (row, col) => 10 * (softDisk(centre, radius)(row, col) + extra(row, col) + 0.01) + 0.02 * random.normal(),
    );
    const { disk } = findDisk(pattern, shape, new Uint8Array(pattern.length), 1e-3);
    expect(Math.hypot(disk.row - centre[0], disk.col - centre[1])).toBeLessThan(0.15);
    expect(Math.abs(disk.radiusPx - radius)).toBeLessThan(0.4);
  });

  test("hot pixels are listed, masked ones are not, and noise has no disk", () => {
    const pattern = grid(shape, softDisk(centre, 15));
    const bad = new Uint8Array(pattern.length);
    [pattern[3], pattern[40 * 101 + 50], pattern[205], bad[205]] = [9, 9, 9, 1];
    expect(findDisk(pattern, shape, bad, 0).hotPixels).toEqual([
      [0, 3],
      [40, 50],
    ]);
    const random = new Random(2);
    expect(
      findDisk(
        grid(shape, () => 5 + 0.1 * random.normal()),
        shape,
        bad,
        0,
      ).disk,
    ).toBeUndefined();
  });

  test("a band holds its outer edge, and its centre only from 0", () => {
    const corner = { row: 0, col: 0 };
    expect([[...bandMask([1, 5], corner, 0, 2)], [...bandMask([1, 5], corner, 1, 3)]]).toEqual([
      [1, 1, 1, 0, 0],
      [0, 0, 1, 1, 0],
    ]);
  });
});

test.each([
  [0.05, 1],
  [3, 2],
])("the images belong to the final disk when it wanders by %p px (passes: %p)", async (wander, passes) => {
  const [scanShape, detectorShape] = [
    [50, 61],
    [45, 47],
  ];
  const random = new Random(4);
  const data = new Uint16Array(50 * 61 * 45 * 47);
  for (let frame = 0; frame < 50 * 61; frame++) {
    const disk = softDisk([22 + wander * Math.sin(frame / 60), 23 + wander * Math.cos(frame / 90)], 10);
    data.set(
      grid(detectorShape, (row, col) => 300 * disk(row, col) + random.below(9)),
      frame * 45 * 47,
    );
  }
  const scan = wrapped(data, scanShape, detectorShape);
  const found = await screen(scan);
  const given = await screen(scan, { disk: found.results.disk });
  expect(found.metrics.passes).toBe(passes);
  for (const name of ["bf", "abf", "adf", "df"]) expect(found.arrays[name]).toEqual(given.arrays[name]);
});

describe("DPC", () => {
  const shape = [45, 64];
  const atoms = [
    [10, 12],
    [30, 50],
    [22, 31],
    [36, 14],
    [9, 47],
  ];
  const atomsBy = (weight) =>
    grid(shape, (row, col) =>
      atoms.reduce(
        (sum, [r, c]) => sum + weight(row - r, col - c) * Math.exp(-((row - r) ** 2 + (col - c) ** 2) / 8),
        0,
      ),
    );
  const phase = atomsBy(() => 1);
  const gradient = { row: atomsBy((down) => -down / 4), col: atomsBy((_, across) => -across / 4) };

  test("iDPC gives back a phase from its gradient", () => {
    const mean = phase.reduce((a, b) => a + b) / phase.length;
    expect(
      largestDifference(
        integrateGradient(gradient, shape),
        phase.map((value) => value - mean),
      ),
    ).toBeLessThan(1e-3);
  });

  test.each(
    [-170, -90, -17, 0, 44, 91, 180].flatMap((angle) => [
      [angle, false],
      [angle, true],
    ]),
  )("rotation %p, transposed %p", (angle, transposed) => {
    const [cos, sin] = [Math.cos((angle * Math.PI) / 180), Math.sin((angle * Math.PI) / 180)];
    const back = [
      gradient.row.map((g, i) => cos * g + sin * gradient.col[i]),
      gradient.row.map((g, i) => cos * gradient.col[i] - sin * g),
    ];
    const [row, col] = transposed ? back.reverse() : back;
    const found = settleOrientation(
      new OrientationFinder({
        field: { row, col },
        darkFields: [phase, phase],
        shape,
        aspect: 1,
        fourier: PLAIN_FOURIER,
      }),
      {},
    );
    expect(degreesApart(found.rotationDeg, angle)).toBeLessThan(0.1);
    expect([found.transposed, found.doubts]).toEqual([transposed, []]);
  });
});

test.each([
  ["all zeros", [4, 5], () => 0, "Every count is zero"],
  ["empty frames", [4, 5], (at) => (at < 2 * 63 ? 0 : at % 7), "2 frames are bad: empty at (0, 0), (0, 1)"],
  ["a line scan", [1, 20], (at) => at % 5, "no DPC"],
])("%s: finite results and a warning", async (_name, scanShape, value, warning) => {
  const result = await screen(
    wrapped(
      Uint16Array.from({ length: 20 * 63 }, (_, at) => value(at)),
      scanShape,
      [7, 9],
    ),
  );
  expect(result.warnings.join()).toContain(warning);
  for (const { data } of Object.values(result.arrays))
    expect(Array.from(data, Number).every(Number.isFinite)).toBe(true);
  expect(result.arrays.idpc === undefined).toBe(scanShape[0] < 3);
});
