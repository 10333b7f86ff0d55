// Space groups: their operations from a symbol or from text, and the symmetry that a set of atoms has. By moyo.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import * as moyo from "@spglib/moyo-wasm";
import { determinant3, inverse3, type Matrix3, times, transposed, type Vector3 } from "./rotations.ts";

moyo.initSync({ module: readFileSync(createRequire(import.meta.url).resolve("@spglib/moyo-wasm/moyo_wasm_bg.wasm")) });

/** On fractional coordinates. */
export interface Operation {
  readonly rotation: readonly number[];
  readonly translation: Vector3;
}

const HALL_SETTINGS = 530;
/** Atoms within this of a symmetry obey it. It is well under the 0.04 Å that makes barium titanate tetragonal. */
const SYMMETRY_ANGSTROM = 0.01;
const TERM = /([+-]?)(?:([xyz])|(\d+\.?\d*|\.\d+)(?:\/(\d+))?)/g;

/** From text such as `-y, x-y, z+1/2`. Undefined if it is none. */
export function operationOf(text: string): Operation | undefined {
  const parts = text.toLowerCase().replace(/\s/g, "").split(",");
  if (parts.length !== 3 || parts.some((part) => part.replace(TERM, "") !== "")) return undefined;
  const rotation = new Array(9).fill(0);
  const translation: [number, number, number] = [0, 0, 0];
  for (const [row, part] of parts.entries())
    for (const [, sign, axis, above, below = 1] of part.matchAll(TERM)) {
      if (axis) rotation[3 * row + "xyz".indexOf(axis)] += Number(`${sign}1`);
      else translation[row] += Number(sign + above) / Number(below);
    }
  return Math.abs(determinant3(rotation)) === 1 ? { rotation, translation } : undefined;
}

/** Without spaces, bars or the ones of a monoclinic symbol. Older symbols drop a cubic bar, and name the e glide otherwise. */
function spellings({ hm_short, hm_full, number }: moyo.MoyoHallSymbolEntry): string[] {
  const isMonoclinic = number >= 3 && number <= 15;
  const names = [hm_full, isMonoclinic ? hm_full.replace(/ 1\b(?!\/)/g, "") : hm_short];
  if (number >= 195) names.push(hm_short.replace("-3", "3"));
  return names.flatMap((name) => [..."eabc"].map((glide) => name.replace("e", glide))).map(squeezed);
}

const squeezed = (symbol: string): string => symbol.toLowerCase().replace(/[\s_()]/g, "");

/** The operations of each setting that a Hall symbol, else a Hermann-Mauguin symbol, else a number may mean. */
export function settingsOf(hall = "", symbol = "", number = 0): Operation[][] {
  const entries = Array.from({ length: HALL_SETTINGS }, (_, index) => moyo.hall_symbol_entry(index + 1));
  const [, name, choice = ""] = /^(.*?)(?:(?::|\s(?=[HRSZ]\s*$))\s*(\w+))?\s*$/is.exec(symbol) as RegExpExecArray;
  const setting = { S: "1", Z: "2" }[choice.toUpperCase()] ?? choice.toUpperCase();
  const named = entries.filter((entry) => spellings(entry).includes(squeezed(name)));
  const found = [
    entries.filter((entry) => squeezed(entry.hall_symbol) === squeezed(hall.replaceAll('"', "="))),
    named.filter((entry) => setting && entry.setting.toUpperCase().startsWith(setting)),
    named,
    entries.filter((entry) => entry.number === number),
  ].find((some) => some.length > 0);
  return (found ?? []).map(({ number: group, hall_number }) =>
    moyo
      .operations_from_number(group, { type: "HallNumber", value: hall_number }, false)
      .map(({ rotation, translation }) => ({ rotation: transposed(rotation), translation })),
  );
}

/** Bases and rotations are in the Cartesian frame of the basis that was given. */
export interface Symmetry {
  readonly number: number;
  readonly symbol: string;
  readonly conventional: readonly number[];
  readonly primitive: readonly number[];
  /** The Laue class's proper rotations, the identity first. */
  readonly rotations: readonly (readonly number[])[];
}

function analysed(basis: Matrix3, positions: readonly Vector3[], numbers: readonly number[]): moyo.MoyoDataset {
  const cell = { lattice: { basis: transposed(basis) }, positions, numbers };
  return moyo.analyze_cell(JSON.stringify(cell), SYMMETRY_ANGSTROM, "Standard");
}

/** Atoms of one kind have the same number. */
export function symmetryOf(basis: Matrix3, positions: readonly Vector3[], kinds: readonly number[]): Symmetry {
  const found = analysed(basis, positions, kinds);
  const primitive = times(basis, transposed(found.prim_std_linear));
  // A supercell's own shape may hide some of the rotations.
  const { lattice, positions: places, numbers } = found.prim_std_cell;
  const proper = new Map<string, number[]>();
  for (const { rotation } of analysed(transposed(lattice.basis), places, numbers).operations) {
    const turn = transposed(rotation).map((value) => value * determinant3(rotation));
    proper.set(turn.join(), times(primitive, times(turn, inverse3(primitive))));
  }
  const trace = (m: Matrix3): number => Math.round(m[0] + m[4] + m[8]);
  return {
    number: found.number,
    symbol: found.hm_symbol.replace(/[ _]/g, ""),
    conventional: times(basis, transposed(found.std_linear)),
    primitive,
    rotations: [...proper.values()].sort((a, b) => trace(b) - trace(a)),
  };
}
