// The picture of one disk, from the disks of some patterns. Each is shaded in its own way, and their mean is not.
import type { Pair } from "../../core/geometry.ts";
import { clamp, dot, sum } from "../../core/maths.ts";
import type { Outline } from "../../instrument/beam/outline.ts";
import { valueAt } from "../../instrument/beam/pattern.ts";
import { traceRim } from "../../instrument/beam/trace-rim.ts";
import { coverOf, SPOT_RADIUS_PX, squareOf, type Template, templateReach } from "./filters.ts";
import { FOUND_VALUES, reachOf } from "./rules.ts";

/** A pattern, and what the search found in it. */
export interface Searched {
  readonly pattern: Float64Array;
  readonly found: ArrayLike<number>;
}

/** A disk that is placed better than this is worth no more. */
const SURE_PX = 0.1;
/** The least difference between an outline's two half axes that is believed. */
const LEAST_DEPARTURE_PX = 0.1;
const MOST_PER_PATTERN = 24;

function weightOf(errorPx: number): number {
  return 1 / (1 + (errorPx / SURE_PX) ** 2);
}

/** How many sure disks these are worth. */
export function worthOf({ found }: Searched): number {
  let worth = 0;
  for (let at = 0; at < found.length; at += FOUND_VALUES) worth += weightOf(found[at + 3]);
  return worth;
}

/** In a tilted crystal most disks are bright on the same side, and so is their mean. */
function evenlyLit(stack: Float64Array, outline: Outline): Float64Array {
  if (outline.radiusPx < SPOT_RADIUS_PX) return stack;
  const reach = reachOf(stack);
  const core = squareOf(reach, coverOf(outline, -1.5));
  const [perRow, perCol] = [0, 1].map((axis) => {
    const steps = squareOf(reach, (...step) => step[axis]);
    const arms = steps.map((step, at) => step * core[at]);
    return dot(stack, arms) / stack.reduce((total, value, at) => total + value * arms[at] * steps[at], 0);
  });
  const light = squareOf(reach, (down, across) => clamp(1 + perRow * down + perCol * across, 0.5, 1.5));
  return stack.map((value, at) => value / light[at]);
}

/** The mean of many disks shows their shape better than any one, whose shading can pass for an ellipse. */
function tracedOutline(values: Float64Array, rough: Outline): Outline {
  const reach = reachOf(values);
  const centred = { ...rough, row: reach, col: reach };
  const traced =
    rough.radiusPx < SPOT_RADIUS_PX ? undefined : traceRim(values, [2 * reach + 1, 2 * reach + 1], centred, 2);
  const isSound = traced && traced.seen >= 0.75 && Math.abs(traced.outline.radiusPx - rough.radiusPx) < 1;
  const outline = isSound ? traced.outline : rough;
  const departurePx = Math.hypot(outline.u, outline.v) * outline.radiusPx;
  return departurePx < (isSound ? LEAST_DEPARTURE_PX : 1) ? { ...outline, u: 0, v: 0 } : outline;
}

/** Undefined if there is no disk to take it from. */
export function stackDisks(searched: readonly Searched[], shape: Pair, outline: Outline): Template | undefined {
  const reach = templateReach(outline);
  const inside = squareOf(reach, coverOf(outline, 0));
  const near = squareOf(reach, coverOf(outline, 2));
  const around = squareOf(reach, coverOf(outline, 3)).map((cover, at) => cover - near[at]);
  const stack = new Float64Array(inside.length);
  for (const { pattern, found } of searched) {
    const surest = Array.from({ length: found.length / FOUND_VALUES }, (_, disk) => disk * FOUND_VALUES)
      .sort((a, b) => found[a + 3] - found[b + 3])
      .slice(0, MOST_PER_PATTERN);
    for (const at of surest) {
      const cut = squareOf(reach, (down, across) =>
        valueAt(
          pattern,
          shape,
          clamp(found[at] + down, 0, shape[0] - 1),
          clamp(found[at + 1] + across, 0, shape[1] - 1),
        ),
      );
      const background = dot(cut, around) / sum(around);
      const height = dot(cut, inside) / sum(inside) - background;
      if (!(height > 0)) continue;
      const weight = weightOf(found[at + 3]) / height;
      for (let pixel = 0; pixel < stack.length; pixel++)
        stack[pixel] += weight * (cut[pixel] - background) * near[pixel];
    }
  }
  const height = dot(stack, inside) / sum(inside);
  if (!(height > 0)) return undefined;
  const values = evenlyLit(stack, outline).map((value) => value / height);
  return { outline: tracedOutline(values, outline), values };
}
