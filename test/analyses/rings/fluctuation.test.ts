// What radial makes of a glass's rings: their fluctuation at any dose, their peaks, and the polar pattern's axes.
import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { encodeNpy, open, radial, saveBundle, wrap } from "../../../mod.ts";
import { mean } from "../../../src/core/maths.ts";
import { Random } from "../../../src/core/random.ts";
import { poisson } from "../../support/nanobeam.ts";
import { powder } from "../../support/powder.ts";
import { python, scratch, simulator, succeed, withPython } from "../../support/tools.ts";

const [SIDE, HALO, DEPTH] = [64, 16, 0.7];
const TRUTH = DEPTH ** 2 / 2;

/** A halo whose level swings around it, differently at each position. `dose` is for a pixel on it. */
function glassAt(dose) {
  const random = new Random(3);
  const phases = Array.from({ length: 144 }, () => 2 * Math.PI * random.uniform());
  const data = new Uint32Array(144 * SIDE ** 2).map((_, at) => {
    const [down, across] = [(Math.floor(at / SIDE) % SIDE) - 31.3, (at % SIDE) - 32.4];
    const radius = Math.hypot(down, across);
    const swing = 1 + DEPTH * Math.cos(4 * Math.atan2(down, across) + phases[Math.floor(at / SIDE ** 2)]);
    const level = Math.exp(-0.5 * ((radius - HALO) / 4) ** 2) + 0.2 / (1 + (radius / 12) ** 2);
    return poisson(random, dose * (radius < 4.5 ? 6 : level * swing));
  });
  return { dtype: "uint32", shape: [12, 12, SIDE, SIDE], data };
}

const onHalo = (array) => mean(array.data.subarray(HALO - 1, HALO + 2));

test("a counter's fluctuation is the specimen's, with an X-ray too faint to show in its frame's sum", async () => {
  for (const dose of [0.5, 50]) {
    const array = glassAt(dose);
    array.data[70 * SIDE ** 2 + 31 * SIDE + 32 + HALO] += 400 + 60 * dose;
    const { fluctuation, fluctuation_error: error } = (await radial(wrap(array))).arrays;
    expect(Math.abs(onHalo(fluctuation) - TRUTH)).toBeLessThan(Math.min(0.1 * TRUTH, 3 * onHalo(error)));
  }
});

for (const camera of ["empad", "scintillator"])
  withPython(`fluctuation through the camera "${camera}" is the same at doses a hundredfold apart`, async () => {
    const found = [];
    for (const dose of [2, 200]) {
      const [counts, frames] = ["counts.npy", "frames.npy"].map((name) => join(scratch(), name));
      writeFileSync(counts, Buffer.concat([encodeNpy(glassAt(dose))].flat()));
      succeed([python, simulator("camera"), counts, frames, camera]);
      found.push(onHalo((await radial(await open(frames))).arrays.fluctuation));
    }
    expect(Math.abs(found[0] / found[1] - 1)).toBeLessThan(0.15);
    // A glow fills in the swing.
    expect(found[1] / TRUTH).toBeWithin(camera === "empad" ? 0.85 : 0.6, 1.05);
  });

test("a seam that counts double is no fluctuation, though a small beam outshines it", async () => {
  const array = glassAt(50);
  array.data = array.data.map((count, at) => {
    const [row, col] = [Math.floor(at / SIDE) % SIDE, at % SIDE];
    const beam = Math.hypot(row - 31.3, col - 32.4) < 2.5 ? 2e4 : 0;
    return (count + beam) * (row >> 1 === 16 ? 2 : 1) * (col >> 1 === 16 ? 2 : 1);
  });
  expect(onHalo((await radial(wrap(array))).arrays.fluctuation) / TRUTH).toBeWithin(0.92, 1.08);
});

withPython("at half an electron a pixel and with no dark frame, the error covers the truth", async () => {
  const [counts, frames] = ["counts.npy", "frames.npy"].map((name) => join(scratch(), name));
  writeFileSync(counts, Buffer.concat([encodeNpy(glassAt(0.5))].flat()));
  succeed([python, simulator("camera"), counts, frames, "undarkened"]);
  const { fluctuation, fluctuation_error: error } = (await radial(await open(frames))).arrays;
  expect(Math.abs(onHalo(fluctuation) - TRUTH)).toBeLessThan(2 * onHalo(error));
});

test("the peaks are gold's spacings, and the report gives them, the polar axes and one account of descan", async () => {
  const { scan } = powder(1, { scanShape: [4, 4], dose: 100, shiftAt: (row) => [0.5 * row, 0] });
  const result = await radial(scan, { calibration: { pixelPerAngstrom: 1 / (25 * 2.355) } });
  const spacings = result.results.peaks.map(({ spacingAngstrom }) => spacingAngstrom);
  expect(spacings).toEqual([3, 4, 8, 11].map((squares) => expect.closeTo(4.079 / Math.sqrt(squares), 1.8)));
  const folder = scratch();
  await saveBundle(result, folder);
  const report = readFileSync(join(folder, "report.html"), "utf8");
  for (const text of [spacings[2].toFixed(3), ">270°<", ">0.5 Å⁻¹<", "across it"]) expect(report).toContain(text);
  expect(report).not.toContain("not corrected");
});
