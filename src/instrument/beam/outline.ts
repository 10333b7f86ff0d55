// Circles and ellipses fitted to points on a rim, of which many may be astray.
import type { Ellipse } from "../../core/calibration.ts";
import type { Pair } from "../../core/geometry.ts";
import { LeastSquares, solvePositive } from "../../core/linear-algebra.ts";
import { Random } from "../../core/random.ts";
import type { Disk } from "./bands.ts";

export type { Ellipse };

/**
 * The curve `(1 - u) r² + (1 + u) c² - 2 v r c = radius² sqrt(1 - u² - v²)` about the centre: a circle when
 * u = v = 0, and otherwise an ellipse of that circle's area.
 */
export interface Outline extends Disk {
  readonly u: number;
  readonly v: number;
}

export interface Rim {
  readonly outline: Outline;
  /** Of the points, the share that lay on the outline. */
  readonly share: number;
}

type Fitter = (points: readonly Pair[]) => Outline | undefined;

/** Pixels of 2:1 behind a lens that stretches by 1.3. */
const GREATEST_STRETCH = 2.7;

export function ellipseOf({ u, v }: Outline): Ellipse | undefined {
  const size = Math.hypot(u, v);
  if (size === 0) return undefined;
  return { stretch: Math.sqrt((1 + size) / (1 - size)), angleDeg: (Math.atan2(v, u) * 90) / Math.PI };
}

export function outlineOf(disk: Disk, ellipse: Ellipse | undefined): Outline {
  const size = ellipse ? (ellipse.stretch ** 2 - 1) / (ellipse.stretch ** 2 + 1) : 0;
  const twice = ((ellipse?.angleDeg ?? 0) * Math.PI) / 90;
  return { ...disk, u: size * Math.cos(twice), v: size * Math.sin(twice) };
}

/** The length of a step, on the scale where the outline is a circle of its radius. */
export function roundLength({ u, v }: Pick<Outline, "u" | "v">, down: number, across: number): number {
  const square = (1 - u) * down * down + (1 + u) * across * across - 2 * v * down * across;
  return Math.sqrt(square / Math.sqrt(1 - u * u - v * v));
}

/** How far outside the outline a point lies, in pixels on that scale. */
export function distanceFrom(outline: Outline, point: Pair): number {
  return roundLength(outline, point[0] - outline.row, point[1] - outline.col) - outline.radiusPx;
}

export function fitCircle(points: readonly Pair[]): Outline | undefined {
  if (points.length < 3) return undefined;
  const [top, left] = points[0];
  // The normal equations are summed by hand, as every screening runs this before the compiler has warmed up.
  const sums = { r: 0, c: 0, rr: 0, rc: 0, cc: 0, rs: 0, cs: 0 };
  for (let i = 0; i < points.length; i++) {
    const r = points[i][0] - top;
    const c = points[i][1] - left;
    sums.r += r;
    sums.c += c;
    sums.rr += r * r;
    sums.rc += r * c;
    sums.cc += c * c;
    sums.rs += r * (r * r + c * c);
    sums.cs += c * (r * r + c * c);
  }
  const { r, c, rr, rc, cc, rs, cs } = sums;
  const solution = solvePositive(
    [[4 * rr], [4 * rc, 4 * cc], [2 * r, 2 * c, points.length]],
    [2 * rs, 2 * cs, rr + cc],
  );
  if (!solution) return undefined;
  const [row, col, rest] = solution;
  return { row: top + row, col: left + col, radiusPx: Math.sqrt(rest + row * row + col * col), u: 0, v: 0 };
}

export function fitEllipse(points: readonly Pair[]): Outline | undefined {
  if (points.length < 5) return undefined;
  const [top, left] = points[0];
  const fit = new LeastSquares(5);
  for (const point of points) {
    const r = point[0] - top;
    const c = point[1] - left;
    fit.add([r * r - c * c, 2 * r * c, 2 * r, 2 * c, 1], r * r + c * c);
  }
  const solution = fit.solve();
  if (!solution) return undefined;
  const [u, v, down, across, rest] = solution;
  const determinant = 1 - u * u - v * v;
  if (!(determinant > (2 / (GREATEST_STRETCH + 1 / GREATEST_STRETCH)) ** 2)) return undefined;
  const row = ((1 + u) * down + v * across) / determinant;
  const col = (v * down + (1 - u) * across) / determinant;
  const radiusPx = Math.sqrt((rest + row * down + col * across) / Math.sqrt(determinant));
  return radiusPx > 0 ? { row: top + row, col: left + col, radiusPx, u, v } : undefined;
}

export function pointsOn(
  outline: Outline,
  points: readonly Pair[],
  tolerancePx = Math.max(0.75, 0.03 * outline.radiusPx),
): Pair[] {
  return points.filter((point) => Math.abs(distanceFrom(outline, point)) <= tolerancePx);
}

/** The outline that most points agree on, from random draws of as many as fix one. */
function consensus(points: readonly Pair[], fit: Fitter, draw: number, largestRadius: number): Rim | undefined {
  let best: Pair[] = [];
  const random = new Random(1);
  for (let attempt = 0; attempt < 200 && points.length >= draw && best.length < 0.95 * points.length; attempt++) {
    const outline = fit(attempt === 0 ? points : Array.from(random.sample(points.length, draw), (i) => points[i]));
    const agreeing = outline && outline.radiusPx <= largestRadius ? pointsOn(outline, points) : [];
    if (agreeing.length > best.length) best = agreeing;
  }
  const first = fit(best);
  const outline = first && best.length < points.length ? fit(pointsOn(first, points)) : first;
  return outline && { outline, share: best.length / points.length };
}

/** The circle that most of the rim agrees on, or the ellipse if far more of it does. */
export function fitRim(points: readonly Pair[], largestRadius: number): Rim | undefined {
  const circle = consensus(points, fitCircle, 3, largestRadius);
  if (circle && circle.share > 0.85) return circle;
  const ellipse = consensus(points, fitEllipse, 5, largestRadius);
  return ellipse && ellipse.share > Math.max(0.6, (circle?.share ?? 0) + 0.15) ? ellipse : circle;
}
