// The cubic powders that microscopists calibrate by, at room temperature.
import type { Pair } from "../../../core/geometry.ts";
import { LeastSquares } from "../../../core/linear-algebra.ts";
import { dot, sum } from "../../../core/maths.ts";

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
export type StandardRings = Record<"spacings" | "strong" | "opposed", readonly number[]> & {
  /** Whether it is a face-centred metal, whose atoms add in every ring. */
  readonly alike?: boolean;
};

export function ringsOfStandard(standard: Standard): StandardRings {
  if (typeof standard !== "string")
    return { spacings: [...new Set(standard)].sort((a, b) => b - a), strong: [], opposed: [] };
  const [edgeAngstrom, structure] = CELLS[standardNamed(standard) as string];
  const { squares, strong, opposed = [] } = structure;
  const spacingOf = (square: number): number => edgeAngstrom / Math.sqrt(square);
  return {
    spacings: squares.map(spacingOf),
    strong: strong.map(spacingOf),
    opposed: opposed.map(spacingOf),
    alike: structure === METAL,
  };
}

/** How many planes make each of the face-centred rings. */
const MULTIPLICITIES = [8, 6, 12, 24, 8, 6, 24, 24, 24, 32, 12];
/** The rings in which a second kind of atom scatters against the first: in fluorite, and in rock salt. */
const FAMILIES = [(square: number): boolean => square % 8 === 4, (square: number): boolean => square % 2 === 1];
/** A family is faint if it has under this share of the trend, by so many standard errors. */
const FAINT_FAMILY = { share: 0.65, errors: 2.5, leastRings: 5 };
/** Of the highest ring. Lower ones are lost in the background. */
const LEAST_HEIGHT = 0.003;

/**
 * A metal's heights fall smoothly for each plane, and a texture scatters them about that trend. A compound with the same
 * rings has a whole family under it. Gives the number of that family's first ring, or -1.
 */
export function faintFamily(heights: readonly number[]): number {
  const least = LEAST_HEIGHT * Math.max(...heights.filter(Number.isFinite));
  const rings = heights
    .map((height, i) => ({ square: FACE_CENTRED[i], log: Math.log(height / MULTIPLICITIES[i]), height }))
    .filter(({ height }) => height > least);
  if (rings.length < FAINT_FAMILY.leastRings) return -1;
  const fitOf = (termsOf: (square: number) => number[]): { last: number; misfit: number } => {
    const fit = new LeastSquares(termsOf(1).length);
    for (const { square, log } of rings) fit.add(termsOf(square), log);
    const parts = fit.solve() ?? [Number.NaN];
    const misfit = sum(rings.map(({ square, log }) => (log - dot(parts, termsOf(square))) ** 2));
    return { last: parts[parts.length - 1], misfit };
  };
  const trend = fitOf((square) => [1, Math.log(square)]);
  const family = FAMILIES.find((holds) => {
    const { last, misfit } = fitOf((square) => [1, Math.log(square), Number(holds(square))]);
    const squaredErrors = ((trend.misfit - misfit) * (rings.length - 3)) / misfit;
    return Math.exp(last) < FAINT_FAMILY.share && squaredErrors > FAINT_FAMILY.errors ** 2;
  });
  return family ? FACE_CENTRED.findIndex(family) : -1;
}
