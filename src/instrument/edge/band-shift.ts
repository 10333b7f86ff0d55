// What a wide band inside the rim adds to the edge's shift. It is noisier than the edge, but holds all that fine detail moves.
import { defineWork } from "../../compute/frame-work.ts";
import { clamp } from "../../core/maths.ts";
import { blurredStep } from "./fit-edge.ts";

type BandParameters = {
  readonly radiusPx: number;
  readonly widthPx: number;
  /** What to take off each pixel. NaN leaves it out. */
  readonly dark: Float64Array;
  /** Where the edge put the disk, for each position. */
  readonly row: Float64Array;
  readonly col: Float64Array;
};

/** In widths of the rim: about as deep as the finest detail that can be restored. */
const DEPTH = 8;

/** The shading by grains is measured in a second band, further in, and taken off. */
export const bandShift = defineWork("band-shift", "float64", (given: BandParameters, [rows, cols]) => {
  const { radiusPx, widthPx, dark } = given;
  const depth = Math.min(radiusPx / 2, DEPTH * widthPx);
  const reach = radiusPx + 3 * widthPx + 1;
  return (frame, position) => {
    const [top, left] = [given.row[position], given.col[position]];
    // For each band: the signal and its two dipoles, the same of an even disk, and the dipole of a unit of shading.
    const [outer, inner] = [new Float64Array(7), new Float64Array(7)];
    for (let row = Math.max(0, Math.ceil(top - reach)); row < Math.min(rows, top + reach); row++) {
      for (let col = Math.max(0, Math.ceil(left - reach)); col < Math.min(cols, left + reach); col++) {
        const value = frame[row * cols + col] - dark[row * cols + col];
        const distance = Math.sqrt((row - top) ** 2 + (col - left) ** 2) || 1;
        if (distance > reach || distance < radiusPx - 2 * depth || !Number.isFinite(value)) continue;
        const [down, across] = [(row - top) / distance, (col - left) / distance];
        const even = blurredStep((distance - radiusPx) / widthPx);
        const sums = distance > radiusPx - depth ? outer : inner;
        const weight = clamp(reach - distance, 0, 1);
        sums[0] += weight * value;
        sums[1] += weight * value * down;
        sums[2] += weight * value * across;
        sums[3] += weight * even;
        sums[4] += weight * even * down;
        sums[5] += weight * even * across;
        sums[6] += (weight * even * distance) / 2;
      }
    }
    const height = (outer[0] + inner[0]) / (outer[3] + inner[3]);
    return [1, 2].map((part) => {
      const [ofOuter, ofInner] = [outer, inner].map((sums) => sums[part] / height - sums[3 + part]);
      return (ofOuter - (ofInner * outer[6]) / inner[6]) / (Math.PI * radiusPx);
    });
  };
});
