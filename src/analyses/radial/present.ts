import type { Pair } from "../../core/geometry.ts";
import { apply } from "../../core/linear-algebra.ts";
import { formatNumber } from "../../core/text.ts";
import { roundingMatrix } from "../../instrument/geometry/geometry.ts";
import { distortionFacts } from "../presentation/geometry.ts";
import {
  axesOf,
  type Fact,
  type Mark,
  type PixelScale,
  type Plot,
  type Presentation,
  scanScale,
  shapeFacts,
} from "../presentation/presentation.ts";
import type { RadialResult } from "./radial.ts";

function ringMark({ results: { disk, ellipse } }: RadialResult, radiusPx: number, colour: Mark["colour"]): Mark {
  const points = Array.from({ length: 73 }, (_, i): Pair => {
    const angle = (i * Math.PI) / 36;
    const [down, across] = apply(roundingMatrix(ellipse, -1), [radiusPx * Math.cos(angle), radiusPx * Math.sin(angle)]);
    return [disk.row + down, disk.col + across];
  });
  return { kind: "line", points, colour, dashed: true };
}

function pixelFacts({ results: { pixelPerAngstrom, ringRadiusPx, pixelMrad } }: RadialResult): Fact[] {
  if (!pixelPerAngstrom) return [];
  const flag = pixelMrad ? `; for other files, --pixel-size ${formatNumber(pixelMrad, 5)}` : "";
  const note = ringRadiusPx ? `by the ring at ${ringRadiusPx.toFixed(2)} px${flag}` : undefined;
  return [{ label: "Pixel", value: `${formatNumber(pixelPerAngstrom, 5)} Å⁻¹`, note }];
}

function plotsOf({ arrays }: RadialResult): Plot[] {
  const x = { label: "Radius", unit: arrays.radius_per_angstrom ? "Å⁻¹" : "px" };
  const radii = (arrays.radius_per_angstrom ?? arrays.radius_px).data;
  const mean = arrays.radial_mean.data;
  const relative = (variances: Float64Array): Float64Array =>
    variances.map((variance, ring) => variance / mean[ring] ** 2);
  return [
    {
      name: "radial_mean",
      title: "Mean profile",
      x,
      y: { label: "Counts in a pixel", log: true },
      series: [{ x: radii, y: mean }],
    },
    {
      name: "radial_variance",
      title: "Variance",
      note: "over the square of the mean; it includes the noise",
      x,
      y: { label: "Relative variance", log: true },
      series: [
        { label: "between positions", x: radii, y: relative(arrays.radial_variance.data) },
        { label: "around the ring", x: radii, y: relative(arrays.ring_variance.data) },
      ],
    },
  ];
}

export function present(result: RadialResult): Presentation {
  const { arrays, results, parameters, source } = result;
  const { disk, pixelPerAngstrom, ringRadiusPx, centreFrom } = results;
  const pixel = pixelPerAngstrom ?? 1;
  const unit = pixelPerAngstrom ? "1/Å" : "px";
  const ringAxis = { step: pixel * (parameters.ringWidthPx as number), unit } as const;
  const [sectors, rings] = arrays.polar.shape;
  const edgePx = Math.min(...source.detectorShape) / 2;
  const marks = [
    ...[0.45, 0.85].map((share) => ringMark(result, share * edgePx, "blue")),
    ...(ringRadiusPx ? [ringMark(result, ringRadiusPx, "green")] : []),
    { kind: "circle", center: [disk.row, disk.col], radiusPx: 0.5 } as const,
  ];
  // A sector has no length. This one makes the picture square.
  const polarScale: PixelScale = { size: [(ringAxis.step * rings) / sectors, ringAxis.step], unit };
  const perPosition = { axes: [...axesOf(scanScale(result)), ringAxis] };
  const common = { palette: "heat", log: true, unit: "counts", large: true } as const;
  return {
    title: "Radial profiles",
    facts: [
      ...shapeFacts(result),
      {
        label: "Centre",
        value: `(${disk.row.toFixed(2)}, ${disk.col.toFixed(2)})`,
        note: centreFrom === "given" ? "given" : `from the ${centreFrom}`,
      },
      ...distortionFacts(results),
      ...pixelFacts(result),
    ],
    panels: [
      {
        ...common,
        name: "mean_dp",
        array: arrays.mean_dp,
        title: "Mean pattern",
        note: "log scale; the dashes should run along its rings",
        scale: { size: [pixel, pixel], unit },
        marks,
      },
      {
        ...common,
        name: "polar",
        array: arrays.polar,
        title: "Polar pattern",
        note: "radius across, a whole turn down; rings should be straight",
        scale: polarScale,
      },
    ],
    plots: plotsOf(result),
    scales: {
      ...Object.fromEntries(
        ["radial_counts", "radial_mean", "radial_variance", "ring_variance"].map((name) => [
          name,
          { axes: [ringAxis] },
        ]),
      ),
      polar: { axes: [null, ringAxis] },
      ...(arrays.profile_mean && {
        profile_counts: perPosition,
        profile_mean: perPosition,
        profile_variance: perPosition,
      }),
      ...(arrays.polar_patterns && { polar_patterns: { axes: [...axesOf(scanScale(result)), null, ringAxis] } }),
    },
  };
}
