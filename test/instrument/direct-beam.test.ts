// The direct beam among Bragg disks, rings and beam stops, and sharp spots beside hot pixels.
import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { screen, wrap } from "../../mod.ts";
import { decodeNpy } from "../../src/core/npy.ts";
import { Random } from "../../src/core/random.ts";
import { findDisk } from "../../src/instrument/beam/find-disk.ts";
import { diffraction } from "../support/diffraction.ts";
import { fixture } from "../support/tools.ts";

const search = ({ pattern, shape, countStep = 0 }) =>
  findDisk(pattern, shape, new Uint8Array(pattern.length), countStep);
const missPx = ({ disk }, [row, col]) => Math.hypot(disk.row - row, disk.col - col);
const grid = (shape, value) => ({
  shape,
  pattern: Float64Array.from({ length: shape[0] * shape[1] }, (_, at) =>
    value(Math.floor(at / shape[1]), at % shape[1]),
  ),
});
function abtem(name) {
  const { data, shape } = decodeNpy(readFileSync(fixture(`nanobeam/${name}.npy`)), name);
  return { pattern: Float64Array.from(data), shape, countStep: 1 / 168 };
}
const screened = ({ pattern, shape }, options) =>
  screen(
    wrap({ data: Uint32Array.from(pattern, (value) => Math.round(1000 * value)), shape: [1, 1, ...shape] }),
    options,
  );

describe("abTEM's silicon", () => {
  test.each([
    ["dim-beam", [60.66, 92.64], 7.25, false],
    ["beam-stop", [97.58, 92.91], 7.25, true],
    ["sharp-spots", [48.7, 52.8], 0.6, false],
  ])("%s", (name, centre, radius, hidden) => {
    const found = search(abtem(name));
    expect(found).toMatchObject({ hidden, doubtful: false, hotPixels: [], ellipse: undefined });
    expect(missPx(found, centre)).toBeLessThan(0.4);
    expect(Math.abs(found.disk.radiusPx - radius)).toBeLessThan(0.4);
  });

  test("with its direct beam cut to a tenth of its neighbours", () => {
    const made = abtem("dim-beam");
    const [background, neighbour] = [made.pattern[60 * 160 + 104], made.pattern[46 * 160 + 68]];
    const scale = (0.1 * neighbour) / made.pattern[61 * 160 + 93];
    made.pattern = made.pattern.map((value, at) =>
      Math.hypot(Math.floor(at / 160) - 60.66, (at % 160) - 92.64) < 9.5
        ? background + (value - background) * scale
        : value,
    );
    const found = search(made);
    expect(found).toMatchObject({ hidden: false, doubtful: false });
    expect(missPx(found, [60.66, 92.64])).toBeLessThan(0.5);
  });

  test("screen says that the beam is hidden, unless the disk is given", async () => {
    const made = abtem("beam-stop");
    expect((await screened(made)).warnings.join()).toMatch(/direct beam is hidden.*\(97\.\d, 9[23]\.\d\)/);
    const given = await screened(made, { disk: { row: 97, col: 93, radiusPx: 7 } });
    expect(given.warnings.join()).not.toContain("direct beam");
  });
});

test.each(
  Object.entries({
    "a tenth as bright as its neighbours": {},
    "without a background": { background: 0 },
    "on a strong background": { background: 0.7 },
    tilted: { tilt: 1.2 },
    "tilted and bright, without a background": { tilt: 1.5, direct: 4, background: 0 },
    "touching disks": { spacing: 20, radius: 10 },
    "overlapping disks": { spacing: 22, radius: 13, direct: 2 },
    "spots 2 px wide": { radius: 1 },
    "blurred by descan": { descan: 3, radius: 5 },
    "few counts": { counts: 300 },
    "oblong pixels": { stretch: 2, shape: [110, 220] },
    "five grains": { kind: "grains", radius: 3 },
    "powder rings": { kind: "powder", radius: 3 },
    "amorphous halos": { kind: "amorphous", radius: 4 },
    bullseyes: { bullseye: true, radius: 12, spacing: 30 },
    "one bullseye": { bullseye: true, radius: 25, spacing: 400, direct: 1, background: 0.02 },
    "a beam stop": { stop: true, direct: 3, tilt: 1 },
    "a beam stop, without a background": { stop: true, direct: 3, background: 0 },
    "a beam stop in powder rings": { stop: true, kind: "powder", radius: 3 },
    "a beam stop in amorphous halos": { stop: true, kind: "amorphous", radius: 4 },
  }),
)("the direct beam: %s", (_name, settings) => {
  let sure = 0;
  for (const seed of [1000, 1001, 1002, 1003]) {
    const made = diffraction(seed, settings);
    const found = search(made);
    expect(missPx(found, made.centre)).toBeLessThan(made.stop ? 2 : 0.5);
    expect(found).toMatchObject({ hidden: made.stop, hotPixels: [] });
    if (!made.stop) expect(Math.abs(found.disk.radiusPx - made.radius * Math.sqrt(made.stretch))).toBeLessThan(0.7);
    if (!found.doubtful) sure++;
  }
  expect(sure).toBeGreaterThanOrEqual(3);
});

