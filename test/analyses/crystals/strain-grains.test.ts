// Strain in several grains, and on spots and disks that are drawn over the pixels' area.
import { expect, test } from "bun:test";
import { disks, strain, wrap } from "../../../mod.ts";
import { mean } from "../../../src/core/maths.ts";
import { nanobeam } from "../../support/nanobeam.ts";
import { blurred, counted, drawLattice, flatDisk, gaussianSpot } from "../../support/spots.ts";
import { once } from "../../support/tools.ts";

const near = (value, within) => expect.closeTo(value, -Math.log10(2 * within));
const columnOf = ({ data, shape: [, cols] }, col) => Array.from(data.filter((_, at) => at % cols === col));
const columnMeans = (array) => Array.from({ length: array.shape[1] }, (_, col) => mean(columnOf(array, col)));

const COLUMNS = [
  {},
  {},
  { turnDeg: 8 },
  { turnDeg: -33, rr: 0.001 },
  { cellScale: 1.25 },
  { cellScale: 1.25, cc: 0.01 },
  { cellScale: 1.25 },
];
const FIRST = { rotationDeg: 0, reference: { rows: [0, 4], cols: [0, 2] } };
const scanOf = (columns, settings) =>
  nanobeam({
    scanShape: [4, columns.length],
    dose: 3e4,
    shading: 0.1,
    specimenAt: (_, col) => columns[col],
    ...settings,
  }).scan;
const grains = once(() => disks(scanOf(COLUMNS)));

test("a turned grain has a rotation and no strain, and another lattice has neither", async () => {
  const { arrays, results, warnings } = await strain(await grains(), FIRST);
  const none = Array(3).fill(Number.NaN);
  expect(columnMeans(arrays.strain_rr)).toEqual([...[0, 0, 0, 0.001].map((value) => near(value, 6e-4)), ...none]);
  expect(columnMeans(arrays.strain_cc).slice(0, 4)).toEqual(Array(4).fill(near(0, 6e-4)));
  const degrees = columnMeans(arrays.lattice_rotation).map((radians) => (radians * 180) / Math.PI);
  expect(degrees).toEqual([...[0, 0, 8, -33].map((value) => near(value, 0.05)), ...none]);
  const labels = columnMeans(arrays.grain);
  expect([labels[0], labels[1], new Set(labels).size, new Set(labels.slice(4)).size]).toEqual([0, 0, 4, 1]);
  expect([results.confidence, warnings]).toEqual(["high", [expect.stringContaining("--own-reference")]]);
});

test("each of a dozen small grains is found, although some share half of their disks with others", async () => {
  const columns = Array.from({ length: 12 }, (_, col) => ({ turnDeg: 14 * col }));
  const { arrays, results } = await strain(scanOf(columns, { dose: 6000, shading: 0.4 }), { rotationDeg: 0 });
  expect([results.grains.length, results.confidence]).toEqual([12, "high"]);
  expect(columnMeans(arrays.strain_rr)).toEqual(Array(12).fill(near(0, 2e-3)));
});

test("each grain may be measured against itself", async () => {
  const { arrays, results, warnings } = await strain(await grains(), { ...FIRST, ownReference: true });
  expect(columnMeans(arrays.strain_cc)).toEqual([0, 0, 0, 0, 0, 0.01, 0].map((value) => near(value, 8e-4)));
  expect([results.confidence, warnings]).toEqual(["high", []]);
});

test("a camera's stretch is not passed off as the strain of a turned grain", async () => {
  const scan = scanOf([{}, {}, { turnDeg: 25 }], { radiusPx: 1.2, shading: 0, distortion: [1.015, 0, 0, 1 / 1.015] });
  const found = await disks(scan);
  const unknown = await strain({ ...found, results: { ...found.results, ellipse: undefined } }, FIRST);
  expect([unknown.results.confidence, unknown.warnings]).toEqual(["low", [expect.stringContaining("--ellipse")]]);
  const { arrays, results } = await strain(found, { ...FIRST, ellipse: { stretch: 1.015 ** 2, angleDeg: 0 } });
  expect([results.confidence, columnMeans(arrays.strain_rc)[2]]).toEqual(["high", near(0, 5e-4)]);
});

