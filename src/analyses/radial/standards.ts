// The cubic powders that microscopists calibrate by, at room temperature.
import type { Pair } from "../../core/geometry.ts";

/** Rings are named by their h² + k² + l². */
interface Structure {
  readonly squares: readonly number[];
  /** Those that no powder of it lacks. */
  readonly strong: readonly number[];
  /** A ring in which two kinds of atom scatter against each other, and one nearby in which they add. */
  readonly opposed?: Pair;
}

const FACE_CENTRED = [3, 4, 8, 11, 12, 16, 19, 20, 24, 27, 32];
const METAL: Structure = { squares: FACE_CENTRED, strong: [3, 4, 8, 11] };
const ROCK_SALT: Structure = { squares: FACE_CENTRED, strong: [4, 8], opposed: [3, 4] };
const FLUORITE: Structure = { squares: FACE_CENTRED, strong: [3, 4, 8, 11], opposed: [4, 8] };
const DIAMOND: Structure = { squares: [3, 8, 11, 16, 19, 24, 27, 32], strong: [3, 8, 11] };
const CAESIUM_CHLORIDE: Structure = { squares: [1, 2, 3, 4, 5, 6, 8, 9, 10], strong: [1, 2, 4, 5, 6], opposed: [1, 2] };

const CELLS: Readonly<Record<string, readonly [edgeAngstrom: number, structure: Structure]>> = {
  Au: [4.0782, METAL],
  Al: [4.0495, METAL],
  Ag: [4.0853, METAL],
  Pt: [3.9242, METAL],
  Cu: [3.6149, METAL],
  Ni: [3.524, METAL],
  Si: [5.431, DIAMOND],
  MgO: [4.212, ROCK_SALT],
  NiO: [4.177, ROCK_SALT],
  CeO2: [5.4116, FLUORITE],
  TlCl: [3.842, CAESIUM_CHLORIDE],
};

export const STANDARD_NAMES = Object.keys(CELLS);

/** A name, or the spacings of the rings in Å. */
export type Standard = string | readonly number[];

/** As it is spelt here, whatever its case. */
export function standardNamed(name: string): string | undefined {
  return STANDARD_NAMES.find((known) => known.toLowerCase() === name.trim().toLowerCase());
}

/** Spacings in Å, the widest first. Of a list of spacings, it is not known which rings are strong. */
export type StandardRings = Record<"spacings" | "strong" | "opposed", readonly number[]>;

export function ringsOfStandard(standard: Standard): StandardRings {
  if (typeof standard !== "string")
    return { spacings: [...new Set(standard)].sort((a, b) => b - a), strong: [], opposed: [] };
  const [edgeAngstrom, { squares, strong, opposed = [] }] = CELLS[standardNamed(standard) as string];
  const spacingOf = (square: number): number => edgeAngstrom / Math.sqrt(square);
  return { spacings: squares.map(spacingOf), strong: strong.map(spacingOf), opposed: opposed.map(spacingOf) };
}