test("a tilted crystal with no background and no odd disk is right, or in doubt", () => {
  for (let seed = 0; seed < 25; seed++) {
    const made = diffraction(seed, { tilt: 1, direct: 1, background: 0 });
    const found = search(made);
    expect([seed, found.doubtful || missPx(found, made.centre) < 2]).toEqual([seed, true]);
  }
});

const sharpDisk = (row, col, radius) => (r, c) => Math.min(1, Math.max(0, radius + 0.5 - Math.hypot(r - row, c - col)));

test("screen doubts a choice between two equal disks", async () => {
  const made = grid([61, 90], (r, c) => sharpDisk(30, 33, 7)(r, c) + sharpDisk(27, 58, 7)(r, c));
  expect((await screened(made)).warnings.join()).toMatch(/direct beam is taken to be at .* in doubt/);
});

test.each([
  ["open", [0.25, 0.45, 0.62, 0.82], 1],
  ["blocked", [0.3, 0.5, 0.75], 0],
])("a bullseye with struts and an %s middle gives its outer rim", (_name, edges, middle) => {
  const found = search(
    grid([97, 120], (r, c) => {
      const [down, across] = [r - 45.3, c - 63.6];
      const zone = edges.filter((edge) => Math.hypot(down, across) > 30 * edge).length;
      const strut = zone > 0 && Math.min(Math.abs(down), Math.abs(across)) < 1.5;
      return 0.01 + (strut ? 0 : ((zone + middle) % 2) * sharpDisk(45.3, 63.6, 30)(r, c));
    }),
  );
  expect(found).toMatchObject({ hidden: false, doubtful: false, round: true });
  expect(missPx(found, [45.3, 63.6])).toBeLessThan(0.15);
  expect(Math.abs(found.disk.radiusPx - 30)).toBeLessThan(0.4);
});

test.each([
  ["a thick crystal's fringes", 30, (r, c) => 0.55 + 0.45 * Math.cos(Math.hypot(r, c) / 3) * Math.cos(r / 7), 1],
  ["a particle's shadow", 30, (r, c) => 1 - 0.9 * Math.exp(-((r - 3) ** 2 + c * c) / 150), 1],
  ["an edge that descan has drawn out", 12, () => 1, 5],
])("a lone disk with %s", (_name, radius, shade, edgePx) => {
  const found = search(
    grid([97, 120], (r, c) => {
      const lit = Math.min(1, Math.max(0, (radius - Math.hypot(r - 45.3, c - 63.6)) / edgePx + 0.5));
      return 0.03 + lit * shade(r - 45.3, c - 63.6);
    }),
  );
  expect([found.doubtful, missPx(found, [45.3, 63.6]) < 0.15]).toEqual([false, true]);
  expect(Math.abs(found.disk.radiusPx - radius)).toBeLessThan(0.4);
});

test.each([1, 3, 10])("a disk of %p counts a pixel", (dose) => {
  const random = new Random(dose);
  const counts = (expected) => Array.from({ length: 100 }).filter(() => random.uniform() < expected / 100).length;
  const made = grid([61, 70], (r, c) => counts(dose * (sharpDisk(29.3, 36.6, 18)(r, c) + 0.01)));
  const found = search({ ...made, countStep: 1 });
  expect(missPx(found, [29.3, 36.6])).toBeLessThan(0.5);
  expect(Math.abs(found.disk.radiusPx - 18)).toBeLessThan(0.5);
});

