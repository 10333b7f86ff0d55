// A beam stop, found without knowing the centre: a valley with steep sides that cuts through the top of the glow.
// A camera's blur can light it too well for `shadowOf`, and it can spoil the centre that that needs.
import type { Pair } from "../../../core/geometry.ts";
import { median, sum } from "../../../core/maths.ts";
import { extremesOf } from "../contour.ts";
import { type Pattern, quantile, smoothed } from "../pattern.ts";
import { patchesOf, penumbraPx, SHADOW } from "./shadow.ts";

/** Of the detector's side, the radius of a disk that still leaves a glow to be seen. */
export const WIDEST_DISK = 1 / 16;
/** Of the light on both sides: what a blurred wire stays under, and what the stop's body does. */
const DIM_SHARE = 0.6;
const DEEP_SHARE = 0.35;
/** In standard deviations of the smoothed pattern. */
const LEAST_DEPTH = 3;
/** Of the detector's side, and of its area. */
const WIDEST_STOP = 0.25;
const LEAST_AREA = 0.005;
/** Of the glow's top, what lies beside a stop. */
const AT_TOP = 0.6;
/** Of that. A stop comes in from where it is fainter than this, and a dip within a disk does not. */
const OUTSKIRTS = 0.3;
/** Of the light, what returns across a stop's edge. */
const ABRUPT_SHARE = 0.4;

function takeExtremes(
  to: Float64Array,
  from: Float64Array,
  at: number,
  step: number,
  count: number,
  sign: number,
): void {
  for (let i = at; i < at + count; i++) {
    const here = from[i];
    const there = from[i + step];
    if (sign * there > sign * to[i]) to[i] = there;
    if (sign * here > sign * to[i + step]) to[i + step] = here;
  }
}

/** The greatest value within a square about each pixel, or with `sign` -1 the least. */
function extremeWithin(values: Float64Array, [rows, cols]: Pair, reachPx: number, sign: 1 | -1): Float64Array {
  const to = values.slice();
  const from = values.slice();
  for (let reached = 0; reached < reachPx; ) {
    const step = Math.min(reached + 1, reachPx - reached);
    for (let row = 0; row < rows; row++) takeExtremes(to, from, row * cols, step, cols - step, sign);
    from.set(to);
    for (let row = 0; row < rows - step; row++) takeExtremes(to, from, row * cols, step * cols, cols, sign);
    from.set(to);
    reached += step;
  }
  return to;
}

/** With the valleys filled that are narrower than the square, or with `sign` -1 the peaks cut off. */
function levelled(values: Float64Array, shape: Pair, reachPx: number, sign: 1 | -1): Float64Array {
  return extremeWithin(extremeWithin(values, shape, reachPx, sign), shape, reachPx, sign > 0 ? -1 : 1);
}

/** Whether the pixel lies in the patch, or has it on nearly all sides. */
function isSurrounded(pixel: number, patch: Uint8Array, [rows, cols]: Pair): boolean {
  const reachPx = WIDEST_STOP * Math.min(rows, cols);
  const meets = (turn: number): boolean =>
    Array.from({ length: reachPx }).some((_, px) => {
      const row = Math.round(Math.floor(pixel / cols) + px * Math.cos((turn * Math.PI) / 8));
      const col = Math.round((pixel % cols) + px * Math.sin((turn * Math.PI) / 8));
      return col >= 0 && col < cols && patch[row * cols + col] > 0;
    });
  return Array.from({ length: 16 }, (_, turn) => turn).filter(meets).length > 10;
}

function stopAmong(radiusPx: number, pattern: Pattern, levels: Float64Array): Uint8Array | undefined {
  const { shape } = pattern;
  const glow = levelled(levels, shape, Math.ceil(0.8 * radiusPx) + 1, -1);
  const light = levelled(glow, shape, Math.ceil((WIDEST_STOP * Math.min(...shape)) / 2), 1);
  const dim = new Uint8Array(glow.length);
  for (let at = 0; at < dim.length; at++)
    if (glow[at] < DIM_SHARE * light[at] && light[at] - glow[at] > (LEAST_DEPTH * pattern.noiseAt(glow[at])) / 3)
      dim[at] = 1;
  const [valley] = patchesOf(dim, shape[1])
    .filter((patch) => patch.length > LEAST_AREA * dim.length)
    .map((patch) => ({ patch, lost: sum(patch.map((at) => light[at] - glow[at])) }))
    .sort((a, b) => b.lost - a.lost);
  if (!valley) return undefined;
  const { patch } = valley;
  const [faintest, brightest] = extremesOf(Float64Array.from(patch, (at) => light[at]));
  if (brightest < AT_TOP * extremesOf(glow)[1] || faintest > OUTSKIRTS * brightest) return undefined;

  const body = patch.filter((at) => light[at] > OUTSKIRTS * brightest);
  const blurPx = penumbraPx(shape) + 1;
  const rises = body.flatMap((at) =>
    [-1, 1, -shape[1], shape[1]]
      .filter((step) => dim[at + step] === 0)
      .map((step) => (levels[at + blurPx * step] - levels[at - (blurPx - 1) * step]) / light[at] || 0),
  );
  const shares = body.map((at) => levels[at] / light[at]);
  if (!(quantile(shares, 0.4) < DEEP_SHARE && median(rises) > ABRUPT_SHARE)) return undefined;
  const shadow = new Uint8Array(dim.length);
  for (const at of patch) shadow[at] = SHADOW.stop;
  // The gap about an open beam, or about a Bragg disk, is a valley too.
  const peak = levels.indexOf(extremesOf(levels)[1]);
  return isSurrounded(peak, shadow, shape) ? undefined : shadow;
}

/** The pattern's darkest level is 0. The disks' size is not yet sure, so wide ones are tried, and then narrow. */
export function stopAcrossGlow(pattern: Pattern): Uint8Array | undefined {
  const levels = smoothed(pattern, 3);
  return stopAmong(WIDEST_DISK * Math.min(...pattern.shape), pattern, levels) ?? stopAmong(3, pattern, levels);
}
