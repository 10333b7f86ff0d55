// The way that work is cut up, or the back end that rounds it, must not show in a result.
import { expect, test } from "bun:test";
import { prepareSsb, screen, ssb } from "../../../mod.ts";
import { acquisition } from "../../support/acquisitions.ts";

test("a single reconstruction, whose pixels are transformed in pieces, is that of a session", async () => {
  const probe = { aberrations: { C10: -3 }, rotationDeg: 20 };
  const { dataset } = await acquisition({ scanShape: [120, 132], radiusPx: 15.3, cellSteps: 12, ...probe });
  const once = await ssb(dataset, probe);
  using session = await prepareSsb(dataset);
  const whole = await session.reconstruct(probe);
  // The last group of pixels is not full.
  expect(once.metrics.brightFieldPixels % 8).toBeGreaterThan(0);
  expect(once.metrics.termsEvaluated).toBe(whole.metrics.termsEvaluated);
  expect(once.results.confidence).toBe(whole.results.confidence);
  const apart = once.arrays.phase.data.map((phase, at) => Math.abs(phase - whole.arrays.phase.data[at]));
  expect(apart.reduce((a, b) => Math.max(a, b))).toBeLessThan(1e-6);
});

test("a scan with one frequency, which fits both transpositions alike, is not transposed by rounding", async () => {
  const { dataset } = await acquisition({
    ...{ crystal: "mos2", voltageKv: 80, stepAngstrom: 0.4, cellSteps: undefined, aberrations: { C10: 6 } },
    ...{
      scanShape: [26, 22],
      detectorShape: [80, 80],
      radiusPx: 16,
      electronsPerFrame: 5e4,
      deadPixels: 0,
      rotationDeg: 30,
    },
  });
  const corner = dataset.select({ region: { rows: [0, 8], cols: [0, 8] } });
  for (const backend of ["cpu", "reference"]) {
    const { transposed, rotationEvidence: found } = (await screen(corner, { backend })).results;
    expect([transposed, found.curlRatio]).toEqual([false, expect.closeTo(found.otherCurlRatio, 12)]);
  }
});
