// A plot that can be pointed at and zoomed. uPlot draws it.
import uPlot from "uplot";
import type { Plot } from "../../../analyses/presentation/presentation.ts";
import { type Axis, axisTitle, canShow, SERIES_COLOURS } from "../../../core/display/plot.ts";
import type { Limits } from "../../../core/display/scale.ts";
import { linearTicks, logTicks, type Tick } from "../../../core/display/ticks.ts";
import type { Pair } from "../../../core/geometry.ts";
import { element, setText, whenChanged } from "../dom.ts";
import { redraw } from "../store.ts";
import { plotReadoutOf } from "./readout.ts";
import { wheelZoom } from "./stage.ts";

const FONT = "11px system-ui, sans-serif";
/** Above the plot, for the readout and the legend. */
const HEAD_PX = 20;
const LINEAR = 1;
const LOGARITHMIC = 3;

/** uPlot wants one rising x for all series, and null for a gap. */
function columnsOf(plot: Plot): uPlot.AlignedData {
  const tables = plot.series.map(({ x, y }): uPlot.AlignedData => {
    const points = Array.from(y, (value, i): Pair => [x ? x[i] : i + 1, value])
      .filter(([at]) => canShow(at, plot.x))
      .sort(([a], [b]) => a - b);
    return [points.map(([at]) => at), points.map(([, value]) => (canShow(value, plot.y) ? value : null))];
  });
  return tables.length > 0 ? uPlot.join(tables) : [[]];
}

/** A little more than the values on show. uPlot would go on to whole decades. */
function withRoom(least: number | null, most: number | null, { log }: Axis): Limits {
  const [low, high] = [least ?? 1, most ?? 1].map((end) => (log ? Math.log10(end) : end));
  const room = (high - low) / 20 || Math.abs(low) / 10 || 1;
  return log ? [10 ** (low - room), 10 ** (high + room)] : [low - room, high + room];
}

/** Those between two gaps, which no line reaches. */
function lonePoints({ data }: uPlot, series: number): number[] {
  const own = Array.from(data[series], (value, at) => ({ value, at })).filter(({ value }) => value !== undefined);
  const isGap = (i: number): boolean => (own[i]?.value ?? null) === null;
  return own.flatMap(({ at }, i) => (!isGap(i) && isGap(i - 1) && isGap(i + 1) ? [at] : []));
}

/** Its ticks are those of figures. `roomPx` is what each needs along it. */
function axisOf(axis: Axis, size: number, roomPx: number): uPlot.Axis {
  let ticks: Tick[] = [];
  function splits({ width, height }: uPlot, index: number, low: number, high: number): number[] {
    const lengthPx = index === 0 ? width : height;
    ticks = (axis.log ? logTicks : linearTicks)([low, high], Math.max(2, lengthPx / roomPx));
    return ticks.map(({ value }) => value);
  }
  const line = { stroke: "#2a2d33", width: 1 };
  const title = { label: axisTitle(axis), labelFont: FONT, labelSize: 14 };
  const numbers = { splits, filter: (_: uPlot, all: number[]) => all, values: () => ticks.map(({ label }) => label) };
  return { ...title, ...numbers, size, font: FONT, stroke: "#b4b9c2", gap: 2, grid: line, ticks: { ...line, size: 4 } };
}

export class Chart {
  readonly #box: HTMLElement;
  readonly #readout = element("output", { className: "readout" });
  #plot: Plot | undefined;
  #drawn: uPlot | undefined;
  /** Along x. Absent while all is shown. */
  #zoomed: Limits | undefined;

