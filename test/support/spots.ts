// Patterns of spots and disks with a known answer, averaged over each pixel's area.
import { Random } from "../../src/core/random.ts";
import { poisson } from "./nanobeam.ts";

export const gaussianSpot =
  (sigmaPx, acrossPx = sigmaPx) =>
  (down, across) =>
    Math.exp(-0.5 * ((down / sigmaPx) ** 2 + (across / acrossPx) ** 2));
export const flatDisk = (radiusPx) => (down, across) =>
  0.5 - 0.5 * Math.tanh((Math.hypot(down, across) - radiusPx) / 0.3);

const WITHIN_PIXEL = [-1 / 3, 0, 1 / 3];
const REACH_PX = 12;

export function addSpot(pattern, side, [row, col], height, profile) {
  const around = (middle) =>
    Array.from({ length: 2 * REACH_PX + 1 }, (_, i) => Math.round(middle) - REACH_PX + i).filter(
      (at) => at >= 0 && at < side,
    );
  for (const r of around(row))
    for (const c of around(col))
      for (const down of WITHIN_PIXEL)
        for (const across of WITHIN_PIXEL)
          pattern[r * side + c] += (height * profile(r + down - row, c + across - col)) / 9;
}

/** A square lattice, strained in real space by `rr`, `cc` and `rc`. */
export function drawLattice({
  side,
  spacing: [along, aside],
  profile,
  background,
  height = 750,
  beam = 4,
  rr = 0,
  cc = 0,
  rc = 0,
}) {
  const pattern = new Float64Array(side * side).fill(background);
  const area = (1 + rr) * (1 + cc) - rc * rc;
  for (let h = -3; h <= 3; h++) {
    for (let k = -3; k <= 3; k++) {
      const [down, across] = [along * h - aside * k, aside * h + along * k];
      const place = [
        side / 2 - 0.7 + ((1 + cc) * down - rc * across) / area,
        side / 2 + 0.6 + ((1 + rr) * across - rc * down) / area,
      ];
      addSpot(pattern, side, place, height * (h || k ? Math.exp(-(h * h + k * k) / 5) : beam), profile);
    }
  }
  return pattern;
}

export function counted(pattern, seed) {
  const random = new Random(seed + 1);
  return pattern.map((mean) => poisson(random, mean));
}

export function blurred(frame, cols, sigmaPx) {
  const reach = Math.ceil(3 * sigmaPx);
  const weights = Array.from({ length: 2 * reach + 1 }, (_, i) => Math.exp(-0.5 * ((i - reach) / sigmaPx) ** 2));
  const total = weights.reduce((a, b) => a + b);
  const along = (values, step, length) =>
    values.map((_, at) => {
      const index = Math.floor(at / step) % length;
      let sum = 0;
      for (let i = -reach; i <= reach; i++)
        sum += weights[i + reach] * values[at + step * (Math.min(length - 1, Math.max(0, index + i)) - index)];
      return sum / total;
    });
  return along(along(Float64Array.from(frame), 1, cols), cols, frame.length / cols);
}
