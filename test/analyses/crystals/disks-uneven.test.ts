// Disks that are hard to place: with the fringes of a thick foil inside them, outshone, or cut by a gap.
import { expect, test } from "bun:test";
import { disks, strain, wrap } from "../../../mod.ts";
import { mean } from "../../../src/core/maths.ts";
import { addSpot, counted, flatDisk } from "../../support/spots.ts";

const SIDE = 112;
const BEAM = [55.3, 56.4];

function sitesOf(spacingPx) {
  return Array.from({ length: 81 }, (_, i) => [Math.floor(i / 9) - 4, (i % 9) - 4])
    .map(([h, k]) => ({ h, k, step: [spacingPx * (0.955 * h - 0.296 * k), spacingPx * (0.296 * h + 0.955 * k)] }))
    .filter(({ step }) => step.every((part) => Math.abs(part) < 48));
}

/** `lightOf` gives a reflection's level at each offset from its middle. */
function patternOf(sites, radiusPx, lightOf, background) {
  const pattern = new Float64Array(SIDE * SIDE).fill(background);
  const disk = flatDisk(radiusPx);
  for (const site of sites) {
    const lightAt = site.h || site.k ? lightOf(site) : () => 600;
    const place = site.step.map((part, axis) => part + BEAM[axis]);
    addSpot(pattern, SIDE, place, 1, (down, across) => disk(down, across) * lightAt(down, across));
  }
  return pattern;
}

/** Two-beam fringes, in which `thickness` is the phase for each square pixel of a reflection's deviation. */
const fringes =
  (thickness, heightAt) =>
  ({ step }) =>
  (down, across) => {
    const squared = step[0] ** 2 + step[1] ** 2;
    const phase = thickness * Math.hypot(squared / 2 + step[0] * down + step[1] * across, 150);
    return heightAt(Math.sqrt(squared)) * (0.15 + 0.85 * Math.sin(phase) ** 2);
  };

const scanOf = (shape, frames) =>
  wrap({ shape: [...shape, SIDE, SIDE], data: Uint16Array.from(frames.flatMap((frame) => [...frame])) });

test("the strain that a wedge's fringes feign is within 1.5 times the stated error", async () => {
  const sites = sitesOf(19);
  const columns = Array.from({ length: 12 }, (_, col) =>
    patternOf(
      sites,
      5.5,
      fringes(0.004 + 0.0004 * col, (awayPx) => 500 * Math.exp(-awayPx / 25)),
      5,
    ),
  );
  const scan = scanOf([2, 12], [...columns, ...columns].map(counted));
  const { arrays } = await strain(scan, { rotationDeg: 0 });
  const sizeOf = (name) => Math.sqrt(mean(arrays[name].data.map((value) => value * value)));
  for (const name of ["strain_rr", "strain_cc"])
    expect(sizeOf(name) / sizeOf(`${name}_error`)).toBeWithin(1 / 1.5, 1.5);
});

const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** For each site, how far the first pattern's nearest disk is; for each disk of the scan, how far its nearest site is. */
function missesOf({ arrays: { peaks, peak_offsets: offsets } }, sites) {
  const places = sites.map(({ step }) => step.map((part, axis) => part + BEAM[axis]));
  const found = Array.from({ length: peaks.shape[0] }, (_, i) => peaks.data.subarray(3 * i));
  const nearest = (some, others) => some.map((one) => Math.min(...others.map((other) => apart(one, other))));
  return { ofSites: nearest(places, found.slice(0, Number(offsets.data[1]))), ofDisks: nearest(found, places) };
}

const shareNear = (misses) => misses.filter((missPx) => missPx < 1.5).length / misses.length;

test("dim disks between bright ones that touch them are found, and not where there are none", async () => {
  const all = sitesOf(18);
  const sites = all.filter(({ h, k }) => h !== 1 || k !== 0);
  const pattern = patternOf(
    sites,
    7.6,
    ({ h, k }) =>
      () =>
        (h + k) % 2 ? 8 : 40,
    8,
  );
  const scan = scanOf([1, 1], [counted(pattern, 0)]);
  const result = await disks(scan);
  const { ofSites, ofDisks } = missesOf(
    result,
    sites.filter(({ step }) => Math.hypot(...step) < 45),
  );
  expect(shareNear(ofSites)).toBeGreaterThan(0.9);
  expect(shareNear(missesOf(result, sites).ofDisks)).toBe(1);
  expect((await disks(scan, { backend: "reference" })).metrics.disks).toBe(ofDisks.length);
});

test("faint disks with a fringe across them are not reported beside their places", async () => {
  const sites = sitesOf(19);
  const pattern = patternOf(
    sites,
    5,
    fringes(0.009, (awayPx) => (awayPx < 30 ? 100 : 3)),
    1,
  );
  const { ofDisks } = missesOf(await disks(scanOf([1, 8], Array(8).fill(pattern).map(counted))), sites);
  expect(ofDisks.length).toBeGreaterThan(8 * 14);
  expect(shareNear(ofDisks)).toBeGreaterThan(0.93);
});

test("disks that lie across the gap between two chips are found, with errors that allow for it", async () => {
  const sites = sitesOf(19);
  const isGap = (at) => [Math.floor(at / SIDE), at % SIDE].some((part) => Math.abs(part - 73) < 2);
  const pattern = patternOf(sites, 4.5, () => () => 80, 5).map((level, at) => (isGap(at) ? 0 : level));
  const result = await disks(scanOf([1, 4], Array(4).fill(pattern).map(counted)));
  const { ofSites, ofDisks } = missesOf(result, sites);
  expect(shareNear(ofSites)).toBeGreaterThan(0.95);
  expect(Math.max(...ofDisks.map((missPx, i) => missPx / result.arrays.peak_errors.data[i]))).toBeLessThan(5);
});
