// Where a frame's disk lies, by its edge. The pixels about the rim are fitted as a blurred step whose height, and whose
// background, may each slope across the disk. Those slopes take up what a grain does, which the centre of mass takes for a shift.
import { defineWork } from "../../compute/frame-work.ts";
import type { Pair } from "../../core/geometry.ts";
import { choleskyFactor, LeastSquares, solveFactored } from "../../core/linear-algebra.ts";
import { clamp, dot } from "../../core/maths.ts";

export interface EdgeShape {
  readonly radiusPx: number;
  /** The standard deviation of the rim's blur. */
  readonly widthPx: number;
  /** How far the rim lies beyond the radius, times the cosine and the sine of twice the azimuth. */
  readonly ovalPx: Pair;
}

export type EdgeParameters = {
  /** The radius, the width and the two parts of the oval. */
  readonly outline: readonly number[];
  /** 0 for a spot, whose shading cannot be told from a shift. */
  readonly isShaded: number;
  /** 1 to give, after the centre, what to add to each part of the outline. */
  readonly refinesOutline: number;
  /** What to take off each pixel. NaN leaves it out. */
  readonly dark: Float64Array;
  /** Pixels to leave out of single frames, as pairs of position and pixel, in the order of the positions. */
  readonly spikes: Float64Array;
  /** Where to look first, for each position. */
  readonly startRow: Float64Array;
  readonly startCol: Float64Array;
};

/** The model is made linear about the nearest of so many places to a pixel, so that its terms can be kept. */
export const PLACES = 8;
const [SLOPE, HEIGHT, SHIFT, OUTLINE] = [1, 3, 6, 8];
/** Of the disk's height. Pixels are weighted by their shot noise, as if on this background. */
const BACKGROUND = 0.2;
const MOST_STEPS = 12;
/** Noise can keep the steps from shrinking. After they have turned back so often they are halved, and a longer one will do as the last. */
const MOST_TURNS = 2;
const LAST_STEP_PX = 0.1;
/** In heights. A background that rises by more over a radius is the disk itself, beside the place that was tried. */
const [DOUBTFUL_SLOPE, MOST_SLOPE] = [0.25, 1];
/** A height under this many of its standard errors is noise. */
const LEAST_SIGNIFICANCE = 4;

/** Within 0.001 of the normal distribution's integral. */
export const blurredStep = (x: number): number => 1 / (1 + Math.exp(x * (1.5958 + 0.07135 * x * x)));
const fallOf = (x: number, step: number): number => step * (1 - step) * (1.5958 + 0.21405 * x * x);
const reachOf = (widthPx: number): number => 2.5 * widthPx + 2;
const weightOf = (beyond: number, step: number, reach: number): number =>
  clamp(reach - Math.abs(beyond), 0, 1) / (step + BACKGROUND);

/**
 * The shift that the fit finds if the disk is faintly brightened to some depth within its rim, over that brightening.
 * It starts as the depth, if the rim is as wide as the fit takes it to be.
 */
export function edgeResponse(widthPx: number, trueWidthPx: number = widthPx): (depthPx: number) => number {
  const [reach, places] = [reachOf(widthPx), 20];
  return (depthPx) => {
    const fit = new LeastSquares(3);
    for (let i = -places; i <= places; i++) {
      const beyond = (reach * i) / places;
      const step = blurredStep(beyond / widthPx);
      const brightening = blurredStep(beyond / trueWidthPx) - blurredStep((beyond + depthPx) / trueWidthPx);
      fit.add([fallOf(beyond / widthPx, step) / widthPx, step, 1], brightening, weightOf(beyond, step, reach));
    }
    return fit.solve()?.[0] ?? 0;
  };
}

interface Terms {
  readonly weights: Float64Array;
  /** Each is weighted, as the values will be. */
  readonly basis: Float64Array[];
  readonly normal: number[][];
}

class EdgeFitter {
  readonly #given: EdgeParameters;
  readonly #shape: Pair;
  readonly #dark: Float64Array;
  readonly #reach: number;
  readonly #ring: Pair[] = [];
  readonly #terms = new Map<number, Terms>();

