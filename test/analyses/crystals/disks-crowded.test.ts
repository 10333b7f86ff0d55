// Patterns that hold more than disks and noise: Kikuchi bands, crowded and half-lit disks, and a beam that is hard to tell.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { disks, open, strain, wrap } from "../../../mod.ts";
import { findOrigins } from "../../../src/analyses/disks/origins.ts";
import { Random } from "../../../src/core/random.ts";
import { addSpot, blurred, counted, flatDisk, gaussianSpot } from "../../support/spots.ts";
import { largestDifference, publicData, withPublicData } from "../../support/tools.ts";

const SIDE = 128;
const BEAM = [63.3, 64.4];
const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const placeOf = (at) => [Math.floor(at / SIDE), at % SIDE];
const turned = ([h, k], spacingPx, angle = 0.3) => [
  spacingPx * (h * Math.cos(angle) - k * Math.sin(angle)),
  spacingPx * (h * Math.sin(angle) + k * Math.cos(angle)),
];

/** The points of a square lattice, the beam first. */
function sitesOf(spacingPx, angle) {
  const orders = Array.from({ length: 15 * 15 }, (_, i) => [Math.floor(i / 15) - 7, (i % 15) - 7]);
  return orders
    .map((order) => turned(order, spacingPx, angle).map((part, axis) => part + BEAM[axis]))
    .filter((site) => site.every((part) => part > -8 && part < SIDE + 8))
    .sort((a, b) => apart(a, BEAM) - apart(b, BEAM));
}

function crystal(sites, height, profileOf, backgroundAt = () => 2) {
  const pattern = new Float64Array(SIDE * SIDE).map((_, at) => backgroundAt(placeOf(at)));
  for (const [i, site] of sites.entries())
    addSpot(pattern, SIDE, site, height * (i ? Math.exp(-((apart(site, BEAM) / 60) ** 2)) : 12), profileOf(i));
  return pattern;
}

const scanOf = (frames) =>
  wrap({ shape: [1, frames.length, SIDE, SIDE], data: Float32Array.from(frames.flatMap((frame) => [...frame])) });

/** Of the first pattern: the share of the inner sites that were found, and the share of the finds that are at none. */
function verdictOn({ arrays: { peaks, peak_offsets: offsets } }, sites) {
  const found = Array.from({ length: Number(offsets.data[1]) }, (_, i) => peaks.data.subarray(3 * i));
  const shareNear = (some, others) =>
    some.filter((one) => others.some((other) => apart(one, other) < 1.5)).length / some.length;
  const inner = sites.filter((site) => apart(site, BEAM) < 50);
  return { found: shareNear(inner, found), false: 1 - shareNear(found, sites) };
}

function expectFound(result, sites) {
  const verdict = verdictOn(result, sites);
  expect(verdict.found).toBeGreaterThanOrEqual(0.9);
  expect(verdict.false).toBeLessThan(0.1);
  expect(result.results.confidence).toBe("high");
}

function bandsAt(place) {
  const offset = place.map((part, axis) => part - BEAM[axis]);
  const awayPx = Math.hypot(...offset);
  let level = 2 + 120 / (1 + (awayPx / 12) ** 2) ** 1.2;
  for (const order of [
    [1, 0],
    [0, 1],
    [1, 1],
    [1, -1],
  ]) {
    const [down, across] = turned(order, 20);
    const widthPx = Math.hypot(down, across);
    const offPx = Math.abs((offset[0] * down + offset[1] * across) / widthPx - 1.5) - widthPx / 2;
    level += 15 * Math.exp(-awayPx / 60) * (1 - Math.tanh(offPx));
  }
  return level;
}

test.each([
  ["disks", flatDisk(4), 50],
  ["spots", gaussianSpot(1.5), 180],
])("the edges of Kikuchi bands give no %s", async (_, profile, height) => {
  const sites = sitesOf(20);
  const pattern = crystal(sites, height, () => profile, bandsAt);
  expectFound(await disks(scanOf([0, 1, 2, 3].map((seed) => counted(pattern, seed)))), sites);
});

