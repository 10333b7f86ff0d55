// A change of the beam current would be fitted by the object and the positions. The direct methods divide out every
// change of a frame's sum that scattering does not explain. Here a specimen that only absorbs belongs in the amplitude,
// so only a change with time is divided out.
import { mean } from "../../../core/maths.ts";
import type { BrightField } from "../../../instrument/bright-field/field.ts";

/** Of a change's variance, the share that whole rows must have in common. A specimen varies along the rows too. */
const LEAST_BETWEEN_ROWS = 0.75;

/** For each position, what brings its frame to the usual exposure and current. Undefined if all are 1. */
export function frameWeights({ view, correction }: BrightField): Float64Array | undefined {
  const { exposure, evenWeights } = correction ?? {};
  if (!evenWeights) return exposure;
  const [rows, cols] = view.scanShape;
  // A frame that is left out gives NaN.
  const changes = evenWeights.map((weight, position) => weight / (exposure?.[position] ?? 1));
  const usual = mean(changes.filter(Number.isFinite));
  let [between, whole] = [0, 0];
  for (let row = 0; row < rows; row++) {
    const ofRow = changes.subarray(row * cols, (row + 1) * cols).filter(Number.isFinite);
    between += ofRow.length * (mean(ofRow) - usual) ** 2 || 0;
    for (const change of ofRow) whole += (change - usual) ** 2;
  }
  return between > LEAST_BETWEEN_ROWS * whole ? evenWeights : exposure;
}
