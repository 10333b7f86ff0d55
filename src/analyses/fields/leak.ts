// How much of the grains' shading is left in the edge. The slope of a phase has no curl, whatever the field, and
// shading has. So the edge's curl, over that of the centre of mass, is the share of the shading that gets through.
import type { Pair } from "../../core/geometry.ts";
import { mean } from "../../core/maths.ts";
import type { VectorField } from "../../instrument/dpc/center-of-mass.ts";
import { blockMap, MAP_SIDE, residualsOf, structurePx, surfaceOf } from "../../instrument/geometry/shift-map.ts";
import { noiseOf } from "./detail.ts";

/** Over the root of their number, how far chance moves the variance of the curls: about four standard errors. */
const BEYOND_CHANCE = 10;
/** If the edge has more of the centre of mass's curl, the disk moves as a whole. */
const MOST_SHARE = 0.7;

const variance = (values: number[]): number => mean(values.map((own) => own * own)) - mean(values) ** 2;

/** About each square of four nodes, which are `aspect` times as far apart across the scan as down it. */
function curlsOf(shifts: readonly Pair[], [, cols]: Pair, aspect: number): number[] {
  return shifts.slice(0, -cols).flatMap((own, at) => {
    if ((at + 1) % cols === 0) return [];
    const [right, below, far] = [shifts[at + 1], shifts[at + cols], shifts[at + cols + 1]];
    return [aspect * (below[1] + far[1] - own[1] - right[1]) - (right[0] + far[0] - own[0] - below[0])];
  });
}

/** The root mean square length of what shading adds to the shift, in pixels. Both fields are in the scan's frame. */
export function leakOf(edges: VectorField, masses: VectorField, scanShape: Pair, aspect: number): number {
  const maps = [edges, masses].map((field) => blockMap(field, scanShape, MAP_SIDE));
  const { shape } = maps[0];
  const [edge, mass] = maps.map((map) => residualsOf(map, surfaceOf(map).descan));
  const ofNodes = (aspect * scanShape[1] * shape[0]) / (shape[1] * scanShape[0]);
  const curls = [edge, mass].map((shifts) => curlsOf(shifts, shape, ofNodes));
  const [ofEdge, ofMass] = curls.map((own) => own.filter((_, at) => Number.isFinite(curls[0][at] + curls[1][at])));
  const [row, col] = [0, 1].map((axis) => Float64Array.from(edge, (own) => own[axis] || 0));
  const ofNoise = 4 * (1 + ofNodes ** 2) * noiseOf({ row, col }, shape) ** 2;
  const excess = variance(ofEdge) - ofNoise;
  const share = Math.sqrt(excess / variance(ofMass));
  if (!(excess > (BEYOND_CHANCE * ofNoise) / Math.sqrt(ofEdge.length) && share < MOST_SHARE)) return 0;
  const apart = mass.map(([down, across], at): Pair => [down - edge[at][0], across - edge[at][1]]);
  return share * structurePx(apart, shape);
}
