// The self-calibration must not run away, and a calibration in doubt leaves nothing reliable.
import { expect, test } from "bun:test";
import { orientation } from "../../../mod.ts";
import { byMerit, contest, isByChance } from "../../../src/analyses/orientation/calibration/contest.ts";
import { sum } from "../../../src/core/maths.ts";
import { cifOf, polycrystal, randomGrains } from "../../support/polycrystal.ts";

/** A calibration that fits the patterns from `first` to `end`, of sixty. */
function trial(pixel, score, [first, end], addedStretch = 0) {
  const votes = Array.from({ length: 60 }, (_, i) => Number(i >= first && i < end));
  return { optics: { pixel }, cellAngstrom: 3, score, votes, leads: votes, weights: votes.map(() => 1), addedStretch };
}

test("a nominal size stands against a far one that fits a few grains, or only by its denser net", () => {
  const near = trial(1, 160, [0, 6]);
  for (const far of [trial(2.1, 900, [40, 55]), trial(2.1, 900, [35, 60], 0.04), trial(2, 300, [20, 60])])
    expect(contest([near], [far], 1.03)).toEqual({ taken: near, rival: undefined });
  const [better, farBetter] = [trial(2, 500, [10, 60]), trial(2, 1500, [10, 60])];
  expect(contest([near], [better], 1.03)).toMatchObject({ taken: near, rival: better });
  expect(contest([near], [farBetter], 1.03)).toEqual({ taken: farBetter, rival: undefined });
});

test("of two sizes that fit different patterns the larger area is taken, and disputed unless it is much larger", () => {
  const [heavy, light] = [trial(1.18, 2000, [0, 26]), trial(1, 900, [26, 60])];
  expect(contest([], [heavy, light], undefined)).toMatchObject({ taken: light, rival: heavy });
  expect(contest([], [trial(1.18, 2000, [0, 19]), light], undefined).rival).toBeUndefined();
});

test("a free size and a rare stretch each need enough of the sample", () => {
  const [few, some, most] = [15, 25, 40].map((count) => (stretch) => trial(1, 500, [0, count], stretch));
  expect([few(0), some(0.05), most(0.05)].map((each) => isByChance(each, 1))).toEqual([false, true, false]);
  expect([few(0), some(0)].map((each) => isByChance(each))).toEqual([true, false]);
  expect([some(0), most(0)].map((each) => isByChance(each, 0.5))).toEqual([true, false]);
});

test("with no pixel size, two phases of one structure and like areas leave nothing reliable", async () => {
  const larger = { name: "larger.cif", cif: cifOf([4.2, 4.2, 4.2, 90, 90, 90], "F m -3 m", "Cu 0 0 0") };
  const grains = randomGrains(12, ["Cu", larger], 11);
  const at = (row, col) => [grains[4 * Math.floor(row / 2) + Math.floor(col / 2)]];
  const scan = polycrystal({ scan: [6, 8], at, precessionDeg: 1, dose: 2e5 });
  const { results, arrays, warnings } = await orientation(scan, { crystals: ["Cu"], precessionDeg: 1 });
  expect([results.confidence, results.reliable, sum(arrays.reliable.data)]).toEqual(["low", 0, 0]);
  expect(warnings.join()).toContain("fits nearly as well as");
});

test("a larger cell at a smaller pixel is as dense a net, and wins nothing by that", () => {
  const [gold, silicon] = [trial(1, 1000, [0, 60]), { ...trial(0.75, 900, [0, 60]), cellAngstrom: 4 }];
  expect([silicon, gold].sort(byMerit)[0]).toBe(gold);
});
