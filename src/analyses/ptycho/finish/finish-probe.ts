// The probe as it is reported: orthogonal modes, strongest first, and where its centre has come to lie.
import type { Pair } from "../../../core/geometry.ts";
import { dot } from "../../../core/maths.ts";
import { modesOf } from "../start/probe.ts";

/** The sum of conj(a) b, each value of `a` taken `lag` rows and columns on. */
function overlap(
  a: Float64Array,
  b: Float64Array,
  side: number,
  [down, across]: Pair = [0, 0],
): [re: number, im: number] {
  let re = 0;
  let im = 0;
  for (let index = 0; index < side * side; index++) {
    const other = 2 * (((Math.floor(index / side) + down) % side) * side + ((index + across) % side));
    re += a[other] * b[2 * index] + a[other + 1] * b[2 * index + 1];
    im += a[other] * b[2 * index + 1] - a[other + 1] * b[2 * index];
  }
  return [re, im];
}

/** The centre of its intensity, in pixels from the window's middle. As a mean on a circle, no even background pulls it. */
export function centreOf(probe: Float64Array, side: number): Pair {
  const along = (lag: Pair): number => {
    const overlaps = modesOf(probe, side).map((mode) => overlap(mode, mode, side, lag));
    const [re, im] = overlaps.reduce((sum, one) => [sum[0] + one[0], sum[1] + one[1]]);
    return (side * Math.atan2(-im, -re)) / (2 * Math.PI);
  };
  return [along([1, 0]), along([0, 1])];
}

/** Jacobi's rotation, which makes two modes orthogonal and changes no pattern. Returns how far they were from it. */
function rotate(a: Float64Array, b: Float64Array, side: number): number {
  const [re, im] = overlap(a, b, side);
  const size = Math.hypot(re, im);
  if (size === 0) return 0;
  const first = dot(a, a);
  const second = dot(b, b);
  const angle = Math.atan2(2 * size, first - second) / 2;
  const cos = Math.cos(angle);
  const sin = Math.sin(angle);
  for (let at = 0; at < a.length; at += 2) {
    const alignedRe = (b[at] * re + b[at + 1] * im) / size;
    const alignedIm = (b[at + 1] * re - b[at] * im) / size;
    b[at] = cos * alignedRe - sin * a[at];
    b[at + 1] = cos * alignedIm - sin * a[at + 1];
    a[at] = cos * a[at] + sin * alignedRe;
    a[at + 1] = cos * a[at + 1] + sin * alignedIm;
  }
  return size / (first + second);
}

/** In place. Each rotation leaves the stronger mode first, which sorts them. Returns each one's share of the dose. */
export function orthogonalise(probe: Float64Array, side: number): number[] {
  const modes = modesOf(probe, side);
  for (let sweep = 0, worst = 1; sweep < 20 && worst > 1e-7; sweep++) {
    worst = 0;
    for (const [i, mode] of modes.entries())
      for (const later of modes.slice(i + 1)) worst = Math.max(worst, rotate(mode, later, side));
  }
  return modes.map((mode) => dot(mode, mode) / dot(probe, probe));
}
