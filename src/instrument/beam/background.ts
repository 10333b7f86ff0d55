// The diffuse scattering between the disks. It is round about the direct beam, whatever the crystal's tilt.

import type { Pair } from "../../core/geometry.ts";
import { twinned } from "../../core/loops.ts";
import { mean, median, sum } from "../../core/maths.ts";
import { ALL_DISKS, type Disks } from "./all-disks.ts";
import { type Outline, roundLength } from "./outline.ts";
import { type Pattern, quantile, sampleOf, smoothed } from "./pattern.ts";
import { centreFor } from "./votes.ts";

interface Sample {
  readonly row: number;
  readonly col: number;
  readonly log: number;
  /** The mean deviation that noise gives it. */
  readonly noise: number;
}

export interface Background {
  /** The point that it is most nearly round about. */
  readonly centre: Pair;
  /** The share of its variation that rings about that point leave. */
  readonly unexplained: number;
}

const MOST_SAMPLES = 1500;
const LEAST_SAMPLES = 80;
const RINGS = 64;
const SHADED_SHARE = 0.3;
/** Real glows leave 0.1 to 0.25 of their variation. Disks that were not found leave more. */
const MOST_UNEXPLAINED = 0.3;
/** As a logarithm. A flatter background is the detector's, and has no centre. */
const LEAST_SPREAD = 0.02;
/** Of the noise's variance, what is left once the worst samples are dropped. */
const NOISE_KEPT = 0.6;
const LEAST_OPPOSED = 0.5;

const coverDisk = twinned(
  "coverDisk",
  (
    covered: Uint8Array,
    rows: number,
    cols: number,
    u: number,
    v: number,
    atRow: number,
    atCol: number,
    radiusPx: number,
  ): void => {
    const reach = radiusPx * Math.sqrt(1 + 2 * Math.sqrt(u * u + v * v));
    for (let row = Math.max(0, Math.ceil(atRow - reach)); row <= Math.min(rows - 1, atRow + reach); row++)
      for (let col = Math.max(0, Math.ceil(atCol - reach)); col <= Math.min(cols - 1, atCol + reach); col++)
        if (roundLength({ u, v }, row - atRow, col - atCol) <= radiusPx) covered[row * cols + col] = 1;
  },
);

function cover(covered: Uint8Array, shape: Pair, { u, v }: Outline, point: Pair, radiusPx: number): void {
  coverDisk(covered, ...shape, u, v, ...point, radiusPx);
}

/** 1 on each of the disks, and wherever `blind` is set. */
export function coveredBy(
  disks: Pick<Disks, "model" | "spots"> | undefined,
  shape: Pair,
  blind?: Uint8Array,
): Uint8Array {
  const covered = blind?.slice() ?? new Uint8Array(shape[0] * shape[1]);
  if (disks)
    for (const { point } of disks.spots) cover(covered, shape, disks.model, point, 1.03 * disks.model.radiusPx + 1.5);
  return covered;
}

/** The mean row, column and level, and the least level, of each cell of a grid that is mostly free. Returns how many values that makes. */
const listFreeCells = twinned(
  "listFreeCells",
  (
    cells: Float64Array,
    values: Float64Array,
    covered: Uint8Array,
    rows: number,
    cols: number,
    sidePx: number,
  ): number => {
    let at = 0;
    for (let top = 0; top < rows; top += sidePx) {
      for (let left = 0; left < cols; left += sidePx) {
        let count = 0;
        let total = 0;
        let down = 0;
        let across = 0;
        let least = Infinity;
        for (let row = top; row < Math.min(rows, top + sidePx); row++) {
          for (let col = left; col < Math.min(cols, left + sidePx); col++) {
            if (covered[row * cols + col]) continue;
            count++;
            total += values[row * cols + col];
            if (values[row * cols + col] < least) least = values[row * cols + col];
            down += row;
            across += col;
          }
        }
        if (2 * count < sidePx ** 2) continue;
        cells.set([down / count, across / count, total / count, least], at);
        at += 4;
      }
    }
    return at;
  },
);

