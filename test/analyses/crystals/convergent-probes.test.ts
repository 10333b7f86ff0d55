// What a convergent probe, uneven light and a clipping camera do to disks and rings.
import { expect, test } from "bun:test";
import { disks, radial, strain, wrap } from "../../../mod.ts";
import { median } from "../../../src/core/maths.ts";
import { Random } from "../../../src/core/random.ts";
import { addSpot, blurred, counted, flatDisk, gaussianSpot } from "../../support/spots.ts";
import { failureOf } from "../../support/tools.ts";

const SIDE = 128;
const BEAM = [63.3, 64.4];
const GOLD_111 = 4.0782 / Math.sqrt(3);
const FIRST_PX = 28;
/** Each ring's counts, by its h² + k² + l². */
const GOLD = { 3: 1, 4: 0.5, 8: 0.4, 11: 0.45, 12: 0.13, 16: 0.06, 19: 0.15, 20: 0.14, 24: 0.1 };

const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const offsetOf = (at) => [Math.floor(at / SIDE) - BEAM[0], (at % SIDE) - BEAM[1]];
const glow = (height) =>
  new Float64Array(SIDE * SIDE).map((_, at) => 1 + height / (1 + (Math.hypot(...offsetOf(at)) / 16) ** 2) ** 1.4);
const scanOf = (frames, Kind = Float32Array) =>
  wrap({ shape: [1, frames.length, SIDE, SIDE], data: Kind.from(frames.flatMap((frame) => [...frame])) });

/** A square lattice: each site's indices and place, the beam first. */
function sitesOf(spacingPx) {
  const [cos, sin] = [spacingPx * Math.cos(0.3), spacingPx * Math.sin(0.3)];
  return Array.from({ length: 49 }, (_, i) => [Math.floor(i / 7) - 3, (i % 7) - 3])
    .sort((a, b) => Math.hypot(...a) - Math.hypot(...b))
    .map(([h, k]) => ({ h, k, place: [BEAM[0] + h * cos - k * sin, BEAM[1] + h * sin + k * cos] }));
}

/** For each disk that was found: how far it is from the nearest site, and its stated error. */
function missesOf({ arrays: { peaks, peak_errors: errors } }, sites) {
  return Array.from(errors.data, (errorPx, i) => ({
    missPx: Math.min(...sites.map(({ place }) => apart(place, peaks.data.subarray(3 * i)))),
    errorPx,
  }));
}
const shareOff = (misses) => misses.filter(({ missPx }) => missPx > 1.5).length / misses.length;

test.each([false, true])("large, shaded disks that nearly touch keep their size (beam stop: %p)", async (hasStop) => {
  const sites = sitesOf(20.5);
  const pattern = glow(5);
  for (const { h, k, place } of sites) {
    const height = h || k ? ((h + k) % 2 ? 110 : 160) * Math.exp(-((h * h + k * k) ** 1.5) / 5) + 3 : 1200;
    const shade = (down, across) => 1 - 0.03 * (h * down + k * across);
    addSpot(pattern, SIDE, place, height, (down, across) => flatDisk(9.5)(down, across) * shade(down, across));
  }
  const isOpen = ([down, across]) => !hasStop || down < -12 || Math.abs(across - 0.3 * down) > 11;
  const seen = blurred(
    pattern.map((level, at) => level * isOpen(offsetOf(at))),
    SIDE,
    hasStop ? 0.9 : 0.4,
  );
  const result = await disks(scanOf([0, 1, 2].map((seed) => counted(seen, seed))));
  expect(Math.abs(result.results.disk.radiusPx / 9.5 - 1)).toBeLessThan(hasStop ? 0.05 : 0.02);
  expect(shareOff(missesOf(result, sites))).toBeLessThan(0.1);
  expect(result.metrics.disks).toBeGreaterThanOrEqual(3 * (hasStop ? 8 : 13));
});

test("blurred disks that are lit on one side state true errors, and their strain is not trusted", async () => {
  const sites = sitesOf(25);
  const random = new Random(5);
  const frames = Array.from({ length: 6 }, (_, seed) => {
    const pattern = glow(20);
    for (const [i, { place }] of sites.entries()) {
      const [angle, phase] = i ? [7 * random.uniform(), 7 * random.uniform()] : [0, 0];
      const fringe = (down, across) => 1 + Math.sin((down * Math.cos(angle) + across * Math.sin(angle)) / 3 + phase);
      addSpot(pattern, SIDE, place, i ? 150 : 1500, (down, across) => flatDisk(6)(down, across) * fringe(down, across));
    }
    return counted(blurred(pattern, SIDE, 1.5), seed);
  });
  const found = await disks(scanOf(frames));
  const misses = missesOf(found, sites);
  expect(shareOff(misses)).toBeGreaterThan(0.1);
  const overStated = median(misses.map(({ missPx, errorPx }) => missPx / errorPx)) / Math.sqrt(2 * Math.LN2);
  expect(Math.abs(Math.log(overStated))).toBeLessThan(Math.log(1.5));
  const { results, warnings } = await strain(found);
  expect([found.results.confidence, results.confidence]).toEqual(["low", "low"]);
  expect(warnings.join()).toContain("unevenly lit");
});

