// Where the detector lies in a wave's grid, and the scan in the object. Counts are never resampled: the model is made to
// fall on the detector's own pixels, and what the grid has beyond them is left out of the loss. So while it is solved,
// the object has the detector's axes: its pixels are rotated against the scan, and oblique if the disk is an ellipse.
import type { Aperture } from "../../../compute/spectral.ts";
import { area, frequencyIndex, modulo, type Pair } from "../../../core/geometry.ts";
import { apply, type Matrix, multiply } from "../../../core/linear-algebra.ts";
import { clamp } from "../../../core/maths.ts";
import { imageShift, orientationMatrix } from "../../../core/optics/shifts.ts";
import type { BrightField } from "../../../instrument/bright-field/field.ts";
import { roundingMatrix } from "../../../instrument/geometry/geometry.ts";
import { describeSetting, type Setting } from "../../../instrument/probe/setting.ts";

export interface Layout {
  /** These three are as in a `Model`. */
  readonly side: number;
  readonly subpixels: number;
  readonly origin: Pair;
  /** Its `pixel` is a subpixel. */
  readonly aperture: Aperture;
  /** From steps of a wave's grid to frequencies in the scan's frame, in 1/angstrom. */
  readonly toFrequency: Matrix;
  /** The disk's centre on that grid: under half a step from 0. */
  readonly centre: Pair;
  /** From angstrom in the scan's frame to the object's pixels, and back. */
  readonly toPixels: Matrix;
  readonly toAngstrom: Matrix;
  readonly pixelAngstrom: number;
  readonly objectShape: Pair;
  /** Where each probe's centre was meant to be, as pairs of the object's pixels. */
  readonly nominal: Float64Array;
  /** How far the object lets a position move from there. */
  readonly roomPx: number;
  /** The probe's diameter where it is widest in the specimen. */
  readonly probeAngstrom: number;
}

/** What of the bright field decides a layout. */
type Optics = Pick<BrightField, "view" | "step" | "aperture"> & {
  readonly geometry: Pick<BrightField["geometry"], "disk" | "ellipse">;
};

/** How far a position may be moved by itself. */
export const MOST_CORRECTION_PX = 8;

/** How far the scan as a whole may be stretched or sheared during the iteration, as a share. */
export const MOST_WARP = 0.04;

/** The disk holds frequencies up to twice its radius, and the grid should too, or nearly. */
const LEAST_SIDE_IN_RADII = 3.6;

/** Columns that turn the wave so far alias on coarser pixels, and then pull the scan's shape toward the grid. */
const SHARP = { peak: 2 * Math.PI, pixelAngstrom: 0.21, mostFactor: 1.5 };

/** The least length from `least` on that is 16 times a product of 2, 3, 5 and 7. */
export function quickLength(least: number): number {
  for (let length = 16 * Math.max(1, Math.ceil(least / 16)); ; length += 16) {
    let rest = length;
    for (const prime of [2, 3, 5, 7]) while (rest % prime === 0) rest /= prime;
    if (rest === 1) return length;
  }
}

/** The spread of its rays, and the width of a focused spot between its first zeros. */
export function probeDiameter({ radius, wavelengthAngstrom }: Aperture, setting: Setting): number {
  const { aberrations, depthNm } = describeSetting(setting);
  const semiangleMrad = 1e3 * radius * wavelengthAngstrom;
  const atFace = { ...aberrations, C10: aberrations.C10 + (Math.sign(aberrations.C10 || 1) * depthNm) / 2 };
  let furthest = 0;
  for (let ray = 0; ray < 48; ray++) {
    const angle = semiangleMrad * (ray % 2 ? 1 : 0.6);
    const azimuth = (2 * Math.PI * ray) / 48;
    furthest = Math.max(
      furthest,
      Math.hypot(...imageShift(atFace, [angle * Math.cos(azimuth), angle * Math.sin(azimuth)])),
    );
  }
  return Math.hypot(2 * furthest, 1.22 / radius);
}

/** A wave's window is the inverse of its grid's step, so a probe that the pixels' window cannot hold needs a finer grid. */
export function subpixelsFor({ aperture }: Optics, setting: Setting): number {
  return Math.ceil(probeDiameter(aperture, setting) * aperture.pixel);
}

