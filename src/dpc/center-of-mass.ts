// The centre of mass of each frame, from its moments.
import type { Reduced } from "../backend/backend.ts";
import { toFloat64 } from "../base/arrays.ts";
import type { Pair } from "../base/geometry.ts";
import { LeastSquares } from "../base/maths.ts";

/** Two components at each scan position. */
export interface VectorField {
  readonly row: Float64Array;
  readonly col: Float64Array;
}

/** Takes off the best plane over the frames that count. A line scan has a slope along one axis only. */
function removePlane(values: Float64Array, counts: (place: number) => boolean, [rows, cols]: Pair): void {
  const terms = (place: number): number[] => [
    1,
    ...(rows > 1 ? [Math.floor(place / cols) / rows - 0.5] : []),
    ...(cols > 1 ? [(place % cols) / cols - 0.5] : []),
  ];
  const fit = new LeastSquares(terms(0).length);
  for (let place = 0; place < values.length; place++) if (counts(place)) fit.add(terms(place), values[place]);
  const plane = fit.solve();
  for (let place = 0; plane && place < values.length; place++) {
    if (counts(place)) values[place] -= terms(place).reduce((sum, term, i) => sum + term * plane[i], 0);
  }
}

const isPositive = (total: number): boolean => total > 0 && total < Number.POSITIVE_INFINITY;

function centred(moment: Float64Array, total: Float64Array): Float64Array {
  const values = new Float64Array(total.length);
  let sum = 0;
  let frames = 0;
  for (let place = 0; place < values.length; place++) {
    if (!isPositive(total[place])) continue;
    values[place] = moment[place] / total[place];
    sum += values[place];
    frames++;
  }
  const mean = sum / frames;
  for (let place = 0; place < values.length; place++) if (isPositive(total[place])) values[place] -= mean;
  return values;
}

/** In detector pixels, less the mean (or with `descan`, a plane) over frames with a positive sum. Others give 0. */
export function centerOfMassField(
  moments: NonNullable<Reduced["moments"]>,
  scanShape: Pair,
  descan: boolean,
): VectorField {
  const total = toFloat64(moments.total);
  const component = (moment: Float64Array): Float64Array => {
    const values = centred(moment, total);
    if (descan) removePlane(values, (place) => isPositive(total[place]), scanShape);
    return values;
  };
  return { row: component(moments.row), col: component(moments.col) };
}
