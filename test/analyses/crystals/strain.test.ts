import { expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { disks, open, save, screen, strain } from "../../../mod.ts";
import { mean } from "../../../src/core/maths.ts";
import { nanobeam } from "../../support/nanobeam.ts";
import { cli, failureOf, fixture, once, readJson, readNpy, scratch } from "../../support/tools.ts";

const MAPS = ["strain_rr", "strain_cc", "strain_rc", "lattice_rotation"];
const RADIANS = Math.PI / 180;
/** A row of the scan each. */
const LAYERS = [{}, { rr: 0.02 }, { cc: -0.015 }, { rc: 0.01 }, { turnDeg: 1.2 }];
const FIRST_ROW = { rows: [0, 1], cols: [0, 4] };
const layered = (settings) =>
  nanobeam({ scanShape: [5, 4], dose: 3e4, shading: 0.2, specimenAt: (row) => LAYERS[row], ...settings });
const unturned = once(async () => disks(layered({ latticeDeg: 30 }).scan));

const rowMeans = ({ data, shape: [rows, cols] }) =>
  Array.from({ length: rows }, (_, row) => mean(data.subarray(row * cols, (row + 1) * cols)));
const near = (values, within = 8e-4) => values.map((value) => expect.closeTo(value, -Math.log10(2 * within)));
const TRUE_MAPS = [
  [0, 0.02, 0, 0, 0],
  [0, 0, -0.015, 0, 0],
  [0, 0, 0, 0.01, 0],
  [0, 0, 0, 0, 1.2 * RADIANS],
].map((values) => near(values));

test.each([
  ["a rotated detector", { rotationDeg: 37 }],
  ["a transposed and rotated detector", { rotationDeg: -112, transposed: true, latticeDeg: 71 }],
  ["an elliptical distortion and descan", { rotationDeg: 20, distortion: [1.12, 0.06, 0.06, 0.9], descanPx: 4 }],
])("stretch, shear and rotation have their signs and axes with %s", async (_, settings) => {
  const { rotationDeg, transposed } = settings;
  const { arrays, results, warnings } = await strain(layered(settings).scan, {
    rotationDeg,
    transposed,
    reference: FIRST_ROW,
  });
  expect(MAPS.map((name) => rowMeans(arrays[name]))).toEqual(TRUE_MAPS);
  expect([results.frame, warnings]).toEqual(["scan", []]);
});

test("on a multislice of silicon behind a beam stop, the error is small and about what it is said to be", async () => {
  const { rotation } = readJson(fixture("nanobeam/silicon_truth.json"));
  const truth = readNpy(fixture("nanobeam/silicon_strain.npy")).data;
  const scan = await open(fixture("nanobeam/silicon.h5"));
  const { arrays, results } = await strain(scan, { rotationDeg: rotation, reference: { rows: [0, 1], cols: [0, 6] } });
  const misses = MAPS.flatMap((name, i) => Array.from(arrays[name].data, (value, at) => value - truth[24 * i + at]));
  const rms = Math.sqrt(mean(misses.map((miss) => miss * miss)));
  expect([results.fitted, results.beamHidden]).toEqual([24, true]);
  expect(results.maskedPixels / 1424).toBeCloseTo(1, 1);
  expect(rms).toBeLessThan(0.002);
  expect(Math.log2(rms / results.typicalError)).toBeCloseTo(0, -0.3);
});

test("the axes turn to a reflection, and a lattice may be given", async () => {
  // The planes of the second vector hold the cell's first edge, so their normal is at 120 degrees.
  const latticePx = [
    [17, 4.5],
    [-9.5, 16.5],
  ];
  const { arrays, results } = await strain(await unturned(), {
    reference: FIRST_ROW,
    rotationDeg: 0,
    latticePx,
    axis: [0, 1],
    reflections: [[0, 1]],
  });
  expect([results.axisDeg, Math.hypot(...results.latticePx[1])]).toEqual(near([120, 19], 0.1));
  const stretchedDown = ["strain_uu", "strain_vv", "strain_uv"].map((name) => rowMeans(arrays[name])[1]);
  expect(stretchedDown).toEqual(near([0.02 / 4, (0.02 * 3) / 4, (0.02 * Math.sqrt(3)) / 4]));
  const drawn = layered({ latticeDeg: 30 }).truth.map(
    (each) => each.disks.find(([, , , h, k]) => h === 0 && k === 1)[2],
  );
  expect(Array.from(arrays.dark_field_1.data, (counts, at) => counts / drawn[at])).toEqual(
    near(Array(20).fill(1), 0.04),
  );
});

test("without a rotation or a reference, it says so and takes the median lattice", async () => {
  const { arrays, results, warnings } = await strain(await unturned());
  expect(rowMeans(arrays.strain_rr)).toEqual(near([0, 0.02, 0, 0, 0], 1.5e-3));
  expect([results.frame, warnings]).toEqual(["detector", [expect.stringContaining("detector's axes")]]);
});

test("vacuum, glass and other phases give NaN, and the reference chooses the phase", async () => {
  const columns = [
    "vacuum",
    "glass",
    "speckle",
    {},
    {},
    { rr: 0.03 },
    { turnDeg: 9 },
    { turnDeg: 33 },
    { cellScale: 1.25 },
  ];
  const found = await disks(nanobeam({ scanShape: [4, 9], specimenAt: (_, col) => columns[col] }).scan);
  const on = (col) => ({ reference: { rows: [0, 4], cols: [col, col + 1] } });
  const fittedColumns = ({ arrays }) =>
    MAPS.map((name) => Array.from(arrays[name].data, (value) => (Number.isNaN(value) ? "." : "#")).join(""));
  expect(fittedColumns(await strain(found))).toEqual(Array(4).fill("...#####.".repeat(4)));
  expect(fittedColumns(await strain(found, { ...on(3), maxRotationDeg: 12, maxStrain: 0.02 }))[0]).toBe(
    "...##.#..".repeat(4),
  );
  expect(fittedColumns(await strain(found, { ...on(7), maxRotationDeg: 5 }))[0]).toBe(".......#.".repeat(4));
  expect(fittedColumns(await strain(found, on(8)))[0]).toBe("........#".repeat(4));
  expect((await failureOf(strain(found, on(0)))).message).toContain("the reference region has no Bragg disks");
});

test.each(["vacuum", "glass", "speckle", "powder"])("a scan of %s is refused with the cause", async (specimen) => {
  const error = await failureOf(strain(nanobeam({ scanShape: [3, 4], specimenAt: () => specimen }).scan));
  expect([error.code, error.message]).toEqual(["no-signal", expect.stringMatching(/no Bragg disks|form no lattice/)]);
});

test("saved disks serve for another reference without the acquisition, and nothing else does", async () => {
  const cwd = scratch();
  const { scan } = layered({});
  await save(scan, join(cwd, "scan.npy"));
  const flags = ["--reference", "1:2,0:4", "--rotation", "0", "--step", "2nm", "--json"];
  const direct = JSON.parse(cli(["strain", "scan.npy", ...flags, "--out", "direct"], { cwd }).stdout);
  cli(["disks", "scan.npy"], { cwd });
  rmSync(join(cwd, "scan.npy"));
  const again = JSON.parse(cli(["strain", "scan_disks", ...flags], { cwd }).stdout);
  expect([again.arrays, again.parameters, again.results]).toEqual([direct.arrays, direct.parameters, direct.results]);
  expect(cli(["strain", "scan_disks", "--bin", "2"], { cwd }).stderr).toContain("selection is already made");
  expect((await failureOf(strain(await unturned(), { threshold: 6 }))).message).toContain("already found");
  expect((await failureOf(strain(await screen(scan)))).message).toContain("holds no disks");
  expect((await failureOf(strain(await unturned(), { reference: { rows: [0, 9], cols: [0, 1] } }))).message).toContain(
    "outside",
  );
});

test("disks too small for their shading to be corrected bring a warning, and clean spots do not", async () => {
  const warningsWith = async (shading) =>
    (await strain(layered({ radiusPx: 2, shading }).scan, { rotationDeg: 0 })).warnings;
  expect([await warningsWith(0.7), await warningsWith(0)]).toEqual([[expect.stringContaining("shaded")], []]);
});
