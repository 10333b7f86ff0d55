// What the edge alone does not show: fine detail by wave optics, the noise, and how far the zero and DPC can be trusted.
import { describe, expect, test } from "bun:test";
import { fields, screen, wrap } from "../../../mod.ts";
import { dot, mean, sum } from "../../../src/core/maths.ts";
import { Random } from "../../../src/core/random.ts";
import { filtered } from "../../../src/core/smoothing.ts";
import { deflected, missOf } from "../../support/deflected.ts";

const UPRIGHT = { rotationDeg: 0, transposed: false };
const OPTICS = { voltageKv: 200, semiangleMrad: 0.5, stepAngstrom: 100 };
const [SIDE, SIZE, RADIUS, FINE] = [24, 40, 14, 7];
/** λ / (step × semiangle), in pixels: where a wave of one cycle a step puts its first order. */
const REACH_PX = (RADIUS * 0.02508) / (100 * 0.5e-3);

/** A sharp aperture behind a weak grating of phase, as the coherent sum of its orders. The truth is the centre of mass without grains. */
function grating({ period, grains = 0, radians = 0.3 }) {
  const random = new Random(period);
  const bessels = [1 - radians ** 2 / 4, radians / 2 - radians ** 3 / 16, radians ** 2 / 8];
  const offsetOf = (index) => index - SIZE / 2 + 0.3;
  const patterns = Array.from({ length: period }, (_, col) => {
    const sharp = new Float64Array(SIZE * SIZE).map((_, pixel) => {
      let level = 0;
      for (let part = 0; part < FINE * FINE; part++) {
        const y = offsetOf(Math.floor(pixel / SIZE)) + (Math.floor(part / FINE) + 0.5) / FINE - 0.5;
        const x = offsetOf(pixel % SIZE) + (part + 0.5) / FINE ** 2 - 0.5;
        let [re, im] = [0, 0];
        for (let order = -2; order <= 2; order++) {
          if (y * y + (x - (order * REACH_PX) / period) ** 2 > RADIUS ** 2) continue;
          const amplitude = bessels[Math.abs(order)] * (order === -1 ? -1 : 1);
          re += amplitude * Math.cos((2 * Math.PI * order * col) / period);
          im += amplitude * Math.sin((2 * Math.PI * order * col) / period);
        }
        level += (re * re + im * im) / FINE ** 2;
      }
      return level;
    });
    return filtered(sharp, [SIZE, SIZE], [0.12, 0.76, 0.12]);
  });
  const masses = patterns.map((pattern) => sum(pattern.map((own, at) => own * offsetOf(at % SIZE))) / sum(pattern));
  const slopes = Array.from({ length: 64 }, () => [grains * random.normal(), grains * random.normal()]);
  const data = new Float32Array(SIDE * SIDE * SIZE * SIZE);
  for (let at = 0, to = 0; at < SIDE * SIDE; at++) {
    const [down, across] = slopes[8 * Math.floor(at / SIDE / 3) + Math.floor((at % SIDE) / 3)];
    for (const [pixel, own] of patterns[(at % SIDE) % period].entries()) {
      const shade = Math.exp((down * offsetOf(Math.floor(pixel / SIZE)) + across * offsetOf(pixel % SIZE)) / RADIUS);
      const level = 1000 * own * shade + 10;
      data[to++] = Math.max(0, Math.round(level + Math.sqrt(level) * random.normal()));
    }
  }
  const truth = new Float64Array(SIDE * SIDE).map((_, at) => masses[(at % SIDE) % period] - mean(masses));
  return { scan: wrap({ data, shape: [SIDE, SIDE, SIZE, SIZE] }), truth };
}

describe("fine detail keeps its strength", () => {
  test.each([
    ["at a period of four steps", { period: 4 }, OPTICS],
    ["among grains", { period: 6, grains: 0.06 }, OPTICS],
    ["without a calibration", { period: 6 }, {}],
  ])("%s", async (_, setting, optics) => {
    const { scan, truth } = grating(setting);
    const { arrays, results } = await fields(scan, { ...UPRIGHT, ...optics, descan: false });
    expect(dot(arrays.shift_col.data, truth) / dot(truth, truth)).toBeWithin(0.92, 1.08);
    expect(results.noisePx).toBeLessThan(0.02);
  });

  test("and is neither raised nor taken for noise if the disk moves as a whole", async () => {
    const field = (row, col) => [0.4 * Math.sin(20 * (row + col)), 0.4 * Math.sin(20 * (row + col))];
    const { scan, truth } = deflected({ side: 24, field, dose: 3000 });
    const { arrays, results } = await fields(scan, {
      ...UPRIGHT,
      ...OPTICS,
      vacuum: deflected({ side: 1, dose: 1e6 }).scan,
      descan: false,
    });
    const missPx = missOf([arrays.shift_row, arrays.shift_col], truth) / Math.SQRT2;
    expect(missPx).toBeLessThan(0.01);
    expect(results.noisePx / missPx).toBeWithin(0.6, 1.3);
  });
});

