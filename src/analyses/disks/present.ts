import { type NdArray, ndArray } from "../../core/arrays.ts";
import { area, type Pair } from "../../core/geometry.ts";
import { formatCount, formatNumber, formatPercent, plural } from "../../core/text.ts";
import type { Ellipse } from "../../instrument/beam/outline.ts";
import { detectorFacts } from "../presentation/detector.ts";
import { confidenceFacts } from "../presentation/evidence.ts";
import { distortionFacts } from "../presentation/geometry.ts";
import {
  beamCentre,
  detectorScale,
  diskFact,
  type Fact,
  type Mark,
  type Panel,
  type Presentation,
  scanScale,
  shapeFacts,
} from "../presentation/presentation.ts";
import type { DisksResult, WithDisks } from "./disks.ts";

const TEMPLATE_ORIGINS = { data: "from the disks", probe: "from the probe", vacuum: "from the vacuum region" };

/** A spot's radius is not the semiangle, and gives no scale. */
export function aperturePx({ results }: WithDisks): number | undefined {
  return results.edge === "soft" ? undefined : results.disk.radiusPx;
}

export function ellipseUsed({ parameters, results }: WithDisks): Ellipse | undefined {
  return (parameters.ellipse as Ellipse | undefined) ?? parameters.calibration.ellipse?.value ?? results.ellipse;
}

export function disksFacts(result: WithDisks): Fact[] {
  const { disk, beamHidden, descan, maskedPixels } = result.results;
  const [count] = result.arrays.peaks.shape;
  const each = formatNumber(count / area(result.source.scanShape));
  return [
    ...shapeFacts(result),
    {
      ...diskFact(disk, beamHidden ? "hidden, so from the other disks" : "found"),
      ...(result.results.edge === "soft" && { label: "Spot radius" }),
    },
    { label: "Disks", value: formatCount(count), note: `${each} in a pattern` },
    ...distortionFacts({ descan, ellipse: ellipseUsed(result) }),
    ...(maskedPixels > 0
      ? [{ label: "Masked", value: plural(maskedPixels, "pixel"), note: "bad, hot or in a shadow" }]
      : []),
  ];
}

export function disksEvidence({ results }: WithDisks): Fact[] {
  const { edge, typicalErrorPx, beamShare = 0, crystalShare = 0 } = results;
  if (typicalErrorPx === undefined) return [];
  return [
    {
      label: "Error of a place",
      value: `${formatNumber(typicalErrorPx, 2)} px`,
      note: edge === "soft" ? "for a usual spot, placed by its middle" : "for a usual disk, placed by its rim",
    },
    { label: "Direct beam seen in", value: formatPercent(beamShare, 3), note: "of the patterns" },
    { label: "Bragg disks in", value: formatPercent(crystalShare, 3), note: "of the patterns" },
    ...detectorFacts(results.detector),
  ];
}

export function mapPanel(result: WithDisks, marks: readonly Mark[], note: string): Panel {
  const scale = detectorScale(result, aperturePx(result));
  const array = result.arrays.bragg_map;
  const limits = [0, array.data.reduce((a, b) => Math.max(a, b), 1)] as const;
  return {
    name: "bragg_map",
    array,
    title: "All disks",
    note,
    scale,
    centre: beamCentre(result, result.results.disk, aperturePx(result), ellipseUsed(result)),
    palette: "heat",
    log: true,
    limits,
    unit: "disks",
    marks,
  };
}

export function templatePanel(result: WithDisks): Panel {
  const { arrays, results } = result;
  const scale = detectorScale(result, aperturePx(result));
  return {
    name: "template",
    array: arrays.template,
    title: "Template",
    note: TEMPLATE_ORIGINS[results.template],
    scale,
    evidence: true,
  };
}

/** `colourOf` is given a position and the number of one of its disks. */
export function samplePanels(
  result: WithDisks,
  note: string,
  colourOf: (position: number, peak: number) => Mark["colour"],
): Panel[] {
  const { arrays, results, source } = result;
  const pixels = area(source.detectorShape);
  return results.samples.map(([row, col], i) => {
    const position = row * source.scanShape[1] + col;
    const marks: Mark[] = [];
    for (let peak = Number(arrays.peak_offsets.data[position]); peak < arrays.peak_offsets.data[position + 1]; peak++) {
      const center: Pair = [arrays.peaks.data[3 * peak], arrays.peaks.data[3 * peak + 1]];
      marks.push({ kind: "circle", center, radiusPx: results.disk.radiusPx + 1.5, colour: colourOf(position, peak) });
    }
    const origin: Pair = [arrays.origin_row.data[position], arrays.origin_col.data[position]];
    marks.push({ kind: "circle", center: origin, radiusPx: 0.5, colour: "red" });
    return {
      name: `pattern_${i + 1}`,
      array: ndArray(
        "float32",
        source.detectorShape,
        arrays.sample_patterns.data.subarray(i * pixels, (i + 1) * pixels),
      ),
      title: `Pattern at (${row}, ${col})`,
      note,
      scale: detectorScale(result, aperturePx(result)),
      centre: beamCentre(result, { row: origin[0], col: origin[1] }, aperturePx(result), ellipseUsed(result)),
      log: true,
      unit: "counts",
      evidence: true,
      marks,
    };
  });
}

export function darkFieldPanel(result: WithDisks, name: `dark_field_${string}`, note: string): Panel {
  return { name, array: result.arrays[name], title: "Dark field", note, scale: scanScale(result), unit: "counts" };
}

function diskCounts({ arrays, source }: DisksResult): NdArray {
  const offsets = arrays.peak_offsets.data;
  const counts = Float32Array.from({ length: offsets.length - 1 }, (_, at) => Number(offsets[at + 1] - offsets[at]));
  return ndArray("float32", source.scanShape, counts);
}

export function present(result: DisksResult): Presentation {
  const { arrays, results, parameters } = result;
  const scale = scanScale(result);
  const chosen = (parameters.darkFields ?? []) as Pair[];
  const marks = chosen.flatMap((center, i): Mark[] => [
    { kind: "circle", center, radiusPx: Math.max(3, results.disk.radiusPx), colour: "green" },
    { kind: "label", at: [center[0] - results.disk.radiusPx - 5, center[1]], text: String(i + 1), colour: "green" },
  ]);
  return {
    title: "Bragg disks",
    facts: [...disksFacts(result), ...confidenceFacts(results)],
    evidence: disksEvidence(result),
    panels: [
      {
        ...mapPanel(result, marks, "log scale, with descan removed; the ring is the direct beam"),
        disk: results.disk,
        large: true,
      },
      { name: "disk_count", array: diskCounts(result), title: "Disks in each pattern", scale, large: true },
      ...chosen.map((place, i) =>
        darkFieldPanel(result, `dark_field_${i + 1}`, `${i + 1}: the disk at (${place.join(", ")})`),
      ),
      { name: "origin_row", array: arrays.origin_row, title: "Direct beam's row", scale, unit: "px" },
      { name: "origin_col", array: arrays.origin_col, title: "Direct beam's column", scale, unit: "px" },
      ...samplePanels(result, "log scale; rings are the disks found, and the dot is the direct beam", () => "blue"),
      templatePanel(result),
    ],
  };
}
