import type { NdArray } from "../../core/arrays.ts";
import { percentileLimits } from "../../core/display/scale.ts";
import { area, type Pair, type Region } from "../../core/geometry.ts";
import { apply, inverse } from "../../core/linear-algebra.ts";
import { orientationMatrix } from "../../core/optics/shifts.ts";
import { pixelFrequency } from "../../core/optics/wavelength.ts";
import { formatNumber, formatPercent } from "../../core/text.ts";
import { roundingMatrix } from "../../instrument/geometry/geometry.ts";
import {
  aperturePx,
  darkFieldPanel,
  disksEvidence,
  disksFacts,
  ellipseUsed,
  mapPanel,
  samplePanels,
  templatePanel,
} from "../disks/present.ts";
import { confidenceFacts } from "../presentation/evidence.ts";
import {
  type Fact,
  type Mark,
  type Panel,
  type Presentation,
  rotationFact,
  scanScale,
} from "../presentation/presentation.ts";
import { tolerancePx } from "./fit.ts";
import { basisOf } from "./lattice.ts";
import type { StrainResult } from "./strain.ts";

/** With more points than this, the lattice would hide the disks. */
const MOST_POINTS = 600;
/** How far a rim is misplaced, and with it a pixel size that rests on the semiangle: by shading, and by each pixel of the camera's blur. */
const RADIUS_ERROR = { px: 0.08, perBlur: 0.2 };

function latticeMarks({ results, source }: StrainResult): Mark[] {
  const { disk, latticePx } = results;
  const [rows, cols] = source.detectorShape;
  const basis = basisOf(latticePx);
  const placeOf = (indices: Pair): Pair => {
    const [down, across] = apply(basis, indices);
    return [disk.row + down, disk.col + across];
  };
  const corners = [0, rows].flatMap((row) =>
    [0, cols].map((col) => apply(inverse(basis), [row - disk.row, col - disk.col])),
  );
  const order = Math.min(40, Math.ceil(Math.max(...corners.flat().map(Math.abs))));
  const indices = Array.from({ length: 2 * order + 1 }, (_, i) => i - order);
  const points = indices
    .flatMap((h) => indices.map((k) => placeOf([h, k])))
    .filter(([row, col]) => row >= 0 && col >= 0 && row < rows && col < cols);
  const radiusPx = Math.max(2, 0.6 * disk.radiusPx);
  const arrows = [placeOf([1, 0]), placeOf([0, 1])].flatMap((to, i): Mark[] => [
    { kind: "arrow", from: placeOf([0, 0]), to, colour: "green" },
    { kind: "label", at: placeOf(i ? [0, 1.45] : [1.45, 0]), text: `g${i + 1}`, colour: "green" },
  ]);
  return [
    ...(points.length > MOST_POINTS ? [] : points).map((center): Mark => ({ kind: "circle", center, radiusPx })),
    ...arrows,
  ];
}

/** The reference region, and two arrows at `angleDeg` and a right angle further on. */
function mapMarks({ source, parameters }: StrainResult, names: readonly string[], angleDeg: number): Mark[] {
  const [rows, cols] = source.scanShape;
  const region = parameters.reference as Region | undefined;
  const length = 0.14 * Math.min(rows, cols);
  const from: Pair = [rows - 1 - 1.7 * length, cols - 1 - 1.7 * length];
  const arrows = names.flatMap((text, i): Mark[] => {
    const [down, across] = apply(orientationMatrix(angleDeg + 90 * i, false), [length, 0]);
    return [
      { kind: "arrow", from, to: [from[0] + down, from[1] + across], colour: "green" },
      { kind: "label", at: [from[0] + 1.35 * down, from[1] + 1.35 * across], text, colour: "green" },
    ];
  });
  return [
    ...(region ? [{ kind: "rectangle", region, colour: "green", dashed: true } as const] : []),
    ...(length >= 1 ? arrows : []),
  ];
}

