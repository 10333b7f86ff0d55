// The step of the scan as a whole: its scale, aspect and shear. The positions cannot take it one at a time, as the
// object has grown to match them. So the object and the probe go along, and only the Bragg angles hold it back.
// The slope of that joint move is the small difference of two large ones, the positions' and the object's.
import { inverse, type Matrix, multiply } from "../../../core/linear-algebra.ts";
import { clamp, dot, sum } from "../../../core/maths.ts";
import { resample, slopesOf } from "../finish/resample.ts";
import { TALLIES } from "../gradient/model.ts";
import { frequencyAt, type Layout, MOST_WARP } from "../solve/layout.ts";
import type { Problem } from "../solve/problem.ts";
import type { Warp } from "../solve/schedule.ts";
import { HEAVY_COLUMN } from "../start/columns.ts";
import { propagated } from "../start/probe.ts";
import type { PositionEvidence } from "./positions.ts";
import type { Carried } from "./stepper.ts";

/** The slopes of each voxel's log amplitude and then of its phase, down and across, as a pass began. */
export type Gauge = Float32Array;

/**
 * In inverse radii of the aperture: a warp costs about as much as moving each probe by its effect over this distance.
 * The positions' curvatures make too little of a light specimen.
 */
const LEVER = { heavy: 0.25, light: 0.7 };
/** A shorter step is not worth resampling the object for. */
const STEP = { least: 0.001, most: 0.015 };
/** So is one of fewer standard errors than this. */
const LEAST_ERRORS = 3;
/** Where those come to more than this, a slope that lasts may be the noise's, which is the same in every pass. */
const MOST_NOISE = 0.002;
/** The range in which the response to one step may change the length of the next. So a slope that lasts earns a step. */
const RESPONSE = { least: 0.5, most: 2.5 };
/** A cosine. The response is measured only along the last step, so it vouches only for a slope that points back along that. */
const STRAIGHT_BACK = 0.7;

/** How far it moves each position, as pairs of pixels. */
export function movesOf({ nominal, objectShape }: Layout, [a, b, c, d]: Matrix = [0, 0, 0, 0]): Float64Array {
  const moves = new Float64Array(nominal.length);
  for (let at = 0; at < moves.length; at += 2) {
    const row = nominal[at] - objectShape[0] / 2;
    const col = nominal[at + 1] - objectShape[1] / 2;
    moves[at] = a * row + b * col;
    moves[at + 1] = c * row + d * col;
  }
  return moves;
}

export function gaugeOf({ field, layout }: Problem, logObject: ArrayLike<number>): Gauge {
  const { objectShape } = layout;
  const slopes = new Float32Array(2 * logObject.length);
  const part = new Float64Array(objectShape[0] * objectShape[1]);
  for (let image = 0; 2 * image * part.length < slopes.length; image++) {
    const first = 2 * (image >> 1) * part.length + (image % 2);
    for (let pixel = 0; pixel < part.length; pixel++) part[pixel] = logObject[first + 2 * pixel];
    slopes.set(slopesOf(part, objectShape, field.backend.fourier), 2 * image * part.length);
  }
  return slopes;
}

/** The object's part of the slope, from the sum of a pass's gradients. */
export function momentsOf(slopes: Gauge, { objectShape, side }: Layout, gradient: ArrayLike<number>): number[] {
  const moments = [0, 0, 0, 0];
  const [rows, cols] = objectShape;
  const ofPhase = 2 * rows * cols;
  const scale = -2 / (side * side);
  for (let line = 0, at = 0; at < gradient.length; line++) {
    const first = Math.floor(line / rows) * ofPhase;
    let down = 0;
    let across = 0;
    let downByCol = 0;
    let acrossByCol = 0;
    for (let col = -cols / 2; col < cols / 2; col++, at += 2) {
      const a = gradient[at] * slopes[first + at] + gradient[at + 1] * slopes[first + at + ofPhase];
      const b = gradient[at] * slopes[first + at + 1] + gradient[at + 1] * slopes[first + at + ofPhase + 1];
      down += a;
      across += b;
      downByCol += a * col;
      acrossByCol += b * col;
    }
    const row = (line % rows) - rows / 2;
    moments[0] += scale * down * row;
    moments[1] += scale * downByCol;
    moments[2] += scale * across * row;
    moments[3] += scale * acrossByCol;
  }
  return moments;
}

