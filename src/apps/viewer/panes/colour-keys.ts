// The keys to a picture's colours, such as an orientation map's triangle, in small beside it.
import { marksSvg } from "../../../core/display/marks.ts";
import { element, find, whenChanged } from "../dom.ts";
import { choose } from "../results.ts";
import { coloursOf, contrastOf, paint } from "./contrast.ts";
import { dimUnless } from "./dimming.ts";
import type { Key, Showing } from "./picture.ts";

const WIDTH_PX = 180;
const FONT_PX = 11;

function thumbnail(analysis: string, { name, title, raster }: Key): HTMLElement {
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

export function drawKeys(analysis: string, { picture, isCurrent }: Showing): void {
  const list = find("#colour-keys");
  dimUnless(isCurrent, list, picture);
  whenChanged(list, [picture], () =>
    list.replaceChildren(...(picture?.keys ?? []).map((key) => thumbnail(analysis, key))),
  );
}
