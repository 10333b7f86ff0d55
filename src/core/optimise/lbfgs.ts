// Limited-memory BFGS, for many unknowns and a function that is costly. It goes a step at a time, so that the caller can
// race several descents, and can change the function a little between steps.
import { combination } from "../arrays.ts";
import { addMultiple, clamp, dot } from "../maths.ts";

export interface Objective {
  value(point: Float64Array): Promise<number>;
  /** At the point whose value was taken last. */
  gradient(): Promise<Float64Array>;
  /** Times a guess at the inverse of the curvature there. */
  precondition(gradient: Float64Array): Float64Array;
  /** The share of a step, up to 1, that is safe to try. */
  safeShare(step: Float64Array): number;
}

const MEMORY = 20;
const MOST_TRIES = 4;

export class Descent {
  point: Float64Array;
  value = Number.POSITIVE_INFINITY;
  readonly #objective: Objective;
  #gradient: Float64Array | undefined;
  #history: { step: Float64Array; change: Float64Array; curvature: number }[] = [];

  constructor(objective: Objective, point: Float64Array) {
    this.#objective = objective;
    this.point = point;
  }

  /** Call it when the function or the point has changed. What was learnt of the curvature is kept. */
  refresh(): void {
    this.#gradient = undefined;
  }

  /** Frees what was learnt of the curvature, which is most of its memory. */
  forget(): void {
    this.#history = [];
  }

  #direction(gradient: Float64Array): Float64Array {
    const history = this.#history;
    const rest = gradient.slice();
    const shares = history.toReversed().map(({ step, change, curvature }) => {
      const share = dot(step, rest) / curvature;
      addMultiple(rest, -share, change);
      return share;
    });
    const direction = this.#objective.precondition(rest);
    const last = history.at(-1);
    const scale = last ? last.curvature / dot(last.change, this.#objective.precondition(last.change)) : 1;
    for (let at = 0; at < direction.length; at++) direction[at] *= scale;
    for (const { step, change, curvature } of history)
      addMultiple(direction, (shares.pop() as number) - dot(change, direction) / curvature, step);
    return direction;
  }

  /** Returns whether it found a lower point. */
  async step(): Promise<boolean> {
    const objective = this.#objective;
    if (!this.#gradient) {
      this.value = await objective.value(this.point);
      this.#gradient = await objective.gradient();
    }
    const direction = this.#direction(this.#gradient);
    const slope = dot(direction, this.#gradient);
    for (let tries = 0, length = objective.safeShare(direction); tries < MOST_TRIES && slope > 0; tries++) {
      const point = combination(1, this.point, -length, direction);
      const value = await objective.value(point);
      if (value < this.value) {
        const gradient = await objective.gradient();
        const step = combination(1, point, -1, this.point);
        const change = combination(1, gradient, -1, this.#gradient);
        const curvature = dot(step, change);
        if (curvature > 0) this.#history = [...this.#history.slice(1 - MEMORY), { step, change, curvature }];
        [this.point, this.value, this.#gradient] = [point, value, gradient];
        return true;
      }
      length *= clamp((slope * length) / (2 * (value - this.value + slope * length)) || 0, 0.1, 0.5);
    }
    this.forget();
    this.refresh();
    return false;
  }
}
