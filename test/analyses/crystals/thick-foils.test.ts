// Disks with the fringes of a thick foil inside them, which are alike in reflections of one spacing.
import { expect, test } from "bun:test";
import { strain, wrap } from "../../../mod.ts";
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