describe("sharp spots and hot pixels", () => {
  const shape = [95, 112];
  const centre = [46.3, 58.6];
  const hot = [
    [12, 38],
    [70, 12],
    [70, 13],
    [71, 12],
    [71, 13],
  ];
  const haze = (r, c) => 2 / (1 + ((r - centre[0]) ** 2 + (c - centre[1]) ** 2) / 400);
  function lattice(spread, reach = 4) {
    const random = new Random(1);
    return grid(shape, (r, c) => {
      let level = haze(r, c);
      for (let h = -reach; h <= reach; h++)
        for (let k = -reach; k <= reach; k++)
          level +=
            (400 / (1 + h * h + k * k)) *
            spread(r - centre[0] - 16.2 * h - 4.1 * k, c - centre[1] + 3.3 * h - 17.7 * k);
      return level + 0.02 * Math.sqrt(level) * random.normal();
    });
  }
  const gaussian = (width) => (down, across) => Math.exp(-(down * down + across * across) / (2 * width * width));
  const onePixel = (down, across) => Number(Math.round(down) === 0 && Math.round(across) === 0);
  test.each([
    ["0.4 px wide", () => lattice(gaussian(0.4))],
    ["0.6 px wide", () => lattice(gaussian(0.6))],
    ["0.9 px wide", () => lattice(gaussian(0.9))],
    ["of one pixel", () => lattice(onePixel)],
    ["of one pixel, the direct beam alone", () => lattice(onePixel, 0)],
    ["0.5 px wide, the direct beam alone", () => lattice(gaussian(0.5), 0)],
  ])("spots %s are not listed, and hot pixels among them are", (_name, make) => {
    const made = make();
    expect(search(made).hotPixels).toEqual([]);
    for (const [row, col] of hot) made.pattern[row * shape[1] + col] = 5000;
    const found = search(made);
    expect(found).toMatchObject({ hotPixels: hot, hidden: false, doubtful: false });
    expect(missPx(found, centre)).toBeLessThan(0.6);
  });

  test("a 3 × 3 cluster that outshines the disk is listed, and scattered hot pixels alone are no disk", () => {
    const inCluster = (r, c) => Math.abs(r - 9) <= 1 && Math.abs(c - 100) <= 1;
    const found = search(grid(shape, (r, c) => sharpDisk(47, 56, 20)(r, c) + 600 * inCluster(r, c)));
    expect([found.hotPixels.length, missPx(found, [47, 56]) < 0.15]).toEqual([9, true]);
    const dark = grid(shape, (r, c) => 900 * hot.some(([row, col]) => row === r && col === c));
    expect(search(dark)).toMatchObject({ disk: undefined, hotPixels: hot });
  });

  test.each([
    [3, [45, 46], [58, 59]],
    [1.8, [50], [55, 56]],
  ])("seams that count %p times as much are listed, and their crossing is not the disk", (gain, rows, cols) => {
    const gainAt = (r, c) => gain ** (rows.includes(r) + cols.includes(c));
    const found = search(grid(shape, (r, c) => (0.001 + sharpDisk(47, 56, 11)(r, c)) * gainAt(r, c)));
    expect(missPx(found, [47, 56]) + Math.abs(found.disk.radiusPx - 11)).toBeLessThan(0.3);
    expect(found.hotPixels).toEqual([]);
    expect(found.gaps).toMatchObject([rows, cols].map((lines) => ({ first: lines[0], last: lines.at(-1) })));
  });

  test("a row of sharp spots along the detector, and a thin ring, are no seams", () => {
    const spots = (r, c) => [-2, -1, 0, 1, 2].reduce((sum, h) => sum + 400 * gaussian(0.7)(r - 46, c - 58 - 9 * h), 0);
    const ring = (r, c) => 50 * gaussian(0.6)(Math.hypot(r - 46, c - 58) - 35, 0);
    for (const level of [spots, ring]) {
      const { hotPixels, gaps } = search(grid(shape, (r, c) => haze(r, c) + level(r, c)));
      expect([hotPixels, gaps]).toEqual([[], undefined]);
    }
  });

  test("beside a wide disk, even hot pixels in a symmetric pattern or on the rim are listed", () => {
    const made = grid(shape, sharpDisk(47, 56, 20));
    const faults = [
      [17, 26],
      [17, 86],
      [47, 76],
      [77, 26],
      [77, 86],
    ];
    for (const [row, col] of faults) made.pattern[row * shape[1] + col] = 8;
    expect(search(made).hotPixels).toEqual(faults);
  });
});

test("any pattern gives a finite disk or none", () => {
  const level = fc.oneof(
    fc.constantFrom(0, 0, 0, 1, 1e6, -3, Number.NaN),
    fc.double({ min: -10, max: 100, noNaN: true }),
  );
  const side = fc.integer({ min: 1, max: 24 });
  const levels = fc.array(level, { minLength: 1, maxLength: 60, size: "max" });
  fc.assert(
    fc.property(side, side, levels, (rows, cols, values) => {
      const { disk } = search(grid([rows, cols], (r, c) => values[(r * cols + c) % values.length]));
      return !disk || (Number.isFinite(disk.row + disk.col + disk.radiusPx) && disk.radiusPx > 0);
    }),
    { seed: Number(process.env.STEMKIT_SEED ?? 1), numRuns: 150 },
  );
});
