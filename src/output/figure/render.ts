// Panels and plots as the bytes of one figure.
import type { Plot } from "../../analyses/presentation/presentation.ts";
import { checkBetween, checkWhole } from "../../core/checks.ts";
import { Markup, svg } from "../../core/display/markup.ts";
import { plotSvg } from "../../core/display/plot.ts";
import { withResolution } from "../../core/display/png.ts";
import { StemkitError } from "../../core/errors.ts";
import { formatShape, type Pair } from "../../core/geometry.ts";
import { type FigurePanel, imageCell } from "./image-cell.ts";
import { type Cell, layOut } from "./layout.ts";

export type FigureItem = FigurePanel | Plot;

export interface FigureStyle {
  /** On paper. Default: 85 for one panel, and 180 for more. */
  readonly widthMm?: number;
  /** Of a PNG. Default: 300. */
  readonly dpi?: number;
  /** A PNG's exact width, in place of `dpi`. */
  readonly widthPx?: number;
  /** Default: 8. */
  readonly fontPt?: number;
  /** Default: up to four, in even rows. */
  readonly columns?: number;
  /** Puts a, b, c before the titles. Default: if there are several panels. */
  readonly letters?: boolean;
}

export const MM_PER_INCH = 25.4;
const POINTS_PER_MM = 72 / MM_PER_INCH;
const MOST_PANELS = 100;
const MOST_PIXELS = 64e6;
const PLOT_ASPECT = 1.3;

function plotCell(plot: Plot, em: number): Cell {
  const widthAt = (height: number): number => Math.max(12 * em, PLOT_ASPECT * height);
  // Its axis takes the place of an image's colour bar.
  const draw: Cell["draw"] = (imageHeight) => {
    const height = Math.max(7 * em, imageHeight) + 2.9 * em;
    return { markup: plotSvg(plot, [height, widthAt(imageHeight)], em), height };
  };
  return { title: plot.title, aspect: PLOT_ASPECT, widthAt, draw };
}

/** Text stays text in the SVG, so that a drawing program can edit it. */
export async function renderFigure(
  items: readonly FigureItem[],
  format: "svg" | "png",
  style: FigureStyle = {},
): Promise<Uint8Array> {
  checkWhole("the number of panels", items.length, 1, MOST_PANELS);
  checkWhole("the number of columns", style.columns ?? 1, 1, MOST_PANELS);
  const widthMm = checkBetween("the width in mm", style.widthMm ?? (items.length > 1 ? 180 : 85), 20, 2000);
  const em = checkBetween("the font's size in points", style.fontPt ?? 8, 3, 72);
  const widthPx =
    style.widthPx === undefined
      ? Math.round((checkBetween("the dots an inch", style.dpi ?? 300, 50, 2400) * widthMm) / MM_PER_INCH)
      : checkWhole("the width in pixels", style.widthPx, 100, 20_000);
  const width = widthMm * POINTS_PER_MM;
  const dotsPerPoint = widthPx / width;

  const cells = items.map((item) => ("series" in item ? plotCell(item, em) : imageCell(item, em, dotsPerPoint)));
  const drawing = layOut(cells, { width, em, columns: style.columns, letters: style.letters ?? items.length > 1 });
  const sizePx: Pair = [Math.ceil(drawing.height * dotsPerPoint), widthPx];
  const height = sizePx[0] / dotsPerPoint;
  const size =
    format === "png" || style.widthPx
      ? svg`width="${widthPx}" height="${sizePx[0]}"`
      : svg`width="${widthMm}mm" height="${height / POINTS_PER_MM}mm"`;
  const { text } =
    svg`<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" ${size} viewBox="${new Markup(`0 0 ${width} ${height}`)}" font-family="Arial, Helvetica, Arimo, 'Liberation Sans', sans-serif" font-size="${em}">
<rect x="-1" y="-1" width="${width + 2}" height="${height + 2}" fill="#fff"/>
${drawing.markup}</svg>
`;
  if (format === "svg") return Buffer.from(text);
  if (sizePx[0] * widthPx > MOST_PIXELS)
    throw new StemkitError("limit", `a PNG of ${formatShape(sizePx)} is past the limit of 64 million pixels`, {
      nextStep: "Give a lower --dpi or --width, or write an SVG",
    });
  const { rasterise } = await import("./raster.ts");
  return withResolution(await rasterise(text, sizePx), (1000 * widthPx) / widthMm);
}
