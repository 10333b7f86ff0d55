import { linearTicks } from "../../core/display/ticks.ts";
import type { Pair } from "../../core/geometry.ts";
import { apply } from "../../core/linear-algebra.ts";
import { formatCount, formatNumber, plural } from "../../core/text.ts";
import { roundingMatrix } from "../../instrument/geometry/geometry.ts";
import { confidenceFacts } from "../presentation/evidence.ts";
import { distortionFacts } from "../presentation/geometry.ts";
import {
  axesOf,
  beamCentre,
  type Fact,
  type Mark,
  type PixelScale,
  type Plot,
  type Presentation,
  scanScale,
  shapeFacts,
} from "../presentation/presentation.ts";
import type { PixelFindings } from "./findings.ts";
import type { RingGeometry } from "./geometry.ts";
import type { RadialResult } from "./radial.ts";

const CENTRE_FROM = {
  given: "given",
  "direct beam": "from the direct beam",
  rings: "from the rings",
  symmetry: "from the pattern's symmetry",
} as const;

export function ringMark(
  { results: { disk, ellipse } }: { results: RingGeometry },
  radiusPx: number,
  colour: Mark["colour"],
): Mark {
  const points = Array.from({ length: 73 }, (_, i): Pair => {
    const angle = (i * Math.PI) / 36;
    const [down, across] = apply(roundingMatrix(ellipse, -1), [radiusPx * Math.cos(angle), radiusPx * Math.sin(angle)]);
    return [disk.row + down, disk.col + across];
  });
  return { kind: "line", points, colour, dashed: true };
}

export function pixelFacts({
  results,
  parameters,
}: Pick<RadialResult, "parameters"> & { results: PixelFindings }): Fact[] {
  const { pixelPerAngstrom, pixelError, ringRadiusPx, pixelMrad, calibration, calibratingRings = [] } = results;
  if (!pixelPerAngstrom) return [];
  const error = pixelError === undefined ? "" : ` ± ${formatNumber((100 * pixelError) / pixelPerAngstrom, 1)}%`;
  const material = typeof parameters.standard === "string" ? ` of ${parameters.standard}` : "";
  const by =
    calibratingRings.length > 1
      ? `${calibratingRings.length} rings${material}`
      : `the ring at ${ringRadiusPx?.toFixed(2)} px`;
  const flags = [
    calibration && "--calibration with this bundle",
    pixelMrad && `--pixel-size ${formatNumber(pixelMrad, 5)}`,
  ].filter(Boolean);
  const note = ringRadiusPx
    ? `by ${by}${flags.length > 0 ? `; for other files, ${flags.join(", or ")}` : ""}`
    : undefined;
  return [{ label: "Pixel", value: `${formatNumber(pixelPerAngstrom, 5)} Å⁻¹${error}`, note }];
}

/** The radius along the foot, and the angle down the left side. */
function polarAxes(sectors: number, rings: number, step: number, unit: string): Mark[] {
  const [foot, side] = [sectors - 0.5, -0.5];
  const tick = (from: Pair, to: Pair, at: Pair, text: string): Mark[] => [
    { kind: "line", points: [from, to], colour: "white" },
    { kind: "label", at, text, colour: "white" },
  ];
  const radii = linearTicks([0, 0.95 * step * rings], 5).slice(1);
  return [
    ...radii.flatMap(({ value, label }) =>
      tick(
        [foot, value / step],
        [foot - sectors / 50, value / step],
        [foot - sectors / 22, value / step],
        `${label} ${unit}`,
      ),
    ),
    ...[0, 90, 180, 270].flatMap((angle) => {
      const row = (angle * sectors) / 360;
      return tick([row, side], [row, side + rings / 50], [row, rings / 14], `${angle}°`);
    }),
  ];
}

function peakFacts({ results: { peaks = [] } }: RadialResult): Fact[] {
  if (peaks.length === 0) return [];
  const places = peaks.map(({ spacingAngstrom, radiusPx }) => spacingAngstrom?.toFixed(3) ?? radiusPx.toFixed(1));
  return [{ label: "Peaks", value: `${places.join(", ")} ${peaks[0].spacingAngstrom ? "Å" : "px"}` }];
}

