// The cell and the atoms that a CIF describes.
import { StemkitError } from "../errors.ts";
import { checkLimit } from "../limits.ts";
import { badCif, type CifBlock, parseCif } from "./cif.ts";
import {
  DEGREE,
  determinant3,
  IDENTITY,
  inverse3,
  type Matrix3,
  rowOf,
  times,
  transform,
  transposed,
  type Vector3,
} from "./rotations.ts";
import { ELEMENTS } from "./scattering.ts";
import { type Operation, operationOf, settingsOf } from "./space-groups.ts";

export interface Atom {
  readonly element: string;
  /** In fractions of the cell. */
  readonly place: Vector3;
  readonly occupancy: number;
  /** The tensor of its mean square displacement, in Å², on Cartesian axes. */
  readonly vibration: readonly number[];
}

export interface Structure {
  /** In Å, with x along a and z along c*. */
  readonly basis: readonly number[];
  /** All those of the cell. */
  readonly atoms: readonly Atom[];
  /** What had to be assumed. */
  readonly notes: readonly string[];
}

const CELL_TAGS = ["length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma"];
/** A B of 0.5 Å², as most solids have at room temperature. */
const USUAL_U = 0.5 / (8 * Math.PI ** 2);
/** A U of this many Å² would melt any inorganic solid. It is a B under the wrong name, as VESTA's default of 1 is. */
const IMPOSSIBLE_U = 0.25;
/** Images of a site that lie so close are one atom, whose coordinates were rounded. */
const SAME_PLACE_ANGSTROM = 0.15;
/** No bond is shorter, but for those to hydrogen. */
const SHORTEST_BOND_ANGSTROM = 1;
/** How far a cell's squared lengths may break the symmetry, from rounding. */
const METRIC_TOLERANCE = 0.005;
const MOST_ATOMS = 2000;
const MOST_OPERATIONS = 192;
const MOST_VOLUME = 20_000;

/** From a, b and c in Å, and alpha, beta and gamma in degrees. */
export function basisOf([a, b, c, ...angles]: readonly number[]): number[] {
  const [cosAlpha, cosBeta, cosGamma] = angles.map((angle) => Math.cos(angle * DEGREE));
  const sinGamma = Math.sin(angles[2] * DEGREE);
  const across = (cosAlpha - cosBeta * cosGamma) / sinGamma;
  return [
    a,
    b * cosGamma,
    c * cosBeta,
    0,
    b * sinGamma,
    c * across,
    0,
    0,
    c * Math.sqrt(1 - cosBeta ** 2 - across ** 2),
  ];
}

/** The shortest step between two places, in fractions of the cell. */
function stepBetween(from: Vector3, to: Vector3): Vector3 {
  const along = (axis: number): number => to[axis] - from[axis] - Math.round(to[axis] - from[axis]);
  return [along(0), along(1), along(2)];
}

export function distanceBetween(basis: Matrix3, from: Vector3, to: Vector3): number {
  return Math.hypot(...transform(basis, stepBetween(from, to)));
}

class Reader {
  readonly notes = new Set<string>();
  readonly block: CifBlock;
  readonly file: string;

  constructor(block: CifBlock, file: string) {
    this.block = block;
    this.file = file;
  }

  column(...tags: string[]): readonly string[] {
    return tags.map((tag) => this.block.get(tag)).find((values) => values?.some(Boolean)) ?? [];
  }

