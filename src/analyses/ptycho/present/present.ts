import { type NdArray, ndArray } from "../../../core/arrays.ts";
import { percentileLimits } from "../../../core/display/scale.ts";
import { dot } from "../../../core/maths.ts";
import { formatPercent } from "../../../core/text.ts";
import { spectrumPanel } from "../../presentation/phase.ts";
import {
  axesOf,
  type Mark,
  type Panel,
  type PixelScale,
  type Plot,
  type Presentation,
  patternPanel,
  scanScale,
} from "../../presentation/presentation.ts";
import type { PtychoResult } from "../result.ts";
import { depthPanels, sectionRow } from "./present-depth.ts";
import { evidenceOf, factsOf } from "./present-facts.ts";

function probePanels({ arrays: { probe }, results }: PtychoResult, scale: PixelScale): Panel[] {
  const [, rows, cols] = probe.shape;
  const partOf = (mode: number, part: number): NdArray =>
    ndArray(
      "float32",
      [rows, cols],
      Float32Array.from({ length: rows * cols }, (_, at) => probe.data[2 * (mode * rows * cols + at) + part]),
    );
  return results.modeShares.map((share, mode) => ({
    name: `probe_${mode + 1}`,
    array: partOf(mode, 0),
    across: partOf(mode, 1),
    title: results.modeShares.length > 1 ? `Probe mode ${mode + 1}: ${formatPercent(share)}` : "Probe",
    note: "at the entrance; hue is phase",
    scale,
  }));
}

function correctionPanels(result: PtychoResult): Panel[] {
  const { positions } = result.arrays;
  const [rows, cols] = positions.shape;
  const scale = scanScale(result);
  const [down, across] = [0, 1].map((axis) => {
    const nominal = (position: number): number =>
      scale.size[axis] * (axis === 0 ? Math.floor(position / cols) : position % cols);
    const moves = Float64Array.from(
      { length: rows * cols },
      (_, position) => positions.data[2 * position + axis] * result.results.pixelAngstrom - nominal(position),
    );
    const common = moves.reduce((a, b) => a + b) / moves.length;
    return ndArray(
      "float32",
      [rows, cols],
      Float32Array.from(moves, (move) => move - common),
    );
  });
  const reach = Math.max(
    0.01,
    3 * Math.sqrt((dot(down.data, down.data) + dot(across.data, across.data)) / (2 * rows * cols)),
  );
  const shared = { scale, unit: "Å", palette: "diverging", limits: [-reach, reach] } as const;
  return [
    { ...shared, name: "correction_row", array: down, title: "Position corrections", note: "downward" },
    { ...shared, name: "correction_col", array: across, title: "Position corrections", note: "to the right" },
  ];
}

function plotsOf({ arrays: { loss, frc } }: PtychoResult): Plot[] {
  const plots: Plot[] = [
    {
      name: "loss",
      title: "Loss",
      x: { label: "Iteration" },
      y: { label: "Loss for each electron", log: true },
      series: [{ y: loss.data }],
    },
  ];
  if (!frc) return plots;
  const column = (index: number): Float64Array => frc.data.filter((_, at) => at % 3 === index);
  const series = [
    { label: "Halves of the counts", x: column(0), y: column(1) },
    { label: "Half a bit", x: column(0), y: column(2), style: "dashed" as const },
  ];
  return [
    ...plots,
    {
      name: "frc",
      title: "Fourier ring correlation",
      x: { label: "Frequency", unit: "1/Å" },
      y: { label: "Correlation", limits: [-0.1, 1.05] },
      series,
    },
  ];
}

export function present(result: PtychoResult): Presentation {
  const { arrays, results } = result;
  const [slices, rows, cols] = arrays.object.shape;
  const scale: PixelScale = { size: [results.pixelAngstrom, results.pixelAngstrom], unit: "Å" };
  const row = slices > 1 ? sectionRow(arrays.slice_phases) : undefined;
  const marks: Mark[] =
    row === undefined
      ? []
      : [
          {
            kind: "line",
            points: [
              [row, 0],
              [row, cols - 1],
            ],
            dashed: true,
          },
        ];
  const amplitude = new Float32Array(rows * cols).fill(1);
  for (let voxel = 0; voxel < slices * amplitude.length; voxel++)
    amplitude[voxel % amplitude.length] *= Math.sqrt(
      arrays.object.data[2 * voxel] ** 2 + arrays.object.data[2 * voxel + 1] ** 2,
    );
  const stacked = { axes: [null, ...axesOf(scale)] };
  return {
    title: "Iterative ptychography",
    facts: factsOf(result),
    evidence: evidenceOf(result),
    panels: [
      {
        name: "phase",
        array: arrays.phase,
        title: "Phase",
        note: slices > 1 ? "summed over the slices" : undefined,
        scale,
        unit: "rad",
        large: true,
        limits: percentileLimits(arrays.phase.data, 0.2, 99.98),
      },
      spectrumPanel(arrays.phase, scale),
      ...(row === undefined ? [] : depthPanels(result, scale, row)),
      { name: "amplitude", array: ndArray("float32", [rows, cols], amplitude), title: "Amplitude", scale, marks },
      ...probePanels(result, scale),
      ...(result.parameters.fixedPositions ? [] : correctionPanels(result)),
      patternPanel(result, arrays.mean_dp, results.disk, true),
    ],
    plots: plotsOf(result),
    scales: { object: stacked, probe: stacked, slice_phases: { ...stacked, unit: "rad" } },
  };
}