export function layOut(
  field: Optics,
  { setting, distortion = [1, 0, 0, 1], peak = 0 }: { setting: Setting; distortion?: Matrix; peak?: number },
): Layout {
  const { geometry, step, view } = field;
  const subpixels = subpixelsFor(field, setting);
  const aperture = { ...field.aperture, pixel: field.aperture.pixel / subpixels };
  const lengths = view.detectorShape.map((length) => length * subpixels);
  const middle = [geometry.disk.row, geometry.disk.col].map((at) => (at + 0.5) * subpixels - 0.5);
  const [originRow, originCol] = middle.map((at, axis) => clamp(Math.round(at), 0, lengths[axis] - 1));
  // The few pixels that a slightly off-centre disk puts past half the grid may wrap round.
  const furthest = Math.max(originRow, originCol, lengths[0] - originRow, lengths[1] - originCol);
  const least = Math.max(...lengths, 1.8 * furthest, (LEAST_SIDE_IN_RADII * aperture.radius) / aperture.pixel);
  const forColumns = Math.min(SHARP.mostFactor * least, 1 / (SHARP.pixelAngstrom * aperture.pixel));
  const side = quickLength(Math.max(least, peak > SHARP.peak ? forColumns : 0));

  const orientation = orientationMatrix(setting.values.rotation ?? 0, setting.transposed);
  const [a, b, c, d] = multiply(orientation, roundingMatrix(geometry.ellipse)).map((entry) => entry * aperture.pixel);
  const toPixels: Matrix = [side * a, side * c, side * b, side * d];
  const scale = 1 / (side * (a * d - b * c));
  const [scanRows, scanCols] = view.scanShape;
  const down = apply(toPixels, apply(distortion, [step[0], 0]));
  const across = apply(toPixels, apply(distortion, [0, step[1]]));
  const extents = [0, 1].map((axis) => Math.abs(down[axis]) * (scanRows - 1) + Math.abs(across[axis]) * (scanCols - 1));
  const roomPx = Math.ceil(
    Math.max(MOST_CORRECTION_PX, (MOST_CORRECTION_PX + MOST_WARP * (extents[0] + extents[1])) / 2),
  );
  const lengthOf = (axis: number): number => quickLength(extents[axis] + side + 2 * roomPx + 2);
  const objectShape: Pair = [lengthOf(0), lengthOf(1)];
  const nominal = new Float64Array(2 * area(view.scanShape));
  for (let at = 0; at < nominal.length; at++) {
    const row = Math.floor((at >> 1) / scanCols) - (scanRows - 1) / 2;
    const col = ((at >> 1) % scanCols) - (scanCols - 1) / 2;
    nominal[at] = objectShape[at % 2] / 2 + row * down[at % 2] + col * across[at % 2];
  }
  return {
    side,
    subpixels,
    origin: [originRow, originCol],
    aperture,
    toFrequency: [a, b, c, d],
    centre: [middle[0] - originRow, middle[1] - originCol],
    toPixels,
    toAngstrom: [scale * d, -scale * c, -scale * b, scale * a],
    pixelAngstrom: 1 / (side * aperture.pixel),
    objectShape,
    nominal,
    roomPx,
    probeAngstrom: probeDiameter(aperture, setting),
  };
}

/** Of an index of a wave's spectrum, from the disk's centre, in the scan's frame. */
export function frequencyAt({ side, toFrequency, centre }: Layout, index: number): Pair {
  const row = frequencyIndex(Math.floor(index / side), side);
  return apply(toFrequency, [row - centre[0], frequencyIndex(index % side, side) - centre[1]]);
}

/** From a value for each pixel of the detector to one for each frequency of a wave. Off the detector they are 0. */
export function onGrid({ side, subpixels, origin }: Layout, [rows, cols]: Pair, values?: Float64Array): Float64Array {
  const grid = new Float64Array(side * side);
  if (!values) return grid;
  for (let row = 0; row < rows * subpixels; row++) {
    const first = modulo(row - origin[0], side) * side;
    for (let col = 0; col < cols * subpixels; col++)
      grid[first + modulo(col - origin[1], side)] =
        values[Math.floor(row / subpixels) * cols + Math.floor(col / subpixels)];
  }
  return grid;
}

/** The values of an image of the object where the probes were meant to be. */
export function atPositions({ nominal, objectShape }: Layout, image: Float64Array): Float64Array {
  return new Float64Array(nominal.length / 2).map(
    (_, i) => image[Math.round(nominal[2 * i]) * objectShape[1] + Math.round(nominal[2 * i + 1])],
  );
}
