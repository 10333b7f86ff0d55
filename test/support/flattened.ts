// Flattened scans of small made-up specimens, with counting noise.
import { Random } from "../../src/core/random.ts";

const SIDE = 4;
const PIXELS = SIDE * SIDE;

function waves(random, count, wavenumber) {
  const terms = Array.from({ length: count }, () => [
    wavenumber * random.normal(),
    wavenumber * random.normal(),
    2 * Math.PI * random.uniform(),
  ]);
  return (row, col) =>
    terms.reduce((sum, [y, x, phase]) => sum + Math.cos(y * row + x * col + phase), 0) / count ** 0.5;
}

function lattice(random, period, angle, axes) {
  const phases = Array.from({ length: axes }, () => 2 * Math.PI * random.uniform());
  return (row, col) =>
    phases.reduce((sum, phase, axis) => {
      const along = angle + (Math.PI * axis) / axes;
      return sum + Math.cos(((2 * Math.PI) / period) * (row * Math.sin(along) + col * Math.cos(along)) + phase);
    }, 0) / axes;
}

/** A field, with its slopes, as an atom's potential deflects the beam. */
const withSlopes = (field) => [
  field,
  (row, col) => 2 * (field(row + 0.5, col) - field(row - 0.5, col)),
  (row, col) => 2 * (field(row, col + 0.5) - field(row, col - 0.5)),
];

/** Each gives the few fields over the scan on which a pattern depends. */
export const SPECIMENS = {
  glass: (random) => withSlopes(waves(random, 24, 0.2 + 0.5 * random.uniform())),
  crystal: (random) =>
    withSlopes(lattice(random, 5 + 12 * random.uniform(), 7 * random.uniform(), 2 + random.below(2))),
  /** Its period divides most rows, so that nothing jumps at their ends. */
  alignedCrystal: (random) => withSlopes(lattice(random, [4, 8, 16, 32][random.below(4)], 0, 2)),
  /** In a vacuum, so that the scan's edges are all alike. */
  particle(random, [rows, cols]) {
    const radius = Math.min(rows, cols) * (0.12 + 0.1 * random.uniform());
    const [y, x] = [rows, cols].map((length) => (length - 1) / 2 + random.below(2) * random.normal());
    return withSlopes((row, col) => 1.5 * Math.exp(-((((row - y) ** 2 + (col - x) ** 2) / radius ** 2) ** 2) / 2));
  },
  stripes: (random) => withSlopes(lattice(random, 4 + random.below(20), (random.below(8) * Math.PI) / 8, 1)),
  grains(random) {
    const fields = [waves(random, 6, 0.15), waves(random, 6, 0.15), waves(random, 6, 0.15)];
    return fields.map((field) => (row, col) => Math.sign(field(row, col)) / 2);
  },
  descan: (_, [rows, cols]) => [(row) => row / rows, (_, col) => col / cols],
  vacuum: () => [],
};

/** `spoil` multiplies the frame at a place in its row, and `scans` repeats the whole. */
export function flattened(specimen, shape, seed, options = {}) {
  const { dose = 400, serpentine = false, flyback = 0, spoil = () => 1, scans = 1 } = options;
  const random = new Random(seed);
  const fields = SPECIMENS[specimen](random, shape);
  const responses = fields.map(() => Array.from({ length: PIXELS }, () => 0.25 * random.normal()));
  const [rows, cols] = shape;
  const count = scans * rows * (cols + flyback);
  const data = new Float32Array(count * PIXELS);
  for (let frame = 0; frame < count; frame++) {
    const row = Math.floor(frame / (cols + flyback)) % rows;
    const place = frame % (cols + flyback);
    const col = place >= cols ? cols / 2 : serpentine && row % 2 ? cols - 1 - place : place;
    const values = fields.map((field) => field(row, col));
    for (let pixel = 0; pixel < PIXELS; pixel++) {
      const level =
        dose * spoil(place) * Math.exp(values.reduce((sum, value, at) => sum + value * responses[at][pixel], 0));
      data[frame * PIXELS + pixel] = Math.max(0, Math.round(level + Math.sqrt(level) * random.normal()));
    }
  }
  return { dtype: "float32", shape: [count, SIDE, SIDE], data };
}
