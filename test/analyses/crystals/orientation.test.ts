// Orientation maps of scans with a known answer, and of a real one.
import { describe, expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { disks, open, openBundle, orientation, readCif, save, saveBundle, wavelengthAngstrom } from "../../../mod.ts";
import { marksAt } from "../../../src/analyses/orientation/overlay.ts";
import { present } from "../../../src/analyses/orientation/present.ts";
import { DEGREE, fromEuler, misorientation, times, turnBy } from "../../../src/core/crystal/rotations.ts";
import { median } from "../../../src/core/maths.ts";
import { errorAt, polycrystal, randomGrains, ZIRCONIA } from "../../support/polycrystal.ts";
import {
  cli,
  failureOf,
  once,
  publicData,
  runPython,
  scratch,
  withPublicData,
  withPython,
} from "../../support/tools.ts";

const PIXEL = 0.03;
const mradOf = (pixel) => 1e3 * pixel * wavelengthAngstrom(200);
const PRECESSED = { precessionDeg: 1, rotationDeg: 0 };
const SCAN = [6, 14];
const positions = Array.from({ length: SCAN[0] * SCAN[1] }, (_, at) => at);

/** Eight grains of 3 × 3, beside two columns of vacuum and film. */
function mosaic(grains, scene = {}) {
  const at = (row, col) =>
    col >= 12 ? (row < 3 ? "vacuum" : []) : [grains[4 * Math.floor(row / 3) + Math.floor(col / 3)]];
  const grainAt = (position) =>
    position % SCAN[1] >= 12 ? undefined : at(Math.floor(position / SCAN[1]), position % SCAN[1])[0];
  return { scan: polycrystal({ scan: SCAN, at, precessionDeg: 1, dose: 2e5, ...scene }), grainAt };
}

/** Most positions are right, none that is reliable is wrong, and nothing else is indexed. */
function expectRight(result, grainAt, crystals, leastShare = 0.85) {
  const { crystal, reliable } = result.arrays;
  const isRight = (at) => crystals[crystal.data[at]] === grainAt(at).crystal && errorAt(result, at, grainAt(at)) < 3;
  const ofGiven = positions.filter((at) => crystals.includes(grainAt(at)?.crystal));
  expect(ofGiven.filter(isRight).length / ofGiven.length).toBeGreaterThan(leastShare);
  expect(ofGiven.filter((at) => reliable.data[at]).length).toBeGreaterThan(ofGiven.length / 2);
  expect(positions.filter((at) => reliable.data[at] && !(grainAt(at) && isRight(at)))).toEqual([]);
  expect(positions.filter((at) => !grainAt(at) && crystal.data[at] >= 0)).toEqual([]);
}

const CRYSTALS = ["Au", "Ti", ZIRCONIA];
const GRAINS = randomGrains(8, CRYSTALS, 1);
// Mirrored and turned by 30°, after which the camera stretches the rows.
const camera = ([row, col]) => [1.02 * (-0.5 * row + 0.866025 * col), (0.866025 * row + 0.5 * col) / 1.02];
const three = once(async () => {
  const { scan, grainAt } = mosaic(GRAINS, { camera });
  const options = {
    crystals: CRYSTALS,
    precessionDeg: 1,
    rotationDeg: 30,
    transposed: true,
    pixelMrad: mradOf(1.03 * PIXEL),
    stepAngstrom: 20,
  };
  return { scan, grainAt, options, result: await orientation(scan, options) };
});

describe("a cubic, a hexagonal and a monoclinic phase, on a turned, mirrored and stretched detector", () => {
  test("are told apart and oriented, and calibrate the camera", async () => {
    const { result, grainAt } = await three();
    expectRight(result, grainAt, CRYSTALS);
    expect(median(positions.filter(grainAt).map((at) => errorAt(result, at, grainAt(at))))).toBeLessThan(0.4);
    expect(result.results.pixelPerAngstrom / PIXEL).toBeCloseTo(1, 2.7);
    expect(result.results.distortion.stretch).toBeCloseTo(1.0404, 2.5);
    expect(Math.abs(result.results.distortion.angleDeg)).toBeLessThan(2);
    expect([result.results.confidence, result.results.warp]).toEqual(["high", [0, 0, 0]]);
  });

  test("give grains, their sizes and their boundaries", async () => {
    const { arrays, results } = (await three()).result;
    expect([results.grains, ...arrays.grain_positions.data]).toEqual([8, ...new Array(8).fill(9)]);
    expect(arrays.grain_diameter.data[0]).toBeCloseTo(2 * Math.sqrt((9 * 20 * 20) / Math.PI), 3);
    expect([arrays.boundaries.data[2 * 2 + 1], arrays.boundaries.data[2 * 1 + 1]]).toEqual([
      Number.POSITIVE_INFINITY,
      Number.NaN,
    ]);
    expect(median(arrays.local_misorientation.data.filter(Number.isFinite))).toBeLessThan(0.3);
  });

  test("are drawn where their spots lie, also from the bundle", async () => {
    const folder = join(scratch(), "bundle");
    await saveBundle((await three()).result, folder);
    const result = await openBundle(folder);
    const { peaks, peak_offsets } = result.arrays;
    const marks = marksAt(result, [1, 7]);
    const found = Array.from({ length: Number(peak_offsets.data[22] - peak_offsets.data[21]) }, (_, i) =>
      peaks.data.subarray(3 * (Number(peak_offsets.data[21]) + i)),
    );
    const misses = marks
      .filter(({ kind, colour }) => kind === "circle" && colour === "green")
      .map(({ center }) => Math.min(...found.map(([row, col]) => Math.hypot(row - center[0], col - center[1]))));
    expect([misses.length > 10, median(misses) < 0.3, marks.some(({ kind }) => kind === "label")]).toEqual([
      true,
      true,
      true,
    ]);
    expect(readFileSync(join(folder, "report.html"), "utf8")).toContain("Colour key");
  });

  test("are the same from saved disks, on the reference, and on any number of threads", async () => {
    const { scan, options } = await three();
    const found = await disks(scan.select({ region: { rows: [2, 4], cols: [0, 12] } }));
    const [one, several, plain] = await Promise.all(
      [{ threads: 1 }, { threads: 3 }, { backend: "reference" }].map((run) =>
        orientation(found, { ...options, ...run }),
      ),
    );
    for (const [name, array] of Object.entries(one.arrays))
      expect([...several.arrays[name].data], name).toEqual([...array.data]);
    expect(plain.arrays.crystal).toEqual(one.arrays.crystal);
    const reliable = [...one.arrays.reliable.data.keys()].filter((at) => one.arrays.reliable.data[at]);
    expect(reliable.length).toBeGreaterThan(12);
    for (const at of reliable)
      expect(
        errorAt(plain, at, {
          euler: Array.from(one.arrays.euler.data.subarray(3 * at, 3 * at + 3), (angle) => angle / DEGREE),
        }),
      ).toBeLessThan(0.05);
  });

  test("are written as .ang, and as .ctf in Oxford's crystal frame", async () => {
    const { result } = await three();
    const [ang, ctf] = ["map.ang", "map.ctf"].map((name) => join(scratch(), name));
    for (const path of [ang, ctf]) await save(result, path);
    const [angLines, ctfLines] = [ang, ctf].map((path) =>
      readFileSync(path, "utf8")
        .trim()
        .split("\r\n")
        .slice(-positions.length)
        .map((line) => line.split(/\s/).map(Number)),
    );
    expect(readFileSync(ang, "utf8").match(/(?<=Symmetry )\d+/g)).toEqual(["43", "62", "20"]);
    const at = SCAN[1] + 4;
    const euler = result.arrays.euler.data.subarray(3 * at);
    expect([angLines[at].slice(3, 5), angLines[at][7], angLines[13][6], ctfLines[13][0]]).toEqual([
      [0.008, 0.002],
      2,
      -1,
      0,
    ]);
    const { symmetries } = result.results.crystals[1];
    expect(misorientation(fromEuler(angLines[at]), fromEuler(euler), symmetries)).toBeLessThan(1e-4);
    const oxford = fromEuler(ctfLines[at].slice(5, 8).map((angle) => angle * DEGREE));
    expect(misorientation(oxford, times(fromEuler(euler), turnBy(0, 0, 30 * DEGREE)), symmetries)).toBeLessThan(1e-4);
  });

  withPython("have the same orientations and colours in orix", async () => {
    const { result } = await three();
    const paths = ["map.ang", "map.ctf"].map((name) => join(scratch(), name));
    for (const path of paths) await save(result, path);
    const [ang, ctf] = JSON.parse(runPython("read_orientations.py", ...paths));
    const phases = Array.from(result.arrays.crystal.data, (crystal) => (crystal < 0 ? -1 : crystal + 1));
    expect([ang.shape, ang.phases, ctf.shape, ctf.phases]).toEqual([SCAN, phases, SCAN, phases]);
    const maps = [..."xyz"].map((axis) => present(result).panels.find(({ name }) => name === `ipf_${axis}`).array.data);
    for (const at of positions.filter((each) => phases[each] > 0)) {
      for (const [i, value] of fromEuler(result.arrays.euler.data.subarray(3 * at)).entries())
        expect(ang.matrices[at][i]).toBeCloseTo(value, 4);
      for (const [axis, map] of maps.entries())
        for (const [i, shift] of [16, 8, 0].entries())
          expect(Math.abs(((map[at] >> shift) & 255) - 255 * ang.colours[axis][at][i])).toBeLessThan(4);
    }
  });
});

test("with no pixel size, and disks without precession", async () => {
  const { scan, grainAt } = mosaic(randomGrains(8, ["ZnO"], 2), { precessionDeg: 0, radiusPx: 2.5, dose: 1e6 });
  const result = await orientation(scan, { crystals: ["zno"], rotationDeg: 0 });
  expectRight(result, grainAt, ["ZnO"]);
  expect(result.results.pixelPerAngstrom / PIXEL).toBeCloseTo(1, 2.5);
});

test("a strained grain is indexed, with its strain against the crystal, under a camera's keystone", async () => {
  const grains = randomGrains(8, ["GaAs"], 3).map((grain, i) =>
    i === 1 ? { ...grain, strain: [0.025, -0.01] } : grain,
  );
  const { scan, grainAt } = mosaic(grains, { camera: (place) => place.map((part) => part * (1 + 4e-4 * place[0])) });
  const result = await orientation(scan, { crystals: ["GaAs"], ...PRECESSED, pixelMrad: mradOf(PIXEL) });
  expectRight(result, grainAt, ["GaAs"]);
  expect(result.results.warp[0]).toBeCloseTo(-4e-4, 4);
  const { grain, grain_strain } = result.arrays;
  for (const [i, strain] of [0.025, -0.01, 0].entries())
    expect(grain_strain.data[3 * grain.data[4] + i]).toBeCloseTo(strain, 2.3);
});

test("where two grains overlap, both are given, and a boundary has its angle", async () => {
  const [left, right] = [
    [10, 4, 20],
    [40, 4, 20],
  ].map((euler) => ({ crystal: "MgO", euler }));
  const scan = polycrystal({
    scan: [2, 6],
    at: (_, col) => (col < 2 ? [left] : col < 4 ? [left, right] : [right]),
    precessionDeg: 1,
    dose: 1e6,
  });
  const result = await orientation(scan, { crystals: ["MgO"], ...PRECESSED, pixelMrad: mradOf(PIXEL) });
  expect([...result.arrays.second_crystal.data.subarray(0, 6)]).toEqual([-1, -1, 0, 0, -1, -1]);
  expect(Math.max(errorAt(result, 2, left), errorAt(result, 2, right, true))).toBeLessThan(1);
  expect(result.arrays.boundaries.data[2 * 3 + 1]).toBeCloseTo(30, 0);
});

test("a pattern that a twin fits alike is not reliable, and one that only fits itself is", async () => {
  const single = (euler) =>
    orientation(polycrystal({ scan: [1, 1], at: () => [{ crystal: "Au", euler }], pixel: 0.025, dose: 1e6 }), {
      crystals: ["Au"],
      pixelMrad: mradOf(0.025),
    });
  const [along111, along001] = [await single([20, 54.7356, 45]), await single([20, 0.3, 0])];
  expect([along111.results.indexed, along111.results.reliable, along111.results.confidence]).toEqual([1, 0, "low"]);
  expect([along001.results.reliable, along001.results.confidence]).toEqual([1, "high"]);
  expect(errorAt(along001, 0, { euler: [20, 0.3, 0] })).toBeLessThan(1);
});

test("a phase that was not given is left out, and said to be", async () => {
  const { scan, grainAt } = mosaic(randomGrains(8, ["Au", "rutile"], 4));
  const result = await orientation(scan, { crystals: ["Au"], ...PRECESSED, pixelMrad: mradOf(PIXEL) });
  expectRight(result, grainAt, ["Au"], 0.7);
  expect(
    positions.filter((at) => grainAt(at)?.crystal === "rutile" && result.arrays.crystal.data[at] >= 0).length,
  ).toBeLessThan(4);
  expect(result.warnings.join()).toContain("a phase that was not given");
});

test("a crystal of the right structure and the wrong size is doubted, and one that fits nothing is refused", async () => {
  const options = { ...PRECESSED, pixelMrad: mradOf(PIXEL) };
  const gold = await orientation(mosaic(randomGrains(8, ["Au"], 5)).scan, { ...options, crystals: ["Ni"] });
  expect([gold.results.confidence, gold.warnings[0]]).toEqual([
    "low",
    expect.stringContaining("another crystal of the same structure"),
  ]);
  const failure = await failureOf(
    orientation(mosaic(randomGrains(8, [ZIRCONIA], 5)).scan, { ...options, crystals: ["ferrite"] }),
  );
  expect([failure.code, failure.message]).toEqual(["no-signal", expect.stringContaining("do not fit ferrite")]);
  const glass = await failureOf(
    orientation(polycrystal({ scan: [8, 8], at: () => [] }), { ...options, crystals: ["Au"] }),
  );
  expect(glass.code).toBe("no-signal");
});

test("a screen's afterglow is not taken for crystal", async () => {
  const grain = { crystal: "MgO", euler: [10, 2, 20] };
  const scan = polycrystal({
    scan: [6, 20],
    at: (_, col) => (col < 8 ? [grain] : []),
    precessionDeg: 1,
    dose: 1e6,
    afterglow: 0.85,
  });
  const { arrays, results } = await orientation(scan, { crystals: ["MgO"], ...PRECESSED, pixelMrad: mradOf(PIXEL) });
  expect(results.afterglows).toBeGreaterThan(0);
  expect(arrays.crystal.data.filter((crystal, at) => crystal >= 0 !== at % 20 < 8).length).toBeLessThan(3);
});

test("the command reads a CIF, and names what is missing", async () => {
  const folder = scratch();
  const [file, cif] = [join(folder, "scan.npy"), join(folder, "my oxide.cif")];
  await save(mosaic(randomGrains(8, [ZIRCONIA], 7)).scan, file);
  writeFileSync(cif, `\uFEFF${ZIRCONIA.cif}`);
  const { results } = JSON.parse(
    cli(["orientation", file, "--crystal", cif, "--crystal", "au", "--precession", "1deg", "--json"]).stdout,
  );
  expect(results.crystals.map(({ name, positions: count }) => [name, count])).toEqual([
    ["my oxide.cif", 72],
    ["Au", 0],
  ]);
  expect(cli(["orientation", file, "--crystal", "Unobtainium"]).stderr).toContain("a CIF, or one of Ag, Al, Au");
});

withPublicData("each real cube of MgO is one steady grain, and the film and the vacuum are not indexed", async () => {
  using scan = await open(join(publicData, "real/mgo-precession.h5"), { voltageKv: 300 });
  const { arrays, results } = await orientation(scan, { crystals: [readCif(join(publicData, "cif/MgO.cif"))] });
  const within = (array, [top, bottom], [left, right]) => [
    ...array.data.filter((_, at) => at >= 42 * top && at < 42 * bottom && at % 42 >= left && at % 42 < right),
  ];
  const grains = [
    within(arrays.grain, [13, 23], [5, 15]),
    within(arrays.grain, [0, 5], [6, 22]),
    within(arrays.grain, [6, 24], [23, 42]),
  ];
  expect(grains.map((numbers) => [...new Set(numbers)])).toEqual([[0], [1], [-1]]);
  expect(Math.max(...arrays.grain_spread.data.subarray(0, 2))).toBeLessThan(1);
  expect(results.distortion.stretch).toBeCloseTo(1.055, 1.7);
  expect(results.pixelPerAngstrom / 0.03246).toBeCloseTo(1, 1);
  expect(results.confidence).toBe("high");
});
