// Changes within a grain that must not split it: a bend, and a seam between chips that descan moves through the pattern.
import { expect, test } from "bun:test";
import { adjustedRandIndex } from "../../../bench/analyses/rand-index.ts";
import { cluster, wrap } from "../../../mod.ts";
import { Random } from "../../../src/core/random.ts";
import { poisson } from "../../support/nanobeam.ts";

const [ROWS, COLS, SIDE, SPACING] = [10, 28, 48, 8];
const spot = (down, across) => Math.max(0, Math.min(1, 2.3 - Math.hypot(down, across)));

/** `lit` gives the brightness of each order of a square lattice. */
function lattice(down, across, turn, lit = () => 1) {
  const along = [turn, turn + Math.PI / 2].map((angle) => down * Math.cos(angle) + across * Math.sin(angle));
  const orders = along.map((place) => Math.round(place / SPACING));
  return spot(...along.map((place, axis) => place - SPACING * orders[axis])) * lit(...orders);
}

async function sorted(levelAt, { descanPx = 0, seamGain = 1 } = {}) {
  const random = new Random(2);
  const data = new Uint16Array(ROWS * COLS * SIDE ** 2).map((_, at) => {
    const [y, x, col] = [Math.floor(at / SIDE) % SIDE, at % SIDE, Math.floor(at / SIDE ** 2) % COLS];
    const [down, across] = [y - 20.3, x - 19.6 - descanPx * (col / COLS - 0.5)];
    const glow = 30 / (1 + (Math.hypot(down, across) / 10) ** 2);
    const gain = [y, x].reduce((own, line) => (line >> 1 === 10 ? own * seamGain : own), 1);
    return poisson(random, gain * (3000 * spot(down, across) + glow + 200 * levelAt(down, across, col)));
  });
  const { arrays, results } = await cluster(wrap({ data, shape: [ROWS, COLS, SIDE, SIDE] }));
  return { label: arrays.label.data, ...results };
}

const GRAINS = Int32Array.from({ length: ROWS * COLS }, (_, at) => Number(at % COLS >= 22));

test("a bent grain is one class though other spots are bright at either end, and its neighbour is another", async () => {
  const bent = (col) => (h, k) => Math.exp(-0.5 * (h + 0.3 * k - (col - 10) / 10) ** 2);
  const { label, confidence } = await sorted((down, across, col) =>
    col < 22 ? lattice(down, across, 0.1, bent(col)) : lattice(down, across, 0.7),
  );
  expect([adjustedRandIndex(label, GRAINS), confidence]).toEqual([1, "high"]);
});

test("two crystals that overlap across the whole scan are not one class with high confidence", async () => {
  const { classes, confidence } = await sorted(
    (down, across, col) =>
      (1 - col / (COLS - 1)) * lattice(down, across, 0.1) + (col / (COLS - 1)) * lattice(down, across, 0.7),
  );
  expect(classes.length > 1 || confidence === "low").toBe(true);
});

test("descan is followed though a small beam lies on seams, and they split no grain", async () => {
  const grains = (down, across, col) =>
    lattice(down, across, col < 22 ? 0.45 : 0.9, (h, k) => Number(h % 2 === 0 && k % 2 === 0));
  const { label, corrected } = await sorted(grains, { descanPx: 2, seamGain: 2 });
  expect([adjustedRandIndex(label, GRAINS), corrected.descan.acrossScanPx[1]]).toEqual([1, expect.closeTo(1.93, 0.7)]);
});

test("descan makes no class of a film's glow, which runs off the detector's sides", async () => {
  const halo = (down, across) => 0.3 * Math.exp(-(((Math.hypot(down, across) - 13) / 3) ** 2));
  const { classes, confidence } = await sorted(halo, { descanPx: 3 });
  expect([classes.length, confidence]).toEqual([1, "high"]);
});
