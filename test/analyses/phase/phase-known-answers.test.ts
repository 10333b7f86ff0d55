// Fits and reconstructions against the truth of an independent simulator, NumPy, and a real acquisition.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { open, parallax, save, saveBundle, ssb } from "../../../mod.ts";
import { correlation } from "../../../src/core/maths.ts";
import { acquisition, astigmatismApart } from "../../support/acquisitions.ts";
import {
  degreesApart,
  publicData,
  runPython,
  scratch,
  simulated,
  withPublicData,
  withPython,
} from "../../support/tools.ts";

async function opened(flags) {
  const made = await simulated(flags);
  const { scan, voltage, semiangle, step } = made.truth;
  return {
    ...made,
    dataset: await open(made.master, {
      scanShape: scan,
      voltageKv: voltage,
      semiangleMrad: semiangle,
      stepAngstrom: step,
    }),
  };
}

function expectProbe({ aberrations, rotationDeg, transposed }, truth, rotation) {
  expect(Math.abs(aberrations.C10 / truth.C10 - 1)).toBeLessThan(0.08);
  expect(astigmatismApart(aberrations, truth)).toBeLessThan(0.4);
  expect([degreesApart(rotationDeg, rotation) < 2, transposed]).toEqual([true, false]);
}

// The specimen's period is 64 steps, so only the first scan is periodic.
const VARIED = [
  "C10=-4,C12=1.5,phi12=0.5 --rotation 25",
  "C10=4,C12=1,phi12=-0.7 --rotation -143 --seed 2 --scan 48 56",
  "C10=-8,C12=0.5,phi12=1.2 --rotation 100 --seed 3 --scan 53 47",
  "C10=6,C12=2,phi12=0.1 --rotation -17 --seed 4 --scan 80 72 --offset 1.3 -2.4",
  "C10=-2.5,C12=0.8,phi12=-1.1 --rotation 172 --seed 5 --scan 50 60 --detector 56 61 --radius 15.4",
  "C10=3 --rotation 60 --seed 6 --scan 56 56 --dose 5000",
  "C10=-12,C12=3,phi12=0.9 --rotation -80 --seed 7 --scan 60 60 --detector 80 80 --radius 20",
  "C10=10,C12=1,phi12=0.3 --rotation 5 --seed 8 --scan 45 59 --voltage 200 --semiangle 21 --step 0.26",
  "C10=-5,C12=1,phi12=0.3 --rotation 133 --seed 9 --scan 40 44 --step 0.3 --dtype uint32",
  "C10=2,C12=3,phi12=-0.4 --rotation -50 --seed 10 --scan 58 50",
];

for (const flags of VARIED) {
  withPython(`a blind fit: ${flags}`, async () => {
    const { dataset, truth, phase } = await opened(`--aberrations ${flags}`);
    const { results, arrays } = await ssb(dataset, { fit: true });
    expectProbe(results, truth.aberrations, truth.rotation);
    expect(correlation(arrays.phase.data, phase)).toBeGreaterThan(0.8);
    // Shifts alone cannot tell an astigmatism beyond the defocus from a transpose.
    if (Math.abs(truth.aberrations.C10) > (truth.aberrations.C12 ?? 0))
      expectProbe((await parallax(dataset)).results, truth.aberrations, truth.rotation);
  });
}

withPython("tilt and depth", async () => {
  const { dataset } = await opened(`--aberrations ${VARIED[0]} --thickness 10 --tilt 8 -5 --scan 40 44`);
  const { tiltMrad, depthNm } = (await ssb(dataset, { fit: { tilt: true } })).results;
  expect(Math.hypot(tiltMrad[0] - 8, tiltMrad[1] + 5)).toBeLessThan(1);
  expect(Math.abs(depthNm - 10)).toBeLessThan(1);
});