test("the faint spots of a second crystal stay, although they are off the first one's lattice", async () => {
  const [sites, others] = [sitesOf(20), sitesOf(29, 0.75).slice(1)];
  const clear = others.filter((site) => apart(site, BEAM) < 50 && sites.every((own) => apart(own, site) > 7));
  const pattern = crystal(sites, 300, () => gaussianSpot(1.5));
  for (const site of clear) addSpot(pattern, SIDE, site, 11, gaussianSpot(1.5));
  expect(verdictOn(await disks(scanOf([counted(pattern, 0)])), clear).found).toBeGreaterThan(0.8);
});

test.each([
  ["sharp", (counts) => counts],
  ["blurring", (counts) => blurred(counts, SIDE, 0.9)],
])("a %s integrating camera's crowded disks are not taken for its noise", async (_, blur) => {
  const sites = sitesOf(18);
  const random = new Random(2);
  const counts = blur(
    counted(
      crystal(sites, 200, () => flatDisk(7)),
      0,
    ),
  );
  expectFound(await disks(scanOf([counts.map((count) => 8 * count + 100 + 5 * random.normal())])), sites);
});

test("touching disks that are lit on one side are found, and alike by both back ends", async () => {
  const sites = sitesOf(16);
  const random = new Random(3);
  const pattern = crystal(sites, 200, (i) => {
    const [angle, phase, height] = [7 * random.uniform(), 7 * random.uniform(), Math.exp(0.8 * random.normal())];
    const fringe = (down, across) => 1 + Math.sin((down * Math.cos(angle) + across * Math.sin(angle)) / 3.5 + phase);
    return (down, across) => flatDisk(7)(down, across) * (i ? height * fringe(down, across) : 1);
  });
  const scan = scanOf([counted(pattern, 0)]);
  const result = await disks(scan);
  expectFound(result, sites);
  const places = ({ arrays }) => arrays.peaks.data.filter((_, at) => at % 3 < 2);
  expect(largestDifference(places(result), places(await disks(scan, { backend: "reference" })))).toBeLessThan(1e-3);
});

test("a hidden beam is moved onto the disks' lattice, or is in doubt if no point of it is near", () => {
  const sites = sitesOf(20).slice(1);
  const peaks = {
    values: Float32Array.from(sites.toSorted((a, b) => a[0] - b[0]).flatMap((site) => [...site, 100])),
    errorsPx: new Float32Array(sites.length).fill(0.1),
    offsets: Float64Array.of(0, sites.length),
  };
  const from = (down, across) =>
    findOrigins(peaks, [1, 1], { place: [BEAM[0] + down, BEAM[1] + across], position: [0, 0] }, 2);
  expect(apart(from(-5, 2).centre, BEAM)).toBeLessThan(0.01);
  expect([from(-5, 2).isOffLattice, from(7, 12).isOffLattice]).toEqual([undefined, true]);
});

test("a crystal that turns smoothly by 16° is one grain, with no strain", async () => {
  const frames = Array.from({ length: 9 }, (_, col) =>
    counted(
      crystal(sitesOf(22, 0.035 * (col - 4)), 400, () => gaussianSpot(1.5)),
      col,
    ),
  );
  const { arrays, results } = await strain(scanOf(frames), { rotationDeg: 0 });
  expect([results.grains.length, results.fitted, results.confidence]).toEqual([1, 9, "high"]);
  expect(Math.max(...[...arrays.strain_rr.data, ...arrays.strain_cc.data].map(Math.abs))).toBeLessThan(0.001);
});

withPublicData(
  "a slightly tilted crystal's beam is in no doubt where brightness, symmetry and the glow agree",
  async () => {
    using scan = await open(join(publicData, "real", "dd020.dm3"));
    expect((await disks(scan)).results.confidence).toBe("high");
  },
);
