// The slices, and a section through them.
import { type NdArray, ndArray } from "../../../core/arrays.ts";
import { percentileLimits } from "../../../core/display/scale.ts";
import { linearTicks } from "../../../core/display/ticks.ts";
import { formatNumber } from "../../../core/text.ts";
import type { Mark, Panel, PixelScale } from "../../presentation/presentation.ts";
import type { PtychoResult } from "../result.ts";

/** The section's height over its width. To scale it would be a sliver, as depth is resolved a hundred times less finely. */
const SECTION_HEIGHT = 0.75;
const MOST_TICKS = 5;

/** The row through the highest point of any slice, which is where a heavy atom is. */
export function sectionRow({ data, shape: [, rows, cols] }: NdArray<"float32">): number {
  let highest = 0;
  for (let at = 0; at < data.length; at++) if (data[at] > data[highest]) highest = at;
  return Math.floor(highest / cols) % rows;
}

/** Ticks down the left and along the top, and on the right a bar as long as the depth resolution. */
function axesOf(
  { thicknessNm, pixelAngstrom, depthResolutionNm }: PtychoResult["results"],
  height: number,
  cols: number,
): Mark[] {
  const rowAt = (depthNm: number): number => height * Math.min(1, depthNm / thicknessNm) - 0.5;
  const colAt = (angstrom: number): number => angstrom / pixelAngstrom;
  const inner = (most: number): number[] =>
    linearTicks([0, most], MOST_TICKS).flatMap(({ value }) =>
      value > 0.12 * most && value < 0.9 * most ? [value] : [],
    );
  const [tick, inset] = [0.02 * cols, 0.05 * cols];
  const marks: Mark[] = [
    ...inner(thicknessNm).flatMap((depth): Mark[] => [
      {
        kind: "line",
        points: [
          [rowAt(depth), -0.5],
          [rowAt(depth), tick],
        ],
      },
      { kind: "label", at: [rowAt(depth), 2.2 * inset], text: `${formatNumber(depth)} nm deep` },
    ]),
    ...inner(cols * pixelAngstrom).flatMap((along): Mark[] => [
      {
        kind: "line",
        points: [
          [-0.5, colAt(along)],
          [tick, colAt(along)],
        ],
      },
      { kind: "label", at: [inset, colAt(along)], text: `${formatNumber(along)} Å` },
    ]),
  ];
  if (!depthResolutionNm) return marks;
  const [top, bottom] = [-0.5, 0.5].map((side) => rowAt(Math.max(0, thicknessNm / 2 + side * depthResolutionNm)));
  return [
    ...marks,
    {
      kind: "line",
      colour: "yellow",
      points: [
        [top, cols - inset],
        [bottom, cols - inset],
      ],
    },
  ];
}

export function depthPanels(
  { arrays: { slice_phases }, results }: PtychoResult,
  scale: PixelScale,
  row: number,
): Panel[] {
  const [slices, rows, cols] = slice_phases.shape;
  const spacingNm = results.thicknessNm / slices;
  const shared = { scale, unit: "rad", limits: percentileLimits(slice_phases.data, 0.2, 99.98) };
  const height = slices * Math.ceil((SECTION_HEIGHT * cols) / slices);
  const section = Float32Array.from(
    { length: height * cols },
    (_, at) => slice_phases.data[(Math.floor((at * slices) / (height * cols)) * rows + row) * cols + (at % cols)],
  );
  const resolution = results.depthResolutionNm
    ? `; the yellow bar is the depth resolution, ${formatNumber(results.depthResolutionNm, 2)} nm`
    : "";
  return [
    {
      ...shared,
      name: "depth_section",
      array: ndArray("float32", [height, cols], section),
      title: "Depth section",
      note: `along the amplitude's dashed line, with the beam from above and the depth compressed${resolution}`,
      large: true,
      marks: axesOf(results, height, cols),
    },
    ...Array.from({ length: slices }, (_, slice) => ({
      ...shared,
      name: `slice_${slice + 1}`,
      array: ndArray(
        "float32",
        [rows, cols],
        slice_phases.data.subarray(slice * rows * cols, (slice + 1) * rows * cols),
      ),
      title: `Slice ${slice + 1}`,
      note: `${formatNumber(slice * spacingNm)} to ${formatNumber((slice + 1) * spacingNm)} nm deep`,
    })),
  ];
}
