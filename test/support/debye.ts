// Patterns by Debye's sum over the atoms of a gold particle, and of a glass of packed spheres.
import { wrap } from "../../mod.ts";
import { scatteringFactorOf } from "../../src/core/crystal/scattering.ts";
import { Random } from "../../src/core/random.ts";
import { poisson } from "./nanobeam.ts";
import { once } from "./tools.ts";

const Q_STEP = 0.02;
const Q = Float64Array.from({ length: 1500 }, (_, i) => (i + 0.5) * Q_STEP);
const factorOf = (element) => {
  const factor = scatteringFactorOf(element);
  return Q.map((q) => factor(q / (2 * Math.PI)));
};

/** Atoms are `{ element, at }`. `motion` is the standard deviation that heat gives each distance. */
function specimenOf(atoms, motion) {
  const factors = Object.fromEntries(
    [...new Set(atoms.map(({ element }) => element))].map((own) => [own, factorOf(own)]),
  );
  const pairs = new Map();
  for (const [i, a] of atoms.entries())
    for (const b of atoms.slice(0, i)) {
      const key = `${[a.element, b.element].sort()},${Math.round(200 * Math.hypot(...a.at.map((x, k) => x - b.at[k])))}`;
      pairs.set(key, (pairs.get(key) ?? 0) + 2 / atoms.length);
    }
  const between = new Float64Array(Q.length);
  for (const [key, share] of pairs) {
    const [a, b, steps] = key.split(",");
    const [first, second, r] = [factors[a], factors[b], steps / 200];
    for (let i = 0; i < Q.length; i++) between[i] += (share * first[i] * second[i] * Math.sin(Q[i] * r)) / (Q[i] * r);
  }
  const moment = (power) =>
    Q.map((_, i) => atoms.reduce((sum, { element }) => sum + factors[element][i] ** power, 0) / atoms.length);
  const [mean, meanSquare] = [moment(1), moment(2)];
  const warm = between.map((value, i) => value * Math.exp(-0.5 * (motion * Q[i]) ** 2));
  // The particle's own shape scatters under 0.6 / Å, and is left out.
  const reduced = Q.map((q, i) => (q < 0.6 ? -q : (q * warm[i]) / mean[i] ** 2));
  const intensity = Q.map((q, i) => Math.max(0, meanSquare[i] + (mean[i] ** 2 * reduced[i]) / q));
  const pdfAt = (r, end) =>
    Q.reduce(
      (sum, q, i) =>
        sum + (q < end ? (reduced[i] * Math.sin(q * r) * Math.sin((Math.PI * q) / end) * end) / (Math.PI * q) : 0),
      0,
    ) *
    (2 / Math.PI) *
    Q_STEP;
  /** The highest point between two distances, of G(r) from a perfect measurement out to `end`. */
  function peakIn([least, most], end) {
    const tried = Array.from({ length: 200 * (most - least) }, (_, i) => least + i / 200).map((r) => ({
      r,
      height: pdfAt(r, end),
    }));
    return tried.reduce((a, b) => (b.height > a.height ? b : a));
  }
  return { intensity, peakIn };
}

export const GOLD_DISTANCES = [4.078 / Math.SQRT2, 4.078];

export const gold = once(() => {
  const atoms = [];
  for (let i = 0; i < 13 ** 3; i++) {
    const steps = [i % 13, Math.floor(i / 13) % 13, Math.floor(i / 169)].map((step) => step - 6);
    if ((steps[0] + steps[1] + steps[2]) % 2 === 0 && Math.hypot(...steps) < 6.1)
      atoms.push({ element: "Au", at: steps.map((step) => 2.039 * step) });
  }
  return specimenOf(atoms, 0.1);
});

/** Zr2Cu: spheres that are pulled together, and push each other apart. */
export const glass = once(() => {
  const random = new Random(5);
  const atoms = Array.from({ length: 420 }, (_, i) => ({
    element: i % 3 ? "Zr" : "Cu",
    radius: i % 3 ? 1.6 : 1.3,
    at: [0, 0, 0].map(() => 6 * random.normal()),
  }));
  for (let round = 0; round < 150; round++) {
    for (const [i, { at, radius }] of atoms.entries()) {
      for (let k = 0; k < 3; k++) at[k] *= round < 130 ? 0.994 : 0.9995;
      for (let j = 0; j < i; j++) {
        const other = atoms[j].at;
        const push =
          ((radius + atoms[j].radius) /
            Math.sqrt((at[0] - other[0]) ** 2 + (at[1] - other[1]) ** 2 + (at[2] - other[2]) ** 2) -
            1) /
          2;
        for (let k = 0; push > 0 && k < 3; k++) {
          const move = push * (at[k] - other[k]);
          at[k] += move;
          other[k] -= move;
        }
      }
    }
  }
  return specimenOf(atoms, 0.12);
});

/**
 * Counts behind a stop, 2% elliptical. `edgeQ` lies at the detector's edge, `dose` is for a pixel at the highest ring, and
 * `swellAt` gives how much longer the distances are at a position, or 0 for a hole. `extra` adds a share of that ring's level.
 */
export function recorded({ intensity }, given = {}) {
  const {
    scanShape = [1, 1],
    side = 128,
    edgeQ = 12,
    dose = 2e4,
    swellAt = () => 1,
    extra = () => 0,
    seed = 1,
  } = given;
  const random = new Random(seed);
  const pixelQ = edgeQ / (side / 2);
  const highest = Math.max(...intensity.subarray(1.5 / Q_STEP));
  function levelAt(pixel, swell) {
    const [down, across] = [Math.floor(pixel / side) - side / 2 - 0.3, (pixel % side) - side / 2 + 1.4];
    const q = pixelQ * Math.hypot(1.01 * down, across / 1.01);
    if (!swell || q < 0.9 || (across < 0 && Math.abs(down) < 2.5)) return 0;
    const at = (q * swell) / Q_STEP - 0.5;
    const low = Math.floor(at);
    return dose * ((intensity[low] + (at - low) * (intensity[low + 1] - intensity[low])) / highest + extra(q));
  }
  const data = new Uint32Array(scanShape[0] * scanShape[1] * side ** 2).map((_, at) =>
    poisson(random, levelAt(at % side ** 2, swellAt(Math.floor(at / side ** 2)))),
  );
  const array = { dtype: "uint32", shape: [...scanShape, side, side], data };
  const calibration = { pixelPerAngstrom: pixelQ / (2 * Math.PI) };
  return { array, calibration, scan: wrap(array, { calibration }) };
}
