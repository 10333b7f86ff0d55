// One image of a figure: its pixels, marks, scale bar and colour key. Lengths are in points.
import { marksOf, type Panel } from "../../analyses/presentation/presentation.ts";
import { type NdArray, ndArray } from "../../core/arrays.ts";
import { cssColour } from "../../core/display/colours.ts";
import { colorWheel } from "../../core/display/display.ts";
import { text, textWidth } from "../../core/display/lettering.ts";
import { marksSvg } from "../../core/display/marks.ts";
import { Markup, svg } from "../../core/display/markup.ts";
import { type Colormap, palette } from "../../core/display/palettes.ts";
import { encodePng } from "../../core/display/png.ts";
import type { Limits } from "../../core/display/scale.ts";
import { aspectOf, barOf } from "../../core/display/scale-bar.ts";
import { indicesOf } from "../../core/display/stretch.ts";
import { linearTicks, logTicks, type Tick } from "../../core/display/ticks.ts";
import type { Pair } from "../../core/geometry.ts";
import { formatNumber } from "../../core/text.ts";
import { draw } from "../report/draw.ts";
import type { Cell, Drawing } from "./layout.ts";

/** A report's panel, with any colour map. */
export interface FigurePanel extends Panel {
  readonly colormap?: Colormap;
}

/** In ems. */
const KEY_WIDTHS = { least: 9, most: 26 };
const WHEEL_PX = 96;

function embedded(png: Buffer, [height, width]: Pair, crisp = false): Markup {
  const rendering = crisp && svg` image-rendering="optimizeSpeed" style="image-rendering:pixelated"`;
  const data = new Markup(png.toString("base64"));
  return svg`<image width="${width}" height="${height}" preserveAspectRatio="none"${rendering} xlink:href="data:image/png;base64,${data}"/>`;
}

/** Of a log scale, which is linear near 0: there only 0 itself is labelled. */
function ticksOf([low, high]: Limits, log: boolean, most: number): Tick[] {
  if (!log || low < 0 || high <= 0) return linearTicks([low, high], most);
  return [...(low === 0 ? linearTicks([0, 0], 1) : []), ...logTicks([Math.max(low, high / 1000), high], most)];
}

function colourBar(panel: FigurePanel, limits: Limits, colormap: Colormap, width: number, em: number): Drawing {
  const { factor = 1, log = false, unit } = panel;
  const thickness = 0.6 * em;
  const shown = limits.map((limit) => limit * factor).sort((a, b) => a - b);
  const ticks = ticksOf([shown[0], shown[1]], log, Math.max(2, width / (3.5 * em)));
  // A tick stands where the image's own arithmetic puts its value.
  const indices = indicesOf(
    Float32Array.from(ticks, ({ value }) => value / factor),
    limits,
    log,
  );
  const drawn: Markup[] = [];
  let taken = Number.NEGATIVE_INFINITY;
  for (const [i, { label }] of ticks.entries()) {
    const x = (width * (indices[i] + 0.5)) / 256;
    const reach = textWidth(label, em) / 2;
    const middle = Math.max(reach, Math.min(width - reach, x));
    if (middle - reach < taken + 0.4 * em) continue;
    taken = middle + reach;
    drawn.push(svg`<path d="M${x} ${thickness}v${0.3 * em}" stroke="#000" stroke-width="${em / 16}"/>`);
    drawn.push(text(middle, thickness + 1.25 * em, label, { anchor: "middle" }));
  }
  const ramp = Uint8Array.from({ length: 256 }, (_, index) => index);
  const markup = svg`${embedded(encodePng(ramp, [1, 256], palette(colormap)), [thickness, width], true)}
<rect width="${width}" height="${thickness}" fill="none" stroke="#000" stroke-width="${em / 16}"/>${drawn}
${unit && text(width / 2, thickness + 2.4 * em, unit === "°" ? "degrees" : unit, { anchor: "middle" })}`;
  return { markup, height: thickness + (unit ? 2.7 : 1.5) * em };
}

function legend({ colours = [] }: FigurePanel, em: number): Drawing {
  const lines = colours.map(
    ({ label, colour }, i) =>
      svg`<rect y="${1.2 * i * em}" width="${0.8 * em}" height="${0.8 * em}" fill="${cssColour(colour)}"/>${text(1.2 * em, (1.2 * i + 0.75) * em, label)}`,
  );
  return { markup: svg`${lines}`, height: 1.2 * em * colours.length };
}

