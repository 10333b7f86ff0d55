// Device arrays on every back end: memory, transforms, each kernel against its reference, and a multislice built of them.
import { describe, expect, test } from "bun:test";
import { declaredKernels } from "../../scripts/kernels.ts";
import { INTENSITY, MULTIPLY, SHIFT_PROBE, TRANSMIT } from "../../src/compute/arrays/wave-kernels.ts";
import { reference } from "../../src/compute/reference/reference.ts";
import { Random } from "../../src/core/random.ts";
import { BACKENDS } from "../support/backends.ts";
import { largestDifference, needing } from "../support/tools.ts";

const noise = (random, length) => Float32Array.from({ length }, () => random.normal());
const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
const modulo = (value, period) => ((value % period) + period) % period;
const signed = (index, side) => (2 * index < side ? index : index - side);

/** For each kernel: its parameters, and those arrays that cannot be noise. */
const ORIGINS = Int32Array.from({ length: 301 }, (_, i) => ((i * 37) % 41) - 20);
const positive = (length) => noise(new Random(2), length).map((value) => 0.1 + Math.abs(value));
const KERNEL_CASES = {
  descanWaves: [{ threads: 3 * 2 * 100, side: 10, modes: 2, sign: -1 }],
  compareCounts: [
    {
      ...{ threads: 3 * 144, side: 12, subpixels: 2, rows: 5, cols: 3, originRow: 5, originCol: 2 },
      ...{ countBytes: 1, isFloat: false, firstCount: 15, poisson: true },
      ...{ saturation: 6, readFloor: 0.3, unsharedNoise: 0.5 },
    },
    {
      counts: Uint32Array.from({ length: 15 }, (_, i) => 0x00010302 * (i % 4)),
      scales: positive(6),
      background: positive(144),
      intensities: positive(3 * 144).map((value) => 5000 * value),
    },
  ],
  toComplex: [{ threads: 301 }],
  realParts: [{ threads: 301 }],
  applySlopes: [{ threads: 393, modes: 2, pixels: 131 }],
  stepBackground: [{ threads: 301, length: 0.4 }],
  gatherObject: [
    {
      ...{ threads: 9 * 11, side: 6, modes: 2, patterns: 3, objectRows: 12, objectCols: 15, slice: 1 },
      ...{ boxTop: 2, boxLeft: 1, boxCols: 11 },
    },
    { windows: Uint32Array.of(2, 3, 5, 1, 4, 6) },
  ],
  gatherProbe: [{ threads: 2 * 100, side: 10, reach: 3, patterns: 3 }],
  tallyColumns: [{ threads: 3 * 10, side: 10, modes: 2 }],
  sumSpans: [{ threads: 131, span: 7, first: 5 }],
  weighGradient: [
    { threads: 3 * 77, pixels: 77, damping: 0.5, amplitudePenalty: 0.3, depthPenalty: 0.7, isFirst: false },
    { illumination: positive(3 * 77) },
  ],
  filterSlices: [
    { threads: 3 * 70, rows: 7, cols: 10, slices: 3, amplitudeGain: 0.3 },
    { rings: Uint32Array.from({ length: 70 }, (_, i) => i % 4) },
  ],
  stepObject: [{ threads: 301, length: 0.4, momentum: 0.6, damping: 0.5 }, { illumination: positive(301) }],
  stepProbe: [{ threads: 131, modes: 3, length: 0.4, momentum: 0.6, scattered: 2 }],
  shiftProbe: [{ threads: 3 * 2 * 7 * 10, rows: 7, cols: 10, modes: 2, scale: 0.5 }],
  transmit: [
    {
      threads: 3 * 2 * 7 * 10,
      rows: 7,
      cols: 10,
      modes: 2,
      objectRows: 12,
      objectCols: 15,
      slice: 1,
    },
    { corners: Uint32Array.of(0, 80, 33) },
  ],
  multiply: [{ threads: 1001, period: 77, scale: 3, conjugated: true }],
  intensity: [{ threads: 5 * 61, pixels: 61, modes: 3 }],
  ssbSpectrum: [
    { threads: 301, scale: 0.25 },
    { origins: ORIGINS, sums: noise(new Random(1), 80) },
  ],
  ssbTally: [
    { threads: 3, frequencies: 301, span: 128 },
    { origins: ORIGINS, sums: Float32Array.from({ length: 80 }, (_, i) => i * i) },
  ],
  ssbPhase: [{ threads: 999, level: 0.3 }],
};
const KERNELS = (await declaredKernels()).filter((kernel) => kernel.reference);

