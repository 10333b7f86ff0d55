// The usual colours of an inverse pole figure, after G. Nolze and R. Hielscher, J. Appl. Cryst. 49 (2016) 1786-1802.
// The middle of the Laue class's sector is white, and its corners are red, green and blue.
import { clamp, dot, sum } from "../maths.ts";
import type { Lattice, LaueClass } from "./crystal.ts";
import { cross, DEGREE, transform, unit, type Vector3 } from "./rotations.ts";

export interface Sector {
  /** In turn around it, from z. Each edge is a great circle. */
  readonly corners: readonly Vector3[];
  /** Of the edges, pointing inward. */
  readonly normals: readonly Vector3[];
  readonly middle: Vector3;
}

const Z: Vector3 = [0, 0, 1];
const WEDGE_DEG: Partial<Record<LaueClass, number>> = {
  mmm: 90,
  "4/m": 90,
  "4/mmm": 45,
  "-3": 120,
  "-3m": 60,
  "6/m": 60,
  "6/mmm": 30,
};
const HUE_STEPS = 720;
const ON_EDGE = 1e-3;

const onEquator = (degrees: number): Vector3 => [Math.cos(degrees * DEGREE), Math.sin(degrees * DEGREE), 0];
const angleOf = (a: Vector3, b: Vector3): number => Math.acos(clamp(dot(a, b), -1, 1));

function within(given: readonly Vector3[], middle?: Vector3): Sector {
  const corners = given.map(unit);
  const [x, y, z] = middle ?? [0, 1, 2].map((axis) => corners.reduce((total, corner) => total + corner[axis], 0));
  const normals = corners.map((corner, i) => unit(cross(corner, corners[(i + 1) % corners.length])));
  return { corners, normals, middle: unit([x, y, z]) };
}

export function hasAxisAlongA({ symmetries }: Lattice): boolean {
  return symmetries.some((value, i) => i > 0 && i % 9 === 0 && value > 0.99);
}

export function sectorOf(lattice: Lattice): Sector {
  const { laueClass } = lattice;
  if (laueClass === "-1") return within([0, 90, 180, 270].map(onEquator), Z);
  if (laueClass === "2/m") return within([Z, ...[0, 90, 180].map(onEquator)], [0, 1, 1]);
  if (laueClass === "m-3") return within([Z, [1, 0, 1], [1, 1, 1], [0, 1, 1]], [0.35, 0.35, 0.87]);
  if (laueClass === "m-3m") return within([Z, [1, 0, 1], [1, 1, 1]]);
  // The sector of -3m lies between mirrors, which are across its twofold axes.
  const from = laueClass === "-3m" && hasAxisAlongA(lattice) ? -30 : 0;
  return within([Z, onEquator(from), onEquator(from + (WEDGE_DEG[laueClass] as number))]);
}

/** How far inside the sector a direction lies. Negative outside it. */
export function depthIn({ normals }: Sector, direction: Vector3): number {
  return normals.reduce((least, normal) => Math.min(least, dot(normal, direction)), 1);
}

function rgbOf(hue: number, lightness: number): number {
  const channel = (offset: number): number => {
    const pure = clamp(Math.abs(((6 * hue + offset) % 6) - 3) - 1, 0, 1);
    return Math.round(255 * (1 - 2 * (1 - lightness) * (1 - pure)));
  };
  return (channel(0) << 16) | (channel(4) << 8) | channel(2);
}

/** Gives the colour, as 0xRRGGBB, of a unit vector in the crystal's frame. */
export function colourKeyOf(lattice: Lattice): (direction: Vector3) => number {
  const sector = sectorOf(lattice);
  const { middle, normals, corners } = sector;
  const across = unit(cross(middle, lattice.laueClass === "-1" ? [1, 0, 0] : Z));
  const toRed = cross(across, middle);
  const azimuthOf = (direction: Vector3): number =>
    (Math.atan2(dot(across, direction), dot(toRed, direction)) / (2 * Math.PI) + 1) % 1;
  function reachAt(azimuth: number): number {
    const [cos, sin] = [Math.cos(2 * Math.PI * azimuth), Math.sin(2 * Math.PI * azimuth)];
    return Math.min(
      ...normals.map((normal) =>
        Math.atan2(dot(normal, middle), -cos * dot(normal, toRed) - sin * dot(normal, across)),
      ),
    );
  }
  const reaches = Array.from({ length: HUE_STEPS + 1 }, (_, step) => reachAt(step / HUE_STEPS));
  // The hue advances faster where the edge is further, and by a third from each corner of a triangle to the next.
  const ends = corners.length === 3 ? [0, azimuthOf(corners[1]), azimuthOf(corners[2]), 1] : [0, 1];
  const hues = [0];
  for (let part = 1; part < ends.length; part++) {
    const [first, end] = [ends[part - 1], ends[part]].map((azimuth) => Math.round(azimuth * HUE_STEPS));
    const own = reaches.slice(first, end);
    const total = sum(own) * (ends.length - 1);
    for (const reach of own) hues.push(hues[hues.length - 1] + reach / total);
  }
  const turns = Array.from({ length: lattice.symmetries.length / 9 }, (_, i) =>
    lattice.symmetries.slice(9 * i, 9 * i + 9),
  );
  const turnedInside = (turn: number, direction: Vector3): Vector3 => {
    const image = transform(turns[turn], direction);
    return image[2] < 0 ? [-image[0], -image[1], -image[2]] : image;
  };
  // The turn that served for one direction usually serves for the next.
  let last = 0;
  return (direction) => {
    let inside = turnedInside(last, direction);
    for (let i = 0; i < turns.length && depthIn(sector, inside) < -ON_EDGE; i++) {
      last = i;
      inside = turnedInside(i, direction);
    }
    const step = Math.round(azimuthOf(inside) * HUE_STEPS);
    return rgbOf(hues[step], 1 - Math.min(1, angleOf(middle, inside) / reaches[step]) / 2);
  };
}
