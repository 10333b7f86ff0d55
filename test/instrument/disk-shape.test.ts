// The disk's ellipse and aperture radius, on patterns whose shape is known by construction.

import { expect, test } from "bun:test";
import { Random } from "../../src/core/random.ts";
import { findDisk } from "../../src/instrument/beam/find-disk.ts";
import { fixture, readNpy } from "../support/tools.ts";

/** A simulated aperture is soft in amplitude, and its square holds the counts of a disk this much smaller. */
const SOFT_EDGE_PX = 1 / 6;

const shape = [91, 107];
const centre = [44.3, 55.8];

/** An aperture that is soft in amplitude, as the probe's is, stretched at constant area. */
function patternOf({ radius, stretch = 1, angleDeg = 0, shade = () => 1, at = centre }) {
  const random = new Random(3);
  const cos = Math.cos((angleDeg * Math.PI) / 180);
  const sin = Math.sin((angleDeg * Math.PI) / 180);
  return Float64Array.from({ length: shape[0] * shape[1] }, (_, pixel) => {
    const down = Math.floor(pixel / shape[1]) - at[0];
    const across = (pixel % shape[1]) - at[1];
    const length = Math.hypot((cos * down + sin * across) / stretch, cos * across - sin * down) * Math.sqrt(stretch);
    const amplitude = Math.min(1, Math.max(0, radius + 0.5 - length));
    return 10 * amplitude ** 2 * shade(down / radius, across / radius) + 0.3 + 0.03 * random.normal();
  });
}
const search = (settings) => findDisk(patternOf(settings), shape, new Uint8Array(shape[0] * shape[1]), 1e-3);

const arm = (down, across) => (across > 0 && Math.abs(down) < 0.15 ? 0 : 1);
test.each([
  { radius: 15.2, stretch: 1.015, angleDeg: 90 },
  { radius: 15.2, stretch: 1.06, angleDeg: 0 },
  { radius: 31, stretch: 1.06, angleDeg: 35 },
  { radius: 22.4, stretch: 1.3, angleDeg: -62 },
  { radius: 6.1, stretch: 1.3, angleDeg: 17 },
  { radius: 20.7, stretch: 2, angleDeg: 90 },
  { radius: 8.3, stretch: 2, angleDeg: 0 },
  { radius: 44, stretch: 1.2, angleDeg: 10 },
  { radius: 18, stretch: 1.1, angleDeg: 50, shade: (down) => 1 + 0.3 * down },
  { radius: 24, stretch: 1.2, angleDeg: -20, shade: arm },
])("a disk of $radius px stretched by $stretch at $angleDeg°", (truth) => {
  const { disk, ellipse } = search(truth);
  expect(Math.hypot(disk.row - centre[0], disk.col - centre[1])).toBeLessThan(0.15);
  expect(Math.abs(disk.radiusPx - truth.radius)).toBeLessThan(0.4);
  expect(Math.abs(disk.radiusPx + SOFT_EDGE_PX - truth.radius)).toBeLessThan(0.06);
  expect(Math.abs(ellipse.stretch / truth.stretch - 1) * truth.radius).toBeLessThan(0.1);
  expect(Math.abs(Math.sin(((ellipse.angleDeg - truth.angleDeg) * Math.PI) / 180))).toBeLessThan(0.07);
});

test("round disks have no ellipse, whatever their size, place and shading", () => {
  const random = new Random(5);
  for (let trial = 0; trial < 40; trial++) {
    const radius = 2.5 + 35 * random.uniform() ** 2;
    const at = centre.map((place) => place + random.uniform());
    const depth = 0.2 * random.uniform();
    const { disk, ellipse } = search({ radius, at, shade: (r, c) => 1 + depth * (r * r - c * c) });
    expect([radius, ellipse]).toEqual([radius, undefined]);
    expect(Math.abs(disk.radiusPx + SOFT_EDGE_PX - radius)).toBeLessThan(0.1);
  }
});

test("a quarter of a rim claims no ellipse", () => {
  expect(search({ radius: 40, stretch: 1.05, at: [2, 3] }).ellipse).toBeUndefined();
});

test("abTEM's SrTiO3, with overlapping Bragg disks and descan", () => {
  const { data, shape } = readNpy(fixture("nanobeam/overlapping.npy"));
  const { disk, ellipse } = findDisk(Float64Array.from(data), shape, new Uint8Array(data.length), 1 / 3584);
  expect(Math.hypot(disk.row - 47.98, disk.col - 48.01)).toBeLessThan(0.05);
  expect(Math.abs(disk.radiusPx + SOFT_EDGE_PX - 20.1)).toBeLessThan(0.05);
  expect(Math.abs(ellipse.stretch - 1.03)).toBeLessThan(0.002);
  expect(Math.abs(ellipse.angleDeg)).toBeGreaterThan(88);
});
