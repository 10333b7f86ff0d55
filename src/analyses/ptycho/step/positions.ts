// The positions' step, once in a pass. Each takes a Newton step, drawn toward its nominal position by as much as the
// scan's errors as a whole are smaller than the noise of one estimate. So a perfect scan stays nearly where it is.
import { area } from "../../../core/geometry.ts";
import { clamp, dot, mean } from "../../../core/maths.ts";
import { TALLIES } from "../gradient/model.ts";
import type { Detector } from "../measured/detector.ts";
import { type Layout, MOST_CORRECTION_PX } from "../solve/layout.ts";

/** Fine detail scatters to the dark field. If that has few electrons, the loss sees only this share of the slopes. */
const LEAST_SEEN = 0.4;
const MOST_STEP_PX = 0.5;
/** They have settled once a typical step is under this, or under this share of how far they have come. */
const SETTLED_PX = 0.02;
const SETTLED_SHARE = 0.15;

/** The sum of the slices' phases. */
export function projectedPhase(logObject: ArrayLike<number>, pixels: number): Float64Array {
  const phase = new Float64Array(pixels);
  for (let first = 1; first < logObject.length; first += 2 * pixels)
    for (let pixel = 0; pixel < pixels; pixel++) phase[pixel] += logObject[first + 2 * pixel];
  return phase;
}

/** For each pattern, the mean squared slope of the phase under its probe, along one axis, in radians and pixels. */
function slopesUnderProbes(layout: Layout, phase: Float64Array, positions: Int32Array): Float64Array {
  const { objectShape, nominal, probeAngstrom, pixelAngstrom, side } = layout;
  const [rows, cols] = objectShape;
  const running = new Float64Array(area(objectShape));
  for (let row = 1; row < rows; row++) {
    for (let col = 1, at = row * cols + 1, inRow = 0; col < cols; col++, at++) {
      inRow += (phase[at] - phase[at - 1]) ** 2 + (phase[at] - phase[at - cols]) ** 2;
      running[at] = running[at - cols] + inRow;
    }
  }
  const reach = clamp(Math.round((0.4 * probeAngstrom) / pixelAngstrom), 2, side / 2);
  return Float64Array.from(positions, (position) => {
    const middle = Math.round(nominal[2 * position]) * cols + Math.round(nominal[2 * position + 1]);
    const top = middle - reach * cols;
    const bottom = middle + reach * cols;
    return (
      (running[bottom + reach] - running[bottom - reach] - running[top + reach] + running[top - reach]) /
      (8 * reach * reach)
    );
  });
}

export interface PositionEvidence {
  /** The position of each pattern of the tallies. */
  readonly positions: Int32Array;
  readonly tallies: ArrayLike<number>;
  readonly phase: Float64Array;
  readonly detector: Detector;
  /** The loss over what the noise alone would give. */
  readonly misfit: number;
}

/** Of each pattern's loss, by its position along either axis. */
export function curvaturesOf(layout: Layout, { positions, phase, detector }: PositionEvidence): Float64Array {
  const slopes = slopesUnderProbes(layout, phase, positions);
  const typical = mean(slopes);
  const darkLevel = (detector.dose * detector.darkShare) / detector.means.length;
  const seen = LEAST_SEEN + ((1 - LEAST_SEEN) * darkLevel) / (darkLevel + 0.5);
  return slopes.map((slope) => seen * detector.dose * (slope + 0.3 * typical));
}

/** Changes `corrections`, which are pairs of pixels for each position. Returns the step, or 0 if they have settled. */
export function stepPositions(
  corrections: Float64Array,
  { positions, tallies, misfit }: PositionEvidence,
  curvatures: Float64Array,
  length: number,
): number {
  if (!(mean(curvatures) > 0)) return 0;
  // The loss is half the negative log-likelihood, so an estimate's variance is misfit / (2 curvature).
  let excess = 0;
  let weights = 0;
  for (let i = 0; i < 2 * positions.length; i++) {
    const curvature = curvatures[i >> 1];
    const estimate =
      corrections[2 * positions[i >> 1] + (i % 2)] - tallies[TALLIES * (i >> 1) + 1 + (i % 2)] / curvature;
    excess += curvature * estimate * estimate - misfit / 2;
    weights += curvature;
  }
  const pull = (misfit * weights) / (2 * Math.max(excess, 1e-6 * positions.length));

  let moved = 0;
  for (const axis of [0, 1]) {
    const steps = curvatures.map((curvature, i) => {
      const slope = tallies[TALLIES * i + 1 + axis] + pull * corrections[2 * positions[i] + axis];
      return clamp((-length * slope) / (curvature + pull), -MOST_STEP_PX, MOST_STEP_PX);
    });
    // A move of all together is one of the object.
    const common = mean(steps);
    for (let i = 0; i < positions.length; i++) {
      const at = 2 * positions[i] + axis;
      corrections[at] = clamp(corrections[at] + steps[i] - common, -MOST_CORRECTION_PX, MOST_CORRECTION_PX);
      moved += (steps[i] - common) ** 2;
    }
  }
  const settled = Math.max(SETTLED_PX ** 2 * positions.length, SETTLED_SHARE ** 2 * dot(corrections, corrections));
  return moved > settled ? Math.sqrt(moved / positions.length) : 0;
}
