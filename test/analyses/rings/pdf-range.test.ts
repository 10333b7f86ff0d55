// The part of a pattern that pdf uses, behind a stop and over a pedestal, and the weak shells that it lists.
import { expect, test } from "bun:test";
import { pdf } from "../../../mod.ts";
import { atomsOf } from "../../../src/analyses/pdf/atoms.ts";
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
