import { formatNumber, formatPercent, plural } from "../../core/text.ts";
import { confidenceFacts } from "../presentation/evidence.ts";
import { distortionFacts } from "../presentation/geometry.ts";
import {
  axesOf,
  beamCentre,
  type Fact,
  type Panel,
  type Plot,
  type Presentation,
  scanScale,
  shapeFacts,
} from "../presentation/presentation.ts";
import { pixelFacts, ringMark } from "../radial/present.ts";
import { classColumns, filesOf } from "./files.ts";
import type { PdfResult, Peak } from "./result.ts";

const ORDINALS = ["First", "Second", "Third"];
/** In Å. Beyond it a glass has little order to show. */
const SHOWN = 12;
/** A plot has so many colours. */
const MOST_CURVES = 7;

function distanceOf({ distanceAngstrom, errorAngstrom }: Peak): string {
  const places = errorAngstrom < 0.02 ? 3 : 2;
  return `${distanceAngstrom.toFixed(places)} ± ${Math.max(0.001, errorAngstrom).toFixed(places)} Å`;
}

function plotsOf(result: PdfResult): Plot[] {
  const { arrays, results } = result;
  const r = arrays.r_angstrom.data.filter((distance) => distance <= SHOWN);
  const q = arrays.q_per_angstrom.data;
  const factor = arrays.structure_factor.data;
  const inR = { x: { label: "r", unit: "Å" }, y: { label: "G(r)", unit: "Å⁻²" } };
  const x = { label: "Q = 2π/d", unit: "Å⁻¹", perAngstrom: 1 / (2 * Math.PI) };
  const classes = classColumns(result, arrays.class_reduced_pdf)
    .filter((_, at) => results.classes?.[at].peaks.length)
    .slice(0, MOST_CURVES)
    .map(([name, values]) => ({ label: name.replace("_", " "), x: r, y: r.map((_, at) => values[at]) }));
  return [
    {
      name: "reduced_pdf",
      title: "Pair distribution function",
      note: `should fall on a line up to ${results.closestAngstrom.toFixed(1)} Å`,
      ...inR,
      series: [
        { x: r, y: arrays.reduced_pdf.data.subarray(0, r.length) },
        {
          x: results.peaks.map((peak) => peak.distanceAngstrom),
          y: results.peaks.map((peak) => peak.height),
          style: "points",
        },
      ],
    },
    ...(classes.length > 0 ? [{ name: "class_reduced_pdf", title: "By class", ...inR, series: classes }] : []),
    { name: "structure_factor", title: "Structure factor", x, y: { label: "S(Q)" }, series: [{ x: q, y: factor }] },
    {
      name: "intensity",
      title: "Profile",
      note: "should wind about the fit",
      evidence: true,
      x,
      y: { label: "Counts in a pixel", log: true },
      series: [
        { label: "measured", x: q, y: arrays.intensity.data },
        { label: "atoms and background", x: q, y: arrays.background.data, style: "dashed" },
      ],
    },
    {
      name: "reduced_structure_factor",
      title: "Reduced structure factor",
      note: "should swing about zero",
      evidence: true,
      x,
      y: { label: "Q (S - 1)", unit: "Å⁻¹" },
      series: [{ x: q, y: factor.map((value, i) => q[i] * (value - 1)) }],
    },
  ];
}

export function present(result: PdfResult): Presentation {
  const { arrays, results, parameters } = result;
  const { peaks, qRange, classes = [], pixelPerAngstrom = 1 } = results;
  const maps = (["first_distance", "second_distance"] as const).flatMap((name, index): Panel[] => {
    const array = arrays[name];
    const title = `${ORDINALS[index]} distance`;
    return array ? [{ name, array, title, scale: scanScale(result), palette: "heat", unit: "Å", large: true }] : [];
  });
  const shares = Object.entries(results.composition).map(([element, share]) => `${formatPercent(share, 3)} ${element}`);
  const alongR = ({ data }: PdfResult["arrays"]["r_angstrom"]) => ({ step: data[1], unit: "Å" }) as const;
  return {
    title: "Pair distribution function",
    facts: [
      ...shapeFacts(result),
      { label: "Composition", value: String(parameters.composition), note: shares.join(", ") },
      ...distortionFacts(results),
      ...pixelFacts(result),
      { label: "Range of Q", value: `${qRange[0].toFixed(1)} to ${qRange[1].toFixed(1)} Å⁻¹` },
      ...peaks
        .slice(0, ORDINALS.length)
        .map((peak, at) => ({ label: `${ORDINALS[at]} distance`, value: distanceOf(peak) })),
      ...classes.map(
        ({ label, positions, peaks: [first], confidence }): Fact => ({
          label: `Class ${label}`,
          value: first ? distanceOf(first) : "no peak",
          note: `${plural(positions, "position")}; ${confidence} confidence`,
        }),
      ),
      ...confidenceFacts(results),
    ],
    evidence: [
      {
        label: "Thickness",
        value: `about ${results.meanFreePaths.toFixed(1)}`,
        note: "elastic mean free paths, from the profile's fall",
      },
      ...peaks.map((peak) => ({
        label: "Distance",
        value: distanceOf(peak),
        note: `± ${formatNumber(peak.noiseAngstrom, 1)} Å from noise alone`,
      })),
    ],
    panels: [
      ...maps,
      {
        name: "mean_dp",
        array: arrays.mean_dp,
        title: "Mean pattern",
        note: "log scale; the range lies between the dashes",
        scale: { size: [pixelPerAngstrom, pixelPerAngstrom], unit: "1/Å" },
        centre: beamCentre(result, results.disk, undefined, results.ellipse),
        palette: "heat",
        log: true,
        unit: "counts",
        large: maps.length > 0,
        evidence: maps.length === 0,
        marks: qRange.map((q) => ringMark(result, q / (2 * Math.PI * pixelPerAngstrom), "blue")),
      },
    ],
    plots: plotsOf(result),
    scales: {
      reduced_pdf: { axes: [alongR(arrays.r_angstrom)] },
      ...(arrays.class_reduced_pdf && { class_reduced_pdf: { axes: [null, alongR(arrays.r_angstrom)] } }),
      ...(arrays.position_r_angstrom && {
        position_reduced_pdf: { axes: [...axesOf(scanScale(result)), alongR(arrays.position_r_angstrom)] },
      }),
    },
    files: filesOf(result),
  };
}