  constructor(box: HTMLElement) {
    this.#box = box;
    box.title = "Drag over a stretch or turn the wheel to zoom. A double click shows all";
    box.ondblclick = () => this.zoomBy(0);
    box.onwheel = (event) => {
      event.preventDefault();
      this.zoomBy(wheelZoom(event), this.#drawn?.cursor.left);
    };
  }

  /** The plot, with the limits of what can be seen. */
  get visible(): Plot | undefined {
    const plot = this.#plot;
    const { min = 0, max = 1 } = this.#drawn?.scales.y ?? {};
    return plot && this.#zoomed
      ? { ...plot, x: { ...plot.x, limits: this.#zoomed }, y: { ...plot.y, limits: [min, max] } }
      : plot;
  }

  /** What is `fixedPx` from the left axis stays there. */
  zoomBy(factor: number, fixedPx = -1): void {
    const drawn = this.#drawn;
    if (!drawn) return;
    const width = drawn.over.clientWidth;
    const fixed = fixedPx < 0 ? width / 2 : fixedPx;
    this.#show(factor > 0 ? [fixed - fixed / factor, fixed + (width - fixed) / factor] : undefined);
  }

  /** The ends are in the page's pixels, from the left axis. */
  #show(ends: Pair | undefined): void {
    const drawn = this.#drawn as uPlot;
    const [first, last] = this.#whole(drawn.data);
    const [low, high] = ends?.map((end) => drawn.posToVal(end, "x")) ?? [first, last];
    this.#zoomed = low <= first && high >= last ? undefined : [Math.max(first, low), Math.min(last, high)];
    drawn.setData(drawn.data);
    // What would be saved has changed, once uPlot has fitted the other axis.
    queueMicrotask(redraw);
  }

  #whole([xs]: uPlot.AlignedData): Limits {
    const [first = 1, last = first] = this.#plot?.x.limits ?? [xs[0], xs[xs.length - 1]];
    return first < last ? [first, last] : [first - 0.5, last + 0.5];
  }

  #point({ cursor: { idx }, data: [xs, ...ys] }: uPlot): void {
    const isOnPlot = this.#plot && typeof idx === "number";
    setText(
      this.#readout,
      isOnPlot
        ? plotReadoutOf(
            this.#plot as Plot,
            xs[idx],
            ys.map((y) => y[idx]),
          )
        : "",
    );
  }

  #build(plot: Plot, [height, width]: Pair): uPlot {
    const { x, y, series } = plot;
    const colourOf = (index: number): string => SERIES_COLOURS[index % SERIES_COLOURS.length];
    const options: uPlot.Options = {
      height,
      width,
      padding: [HEAD_PX, 14, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: true, setScale: false, dist: 4 } },
      scales: {
        x: {
          time: false,
          distr: x.log ? LOGARITHMIC : LINEAR,
          range: ({ data }) => [...(this.#zoomed ?? this.#whole(data))],
        },
        y: {
          distr: y.log ? LOGARITHMIC : LINEAR,
          range: (_, least, most) => [...(y.limits ?? withRoom(least, most, y))],
        },
      },
      axes: [axisOf(x, 20, 70), axisOf(y, 52, 45)],
      series: [
        {},
        ...series.map(({ style }, index) => ({
          stroke: colourOf(index),
          width: style === "points" ? 0 : 1.5,
          dash: style === "dashed" ? [6, 4] : undefined,
          points: {
            fill: colourOf(index),
            size: 4,
            ...(style === "points" ? { show: true } : { show: false, filter: lonePoints }),
          },
        })),
      ],
      hooks: {
        setCursor: [(drawn) => this.#point(drawn)],
        setSelect: [
          (drawn) => {
            const { left, width: length } = drawn.select;
            drawn.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
            if (length > 0) this.#show([left, left + length]);
          },
        ],
      },
    };
    const keys = series.map(({ label }, index) => {
      const key = element("span", { hidden: !label }, label ?? "");
      key.style.borderColor = colourOf(index);
      return key;
    });
    this.#box.append(element("p", { className: "legend" }, ...keys), this.#readout);
    return new uPlot(options, columnsOf(plot), this.#box);
  }

  /** The zoom stays while only the values change, as in a preview or during a drag. */
  draw(plot: Plot | undefined, size: Pair): void {
    const [height, width] = size;
    const shown = width > 0 ? plot : undefined;
    this.#plot = shown;
    const form =
      shown && JSON.stringify([shown.name, shown.x, shown.y, shown.series.map(({ label, style }) => [label, style])]);
    whenChanged(this.#box, [form], () => {
      this.#drawn?.destroy();
      this.#box.replaceChildren();
      this.#zoomed = undefined;
      this.#drawn = shown && this.#build(shown, size);
    });
    whenChanged(this.#readout, [shown, height, width], () => {
      if (!shown || !this.#drawn) return;
      const columns = columnsOf(shown);
      const [first, last] = this.#whole(columns);
      if (this.#zoomed && (this.#zoomed[0] >= last || this.#zoomed[1] <= first)) this.#zoomed = undefined;
      this.#drawn.setSize({ height, width });
      this.#drawn.setData(columns);
    });
  }
}
