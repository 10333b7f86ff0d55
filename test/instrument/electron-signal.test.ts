// What is reported of one electron's signal is its mean, or is called rough.
import { expect, test } from "bun:test";
import { screen } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { counted, intensities, recorded, scanOf } from "../support/detectors.ts";

const [UNITS, DOSE] = [100, 800];
const detectorOf = async (charges, read) =>
  (await screen(scanOf(recorded(charges, { units: UNITS, blur: 0.45, read })))).results.detector;

test("equal electrons give their signal closely", async () => {
  const { unitsPerElectron } = await detectorOf(counted(intensities(DOSE)), 0.045);
  expect(unitsPerElectron.value).toBeWithin(0.93 * UNITS, 1.07 * UNITS);
});

test.each([0.03, 0.2])(
  "a Landau spread, with read noise of %p, gives an estimate whose error holds the truth",
  async (read) => {
    const random = new Random(7);
    const charges = Float32Array.from(counted(intensities(DOSE)), (count) => {
      let charge = 0;
      for (let each = 0; each < count; each++) charge += Math.exp(0.7 * random.normal() - 0.245);
      return charge;
    });
    const { unitsPerElectron, electronsPerFrame } = await detectorOf(charges, read);
    expect([unitsPerElectron.value, electronsPerFrame.value]).toEqual([null, null]);
    expect(Math.abs(unitsPerElectron.estimate - UNITS)).toBeLessThan(unitsPerElectron.uncertainty);
  },
);
