// Line plots with axes, as SVG. Axes and text take the current colour.
import type { Pair } from "../geometry.ts";
import { text, textWidth } from "./lettering.ts";
import { type Markup, svg } from "./markup.ts";
import type { Limits } from "./scale.ts";
import { linearTicks, logTicks, type Tick } from "./ticks.ts";

export interface Axis {
  readonly label: string;
  readonly unit?: string;
  /** Of a spatial frequency or an angle: one unit of it in 1/Å, by which the viewer gives spacings. */
  readonly perAngstrom?: number;
  /** Leaves out values that are not positive. */
  readonly log?: boolean;
  /** Default: all of the data. */
  readonly limits?: Limits;
}

export interface Series {
  /** Puts it in the legend. */
  readonly label?: string;
  /** Default: 1, 2, 3 and so on. */
  readonly x?: ArrayLike<number>;
  /** A value that is not finite leaves a gap. */
  readonly y: ArrayLike<number>;
  readonly style?: "line" | "dashed" | "points";
}

export interface LinePlot {
  readonly x: Axis;
  readonly y: Axis;
  readonly series: readonly Series[];
}

/** Okabe and Ito's, which the colour-blind can tell apart. */
export const SERIES_COLOURS: readonly string[] = [
  "#0072b2",
  "#d55e00",
  "#009e73",
  "#cc79a7",
  "#e69f00",
  "#56b4e9",
  "#808080",
];

export function canShow(value: number, { log }: Axis): boolean {
  return Number.isFinite(value) && !(log && value <= 0);
}

interface Ruler {
  readonly ticks: readonly Tick[];
  /** From 0 to 1 along the axis. */
  share(value: number): number;
}

/** `margin` is the room left around the data, as a share of its range. */
function rulerOf(axis: Axis, values: readonly number[], margin: number, mostTicks: number): Ruler {
  const scaled = axis.log ? Math.log10 : (value: number): number => value;
  const unscaled = (value: number): number => (axis.log ? 10 ** value : value);
  const given = axis.limits?.every((limit) => canShow(limit, axis)) ? axis.limits : undefined;
  const held = (given ?? (values.length > 0 ? values : [1])).map(scaled);
  const least = held.reduce((a, b) => Math.min(a, b));
  const greatest = held.reduce((a, b) => Math.max(a, b));
  const room = greatest > least ? (given ? 0 : margin) * (greatest - least) : Math.abs(least) / 10 || 1;
  const low = least - room;
  const high = greatest + room;
  const ticks = (axis.log ? logTicks : linearTicks)([unscaled(low), unscaled(high)], mostTicks);
  const counts = values.every(Number.isInteger) && greatest - least >= 1;
  return {
    ticks: counts ? ticks.filter(({ value }) => Number.isInteger(value)) : ticks,
    share: (value) => (scaled(value) - low) / (high - low),
  };
}

/** The stretches of (x, y) between a series' gaps. */
function stretchesOf({ x, y }: Series, plot: LinePlot): Pair[][] {
  const stretches: Pair[][] = [[]];
  for (let i = 0; i < y.length; i++) {
    const point: Pair = [x ? x[i] : i + 1, y[i]];
    if (canShow(point[0], plot.x) && canShow(point[1], plot.y)) stretches[stretches.length - 1].push(point);
    else stretches.push([]);
  }
  return stretches.filter((stretch) => stretch.length > 0);
}

function lineOf(stretches: readonly Pair[][], { style }: Series, index: number, fontSize: number): Markup {
  const width = fontSize / 7;
  const colour = SERIES_COLOURS[index % SERIES_COLOURS.length];
  const isDotted = (stretch: readonly Pair[]): boolean => style === "points" || stretch.length === 1;
  const path = stretches
    .filter((stretch) => !isDotted(stretch))
    .map((stretch) => stretch.map(([x, y], i) => svg`${i === 0 ? "M" : "L"}${x} ${y}`));
  const dots = stretches
    .filter(isDotted)
    .flat()
    .map(([x, y]) => svg`<circle cx="${x}" cy="${y}" r="${1.4 * width}" fill="${colour}"/>`);
  const dashes = style === "dashed" && svg` stroke-dasharray="${3 * width} ${2 * width}"`;
  return svg`${path.length > 0 && svg`<path d="${path}" fill="none" stroke="${colour}" stroke-width="${width}" stroke-linejoin="round"${dashes}/>`}${dots}`;
}