function evidenceOf({ results }: RadialResult): Fact[] {
  const {
    confidence,
    centreFrom,
    centreErrorPx,
    stretchError,
    ellipse,
    shadowedPixels,
    calibratingRings = [],
  } = results;
  if (!confidence) return [];
  const shape = ellipse ? "given, or from the direct beam's rim" : "there are no rings to show it, so none was removed";
  return [
    centreErrorPx === undefined
      ? { label: "Centre", value: CENTRE_FROM[centreFrom] }
      : {
          label: "Centre",
          value: `± ${formatNumber(centreErrorPx, 1)} px`,
          note: "from where the rings cross 32 sectors",
        },
    stretchError === undefined
      ? { label: "Stretch", value: ellipse ? ellipse.stretch.toFixed(3) : "not measured", note: shape }
      : {
          label: "Stretch",
          value: `± ${formatNumber(stretchError, 1)}`,
          note: ellipse
            ? "each half of the sectors bears out the other"
            : "no ellipse stands clear of that, so none was removed",
        },
    ...(shadowedPixels
      ? [
          {
            label: "In shadow",
            value: plural(shadowedPixels.stop + shadowedPixels.outside, "pixel"),
            note: `${formatCount(shadowedPixels.stop)} behind a beam stop; all are left out of means`,
          },
        ]
      : []),
    ...calibratingRings.map(({ spacingAngstrom, radiusPx, errorPx }) => ({
      label: `Ring of ${spacingAngstrom.toFixed(3)} Å`,
      value: `${radiusPx.toFixed(2)} ± ${formatNumber(errorPx, 1)} px`,
      note: `the calibration puts it at ${(1 / (spacingAngstrom * (results.pixelPerAngstrom ?? 1))).toFixed(2)}`,
    })),
  ];
}

function plotsOf({ arrays, results: { peaks = [] } }: RadialResult): Plot[] {
  const x = { label: "Radius", ...(arrays.radius_per_angstrom ? { unit: "Å⁻¹", perAngstrom: 1 } : { unit: "px" }) };
  const radii = (arrays.radius_per_angstrom ?? arrays.radius_px).data;
  const mean = arrays.radial_mean.data.map((level, ring) => level - (arrays.radial_dark?.data[ring] ?? 0));
  const relative = ({ data }: RadialResult["arrays"]["radial_mean"]): Float64Array =>
    data.map((variance, ring) => variance / mean[ring] ** 2);
  const atPeaks = peaks.map(({ radiusPx }) => Math.round(radiusPx / arrays.radius_px.data[1]));
  const { fluctuation, fluctuation_between_positions: between } = arrays;
  return [
    {
      name: "radial_mean",
      title: "Mean profile",
      note: arrays.radial_dark && "less the detector's pedestal",
      x,
      y: { label: "Counts in a pixel", log: !mean.some((level) => level < 0) || Boolean(arrays.radial_dark) },
      series: [
        { x: radii, y: mean },
        { x: atPeaks.map((ring) => radii[ring]), y: atPeaks.map((ring) => mean[ring]), style: "points" as const },
      ].slice(0, peaks.length > 0 ? 2 : 1),
    },
    {
      name: "radial_variance",
      title: "Fluctuation",
      note: `variance over the square of the mean, ${fluctuation ? "less" : "with"} the detector's noise`,
      x,
      y: { label: "Relative variance", log: true },
      series: [
        { label: "between positions", x: radii, y: between?.data ?? relative(arrays.radial_variance) },
        { label: "around the ring", x: radii, y: fluctuation?.data ?? relative(arrays.ring_variance) },
        ...(arrays.fluctuation_error
          ? [{ label: "its error", x: radii, y: arrays.fluctuation_error.data, style: "dashed" as const }]
          : []),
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
  const calibrating = results.calibratingRings?.map(({ radiusPx }) => radiusPx) ?? (ringRadiusPx ? [ringRadiusPx] : []);
  const marks = [
    ...[0.45, 0.85].map((share) => ringMark(result, share * edgePx, "blue")),
    ...calibrating.map((radiusPx) => ringMark(result, radiusPx, "green")),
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
        note: CENTRE_FROM[centreFrom],
      },
      ...distortionFacts(results),
      ...pixelFacts(result),
      ...peakFacts(result),
      ...confidenceFacts(results),
    ],
    evidence: evidenceOf(result),
    panels: [
      {
        ...common,
        name: "mean_dp",
        array: arrays.mean_dp,
        title: "Mean pattern",
        note: "log scale; the dashes should run along its rings",
        scale: { size: [pixel, pixel], unit },
        centre: beamCentre(result, disk, undefined, results.ellipse),
        marks,
      },
      {
        ...common,
        name: "polar",
        array: arrays.polar,
        title: "Polar pattern",
        note: "radius across, a whole turn down; rings should be straight",
        scale: polarScale,
        isPolar: true,
        isDiagram: true,
        marks: polarAxes(sectors, rings, ringAxis.step, pixelPerAngstrom ? "Å⁻¹" : "px"),
      },
    ],
    plots: plotsOf(result),
    scales: {
      ...Object.fromEntries(
        [
          "radial_counts",
          "radial_mean",
          "radial_variance",
          "ring_variance",
          "radial_dark",
          "fluctuation",
          "fluctuation_error",
          "fluctuation_between_positions",
        ]
          .filter((name) => name in arrays)
          .map((name) => [name, { axes: [ringAxis] }]),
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
