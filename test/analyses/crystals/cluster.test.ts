import { expect, test } from "bun:test";
import { join } from "node:path";
import { adjustedRandIndex } from "../../../bench/analyses/rand-index.ts";
import { cluster, open, pattern, wrap } from "../../../mod.ts";
import { cellsOfFrames, gridOf } from "../../../src/analyses/cluster/cells.ts";
import { chooseBackend } from "../../../src/compute/choose.ts";
import { correlation } from "../../../src/core/maths.ts";
import { Random } from "../../../src/core/random.ts";
import { viewOf } from "../../../src/dataset/dataset.ts";
import { streamOf } from "../../../src/dataset/stream.ts";
import { poisson } from "../../support/nanobeam.ts";
import { failureOf, largestDifference, publicData, withPublicData } from "../../support/tools.ts";

const [ROWS, COLS, SIDE] = [18, 24, 64];
const PIXELS = SIDE ** 2;

/** Each kind of matter scatters one electron in all, about a beam at `centre`. */
function drawn(intensityAt, centre = [31.3, 32.6]) {
  const values = Float64Array.from({ length: PIXELS }, (_, at) =>
    intensityAt(Math.floor(at / SIDE) - centre[0], (at % SIDE) - centre[1]),
  );
  const total = values.reduce((a, b) => a + b);
  return values.map((value) => value / total);
}

const spot = (down, across) => Math.max(0, Math.min(1, 3 - Math.hypot(down, across)));
const glass = (radius) => (down, across) => {
  const k = Math.hypot(down, across);
  return Math.exp(-(((k - radius) / 3) ** 2)) + 3 / (1 + (k / 4) ** 2);
};
const crystal = (spacing, turn) => (down, across) => {
  const along = [turn, turn + Math.PI / 2].map((angle) => down * Math.cos(angle) + across * Math.sin(angle));
  const orders = along.map((place) => Math.round(place / spacing));
  const order = Math.hypot(...orders);
  const own = order > 0 ? spot(...along.map((place, axis) => place - spacing * orders[axis])) : 0;
  return own * Math.exp(-(order ** 2) / 4) + 0.01 * glass(14)(down, across);
};
const vacuum = spot;

/** `at` gives a position's kind, or its share of each. */
function scanOf(kinds, at, { dose = 2e4, thickness = () => 0.4, descanPx = 0, camera = (count) => count } = {}) {
  const random = new Random(1);
  const data = new Uint16Array(ROWS * COLS * PIXELS);
  const truth = new Int32Array(ROWS * COLS);
  let [beam, patterns] = [[], []];
  for (let position = 0; position < truth.length; position++) {
    const [row, col] = [Math.floor(position / COLS), position % COLS];
    if (col === 0 && (row === 0 || descanPx))
      [beam, ...patterns] = [spot, ...kinds].map((kind) => drawn(kind, [31.3 + descanPx * (row / ROWS - 0.5), 32.6]));
    const own = at(row, col);
    const shares = Array.isArray(own) ? own : kinds.map((_, kind) => Number(kind === own));
    truth[position] = shares.indexOf(Math.max(...shares));
    const scattered = 1 - Math.exp(-thickness(row, col));
    for (let pixel = 0; pixel < PIXELS; pixel++) {
      let mean = (1 - scattered) * beam[pixel];
      for (let kind = 0; kind < shares.length; kind++) mean += scattered * shares[kind] * patterns[kind][pixel];
      data[position * PIXELS + pixel] = camera(poisson(random, dose * mean), random);
    }
  }
  return { data, truth, scan: wrap({ data, shape: [ROWS, COLS, SIDE, SIDE] }) };
}

const MATTER = [vacuum, glass(14), glass(17), crystal(11, 0), crystal(11, 0.2), crystal(14, 0.5)];
const stripes = (row, col) => (row >= 8 && row < 10 && col >= 12 && col < 15 ? 5 : Math.floor((5 * col) / COLS));