/** Every array after one launch. Each has spare elements, which no thread may touch. */
async function afterLaunch({ arrays }, kernel) {
  const [parameters, given = {}] = KERNEL_CASES[kernel.name];
  const random = new Random(5);
  using held = new DisposableStack();
  const named = Object.entries({ ...kernel.reads, ...kernel.writes }).map(([name, element]) => {
    const length = (kernel.lengths(parameters)[name] + 130) * (element === "complex" ? 2 : 1);
    const values = given[name] ?? (element === "u32" ? new Uint32Array(length).fill(7) : noise(random, length));
    return [name, held.use(arrays.upload(element, values))];
  });
  await arrays.launch(kernel, parameters, Object.fromEntries(named), {});
  return Promise.all(named.map(([, array]) => array.read()));
}

/** The forward model of multislice ptychography, for a batch of positions. Only the patterns come back. */
async function multislice({ arrays }, { shape, objectShape, modes, probe, slices, propagator, positions }) {
  const [rows, cols] = shape;
  const [objectRows, objectCols] = objectShape;
  const pixels = rows * cols;
  const threads = positions.length * modes * pixels;
  using fft = arrays.planFft(shape);
  using spectra = arrays.upload("complex", probe);
  using object = arrays.upload("complex", slices);
  using factors = arrays.upload("complex", propagator);
  using corners = arrays.upload(
    "u32",
    Uint32Array.from(positions, ([row, col]) => Math.round(row) * objectCols + Math.round(col)),
  );
  using shifts = arrays.upload(
    "complex",
    Float64Array.from(positions.flat(), (at) => at - Math.round(at)),
  );
  using waves = arrays.allocate("complex", threads);
  using exits = arrays.allocate("complex", threads);
  using patterns = arrays.allocate("f32", positions.length * pixels);

  await arrays.launch(
    SHIFT_PROBE,
    { threads, rows, cols, modes, scale: 1 / pixels },
    { probe: spectra, shifts, waves },
    {},
  );
  for (let slice = 0; slice < object.length / (objectRows * objectCols); slice++) {
    if (slice > 0)
      await arrays.launch(
        MULTIPLY,
        { threads, period: pixels, scale: 1 / pixels, conjugated: false },
        { factors, waves },
        {},
      );
    await fft.inverse(waves, {});
    await arrays.launch(
      TRANSMIT,
      { threads, rows, cols, modes, objectRows, objectCols, slice },
      { slices: object, corners, waves, exits },
      {},
    );
    await fft.forward(waves, {});
  }
  await arrays.launch(INTENSITY, { threads: patterns.length, pixels, modes }, { waves, patterns }, {});
  return patterns.read();
}

/** Bessel's function of the first kind, by its series. */
function bessel(order, x) {
  const n = Math.abs(order);
  let addend = Array.from({ length: n }).reduce((product, _, i) => (product * x) / 2 / (i + 1), 1);
  let sum = 0;
  for (let k = 1; k < 15; k++) {
    sum += addend;
    addend *= (-x * x) / 4 / k / (k + n);
  }
  return order < 0 && n % 2 ? -sum : sum;
}

/**
 * Slices that are phase gratings, exp(i a sin(2 pi g.x)), under a probe of a few beams. By Jacobi and Anger a grating
 * parts each beam into beams of amplitude J_n(a), so the patterns follow with no grid and no transform.
 */
