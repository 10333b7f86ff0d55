// Ptychography's gradient against finite differences, and one whole step of every back end against the reference.
import { describe, expect, test } from "bun:test";
import { gradientOn } from "../../src/analyses/ptycho/gradient/gradient.ts";
import { NEVER_CLIPS, PLACEMENT, TALLIES } from "../../src/analyses/ptycho/gradient/model.ts";
import { onGrid, quickLength } from "../../src/analyses/ptycho/solve/layout.ts";
import { filterOf } from "../../src/analyses/ptycho/step/filter.ts";
import { Stepper } from "../../src/analyses/ptycho/step/stepper.ts";
import { reference } from "../../src/compute/reference/reference.ts";
import { bytesOf, zeros } from "../../src/core/arrays.ts";
import { frequencyIndex } from "../../src/core/geometry.ts";
import { dot } from "../../src/core/maths.ts";
import { Random } from "../../src/core/random.ts";
import { BACKENDS } from "../support/backends.ts";
import { largestDifference } from "../support/tools.ts";

const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);

/** Nothing in it fits anything else, so every term of the gradient is large. */
function randomCase({
  side,
  slices,
  modes,
  patterns,
  detectorShape,
  subpixels = 1,
  dtype,
  poisson,
  descan = 1,
  camera = {},
}) {
  const random = new Random(side + slices);
  const values = (length, draw) => Float64Array.from({ length }, (_, i) => Math.fround(draw(i)));
  const reach = Math.floor(side / 5);
  const objectShape = [quickLength(side + 17), quickLength(side + 16)];
  const pixels = detectorShape[0] * detectorShape[1];
  const grid = { side, subpixels, origin: detectorShape.map((length) => Math.floor(0.45 * length * subpixels)) };
  const perPixel = (draw) => onGrid(grid, detectorShape, values(pixels, draw));
  const support = values(side * side, (i) =>
    [Math.floor(i / side), i % side].every((index) => Math.abs(frequencyIndex(index, side)) <= reach),
  );
  const transfer = (width) =>
    values(side * side, (i) =>
      Math.exp(
        (-width * (frequencyIndex(Math.floor(i / side), side) ** 2 + frequencyIndex(i % side, side) ** 2)) / side ** 2,
      ),
    );
  const { saturation = NEVER_CLIPS, readFloor = 0, dark = 0, spreading, sharpening } = camera;
  const angles = values(side * side, () => random.normal());
  const counts = zeros(dtype, 4 * Math.ceil((patterns * pixels) / 4)).map(() => random.below(random.below(30) + 1));
  if (dtype === "float32") counts.set([Number.NaN, Number.POSITIVE_INFINITY, -3], 5);
  const placement = () => [
    ...[random.below(10), random.below(17), random.uniform() - 0.5, random.uniform() - 0.5],
    ...[descan * random.normal(), descan * random.normal(), 1 + random.uniform(), 1 + random.uniform()],
  ];
  return {
    poisson,
    support,
    counts: new Uint32Array(bytesOf(counts).slice().buffer),
    placements: Float64Array.from(Array.from({ length: patterns }, placement).flat()),
    logObject: values(2 * slices * objectShape[0] * objectShape[1], (i) => (i % 2 ? 0.5 : 0.1) * random.normal()),
    probe: values(2 * modes * side * side, (i) => 3 * support[(i >> 1) % support.length] * random.normal()),
    background: perPixel(() => 0.5 + random.uniform()),
    model: {
      ...{ ...grid, slices, modes, reach, objectShape, detectorShape, dtype },
      propagator: values(2 * side * side, (i) => (i % 2 ? Math.sin : Math.cos)(angles[i >> 1])),
      gains: perPixel((pixel) => (pixel % 11 === 3 ? 0 : 0.5 + random.uniform())),
      darks: perPixel((pixel) => dark * (1 + (pixel % 3))),
      ...{ saturation, readFloor, unsharedNoise: 0.6 },
      blur: spreading && { spreading: transfer(spreading), sharpening: transfer(sharpening) },
    },
  };
}

/** The sums of the gradient and, if it is to step, the state after that. */
async function outcomeOf({ arrays }, given, steps = false) {
  const { model, placements, support } = given;
  const patterns = placements.length / PLACEMENT.length;
  const aperture = { wavelengthAngstrom: 0.025, radius: 0.8, pixel: 0.05 };
  const filter = filterOf({ objectShape: model.objectShape, pixelAngstrom: 0.25, aperture }, model.slices, 10);
  using stepper = new Stepper(arrays, model, patterns + 1, { filter, support, backgroundRates: model.gains });
  // The tables are replaced, as a slab's fit replaces them.
  const zeros = (table) => table.map(() => 0);
  const blur = model.blur && { spreading: zeros(model.blur.spreading), sharpening: zeros(model.blur.sharpening) };
  using gradient = gradientOn(arrays, { ...model, propagator: zeros(model.propagator), blur }, stepper.state);
  gradient.setPropagator(model.propagator);
  if (blur) gradient.setBlur(model.blur);
  using counts = arrays.upload("u32", given.counts);
  const read = async (...names) =>
    Object.fromEntries(await Promise.all(names.map(async (name) => [name, await stepper.state[name].read()])));
  await stepper.write({ ...given, total: given.logObject }, {});
  await gradient.add({ counts, placements, first: 1 }, given.poisson, {});
  const sums = await read("objectGradient", "illumination", "probeGradient", "backgroundGradient", "tallies");
  const tallyOf = (first) => sums.tallies.filter((_, at) => at >= TALLIES && at % TALLIES === first);
  const outcome = { ...sums, tallies: tallyOf(0), byRow: tallyOf(1), byCol: tallyOf(2) };
  if (!steps) return outcome;
  const penalties = { amplitudeGain: 0.3, amplitudePenalty: 0.1, depthPenalty: 0.02, isFirst: false };
  await stepper.stepObject({ length: 0.25, momentum: 0.5, damping: 500, ...penalties }, {});
  await stepper.stepProbe({ length: 0.05, momentum: 0.5, scattered: 10 }, {});
  await stepper.stepBackground(0.05, {});
  const spectra = await (await stepper.spectra({})).read();
  return {
    ...outcome,
    spectra,
    ...(await read("total", "object", "objectVelocity", "probe", "probeVelocity", "background")),
  };
}

