// The cubic powders that microscopists calibrate by, at room temperature.

/** For each lattice, h² + k² + l² of its first rings. */
const FACE_CENTRED = [3, 4, 8, 11, 12, 16, 19, 20, 24, 27, 32];
const DIAMOND = [3, 8, 11, 16, 19, 24, 27, 32];
const PRIMITIVE = [1, 2, 3, 4, 5, 6, 8, 9, 10];

const CELLS: Readonly<Record<string, readonly [edgeAngstrom: number, squares: readonly number[]]>> = {
  Au: [4.0782, FACE_CENTRED],
  Al: [4.0495, FACE_CENTRED],
  Ag: [4.0853, FACE_CENTRED],
  Pt: [3.9242, FACE_CENTRED],
  Cu: [3.6149, FACE_CENTRED],
  Ni: [3.524, FACE_CENTRED],
  Si: [5.431, DIAMOND],
  MgO: [4.212, FACE_CENTRED],
  NiO: [4.177, FACE_CENTRED],
  CeO2: [5.4116, FACE_CENTRED],
  TlCl: [3.842, PRIMITIVE],
};

export const STANDARD_NAMES = Object.keys(CELLS);

/** A name, or the spacings of the rings in Å. */
export type Standard = string | readonly number[];

/** As it is spelt here, whatever its case. */
export function standardNamed(name: string): string | undefined {
  return STANDARD_NAMES.find((known) => known.toLowerCase() === name.trim().toLowerCase());
}

/** In Å, the widest first. */
export function spacingsOf(standard: Standard): number[] {
  if (typeof standard !== "string") return [...new Set(standard)].sort((a, b) => b - a);
  const [edgeAngstrom, squares] = CELLS[standardNamed(standard) as string];
  return squares.map((square) => edgeAngstrom / Math.sqrt(square));
}