test("vacuum, two glasses, two grains and a particle come apart, through a wedge and descan", async () => {
  const { scan, truth } = scanOf(MATTER, stripes, { thickness: (row) => 0.2 + row / 20, descanPx: 3 });
  const { arrays, results } = await cluster(scan);
  expect([results.confidence, results.classes.length]).toEqual(["high", 6]);
  expect(adjustedRandIndex(arrays.label.data, truth)).toBeGreaterThan(0.98);
  expect((await cluster(scan, { threads: 1 })).arrays.label).toEqual(arrays.label);

  const particle = await pattern(scan.select({ positions: { where: arrays.label, equals: 5 } }), "mean");
  expect(largestDifference(arrays.class_patterns.data.subarray(5 * PIXELS), particle.data)).toBeLessThan(1e-3);

  const few = await cluster(scan, { classes: 2 });
  expect([few.results.classes.length, few.results.confidence]).toEqual([2, "low"]);
  expect(few.warnings.join()).toContain("more --classes");
});

test("a camera's pedestal and noise change nothing, and a lost frame is in no class", async () => {
  const camera = (count, random) => Math.round(200 + 6 * count + 3 * random.normal());
  const { scan, truth, data } = scanOf(MATTER, stripes, { camera });
  data.fill(0, 40 * PIXELS, 41 * PIXELS);
  const { label } = (await cluster(scan)).arrays;
  expect(label.data[40]).toBe(-1);
  expect(adjustedRandIndex(label.data, truth)).toBeGreaterThan(0.95);
});

test("one kind of matter is one class, whatever its thickness and its noise", async () => {
  for (const [kind, dose] of [
    [MATTER[3], 3e2],
    [MATTER[3], 1e5],
    [MATTER[1], 1e4],
  ]) {
    const { scan } = scanOf([kind], () => 0, { dose, thickness: (row) => (row < 9 ? 0.2 : 0.7) });
    const { results } = await cluster(scan);
    expect([results.classes.length, results.confidence]).toEqual([1, "high"]);
  }
});

test("a film that scatters a hundred electrons is told from vacuum", async () => {
  const { scan, truth } = scanOf(MATTER.slice(0, 2), (_, col) => Number(col > 8), { dose: 300 });
  expect(adjustedRandIndex((await cluster(scan)).arrays.label.data, truth)).toBeGreaterThan(0.95);
});

test("each of nine grains in a small scan has its own class", async () => {
  const grains = Array.from({ length: 9 }, (_, grain) => crystal(10 + (grain % 3), 0.17 * grain));
  const { scan, truth } = scanOf(grains, (row, col) => 3 * (Math.floor(row / 3) % 3) + (Math.floor(col / 3) % 3));
  const { label } = (await cluster(scan.select({ region: { rows: [0, 9], cols: [0, 9] } }))).arrays;
  const inRegion = truth.filter((_, at) => at < 9 * COLS && at % COLS < 9);
  expect(adjustedRandIndex(label.data, inRegion)).toBe(1);
});

test("the border runs along the middle of an overlap, though one grain is far brighter", async () => {
  const faint = (down, across) => 0.05 * MATTER[5](down, across) + 0.2 * MATTER[1](down, across);
  const share = (row, col) => Math.max(0, Math.min(1, 0.5 + (col + 0.3 * row - 14.05) / 2.5));
  const { scan, truth } = scanOf([MATTER[3], faint], (row, col) => [share(row, col), 1 - share(row, col)]);
  expect(adjustedRandIndex((await cluster(scan)).arrays.label.data, truth)).toBeGreaterThan(0.93);
});

test("a grain with one faint spot is told from the film under it", async () => {
  const grain = (down, across) => MATTER[1](down, across) + 0.5 * spot(down - 9, across - 17);
  const { scan, truth } = scanOf([MATTER[1], grain], (row, col) => Number(row > 9 && col > 15));
  expect(adjustedRandIndex((await cluster(scan)).arrays.label.data, truth)).toBeGreaterThan(0.95);
});

