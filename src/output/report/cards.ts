// A report's pictures and plots, each with its caption.
import { marksOf, type Plot } from "../../analyses/presentation/presentation.ts";
import { cssColour } from "../../core/display/colours.ts";
import { marksSvg } from "../../core/display/marks.ts";
import { html, Markup, svg } from "../../core/display/markup.ts";
import { cssGradient, nanColour } from "../../core/display/palettes.ts";
import { plotSvg } from "../../core/display/plot.ts";
import { aspectOf, barOf } from "../../core/display/scale-bar.ts";
import type { Pair } from "../../core/geometry.ts";
import { formatNumber } from "../../core/text.ts";
import type { Picture } from "./draw.ts";

const FONT_PX = 12;
const TALLEST_PX = 620;
const PLOT_SIZE_PX: Pair = [250, 370];
/** An image that is wider for its height has a row of the page to itself. */
const WIDE_ASPECT = 4;

function caption({ title, note }: Picture | Plot): Markup {
  return html`<figcaption>${title} <span>${note}</span></figcaption>`;
}

function overlay(picture: Picture, aspect: number): Markup | false {
  const marks = marksOf(picture);
  // The page decides the image's width. Lines and letters are sized for the usual one.
  const usualPx = aspect > WIDE_ASPECT ? 1100 : picture.large ? 380 : 220;
  const width = Math.min(usualPx, TALLEST_PX * aspect);
  const drawn = marksSvg(marks, picture.array.shape as Pair, [width / aspect, width], FONT_PX);
  return marks.length > 0 && svg`<svg viewBox="0 0 ${width} ${width / aspect}">${drawn}</svg>`;
}

function colourKey({ values, limits, unit, factor = 1, palette = "gray", across, colours }: Picture): Markup {
  const entries = colours?.map(
    ({ label, colour }) => html`<span><b style="background:${cssColour(colour)}"></b> ${label}</span>`,
  );
  if (entries) return html`<div class="range legend">${entries}</div>`;
  const [low, high] = limits.map((limit) => formatNumber(limit * factor));
  const missing =
    !across && values.includes(Number.NaN) && html`<b style="background:rgb(${nanColour(palette).join()})"></b>none`;
  return html`<div class="range">${low}<i style="background:${cssGradient(palette)}"></i>${high} ${unit}${missing}</div>`;
}

export function pictureCard(picture: Picture): Markup {
  const { title, array, across, scale, png } = picture;
  const aspect = aspectOf(array.shape, scale);
  const { share, label, upright } = barOf(array.shape, scale);
  const bar = html`<div class="bar" style="${upright ? "height" : "width"}:${100 * share}%">${label}</div>`;
  const image = html`<img class="${Math.min(...array.shape) < 200 && "coarse"}" alt="${title}" src="data:image/png;base64,${new Markup(png.toString("base64"))}">`;
  return html`<figure class="${upright ? "tall" : aspect > WIDE_ASPECT && "wide"}">${caption(picture)}
<div><div class="image" style="aspect-ratio:${aspect};width:min(100%,${TALLEST_PX * aspect}px)">${image}${overlay(picture, aspect)}${!picture.isDiagram && bar}${across && html`<div class="wheel"></div>`}</div>
${colourKey(picture)}</div></figure>
`;
}

export function plotCard(plot: Plot): Markup {
  const [height, width] = PLOT_SIZE_PX;
  return html`<figure>${caption(plot)}
<svg viewBox="0 0 ${width} ${height}" role="img" aria-label="${plot.title}">${plotSvg(plot, PLOT_SIZE_PX, FONT_PX)}</svg></figure>
`;
}
