import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseXml } from "@rgrove/parse-xml";
import { decode } from "fast-png";
import { display, figure, open, saveBundle, screen } from "../../mod.ts";
import { renderFigure } from "../../src/output/figure/render.ts";
import { elementsOf } from "../support/svg.ts";
import { cli, demo, failureOf, once, scratch } from "../support/tools.ts";

const parsed = (bytes) => parseXml(Buffer.from(bytes).toString());
const textsOf = (drawing) => elementsOf(drawing, "text").map(({ text }) => text);
const sizeOf = ({ attributes }) => [Number(attributes.height), Number(attributes.width)];
const barsOf = (drawing) => elementsOf(drawing, "rect").filter(({ attributes }) => attributes.class === "scale-bar");

/** Its values rise from 0 at the left to 1 at the right. */
function ramp(shape, size, more = {}) {
  const data = Float32Array.from({ length: shape[0] * shape[1] }, (_, at) => (at % shape[1]) / (shape[1] - 1));
  return { name: "ramp", array: { dtype: "float32", shape, data }, scale: { size, unit: "Å" }, ...more };
}

const bundles = once(async () => {
  const folder = scratch();
  const dataset = await open(demo, { semiangleMrad: 25 });
  await saveBundle(await screen(dataset), join(folder, "a"));
  await saveBundle(await screen(dataset.select({ scanBin: 2 })), join(folder, "b"));
  return folder;
});

test.each([
  [[35, 30], [0.5, 0.5], 5, "5 Å"],
  [[20, 31], [3, 1], 10, "1 nm"],
  [[4, 400], [1, 2], 200, "20 nm"],
  [[400, 4], [1, 2], 100, "10 nm"],
  [[1, 2000], [1, 1], 500, "50 nm"],
])(
  "an image of %j with pixels of %j keeps its shape, and its scale bar is true",
  async (shape, size, angstrom, label) => {
    const drawing = parsed(await renderFigure([ramp(shape, size)], "svg", { widthMm: 120 }));
    const [height, width] = sizeOf(elementsOf(drawing, "image")[0]);
    const pointsPerAngstrom = Math.max(height, width) / Math.max(shape[0] * size[0], shape[1] * size[1]);
    expect(height).toBeCloseTo(shape[0] * size[0] * pointsPerAngstrom, 1);
    expect(width).toBeCloseTo(shape[1] * size[1] * pointsPerAngstrom, 1);
    expect(Math.max(...sizeOf(barsOf(drawing)[0]))).toBeCloseTo(angstrom * pointsPerAngstrom, 1);
    expect(textsOf(drawing)).toContain(label);
    expect(drawing.root.attributes.width).toBe("120mm");
  },
);

test.each([
  [{ limits: [0, 1], factor: 20, unit: "mrad" }, "10", 0.5],
  [{ limits: [0, 1], log: true }, "0.1", Math.log(101) / Math.log(1001)],
])("with %j, the colour bar's tick %s stands at its value's colour", async (look, label, share) => {
  const drawing = parsed(await renderFigure([ramp([30, 30], [1, 1], look)], "svg"));
  const [, width] = sizeOf(elementsOf(drawing, "image")[1]);
  const tick = elementsOf(drawing, "text").find(({ text }) => text === label);
  expect(Math.abs(tick.attributes.x / width - share)).toBeLessThan(1 / 256);
  if (look.unit) expect(textsOf(drawing)).toContain(look.unit);
});

test("a PNG has the size asked for, the image's own colours, and its letters", async () => {
  const panel = ramp([2, 3], [1, 1], { limits: [0, 1], colormap: "viridis", title: "Å⁻¹" });
  const { width, height, data, channels, resolution } = decode(
    await renderFigure([panel], "png", { widthMm: 50.8, dpi: 200 }),
  );
  expect([width, resolution.x]).toEqual([400, Math.round(200 / 0.0254)]);
  const colourAt = (row, col) => [...data.subarray(channels * (row * width + col)).subarray(0, 3)];
  for (const [col, index] of [
    [70, 0],
    [200, 127],
    [330, 255],
  ])
    expect(colourAt(Math.round(height / 4), col)).toEqual([
      ...display.colormap("viridis").slice(3 * index, 3 * index + 3),
    ]);
  const inked = data.subarray(0, channels * width * 28).filter((value) => value < 100).length;
  expect(inked).toBeWithin(150, 1500);
});

test("titles stay text, and plots stand beside images", async () => {
  const plot = { name: "loss", title: "<b>&\0", x: { label: "Pass" }, y: { label: "Loss" }, series: [{ y: [3, 1] }] };
  const texts = textsOf(parsed(await renderFigure([ramp([8, 8], [1, 1]), plot], "svg")));
  expect(texts).toEqual(expect.arrayContaining(["a", "b", "<b>& ", "Loss"]));
  expect(display.scaleBar(30, 0.1, "1/Å").label).toBe("1 Å⁻¹");
});

test("the command takes panels from several bundles, each with its own look or with shared limits", async () => {
  const cwd = await bundles();
  const draw = (...words) => {
    expect(cli(["figure", ...words, "--overwrite"], { cwd })).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("b has low confidence"),
    });
    return parsed(readFileSync(join(cwd, "figure.svg")));
  };
  const texts = textsOf(
    draw("a:mean_dp,adf", "b:adf", "--limits", ",0:2e6,", "--title", "P", "--title", "", "--title", "Q"),
  );
  expect(texts.filter((text) => /^[a-zA-Z]$|e6$|mrad|counts/.test(text)).join()).toMatch(
    /^a,P,\d+ mrad,counts,b,1e6,1.5e6,2e6,counts,c,Q,counts$/,
  );
  const ticksOf = (drawing) => textsOf(drawing).filter((text) => /^[\d.]+$/.test(text));
  const shared = ticksOf(draw("a", "b", "--panels", "adf", "--same-limits"));
  expect(shared.length).toBeGreaterThan(3);
  expect(shared.slice(0, shared.length / 2)).toEqual(shared.slice(shared.length / 2));
  expect(cli(["figure", "a", "--panels", "adf,phase", "--out", "x.svg"], { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("no image named phase, only mean_dp, adf"),
  });
});

test.each([
  ["f.pdf", {}, "must end in .svg or .png"],
  ["f.png", { dpi: 2400, widthMm: 2000 }, "64 million pixels"],
  ["f.svg", { widthMm: 30, fontPt: 20 }, "not fit in this width"],
  ["f.svg", { limits: [2, 1] }, "must rise"],
  ["f.svg", { colormap: "jet" }, "must be one of gray"],
  ["a/manifest.json/f.svg", {}, "cannot write"],
])("%s with %j is refused, and nothing is left", async (name, options, message) => {
  const folder = await bundles();
  const error = await failureOf(figure([{ of: join(folder, "a") }], join(folder, name), options));
  expect([error.name, error.message]).toEqual(["StemkitError", expect.stringContaining(message)]);
  expect(existsSync(join(folder, name))).toBe(false);
});
