import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { decode } from "fast-png";
import { display } from "../../mod.ts";
import { viewAs } from "../../src/core/arrays.ts";
import { fixture, readJson } from "../support/tools.ts";

const image = (shape, values) => ({ dtype: "float32", shape, data: Float32Array.from(values) });
const hex = (bytes) => Buffer.from(bytes).toString("hex");

for (const { name, shape, float32, shown } of readJson(fixture("display-goldens.json"))) {
  test(`${name}: limits, histogram and RGBA are NumPy's, byte for byte`, () => {
    const values = image(shape, viewAs("float32", Buffer.from(float32, "hex")));
    for (const golden of shown) {
      const { counts, limits } = display.histogram(values, golden.contrast);
      expect({
        contrast: golden.contrast,
        limits,
        histogram: hex([...counts]),
        rgba: hex(display.colorize(values, golden.contrast).data),
      }).toEqual(golden);
    }
  });
}

test("percentiles are those of a full sort, whatever the values' order and ties", () => {
  const values = fc.array(fc.oneof(fc.integer({ min: -3, max: 3 }), fc.float()), {
    minLength: 1,
    maxLength: 3000,
    size: "max",
  });
  const percent = fc.constantFrom(0, 0.2, 1, 3, 50);
  const property = fc.property(values, percent, percent, (list, low, high) => {
    const sorted = Float32Array.from(list.filter(Number.isFinite)).sort();
    const at = (share) => {
      const place = (share / 100) * (sorted.length - 1);
      const [below, above] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
      return Math.fround(above - (Math.ceil(place) - place) * (above - below)) || 0;
    };
    expect(display.limits(image([list.length], list), [low, 100 - high]).map((limit) => limit + 0)).toEqual([
      at(low),
      at(100 - high),
    ]);
  });
  fc.assert(property, { numRuns: 200 });
});

test("colour maps have their published ends, and a PNG holds the very bytes", () => {
  const ramp = { dtype: "uint64", shape: [2, 3], data: BigUint64Array.of(0n, 1n, 2n, 3n, 4n, 2n ** 40n) };
  const ends = (colormap) => hex(display.colorize(ramp, { colormap }).data.subarray(16));
  expect(["viridis", "magma", "cividis"].map(ends)).toEqual([
    "440154fffde725ff",
    "000004fffcfdbfff",
    "002051fffdea45ff",
  ]);
  for (const name of display.colormaps) expect(new Set(display.colormap(name)).size).toBeGreaterThan(100);
  const rgba = display.colorize(ramp, { colormap: "turbo", limits: [0, 4] });
  expect(decode(display.png(rgba))).toMatchObject({ width: 3, height: 2, data: rgba.data });
});

test("the FFT view puts a wave at its frequency, on an odd rectangle with a hole in it", () => {
  const wave = image(
    [15, 22],
    Array.from(
      { length: 330 },
      (_, at) => 9 + Math.cos(2 * Math.PI * ((3 * Math.floor(at / 22)) / 15 - (5 * at) / 22)),
    ),
  );
  wave.data[100] = Number.NaN;
  const { data } = display.fftView(wave);
  const peaks = [...data.keys()].sort((a, b) => data[b] - data[a]).slice(0, 2);
  expect(new Set(peaks)).toEqual(new Set([(7 + 3) * 22 + 11 - 5, (7 - 3) * 22 + 11 + 5]));
});

test("the colour wheel turns clockwise from red, and is black where there is no direction", () => {
  const [down, across] = [image([1, 6], [0, 2, 0, -1, 0, Number.NaN]), image([1, 6], [2, 0, -9, 0, 0, 1])];
  expect(hex(display.colorWheel(down, across, { longest: 2 }).data)).toBe(
    "ff4040ff80ee11ff00bfbfff400977ff000000ff000000ff",
  );
});

test("scale bars are round, and options that make no sense are refused", () => {
  expect([display.scaleBar(512, 0.25), display.scaleBar(100, 700), display.scaleBar(192, 0.5, "mrad")]).toEqual([
    { lengthPx: 80, label: "2 nm" },
    { lengthPx: 20_000 / 700, label: "2 µm" },
    { lengthPx: 40, label: "20 mrad" },
  ]);
  const one = image([1, 1], [1]);
  for (const options of [{ colormap: "jet" }, { percentiles: [60, 40] }, { limits: [0, Number.NaN] }])
    expect(() => display.colorize(one, options)).toThrow(expect.objectContaining({ code: "invalid-option" }));
});
