// Where on the specimen each pixel of a drifting scan was taken. Points are (row, column) in the first image's pixels,
// from its middle.
import type { Pair } from "../../core/geometry.ts";
import { inverse, type Matrix } from "../../core/linear-algebra.ts";
import { clamp } from "../../core/maths.ts";
import { B_SPLINE } from "./images.ts";

export interface Raster {
  readonly shape: Pair;
  /** From a step in its pixels to one in points, if there were no drift. */
  readonly axes: Matrix;
  /** More than 1 in an image that is finer than its scan. */
  readonly rowsPerLine: number;
}

/** Four of a spline's control points bear on each moment. */
export const SPAN = 4;

/** The probe's offset from where it should be is a cubic B-spline in time, which is counted in rows. */
export class Scan {
  readonly raster: Raster;
  /** The control points' rows and columns take turns. */
  readonly controls: Float64Array;
  readonly inverseAxes: Matrix;
  readonly #segments: number;
  /** For each segment and axis, the spline as a polynomial, from the constant up. */
  readonly #terms: Float64Array;
  /** A new pair for each of millions of pixels would be most of the memory. */
  readonly #answer: [number, number] = [Number.NaN, Number.NaN];

  constructor(raster: Raster, controls?: Float64Array) {
    this.raster = raster;
    this.#segments = clamp(Math.round(raster.shape[0] / 6), 3, 32);
    this.controls = controls ?? new Float64Array(2 * (this.#segments + SPAN - 1));
    this.inverseAxes = inverse(raster.axes);
    this.#terms = new Float64Array(2 * SPAN * this.#segments);
    for (let at = 0; at < 2 * this.#segments; at++) {
      const [a, b, c, d] = [0, 2, 4, 6].map((later) => this.controls[at + later]);
      this.#terms.set([(a + 4 * b + c) / 6, (c - a) / 2, (a + c) / 2 - b, (d - a) / 6 + (b - c) / 2], SPAN * at);
    }
  }

  /** The same scan, with an offset added that is `atMiddle` halfway and grows by `perRow`. */
  moved(atMiddle: Pair, perRow: Pair = [0, 0]): Scan {
    const [rows] = this.raster.shape;
    const rowOf = (control: number): number => ((control - 1) / this.#segments - 0.5) * rows;
    const controls = this.controls.map((value, at) => value + atMiddle[at % 2] + perRow[at % 2] * rowOf(at >> 1));
    return new Scan(this.raster, controls);
  }

  /** A whole number is the middle of that row. */
  timeOf(row: number, col: number): number {
    const { shape, rowsPerLine } = this.raster;
    return row + rowsPerLine * ((col + 0.5) / shape[1] - 0.5);
  }

  /** In segments. */
  #along(time: number): number {
    return clamp((time + 0.5) / this.raster.shape[0], 0, 1 - 1e-12) * this.#segments;
  }

  /** Fills `weights`, and returns the first control point that they are for. */
  basisAt(time: number, weights: Float64Array): number {
    const along = this.#along(time);
    B_SPLINE(along - (along | 0), weights);
    return along | 0;
  }

  #offset(along: number, axis: number): number {
    const terms = this.#terms;
    const at = SPAN * (2 * (along | 0) + axis);
    const past = along - (along | 0);
    return terms[at] + past * (terms[at + 1] + past * (terms[at + 2] + past * terms[at + 3]));
  }

  offsetAt(time: number): Pair {
    const along = this.#along(time);
    return [this.#offset(along, 0), this.#offset(along, 1)];
  }

  #place(first: number, second: number): Pair {
    this.#answer[0] = first;
    this.#answer[1] = second;
    return this.#answer;
  }

  /** Valid until the next call of this or of `pixelAt`. */
  pointOf(row: number, col: number): Pair {
    const { shape, axes } = this.raster;
    const down = row - (shape[0] - 1) / 2;
    const across = col - (shape[1] - 1) / 2;
    const along = this.#along(this.timeOf(row, col));
    return this.#place(
      axes[0] * down + axes[1] * across + this.#offset(along, 0),
      axes[2] * down + axes[3] * across + this.#offset(along, 1),
    );
  }

  /** The inverse. It converges while the drift is slower than the scan's advance. */
  pixelAt(pointDown: number, pointAcross: number): Pair {
    const { inverseAxes, raster } = this;
    let time = raster.shape[0] / 2;
    for (let round = 0; ; round++) {
      const along = this.#along(time);
      const down = pointDown - this.#offset(along, 0);
      const across = pointAcross - this.#offset(along, 1);
      const row = inverseAxes[0] * down + inverseAxes[1] * across + (raster.shape[0] - 1) / 2;
      const col = inverseAxes[2] * down + inverseAxes[3] * across + (raster.shape[1] - 1) / 2;
      const before = time;
      time = this.timeOf(row, col);
      if (Math.abs(time - before) < 0.01 || round === 20) return this.#place(row, col);
    }
  }
}

export type Scans = readonly [first: Scan, second: Scan];