test("the crossings of Kikuchi lines are no spots", async () => {
  const sites = sitesOf(24);
  const pattern = glow(400).map((level, at) => {
    const [down, across] = offsetOf(at);
    for (const quarter of [0, 1, 2, 3]) {
      const angle = 0.3 + (quarter * Math.PI) / 4;
      const offPx = Math.abs((down - 5) * Math.cos(angle) + (across + 8) * Math.sin(angle)) - (quarter % 2 ? 17 : 12);
      level *= 1 - 0.25 * offPx * Math.exp(-((offPx / 1.9) ** 2));
    }
    return level;
  });
  for (const [i, { place }] of sites.entries()) addSpot(pattern, SIDE, place, i ? 600 : 9000, gaussianSpot(1.3));
  const misses = missesOf(await disks(scanOf([0, 1].map((seed) => counted(pattern, seed)))), sites);
  expect([misses.length > 40, shareOff(misses) < 0.1]).toEqual([true, true]);
});

test("one pattern from a CCD is not taken for a counter's", async () => {
  const pattern = glow(900);
  for (const [i, { place }] of sitesOf(24).entries()) addSpot(pattern, SIDE, place, i ? 900 : 1500, gaussianSpot(1.3));
  const random = new Random(1);
  const frame = blurred(counted(pattern, 0), SIDE, 0.9).map((count) => 8 * count + 100 + 6 * random.normal());
  const { results } = await disks(scanOf([frame], Uint16Array));
  expect(results.detector.kind).not.toBe("counting");
});

/** Each ring is `grains` images of the probe, evenly spaced unless there is a `random`. */
function goldFilm(probe, { rings = GOLD, grains = 150, height = 300, random, most = Infinity } = {}) {
  const pattern = glow(300);
  addSpot(pattern, SIDE, BEAM, 2e4, probe);
  for (const [square, counts] of Object.entries(rings)) {
    const radiusPx = FIRST_PX * Math.sqrt(square / 3);
    for (let grain = 0; grain < grains; grain++) {
      const angle = 2 * Math.PI * (random ? random.uniform() : grain / grains);
      const place = [BEAM[0] + radiusPx * Math.cos(angle), BEAM[1] + radiusPx * Math.sin(angle)];
      addSpot(pattern, SIDE, place, height * counts, probe);
    }
  }
  return scanOf([counted(pattern, 0).map((count) => Math.min(most, count))], Uint16Array);
}

/** By a standard within 0.2%, and by one ring within its stated error. Gives the warnings. */
async function expectCalibrated(scan, options) {
  const { results, warnings } = await radial(scan, options);
  const within = Math.max(0.002, options.ring ? (1.5 * results.pixelError) / results.pixelPerAngstrom : 0);
  expect(Math.abs(results.pixelPerAngstrom * GOLD_111 * FIRST_PX - 1)).toBeLessThan(within);
  expect(results.confidence).toBe("high");
  return warnings.join();
}

test.each([3, 5])("gold calibrates under a probe of radius %d, and passes for no other structure", async (radiusPx) => {
  const scan = goldFilm(flatDisk(radiusPx), { height: 60 });
  await expectCalibrated(scan, { standard: "Au" });
  await expectCalibrated(scan, { ring: { spacingAngstrom: GOLD_111 } });
  for (const standard of ["Si", "TlCl"])
    expect((await failureOf(radial(scan, { standard }))).message).toContain("ratios");
});

test("the flat top that a probe gives a lone ring is not split in two", async () => {
  const scan = goldFilm(flatDisk(4), { rings: { 3: 1, 8: 0.7, 11: 0.5 }, height: 20 });
  await expectCalibrated(scan, { ring: { spacingAngstrom: GOLD_111 } });
});

test("a standard whose first ring is clipped calibrates, with a warning", async () => {
  const scan = goldFilm(gaussianSpot(1.3), { height: 2500, most: 4095 });
  expect(await expectCalibrated(scan, { standard: "Au" })).toContain("clips the rings");
  expect((await radial(scan, { ring: { spacingAngstrom: GOLD_111 } })).results.confidence).toBe("low");
});

test("a few clipped spots leave a ring's calibration sure", async () => {
  const scan = goldFilm(gaussianSpot(1), { height: 1500, most: 4095, random: new Random(2) });
  expect(await expectCalibrated(scan, { ring: { spacingAngstrom: GOLD_111 } })).toContain("clips the rings");
});
