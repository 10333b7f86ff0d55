// Vectors and rotations in three dimensions.
import { clamp } from "../maths.ts";

export type Vector3 = readonly [number, number, number];
/** 3 × 3, by rows. A basis has its vectors as columns. */
export type Matrix3 = ArrayLike<number>;

export const IDENTITY: readonly number[] = [1, 0, 0, 0, 1, 0, 0, 0, 1];
export const DEGREE = Math.PI / 180;

export function cross([a, b, c]: Vector3, [d, e, f]: Vector3): Vector3 {
  return [b * f - c * e, c * d - a * f, a * e - b * d];
}

export function unit([x, y, z]: Vector3): Vector3 {
  const length = Math.sqrt(x * x + y * y + z * z);
  return [x / length, y / length, z / length];
}

export function rowOf(matrix: Matrix3, row: number): Vector3 {
  return [matrix[3 * row], matrix[3 * row + 1], matrix[3 * row + 2]];
}

export function transform(m: Matrix3, [x, y, z]: Vector3): Vector3 {
  return [m[0] * x + m[1] * y + m[2] * z, m[3] * x + m[4] * y + m[5] * z, m[6] * x + m[7] * y + m[8] * z];
}

export function transposed(m: Matrix3): number[] {
  return [m[0], m[3], m[6], m[1], m[4], m[7], m[2], m[5], m[8]];
}

export function times(a: Matrix3, b: Matrix3): number[] {
  const product = [];
  for (let row = 0; row < 9; row += 3)
    for (let col = 0; col < 3; col++) product.push(a[row] * b[col] + a[row + 1] * b[3 + col] + a[row + 2] * b[6 + col]);
  return product;
}

export function determinant3(m: Matrix3): number {
  const [x, y, z] = cross(rowOf(m, 1), rowOf(m, 2));
  return m[0] * x + m[1] * y + m[2] * z;
}

export function inverse3(m: Matrix3): number[] {
  const scale = 1 / determinant3(m);
  const columns = [1, 2, 0].flatMap((row) => cross(rowOf(m, row), rowOf(m, (row + 1) % 3)));
  return transposed(columns).map((value) => value * scale);
}

/** The rotation whose rows are `first`, the part of `second` across it, and their normal. */
export function frameOf(first: Vector3, second: Vector3): number[] {
  const along = unit(first);
  const normal = unit(cross(first, second));
  return [...along, ...cross(normal, along), ...normal];
}

/** The turn about a vector by its length, in radians. */
export function turnBy(x: number, y: number, z: number): number[] {
  const angle = Math.sqrt(x * x + y * y + z * z) || 1e-12;
  const cos = Math.cos(angle);
  const sin = Math.sin(angle) / angle;
  const rest = (1 - cos) / angle ** 2;
  // biome-ignore format: a matrix
  return [
    cos + rest * x * x, rest * x * y - sin * z, rest * x * z + sin * y,
    rest * x * y + sin * z, cos + rest * y * y, rest * y * z - sin * x,
    rest * x * z - sin * y, rest * y * z + sin * x, cos + rest * z * z,
  ];
}

/** Bunge's angles, in radians, give Rz(phi1) Rx(Phi) Rz(phi2), from the crystal's frame to the specimen's. */
export function fromEuler(angles: ArrayLike<number>): number[] {
  const c1 = Math.cos(angles[0]);
  const s1 = Math.sin(angles[0]);
  const c = Math.cos(angles[1]);
  const s = Math.sin(angles[1]);
  const c2 = Math.cos(angles[2]);
  const s2 = Math.sin(angles[2]);
  // biome-ignore format: a matrix
  return [
    c1 * c2 - s1 * c * s2, -c1 * s2 - s1 * c * c2, s1 * s,
    s1 * c2 + c1 * c * s2, -s1 * s2 + c1 * c * c2, -c1 * s,
    s * s2, s * c2, c,
  ];
}

export function toEuler(m: Matrix3): Vector3 {
  const positive = (angle: number): number => (angle + 2 * Math.PI) % (2 * Math.PI);
  const sin = Math.hypot(m[6], m[7]);
  const last = sin > 1e-6 ? Math.atan2(m[6], m[7]) : 0;
  // From the first two columns, which fix it even where the two turns about z are one.
  const [cosLast, sinLast] = [Math.cos(last), Math.sin(last)];
  const first = Math.atan2(m[3] * cosLast - m[4] * sinLast, m[0] * cosLast - m[1] * sinLast);
  return [positive(first), Math.atan2(sin, m[8]), positive(last)];
}

const between = new Float64Array(9);
let nearestSymmetry = 0;

/** Of the least turn from `a` to an equivalent of `b`. `symmetries` are a crystal's rotations, one after another. */
function greatestTrace(a: Matrix3, b: Matrix3, symmetries: Matrix3, enough: number): number {
  for (let row = 0; row < 3; row++)
    for (let col = 0; col < 3; col++)
      between[3 * row + col] = b[row] * a[col] + b[3 + row] * a[3 + col] + b[6 + row] * a[6 + col];
  let greatest = -2;
  for (let at = 0; at < symmetries.length && greatest < enough; at += 9) {
    let trace = 0;
    for (let i = 0; i < 9; i++) trace += between[i] * symmetries[at + i];
    if (trace <= greatest) continue;
    greatest = trace;
    nearestSymmetry = at;
  }
  return greatest;
}

/** No two of a crystal's rotations lie within 60°, so a turn of under 30° is the least. */
const SURELY_LEAST = 1 + 2 * Math.cos(30 * DEGREE);

/** In radians. */
export function misorientation(a: Matrix3, b: Matrix3, symmetries: Matrix3): number {
  return Math.acos(clamp((greatestTrace(a, b, symmetries, SURELY_LEAST) - 1) / 2, -1, 1));
}

/** The equivalent of `orientation` that lies nearest to `target`. */
export function nearestEquivalent(orientation: Matrix3, target: Matrix3, symmetries: Matrix3): number[] {
  greatestTrace(target, orientation, symmetries, SURELY_LEAST);
  return times(orientation, Array.prototype.slice.call(symmetries, nearestSymmetry, nearestSymmetry + 9));
}
