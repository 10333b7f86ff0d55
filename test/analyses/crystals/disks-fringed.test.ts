// Disks with a thick foil's fringes, on a camera that blurs. The fringes are no spots, no ellipse and no strain.
import { expect, test } from "bun:test";
import { disks, strain, wrap } from "../../../mod.ts";
import { mean } from "../../../src/core/maths.ts";
import { Random } from "../../../src/core/random.ts";
import { addSpot, blurred, counted, flatDisk } from "../../support/spots.ts";

const SIDE = 144;
const BEAM = [71.3, 72.4];

/** `lightAt` has a reflection's step from the beam, and the offset from its middle. */
function patternOf(
  radiusPx,
  lightAt,
  [first, second] = [
    [22, 7],
    [-7, 22],
  ],
  stretch = 1,
) {
  const pattern = new Float64Array(SIDE * SIDE).fill(8);
  const disk = flatDisk(radiusPx);
  for (let i = 0; i < 49; i++) {
    const [h, k] = [Math.floor(i / 7) - 3, (i % 7) - 3];
    const step = [0, 1].map((axis) => h * first[axis] + k * second[axis]);
    if (Math.hypot(...step) > 60) continue;
    const place = step.map((part, axis) => part + BEAM[axis]);
    const profile = (down, across) => disk(down / stretch, across) * lightAt(step, down, across);
    addSpot(pattern, SIDE, place, (h || k ? 400 : 900) * Math.exp(-Math.hypot(...step) / 50), profile);
  }
  return pattern;
}

function scanOf(rows, columns) {
  const frames = Array(rows).fill(columns).flat();
  const data = new Float32Array(frames.length * SIDE * SIDE);
  for (const [i, pattern] of frames.entries()) data.set(blurred(counted(pattern, i), SIDE, 1.1), i * SIDE * SIDE);
  return wrap({ shape: [rows, columns.length, SIDE, SIDE], data });
}

const alongOf = (step, down, across) => (step[0] * down + step[1] * across) / (Math.hypot(...step) || 1);

test("bright lobes in the disks are not taken for small spots", async () => {
  const lobed = (step, down, across) => {
    const [turn, phase] = [step[0] ** 2 + 2 * step[1] ** 2, Math.hypot(...step)];
    const [u, v] = [Math.cos(turn) * down + Math.sin(turn) * across, Math.cos(turn) * across - Math.sin(turn) * down];
    return 0.3 + (Math.sin(0.35 * u + phase) * Math.cos(0.35 * v + phase)) ** 2;
  };
  const scan = scanOf(2, Array(4).fill(patternOf(9.2, lobed)));
  const { results } = await strain(scan);
  expect(results.disk.radiusPx).toBeWithin(8.7, 9.7);
  expect(Math.hypot(results.disk.row - BEAM[0], results.disk.col - BEAM[1])).toBeLessThan(0.5);
  expect(results.latticeShare).toBeGreaterThan(0.9);
});

test("disks that fade away from the beam keep their size", async () => {
  const fading = (step, down, across) =>
    step[0]
      ? 0.5 * Math.exp(-0.06 * alongOf(step, down, across) - (down ** 2 + across ** 2) / 100)
      : 1 + (down ** 2 + across ** 2) / 200;
  const { results } = await disks(
    scanOf(
      1,
      Array(4).fill(
        patternOf(10, fading, [
          [29, 9],
          [-9, 29],
        ]),
      ),
    ),
  );
  expect(results.disk.radiusPx).toBeWithin(9.5, 10.5);
});

test("spots beside the lattice leave the confidence high only if they are another crystal's", async () => {
  const one = patternOf(3.5, () => 1);
  const other = patternOf(3.5, () => 1, [
    [17, 19],
    [-19, 17],
  ]);
  const two = await strain(scanOf(2, Array(2).fill(one.map((level, at) => level + other[at]))));
  expect([two.results.confidence, two.warnings.join()]).toEqual(["high", expect.stringContaining("crystals overlap")]);
  const random = new Random(2);
  for (let spot = 0; spot < 30; spot++)
    addSpot(
      one,
      SIDE,
      [0, 1].map(() => 8 + 128 * random.uniform()),
      150,
      flatDisk(3.5),
    );
  const { results, warnings } = await strain(scanOf(2, [one, one]));
  expect([results.confidence, warnings.join()]).toEqual(["low", expect.stringContaining("no other lattice")]);
});

test("a band across every disk is no ellipse, a stretch is one, and one that is given replaces it", async () => {
  const banded = (step, down, across) => 1 + 0.7 * Math.cos(0.45 * alongOf(step, down, across));
  const rows = [
    [17, 5],
    [-9, 31],
  ];
  expect((await disks(scanOf(1, Array(4).fill(patternOf(6, banded, rows))))).results.ellipse).toBeUndefined();
  const found = await disks(scanOf(1, Array(4).fill(patternOf(6, () => 1, rows, 1.05))));
  expect(found.results.ellipse.stretch).toBeWithin(1.04, 1.06);
  expect((await strain(found, { ellipse: { stretch: 1, angleDeg: 0 } })).results.ellipse.stretch).toBe(1);
});

test("the swelling that a wedge's fine fringes feign is in the error", async () => {
  const fringes = (thickness) => (step, down, across) => {
    const deviation = (step[0] ** 2 + step[1] ** 2) / 2 + step[0] * down + step[1] * across;
    return step[0] ? 0.15 + Math.sin(thickness * Math.hypot(deviation, 150)) ** 2 : 1;
  };
  const { arrays } = await strain(
    scanOf(
      4,
      [0, 1, 2, 3].map((col) => patternOf(8, fringes(0.011 + 0.0006 * col))),
    ),
  );
  const sizeOf = (name) => Math.sqrt(mean(arrays[name].data.map((value) => value * value)));
  for (const name of ["strain_rr", "strain_cc"])
    expect(sizeOf(name) / sizeOf(`${name}_error`)).toBeWithin(1 / 1.5, 1.5);
});
