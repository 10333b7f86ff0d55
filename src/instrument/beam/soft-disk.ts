// A pattern's mean in rings about its disk, and what a blurred aperture gives there.
import type { Pair } from "../../core/geometry.ts";
import type { Matrix } from "../../core/linear-algebra.ts";
import type { Disk } from "./bands.ts";

export interface Ring {
  readonly radius: number;
  readonly level: number;
  readonly pixels: number;
}

const RING_PX = 0.5;
const FAR_SHARE = 0.15;

/** Each pixel's distance from the disk's centre, once the matrix has made it round. */
export function radiiOf([rows, cols]: Pair, disk: Disk, [a, b, c, d]: Matrix = [1, 0, 0, 1]): Float64Array {
  return new Float64Array(rows * cols).map((_, pixel) => {
    const [row, col] = [Math.floor(pixel / cols) - disk.row, (pixel % cols) - disk.col];
    return Math.sqrt((a * row + b * col) ** 2 + (c * row + d * col) ** 2);
  });
}

export function ringsOf(signal: Float64Array, radii: Float64Array, bad: Uint8Array): Ring[] {
  const sums: { radius: number; level: number; pixels: number }[] = [];
  for (let pixel = 0; pixel < signal.length; pixel++) {
    if (bad[pixel] || !Number.isFinite(signal[pixel])) continue;
    const radius = radii[pixel];
    sums[Math.floor(radius / RING_PX)] ??= { radius: 0, level: 0, pixels: 0 };
    const ring = sums[Math.floor(radius / RING_PX)];
    ring.radius += radius;
    ring.level += signal[pixel];
    ring.pixels++;
  }
  return sums.flat().map(({ radius, level, pixels }) => ({ radius: radius / pixels, level: level / pixels, pixels }));
}

/** The normal distribution's share below so many standard deviations, within 0.0002. */
export function shareBelow(deviations: number): number {
  return 1 / (1 + Math.exp(-1.5958 * deviations * (1 + 0.044715 * deviations * deviations)));
}

/** A disk of level 1 under a Gaussian blur, at each ring. */
export function blurredDisk(rings: readonly Pick<Ring, "radius">[], radiusPx: number, blurPx: number): number[] {
  return rings.map(({ radius }) => {
    let [total, weights] = [0, 0];
    for (let deviations = 0.125; deviations < 3.5; deviations += 0.25) {
      const weight = Math.exp((-deviations * deviations) / 2);
      const chord = Math.sqrt(Math.max(0, radiusPx ** 2 - (deviations * blurPx) ** 2));
      total += weight * (shareBelow((chord - radius) / blurPx) - shareBelow((-chord - radius) / blurPx));
      weights += weight;
    }
    return total / weights;
  });
}

/** The mean level of the pixels that lie furthest out. */
export function farLevel(rings: readonly Ring[]): number {
  const wanted = FAR_SHARE * rings.reduce((total, { pixels }) => total + pixels, 0);
  let [total, count] = [0, 0];
  for (const { level, pixels } of rings.toReversed()) {
    if (count >= wanted) break;
    total += level * pixels;
    count += pixels;
  }
  return total / count;
}
