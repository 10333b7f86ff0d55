// Strain maps: the disks, the lattice that they share, and how each pattern's differs from the reference's.
import { budgetFor, PROCESS_BYTES } from "../../compute/choose.ts";
import { type NdArray, ndArray } from "../../core/arrays.ts";
import { type Control, pause, Stages } from "../../core/control.ts";
import { invalidOption } from "../../core/errors.ts";
import { area, checkRegion, type Pair, type Region, shapeOfRegion, wholeRegion } from "../../core/geometry.ts";
import { apply, multiply } from "../../core/linear-algebra.ts";
import { median, sum } from "../../core/maths.ts";
import { orientationMatrix } from "../../core/optics/shifts.ts";
import { binCalibration, overrideCalibration } from "../../dataset/calibration.ts";
import type { Dataset } from "../../dataset/dataset.ts";
import { bytesOfArrays, type Result } from "../../dataset/provenance.ts";
import type { View } from "../../dataset/view.ts";
import { roundingMatrix } from "../../instrument/geometry/geometry.ts";
import { STORED_DISKS } from "../disks/definition.ts";
import * as disks from "../disks/disks.ts";
import { SPOT_RADIUS_PX } from "../disks/filters.ts";
import { BYTES_PER_MAP_PIXEL } from "../disks/memory.ts";
import { SEARCH_OPTIONS } from "../disks/options.ts";
import { chooseLattice, refusal } from "./choose-lattice.ts";
import type { Lattice } from "./fit.ts";
import { type Patterns, vectorsOf } from "./lattice.ts";
import {
  emptyFits,
  type Fits,
  fitRange,
  fittedIn,
  type Limits,
  mapsIn,
  referenceBasis,
  reflectionImage,
} from "./maps.ts";
import type { StrainOptions } from "./options.ts";

interface StrainFindings extends disks.DisksFindings {
  /** g1 and g2 of the reference, in detector pixels. */
  readonly latticePx: readonly Pair[];
  /** Whose rows and columns the strain is along: the scan's, or without a rotation the detector's. */
  readonly frame: "scan" | "detector";
  /** With `axis`: the angle of u, from the rows axis toward the columns axis. v is a right angle further on. */
  readonly axisDeg?: number;
  /** How many positions have a strain. */
  readonly fitted: number;
  /** The median standard error of a normal strain. */
  readonly typicalError: number;
}

type Image = NdArray<"float32">;
type Component = "strain_rr" | "strain_cc" | "strain_rc" | "lattice_rotation";
type TurnedComponent = "strain_uu" | "strain_vv" | "strain_uv";

type StrainArrays = disks.DisksArrays &
  Readonly<Record<Component | `${Component}_error` | "fit_residual" | "fit_disks", Image>> &
  Readonly<Partial<Record<TurnedComponent | `${TurnedComponent}_error`, Image>>> & {
    /** Rows × columns × 2 × 2: g1 and g2 of each pattern, in detector pixels. */
    readonly lattice_vectors: Image;
  };

export type StrainResult = Result<"strain", StrainFindings, StrainArrays>;

/** Spots that lie this far from their lattice, beyond their noise, have contrast within them. */
const SHADED_SCATTER_PX = 0.15;
const POSITIONS_PER_STEP = 2048;
/** The fits, the lattice vectors, and the lists of fitted positions. */
const FIT_BYTES_PER_POSITION = 112;
/** Four parts and their errors; with an axis, as many again. */
const TENSOR_MAPS = 8;
const TRANSPOSED = [0, 2, 1, 3];

export const { check } = disks;

function limitsOf({ maxStrain = 0.1, maxRotationDeg = 5 }: StrainOptions): Limits {
  return { maxStrain, maxRotationDeg };
}

function ownParameters(options: StrainOptions): object {
  const { reference, rotationDeg, transposed, latticePx, axis, reflections, ellipse } = options;
  return {
    reference,
    rotationDeg,
    transposed: Boolean(transposed),
    latticePx,
    axis,
    reflections,
    ellipse,
    ...limitsOf(options),
  };
}

export function parameters(view: View, options: StrainOptions): Result["parameters"] {
  checkRegion(options.reference, view.scanShape, "scan");
  return { ...disks.searchParameters(view, options), ...ownParameters(options) };
}

async function fitScan(patterns: Patterns, lattice: Lattice, limits: Limits, control: Control): Promise<Fits> {
  const fits = emptyFits(patterns);
  const { length } = fits.disks;
  for (let first = 0; first < length; first += POSITIONS_PER_STEP) {
    const end = Math.min(length, first + POSITIONS_PER_STEP);
    fitRange(patterns, lattice, limits, first, end, fits);
    control.advance?.(end / length);
    await pause(control);
  }
  return fits;
}

/** The search's parameters stay as they were, and a calibration that is given replaces the saved one. */
function savedParameters({ parameters: saved, source }: disks.WithDisks, options: StrainOptions): Result["parameters"] {
  const searching = Object.keys(SEARCH_OPTIONS);
  const misplaced = searching.find((name) => Object(options)[name] !== undefined);
  if (misplaced)
    throw invalidOption(`${misplaced} is for finding disks, and these are already found. Give the acquisition itself`);
  const given = binCalibration(
    overrideCalibration({}, options),
    source.bin,
    source.positions ? undefined : source.scanBin,
  );
  const calibration = { ...saved.calibration, ...JSON.parse(JSON.stringify(given)) };
  return { calibration, ...Object.fromEntries(searching.map((name) => [name, saved[name]])) };
}

