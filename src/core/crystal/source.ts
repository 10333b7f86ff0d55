// A crystal as a user names it.
import { basename } from "node:path";
import { readText } from "../files.ts";
import { LIMITS } from "../limits.ts";

/** The text of a CIF, and what to call the crystal. */
export interface Cif {
  readonly name: string;
  readonly cif: string;
}

/** Reads a CIF, for the `crystals` of `orientation`. */
export function readCif(path: string): Cif {
  return { name: basename(path), cif: readText(path, LIMITS.jsonBytes) };
}
