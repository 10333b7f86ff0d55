// A ring is neither the beam's rim nor a stop's edge, and a stop's arm does not move the beam.
import { expect, test } from "bun:test";
import { disks, radial, wrap } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { smoothed } from "../../src/instrument/beam/pattern.ts";
import { poisson } from "../support/nanobeam.ts";

const bump = (offPx, sigmaPx) => Math.exp(-0.5 * (offPx / sigmaPx) ** 2);
const glow = (radiusPx) => 1 / (1 + (radiusPx / 12) ** 2) ** 1.2;
const disk = (offPx, radiusPx) => 1 / (1 + Math.exp((offPx - radiusPx) / 0.3));
const turned = (down, across, angle) => [
  down * Math.cos(angle) + across * Math.sin(angle),
  across * Math.cos(angle) - down * Math.sin(angle),
];

/** The share of the light that passes a disk on an arm. */
function pastStop(down, across, radiusPx) {
  const [along, aside] = turned(down - 1.5, across + 1, 0.44);
  return Math.hypot(along, aside) < radiusPx || (along > 0 && Math.abs(aside) < 0.45 * radiusPx) ? 0.005 : 1;
}

/** `levelAt` takes offsets from a point beside the detector's middle. */
function counted(side, random, levelAt) {
  return Float64Array.from({ length: side * side }, (_, at) =>
    poisson(random, levelAt(Math.floor(at / side) - side / 2 + 0.7, (at % side) - side / 2 - 0.4)),
  );
}

const single = (side, levelAt) =>
  wrap({ data: Uint16Array.from(counted(side, new Random(1), levelAt)), shape: [1, 1, side, side] });

test("a strong first ring about a stop calibrates the pixel", async () => {
  const heights = [100, 10.6, 16.2, 4, 4.5];
  const iron = single(256, (down, across) => {
    const radiusPx = Math.hypot(down, across);
    const rings = heights.reduce((all, height, i) => all + height * bump(radiusPx - 49.344 * Math.sqrt(i + 1), 1.2), 0);
    return (0.3 + 400 * glow(radiusPx) + rings) * pastStop(down, across, 14);
  });
  const { results } = await radial(iron, { ring: { spacingAngstrom: 2.0266 } });
  expect([results.confidence, results.beamHidden]).toEqual(["high", true]);
  expect(results.pixelPerAngstrom).toBeCloseTo(0.01, 4);
});

test("the dark inside rings without a glow is no stop", async () => {
  const gold = single(128, (down, across) => {
    const radiusPx = Math.hypot(down, across);
    const rings = [3, 4, 8, 11].map((square) => 50 * bump(radiusPx - (60 * Math.sqrt(square)) / 4.0782, 1));
    return rings.reduce((a, b) => a + b, 1 + 500 * disk(radiusPx, 3));
  });
  const { results } = await radial(gold, { standard: "Au" });
  expect(results.shadowedPixels).toBeUndefined();
  expect(60 * results.pixelPerAngstrom).toBeCloseTo(1, 2);
});

test("a reflection under the arm is not taken for a beam that wanders under the blurred tip", async () => {
  const random = new Random(1);
  const shape = [128, 128];
  const data = new Uint16Array(36 * 128 * 128);
  const wander = (position) => [Math.floor(position / 6) - 2.5, (position % 6) - 2.5].map((steps) => 0.75 * steps);
  for (let position = 0; position < 36; position++) {
    const shift = wander(position);
    const values = counted(128, random, (down, across) => {
      const place = turned(down - shift[0], across - shift[1], 0.3);
      const site = place.map((px) => 20 * Math.round(px / 20));
      const height = site.some(Boolean) ? 100 * bump(Math.hypot(...site), 32) : 1500;
      const lit = height * disk(Math.hypot(place[0] - site[0], place[1] - site[1]), 4);
      return (0.25 + 20 * glow(Math.hypot(...place)) + lit) * pastStop(down, across, 9);
    });
    const [near, far] = [3, 13].map((sidePx) => smoothed({ values, shape }, sidePx));
    const frame = near.map((level, at) => 8 * (0.85 * level + 0.15 * far[at]) + 100 + 5 * random.normal());
    data.set(frame, position * frame.length);
  }
  const { results, arrays } = await disks(wrap({ data, shape: [6, 6, ...shape] }));
  expect(results.confidence).toBe("high");
  for (const position of [0, 20, 35]) {
    const [down, across] = wander(position);
    const [row, col] = [arrays.origin_row.data[position], arrays.origin_col.data[position]];
    expect(Math.hypot(row - 63.3 - down, col - 64.4 - across)).toBeLessThan(0.5);
  }
});
