// The two images side by side, wherever their scans say that they show the same point.
import { area, type Pair } from "../../core/geometry.ts";
import { determinant, LeastSquares, type Matrix } from "../../core/linear-algebra.ts";
import { B_SPLINE, type Image, isWithin, type Level, valueAt } from "./images.ts";
import type { Scans } from "./scan.ts";

/** What part of the first image to compare, and how closely. */
export interface Extent {
  /** From its middle, along each axis. */
  readonly reachPx: number;
  readonly mostSamples: number;
}

/** What one image shows at each sample. Values and slopes are in units of its contrast. */
interface Side {
  readonly rows: Float32Array;
  readonly cols: Float32Array;
  readonly values: Float32Array;
  /** Along the first image's axes. */
  readonly down: Float32Array;
  readonly across: Float32Array;
}

export interface Comparison {
  readonly samples: number;
  readonly sides: readonly [Side, Side];
  readonly spacingPx: number;
  /** One less the images' correlation. */
  readonly misfit: number;
  /** The share of the smaller image that the other shows too. */
  readonly overlap: number;
}

const LEAST_SAMPLES = 30;
/** Broad shading, which descan or charging makes differ, is a quadratic. It is fitted to the means of this many cells a side. */
const SHADING_CELLS = 16;

function emptySide(length: number): Side {
  const column = (): Float32Array => new Float32Array(length);
  return { rows: column(), cols: column(), values: column(), down: column(), across: column() };
}

/** Takes off the shading of `side`, as a function of the place in `first`, and returns the contrast that is left. */
function flatten({ values }: Side, first: Side, samples: number, [top, left]: Pair, [height, width]: Pair): number {
  const sums = new Float64Array(7 * SHADING_CELLS ** 2);
  for (let i = 0; i < samples; i++) {
    const down = (first.rows[i] - top) / height;
    const across = (first.cols[i] - left) / width;
    const cell = 7 * (((down * SHADING_CELLS) | 0) * SHADING_CELLS + ((across * SHADING_CELLS) | 0));
    sums[cell]++;
    sums[cell + 1] += down;
    sums[cell + 2] += across;
    sums[cell + 3] += down * down;
    sums[cell + 4] += down * across;
    sums[cell + 5] += across * across;
    sums[cell + 6] += values[i];
  }
  const fit = new LeastSquares(6);
  const monomials = [0, 0, 0, 0, 0, 0];
  for (let cell = 0; cell < sums.length; cell += 7) {
    for (let term = 0; term < 6; term++) monomials[term] = sums[cell + term];
    if (sums[cell] > 0) fit.add(monomials, sums[cell + 6], 1 / sums[cell]);
  }
  const shading = fit.solve();
  if (!shading) return 0;
  const [a, b, c, d, e, f] = shading;
  let squares = 0;
  for (let i = 0; i < samples; i++) {
    const down = (first.rows[i] - top) / height;
    const across = (first.cols[i] - left) / width;
    values[i] -= a + down * (b + d * down + e * across) + across * (c + f * across);
    squares += values[i] * values[i];
  }
  return Math.sqrt(squares / samples);
}

const slopes = new Float64Array(2);

function record(side: Side, at: number, image: Image, row: number, col: number, toFirst: Matrix): void {
  side.rows[at] = row;
  side.cols[at] = col;
  side.values[at] = valueAt(image, row, col, B_SPLINE, slopes);
  side.down[at] = toFirst[0] * slopes[0] + toFirst[2] * slopes[1];
  side.across[at] = toFirst[1] * slopes[0] + toFirst[3] * slopes[1];
}

export function compare(
  [first, second]: Scans,
  { images, blurPx }: Level,
  { reachPx, mostSamples }: Extent,
): Comparison {
  const [rows, cols] = first.raster.shape;
  // Nearer the edge, a blurred value is not that of the specimen.
  const marginPx = 2 * blurPx;
  const [top, left] = [rows, cols].map((length) => Math.max(marginPx, Math.floor(length / 2 - reachPx)));
  const field: Pair = [Math.max(0, rows - 2 * top), Math.max(0, cols - 2 * left)];
  const spacingPx = Math.max(blurPx, Math.ceil(Math.sqrt(area(field) / mostSamples)));
  const most = Math.ceil(field[0] / spacingPx) * Math.ceil(field[1] / spacingPx);
  const sides = [emptySide(most), emptySide(most)] as const;
  let samples = 0;
  for (let row = top; row < rows - top; row += spacingPx) {
    // Staggered, so that the samples do not keep step with a lattice.
    for (let col = left + (((row - top) / spacingPx) ** 2 % spacingPx); col < cols - left; col += spacingPx) {
      const point = first.pointOf(row, col);
      const other = second.pixelAt(point[0], point[1]);
      if (!isWithin(second.raster.shape, other, marginPx)) continue;
      record(sides[0], samples, images[0], row, col, first.inverseAxes);
      record(sides[1], samples++, images[1], other[0], other[1], second.inverseAxes);
    }
  }
  const nothing = { samples: 0, sides, spacingPx, misfit: 1, overlap: 0 };
  if (samples < LEAST_SAMPLES) return nothing;
  for (const side of sides) {
    const contrast = flatten(side, sides[0], samples, [top, left], field);
    if (!(contrast > 0)) return nothing;
    for (const column of [side.values, side.down, side.across]) for (let i = 0; i < samples; i++) column[i] /= contrast;
  }
  let squares = 0;
  for (let i = 0; i < samples; i++) squares += (sides[0].values[i] - sides[1].values[i]) ** 2;
  const { axes, shape } = second.raster;
  const smallerArea = Math.min(rows * cols, shape[0] * shape[1] * Math.abs(determinant(axes)));
  return {
    samples,
    sides,
    spacingPx,
    misfit: squares / (2 * samples),
    overlap: (samples * spacingPx ** 2) / smallerArea,
  };
}

const BANDS = 16;

/** The misfit of the band of rows, in either scan, that fits worst. A lattice that is out of step anywhere shows in it. */
export function worstMisfit(scans: Scans, { samples, sides }: Comparison): number {
  const sums = new Float64Array(4 * BANDS);
  for (let which = 0; which < 2; which++) {
    const { rows } = sides[which];
    for (let i = 0; i < samples; i++) {
      const band = 2 * (which * BANDS + (((rows[i] * BANDS) / scans[which].raster.shape[0]) | 0));
      sums[band] += (sides[0].values[i] - sides[1].values[i]) ** 2 / 2;
      sums[band + 1]++;
    }
  }
  return Math.max(...Array.from({ length: 2 * BANDS }, (_, band) => sums[2 * band] / Math.max(1, sums[2 * band + 1])));
}
