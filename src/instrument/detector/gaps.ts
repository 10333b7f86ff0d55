// Whole rows or columns that read 0 and that no mask lists, as between the chips of a detector.
import type { Pair } from "../../core/geometry.ts";

/** Of the detector's side. */
const WIDEST = 1 / 8;
/** Of the brightest line. The blank lines between a pattern's disks are flanked by less. */
const LEAST_FLANK = 0.25;

function gapsAlong(pattern: Float64Array, lines: number, lineStride: number, length: number, stride: number): number[] {
  const isBlank = (line: number): boolean => {
    for (let at = 0; at < length; at++) if (pattern[line * lineStride + at * stride] !== 0) return false;
    return true;
  };
  const shared = (one: number, other: number): number => {
    let total = 0;
    for (let at = 0; at < length; at++)
      total += Math.min(pattern[one * lineStride + at * stride], pattern[other * lineStride + at * stride]) || 0;
    return total;
  };
  const pixels: number[] = [];
  let brightest: number | undefined;
  for (let first = 0; first < lines; first++) {
    let end = first;
    while (end < lines && isBlank(end)) end++;
    if (end > first && first > 0 && end < lines && end - first <= WIDEST * lines) {
      brightest ??= Math.max(...Array.from({ length: lines }, (_, line) => shared(line, line)));
      if (shared(first - 1, end) > LEAST_FLANK * brightest)
        for (let line = first; line < end; line++)
          for (let at = 0; at < length; at++) pixels.push(line * lineStride + at * stride);
    }
    first = end;
  }
  return pixels;
}

/** The pixels of the gaps that cross the bright part of a mean pattern, as it was recorded. */
export function findGaps(pattern: Float64Array, [rows, cols]: Pair, bad: Uint8Array): number[] {
  const pixels = [...gapsAlong(pattern, rows, cols, cols, 1), ...gapsAlong(pattern, cols, 1, rows, cols)];
  return [...new Set(pixels)].filter((pixel) => !bad[pixel]);
}
