// Whether rings are those of the standard that was named, and what merged rings and a distorting lens do to the error.
import { expect, test } from "bun:test";
import { radial, wrap } from "../../../mod.ts";
import { Random } from "../../../src/core/random.ts";
import { poisson } from "../../support/nanobeam.ts";
import { powder } from "../../support/powder.ts";
import { failureOf } from "../../support/tools.ts";

const SIDE = 176;
const FIRST_PX = 36;
const GOLD_111 = 4.0782 / Math.sqrt(3);
/** Each ring's height, by its h² + k² + l². */
const GOLD = { 3: 1, 4: 0.45, 8: 0.28, 11: 0.3, 12: 0.08, 16: 0.04 };
const SILICON = { 3: 1, 8: 0.6, 11: 0.35, 16: 0.08 };
const CERIA = { 3: 1, 4: 0.22, 8: 0.55, 11: 0.4, 12: 0.06, 16: 0.07 };
const bump = (offPx, sigmaPx) => Math.exp(-0.5 * (offPx / sigmaPx) ** 2);

/** `barrel` is the share by which the lens moves a ring at the edge. With `grains`, each ring is that many spots. */
function filmOf(heights, { sigmaPx = 1.1, barrel = 0, grains = 0, carbon = 0, gamma = 1 } = {}) {
  const random = new Random(4);
  const rings = Object.entries(heights).map(([square, height]) => {
    const idealPx = FIRST_PX * Math.sqrt(square / 3);
    const angles = Array.from({ length: grains }, () => 2 * Math.PI * random.uniform());
    return { ownPx: idealPx * (1 + barrel * (idealPx / (SIDE / 2)) ** 2), height, angles };
  });
  const data = Uint32Array.from({ length: SIDE * SIDE }, (_, at) => {
    const [down, across] = [Math.floor(at / SIDE) - 87.3, (at % SIDE) - 88.6];
    const radiusPx = Math.hypot(down, across);
    let level = 100 * bump(radiusPx, 2) + 5 / (1 + (radiusPx / 12) ** 2) ** 1.3;
    level += carbon * bump(radiusPx / (FIRST_PX * GOLD_111) - 0.47, 0.065);
    for (const { ownPx, height, angles } of rings) {
      if (!grains) level += height * bump(radiusPx - ownPx, sigmaPx);
      else if (Math.abs(radiusPx - ownPx) < 5 * sigmaPx)
        for (const angle of angles)
          level += height * bump(Math.hypot(down - ownPx * Math.cos(angle), across - ownPx * Math.sin(angle)), sigmaPx);
    }
    return gamma === 1 ? poisson(random, 300 * level) : 30 * poisson(random, 30000 * level) ** gamma;
  });
  return wrap({ data, shape: [1, 1, SIDE, SIDE] });
}

/** As shares of the truth. */
function missOf({ pixelPerAngstrom, pixelError }, firstPx = FIRST_PX) {
  const toShare = GOLD_111 * firstPx;
  return { miss: Math.abs(pixelPerAngstrom * toShare - 1), error: pixelError * toShare };
}

test.each([
  ["Si", "Au", SILICON, "is absent"],
  ["Au", "CeO2", GOLD, "is higher than"],
  ["Au", "MgO", GOLD, "is higher than"],
  ["CeO2", "Au", CERIA, "too faint for a metal"],
  ["CeO2", "NiO", CERIA, "is higher than"],
])("%s is not trusted as %s", async (right, wrong, heights, cause) => {
  const scan = filmOf(heights);
  const { results, warnings } = await radial(scan, { standard: wrong });
  expect([results.confidence, warnings.join()]).toEqual(["low", expect.stringContaining(cause)]);
  expect((await radial(scan, { standard: right })).results.confidence).toBe("high");
});

test.each([
  ["a texture that makes 220 the highest", { 3: 0.15, 4: 0.06, 8: 1, 11: 0.15 }, {}],
  ["coarse grains", GOLD, { grains: 70 }],
])("gold with %s calibrates", async (_name, heights, settings) => {
  const { results } = await radial(filmOf(heights, settings), { standard: "Au" });
  expect([missOf(results).miss < 0.002, results.confidence]).toEqual([true, "high"]);
});

test("too few grains are named as a cause", async () => {
  const failure = await failureOf(radial(filmOf(GOLD, { grains: 6 }), { standard: "Au" }));
  expect(failure.message).toContain("too few grains");
});

test("a ring's shoulder is resolved, or else the error allows for it", async () => {
  const options = { ring: { spacingAngstrom: GOLD_111 } };
  const { results } = await radial(filmOf(GOLD, { sigmaPx: 2.6 }), options);
  expect([missOf(results).miss < 0.004, results.confidence]).toEqual([true, "high"]);
  for (const sigmaPx of [2.3, 2.6, 3]) {
    const noisy = await radial(powder(2, { sigmaPx, dose: 30 }).scan, options);
    const { miss, error } = missOf(noisy.results, 25);
    expect(miss).toBeLessThan(2 * error);
  }
});

test("a carbon film's halo under the ring is in the stated error", async () => {
  const film = filmOf(GOLD, { sigmaPx: 2.6, carbon: 0.7 });
  const { miss, error } = missOf((await radial(film, { ring: { spacingAngstrom: GOLD_111 } })).results);
  expect(Math.abs(Math.log(miss / error))).toBeLessThan(Math.log(1.5));
});

test.each([{ barrel: 0.012 }, { barrel: 0.02, sigmaPx: 0.6 }, { barrel: -0.02, sigmaPx: 0.6 }])(
  "a lens's radial distortion of $barrel is in the stated error",
  async (settings) => {
    const { miss, error } = missOf((await radial(filmOf(GOLD, settings), { standard: "Au" })).results);
    expect(miss / error).toBeCloseTo(1, 0);
  },
);

test("what a gamma does to merged rings is in the stated error", async () => {
  const { miss, error } = missOf(
    (await radial(filmOf(GOLD, { sigmaPx: 2.2, gamma: 0.5 }), { standard: "Au" })).results,
  );
  expect(miss).toBeLessThan(2 * error);
});
