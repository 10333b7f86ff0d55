// What Friedel pairs say of the disks' places: where many are far off, and where few have an opposite.
import { expect, test } from "bun:test";
import { disks, wrap } from "../../../mod.ts";
import { misplacementOf } from "../../../src/analyses/disks/pairs.ts";
import { Random } from "../../../src/core/random.ts";
import { addSpot, blurred, counted, flatDisk } from "../../support/spots.ts";

const RADIUS_PX = 5;
const ERROR_PX = 0.2;
const SEEDS = Array.from({ length: 40 }, (_, seed) => seed);

/** Steps from the beam to the other sites of a square lattice. */
const latticeOf = (spacingPx, reach, turn = 0.3) =>
  Array.from({ length: 121 }, (_, i) => [Math.floor(i / 11) - 5, (i % 11) - 5])
    .filter(([h, k]) => (h || k) && Math.hypot(h, k) <= reach)
    .map(([h, k]) => [h * Math.cos(turn) - k * Math.sin(turn), h * Math.sin(turn) + k * Math.cos(turn)])
    .map((step) => step.map((part) => spacingPx * part));

/** Of a single pattern, which gives chance the most room. */
function judged(steps, random) {
  const places = [[0, 0], ...steps].map((step) => step.map((part) => part + ERROR_PX * random.normal()));
  const peaks = {
    values: Float32Array.from(places.flatMap((place) => [...place, 1])),
    errorsPx: new Float32Array(places.length).fill(ERROR_PX),
    offsets: Float64Array.of(0, places.length),
  };
  return misplacementOf(peaks, { rows: [0], cols: [0] }, RADIUS_PX);
}

const shareFarOff = (stepsOf) =>
  SEEDS.map((seed) => new Random(seed)).filter((random) => judged(stepsOf(random), random).offPx).length / SEEDS.length;

test("disks that are each off by nearly a radius are known to be", () => {
  const moved = (random) =>
    latticeOf(25, 3.7).map(([down, across]) => {
      const angle = 2 * Math.PI * random.uniform();
      return [down + 0.9 * RADIUS_PX * Math.cos(angle), across + 0.9 * RADIUS_PX * Math.sin(angle)];
    });
  expect(shareFarOff(moved)).toBeGreaterThanOrEqual(0.9);
});

test.each([11, 16, 25])("a tilted crystal's disks, %d px apart, are not taken to be off", (spacingPx) => {
  const tilted = (random) => {
    const middlePx = spacingPx * (1 + 2 * random.uniform());
    return latticeOf(spacingPx, 5).filter(([down, across]) => Math.hypot(down - middlePx, across) < 3.2 * spacingPx);
  };
  expect(shareFarOff(tilted)).toBe(0);
});

test.each([2, 4, 8])("nor are those of %d grains, few of which have an opposite", (grains) => {
  const mixed = (random) =>
    Array.from({ length: grains }, () => latticeOf(45, 2.3, 7 * random.uniform()))
      .flat()
      .filter(() => random.uniform() < 0.35)
      .filter(([row, col], i, all) =>
        all.slice(0, i).every((other) => Math.hypot(other[0] - row, other[1] - col) > 2 * RADIUS_PX),
      );
  expect(shareFarOff(mixed)).toBe(0);
});

test("shaded disks that are so blurred as to pass for spots are not trusted", async () => {
  const side = 128;
  const random = new Random(8);
  const frames = [0, 1, 2, 3].flatMap((seed) => {
    const pattern = new Float64Array(side * side).fill(3);
    for (const [i, step] of [[0, 0], ...latticeOf(25, 2.3)].entries()) {
      const angle = 7 * random.uniform();
      const light = (down, across) => 1 + Math.sin((down * Math.cos(angle) + across * Math.sin(angle)) / 3);
      const profile = (down, across) => flatDisk(6)(down, across) * (i ? light(down, across) : 1);
      addSpot(pattern, side, [step[0] + 63.3, step[1] + 64.4], i ? 150 : 1500, profile);
    }
    return [...counted(blurred(pattern, side, 2.4), seed)];
  });
  const { results } = await disks(wrap({ shape: [1, 4, side, side], data: Float32Array.from(frames) }));
  expect([results.edge, results.confidence, results.misplacedPx > 1]).toEqual(["soft", "low", true]);
});