function strainPanels(result: StrainResult): Panel[] {
  const { arrays, results } = result;
  const { axisDeg, frame, typicalError } = results;
  const scale = scanScale(result);
  const whose = frame === "scan" ? "the" : "the detector's";
  // Without a rotation nobody knows how the axes lie on the map.
  const marksFor = (names: string[], angleDeg: number): Mark[] =>
    mapMarks(result, frame === "scan" ? names : [], angleDeg);
  const reachOf = (maps: readonly NdArray<"float32">[]): [number, number] => {
    const reach = Math.max(
      3 * typicalError,
      ...maps.flatMap(({ data }) => percentileLimits(data, 1, 99).map(Math.abs)),
    );
    return [-reach, reach];
  };
  const trio = (letters: string, notes: string[], angleDeg: number, isShown: boolean): Panel[] => {
    const [first, second] = letters;
    const parts = [first + first, second + second, first + second];
    const maps: NdArray<"float32">[] = parts.map((part) => Object(arrays)[`strain_${part}`]);
    const common = { scale, palette: "diverging", limits: reachOf(maps), unit: "%", factor: 100, large: true } as const;
    const marks = marksFor([first, second], angleDeg);
    return parts.map((part, i) => ({
      ...common,
      name: `strain_${part}`,
      array: maps[i],
      title: isShown ? `Strain ${part}` : undefined,
      label: `Strain ${part}`,
      note: notes[i],
      marks,
    }));
  };
  const own = trio("rc", [`down ${whose} rows`, `across ${whose} columns`, "shear"], 0, axisDeg === undefined);
  const turned =
    axisDeg === undefined ? [] : trio("uv", ["along the reflection", "across the reflection", "shear"], axisDeg, true);
  const rotation: Panel = {
    name: "lattice_rotation",
    array: arrays.lattice_rotation,
    title: "Lattice rotation",
    note: "from the rows axis toward the columns axis",
    scale,
    palette: "diverging",
    limits: reachOf([arrays.lattice_rotation]),
    unit: "°",
    factor: 180 / Math.PI,
    large: true,
    marks: (turned[0] ?? own[0]).marks,
  };
  return [...turned, ...own, rotation];
}

function latticeFacts(result: StrainResult): Fact[] {
  const { results, parameters } = result;
  const perPixel = pixelFrequency(parameters.calibration, aperturePx(result));
  const rounding = roundingMatrix(ellipseUsed(result));
  const isFromDisk = !pixelFrequency(parameters.calibration, undefined);
  const blur = results.detector?.blurPx;
  const errorPx = Math.hypot(RADIUS_ERROR.px, RADIUS_ERROR.perBlur * (blur?.value ?? blur?.estimate ?? 0));
  const doubt = isFromDisk ? `, to about ${formatNumber((100 * errorPx) / results.disk.radiusPx, 1)}%` : "";
  return results.latticePx.map((vector, i) => ({
    label: `g${i + 1}`,
    value: `(${vector.map((part) => part.toFixed(2)).join(", ")}) px`,
    note: perPixel
      ? `planes ${formatNumber(1 / (perPixel * Math.hypot(...apply(rounding, vector))), 4)} Å apart${doubt}`
      : undefined,
  }));
}

function colourOfDisk({ arrays }: StrainResult, position: number, peak: number): Mark["colour"] {
  const [a, b, c, d] = arrays.lattice_vectors.data.subarray(4 * position);
  const basis = [a, c, b, d] as const;
  const row = arrays.peaks.data[3 * peak] - arrays.origin_row.data[position];
  const col = arrays.peaks.data[3 * peak + 1] - arrays.origin_col.data[position];
  const [h, k] = apply(inverse(basis), [row, col]);
  const missPx = Math.hypot(...apply(basis, [h - Math.round(h), k - Math.round(k)]));
  return missPx < tolerancePx({ basis, scatterPx: arrays.fit_residual.data[position] }, arrays.peak_errors.data[peak])
    ? "blue"
    : "yellow";
}

