// Which frequencies are kept of a real image's spectrum, and where they go on an output grid.
// G(-q) is the conjugate of G(q), so one of each such pair is stored. On a grid `upsample` times finer,
// frequency index j reads G at j modulo the scan's length.
import type { QPoints } from "../../compute/spectral.ts";
import { frequencyIndex, type Pair } from "../../core/geometry.ts";

export interface ScanGrid {
  readonly shape: Pair;
  readonly step: Pair;
}

/** Half of an output grid's frequencies, less 0 and its replicas. */
export interface GridQPoints extends QPoints {
  readonly shape: Pair;
  /** Each q point's cell, then that of -q, or -1 where -q is not on the grid. */
  readonly cells: Int32Array;
}

/** Frequencies are listed in squares of this side, so that neighbours in the list are neighbours in q. */
const TILE = 8;

/** Signed indices `first` to `last` of a column. `paired` if their opposites are on the grid too, and so left out. */
type ColumnVisitor = (col: number, first: number, last: number, paired: boolean) => void;

/**
 * Visits one of each pair (j, -j), and both halves of an even length's Nyquist line. It hands over several rows at a
 * time: these lists are made once in a process, by code that is still cold, and a call for each frequency is dear.
 */
function visitHalf([rows, cols]: Pair, visit: ColumnVisitor): void {
  const firstRow = 0 - (rows >> 1);
  const lastCol = (cols - 1) >> 1;
  const lastRow = firstRow + rows - 1;
  for (let left = 0; left <= lastCol; left += TILE) {
    for (let top = 0 - lastRow; top <= lastRow; top += TILE) {
      const bottom = Math.min(top + TILE - 1, lastRow);
      for (let col = left; col < left + TILE && col <= lastCol; col++)
        visit(col, col > 0 ? top : Math.max(top, 1), bottom, true);
    }
  }
  if (rows % 2 === 0) for (let col = 0 - lastCol; col <= lastCol; col++) visit(col, firstRow, firstRow, false);
  if (cols % 2 === 0) visit(0 - (cols >> 1), firstRow, lastRow, false);
}

/** The most frequencies that visitHalf visits. */
function halfCount([rows, cols]: Pair): number {
  return Math.ceil((rows * cols) / 2) + rows + cols;
}

/** The stored cell that holds a frequency of the scan's grid, or `~cell` if it holds the conjugate. */
function storedCell(rows: number, cols: number, row: number, col: number): number {
  const mirrored = 2 * col > cols || ((col === 0 || 2 * col === cols) && 2 * row > rows);
  return mirrored ? ~((row === 0 ? 0 : rows - row) * cols + (col === 0 ? 0 : cols - col)) : row * cols + col;
}

/** The stored frequencies with `above < |q| <= upTo`, in 1/angstrom. */
export function frequenciesInBand({ shape, step }: ScanGrid, above: number, upTo: number): Uint32Array {
  const [rows, cols] = shape;
  const down = 1 / (rows * step[0]);
  const across = 1 / (cols * step[1]);
  const cells = new Uint32Array(halfCount(shape));
  let count = 0;
  visitHalf(shape, (col, first, last, paired) => {
    const acrossSquared = col * across * col * across;
    for (let row = first; row <= last; row++) {
      const squared = row * down * row * down + acrossSquared;
      if (!(squared > above * above && squared <= upTo * upTo)) continue;
      const cell = storedCell(rows, cols, row < 0 ? row + rows : row, col < 0 ? col + cols : col);
      if (paired || cell >= 0) cells[count++] = cell;
    }
  });
  return cells.slice(0, count);
}

/** Some entries of a list of stored frequencies, each at its own q. */
export function qPointsAt({ shape, step }: ScanGrid, frequencies: Uint32Array, entries: Int32Array): QPoints {
  const q = new Float64Array(2 * entries.length);
  for (const [qPoint, entry] of entries.entries()) {
    q[2 * qPoint] = frequencyIndex(Math.floor(frequencies[entry] / shape[1]), shape[0]) / (shape[0] * step[0]);
    q[2 * qPoint + 1] = frequencyIndex(frequencies[entry] % shape[1], shape[1]) / (shape[1] * step[1]);
  }
  return { sources: entries, q };
}

/** `frequencies` must be those of the same band, from 0 to `upTo`. */
export function gridQPoints(
  { shape, step }: ScanGrid,
  frequencies: Uint32Array,
  upTo: number,
  upsample: number,
): GridQPoints {
  const [scanRows, scanCols] = shape;
  const rows = scanRows * upsample;
  const cols = scanCols * upsample;
  const entries = new Int32Array(scanRows * scanCols);
  for (let entry = 0; entry < frequencies.length; entry++) entries[frequencies[entry]] = entry;
  const height = scanRows * step[0];
  const width = scanCols * step[1];
  const down = 1 / height;
  const across = 1 / width;
  const most = halfCount([rows, cols]);
  const sources = new Int32Array(most);
  const q = new Float64Array(2 * most);
  const cells = new Int32Array(2 * most);
  let count = 0;
  visitHalf([rows, cols], (col, first, last, paired) => {
    const acrossSquared = col * across * col * across;
    const gridCol = col < 0 ? col + cols : col;
    for (let row = first; row <= last; row++) {
      if (!(row * down * row * down + acrossSquared <= upTo * upTo)) continue;
      const gridRow = row < 0 ? row + rows : row;
      const stored = storedCell(scanRows, scanCols, gridRow % scanRows, gridCol % scanCols);
      if (stored === 0) continue;
      const at = count++;
      sources[at] = stored < 0 ? ~entries[~stored] : entries[stored];
      q[2 * at] = row / height;
      q[2 * at + 1] = col / width;
      cells[2 * at] = gridRow * cols + gridCol;
      cells[2 * at + 1] = paired ? (row === 0 ? 0 : rows - gridRow) * cols + (col === 0 ? 0 : cols - gridCol) : -1;
    }
  });
  return {
    shape: [rows, cols],
    sources: sources.subarray(0, count),
    q: q.subarray(0, 2 * count),
    cells: cells.subarray(0, 2 * count),
  };
}

/** A full complex spectrum from `stride` sums a q point. At -q it takes the conjugate times `mirrorSign`. */
export function spectrumOnGrid(
  { shape, cells }: GridQPoints,
  sums: Float64Array,
  stride: number,
  scale: number,
  mirrorSign: 1 | -1,
): Float64Array {
  const spectrum = new Float64Array(2 * shape[0] * shape[1]);
  for (let qPoint = 0; 2 * qPoint < cells.length; qPoint++) {
    const re = scale * sums[stride * qPoint];
    const im = scale * sums[stride * qPoint + 1];
    const mirror = cells[2 * qPoint + 1];
    spectrum[2 * cells[2 * qPoint]] = re;
    spectrum[2 * cells[2 * qPoint] + 1] = im;
    if (mirror < 0) continue;
    spectrum[2 * mirror] = mirrorSign * re;
    spectrum[2 * mirror + 1] = -mirrorSign * im;
  }
  return spectrum;
}