function gratings() {
  const shape = [21, 26];
  const [rows, cols] = shape;
  const objectShape = [30, 33];
  const layers = [
    { g: [1, 0], strength: 0.7 },
    { g: [1, -1], strength: 0.5 },
    { g: [0, 2], strength: 0.3 },
  ];
  const beamsOfModes = [
    [
      { u: [0, 0], size: 1, angle: 0 },
      { u: [1, 0], size: 0.6, angle: 0.8 },
      { u: [0, -1], size: 0.5, angle: -2 },
    ],
    [
      { u: [-1, 1], size: 0.4, angle: 1 },
      { u: [0, 1], size: 0.3, angle: 0 },
    ],
  ];
  const positions = [
    [0, 0],
    [3.3, 6.75],
    [8.6, 1.1],
  ];
  const turns = (u, x) => (u[0] * x[0]) / rows + (u[1] * x[1]) / cols;
  // pi L dz |u|^2 at 300 kV, for 20 angstrom between slices and pixels of 0.15 angstrom.
  const fresnel = (u) => Math.PI * 0.0197 * 20 * ((u[0] / rows / 0.15) ** 2 + (u[1] / cols / 0.15) ** 2);
  const indexOf = (u) => modulo(u[0], rows) * cols + modulo(u[1], cols);
  const phasors = (count, angleAt) =>
    Array.from({ length: count }, (_, i) => [Math.cos(angleAt(i)), Math.sin(angleAt(i))]).flat();
  function spectrumOf(beams) {
    const spectrum = new Float64Array(2 * rows * cols);
    for (const { u, size, angle } of beams) {
      spectrum[2 * indexOf(u)] += size * Math.cos(angle);
      spectrum[2 * indexOf(u) + 1] += size * Math.sin(angle);
    }
    return spectrum;
  }

  const expected = new Float64Array(positions.length * rows * cols);
  const orders = Array.from({ length: 13 }, (_, i) => i - 6);
  for (const [index, position] of positions.entries()) {
    for (let beams of beamsOfModes) {
      for (const [slice, { g, strength }] of layers.entries())
        beams = beams.flatMap(({ u, size, angle }) =>
          orders.map((n) => ({
            u: [u[0] + n * g[0], u[1] + n * g[1]],
            size: size * bessel(n, strength),
            angle: angle - (slice > 0 ? fresnel(u) : 0) + 2 * Math.PI * n * turns(g, position),
          })),
        );
      for (const [i, part] of spectrumOf(beams).entries()) expected[index * rows * cols + (i >> 1)] += part * part;
    }
  }
  const slices = layers.flatMap(({ g, strength }) =>
    phasors(
      objectShape[0] * objectShape[1],
      (i) => strength * Math.sin(2 * Math.PI * turns(g, [Math.floor(i / objectShape[1]), i % objectShape[1]])),
    ),
  );
  const model = {
    shape,
    objectShape,
    positions,
    modes: beamsOfModes.length,
    probe: Float64Array.from(beamsOfModes.flatMap((beams) => [...spectrumOf(beams)])),
    slices: Float64Array.from(slices),
    propagator: Float64Array.from(
      phasors(rows * cols, (i) => -fresnel([signed(Math.floor(i / cols), rows), signed(i % cols, cols)])),
    ),
  };
  return { model, expected };
}

const { model, expected: knownPatterns } = gratings();

test("every array kernel has a case", () => {
  expect(Object.keys(KERNEL_CASES).sort()).toEqual(KERNELS.map(({ name }) => name));
});

test("the gratings' patterns depend on the propagation, so that a wrong one would show", async () => {
  const backward = model.propagator.map((value, i) => (i % 2 ? -value : value));
  expect(
    largestDifference(await multislice(reference, { ...model, propagator: backward }), knownPatterns),
  ).toBeGreaterThan(0.01);
});