/** Bundles from before grains were told apart have none of these. */
function fitFacts({ grains, latticeShare, scatterPx }: StrainResult["results"]): Fact[] {
  if (!grains) return [];
  const mapped = grains.filter(({ hasStrain }) => hasStrain).length;
  return [
    { label: "On the lattice", value: `${Math.round(100 * latticeShare)}%`, note: "of a usual pattern's disks" },
    { label: "Scatter", value: `${formatNumber(scatterPx, 2)} px`, note: "of the disks about it, beyond their noise" },
    { label: "Grains", value: String(grains.length), note: `${mapped} with a strain` },
  ];
}

function grainPanel(result: StrainResult): Panel {
  const count = result.results.grains.length;
  return {
    name: "grain",
    array: result.arrays.grain,
    title: count > 1 ? "Grains" : undefined,
    label: "Grains",
    note: "0 is the reference's, and -1 is none",
    scale: scanScale(result),
    palette: "heat",
    limits: [-1, count - 1],
  };
}

/** Of the maps that the report leaves out: the errors, and the direct beam's place. */
function wordsFor(name: string): Pick<Panel, "label" | "unit" | "factor"> {
  if (name.startsWith("origin"))
    return { label: `Direct beam's ${name.endsWith("row") ? "row" : "column"}`, unit: "px" };
  const label = `Error of ${name.replace(/_error$/, "").replace("_", " ")}`;
  return name.startsWith("strain") ? { label, unit: "%", factor: 100 } : { label, unit: "°", factor: 180 / Math.PI };
}

export function present(result: StrainResult): Presentation {
  const { arrays, results, parameters, source } = result;
  const scale = scanScale(result);
  const reference = parameters.reference as Region | undefined;
  const evidence = (name: "strain_rr_error" | "fit_residual" | "fit_disks", title: string): Panel => ({
    name,
    array: arrays[name],
    title,
    scale,
    evidence: true,
  });
  return {
    title: "Strain",
    facts: [
      ...disksFacts(result),
      ...latticeFacts(result),
      results.frame === "scan"
        ? rotationFact(parameters.rotationDeg as number, parameters.transposed as boolean, "given")
        : {
            label: "Axes",
            value: "the detector's",
            note: `${parameters.transposed ? "transposed; " : ""}no rotation was given`,
          },
      {
        label: "Reference",
        value: reference ? `${reference.rows.join(":")},${reference.cols.join(":")}` : "the median lattice",
      },
      {
        label: "Fitted",
        value: `${formatNumber((100 * results.fitted) / area(source.scanShape))}%`,
        note: "of the positions; the rest are NaN",
      },
      ...confidenceFacts(results),
    ],
    evidence: [
      ...disksEvidence(result),
      { label: "Typical error", value: formatPercent(results.typicalError), note: "of a normal strain" },
      ...fitFacts(results),
    ],
    panels: [
      ...strainPanels(result),
      ...(arrays.grain ? [grainPanel(result)] : []),
      ...((parameters.reflections ?? []) as Pair[]).map((indices, i) =>
        darkFieldPanel(result, `dark_field_${i + 1}`, `the reflection (${indices.join(", ")})`),
      ),
      { ...mapPanel(result, latticeMarks(result), "log scale; the rings are the reference lattice"), large: true },
      { ...evidence("strain_rr_error", "Error of strain rr"), note: "one standard deviation", unit: "%", factor: 100 },
      { ...evidence("fit_residual", "Residual"), note: "how far the disks lie from the fitted lattice", unit: "px" },
      { ...evidence("fit_disks", "Disks on the lattice"), unit: "disks" },
      ...samplePanels(result, "blue disks are on the lattice, and yellow ones are not", (position, peak) =>
        colourOfDisk(result, position, peak),
      ),
      templatePanel(result),
      ...Object.keys(arrays)
        .filter((name) => /^(strain_(?!rr).*|lattice_rotation)_error$|^origin_/.test(name))
        .map((name) => ({ name, array: Object(arrays)[name], scale, ...wordsFor(name) })),
    ],
  };
}