  constructor(given: EdgeParameters, shape: Pair) {
    const [radius, width, ...oval] = given.outline;
    this.#given = given;
    this.#shape = shape;
    this.#dark = given.dark.slice();
    this.#reach = reachOf(width);
    const most = Math.ceil(radius + Math.hypot(...oval) + this.#reach + 1);
    for (let row = -most; row <= most; row++) {
      for (let col = -most; col <= most; col++)
        if (Math.abs(this.#fromRim(row, col).beyond) < this.#reach + 0.75) this.#ring.push([row, col]);
    }
  }

  #fromRim(row: number, col: number): Record<"beyond" | "down" | "across" | "cos" | "sin", number> {
    const [radius, , ofCos, ofSin] = this.#given.outline;
    const distance = Math.max(Math.sqrt(row * row + col * col), 1e-9);
    const [down, across] = [row / distance, col / distance];
    const [cos, sin] = [down * down - across * across, 2 * down * across];
    const turn = (2 * (ofSin * cos - ofCos * sin)) / radius;
    const beyond = distance - radius - ofCos * cos - ofSin * sin;
    return { beyond, down: down + turn * across, across: across - turn * down, cos, sin };
  }

  #termsAt(rowPart: number, colPart: number): Terms {
    const key = rowPart * PLACES + colPart;
    const known = this.#terms.get(key);
    if (known) return known;
    const { outline, isShaded, refinesOutline } = this.#given;
    const [radius, width] = outline;
    const weights = new Float64Array(this.#ring.length);
    const basis = Array.from({ length: OUTLINE + 4 * refinesOutline }, () => new Float64Array(weights.length));
    for (const [i, offset] of this.#ring.entries()) {
      const [row, col] = [offset[0] - rowPart / PLACES, offset[1] - colPart / PLACES];
      const { beyond, down, across, cos, sin } = this.#fromRim(row, col);
      const x = beyond / width;
      const step = blurredStep(x);
      const fall = fallOf(x, step) / width;
      const [y, z] = [(isShaded * row) / radius, (isShaded * col) / radius];
      const terms = [
        1,
        y,
        z,
        step,
        step * y,
        step * z,
        fall * down,
        fall * across,
        fall,
        fall * x,
        fall * cos,
        fall * sin,
      ];
      weights[i] = Math.sqrt(weightOf(beyond, step, this.#reach));
      for (const [term, values] of basis.entries()) values[i] = weights[i] * terms[term];
    }
    // A term that is 0 everywhere is held at 0.
    const normal = basis.map((one) => basis.map((other) => dot(one, other) || Number(one === other)));
    this.#terms.set(key, { weights, basis, normal });
    return { weights, basis, normal };
  }

  /** NaN off the detector and at a bad pixel. */
  #valueAt(frame: Float64Array, row: number, col: number): number {
    const [rows, cols] = this.#shape;
    const isOn = row >= 0 && col >= 0 && row < rows && col < cols;
    return isOn ? frame[row * cols + col] - this.#dark[row * cols + col] : Number.NaN;
  }

  /** The terms over the height, about a place in steps of 1 / PLACES. Undefined where no edge shows. */
  #fitAt(frame: Float64Array, place: Pair): { terms: number[]; isClear: boolean } | undefined {
    const [top, left] = place.map((part) => Math.floor(part / PLACES + 0.5));
    const { weights, basis, normal: whole } = this.#termsAt(place[0] - top * PLACES, place[1] - left * PLACES);
    const normal = whole.map((line) => [...line]);
    const values = weights.map((weight, i) => {
      const value = this.#valueAt(frame, top + this.#ring[i][0], left + this.#ring[i][1]);
      if (Number.isFinite(value)) return weight * value;
      for (let a = 0; a < basis.length; a++) for (let b = 0; b <= a; b++) normal[a][b] -= basis[a][i] * basis[b][i];
      return 0;
    });
    const factor = choleskyFactor(normal);
    if (!factor) return undefined;
    const right = basis.map((term) => dot(term, values));
    const terms = solveFactored(factor, right);
    const height = terms[HEIGHT];
    const variance = (dot(values, values) - dot(terms, right)) / values.length;
    const isClear = (height * factor[HEIGHT][HEIGHT]) ** 2 > LEAST_SIGNIFICANCE ** 2 * variance;
    return height > 0 ? { terms: terms.map((term) => term / height), isClear } : undefined;
  }

  #settle(frame: Float64Array, [row, col]: Pair, mostSlope: number): number[] | undefined {
    const width = this.#given.outline[1];
    let last = [0, 0];
    let turns = 0;
    for (let step = 0; step < MOST_STEPS; step++) {
      const place: Pair = [Math.floor(row * PLACES + 0.5), Math.floor(col * PLACES + 0.5)];
      const fit = this.#fitAt(frame, place);
      if (!fit) return undefined;
      const { terms, isClear } = fit;
      const length = Math.hypot(terms[SHIFT], terms[SHIFT + 1]);
      if (last[0] * terms[SHIFT] + last[1] * terms[SHIFT + 1] < 0) turns++;
      last = terms.slice(SHIFT, OUTLINE);
      const isLate = turns >= MOST_TURNS;
      const share = Math.min(isLate ? 0.5 : 1, (2 * width) / length);
      row = place[0] / PLACES + share * terms[SHIFT];
      col = place[1] / PLACES + share * terms[SHIFT + 1];
      if (length > LAST_STEP_PX + (isLate ? width / 2 : 0)) continue;
      const isDisk = isClear && Math.hypot(terms[SLOPE], terms[SLOPE + 1]) < mostSlope;
      return isDisk ? [row, col, ...terms.slice(OUTLINE)] : undefined;
    }
    return undefined;
  }

  /** Moves a square to the centre of what it holds, which finds a disk that is up to a diameter away. The first square may be wider. */
  #approach(frame: Float64Array, [row, col]: Pair, firstReach = 0): Pair {
    for (let step = 0; step < MOST_STEPS; step++) {
      const reach = Math.max(Math.ceil(this.#given.outline[0] + this.#reach), step === 0 ? firstReach : 0);
      const [top, left] = [Math.floor(row + 0.5), Math.floor(col + 0.5)];
      let [mass, down, across] = [0, 0, 0];
      for (let y = -reach; y <= reach; y++) {
        for (let x = -reach; x <= reach; x++) {
          const value = this.#valueAt(frame, top + y, left + x);
          if (!(value > 0)) continue;
          mass += value;
          down += value * y;
          across += value * x;
        }
      }
      if (!(mass > 0 && Number.isFinite(mass))) break;
      [row, col] = [top + down / mass, left + across / mass];
      if (Math.hypot(down, across) < mass) break;
    }
    return [row, col];
  }

  /** Empty if no disk is found. */
  fit(frame: Float64Array, position: number): number[] {
    const { dark, spikes, startRow, startCol } = this.#given;
    const spiked = spikes.filter((_, i) => i % 2 === 1 && spikes[i - 1] === position);
    for (const pixel of spiked) this.#dark[pixel] = Number.NaN;
    const start: Pair = [startRow[position], startCol[position]];
    const found =
      this.#settle(frame, start, DOUBTFUL_SLOPE) ??
      this.#settle(frame, this.#approach(frame, start), MOST_SLOPE) ??
      this.#settle(frame, start, MOST_SLOPE) ??
      this.#settle(frame, this.#approach(frame, start, Math.max(...this.#shape)), DOUBTFUL_SLOPE);
    for (const pixel of spiked) this.#dark[pixel] = dark[pixel];
    return found ?? [];
  }
}

export const fitEdge = defineWork("fit-edge", "float32", (parameters: EdgeParameters, shape) => {
  const fitter = new EdgeFitter(parameters, shape);
  return (frame, position) => fitter.fit(frame, position);
});
