// The slope of a phase has no curl, whatever the field, and errors have. So a map's curl measures its errors. And the
// edge's curl, over that of the centre of mass, is the share of the grains' shading that gets through.
import { type Fourier, toComplex } from "../../core/fft.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { mean } from "../../core/maths.ts";
import type { VectorField } from "../../instrument/dpc/center-of-mass.ts";
import { blockMap, MAP_SIDE, residualsOf, structurePx, surfaceOf } from "../../instrument/geometry/shift-map.ts";
import { noiseOf } from "./detail.ts";

/** Over the root of their number, how far chance moves the variance of the curls: about four standard errors. */
const BEYOND_CHANCE = 10;
/** If the edge has more of the centre of mass's curl, the disk moves as a whole. */
const MOST_SHARE = 0.7;
/** Of the variance of white noise in one part, what shows as curl between the nodes. */
const NOISE_WITH_CURL = 2 / Math.PI;
/** Of its square, what an even drift of one part adds to the mean square of both, counted from where it began. */
const DRIFT_SHARE = 1 / 6;
const LEAST_SIDE = 6;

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

/**
 * The error of each part of the shift beyond its noise, in pixels. As much of an error is a slope as is not, so the part that
 * has curl gives its size. A curl that is the same all over comes from a beam that drifts, and adds up along the scan.
 */
export function curlErrorPx(shift: VectorField, scanShape: Pair, aspect: number, fourier: Fourier): number {
  const map = blockMap(shift, scanShape, MAP_SIDE);
  const [rows, cols] = map.shape;
  if (Math.min(rows, cols) < LEAST_SIDE) return 0;
  const ofNodes = (aspect * scanShape[1] * rows) / (cols * scanShape[0]);
  const shifts = map.sightings.map(({ centre }) => centre);
  const curls = curlsOf(shifts, map.shape, ofNodes).map((curl) => curl / 2 || 0);
  const usual = mean(curls);
  // The flow that has this curl and stays within the scan. Each wave's power is the curl's, over the Laplacian.
  const twice: Pair = [2 * rows, 2 * cols];
  const folded = (place: number, length: number): number => Math.min(place, 2 * length - place) - 1;
  const odd = new Float64Array(area(twice)).map((_, at) => {
    const [y, x] = [Math.floor(at / twice[1]), at % twice[1]];
    if (y % rows === 0 || x % cols === 0) return 0;
    return Math.sign((rows - y) * (cols - x)) * (curls[folded(y, rows) * (cols - 1) + folded(x, cols)] - usual);
  });
  const spectrum = fourier.fft2(toComplex(odd), twice);
  const bendOf = (index: number, length: number): number => 2 - 2 * Math.cos((Math.PI * index) / length);
  const powers = odd.map((_, at) => {
    const bend = ofNodes ** 2 * bendOf(Math.floor(at / twice[1]), rows) + bendOf(at % twice[1], cols);
    return at && (spectrum[2 * at] ** 2 + spectrum[2 * at + 1] ** 2) / bend / odd.length;
  });
  const [row, col] = [0, 1].map((axis) => Float64Array.from(shifts, (own) => own[axis] || 0));
  const ofNoise = NOISE_WITH_CURL * noiseOf({ row, col }, map.shape) ** 2;
  const driftPx = (usual * rows) / ofNodes;
  return Math.sqrt(Math.max(0, mean(powers) - ofNoise) + DRIFT_SHARE * driftPx ** 2);
}
