// The diffuse scattering between the disks. It is round about the direct beam, whatever the crystal's tilt.
import type { Pair } from "../../core/geometry.ts";
import { mean, median } from "../../core/maths.ts";
import { centreFor, type Disks } from "./all-disks.ts";
import { type Outline, roundLength } from "./outline.ts";
import { type Pattern, quantile } from "./pattern.ts";

interface Sample {
  readonly row: number;
  readonly col: number;
  readonly level: number;
  readonly log: number;
}

export interface Background {
  /** The point that it is most nearly round about. */
  readonly centre: Pair;
  /** The share of its variation that rings about that point leave. */
  readonly unexplained: number;
  /** How far it is from round about a point: the mean deviation of its logarithm from that of each ring. */
  misfit(centre: Pair): number;
  /** Its level just beyond `radiusPx` of a point, outside any shadow. */
  levelNear(point: Pair, radiusPx: number): number;
}

const MOST_SAMPLES = 1500;
const LEAST_SAMPLES = 80;
const RINGS = 64;

function cover(covered: Uint8Array, [rows, cols]: Pair, model: Outline, point: Pair, radiusPx: number): void {
  const reach = radiusPx * Math.sqrt(1 + 2 * Math.hypot(model.u, model.v));
  for (let row = Math.max(0, Math.ceil(point[0] - reach)); row <= Math.min(rows - 1, point[0] + reach); row++)
    for (let col = Math.max(0, Math.ceil(point[1] - reach)); col <= Math.min(cols - 1, point[1] + reach); col++)
      if (roundLength(model, row - point[0], col - point[1]) <= radiusPx) covered[row * cols + col] = 1;
}

function samplesOf(pattern: Pattern, covered: Uint8Array): Sample[] {
  const { values, shape, noiseAt } = pattern;
  const [rows, cols] = shape;
  const free = covered.reduce((count, on) => count + 1 - on, 0);
  const spacing = Math.max(1, Math.ceil(Math.sqrt(free / MOST_SAMPLES)));
  const patches: (Omit<Sample, "log"> & { least: number })[] = [];
  for (let row = 1; row < rows - 1; row += spacing) {
    for (let col = 1; col < cols - 1; col += spacing) {
      if (covered[row * cols + col]) continue;
      let total = 0;
      let least = Infinity;
      for (let at = (row - 1) * cols + col; at <= (row + 1) * cols + col; at += cols) {
        total += values[at - 1] + values[at] + values[at + 1];
        least = Math.min(least, values[at - 1], values[at], values[at + 1]);
      }
      patches.push({ row, col, level: total / 9, least });
    }
  }
  const typical = median(patches.map(({ level }) => level));
  const lift = noiseAt(typical) + 0.1 * Math.abs(typical);
  // Leaving out the darkest drops a beam stop's shadow, and what else it drops is round as well.
  const shadow = 0.3 * typical - 2 * noiseAt(typical);
  return patches
    .filter(({ level, least }) => level > 0.3 * typical && least > Math.max(shadow, 0.3 * level - 3 * noiseAt(level)))
    .map(({ row, col, level }) => ({ row, col, level, log: Math.log(Math.max(0, level) + lift) }));
}

/** Each sample's logarithm, less that of its ring about the centre. */
function residuals(samples: readonly Sample[], [row, col]: Pair, model: Outline, ringPx: number): Float64Array {
  const points = new Float64Array(samples.length);
  const totals = new Float64Array(RINGS + 2);
  const weights = new Float64Array(RINGS + 2);
  for (let i = 0; i < samples.length; i++) {
    const sample = samples[i];
    points[i] = Math.min(RINGS, roundLength(model, sample.row - row, sample.col - col) / ringPx);
    const ring = Math.floor(points[i]);
    const part = points[i] - ring;
    totals[ring] += (1 - part) * sample.log;
    weights[ring] += 1 - part;
    totals[ring + 1] += part * sample.log;
    weights[ring + 1] += part;
  }
  for (let ring = 0; ring < totals.length; ring++) totals[ring] /= weights[ring] || 1;
  for (let i = 0; i < samples.length; i++) {
    const ring = Math.floor(points[i]);
    points[i] = Math.abs(samples[i].log - totals[ring] - (points[i] - ring) * (totals[ring + 1] - totals[ring]));
  }
  return points;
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
  const misfit = (centre: Pair): number => mean(residuals(samples, centre, model, ringPx));

  const high = quantile(
    samples.map(({ log }) => log),
    0.8,
  );
  const bright = samples.filter(({ log }) => log >= high);
  const start: Pair = [mean(bright.map(({ row }) => row)), mean(bright.map(({ col }) => col))];
  const rough = descend(misfit, start, 2 * ringPx);
  // Disks too faint to have been found, and the edge of a shadow, are not background.
  const left = residuals(samples, rough, model, ringPx);
  const limit = quantile(left, 0.85);
  const all = samples;
  samples = all.filter((_, i) => left[i] <= limit);
  const centre = descend(misfit, rough, ringPx / 2);

  const typical = median(samples.map(({ log }) => log));
  const spread = mean(samples.map(({ log }) => Math.abs(log - typical)));
  const onDetector = centre[0] >= 0 && centre[1] >= 0 && centre[0] <= rows - 1 && centre[1] <= cols - 1;
  const unexplained = misfit(centre) / spread;
  const levelNear = ([row, col]: Pair, radiusPx: number): number => {
    const beyond = all
      .map(({ level, ...at }) => ({ level, distance: roundLength(model, at.row - row, at.col - col) }))
      .filter(({ distance }) => distance > radiusPx)
      .sort((a, b) => a.distance - b.distance);
    return beyond.length > 0
      ? quantile(
          beyond.slice(0, 24).map(({ level }) => level),
          0.25,
        )
      : 0;
  };
  const tested = shareOpposed(samples, centre, model, ringPx) > 0.4;
  return onDetector && tested && unexplained < 0.35 && spread > 0.02
    ? { centre, unexplained, misfit, levelNear }
    : undefined;
}

/** Undefined if it is flat or round about no point, or if the disks leave too little of it. */
export function backgroundOf(pattern: Pattern, disks: Disks | undefined): Background | undefined {
  const covered = new Uint8Array(pattern.values.length);
  if (!disks) return fitBackground(pattern, covered, { row: 0, col: 0, radiusPx: 1, u: 0, v: 0 });
  const { model, spots, edges } = disks;
  for (const { point } of spots) cover(covered, pattern.shape, model, point, 1.03 * model.radiusPx + 1.5);
  // Where a lattice has nothing between its disks, all that is lit is more disks.
  const free = pattern.values.filter((_, at) => !covered[at]);
  if (spots.length >= 8 && free.length > 0 && quantile(free, 0.4) <= 0 && mean(free) > pattern.noiseAt(0))
    return undefined;
  const withRings = fitBackground(pattern, covered, model);
  // Disks that touch, or that the detector cuts, show only scraps of rim. But a powder ring's edges look the same.
  for (let i = 0; i < edges.length; i += Math.ceil(model.radiusPx / 3))
    cover(covered, pattern.shape, model, centreFor(edges[i], model.radiusPx, model), model.radiusPx + 1);
  const between = fitBackground(pattern, covered, model);
  return (between?.unexplained ?? 1) < (withRings?.unexplained ?? 1) ? between : withRings;
}
