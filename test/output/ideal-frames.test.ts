// convert --center and --electrons.
import { expect, test } from "bun:test";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { batch, encodeNpy, read, wrap } from "../../mod.ts";
import { idealFrames } from "../../src/analyses/reductions/ideal-frames.ts";
import { electronCounter } from "../../src/analyses/reductions/whole-electrons.ts";
import { Random } from "../../src/core/random.ts";
import { poisson } from "../support/nanobeam.ts";
import { cli, failureOf, largestDifference, readJson, readNpy, scratch } from "../support/tools.ts";

const [SCAN, ROWS, COLS] = [16, 40, 45];
const PIXELS = ROWS * COLS;
const sumOf = (values) => values.reduce((a, b) => a + b, 0);
const framesOf = ({ data }) =>
  Array.from({ length: data.length / PIXELS }, (_, at) => data.subarray(at * PIXELS, (at + 1) * PIXELS));

function scanOf(level, centreAt) {
  const random = new Random(1);
  const data = Uint16Array.from({ length: SCAN * SCAN * PIXELS }, (_, at) => {
    const position = Math.floor(at / PIXELS);
    const [row, col] = centreAt(Math.floor(position / SCAN), position % SCAN);
    const distance = Math.hypot((Math.floor(at / COLS) % ROWS) - row, (at % COLS) - col);
    return poisson(random, 0.02 + level * Math.max(0, Math.min(1, 7.5 - distance)));
  });
  return { dtype: "uint16", shape: [SCAN, SCAN, ROWS, COLS], data };
}
const wandering = scanOf(200, (row, col) => [16.2 + row / 8, 25.6 - col / 6]);

function centreOf(frame) {
  const along = (coordinate) => sumOf(Array.from(frame, (value, pixel) => value * coordinate(pixel))) / sumOf(frame);
  return [along((pixel) => Math.floor(pixel / COLS)), along((pixel) => pixel % COLS)];
}

/** As an integrating detector records electrons, in units of one. */
function blurred(frame, widthPx) {
  const weights = [-3, -2, -1, 0, 1, 2, 3].map((step) => Math.exp(-0.5 * (step / widthPx) ** 2));
  const spread = new Float64Array(PIXELS);
  const inside = (at, length) => Math.max(0, Math.min(length - 1, at));
  frame.forEach((count, pixel) => {
    for (let i = 0; count > 0 && i < 49; i++) {
      const to =
        inside(Math.floor(pixel / COLS) + Math.floor(i / 7) - 3, ROWS) * COLS +
        inside((pixel % COLS) + (i % 7) - 3, COLS);
      spread[to] += (count * weights[Math.floor(i / 7)] * weights[i % 7]) / sumOf(weights) ** 2;
    }
  });
  return spread;
}

test("--center puts every frame's beam on the middle pixel, and keeps its sum", () => {
  const cwd = scratch();
  writeFileSync(join(cwd, "scan.npy"), encodeNpy(wandering));
  cli(["convert", "scan.npy", "out.npy", "--center"], { cwd });
  const frames = framesOf(readNpy(join(cwd, "out.npy")));
  expect(Math.max(...frames.map((frame) => largestDifference(centreOf(frame), [20, 22])))).toBeLessThan(0.15);
  expect(largestDifference(frames.map(sumOf), framesOf(wandering).map(sumOf))).toBeLessThan(0.01);
  expect(
    largestDifference(readJson(join(cwd, "out.stemkit.json")).origin.remade.centered.from, [17.14, 24.35]),
  ).toBeLessThan(0.1);
});

test("--electrons gives back the counts behind a noisy signal, and a counter's own", async () => {
  const random = new Random(2);
  const counts = scanOf(3, () => [19, 21]);
  const data = Float32Array.from(counts.data, (count) => 450 + 150 * (count + 0.02 * random.normal()));
  const cwd = scratch();
  writeFileSync(join(cwd, "scan.npy"), encodeNpy({ ...counts, dtype: "float32", data }));
  const flags = ["--electrons", "--dark", "450", "--units-per-electron", "150", "--dtype", "uint16"];
  cli(["convert", "scan.npy", "out.npy", ...flags], { cwd });
  expect(largestDifference(readNpy(join(cwd, "out.npy")).data, counts.data)).toBe(0);
  expect(largestDifference((await read(await idealFrames(wrap(counts), { electrons: true }))).data, counts.data)).toBe(
    0,
  );
});

test("--electrons measures the dark level and the units, and says so", async () => {
  const random = new Random(3);
  const counts = scanOf(3, () => [19, 21]);
  const signal = framesOf(counts).flatMap((frame) => [...blurred(frame, 0.5)]);
  const recordedWith = (noise) => ({
    ...counts,
    dtype: "float32",
    data: Float32Array.from(signal, (value) => 450 + 150 * (value + noise * random.normal())),
  });
  const counted = await idealFrames(wrap(recordedWith(0.02)), { electrons: true });
  expect(Math.abs(sumOf((await read(counted)).data) / sumOf(counts.data) - 1)).toBeLessThan(0.2);
  expect(counted.warnings.join()).toContain("as measured");
  const noisy = wrap(recordedWith(0.6), { dark: 450, unitsPerElectron: 150 });
  expect((await failureOf(idealFrames(noisy, { electrons: true }))).message).toContain("hides single ones");
});

test.each([0.5, 0.9])("electrons that are blurred by %p pixels are neither lost nor moved", (widthPx) => {
  const count = electronCounter([ROWS, COLS], widthPx);
  const counts = new Uint32Array(PIXELS);
  const lone = new Uint32Array(PIXELS);
  for (const pixel of [5 * COLS + 5, 20 * COLS + 30, 33 * COLS + 9]) lone[pixel] = 1;
  count(blurred(lone, widthPx), counts);
  expect(counts).toEqual(lone);
  for (const level of [0.1, 1, 30]) {
    const frames = framesOf(scanOf(level, () => [19, 21])).slice(0, 40);
    const found = frames.map((frame) => {
      count(blurred(frame, widthPx), counts);
      return sumOf(counts);
    });
    expect(Math.abs(sumOf(found) / sumOf(frames.map(sumOf)) - 1)).toBeLessThan(0.03);
  }
});

test("a batch writes frames that are both centred and whole", async () => {
  const [folder, out] = [scratch(), scratch()];
  writeFileSync(join(folder, "scan.npy"), encodeNpy(wandering));
  await batch(folder, { out, pipeline: { steps: [{ run: "convert", format: "npy", center: true, electrons: true }] } });
  const written = readNpy(join(out, "scan/convert/scan.npy"));
  expect(written.dtype).toBe("uint32");
  expect(Math.max(...framesOf(written).map((frame) => largestDifference(centreOf(frame), [20, 22])))).toBeLessThan(
    0.15,
  );
  expect(Math.abs(sumOf(written.data) / sumOf(wandering.data) - 1)).toBeLessThan(1e-3);
});

test("what the frames do not show is asked for, and nothing is written", async () => {
  const flat = { dtype: "float32", shape: [4, 4, ROWS, COLS], data: new Float32Array(16 * PIXELS).fill(2.5) };
  expect((await failureOf(idealFrames(wrap(flat), { electrons: true }))).message).toContain("--units-per-electron");
  const cwd = scratch();
  writeFileSync(join(cwd, "flat.npy"), encodeNpy(flat));
  expect(cli(["convert", "flat.npy", "out.npy", "--center"], { cwd }).stderr).toContain("Give --disk");
  expect(existsSync(join(cwd, "out.npy"))).toBe(false);
});
