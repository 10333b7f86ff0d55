// The beam, the stop, the field aperture and the ellipse: on real patterns, on altered copies of them, and on drawn ones.
import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { open, pattern, radial, screen, wrap } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { measurePattern } from "../../src/instrument/beam/find-disk.ts";
import { SHADOW } from "../../src/instrument/beam/stop/shadow.ts";
import { descanAt, fitDescan, fitSurface, STILL } from "../../src/instrument/geometry/descan.ts";
import { diffraction } from "../support/diffraction.ts";
import { poisson } from "../support/nanobeam.ts";
import { powder, STOPS } from "../support/powder.ts";
import { fixture, publicData, withPublicData } from "../support/tools.ts";

const missPx = ({ row, col }, centre) => Math.hypot(row - centre[0], col - centre[1]);
const measured = (values, shape, countStep = 1) =>
  measurePattern(Float64Array.from(values), shape, new Uint8Array(values.length), countStep);
const real = (name) => open(join(publicData, "real", name));

// The centres and stretches are model-labelled, but for gold's stretch, which its owners give. No stretch is known of the last three.
const REAL = [
  ["au_xgrating_20cm.tif", [127.7, 127.4], 1.0353, false],
  ["bismuth.dm4", [141.7, 99.3], 1.007, true],
  ["glass-beam-stop.npy", [140.8, 140.8], 1.05, true],
  ["mgo-precession.h5", [71.7, 72.2], 1.05, false],
  ["graphene-beam-stop.npy", [258, 266.5], undefined, true],
  ["moo3_20cm.tif", [128.6, 129.4], undefined, false],
  ["test1.blo", [72, 73], undefined, false],
];

describe.each(REAL)("%s", (name, centre, stretch, hidden) => {
  withPublicData("has its centre and its stretch, with no options", async () => {
    using scan = await real(name);
    const { results } = await radial(scan);
    expect(missPx(results.disk, centre)).toBeLessThan(1.5);
    expect(results).toMatchObject({ beamHidden: hidden, confidence: "high" });
    // What is not measured must not be applied.
    if (results.ellipse || stretch) expect(Math.abs(results.ellipse.stretch - stretch)).toBeLessThan(0.015);
  });

  withPublicData("keeps them when it is turned, cropped, binned, rescaled or noisier", async () => {
    using scan = await real(name);
    const { data, shape } = await pattern(scan, "mean");
    const [side] = shape;
    const least = data.reduce((a, b) => Math.min(a, b));
    const level = data.reduce((a, b) => a + b) / data.length - least;
    const random = new Random(1);
    const at = (row, col) => data[row * side + col];
    const binned = (r, c) => at(2 * r, 2 * c) + at(2 * r + 1, 2 * c) + at(2 * r, 2 * c + 1) + at(2 * r + 1, 2 * c + 1);
    for (const [size, valueAt, moved, countStep] of [
      [[side, side], (r, c) => 1e-3 * at(c, side - 1 - r) + level, [side - 1 - centre[1], centre[0]], 0],
      [[side - 17, side - 9], (r, c) => at(r + 14, c + 3), [centre[0] - 14, centre[1] - 3], 0],
      [[side / 2, side / 2], binned, centre.map((place) => (place - 0.5) / 2), 0],
      [[side, side], (r, c) => poisson(random, (10 * (at(r, c) - least)) / level), centre, 1],
    ]) {
      const values = Array.from({ length: size[0] * size[1] }, (_, i) => valueAt(Math.floor(i / size[1]), i % size[1]));
      const found = measured(values, size, countStep);
      expect([size, missPx(found.disk, moved) < 1.5, found.hidden]).toEqual([size, true, hidden]);
      if (found.ellipse) expect(Math.abs(found.ellipse.stretch - stretch)).toBeLessThan(0.015);
    }
  });
});

withPublicData("screen puts graphene's beam behind its stop", async () => {
  using scan = await real("graphene-beam-stop.npy");
  const { results, warnings } = await screen(scan);
  expect(missPx(results.disk, [258, 266.5])).toBeLessThan(1.5);
  expect(warnings.join()).toMatch(/direct beam is hidden.*pattern puts it/);
});

describe.each(Object.keys(STOPS))("behind a %s", (stop) => {
  test.each(["gold", "glass", "spots"])("%s has its centre, and the stop is masked", (kind) => {
    for (const seed of [1, 2].map((i) => i + 10 * stop.length + 100 * kind.length + stop.charCodeAt(1))) {
      const made = powder(seed, { kind, stop, stretch: 1.04, dose: seed % 2 ? 300 : 3000 });
      const found = measured(
        made.data.map((value) => value + 100 * (seed % 2)),
        [128, 128],
      );
      expect([seed, missPx(found.disk, made.centre) < 0.5, found.hidden, found.doubtful]).toEqual([
        seed,
        true,
        true,
        false,
      ]);
      const wrong = made.shadow.filter((dark, at) => dark > 0 !== found.shadow[at] > 0).length;
      expect(wrong / made.shadow.filter(Boolean).length).toBeLessThan(0.35);
      if (kind === "spots") expect(found.ellipse).toBeUndefined();
      else expect(Math.abs(found.ellipse.stretch - 1.04)).toBeLessThan(0.01);
    }
  });
});

