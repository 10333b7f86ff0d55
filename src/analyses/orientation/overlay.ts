// The fit, drawn over the pattern at any position.
import { fromEuler, inverse3, times, transform, transposed } from "../../core/crystal/rotations.ts";
import type { Mark } from "../../core/display/marks.ts";
import type { Pair } from "../../core/geometry.ts";
import { apply, inverse } from "../../core/linear-algebra.ts";
import type { Overlay } from "../interaction.ts";
import { warped } from "./calibration/warp.ts";
import { AFTERGLOW, type OrientationResult } from "./result.ts";

export const OVERLAY_NOTE =
  "green rings are where the fit puts its spots, yellow ones a second grain's, and red dots are spots that nothing explains";

/** More labels would hide the pattern. */
const MOST_LABELS = 8;
/** Labels keep this share of the detector's width apart. */
const LABEL_ROOM = 0.13;

export function indicesText(indices: ArrayLike<number>): string {
  const texts = Array.from(indices, (index) => String(index + 0));
  return texts.join(texts.every(({ length }) => length === 1) ? "" : " ");
}

export function marksAt({ arrays, results, source }: OrientationResult, [row, col]: Pair): Mark[] {
  const position = row * source.scanShape[1] + col;
  const toDetector = inverse(results.toSpecimen);
  const radiusPx = results.disk.radiusPx + 1.5;
  const fromIndices = (
    [
      [arrays.crystal, arrays.euler],
      [arrays.second_crystal, arrays.second_euler],
    ] as const
  ).map(([crystal, euler]) => {
    const lattice = results.crystals[crystal.data[position]];
    return lattice && inverse3(transposed(times(fromEuler(euler.data.subarray(3 * position)), lattice.basis)));
  });
  const origin: Pair = [arrays.origin_row.data[position], arrays.origin_col.data[position]];
  const first = Number(arrays.peak_offsets.data[position]);
  const peaks = Array.from({ length: Number(arrays.peak_offsets.data[position + 1]) - first }, (_, i) => first + i);
  const marks: Mark[] = [];
  const labelled: Pair[] = [];
  for (const peak of peaks.sort((a, b) => arrays.peaks.data[3 * b + 2] - arrays.peaks.data[3 * a + 2])) {
    const grain = arrays.peak_grain.data[peak];
    if (grain === AFTERGLOW) continue;
    if (grain === 0) {
      const center: Pair = [arrays.peaks.data[3 * peak], arrays.peaks.data[3 * peak + 1]];
      if (Math.hypot(center[0] - origin[0], center[1] - origin[1]) > radiusPx)
        marks.push({ kind: "circle", center, radiusPx: 0.5, colour: "red" });
      continue;
    }
    const [h, k, l] = arrays.peak_indices.data.subarray(3 * peak);
    const [x, y] = transform(fromIndices[grain - 1], [h, k, l]);
    const [down, across] = apply(
      toDetector,
      warped(results.warp, [y / results.pixelPerAngstrom, x / results.pixelPerAngstrom]),
    );
    const center: Pair = [origin[0] + down, origin[1] + across];
    const colour = grain === 1 ? "green" : "yellow";
    marks.push({ kind: "circle", center, radiusPx, colour });
    const room = LABEL_ROOM * source.detectorShape[1];
    if (
      labelled.length === MOST_LABELS ||
      labelled.some((other) => Math.hypot(2 * (other[0] - center[0]), other[1] - center[1]) < room)
    )
      continue;
    labelled.push(center);
    marks.push({
      kind: "label",
      at: [center[0] - radiusPx - room / 6, center[1]],
      text: indicesText([h, k, l]),
      colour,
    });
  }
  return marks;
}

export function overlayAt(result: OrientationResult, position: Pair): Overlay {
  const { arrays, results, source } = result;
  const at = position[0] * source.scanShape[1] + position[1];
  const crystal = results.crystals[arrays.crystal.data[at]];
  const verdict = crystal ? `${crystal.name}${arrays.reliable.data[at] ? "" : ", not reliable"}` : "not indexed";
  return {
    marks: marksAt(result, position),
    note: `${verdict}; green is the fit, yellow a second grain, red unexplained`,
  };
}
