// A small scan of grains with a known answer. Its rocking curves are those of two beams in a foil, which the analysis
// does not assume.

import { type Cif, type Dataset, type OrientationResult, wrap } from "../../mod.ts";
import { type Crystal, familiesOf, readCrystal, structureFactorOf } from "../../src/core/crystal/crystal.ts";
import { cifOfMaterial } from "../../src/core/crystal/materials.ts";
import { DEGREE, fromEuler, misorientation, transform } from "../../src/core/crystal/rotations.ts";
import type { Pair } from "../../src/core/geometry.ts";
import { wavelengthAngstrom } from "../../src/core/optics/wavelength.ts";
import { Random } from "../../src/core/random.ts";
import { poisson } from "./nanobeam.ts";

export interface Grain {
  readonly crystal: string | Cif;
  /** In degrees. */
  readonly euler: readonly number[];
  /** Along the scan's rows and columns. */
  readonly strain?: Pair;
}

export interface Scene {
  readonly scan: Pair;
  /** The grains that a position shows, the brightest first. With none it is a film of glass, or else vacuum. */
  readonly at: (row: number, col: number) => readonly Grain[] | "vacuum";
  readonly side?: number;
  readonly pixel?: number;
  readonly voltageKv?: number;
  readonly precessionDeg?: number;
  readonly dose?: number;
  /** Of a disk. Without it, spots are Gaussian. */
  readonly radiusPx?: number;
  /** From a spot's (row, column) on the scan's axes to its place on the detector, in pixels from the beam. */
  readonly camera?: (place: Pair) => Pair;
  /** The share of the screen's light that stays from one frame to the next. The camera then does not count. */
  readonly afterglow?: number;
}

const THICKNESSES = [170, 200, 230];
const CONE_STEPS = 16;
const REACH = 2;
const prepared = new Map<Grain["crystal"], ReturnType<typeof prepare>>();

export function crystalOf(given: Grain["crystal"]): Crystal {
  return typeof given === "string" ? readCrystal(cifOfMaterial(given), given) : readCrystal(given.cif, given.name);
}

function prepare(given: Grain["crystal"]) {
  const crystal = crystalOf(given);
  const factorAt = structureFactorOf(crystal);
  return familiesOf(crystal, REACH).flatMap(({ members }) => {
    const factor = Math.hypot(...factorAt(members[0]));
    return members.map((g) => ({ g, factor }));
  });
}

/** Row and column in 1/Å, and the share of the beam. */
function spotsOf(
  { crystal, euler, strain = [0, 0] }: Grain,
  { voltageKv = 200, precessionDeg = 0 }: Scene,
): number[][] {
  if (!prepared.has(crystal)) prepared.set(crystal, prepare(crystal));
  const wavelength = wavelengthAngstrom(voltageKv);
  const matrix = fromEuler(euler.map((angle) => angle * DEGREE));
  return (prepared.get(crystal) ?? []).flatMap(({ g, factor }) => {
    const [x, y, z] = transform(matrix, g);
    const excitation = -z - (wavelength * (x * x + y * y + z * z)) / 2;
    if (Math.abs(excitation) > 0.12) return [];
    const coupling = (factor * wavelength * (1 + voltageKv / 511)) / Math.PI;
    let share = 0;
    for (let step = 0; step < CONE_STEPS; step++) {
      const swing =
        (precessionDeg * DEGREE + 1e-3) * Math.hypot(x, y) * Math.cos((Math.PI * (step + 0.5)) / CONE_STEPS);
      const rate = Math.hypot(excitation + swing, coupling);
      for (const thickness of THICKNESSES) share += ((coupling * Math.sin(Math.PI * thickness * rate)) / rate) ** 2;
    }
    return [[y / (1 + strain[0]), x / (1 + strain[1]), (0.3 * share) / (CONE_STEPS * THICKNESSES.length)]];
  });
}

