import { expect, test } from "bun:test";
import { parseXml } from "@rgrove/parse-xml";
import * as fc from "fast-check";
import { open, screen, ssb } from "../../mod.ts";
import { marksSvg } from "../../src/core/display/marks.ts";
import { plotSvg } from "../../src/core/display/plot.ts";
import { linearTicks, logTicks } from "../../src/core/display/ticks.ts";
import { pictureCard } from "../../src/output/report/cards.ts";
import { draw } from "../../src/output/report/draw.ts";
import { renderReport } from "../../src/output/report/html.ts";
import { elementsOf } from "../support/svg.ts";
import { fixture } from "../support/tools.ts";

const drawn = (markup) => parseXml(`<svg>${markup.text}</svg>`);
const numbersIn = (path) => path.attributes.d.match(/-?[\d.]+/g).map(Number);

test("ticks are round, distinct and within their limits", () => {
  const labels = (ticks) => ticks.map(({ label }) => label).join(" ");
  expect(labels(linearTicks([-0.31, 0.31], 4))).toBe("−0.2 0 0.2");
  expect(labels(linearTicks([0, 3e-5], 3))).toBe("0 1e−5 2e−5 3e−5");
  expect(labels(logTicks([0.5, 2000], 4))).toBe("1 10 100 1000");
  const size = fc.double({ min: 1e-9, max: 1e9, noNaN: true });
  const property = fc.property(size, size, fc.constantFrom(linearTicks, logTicks), (low, factor, ticksOf) => {
    const high = low * (1 + factor);
    const ticks = ticksOf([low, high], 4);
    expect(new Set(ticks.map(({ label }) => label)).size).toBe(ticks.length);
    expect(ticks.length).toBeWithin(2, 12);
    for (const { value } of ticks) expect(value).toBeWithin(low * (1 - 1e-8), high * (1 + 1e-8));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("marks lie on their pixels, square or not, and their text stays text", () => {
  const marks = [
    { kind: "circle", center: [1, 2], radiusPx: 1 },
    { kind: "rectangle", region: { rows: [1, 3], cols: [0, 5] } },
    { kind: "arrow", from: [0, 0], to: [3, 9] },
    { kind: "line", points: [[Number.NaN, 0]] },
    { kind: "label", at: [2, 5], text: "<b>&\0" },
  ];
  const picture = drawn(marksSvg(marks, [4, 10], [80, 100], 10));
  const [circle, rectangle, arrow, ...others] = elementsOf(picture, "path").map(numbersIn);
  expect([circle.slice(0, 4), rectangle, arrow.slice(0, 4), others]).toEqual([
    [15, 30, 10, 20],
    [0, 20, 50, 60, 0],
    [5, 10, 95, 70],
    [],
  ]);
  expect(elementsOf(picture, "text")[0].text).toBe("<b>& ");
});

test("a plot's points lie at their ticks, on linear and log axes, with gaps where there is no value", () => {
  const series = [{ label: "loss", x: [0, 10, 20, 30, 40], y: [100, 10, 0, 1, 0.1] }];
  const plot = drawn(plotSvg({ x: { label: "Pass" }, y: { label: "Loss", log: true }, series }, [200, 300], 10));
  const [line, tickMarks] = elementsOf(plot, "path");
  const across = [...tickMarks.attributes.d.matchAll(/M([\d.]+) [\d.]+v/g)].map(([, x]) => x);
  const up = [...tickMarks.attributes.d.matchAll(/ ([\d.]+)h/g)].map(([, y]) => y);
  expect(elementsOf(plot, "text").map(({ text }) => text)).toEqual(
    "0 10 20 30 40 0.1 1 10 100 Pass Loss loss".split(" "),
  );
  expect(line.attributes.d).toBe(
    `M${across[0]} ${up[3]}L${across[1]} ${up[2]}M${across[3]} ${up[1]}L${across[4]} ${up[0]}`,
  );
  for (const y of [[], [3], [2, 2], [Number.NaN]])
    expect(plotSvg({ x: { label: "" }, y: { label: "" }, series: [{ y }] }, [200, 300], 10).text).not.toMatch(
      /NaN|Inf/,
    );
});

test("long thin scans keep their shape in a report, with the bar along their length", () => {
  const card = (shape) => {
    const array = { dtype: "float32", shape, data: new Float32Array(shape[0] * shape[1]) };
    return pictureCard(draw({ name: "a", title: "A", array, scale: { size: [1, 2], unit: "Å" } })).text;
  };
  expect(card([400, 4])).toMatch(/aspect-ratio:0.02;.*"height:25%">10 nm/);
  expect(card([4, 400])).toMatch(/aspect-ratio:200;.*"width:25%">20 nm/);
});

test("a report says what was done about descan", async () => {
  const dataset = await open(fixture("crystals/mos2.h5"), { voltageKv: 80, semiangleMrad: 25, stepAngstrom: 0.36 });
  const rowOf = async (result) =>
    /<th>Descan<.th><td>(.*?)</.exec(renderReport(await result, { title: "", facts: [], panels: [] }, []))[1];
  expect(await rowOf(screen(dataset))).toMatch(/^the disk moves by .* px down the scan and .* across it; corrected$/);
  expect(await rowOf(screen(dataset, { descan: true }))).toEndWith("off the centre of mass (--descan)");
  for (const analysis of [screen, (...given) => ssb(given[0], { ...given[1], aberrations: { C10: 8 } })])
    expect(await rowOf(analysis(dataset, { descan: false }))).toBe("not corrected (--no-descan)");
});