function samplesOf({ values, shape: [rows, cols], noiseAt }: Pattern, covered: Uint8Array): Sample[] {
  const free = covered.length - sum(covered);
  const sidePx = Math.max(2, Math.ceil(Math.sqrt(free / MOST_SAMPLES)));
  const listed = new Float64Array(4 * Math.ceil(rows / sidePx) * Math.ceil(cols / sidePx));
  const length = listFreeCells(listed, values, covered, rows, cols, sidePx) / 4;
  const cells = Array.from({ length }, (_, i) => ({
    row: listed[4 * i],
    col: listed[4 * i + 1],
    level: listed[4 * i + 2],
    least: listed[4 * i + 3],
  }));
  const typical = median(cells.map(({ level }) => level));
  const lift = (3 * noiseAt(typical)) / sidePx + 0.1 * Math.abs(typical);
  // Leaving out the darkest drops a beam stop's shadow, and what else it drops is round as well.
  return cells
    .filter(({ level, least }) => level > SHADED_SHARE * typical && least > SHADED_SHARE * level - 3 * noiseAt(level))
    .map(({ row, col, level }) => ({
      row,
      col,
      log: Math.log(Math.max(0, level) + lift),
      noise: (0.8 * noiseAt(level)) / sidePx / (Math.max(0, level) + lift),
    }));
}

/** How far each sample's logarithm is from that of its ring about a centre. `samples` has rows, columns and logarithms. Returns the sum. */
const missRings = twinned(
  "missRings",
  (
    misses: Float64Array,
    samples: Float64Array,
    row: number,
    col: number,
    u: number,
    v: number,
    ringPx: number,
    rings: number,
  ): number => {
    const totals = new Float64Array(rings + 2);
    const weights = new Float64Array(rings + 2);
    for (let i = 0; i < misses.length; i++) {
      misses[i] = Math.min(rings, roundLength({ u, v }, samples[3 * i] - row, samples[3 * i + 1] - col) / ringPx);
      const ring = Math.floor(misses[i]);
      const part = misses[i] - ring;
      totals[ring] += (1 - part) * samples[3 * i + 2];
      weights[ring] += 1 - part;
      totals[ring + 1] += part * samples[3 * i + 2];
      weights[ring + 1] += part;
    }
    for (let ring = 0; ring < totals.length; ring++) totals[ring] /= weights[ring] || 1;
    let total = 0;
    for (let i = 0; i < misses.length; i++) {
      const ring = Math.floor(misses[i]);
      misses[i] = Math.abs(samples[3 * i + 2] - totals[ring] - (misses[i] - ring) * (totals[ring + 1] - totals[ring]));
      total += misses[i];
    }
    return total;
  },
);

/** Gives the function for the mean miss about a centre, which leaves each sample's in `misses`. */
function misfitOf(
  samples: readonly Sample[],
  { u, v }: Outline,
  ringPx: number,
  misses: Float64Array = new Float64Array(samples.length),
): (centre: Pair) => number {
  const packed = new Float64Array(samples.flatMap(({ row, col, log }) => [row, col, log]));
  return ([row, col]) => missRings(misses, packed, row, col, u, v, ringPx, RINGS) / samples.length;
}

/** The share of samples with another one across the centre from them. Only those put roundness to the test. */
function shareOpposed(samples: readonly Sample[], [row, col]: Pair, model: Outline, ringPx: number): number {
  const octants = new Uint8Array(RINGS + 1);
  const points = samples.map((sample) => {
    const ring = Math.min(RINGS, Math.round(roundLength(model, sample.row - row, sample.col - col) / ringPx));
    const octant = Math.floor((4 * Math.atan2(sample.col - col, sample.row - row)) / Math.PI + 8) % 8;
    octants[ring] |= 1 << octant;
    return { ring, octant };
  });
  const opposed = points.filter(({ ring, octant }) =>
    [3, 4, 5].some((turn) => octants[ring] & (1 << ((octant + turn) % 8))),
  );
  return opposed.length / samples.length;
}

