// The FFTs against the definition, at lengths that take each of their methods.
import { expect, test } from "bun:test";
import { ssb } from "../../mod.ts";
import { openCpu } from "../../src/compute/cpu/cpu.ts";
import { QUICK_FOURIER } from "../../src/compute/cpu/fourier.ts";
import { PLAIN_FOURIER } from "../../src/core/fft.ts";
import { Random } from "../../src/core/random.ts";
import { acquisition } from "../support/acquisitions.ts";
import { BACKENDS } from "../support/backends.ts";
import { largestDifference, once, root, succeed } from "../support/tools.ts";

function noise(count, seed = 1) {
  const random = new Random(seed);
  return Float64Array.from({ length: 2 * count }, () => random.normal());
}

function byDefinition(values, [rows, cols], frequency) {
  const sum = [0, 0];
  for (let at = 0; at < rows * cols; at++) {
    const down = ((Math.floor(at / cols) * Math.floor(frequency / cols)) % rows) / rows;
    const across = (((at % cols) * (frequency % cols)) % cols) / cols;
    const angle = -2 * Math.PI * (down + across);
    sum[0] += values[2 * at] * Math.cos(angle) - values[2 * at + 1] * Math.sin(angle);
    sum[1] += values[2 * at] * Math.sin(angle) + values[2 * at + 1] * Math.cos(angle);
  }
  return sum;
}

// Primes above a smooth number and not, multiples of both, and products of two large primes.
const LONG = [251, 257, 263, 509, 1019, 1021, 1024, 1028, 1052, 1369, 2048, 61 * 59, 67 * 67, 67 * 71, 8 * 509, 65537];
const SHAPES = [
  ...Array.from({ length: 140 }, (_, i) => (i % 2 ? [i + 1, 3] : [2, i + 1])),
  ...LONG.map((length, i) => (i % 2 ? [length, 1] : [1, length])),
  [1, 1],
  [83, 37],
  [67, 67],
  [18, 263],
  [257, 33],
];

const cases = once(() =>
  SHAPES.map((shape) => {
    const values = noise(shape[0] * shape[1]);
    return { shape, values, spectrum: PLAIN_FOURIER.fft2(values.slice(), shape) };
  }),
);

test("the plain transform is the definition's", () => {
  for (const { shape, values, spectrum } of cases()) {
    const count = values.length / 2;
    for (const frequency of [0, Math.floor(0.37 * count), count - 1]) {
      const found = spectrum.subarray(2 * frequency, 2 * frequency + 2);
      expect(largestDifference(found, byDefinition(values, shape, frequency)), `${shape}`).toBeLessThan(1e-10);
    }
  }
});

for (const backend of BACKENDS.filter(({ device }) => device)) {
  backend.test(`${backend.name}: an image's transform is the plain one, and its inverse undoes it`, async () => {
    const { fourier } = await backend.open();
    for (const { shape, values, spectrum } of cases()) {
      const rounding = 2e-14 * Math.sqrt(values.length);
      expect(largestDifference(fourier.fft2(values.slice(), shape), spectrum), `${shape}`).toBeLessThan(rounding);
      expect(largestDifference(fourier.ifft2(spectrum.slice(), shape), values), `${shape}`).toBeLessThan(2e-14);
    }
  });
}

test("a large image's transform is the same to the bit at any number of threads", async () => {
  const shape = [521, 526];
  const values = noise(shape[0] * shape[1]);
  const alone = QUICK_FOURIER.fft2(values.slice(), shape);
  expect(largestDifference(alone.subarray(2002, 2004), byDefinition(values, shape, 1001))).toBeLessThan(1e-9);
  for (const threads of [1, 2, 5])
    expect(largestDifference((await openCpu(threads)).fourier.fft2(values.slice(), shape), alone)).toBe(0);
});

test("an image that is smaller than its shape is refused", () => {
  expect(() => QUICK_FOURIER.fft2(noise(11), [3, 4])).toThrow("shape");
});

test("without the native library, the quick transform is the plain one", () => {
  const script = `import { QUICK_FOURIER } from "./src/compute/cpu/fourier.ts";
    console.log(QUICK_FOURIER.fft2(Float64Array.of(1, 2, 3, 5), [1, 2]).join())`;
  const output = succeed([process.execPath, "-e", script], { cwd: root, env: { STEMKIT_NATIVE: "/nowhere" } });
  expect(output.trim()).toBe("4,7,-2,-3");
});

test("ptychography in single precision keeps its gates on sides that are convolved", async () => {
  for (const scanShape of [
    [97, 4],
    [3, 107],
  ]) {
    const { dataset } = await acquisition({ scanShape, radiusPx: 3.3, detectorShape: [12, 12], cellSteps: 16 });
    const options = { rotationDeg: 0, aberrations: { C10: -2 }, upsample: 2, loss: true };
    const actual = await ssb(dataset, { ...options, backend: "cpu" });
    const expected = await ssb(dataset, { ...options, backend: "reference" });
    expect(Math.max(...expected.arrays.phase.data)).toBeGreaterThan(4e-3);
    expect(largestDifference(actual.arrays.phase.data, expected.arrays.phase.data)).toBeLessThan(2e-6);
    expect(Math.abs(actual.results.varianceLoss / expected.results.varianceLoss - 1)).toBeLessThan(5e-5);
  }
});
