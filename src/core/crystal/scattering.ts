// How strongly each element scatters electrons.
import { LOBATO_TABLE } from "./lobato.ts";

const ROWS = LOBATO_TABLE.split("\n").map((line) => line.split(" "));

/** The symbols from hydrogen to lawrencium. An element's atomic number is its index plus one. */
export const ELEMENTS: readonly string[] = ROWS.map(([symbol]) => symbol);

/**
 * The scattering factor of a neutral atom at rest, in Å, as a function of the spatial frequency k = 1/d in 1/Å. It is
 * in the first Born approximation, without the relativistic factor. `element` is one of `ELEMENTS`.
 */
export function scatteringFactorOf(element: string): (perAngstrom: number) => number {
  const terms = ROWS[ELEMENTS.indexOf(element)].slice(1).map(Number);
  return (perAngstrom) => {
    let factor = 0;
    for (let i = 0; i < 5; i++) {
      const spread = 1 + terms[5 + i] * perAngstrom ** 2;
      factor += (terms[i] * (1 + spread)) / spread ** 2;
    }
    return factor;
  };
}