/** Above the plot, where it hides no data, in as many rows as it needs. */
function legendOf(series: readonly Series[], width: number, fontSize: number): { markup: Markup[]; height: number } {
  const markup: Markup[] = [];
  let x = 0;
  let y = 0.6 * fontSize;
  for (const [index, each] of series.entries()) {
    if (!each.label) continue;
    const needed = 2 * fontSize + textWidth(each.label, fontSize);
    if (x > 0 && x + needed > width) {
      x = 0;
      y += 1.25 * fontSize;
    }
    const sample = (each.style === "points" ? [0.8] : [0, 1.6]).map((at): Pair => [x + at * fontSize, y]);
    markup.push(lineOf([sample], each, index, fontSize), text(x + 2 * fontSize, y + 0.35 * fontSize, each.label));
    x += needed + fontSize;
  }
  return { markup, height: markup.length > 0 ? y + fontSize : 0.5 * fontSize };
}

export const axisTitle = ({ label, unit }: Axis): string => (unit ? `${label} (${unit})` : label);

/** The plot, with its labels, fills `size` from the origin. */
export function plotSvg(plot: LinePlot, [height, width]: Pair, fontSize: number): Markup {
  const stretches = plot.series.map((series) => stretchesOf(series, plot));
  const [xs, ys] = [0, 1].map((axis) => stretches.flat(2).map((point) => point[axis]));
  const across = rulerOf(plot.x, xs, 0, Math.max(2, width / (4.5 * fontSize)));
  const up = rulerOf(plot.y, ys, 0.05, Math.max(2, height / (3 * fontSize)));
  const widest = ({ ticks }: Ruler): number => Math.max(0, ...ticks.map(({ label }) => textWidth(label, fontSize)));

  const tick = 0.35 * fontSize;
  const left = 2.2 * fontSize + widest(up);
  const right = width - Math.max(1, widest(across) / 2);
  const legend = legendOf(plot.series, width - left, fontSize);
  const top = legend.height;
  const bottom = height - 2.9 * fontSize;
  const xOf = (value: number): number => left + across.share(value) * (right - left);
  const yOf = (value: number): number => bottom - up.share(value) * (bottom - top);

  const lines = plot.series.map((series, index) => {
    const placed = stretches[index].map((stretch) => stretch.map(([x, y]): Pair => [xOf(x), yOf(y)]));
    return lineOf(placed, series, index, fontSize);
  });
  const box = svg`x="${left}" y="${top}" width="${right - left}" height="${bottom - top}"`;
  const tickMarks = [
    across.ticks.map(({ value }) => svg`M${xOf(value)} ${bottom}v${tick}`),
    up.ticks.map(({ value }) => svg`M${left} ${yOf(value)}h${-tick}`),
  ];
  const labels = [
    across.ticks.map(({ value, label }) => text(xOf(value), bottom + 1.35 * fontSize, label, { anchor: "middle" })),
    up.ticks.map(({ value, label }) => text(left - 1.6 * tick, yOf(value) + tick, label, { anchor: "end" })),
    text((left + right) / 2, height - 0.3 * fontSize, axisTitle(plot.x), { anchor: "middle" }),
    text(0.9 * fontSize, (top + bottom) / 2, axisTitle(plot.y), { anchor: "middle", upright: true }),
  ];
  // An inner svg clips what lies beyond given limits.
  const clipped = plot.x.limits || plot.y.limits;
  const viewBox = svg`${left} ${top} ${right - left} ${bottom - top}`;
  return svg`<g font-size="${fontSize}" fill="currentColor">${clipped ? svg`<svg ${box} viewBox="${viewBox}">${lines}</svg>` : lines}
<g fill="none" stroke="currentColor" stroke-width="${fontSize / 14}"><rect ${box}/><path d="${tickMarks}"/></g>
${labels}<g transform="translate(${left} 0)">${legend.markup}</g></g>`;
}