function warningsOf(fits: Fits, fitted: number, inReference: number, region: Region, options: StrainOptions): string[] {
  const percent = (share: number): string => `${Math.round(100 * share)}%`;
  const referenceShare = inReference / area(shapeOfRegion(region));
  return [
    options.rotationDeg === undefined &&
      "Without --rotation the strain is along the detector's axes, which need not be the scan's.",
    fitted < fits.disks.length / 2 &&
      `The lattice fits only ${percent(fitted / fits.disks.length)} of the positions. For another grain, put --reference on it.`,
    options.reference &&
      referenceShare < 0.8 &&
      `The lattice fits only ${percent(referenceShare)} of the reference region.`,
  ].filter((warning) => typeof warning === "string");
}

export async function run(input: Dataset | disks.WithDisks, options: StrainOptions): Promise<StrainResult> {
  const isSaved = "operation" in input;
  if (isSaved && !STORED_DISKS.arrays.every((name) => name in input.arrays))
    throw invalidOption(`a result of ${input.operation} holds no disks. Give one of disks or strain, or a dataset`);
  const { scanShape } = isSaved ? input.source : input;
  const region = checkRegion(options.reference, scanShape, "scan");
  const maps = TENSOR_MAPS * (options.axis ? 2 : 1) + (options.reflections?.length ?? 0);
  const ownBytes = area(scanShape) * (FIT_BYTES_PER_POSITION + BYTES_PER_MAP_PIXEL * maps);
  if (isSaved) {
    const pictureBytes = BYTES_PER_MAP_PIXEL * input.arrays.sample_patterns.data.length;
    budgetFor(
      PROCESS_BYTES + bytesOfArrays(input) + pictureBytes + ownBytes,
      options,
      input.source.name,
      "Raise --memory",
    );
  }
  const stages = new Stages(options);
  const found = isSaved ? input : await disks.findDisks(input, options, stages, ownBytes);
  const searched = isSaved ? savedParameters(input, options) : found.parameters;
  const { disk, beamHidden, descan, template, noise, maskedPixels, samples, ellipse, searchWarnings } = found.results;
  const patterns: Patterns = {
    peaks: disks.peaksOf(found.arrays),
    originRows: found.arrays.origin_row.data,
    originCols: found.arrays.origin_col.data,
    radiusPx: disk.radiusPx,
  };
  const lattice = await stages.run("lattice", () => chooseLattice(found, patterns, region, options));
  const fits = await stages.run("fit", (control) => fitScan(patterns, lattice, limitsOf(options), control));
  const inReference = fittedIn(fits, scanShape, region);
  if (inReference.length === 0)
    throw refusal(
      found,
      "no pattern lies within the limits of strain and rotation",
      "Raise --max-strain or --max-rotation",
    );
  const reference = referenceBasis(fits, inReference, options.reference !== undefined);

  const orientation = orientationMatrix(options.rotationDeg ?? 0, Boolean(options.transposed));
  const toScan = multiply(orientation, roundingMatrix(options.ellipse ?? ellipse));
  const images = mapsIn(fits, reference, toScan, ["strain_rr", "strain_cc", "strain_rc", "lattice_rotation"]);
  const axis = options.axis && apply(multiply(toScan, reference), options.axis);
  const axisDeg = axis && (Math.atan2(axis[1], axis[0]) * 180) / Math.PI;
  if (axisDeg !== undefined) {
    const toAxes = multiply(orientationMatrix(-axisDeg, false), toScan);
    Object.assign(images, mapsIn(fits, reference, toAxes, ["strain_uu", "strain_vv", "strain_uv"]));
  }
  Object.assign(images, {
    fit_residual: fits.residualsPx,
    fit_disks: fits.disks,
    origin_row: fits.originRows,
    origin_col: fits.originCols,
  });
  const fitted = fittedIn(fits, scanShape, wholeRegion(scanShape));
  const warnings = [...(searchWarnings ?? []), ...warningsOf(fits, fitted.length, inReference.length, region, options)];
  if (disk.radiusPx < SPOT_RADIUS_PX && lattice.scatterPx > SHADED_SCATTER_PX)
    warnings.push(
      "The disks are shaded, and too small for that to be corrected, so the strain may be off by more than its error. If they were binned, bin less.",
    );
  for (const [i, indices] of (options.reflections ?? []).entries()) {
    images[`dark_field_${i + 1}`] = reflectionImage(patterns, fits, reference, indices);
    if (sum(images[`dark_field_${i + 1}`]) === 0)
      warnings.push(`No disk lies at (${indices.join(", ")}), so dark_field_${i + 1} is empty.`);
  }
  const vectors = new Float32Array(fits.bases.length);
  for (let at = 0; at < vectors.length; at++) vectors[at] = fits.bases[(at & ~3) + TRANSPOSED[at & 3]];
  return {
    operation: "strain",
    source: found.source,
    parameters: { ...searched, ...ownParameters(options) },
    backend: found.backend,
    results: {
      ...{ disk, beamHidden, descan, template, noise, maskedPixels, samples, ellipse, searchWarnings },
      latticePx: vectorsOf(reference),
      frame: options.rotationDeg === undefined ? "detector" : "scan",
      axisDeg,
      fitted: fitted.length,
      typicalError: median(fitted.map((at) => (images.strain_rr_error[at] + images.strain_cc_error[at]) / 2)),
    },
    arrays: {
      ...Object.fromEntries(STORED_DISKS.arrays.map((name) => [name, Object(found.arrays)[name]])),
      ...Object.fromEntries(Object.entries(images).map(([name, data]) => [name, ndArray("float32", scanShape, data)])),
      lattice_vectors: ndArray("float32", [...scanShape, 2, 2], vectors),
    } as StrainArrays,
    warnings,
    metrics: found.metrics,
    timing: stages.timing(),
  };
}
