// From the detector's frame to the scan's, and finding that from the data.
import type { Pair } from "../base/geometry.ts";
import type { VectorField } from "./center-of-mass.ts";

/** Swap the components if `transposed`, then rotate. */
export interface Orientation {
  readonly rotationDeg: number;
  readonly transposed: boolean;
}

export function toScanFrame(field: VectorField, { rotationDeg, transposed }: Orientation): VectorField {
  const down = transposed ? field.col : field.row;
  const across = transposed ? field.row : field.col;
  const cos = Math.cos((rotationDeg * Math.PI) / 180);
  const sin = Math.sin((rotationDeg * Math.PI) / 180);
  const row = new Float64Array(down.length);
  const col = new Float64Array(down.length);
  for (let i = 0; i < row.length; i++) {
    row[i] = cos * down[i] - sin * across[i];
    col[i] = sin * down[i] + cos * across[i];
  }
  return { row, col };
}

export interface CurlFit extends Orientation {
  /** The mean squared curl that is left, over what the worst angle would leave: near 0 for a clear answer. */
  readonly curlRatio: number;
  /** An estimate of the standard error. */
  readonly uncertaintyDeg: number;
  /** The width (sigma) by which the field was smoothed first. */
  readonly smoothingPx: number;
}

interface Smoothed {
  readonly field: VectorField;
  readonly shape: Pair;
  readonly variance: number;
}

const PRECISE_DEG = 0.5;

/** After a rotation by t the curl is `cos t * curl + sin t * divergence`, so its square is a sinusoid in 2t. */
function fitCurl({ field, shape: [rows, cols], variance }: Smoothed, transposed: boolean, aspect: number): CurlFit {
  const down = transposed ? field.col : field.row;
  const across = transposed ? field.row : field.col;
  let curls = 0;
  let divergences = 0;
  let cross = 0;
  for (let row = 1; row < rows - 1; row++) {
    for (let at = row * cols + 1; at < (row + 1) * cols - 1; at++) {
      const curl = across[at + cols] - across[at - cols] - (down[at + 1] - down[at - 1]) / aspect;
      const divergence = down[at + cols] - down[at - cols] + (across[at + 1] - across[at - 1]) / aspect;
      curls += curl * curl;
      divergences += divergence * divergence;
      cross += curl * divergence;
    }
  }
  const [middle, swing] = [(curls + divergences) / 2, Math.hypot((curls - divergences) / 2, cross)];
  const smoothingPx = Math.sqrt(variance);
  if (!(swing > 0)) return { rotationDeg: 0, transposed, curlRatio: 1, uncertaintyDeg: 90, smoothingPx };
  const curlRatio = Math.max(0, middle - swing) / (middle + swing);
  const samples = ((rows - 2) * (cols - 2)) / (1.5 + Math.PI * variance);
  const uncertaintyDeg = Math.min(90, ((180 / Math.PI) * Math.sqrt(curlRatio / samples)) / (1 - curlRatio));
  const rotationDeg = (Math.atan2(-2 * cross, divergences - curls) * 90) / Math.PI;
  return { rotationDeg, transposed, curlRatio, uncertaintyDeg, smoothingPx };
}

/** A 1-2-1 filter along both axes with its taps `gap` apart. The margin that it cannot cover is dropped. */
function smooth({ field, shape: [rows, cols], variance }: Smoothed, gap: number): Smoothed {
  const shape: Pair = [rows - 2 * gap, cols - 2 * gap];
  const filter = (values: Float64Array): Float64Array => {
    const out = new Float64Array(shape[0] * shape[1]);
    const line = (at: number): number => values[at] + 2 * values[at + gap] + values[at + 2 * gap];
    for (let row = 0; row < shape[0]; row++) {
      for (let col = 0, at = row * cols; col < shape[1]; col++, at++) {
        out[row * shape[1] + col] = (line(at) + 2 * line(at + gap * cols) + line(at + 2 * gap * cols)) / 16;
      }
    }
    return out;
  };
  return { field: { row: filter(field.row), col: filter(field.col) }, shape, variance: variance + (gap * gap) / 2 };
}

/**
 * The orientation that leaves least curl, which is known only up to 180 degrees. Differences amplify shot
 * noise, so where the plain answer is imprecise the field is smoothed for as long as that helps.
 */
export function minimiseCurl(
  field: VectorField,
  scanShape: Pair,
  transposed: boolean | undefined,
  aspect = 1,
): CurlFit {
  const choices = transposed === undefined ? [false, true] : [transposed];
  const fit = (smoothed: Smoothed): CurlFit =>
    choices.map((choice) => fitCurl(smoothed, choice, aspect)).sort((a, b) => a.curlRatio - b.curlRatio)[0];
  let smoothed: Smoothed = { field, shape: scanShape, variance: 0 };
  let best = fit(smoothed);
  for (const gap of [1, 1, 2, 2, 4, 8]) {
    if (best.uncertaintyDeg <= PRECISE_DEG || Math.min(...smoothed.shape) < 2 * gap + 12) break;
    smoothed = smooth(smoothed, gap);
    const candidate = fit(smoothed);
    if (candidate.uncertaintyDeg < best.uncertaintyDeg) best = candidate;
  }
  return best;
}