test("an array that is too short, of another kind, freed, foreign or given twice is refused by name", async () => {
  const { arrays } = reference;
  const waves = arrays.allocate("complex", 10);
  const freed = arrays.allocate("complex", 10);
  freed[Symbol.dispose]();
  const foreign = new arrays.constructor({ ...arrays.device }).allocate("complex", 10);
  const launch = (factors) =>
    arrays.launch(MULTIPLY, { threads: 10, period: 5, scale: 1, conjugated: false }, { factors, waves }, {});
  const refusals = [
    [arrays.allocate("complex", 4), `multiply's array "factors" needs 5 elements, and has 4`],
    [arrays.allocate("f32", 10), "must be complex, not f32"],
    [freed, "was freed"],
    [foreign, "on another device"],
    [waves, "cannot be given twice"],
  ];
  for (const [factors, message] of refusals)
    expect(await launch(factors).catch((error) => error.message)).toContain(message);
  expect(
    await arrays
      .planFft([2, 2])
      .forward(waves, {})
      .catch((error) => error.message),
  ).toContain("whole images");
  expect(() => waves.write(new Float32Array(22))).toThrow("needs 11 elements");
});

describe.each([{ name: "reference", test: needing(true), open: async () => reference }, ...BACKENDS])(
  "$name",
  ({ test, open }) => {
    test("device arrays start as zeros, and give back what was written", async () => {
      const { arrays } = await open();
      using whole = arrays.allocate("i32", 5);
      using empty = arrays.allocate("complex", 0);
      whole.write(Int32Array.of(-(2 ** 31), 2 ** 31 - 1, -1));
      expect([...(await whole.read())]).toEqual([-(2 ** 31), 2 ** 31 - 1, -1, 0, 0]);
      expect([(await whole.read(2)).length, (await empty.read()).length]).toEqual([2, 0]);
    });

    test("device arrays: batched transforms of any shape are the sums that define them", async () => {
      const { arrays } = await open();
      const random = new Random(3);
      for (const shape of [
        [1, 1],
        [1, 9],
        [32, 20],
        [31, 17],
        [37, 64],
        [49, 30],
        [48, 14],
        [2, 1021],
        [1024, 2],
        [3, 1031],
        [1536, 2],
        [1, 2048],
      ]) {
        const [rows, cols] = shape;
        const pixels = rows * cols;
        const given = noise(random, 2 * 3 * pixels);
        using fft = arrays.planFft(shape);
        using values = arrays.upload("complex", given);
        await fft.forward(values, {}, 2);
        const spectra = await values.read();
        expect(largestDifference(spectra.subarray(4 * pixels), given.subarray(4 * pixels))).toBe(0);
        for (let trial = 0; trial < 8; trial++) {
          const index = random.below(2 * pixels);
          const sum = [0, 0];
          for (let i = 0; i < pixels; i++) {
            const angle =
              -2 *
              Math.PI *
              ((Math.floor(index / cols) * Math.floor(i / cols)) / rows + ((index % cols) * (i % cols)) / cols);
            const [re, im] = given.subarray(2 * (index - (index % pixels) + i));
            sum[0] += re * Math.cos(angle) - im * Math.sin(angle);
            sum[1] += re * Math.sin(angle) + im * Math.cos(angle);
          }
          expect(largestDifference(spectra.subarray(2 * index, 2 * index + 2), sum), `${shape}`).toBeLessThan(
            1e-5 * Math.sqrt(pixels),
          );
        }
        await fft.inverse(values, {}, 2);
        const back = (await values.read(2 * pixels)).map((value) => value / pixels);
        expect(largestDifference(back, given.subarray(0, 4 * pixels)), `${shape}`).toBeLessThan(2e-5);
      }
    });

    test("device arrays: each kernel does what its reference does, and no more", async () => {
      const backend = await open();
      for (const kernel of KERNELS) {
        const actual = await afterLaunch(backend, kernel);
        for (const [i, values] of (await afterLaunch(reference, kernel)).entries())
          expect(largestDifference(actual[i], values), kernel.name).toBeLessThanOrEqual(
            values instanceof Float64Array ? 2e-6 * largest(values) : 0,
          );
      }
    });

    test("device arrays: a multislice through three gratings gives the patterns of Bessel's functions", async () => {
      expect(largestDifference(await multislice(await open(), model), knownPatterns)).toBeLessThan(1e-5);
    });
  },
);
