// From the detector's frame to the scan's, and finding that from the data.
import { combination } from "../../core/arrays.ts";
import type { Pair } from "../../core/geometry.ts";
import { twinned } from "../../core/loops.ts";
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
  return { row: combination(cos, down, -sin, across), col: combination(sin, down, cos, across) };
}

export interface CurlFit extends Orientation {
  /** The mean squared curl that is left, over what the worst angle would leave: near 0 for a clear answer. */
  readonly curlRatio: number;
  /** An estimate of the standard error. */
  readonly uncertaintyDeg: number;
}

/** Sums of a field's squared curl, its squared divergence and their product, before any rotation. */
export interface CurlSums {
  curls: number;
  divergences: number;
  cross: number;
}

/** After a rotation by t the curl is `cos t * curl + sin t * divergence`, so its square is a sinusoid in 2t. */
export function leastCurl({ curls, divergences, cross }: CurlSums, transposed: boolean, samples: number): CurlFit {
  const middle = (curls + divergences) / 2;
  const swing = Math.hypot((curls - divergences) / 2, cross);
  if (!(swing > 0)) return { rotationDeg: 0, transposed, curlRatio: 1, uncertaintyDeg: 90 };
  const curlRatio = Math.max(0, middle - swing) / (middle + swing);
  const uncertaintyDeg = Math.min(90, ((180 / Math.PI) * Math.sqrt(curlRatio / samples)) / (1 - curlRatio));
  const rotationDeg = (Math.atan2(-2 * cross, divergences - curls) * 90) / Math.PI;
  return { rotationDeg, transposed, curlRatio, uncertaintyDeg };
}

const sumCurls = twinned(
  "sumCurls",
  (sums: Float64Array, down: Float64Array, across: Float64Array, rows: number, cols: number, aspect: number): void => {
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
    sums.set([curls, divergences, cross]);
  },
);

/** The rotation, up to 180 degrees, that leaves the least central-difference curl. */
export function minimiseCurl(field: VectorField, [rows, cols]: Pair, transposed: boolean, aspect: number): CurlFit {
  const sums = new Float64Array(3);
  sumCurls(sums, transposed ? field.col : field.row, transposed ? field.row : field.col, rows, cols, aspect);
  const [curls, divergences, cross] = sums;
  return leastCurl({ curls, divergences, cross }, transposed, ((rows - 2) * (cols - 2)) / 1.5);
}
