// Spots on a phosphor camera, behind stops that cast little shadow, and the lumps of a glass.
import { expect, test } from "bun:test";
import { disks, wrap } from "../../../mod.ts";
import { Random } from "../../../src/core/random.ts";
import { addSpot, blurred, counted, gaussianSpot } from "../../support/spots.ts";

const SIDE = 128;
const BEAM = [62.3, 66.6];
const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const placeOf = (at) => [Math.floor(at / SIDE), at % SIDE];
const pictureOf = (valueAt) => new Float64Array(SIDE * SIDE).map((_, at) => valueAt(placeOf(at)));
const glowOf = (height) => pictureOf((place) => 0.03 + height / (1 + (apart(place, BEAM) / 8) ** 2) ** 1.3);

function phosphor(pattern, fullScale, seed) {
  const electrons = counted(pattern, seed);
  const [core, tail] = [1, 4].map((sigmaPx) => blurred(electrons, SIDE, sigmaPx));
  const random = new Random(seed + 100);
  return Uint8ClampedArray.from(
    core,
    (value, at) => ((0.8 * value + 0.2 * tail[at]) * 245) / fullScale + 8 + 1.5 * random.normal(),
  );
}

const wires = ([row, col]) =>
  apart([row, col], BEAM) < 8.4 || Math.abs(Math.abs(row - BEAM[0]) - Math.abs(col - BEAM[1])) < 1.7;

test.each([
  [
    "faint soft spots on a glow",
    { profile: gaussianSpot(3), height: 44, glow: 75, fullScale: 82, side: 8, falloff: 2.5 },
  ],
  ["small spots about a beam that has bloomed", { profile: gaussianSpot(1.5), height: 470, glow: 200, fullScale: 170 }],
  ["spots about a stop on wires", { profile: gaussianSpot(2.3), height: 70, glow: 70, fullScale: 130, stop: wires }],
])(
  "a phosphor camera gives its %s, and no others",
  async (_, { profile, height, glow, fullScale, side = 4, falloff = 3.5, stop = () => false }) => {
    const pattern = glowOf(glow);
    const spots = [];
    for (let h = -3; h <= 3; h++) {
      for (let k = -3; k <= 3; k++) {
        spots.push([BEAM[0] + 20 * h - 5.5 * k, BEAM[1] + 5.5 * h + 20 * k]);
        addSpot(pattern, SIDE, spots.at(-1), height * (h || k ? Math.exp(-(h * h + k * k) / falloff) : 6), profile);
      }
    }
    const passed = pattern.map((value, at) => (stop(placeOf(at)) ? 0.002 * value : value));
    const data = new Uint8Array(
      Array.from({ length: side ** 2 }, (_, seed) => [...phosphor(passed, fullScale, seed)]).flat(),
    );
    const { peaks, peak_offsets } = (await disks(wrap({ dtype: "uint8", shape: [side, side, SIDE, SIDE], data })))
      .arrays;
    const found = Array.from({ length: Number(peak_offsets.data[side ** 2]) }, (_, i) => peaks.data.subarray(3 * i));
    const clear = spots.filter((spot) => apart(spot, BEAM) < 48 && !stop(spot));
    const near = (places) => found.filter((place) => places.some((spot) => apart(spot, place) < 2)).length;
    expect(near(clear) / (side ** 2 * clear.length)).toBeGreaterThan(0.9);
    expect(near(spots) / found.length).toBeGreaterThan(0.95);
  },
);

test.each([
  ["lumps that lie anywhere on a halo are not taken for Bragg disks", false, "low"],
  ["spots as faint that lie in Friedel pairs are", true, "high"],
])("%s", async (_, isPaired, confidence) => {
  const pattern = pictureOf((place) => 4000 + 20_000 * Math.exp(-((apart(place, BEAM) / 60) ** 2)));
  addSpot(pattern, SIDE, BEAM, 400_000, gaussianSpot(2));
  for (let i = 0; i < 10; i++) {
    const angle = (2 * Math.PI * i) / (isPaired ? 10 : 10.9);
    addSpot(pattern, SIDE, [BEAM[0] + 40 * Math.cos(angle), BEAM[1] + 40 * Math.sin(angle)], 5000, gaussianSpot(2));
  }
  const data = Uint32Array.from(counted(pattern, 1));
  const { results, metrics } = await disks(wrap({ dtype: "uint32", shape: [1, 1, SIDE, SIDE], data }));
  expect([metrics.disks, results.confidence]).toEqual([11, confidence]);
});

test("the ends that a stop leaves of a glass's halos are not taken for Bragg disks", async () => {
  const halo = (place, radiusPx, widthPx) => Math.exp(-0.5 * ((apart(place, BEAM) - radiusPx) / widthPx) ** 2);
  const isStopped = ([row, col]) => Math.abs(row - BEAM[0] - 0.3 * (col - BEAM[1])) < 7;
  const pattern = pictureOf((place) =>
    isStopped(place) ? 0 : 0.05 + 30 * halo(place, 26, 3) + 15 * halo(place, 48, 3),
  );
  const data = Uint16Array.from(counted(blurred(pattern, SIDE, 0.7), 1));
  const { results, warnings } = await disks(wrap({ dtype: "uint16", shape: [1, 1, SIDE, SIDE], data }));
  expect([results.confidence, warnings.join()]).toEqual(["low", expect.stringContaining("no Bragg disks")]);
});

test("a crystal's few bright spots are Bragg disks, although a glass beside it has more lumps", async () => {
  const frames = [
    [10, 5000],
    [3, 60_000],
  ].flatMap(([spots, height], seed) => {
    const pattern = pictureOf((place) => 4000 + 20_000 * Math.exp(-((apart(place, BEAM) / 60) ** 2)));
    addSpot(pattern, SIDE, BEAM, 400_000, gaussianSpot(2));
    for (let i = 0; i < spots; i++) {
      const angle = (2 * Math.PI * i) / (spots + 0.9);
      const place = [BEAM[0] + 40 * Math.cos(angle), BEAM[1] + 40 * Math.sin(angle)];
      addSpot(pattern, SIDE, place, height, gaussianSpot(2));
    }
    return [...counted(pattern, seed)];
  });
  const scan = wrap({ dtype: "uint32", shape: [1, 2, SIDE, SIDE], data: Uint32Array.from(frames) });
  const { results, metrics } = await disks(scan);
  expect([metrics.disks, results.confidence]).toEqual([15, "high"]);
});