test("non-negative factors recover a mixture, and one principal component holds it", async () => {
  const share = (col) => Math.max(0, Math.min(1, (col - 3) / 17));
  const { scan } = scanOf([MATTER[3], MATTER[5]], (_, col) => [share(col), 1 - share(col)]);
  const { arrays, results } = await cluster(scan, { components: 2, factors: 2 });
  const truth = Float64Array.from({ length: ROWS * COLS }, (_, at) => share(at % COLS));
  const likenesses = ({ data }) =>
    [0, 1].map((layer) => correlation(data.subarray(layer * truth.length, (layer + 1) * truth.length), truth));
  expect(Math.abs(likenesses(arrays.component_maps)[0])).toBeGreaterThan(0.99);
  expect(results.componentShares[0]).toBeGreaterThan(0.9);
  const [falling, rising] = likenesses(arrays.factor_maps).sort((a, b) => a - b);
  expect(Math.min(-falling, rising)).toBeGreaterThan(0.99);
  expect(Math.min(...arrays.factor_maps.data, ...arrays.factor_patterns.data)).toBeGreaterThanOrEqual(0);
});

test("a single pattern, a blank scan and a tiny detector give one class, and too many classes are refused", async () => {
  for (const shape of [
    [1, 1, 32, 32],
    [5, 7, 9, 13],
    [6, 1, 1, 2],
  ]) {
    const scan = wrap({ data: new Uint8Array(shape.reduce((a, b) => a * b)).fill(shape[0] & 1), shape });
    const { arrays } = await cluster(scan, { components: 2, factors: 2 });
    expect(new Set(arrays.label.data)).toEqual(new Set([0]));
    expect([...arrays.factor_maps.data, ...arrays.component_maps.data].every(Number.isFinite)).toBe(true);
    expect((await failureOf(() => cluster(scan, { classes: 40 }))).code).toBe("invalid-option");
  }
});

test("the tuned cells are the plain ones, on an oblong detector with a gap and a wandering beam", async () => {
  const random = new Random(2);
  const drawnUpTo = (most, length) => Float64Array.from({ length }, () => most * random.uniform());
  const data = new Float32Array(drawnUpTo(50, 3 * 45 * 91)).fill(Number.NaN, 100, 120);
  const view = viewOf(wrap({ data, shape: [1, 3, 45, 91] }, { badPixels: "keep" }));
  const grid = gridOf([45, 91], { row: 20, col: 40, radiusPx: 4 });
  const setting = {
    ...{ ...grid, offsets: drawnUpTo(6, 6).map((offset) => offset - 3), flattening: 0.9, reach: 2 },
    ...{ dark: drawnUpTo(5, 45 * 91), gain: drawnUpTo(2, 45 * 91) },
  };
  for (const [floor, rows] of [
    [0, 0],
    [1.5, 11],
  ]) {
    const work = [cellsOfFrames({ ...setting, floor, basis: new Float32Array(drawnUpTo(1, rows * grid.used.length)) })];
    const [tuned, plain] = await Promise.all(
      ["cpu", "reference"].map(async (name) => {
        const backend = await chooseBackend({ backend: name });
        return (await backend.reduce(streamOf(view, backend), { work }, {})).work[0].values;
      }),
    );
    expect(largestDifference(tuned, plain)).toBeLessThan(1e-4 * Math.max(...plain));
  }
});

withPublicData("in a real precession scan, two cubes, the film and the vacuum come apart", async () => {
  const { label } = (await cluster(await open(join(publicData, "real", "mgo-precession.h5")))).arrays;
  const labelsIn = ([top, bottom, left, right]) =>
    new Set(label.data.filter((_, at) => at >= 42 * top && at < 42 * bottom && at % 42 >= left && at % 42 < right));
  const regions = [
    [13, 23, 6, 15],
    [0, 5, 8, 22],
    [14, 22, 22, 27],
    [13, 22, 34, 41],
  ].map(labelsIn);
  expect(regions.map(({ size }) => size)).toEqual([1, 1, 1, 1]);
  expect(new Set(regions.flatMap((labels) => [...labels])).size).toBe(4);
});
