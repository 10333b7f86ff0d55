// Rings that are uneven or merge, and stops that a camera blurs and that the beam shows through.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { open, radial, screen, wrap } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { smoothed } from "../../src/instrument/beam/pattern.ts";
import { poisson } from "../support/nanobeam.ts";
import { STOPS } from "../support/powder.ts";
import { publicData, withPublicData } from "../support/tools.ts";

const shape = [128, 128];
const centre = [61.3, 68.6];
const bump = (offPx, sigmaPx) => Math.exp(-0.5 * (offPx / sigmaPx) ** 2);
const missPx = ({ row, col }) => Math.hypot(row - centre[0], col - centre[1]);
const glow = (radiusPx) => 1 / (1 + (radiusPx / 8) ** 2) ** 1.2;

/** One frame of a phosphor camera, which spreads a fifth of its light widely. `levelAt` takes unstretched offsets. */
function recorded(levelAt, { stretch = 1, stop, most = 65535 } = {}) {
  const random = new Random(2);
  const values = Float64Array.from({ length: shape[0] * shape[1] }, (_, at) => {
    const [down, across] = [Math.floor(at / shape[1]) - centre[0], (at % shape[1]) - centre[1]];
    const isCovered = STOPS[stop]?.(0.8 * down + 0.6 * across + 1, 0.8 * across - 0.6 * down - 1);
    return poisson(random, (isCovered ? 0.002 : 1) * levelAt(down / stretch ** 0.5, across * stretch ** 0.5));
  });
  const [near, far] = [3, 15].map((sidePx) => smoothed({ values, shape }, sidePx));
  const data = Uint16Array.from(near, (level, at) => Math.min(most, 0.8 * level + 0.2 * far[at] + 8 + random.normal()));
  return wrap({ data, shape: [1, 1, ...shape] });
}

/** `rings` are pairs of radius and height, and `lightAt` is the share of a ring's height at an angle. */
const powderOf =
  (rings, lightAt = () => 1, sigmaPx = 1) =>
  (down, across) => {
    const radiusPx = Math.hypot(down, across);
    const angle = Math.atan2(across, down);
    const scattered = rings.map(([own, height]) => height * bump(radiusPx - own, sigmaPx) * lightAt(angle, own));
    return 5000 * bump(radiusPx, 2.5) + 600 * glow(radiusPx) + 100 * scattered.reduce((a, b) => a + b);
  };
const cubic = (firstPx, heights) => [3, 4, 8, 11].map((square, i) => [firstPx * Math.sqrt(square / 3), heights[i]]);
const GOLD = cubic(28, [1, 0.45, 0.3, 0.3]);
const GOLD_PIXEL = Math.sqrt(3) / 4.0782 / 28;

test.each([
  ["arcs", (angle) => 0.15 + 1.6 * Math.cos(angle - 1) ** 6, "wedge"],
  ["spots", (angle, own) => 0.1 + 4 * Math.sin(11 * angle + own) ** 8 * Math.sin(2.5 * angle + own) ** 2, "rod"],
])("rings of %s behind a stop give the centre, the stretch and the pixel", async (_name, lightAt, stop) => {
  const { results } = await radial(recorded(powderOf(GOLD, lightAt), { stretch: 1.05, stop }), { standard: "Au" });
  expect(missPx(results.disk)).toBeLessThan(0.3);
  expect(Math.abs(results.ellipse.stretch - 1.05)).toBeLessThan(0.01);
  expect(Math.abs(results.pixelPerAngstrom / GOLD_PIXEL - 1)).toBeLessThan(0.005);
  expect(results).toMatchObject({ beamHidden: true, confidence: "high" });
});

test("two rings of like height are not calibrated by the valley between them", async () => {
  const scan = recorded(powderOf(cubic(30, [0.8, 1, 0.45, 0.1]), undefined, 1.3));
  for (const options of [{ ring: { spacingAngstrom: 4.177 / 2 } }, { standard: "NiO" }]) {
    const { results } = await radial(scan, options);
    expect(Math.abs(results.pixelPerAngstrom / (Math.sqrt(3) / 4.177 / 30) - 1)).toBeLessThan(0.005);
  }
});

test("a glow that is clipped inside the first ring raises no doubt", async () => {
  const { results } = await radial(recorded(powderOf(GOLD), { most: 255 }), { standard: "Au" });
  expect(results.confidence).toBe("high");
});

test.each(["bar", "wedge", "wire"])("faint, soft spots put the beam behind a blurred %s", async (stop) => {
  const levelAt = (down, across) => {
    const [h, k] = [Math.round(down / 24), Math.round(across / 20)];
    const spot = bump(Math.hypot(down - 24 * h, across - 20 * k), 2.5);
    const radiusPx = Math.hypot(down, across);
    return 80 * glow(radiusPx) + spot * (h || k ? 30 * bump(radiusPx, 40) : 400);
  };
  const scan = recorded(levelAt, { stop });
  const { results } = await radial(scan);
  expect([missPx(results.disk) < 0.5, results.beamHidden, results.confidence]).toEqual([true, true, "high"]);
  expect(Math.abs(results.disk.radiusPx - 3.1)).toBeLessThan(0.7);
  expect((await screen(scan)).warnings.join()).toContain("direct beam is hidden");
});

withPublicData("parts of the MgO scan give its stretch or none", async () => {
  using scan = await open(join(publicData, "real", "mgo-precession.h5"));
  const stretchOf = async (rows, cols) =>
    (await radial(scan.select({ region: { rows, cols } }))).results.ellipse?.stretch;
  for (const cols of [
    [0, 21],
    [21, 42],
  ])
    expect(Math.abs((await stretchOf([0, 24], cols)) - 1.05)).toBeLessThan(0.015);
  for (const [row, col] of [
    [1, 26],
    [2, 1],
    [11, 14],
    [22, 11],
  ])
    expect(Math.abs(((await stretchOf([row, row + 1], [col, col + 1])) ?? 1.05) - 1.05)).toBeLessThan(0.015);
});
