// Gauss-Newton steps on both scans' splines. Each scan's lines are rigid, and the other's cross them, so the two
// drifts can be told apart. How far a spline may bend is chosen by the evidence: steady drift stays a straight line.
import {
  choleskyFactor,
  eigenvalues,
  inverse,
  type Matrix,
  multiply,
  solveFactored,
} from "../../core/linear-algebra.ts";
import { clamp, dot, sum } from "../../core/maths.ts";
import type { Comparison } from "./compare.ts";
import { addPrior, PRIORS, type Prior } from "./prior.ts";
import { Scan, type Scans, SPAN } from "./scan.ts";

/** A difference of so many times the usual one counts half. */
const OUTLIER = 4;
/** Fitting the noise alone can make the slopes along some direction share this much. */
const LEAST_SHARE = 0.15;

/** A prior that costs this much more than the best is a thousand times less likely. */
const HOPELESS_COST = 14;

/** In units of the noise, for a step of all control points: the first scan's, then the second's. */
interface Equations {
  /** Its lower half. */
  readonly normal: Float64Array[];
  /** Room for the same with a prior. */
  readonly spare: Float64Array[];
  readonly right: Float64Array;
}

export interface Step {
  readonly scans: Scans;
  readonly prior: Prior;
  readonly movedPx: number;
  /** The standard error of an offset against the first row of its scan, where that is greatest. */
  errorPx(): number;
}

/** The share of the slopes' power that both images have: in the best direction, and in the worst. The rest is noise. */
function sharedShares({ samples, sides: [own, other] }: Comparison): { most: number; least: number } {
  const shared = new Float64Array(3);
  const power = new Float64Array(3);
  for (let at = 0; at < samples; at++) {
    const down = (own.down[at] + other.down[at]) / 2;
    const across = (own.across[at] + other.across[at]) / 2;
    shared[0] += own.down[at] * other.down[at];
    shared[1] += (own.down[at] * other.across[at] + own.across[at] * other.down[at]) / 2;
    shared[2] += own.across[at] * other.across[at];
    power[0] += down * down;
    power[1] += down * across;
    power[2] += across * across;
  }
  // The extremes over direction are the eigenvalues of one tensor over the other.
  const tensorOf = ([down, mixed, across]: Float64Array): Matrix => [down, mixed, mixed, across];
  const [least, most] = eigenvalues(multiply(inverse(tensorOf(power)), tensorOf(shared)));
  return { most: clamp(most || 1, 0.1, 1), least: least || 0 };
}

/** Adds a sample whose control points, with their weights, are those of `unknowns`. */
function addSample(
  { normal, right }: Equations,
  unknowns: Int32Array,
  weights: Float64Array,
  down: number,
  across: number,
  difference: number,
): void {
  for (let i = 0; i < 2 * SPAN; i++) {
    const upper = normal[unknowns[i]];
    const lower = normal[unknowns[i] + 1];
    const weight = weights[i];
    right[unknowns[i]] += weight * down * difference;
    right[unknowns[i] + 1] += weight * across * difference;
    for (let j = 0; j <= i; j++) {
      const col = unknowns[j];
      const product = weight * weights[j];
      upper[col] += product * (down * down);
      upper[col + 1] += product * (down * across);
      lower[col] += product * (down * across);
      lower[col + 1] += product * (across * across);
    }
  }
}

/** Adds them all, and returns the noise. Neighbours' is not independent, so it is measured from the pulls of whole blocks. */
function addSamples(equations: Equations, scans: Scans, { samples, sides, misfit, spacingPx }: Comparison): number {
  const [own, other] = sides;
  const basis = new Float64Array(SPAN);
  const unknowns = new Int32Array(2 * SPAN);
  const weights = new Float64Array(2 * SPAN);
  const blockPx = Math.max(8, 3 * spacingPx);
  const blockCols = Math.ceil(scans[0].raster.shape[1] / blockPx);
  const pulls = new Float64Array(2 * Math.ceil(scans[0].raster.shape[0] / blockPx) * blockCols);
  let power = 0;
  for (let at = 0; at < samples; at++) {
    const difference = own.values[at] - other.values[at];
    const root = 1 / Math.sqrt(1 + (difference * difference) / (2 * misfit * OUTLIER ** 2 + 1e-12));
    const down = (root * (own.down[at] + other.down[at])) / 2;
    const across = (root * (own.across[at] + other.across[at])) / 2;
    for (let which = 0; which < 2; which++) {
      const scan = scans[which];
      const first = scan.basisAt(scan.timeOf(sides[which].rows[at], sides[which].cols[at]), basis);
      for (let i = 0; i < SPAN; i++) {
        unknowns[which * SPAN + i] = which * scans[0].controls.length + 2 * (first + i);
        weights[which * SPAN + i] = (1 - 2 * which) * basis[i];
      }
    }
    addSample(equations, unknowns, weights, down, across, root * difference);
    const block = 2 * (((own.rows[at] / blockPx) | 0) * blockCols + ((own.cols[at] / blockPx) | 0));
    pulls[block] += root * difference * down;
    pulls[block + 1] += root * difference * across;
    power += down * down + across * across;
  }
  return Math.max(1e-6, dot(pulls, pulls) / power);
}

