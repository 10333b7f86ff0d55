// A disk that a lattice deflects, and the detectors that record it.
import { wrap } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { poisson } from "./nanobeam.ts";

export const SCAN = [16, 18];
export const SIDE = 48;
const PIXELS = SIDE * SIDE;
const FRAMES = SCAN[0] * SCAN[1];

export const DETECTORS = {
  direct: { units: 240, blur: 0.45, pedestal: 2.5, read: 0.04, stripes: 0.1, darkPattern: 0.05, gain: 0.02 },
  scintillator: {
    type: Uint16Array,
    units: 9,
    blur: 0.8,
    glow: 0.15,
    spread: 0.4,
    pedestal: 11,
    read: 0.45,
    rowNoise: 0.1,
    darkPattern: 0.1,
    gain: 0.03,
    afterglow: 0.02,
  },
  unblurred: { type: Int16Array, units: 30, pedestal: -1.5, read: 0.05 },
};

/** The mean number of electrons. `shade` gives the share of them that the specimen lets through. */
export function intensities(dose, { radius = 9, shade = () => 1 } = {}) {
  const values = new Float64Array(FRAMES * PIXELS);
  for (let position = 0; position < FRAMES; position++) {
    const [row, col] = [Math.floor(position / SCAN[1]), position % SCAN[1]];
    const frame = values.subarray(position * PIXELS, (position + 1) * PIXELS);
    const through = shade(row, col);
    for (let pixel = 0; pixel < PIXELS; pixel++) {
      const [down, across] = [Math.floor(pixel / SIDE) - 23.2, (pixel % SIDE) - 24.4];
      const tilt = (0.4 * (down * Math.sin(0.9 * row) + across * Math.sin(0.7 * col))) / radius;
      const inside = Math.min(1, Math.max(0, radius + 0.5 - Math.hypot(down, across)));
      frame[pixel] = dose * through * ((0.95 * inside * (1 + tilt)) / (Math.PI * radius ** 2) + 0.05 / PIXELS);
    }
  }
  return values;
}

export function counted(means, seed = 1) {
  const random = new Random(seed);
  return Uint16Array.from(means, (mean) => poisson(random, mean));
}

export const frameOf = (values, row, col) =>
  values.subarray((row * SCAN[1] + col) * PIXELS, (row * SCAN[1] + col + 1) * PIXELS);

export const scanOf = (data, options) => wrap({ data, shape: [...SCAN, SIDE, SIDE] }, options);

function blurred(frame, sigma) {
  if (!sigma) return frame;
  const reach = Math.ceil(3 * sigma);
  const weights = Float64Array.from({ length: 2 * reach + 1 }, (_, at) => Math.exp(-0.5 * ((at - reach) / sigma) ** 2));
  const total = weights.reduce((a, b) => a + b);
  const transposedBlur = (values) => {
    const out = new Float64Array(PIXELS);
    for (let pixel = 0; pixel < PIXELS; pixel++) {
      const [row, col] = [Math.floor(pixel / SIDE), pixel % SIDE];
      for (let at = -reach; at <= reach && values[pixel] !== 0; at++)
        out[((col + at + SIDE) % SIDE) * SIDE + row] += (weights[at + reach] * values[pixel]) / total;
    }
    return out;
  };
  return transposedBlur(transposedBlur(frame));
}

/** All but `units`, `blur` and `clip` are in electrons, or are shares. */
export function recorded(electrons, detector, seed = 2) {
  const { type = Float32Array, units = 1, blur = 0, glow = 0, spread = 0, pedestal = 0, read = 0 } = detector;
  const { stripes = 0, darkPattern = 0, rowNoise = 0, gain = 0, afterglow = 0, clip = Infinity } = detector;
  const random = new Random(seed);
  const noise = (length, size) => Float64Array.from({ length }, () => size * random.normal());
  const [ofColumn, ofPixel, gains] = [noise(SIDE, stripes), noise(PIXELS, darkPattern), noise(PIXELS, gain)];
  const out = new type(electrons.length);
  let last = new Float64Array(PIXELS);
  for (let first = 0; first < out.length; first += PIXELS) {
    const charge = Float64Array.from(
      electrons.subarray(first, first + PIXELS),
      (count) => count && count + spread * Math.sqrt(count) * random.normal(),
    );
    const [core, tail, ofRow] = [blurred(charge, blur), blurred(charge, glow && 4), noise(SIDE, rowNoise)];
    last = last.map((kept, at) => afterglow * kept + (1 - afterglow) * ((1 - glow) * core[at] + glow * tail[at]));
    for (let at = 0; at < PIXELS; at++) {
      const dark = pedestal + ofColumn[at % SIDE] + ofPixel[at] + ofRow[Math.floor(at / SIDE)] + read * random.normal();
      const value = Math.min(clip, units * ((1 + gains[at]) * last[at] + dark));
      out[first + at] = type === Float32Array ? value : Math.max(type === Int16Array ? -32768 : 0, Math.round(value));
    }
  }
  return out;
}
