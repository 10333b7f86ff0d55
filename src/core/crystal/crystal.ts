// A crystal as diffraction sees it: its lattice, its Laue class, and how strongly each reflection scatters.
import { messageOf } from "../errors.ts";
import { dot } from "../maths.ts";
import { badCif } from "./cif.ts";
import {
  DEGREE,
  determinant3,
  frameOf,
  inverse3,
  type Matrix3,
  rowOf,
  times,
  transform,
  transposed,
  unit,
  type Vector3,
} from "./rotations.ts";
import { scatteringFactorOf } from "./scattering.ts";
import { type Symmetry, symmetryOf } from "./space-groups.ts";
import { type Atom, distanceBetween, readStructure, type Structure } from "./structure.ts";

/** The last space group of each Laue class. */
// biome-ignore format: one table
const LAUE_CLASSES = [[2, "-1"], [15, "2/m"], [74, "mmm"], [88, "4/m"], [142, "4/mmm"], [148, "-3"], [167, "-3m"], [176, "6/m"], [194, "6/mmm"], [206, "m-3"], [230, "m-3m"]] as const;

export type LaueClass = (typeof LAUE_CLASSES)[number][1];

/** What a result records of a crystal. Its Cartesian frame has x along a and z along c*. */
export interface Lattice {
  readonly name: string;
  readonly spaceGroup: number;
  readonly symbol: string;
  readonly laueClass: LaueClass;
  /** a, b and c in Å, and alpha, beta and gamma in degrees. Miller indices refer to this cell. */
  readonly cell: readonly number[];
  /** In Å, as columns: that cell's vectors, and a primitive cell's. */
  readonly basis: readonly number[];
  readonly primitive: readonly number[];
  /** The Laue class's proper rotations, one after another, the identity first. */
  readonly symmetries: readonly number[];
}

export interface Crystal extends Lattice {
  /** Those of a cell of `volume` Å³, with their places in Å. */
  readonly atoms: readonly Atom[];
  readonly volume: number;
  readonly notes: readonly string[];
}

/** Two rotations are the same within this, when a cell is a little off its symmetry. */
const SAME_ROTATION = 0.02;

function findSymmetry({ basis, atoms }: Structure, file: string): Symmetry {
  // Atoms that share a site are one kind of atom.
  const sites: { place: Vector3; contents: string[] }[] = [];
  for (const { place, element, occupancy } of atoms) {
    const shared = occupancy < 1 && sites.find((site) => distanceBetween(basis, site.place, place) < 0.1);
    if (shared) shared.contents.push(element + occupancy);
    else sites.push({ place, contents: [element + occupancy] });
  }
  const kinds = sites.map(({ contents }) => contents.sort().join());
  try {
    return symmetryOf(
      basis,
      sites.map(({ place }) => place),
      kinds.map((kind) => kinds.indexOf(kind)),
    );
  } catch (error) {
    throw badCif(file, `its symmetry cannot be found (${messageOf(error)})`, "Check its cell and its coordinates");
  }
}

const frameOfCell = (basis: Matrix3): number[] => frameOf(rowOf(transposed(basis), 0), rowOf(transposed(basis), 1));

function turned(frame: Matrix3, tensor: Matrix3): number[] {
  return times(frame, times(tensor, transposed(frame)));
}

/** The nearest rotation, by Newton's steps towards the polar factor. */
function madeRigid(matrix: readonly number[]): number[] {
  const step = (m: readonly number[]): number[] => transposed(inverse3(m)).map((value, i) => (value + m[i]) / 2);
  return step(step(matrix)).map((value) => Math.round(1e12 * value) / 1e12 + 0);
}

function cellOf(basis: Matrix3): number[] {
  const edges = [0, 1, 2].map((axis) => rowOf(transposed(basis), axis));
  const angles = [1, 2, 0].map((axis) => Math.acos(dot(unit(edges[axis]), unit(edges[(axis + 1) % 3]))) / DEGREE);
  return [...edges.map((edge) => Math.hypot(...edge)), ...angles].map((value) => Number(value.toFixed(5)));
}

/**
 * The file's cell is kept if it is a conventional one. A primitive cell, a supercell, or a monoclinic cell whose
 * unique axis is not b gives way to the standard cell, since colour keys and other programs assume that.
 */
