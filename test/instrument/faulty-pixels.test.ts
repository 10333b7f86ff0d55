// Gaps between chips, pixels that are off, and a counter that wraps are found and named, and mislead nothing.
import { describe, expect, test } from "bun:test";
import { screen } from "../../mod.ts";
import { findDisk } from "../../src/instrument/beam/find-disk.ts";
import { counted, DETECTORS, frameOf, intensities, recorded, SIDE, scanOf } from "../support/detectors.ts";
import { once } from "../support/tools.ts";

const DISK = { row: 23.2, col: 24.4, radiusPx: 9 };
const electrons = once(() => counted(intensities(4000)));
const direct = once(() => recorded(electrons(), DETECTORS.direct));
const within = (line, [first, last] = []) => line >= first && line <= last;
const isIn = (at, { rows, cols }) => within(Math.floor(at / SIDE) % SIDE, rows) || within(at % SIDE, cols);
const cut = (values, gap, gain = 0) => values.map((value, at) => (isIn(at, gap) ? gain * value : value));
const gapWarnings = ({ warnings }) => warnings.filter((warning) => warning.includes("gap between chips"));

function expectDisk(found, slackPx) {
  for (const [name, truth] of Object.entries(DISK)) expect(found[name]).toBeWithin(truth - slackPx, truth + slackPx);
}

describe("a gap between chips", () => {
  test.each([
    ["off the disk's centre", electrons, { rows: [26, 28], cols: [19, 21] }, "rows 26 to 28, columns 19 to 21"],
    ["through its centre", electrons, { rows: [22, 24], cols: [23, 25] }, "rows 22 to 24, columns 23 to 25"],
    [
      "at a low dose",
      () => counted(intensities(100)),
      { rows: [22, 24], cols: [23, 25] },
      "rows 22 to 24, columns 23 to 25",
    ],
    ["one pixel wide", electrons, { cols: [27, 27] }, "column 27"],
    ["wide", electrons, { rows: [20, 26] }, "rows 20 to 26"],
    ["beside the disk", electrons, { cols: [38, 41] }, "columns 38 to 41"],
    ["over its rim", electrons, { rows: [30, 34] }, "rows 30 to 34"],
    ["under a pedestal", direct, { rows: [26, 28], cols: [19, 21] }, "rows 26 to 28, columns 19 to 21"],
    [
      "that reads the pedestal",
      () => recorded(cut(electrons(), { cols: [20, 22] }), { ...DETECTORS.direct, blur: 0 }),
      {},
      "columns 20 to 22",
    ],
    ["that is only dim", () => counted(cut(intensities(4000), { rows: [22, 25] }, 0.4)), {}, "rows 22 to 25"],
  ])("%s is named, and leaves the disk as it is", async (_, values, gap, place) => {
    const result = await screen(scanOf(cut(values(), gap)));
    expectDisk(result.results.disk, 0.25);
    expect(gapWarnings(result)).toEqual([expect.stringContaining(`in ${place}, as`)]);
    expect(result.results.detector.faults.deadPixels.length).toBeGreaterThanOrEqual(SIDE);
  });

  test("that is masked needs no word", async () => {
    const gap = { rows: [20, 25], cols: [23, 25] };
    const mask = Uint8Array.from({ length: SIDE * SIDE }, (_, at) => Number(isIn(at, gap)));
    const result = await screen(scanOf(cut(electrons(), gap), { mask }));
    expectDisk(result.results.disk, 0.25);
    expect([gapWarnings(result), result.results.detector.faults.deadPixels]).toEqual([[], []]);
  });

  test.each([0, 0.01])("is not the space between disks over a background of %f, nor a needle", (background) => {
    const gapsIn = (valueAt) => {
      const pattern = Float64Array.from({ length: 128 * 128 }, (_, at) => valueAt((at >> 7) - 64, (at % 128) - 64));
      return findDisk(pattern, [128, 128], new Uint8Array(pattern.length), 0).gaps;
    };
    for (const [radius, pitch] of [
      [1.5, 8],
      [2.9, 8],
      [6, 14],
      [12, 26],
      [18, 40],
    ]) {
      const apart = (place) => place - pitch * Math.round(place / pitch);
      expect(gapsIn((row, col) => background + Number(Math.hypot(apart(row), apart(col)) < radius))).toBeUndefined();
    }
    const disk = (row, col) => background + Number(Math.hypot(row, col) < 20);
    expect(gapsIn((row, col) => (Math.abs(row) < 4 && col < 5 ? 0 : disk(row, col)))).toBeUndefined();
  });
});

test("pixels that read 0 under a pedestal change nothing else that is measured, even beside a lost frame", async () => {
  const lost = direct().slice();
  frameOf(lost, 9, 9).fill(0);
  const off = [2, 5 * SIDE + 5];
  const values = lost.map((value, at) => (off.includes(at % (SIDE * SIDE)) ? 0 : value));
  const [sound, found] = [await screen(scanOf(direct())), await screen(scanOf(values))].map(
    ({ results }) => results.detector,
  );
  expect(found.faults.deadPixels).toEqual([
    [0, 2],
    [5, 5],
  ]);
  for (const name of ["unitsPerElectron", "blurPx", "pedestal"])
    expect(found[name].value / sound[name].value).toBeWithin(0.9, 1.1);
});

describe("a counter that overflows", () => {
  test.each([
    [255, 55_000],
    [255, 80_000],
    [4095, 1e6],
  ])("after %i, at %i electrons, is named", async (full, dose) => {
    const counts = counted(intensities(dose));
    const { results, warnings } = await screen(scanOf(counts.map((count) => count & full)));
    expect([results.detector.wrapsAfter, results.confidence]).toEqual([full, "low"]);
    expect(warnings).toContainEqual(expect.stringContaining("The counter overflows"));
    const { detector } = (await screen(scanOf(counts.map((count) => Math.min(count, full))))).results;
    expect([detector.wrapsAfter, detector.saturation.value]).toEqual([undefined, full]);
  });
});
