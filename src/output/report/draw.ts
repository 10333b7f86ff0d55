// From a panel to its picture.

import type { Panel } from "../../analyses/presentation/presentation.ts";
import { toFloat32 } from "../../core/arrays.ts";
import { rgbaOfColours } from "../../core/display/colours.ts";
import { type Colormap, colorWheel } from "../../core/display/display.ts";
import { colormapPng, encodePng } from "../../core/display/png.ts";
import { type Limits, percentileLimits } from "../../core/display/scale.ts";
import { indicesOf } from "../../core/display/stretch.ts";
import type { Pair } from "../../core/geometry.ts";

export interface Picture extends Panel {
  readonly values: Float32Array;
  readonly limits: Limits;
  readonly png: Buffer;
}

/** The limits that suit a panel, for its own values or those of a whole series. */
export function limitsOf(panel: Panel, values: Float32Array): Limits {
  if (panel.limits) return panel.limits;
  const [low, high] = panel.log ? percentileLimits(values, 0, 99.9) : percentileLimits(values, 0.2, 99.8);
  const reach = Math.max(-low, high);
  return panel.palette === "diverging" ? [-reach, reach] : [low, high];
}

export function draw(panel: Panel, colormap: Colormap = panel.palette ?? "gray"): Picture {
  const values = toFloat32(panel.array.data);
  const shape = panel.array.shape as Pair;
  if (panel.colours) return { ...panel, values, limits: [0, 1], png: encodePng(rgbaOfColours(values), shape) };
  if (panel.across) {
    const { data, limits } = colorWheel(panel.array, panel.across, { longest: panel.limits?.[1] });
    return { ...panel, values, limits, png: encodePng(data, shape) };
  }
  const limits = limitsOf(panel, values);
  const png = colormapPng(indicesOf(values, limits, panel.log), values, shape, colormap);
  return { ...panel, values, limits, png };
}
