// How a result is shown: the facts for the terminal and the report, and its images.
import type { NdArray } from "../../core/arrays.ts";
import type { LegendEntry } from "../../core/display/colours.ts";
import type { Mark } from "../../core/display/marks.ts";
import type { ReportColormap } from "../../core/display/palettes.ts";
import type { LinePlot } from "../../core/display/plot.ts";
import type { Limits } from "../../core/display/scale.ts";
import type { PixelScale } from "../../core/display/scale-bar.ts";
import { formatShape, type Pair } from "../../core/geometry.ts";
import type { Matrix } from "../../core/linear-algebra.ts";
import { pixelFrequency, wavelengthAngstrom } from "../../core/optics/wavelength.ts";
import { formatLength, formatNumber } from "../../core/text.ts";
import type { Result } from "../../dataset/provenance.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import type { Ellipse } from "../../instrument/beam/outline.ts";
import { roundingMatrix } from "../../instrument/geometry/geometry.ts";

export type { Mark, PixelScale };

export interface Fact {
  readonly label: string;
  readonly value: string;
  readonly note?: string;
}

/** From where the radii of a diffraction pattern or a spectrum count. */
export interface Centre {
  readonly at: Pair;
  /** It is the direct beam's place on the detector, so it holds for any frame too. */
  readonly isBeam?: boolean;
  /** Takes offsets to those without the elliptical distortion. */
  readonly rounding?: Matrix;
  /** Of the disk whose semiangle gives the scale. */
  readonly aperturePx?: number;
  /** Makes spacings of angles. */
  readonly wavelengthAngstrom?: number;
}

export interface Panel {
  /** Names the image's files. */
  readonly name: string;
  readonly array: NdArray;
  /** A panel without a title is saved, and left out of the report. */
  readonly title?: string;
  /** What the viewer and figures call a panel that has no title. */
  readonly label?: string;
  readonly note?: string;
  readonly scale: PixelScale;
  readonly centre?: Centre;
  /** Its rows are the sectors of a whole turn, so only its columns have the scale's unit. */
  readonly isPolar?: boolean;
  /** `diverging` is centred on zero, unless limits are given. NaN has a colour of its own in each. */
  readonly palette?: ReportColormap;
  /** The array's values at the two ends of the palette, before `factor`. Default: from its percentiles. */
  readonly limits?: Limits;
  /** Makes `array` the downward part of a vector field, which is shown on the colour wheel. */
  readonly across?: NdArray;
  /** Makes each value of `array` a colour, 0xRRGGBB, and lists those that have a name. */
  readonly colours?: readonly LegendEntry[];
  /** The panels whose colours it explains. The viewer keeps it beside them. */
  readonly isKeyTo?: readonly string[];
  /** It has no scale bar. */
  readonly isDiagram?: boolean;
  readonly log?: boolean;
  readonly large?: boolean;
  /** Shown apart, as grounds for trusting the result. */
  readonly evidence?: boolean;
  /** The unit of the values, and what to multiply them by to get it. */
  readonly unit?: string;
  readonly factor?: number;
  readonly disk?: Disk;
  /** Drawn over the image in reports and figures. */
  readonly marks?: readonly Mark[];
}

export interface Plot extends LinePlot {
  /** By which a figure asks for it. No panel may have the same. */
  readonly name: string;
  readonly title: string;
  readonly note?: string;
  /** Shown apart, as grounds for trusting the result. */
  readonly evidence?: boolean;
}

/** The distance from one value to the next along an axis. */
export interface AxisScale {
  readonly step: number;
  readonly unit: PixelScale["unit"];
  /** Where the first value lies. Default: 0. */
  readonly start?: number;
}

export interface ArrayScale extends Pick<Panel, "unit" | "factor"> {
  /** Null for an axis that only counts. */
  readonly axes: readonly (AxisScale | null)[];
}

export function axesOf({ size, unit }: PixelScale): AxisScale[] {
  return size.map((step) => ({ step, unit }));
}

