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

/** In units of the noise, for a step of all control points: the first scan's, then the second's. */
interface Equations {
  /** Row by row. Only its lower half is filled. */
  readonly normal: Float64Array;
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

function equationsOf(scans: Scans, comparison: Comparison): Equations {
  const { samples, sides, misfit, spacingPx } = comparison;
  const [own, other] = sides;
  const size = scans[0].controls.length + scans[1].controls.length;
  const normal = new Float64Array(size * size);
  const right = new Float64Array(size);
  const basis = new Float64Array(SPAN);
  const unknowns = new Int32Array(2 * SPAN);
  const weights = new Float64Array(2 * SPAN);
  // Neighbours' noise is not independent, so it is measured from the pulls of whole blocks.
  const blockPx = Math.max(8, 3 * spacingPx);
  const [blockRows, blockCols] = scans[0].raster.shape.map((side) => Math.ceil(side / blockPx));
  const pulls = new Float64Array(2 * blockRows * blockCols);
  let power = 0;
  for (let at = 0; at < samples; at++) {
    const down = (own.down[at] + other.down[at]) / 2;
    const across = (own.across[at] + other.across[at]) / 2;
    const difference = own.values[at] - other.values[at];
    const trust = 1 / (1 + (difference * difference) / (2 * misfit * OUTLIER ** 2 + 1e-12));
    for (let which = 0; which < 2; which++) {
      const scan = scans[which];
      const first = scan.basisAt(scan.timeOf(sides[which].rows[at], sides[which].cols[at]), basis);
      for (let i = 0; i < SPAN; i++) {
        unknowns[which * SPAN + i] = which * scans[0].controls.length + 2 * (first + i);
        weights[which * SPAN + i] = (1 - 2 * which) * basis[i];
      }
    }
    for (let i = 0; i < 2 * SPAN; i++) {
      const weight = trust * weights[i];
      right[unknowns[i]] += weight * down * difference;
      right[unknowns[i] + 1] += weight * across * difference;
      for (let j = 0; j <= i; j++) {
        const entry = unknowns[i] * size + unknowns[j];
        const product = weight * weights[j];
        normal[entry] += product * (down * down);
        normal[entry + 1] += product * (down * across);
        normal[entry + size] += product * (down * across);
        normal[entry + size + 1] += product * (across * across);
      }
    }
    const block = 2 * (((own.rows[at] / blockPx) | 0) * blockCols + ((own.cols[at] / blockPx) | 0));
    pulls[block] += trust * difference * down;
    pulls[block + 1] += trust * difference * across;
    power += trust * (down * down + across * across);
  }
  const noise = Math.max(1e-6, dot(pulls, pulls) / power);
  const { most } = sharedShares(comparison);
  for (let at = 0; at < normal.length; at++) normal[at] *= (most * most) / noise;
  return { normal, right: right.map((value) => (value * most) / noise) };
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
  const entries = equations.normal.slice();
  const normal = Array.from(right, (_, row) => entries.subarray(row * right.length, (row + 1) * right.length));
  const cost = sum(
    scans.map(({ controls }, which) => addPrior(prior, controls, which * scans[0].controls.length, normal, right)),
  );
  // Moving both scans alike changes nothing, so a slight cost on each step settles it.
  for (const [i, row] of normal.entries()) row[i] += 0.01;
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
  const solutions = PRIORS.flatMap((prior) => solve(scans, equations, prior) ?? []);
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
