// Where a raster lies in its box: zoom, pan, marks, the scale bar, and the readout under the pointer.
import type { Mark } from "../../../analyses/presentation/presentation.ts";
import { marksSvg } from "../../../core/display/marks.ts";
import { svg } from "../../../core/display/markup.ts";
import { scaleBar } from "../../../core/display/scale-bar.ts";
import type { Pair, Region } from "../../../core/geometry.ts";
import { clamp } from "../../../core/maths.ts";
import { type Drag, find, onDrag, setText, whenChanged } from "../dom.ts";
import type { PaneState } from "../state.ts";
import { redraw } from "../store.ts";
import type { Raster } from "./picture.ts";
import { readoutOf } from "./readout.ts";

/** What dragging and keys do. Points are in the raster's pixels, whose centres are at whole numbers. */
export interface Tool {
  readonly name: string;
  readonly title: string;
  /** `reachPx` is how near, in those pixels, a pointer must be to take hold of something. */
  grab?(start: Pair, reachPx: number): { move(at: Pair): void; end?(): void };
  nudge?(by: Pair): void;
  /** By the keys `[` and `]`; `inner` by `{` and `}`. */
  grow?(by: number, inner: boolean): void;
  /** By Enter. */
  confirm?(): void;
}

export const mapPair = (each: (axis: number) => number): Pair => [each(0), each(1)];

export const wheelZoom = ({ deltaY }: WheelEvent): number => 2 ** (-clamp(deltaY, -150, 150) / 300);

const MOST_ZOOM = 256;
const REACH_PX = 7;
const FONT_PX = 14;
const ARROWS: Readonly<Record<string, Pair>> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

export class Stage {
  readonly #box: HTMLElement;
  readonly #onView: (view: Pick<PaneState, "zoom" | "center">) => void;
  #raster: Raster | undefined;
  #tool: Tool | undefined;
  #zoom = 1;
  /** These three are in the page's pixels: the box's size, the raster's, and the raster's corner within the box. */
  #room: Pair = [0, 0];
  #size: Pair = [0, 0];
  #corner: Pair = [0, 0];
  #pointer: Pair | undefined;
  #bounds: DOMRect | undefined;