/** The step is symmetric, as a rotation is the setting's. `curvatures` are those of the positions. */
export function stepWarp(
  { layout, peak }: Problem,
  last: Warp | undefined,
  { positions, tallies, moments, misfit }: PositionEvidence & { readonly moments: readonly number[] },
  curvatures: Float64Array,
): Warp {
  const places = movesOf(layout, [1, 0, 0, 1]);
  const [a, b, c, d] = moments.map((moment, entry) =>
    positions.reduce(
      (total, position, i) => total + places[2 * position + (entry % 2)] * tallies[TALLIES * i + 1 + (entry >> 1)],
      moment,
    ),
  );
  const slopes = [a, (b + c) / 2, (b + c) / 2, d];
  const lever = peak > HEAVY_COLUMN ? LEVER.heavy : LEVER.light;
  let curvature = sum(curvatures) * (lever / (layout.aperture.radius * layout.pixelAngstrom)) ** 2;
  const noiseAt = (stiffness: number): number => LEAST_ERRORS * Math.sqrt(misfit / (2 * stiffness));
  const isBracketed =
    last?.isSettled === false &&
    dot(slopes, last.step) > STRAIGHT_BACK * Math.hypot(...slopes) * Math.hypot(...last.step);
  if (last?.isSettled && noiseAt(last.curvature) > MOST_NOISE) curvature = last.curvature;
  else if (last) {
    const response = (dot(slopes, last.step) - dot(last.slopes, last.step)) / dot(last.step, last.step);
    curvature = clamp(
      response,
      RESPONSE.least * last.curvature,
      isBracketed ? Infinity : RESPONSE.most * last.curvature,
    );
  }
  const before = last?.total ?? [0, 0, 0, 0];
  const step = before.map((entry, at) => {
    const wanted = clamp(-slopes[at] / curvature, -STEP.most, STEP.most) || 0;
    return clamp(entry + wanted, -MOST_WARP, MOST_WARP) - entry;
  }) as unknown as Matrix;
  const isSettled = Math.hypot(...step) < Math.max(STEP.least, noiseAt(curvature));
  const total = isSettled ? before : (before.map((entry, at) => entry + step[at]) as unknown as Matrix);
  return { total, step, slopes, curvature, isSettled, isBracketed };
}

/** The object is stretched with the scan, and the probe's rays are moved to meet the same atoms. */
export function warped(
  { layout, setting, request }: Problem,
  estimate: Pick<Carried, "logObject" | "probe">,
  step: Matrix,
): Pick<Carried, "logObject" | "probe"> {
  const { objectShape, toAngstrom, toPixels, aperture, side } = layout;
  const matrix = inverse([1 + step[0], step[1], step[2], 1 + step[3]]);
  const [down, across] = objectShape.map((length) => length / 2);
  const offset = [
    down - matrix[0] * down - matrix[1] * across,
    across - matrix[2] * down - matrix[3] * across,
  ] as const;
  const [a, b, c, d] = multiply(toAngstrom, multiply(step, toPixels));
  const defocusAngstrom = request.fixedProbe ? 0 : 10 * (setting.values.C10 ?? 0);
  const factors = new Float64Array(2 * side * side);
  for (let index = 0; index < side * side; index++) {
    const [row, col] = frequencyAt(layout, index);
    const chi =
      Math.PI * aperture.wavelengthAngstrom * defocusAngstrom * (a * row * row + (b + c) * row * col + d * col * col);
    factors[2 * index] = Math.cos(chi);
    factors[2 * index + 1] = -Math.sin(chi);
  }
  return {
    logObject: resample(estimate.logObject, objectShape, objectShape, { matrix, offset }),
    probe: propagated(new Float64Array(estimate.probe), side, factors),
  };
}
