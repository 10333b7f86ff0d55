// Frames laid out on trial in rows of some length, and averages over that layout with their standard errors.
import type { Pair } from "../../core/geometry.ts";
import { mean } from "../../core/maths.ts";
import type { Signatures } from "./signatures.ts";

/** In standard errors, of what bears a finding out. */
export const LIKELY = 2.5;
/** Frames that are this many times as far apart as neighbours are not neighbours. */
export const UNLIKE = 3;

export interface Rows {
  /** In frames, with any flyback. */
  readonly length: number;
  readonly serpentine: boolean;
}

export interface Estimate {
  readonly value: number;
  readonly error: number;
}

/** Neighbouring values are not independent, so long lists are averaged in runs first. */
export function estimateOf(values: readonly number[]): Estimate {
  const run = Math.max(1, Math.min(8, Math.floor(values.length / 64)));
  const means = Array.from({ length: Math.floor(values.length / run) }, (_, at) =>
    mean(values.slice(at * run, (at + 1) * run)),
  );
  const value = mean(means);
  return { value, error: Math.sqrt(mean(means.map((each) => (each - value) ** 2)) / (means.length - 1)) };
}

export const isPositive = ({ value, error }: Estimate, errors: number): boolean => value > errors * error;

/** From -1 to 1, so that a few strong features do not decide an average. */
export function contrast(far: number, near: number): number {
  return far === near ? 0 : (far - near) / (far + near);
}

/** The frames, laid out in rows of one length. */
export class Grid implements Rows {
  readonly length: number;
  readonly serpentine: boolean;
  readonly cols: number;
  /** The rows that are whole. */
  readonly top: number;
  readonly bottom: number;
  readonly #frames: Signatures;
  #spacing: Estimate | undefined;

  constructor(frames: Signatures, { length, serpentine }: Rows, flyback: number) {
    this.length = length;
    this.serpentine = serpentine;
    this.cols = length - flyback;
    this.top = Math.ceil(frames.first / length);
    this.bottom = Math.floor((frames.end + flyback) / length);
    this.#frames = frames;
  }

  frameAt(row: number, col: number): number {
    return row * this.length + (this.serpentine && row % 2 === 1 ? this.cols - 1 - col : col);
  }

  /** From a position to the one so far down and across. NaN if that is outside. */
  distance(row: number, col: number, down: number, across: number): number {
    if (row + down >= this.bottom || col + across < 0 || col + across >= this.cols) return Number.NaN;
    return this.#frames.distance(this.frameAt(row, col), this.frameAt(row + down, col + across));
  }

  /** The mean over all positions where it is a number. */
  average(of: (row: number, col: number) => number): Estimate {
    const values: number[] = [];
    for (let row = this.top; row < this.bottom; row++) {
      for (let col = 0; col < this.cols; col++) {
        const value = of(row, col);
        if (!Number.isNaN(value)) values.push(value);
      }
    }
    return estimateOf(values);
  }

  /** How much further a frame is from the one at `far` than from the one at `near`. Each is down and across. */
  beyond(far: Pair, near: Pair): Estimate {
    return this.average((row, col) => this.distance(row, col, ...far) - this.distance(row, col, ...near));
  }

  /** Whether it is further, by so many standard errors. */
  isFurther(far: Pair, near: Pair, errors: number): boolean {
    const gain = this.average((row, col) =>
      contrast(this.distance(row, col, ...far), this.distance(row, col, ...near)),
    );
    return isPositive(gain, errors);
  }

  /** From a frame to the one below it. */
  get spacing(): Estimate {
    this.#spacing ??= this.average((row, col) => this.distance(row, col, 1, 0));
    return this.#spacing;
  }
}