  constructor(box: HTMLElement, onView: (view: Pick<PaneState, "zoom" | "center">) => void) {
    this.#box = box;
    this.#onView = onView;
    new ResizeObserver(([{ contentRect }]) => {
      this.#room = [contentRect.height, contentRect.width];
      redraw();
    }).observe(box);
    onDrag(box, (down) => this.#grab(down));
    box.onkeydown = (event) => {
      if (this.#raster && !event.ctrlKey && !event.metaKey && this.#pressed(event)) event.preventDefault();
    };
    box.onwheel = (event) => {
      if (!this.#raster) return;
      event.preventDefault();
      this.zoomBy(wheelZoom(event), this.#inBox(event));
    };
    for (const kind of ["pointermove", "pointerleave"] as const)
      box.addEventListener(kind, (event) => {
        this.#pointer = kind === "pointermove" ? this.#inBox(event) : undefined;
        this.#drawReadout();
      });
  }

  /** In the page's pixels. */
  get room(): Pair {
    return this.#room;
  }

  /** The raster's pixels that can be seen. */
  get visible(): Region {
    const shape = this.#raster?.array.shape ?? [0, 0];
    const first = this.#inPixels([0, 0]).map((at) => Math.max(0, Math.floor(at + 0.5)));
    const end = this.#inPixels(this.#room).map((at, axis) => Math.min(shape[axis], Math.ceil(at + 0.5)));
    return { rows: [first[0], end[0]], cols: [first[1], end[1]] };
  }

  #inBox({ type, buttons, clientX, clientY }: MouseEvent): Pair {
    // Measuring makes the browser lay out the page, which a drag has no time for.
    if (type !== "pointermove" || buttons === 0 || !this.#bounds) this.#bounds = this.#box.getBoundingClientRect();
    const { top, left } = this.#bounds;
    return [clientY - top, clientX - left];
  }

  #inPixels(point: Pair): Pair {
    const shape = this.#raster?.array.shape ?? [0, 0];
    return mapPair((axis) => ((point[axis] - this.#corner[axis]) / this.#size[axis]) * shape[axis] - 0.5);
  }

  #moveTo(corner: Pair, size: Pair, zoom: number): void {
    const center = mapPair((axis) => Number(((this.#room[axis] / 2 - corner[axis]) / size[axis]).toFixed(5)));
    this.#onView(zoom > 1 ? { zoom, center } : { zoom: undefined, center: undefined });
  }

  /** What is at `fixed` stays there. */
  zoomBy(wanted: number, fixed: Pair = mapPair((axis) => this.#room[axis] / 2)): void {
    const zoom = Number(clamp(this.#zoom * wanted, 1, MOST_ZOOM).toPrecision(4));
    const factor = zoom / this.#zoom;
    const corner = mapPair((axis) => fixed[axis] - (fixed[axis] - this.#corner[axis]) * factor);
    this.#moveTo(
      corner,
      mapPair((axis) => this.#size[axis] * factor),
      zoom,
    );
  }

  #pan(from: Pair, by: Pair): void {
    this.#moveTo(
      mapPair((axis) => from[axis] + by[axis]),
      this.#size,
      this.#zoom,
    );
  }

  #grab(down: PointerEvent): Drag | undefined {
    if (!this.#raster || down.button === 2 || (down.target as Element).closest(".notice")) return undefined;
    const start = this.#inBox(down);
    const corner = this.#corner;
    const reachPx = (REACH_PX * this.#raster.array.shape[1]) / this.#size[1];
    const held = down.shiftKey || down.button === 1 ? undefined : this.#tool?.grab?.(this.#inPixels(start), reachPx);
    if (held) return { move: (event) => held.move(this.#inPixels(this.#inBox(event))), end: held.end };
    return {
      move: (event) =>
        this.#pan(
          corner,
          mapPair((axis) => this.#inBox(event)[axis] - start[axis]),
        ),
    };
  }

  #pressed({ key, shiftKey, target }: KeyboardEvent): boolean {
    const tool = this.#tool;
    const arrow = ARROWS[key];
    const toPan = ARROWS[{ w: "ArrowUp", s: "ArrowDown", a: "ArrowLeft", d: "ArrowRight" }[key] ?? key];
    if (target !== this.#box) return false;
    if (arrow && tool?.nudge) tool.nudge(mapPair((axis) => arrow[axis] * (shiftKey ? 10 : 1)));
    else if (toPan)
      this.#pan(
        this.#corner,
        mapPair((axis) => (-toPan[axis] * this.#room[axis]) / 8),
      );
    else if ("[]{}".includes(key)) tool?.grow?.("]}".includes(key) ? 1 : -1, "{}".includes(key));
    else if ("+=-0".includes(key)) this.zoomBy({ "-": Math.SQRT1_2, "0": 0 }[key] ?? Math.SQRT2);
    else if (key === "Enter") tool?.confirm?.();
    else return false;
    return true;
  }

  #drawReadout(): void {
    const at = this.#pointer && this.#inPixels(this.#pointer);
    setText(find(":scope > .readout", this.#box), this.#raster && at && readoutOf(this.#raster, at));
  }

  /** The field keeps its true proportions. Where it is larger than the box, it leaves no gap at an edge. */
  #layOut({ array: { shape }, scale }: Raster, center: Pair): void {
    const room = this.#room;
    const field = mapPair((axis) => shape[axis] * scale.size[axis]);
    const perUnit = this.#zoom * Math.min(room[0] / field[0], room[1] / field[1]);
    const size = mapPair((axis) => field[axis] * perUnit);
    this.#size = size;
    this.#corner = mapPair((axis) => {
      const spare = room[axis] - size[axis];
      return spare >= 0 ? spare / 2 : clamp(room[axis] / 2 - center[axis] * size[axis], spare, 0);
    });
  }

  draw(
    raster: Raster | undefined,
    { zoom = 1, center = [0.5, 0.5] }: PaneState,
    marks: readonly Mark[],
    tool?: Tool,
  ): void {
    this.#raster = this.#room[0] > 0 ? raster : undefined;
    this.#tool = tool;
    this.#zoom = Math.min(zoom, MOST_ZOOM);
    this.#box.classList.toggle("empty", !this.#raster);
    this.#box.classList.toggle("pans", !tool?.grab);
    if (this.#raster) this.#layOut(this.#raster, center);
    this.#drawReadout();
    if (!this.#raster) return;
    const { array, scale } = this.#raster;
    const [top, left] = this.#corner;
    const [height, width] = this.#size;
    const pixelWidth = width / array.shape[1];
    Object.assign(find(".values", this.#box).style, {
      top: `${top}px`,
      left: `${left}px`,
      height: `${Math.max(1, height)}px`,
      width: `${Math.max(1, width)}px`,
      imageRendering: pixelWidth >= 1 ? "pixelated" : "auto",
    });
    const overlay = find(".marks", this.#box);
    whenChanged(overlay, [JSON.stringify(marks), top, left, height, width, String(array.shape)], () => {
      const drawn = marksSvg(marks, array.shape, this.#size, FONT_PX);
      overlay.innerHTML = svg`<g transform="translate(${left} ${top})">${drawn}</g>`.text;
    });
    const bar = scaleBar(this.#room[1] / pixelWidth, scale.size[1], scale.unit);
    const ruler = find(".scale", this.#box);
    ruler.hidden = this.#raster.isDiagram === true;
    setText(ruler, bar.label);
    ruler.style.width = `${bar.lengthPx * pixelWidth}px`;
    ruler.style.left = `${10 + (width > this.#room[1] / 2 ? Math.max(0, left) : 0)}px`;
    ruler.style.bottom = `${10 + (height > this.#room[0] / 2 ? Math.max(0, top) : 0)}px`;
  }
}