test("a field aperture is masked, and an open pattern has no shadow", () => {
  const made = powder(1, { fieldPx: 58, stop: "rod" });
  const { shadow } = measured(made.data, [128, 128]);
  const outside = made.shadow.filter((kind, at) => kind === 2 && shadow[at] === SHADOW.outside).length;
  expect(outside / made.shadow.filter((kind) => kind === 2).length).toBeGreaterThan(0.95);
  expect(shadow.filter((kind, at) => kind && !made.shadow[at]).length).toBeLessThan(100);
  for (const kind of ["gold", "glass", "spots", "vacuum"])
    expect(measured(powder(2, { kind }).data, [128, 128]).shadow).toBeUndefined();
});

test("the silicon scan's stop of 1,424 pixels is masked", async () => {
  using scan = await open(fixture("nanobeam/silicon.h5"));
  const { results, arrays } = await radial(scan);
  expect(Math.abs(results.shadowedPixels.stop / 1424 - 1)).toBeLessThan(0.08);
  // Nothing but the stop lies within 13 pixels, and the glow beside its arm is brighter than this.
  expect([...arrays.radial_mean.data.subarray(0, 13)].every(Number.isNaN)).toBe(true);
  expect(arrays.polar.data.filter((level, at) => level < 0.2 && at % arrays.polar.shape[1] < 70)).toHaveLength(0);
});

test("a Bragg disk five times as bright as the beam is not taken for it without doubt", () => {
  for (let seed = 0; seed < 8; seed++) {
    const made = diffraction(seed, { direct: 1.5, background: 0, radius: 4 });
    const cols = made.shape[1];
    const from = (at, [row, col]) => Math.hypot(Math.floor(at / cols) - row, (at % cols) - col);
    const others = made.pattern.map((value, at) => (from(at, made.centre) > 8 ? value : 0));
    const brightest = others.indexOf(Math.max(...others));
    const beam = made.pattern[Math.round(made.centre[0]) * cols + Math.round(made.centre[1])];
    const place = [Math.floor(brightest / cols), brightest % cols];
    const values = made.pattern.map((value, at) =>
      from(at, place) < 9.5 ? (value * 5 * beam) / others[brightest] : value,
    );
    const found = measured(values, made.shape, made.countStep);
    expect([seed, found.doubtful || missPx(found.disk, made.centre) < 1]).toEqual([seed, true]);
  }
});

describe("descan", () => {
  const shape = [16, 20];
  const sightingsOf = (centreAt) => {
    const random = new Random(1);
    return [1.5, 5.5, 9.5, 13.5].flatMap((row) =>
      [2, 7, 12, 17].map((col) => ({
        position: [row, col],
        centre: centreAt(row, col).map((place) => place + 0.03 * random.normal()),
      })),
    );
  };

  test("is curved only where the sightings are", () => {
    expect(
      fitSurface(
        sightingsOf((row, col) => [0.1 * row, 0.2 * col]),
        shape,
      ).descan.bendPx,
    ).toBeUndefined();
    const bowl = (row, col) => [0.02 * (row - 5) ** 2, 0.01 * row * col];
    const { centre, descan } = fitSurface(sightingsOf(bowl), shape);
    for (const corner of [
      [0, 0],
      [15, 19],
    ])
      expect(descanAt(descan, shape, corner).map((part, axis) => part + centre[axis])).toEqual(
        bowl(...corner).map((place) => expect.closeTo(place, 0.6)),
      );
  });

  test("is not a disk that steps between two domains", () => {
    expect(
      fitDescan(
        sightingsOf((_row, col) => [0, col < 10 ? -1 : 1]),
        shape,
        () => STILL,
      ).significant,
    ).toBe(false);
  });

  test("that is curved is taken out of DPC", async () => {
    const bowl = (at) => 0.03 * (at - 5.5) ** 2;
    const data = Float32Array.from({ length: 144 * 1600 }, (_, at) => {
      const [row, col] = [Math.floor(at / 1600 / 12), Math.floor(at / 1600) % 12];
      const offPx = Math.hypot((Math.floor(at / 40) % 40) - 19 - bowl(row), (at % 40) - 20 + bowl(col));
      return 50 * (1 - Math.tanh(2 * (offPx - 10)));
    });
    const { results, arrays } = await screen(wrap({ data, shape: [12, 12, 40, 40] }), {
      rotationDeg: 0,
      transposed: false,
    });
    expect(results.corrected.descan.bendPx.downScan[0]).toBeCloseTo(0.03 * 36, 1);
    expect(Math.max(...arrays.dpc_row.data.map(Math.abs), ...arrays.dpc_col.data.map(Math.abs))).toBeLessThan(0.05);
  });
});
