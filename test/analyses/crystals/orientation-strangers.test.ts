// Phases that were not given but resemble one that was, and the causes that an orientation map names.
import { expect, test } from "bun:test";
import { orientation, wavelengthAngstrom } from "../../../mod.ts";
import { detectorWarnings } from "../../../src/instrument/detector/warnings.ts";
import { cifOf, polycrystal, randomGrains, ZIRCONIA } from "../../support/polycrystal.ts";

const PIXEL = 0.03;
const OPTIONS = { rotationDeg: 0, pixelMrad: 1e3 * PIXEL * wavelengthAngstrom(200) };

/** Twelve grains of 3 × 3, of each of `phases` in turn. */
async function mapOf(phases, crystals, seed, scene = {}) {
  const grains = randomGrains(12, phases, seed);
  const grainAt = (row, col) => grains[4 * Math.floor(row / 3) + Math.floor(col / 3)];
  const at = (row, col) => [grainAt(row, col)];
  const scan = polycrystal({ scan: [9, 12], at, precessionDeg: 1, dose: 2e5, ...scene });
  const result = await orientation(scan, { crystals, ...OPTIONS, precessionDeg: scene.precessionDeg ?? 1 });
  const of = (name, phase) => [
    ...result.arrays[name].data.filter((_, place) => grainAt(Math.floor(place / 12), place % 12).crystal === phase),
  ];
  return { ...result, of };
}

const countOf = (values, value) => values.filter((each) => each === value).length;

test("a heavier phase of the same structure is not indexed, and does not take the calibration", async () => {
  const heavy = { name: "heavy.cif", cif: cifOf([4.24, 4.24, 4.24, 90, 90, 90], "F m -3 m", "Au 0 0 0") };
  const { results, arrays, warnings, of } = await mapOf(["Al", "Al", heavy], ["Al"], 11);
  expect(results.pixelPerAngstrom / PIXEL).toBeCloseTo(1, 2);
  expect([countOf(of("crystal", heavy), 0), countOf(of("grain", heavy), -1)]).toEqual([0, 36]);
  expect(of("local_misorientation", heavy).filter(Number.isFinite)).toEqual([]);
  expect(countOf(of("crystal", "Al"), 0)).toBeGreaterThan(60);
  expect(arrays.explained.data.filter((share) => share < 0.3)).toHaveLength(0);
  expect(results.confidence).toBe("low");
  expect(warnings.join()).toMatch(/a lattice that is 4\.\d% larger/);
});

test("a polymorph is not reliable, and is named as the cause", async () => {
  const sites = ["Zr .03 .267 .25", "O1 .367 .068 .106", "O2 .269 .537 .501"];
  const polar = { name: "polar.cif", cif: cifOf([5.26, 5.07, 5.08, 90, 90, 90], "P c a 21", ...sites) };
  const { results, warnings, of } = await mapOf([polar, polar, ZIRCONIA], [polar], 12, { dose: 5e4 });
  expect(countOf(of("reliable", ZIRCONIA), 1)).toBe(0);
  expect(countOf(of("reliable", polar), 1)).toBeGreaterThan(50);
  expect([results.confidence, warnings.join()]).toEqual(["low", expect.stringContaining("such as a polymorph")]);
});

test("patterns with too few spots are said to be so, and not blamed on a missing phase", async () => {
  const { results, warnings } = await mapOf(["Al"], ["Al"], 13, { precessionDeg: 0, side: 64 });
  expect([results.confidence, warnings.join()]).toEqual(["low", expect.stringContaining("too few to be indexed")]);
  expect(warnings.join()).not.toContain("not given");
});

test("behind a beam stop, a patch of empty frames is vacuum and a run of them is bad", () => {
  const said = (cols, isBeamHidden) => {
    const badFrames = [0, 1, 2, 3].map((i) => ({ position: [Math.floor(i / cols), i % cols], fault: "empty" }));
    return detectorWarnings({ faults: { badFrameCount: 4, badFrames, edgeExposures: [1, 1] } }, isBeamHidden).join();
  };
  expect(said(2, true)).toContain("as vacuum does behind a beam stop");
  for (const text of [said(4, true), said(2, false)]) expect(text).toContain("4 frames are bad: empty");
});
