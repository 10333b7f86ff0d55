// From the solver's estimate to the arrays of the result, which have the scan's axes and square pixels.
import { type NdArray, ndArray } from "../../../core/arrays.ts";
import { collectIfTight } from "../../../core/garbage.ts";
import { area, type Pair } from "../../../core/geometry.ts";
import { apply, LeastSquares, type Matrix } from "../../../core/linear-algebra.ts";
import { dot, select } from "../../../core/maths.ts";
import type { Problem } from "../solve/problem.ts";
import type { Estimate } from "../solve/solver.ts";
import { modesOf, propagated, propagatorOf } from "../start/probe.ts";
import { projectedPhase } from "../step/positions.ts";
import { centreOf, orthogonalise } from "./finish-probe.ts";
import { type Mapping, resample } from "./resample.ts";

export interface Images {
  /** Summed over the slices, in radians. */
  readonly phase: NdArray<"float32">;
  /** The phase of each slice, which unlike the angle of `object` does not wrap. */
  readonly slice_phases: NdArray<"float32">;
  readonly object: NdArray<"complex64">;
  /** At the entrance. Its summed intensity is 1. */
  readonly probe: NdArray<"complex64">;
  /** Where each probe's centre falls in `phase`, in its pixels. */
  readonly positions: NdArray<"float32">;
}

/** The regular grid that lies nearest to the positions. */
export interface ScanShape {
  /** From one row to the next, at right angles to them, and along a row. */
  readonly stepAngstrom: Pair;
  /** How far each row is moved along itself from the last, over the distance between them. */
  readonly shear: number;
}

export interface Finished {
  readonly images: Images;
  readonly modeShares: number[];
  readonly pixelAngstrom: number;
  readonly scan: ScanShape;
  /** From that grid, as a root mean square. */
  readonly correctionAngstrom: number;
}

/** The patterns give the step in terms of the disk's radius. If this error in that would explain a difference, the given step stays. */
const RADIUS_ERROR_PX = 0.3;
const MARGIN_PX = 3;
/** The phase's zero is put at this quantile of it: vacuum, or the gaps between atoms. */
const FLOOR_QUANTILE = 0.05;

/**
 * A ramp of the phase is the same as a move of the disk, and a bowl the same as descan, so neither can be measured.
 * Takes the first off each slice, and the second too if there was descan.
 */
function level(logObject: Float64Array, [rows, cols]: Pair, hasDescan: boolean): void {
  const pixels = rows * cols;
  const stride = Math.ceil(Math.sqrt(pixels) / 100);
  for (let first = 1; first < logObject.length; first += 2 * pixels) {
    const fit = new LeastSquares(hasDescan ? 6 : 3);
    for (let row = 0; row < rows; row += stride) {
      for (let col = row % stride; col < cols; col += stride) {
        const down = row / rows - 0.5;
        const across = col / cols - 0.5;
        const terms = hasDescan ? [1, down, across, down * down, down * across, across * across] : [1, down, across];
        fit.add(
          terms,
          logObject[first + 2 * (row * cols + col)],
          Math.cos(Math.PI * down) * Math.cos(Math.PI * across),
        );
      }
    }
    const [a = 0, b = 0, c = 0, d = 0, e = 0, f = 0] = fit.solve() ?? [];
    for (let pixel = 0; pixel < pixels; pixel++) {
      const down = Math.floor(pixel / cols) / rows - 0.5;
      const across = (pixel % cols) / cols - 0.5;
      logObject[first + 2 * pixel] -= a + down * (b + d * down + e * across) + across * (c + f * across);
    }
  }
  const floor = select(projectedPhase(logObject, pixels), Math.floor(FLOOR_QUANTILE * pixels));
  for (let at = 1; at < logObject.length; at += 2) logObject[at] -= (floor * 2 * pixels) / logObject.length;
}

/** `positions` are pairs in angstrom. A single row or column has no grid, and keeps the step that was given. */
function gridThrough(
  positions: Float64Array,
  { view, step }: Problem["field"],
): Pick<Finished, "scan" | "correctionAngstrom"> {
  const [, cols] = view.scanShape;
  const termsOf = (position: number): number[] => [Math.floor(position / cols), position % cols, 1];
  const grid = [0, 1].map((axis) => {
    const fit = new LeastSquares(3);
    for (let at = axis; at < positions.length; at += 2) fit.add(termsOf(at >> 1), positions[at]);
    return fit.solve() ?? [0, 0, 0].with(axis, step[axis]);
  });
  const misses = positions.map((place, at) => place - dot(grid[at % 2], termsOf(at >> 1)));
  const [[a, b], [c, d]] = grid;
  const along = Math.hypot(b, d);
  const apart = (a * d - b * c) / along;
  return {
    scan: { stepAngstrom: [apart, along], shear: (a * b + c * d) / (along * apart) },
    correctionAngstrom: Math.sqrt((2 * dot(misses, misses)) / misses.length),
  };
}