  /** A number may have its error in brackets, or be a fraction. */
  number(tag: string, row = 0, otherwise?: number): number {
    const text = this.column(tag)[row]?.trim().replace("−", "-");
    if (!text && otherwise !== undefined) return otherwise;
    if (!text) throw badCif(this.file, `it gives no ${tag}${row > 0 ? ` for site ${row + 1}` : ""}`);
    const [, value, below = 1] =
      /^([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)(?:\(\d*\)|\/([1-9]\d*))?$/i.exec(text) ?? [];
    if (Number.isFinite(Number(value))) return Number(value) / Number(below);
    throw badCif(
      this.file,
      `${tag} is "${text.slice(0, 40)}", which is not a number`,
      text.includes(",") ? "Write decimals with a point" : undefined,
    );
  }

  basis(): number[] {
    const cell = CELL_TAGS.map((tag, i) => this.number(`_cell_${tag}`, 0, i < 3 ? undefined : 90));
    const basis = basisOf(cell);
    if (!(cell.every((value, i) => value > 1 && (i < 3 || value < 179)) && determinant3(basis) > 1))
      throw badCif(this.file, `no crystal has the cell ${cell.join(", ")}`, "Give lengths in Å and angles in degrees");
    checkLimit("the cell's volume in Å³", Math.round(determinant3(basis)), MOST_VOLUME, this.file);
    return basis;
  }

  /** Each set of operations that the file may mean, and that its cell allows. */
  settings(basis: Matrix3): Operation[][] {
    const listed = this.column("_space_group_symop_operation_xyz", "_symmetry_equiv_pos_as_xyz");
    checkLimit("the number of symmetry operations", listed.length, MOST_OPERATIONS, this.file);
    const operations = listed.map((text) => {
      const operation = operationOf(text);
      if (operation) return operation;
      throw badCif(
        this.file,
        `"${text.slice(0, 40)}" is not a symmetry operation`,
        "Write each in quotes, such as '-y, x-y, z+1/2'",
      );
    });
    const hall = this.column("_space_group_name_hall", "_symmetry_space_group_name_hall").join(" ");
    const symbol = this.column("_space_group_name_h-m_alt", "_symmetry_space_group_name_h-m").join(" ").slice(0, 40);
    const [number = ""] = this.column("_space_group_it_number", "_symmetry_int_tables_number");
    const named = symbol || number || hall.slice(0, 40);
    // Some programs list the identity alone, whatever the group.
    const settings = operations.length > 1 ? [operations] : named ? settingsOf(hall, symbol, Number(number)) : [];
    if (settings.length === 0 && operations.length === 1) return [operations];
    if (settings.length === 0)
      throw badCif(
        this.file,
        named ? `its space group, ${named}, is not known` : "it gives neither a space group nor symmetry operations",
        "Export it again with its symmetry operations, or give the group as 'P 1' if every atom is listed",
      );
    const metric = times(transposed(basis), basis);
    const keepsCell = ({ rotation }: Operation): boolean =>
      times(transposed(rotation), times(metric, rotation)).every(
        (value, i) =>
          Math.abs(value - metric[i]) <
          METRIC_TOLERANCE * Math.sqrt(metric[4 * (i % 3)] * metric[4 * Math.floor(i / 3)]),
      );
    const allowed = settings.filter((setting) => setting.every(keepsCell));
    if (allowed.length === 0)
      throw badCif(this.file, `its cell does not have the symmetry of its space group${named && `, ${named}`}`);
    return allowed;
  }

  element(row: number): string {
    const text = this.column("_atom_site_type_symbol")[row] || this.column("_atom_site_label")[row] || "";
    const [, first = "", second = ""] =
      /^([a-z])([a-z]?)/i.exec(
        text
          .replace(/^Wat/, "O")
          .replace(/^OH/, "O")
          .replace(/^D(?![a-z])/i, "H"),
      ) ?? [];
    const element = [first.toUpperCase() + second.toLowerCase(), first.toUpperCase()].find((each) =>
      ELEMENTS.includes(each),
    );
    if (element) return element;
    throw badCif(
      this.file,
      `site ${row + 1}, "${text.slice(0, 40)}", names no element`,
      "Give its _atom_site_type_symbol",
    );
  }

  vibration(row: number, basis: Matrix3): number[] {
    const either = (tag: string, at: number): number =>
      this.number(tag.replace("*", "u"), at, 0) || this.number(tag.replace("*", "b"), at, 0) / (8 * Math.PI ** 2);
    const listed = this.column("_atom_site_aniso_label").indexOf(this.column("_atom_site_label")[row]);
    const parts = [11, 12, 13, 12, 22, 23, 13, 23, 33].map((pair) => either(`_atom_site_aniso_*_${pair}`, listed));
    const lengths = [0, 1, 2].map((axis) => Math.hypot(...rowOf(inverse3(basis), axis)));
    const axes = Array.from(basis, (value, i) => value * lengths[i % 3]);
    const isotropic = Math.max(0, either("_atom_site_*_iso_or_equiv", row)) || USUAL_U;
    const isListed = [0, 4, 8].every((i) => parts[i] > 0);
    const tensor = isListed ? times(axes, times(parts, transposed(axes))) : IDENTITY.map((one) => one * isotropic);
    if (tensor[0] + tensor[4] + tensor[8] < 3 * IMPOSSIBLE_U) return tensor;
    this.notes.add(`${this.file} gives thermal factors U that no solid has, so they were read as B.`);
    return tensor.map((value) => value / (8 * Math.PI ** 2));
  }

  sites(basis: Matrix3): Atom[] {
    const count = this.column("_atom_site_fract_x").length;
    checkLimit("the number of sites", count, MOST_ATOMS, this.file);
    return Array.from({ length: count }, (_, row): Atom => {
      const [x, y, z] = [..."xyz"].map((axis) => this.number(`_atom_site_fract_${axis}`, row));
      const occupancy = this.number("_atom_site_occupancy", row, 1);
      if (occupancy < 0 || occupancy > 1.5)
        throw badCif(
          this.file,
          `site ${row + 1} has an occupancy of ${occupancy}`,
          "Give it as a fraction, from 0 to 1",
        );
      return { element: this.element(row), place: [x, y, z], occupancy, vibration: this.vibration(row, basis) };
    }).filter(({ occupancy }) => occupancy > 0);
  }
}

function moved({ rotation, translation }: Operation, place: Vector3): Vector3 {
  const [x, y, z] = transform(rotation, place);
  return [x + translation[0], y + translation[1], z + translation[2]];
}

function cellOf(sites: readonly Atom[], operations: readonly Operation[], basis: Matrix3, file: string): Atom[] {
  const atoms: Atom[] = [];
  const isNear = (a: Vector3, b: Vector3): boolean => distanceBetween(basis, a, b) < SAME_PLACE_ANGSTROM;
  for (const site of sites) {
    // The mean of its nearest images lies exactly on the special position that was meant.
    const steps = operations
      .map((operation) => moved(operation, site.place))
      .filter((image) => isNear(image, site.place))
      .map((image) => stepBetween(site.place, image));
    const [x, y, z] = site.place.map((value, axis) =>
      steps.reduce((total, step) => total + step[axis] / steps.length, value),
    );
    const first = atoms.length;
    for (const operation of operations) {
      const place = moved(operation, [x, y, z]);
      // Some files list every atom as well as the operations.
      const repeats = (atom: Atom, i: number): boolean =>
        atom.element === site.element &&
        (i >= first || atom.occupancy + site.occupancy > 1.05) &&
        isNear(atom.place, place);
      if (atoms.some(repeats)) continue;
      const turn = times(basis, times(operation.rotation, inverse3(basis)));
      atoms.push({ ...site, place, vibration: times(turn, times(site.vibration, transposed(turn))) });
    }
    checkLimit("the number of atoms in the cell", atoms.length, MOST_ATOMS, file);
  }
  return atoms;
}

function isCrowded(atoms: readonly Atom[], basis: Matrix3): boolean {
  const whole = atoms.filter(({ element, occupancy }) => element !== "H" && occupancy > 0.75);
  return whole.some((atom, i) =>
    whole.some((other, j) => j < i && distanceBetween(basis, atom.place, other.place) < SHORTEST_BOND_ANGSTROM),
  );
}

export function readStructure(text: string, file: string): Structure {
  const blocks = parseCif(text, file);
  const structures = blocks.filter((block) => block.get("_atom_site_fract_x")?.length);
  if (structures.length === 0) {
    const hasCell = blocks.some((block) => block.has("_cell_length_a"));
    throw badCif(
      file,
      hasCell
        ? "it lists no atoms with fractional coordinates"
        : "it is not a CIF of a crystal, since it gives no cell and no atoms",
      "Give a CIF of the whole structure",
    );
  }
  if (structures.length > 1)
    throw new StemkitError("ambiguous", `it holds ${structures.length} structures`, {
      file,
      nextStep: "Save each data_ block as a file of its own",
    });
  const reader = new Reader(structures[0], file);
  const basis = reader.basis();
  const sites = reader.sites(basis);
  if (sites.length === 0) throw badCif(file, "every site has an occupancy of 0");
  // A symbol may leave the origin open. The wrong one takes the atoms off their special positions, and multiplies them.
  const cells = reader.settings(basis).map((operations) => cellOf(sites, operations, basis, file));
  const possible = cells.filter((atoms) => !isCrowded(atoms, basis)).sort((a, b) => a.length - b.length);
  if (possible.length === 0)
    throw badCif(
      file,
      `two of its atoms lie within ${SHORTEST_BOND_ANGSTROM} Å of each other`,
      "Check its coordinates, occupancies and space group",
    );
  if (possible.length > 1)
    reader.notes.add(
      `${file} lists no symmetry operations, and its space group has several settings. The first with the fewest atoms, ${possible[0].length}, was taken.`,
    );
  return { basis, atoms: possible[0], notes: [...reader.notes] };
}
