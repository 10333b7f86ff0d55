// Trust-region Newton ascent within bounds, with derivatives from batches of finite differences.
import { solvePositive } from "../linear-algebra.ts";
import { clamp, dot } from "../maths.ts";

export type Point = readonly number[];
export type Box = readonly (readonly [low: number, high: number])[];

export interface Trial {
  readonly point: Point;
  readonly value: number;
}

export interface Effort {
  readonly iterations: number;
  /** The length of a step below which the climb ends. */
  readonly tolerance: number;
}

export function intoBox(point: Point, box: Box): number[] {
  return point.map((value, axis) => clamp(value, ...box[axis]));
}

/** Coordinates are scaled so that the objective changes markedly over 1. */
const DIFFERENCE = 0.05;

/** The curvature is minus the Hessian: positive at a peak. */
export async function derivatives(
  evaluate: (points: Point[]) => Promise<number[]>,
  { point, value }: Trial,
): Promise<{ gradient: number[]; curvature: number[][] }> {
  const moved = (sign: number, ...axes: number[]): Point =>
    point.map((at, axis) => (axes.includes(axis) ? at + sign * DIFFERENCE : at));
  const pairs = point.flatMap((_, i) => point.slice(0, i).map((_, j) => [i, j]));
  const values = await evaluate([
    ...point.map((_, i) => moved(1, i)),
    ...point.map((_, i) => moved(-1, i)),
    ...pairs.map((pair) => moved(1, ...pair)),
  ]);
  const ahead = values.splice(0, point.length);
  const behind = values.splice(0, point.length);
  const both = values;
  const curvature = point.map((_, i) =>
    point.map((_, j) => (i === j ? (2 * value - ahead[i] - behind[i]) / DIFFERENCE ** 2 : 0)),
  );
  for (const [index, [i, j]] of pairs.entries()) {
    curvature[i][j] = (ahead[i] + ahead[j] - both[index] - value) / DIFFERENCE ** 2;
    curvature[j][i] = curvature[i][j];
  }
  return { gradient: ahead.map((up, i) => (up - behind[i]) / (2 * DIFFERENCE)), curvature };
}

/** The best step of at most `radius` on the quadratic model: the least damping that keeps it inside. */
function stepWithin(gradient: number[], curvature: number[][], radius: number): number[] {
  const slope = Math.sqrt(dot(gradient, gradient));
  for (let damping = 0; slope > 0; damping = Math.max(1.5 * damping, (1e-3 * slope) / radius)) {
    const step = solvePositive(
      curvature.map((row, i) => row.map((entry, j) => (i === j ? entry + damping : entry))),
      gradient,
    );
    if (step && Math.sqrt(dot(step, step)) <= radius) return step;
    if (!Number.isFinite(damping)) break;
  }
  return gradient.map(() => 0);
}

/** Returns each accepted point, the best last. */
export async function climb(
  evaluate: (points: Point[]) => Promise<number[]>,
  start: Point,
  box: Box,
  { iterations, tolerance }: Effort,
): Promise<Trial[]> {
  const path: Trial[] = [{ point: start, value: (await evaluate([start]))[0] }];
  for (let radius = 2; path.length <= iterations && start.length > 0; ) {
    const here = path[path.length - 1];
    const { gradient, curvature } = await derivatives(evaluate, here);
    // An axis that presses on its bound stays out of the step.
    const pinned = here.point.map((at, i) => (gradient[i] < 0 ? at <= box[i][0] : at >= box[i][1]));
    const free = curvature.map((row, i) => row.map((entry, j) => (pinned[i] || pinned[j] ? Number(i === j) : entry)));
    const slope = gradient.map((entry, i) => (pinned[i] ? 0 : entry));

    let length = 0;
    for (let accepted = false; !accepted; ) {
      const step = stepWithin(slope, free, radius);
      const point = intoBox(
        here.point.map((at, i) => at + step[i]),
        box,
      );
      const [value] = await evaluate([point]);
      const promised =
        dot(slope, step) -
        dot(
          step,
          free.map((row) => dot(row, step)),
        ) /
          2;
      length = Math.sqrt(dot(step, step));
      accepted = value > here.value;
      if (accepted) path.push({ point, value });
      else if (length < tolerance) return path;
      radius = value - here.value > 0.6 * promised ? Math.max(radius, 2 * length) : length / (accepted ? 1.5 : 4);
    }
    if (length < tolerance) break;
  }
  return path;
}