function descend(cost: (point: Pair) => number, start: Pair, firstStepPx: number): Pair {
  let best = start;
  let least = cost(start);
  for (let stepPx = firstStepPx, tries = 0; stepPx > 0.15 && tries < 60; tries++) {
    const [row, col] = best;
    const around: Pair[] = [
      [row - stepPx, col],
      [row + stepPx, col],
      [row, col - stepPx],
      [row, col + stepPx],
    ];
    const costs = around.map(cost);
    const lowest = Math.min(...costs);
    if (lowest < least) {
      least = lowest;
      best = around[costs.indexOf(lowest)];
    } else stepPx /= 2;
  }
  return best;
}

function fitBackground(pattern: Pattern, covered: Uint8Array, model: Outline): Background | undefined {
  const [rows, cols] = pattern.shape;
  let samples = samplesOf(pattern, covered);
  if (samples.length < LEAST_SAMPLES) return undefined;
  const ringPx = Math.max(1.5, Math.hypot(rows, cols) / Math.min(RINGS, samples.length / 6));
  const left = new Float64Array(samples.length);
  let misfit = misfitOf(samples, model, ringPx, left);

  const high = quantile(
    samples.map(({ log }) => log),
    0.8,
  );
  const bright = samples.filter(({ log }) => log >= high);
  const start: Pair = [mean(bright.map(({ row }) => row)), mean(bright.map(({ col }) => col))];
  const rough = descend(misfit, start, 2 * ringPx);
  // Disks too faint to have been found, and the edge of a shadow, are not background.
  misfit(rough);
  const limit = quantile(left, 0.85);
  samples = samples.filter((_, i) => left[i] <= limit);
  misfit = misfitOf(samples, model, ringPx);
  const centre = descend(misfit, rough, ringPx / 2);

  const typical = median(samples.map(({ log }) => log));
  const spread = mean(samples.map(({ log }) => Math.abs(log - typical)));
  const onDetector = centre[0] >= 0 && centre[1] >= 0 && centre[0] <= rows - 1 && centre[1] <= cols - 1;
  const noise = Math.min(mean(samples.map((sample) => sample.noise)), spread / 2);
  const unexplained = Math.sqrt(Math.max(0, misfit(centre) ** 2 - NOISE_KEPT * noise ** 2)) / spread;
  const tested = shareOpposed(samples, centre, model, ringPx) > LEAST_OPPOSED;
  return onDetector && tested && unexplained < MOST_UNEXPLAINED && spread > LEAST_SPREAD
    ? { centre, unexplained }
    : undefined;
}

/** Undefined if it is flat or round about no point, or if the disks leave too little of it. */
export function backgroundOf(pattern: Pattern, disks: Disks | undefined, blind?: Uint8Array): Background | undefined {
  const covered = coveredBy(disks, pattern.shape, blind);
  if (!disks) return fitBackground(pattern, covered, { row: 0, col: 0, radiusPx: 1, u: 0, v: 0 });
  const { model, spots, edges } = disks;
  // Where a lattice has nothing between its disks, all that is lit is more disks.
  const free = sampleOf(smoothed(pattern, 3), covered);
  if (spots.length >= 8 && free.length > 0 && quantile(free, 0.3) <= 1e-3 * pattern.noiseAt(0)) return undefined;
  const withRings = fitBackground(pattern, covered, model);
  if (withRings && disks.explained > ALL_DISKS) return withRings;
  // Disks that touch, or that the detector cuts, show only scraps of rim. But a powder ring's edges look the same.
  for (let i = 0; i < edges.length; i += Math.ceil(model.radiusPx / 3))
    cover(covered, pattern.shape, model, centreFor(edges[i], model.radiusPx, model), model.radiusPx + 1);
  const between = fitBackground(pattern, covered, model);
  return (between?.unexplained ?? 1) < (withRings?.unexplained ?? 1) ? between : withRings;
}