function probeImages({ field, layout, model }: Problem, spectra: Float64Array, mapping: Mapping): NdArray<"complex64"> {
  const { side, modes } = model;
  for (const mode of modesOf(spectra, side)) {
    field.backend.fourier.ifft2(mode, [side, side]);
    // The disk's centre lies between the grid's frequencies, which would show as a ramp.
    for (let pixel = 0; pixel < side * side; pixel++) {
      const turns = (layout.centre[0] * Math.floor(pixel / side) + layout.centre[1] * (pixel % side)) / side;
      const cos = Math.cos(2 * Math.PI * turns);
      const sin = Math.sin(2 * Math.PI * turns);
      const re = mode[2 * pixel];
      mode[2 * pixel] = re * cos + mode[2 * pixel + 1] * sin;
      mode[2 * pixel + 1] = mode[2 * pixel + 1] * cos - re * sin;
    }
  }
  const images = resample(spectra, [side, side], [side, side], mapping);
  const size = Math.sqrt(images.reduce((total, part) => total + part * part, 0));
  return ndArray("complex64", [modes, side, side], new Float32Array(images.map((part) => part / size)));
}

export function finish(problem: Problem, estimate: Estimate): Finished {
  const { field, layout, model, setting, spacingAngstrom } = problem;
  const { side, slices } = model;
  const { nominal, pixelAngstrom } = layout;
  const probeAt = (distanceAngstrom: number): Float64Array =>
    propagated(new Float64Array(estimate.probe), side, propagatorOf(layout, setting, distanceAngstrom));
  // The probe may have wandered in its window, and taken the object along.
  // A position is where its probe enters, however the columns lean below that.
  const upright = { ...setting, values: { ...setting.values, tiltRow: 0, tiltCol: 0 } };
  const centre = centreOf(
    propagated(probeAt(-spacingAngstrom / 2), side, propagatorOf(layout, upright, (slices * spacingAngstrom) / 2)),
    side,
  );
  const entrance = probeAt(-spacingAngstrom / 2);
  const modeShares = orthogonalise(entrance, side);
  collectIfTight();

  const positions = new Float64Array(nominal.length);
  const least = [0, 0];
  const most = [0, 0];
  for (let at = 0; at < nominal.length; at += 2) {
    const down = nominal[at] + estimate.corrections[at] - nominal[0];
    const across = nominal[at + 1] + estimate.corrections[at + 1] - nominal[1];
    for (const [axis, angstrom] of apply(layout.toAngstrom, [down, across]).entries()) {
      positions[at + axis] = angstrom / pixelAngstrom;
      least[axis] = Math.min(least[axis], Math.round(positions[at + axis]));
      most[axis] = Math.max(most[axis], Math.round(positions[at + axis]));
    }
  }
  const corner: Pair = [least[0] - MARGIN_PX, least[1] - MARGIN_PX];
  const shape: Pair = [most[0] + MARGIN_PX + 1 - corner[0], most[1] + MARGIN_PX + 1 - corner[1]];
  const matrix = layout.toPixels.map((entry) => entry * pixelAngstrom) as unknown as Matrix;
  const mappingFrom = (first: Pair, origin: Pair): Mapping => {
    const [down, across] = apply(matrix, first);
    return { matrix, offset: [origin[0] + centre[0] + down, origin[1] + centre[1] + across] };
  };

  const logObject = resample(
    estimate.logObject,
    layout.objectShape,
    shape,
    mappingFrom(corner, [nominal[0], nominal[1]]),
  );
  level(logObject, shape, field.geometry.descan !== undefined);
  const object = new Float32Array(logObject.length);
  const phases = new Float32Array(logObject.length / 2);
  for (let voxel = 0; voxel < phases.length; voxel++) {
    const amplitude = Math.exp(logObject[2 * voxel]);
    phases[voxel] = logObject[2 * voxel + 1];
    object[2 * voxel] = amplitude * Math.cos(phases[voxel]);
    object[2 * voxel + 1] = amplitude * Math.sin(phases[voxel]);
  }
  const images = {
    phase: ndArray("float32", shape, new Float32Array(projectedPhase(logObject, area(shape)))),
    slice_phases: ndArray("float32", [slices, ...shape], phases),
    object: ndArray("complex64", [slices, ...shape], object),
    probe: probeImages(problem, entrance, mappingFrom([-side / 2, -side / 2], [side / 2, side / 2])),
    positions: ndArray(
      "float32",
      [...field.view.scanShape, 2],
      new Float32Array(positions.map((at, i) => at - corner[i % 2])),
    ),
  };
  const gridAt = (pixel: number): ReturnType<typeof gridThrough> =>
    gridThrough(
      positions.map((at) => at * pixel),
      field,
    );
  const stretch = Math.sqrt(area(gridAt(pixelAngstrom).scan.stepAngstrom) / area(field.step));
  const isWithinError = Math.abs(stretch - 1) < RADIUS_ERROR_PX / field.geometry.disk.radiusPx;
  const truePixel = isWithinError ? pixelAngstrom / stretch : pixelAngstrom;
  return { images, modeShares, pixelAngstrom: truePixel, ...gridAt(truePixel) };
}
