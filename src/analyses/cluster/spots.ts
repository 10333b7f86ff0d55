// Whether two patterns on a film differ by a few spots. A film's thickness changes whole rings, and noise every cell.
import { indices } from "../../core/arrays.ts";
import { median, sum } from "../../core/maths.ts";
import type { CellGrid } from "./cells.ts";
import { picked, type Rows, rowAt, transposed } from "./rows.ts";

/** A few spots fill this share of the cells, and hold at least this share of the difference's power. */
const [FEW_CELLS, LEAST_POWER] = [0.01, 0.3];
/** A halo stands out from its surroundings by less, and a crystal's spot by more. */
const MOST_FILM_CONTRAST = 0.5;
const MOST_PATTERNS = 64;

/** It takes a difference of scores. */
export type SpotTest = (difference: Float64Array) => boolean;

/** `basis` turns scores back into cells. Where most of the `sample` is one crystal, spots that come and go are its own. */
export function spotTestOf(sample: Rows, basis: Rows, { shape: [, cols], used }: CellGrid): SpotTest {
  // The ring next to the beam is as short as a spot is large.
  const isClear = used.map((_, cell) => Number([1, -1, cols, -cols].every((apart) => used[cell + apart] !== 0)));
  const stride = Math.ceil(sample.count / MOST_PATTERNS);
  const some = indices(sample.count).filter((row) => row % stride === 0);
  const columns = transposed(picked(sample, some));
  const isFilm = isClear.every((clear, cell) => !clear || median(rowAt(columns, cell)) < MOST_FILM_CONTRAST);
  return (difference) => {
    if (!isFilm) return false;
    const cells = new Float64Array(basis.width);
    for (let row = 0, at = 0; row < basis.count; row++)
      for (let cell = 0; cell < cells.length; cell++) cells[cell] += difference[row] * basis.values[at++];
    const powers = cells.map((value) => value * value);
    const strongest = powers.map((power, cell) => power * isClear[cell]).sort();
    return sum(strongest.subarray(-Math.ceil(FEW_CELLS * cells.length))) > LEAST_POWER * sum(powers);
  };
}
