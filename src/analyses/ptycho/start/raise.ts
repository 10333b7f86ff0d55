// Heavy columns for the whole scan. Its first steps do not show their heights, and may show them as pits. But wherever
// they look as they do in the part that the slab was fitted to, the slab's columns belong. Elsewhere their peaks must do.
import { area } from "../../../core/geometry.ts";
import { mean } from "../../../core/maths.ts";
import type { Cell, Problem } from "../solve/problem.ts";
import { columnsIn, completed, detailOf, phaseOf } from "./columns.ts";
import { type Known, REACHED, repeated, repeatsOf, whereShown } from "./lattice.ts";
import { Plane } from "./plane.ts";

/** Each column is judged alone, so that a vacancy stays one. */
const COLUMN_ANGSTROM = 0.9;
/** The first steps make unlike columns look much alike, so only the very best repeats count. */
const STRICTNESS = 8;
const REACH_ANGSTROM = 1.5;

/** An object whose slices all have the same columns. */
export function withColumnsRaised(problem: Problem, cell: Cell, projected: Float64Array): Float32Array {
  const { field, layout, model, peak } = problem;
  const { nominal, objectShape, probeAngstrom, pixelAngstrom } = layout;
  const plane = new Plane(objectShape, layout, field.backend.fourier);
  const detailUnder = (positions: readonly number[]): Known => {
    const probes = positions.map((at) => ({ row: nominal[2 * at], col: nominal[2 * at + 1], height: 1 }));
    const centres = plane.draw(new Float64Array(area(objectShape)), probes, 0.5);
    return detailOf(plane, projected, plane.blurred(centres, probeAngstrom / 5));
  };
  const part = detailUnder(cell.positions);
  const whole = detailUnder(Array.from({ length: nominal.length / 2 }, (_, position) => position));
  const repeats = repeatsOf(plane, part, whole, STRICTNESS);

  const [top, left] = [0, 1].map((axis) => mean(cell.positions.map((at) => nominal[2 * at + axis])));
  const ofSlab = phaseOf(
    plane,
    cell.columns.map(({ row, col, height }) => ({
      row: top + row / pixelAngstrom,
      col: left + col / pixelAngstrom,
      height,
    })),
  );
  // The slab's columns reach a few repeats past its part.
  const weights = plane.blurred(part.weights, REACH_ANGSTROM);
  const [copies, expected] = [ofSlab, completed(plane, part).image].map((image) =>
    repeated(plane, { image, weights }, repeats),
  );
  const isAlike = whereShown(plane, whole, expected.image, COLUMN_ANGSTROM);
  const own = phaseOf(plane, columnsIn(plane, whole, peak, 1));
  const phase = copies.image.map((value, at) => (isAlike[at] && copies.weights[at] > REACHED ? value : own[at]));
  const logObject = new Float32Array(2 * model.slices * phase.length);
  for (let voxel = 0; 2 * voxel < logObject.length; voxel++)
    logObject[2 * voxel + 1] = phase[voxel % phase.length] / model.slices;
  return logObject;
}
