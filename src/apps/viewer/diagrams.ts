// A result's diagrams, such as the key to an orientation map's colours, in small beside its picture.
import { marksSvg } from "../../core/display/marks.ts";
import { Answer } from "./answer.ts";
import { coloursOf, contrastOf, paint } from "./contrast.ts";
import { dimUnless } from "./dimming.ts";
import { element, find, whenChanged } from "./dom.ts";
import type { Raster } from "./picture.ts";
import type { PresentedPanel } from "./protocol.ts";
import { choose, rasterOf } from "./results.ts";
import type { Standing } from "./runs.ts";

const WIDTH_PX = 180;
const FONT_PX = 11;

const rasters = new Answer<Raster[]>();

function thumbnail(analysis: string, { name, title = "" }: PresentedPanel, raster: Raster): HTMLElement {
  const canvas = element("canvas", {});
  paint(canvas, raster, contrastOf(raster, {}), coloursOf("gray"));
  const { shape } = raster.array;
  const marks = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  marks.innerHTML = marksSvg(raster.marks ?? [], shape, [(WIDTH_PX * shape[0]) / shape[1], WIDTH_PX], FONT_PX).text;
  return element(
    "button",
    { type: "button", onclick: () => choose(analysis, name) },
    title,
    element("div", {}, canvas, marks),
  );
}

export function drawDiagrams(analysis: string, { outcome, isOfOptions }: Standing): void {
  const keys = outcome?.presented.panels.filter(({ isKey }) => isKey) ?? [];
  const { current } = rasters.want({
    subject: analysis,
    request: keys.length > 0 ? outcome?.job : undefined,
    fetch: outcome && ((signal) => Promise.all(keys.map((panel) => rasterOf(analysis, outcome, panel, signal)))),
  });
  const list = find("#diagrams");
  dimUnless(isOfOptions, list, outcome);
  whenChanged(list, [current], () =>
    list.replaceChildren(...(current ?? []).map((raster, index) => thumbnail(analysis, keys[index], raster))),
  );
}