export function readCrystal(cif: string, name: string): Crystal {
  const structure = readStructure(cif, name);
  const { number, symbol, conventional, primitive, rotations } = findSymmetry(structure, name);
  const volume = determinant3(structure.basis);
  const standard = rotations.map((rotation) => turned(frameOfCell(conventional), rotation));
  const isConventional = (basis: Matrix3): boolean =>
    Math.abs(volume / determinant3(conventional) - 1) < 0.01 &&
    rotations
      .map((rotation) => turned(frameOfCell(basis), rotation))
      .every((own) => standard.some((other) => own.every((value, i) => Math.abs(value - other[i]) < SAME_ROTATION)));
  const cycled = [1, 2].map((by) => structure.basis.map((_, i) => structure.basis[i - (i % 3) + ((i + by) % 3)]));
  const chosen = [structure.basis, ...cycled].find(isConventional) ?? conventional;
  const frame = frameOfCell(chosen);
  const cell = cellOf(chosen);
  const recast = `${name} is not in a conventional cell of ${symbol}. Indices and angles refer to the cell ${cell.join(", ")}.`;
  return {
    name,
    spaceGroup: number,
    symbol,
    laueClass: (LAUE_CLASSES.find(([last]) => number <= last) as (typeof LAUE_CLASSES)[number])[1],
    cell,
    basis: times(frame, chosen),
    primitive: times(frame, primitive),
    symmetries: rotations.flatMap((rotation) => madeRigid(turned(frame, rotation))),
    atoms: structure.atoms.map((atom) => ({
      ...atom,
      place: transform(frame, transform(structure.basis, atom.place)),
      vibration: turned(frame, atom.vibration),
    })),
    volume,
    notes: chosen === structure.basis ? structure.notes : [...structure.notes, recast],
  };
}

/** Gives the structure factor over the cell's volume, in 1/Å², at a point of the reciprocal lattice in 1/Å. */
export function structureFactorOf({ atoms, volume }: Crystal): (g: Vector3) => [real: number, imaginary: number] {
  const elements = [...new Set(atoms.map(({ element }) => element))];
  const curves = elements.map(scatteringFactorOf);
  const kinds = atoms.map(({ element }) => elements.indexOf(element));
  return (g) => {
    const factors = curves.map((curve) => curve(Math.hypot(...g)) / volume);
    let [real, imaginary] = [0, 0];
    for (const [i, { place, occupancy, vibration }] of atoms.entries()) {
      const size = occupancy * factors[kinds[i]] * Math.exp(-2 * Math.PI ** 2 * dot(g, transform(vibration, g)));
      real += size * Math.cos(2 * Math.PI * dot(g, place));
      imaginary += size * Math.sin(2 * Math.PI * dot(g, place));
    }
    return [real, imaginary];
  };
}

/** Reflections that the crystal's rotations turn into each other. Their opposites may be a family of their own. */
export interface Family {
  /** In 1/Å. */
  readonly length: number;
  readonly members: readonly Vector3[];
}

/** Every point of the reciprocal lattice within `reach` 1/Å but the origin, the shortest first. */
export function familiesOf({ primitive, symmetries }: Lattice, reach: number): Family[] {
  const toIndices = transposed(primitive);
  const reciprocal = inverse3(toIndices);
  const turns = Array.from({ length: symmetries.length / 9 }, (_, i) =>
    times(toIndices, times(symmetries.slice(9 * i, 9 * i + 9), reciprocal)).map(Math.round),
  );
  const [mostH, mostK, mostL] = [0, 1, 2].map((axis) => Math.ceil(reach * Math.hypot(...rowOf(toIndices, axis))) + 1);
  const isSeen = new Uint8Array((2 * mostH + 1) * (2 * mostK + 1) * (2 * mostL + 1));
  const placeOf = ([h, k, l]: Vector3): number =>
    ((h + mostH) * (2 * mostK + 1) + k + mostK) * (2 * mostL + 1) + l + mostL;
  const families: Family[] = [];
  for (let h = 1 - mostH; h < mostH; h++)
    for (let k = 1 - mostK; k < mostK; k++)
      for (let l = 1 - mostL; l < mostL; l++) {
        if (isSeen[placeOf([h, k, l])]) continue;
        const length = Math.hypot(...transform(reciprocal, [h, k, l]));
        if (length === 0 || length > reach) continue;
        const members: Vector3[] = [];
        for (const turn of turns) {
          const indices = transform(turn, [h, k, l]);
          if (!isSeen[placeOf(indices)]) members.push(transform(reciprocal, indices));
          isSeen[placeOf(indices)] = 1;
        }
        families.push({ length, members });
      }
  return families.sort((a, b) => a.length - b.length);
}