const CASES = [
  { side: 16, slices: 3, modes: 2, patterns: 9, detectorShape: [13, 15], dtype: "uint8", poisson: true },
  {
    side: 32,
    slices: 2,
    modes: 1,
    patterns: 3,
    detectorShape: [9, 10],
    subpixels: 3,
    dtype: "float32",
    poisson: false,
  },
  {
    ...{ side: 16, slices: 2, modes: 2, patterns: 3, detectorShape: [14, 15], dtype: "uint16", poisson: true },
    camera: { dark: 0.6, readFloor: 0.4, spreading: 9, sharpening: 9 },
  },
  {
    ...{
      side: 32,
      slices: 1,
      modes: 2,
      patterns: 3,
      detectorShape: [15, 13],
      dtype: "uint8",
      poisson: true,
      subpixels: 2,
    },
    camera: { dark: 0.6, readFloor: 0.4, saturation: 12, spreading: 20, sharpening: -3 },
  },
  {
    ...{ side: 16, slices: 1, modes: 1, patterns: 2, detectorShape: [16, 16], dtype: "float32", poisson: false },
    camera: { dark: 0.2, readFloor: 0.1, saturation: 9, spreading: 5, sharpening: -2 },
  },
  { side: 48, slices: 1, modes: 1, patterns: 2, detectorShape: [48, 47], dtype: "uint16", poisson: true, descan: 0 },
].map(randomCase);

describe.each(CASES.slice(0, 3))("finite differences of the reference's loss, case %#", (given) => {
  const { side, subpixels, detectorShape } = given.model;
  const random = new Random(9);
  const noiseLike = (values) => values.map((value) => value && random.normal());
  const alongPlacements = (part) => given.placements.map((_, at) => (at % PLACEMENT.length === part ? at % 5 : 0));
  const byPosition = (slopes, part, direction) =>
    dot(
      slopes,
      direction.filter((_, at) => at % PLACEMENT.length === part),
    );
  const ofPixels = new Float64Array(detectorShape[0] * detectorShape[1]).map(() => random.normal());

  test.each([
    [
      "the object",
      "logObject",
      noiseLike(given.logObject),
      (sums, way) => (2 * dot(sums.objectGradient, way)) / side ** 2,
    ],
    ["the probe", "probe", noiseLike(given.probe), (sums, way) => 2 * dot(sums.probeGradient, way)],
    [
      "the background",
      "background",
      onGrid(given.model, detectorShape, ofPixels),
      (sums, way) => dot(sums.backgroundGradient, way) / subpixels ** 2,
    ],
    [
      "the rows",
      "placements",
      alongPlacements(PLACEMENT.shift),
      (sums, way) => byPosition(sums.byRow, PLACEMENT.shift, way),
    ],
    [
      "the columns",
      "placements",
      alongPlacements(PLACEMENT.shift + 1),
      (sums, way) => byPosition(sums.byCol, PLACEMENT.shift + 1, way),
    ],
  ])("agree with its gradient by %s", async (_, name, direction, slopeOf) => {
    const lossAt = async (distance) => {
      const moved = given[name].map((value, at) => value + distance * direction[at]);
      return (await outcomeOf(reference, { ...given, [name]: moved })).tallies.reduce((a, b) => a + b);
    };
    const measured = ((await lossAt(1e-6)) - (await lossAt(-1e-6))) / 2e-6;
    expect(Math.abs(measured)).toBeGreaterThan(0.1);
    expect(slopeOf(await outcomeOf(reference, given), direction) / measured).toBeCloseTo(1, 5);
  });
});

/** Between them these take every butterfly of the tuned transform. */
const WIDE_CASES = [64, 80, 96, 112, 128, 144, 160].map((side) =>
  randomCase({
    side,
    slices: 2,
    modes: 1,
    patterns: 2,
    detectorShape: [side - 3, side],
    dtype: "uint32",
    poisson: true,
  }),
);
const expected = new Map();

describe.each(BACKENDS)("$name", (build) => {
  build.test("one step of ptychography is within 1e-4 of the reference's", async () => {
    const backend = await build.open();
    for (const given of /^cpu(?!.*(Sanitizer|qemu))/.test(build.name) ? [...CASES, ...WIDE_CASES] : CASES) {
      const steps = CASES.includes(given);
      if (!expected.has(given)) expected.set(given, await outcomeOf(reference, given, steps));
      const outcome = await outcomeOf(backend, given, steps);
      const beyond = Object.entries(expected.get(given))
        .map(([name, values]) => [given.model.side, name, largestDifference(outcome[name], values) / largest(values)])
        .filter(([, , error]) => !(error < 1e-4));
      expect(beyond).toEqual([]);
    }
  });
});
