// Heavy columns for the whole scan. Its first steps do not show their heights, and may show them as pits. But wherever
// they look as they do in the part that the slab was fitted to, the slab's columns belong. Elsewhere their peaks must do.
import { area } from "../../../core/geometry.ts";
import { mean } from "../../../core/maths.ts";
import type { Cell, Problem } from "../solve/problem.ts";
import { columnsIn, detailOf, phaseOf } from "./columns.ts";
import { type Known, repeated, repeatsOf } from "./lattice.ts";
import { Plane } from "./plane.ts";

/** A column is the slab's if the detail within about this distance of it correlates so well with that of the slab's part. */
const ALIKE = { angstrom: 0.9, correlation: 0.5 };
/** The first steps make unlike columns look much alike, so only the very best repeats count. */
const STRICTNESS = 8;
const REACH_ANGSTROM = 1.5;

/** For each pixel, whether two images are alike round it. Where too little is known of the first, they are taken to be. */
function alike(plane: Plane, { image, weights }: Known, other: Float64Array): Float64Array {
  const [both, ofImage, ofOther] = [
    [image, other],
    [image, image],
    [other, other],
  ].map(([a, b]) =>
    plane.blurred(
      a.map((value, at) => value * b[at]),
      ALIKE.angstrom,
    ),
  );
  return both.map(
    (product, at) => +(weights[at] < 0.5 || product > ALIKE.correlation * Math.sqrt(ofImage[at] * ofOther[at])),
  );
}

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
  const isAlike = alike(plane, whole, repeated(plane, part, repeats).image);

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
  const copies = repeated(plane, { image: ofSlab, weights }, repeats).image;
  const own = phaseOf(plane, columnsIn(plane, whole, peak, 1));
  const phase = copies.map((value, at) => (isAlike[at] ? value : own[at]));
  const logObject = new Float32Array(2 * model.slices * phase.length);
  for (let voxel = 0; 2 * voxel < logObject.length; voxel++)
    logObject[2 * voxel + 1] = phase[voxel % phase.length] / model.slices;
  return logObject;
}