const SMALL = { side: 24, size: 28, radius: 8, dose: 2000 };
const plane = (row, col) => [1.5 * row + 0.5 * col, col - 0.7 * row];

/** A specimen that leaves the first six columns bare. */
function besideVacuum(field, descan) {
  const { scan, data } = deflected({ ...SMALL, descan, field: (row, col) => (col < -0.25 ? [0, 0] : field(row, col)) });
  for (let at = 0; at < 24 * 24; at++)
    if (at % 24 >= 6) for (let i = at * 784; i < (at + 1) * 784; i++) data[i] = Math.round(0.7 * data[i]);
  return scan;
}

test("the scan's own vacuum shows whether the beam drifted", async () => {
  const scan = besideVacuum(() => [0, 0.5]);
  const against = (px) =>
    fields(scan, { ...UPRIGHT, vacuum: deflected({ ...SMALL, descan: () => [px, 0], seed: 2 }).scan });
  const [steady, drifted] = [await against(0), await against(0.25)];
  expect([steady.results.confidence, steady.results.zero.isChecked]).toEqual(["high", true]);
  expect([drifted.results.confidence, drifted.warnings.join()]).toEqual(["low", expect.stringContaining("drifted")]);
});

test("without vacuum of its own, the field must bear out the vacuum scan's zero", async () => {
  const domains = (row, col) => [0.2, 0.5].map((part) => part * Math.tanh(20 * (0.4 * row + col - 0.15)));
  const junction = (_, col) => [0, 0.6 * Math.max(0, 1 - Math.abs(col) / 0.3)];
  for (const field of [domains, junction]) {
    const { scan } = deflected({ ...SMALL, field });
    for (const [drift, confidence] of [
      [[0, 0], "high"],
      [[0.1, -0.06], "low"],
    ]) {
      const vacuum = deflected({ ...SMALL, side: 4, descan: () => drift, dose: 1e5, seed: 2 }).scan;
      expect((await fields(scan, { ...UPRIGHT, vacuum })).results.confidence).toBe(confidence);
    }
  }
});

test("screen doubts a smooth move that is all there is, unless no field could give it", async () => {
  const { scan } = deflected({ ...SMALL, field: plane });
  const judged = async (options) => (await screen(scan, { ...UPRIGHT, ...options })).results.confidence;
  expect((await screen(scan, { ...UPRIGHT, ...OPTICS })).warnings.join()).toContain("was taken off as descan");
  expect([await judged({}), await judged(OPTICS)]).toEqual(["low", "low"]);
  for (const settled of [{ descan: true }, { descan: false }, { voltageKv: 200, semiangleMrad: 25 }])
    expect(await judged(settled)).toBe("high");
});

test("a field that slopes over most of the scan is not vouched for as descan", async () => {
  const scan = besideVacuum((row, col) => [0.8 * row, 0.6 + 0.8 * col], plane);
  const measured = await fields(scan, { ...UPRIGHT, reference: { rows: [10, 14], cols: [0, 4] } });
  expect(measured.warnings.join()).toMatch(/bears out the descan only/);
  const { results, warnings } = await screen(scan, UPRIGHT);
  expect([results.confidence, warnings.join()]).toEqual(["low", expect.stringContaining("Beside the specimen")]);
});

test("screen doubts a DPC that grains make, and not one that the phase makes", async () => {
  const [clean, grainy] = [0, 0.1].map((grains) => grating({ period: 6, grains }).scan);
  expect((await screen(clean, { ...UPRIGHT, ...OPTICS })).results.confidence).toBe("high");
  const { results, warnings } = await screen(grainy, { ...UPRIGHT, ...OPTICS });
  expect([results.confidence, warnings.join()]).toEqual(["low", expect.stringContaining("contrast within the disk")]);
});
