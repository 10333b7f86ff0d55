// Screening against NumPy, and against the truth of simulated acquisitions.
import { expect } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { open, saveBundle, screen } from "../../../mod.ts";
import { correlation, dot } from "../../../src/core/maths.ts";
import {
  degreesApart,
  largestDifference,
  readNpy,
  runPython,
  scratch,
  simulated,
  withPython,
} from "../../support/tools.ts";

const ACQUISITIONS = {
  "rectangular, off centre":
    "--scan 40 56 --cell 32 --detector 48 60 --radius 12.4 --offset 1.3 -2.6 --rotation 37 --dose 1e5",
  "odd, in several shards":
    "--scan 37 41 --cell 32 --detector 45 39 --radius 11 --rotation -143 --shard 400 --dose 1e5 --seed 2",
  "uint32 above 65,535":
    "--scan 33 29 --cell 32 --detector 41 44 --radius 10 --dtype uint32 --dose 6e7 --rotation 100 --seed 3",
  "uint8, near 180 degrees": "--scan 64 47 --cell 32 --detector 48 48 --dtype uint8 --dose 3e4 --rotation 179 --seed 4",
  "a disk that fills the detector":
    "--scan 43 50 --cell 32 --detector 36 38 --radius 16.7 --rotation -88 --dose 1e5 --seed 5",
  "a little defocused":
    "--scan 48 60 --cell 48 --detector 48 48 --radius 12 --rotation -20 --aberrations C10=-2,C12=0.5 --dose 1e5",
};

for (const [name, flags] of Object.entries(ACQUISITIONS)) {
  withPython(`screening: ${name}`, async () => {
    const { master, truth, phase } = await simulated(flags);
    using scan = await open(master, {
      scanShape: truth.scan,
      semiangleMrad: truth.semiangle,
      stepAngstrom: truth.step,
    });
    for (const backend of ["cpu", "reference"]) {
      const result = await screen(scan, { backend });
      const [bundle, numpy] = [scratch(), scratch()];
      await saveBundle(result, bundle);
      runPython("screen_with_numpy.py", master, join(bundle, "manifest.json"), numpy);
      for (const image of ["total", "bf", "abf", "adf", "df"]) {
        expect(
          readFileSync(join(bundle, "arrays", `${image}.npy`)).equals(readFileSync(join(numpy, `${image}.npy`))),
        ).toBe(true);
      }
      for (const image of ["mean_dp", "com_row", "com_col", "dpc_row", "dpc_col", "idpc"]) {
        expect(largestDifference(result.arrays[image].data, readNpy(join(numpy, `${image}.npy`)).data)).toBeLessThan(
          1e-9,
        );
      }

      const { disk, rotationDeg, transposed, idpcToRadians } = result.results;
      const centre = truth.detector.map((length, axis) => (length >> 1) + truth.offset[axis]);
      expect(Math.hypot(disk.row - centre[0], disk.col - centre[1])).toBeLessThan(0.15);
      expect(Math.abs(disk.radiusPx - truth.radius)).toBeLessThan(0.4);
      expect(degreesApart(rotationDeg, truth.rotation)).toBeLessThan(3);
      expect(transposed).toBe(false);
      const idpc = result.arrays.idpc.data;
      expect(correlation(idpc, phase)).toBeGreaterThan(0.7);
      // The probe blurs the phase, so the truth is somewhat larger than iDPC in radians.
      expect(dot(idpc, phase) / dot(idpc, idpc) / idpcToRadians).toBeWithin(1, 2.2);
      if (truth.dtype === "uint32") expect(Math.max(...result.arrays.mean_dp.data)).toBeGreaterThan(65535);
    }
  });
}
