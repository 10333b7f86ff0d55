// A disk that a field moves, drawn otherwise than bench/simulators/lorentz.py draws it and than stemkit models it:
// a logistic rim, grains with a dark band across the disk, and halves of neighbouring Bragg disks.
import { wrap } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { poisson } from "./nanobeam.ts";

export const NONE = () => [0, 0];

/** `field` and `descan` give pixels from places between -0.5 and 0.5. The field is in the scan's frame, and descan in the detector's. */
export function deflected({
  field = NONE,
  descan = NONE,
  side = 32,
  size = 40,
  radius = 11,
  width = 0.35,
  centre = [size / 2 - 0.7, size / 2 + 0.2],
  stretch = 1,
  rough = 0,
  dose = 300,
  grains = 0,
  bragg = 0,
  rotationDeg = 0,
  transposed = false,
  seed = 1,
}) {
  const random = new Random(seed);
  const [cos, sin] = [Math.cos, Math.sin].map((of) => of((rotationDeg * Math.PI) / 180));
  const kinds = Array.from({ length: 97 }, () => [0, 1, 2, 3].map(() => random.normal()));
  const data = new Float32Array(side * side * size * size);
  const truth = [new Float64Array(side * side), new Float64Array(side * side)];
  for (let at = 0, to = 0; at < side * side; at++) {
    const [row, col] = [Math.floor(at / side), at % side];
    const place = [row, col].map((index) => (index + 0.5) / side - 0.5);
    const [down, across] = field(...place);
    [truth[0][at], truth[1][at]] = [down, across];
    const turned = [cos * down + sin * across, cos * across - sin * down];
    const [top, left] = descan(...place).map((own, axis) => centre[axis] + own + turned[transposed ? 1 - axis : axis]);
    const [a, b, c, d] = kinds[(Math.floor(row / 3) * 31 + Math.floor(col / 3) * 7) % 97];
    const [towardRow, towardCol] = [c, d].map((part) => part / Math.hypot(c, d));
    for (let pixel = 0; pixel < size * size; pixel++) {
      const [y, x] = [(Math.floor(pixel / size) - top) / stretch, ((pixel % size) - left) * stretch];
      const distance = Math.sqrt(y * y + x * x);
      const rim = radius + (rough && rough * Math.cos(5 * Math.atan2(y, x)) + rough * Math.sin(3 * Math.atan2(y, x)));
      const band = ((towardRow * y + towardCol * x) / radius - a / 2) / 0.5;
      const shade = grains ? Math.exp((grains * (a * y + b * x)) / radius - grains / (1 + band * band)) : 1;
      const other =
        bragg &&
        bragg /
          (1 + Math.exp((Math.hypot(y - 2.4 * radius * towardRow, x - 2.4 * radius * towardCol) - radius) / width));
      const level = dose * (shade / (1 + Math.exp((distance - rim) / width)) + other + 0.01);
      data[to++] = level > 200 ? Math.round(level + Math.sqrt(level) * random.normal()) : poisson(random, level);
    }
  }
  return { scan: wrap({ data, shape: [side, side, size, size] }), data, truth };
}

/** The root mean square length of the error, over the positions that have a value. */
export function missOf([down, across], truth) {
  const squares = truth[0]
    .map((own, at) => (down.data[at] - own) ** 2 + (across.data[at] - truth[1][at]) ** 2)
    .filter(Number.isFinite);
  return Math.sqrt(squares.reduce((a, b) => a + b) / squares.length);
}
