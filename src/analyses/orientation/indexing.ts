// Which reflection each spot is, once the orientation is known, and how the lattice that they make is strained.
import { inverse3, type Matrix3, times, transposed, type Vector3 } from "../../core/crystal/rotations.ts";
import { eigenvalues, inverse, type Matrix, multiply } from "../../core/linear-algebra.ts";
import { type Tensor, tensorOf } from "../strain/deformation.ts";
import { RULES } from "./matching/rules.ts";
import type { Optics, Spot } from "./spots.ts";

export interface Indexed {
  readonly spot: Spot;
  /** The reflection, in the specimen's frame and in 1/Å. */
  readonly g: Vector3;
}

/** In 1/Å. A spot is a rod along the beam, and a large cell needs looking for along it. */
const ALONG_ROD = [0, 0.035, -0.035, 0.07, -0.07];
const UNSTRAINED: Matrix = [1, 0, 0, 1];

/** `primitive` is the crystal's primitive cell. Spots that lie on no reflection are left out. */
export function indexSpots(
  spots: readonly Spot[],
  matrix: Matrix3,
  primitive: Matrix3,
  optics: Optics,
  wavelength: number,
): Indexed[] {
  const a = transposed(times(matrix, primitive));
  const b = inverse3(a);
  const indexed: Indexed[] = [];
  for (const spot of spots) {
    const x = optics.pixel * spot.x;
    const y = optics.pixel * spot.y;
    const radius = optics.pixel * spot.radius;
    const onSphere = (-wavelength * radius ** 2) / 2;
    const gate = RULES.gate ** 2 * ((optics.pixel * spot.errorPx) ** 2 + (optics.tolerance * radius) ** 2);
    for (const offset of ALONG_ROD) {
      const z = onSphere + offset;
      const h = Math.round(a[0] * x + a[1] * y + a[2] * z);
      const k = Math.round(a[3] * x + a[4] * y + a[5] * z);
      const l = Math.round(a[6] * x + a[7] * y + a[8] * z);
      const gx = b[0] * h + b[1] * k + b[2] * l;
      const gy = b[3] * h + b[4] * k + b[5] * l;
      const gz = b[6] * h + b[7] * k + b[8] * l;
      const isLit = Math.abs(gz - onSphere) < RULES.mostExcitation + optics.precession * radius;
      if (!isLit || (x - gx) ** 2 + (y - gy) ** 2 > gate || (h === 0 && k === 0 && l === 0)) continue;
      indexed.push({ spot, g: [gx, gy, gz] });
      break;
    }
  }
  return indexed;
}

export interface Strain extends Tensor {
  /** The standard error of a normal strain, along the direction where it is greatest. */
  readonly error: number;
}

/** A spot that misses by so many of its errors has half its weight. */
const HALVING_MISS = 2.5;

/** In the plane of the specimen, against the crystal's own lattice, along its rows and columns. Undefined for one row of spots. */
export function strainOf(indexed: readonly Indexed[], pixel: number): Strain | undefined {
  if (indexed.length < 3) return undefined;
  let fitted: Matrix | undefined;
  let least = 0;
  for (let round = 0; round < 2; round++) {
    let yy = 0,
      yx = 0,
      xx = 0,
      a = 0,
      b = 0,
      c = 0,
      d = 0;
    for (const { spot, g } of indexed) {
      const y = g[1] / pixel;
      const x = g[0] / pixel;
      const miss = fitted
        ? (spot.y - fitted[0] * y - fitted[1] * x) ** 2 + (spot.x - fitted[2] * y - fitted[3] * x) ** 2
        : 0;
      const weight = 1 / (spot.errorPx ** 2 + miss / HALVING_MISS ** 2);
      yy += weight * y * y;
      yx += weight * y * x;
      xx += weight * x * x;
      a += weight * spot.y * y;
      b += weight * spot.y * x;
      c += weight * spot.x * y;
      d += weight * spot.x * x;
    }
    [least] = eigenvalues([yy, yx, yx, xx]);
    if (!(least > 1e-3 * (yy + xx))) return undefined;
    fitted = multiply([a, b, c, d], inverse([yy, yx, yx, xx]));
  }
  const { along, across, shear, rotation } = tensorOf(fitted as Matrix, UNSTRAINED);
  return { along, across, shear, rotation, error: 1 / Math.sqrt(least) };
}
