// Half of an orientation is given: it stays, and the other half is measured.
import { expect, test } from "bun:test";
import { aberrationsFromShifts, imageShift, open, parallax, prepareSsb, screen, ssb } from "../../mod.ts";
import { apply } from "../../src/core/linear-algebra.ts";
import { orientationMatrix } from "../../src/core/optics/shifts.ts";
import { acquisition } from "../support/acquisitions.ts";
import { degreesApart, publicData, withPublicData } from "../support/tools.ts";

const aberrations = { C10: -2, C12: 0.4, phi12: 0.5 };

async function everyAnalysis(scan, given, probe) {
  using session = await prepareSsb(scan);
  return [
    await screen(scan, given),
    await ssb(scan, { ...given, aberrations: probe }),
    await session.reconstruct({ ...given, aberrations: probe }),
    await ssb(scan, { ...given, fit: true }),
    await parallax(scan, given),
  ];
}

test.each([true, false])("with transposed %p, either half finds the other", async (transposed) => {
  const { dataset } = await acquisition({ scanShape: [32, 36], aberrations, rotationDeg: 120, transposed });
  for (const given of [{ rotationDeg: 120 }, { transposed }]) {
    for (const { operation, results } of await everyAnalysis(dataset, given, aberrations)) {
      expect(results).toMatchObject({ ...given, transposed });
      expect(degreesApart(results.rotationDeg, 120)).toBeLessThan(2);
      // So small a scan's centre of mass does not fix the rotation within 4°.
      if (operation !== "screen" || given.rotationDeg) expect(results.confidence).toBe("high");
    }
  }
});

test.each([
  [{ transposed: false }, "--no-transpose"],
  [{ rotationDeg: 120, transposed: false }, "--no-transpose"],
  [{ rotationDeg: 100 }, "not the 100° that was given"],
  [{ rotationDeg: -60 }, "inverted"],
])("%j stays, and is named as wrong", async (given, named) => {
  const { dataset } = await acquisition({ scanShape: [32, 36], aberrations, rotationDeg: 120, transposed: true });
  for (const { results, warnings } of await everyAnalysis(dataset, given, aberrations)) {
    expect(results).toMatchObject({ ...given, confidence: "low" });
    expect(warnings.join()).toContain(named);
  }
});

test.each([true, false])("shifts show transposed %p at a given rotation", (transposed) => {
  const astigmatic = { C10: -2, C12: 5, phi12: 0.3 };
  const shifts = [0, 1, 2, 3].map((turn) => {
    const angleMrad = [10 * Math.cos(turn), 10 * Math.sin(turn)];
    return { angleMrad, shiftAngstrom: imageShift(astigmatic, apply(orientationMatrix(120, transposed), angleMrad)) };
  });
  const found = aberrationsFromShifts(shifts, { rotationDeg: 120 });
  expect([found.transposed, found.aberrations.C12]).toEqual([transposed, expect.closeTo(5, 6)]);
});

withPublicData("a real scan is found to be transposed from its rotation alone", async () => {
  using scan = await open(`${publicData}/experimental-defocused.h5`, {
    voltageKv: 300,
    semiangleMrad: 1.03,
    stepAngstrom: 31.25,
  });
  for (const { results } of await everyAnalysis(scan, { rotationDeg: 120 }, { C10: -13_500 }))
    expect(results).toMatchObject({ rotationDeg: 120, transposed: true, confidence: "high" });
});
