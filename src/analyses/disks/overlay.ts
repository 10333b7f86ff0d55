// The disks that were found, drawn over the pattern at any position.
import type { Pair } from "../../core/geometry.ts";
import { plural } from "../../core/text.ts";
import type { Overlay } from "../interaction.ts";
import type { WithDisks } from "./disks.ts";

export function overlayAt({ arrays, results, source }: WithDisks, [row, col]: Pair): Overlay {
  const position = row * source.scanShape[1] + col;
  const [first, end] = [position, position + 1].map((at) => Number(arrays.peak_offsets.data[at]));
  return {
    marks: Array.from({ length: end - first }, (_, disk) => ({
      kind: "circle",
      center: [arrays.peaks.data[3 * (first + disk)], arrays.peaks.data[3 * (first + disk) + 1]],
      radiusPx: results.disk.radiusPx,
      colour: "green",
    })),
    note: plural(end - first, "disk"),
  };
}