function scale(values: Float64Array, factor: number): void {
  for (let at = 0; at < values.length; at++) values[at] *= factor;
}

function equationsOf(scans: Scans, comparison: Comparison): Equations {
  const length = scans[0].controls.length + scans[1].controls.length;
  const rows = (): Float64Array[] => Array.from({ length }, (_, row) => new Float64Array(row + 2));
  const equations = { normal: rows(), right: new Float64Array(length), spare: rows() };
  const noise = addSamples(equations, scans, comparison);
  const { most } = sharedShares(comparison);
  for (const row of equations.normal) scale(row, (most * most) / noise);
  scale(equations.right, most / noise);
  return equations;
}

interface Solution {
  readonly prior: Prior;
  readonly factor: Float64Array[];
  readonly change: number[];
  /** Minus twice the log of the evidence for this prior, but for a constant. */
  readonly cost: number;
}

function solve(scans: Scans, equations: Equations, prior: Prior): Solution | undefined {
  const right = equations.right.slice();
  const normal = equations.spare;
  for (let row = 0; row < normal.length; row++) normal[row].set(equations.normal[row]);
  const cost = sum(
    scans.map(({ controls }, which) => addPrior(prior, controls, which * scans[0].controls.length, normal, right)),
  );
  // Moving both scans alike changes nothing, so a slight cost on each step settles it.
  for (let row = 0; row < normal.length; row++) normal[row][row] += 0.01;
  const factor = choleskyFactor(normal);
  if (!factor) return undefined;
  const change = solveFactored(factor, right);
  return { prior, factor, change, cost: cost - dot(change, right) + 2 * sum(factor.map((row, i) => Math.log(row[i]))) };
}

/** The offset at a share of a scan, against its first row, as weights of the unknowns: down, and across. */
function offsetWeights(scans: Scans, which: number, share: number): Float64Array[] {
  const scan = scans[which];
  const basis = new Float64Array(SPAN);
  return [0, 1].map((axis) => {
    const weights = new Float64Array(scans[0].controls.length + scans[1].controls.length);
    for (const [along, sign] of [
      [share, 1],
      [0, -1],
    ]) {
      const first = scan.basisAt(along * (scan.raster.shape[0] - 1), basis);
      for (const [i, weight] of basis.entries())
        weights[which * scans[0].controls.length + 2 * (first + i) + axis] += sign * weight;
    }
    return weights;
  });
}

/**
 * Noise can hide a bend, so each prior counts by its evidence, with its own error
 * and how far its answer lies from the chosen one.
 */
function greatestError(scans: Scans, equations: Equations, chosen: Solution): number {
  const offsets = [0, 1].flatMap((which) => [0.25, 0.5, 0.75, 1].map((share) => offsetWeights(scans, which, share)));
  const solutions = PRIORS.flatMap((prior) => solve(scans, equations, prior) ?? []).filter(
    ({ cost }) => cost < chosen.cost + HOPELESS_COST,
  );
  const evidence = solutions.map(({ cost }) => Math.exp((chosen.cost - cost) / 2));
  const varianceOf = (weights: Float64Array, { factor, change }: Solution): number =>
    dot(weights, solveFactored(factor, weights)) + (dot(weights, change) - dot(weights, chosen.change)) ** 2;
  const variances = offsets.map(([down, across]) =>
    dot(
      evidence,
      solutions.map((solution) => varianceOf(down, solution) + varianceOf(across, solution)),
    ),
  );
  return Math.sqrt(Math.max(...variances) / sum(evidence));
}

/** With the likeliest of these priors. Undefined if the images have nothing in common to go by. */
export function stepOf(scans: Scans, comparison: Comparison, priors: readonly Prior[]): Step | undefined {
  if (comparison.samples === 0) return undefined;
  const equations = equationsOf(scans, comparison);
  const [best] = priors.flatMap((prior) => solve(scans, equations, prior) ?? []).sort((a, b) => a.cost - b.cost);
  if (!best) return undefined;
  const stepped = ({ raster, controls }: Scan, start: number): Scan =>
    new Scan(
      raster,
      controls.map((value, at) => value + best.change[start + at]),
    );
  function errorPx(): number {
    const { most, least } = sharedShares(comparison);
    return (greatestError(scans, equations, best) * most) / (least > LEAST_SHARE ? least : 1e-3);
  }
  return {
    scans: [stepped(scans[0], 0), stepped(scans[1], scans[0].controls.length)],
    prior: best.prior,
    movedPx: Math.sqrt(dot(best.change, best.change) / best.change.length),
    errorPx,
  };
}
