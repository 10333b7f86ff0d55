import { type NdArray, ndArray } from "../../core/arrays.ts";
import { colourKeyOf, sectorOf } from "../../core/crystal/colour-key.ts";
import { fromEuler, rowOf } from "../../core/crystal/rotations.ts";
import { forEachIndex } from "../../core/garbage.ts";
import { area } from "../../core/geometry.ts";
import { median, sum } from "../../core/maths.ts";
import { pixelFrequency } from "../../core/optics/wavelength.ts";
import { percentile } from "../../core/robust.ts";
import { formatCount, formatLength, formatNumber, formatPercent } from "../../core/text.ts";
import type { WithDisks } from "../disks/disks.ts";
import { aperturePx, disksEvidence, samplePanels } from "../disks/present.ts";
import { confidenceFacts } from "../presentation/evidence.ts";
import {
  type Fact,
  type Panel,
  type Plot,
  type Presentation,
  scanScale,
  shapeFacts,
} from "../presentation/presentation.ts";
import { BOUNDARY_DEG } from "./grains.ts";
import { marksAt, OVERLAY_NOTE } from "./overlay.ts";
import type { OrientationResult } from "./result.ts";
import { keyPanel, polePanel } from "./stereograms.ts";

const BLACK = 0;
/** Okabe and Ito's, which the colour-blind can tell apart. */
const PHASE_COLOURS = [0x56b4e9, 0xe69f00, 0x009e73, 0xcc79a7, 0xf0e442, 0x0072b2, 0xd55e00, 0xbbbbbb];
const NOT_INDEXED = { label: "not indexed", colour: BLACK };
const AXES = ["x, along the columns", "y, along the rows", "z, along the beam"];

const disksIn = (result: OrientationResult): WithDisks => ({ ...result, operation: "disks" });
const dimmed = (colour: number): number => (colour >> 1) & 0x7f7f7f;

function facts(result: OrientationResult): Fact[] {
  const { results, arrays, parameters, source } = result;
  const nominal = pixelFrequency(parameters.calibration, aperturePx(disksIn(result)));
  const change = nominal && formatNumber(100 * (results.pixelPerAngstrom / nominal - 1), 2);
  // Of the grain that a usual position lies in, so that specks do not count.
  const diameter = median(
    Float32Array.from(
      arrays.grain.data.filter((grain) => grain >= 0),
      (grain) => arrays.grain_diameter.data[grain],
    ),
  );
  const size = parameters.calibration.stepAngstrom ? formatLength(diameter) : `${formatNumber(diameter)} steps`;
  const { distortion } = results;
  return [
    ...shapeFacts(result),
    ...results.crystals.map(({ name, symbol, positions }) => ({
      label: name,
      value: formatPercent(positions / area(source.scanShape), 3),
      note: `of the scan; ${symbol}`,
    })),
    {
      label: "Reliable",
      value: formatPercent(results.reliable / results.indexed, 3),
      note: "of the indexed positions",
    },
    // Scattered positions have no neighbours to make grains with.
    ...(source.positions
      ? []
      : [{ label: "Grains", value: formatCount(results.grains), note: `a usual one is ${size} across` }]),
    {
      label: "Pixel size",
      value: `${formatNumber(results.pixelPerAngstrom, 4)} 1/Å, ${formatNumber(results.pixelMrad, 4)} mrad`,
      note: parameters.refine ? `from the crystals${nominal ? `; ${change}% from the nominal` : ""}` : "as given",
    },
    ...(distortion
      ? [
          {
            label: "Distortion",
            value: distortion.stretch.toFixed(4),
            note: `long axis at ${distortion.angleDeg.toFixed(1)}°; removed`,
          },
        ]
      : []),
    ...confidenceFacts(results),
  ];
}

function ipfColours({ arrays, results }: OrientationResult): Float32Array[] {
  const keys = results.crystals.map(colourKeyOf);
  const images = AXES.map(() => new Float32Array(arrays.crystal.data.length));
  forEachIndex(arrays.crystal.data.length, (at) => {
    const crystal = arrays.crystal.data[at];
    if (crystal < 0) return;
    const matrix = fromEuler(arrays.euler.data.subarray(3 * at, 3 * at + 3));
    for (let axis = 0; axis < 3; axis++) images[axis][at] = keys[crystal](rowOf(matrix, axis));
  });
  return images;
}

function histogram(
  values: ArrayLike<number>,
  weightAt: (i: number) => number,
  step: number,
): { x: number[]; y: number[] } {
  const totals: number[] = [];
  for (let i = 0; i < values.length; i++)
    if (Number.isFinite(values[i]))
      totals[Math.floor(values[i] / step)] = (totals[Math.floor(values[i] / step)] ?? 0) + weightAt(i);
  const shares = Array.from(totals, (total = 0) => total);
  const whole = sum(shares);
  return {
    x: shares.flatMap((_, bin) => [bin * step, (bin + 1) * step]),
    y: shares.flatMap((total) => [total, total].map((part) => (100 * part) / whole)),
  };
}

