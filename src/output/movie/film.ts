// Lays a series' panels out side by side, with one contrast for each panel throughout.

import type { Panel } from "../../analyses/presentation/presentation.ts";
import { bytesOf, toFloat32, viewAs } from "../../core/arrays.ts";
import { type Control, pause } from "../../core/control.ts";
import { type Colormap, type Contrast, limits as percentilesOf } from "../../core/display/display.ts";
import { nanColour, palette } from "../../core/display/palettes.ts";
import type { Limits } from "../../core/display/scale.ts";
import { scaleBar } from "../../core/display/scale-bar.ts";
import { indicesOf } from "../../core/display/stretch.ts";
import type { Pair } from "../../core/geometry.ts";
import { limitsOf } from "../report/draw.ts";
import { BLACK, Canvas, LETTER, WHITE } from "./canvas.ts";
import type { Film } from "./encode.ts";

export interface Look extends Contrast {
  /** Default: each panel's own, as in its report. */
  readonly colormap?: Colormap;
  /** Of a panel, in pixels. Default: the first one's own, doubled until it reaches 384. */
  readonly height?: number;
}

/** One frame's label and panels. */
export type Scene = () => Promise<{ label: string; panels: readonly Panel[] }>;

/** Values from which the shared limits are taken. Longer series are thinned evenly. */
const MOST_VALUES = 2 ** 21;
const GAP = 4;

function thinned({ array }: Panel, frames: number): Float32Array {
  const values = toFloat32(array.data);
  // An odd stride does not keep to the same columns.
  const stride = Math.ceil((values.length * frames) / MOST_VALUES) | 1;
  const kept = new Float32Array(Math.ceil(values.length / stride));
  for (let at = 0; at < kept.length; at++) kept[at] = values[at * stride];
  return kept;
}

async function sharedLimits(
  scenes: readonly Scene[],
  first: readonly Panel[],
  look: Look,
  control: Control,
): Promise<Limits[]> {
  const { limits, percentiles } = look;
  if (limits) return first.map(() => limits);
  const samples = first.map((): Float32Array[] => []);
  for (const scene of scenes) {
    await pause(control);
    for (const [i, panel] of (await scene()).panels.entries()) {
      // Limits of a panel's own, such as a strain's, suit one frame. The series takes the widest.
      samples[i].push(panel.limits && !percentiles ? Float32Array.from(panel.limits) : thinned(panel, scenes.length));
    }
  }
  return samples.map((parts, i) => {
    const data = viewAs("float32", Buffer.concat(parts.map(bytesOf)));
    const range = percentiles ?? (first[i].limits && ([0, 100] as const));
    return range ? percentilesOf({ dtype: "float32", shape: [data.length], data }, range) : limitsOf(first[i], data);
  });
}

/** After a map's 256 entries, the one for NaN. */
const MISSING = 256;

/** A GIF has 256 colours, so the colour maps in use share those that text leaves. Each keeps its last for NaN. */
function sharedPalette(maps: readonly Colormap[]): { colours: Uint8Array; entryOf: (map: Colormap) => Uint8Array } {
  const distinct = [...new Set(maps)];
  const share = Math.floor(BLACK / distinct.length);
  const levels = share - 1;
  const colours = new Uint8Array(3 * 256).fill(255, 3 * WHITE);
  for (const [i, whole] of distinct.map(palette).entries()) {
    for (let level = 0; level < levels; level++) {
      const index = Math.round((255 * level) / (levels - 1));
      colours.set(whole.subarray(3 * index, 3 * index + 3), 3 * (i * share + level));
    }
    colours.set(nanColour(distinct[i]), 3 * (i * share + levels));
  }
  const entryOf = (map: Colormap): Uint8Array =>
    Uint8Array.from(
      { length: MISSING + 1 },
      (_, index) =>
        distinct.indexOf(map) * share + (index === MISSING ? levels : Math.round((index * (levels - 1)) / 255)),
    );
  return { colours, entryOf };
}

/** True to the field's shape, whatever that of its pixels, and as large as fits. */
function fitted({ array, scale }: Panel, height: number, width: number): Pair {
  const aspect = (array.shape[1] * scale.size[1]) / (array.shape[0] * scale.size[0]);
  const rows = Math.min(height, width / aspect);
  return [Math.max(1, Math.round(rows)), Math.max(1, Math.round(rows * aspect))];
}

export async function filmOf(
  scenes: readonly Scene[],
  look: Look,
  labelled: boolean,
  control: Control,
): Promise<Omit<Film, "fps">> {
  const first = (await scenes[0]()).panels;
  const [rows, cols] = first[0].array.shape;
  const height = look.height ?? rows * 2 ** Math.max(0, Math.ceil(Math.log2(384 / Math.max(rows, cols / 2))));
  const widths = first.map((panel) => fitted(panel, height, 8192)[1]);
  const magnification = Math.max(1, Math.round(Math.min(height, ...widths) / 256));
  const strip = labelled ? LETTER[0] * magnification + GAP : 0;
  const even = (length: number): number => length + (length % 2);
  const shape: Pair = [even(height + 2 * strip), even(widths.reduce((total, width) => total + width + GAP, -GAP))];
  const maps = first.map((panel) => look.colormap ?? panel.palette ?? "gray");
  const { colours, entryOf } = sharedPalette(maps);
  const limits = await sharedLimits(scenes, first, look, control);

  function caption(canvas: Canvas, panel: Panel, left: number, width: number, shownWidth: number): void {
    const { lengthPx, label } = scaleBar(
      shownWidth,
      (panel.scale.size[1] * panel.array.shape[1]) / shownWidth,
      panel.scale.unit,
    );
    const top = strip + height + GAP / 2;
    const bar = Math.round(lengthPx);
    canvas.fill([top + 3 * magnification, left + GAP], [3 * magnification, bar], WHITE);
    canvas.text([top, left + bar + 3 * GAP], `${label}  ${panel.name}`, magnification, width - bar - 3 * GAP);
  }

  async function* frames(): AsyncGenerator<Uint8Array> {
    for (const [index, scene] of scenes.entries()) {
      await pause(control);
      const { label, panels } = await scene();
      const canvas = new Canvas(shape);
      let left = 0;
      for (const [i, panel] of panels.entries()) {
        const entries = entryOf(maps[i]);
        const size = fitted(panel, height, widths[i]);
        const values = toFloat32(panel.array.data);
        const indices = indicesOf(values, limits[i], look.log ?? panel.log);
        for (let at = 0; at < indices.length; at++)
          indices[at] = entries[Number.isNaN(values[at]) ? MISSING : indices[at]];
        canvas.image([strip, left], size, indices, panel.array.shape as Pair);
        if (labelled) caption(canvas, panel, left, widths[i], size[1]);
        left += widths[i] + GAP;
      }
      if (labelled) canvas.text([GAP / 2, GAP], label, magnification, shape[1] - GAP);
      control.advance?.((index + 1) / scenes.length);
      yield canvas.indices;
    }
  }
  return { shape, palette: colours, frames };
}
