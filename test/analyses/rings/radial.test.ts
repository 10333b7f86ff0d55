import { expect, test } from "bun:test";
import { radial, wavelengthAngstrom, wrap } from "../../../mod.ts";
import { sum } from "../../../src/core/maths.ts";
import { nanobeam, POWDER } from "../../support/nanobeam.ts";
import { failureOf, largestDifference, once } from "../../support/tools.ts";

/** Its eigenvalues are 1.036 and 0.964, and the long axis lies at half of atan(2 / 3). */
const DISTORTION = [1.03, 0.02, 0.02, 0.97];
const powder = (settings) => nanobeam({ scanShape: [8, 9], specimenAt: () => "powder", ...settings });
const awkward = once(() => powder({ distortion: DISTORTION, stop: true, descanPx: 3 }));

test("behind a beam stop, the rings give the centre, the ellipse, the descan and the pixel", async () => {
  const { results, arrays } = await radial(awkward().scan, { ring: { spacingAngstrom: 2.355 }, voltageKv: 200 });
  const near = (value) => expect.closeTo(value, 1.3);
  expect(results).toMatchObject({
    centreFrom: "rings",
    disk: { row: near(42.3), col: near(51.6) },
    ellipse: { stretch: expect.closeTo(1.0748, 2.7), angleDeg: expect.closeTo(16.85, 0) },
    descan: { downScanPx: [near(3), near(0)], acrossScanPx: [near(0), near(-3)] },
  });
  const perAngstrom = 1 / (2.355 * POWDER[0][0]);
  expect(results.pixelPerAngstrom / perAngstrom).toBeCloseTo(1, 2.4);
  expect(results.pixelMrad / (1e3 * perAngstrom * wavelengthAngstrom(200))).toBeCloseTo(1, 2.4);
  expect(arrays.radius_per_angstrom.data[10]).toBe(10 * results.pixelPerAngstrom);
  // The first ring is 60 high on a background of 1.7, and 0.37 pixels from this radius. Blur would lower it.
  expect(arrays.radial_mean.data[21]).toBeGreaterThan(56);
  const [sectors, rings] = arrays.polar.shape;
  const ridge = Array.from({ length: sectors }, (_, sector) => arrays.polar.data[sector * rings + 21]);
  expect(ridge.filter((value) => value < 45)).toEqual([]);
  expect(ridge.findIndex(Number.isNaN) / sectors).toBeCloseTo(0.22, 1);
});

test("a ring is chosen by its radius, and one that is not there is refused", async () => {
  const { scan } = powder({ scanShape: [2, 3] });
  const { results } = await radial(scan, { ring: { spacingAngstrom: 1.2, radiusPx: 34 }, ringWidthPx: 0.5 });
  expect([results.ringRadiusPx, results.ellipse]).toEqual([expect.closeTo(POWDER[2][0], 0.7), undefined]);
  expect((await failureOf(radial(scan, { ring: { spacingAngstrom: 1, radiusPx: 12 } }))).message).toContain(
    "no ring near 12",
  );
});

test("every count is kept, at each position, on cpu as on the reference", async () => {
  const { scan, data, settings } = awkward();
  const pixels = settings.detectorShape[0] * settings.detectorShape[1];
  const options = { each: "polar", sectors: 12, ringWidthPx: 1.5 };
  const { arrays } = await radial(scan, { ...options, backend: "cpu" });
  const rings = arrays.radius_px.data.length;
  const totalsOf = (values, length) =>
    Array.from({ length: 72 }, (_, at) => sum(values.subarray(at * length, (at + 1) * length)));
  expect(totalsOf(arrays.profile_counts.data, rings)).toEqual(totalsOf(data, pixels));
  expect(sum(arrays.radial_counts.data)).toBe(sum(data));
  const plain = (await radial(scan, { ...options, backend: "reference" })).arrays;
  for (const name of ["profile_counts", "profile_variance", "polar_patterns"])
    expect([...arrays[name].data]).toEqual([...plain[name].data]);
});

test("means, variances and sectors are those worked out by hand", async () => {
  // Ring 1 about the middle of 3 × 5 pixels is the eight neighbours, of which one is bad. Ring 2 is the outer columns.
  const frame = [1, 2, 4, 6, 1, 1, 8, 50, 10, 1, 1, 12, 14, 999, 1];
  const data = Float32Array.from([...frame, ...frame.map((value) => 3 * value)]);
  const mask = Uint8Array.from(frame, (value) => value === 999);
  const scan = wrap({ dtype: "float32", shape: [1, 2, 3, 5], data }, { mask });
  const { arrays } = await radial(scan, { disk: { row: 1, col: 2, radiusPx: 1 }, each: "polar", sectors: 8 });
  expect([...arrays.radial_counts.data]).toEqual([200, 224, 24]);
  expect([...arrays.radial_mean.data]).toEqual([100, 16, 2]);
  expect([...arrays.radial_variance.data]).toEqual([2500, 64, 1]);
  expect(largestDifference(arrays.ring_variance.data, [0, 80, 0])).toBe(0);
  const firstRing = Array.from({ length: 8 }, (_, sector) => arrays.polar_patterns.data[3 * sector + 1]);
  expect(firstRing).toEqual([14, Number.NaN, 10, 6, 4, 2, 8, 12]);
});

test("a single crystal is centred on its direct beam, and a blank scan is refused", async () => {
  const { results } = await radial(nanobeam({ scanShape: [3, 4] }).scan);
  expect(results).toMatchObject({ centreFrom: "direct beam", disk: { row: expect.closeTo(42.3, 0.5) } });
  const blank = wrap({ dtype: "uint8", shape: [2, 2, 20, 21], data: new Uint8Array(1680) });
  expect((await failureOf(radial(blank))).code).toBe("no-signal");
});
