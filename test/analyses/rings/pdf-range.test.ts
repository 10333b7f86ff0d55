// The part of a pattern that pdf uses, behind a stop and over a pedestal, and the weak shells that it lists.
import { expect, test } from "bun:test";
import { pdf } from "../../../mod.ts";
import { atomsOf } from "../../../src/analyses/pdf/atoms.ts";
import { structureDoubts } from "../../../src/analyses/pdf/doubts.ts";
import { usableRange } from "../../../src/analyses/pdf/profile.ts";
import { filtered } from "../../../src/core/smoothing.ts";
import { findDisk } from "../../../src/instrument/beam/find-disk.ts";
import { GOLD_DISTANCES, gold, recorded } from "../../support/debye.ts";

const bump = (at, middle, spread) => Math.exp(-0.5 * ((at - middle) / spread) ** 2);

test("a glass's first halo, with the glow inside it, is not the direct beam", () => {
  const side = 256;
  const sharp = new Float64Array(side * side).map((_, at) => {
    const [down, across] = [Math.floor(at / side) - 131.3, (at % side) - 122.4];
    const px = Math.hypot(down, across);
    if (px < 10 || (across > 0 && Math.abs(down) < 5)) return 0;
    const halos = 2100 * bump(px, 33, 3.3) + 250 * bump(px, 60, 4.5) + 50 * bump(px, 87, 5);
    return halos + 1100 / (1 + (px / 45) ** 3) + 2500 * bump(px, 0, 12);
  });
  const pattern = filtered(sharp, [side, side], [0.25, 0.5, 0.25]).map((level) => Math.round(level + 200));
  const { disk, hidden } = findDisk(pattern, [side, side], new Uint8Array(side * side), 1);
  expect([hidden, disk.radiusPx < 14]).toEqual([true, true]);
  expect(Math.hypot(disk.row - 131.3, disk.col - 122.4)).toBeLessThan(0.2);
});

test.each([0, -3, -10])("a shadow ends the range, and a pedestal that is off by %d does not", (offset) => {
  const atoms = atomsOf({ Au: 1 });
  const q = Float64Array.from({ length: 320 }, (_, i) => 1 + 0.055 * i);
  function endWith(shadowQ) {
    const intensity = q.map(
      (own) => offset + (own < shadowQ ? atoms.meanSquare(own) * (12 + 10 / (1 + (own / 3.3) ** 30)) : 0),
    );
    return usableRange({ rings: [...q.keys()], q, intensity, errors: [q.map(() => 0.01)] }, atoms, 1)[1];
  }
  expect(endWith(Infinity)).toBe(q.at(-1));
  expect(endWith(10)).toBeWithin(8, 10);
});

test("a weak shell is listed though it lies under zero", async () => {
  const { peaks } = (await pdf(recorded(gold(), { dose: 2e5, edgeQ: 9 }).scan, { composition: "Au" })).results;
  expect(peaks[1].height).toBeLessThan(0);
  expect(Math.abs(peaks[1].distanceAngstrom - GOLD_DISTANCES[1])).toBeLessThan(0.05);
});

test("a beam that dead time has flattened is told from the first halo around it", () => {
  const side = 128;
  const pattern = new Float64Array(side * side).map((_, at) => {
    const px = Math.hypot(Math.floor(at / side) - 65.3, (at % side) - 61.8);
    const halos = 90 * bump(px, 8, 2) + 12 * bump(px, 16, 2) + 10 * bump(px, 25, 3) + bump(px, 43, 3);
    const level = 1e5 * bump(px, 0, 0.7) + 220 / (1 + (px / 7) ** 2) + halos;
    return level / (1 + level / 1000);
  });
  expect(findDisk(pattern, [side, side], new Uint8Array(side * side), 1 / 64).disk.radiusPx).toBeLessThan(3);
});

test("a range that starts past the first halo of silica is in doubt, and one that starts as far out for iron is not", () => {
  const doubtsFor = (composition, distanceAngstrom) =>
    structureDoubts(
      { peaks: [{ distanceAngstrom, errorAngstrom: 0.02 }], events: 0, stray: 0, isFitted: true },
      [2.4, 14],
      atomsOf(composition),
      "",
    );
  expect(doubtsFor({ Si: 1 / 3, O: 2 / 3 }, 1.61).join()).toContain("first halo");
  expect(doubtsFor({ Fe: 1 }, 2.5)).toEqual([]);
});

test("a ripple under zero before the nearest neighbours is not listed", async () => {
  const extra = (q) => (0.05 * (1 + 0.35 * Math.sin(2.15 * q))) / (1 + (q / 4) ** 3);
  const { peaks } = (await pdf(recorded(gold(), { dose: 2e5, extra }).scan, { composition: "Au" })).results;
  expect(Math.abs(peaks[0].distanceAngstrom - GOLD_DISTANCES[0])).toBeLessThan(0.05);
});

test("small-angle scattering is not blamed on the composition", async () => {
  const extra = (q) => 0.3 / (1 + (q / 3.5) ** 6);
  const { peaks, confidence } = (await pdf(recorded(gold(), { dose: 2e5, extra }).scan, { composition: "Au" })).results;
  expect([peaks[0].distanceAngstrom, confidence]).toEqual([expect.closeTo(GOLD_DISTANCES[0], 1.3), "high"]);
});
