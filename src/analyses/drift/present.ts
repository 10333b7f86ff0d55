// What `drift` gives, and how it is shown.

import { type NdArray, ndArray } from "../../core/arrays.ts";
import { formatShape } from "../../core/geometry.ts";
import { formatLength, formatNumber } from "../../core/text.ts";
import type { Origin, Result } from "../../dataset/provenance.ts";
import { confidenceFacts } from "../presentation/evidence.ts";
import type { Fact, Panel, PixelScale, Plot, Presentation } from "../presentation/presentation.ts";

interface DriftFindings {
  readonly confidence: "high" | "low";
  readonly turnDeg: number;
  /** Of the two images, straightened and slightly blurred. */
  readonly correlation: number;
  /** The standard error of the drift, in the row where that is greatest. */
  readonly errorPx: number;
  /** Of the images, and of their values. */
  readonly pixel: PixelScale;
  readonly unit?: string;
}

type DriftArrays = Readonly<
  Record<"merged" | "first" | "second", NdArray<"float32">> & Record<"drift_first" | "drift_second", NdArray<"float64">>
>;

export type DriftResult = Result<"drift", DriftFindings, DriftArrays, Origin>;

export function present({ arrays, results, parameters }: DriftResult): Presentation {
  const { pixel: scale, unit } = results;
  const drifts = { first: arrays.drift_first.data, second: arrays.drift_second.data };
  function factOf([name, data]: [string, Float64Array]): Fact {
    const [down, across] = [0, 1].map((axis) => data[data.length - 2 + axis] - data[axis]);
    const angstrom = Math.hypot(down * scale.size[0], across * scale.size[1]);
    const length = scale.unit === "Å" ? `; ${formatLength(angstrom)}` : "";
    return {
      label: `Drift in the ${name}`,
      value: `${Math.hypot(down, across).toFixed(2)} px`,
      note: `${down.toFixed(2)} down, ${across.toFixed(2)} across${length}`,
    };
  }
  const plotOf = ([name, data]: [string, Float64Array]): Plot => ({
    name: `drift_${name}`,
    title: `Drift in the ${name} scan`,
    x: { label: "Row" },
    y: { label: "Drift", unit: "px" },
    series: ["down", "across"].map((label, axis) => ({
      label,
      x: Array.from({ length: data.length / 2 }, (_, row) => row),
      y: data.filter((_, at) => at % 2 === axis),
    })),
  });
  const panel = (name: string, array: NdArray, title: string): Panel => ({ name, array, title, scale, unit });
  const { first, second, merged } = arrays;
  const difference = ndArray("float32", first.shape, new Float32Array(first.data.length));
  for (let at = 0; at < first.data.length; at++) difference.data[at] = first.data[at] - second.data[at];
  const inPixels = { axes: [null, null], unit: "px" };
  return {
    title: "Drift",
    facts: [
      { label: "Image", value: formatShape(merged.shape), note: String(parameters.image) },
      { label: "Turn", value: `${results.turnDeg}°`, note: parameters.turnDeg === undefined ? "found" : "given" },
      ...Object.entries(drifts).map(factOf),
      { label: "Error from noise", value: `± ${formatNumber(results.errorPx, 2)} px` },
      { label: "Correlation", value: results.correlation.toFixed(3) },
      ...confidenceFacts(results),
    ],
    panels: [
      { ...panel("merged", merged, "Merged"), large: true },
      panel("first", first, "First, straightened"),
      panel("second", second, "Second, straightened"),
      { ...panel("difference", difference, "Difference"), note: "should be noise", palette: "diverging" },
    ],
    plots: Object.entries(drifts).map(plotOf),
    scales: { drift_first: inPixels, drift_second: inPixels },
  };
}
