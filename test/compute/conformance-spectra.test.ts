// Ptychography and shifted sums on every back end, against the reference.
import { describe, expect } from "bun:test";
import { Reconstructor } from "../../src/analyses/ssb/reconstructor.ts";
import { reference } from "../../src/compute/reference/reference.ts";
import { Stages } from "../../src/core/control.ts";
import { Random } from "../../src/core/random.ts";
import { viewOf } from "../../src/dataset/dataset.ts";
import { findBrightField } from "../../src/instrument/bright-field/bright-field.ts";
import { gridQPoints } from "../../src/instrument/bright-field/half-plane.ts";
import { probeOf } from "../../src/instrument/probe/setting.ts";
import { acquisition } from "../support/acquisitions.ts";
import { BACKENDS } from "../support/backends.ts";
import { largestDifference, once } from "../support/tools.ts";

const FIRST_ORDER = { C10: -3, C12: 1, phi12: 0.5, rotation: 25 };
const EVERY_ORDER = {
  C21: 90,
  phi21: 1,
  C23: 40,
  C30: 5e3,
  C32: 1e3,
  C34: 1e3,
  phi34: 0.3,
  C41: 4e4,
  C43: 4e4,
  C45: 4e4,
  C50: 2e6,
  C52: 1e6,
  C54: 1e6,
  C56: 1e6,
  phi56: 0.2,
};
const CASES = {
  square: { shape: [16, 16] },
  "rectangular, transposed": { shape: [12, 20], transposed: true },
  "small primes": { shape: [13, 17] },
  "a large prime": { shape: [37, 6] },
  "a line": { shape: [1, 30] },
  "no aberration": { shape: [9, 14], values: { C10: 0, C12: 0 } },
  coma: { shape: [15, 14], values: { C21: 150, phi21: 0.7 } },
  "every order": { shape: [10, 11], values: EVERY_ORDER },
  "tilt and depth": { shape: [14, 9], values: { depth: 10, tiltRow: 8, tiltCol: -5 } },
  "a detector bin, and two steps": { shape: [8, 10], selection: { bin: 2, stepAngstrom: [0.2, 0.3] } },
  ...Object.fromEntries(
    [2, 3, 4, 8].map((upsample) => [
      `a grid ${upsample} times finer`,
      { shape: [5, 6], upsample, selection: { stepAngstrom: 0.7 } },
    ]),
  ),
};

async function everySum(field, backend, { values, transposed = false, upsample = 1 }) {
  using reconstructor = new Reconstructor({ ...field, backend }, { reuse: true, fit: false, loss: true, upsample });
  const setting = { values: { ...FIRST_ORDER, ...values }, transposed };
  const { spectra: set } = reconstructor;
  const qPoints = gridQPoints(
    { shape: field.view.scanShape, step: field.step },
    set.frequencies,
    field.aperture.radius,
    upsample,
  );
  const random = new Random(1);
  const shifts = field.frequencies.map(() => 3 * random.normal());
  const probes = [setting, { values: FIRST_ORDER, transposed: true }].map(probeOf);
  const overlap = ({ spectra, part }) =>
    spectra.overlap({ aperture: field.aperture, pixels: part(field.frequencies), qPoints }, probes, false, {});
  const agreement = await set.sum(overlap, {});
  return {
    phase: (await reconstructor.wave(setting, upsample, {})).phase,
    loss: await reconstructor.loss(setting, upsample, {}),
    sums: {
      products: agreement.filter((_, at) => at % 4 < 2),
      norms: agreement.filter((_, at) => at % 4 === 2),
      power: await set.sum(({ spectra }) => spectra.power({}), {}),
      shifted: await set.sum(({ spectra, part }) => spectra.shiftedSum(qPoints, part(shifts), {}), {}),
      entry: await set.sum(({ spectra }) => spectra.read(1), {}),
    },
  };
}

for (const [name, options] of Object.entries(CASES)) {
  const prepared = once(async () => {
    const { dataset } = await acquisition({
      scanShape: [37, 30],
      radiusPx: 5.3,
      detectorShape: [21, 24],
      aberrations: { C10: -3 },
    });
    const selected = dataset.select({
      region: { rows: [0, options.shape[0]], cols: [0, options.shape[1]] },
      ...options.selection,
    });
    const field = await findBrightField(viewOf(selected), {}, new Stages({}));
    return { field, expected: await everySum(field, reference, options) };
  });
  describe(name, () => {
    for (const backend of BACKENDS) {
      backend.test(backend.name, async () => {
        const { field, expected } = await prepared();
        const actual = await everySum(field, await backend.open(), options);
        expect(largestDifference(actual.phase, expected.phase)).toBeLessThan(2e-4);
        expect(Math.max(...expected.phase)).toBeGreaterThan(4e-3);
        expect(Math.abs(actual.loss / expected.loss - 1)).toBeLessThan(5e-5);
        for (const [key, sums] of Object.entries(expected.sums))
          expect(largestDifference(actual.sums[key], sums) / Math.max(...sums.map(Math.abs)), key).toBeLessThan(1e-4);
      });
    }
  });
}

for (const backend of BACKENDS.filter(({ device }) => device)) {
  backend.test(
    `${backend.name}: an image's transforms are those in TypeScript, whatever its sides' factors`,
    async () => {
      const [{ fourier }, random] = [await backend.open(), new Random(2)];
      for (const shape of [
        [1, 1],
        [1, 9],
        [32, 20],
        [31, 17],
        [62, 45],
        [37, 8],
      ]) {
        const values = Float64Array.from({ length: 2 * shape[0] * shape[1] }, () => random.normal());
        for (const name of ["fft2", "ifft2"])
          expect(
            largestDifference(fourier[name](values.slice(), shape), reference.fourier[name](values.slice(), shape)),
          ).toBeLessThan(1e-11);
      }
    },
  );
}
