// The virtual detectors: drawn over the pattern, where they can be dragged, and each with its image and its numbers.
import { svg } from "../../../core/display/markup.ts";
import type { Pair } from "../../../core/geometry.ts";
import { element, find, onDrag, setChildren, setValue } from "../../viewer/dom.ts";
import type { Ring } from "./protocol.ts";

export const COLOURS = ["blue", "red", "green", "yellow"] as const;
const FIELDS = { row: "Row", col: "Col", inner: "In", outer: "Out" } as const;
const TITLES: Readonly<Record<string, string>> = { bf: "Bright field", adf: "Annular dark field" };
/** Within so many of the page's pixels, a press takes hold of a rim or a cross. */
const GRIP_PX = 8;

type Field = keyof typeof FIELDS;

function withField(ring: Ring, field: Field, value: number): Ring {
  if (field === "inner") return { ...ring, inner: Math.max(0, Math.min(value, ring.outer)) };
  return { ...ring, [field]: field === "outer" ? Math.max(value, ring.inner) : value };
}

export class Rings {
  readonly #overlay = find<SVGSVGElement>("#rings");
  readonly #onChange: (rings: readonly Ring[]) => void;
  rings: readonly Ring[] = [];

  constructor(onChange: (rings: readonly Ring[]) => void) {
    this.#onChange = onChange;
    onDrag(this.#overlay as unknown as HTMLElement, (down) => this.#grip(down));
  }

  #replace(index: number, ring: Ring): void {
    this.#onChange(this.rings.with(index, ring));
  }

  #placeOf({ clientX, clientY }: PointerEvent): Pair {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.#overlay.getScreenCTM()?.inverse());
    return [y, x];
  }

  /** The nearest rim or cross, and otherwise the smallest detector that is pressed. */
  #grip(down: PointerEvent): ReturnType<Parameters<typeof onDrag>[1]> {
    const [row, col] = this.#placeOf(down);
    const reach = GRIP_PX / (this.#overlay.getScreenCTM()?.a ?? 1);
    const grips = this.rings.flatMap((ring, index) => {
      const radius = Math.hypot(row - ring.row, col - ring.col);
      const isInside = radius >= ring.inner && radius <= ring.outer;
      return [
        { index, ring, part: "outer" as const, distance: Math.abs(radius - ring.outer) },
        { index, ring, part: "inner" as const, distance: ring.inner > 0 ? Math.abs(radius - ring.inner) : Infinity },
        {
          index,
          ring,
          part: undefined,
          distance: Math.min(radius, isInside ? reach * (1 - 0.1 / (1 + ring.outer)) : Infinity),
        },
      ];
    });
    const [grip] = grips.filter(({ distance }) => distance <= reach).sort((a, b) => a.distance - b.distance);
    if (!grip) return undefined;
    const { index, ring, part } = grip;
    return {
      move: (event) => {
        const [toRow, toCol] = this.#placeOf(event);
        const moved = { ...ring, row: ring.row + toRow - row, col: ring.col + toCol - col };
        this.#replace(index, part ? withField(ring, part, Math.hypot(toRow - ring.row, toCol - ring.col)) : moved);
      },
    };
  }

  #panelOf({ name }: Ring, index: number): HTMLElement {
    const fields = (Object.keys(FIELDS) as Field[]).map((field) => {
      const input = element("input", { type: "number", step: "any", name: field });
      input.onchange = () => {
        if (Number.isFinite(input.valueAsNumber))
          this.#replace(index, withField(this.rings[index], field, input.valueAsNumber));
      };
      return element("label", {}, FIELDS[field], input);
    });
    return element(
      "figure",
      { className: COLOURS[index] },
      element("figcaption", {}, TITLES[name] ?? name),
      element("div", { className: "picture" }, element("canvas", {})),
      element("form", { ariaLabel: `${TITLES[name] ?? name}, in pixels` }, ...fields),
    );
  }

  /** Returns the canvas of each. */
  draw(rings: readonly Ring[], [rows, cols]: Pair): HTMLCanvasElement[] {
    this.rings = rings;
    const arm = Math.max(rows, cols) / 50;
    this.#overlay.setAttribute("viewBox", `-0.5 -0.5 ${cols} ${rows}`);
    this.#overlay.innerHTML = svg`${rings.map(
      ({ row, col, inner, outer }, i) =>
        svg`<g class="${COLOURS[i]}"><circle cx="${col}" cy="${row}" r="${outer}"/><circle cx="${col}" cy="${row}" r="${inner}" stroke-dasharray="4 4"/><path d="M${col - arm} ${row}h${2 * arm}M${col} ${row - arm}v${2 * arm}"/></g>`,
    )}`.text;
    const panels = find("#ring-panels");
    const names = rings.map(({ name }) => name);
    setChildren(panels, names, () => rings.map((ring, index) => this.#panelOf(ring, index)));
    return rings.map((ring, index) => {
      for (const input of panels.children[index].querySelectorAll("input"))
        setValue(input, Number(ring[input.name as Field].toFixed(1)));
      return find<HTMLCanvasElement>("canvas", panels.children[index]);
    });
  }
}