export interface Presentation {
  readonly title: string;
  readonly facts: readonly Fact[];
  readonly panels: readonly Panel[];
  readonly plots?: readonly Plot[];
  /** For the manifest and for exports: of arrays that no panel shows as they are, such as stacks and complex ones. */
  readonly scales?: Readonly<Record<string, ArrayScale>>;
  /** Text files for the bundle, by names such as `pdf.csv`. */
  readonly files?: Readonly<Record<string, string>>;
  /** The one that stands for the result, as in a movie. Default: the first. */
  readonly mainPanel?: string;
  /** The figures behind the confidence, shown with the panels that are evidence. */
  readonly evidence?: readonly Fact[];
  /** For its second tab in the viewer: other facts, and the names of the panels and plots that go with them. */
  readonly aspect?: Pick<Presentation, "title" | "facts"> & { readonly shows: readonly string[] };
}

/** Its own marks, and the ring of its disk. */
export function marksOf({ disk, marks = [] }: Panel): readonly Mark[] {
  return disk
    ? [{ kind: "circle", center: [disk.row, disk.col], radiusPx: disk.radiusPx, dashed: true }, ...marks]
    : marks;
}

export function scanScale({ parameters }: Pick<Result, "parameters">, upsample = 1): PixelScale {
  const step = parameters.calibration.stepAngstrom?.value;
  return step ? { size: [step[0] / upsample, step[1] / upsample], unit: "Å" } : { size: [1, 1], unit: "px" };
}

export function detectorScale(
  { parameters: { calibration } }: Pick<Result, "parameters">,
  radiusPx: number | undefined,
): PixelScale {
  const { voltageKv, semiangleMrad, pixelMrad } = calibration;
  const frequency = pixelFrequency(calibration, radiusPx);
  const fromDisk = semiangleMrad && radiusPx ? semiangleMrad.value / radiusPx : undefined;
  const mrad =
    frequency && voltageKv ? 1e3 * frequency * wavelengthAngstrom(voltageKv.value) : (pixelMrad?.value ?? fromDisk);
  if (mrad) return { size: [mrad, mrad], unit: "mrad" };
  return frequency ? { size: [frequency, frequency], unit: "1/Å" } : { size: [1, 1], unit: "px" };
}

export function beamCentre(
  { parameters: { calibration }, results }: Result,
  { row, col }: Pick<Disk, "row" | "col">,
  aperturePx?: number,
  ellipse: Ellipse | undefined = calibration.ellipse?.value ?? Object(results).corrected?.ellipse,
): Centre {
  return {
    at: [row, col],
    isBeam: true,
    rounding: ellipse && roundingMatrix(ellipse),
    aperturePx,
    wavelengthAngstrom: calibration.voltageKv && wavelengthAngstrom(calibration.voltageKv.value),
  };
}

export function patternPanel(result: Result, array: NdArray, disk: Disk, diskIsReal: boolean): Panel {
  const aperturePx = diskIsReal ? disk.radiusPx : undefined;
  return {
    name: "mean_dp",
    array,
    title: "Mean pattern",
    note: "log scale; the ring is the disk",
    scale: detectorScale(result, aperturePx),
    centre: beamCentre(result, disk, aperturePx),
    palette: "heat",
    log: true,
    unit: "counts",
    disk,
  };
}

export function shapeFacts({ source, parameters }: Result): Fact[] {
  if (!source.scanShape || !source.detectorShape) return [];
  const step = parameters.calibration.stepAngstrom?.value;
  const field = step && source.scanShape.map((length, axis) => formatLength(length * step[axis])).join(" × ");
  return [
    { label: "Scan", value: formatShape(source.scanShape), note: field },
    { label: "Detector", value: formatShape(source.detectorShape), note: source.dtype },
  ];
}

export function diskFact({ row, col, radiusPx }: Disk, origin = "found"): Fact {
  const note = `at (${row.toFixed(2)}, ${col.toFixed(2)})${origin === "found" ? "" : `, ${origin}`}`;
  return { label: "Disk radius", value: `${radiusPx.toFixed(2)} px`, note };
}

export function rotationFact(rotationDeg: number, transposed: boolean, origin: string): Fact {
  const notes = [transposed ? "transposed" : "not transposed", origin];
  return {
    label: "Rotation",
    value: `${formatNumber(Math.round(10 * rotationDeg) / 10 + 0, 4)}°`,
    note: notes.join("; "),
  };
}