test("disks that touch are not taken for ellipses", async () => {
  const { results } = await disks(nanobeam({ scanShape: [4, 6], radiusPx: 9.5 }).scan);
  expect(results.ellipse).toBeUndefined();
});

test("bad frames are left out and named", async () => {
  const { data } = nanobeam({ scanShape: [6, 7] });
  const frame = (position) => data.subarray(8700 * position, 8700 * (position + 1));
  frame(9).fill(0);
  frame(24).set(frame(24).map((_, at) => (at * 7919) % 401));
  frame(33).set([...frame(33).subarray(2900), ...frame(33).subarray(0, 2900)]);
  const { arrays, results, warnings } = await strain(wrap({ dtype: "uint16", shape: [6, 7, 87, 100], data }), {
    rotationDeg: 0,
  });
  expect([...arrays.strain_rr.data.keys()].filter((at) => Number.isNaN(arrays.strain_rr.data[at]))).toEqual([
    9, 24, 33,
  ]);
  expect([results.confidence, warnings]).toEqual(["high", [expect.stringMatching(/\(1, 2\).*\(3, 3\).*\(4, 5\)/)]]);
});

const STRAINED = { rr: 0.02, cc: -0.01, rc: 0.005 };
const WIDE = { side: 128, spacing: [22, 3] };
const CLOSE = { side: 96, spacing: [15.7, 2], profile: flatDisk(3.5), background: 9 };

/** Three columns of one pattern, and then two of another. */
function twoLattices(settings, second, record = (frame) => frame) {
  const patterns = [{}, second].map((strained) => drawLattice({ ...settings, ...strained }));
  const frames = Array.from({ length: 40 }, (_, at) =>
    record(counted(patterns[Number(at % 5 > 2)], at), settings.side),
  );
  const data = Float32Array.from(frames.flatMap((frame) => [...frame]));
  return wrap({ dtype: "float32", shape: [8, 5, settings.side, settings.side], data });
}

const SPOTS = { ...WIDE, profile: gaussianSpot(1.8), beam: 40, background: 6 };
test.each([
  ["Gaussian spots", SPOTS],
  ["Gaussian spots clipped to 8 bits", SPOTS, (frame) => frame.map((count) => Math.min(255, count))],
  ["disks of 3.5 px", CLOSE],
  ["disks of 3.5 px on a camera that blurs", CLOSE, (frame, side) => blurred(frame, side, 0.6)],
])("the strain of %s is right, and so is its error", async (_, settings, record = undefined) => {
  const reference = { rows: [0, 8], cols: [0, 3] };
  const { arrays, results } = await strain(twoLattices(settings, STRAINED, record), { rotationDeg: 0, reference });
  const misses = Object.entries(STRAINED).flatMap(([part, value]) => {
    const map = arrays[`strain_${part}`];
    expect(mean([...columnOf(map, 3), ...columnOf(map, 4)])).toEqual(near(value, 8e-4));
    return Array.from(
      map.data,
      (own, at) => (own - (at % 5 > 2 ? value : 0)) / arrays[`strain_${part}_error`].data[at],
    );
  });
  expect(Math.abs(Math.log(mean(misses.map((miss) => miss * miss))) / 2)).toBeLessThan(Math.log(1.5));
  expect([results.confidence, results.typicalErrorPx < 0.3]).toEqual(["high", true]);
});

test("a lattice that is 1.41 times as long is another grain, not a strain", async () => {
  const scan = twoLattices({ ...WIDE, profile: flatDisk(5), height: 75, background: 1 }, { rr: 0.41 });
  const { arrays } = await strain(scan, { rotationDeg: 0 });
  expect(columnMeans(arrays.strain_rr)).toEqual([...Array(3).fill(near(0, 1e-3)), Number.NaN, Number.NaN]);
  expect(columnMeans(arrays.grain)).toEqual([0, 0, 0, 1, 1]);
});