function plots({ arrays, parameters }: OrientationResult): Plot[] {
  const isScaled = parameters.calibration.stepAngstrom !== undefined;
  const diameters = arrays.grain_diameter.data.map((diameter) => diameter / (isScaled ? 10 : 1));
  const all: Plot[] = [
    {
      name: "grain_sizes",
      title: "Grain sizes",
      note: "the diameter of a circle of the same area",
      x: { label: "Diameter", unit: isScaled ? "nm" : "steps" },
      y: { label: "Share of the area", unit: "%" },
      series: [histogram(diameters, (grain) => arrays.grain_positions.data[grain], diameters[0] / 11.9)],
    },
    {
      name: "misorientations",
      title: "Boundaries",
      note: "between grains of one crystal",
      x: { label: "Misorientation", unit: "°" },
      y: { label: "Share of their length", unit: "%" },
      series: [histogram(arrays.boundaries.data, () => 1, 2.5)],
    },
  ];
  return diameters.length > 1 ? all.filter(({ series }) => series[0].x?.length) : [];
}

function panels(result: OrientationResult): Panel[] {
  const { arrays, results, source } = result;
  const scale = scanScale(result);
  const image = (values: ArrayLike<number>): NdArray => ndArray("float32", source.scanShape, Float32Array.from(values));
  const ipf = ipfColours(result);
  const ipfPanel = (axis: number): Panel => ({
    name: `ipf_${"xyz"[axis]}`,
    array: image(ipf[axis]),
    title: "Orientation",
    note: `the crystal direction that lies along ${AXES[axis]}`,
    scale,
    colours: [NOT_INDEXED],
    large: axis === 2,
  });
  const phases = Float32Array.from(arrays.crystal.data, (crystal, at) => {
    const colour = PHASE_COLOURS[crystal % PHASE_COLOURS.length] ?? BLACK;
    return arrays.reliable.data[at] ? colour : dimmed(colour);
  });
  const legend = results.crystals.map(({ name }, i) => ({
    label: name,
    colour: PHASE_COLOURS[i % PHASE_COLOURS.length],
  }));
  const boundaries = Float32Array.from(arrays.crystal.data, (crystal, at) => {
    const angle = Math.max(arrays.boundaries.data[2 * at] || 0, arrays.boundaries.data[2 * at + 1] || 0);
    return crystal >= 0 && Number.isFinite(angle) ? angle : Number.NaN;
  });
  const shown = [...results.crystals.keys()].filter((number) => results.crystals[number].positions > 0);
  const keyed = new Map(
    shown
      .toReversed()
      .map((number) => [`${results.crystals[number].laueClass} ${sectorOf(results.crystals[number]).middle}`, number]),
  );
  // Patterns with three spots have errors of percents, which would hide the rest.
  const strainReach = 2 * percentile(arrays.strain_rr.data.map(Math.abs), 0.9) || 0.01;
  const strains = { strain_rr: "along the rows", strain_cc: "along the columns", strain_rc: "shear" } as const;
  return [
    ipfPanel(2),
    {
      name: "phase",
      array: image(phases),
      title: "Phase",
      note: "darker where it or its orientation is not reliable",
      scale,
      colours: [...legend, NOT_INDEXED],
      large: true,
    },
    ...[...keyed.values()].map((number) => keyPanel(results.crystals[number], number)),
    ...samplePanels(disksIn(result), OVERLAY_NOTE, () => undefined).map((panel, i): Panel => {
      const [row, col] = results.samples[i];
      const crystal = results.crystals[arrays.crystal.data[row * source.scanShape[1] + col]];
      const size = results.pixelPerAngstrom;
      return {
        ...panel,
        note: `${crystal?.name ?? "not indexed"}; ${i === 0 ? OVERLAY_NOTE : "log scale"}`,
        scale: { size: [size, size], unit: "1/Å" },
        centre: panel.centre && { ...panel.centre, rounding: results.toSpecimen },
        marks: marksAt(result, [row, col]),
        large: true,
        evidence: false,
      };
    }),
    ipfPanel(0),
    ipfPanel(1),
    ...shown.map((number) => polePanel(result, number)),
    {
      name: "boundary_map",
      array: image(boundaries),
      title: "Grain boundaries",
      note: `misorientations over ${BOUNDARY_DEG}°`,
      scale,
      palette: "heat",
      unit: "°",
    },
    {
      name: "local_misorientation",
      array: arrays.local_misorientation,
      title: "Local misorientation",
      note: "the mean, to neighbours in the grain",
      scale,
      palette: "heat",
      unit: "°",
    },
    ...Object.entries(strains).map(
      ([name, note]): Panel => ({
        name,
        array: Object(arrays)[name],
        title: "Strain against the CIF",
        note,
        scale,
        palette: "diverging",
        limits: [-strainReach, strainReach],
        unit: "%",
        factor: 100,
      }),
    ),
    {
      name: "explained",
      array: arrays.explained,
      title: "Explained",
      note: "the share of a pattern's spots that the fit has",
      scale,
      limits: [0, 1],
      unit: "%",
      factor: 100,
      evidence: true,
    },
  ];
}

/** The terminal asks only for the facts, so the pictures are made when they are wanted. */
export function present(result: OrientationResult): Presentation {
  const { results } = result;
  let made: Panel[] | undefined;
  return {
    title: "Orientation",
    facts: facts(result),
    evidence: [
      {
        label: "Two grains in",
        value: formatPercent(results.overlapping / results.indexed, 3),
        note: "of the indexed patterns",
      },
      ...disksEvidence(disksIn(result)),
    ],
    get panels() {
      made ??= panels(result);
      return made;
    },
    plots: result.source.positions ? [] : plots(result),
  };
}