withPublicData("a real scan, micrometres out of focus and transposed", async () => {
  const dataset = await open(join(publicData, "experimental-defocused.h5"), {
    voltageKv: 300,
    semiangleMrad: 1.03,
    stepAngstrom: 31.25,
  });
  const fitted = await ssb(dataset, { fit: true });
  for (const { aberrations, rotationDeg, transposed } of [fitted.results, (await parallax(dataset)).results]) {
    expect([transposed, degreesApart(rotationDeg, 120) < 2]).toEqual([true, true]);
    expect(Math.abs(aberrations.C10 / -13_500 - 1)).toBeLessThan(0.08);
  }
  const blurred = await ssb(dataset, { rotationDeg: fitted.results.rotationDeg, aberrations: { C10: -7000 } });
  expect(Math.max(...fitted.arrays.phase.data)).toBeGreaterThan(1.5 * Math.max(...blurred.arrays.phase.data));
});

for (const [shape, options] of [
  [[12, 18], { aberrations: { C10: -3, C12: 1, phi12: 0.5 }, rotationDeg: 25 }],
  [
    [13, 7],
    {
      aberrations: { C10: 2, C21: 120, phi21: 1, C34: 2e3, C56: 2e6, phi56: 0.2 },
      rotationDeg: -100,
      transposed: true,
      upsample: 3,
    },
  ],
  [[10, 8], { aberrations: { C10: -3 }, rotationDeg: 5, depthNm: 10, tiltMrad: [8, -5], upsample: 2 }],
]) {
  withPython(`the wave and the loss equal NumPy's: ${JSON.stringify(options)}`, async () => {
    const { dataset } = await acquisition({ scanShape: [20, 20], aberrations: { C10: -3 } });
    const part = dataset.select({ region: { rows: [0, shape[0]], cols: [0, shape[1]] }, stepAngstrom: [0.5, 0.4] });
    const [frames, bundle] = [join(scratch(), "frames.npy"), scratch()];
    await save(part, frames);
    const result = await ssb(part, { ...options, loss: true });
    await saveBundle(result, bundle);
    const numpy = JSON.parse(runPython("ssb_with_numpy.py", frames, bundle));
    expect(numpy.error).toBeLessThan(2e-4);
    expect(Math.abs(result.results.varianceLoss / numpy.loss - 1)).toBeLessThan(5e-5);
    const { termsEvaluated, termsSkipped, brightFieldPixels } = result.metrics;
    expect(termsEvaluated + termsSkipped).toBe(
      brightFieldPixels * (result.arrays.phase.data.length - result.results.upsample ** 2),
    );
    expect(termsEvaluated).toBeGreaterThan(0.9 * numpy.open);
  });
}

test("our own simulator agrees with the fit, coma included", async () => {
  const aberrations = { C10: 4, C12: 1.2, phi12: -0.6, C21: 150, phi21: 0.7 };
  const { dataset, phase } = await acquisition({
    scanShape: [45, 52],
    detectorShape: [60, 64],
    radiusPx: 14,
    cellSteps: 52,
    aberrations,
    rotationDeg: -130,
  });
  const { results, arrays } = await ssb(dataset, { fit: { order: 2 } });
  expectProbe(results, aberrations, -130);
  expect([Math.abs(results.aberrations.C21 - 150) < 20, Math.abs(results.aberrations.phi21 - 0.7) < 0.1]).toEqual([
    true,
    true,
  ]);
  expect(correlation(arrays.phase.data, phase)).toBeGreaterThan(0.8);
});

test("our own simulator leans its columns the way that the fit reads them", async () => {
  const { dataset } = await acquisition({
    scanShape: [32, 32],
    detectorShape: [48, 48],
    radiusPx: 12,
    aberrations: { C10: -4 },
    depthNm: 10,
    tiltMrad: [8, -5],
  });
  const { tiltMrad } = (await ssb(dataset, { fit: { tilt: true } })).results;
  expect(Math.hypot(tiltMrad[0] - 8, tiltMrad[1] + 5)).toBeLessThan(1.5);
});
