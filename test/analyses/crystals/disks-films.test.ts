// Crystals on a support film, and crystals whose disks nearly touch.
import { expect, test } from "bun:test";
import { disks, strain, wrap } from "../../../mod.ts";
import { mean } from "../../../src/core/maths.ts";
import { counted, drawLattice, flatDisk } from "../../support/spots.ts";

const SIDE = 128;
const BEAM = [SIDE / 2 - 0.7, SIDE / 2 + 0.6];

/** Each pattern fills a row of four positions. */
function scanOf(patterns) {
  const frames = Array.from({ length: 4 * patterns.length }, (_, i) => [...counted(patterns[i >> 2], i)]);
  return wrap({ dtype: "uint16", shape: [patterns.length, 4, SIDE, SIDE], data: Uint16Array.from(frames.flat()) });
}

test.each([
  [4, 12],
  [6, 30],
])("a film's halo gives no disks of radius %d, and a particle's disks on it stay", async (radiusPx, haloHeight) => {
  const lattice = { side: SIDE, spacing: [24, 10], profile: flatDisk(radiusPx), background: 1 };
  const onFilm = (value, at) => {
    const awayPx = Math.hypot(Math.floor(at / SIDE) - BEAM[0], (at % SIDE) - BEAM[1]);
    return value + haloHeight * Math.exp(-0.5 * ((awayPx - 26) / (0.8 * radiusPx)) ** 2);
  };
  const particle = drawLattice({ ...lattice, height: 25, beam: 20 }).map(onFilm);
  const film = drawLattice({ ...lattice, height: 1e-6, beam: 5e8 }).map(onFilm);
  const { arrays, results } = await disks(scanOf([particle, film, film]));
  const orders = Array.from(arrays.peak_errors.data, (_, i) => {
    const [down, across] = BEAM.map((part, axis) => arrays.peaks.data[3 * i + axis] - part);
    return [(24 * down + 10 * across) / 26 ** 2, (24 * across - 10 * down) / 26 ** 2];
  });
  const inParticle = orders.slice(0, Number(arrays.peak_offsets.data[4]));
  const onHalo = inParticle.filter((order) => Math.abs(Math.hypot(...order) - 1) < 0.2);
  expect(onHalo.length).toBe(4 * 4);
  expect(onHalo.flat().every((index) => Math.abs(index - Math.round(index)) < 0.05)).toBe(true);
  expect(orders.length - inParticle.length).toBeLessThan(8 + 3);
  expect(results.confidence).toBe("high");
});

test.each([
  [5, 1],
  [9, 2],
  [9, 5],
])(
  "disks of radius %d that are %d pixels apart are a crystal's, and the strain's error holds",
  async (radiusPx, gapPx) => {
    const spacing = [0.96, 0.28].map((part) => part * (2 * radiusPx + gapPx));
    const patterns = [0, 0.02].map((rr) =>
      drawLattice({ side: SIDE, spacing, profile: flatDisk(radiusPx), background: 2, height: 300, rr }),
    );
    const found = await disks(scanOf(patterns));
    expect([found.results.confidence, found.warnings]).toEqual(["high", []]);
    const { arrays } = await strain(found, { rotationDeg: 0, reference: { rows: [0, 1], cols: [0, 4] } });
    const [measured, error] = [arrays.strain_rr, arrays.strain_rr_error].map(({ data }) => mean(data.subarray(4)));
    const miss = Math.abs(measured - 0.02);
    expect(miss).toBeLessThan(2 * error);
    expect(error).toBeLessThan(2 * miss + 0.0003);
  },
);