export function polycrystal(scene: Scene): Dataset {
  const { scan, side = 96, pixel = 0.03, dose = 1e5, radiusPx, camera = (place) => place, afterglow = 0 } = scene;
  const centre: Pair = [side / 2 + 0.7, side / 2 - 1.4];
  const random = new Random(7);
  const glass = Float64Array.from({ length: side * side }, (_, at) => {
    const k = pixel * Math.hypot(Math.floor(at / side) - centre[0], (at % side) - centre[1]);
    return pixel ** 2 * (0.6 / (1 + (k / 0.15) ** 2) + 0.1 * Math.exp(-(((k - 0.45) / 0.08) ** 2)));
  });
  const spots = new Map<Grain, number[][]>();
  const data = new Uint16Array(scan[0] * scan[1] * side * side);
  const lingering = new Float64Array(side * side);
  for (let position = 0; position < scan[0] * scan[1]; position++) {
    const grains = scene.at(Math.floor(position / scan[1]), position % scan[1]);
    const frame = grains === "vacuum" ? new Float64Array(side * side) : glass.slice();
    const draw = ([down, across]: Pair, share: number): void => {
      const [row, col, reach] = [centre[0] + down, centre[1] + across, (radiusPx ?? 3) + 2];
      for (let r = Math.max(0, Math.ceil(row - reach)); r < Math.min(side, row + reach); r++)
        for (let c = Math.max(0, Math.ceil(col - reach)); c < Math.min(side, col + reach); c++) {
          const distance = Math.hypot(r - row, c - col);
          frame[r * side + c] += radiusPx
            ? (share * Math.min(1, Math.max(0, radiusPx + 0.5 - distance))) / (Math.PI * radiusPx ** 2)
            : (share * Math.exp(-(distance ** 2) / 2.88)) / (2.88 * Math.PI);
        }
    };
    draw([0, 0], 0.5);
    for (const [i, grain] of grains === "vacuum" ? [] : grains.entries()) {
      if (!spots.has(grain)) spots.set(grain, spotsOf(grain, scene));
      for (const [row, col, share] of spots.get(grain) ?? [])
        draw(camera([row / pixel, col / pixel]), share / (1 + 2 * i));
    }
    for (const [at, light] of frame.entries()) {
      const electrons = poisson(random, dose * (light + 0.25 * lingering[at]));
      data[position * side * side + at] = Math.min(
        65_535,
        afterglow ? Math.max(0, 20 + 3 * electrons + 2 * random.normal()) : electrons,
      );
      lingering[at] = afterglow * lingering[at] + (afterglow && 1 - afterglow) * light;
    }
  }
  return wrap({ shape: [...scan, side, side], data }, { voltageKv: scene.voltageKv ?? 200 });
}

/** In degrees. NaN where the position is not indexed. */
export function errorAt(
  { arrays, results }: OrientationResult,
  position: number,
  { euler }: Grain,
  isSecond = false,
): number {
  const crystal = results.crystals[(isSecond ? arrays.second_crystal : arrays.crystal).data[position]];
  const found = (isSecond ? arrays.second_euler : arrays.euler).data.subarray(3 * position);
  return crystal
    ? misorientation(fromEuler(found), fromEuler(euler.map((angle) => angle * DEGREE)), crystal.symmetries) / DEGREE
    : Number.NaN;
}

/** Each site is a label and three coordinates. */
export function cifOf(cell: readonly number[], group: string, ...sites: string[]): string {
  const tags = ["length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma"];
  const columns = ["label", "fract_x", "fract_y", "fract_z"].map((tag) => `_atom_site_${tag}`);
  const lengths = cell.map((value, i) => `_cell_${tags[i]} ${value}`);
  return ["data_test", ...lengths, `_symmetry_space_group_name_H-M '${group}'`, "loop_", ...columns, ...sites, ""].join(
    "\n",
  );
}

export const ZIRCONIA: Cif = {
  name: "zirconia.cif",
  cif: cifOf(
    [5.151, 5.212, 5.317, 90, 99.23, 90],
    "P 21/c",
    "Zr .2754 .0395 .2083",
    "O1 .07 .3317 .3447",
    "O2 .4496 .7569 .4792",
  ),
};

/** Grains at random, of each crystal in turn. */
export function randomGrains(count: number, crystals: readonly Grain["crystal"][], seed: number): Grain[] {
  const random = new Random(seed);
  return Array.from({ length: count }, (_, i) => ({
    crystal: crystals[i % crystals.length],
    euler: [360 * random.uniform(), Math.acos(2 * random.uniform() - 1) / DEGREE, 360 * random.uniform()],
  }));
}
