// The centre and the ellipse about which a pattern is most nearly a function of the radius alone. Powder rings and
// halos, being large, show both far better than the direct beam does, and they show them behind a beam stop.
import type { Pair } from "../../core/geometry.ts";
import { LeastSquares } from "../../core/linear-algebra.ts";
import { type Outline, roundLength } from "../../instrument/beam/outline.ts";

export interface RingPattern {
  readonly values: ArrayLike<number>;
  readonly shape: Pair;
  readonly masked: Uint8Array;
  /** Nearer to the centre is the direct beam. */
  readonly innerPx: number;
}

const MOST_ROUNDS = 24;
/** The profile is smoother than the rings are, so a whole step overshoots. */
const STEP_SHARE = 0.6;
const MOST_PIXELS = 20_000;
/** Of the pattern's variance, a single crystal's disks leave more than this unexplained. */
const MOST_UNEXPLAINED = 0.5;
/** A fit must be this sure of the centre, and an ellipse this many of its errors from a circle. */
const SURE_PX = 0.2;
const SIGNIFICANT = 5;
const LEAST_DEPARTURE = 1e-3;

interface Step {
  readonly change: number[];
  readonly unexplained: number;
  readonly centreErrorPx: number;
  readonly shapeError: number;
}

/** One step of Gauss and Newton. The profile has a value every `widthPx`, and the wider it is the further it reaches. */
function stepFrom(outline: Outline, points: Float64Array, widthPx: number, withEllipse: boolean): Step | undefined {
  const count = points.length / 3;
  const radii = new Float64Array(count);
  for (let i = 0; i < count; i++)
    radii[i] = roundLength(outline, points[3 * i] - outline.row, points[3 * i + 1] - outline.col) / widthPx;
  const totals = new Float64Array(Math.ceil(radii.reduce((a, b) => Math.max(a, b), 0)) + 3);
  const weights = new Float64Array(totals.length);
  let level = 0;
  for (let i = 0; i < count; i++) {
    const ring = Math.floor(radii[i]);
    const part = radii[i] - ring;
    totals[ring] += (1 - part) * points[3 * i + 2];
    totals[ring + 1] += part * points[3 * i + 2];
    weights[ring] += 1 - part;
    weights[ring + 1] += part;
    level += points[3 * i + 2] / count;
  }
  const profile = totals.map((total, ring) => (weights[ring] > 4 ? total / weights[ring] : Number.NaN));
  const fit = new LeastSquares(withEllipse ? 4 : 2);
  let left = 0;
  let all = 0;
  let used = 0;
  let pull = 0;
  let lever = 0;
  for (let i = 0; i < count; i++) {
    const ring = Math.floor(radii[i]);
    const part = radii[i] - ring;
    const miss = points[3 * i + 2] - (1 - part) * profile[ring] - part * profile[ring + 1];
    const slope =
      ((1 - part) * (profile[ring + 1] - profile[ring - 1]) + part * (profile[ring + 2] - profile[ring])) /
      (2 * widthPx);
    if (!Number.isFinite(miss + slope)) continue;
    const radiusPx = radii[i] * widthPx;
    const down = (points[3 * i] - outline.row) / radiusPx;
    const across = (points[3 * i + 1] - outline.col) / radiusPx;
    const moves = [-slope * down, -slope * across];
    if (withEllipse)
      moves.push((slope * radiusPx * (across * across - down * down)) / 2, -slope * radiusPx * down * across);
    fit.add(moves, miss);
    left += miss * miss;
    all += (points[3 * i + 2] - level) ** 2;
    used++;
    pull += (slope * slope) / 2;
    lever += (slope * radiusPx) ** 2 / 8;
  }
  const change = fit.solve();
  const errorOf = (information: number): number => Math.sqrt(left / used / information);
  return change && { change, unexplained: left / all, centreErrorPx: errorOf(pull), shapeError: errorOf(lever) };
}

/** Row, column and the root of the value, which evens out the noise, of the sound pixels outside the direct beam. */
function pointsOf({ values, shape: [rows, cols], masked, innerPx }: RingPattern, beam: Outline): Float64Array {
  const points: number[] = [];
  const stride = Math.ceil(Math.sqrt((rows * cols) / MOST_PIXELS / 2));
  for (let row = 0; row < rows; row += stride) {
    for (let col = 0; col < cols; col += stride) {
      const value = values[row * cols + col];
      if (
        !masked[row * cols + col] &&
        Number.isFinite(value) &&
        roundLength(beam, row - beam.row, col - beam.col) > innerPx
      )
        points.push(row, col, Math.sign(value) * Math.sqrt(Math.abs(value)));
    }
  }
  return Float64Array.from(points);
}

/** Starts from the direct beam's outline, whose radius it keeps. Undefined if the pattern is not one of rings. */
export function fitRings(pattern: RingPattern, beam: Outline, withEllipse: boolean): Outline | undefined {
  const points = pointsOf(pattern, beam);
  let outline = beam;
  let widthPx = Math.max(4, Math.min(...pattern.shape) / 40);
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const step = stepFrom(outline, points, widthPx, withEllipse);
    if (!step) return undefined;
    const [down, across, u = 0, v = 0] = step.change.map((change) => STEP_SHARE * change);
    outline = { ...outline, row: outline.row + down, col: outline.col + across, u: outline.u + u, v: outline.v + v };
    const departure = Math.hypot(outline.u, outline.v);
    if (!(departure < 0.7 && Math.hypot(outline.row - beam.row, outline.col - beam.col) < beam.radiusPx + 5))
      return undefined;
    const movedPx = Math.hypot(down, across) + (Math.hypot(u, v) * Math.min(...pattern.shape)) / 8;
    if (widthPx > 1 || movedPx > 0.005 + step.centreErrorPx) {
      if (movedPx < 0.2 * widthPx) widthPx = Math.max(1, widthPx / 2);
      continue;
    }
    if (step.unexplained > MOST_UNEXPLAINED || step.centreErrorPx > SURE_PX) return undefined;
    const isRound = withEllipse && departure < Math.max(LEAST_DEPARTURE, SIGNIFICANT * step.shapeError);
    return isRound ? { ...outline, u: 0, v: 0 } : outline;
  }
  return undefined;
}
