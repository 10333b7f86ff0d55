// Measures a disk's shape from a rough outline. Each ray places the edge by its own inside and outside levels,
// so shading, which bends a contour of one level, is not read as a shift or a stretch.
import type { Pair } from "../../core/geometry.ts";
import { clamp, median } from "../../core/maths.ts";
import { distanceFrom, fitCircle, fitEllipse, type Outline, pointsOn, roundLength } from "./outline.ts";
import { valueAt } from "./pattern.ts";

export interface Trace {
  /** A circle, unless the rim shows an ellipse beyond doubt. */
  readonly outline: Outline;
  /** The share of the whole turn in which an edge lay on the outline. */
  readonly seen: number;
}

/** Pixels alone put a round rim this far from its circle, as the root mean square of an ellipse's part. */
const LEAST_DEPARTURE_PX = 0.025;
const STEP_PX = 0.5;
const CLOSE_STEPS = 3;

/** The step, counted from the first value, that holds as much as these values do. Blur does not move it. */
function equalStep(values: Float64Array, first: number, last: number): number {
  const drop = values[first] - values[last];
  let filled = -0.5;
  for (let at = first; at <= last; at++) filled += clamp((values[at] - values[last]) / drop, 0, 1);
  return first + filled;
}

/** Where rays from the centre cross an edge, within `reachPx` of the outline. */
function edgePoints(pattern: Float64Array, shape: Pair, outline: Outline, rays: number, reachPx: number): Pair[] {
  const edges: { point: Pair; drop: number }[] = [];
  const steps = Math.ceil(reachPx / STEP_PX);
  const values = new Float64Array(2 * steps + 1);
  const last = values.length - 1;
  for (let ray = 0; ray < rays; ray++) {
    const down = Math.cos((2 * Math.PI * (ray + 0.3)) / rays);
    const across = Math.sin((2 * Math.PI * (ray + 0.3)) / rays);
    const sample = (start: number): void => {
      for (let step = 0; step <= last; step++) {
        const along = Math.max(0, start + step * STEP_PX);
        values[step] = valueAt(pattern, shape, outline.row + along * down, outline.col + along * across);
      }
    };
    const start = outline.radiusPx / roundLength(outline, down, across) - steps * STEP_PX;
    sample(start);
    const drop = values[0] - values[last];
    if (!(drop > 0)) continue;
    const half = values[0] - drop / 2;
    let step = 1;
    while (values[step] > half) step++;
    // Half height depends on how pixels cut the edge; the counts close about it do not.
    const shift = STEP_PX * (step - steps - (half - values[step]) / (values[step - 1] - values[step]));
    sample(start + shift);
    const along = start + shift + STEP_PX * equalStep(values, steps - CLOSE_STEPS, steps + CLOSE_STEPS);
    if (along > 0) edges.push({ point: [outline.row + along * down, outline.col + along * across], drop });
  }
  // Behind a beam stop's arm a ray finds only noise.
  const leastDrop = 0.25 * median(edges.map(({ drop }) => drop));
  return edges.filter(({ drop }) => drop > leastDrop).map(({ point }) => point);
}

function meanSquare(outline: Outline, points: readonly Pair[]): number {
  let squares = 0;
  for (const point of points) squares += distanceFrom(outline, point) ** 2;
  return squares / points.length;
}

function traceOnce(pattern: Float64Array, shape: Pair, rough: Outline, reachPx: number): Trace | undefined {
  // About a pixel apart, so that their errors are independent.
  const rays = clamp(Math.round(6 * rough.radiusPx), 12, 96);
  const all = edgePoints(pattern, shape, rough, rays, reachPx);
  const loose = pointsOn(rough, all);
  const first = (loose.length >= rays / 2 && fitEllipse(loose)) || fitCircle(loose);
  if (!first) return undefined;
  const scatter = median(loose.map((point) => Math.abs(distanceFrom(first, point))));
  const points = pointsOn(first, all, clamp(5 * scatter, 0.2, Math.max(0.75, 0.03 * rough.radiusPx)));
  const seen = points.length / rays;
  const circle = fitCircle(points);
  const ellipse = seen >= 0.5 && points.length >= 10 ? fitEllipse(points) : undefined;
  if (!circle || !ellipse) return circle && { outline: circle, seen };
  const left = meanSquare(ellipse, points);
  const explained = meanSquare(circle, points) - left;
  const significant = explained > LEAST_DEPARTURE_PX ** 2 && explained * (points.length - 5) > 25 * left;
  return { outline: significant ? ellipse : circle, seen };
}

export function traceRim(pattern: Float64Array, shape: Pair, rough: Outline, reachPx: number): Trace | undefined {
  const first = traceOnce(pattern, shape, rough, reachPx);
  if (!first) return undefined;
  const { row, col, radiusPx, u, v } = first.outline;
  const movedPx =
    Math.hypot(row - rough.row, col - rough.col, radiusPx - rough.radiusPx) +
    radiusPx * Math.hypot(u - rough.u, v - rough.v);
  return movedPx < 0.1 ? first : traceOnce(pattern, shape, first.outline, reachPx);
}

/** An ellipse must be so many times as large as what the usual disk departs from it by. */
const OVER_SHADING = 2;
const WITNESSES = 9;

/**
 * Whether the disks at these places, clearest first, have the outline's shape. A lens stretches them all alike. Fringes
 * bend each in its own way, and the mean of those bends is no more 0 than the crystal is round.
 */
export function isSharedShape(pattern: Float64Array, shape: Pair, outline: Outline, places: readonly Pair[]): boolean {
  const departures = places.slice(0, WITNESSES).flatMap(([row, col]) => {
    const own = traceRim(pattern, shape, { ...outline, row, col }, 2);
    return own && own.seen >= 0.75 ? [Math.hypot(own.outline.u - outline.u, own.outline.v - outline.v)] : [];
  });
  return departures.length === 0 || OVER_SHADING * median(departures) < Math.hypot(outline.u, outline.v);
}
