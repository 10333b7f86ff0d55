// Protein shells in ice: a low dose, far from focus, under an inelastic haze.
import { expect } from "bun:test";
import { join } from "node:path";
import { GATES, scoreCryo } from "../../../bench/analyses/cryo.ts";
import { open, parallax, ptycho, ssb } from "../../../mod.ts";
import {
  once,
  publicData,
  python,
  scratch,
  simulator,
  succeed,
  withPublicData,
  withPython,
} from "../../support/tools.ts";

function iceWith(...flags) {
  const prefix = join(scratch(), "ice");
  succeed([python, simulator("cryo"), prefix, ...flags]);
  return prefix;
}
const optics = { voltageKv: 300, semiangleMrad: 4 };
const coarse = once(() =>
  open(`${iceWith("--scan=36", "--seed=4", "--c10=-2200", "--step=24", "--dose=50")}.npy`, {
    ...optics,
    stepAngstrom: 24,
  }),
);

withPython("ptycho and parallax show the shells as well as SSB does, and no grid", async () => {
  const found = await scoreCryo(iceWith("--scan=36", "--seed=2"), 15.6, { rotationDeg: 35 });
  expect(found.ssb.correlation).toBeGreaterThan(0.5);
  for (const { correlation, grid } of [found.ptycho, found.parallax]) {
    expect(correlation).toBeGreaterThan(Math.max(GATES.least, found.ssb.correlation));
    expect(grid).toBeLessThan(GATES.grid);
  }
});

withPython("a blurred rim is not taken for a wrong step, but a step in the wrong unit is named", async () => {
  const { results } = await ssb(await coarse(), { fit: true, rotationDeg: 35 });
  expect([results.fit.stepFactor, results.confidence]).toEqual([undefined, "high"]);
  const inNm = await ssb(await coarse(), { fit: true, stepAngstrom: 2.4 });
  expect(inNm.results.fit.stepFactor).toBeGreaterThan(2);
});

withPython("a given probe finds the transposition where the centre of mass is too faint", async () => {
  const scan = await open(`${iceWith("--scan=36", "--seed=7", "--haze=0", "--dose=15")}.npy`, {
    ...optics,
    stepAngstrom: 15.6,
  });
  const resultsOf = async (C10) => (await parallax(scan, { aberrations: { C10 }, rotationDeg: 35 })).results;
  expect(await resultsOf(-1500)).toMatchObject({ transposed: false, confidence: "high" });
  expect((await resultsOf(-1000)).confidence).toBe("low");
});

withPublicData("a small aperture finds no thickness, and keeps the scan's shape", async () => {
  const calibration = { voltageKv: 300, semiangleMrad: 1.03, stepAngstrom: 31.25 };
  const { results } = await ptycho(await open(join(publicData, "experimental-defocused.h5"), calibration));
  expect(results).toMatchObject({ thicknessNm: 0, confidence: "high" });
  expect(results.skewness).toBeGreaterThan(2.5);
  for (const step of results.scan.stepAngstrom) expect(step).toBeCloseTo(31.25, 1);
});
