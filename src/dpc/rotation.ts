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
  /** The mean squared curl that is left, and what the worst angle would leave. */
  readonly least: number;
  readonly greatest: number;
}

/** After a rotation by t the curl is `cos t * curl + sin t * divergence`, so its square is a sinusoid in 2t. */
function fitCurl(field: VectorField, [rows, cols]: Pair, transposed: boolean, aspect: number): CurlFit {
  const down = transposed ? field.col : field.row;
  const across = transposed ? field.row : field.col;
  let curls = 0;
  let divergences = 0;
  let cross = 0;
  for (let row = 1; row < rows - 1; row++) {
    for (let at = row * cols + 1; at < (row + 1) * cols - 1; at++) {
      const curl = (across[at + cols] - across[at - cols] - (down[at + 1] - down[at - 1]) / aspect) / 2;
      const divergence = (down[at + cols] - down[at - cols] + (across[at + 1] - across[at - 1]) / aspect) / 2;
      curls += curl * curl;
      divergences += divergence * divergence;
      cross += curl * divergence;
    }
  }
  const count = (rows - 2) * (cols - 2);
  const [middle, swing] = [(curls + divergences) / 2 / count, Math.hypot((curls - divergences) / 2, cross) / count];
  const rotationDeg = swing === 0 ? 0 : (Math.atan2(-2 * cross, divergences - curls) * 90) / Math.PI;
  return { rotationDeg, transposed, least: middle - swing, greatest: middle + swing };
}

/** The orientations that leave least curl, best first; each is known only up to 180 degrees. */
export function minimiseCurl(
  field: VectorField,
  scanShape: Pair,
  transposed: boolean | undefined,
  aspect = 1,
): CurlFit[] {
  const choices = transposed === undefined ? [false, true] : [transposed];
  return choices.map((choice) => fitCurl(field, scanShape, choice, aspect)).sort((a, b) => a.least - b.least);
}