function wheelKey({ factor = 1, unit = "" }: FigurePanel, longest: number, em: number): Drawing {
  const offsets = (of: (at: number) => number): NdArray =>
    ndArray(
      "float32",
      [WHEEL_PX, WHEEL_PX],
      Float32Array.from({ length: WHEEL_PX ** 2 }, (_, at) => of(at) - (WHEEL_PX - 1) / 2),
    );
  const down = offsets((at) => Math.floor(at / WHEEL_PX));
  const across = offsets((at) => at % WHEEL_PX);
  const { data, shape } = colorWheel(down, across, { longest: WHEEL_PX / 2 });
  for (let at = 0; at < WHEEL_PX ** 2; at++)
    if (Math.hypot(Number(down.data[at]), Number(across.data[at])) > WHEEL_PX / 2) data.fill(255, 4 * at, 4 * at + 4);
  const side = 3 * em;
  const label = text(side + 0.5 * em, side / 2 + 0.35 * em, `0 to ${formatNumber(longest * factor, 2)} ${unit}`);
  return { markup: svg`${embedded(encodePng(data, shape), [side, side])}${label}`, height: side + 0.2 * em };
}

/** In the image's corner where it hides little, and else beside a tall image or under a flat one. */
function scaleBarOf({ array, scale }: FigurePanel, [height, width]: Pair, em: number): Drawing {
  const { share, label, upright } = barOf(array.shape, scale);
  const thickness = 0.3 * em;
  const length = share * (upright ? height : width);
  const bar = (x: number, y: number, [tall, wide]: Pair): Markup =>
    svg`<rect class="scale-bar" x="${x}" y="${y}" width="${wide}" height="${tall}"/>`;
  if (upright) {
    const words = text(width + 1.8 * em, height - Math.max(length, textWidth(label, em)) / 2, label, {
      anchor: "middle",
      upright: true,
    });
    return { markup: svg`${bar(width + 0.4 * em, height - length, [length, thickness])}${words}`, height };
  }
  const backing = Math.max(length, textWidth(label, em)) + 0.7 * em;
  if (height < 7 * em || backing > 0.55 * width) {
    const words = text(length + 0.4 * em, height + 1.1 * em, label);
    return { markup: svg`${bar(0, height + 0.6 * em, [thickness, length])}${words}`, height: height + 1.2 * em };
  }
  const middle = 0.4 * em + backing / 2;
  const markup = svg`<rect x="${0.4 * em}" y="${height - 2.4 * em}" width="${backing}" height="${2 * em}" fill-opacity="0.55"/>
<g fill="#fff">${bar(middle - length / 2, height - em, [thickness, length])}${text(middle, height - 1.3 * em, label, { anchor: "middle" })}</g>`;
  return { markup, height };
}

function keyOf(panel: FigurePanel, limits: Limits, width: number, em: number): Drawing {
  if (panel.colours) return legend(panel, em);
  if (panel.across) return wheelKey(panel, limits[1], em);
  return colourBar(panel, limits, panel.colormap ?? panel.palette ?? "gray", width, em);
}

export function imageCell(panel: FigurePanel, em: number, dotsPerPoint: number): Cell {
  const shape = panel.array.shape as Pair;
  const aspect = aspectOf(shape, panel.scale);
  const beside = barOf(shape, panel.scale).upright ? 2.2 * em : 0;
  const widthAt = (height: number): number => Math.max(KEY_WIDTHS.least * em, aspect * height + beside);

  function drawAt(height: number): Drawing {
    const size: Pair = [height, aspect * height];
    const { png, limits } = draw(panel, panel.colormap);
    // Enlarged pixels stay square. Reduced ones are averaged, or a lattice would show false fringes.
    const crisp = height * dotsPerPoint >= 2 * shape[0];
    const marks = marksOf(panel);
    const clippedMarks = svg`<svg width="${size[1]}" height="${height}">${marksSvg(marks, shape, size, em)}</svg>`;
    const bar = panel.isDiagram ? { markup: svg``, height } : scaleBarOf(panel, size, em);
    const keyTop = bar.height + 0.45 * em;
    const colours = keyOf(panel, limits, Math.min(widthAt(height), KEY_WIDTHS.most * em), em);
    const markup = svg`${embedded(png, size, crisp)}${marks.length > 0 && clippedMarks}${bar.markup}
<g transform="translate(0 ${keyTop})">${colours.markup}</g>`;
    return { markup, height: keyTop + colours.height };
  }
  return { title: panel.title ?? panel.name, aspect, widthAt, draw: drawAt };
}
