// A ptychographic result against a simulator's truth, which is given at the probe's positions.
import type { PtychoResult } from "../../mod.ts";
import { apply, LeastSquares } from "../../src/core/linear-algebra.ts";
import { correlation, dot, mean } from "../../src/core/maths.ts";
import { orientationMatrix } from "../../src/core/optics/shifts.ts";
import type { Truth } from "../crystals/specimens.ts";

/** Catmull-Rom's weights for the pixels at -1, 0, 1 and 2. */
function cubicWeights(part: number): number[] {
  const rest = 1 - part;
  const near = (distance: number): number => 1 + distance * distance * (1.5 * distance - 2.5);
  return [-0.5 * part * rest * rest, near(part), near(rest), -0.5 * rest * part * part];
}

/** The summed phase, or that of one slice, where each probe was. */
export function phaseAtPositions({ arrays }: PtychoResult, slice?: number): Float64Array {
  const [rows, cols] = arrays.phase.shape;
  const image = slice === undefined ? arrays.phase.data : arrays.slice_phases.data.subarray(slice * rows * cols);
  return Float64Array.from({ length: arrays.positions.data.length / 2 }, (_, position) => {
    const [row, col] = arrays.positions.data.subarray(2 * position);
    const first = (Math.floor(row) - 1) * cols + Math.floor(col) - 1;
    const across = cubicWeights(col % 1);
    const lines = [0, 1, 2, 3].map((line) => dot(across, image.subarray(first + line * cols)));
    return dot(cubicWeights(row % 1), lines);
  });
}

/** `scale` is the ratio of their standard deviations. */
export function scorePhase(phase: ArrayLike<number>, truth: ArrayLike<number>): { correlation: number; scale: number } {
  const variance = (values: ArrayLike<number>): number => dot(values, values) / values.length - mean(values) ** 2;
  return { correlation: correlation(phase, truth), scale: Math.sqrt(variance(phase) / variance(truth)) };
}

/** For each slice of a uniform crystal: how much of the projected phase it holds, over its equal share. */
export function sliceShares(result: PtychoResult, truth: ArrayLike<number>): number[] {
  const [slices] = result.arrays.slice_phases.shape;
  return Array.from({ length: slices }, (_, slice) => {
    const { correlation, scale } = scorePhase(phaseAtPositions(result, slice), truth);
    return slices * correlation * scale;
  });
}

/** What is left in the image of each error, as a share; but the tilt in mrad. */
export function errorsOf(
  { results, arrays }: PtychoResult,
  truth: Truth,
): Record<"thickness" | "tiltMrad" | "shear" | "aspect" | "step", number> {
  const [, cols] = arrays.positions.shape;
  const [[a, b], [c, d]] = [0, 1].map((axis) => {
    const fit = new LeastSquares(3);
    for (let at = axis; at < arrays.positions.data.length; at += 2) {
      const [row, col] = [Math.floor((at >> 1) / cols), (at >> 1) % cols];
      fit.add([row, col + truth.shear * row, 1], (arrays.positions.data[at] * results.pixelAngstrom) / truth.step);
    }
    return fit.solve() as number[];
  });
  const tilt = apply(orientationMatrix(truth.rotation, false), truth.tilt);
  return {
    thickness: results.thicknessNm / truth.thickness - 1,
    // abTEM's tilt is the beam's, and ours is the columns'.
    tiltMrad: Math.hypot(results.tiltMrad[0] + tilt[0], results.tiltMrad[1] + tilt[1]),
    shear: Math.abs(b + c),
    aspect: a - d,
    step: (a + d) / 2 - 1,
  };
}
