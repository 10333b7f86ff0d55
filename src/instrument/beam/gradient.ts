// The edges in a pattern.
import type { Pair } from "../../core/geometry.ts";
import { twinned } from "../../core/loops.ts";
import { type Pattern, valueAt } from "./pattern.ts";

export interface Edge {
  readonly row: number;
  readonly col: number;
  /** The unit vector toward the bright side. */
  readonly down: number;
  readonly across: number;
  readonly slope: number;
}

const MOST_EDGES = 20_000;
/** An edge's slope is so many times a pixel's noise, and more than this share of its level, which a glow's is not. */
const CLEAR_SIGMAS = 2.2;
const GLOW_SLOPE = 0.03;

/** By Scharr's weights, whose directions are truest. Returns the steepest slope. */
const takeGradient = twinned(
  "takeGradient",
  (downs: Float32Array, acrosses: Float32Array, slopes: Float64Array, values: Float64Array, cols: number): number => {
    let steepest = 0;
    for (let first = cols; first + cols < values.length; first += cols) {
      for (let at = first + 1; at < first + cols - 1; at++) {
        const falling = values[at + cols + 1] - values[at - cols - 1];
        const rising = values[at + cols - 1] - values[at - cols + 1];
        const down = (3 * (falling + rising) + 10 * (values[at + cols] - values[at - cols])) / 32;
        const across = (3 * (falling - rising) + 10 * (values[at + 1] - values[at - 1])) / 32;
        downs[at] = down;
        acrosses[at] = across;
        slopes[at] = Math.sqrt(down * down + across * across);
        if (slopes[at] > steepest) steepest = slopes[at];
      }
    }
    return steepest;
  },
);

/** Each pixel on a ridge, and how far up the slope from it the crest lies. Returns how many values that makes. */
const listRidges = twinned(
  "listRidges",
  (
    ridges: Float64Array,
    downs: Float32Array,
    acrosses: Float32Array,
    slopes: Float64Array,
    values: Float64Array,
    cols: number,
    least: number,
    leastShare: number,
  ): number => {
    const shape: Pair = [values.length / cols, cols];
    let count = 0;
    for (let at = 0; at < values.length; at++) {
      const slope = slopes[at];
      if (!(slope > least && slope > leastShare * values[at])) continue;
      const row = Math.floor(at / cols);
      const down = downs[at] / slope;
      const across = acrosses[at] / slope;
      const ahead = valueAt(slopes, shape, row + down, (at % cols) + across);
      const behind = valueAt(slopes, shape, row - down, (at % cols) - across);
      if (!(slope >= ahead && slope > behind)) continue;
      ridges[count++] = at;
      ridges[count++] = (ahead - behind) / (2 * (2 * slope - ahead - behind));
    }
    return count;
  },
);

/** The ridges of the gradient that stand clear of the noise, and of a smooth background's slope. */
export function edgesOf({ values, shape: [, cols], noiseAt }: Pattern, blind: Uint8Array | undefined): Edge[] {
  const [downs, acrosses] = [0, 1].map(() => new Float32Array(values.length));
  const [slopes, ridges] = [1, 2].map((each) => new Float64Array(each * values.length));
  const least = Math.max(1e-4 * takeGradient(downs, acrosses, slopes, values, cols), CLEAR_SIGMAS * noiseAt(0));
  const count = listRidges(ridges, downs, acrosses, slopes, values, cols, least, GLOW_SLOPE);
  const edges: Edge[] = [];
  for (let i = 0; i < count; i += 2) {
    const at = ridges[i] | 0;
    const slope = slopes[at];
    if (blind?.[at] || !(slope > CLEAR_SIGMAS * noiseAt(values[at]))) continue;
    const down = downs[at] / slope;
    const across = acrosses[at] / slope;
    const shift = ridges[i + 1];
    edges.push({ row: Math.floor(at / cols) + shift * down, col: (at % cols) + shift * across, down, across, slope });
  }
  return edges.length > MOST_EDGES ? edges.sort((a, b) => b.slope - a.slope).slice(0, MOST_EDGES) : edges;
}
