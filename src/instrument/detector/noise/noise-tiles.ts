// The noise in small tiles of the detector, at several scales, beside their level.
//
// Each scale is the curvature of squares of pixels. It passes read noise alike at every scale, but blurred shot noise
// less at the fine ones.
import { collectIfTight } from "../../../core/garbage.ts";
import type { Pair } from "../../../core/geometry.ts";
import type { Unrectified } from "../dark/rectified.ts";
import { blurCovariance, blurWeights } from "../model.ts";
import { STENCIL_GAIN, stencil } from "./curvature.ts";

/** The side of the squares that are averaged, and the distance between the three of a second difference. */
export const SCALES = [
  { sidePx: 1, reachPx: 1 },
  { sidePx: 1, reachPx: 2 },
  { sidePx: 2, reachPx: 2 },
  { sidePx: 3, reachPx: 3 },
  { sidePx: 5, reachPx: 5 },
];

export interface TileNoise {
  /** An index into `SCALES`. */
  readonly scale: number;
  /** An index into the grid. */
  readonly tile: number;
  /** White noise gives its own variance. */
  readonly variance: number;
  /** The mean of the pixels behind it, weighted as their noise is. */
  readonly level: number;
  /** How far the level depends on exactly which pixels those are: much at the edge of a disk. */
  readonly unevenness: number;
  /** How many independent values it rests on. */
  readonly samples: number;
}

export interface NoiseTiles {
  readonly noises: readonly TileNoise[];
  readonly grid: Pair;
  readonly sidePx: number;
  /** Each tile's mean. */
  readonly levels: Float64Array;
}

const LEAST_SIDE_PX = 4;
const MOST_TILES = 1024;
/** The rest of a larger tile adds time and little else. */
const MOST_USED_PX = 16;
/** A tile with fewer usable pixels says too little. */
const LEAST_PIXELS = 3;

/** What a scale passes of shot noise that was blurred. */
export function curvatureResponse(blurPx: number, { sidePx, reachPx }: (typeof SCALES)[number]): number {
  const weights = blurWeights(blurPx);
  let sum = 0;
  for (let shift = 1 - sidePx; shift < sidePx; shift++) {
    const at = (offset: number): number => blurCovariance(weights, Math.abs(offset + shift));
    sum += (1 - Math.abs(shift) / sidePx) * (at(0) - (4 / 3) * at(reachPx) + at(2 * reachPx) / 3);
  }
  return sum ** 2;
}

function addSquares(sums: Float64Array, image: Float32Array, pixels: Int32Array, down: number, across: number): void {
  for (let at = 0; at < pixels.length; at++) {
    const value = stencil(image, pixels[at], down, across);
    if (Number.isNaN(value)) continue;
    sums[2 * at] += value * value;
    sums[2 * at + 1]++;
  }
}

function tileMeans(level: Float64Array, tileOf: (pixel: number) => number, tiles: number): Float64Array {
  const [sums, counts] = [new Float64Array(tiles), new Float64Array(tiles)];
  for (let pixel = 0; pixel < level.length; pixel++) {
    if (Number.isNaN(level[pixel])) continue;
    sums[tileOf(pixel)] += level[pixel];
    counts[tileOf(pixel)]++;
  }
  return sums.map((sum, tile) => sum / counts[tile]);
}

/** The mean of the square that begins at each pixel. Those that reach past the detector's edge mean nothing. */
function averageInto(out: Float32Array, image: Float32Array, cols: number, sidePx: number): Float32Array {
  if (sidePx === 1) return image;
  const end = image.length - (sidePx - 1) * cols;
  for (let pixel = 0; pixel < end; pixel++) {
    let sum = 0;
    for (let down = 0; down < sidePx; down++) sum += image[pixel + down * cols];
    out[pixel] = sum;
  }
  for (let pixel = 0; pixel <= end - sidePx; pixel++) {
    let sum = 0;
    for (let across = 0; across < sidePx; across++) sum += out[pixel + across];
    out[pixel] = sum / (sidePx * sidePx);
  }
  return out;
}

/** `level` is the mean pattern without stripes, and `usable` is the same with NaN where values are clipped or zeroed. */
export function noiseTiles(
  noiseFrames: readonly Float32Array[],
  [rows, cols]: Pair,
  level: Float64Array,
  usable: Float32Array,
  cut: Unrectified | undefined,
): NoiseTiles {
  const tilePx = Math.max(LEAST_SIDE_PX, Math.ceil(Math.sqrt((rows * cols) / MOST_TILES)));
  const grid: Pair = [Math.ceil(rows / tilePx), Math.ceil(cols / tilePx)];
  const tileOf = (pixel: number): number =>
    Math.floor(pixel / cols / tilePx) * grid[1] + Math.floor((pixel % cols) / tilePx);
  const levels = tileMeans(level, tileOf, grid[0] * grid[1]);
  const scratch = new Float32Array(rows * cols);

  const noises = SCALES.flatMap(({ sidePx, reachPx }, scale) => {
    collectIfTight();
    const averaged = (image: Float32Array): Float32Array => averageInto(scratch, image, cols, sidePx);
    const stride = sidePx > 2 ? 2 : 1;
    const squares = averaged(usable);
    const listed: number[] = [];
    for (let row = reachPx; row <= rows - reachPx - sidePx; row += stride) {
      for (let col = reachPx; col <= cols - reachPx - sidePx && row % tilePx < MOST_USED_PX; col += stride) {
        const pixel = row * cols + col;
        if (col % tilePx < MOST_USED_PX && !Number.isNaN(stencil(squares, pixel, reachPx * cols, reachPx, 1)))
          listed.push(pixel);
      }
    }
    const pixels = Int32Array.from(listed);
    const middles = Float64Array.from(pixels, (pixel) => squares[pixel]);
    const weighted = (image: Float32Array): Float64Array => {
      const means = averaged(image);
      return middles.map((_, at) => stencil(means, pixels[at], reachPx * cols, reachPx, 4) / STENCIL_GAIN);
    };
    const own = weighted(usable);
    const [added, passed] = cut ? [weighted(cut.added), weighted(cut.passed)] : [];
    const sums = new Float64Array(2 * pixels.length);
    for (const frame of noiseFrames) addSquares(sums, averaged(frame), pixels, reachPx * cols, reachPx);

    const tiles = Array.from(levels, () => ({ squares: 0, count: 0, pixels: 0, level: 0, uneven: 0, passed: 0 }));
    for (let at = 0; at < pixels.length; at++) {
      const count = sums[2 * at + 1];
      const tile = tiles[tileOf(pixels[at] + (sidePx >> 1) * (cols + 1))];
      tile.pixels++;
      tile.count += count;
      tile.squares += (sums[2 * at] * sidePx ** 2) / STENCIL_GAIN - count * (added?.[at] ?? 0);
      tile.passed += count * (passed?.[at] ?? 1) ** 2;
      tile.level += count * own[at];
      tile.uneven += count * (own[at] - middles[at]);
    }
    return tiles.flatMap(({ squares, count, pixels, level, uneven, passed }, tile): TileNoise[] =>
      pixels < LEAST_PIXELS || count === 0
        ? []
        : [
            {
              scale,
              tile,
              variance: squares / passed,
              level: level / count,
              unevenness: uneven / count,
              samples: count * (stride / sidePx) ** 2,
            },
          ],
    );
  });
  return { noises, grid, sidePx: tilePx, levels };
}
